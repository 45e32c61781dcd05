/* graphopt verify A B, and the check behind --verify. A trial counts only if the reference gets through it,
 * since a run that failed may stop failing. */
#include "lib/verification.h"

#include <math.h>

#include "eval/compare.h"
#include "eval/feeds.h"
#include "eval/infer.h"
#include "lib/wording.h"

typedef struct ComparisonOptions {
    int64_t trials, seed;
    double tolerance;
} ComparisonOptions;

#define FIELD(name) offsetof(ComparisonOptions, name)

const OptionGroup comparison_options = {
    .title = "Comparing",
    .size = sizeof(ComparisonOptions),
    .defaults = &(ComparisonOptions){.trials = 6, .tolerance = TOLERANCE_BY_TYPE},
    .options =
        (const Option[]){
            {"trials", OPTION_INT, FIELD(trials), "N", .least = 1, .most = 1 << 20,
             .help = "how many sets of feeds to try; default 6"},
            {"seed", OPTION_INT, FIELD(seed), "N", .help = "seeds the generated feeds and variables"},
            {"tolerance", OPTION_REAL, FIELD(tolerance), "X",
             .help = "how far floats may differ, as a fraction of an output's largest value; 0 asks for the "
                     "same bits; the default for float32 is 1e-4"},
            {0},
        },
};

typedef struct Input {
    Port port;
    Usage usage;
} Input;

typedef struct Tally {
    double largest;
    size_t comparisons;
    bool differs;
} Tally;

typedef struct Verifier {
    Graph *reference, *candidate;
    Scenario scenario;
    FeedList given;
    VEC(Input) generated;
    double tolerance;
    Tally *tallies; /* one for each output */
    int64_t trials_run;
    Arena scratch; /* emptied for each attempt */
    Error *err;
} Verifier;

/* In one trial of three, an input that has a value of its own is left unfed. */
static bool is_left_unfed(Port port, Draw draw)
{
    return draw.trial % 3 == 2 && draw.attempt == 0 && !node_is(port.node, OP_Placeholder);
}

/* An input that cannot be generated matters only if the run turns out to need it. */
static Status play_reference(Verifier *v, Draw draw, Outcome *outcome)
{
    arena_reset(&v->scratch);
    FeedList feeds = {0};
    for (size_t i = 0; i < v->given.count; i++) VEC_PUSH(&v->scratch, &feeds, v->given.items[i]);
    for (size_t i = 0; i < v->generated.count; i++) {
        const Input *input = &v->generated.items[i];
        Feed feed = {input->port, NULL};
        if (!is_left_unfed(feed.port, draw) &&
            feed_generate(feed.port, &input->usage, draw, &feed.value, &v->scratch, v->err) == ST_OK)
            VEC_PUSH(&v->scratch, &feeds, feed);
    }
    v->scenario.feeds = feeds.items;
    v->scenario.feed_count = feeds.count;
    Status status = scenario_play(&v->scenario, v->reference, (Observer){0}, outcome, &v->scratch, v->err);
    for (size_t i = 0; status != ST_OK && i < v->generated.count; i++) {
        const Input *input = &v->generated.items[i];
        const Tensor *unused = NULL;
        if (input->port.node == outcome->culprit && node_is(outcome->culprit, OP_Placeholder))
            TRY(feed_generate(input->port, &input->usage, draw, &unused, &v->scratch, v->err));
    }
    return status;
}

static Status locate_difference(Verifier *v, Port output)
{
    const Node *node = output.node ? first_divergence(&v->scenario, v->reference, v->candidate, output,
                                                      v->tolerance, &v->scratch)
                                   : NULL;
    if (!node) return ST_DIFFERENT;
    Error what = *v->err;
    return fail(v->err, ST_DIFFERENT, "%s; the first node that diverges is '%.*s' (%.*s)", what.message,
                STR_ARG(node->name), STR_ARG(node->op->name));
}

