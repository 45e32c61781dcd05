/* Replaces a conditional by both of its branches and a Select. Sound because the branches have no effect,
 * cannot fail on any input, and give results of one shape. */
#include "eval/infer.h"
#include "graph/flow/speculation.h"
#include "passes/functional/import.h"
#include "passes/functional/objection.h"
#include "passes/match.h"
#include "passes/targets/target.h"

enum { MAX_BRANCH_NODES = 64 };

static bool is_safe(Node *node)
{
    if (node_is(node, OP_Const) || node_is(node, OP__Arg) || node_is(node, OP__Retval)) return true;
    return node_is_computation(node) && node_is_well_typed(node) &&
           (node_is(node, OP_Identity) || node_is_harmless(node));
}

static bool can_choose(Port condition, Port chosen, Port otherwise)
{
    DType type = port_type(chosen);
    Shape shape = port_fact(chosen)->shape;
    return port_type(condition) == DT_BOOL && port_fact(condition)->shape.rank == 0 &&
           (dtype_is_float(type) || dtype_is_integer(type) || type == DT_BOOL) &&
           shape.rank != RANK_UNKNOWN && shape_same(shape, port_fact(otherwise)->shape);
}

static bool is_wanted(const PassCtx *ctx, Node *node)
{
    return reader_has_op(ctx, OP_Select) &&
           (!ctx->serves_target || target_refuses(ctx->options->target, node, NULL));
}

/* If. */

static bool has_safe_branches(const Call *call)
{
    for (size_t k = 0; k < call->callee_count; k++) {
        Graph *body = call->callees[k]->body;
        if (call->callees[k]->effect != EFFECT_PURE || body->node_count > MAX_BRANCH_NODES) return false;
        infer_facts(body);
        flow_update(body);
        FOR_EACH_NODE(node, body)
            if (!is_safe(node)) return false;
    }
    return true;
}

static Port *import_results(Site *site, size_t branch)
{
    const Function *callee = site->call.callees[branch];
    Importer importer;
    importer_init(&importer, site, false);
    Port *results = NEW_ARRAY(site->ctx->scratch, Port, callee->results.count);
    for (size_t i = 0; i < callee->results.count; i++)
        results[i] = import_port(&importer, node_input(callee->results.items[i], 0));
    import_settle(&importer);
    return results;
}

static void select_results(Site *site)
{
    PassCtx *ctx = site->ctx;
    Node *node = site->call.node;
    if (!is_wanted(ctx, node) || node->output_count == 0 || call_must_stay(site, IF_THEN) ||
        call_must_stay(site, IF_ELSE))
        return;
    if (!has_safe_branches(&site->call)) {
        pass_remark(ctx, node, "a branch is large, has an effect or may fail, so both cannot run");
        return;
    }
    Port *results = import_results(site, IF_THEN), condition = node_input(node, 0);
    const Port *others = import_results(site, IF_ELSE);
    for (int32_t i = 0; i < node->output_count; i++) {
        if (!can_choose(condition, results[i], others[i])) {
            pass_remark(ctx, node,
                        "its condition is no boolean scalar, or its branches may give different shapes");
            rewrite_discard(ctx->rw);
            return;
        }
    }
    for (int32_t i = 0; i < node->output_count; i++)
        results[i] =
            port_of(build_node(ctx->rw, node, "select",
                               (NodeSpec){OP_Select, PORTS(condition, results[i], others[i]), NO_ATTRS}),
                    0);
    OpCode passes_on = node->output_count == 1 ? OP_Identity : OP_IdentityN;
    site_replace(site, (NodeSpec){passes_on, {results, (size_t)node->output_count}, NO_ATTRS});
    rewrite_commit(ctx->rw, "if-to-select", node);
}

/* Switch and Merge. */

typedef struct Branch {
    const Scope *scope;
    int steps_left;
    bool is_unsafe;
} Branch;

/* The copy stops at the branch's own Switches, whose inputs stand in for them, and at what lies outside it.
 */
static bool leaves_branch(Copier *copier, Port original, Port *stand_in)
{
    Branch *branch = copier->context;
    Node *node = original.node;
    if (original.index == CONTROL_PORT && !(node->flags & NODE_AFTER_EFFECT)) return true;
    *stand_in = original;
    if (port_scope(original) != branch->scope) return true;
    if (node_is(node, OP_Switch) && !node_is_fed(node) && node->scope == branch->scope->parent &&
        !(node->flags & NODE_MUTABLE)) {
        *stand_in = node_input(node, 0);
        return true;
    }
    branch->is_unsafe |=
        --branch->steps_left < 0 || node_is_fed(node) || (node->flags & NODE_AFTER_EFFECT) || !is_safe(node);
    return branch->is_unsafe;
}

static bool copy_branch(PassCtx *ctx, Port result, Port *copy)
{
    Branch branch = {port_scope(result), .steps_left = 4 * MAX_BRANCH_NODES};
    Copier copier = {ctx->rw, STR("both/"), leaves_branch, .context = &branch};
    *copy = copy_subgraph(&copier, result);
    return !branch.is_unsafe;
}

static bool select_merged(PassCtx *ctx, Node *merge)
{
    if (merge->data_count != 2 || node_has_controls(merge) || merge->frame->parent ||
        !node_uses_only_first_output(merge) || !is_wanted(ctx, merge))
        return false;
    int32_t first = port_scope(node_input(merge, 0))->branch == 1 ? 0 : 1;
    Port chosen = node_input(merge, first), otherwise = node_input(merge, 1 - first);
    const Scope *yes = port_scope(chosen), *no = port_scope(otherwise);
    if (!yes->predicate.node || !port_equal(yes->predicate, no->predicate) || yes->parent != no->parent ||
        yes->parent->parent || yes->erratic || no->erratic || yes->branch != 1 || no->branch != 0)
        return false;
    if (copy_branch(ctx, chosen, &chosen) && copy_branch(ctx, otherwise, &otherwise) &&
        can_choose(yes->predicate, chosen, otherwise)) {
        rewrite_overwrite(ctx->rw, merge,
                          (NodeSpec){OP_Select, PORTS(yes->predicate, chosen, otherwise), NO_ATTRS});
        return true;
    }
    pass_remark(ctx, merge,
                "a branch is large, has an effect or may fail, or the shapes may differ, so both cannot run");
    rewrite_discard(ctx->rw);
    return false;
}

static Status run(PassCtx *ctx)
{
    static const Rule rules[] = {{OP_Merge, "merge-to-select", select_merged}};
    if (graph_has_op(ctx->graph, node_is_merge)) TRY(apply_rules(ctx, rules, COUNT(rules)));
    Sweep sweep = {ctx, KIND_BIT(CALL_IF), .needs_facts = true, .edit = select_results};
    if (sweep_begin(&sweep)) sweep_model(&sweep);
    return ST_OK;
}

const Pass pass_select = {
    .name = "select",
    .help = "run both branches of a conditional and Select the result, if they are cheap and safe",
    .needs_facts = true,
    .whole_model = true,
    .comes_last = true,
    .run = run};
