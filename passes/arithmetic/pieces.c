/* Tensors that are joined and taken apart again. Elements are only copied, so these rules are exact. */
#include "passes/arithmetic/rules.h"
#include "passes/outputs.h"

/* Concat takes its axis first, and ConcatV2 last. */
static bool is_concat(const Node *node)
{
    return node_is(node, OP_Concat) || node_is(node, OP_ConcatV2);
}

static Port concat_axis(const Node *concat)
{
    return node_input(concat, node_is(concat, OP_Concat) ? 0 : concat->data_count - 1);
}

static int32_t piece_count(const Node *joined)
{
    return joined->data_count - is_concat(joined);
}

static Port piece(const Node *joined, int32_t index)
{
    return node_input(joined, index + node_is(joined, OP_Concat));
}

static Port split_axis(const Node *split)
{
    return node_input(split, node_is(split, OP_Split) ? 0 : 2);
}

static Port split_source(const Node *split)
{
    return node_input(split, node_is(split, OP_Split) ? 1 : 0);
}

static bool same_axis(int rank, int64_t a, int64_t b)
{
    return a == b || (normalize_axis(rank, &a) && normalize_axis(rank, &b) && a == b);
}

static bool same_axis_ports(int rank, Port a, Port b)
{
    int64_t first, second;
    return port_int(a, &first) && port_int(b, &second) && same_axis(rank, first, second);
}

static bool rejoin(PassCtx *ctx, Node *concat, PortList pieces)
{
    if (pieces.count == 1) return forward_to(ctx, concat, pieces.items[0]);
    VEC_PUSH(ctx->scratch, &pieces, concat_axis(concat));
    if (node_is(concat, OP_Concat)) {
        memmove(pieces.items + 1, pieces.items, (pieces.count - 1) * sizeof(Port));
        pieces.items[0] = concat_axis(concat);
    }
    return replace_with(ctx, concat, concat->op->code, (Ports){pieces.items, pieces.count});
}

/* The Split whose outputs, all and in order, are the pieces from `first` on; or NULL. */
static Node *split_at(const Node *joined, int32_t first)
{
    Node *split = piece(joined, first).index == 0 ? computed_by(piece(joined, first)) : NULL;
    if (!split || split->output_count > piece_count(joined) - first) return NULL;
    for (int32_t i = 1; i < split->output_count; i++)
        if (!port_equal(piece(joined, first + i), port_of(split, i))) return NULL;
    return split;
}

static bool is_empty_piece(Node *concat, int32_t index)
{
    Shape shape = port_fact(piece(concat, index))->shape;
    int64_t axis;
    return port_int(concat_axis(concat), &axis) && shape_dim(shape, axis) == 0;
}

/* Empty pieces go, and the outputs of a Split along the same axis become its input. */
static bool simplify_pieces(PassCtx *ctx, Node *concat)
{
    PortList pieces = {0};
    bool changed = piece_count(concat) == 1;
    for (int32_t i = 0; i < piece_count(concat); i++) {
        const Node *split = split_at(concat, i);
        if (split && (node_is(split, OP_Split) || node_is(split, OP_SplitV)) &&
            same_axis_ports(output_shape(concat).rank, split_axis(split), concat_axis(concat))) {
            VEC_PUSH(ctx->scratch, &pieces, split_source(split));
            i += split->output_count - 1;
            changed = true;
        } else if (is_empty_piece(concat, i)) {
            changed = true;
        } else {
            VEC_PUSH(ctx->scratch, &pieces, piece(concat, i));
        }
    }
    return changed && pieces.count > 0 && rejoin(ctx, concat, pieces);
}

static bool nests_in(Node *inner, Node *outer)
{
    return is_concat(inner) && is_concat(outer) && node_sole_use(inner) && computed_by(port_of(inner, 0)) &&
           computed_by(port_of(outer, 0)) && !port_equal(concat_axis(outer), port_of(inner, 0)) &&
           same_axis_ports(output_shape(outer).rank, concat_axis(inner), concat_axis(outer));
}

/* Only the outermost of nested concatenations is rewritten, which keeps a long chain linear. */
static bool flatten_concats(PassCtx *ctx, Node *concat)
{
    const Edge *use = node_sole_use(concat);
    if (use && !edge_is_control(use) && nests_in(concat, use->user)) return false;
    PortList pending = {0};
    PortList pieces = {0};
    bool changed = false;
    for (int32_t i = piece_count(concat); i-- > 0;) VEC_PUSH(ctx->scratch, &pending, piece(concat, i));
    while (pending.count) {
        Port next = VEC_POP(&pending);
        if (!nests_in(next.node, concat)) {
            VEC_PUSH(ctx->scratch, &pieces, next);
            continue;
        }
        for (int32_t i = piece_count(next.node); i-- > 0;)
            VEC_PUSH(ctx->scratch, &pending, piece(next.node, i));
        changed = true;
    }
    return changed && rejoin(ctx, concat, pieces);
}

/* The scalar that a piece is a view of, or no port. */
static Port scalar_behind(Port vector)
{
    Node *view = computed_by(vector);
    bool is_scalar = view && node_is_view(view) && input_shape(view, 0).rank == 0;
    return is_scalar ? node_input(view, 0) : (Port){NULL, 0};
}