static Status check_candidate(Verifier *v, const Outcome *expected)
{
    Outcome found;
    Status status = scenario_play(&v->scenario, v->candidate, (Observer){0}, &found, &v->scratch, v->err);
    if (status == ST_DECLINED) return error_wrap(v->err, status, "the second model");
    if (status != ST_OK) return error_wrap(v->err, ST_DIFFERENT, "only the second model fails");

    Difference *differences = NEW_ARRAY(&v->scratch, Difference, v->scenario.outputs.count);
    Port differing;
    status = outcome_compare(&v->scenario, expected, &found, v->tolerance, differences, &differing,
                             &v->scratch, v->err);
    for (size_t i = 0; i < v->scenario.outputs.count; i++) {
        Tally *tally = &v->tallies[i];
        tally->largest = fmax(tally->largest, differences[i].largest);
        tally->comparisons += expected->values[i] || v->scenario.outputs.items[i].index == CONTROL_PORT;
        tally->differs |= differences[i].complaint != NULL;
    }
    v->trials_run++;
    return status == ST_OK ? ST_OK : locate_difference(v, differing);
}

static Status run_trials(Verifier *v, int64_t trials)
{
    Error first_refusal = {{0}};
    Error declined = {{0}}; /* by the candidate, which a later trial may still show to differ */
    int attempts = v->generated.count ? FEED_ATTEMPTS : 1;
    for (int trial = 0; trial < trials; trial++) {
        Outcome expected;
        Status status = ST_INVALID;
        for (int attempt = 0; attempt < attempts && status == ST_INVALID; attempt++) {
            status = play_reference(v, (Draw){v->scenario.seed, trial, attempt}, &expected);
            if (status == ST_INVALID && !first_refusal.message[0]) first_refusal = *v->err;
        }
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
                first_refusal.message);
}

static void choose_inputs(Verifier *v, PortList inputs, Arena *arena)
{
    Map is_given = {.arena = arena};
    for (size_t i = 0; i < v->given.count; i++)
        *map_slot(&is_given, port_text(arena, v->given.items[i].port)) = v;
    infer_facts(v->reference);
    for (size_t i = 0; i < inputs.count; i++) {
        Port port = inputs.items[i];
        if (!map_get(&is_given, port_text(arena, port)))
            VEC_PUSH(arena, &v->generated, (Input){port, usage_of(port, arena)});
    }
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
    for (size_t i = 0; i < v->scenario.outputs.count; i++) {
        covered += v->tallies[i].comparisons > 0;
        if (!v->tallies[i].comparisons && !outputs_are_guessed)
            return fail(v->err, ST_DECLINED,
                        "no trial took the branch that computes '%.*s'; --feed can choose it",
                        STR_ARG(v->scenario.outputs.items[i].node->name));
    }
    return covered ? ST_OK : fail(v->err, ST_DECLINED, "there was no output to compare");
}

Status verify_models(Job *reference, Model *candidate, const Settings *settings, bool is_exact,
                     StrList *summary, Error *err)
{
    const EvaluationOptions *evaluation = settings_values(settings, &evaluation_options);
    const ComparisonOptions *options = settings_values(settings, &comparison_options);
    Arena *arena = &reference->arena;
    Verifier v = {.reference = reference->file.model->graph,
                  .candidate = candidate->graph,
                  .scenario = {.initializers = evaluation_initializers(reference),
                               .outputs = evaluation_outputs(reference),
                               .seed = (uint64_t)options->seed,
                               .step_limit = evaluation->max_steps,
                               .budget = evaluation_budget(evaluation)},
                  .tolerance = is_exact && options->tolerance < 0 ? TOLERANCE_EXACT : options->tolerance,
                  .err = err};
    v.tallies = NEW_ARRAY(arena, Tally, v.scenario.outputs.count);
    TRY(feeds_from_options(evaluation, v.reference, &v.given, arena, err));
    choose_inputs(&v, reference->roles.inputs, arena);
    Status status = run_trials(&v, v.generated.count ? options->trials : 1);
    arena_free(&v.scratch);
    for (size_t i = 0; v.trials_run && i < v.scenario.outputs.count; i++)
        VEC_PUSH(settings->arena, summary,
                 tally_line(settings->arena, v.scenario.outputs.items[i], v.tallies[i]));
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
