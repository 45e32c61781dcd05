/* Grappler runs on our result, and some of its rewrites are right only for the graphs that Python builds.
 * Each such pattern is broken up, mostly by a veil, which Grappler neither removes nor looks through. Sound
 * because a veil passes its input on. scripts/check_hazards.py tries the patterns in TensorFlow. */
#include "passes/grappler_guard.h"

#include "eval/infer.h"
#include "graph/calls/call.h"
#include "graph/flow/order.h"
#include "passes/match.h"

enum { MAX_STEPS = 8, MAX_TERMS = 64 };

typedef struct Guard {
    PassCtx *ctx;
    bool has_begun;
} Guard;

static void begin(Guard *guard)
{
    if (!guard->has_begun) journal_begin(guard->ctx->journal, "grappler-guard", guard->ctx->graph);
    guard->has_begun = true;
}

/* Veils the data edges from `source` to `user`, from input `first` on. */
static void veil_from(Guard *guard, Node *user, int32_t first, Port source, const char *rule)
{
    Rewriter *rw = guard->ctx->rw;
    DType type = port_type(source);
    if (type == DT_INVALID || dtype_kind(dtype_base(type)) == KIND_HANDLE) return;
    begin(guard);
    Port veil = build_veil(rw, user, "apart", source, port_fact(source)->shape);
    FOR_EDGES(edge, user, first, user->data_count)
    if (port_equal(edge_source(edge), source)) rewrite_move_use(rw, edge, veil);
    rewrite_commit(rw, rule, user);
}

static void veil_input(Guard *guard, Node *user, Port source, const char *rule)
{
    veil_from(guard, user, 0, source, rule);
}

/* Grappler takes these out before it looks for patterns. */
static Port without_identities(Port port)
{
    for (int i = 0; i < MAX_STEPS && port.node->data_count == 1; i++) {
        if (!node_is(port.node, OP_Identity) && !node_is(port.node, OP_StopGradient)) break;
        if (node_is_switch(port.node->inputs[0].source)) break;
        port = node_input(port.node, 0);
    }
    return port;
}

static Port seen_input(const Node *node, int32_t index)
{
    return without_identities(node_input(node, index));
}

/* Rewrites that name an input by its node alone, and so use port 0 whichever was meant. */

static bool is_later_branch(Port port)
{
    return node_is_switch(port.node) && port.index > 0;
}

static bool is_sum(const Node *node)
{
    return node_is_add(node) || node_is(node, OP_AddN) || node_is(node, OP_AccumulateNV2) ||
           node_is(node, OP_Sub);
}

/* Grappler flattens a tree of sums, and drops the negations and idle reshapes in it. */
static bool passes_terms_on(const Node *node)
{
    return is_sum(node) || node_is(node, OP_Neg) || node_is(node, OP_Reshape);
}

static Edge *repeated_branch_term(Node *sum)
{
    Edge *terms[MAX_TERMS];
    size_t count = 0;
    FOR_EACH_DATA_INPUT(edge, sum)
        if (count < MAX_TERMS) terms[count++] = edge;
    for (size_t next = 0; next < count; next++) {
        Port term = without_identities(edge_source(terms[next]));
        for (size_t i = 0; i < next && is_later_branch(term); i++)
            if (terms[i] != terms[next] && port_equal(edge_source(terms[i]), term)) return terms[i];
        if (!passes_terms_on(term.node)) continue;
        FOR_EACH_DATA_INPUT(edge, term.node)
            if (count < MAX_TERMS && (edge_index(edge) == 0 || is_sum(term.node))) terms[count++] = edge;
    }
    return NULL;
}

/* s + s becomes 2 * s, and the 2 is live only when port 0 is. */
static void guard_sum(Guard *guard, Node *sum)
{
    for (int i = 0; i < MAX_TERMS && (sum->scope->parent || sum->frame->parent); i++) {
        Edge *term = repeated_branch_term(sum);
        if (!term) return;
        veil_input(guard, term->user, edge_source(term), "repeated-term");
    }
}

