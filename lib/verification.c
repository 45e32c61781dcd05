/* graphopt verify A B, and the check behind --verify. A trial counts only if the reference gets through it,
 * since a run that failed may stop failing. */
#include "lib/verification.h"

#include <math.h>

#include "lib/wording.h"

typedef struct Tally {
    double largest;
    size_t comparisons;
    bool differs;
} Tally;

typedef struct Verifier {
    Trials trials; /* of the reference */
    Graph *candidate;
    double tolerance;
    Tally *tallies; /* one for each output */
    int64_t trials_run;
    Arena scratch; /* emptied for each attempt */
    Error *err;
} Verifier;

static Status locate_difference(Verifier *v, Port output)
{
    const Node *node = output.node ? first_divergence(&v->trials.scenario, v->trials.graph, v->candidate,
                                                      output, v->tolerance, &v->scratch)
                                   : NULL;
    if (!node) return ST_DIFFERENT;
    Error what = *v->err;
    return fail(v->err, ST_DIFFERENT, "%s; the first node that diverges is '%.*s' (%.*s)", what.message,
                STR_ARG(node->name), STR_ARG(node->op->name));
}

static Status check_candidate(Verifier *v, const Outcome *expected)
{
    Outcome found;
    Status status =
        scenario_play(&v->trials.scenario, v->candidate, (Observer){0}, &found, &v->scratch, v->err);
    if (status == ST_DECLINED) return error_wrap(v->err, status, "the second model");
    if (status != ST_OK) return error_wrap(v->err, ST_DIFFERENT, "only the second model fails");

    Difference *differences = NEW_ARRAY(&v->scratch, Difference, v->trials.scenario.outputs.count);
    Port differing;
    status = outcome_compare(&v->trials.scenario, expected, &found, v->tolerance, differences, &differing,
                             &v->scratch, v->err);
    for (size_t i = 0; i < v->trials.scenario.outputs.count; i++) {
        Tally *tally = &v->tallies[i];
        tally->largest = fmax(tally->largest, differences[i].largest);
        tally->comparisons +=
            expected->values[i] || v->trials.scenario.outputs.items[i].index == CONTROL_PORT;
        tally->differs |= differences[i].complaint != NULL;
    }
    v->trials_run++;
    return status == ST_OK ? ST_OK : locate_difference(v, differing);
}

static Status run_trials(Verifier *v)
{
    Error declined = {{0}}; /* by the candidate, which a later trial may still show to differ */
    for (int trial = 0; trial < v->trials.count; trial++) {
        Outcome expected;
        Status status = trials_play(&v->trials, trial, &expected, &v->scratch, v->err);
        if (status == ST_INVALID) continue;
        TRY(status);
        status = check_candidate(v, &expected);
        if (status != ST_DECLINED) TRY(status);
        if (status == ST_DECLINED) declined = *v->err;
    }
    if (declined.message[0]) return fail(v->err, ST_DECLINED, "%s", declined.message);
    if (v->trials_run) return ST_OK;
    return fail(v->err, ST_DECLINED,
                "the first model fails on all the feeds that were tried; --feed gives others: %s",
                v->trials.first_refusal.message);
}

static Str tally_line(Arena *arena, Port output, Tally tally)
{
    Str name = port_text(arena, output);
    size_t count = tally.comparisons;
    if (count == 0) return str_format(arena, "%.*s: never had a value", STR_ARG(name));
    if (output.index == CONTROL_PORT)
        return str_format(arena, "%.*s: ran in %zu trial%s", STR_ARG(name), count, plural(count));
    return str_format(arena, "%.*s: %s, largest difference %.3g in %zu trial%s", STR_ARG(name),
                      tally.differs ? "DIFFERS" : "agrees", tally.largest, count, plural(count));
}

/* An output that was only guessed may be a stub in a branch that no trial takes. */
static Status require_coverage(const Verifier *v, bool outputs_are_guessed)
{
    size_t covered = 0;
    for (size_t i = 0; i < v->trials.scenario.outputs.count; i++) {
        covered += v->tallies[i].comparisons > 0;
        if (!v->tallies[i].comparisons && !outputs_are_guessed)
            return fail(v->err, ST_DECLINED,
                        "no trial took the branch that computes '%.*s'; --feed can choose it",
                        STR_ARG(v->trials.scenario.outputs.items[i].node->name));
    }
    return covered ? ST_OK : fail(v->err, ST_DECLINED, "there was no output to compare");
}

Status verify_models(Job *reference, Model *candidate, const Settings *settings, bool is_exact,
                     StrList *summary, Error *err)
{
    const ComparisonOptions *options = settings_values(settings, &comparison_options);
    Verifier v = {.candidate = candidate->graph,
                  .tolerance = is_exact && options->tolerance < 0 ? TOLERANCE_EXACT : options->tolerance,
                  .err = err};
    TRY(trials_prepare(&v.trials, reference, settings, err));
    v.tallies = NEW_ARRAY(&reference->arena, Tally, v.trials.scenario.outputs.count);
    Status status = run_trials(&v);
    arena_free(&v.scratch);
    for (size_t i = 0; v.trials_run && i < v.trials.scenario.outputs.count; i++)
        VEC_PUSH(settings->arena, summary,
                 tally_line(settings->arena, v.trials.scenario.outputs.items[i], v.tallies[i]));
    return status == ST_OK ? require_coverage(&v, reference->roles.outputs_are_guessed) : status;
}

/* The second model may have been made with the same --set, in which case nothing is left to pin. Its outputs
 * are the first one's, so that freezing keeps them. */
static Status prepare_second(Job *second, Job *first, Error *err)
{
    const Graph *graph = second->file.model->graph;
    RoleOptions roles = {0};
    for (size_t i = 0; i < first->request.roles.set.count; i++) {
        Str assignment = first->request.roles.set.items[i];
        Str rest = assignment;
        Port port;
        Error ignored;
        if (find_port(graph, str_split(&rest, '='), &port, &ignored) == ST_OK &&
            !node_is(port.node, OP_Const))
            VEC_PUSH(&second->arena, &roles.set, assignment);
    }
    const PortList *named[] = {&first->roles.inputs, &first->roles.outputs};
    for (size_t list = 0; list < COUNT(named); list++) {
        for (size_t i = 0; i < named[list]->count; i++) {
            Str name = port_text(&second->arena, named[list]->items[i]);
            Port port;
            Error ignored;
            if (find_port(graph, name, &port, &ignored) == ST_OK)
                VEC_PUSH(&second->arena, list ? &roles.outputs : &roles.inputs, name);
        }
    }
    roles.keep = first->request.roles.keep;
    second->request.roles = roles;
    return job_prepare(second, err);
}

static Status compare_with_second(Job *first, Job *second, const Invocation *call, Error *err)
{
    TRY(job_prepare(first, err));
    TRY(prepare_second(second, first, err));
    StrList summary = {0};
    Status status = verify_models(first, second->file.model, &call->settings, false, &summary, err);
    for (size_t i = 0; i < summary.count; i++) output_line(call->out, "%s", summary.items[i].data);
    return status;
}

Status verify_loaded_models(LoadedModel *reference, LoadedModel *candidate, const Invocation *call,
                            Error *err)
{
    Job first = {0}, second = {0};
    Status status = evaluation_open(&first, &call->settings, reference, err);
    if (status == ST_OK) status = evaluation_open(&second, &call->settings, candidate, err);
    if (status == ST_OK) status = compare_with_second(&first, &second, call, err);
    job_close(&second);
    job_close(&first);
    return status;
}
