/* Batching rules for arithmetic. Ops that have a batch axis already take the trips folded into it, and what
 * follows them stays folded while it can, so that TensorFlow still fuses a layer with its bias and
 * activation. */
#include "base/buffer.h"
#include "graph/ir/node_traits.h"
#include "passes/match.h"
#include "passes/sequence/batch_rules.h"
#include "passes/sequence/counting.h"

static const Member *input_member(const Batching *b, int32_t index)
{
    return loop_member(b->loop, loop_input(b->loop, b->node, index).node);
}

static void fold_input(const Batching *b, int32_t index)
{
    const Emitter *e = &b->loop->out;
    const Member *source = input_member(b, index);
    Port rows = b->inputs[index];
    if (source->folded.node) {
        b->member->rows = source->rows;
        b->inputs[index] = source->folded;
        return;
    }
    b->member->rows = size_of_axis(e, rows, 1);
    Sizes sizes = SIZES(LITERAL(-1));
    sizes_add_axes(e, &sizes, rows, 2, input_rank(b->loop, b->node, index) + 1);
    bool can_infer = true;
    for (int i = 1; i < sizes.count; i++) can_infer &= !sizes.at[i].port.node && sizes.at[i].value > 0;
    if (!can_infer)
        sizes.at[0].port = EMIT(e, OP_Mul, emit_size(e, trip_count(b->loop)), emit_size(e, b->member->rows));
    b->inputs[index] = emit_reshape(e, rows, sizes);
}

static void unfold_result(const Batching *b)
{
    const Emitter *e = &b->loop->out;
    Member *member = b->member;
    member->folded = member->outside[0];
    Sizes sizes = SIZES(trip_count(b->loop), member->rows);
    sizes_add_axes(e, &sizes, member->folded, 1, member->facts[0].shape.rank);
    member->outside[0] = emit_reshape(e, member->folded, sizes);
}

/* Elementwise ops. */

static bool can_stay_folded(const Batching *b)
{
    Shape result = b->member->facts[0].shape;
    bool is_any_folded = false;
    for (int32_t i = 0; i < b->node->data_count; i++) {
        Shape shape = loop_shape(b->loop, loop_input(b->loop, b->node, i));
        bool has_rows = result.rank > 0 && shape.rank == result.rank;
        if (input_varies(b->loop, b->node, i) ? !has_rows || !dim_same(shape.dims[0], result.dims[0])
                                              : has_rows && shape.dims[0] != 1)
            return false;
        is_any_folded |= input_member(b, i)->folded.node != NULL;
    }
    return is_any_folded && b->node->output_count == 1;
}

static void batch_elementwise(const Batching *b)
{
    const Node *node = b->node;
    bool is_bias = node_family(node) == FAMILY_BIAS;
    bool broadcasts = is_bias || node_has_trait(node, TRAIT_BROADCASTS) || node->data_count == 1;
    bool is_folded = broadcasts && can_stay_folded(b);
    for (int32_t i = 0; i < node->data_count; i++) {
        if (!broadcasts) spread_input(b, i);
        if (!is_folded) align_input(b, i);
        if (is_folded && input_varies(b->loop, node, i)) fold_input(b, i);
    }
    if (is_bias && input_varies(b->loop, node, 1))
        batch_as(b, OP_AddV2, NO_ATTRS);
    else
        batch_as_it_is(b);
    if (is_folded) unfold_result(b);
}

const BatchRule elementwise_rule = {NULL, batch_elementwise};

/* A Select's condition may be a scalar, or a vector for the first axis. */
static void batch_select(const Batching *b)
{
    int rank = input_rank(b->loop, b->node, 0);
    b->inputs[0] = emit_new_axes(&b->loop->out, b->inputs[0], rank + input_varies(b->loop, b->node, 0),
                                 b->member->facts[0].shape.rank - rank);
    batch_as(b, OP_SelectV2, NO_ATTRS);
}

const BatchRule select_rule = {NULL, batch_select};

/* Ops on the last axes, or on none. */

static const char *trailing_obstacle(const Loop *loop, const Node *node)
{
    for (int32_t i = 1; i < node->data_count; i++)
        if (input_rank(loop, node, i) != 0) return "an input other than its main one is no scalar";
    return unless_only_first_varies(loop, node);
}

const BatchRule trailing_rule = {trailing_obstacle, batch_as_it_is};

/* Ops on a batch of images. */

static const char *image_obstacle(const Loop *loop, const Node *node)
{
    if (input_rank(loop, node, 0) < 2 || node_attr_bool(node, "is_training"))
        return "it mixes the entries of its batch";
    const Member *member = loop_member(loop, node);
    if (member->reader_count != member->readers[0]) return "an output other than its first is used";
    return unless_only_first_varies(loop, node);
}

static void batch_folded(const Batching *b)
{
    fold_input(b, 0);
    batch_as_it_is(b);
    unfold_result(b);
}

const BatchRule image_rule = {image_obstacle, batch_folded};

/* Products. */

static const char *product_obstacle(const Loop *loop, const Node *node)
{
    (void)loop;
    return dtype_is_float(output_type(node)) ? NULL : "it is no product of floats";
}

static void batch_product(const Batching *b)
{
    const Node *node = b->node;
    bool is_plain = node_is(node, OP_MatMul);
    bool turns_left = node_attr_bool(node, is_plain ? "transpose_a" : "adj_x");
    bool turns_right = node_attr_bool(node, is_plain ? "transpose_b" : "adj_y");
    if (is_plain && !turns_left && !input_varies(b->loop, node, 1)) {
        batch_folded(b);
        return;
    }
    Arena *arena = b->loop->ctx->arena;
    align_input(b, 0);
    align_input(b, 1);
    batch_as(b, OP_BatchMatMulV2,
             ATTRS(attr_of_bool(arena, "adj_x", turns_left), attr_of_bool(arena, "adj_y", turns_right)));
}

const BatchRule product_rule = {product_obstacle, batch_product};

static char unused_label(Str equation)
{
    for (char label = 'z'; label >= 'a'; label--)
        if (!memchr(equation.data, label, equation.size)) return label;
    return 0;
}

static const char *einsum_obstacle(const Loop *loop, const Node *node)
{
    Str equation = node_attr_string(node, "equation");
    if (!equation.size || !memchr(equation.data, '>', equation.size) || !unused_label(equation))
        return "its equation has no room for another axis";
    return product_obstacle(loop, node);
}

static void batch_einsum(const Batching *b)
{
    Arena *arena = b->loop->ctx->arena;
    Str equation = node_attr_string(b->node, "equation");
    char label = unused_label(equation);
    Buffer text = {.arena = arena};
    if (input_varies(b->loop, b->node, 0)) buffer_add_char(&text, label);
    for (size_t i = 0; i < equation.size; i++) {
        char c = equation.data[i];
        buffer_add_char(&text, c);
        if (c == '>' || (c == ',' && input_varies(b->loop, b->node, b->node->data_count - 1)))
            buffer_add_char(&text, label);
    }
    batch_as(b, OP_Einsum, ATTRS(attr_of_string(arena, "equation", buffer_str(&text))));
}

const BatchRule einsum_rule = {einsum_obstacle, batch_einsum};
