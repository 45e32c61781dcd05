/* Slices that together cut a tensor into equal pieces along one axis are one Split, or one Unpack if each
 * drops that axis. Keras takes the gates of a recurrent layer apart in this way. */
#include "passes/arithmetic/rules.h"
#include "passes/operands.h"
#include "passes/targets/target.h"

enum { MAX_PIECES = 1024 };

typedef struct Cut {
    int64_t node, port, axis, count, drops_axis; /* together, the key of the pieces that belong together */
} Cut;

typedef struct Piece {
    Node *slice;
    int64_t index;
} Piece;

/* Two slices may spell the same piece differently. */
typedef struct Pieces {
    Cut cut;
    VEC(Piece) found;
    bool *is_found; /* by index */
    int64_t distinct;
} Pieces;

static bool has_shape_of_piece(Node *slice, const Cut *cut)
{
    Shape whole = input_shape(slice, 0);
    Dim dims[MAX_RANK];
    Shape piece = {0, dims};
    for (int axis = 0; axis < whole.rank; axis++) {
        if (axis != cut->axis)
            dims[piece.rank++] = whole.dims[axis];
        else if (!cut->drops_axis)
            dims[piece.rank++] = whole.dims[axis] / cut->count;
    }
    return shape_same(piece, output_shape(slice));
}

static bool read_piece(Arena *arena, Node *slice, Cut *cut, int64_t *index)
{
    Port source = node_input(slice, 0);
    Slicing slicing;
    int axis = resolve_slicing(slice, &slicing, arena) ? sliced_axis(&slicing) : -1;
    if (axis < 0) return false;
    AxisSlice part = slicing.axes[axis];
    Dim size = input_shape(slice, 0).dims[axis];
    if (!part.is_known || part.step != 1 || part.length < 1 || size <= part.length) return false;
    if (size % part.length || part.begin % part.length ||
        size / part.length > min_i64(source.node->use_count, MAX_PIECES))
        return false;
    bool drops_axis = part.length == 1 && output_shape(slice).rank < slicing.rank;
    if (drops_axis && slicing.rank >= IMAGE_RANK) return false;
    *cut = (Cut){source.node->id, source.index, axis, size / part.length, drops_axis};
    *index = part.begin / part.length;
    return *index >= 0 && *index < cut->count && has_shape_of_piece(slice, cut);
}

static void cut_at_once(PassCtx *ctx, const Pieces *pieces)
{
    const Cut *cut = &pieces->cut;
    Node *first = pieces->found.items[0].slice;
    Node *parted = NULL;
    if (cut->drops_axis) {
        AttrList attrs =
            ATTRS(attr_of_int(ctx->arena, "num", cut->count), attr_of_int(ctx->arena, "axis", cut->axis));
        parted =
            build_node(ctx->rw, first, "unpack", (NodeSpec){OP_Unpack, PORTS(node_input(first, 0)), attrs});
    } else {
        Port axis = build_const(ctx->rw, first, "axis", tensor_scalar_int(ctx->arena, DT_I32, cut->axis));
        AttrList attrs = ATTRS(attr_of_int(ctx->arena, "num_split", cut->count));
        parted = build_node(ctx->rw, first, "split",
                            (NodeSpec){OP_Split, PORTS(axis, node_input(first, 0)), attrs});
    }
    for (size_t i = 0; i < pieces->found.count; i++) {
        Piece piece = pieces->found.items[i];
        rewrite_forward(ctx->rw, piece.slice, port_of(parted, (int32_t)piece.index));
    }
}

static bool is_slice(const Node *node)
{
    return node_is(node, OP_StridedSlice) || node_is(node, OP_Slice);
}

static bool is_candidate(Node *node)
{
    if (!is_slice(node)) return false;
    if (node_is_named(node) || (node->flags & NODE_DEAD) || !computed_by(port_of(node, 0))) return false;
    if (dtype_kind(output_type(node)) == KIND_QUANTIZED) return false; /* Split lacks some of these kernels */
    return node->inputs[0].source->use_count > 1 && node->scope == port_scope(node_input(node, 0));
}

/* An earlier rewrite may have removed a slice that only gave another one its bounds. */
static bool is_complete(const Pieces *pieces)
{
    for (size_t i = 0; i < pieces->found.count; i++)
        if (node_is_removed(pieces->found.items[i].slice)) return false;
    return pieces->distinct == pieces->cut.count;
}

void split_for_slices(PassCtx *ctx)
{
    if (!graph_has_op(ctx->graph, is_slice) || !may_write_op(ctx, OP_Split) || !may_write_op(ctx, OP_Unpack))
        return;
    Map by_cut = {.arena = ctx->scratch};
    VEC(Pieces *) all = {0};
    FOR_EACH_NODE(node, ctx->graph) {
        Cut cut;
        int64_t index;
        if (!is_candidate(node) || !read_piece(ctx->scratch, node, &cut, &index) || reader_needs(ctx, node))
            continue;
        Pieces **slot = (Pieces **)map_slot_copying(&by_cut, (Str){(const char *)&cut, sizeof cut});
        if (!*slot) {
            *slot = NEW(ctx->scratch, Pieces);
            **slot = (Pieces){.cut = cut, .is_found = NEW_ARRAY(ctx->scratch, bool, cut.count)};
            VEC_PUSH(ctx->scratch, &all, *slot);
        }
        Pieces *pieces = *slot;
        VEC_PUSH(ctx->scratch, &pieces->found, (Piece){node, index});
        pieces->distinct += !pieces->is_found[index];
        pieces->is_found[index] = true;
    }
    for (size_t i = 0; i < all.count && rewrite_allowed(ctx->rw); i++) {
        if (!is_complete(all.items[i])) continue;
        cut_at_once(ctx, all.items[i]);
        rewrite_commit(ctx->rw, "slices-to-split", all.items[i]->found.items[0].slice);
    }
}
