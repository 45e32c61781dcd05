/* BatchToSpaceND(convolution(SpaceToBatchND(x))) is a dilated convolution of x, padded by what the first adds
 * and the last does not crop. */
#include "passes/convolution/dilation.h"

enum { MAX_PATHS = 8, MAX_TAPS = 16, IMAGE_RANK = 4 };

static bool is_unpadded_and_dense(const Node *conv)
{
    return is_plain_convolution(conv) && str_is(node_attr_string(conv, "padding"), "VALID") &&
           attr_ints_are_all(conv, "strides", 1);
}

bool can_take_taps(const Node *conv)
{
    Dim height = shape_dim(input_shape(conv, 1), 0), width = shape_dim(input_shape(conv, 1), 1);
    return is_unpadded_and_dense(conv) && (height == 1) != (width == 1) && height * width <= MAX_TAPS;
}

static Port draft_tap(Draft *draft, Port image, int axis, int64_t skipped, int64_t left)
{
    int64_t begin[IMAGE_RANK] = {0}, end[IMAGE_RANK] = {0}, ones[IMAGE_RANK] = {1, 1, 1, 1};
    begin[axis] = skipped;
    end[axis] = -left;
    int64_t open_ends = ((1 << IMAGE_RANK) - 1) & ~((int64_t)(left > 0) << axis);
    Ports inputs = PORTS(image, draft_ints(draft, begin, IMAGE_RANK), draft_ints(draft, end, IMAGE_RANK),
                         draft_ints(draft, ones, IMAGE_RANK));
    return draft_node(draft, (NodeSpec){OP_StridedSlice, inputs,
                                        ATTRS(attr_of_int(draft->ctx->arena, "end_mask", open_ends))});
}

Port draft_taps(Draft *draft, Taps *taps, const Node *conv, Port image, const int64_t *dilations)
{
    Port filter = node_input(conv, 1);
    const Dim *window = port_fact(filter)->shape.dims;
    int axis = window[0] > 1 ? 1 : 2;
    int64_t count = window[0] * window[1], step = dilations[axis - 1];
    if (step < 1 || step > INT32_MAX / MAX_TAPS) return draft_fail(draft, "a size is too large");
    if (!port_equal(taps->image, image) || taps->height != window[0] || taps->width != window[1]) {
        Port pieces[MAX_TAPS];
        for (int64_t i = 0; i < count; i++)
            pieces[i] = draft_tap(draft, image, axis, i * step, (count - 1 - i) * step);
        *taps = (Taps){image, draft_concat(draft, (Ports){pieces, (size_t)count}, 3), window[0], window[1]};
    }
    Port flat = draft_reshape(draft, filter,
                              (Shape){IMAGE_RANK, (const Dim[]){1, 1, count * window[2], window[3]}}, filter);
    const Attr *undilated = attr_make_list(draft->ctx->arena, STR("dilations"), ATTR_INT,
                                           (const int64_t[]){1, 1, 1, 1}, IMAGE_RANK);
    return draft_like(draft, conv, PORTS(taps->joined, flat), ATTRS(undilated));
}

/* One entry of an integer tensor: `offset`, plus entry `index` of `base` if that has a node. */
typedef struct Amount {
    Port base;
    int64_t index, offset;
} Amount;

static bool step_into_join(Amount *amount, const Node *join)
{
    int64_t axis = node_attr_int(join, "axis");
    if (node_is(join, OP_ConcatV2) && !port_int(node_input(join, join->data_count - 1), &axis)) return false;
    int64_t index = amount->index;
    for (int32_t i = 0; axis == 0 && i < join->data_count && node_moves_input(join, i); i++) {
        int64_t count = shape_count(input_shape(join, i));
        if (count < 0) return false;
        if (index < count) {
            *amount = (Amount){node_input(join, i), index, amount->offset};
            return true;
        }
        index -= count;
    }
    return false;
}

