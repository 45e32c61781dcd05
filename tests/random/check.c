/* Checks one program under one recipe against the interpreter. Both graphs also run in shuffled orders: the
 * original to show that it has no race, and the result to show that it has gained none. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "graph/calls/ancestry.h"
#include "graph/flow/verify.h"
#include "program.h"

enum { SCHEDULES = 3, SECONDS_ALLOWED = 20 };

typedef struct Check {
    const Program *program;
    const Recipe *recipe;
    Model *original, *optimized;
    Arena arena;
    Error *why;
} Check;

static Status compare_outcomes(Check *c, const Scenario *scenario, Outcome expected, const Outcome *found,
                               bool is_exact)
{
    size_t count = scenario->outputs.count;
    Difference *differences = NEW_ARRAY(&c->arena, Difference, count);
    Port differing;
    TRY(outcome_compare(scenario, &expected, found, TOLERANCE_BY_TYPE, differences, &differing, &c->arena,
                        c->why));
    expected.values = arena_copy(&c->arena, expected.values, count, sizeof(Tensor *));
    for (size_t i = 0; i < count && !is_exact; i++)
        if (is_rounded_output(scenario->outputs.items[i].node->name)) expected.values[i] = NULL;
    return outcome_compare(scenario, &expected, found, TOLERANCE_EXACT, differences, &differing, &c->arena,
                           c->why);
}

static Status agrees_in_any_order(Check *c, Scenario scenario, const Outcome *expected, Model *model,
                                  int schedules)
{
    for (int i = model == c->original; i < schedules; i++) {
        Outcome found;
        scenario.shuffle = (uint64_t)i;
        TRY(scenario_play(&scenario, model->graph, (Observer){0}, &found, &c->arena, c->why));
        TRY(compare_outcomes(c, &scenario, *expected, &found, c->recipe->level < 2));
    }
    return ST_OK;
}

static Verdict check_scenario(Check *c, Scenario scenario)
{
    Outcome expected;
    if (scenario_play(&scenario, c->original->graph, (Observer){0}, &expected, &c->arena, c->why) != ST_OK)
        return VERDICT_VACUOUS;
    if (agrees_in_any_order(c, scenario, &expected, c->optimized, SCHEDULES) == ST_OK) return VERDICT_AGREES;
    bool has_race = agrees_in_any_order(c, scenario, &expected, c->original, 10 * SCHEDULES) != ST_OK;
    return has_race ? VERDICT_INVALID : VERDICT_WRONG;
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
            if (output > 0 && c->program->runs.count > 2 && (output + run) % 5 >= 2) continue;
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

static Verdict check(Check *c)
{
    const Program *program = c->program;
    Str result;
    Str again;
    if (model_from_bytes(program->graph_def, &c->original, c->why) != ST_OK || has_fault(c, c->original))
        return VERDICT_INVALID;
    Status status = program_optimize(program, program->graph_def, c->recipe, &result, &c->arena, c->why);
    if (status != ST_OK) return status == ST_USAGE ? VERDICT_INVALID : VERDICT_REFUSED;
    if (model_from_bytes(result, &c->optimized, c->why) != ST_OK || has_fault(c, c->optimized))
        return VERDICT_WRONG;
    Verdict verdict = check_runs(c);
    if (verdict > VERDICT_VACUOUS) return verdict;
    if (program_optimize(program, result, c->recipe, &again, &c->arena, c->why) != ST_OK)
        return VERDICT_UNSTABLE;
    if (str_equal(result, again)) return verdict;
    error_set(c->why, "a second run changes the result");
    return VERDICT_UNSTABLE;
}

Verdict program_check(const Program *program, const Recipe *recipe, Error *why)
{
    Check c = {.program = program, .recipe = recipe, .why = why};
    Verdict verdict = check(&c);
    if (c.original) model_free(c.original);
    if (c.optimized) model_free(c.optimized);
    arena_free(&c.arena);
    return verdict;
}

Verdict program_check_isolated(const Program *program, const Recipe *recipe, Error *why)
{
    struct {
        Verdict verdict;
        Error why;
    } report = {0};
    int ends[2];
    if (pipe(ends) != 0) return program_check(program, recipe, why);
    pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_ALLOWED);
        report.verdict = program_check(program, recipe, &report.why);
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