/* A Pack of equal tensors becomes a Tile of port 0. */
static void guard_pack(Guard *guard, Node *pack)
{
    if (pack->data_count < 2 || seen_input(pack, 0).index == 0) return;
    for (int32_t i = 1; i < pack->data_count; i++)
        if (!port_equal(seen_input(pack, i), seen_input(pack, 0))) return;
    veil_input(guard, pack, node_input(pack, 0), "repeated-part");
}

/* A decided selection that broadcasts takes its shape from a constant that follows the other operand. */
static void guard_selection(Guard *guard, Node *select)
{
    double truth = 0;
    if (!port_uniform(node_input(select, 0), &truth)) return;
    Port dropped = node_input(select, truth != 0 ? 2 : 1);
    if (is_later_branch(dropped)) veil_input(guard, select, dropped, "dropped-operand");
}

/* x ** 0 becomes a constant that is live whichever port is. */
static void guard_power(Guard *guard, Node *power)
{
    double exponent = 0;
    Port base = node_input(power, 0);
    if (node_is_switch(base.node) && port_uniform(node_input(power, 1), &exponent) && exponent == 0)
        veil_input(guard, power, base, "dropped-operand");
}

static bool has_control_use(const Node *node)
{
    FOR_EACH_USE(use, node)
        if (edge_is_control(use)) return true;
    return false;
}

/* The outputs of Switch(p, p) become constants, which lose their pivot if a control edge leaves the Switch.
 * Grappler adds one itself when it folds a user that needs only the shape. */
static void guard_own_predicate(Guard *guard, Node *node)
{
    if (node->data_count != 2 || !port_equal(node_input(node, 0), node_input(node, 1))) return;
    bool gains_pivot = has_control_use(node);
    FOR_EACH_USE(use, node) gains_pivot |= node_has_trait(use->user, TRAIT_READS_ONLY_SHAPE);
    if (gains_pivot) veil_from(guard, node, 1, node_input(node, 1), "own-predicate");
}

static bool undoes_itself(const Node *node)
{
    return node_has_trait(node, TRAIT_INVOLUTION) || node_is(node, OP_Reciprocal);
}

/* In f(reshape(f(x))) Grappler takes the inner f out, even if the outer one is fetched and so stays. */
static void guard_involution(Guard *guard, Node *outer)
{
    const Node *inner = seen_input(outer, 0).node;
    for (int i = 0; i < MAX_TERMS && node_is_named(outer) && inner->data_count; i++) {
        if (node_row(inner)->moves == NO_INPUT && node_family(inner) != FAMILY_IDENTITY) return;
        if (node_hides_shape(inner)) return;
        inner = seen_input(inner, 0).node;
        if (inner->op != outer->op) continue;
        veil_input(guard, outer, node_input(outer, 0), "fetched-involution");
        return;
    }
}

/* Rewrites that go around a node although the caller feeds it. */

static bool may_be_bypassed(const Node *node)
{
    return node_is(node, OP_Transpose) || node_is(node, OP_IdentityN) || node_is(node, OP_Mul) ||
           is_sum(node) || node_has_trait(node, TRAIT_INVOLUTION);
}

static bool has_equal_inputs(const Node *node)
{
    for (int32_t i = 1; i < node->data_count; i++)
        if (!port_equal(seen_input(node, i), seen_input(node, 0))) return false;
    return node->data_count > 1 && !node_is(node, OP_Sub);
}

static void guard_feed(Guard *guard, Node *node)
{
    const char *rule = "fed-tensor";
    if (node_has_trait(node, TRAIT_INVOLUTION)) {
        const Node *inner = seen_input(node, 0).node;
        if (inner->op == node->op && (node_is_fed(node) || node_is_fed(inner)))
            veil_input(guard, node, node_input(node, 0), rule);
    } else if (!node_is_fed(node)) {
        return;
    } else if (node_is(node, OP_Transpose)) {
        if (!node_hides_shape(node->inputs[1].source)) veil_from(guard, node, 1, node_input(node, 1), rule);
    } else if (node_is(node, OP_IdentityN)) {
        for (int32_t i = 0; i < node->data_count; i++)
            if (port_value(node_input(node, i))) veil_input(guard, node, node_input(node, i), rule);
    } else if (has_equal_inputs(node)) {
        veil_from(guard, node, node->data_count - 1, node_input(node, node->data_count - 1), rule);
    }
}

