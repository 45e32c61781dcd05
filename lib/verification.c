/* graphopt verify A B, and the check behind --verify. A trial counts only if the reference gets through it,
 * since a run that failed may stop failing. */
#include "lib/verification.h"

#include <math.h>

#include "eval/rematch.h"
#include "graph/ir/function.h"
#include "lib/wording.h"

enum { OPS_SHOWN = 4, MAX_SPECIAL_ROUNDS = 12 };

/* Special trials go on past the first round for as long as they are this cheap. */
#define SPECIAL_EFFORT 3e8

typedef struct Tally {
    double largest;
    size_t comparisons;
    bool differs, was_reached;
} Tally;

typedef struct Verifier {
    Trials trials; /* of the reference */
    Subject candidate;
    Promise promise;
    Tally *tallies; /* one for each output */
    size_t trials_run, special_trials[FLAVOR_COUNT], unsteady_trials, near_ties;
    const Node *first_tie;
    bool choices_moved;
    Map stood_in;  /* the names of ops */
    Arena scratch; /* emptied for each attempt */
    Error *err;
} Verifier;

static const char *const flavor_names[FLAVOR_COUNT] = {[FLAVOR_EXTREME] = "NaN, infinities, -0 or denormals",
                                                       [FLAVOR_LIMITS] = "integer limits or ties",
                                                       [FLAVOR_EMPTY] = "sizes of zero",
                                                       [FLAVOR_WIDE] = "large values"};

static Status explain_difference(Verifier *v, const Rematch *match)
{
    Flavor flavor = v->trials.draw.flavor;
    if (flavor != FLAVOR_ORDINARY) error_prefix(v->err, "on feeds with %s", flavor_names[flavor]);
    const Node *node = first_divergence(match);
    if (!node) return ST_DIFFERENT;
    Error what = *v->err;
    return fail(v->err, ST_DIFFERENT, "%s; the first node that diverges is '%.*s' (%.*s)", what.message,
                STR_ARG(node->name), STR_ARG(node->op->name));
}

static void count_outputs(Verifier *v, const Rematch *match)
{
    bool is_ordinary = v->trials.draw.flavor == FLAVOR_ORDINARY;
    for (size_t i = 0; i < v->trials.scenario.outputs.count; i++) {
        Tally *tally = &v->tallies[i];
        Difference difference = match->differences[i];
        bool has_value =
            match->expected->values[i] || v->trials.scenario.outputs.items[i].index == CONTROL_PORT;
        if (is_ordinary || difference.complaint) tally->largest = fmax(tally->largest, difference.largest);
        tally->comparisons += has_value && (is_ordinary || difference.complaint);
        tally->was_reached |= has_value;
        tally->differs |= difference.complaint != NULL;
    }
}

static Status check_candidate(Verifier *v, const Outcome *expected)
{
    Rematch match = {.scenario = &v->trials.scenario,
                     .reference = trials_reference(&v->trials),
                     .candidate = &v->candidate,
                     .expected = expected,
                     .tolerance = v->trials.tolerance,
                     .arena = &v->scratch,
                     .has_plain_feeds = v->trials.draw.flavor == FLAVOR_ORDINARY};
    Status status = rematch_play(&match, v->err);
    if (status == ST_DECLINED) return status;
    if (match.differences) count_outputs(v, &match);
    v->trials_run += match.differences && v->trials.draw.flavor == FLAVOR_ORDINARY;
    v->special_trials[v->trials.draw.flavor]++;
    v->unsteady_trials += match.was_unsteady;
    v->choices_moved |= match.follower.saw_rounding;
    v->near_ties += match.follower.near_ties;
    if (!v->first_tie) v->first_tie = match.follower.first_tie;
    for (size_t i = 0; i < expected->transcript->stood_in.count; i++)
        *map_slot(&v->stood_in, expected->transcript->stood_in.items[i]->op->name) = v;
    return status == ST_OK ? ST_OK : explain_difference(v, &match);
}