static bool step_into_sum(Amount *amount, Node *sum)
{
    for (int32_t i = 0; i < 2; i++) {
        int64_t count = shape_count(input_shape(sum, i));
        Element term = fact_element(input_fact(sum, i), count == 1 ? 0 : amount->index);
        if (!term.known || term.value < 0 || term.value > INT32_MAX ||
            !shape_same(input_shape(sum, 1 - i), output_shape(sum)) ||
            (count != 1 && count != shape_count(output_shape(sum))))
            continue;
        *amount = (Amount){node_input(sum, 1 - i), amount->index, amount->offset + term.value};
        return true;
    }
    return false;
}

static bool step_back(Amount *amount, Arena *arena)
{
    Node *node = computed_by(amount->base);
    Slicing slicing;
    if (!node) return false;
    if (node_is(node, OP_Pack) || node_is(node, OP_ConcatV2)) return step_into_join(amount, node);
    if (node_is_add(node)) return step_into_sum(amount, node);
    if (node_is(node, OP_Unpack) && input_shape(node, 0).rank == 1)
        amount->index = amount->base.index;
    else if (node_family(node) == FAMILY_SLICE && resolve_slicing(node, &slicing, arena) &&
             slicing.rank == 1 && slicing.axes[0].is_known)
        amount->index = slicing.axes[0].begin + (amount->index * slicing.axes[0].step);
    else if (!node_is_view(node))
        return false;
    amount->base = node_input(node, 0);
    return true;
}

static Amount amount_of(Port amounts, int64_t index, Arena *arena)
{
    Amount amount = {amounts, index, 0};
    for (int depth = 0; depth < MATCH_DEPTH; depth++) {
        Element element = fact_element(port_fact(amount.base), amount.index);
        if (element.known && element.value >= 0 && element.value <= INT32_MAX)
            return (Amount){.offset = amount.offset + element.value};
        if (!step_back(&amount, arena)) break;
    }
    return amount;
}

/* A convolution between the two, with the views that make a 1-D one an image. */
typedef struct Path {
    Node *widen, *conv, *narrow, *to_space;
    int64_t margins[2 * IMAGE_RANK]; /* for the axes of the tensor before `widen` */
} Path;

typedef struct Blocks {
    Node *to_batch;
    Ints sizes;
    int64_t dilations[IMAGE_RANK];
    Path paths[MAX_PATHS];
    size_t count;
} Blocks;

/* Where a view puts an axis of size one into a sequence: 1 or 2; else 0. */
static int added_axis(Node *view, Shape sequence, Shape image)
{
    if (!node_is_view(view) || sequence.rank != 3 || image.rank != IMAGE_RANK) return 0;
    int64_t axis = 0;
    const Attr *squeezed = node_attr_list(view, "squeeze_dims", ATTR_INT);
    if (node_is(view, OP_Squeeze) && squeezed->count == 1)
        axis = squeezed->ints[0];
    else if (!node_is(view, OP_ExpandDims) || !port_int(node_input(view, 1), &axis))
        return 0;
    return normalize_axis(IMAGE_RANK, &axis) && (axis == 1 || axis == 2) ? (int)axis : 0;
}

static const char *read_path(Blocks *blocks, Node *widen, Node *conv, Arena *arena)
{
    if (blocks->count == MAX_PATHS) return "too many convolutions use it";
    if (!computed_by(port_of(conv, 0)) || !is_unpadded_and_dense(conv) || is_dilated(conv) ||
        node_has_controls(conv))
        return "something uses it that is no plain, unpadded convolution";
    Path *path = &blocks->paths[blocks->count++];
    *path = (Path){widen, conv, .narrow = widen ? only_user(conv) : NULL};
    path->to_space = only_user(widen && path->narrow ? path->narrow : conv);
    int axis = widen ? added_axis(widen, input_shape(widen, 0), output_shape(widen)) : 0;
    if (widen && (!axis || !path->narrow || shape_dim(input_shape(conv, 1), axis - 1) != 1 ||
                  added_axis(path->narrow, output_shape(path->narrow), output_shape(conv)) != axis))
        return "the views around the convolution do not match";
    Ints sizes;
    if (!path->to_space || !node_is(path->to_space, OP_BatchToSpaceND) ||
        !port_ints(node_input(path->to_space, 1), &sizes) || sizes.count != blocks->sizes.count ||
        sizes.count != (widen ? 1 : 2) ||
        memcmp(sizes.at, blocks->sizes.at, (size_t)sizes.count * sizeof(int64_t)) != 0)
        return "no BatchToSpaceND of the same blocks follows the convolution";
    for (int i = 0; i < sizes.count; i++) blocks->dilations[widen ? 3 - axis : 1 + i] = sizes.at[i];
    for (int i = 0; i < 2 * sizes.count; i++) {
        Amount added = amount_of(node_input(blocks->to_batch, 2), i, arena);
        Amount cropped = amount_of(node_input(path->to_space, 2), i, arena);
        path->margins[2 + i] = added.offset - cropped.offset;
        if (!port_equal(added.base, cropped.base) || added.index != cropped.index || path->margins[2 + i] < 0)
            return "the paddings are not known to exceed the crops by a constant";
    }
    return NULL;
}