/* a + -b becomes a - b. */
static void guard_fed_negation(Guard *guard, Node *sum)
{
    for (int32_t i = 0; i < sum->data_count; i++) {
        const Node *term = seen_input(sum, i).node;
        if (node_is(term, OP_Neg) && node_is_fed(term))
            veil_input(guard, sum, node_input(sum, i), "fed-tensor");
    }
}

/* Those who wait for a user come to wait for the node instead, and so for all that the feed would have cut
 * off.
 */
static void guard_fed_source(Guard *guard, Node *node)
{
    VEC(Edge *) uses = {0};
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use) && port_is_fed(edge_source(use)) && !node_hides_shape(use->user) &&
            has_control_use(use->user))
            VEC_PUSH(guard->ctx->scratch, &uses, use);
    for (size_t i = 0; i < uses.count; i++)
        if (uses.items[i]->source == node)
            veil_input(guard, uses.items[i]->user, edge_source(uses.items[i]), "fed-tensor");
}

/* Grappler drops a control edge that a path through a fed output seems to imply, and the call's effects with
 * it. No path leads to a veil of a leaf, so the edge is safe there. */
static void guard_fed_call(Guard *guard, Node *call)
{
    Rewriter *rw = guard->ctx->rw;
    NodeList users = {0};
    if (!node_is_fed(call) || !(call->flags & NODE_AFTER_EFFECT)) return;
    FOR_EACH_USE(use, call)
        if (edge_is_control(use) && !node_hides_shape(use->user) && !node_ignores_deadness(use->user))
            VEC_PUSH(guard->ctx->scratch, &users, use->user);
    for (size_t i = 0; i < users.count; i++) {
        Node *user = users.items[i];
        int32_t leaf = 0, limit = user->data_count;
        if (call_may_skip_arguments(user))
            limit = node_call_kind(user) == CALL_IF || node_call_kind(user) == CALL_CASE;
        while (leaf < limit && (user->inputs[leaf].source->input_count ||
                                dtype_kind(node_input_type(user, leaf)) == KIND_HANDLE ||
                                dtype_is_ref(port_type(node_input(user, leaf)))))
            leaf++;
        if (leaf == limit) continue;
        begin(guard);
        Port source = node_input(user, leaf),
             veil = build_veil(rw, user, "after", source, port_fact(source)->shape);
        rewrite_add_control(rw, veil.node, call);
        rewrite_move_use(rw, &user->inputs[leaf], veil);
        for (int32_t k = user->input_count; k-- > user->data_count;)
            if (user->inputs[k].source == call) rewrite_drop_input(rw, user, k);
        rewrite_commit(rw, "fed-call", user);
    }
}

static bool is_unread(const Call *call, int32_t argument)
{
    for (size_t i = 0; i < call->callee_count; i++)
        if (call->callees[i]->args.items[argument]->use_count) return false;
    return true;
}

/* Grappler drops an argument that no callee reads, and the effects behind it. A control edge that the
 * argument seems to imply has gone by then, so zeros take the argument's place. The default passes leave no
 * such one. */
static void guard_unread_arguments(Guard *guard, Node *node)
{
    PassCtx *ctx = guard->ctx;
    Call call;
    if (node_call_kind(node) == CALL_WHILE || call_is_lowered(node) || !(node->flags & NODE_AFTER_EFFECT) ||
        graph_duties(node->graph) || !call_resolve(node, ctx->scratch, &call))
        return;
    for (int32_t i = 0; i < call.argument_count; i++) {
        Port source = call_argument(&call, i);
        const Fact *fact = port_fact(source);
        DType type = node_input_type(node, call.first_argument + i);
        if (!(source.node->flags & NODE_AFTER_EFFECT) || !is_unread(&call, i) || !dtype_size(type) ||
            dtype_kind(type) == KIND_HANDLE)
            continue;
        if (node_is(source.node, OP_Const) && node->frame->parent)
            continue; /* zeros in a loop would wait too */
        Dim dims[MAX_RANK];
        Shape shape = {(int)max_i64(fact->shape.rank, 0), dims};
        for (int axis = 0; axis < shape.rank; axis++) dims[axis] = max_i64(fact->shape.dims[axis], 0);
        if (!shape_fits(shape, dtype_size(type))) continue;
        begin(guard);
        Port zeros = build_const(ctx->rw, node, "unread", tensor_splat(ctx->arena, type, shape, NULL));
        rewrite_set_input(ctx->rw, node, call.first_argument + i, zeros);
        rewrite_commit(ctx->rw, "unread-argument", node);
    }
}

