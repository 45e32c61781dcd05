/* Writes out a While whose number of trips is known. All trips but the last become calls of the body before
 * the loop, which is sound because its functions write nothing and keep no state. Those calls and the loop of
 * one trip are then inlined. */
#include "eval/infer.h"
#include "eval/infer_calls.h"
#include "passes/functional/expand.h"
#include "passes/functional/loop_test.h"
#include "passes/targets/target.h"

/* 0 if they are not known, or are more than `limit`. */
static int64_t exact_trips(const Call *call, int64_t limit)
{
    Arena arena = {0};
    const Fact *variables = start_values(call, &arena);
    int64_t trips = 0;
    Verdict verdict = TEST_UNKNOWN;
    for (; trips <= limit && (verdict = test_on(call, variables, &arena)) == TEST_TRUE; trips++)
        variables = infer_results(call->callees[WHILE_BODY], variables, &arena);
    arena_free(&arena);
    return verdict == TEST_FALSE ? trips : 0;
}

static bool is_refused(const Target *target, const Call *call)
{
    Graph *body = call->callees[WHILE_BODY]->body;
    infer_facts(body);
    FOR_EACH_NODE(node, body)
        if (target_wants_unrolled(target, node)) return true;
    return target_refuses(target, call->node, NULL);
}

static Node *call_body(const Site *site, int64_t trip, const Port *variables, int32_t count)
{
    PassCtx *ctx = site->ctx;
    const Function *body = site->call.callees[WHILE_BODY];
    const Attr *types = node_attr_list(site->call.node, "T", ATTR_TYPE);
    AttrList attrs =
        ATTRS(attr_renamed(ctx->arena, types, STR("Tin")), attr_renamed(ctx->arena, types, STR("Tout")),
              attr_make(ctx->arena, STR("f"), ATTR_FUNC, &(FuncRef){body->name, NO_ATTRS}));
    const char *hint = str_format(ctx->scratch, "trip_%lld", (long long)trip).data;
    Node *call = build_node(ctx->rw, site->call.node, hint,
                            (NodeSpec){OP_StatefulPartitionedCall, {variables, (size_t)count}, attrs});
    node_count_function_uses(call);
    return call;
}

static NodeList peel(const Site *site, int64_t trips)
{
    Node *loop = site->call.node;
    Port *variables = NEW_ARRAY(site->ctx->scratch, Port, loop->input_count);
    for (int32_t i = 0; i < loop->input_count; i++) variables[i] = node_input(loop, i);
    NodeList calls = {0};
    for (int64_t trip = 0; trip < trips; trip++) {
        VEC_PUSH(site->ctx->scratch, &calls,
                 call_body(site, trip, variables, trip ? loop->data_count : loop->input_count));
        for (int32_t i = 0; i < loop->data_count; i++) variables[i] = port_of(VEC_LAST(&calls), i);
    }
    for (int32_t i = 0; i < loop->data_count; i++) rewrite_set_input(site->ctx->rw, loop, i, variables[i]);
    rewrite_commit(site->ctx->rw, "peel", loop);
    return calls;
}

static const char *obstacle(const Site *site, int64_t trips)
{
    if (trips == 0) return "its number of trips is not known, or is more than --max-unrolled-trips";
    for (size_t i = 0; i < site->call.callee_count; i++) {
        const Function *callee = site->call.callees[i];
        if (callee->effect < EFFECT_READS || callee->keeps_state || callee->is_recursive)
            return "its functions have an effect or keep state";
    }
    int64_t nodes = 0;
    bool fits = checked_mul(trips, (int64_t)site->call.callees[WHILE_BODY]->body->node_count, &nodes);
    return fits && sweep_has_room(site->sweep, nodes)
               ? NULL
               : "it would take the model past the limit on inlined nodes";
}

static void unroll(Site *site)
{
    PassCtx *ctx = site->ctx;
    if (ctx->serves_target && !is_refused(ctx->options->target, &site->call)) return;
    int64_t trips = exact_trips(&site->call, min_i64(trips_to_unroll(ctx), ctx->options->max_inlined_nodes));
    const char *reason = obstacle(site, trips);
    if (reason) {
        pass_remark(ctx, site->call.node, "it is not written out, since %s", reason);
        return;
    }
    NodeList calls = trips > 1 ? peel(site, trips - 1) : (NodeList){0};
    for (size_t i = 0; i < calls.count && rewrite_allowed(ctx->rw); i++) {
        Site trip = {site->sweep, ctx, {0}};
        if (call_resolve(calls.items[i], ctx->scratch, &trip.call)) expand_call(&trip, 0, "unroll");
    }
    if (rewrite_allowed(ctx->rw)) expand_call(site, WHILE_BODY, "unroll");
}

static Status run(PassCtx *ctx)
{
    Sweep sweep = {ctx, KIND_BIT(CALL_WHILE), .needs_facts = true, .edit = unroll};
    if (sweep_begin(&sweep)) sweep_model(&sweep);
    return ST_OK;
}

const Pass pass_functional_unroll = {.name = "functional-unroll",
                                     .help = "write out a While that has few trips; unroll includes it",
                                     .needs_facts = true,
                                     .whole_model = true,
                                     .comes_last = true,
                                     .run = run};
