/* Replaces a computation whose result is known by a Const. Sound because the facts hold whenever the node is
 * live, and the rewriter keeps the Const dead exactly when the node was. A node whose evaluation fails stays,
 * since it may sit in a branch never taken.
 *
 * A forward sweep computes the values that were too large for the facts. A backward sweep then folds, so that
 * only the last node of a constant expression ever becomes a Const. */
#include "passes/constant_fold/constant_fold.h"

#include "eval/infer.h"
#include "eval/rounding.h"
#include "graph/edit/stored_weights.h"
#include "graph/flow/order.h"
#include "graph/ir/node_traits.h"
#include "passes/growth.h"
#include "passes/targets/target.h"

/* A result that is too large to keep is still computed up to this size, in case a smaller one follows. */
enum { MAX_INTERMEDIATE_BYTES = 16 << 20 };

/* Memory for one run of the pass, beyond a multiple of what each node's inputs really hold. */
enum { MAX_TOTAL_BYTES = 256 << 20, BYTES_PER_INPUT_BYTE = 8 };

typedef struct Plan {
    int32_t freed;   /* bytes of the constants that only this node needs */
    bool is_derived; /* from constants alone, whether or not its value is known */
    bool improved;   /* got a value in this sweep */
    bool must_stay;
} Plan;

typedef struct Folder {
    PassCtx *ctx;
    Plan *plans; /* by position */
    int64_t intermediate_bytes;
    int64_t largest_link; /* of a chain that is still computed */
    int64_t allowance;    /* for one fold */
} Folder;

int64_t stored_bytes(const Tensor *value)
{
    enum { SHORTEST_REPEAT = 1024 };
    int64_t count = tensor_bytes(value) > SHORTEST_REPEAT && tensor_is_uniform(value) ? 1 : value->count;
    if (value->dtype != DT_STRING) return count * (int64_t)dtype_size(value->dtype);
    int64_t bytes = 0;
    for (int64_t i = 0; i < min_i64(count, max_i64(value->stored, 1)); i++) {
        Str string;
        tensor_read(value, i, 1, &string);
        bytes += 2 + (int64_t)string.size;
    }
    return bytes;
}

const Tensor *make_permanent(PassCtx *ctx, const Tensor *value, const Tensor *source)
{
    if (value->rescaling || (source && value->data == source->data))
        return tensor_reshaped(ctx->arena, value, value->shape);
    if (value->count < 2 || !tensor_is_uniform(value)) return tensor_copy(ctx->arena, value);
    Tensor first = *value;
    first.stored = min_i64(value->stored, 1);
    return tensor_copy(ctx->arena, &first);
}

static bool has_all_values(const Node *node)
{
    for (int32_t i = 0; i < node->output_count; i++)
        if (!node->facts || !node->facts[i].value) return false;
    return node->output_count > 0;
}

static bool inputs_have_values(const Node *node)
{
    FOR_EACH_DATA_INPUT(edge, node)
        if (!port_fact(edge_source(edge))->value) return false;
    return node->data_count > 0;
}

static bool is_left_quantized(const PassCtx *ctx, const Node *node)
{
    return (node_has_trait(node, TRAIT_QUANTIZATION) && !ctx->options->fold_quantized) ||
           node_expands_weights(node);
}

/* The size of the results if they are dense; 0 for one whose shape depends on the data. */
static int64_t expected_bytes(const Node *node)
{
    int64_t total = 0;
    for (int32_t i = 0; node->facts && i < node->output_count; i++) {
        int64_t bytes = 0;
        if (!checked_mul(max_i64(shape_count(node->facts[i].shape), 0),
                         (int64_t)dtype_size(node->facts[i].dtype), &bytes) ||
            !checked_add(total, bytes, &total))
            return INT64_MAX;
    }
    return total;
}

static bool feeds_derived_node(const Folder *folder, const Node *node)
{
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use) && folder->plans[use->user->position].is_derived) return true;
    return false;
}

