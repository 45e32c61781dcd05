/* flatten_atrous_conv: SpaceToBatchND, a VALID convolution and BatchToSpaceND are one convolution whose
 * filter has zeros between its taps, over the input padded by the paddings less the crops. The zeros spread
 * an infinity or NaN in the input to more outputs than before. */
#include "eval/infer.h"
#include "passes/match.h"
#include "passes/transforms/steps.h"

enum { SPATIAL_AXES = 2, MAX_FLAT_FILTER_BYTES = 1 << 28 };

typedef struct Atrous {
    Node *to_batch, *convolution;
    const Tensor *filter;
    Ints rates;
    Dim flat_dims[4];
    int64_t pads[4][2]; /* before and after, for each axis of the input */
} Atrous;

static bool is_all_ones(const Attr *list)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->ints[i] != 1) return false;
    return true;
}

static bool is_plain_convolution(const Node *node)
{
    return (node_is(node, OP_Conv2D) || node_is(node, OP_DepthwiseConv2dNative)) &&
           !node_has_channels_first(node) && str_is(node_attr_string(node, "padding"), "VALID") &&
           is_all_ones(node_attr_list(node, "strides", ATTR_INT)) &&
           is_all_ones(node_attr_list(node, "dilations", ATTR_INT));
}

static bool match_geometry(const Node *to_space, Atrous *m)
{
    Ints rates, paddings, crops;
    if (!port_ints(node_input(m->to_batch, 1), &m->rates) || !port_ints(node_input(to_space, 1), &rates) ||
        !port_ints(node_input(m->to_batch, 2), &paddings) || !port_ints(node_input(to_space, 2), &crops) ||
        m->rates.count != SPATIAL_AXES || rates.count != SPATIAL_AXES || paddings.count != 2 * SPATIAL_AXES ||
        crops.count != 2 * SPATIAL_AXES)
        return false;
    memcpy(m->flat_dims, m->filter->shape.dims, sizeof m->flat_dims);
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        if (rates.at[axis] != m->rates.at[axis] || rates.at[axis] < 1 || rates.at[axis] > INT16_MAX)
            return false;
        m->flat_dims[axis] = (m->flat_dims[axis] - 1) * rates.at[axis] + 1;
        for (int side = 0; side < 2; side++) {
            int64_t padding = paddings.at[2 * axis + side], crop = crops.at[2 * axis + side];
            if (crop < 0 || crop > padding || padding > INT32_MAX) return false;
            m->pads[1 + axis][side] = padding - crop;
        }
    }
    int64_t count = shape_count((Shape){4, m->flat_dims});
    return count > 0 && count <= MAX_FLAT_FILTER_BYTES / (int64_t)dtype_size(m->filter->dtype);
}

static bool match(Node *to_space, Atrous *m)
{
    if (!computed_with(port_of(to_space, 0), OP_BatchToSpaceND)) return false;
    m->convolution = computed_by(node_input(to_space, 0));
    if (!m->convolution || !is_plain_convolution(m->convolution)) return false;
    m->to_batch = operand_of(m->convolution, 0, OP_SpaceToBatchND);
    m->filter = port_value(node_input(m->convolution, 1));
    return m->to_batch && m->filter && m->filter->shape.rank == 4 && m->filter->count > 0 &&
           m->filter->count <= MAX_FLAT_FILTER_BYTES && match_geometry(to_space, m);
}

static const Tensor *spread_filter(Arena *arena, const Atrous *m)
{
    const Dim *dims = m->filter->shape.dims;
    Shape shape = {4, m->flat_dims};
    int64_t tap = dims[2] * dims[3], size = (int64_t)dtype_size(m->filter->dtype);
    char *elements = arena_alloc(arena, (size_t)shape_count(shape), (size_t)size);
    for (int64_t row = 0; row < dims[0]; row++) {
        for (int64_t column = 0; column < dims[1]; column++) {
            int64_t to = row * m->rates.at[0] * m->flat_dims[1] + column * m->rates.at[1];
            tensor_read(m->filter, (row * dims[1] + column) * tap, tap, elements + to * tap * size);
        }
    }
    return tensor_wrap(arena, m->filter->dtype, shape, elements);
}

static void flatten(TransformCtx *c, Node *to_space, const Atrous *m)
{
    bool is_same = true, is_valid = true;
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        const int64_t *pads = m->pads[1 + axis], reach = m->flat_dims[axis] - 1;
        is_same &= pads[0] == reach / 2 && pads[1] == reach - reach / 2;
        is_valid &= pads[0] == 0 && pads[1] == 0;
    }
    Port input = node_input(m->to_batch, 0);
    if (!is_same && !is_valid) {
        const Tensor *pads =
            tensor_of_ints(c->arena, DT_I32, (Shape){2, (Dim[]){4, 2}}, (const int64_t *)m->pads);
        NodeSpec pad = {OP_Pad, PORTS(input, build_const(c->rw, to_space, "paddings", pads)), NO_ATTRS};
        input = port_of(build_node(c->rw, to_space, "padded", pad), 0);
    }
    Port filter = build_const(c->rw, to_space, "filter", spread_filter(c->arena, m));
    AttrList attrs = ATTRS(attr_of_string(c->arena, "padding", is_same ? STR("SAME") : STR("VALID")),
                           attr_make_list(c->arena, STR("strides"), ATTR_INT, (int64_t[]){1, 1, 1, 1}, 4));
    rewrite_replace(c->rw, to_space, (NodeSpec){m->convolution->op->code, PORTS(input, filter), attrs});
    rewrite_commit(c->rw, "flatten", to_space);
}

Status flatten_atrous_conv(TransformCtx *c)
{
    infer_facts(c->graph);
    FOR_EACH_NODE(node, c->graph) {
        Atrous m = {0};
        if (node_is(node, OP_BatchToSpaceND) && match(node, &m)) flatten(c, node, &m);
    }
    return ST_OK;
}
