/* Lanes that are cut from one tensor along one axis are that tensor, a slice of it, or a gather from it. */
#include "passes/sideways/lanes.h"

enum { MAX_GATHERED = 4096 };

typedef struct Piece {
    Port whole;
    int64_t axis, begin, length;
    bool drops_axis;
} Piece;

static bool read_split(Port port, Piece *piece)
{
    const Node *node = port.node;
    bool is_unpack = node_is(node, OP_Unpack);
    *piece = (Piece){node_input(node, node_first_input_among(node, node_row(node)->moves)),
                     .drops_axis = is_unpack};
    piece->axis = is_unpack ? node_attr_int(node, "axis") : 0;
    int32_t axis_input = node_first_input_among(node, node_row(node)->names_axes);
    if (!is_unpack && (axis_input < 0 || !port_int(node_input(node, axis_input), &piece->axis))) return false;
    if (!normalize_axis(port_fact(piece->whole)->shape.rank, &piece->axis)) return false;
    piece->length = is_unpack ? 1 : shape_dim(port_fact(port)->shape, piece->axis);
    if (!node_is(node, OP_SplitV)) return checked_mul(piece->length, port.index, &piece->begin);
    if (node->output_count > MAX_GATHERED) return false;
    for (int32_t i = 0; i < port.index; i++) {
        Dim length = shape_dim(port_fact(port_of(port.node, i))->shape, piece->axis);
        if (!dim_is_known(length) || !checked_add(piece->begin, length, &piece->begin)) return false;
    }
    return true;
}

static bool read_slice(const Node *node, Piece *piece, Arena *arena)
{
    Slicing slicing;
    int axis = resolve_slicing(node, &slicing, arena) ? sliced_axis(&slicing) : -1;
    if (axis < 0 || node_attr_int(node, "new_axis_mask")) return false;
    AxisSlice part = slicing.axes[axis];
    int dropped = slicing.rank - slicing.result.rank;
    *piece = (Piece){node_input(node, 0), axis, part.begin, part.length, dropped == 1};
    /* An axis of size 1 counts as whole even where it is the one that is dropped. */
    for (int i = 0; i < slicing.rank && dropped; i++)
        if (i != axis && part.length == 1 && slicing.axes[i].length == 1) return false;
    return part.is_known && (part.step == 1 || part.length == 1) && dropped <= (part.length == 1);
}

static bool read_gather(const Node *node, Piece *piece)
{
    *piece = (Piece){node_input(node, 0), .length = 1, .drops_axis = input_shape(node, 1).rank == 0};
    return node_is(node, OP_GatherV2) && node_attr_int(node, "batch_dims") == 0 &&
           input_shape(node, 1).rank <= 1 && port_int(node_input(node, 1), &piece->begin) &&
           port_int(node_input(node, 2), &piece->axis) &&
           normalize_axis(input_shape(node, 0).rank, &piece->axis);
}

static bool read_piece(Port port, Piece *piece, Arena *arena)
{
    Family family = node_family(port.node);
    bool is_read = family == FAMILY_SPLIT   ? read_split(port, piece)
                   : family == FAMILY_SLICE ? read_slice(port.node, piece, arena)
                                            : family == FAMILY_GATHER && read_gather(port.node, piece);
    return is_read && piece->length > 0 && piece->begin >= 0 &&
           piece->begin <= shape_dim(port_fact(piece->whole)->shape, piece->axis) - piece->length;
}

static Port take(Draft *draft, const Piece *pieces, size_t count)
{
    int64_t total = 0;
    bool is_contiguous = true;
    for (size_t i = 0; i < count; total += pieces[i++].length)
        is_contiguous &= pieces[i].begin == pieces->begin + total;
    Shape shape = port_fact(pieces->whole)->shape;
    if (is_contiguous && total == shape.dims[pieces->axis]) return pieces->whole;
    if (is_contiguous) {
        int64_t begin[MAX_RANK] = {0}, size[MAX_RANK];
        for (int i = 0; i < shape.rank; i++) size[i] = i == pieces->axis ? total : -1;
        begin[pieces->axis] = pieces->begin;
        return DRAFT(draft, OP_Slice, pieces->whole, draft_ints(draft, begin, shape.rank),
                     draft_ints(draft, size, shape.rank));
    }
    if (total > MAX_GATHERED) return draft_fail(draft, "the lanes are scattered over too long an axis");
    int64_t *indices = NEW_ARRAY(draft->ctx->scratch, int64_t, total);
    for (size_t i = 0, next = 0; i < count; i++)
        for (int64_t j = 0; j < pieces[i].length; j++) indices[next++] = pieces[i].begin + j;
    return DRAFT(draft, OP_GatherV2, pieces->whole, draft_ints(draft, indices, total),
                 draft_int(draft, pieces->axis));
}

bool widen_pieces(Widener *widener, Lanes lanes, Port *wide)
{
    Draft *draft = widener->draft;
    Arena *scratch = draft->ctx->scratch;
    Piece *pieces = NEW_ARRAY(scratch, Piece, lanes.count);
    for (size_t i = 0; i < lanes.count; i++) {
        if (!read_piece(lanes.at[i], &pieces[i], scratch) || !port_equal(pieces[i].whole, pieces->whole))
            return false;
        if (pieces[i].axis != pieces->axis || pieces[i].drops_axis != pieces->drops_axis) return false;
    }
    if (!pieces->drops_axis && pieces->axis != lanes.axis) return false;
    *wide = take(draft, pieces, lanes.count);
    if (!pieces->drops_axis) return true;
    *wide = draft_move_axis(draft, *wide, (int)pieces->axis, lanes.axis);
    *wide = draft_reshape(draft, *wide, wide_shape(scratch, lanes), *wide);
    return true;
}