static void remark_growth(PassCtx *ctx, const Node *node, int64_t growth)
{
    pass_remark(ctx, node, "folding it would add %lld bytes, %s", (long long)growth,
                growth > ctx->options->max_const_bytes ? "more than --max-const-bytes"
                                                       : "and all such folds would outgrow the model");
}

static int64_t held_input_bytes(const Node *node)
{
    int64_t bytes = 0;
    FOR_EACH_DATA_INPUT(edge, node)
        bytes += min_i64(held_bytes(port_fact(edge_source(edge))->value), INT32_MAX);
    return min_i64(bytes, INT32_MAX);
}

/* Whether it works on more than a few constants that the graph spells out, as a Fill does. */
static bool is_link(const Node *node)
{
    if (node_family(node) == FAMILY_VIEW) return false; /* it shares their elements */
    FOR_EACH_DATA_INPUT(edge, node) {
        const Tensor *value = port_fact(edge_source(edge))->value;
        if (!value || tensor_bytes(value) > SMALL_BUDGET.bytes) return true;
    }
    return false;
}

/* The values along a chain can take memory in the square of its length. Stopping when memory is used up would
 * only leave the rest to the next round, so the largest links are refused beforehand. */
static int64_t largest_affordable_link(const Folder *folder, NodeList order)
{
    Demand demand = {0};
    for (size_t i = 0; i < order.count; i++) {
        const Node *node = order.items[i];
        if (folder->plans[i].is_derived && !has_all_values(node) && is_link(node))
            demand_add(&demand, expected_bytes(node), 1);
    }
    int64_t budget = MAX_TOTAL_BYTES / 2;
    if (demand_cutoff(&demand, budget) == INT64_MAX) return INT64_MAX;
    /* Weights that no graph can hold stream from one checkpoint to another, and may not fit into memory. */
    int64_t held = graph_bytes(folder->ctx->graph);
    return demand_cutoff(&demand, budget + (held > INT32_MAX ? 0 : BYTES_PER_INPUT_BYTE * held));
}

static void compute_value(Folder *folder, Node *node, Plan *plan)
{
    PassCtx *ctx = folder->ctx;
    int64_t bytes = expected_bytes(node);
    int64_t growth = bytes - plan->freed;
    if (growth > ctx->options->max_const_bytes) {
        bool may_shrink =
            feeds_derived_node(folder, node) || plan->freed <= (int64_t)sizeof(Dim) * (MAX_RANK + 2);
        if (!may_shrink || bytes > MAX_INTERMEDIATE_BYTES) {
            remark_growth(ctx, node, growth);
            return;
        }
    }
    if (folder->intermediate_bytes > MAX_TOTAL_BYTES || (bytes > folder->largest_link && is_link(node))) {
        pass_remark(ctx, node, "folding has used up its memory");
        return;
    }
    Budget budget = FOLDING_BUDGET;
    budget.bytes += BYTES_PER_INPUT_BYTE * held_input_bytes(node);
    size_t before = ctx->graph->facts_arena.used;
    Error why;
    Status status = update_facts(node, budget, &why);
    int64_t used = (int64_t)(ctx->graph->facts_arena.used - before);
    folder->intermediate_bytes += max_i64(used - BYTES_PER_INPUT_BYTE * (int64_t)plan->freed, 0);
    plan->improved = has_all_values(node);
    if (status != ST_OK)
        pass_remark(ctx, node, "%s%s", status == ST_INVALID ? "it fails when it runs: " : "", why.message);
}

/* An Identity may be a pivot, and else it is the identity pass's. */
static bool only_passes_on(const Node *node)
{
    return node_is(node, OP_Identity) && node->data_count > 0 &&
           (!node_is_named(node) || port_needs_pivot(node_input(node, 0)));
}

static bool has_foldable_value(const Node *node)
{
    if (!node->facts || node_is(node, OP_Const) || !node_is_computation(node)) return false;
    for (int32_t i = 0; i < node->output_count; i++)
        if (node->facts[i].value) return !only_passes_on(node);
    return false;
}