static Status run_ordinary_trials(Verifier *v)
{
    Error declined = {{0}}; /* by the candidate, which a later trial may still show to differ */
    for (int trial = 0; trial < v->trials.count && (trial == 0 || v->trials.sources.count); trial++) {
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
                "the first model fails on all the feeds that were tried; --shape or --feed gives others: %s",
                v->trials.first_refusal.message);
}

/* Regrouped arithmetic need not keep what becomes of an infinity or a -0. An output whose bits never moved
 * has not been regrouped. */
static bool promises_extremes(const Verifier *v, size_t output)
{
    return v->promise.keeps_extremes && !v->choices_moved && v->tallies[output].largest == 0;
}

static Status run_special_trial(Verifier *v, Flavor flavor, int round, double *effort)
{
    size_t count = v->trials.scenario.outputs.count, promised = 0;
    for (size_t i = 0; i < count; i++) promised += flavor != FLAVOR_EXTREME || promises_extremes(v, i);
    Outcome expected = {0};
    bool has_run = promised && trials_play_special(&v->trials, flavor, round, &expected, &v->scratch);
    *effort += (double)expected.work + 1000 * (double)expected.steps;
    if (!has_run) return ST_OK;
    for (size_t i = 0; promised < count && i < count; i++)
        if (!promises_extremes(v, i)) expected.values[i] = NULL;
    Status status = check_candidate(v, &expected);
    return status == ST_DECLINED ? ST_OK : status;
}

static Status run_trials(Verifier *v)
{
    TRY(run_ordinary_trials(v));
    double effort = 0;
    for (int round = 0;
         round < min_i64(2 * (v->trials.count - 1), MAX_SPECIAL_ROUNDS) && effort < SPECIAL_EFFORT; round++)
        for (Flavor flavor = FLAVOR_ORDINARY + 1; flavor < FLAVOR_COUNT; flavor++)
            TRY(run_special_trial(v, flavor, round, &effort));
    return ST_OK;
}

static Str tally_line(Arena *arena, Port output, Tally tally)
{
    Str name = port_text(arena, output);
    size_t count = tally.comparisons;
    if (count == 0)
        return str_format(arena, "%.*s: %s", STR_ARG(name),
                          tally.was_reached ? "agrees on special values" : "never had a value");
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
        covered += v->tallies[i].was_reached;
        if (!v->tallies[i].was_reached && !outputs_are_guessed)
            return fail(v->err, ST_DECLINED,
                        "no trial took the branch that computes '%.*s'; --feed can choose it",
                        STR_ARG(v->trials.scenario.outputs.items[i].node->name));
    }
    return covered ? ST_OK : fail(v->err, ST_DECLINED, "there was no output to compare");
}

static Str special_trials_line(const Verifier *v, Arena *arena)
{
    Buffer line = {.arena = arena};
    for (Flavor flavor = FLAVOR_ORDINARY + 1; flavor < FLAVOR_COUNT; flavor++)
        if (v->special_trials[flavor])
            buffer_printf(&line, "%s %zu with %s",
                          line.size ? ";" : "more trials:", v->special_trials[flavor], flavor_names[flavor]);
    return line.size ? str_copy(arena, buffer_str(&line)) : STR("");
}