/* Fusions whose kernels cannot do what the plain ones can. */

static bool is_batch_norm(const Node *node)
{
    return node_is(node, OP_FusedBatchNorm) || node_is(node, OP_FusedBatchNormV2) ||
           node_is(node, OP_FusedBatchNormV3);
}

static bool follows_layers(const Node *node)
{
    return node_is(node, OP_BiasAdd) || is_batch_norm(node);
}

/* The other operand of a product with a constant; or `port` itself. */
static Port without_constant_factor(Port port)
{
    for (int32_t i = 0; i < 2 && node_is(port.node, OP_Mul) && port.node->data_count == 2; i++)
        if (node_is(seen_input(port.node, i).node, OP_Const)) return seen_input(port.node, 1 - i);
    return port;
}

/* What Grappler would fuse a user of `port` with. It moves a factor into a filter, and skips a Squeeze. */
static Node *layer_behind(Port port)
{
    port = without_identities(port);
    for (int i = 0; i < MAX_STEPS; i++) {
        bool is_squeeze = node_is(port.node, OP_Squeeze) && port.node->data_count == 1;
        port = is_squeeze ? seen_input(port.node, 0) : without_constant_factor(port);
    }
    return port.node->data_count == 2 ? port.node : NULL;
}

void note_input_fusions(Graph *graph, Arena *scratch)
{
    if (!graph_has_op(graph, follows_layers)) return;
    NodeList nodes = graph_order_of(graph, follows_layers, scratch);
    for (size_t i = 0; i < nodes.count; i++) {
        Node *layer = nodes.items[i]->data_count ? layer_behind(node_input(nodes.items[i], 0)) : NULL;
        if (layer) layer->flags |= NODE_CAME_FUSED;
    }
}

/* Eigen's fused convolution refuses groups, and its fused product forgets the bias of an empty sum. Where the
 * sizes are unknown, a fusion that the input had is trusted. */
static bool breaks_eigen(const Node *layer)
{
    bool is_doubted = !(layer->flags & NODE_CAME_FUSED);
    Shape data = input_shape(layer, 0);
    Shape weights = input_shape(layer, 1);
    if (node_is(layer, OP_Conv2D) && !node_has_channels_first(layer)) {
        Dim given = shape_dim(data, 3), taken = shape_dim(weights, 2);
        if (dim_is_known(given) && dim_is_known(taken)) return given != taken;
        return is_doubted && !dim_same(given, taken);
    }
    if (!node_is(layer, OP_MatMul)) return false;
    Dim depth = shape_dim(weights, node_attr_bool(layer, "transpose_b"));
    if (!dim_is_known(depth)) depth = shape_dim(data, !node_attr_bool(layer, "transpose_a"));
    return dim_is_known(depth) ? depth == 0 : is_doubted;
}

/* oneDNN's fused depthwise convolution aborts on explicit padding. */
static bool breaks_onednn(const Node *layer)
{
    return node_is(layer, OP_DepthwiseConv2dNative) && str_is(node_attr_string(layer, "padding"), "EXPLICIT");
}

/* Only oneDNN fuses an Add, so where its kernel works no op needs to be added. */
static void guard_bias(Guard *guard, Node *bias)
{
    Port input = node_input(bias, 0);
    const Node *layer = layer_behind(input);
    if (!layer) return;
    /* oneDNN adds the bias along the convolution's channels, whichever axis it names. */
    bool is_crosswise =
        node_is(layer, OP_Conv2D) && node_has_channels_first(layer) != node_has_channels_first(bias);
    if (!is_crosswise && !breaks_eigen(layer) && !breaks_onednn(layer)) return;
    if (is_crosswise || breaks_onednn(layer) || node_is_fed(bias) || node_has_channels_first(bias)) {
        veil_input(guard, bias, input, "unfused-layer");
        return;
    }
    begin(guard);
    rewrite_replace(guard->ctx->rw, bias, (NodeSpec){OP_Add, PORTS(input, node_input(bias, 1)), NO_ATTRS});
    rewrite_commit(guard->ctx->rw, "unfused-bias", bias);
}

