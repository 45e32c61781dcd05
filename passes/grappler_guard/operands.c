/* Rewrites that misjudge an operand. */
#include "passes/grappler_guard/guard.h"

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

/* A bias that is added to zeros is broadcast along the last axis, wherever the channels are. */
static void guard_bias_of_zeros(Guard *guard, Node *bias)
{
    Port input = node_input(bias, 0);
    if (node_has_channels_first(bias) && !node_hides_shape(input.node) && may_be_folded(guard, input.node))
        veil_input(guard, bias, input, "bias-of-zeros");
}

static bool is_strided_slice(const Node *node)
{
    return node_is(node, OP_StridedSlice);
}

/* A slice that picks one part of a Pack becomes that part, without the axes that the slice adds. */
static void guard_sliced_pack(Guard *guard, Node *slice)
{
    if (node_attr_int(slice, "new_axis_mask") && node_is(seen_input(slice, 0).node, OP_Pack))
        veil_from(guard, slice, 0, node_input(slice, 0), "sliced-pack");
}

static bool is_cast(const Node *node)
{
    return node_is(node, OP_Cast);
}

/* An op with a neutral operand becomes a Snapshot, and a Cast moves ahead of that to a buffer that may
 * change. */
static void guard_cast_of_copy(Guard *guard, Node *cast)
{
    const Node *copy = seen_input(cast, 0).node;
    if (!(copy->flags & NODE_PINNED) || !flow_has_writers(cast->graph)) return;
    bool is_idle = node_is(copy, OP_Snapshot);
    double operand = 0;
    for (int32_t i = 0; i < 2 && copy->data_count == 2 && node_has_trait(copy, TRAIT_BROADCASTS); i++)
        is_idle |= port_uniform(node_input(copy, i), &operand) && operand == !is_sum(copy);
    if (is_idle) veil_input(guard, cast, node_input(cast, 0), "cast-of-copy");
}

static bool is_ones_like(const Node *node)
{
    return node_is(node, OP_OnesLike);
}

/* Grappler writes the ones of these types into the wrong field of a constant, which then holds zeros. */
static void guard_unsigned_ones(Guard *guard, Node *ones)
{
    Rewriter *rw = guard->ctx->rw;
    DType type = output_type(ones);
    if ((type != DT_U32 && type != DT_U64) || node_is_fed(ones) || graph_duties(ones->graph)) return;
    guard_begin(guard);
    Node *shape = build_node(rw, ones, "shape", (NodeSpec){OP_Shape, PORTS(node_input(ones, 0)), NO_ATTRS});
    Port one = build_const(rw, ones, "one", tensor_scalar_int(guard->ctx->arena, type, 1));
    rewrite_replace(rw, ones, (NodeSpec){OP_Fill, PORTS(port_of(shape, 0), one), NO_ATTRS});
    rewrite_commit(rw, "unsigned-ones", ones);
}

static bool is_reshape(const Node *node)
{
    return node_is(node, OP_Reshape);
}

/* Grappler skips the first of two reshapes, although beside a 0 it decides what -1 stands for. It spares a
 * fetched one, so this matters where a Cast has taken that one's name. */
static void guard_guessed_size(Guard *guard, Node *reshape)
{
    const Edge *use = node_sole_use(reshape);
    bool was_fetched =
        (reshape->flags & NODE_NEW) && use && node_is(use->user, OP_Cast) && node_is_named(use->user);
    if (was_fetched && is_reshape(seen_input(reshape, 0).node) && shape_count(input_shape(reshape, 0)) <= 0 &&
        may_guess_beside_zero(node_input(reshape, 1)))
        veil_input(guard, reshape, node_input(reshape, 0), "guessed-size");
}

static bool has_foldable_control(Guard *guard, const Node *node)
{
    FOR_EACH_CONTROL_INPUT(edge, node)
        if (edge->source->output_count > 0 && !node_hides_shape(edge->source) &&
            may_be_folded(guard, edge->source))
            return true;
    return false;
}

static bool is_loop_condition(const Node *node)
{
    return node_is(node, OP_LoopCond);
}

/* To see whether a loop has no trips, Grappler compares its start with its bound. It takes a constant among
 * the control inputs for either. If it finds none, it also loses the writes that only the body waits for. */
static void guard_first_test(Guard *guard, Node *condition)
{
    const Node *test = seen_input(condition, 0).node;
    if (node_family(test) != FAMILY_ORDERING && node_family(test) != FAMILY_EQUALITY) return;
    bool is_misread = has_foldable_control(guard, test);
    NodeList ends = condition->frame->next_iterations;
    for (size_t i = 0; i < ends.count && condition->frame->loop_cond == condition; i++)
        is_misread |= (ends.items[i]->flags & NODE_DEAD) && follows_write(guard, ends.items[i]);
    FOR_EACH_DATA_INPUT(operand, test) {
        const Node *merge = without_identities(edge_source(operand)).node;
        if (!node_is_merge(merge) || merge->data_count > 2) continue;
        is_misread |= has_foldable_control(guard, merge);
        FOR_EACH_DATA_INPUT(edge, merge)
            is_misread |= node_is_enter(edge->source) && has_foldable_control(guard, edge->source);
    }
    if (is_misread) veil_input(guard, condition, node_input(condition, 0), "first-test");
}

const Hazard operand_hazards[] = {
    {undoes_itself, NULL, guard_involution},     {is_bias, NULL, guard_bias_of_zeros},
    {is_strided_slice, NULL, guard_sliced_pack}, {is_cast, NULL, guard_cast_of_copy},
    {is_ones_like, NULL, guard_unsigned_ones},   {is_reshape, NULL, guard_guessed_size},
    {is_loop_condition, NULL, guard_first_test}, {0},
};
