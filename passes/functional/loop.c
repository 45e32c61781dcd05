/* While, without lowering it. A loop whose first test is false runs only that test; one whose second test is
 * false runs only its body; an output that follows from constants becomes one. Of the other loops, the
 * functions learn their constant variables, and lose the variables that nothing reads and the work that never
 * changes. */
#include "eval/infer_calls.h"
#include "passes/functional/expand.h"
#include "passes/functional/hoist.h"
#include "passes/functional/library.h"
#include "passes/functional/loop_test.h"
#include "passes/outputs.h"

static bool knows_used_variable(const Call *call, const Fact *variables, const bool *used)
{
    for (int32_t i = 0; i < call->argument_count; i++)
        if (used[i] && variables[i].value && returned_argument(call->callees[WHILE_BODY], (size_t)i) != i)
            return true;
    return false;
}

/* Follows a loop that has a first trip through its facts, for as long as that may give the value of an
 * output. Returns the number of trips and leaves the final facts in `variables`; or 0 if it gives up. */
static int64_t follow_trips(const Site *site, const Fact **variables, Arena *arena)
{
    const Call *call = &site->call;
    const Function *cond = call->callees[WHILE_COND], *body = call->callees[WHILE_BODY];
    const bool *used = used_outputs(call->node, arena);
    int64_t *steps_left = site->sweep->context;
    for (int64_t trips = 1;; trips++) {
        *variables = infer_results(body, *variables, arena);
        Verdict test = test_on(call, *variables, arena);
        if (test == TEST_FALSE) return trips;
        if (test == TEST_UNKNOWN || !knows_used_variable(call, *variables, used)) return 0;
        *steps_left -= (int64_t)(cond->body->node_count + body->body->node_count);
        if (*steps_left < 0) return 0;
    }
}

/* False if the loop is gone. */
static bool use_trips(Site *site, const Fact *start)
{
    Arena arena = {0};
    int64_t trips = follow_trips(site, &start, &arena);
    bool is_quiet = site->call.callees[WHILE_COND]->effect >= EFFECT_READS;
    bool is_gone = trips == 1 && is_quiet && expand_call(site, WHILE_BODY, "single-trip");
    if (!is_gone && trips > 0) forward_outputs(site, start);
    arena_free(&arena);
    return !is_gone && !node_is_removed(site->call.node);
}

/* Converters take `output_shapes` for all that holds in the body, and TFLite's needs the shapes of a list's
 * items. Weights that were frozen and work that was hoisted have entered with none. */
static bool is_undeclared(Arena *arena, Shape declared, Shape inferred, Shape *narrower)
{
    if (declared.rank != RANK_UNKNOWN || inferred.rank < 1) return false;
    *narrower = shape_without_symbols(arena, inferred);
    return true;
}

static void declare_new_variables(const Site *site)
{
    Rewriter *rw = site->ctx->rw;
    if (rewrite_allowed(rw) &&
        declare_output_shapes(site->ctx, site->call.node, "output_shapes", is_undeclared))
        rewrite_commit(rw, "declared-shape", site->call.node);
}

static void simplify_loop(Site *site)
{
    const Call *call = &site->call;
    const Fact *start = start_values(call, site->ctx->scratch);
    Verdict first = test_on(call, start, site->ctx->scratch);
    if (first == TEST_FALSE && expand_call(site, WHILE_COND, "zero-trip")) return;
    if (first == TEST_TRUE && !use_trips(site, start)) return;
    forward_outputs(site, call->node->facts);
    if (node_is_removed(call->node)) return;
    /* Work leaves only once the loop has settled, so that none is moved that was about to fold or go. */
    bool changed = bind_arguments(site);
    changed |= drop_unread(site, NULL);
    /* XLA hoists by itself, and needs to see what a shape is computed from. */
    if (changed || call_duties(call)) return;
    if (function_passes_lists(call->callees[WHILE_BODY])) declare_new_variables(site);
    hoist_invariants(site, first == TEST_TRUE);
}

static Status run(PassCtx *ctx)
{
    int64_t steps_left = ctx->options->max_loop_steps;
    Sweep sweep = {ctx, KIND_BIT(CALL_WHILE), .needs_facts = true, .edit = simplify_loop,
                   .context = &steps_left};
    if (sweep_begin(&sweep)) sweep_model(&sweep);
    return ST_OK;
}

const Pass pass_functional_loop = {
    .name = "functional-loop",
    .help = "remove a While without trips, and take unread variables and invariant work out of the others",
    .level = 1,
    .needs_facts = true,
    .whole_model = true,
    .keeps = DUTY_COMPILES,
    .run = run};