static const char *read_paths(Blocks *blocks, Arena *arena)
{
    const char *obstacle = NULL;
    const Node *first_view = NULL;
    for (const Edge *use = blocks->to_batch->uses; use && !obstacle; use = use->next_use) {
        Node *user = use->user;
        if (edge_is_control(use) || edge_index(use) != 0) return "it has another use";
        if (node_is(user, OP_Conv2D)) {
            obstacle = read_path(blocks, NULL, user, arena);
            continue;
        }
        if (!computed_by(port_of(user, 0)) || node_is_named(user) || first_view) return "it has another use";
        first_view = user;
        for (const Edge *next = user->uses; next && !obstacle; next = next->next_use)
            obstacle = edge_index(next) == 0 && !edge_is_control(next)
                           ? read_path(blocks, user, next->user, arena)
                           : "it has another use";
    }
    return obstacle;
}

enum { FORM_DILATED, FORM_TAPS, FORM_COUNT };

static void sketch_paths(Draft *draft, int form, const void *context)
{
    const Blocks *blocks = context;
    Port input = node_input(blocks->to_batch, 0), image = input;
    Taps taps = {0};
    for (const Path *path = blocks->paths; path < blocks->paths + blocks->count; path++) {
        draft->beside = path->conv;
        if (path == blocks->paths || memcmp(path->margins, path[-1].margins, sizeof path->margins) != 0) {
            image = draft_pad(draft, input, path->margins, port_fact(input)->shape.rank);
            if (path->widen) image = draft_with_input(draft, path->widen, 0, image);
        }
        Port result;
        if (form == FORM_DILATED) {
            const Attr *dilations =
                attr_make_list(draft->ctx->arena, STR("dilations"), ATTR_INT, blocks->dilations, IMAGE_RANK);
            result = draft_like(draft, path->conv, PORTS(image, node_input(path->conv, 1)), ATTRS(dilations));
        } else {
            result = can_take_taps(path->conv)
                         ? draft_taps(draft, &taps, path->conv, image, blocks->dilations + 1)
                         : draft_fail(draft, "its window has rows and columns");
        }
        if (path->narrow) result = draft_with_input(draft, path->narrow, 0, result);
        draft_replace(draft, port_of(path->to_space, 0), result);
    }
}

bool replace_blocks(PassCtx *ctx, Node *to_batch)
{
    Blocks blocks = {to_batch, .dilations = {1, 1, 1, 1}};
    if (!computed_by(port_of(to_batch, 0)) || node_is_named(to_batch) || !to_batch->use_count ||
        (to_batch->flags & (NODE_DEAD | NODE_FAILS)) || input_shape(to_batch, 0).rank < 3 ||
        input_shape(to_batch, 0).rank > IMAGE_RANK || !port_ints(node_input(to_batch, 1), &blocks.sizes))
        return false;
    const char *obstacle = read_paths(&blocks, ctx->scratch);
    if (obstacle) return decline(ctx, "dilation", to_batch, obstacle);
    return draft_fastest(draft_new(ctx, "dilation", to_batch), sketch_paths, FORM_COUNT, &blocks);
}
