/* Checks one program under one recipe against the interpreter. Both graphs also run in shuffled orders: the
 * original to show that it has no race, and the result to show that it has gained none. */
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "eval/import_view.h"
#include "eval/rematch.h"
#include "graph/calls/ancestry.h"
#include "graph/calls/library.h"
#include "graph/flow/order.h"
#include "graph/flow/verify.h"
#include "program.h"

enum { SCHEDULES = 3, SECONDS_ALLOWED = 60 /* of the CPU's time */ };

typedef struct Check {
    const Program *program;
    const Recipe *recipe;
    History *history;
    Model *original, *optimized;
    bool is_regrouped;
    Arena arena;
    Error *why;
} Check;

static Status agrees(Check *c, const Scenario *scenario, const Outcome *expected, Model *model,
                     double tolerance)
{
    Rematch match = {scenario, &(Subject){c->original->graph}, &(Subject){model->graph}, expected, tolerance,
                     &c->arena};
    return rematch_play(&match, c->why);
}

static Status keeps_promise(Check *c, const Scenario *scenario, Outcome expected)
{
    if (!c->is_regrouped) return agrees(c, scenario, &expected, c->optimized, TOLERANCE_EXACT);
    if (agrees(c, scenario, &expected, c->optimized, TOLERANCE_BY_TYPE) != ST_OK &&
        scenario_is_tame(scenario, c->original->graph, &c->arena))
        return ST_DIFFERENT;
    if (c->program->genre != GENRE_FLOW || c->recipe->level > 2 || c->recipe->options.count) return ST_OK;
    expected.values = arena_copy(&c->arena, expected.values, scenario->outputs.count, sizeof(Tensor *));
    for (size_t i = 0; i < scenario->outputs.count; i++)
        if (is_rounded_output(scenario->outputs.items[i].node->name)) expected.values[i] = NULL;
    return agrees(c, scenario, &expected, c->optimized, TOLERANCE_EXACT);
}

static bool has_state(const Node *node)
{
    return !node->op->signature || node->op->signature->is_stateful || node_is_merge(node);
}

typedef struct Arrivals {
    int32_t *live_inputs; /* by the id of a Merge */
    bool has_rival;
} Arrivals;

static void note_arrival(void *context, Port port, const Tensor *value)
{
    Arrivals *arrivals = context;
    FOR_EACH_USE(use, port.node)
        if (value && use->port == port.index && node_is_merge(use->user) && !use->user->frame->parent)
            arrivals->has_rival |= arrivals->live_inputs[use->user->id]++ > 0;
}

/* A shuffle seldom lets a long path win. */
static bool merges_rivals(const Scenario *scenario, Graph *graph, Arena *arena)
{
    if (!graph_has_op(graph, node_is_merge)) return false;
    flow_update(graph);
    Arrivals arrivals = {NEW_ARRAY(arena, int32_t, graph->id_limit)};
    Outcome outcome;
    Error ignored;
    (void)scenario_play(scenario, &(Subject){graph}, (Hooks){.observer = {note_arrival, &arrivals}}, &outcome,
                        arena, &ignored);
    return arrivals.has_rival;
}

bool scenario_has_race(Scenario scenario, Graph *graph, const Outcome *outcome, Arena *arena)
{
    if (merges_rivals(&scenario, graph, arena)) return true;
    Outcome expected = *outcome;
    Error ignored;
    expected.transcript = NULL;
    for (scenario.shuffle = 1; scenario.shuffle <= (uint64_t)10 * SCHEDULES && graph_has_op(graph, has_state);
         scenario.shuffle++) {
        Rematch match = {&scenario, &(Subject){graph}, &(Subject){graph}, &expected, TOLERANCE_EXACT, arena};
        if (rematch_play(&match, &ignored) != ST_OK) return true;
    }
    return false;
}

/* graphopt takes a variable's declared shape on trust. */
static bool breaks_declaration(const Graph *graph, NamedValues variables, Arena *arena)
{
    Shape both;
    FOR_EACH_NODE(node, graph)
        for (size_t i = 0; node_is_variable(node) && i < variables.count; i++)
            if (str_equal(variables.items[i].name, node->name) &&
                !shape_unify(arena, node_declared_shape(node), variables.items[i].value->shape, &both))
                return true;
    return false;
}