static void guard_batch_norm(Guard *guard, Node *norm)
{
    const Node *layer = layer_behind(node_input(norm, 0));
    if (layer && node_is(layer, OP_Conv2D) && breaks_eigen(layer) && !node_attr_bool(norm, "is_training"))
        veil_input(guard, norm, node_input(norm, 0), "unfused-layer");
}

static bool is_depthwise(const Node *node)
{
    return node_is(node, OP_DepthwiseConv2dNative);
}

static void guard_added_bias(Guard *guard, Node *add)
{
    for (int32_t i = 0; i < 2; i++) {
        const Node *layer = layer_behind(node_input(add, i));
        if (layer && breaks_onednn(layer)) veil_input(guard, add, node_input(add, i), "unfused-layer");
    }
}

/* With oneDNN, max(y, a * y) becomes a leaky Relu even if a is above 1. */
static void guard_maximum(Guard *guard, Node *maximum)
{
    for (int32_t i = 0; i < 4; i++) {
        const Node *product = seen_input(maximum, i / 2).node;
        double slope = 0;
        if (node_is(product, OP_Mul) && product->data_count == 2 &&
            port_equal(seen_input(product, i % 2), seen_input(maximum, 1 - i / 2)) &&
            port_uniform(node_input(product, 1 - i % 2), &slope) && slope > 1)
            veil_input(guard, maximum, node_input(maximum, i / 2), "steep-slope");
    }
}

static bool is_selection(const Node *node)
{
    return node_is(node, OP_Select) || node_is(node, OP_SelectV2);
}

static bool is_pack(const Node *node)
{
    return node_is(node, OP_Pack);
}

static bool is_negation(const Node *node)
{
    return node_is(node, OP_Neg);
}

static bool is_power(const Node *node)
{
    return node_is(node, OP_Pow);
}

static bool is_bias(const Node *node)
{
    return node_is(node, OP_BiasAdd);
}

static bool is_maximum(const Node *node)
{
    return node_is(node, OP_Maximum);
}

static bool is_call(const Node *node)
{
    return node_call_kind(node) != CALL_NONE;
}

typedef struct Hazard {
    bool (*at)(const Node *node);
    bool (*needs)(const Node *node); /* an op that the graph must have too, or NULL */
    void (*guard)(Guard *guard, Node *node);
} Hazard;

static const Hazard hazards[] = {
    {is_bias, NULL, guard_bias},
    {is_batch_norm, NULL, guard_batch_norm},
    {node_is_add, is_depthwise, guard_added_bias},
    {is_maximum, NULL, guard_maximum},
    {is_sum, node_is_switch, guard_sum},
    {is_pack, NULL, guard_pack},
    {is_selection, node_is_switch, guard_selection},
    {is_power, node_is_switch, guard_power},
    {node_is_switch, NULL, guard_own_predicate},
    {undoes_itself, NULL, guard_involution},
    {may_be_bypassed, NULL, guard_feed},
    {is_sum, is_negation, guard_fed_negation},
    {is_call, NULL, guard_unread_arguments},
    {is_call, NULL, guard_fed_call},
};

Status guard_against_grappler(PassCtx *ctx)
{
    Guard guard = {ctx, false};
    infer_facts(ctx->graph);
    for (const Hazard *hazard = hazards; hazard < hazards + COUNT(hazards); hazard++) {
        if (!graph_has_op(ctx->graph, hazard->at)) continue;
        if (hazard->needs && !graph_has_op(ctx->graph, hazard->needs)) continue;
        NodeList nodes = graph_order_of(ctx->graph, hazard->at, ctx->scratch);
        for (size_t i = 0; i < nodes.count; i++)
            if (node_is_well_typed(sweep_up(nodes, i))) hazard->guard(&guard, nodes.items[i]);
    }
    FOR_EACH_NODE(node, ctx->graph)
        if (node_is_fed(node) && node->input_count) guard_fed_source(&guard, node);
    return ctx->rw->status;
}
