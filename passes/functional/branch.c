/* If and Case, without lowering them. One whose branch is known becomes that branch, which is sound because
 * its node goes on waiting for the selector. Of the others, the branches learn their constant arguments and
 * lose what nothing reads. */
#include "passes/functional/expand.h"

static int64_t known_branch(const Call *call)
{
    int64_t chosen = call_chosen_branch(call, input_fact(call->node, 0));
    return chosen < 0 && call_has_one_callee(call) ? 0 : chosen;
}

/* Where the chosen branch cannot be inlined, the others can still go. */
static void drop_other_branches(Site *site, Function *chosen)
{
    bool changed = false;
    for (size_t k = 0; k < site->call.callee_count; k++) {
        if (site->call.callees[k] == chosen) continue;
        call_set_callee(site->ctx->rw, &site->call, k, chosen);
        changed = true;
    }
    if (changed) rewrite_commit(site->ctx->rw, "untaken-branch", site->call.node);
}

static void simplify_branch(Site *site)
{
    int64_t chosen = known_branch(&site->call);
    if (chosen >= 0) {
        if (!expand_call(site, (size_t)chosen, "decided"))
            drop_other_branches(site, site->call.callees[chosen]);
        return;
    }
    forward_outputs(site, site->call.node->facts);
    if (node_is_removed(site->call.node)) return;
    bind_arguments(site);
    drop_unread(site, NULL);
}

/* An If wraps what its gradient needs in Optionals, which meet their readers once both are decided. */
static bool unwrap_optional(PassCtx *ctx, Node *node)
{
    Node *wrapper = node->inputs[0].source;
    if (!node_is(wrapper, OP_OptionalFromValue) || node_is_fed(wrapper) || !node_is_computation(wrapper))
        return false;
    if (wrapper->data_count != 1 || node->output_count != 1 ||
        port_type(node_input(wrapper, 0)) != node_output_type(node, 0))
        return false;
    rewrite_forward(ctx->rw, node, node_input(wrapper, 0));
    return true;
}

static Status unwrap_optionals(PassCtx *ctx, Graph *graph)
{
    static const Rule rules[] = {{OP_OptionalGetValue, "unwrap-optional", unwrap_optional}};
    FOR_EACH_NODE(node, graph) {
        if (!node_is(node, OP_OptionalGetValue)) continue;
        PassCtx inside = pass_ctx_for(ctx, graph);
        return apply_rules(&inside, rules, COUNT(rules));
    }
    return ST_OK;
}

static Status run(PassCtx *ctx)
{
    Sweep sweep = {ctx, KIND_BIT(CALL_IF) | KIND_BIT(CALL_CASE), .needs_facts = true,
                   .edit = simplify_branch};
    if (sweep_begin(&sweep)) sweep_model(&sweep);
    if (!map_get(&ctx->model->ops, STR("OptionalGetValue"))) return ST_OK;
    for (size_t i = 0; i < ctx->model->functions.count; i++)
        if (ctx->model->functions.items[i]->body)
            TRY(unwrap_optionals(ctx, ctx->model->functions.items[i]->body));
    return unwrap_optionals(ctx, ctx->model->graph);
}

const Pass pass_functional_branch = {.name = "functional-branch",
                                     .help =
                                         "replace a decided If or Case by its branch, and trim the others",
                                     .level = 1,
                                     .needs_facts = true,
                                     .whole_model = true,
                                     .keeps = DUTY_COMPILES,
                                     .run = run};