/* False if there is nothing to compute or fold. */
static bool mark_derived(Folder *folder, NodeList order)
{
    bool has_work = false;
    for (size_t i = 0; i < order.count; i++) {
        Node *node = sweep_up(order, i);
        bool is_derived =
            node->data_count > 0 && node_is_computation(node) && !is_left_quantized(folder->ctx, node);
        for (int32_t j = 0; j < node->data_count && is_derived; j++)
            is_derived =
                input_fact(node, j)->value || folder->plans[node->inputs[j].source->position].is_derived;
        folder->plans[i].is_derived = is_derived && !(node->flags & NODE_DEAD) && !node_is_fed(node);
        has_work =
            has_work || has_foldable_value(node) || (folder->plans[i].is_derived && !has_all_values(node));
    }
    return has_work;
}

static void sweep_forward(Folder *folder, NodeList order)
{
    for (size_t i = 0; i < order.count; i++) {
        Node *node = sweep_up(order, i);
        Plan *plan = &folder->plans[i];
        bool input_improved = false;
        FOR_EACH_DATA_INPUT(edge, node) {
            const Plan *source = &folder->plans[edge->source->position];
            input_improved |= source->improved;
            if (!node_sole_use(edge->source) || !port_fact(edge_source(edge))->value) continue;
            const Tensor *constant = node_const_value(edge->source);
            int64_t freed = constant ? (plan->is_derived ? held_bytes(constant) : 0) : source->freed;
            plan->freed = (int32_t)min_i64(plan->freed + min_i64(freed, INT32_MAX), INT32_MAX);
        }
        if (has_all_values(node) || (node->flags & NODE_DEAD)) continue;
        if (plan->is_derived && inputs_have_values(node) && node_is_well_typed(node)) {
            compute_value(folder, node, plan);
        } else if (input_improved && !node_is_merge(node)) {
            Error ignored;
            update_facts(node, SMALL_BUDGET, &ignored);
            plan->improved = has_all_values(node);
        }
    }
}

/* Two kinds of node need their inputs as they are. One whose result hangs on the last bits of an approximate
 * value must get TensorFlow's own bits. And one that fails on these values may lie in a branch never taken,
 * but would fail TensorFlow's import if they were in plain sight. */
static void hold_inputs(Folder *folder, const Node *node, bool is_held)
{
    bool is_sensitive =
        is_held || (inputs_have_values(node) && !has_all_values(node) && node_amplifies_rounding(node));
    FOR_EACH_DATA_INPUT(edge, node) {
        const Fact *fact = port_fact(edge_source(edge));
        if ((is_sensitive && fact->approximate) || ((node->flags & NODE_FAILS) && fact->value))
            folder->plans[edge->source->position].must_stay = true;
    }
}

static bool is_foldable(PassCtx *ctx, Node *node)
{
    if (!has_foldable_value(node) || node_is_fed(node)) return false;
    /* A reader may look for how a size or an output is spelt. What a lowering computes from weights is meant
     * to be folded. */
    if ((node_is_named(node) || node_output_type(node, 0) == DT_I32) && reader_needs(ctx, node)) return false;
    if (is_left_quantized(ctx, node) && node->facts[0].value)
        pass_remark(ctx, node, "quantized values stay without --fold-quantized");
    return !is_left_quantized(ctx, node) && node_is_well_typed(node);
}

static bool is_wanted(Node *node, int32_t port, const bool *used)
{
    return node->facts[port].value && (!used || used[port]);
}

static const Tensor *source_constant(const Node *node)
{
    for (int steps = 0; steps < MAX_RANK && node->data_count > 0; steps++) node = node->inputs[0].source;
    return node_const_value(node);
}

static void fold_ports(PassCtx *ctx, Node *node, const bool *used)
{
    Port *constants = NEW_ARRAY(ctx->scratch, Port, node->output_count);
    for (int32_t i = 0; i < node->output_count; i++) {
        if (!is_wanted(node, i, used)) continue;
        constants[i] = build_const(ctx->rw, node, "folded", make_permanent(ctx, node->facts[i].value, NULL));
        FOR_EACH_INPUT(edge, node) rewrite_depend(ctx->rw, constants[i].node, edge_source(edge));
    }
    for (Edge *use = node->uses, *next = NULL; use; use = next) {
        next = use->next_use;
        if (!edge_is_control(use) && constants[use->port].node)
            rewrite_move_use(ctx->rw, use, constants[use->port]);
    }
}