static void add_remarks(const Verifier *v, bool had_unedited, StrList *remarks, Arena *arena)
{
    const Trials *trials = &v->trials;
    Str special = special_trials_line(v, arena);
    if (special.size) VEC_PUSH(arena, remarks, special);
    for (size_t i = 0; i < trials->input_count; i++) {
        const Source *input = trials->sources.items[i];
        if (input->usage.shape.rank == RANK_UNKNOWN && input->usage.fit.rank != RANK_UNKNOWN)
            VEC_PUSH(arena, remarks,
                     str_format(arena, "guessed the shape %s for %.*s; --shape gives another",
                                shape_text(arena, input->usage.fit), STR_ARG(port_text(arena, input->port))));
    }
    if (v->stood_in.keys.count)
        VEC_PUSH(arena, remarks,
                 str_format(arena, "not evaluated, so both models got the same made-up outputs: %s",
                            names_text(arena, v->stood_in.keys, OPS_SHOWN)));
    if (v->near_ties)
        VEC_PUSH(
            arena, remarks,
            str_format(arena,
                       "%zu near tie%s, the first at '%.*s' (%.*s): went on from the first model's choice",
                       v->near_ties, plural(v->near_ties), STR_ARG(v->first_tie->name),
                       STR_ARG(v->first_tie->op->name)));
    if (v->unsteady_trials)
        VEC_PUSH(
            arena, remarks,
            str_format(arena,
                       "in %zu trial%s the tolerance was passed, but rounding moves the first model as far",
                       v->unsteady_trials, plural(v->unsteady_trials)));
    if (had_unedited && !trials->unedited.graph)
        VEC_PUSH(arena, remarks,
                 str_format(arena, "checked the passes, but not the edits before them: %s",
                            trials->unedited_refusal.message));
}

Status verify_models(const Verification *check, VerificationSummary *summary, Error *err)
{
    Job *reference = check->reference;
    const ComparisonOptions *options = settings_values(check->settings, &comparison_options);
    Verifier v = {.promise = check->promise, .stood_in = {.arena = &reference->arena}, .err = err};
    TRY(trials_prepare(&v.trials, reference, check->settings, err));
    if (check->unedited) trials_use_unedited(&v.trials, reference, check->unedited);
    v.candidate = (Subject){.graph = check->candidate->graph, .loaders = v.trials.subject.loaders};
    v.trials.stands_in = true;
    v.trials.tolerance =
        check->promise.keeps_bits && options->tolerance < 0 ? TOLERANCE_EXACT : options->tolerance;
    v.tallies = NEW_ARRAY(&reference->arena, Tally, v.trials.scenario.outputs.count);
    Status status = run_trials(&v);
    arena_free(&v.scratch);
    Arena *arena = check->settings->arena;
    for (size_t i = 0; v.trials_run && i < v.trials.scenario.outputs.count; i++)
        VEC_PUSH(arena, &summary->outputs,
                 tally_line(arena, v.trials.scenario.outputs.items[i], v.tallies[i]));
    if (v.trials_run) add_remarks(&v, check->unedited, &summary->remarks, arena);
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

/* A matrix or a filter that only the second model has shows that sums were regrouped, even if no bit moved.
 */
static bool has_new_weights(const Model *first, const Model *second, Arena *arena)
{
    Map known = {.arena = arena};
    for (int side = 0; side < 2; side++) {
        GraphList graphs = graphs_of(side ? second : first, arena);
        for (size_t i = 0; i < graphs.count; i++) {
            FOR_EACH_NODE(node, graphs.items[i]) {
                const Tensor *value = node_const_value(node);
                if (!value || value->shape.rank < 2 || !dtype_is_float(value->dtype) ||
                    tensor_is_uniform(value))
                    continue;
                void **slot = map_slot_copying(
                    &known, (Str){(const char *)&(uint64_t){tensor_hash(value)}, sizeof(uint64_t)});
                if (side && !*slot) return true;
                *slot = node;
            }
        }
    }
    return false;
}

static Status compare_with_second(Job *first, Job *second, const Invocation *call, Error *err)
{
    TRY(job_prepare(first, err));
    TRY(prepare_second(second, first, err));
    const ComparisonOptions *options = settings_values(&call->settings, &comparison_options);
    Promise promise = {.keeps_extremes =
                           options->tolerance == TOLERANCE_EXACT ||
                           !has_new_weights(first->file.model, second->file.model, call->arena)};
    VerificationSummary summary = {0};
    Status status = verify_models(&(Verification){first, NULL, second->file.model, &call->settings, promise},
                                  &summary, err);
    for (size_t i = 0; i < summary.outputs.count; i++)
        output_line(call->out, "%s", summary.outputs.items[i].data);
    for (size_t i = 0; i < summary.remarks.count; i++)
        output_line(call->out, "%s", summary.remarks.items[i].data);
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