/* Sizes are often made vectors only to be joined with constants, where one Pack would do. */
static bool pack_scalars(PassCtx *ctx, Node *concat)
{
    Shape shape = output_shape(concat);
    if (shape.rank != 1 || shape.dims[0] < 1 || shape.dims[0] > MAX_RANK) return false;
    bool saves_node = false;
    Ints known;
    for (int32_t i = 0; i < piece_count(concat); i++) {
        if (port_ints(piece(concat, i), &known)) continue;
        if (!scalar_behind(piece(concat, i)).node) return false;
        saves_node = true;
    }
    if (!saves_node) return false;
    PortList scalars = {0};
    for (int32_t i = 0; i < piece_count(concat); i++) {
        if (!port_ints(piece(concat, i), &known)) {
            VEC_PUSH(ctx->scratch, &scalars, scalar_behind(piece(concat, i)));
            continue;
        }
        for (int j = 0; j < known.count; j++) {
            const Tensor *value = tensor_scalar_int(ctx->arena, output_type(concat), known.at[j]);
            VEC_PUSH(ctx->scratch, &scalars, build_const(ctx->rw, concat, "item", value));
        }
    }
    return replace_with(ctx, concat, OP_Pack, (Ports){scalars.items, scalars.count});
}

static bool stack_along_same_axis(Node *pack, const Node *unpack)
{
    return pack->data_count == unpack->output_count &&
           same_axis(output_shape(pack).rank, node_attr_int(pack, "axis"), node_attr_int(unpack, "axis"));
}

static bool cancel_unpack(PassCtx *ctx, Node *pack)
{
    const Node *unpack = split_at(pack, 0);
    return unpack && node_is(unpack, OP_Unpack) && stack_along_same_axis(pack, unpack) &&
           forward_to(ctx, pack, node_input(unpack, 0));
}

static bool cancel_pack(PassCtx *ctx, Node *unpack)
{
    Node *pack = operand_of(unpack, 0, OP_Pack);
    return pack && stack_along_same_axis(pack, unpack) && hand_over_outputs(ctx, unpack, pack, 0);
}

static bool cancel_concat(PassCtx *ctx, Node *split)
{
    Node *concat = computed_by(split_source(split));
    int64_t axis;
    if (!concat || !is_concat(concat) || piece_count(concat) != split->output_count) return false;
    if (!port_int(split_axis(split), &axis)) return false;
    if (!same_axis_ports(output_shape(concat).rank, split_axis(split), concat_axis(concat))) return false;
    for (int32_t i = 0; i < split->output_count; i++) {
        Dim size = shape_dim(port_fact(piece(concat, i))->shape, axis);
        if (!dim_same(size, shape_dim(port_fact(port_of(split, i))->shape, axis))) return false;
    }
    return hand_over_outputs(ctx, split, concat, node_is(concat, OP_Concat));
}

/* The index i of a slice x[i], which drops the first axis. */
static bool sliced_index(const Node *slice, int64_t *index)
{
    static const char *const other_masks[] = {"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask"};
    for (size_t i = 0; i < COUNT(other_masks); i++)
        if (node_attr_int(slice, other_masks[i])) return false;
    return node_attr_int(slice, "shrink_axis_mask") == 1 && port_int(node_input(slice, 1), index) &&
           port_is_all(node_input(slice, 3), 1);
}

static bool gathered_index(const Node *gather, int64_t *index)
{
    if (node_is(gather, OP_GatherV2) &&
        (!port_is_all(node_input(gather, 2), 0) || node_attr_int(gather, "batch_dims") != 0))
        return false;
    return input_shape(gather, 1).rank == 0 && port_int(node_input(gather, 1), index) && *index >= 0;
}

static bool pick_from_pack(PassCtx *ctx, Node *node)
{
    Node *pack = operand_of(node, 0, OP_Pack);
    int64_t index;
    if (!pack || !same_axis(output_shape(pack).rank, node_attr_int(pack, "axis"), 0)) return false;
    if (!(node_is(node, OP_StridedSlice) ? sliced_index(node, &index) : gathered_index(node, &index)))
        return false;
    return normalize_axis(pack->data_count, &index) && forward_to(ctx, node, piece(pack, (int32_t)index));
}

static const Rule rules[] = {
    {OP_Concat, "concat-pieces", simplify_pieces},     {OP_ConcatV2, "concat-pieces", simplify_pieces},
    {OP_Concat, "nested-concat", flatten_concats},     {OP_ConcatV2, "nested-concat", flatten_concats},
    {OP_Concat, "concat-of-scalars", pack_scalars},    {OP_ConcatV2, "concat-of-scalars", pack_scalars},
    {OP_Pack, "pack-of-unpack", cancel_unpack},        {OP_Unpack, "unpack-of-pack", cancel_pack},
    {OP_Split, "split-of-concat", cancel_concat},      {OP_SplitV, "split-of-concat", cancel_concat},
    {OP_StridedSlice, "item-of-pack", pick_from_pack}, {OP_Gather, "item-of-pack", pick_from_pack},
    {OP_GatherV2, "item-of-pack", pick_from_pack},
};
RULE_FAMILY(piece_rules);