static void fold(const Folder *folder, Node *node, const Plan *plan)
{
    PassCtx *ctx = folder->ctx;
    bool *used = NULL;
    if (node->output_count > 1) {
        used = NEW_ARRAY(ctx->scratch, bool, node->output_count);
        FOR_EACH_USE(use, node)
            if (!edge_is_control(use)) used[use->port] = true;
        used[0] |= port_is_named(port_of(node, 0)) && node_uses_only_first_output(node);
    }
    int64_t growth = 0;
    bool frees_inputs = !node_is_named(node) || node_uses_only_first_output(node);
    bool any_wanted = false;
    for (int32_t i = 0; i < node->output_count; i++) {
        any_wanted |= is_wanted(node, i, used);
        if (is_wanted(node, i, used)) growth += stored_bytes(node->facts[i].value);
        frees_inputs &= node->facts[i].value != NULL;
    }
    if (!any_wanted) return;
    growth -= frees_inputs ? plan->freed : 0;
    if (growth > folder->allowance) {
        remark_growth(ctx, node, growth);
        return;
    }
    if (node_uses_only_first_output(node))
        rewrite_to_const(ctx->rw, node, make_permanent(ctx, node->facts[0].value, source_constant(node)));
    else
        fold_ports(ctx, node, used);
    rewrite_commit(ctx->rw, "fold", node);
}

static bool ends_expression(const Node *node)
{
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use) && !has_foldable_value(use->user)) return true;
    return node_is_named(node);
}

static int64_t allowance_for_folds(const Folder *folder, NodeList order)
{
    Demand demand = {0};
    for (size_t i = 0; i < order.count; i++) {
        const Node *node = sweep_up(order, i);
        if (!has_foldable_value(node) || !ends_expression(node)) continue;
        int64_t growth = -folder->plans[i].freed;
        for (int32_t port = 0; port < node->output_count; port++)
            if (node->facts[port].value) growth += stored_bytes(node->facts[port].value);
        if (growth <= folder->ctx->options->max_const_bytes) demand_add(&demand, growth, 1);
    }
    return growth_allowance(folder->ctx, &demand);
}

static void sweep_backward(Folder *folder, NodeList order)
{
    PassCtx *ctx = folder->ctx;
    folder->allowance = allowance_for_folds(folder, order);
    for (size_t i = order.count; i-- > 0;)
        if (!(sweep_down(order, i)->flags & NODE_DEAD))
            hold_inputs(folder, order.items[i], folder->plans[i].must_stay);
    for (size_t i = order.count; i-- > 0 && rewrite_allowed(ctx->rw);) {
        Node *node = sweep_down(order, i);
        if ((node->flags & (NODE_REMOVED | NODE_DEAD)) || node->output_count < 1 || !is_foldable(ctx, node))
            continue;
        if (!folder->plans[i].must_stay) fold(folder, node, &folder->plans[i]);
    }
}

static Status run(PassCtx *ctx)
{
    fold_constant_loops(ctx);
    flow_update(ctx->graph);
    NodeList order = graph_order(ctx->graph);
    Folder folder = {.ctx = ctx, .plans = NEW_ARRAY(ctx->scratch, Plan, order.count)};
    if (mark_derived(&folder, order)) {
        folder.largest_link = largest_affordable_link(&folder, order);
        sweep_forward(&folder, order);
        sweep_backward(&folder, order);
    }
    bring_constants_inside(ctx);
    return ST_OK;
}

const Pass pass_constant_fold = {.name = "constant-fold",
                                 .help = "compute what does not depend on the inputs",
                                 .level = 1,
                                 .needs_facts = true,
                                 .keeps = ALL_DUTIES,
                                 .run = run};