/* Only flow programs are built to have no race. */
static Verdict check_scenario(Check *c, Scenario scenario)
{
    Outcome expected;
    Transcript transcript = {&c->arena, c->is_regrouped ? TOLERANCE_BY_TYPE : TOLERANCE_EXACT};
    Hooks hooks = {.interceptor = transcript_writer(&transcript)};
    if (scenario_play(&scenario, &(Subject){c->original->graph}, hooks, &expected, &c->arena, c->why) !=
        ST_OK)
        return VERDICT_VACUOUS;
    expected.transcript = &transcript;
    for (uint64_t i = 0; i < (graph_has_op(c->original->graph, has_state) ? SCHEDULES : 1); i++) {
        scenario.shuffle = i;
        Status status = keeps_promise(c, &scenario, expected);
        if (status == ST_OK) continue;
        if (breaks_declaration(c->original->graph, expected.variables, &c->arena)) return VERDICT_VACUOUS;
        if (scenario_has_race(scenario, c->original->graph, &expected, &c->arena))
            return c->program->genre == GENRE_FLOW ? VERDICT_INVALID : VERDICT_VACUOUS;
        return status == ST_DECLINED && c->program->genre != GENRE_FLOW ? VERDICT_VACUOUS : VERDICT_WRONG;
    }
    return VERDICT_AGREES;
}

/* A caller may fetch one output alone, and feed only what that needs. It must then get the same effects. */
static Scenario narrowed(Check *c, Scenario scenario, size_t output)
{
    Port *port = &scenario.outputs.items[output];
    Ancestry needed = ancestry_new(c->original->graph, &c->arena);
    ancestry_add(&needed, port->node);
    Feed *feeds = NEW_ARRAY(&c->arena, Feed, scenario.feed_count);
    size_t count = 0;
    for (size_t i = 0; i < scenario.feed_count; i++)
        if (ancestry_has(&needed, scenario.feeds[i].port.node)) feeds[count++] = scenario.feeds[i];
    scenario.feeds = feeds;
    scenario.feed_count = count;
    scenario.outputs = (PortList){port, 1, 1};
    return scenario;
}

static Verdict check_runs(Check *c)
{
    Verdict best = VERDICT_VACUOUS;
    for (size_t run = 0; run < c->program->runs.count; run++) {
        Scenario whole;
        if (program_scenario(c->program, run, c->original->graph, &whole, &c->arena, c->why) != ST_OK)
            return VERDICT_INVALID;
        for (size_t output = 0; output <= whole.outputs.count; output++) {
            /* Each output is fetched alone in about two runs of five. */
            if (output > 0 &&
                (whole.outputs.count == 1 || (c->program->runs.count > 2 && (output + run) % 5 >= 2)))
                continue;
            Verdict verdict = check_scenario(c, output ? narrowed(c, whole, output - 1) : whole);
            if (verdict == VERDICT_AGREES) best = verdict;
            if (verdict <= VERDICT_VACUOUS) continue;
            Str fetched = output ? c->program->outputs.items[output - 1] : STR("all outputs");
            error_prefix(c->why, "run %zu, fetching %.*s", run, STR_ARG(fetched));
            return verdict;
        }
    }
    return best;
}

static bool has_fault(Check *c, Model *model)
{
    FaultList faults = verify_model(model, &c->arena);
    if (faults.count) error_set(c->why, "%s", faults.items[0].message);
    return faults.count > 0;
}

static bool is_imported(Check *c, Model *model)
{
    ImportView view = import_view_new(model->graph, &c->arena);
    NodeList order = graph_order(model->graph);
    for (size_t i = 0; i < order.count; i++) {
        Node *node = order.items[i];
        if (import_view_add(&view, node, import_view_inputs(&view, node), c->why) == ST_OK) continue;
        error_prefix(c->why, "the importer refuses '%.*s'", STR_ARG(node->name));
        return false;
    }
    return true;
}

