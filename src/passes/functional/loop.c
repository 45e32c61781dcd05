/* While, without lowering it. A loop whose first test is false runs only that test; one whose second test is
 * false runs only its body. Of the others, the functions learn their constant variables, and lose the
 * variables that nothing reads and the work that never changes. */
#include "eval/infer_calls.h"
#include "passes/functional/expand.h"
#include "passes/functional/hoist.h"

typedef enum Test { TEST_UNKNOWN, TEST_FALSE, TEST_TRUE } Test;

static Test test_on(const Call *call, const Fact *variables, Arena *arena)
{
    bool truth = false;
    if (!fact_truth(infer_results(call->callees[WHILE_COND], variables, arena), &truth)) return TEST_UNKNOWN;
    return truth ? TEST_TRUE : TEST_FALSE;
}

static const Fact *start_values(const Call *call, Arena *arena)
{
    Fact *facts = NEW_ARRAY(arena, Fact, call->argument_count);
    for (int32_t i = 0; i < call->argument_count; i++) {
        facts[i] = *input_fact(call->node, i);
        if (facts[i].dtype == DT_INVALID) facts[i] = FACT_UNKNOWN(node_output_type(call->node, i));
    }
    return facts;
}

static bool has_single_trip(const Call *call, const Fact *start, Arena *arena)
{
    if (call->callees[WHILE_COND]->effect < EFFECT_READS) return false;
    return test_on(call, infer_results(call->callees[WHILE_BODY], start, arena), arena) == TEST_FALSE;
}

static void simplify_loop(Site *site)
{
    const Call *call = &site->call;
    Arena *scratch = site->ctx->scratch;
    const Fact *start = start_values(call, scratch);
    Test first = test_on(call, start, scratch);
    if (first == TEST_FALSE) {
        expand_call(site, WHILE_COND, "zero-trip");
        return;
    }
    if (first == TEST_TRUE && has_single_trip(call, start, scratch) &&
        expand_call(site, WHILE_BODY, "single-trip"))
        return;
    forward_outputs(site);
    if (node_is_removed(call->node)) return;
    /* Work leaves only once the loop has settled, so that none is moved that was about to fold or go. */
    bool changed = bind_arguments(site);
    changed |= drop_unread(site, NULL);
    if (!changed) hoist_invariants(site, first == TEST_TRUE);
}

static Status run(PassCtx *ctx)
{
    Sweep sweep = {ctx, KIND_BIT(CALL_WHILE), .needs_facts = true, .edit = simplify_loop};
    if (sweep_begin(&sweep)) sweep_model(&sweep);
    return ST_OK;
}

const Pass pass_functional_loop = {
    .name = "functional-loop",
    .help = "remove a While without trips, and take unread variables and invariant work out of the others",
    .level = 1,
    .whole_model = true,
    .run = run};
