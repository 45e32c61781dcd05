#include "graph/edit/stored_weights.h"

#include "base/checked.h"
#include "graph/edit/splice.h"

#define EXPANDS_WEIGHTS "_expands_weights"

bool node_expands_weights(const Node *node)
{
    return node_is(node, OP_Cast) && node_attr_bool(node, EXPANDS_WEIGHTS);
}

static const Tensor *constant_operand(const Node *node, int32_t index)
{
    const Node *source = node->inputs[index].source;
    return node_is_fed(source) ? NULL : node_const_value(source);
}

static bool is_channel_shape(Shape shape, Shape whole)
{
    for (int i = 1; i < shape.rank; i++)
        if (shape.dims[i] != 1) return false;
    return shape.rank == 0 || (shape.rank <= whole.rank && shape.dims[0] == shape_dim(whole, -shape.rank));
}

/* Moves on to the node's only user, if that applies `op` with one float for each channel of `whole`. */
static const Tensor *follow(Node **node, OpCode op, Shape whole)
{
    const Edge *use = node_sole_use(*node);
    if (!use || edge_is_control(use) || !node_is(use->user, op) || use->user->data_count != 2) return NULL;
    const Tensor *operand = constant_operand(use->user, 1 - edge_index(use));
    if (!operand || operand->dtype != DT_F32 || !is_channel_shape(operand->shape, whole)) return NULL;
    *node = use->user;
    return operand;
}

/* So that expanding costs in proportion to the file. */
static bool are_levels(const Tensor *tensor)
{
    DType type = tensor->dtype;
    return (type == DT_F16 || type == DT_I8 || type == DT_U8 || type == DT_U16) &&
           tensor->stored > tensor->count / 2;
}

Node *stored_weights_find(Node *cast, StoredWeights *weights)
{
    if (!node_expands_weights(cast) || cast->data_count != 1 || node_attr_type(cast, "DstT") != DT_F32)
        return NULL;
    *weights = (StoredWeights){.levels = constant_operand(cast, 0)};
    if (!weights->levels || !are_levels(weights->levels)) return NULL;
    Node *last = cast;
    if (weights->levels->dtype != DT_F16) weights->scale = follow(&last, OP_Mul, weights->levels->shape);
    if (weights->scale) weights->offset = follow(&last, OP_Add, SHAPE_SCALAR);
    return node_is_fed(last) ? NULL : last;
}

const Tensor *stored_weights_expand(Arena *arena, StoredWeights weights)
{
    enum { BLOCK = 512 };
    const Tensor *levels = weights.levels;
    const Tensor *scale = weights.scale ? tensor_dense(arena, weights.scale) : NULL;
    int64_t run = 1;
    for (int i = 1; scale && i < scale->shape.rank; i++) run *= shape_dim(levels->shape, -i);
    float offset = weights.offset ? (float)tensor_double(weights.offset, 0) : 0;
    float *values = arena_alloc_raw(arena, (size_t)levels->count, sizeof(float));
    double block[BLOCK];
    for (int64_t i = 0; i < levels->count; i++) {
        if (i % BLOCK == 0) tensor_read_doubles(levels, i, min_i64(BLOCK, levels->count - i), block);
        values[i] = (float)block[i % BLOCK];
        if (scale) values[i] *= ((const float *)scale->data)[i / run % scale->count];
        if (weights.offset) values[i] += offset;
    }
    return tensor_wrap(arena, DT_F32, levels->shape, values);
}

static Port add_constant(Node *beside, const char *hint, const Tensor *value)
{
    Arena *arena = beside->graph->arena;
    AttrList attrs = ATTRS(attr_of_type(arena, "dtype", value->dtype), attr_of_tensor(arena, "value", value));
    return splice_before(beside, hint, (NodeSpec){OP_Const, NO_PORTS, attrs});
}

void stored_weights_install(Node *constant, StoredWeights weights)
{
    Arena *arena = constant->graph->arena;
    AttrList cast = ATTRS(attr_of_type(arena, "SrcT", weights.levels->dtype),
                          attr_of_type(arena, "DstT", DT_F32), attr_of_bool(arena, EXPANDS_WEIGHTS, true));
    AttrList floats = ATTRS(attr_of_type(arena, "T", DT_F32));
    Port inputs[2] = {add_constant(constant, "stored", weights.levels)};
    NodeSpec last = {OP_Cast, {inputs, 1}, cast};
    if (weights.scale) {
        inputs[0] = splice_before(constant, "cast", last);
        inputs[1] = add_constant(constant, "scale", weights.scale);
        last = (NodeSpec){OP_Mul, {inputs, 2}, floats};
    }
    if (weights.offset) {
        inputs[0] = splice_before(constant, "scaled", last);
        inputs[1] = add_constant(constant, "offset", weights.offset);
        last = (NodeSpec){OP_Add, {inputs, 2}, floats};
    }
    splice_end(constant, last);
}