static bool has_all_kernels(Check *c, Model *model)
{
    GraphList graphs = graphs_of(model, &c->arena);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE(node, graphs.items[i]) {
            if (!node_lacks_kernel(node)) continue;
            error_set(c->why, "TensorFlow has no kernel for '%.*s'", STR_ARG(node->name));
            return false;
        }
    }
    return true;
}

static Verdict check_result(Check *c, Str result, bool was_valid)
{
    void **known = map_slot_copying(&c->history->verdicts, result);
    if (*known) return *(const Verdict *)*known;
    if (model_from_bytes(result, &c->optimized, c->why) != ST_OK || (was_valid && has_fault(c, c->optimized)))
        return VERDICT_WRONG;
    if (was_valid && is_imported(c, c->original) && !is_imported(c, c->optimized)) return VERDICT_WRONG;
    if (has_all_kernels(c, c->original) && !has_all_kernels(c, c->optimized)) return VERDICT_WRONG;
    Verdict verdict = check_runs(c);
    *known = arena_copy(c->history->verdicts.arena, &verdict, 1, sizeof verdict);
    return verdict;
}

static void count_rules(const Check *c, const Journal *journal)
{
    for (size_t i = 0; c->history->count_rule && i < journal->passes.count; i++) {
        const PassRecord *pass = journal->passes.items[i];
        for (size_t k = 0; k < pass->rules.count; k++)
            c->history->count_rule(pass->name, pass->rules.items[k].rule);
    }
}

/* A golden test's input may have a fault on purpose. */
static Verdict check(Check *c)
{
    const Program *program = c->program;
    Optimized result, again;
    if (model_from_bytes(program->graph_def, &c->original, c->why) != ST_OK) return VERDICT_INVALID;
    bool is_valid = !has_fault(c, c->original);
    if (!is_valid && program->genre < GENRE_GOLDEN) return VERDICT_INVALID;
    Status status = program_optimize(program, program->graph_def, c->recipe, &result, &c->arena, c->why);
    if (status != ST_OK) return status == ST_USAGE ? VERDICT_INVALID : VERDICT_REFUSED;
    count_rules(c, &result.journal);
    c->is_regrouped = result.is_regrouped;
    Verdict verdict = check_result(c, result.graph_def, is_valid);
    if (verdict > VERDICT_VACUOUS || !result.journal.rewrites) return verdict;
    if (program_optimize(program, result.graph_def, c->recipe, &again, &c->arena, c->why) != ST_OK)
        return VERDICT_UNSTABLE;
    if (str_equal(result.graph_def, again.graph_def)) return verdict;
    error_set(c->why, "a second run changes the result");
    return VERDICT_UNSTABLE;
}

Verdict program_check(const Program *program, const Recipe *recipe, History *history, Error *why)
{
    Check c = {program, recipe, history, .why = why};
    Verdict verdict = check(&c);
    if (c.original) model_free(c.original);
    if (c.optimized) model_free(c.optimized);
    arena_free(&c.arena);
    return verdict;
}

Verdict check_isolated(Verdict (*work)(void *context, Error *why), void *context, Error *why)
{
    struct {
        Verdict verdict;
        Error why;
    } report = {0};
    int ends[2];
    if (pipe(ends) != 0) return work(context, why);
    pid_t child = fork();
    if (child == 0) {
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {SECONDS_ALLOWED}}, NULL);
        report.verdict = work(context, &report.why);
        _exit(write(ends[1], &report, sizeof report) != sizeof report);
    }
    close(ends[1]);
    bool has_reported = read(ends[0], &report, sizeof report) == sizeof report;
    close(ends[0]);
    int status = 0;
    if (child > 0) waitpid(child, &status, 0);
    *why = report.why;
    if (has_reported) return report.verdict;
    error_set(why, "%s",
              WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the check ended without a verdict");
    return VERDICT_CRASHED;
}

static Verdict check_alone(void *context, Error *why)
{
    Check *c = context;
    return program_check(c->program, c->recipe, &(History){{.arena = &c->arena}}, why);
}

Verdict program_check_isolated(const Program *program, const Recipe *recipe, Error *why)
{
    return check_isolated(check_alone, &(Check){program, recipe}, why);
}
