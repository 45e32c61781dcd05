#include "passes/sequence/emit.h"

static Arena *arena_of(const Emitter *e)
{
    return e->rw->graph->arena;
}

Port emit_with(const Emitter *e, OpCode op, Ports inputs, AttrList attrs)
{
    return port_of(build_node(e->rw, e->beside, op_code_name(op), (NodeSpec){op, inputs, attrs}), 0);
}

Port emit_number(const Emitter *e, DType type, int64_t value)
{
    return build_const(e->rw, e->beside, "Const", tensor_scalar_int(arena_of(e), type, value));
}

Port emit_int(const Emitter *e, int64_t value)
{
    return emit_number(e, DT_I32, value);
}

Port emit_zeros(const Emitter *e, DType type, Shape shape)
{
    return build_const(e->rw, e->beside, "zeros", tensor_splat(arena_of(e), type, shape, NULL));
}

Port emit_cast(const Emitter *e, Port x, DType type)
{
    if (port_type(x) == type) return x;
    return emit_with(e, OP_Cast, PORTS(x), ATTRS(attr_of_type(arena_of(e), "DstT", type)));
}

Size size_of_axis(const Emitter *e, Port x, int axis)
{
    Dim dim = shape_dim(port_fact(x)->shape, axis);
    return dim_is_known(dim) ? LITERAL(dim) : (Size){.port = emit_row(e, EMIT(e, OP_Shape, x), axis)};
}

void sizes_add_axes(const Emitter *e, Sizes *sizes, Port x, int first, int limit)
{
    for (int axis = first; axis < limit; axis++) sizes->at[sizes->count++] = size_of_axis(e, x, axis);
}

Port emit_size(const Emitter *e, Size size)
{
    return size.port.node ? size.port : emit_int(e, size.value);
}

Port emit_sizes(const Emitter *e, Sizes sizes)
{
    int64_t values[MAX_TRACKED_ELEMENTS];
    bool are_literals = true;
    for (int i = 0; i < sizes.count; i++) {
        values[i] = sizes.at[i].value;
        are_literals &= !sizes.at[i].port.node;
    }
    if (are_literals) return build_int_vector(e->rw, e->beside, "Const", DT_I32, values, sizes.count);
    Port ports[MAX_TRACKED_ELEMENTS];
    for (int i = 0; i < sizes.count; i++) ports[i] = emit_size(e, sizes.at[i]);
    return emit_with(e, OP_Pack, (Ports){ports, (size_t)sizes.count}, NO_ATTRS);
}

Port emit_reshape(const Emitter *e, Port x, Sizes sizes)
{
    return EMIT(e, OP_Reshape, x, emit_sizes(e, sizes));
}

Port emit_new_axes(const Emitter *e, Port x, int axis, int count)
{
    for (int i = 0; i < count; i++) x = EMIT(e, OP_ExpandDims, x, emit_int(e, axis));
    return x;
}

Port emit_axis_first(const Emitter *e, Port x, int rank, int axis)
{
    if (axis == 0) return x;
    Sizes order = SIZES(LITERAL(axis));
    for (int i = 0; i < rank; i++)
        if (i != axis) order.at[order.count++] = LITERAL(i);
    return EMIT(e, OP_Transpose, x, emit_sizes(e, order));
}

Port emit_gather(const Emitter *e, Port x, Port indices, int axis)
{
    return EMIT(e, OP_GatherV2, x, indices, emit_int(e, axis));
}

Port emit_concat(const Emitter *e, Ports parts, int axis)
{
    if (parts.count == 1) return parts.items[0];
    Port *inputs = NEW_ARRAY(e->rw->scratch, Port, parts.count + 1);
    memcpy(inputs, parts.items, parts.count * sizeof *inputs);
    inputs[parts.count] = emit_int(e, axis);
    return emit_with(e, OP_ConcatV2, (Ports){inputs, parts.count + 1}, NO_ATTRS);
}

static Port emit_slice(const Emitter *e, Port x, int axis, Size begin, Size end, AttrList masks)
{
    Sizes begins = {.count = axis + 1}, ends = begins, strides = begins;
    for (int i = 0; i <= axis; i++) strides.at[i] = LITERAL(1);
    begins.at[axis] = begin;
    ends.at[axis] = end;
    Ports inputs = PORTS(x, emit_sizes(e, begins), emit_sizes(e, ends), emit_sizes(e, strides));
    return emit_with(e, OP_StridedSlice, inputs, masks);
}

Port emit_range_of(const Emitter *e, Port x, int axis, Size begin, Size end)
{
    bool are_literals = !begin.port.node && !end.port.node;
    if (are_literals && begin.value == 0 && end.value == shape_dim(port_fact(x)->shape, axis)) return x;
    if (axis == 0) return emit_slice(e, x, 0, begin, end, NO_ATTRS);
    int64_t earlier_axes = (1 << axis) - 1;
    return emit_slice(e, x, axis, begin, end,
                      ATTRS(attr_of_int(arena_of(e), "begin_mask", earlier_axes),
                            attr_of_int(arena_of(e), "end_mask", earlier_axes)));
}

Port emit_row(const Emitter *e, Port x, int64_t index)
{
    return emit_slice(e, x, 0, LITERAL(index), LITERAL(index + 1),
                      ATTRS(attr_of_int(arena_of(e), "shrink_axis_mask", 1)));
}
