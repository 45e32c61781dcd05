#include "passes/sequence/batch.h"

#include "passes/sequence/batch_rules.h"
#include "passes/sequence/counting.h"
#include "passes/sequence/shapes.h"

bool may_batch(const Loop *loop)
{
    return loop_may_write(loop, OPS(OP_AddV2, OP_BatchMatMulV2, OP_BroadcastTo, OP_Cast, OP_ConcatV2,
                                    OP_ExpandDims, OP_FloorDiv, OP_FloorMod, OP_Gather, OP_GatherV2,
                                    OP_Maximum, OP_Minimum, OP_Mul, OP_Neg, OP_Pack, OP_Range, OP_Reshape,
                                    OP_SelectV2, OP_Shape, OP_StridedSlice, OP_Sub, OP_Transpose));
}

static Port *outside_of(Loop *loop, Member *member)
{
    if (!member->outside) member->outside = NEW_ARRAY(loop->arena, Port, member->node->output_count);
    return member->outside;
}

static Port built(const Loop *loop, Port inside)
{
    const Member *member = loop_member(loop, inside.node);
    return member->outside ? member->outside[inside.index] : (Port){0};
}

static Port spell_out(Loop *loop, const Fact *fact)
{
    const Emitter *e = &loop->out;
    if (fact->value)
        return build_const(e->rw, e->beside, "Const", tensor_copy(loop->ctx->arena, fact->value));
    Sizes sizes = {.count = (int)shape_count(fact->shape)};
    for (int i = 0; i < sizes.count; i++) {
        Element element = fact_element(fact, i);
        sizes.at[i] = element.known ? LITERAL(element.value) : steady_size(loop, element.value);
    }
    return emit_cast(e, fact->shape.rank ? emit_sizes(e, sizes) : emit_size(e, sizes.at[0]), fact->dtype);
}

static Port stack_read(Loop *loop, const Member *member, const Port *operands)
{
    const Emitter *e = &loop->out;
    const Read *read = &member->read;
    Port source = operands[0], indices = operands[1];
    Shape shape = loop_shape(loop, read->source);
    if (node_is(member->node, OP_TensorListGetItem)) {
        shape = port_fact(rows_of_list(loop, read->source))->shape;
        source = loop_import(loop, rows_of_list(loop, read->source));
    }
    if (is_trip_index(loop, read->index) && dim_same(shape.dims[read->axis], loop->trips))
        return emit_axis_first(e, source, shape.rank, read->axis);
    if (read->wraps) {
        Port length = emit_size(e, size_of_axis(e, source, read->axis));
        length = EMIT(e, OP_Maximum, length, emit_int(e, 1));
        indices = EMIT(e, OP_FloorMod, indices, emit_cast(e, length, port_type(indices)));
    }
    return emit_axis_first(e, emit_gather(e, source, indices, read->axis), member->facts[0].shape.rank + 1,
                           read->axis);
}

/* batch_outside comes back to itself only for the limits of the counters, which are invariant. */
// NOLINTBEGIN(misc-no-recursion)

static void build_member(Loop *loop, Member *member)
{
    Node *node = member->node;
    int32_t count = operand_count(member);
    Port *operands = NEW_ARRAY(loop->arena, Port, count), *results = outside_of(loop, member);
    for (int32_t i = 0; i < count; i++) operands[i] = built(loop, operand_at(loop, member, i));
    if (member->outer.node) {
        results[0] = loop_import(loop, member->outer);
    } else if (member->variable) {
        results[0] = counter_values(loop, member->variable);
    } else if (member->is_spelt_out) {
        results[0] = spell_out(loop, member->facts);
    } else if (member->read.source.node) {
        results[0] = stack_read(loop, member, operands);
    } else if (member->timing != TIMING_INVARIANT) {
        batch_by_rule(&(Batching){loop, member, node, operands});
    } else if (node_is(node, OP_Const)) {
        Port copy = build_const(loop->out.rw, loop->out.beside, "Const", node_const_value(node));
        results[0] = loop_import(loop, copy);
    } else {
        Node *copy = build_copy(loop->out.rw, node, node->name, (Ports){operands, (size_t)count});
        for (int32_t i = 0; i < node->output_count; i++) results[i] = port_of(copy, i);
    }
}

Port batch_outside(Loop *loop, Port inside)
{
    MemberList pending = {0};
    VEC_PUSH(loop->arena, &pending, loop_member(loop, inside.node));
    while (pending.count) {
        Member *member = VEC_LAST(&pending);
        size_t waiting = pending.count;
        for (int32_t i = operand_count(member); i-- > 0 && !member->outside;) {
            Member *source = loop_member(loop, operand_at(loop, member, i).node);
            if (!source->outside) VEC_PUSH(loop->arena, &pending, source);
        }
        if (pending.count > waiting) continue;
        pending.count--;
        if (!member->outside) build_member(loop, member);
    }
    return built(loop, inside);
}

// NOLINTEND(misc-no-recursion)

void provide_rows(Loop *loop, Port inside, Port rows)
{
    outside_of(loop, loop_member(loop, inside.node))[inside.index] = rows;
}

Port read_from_rows(Loop *loop, Port inside, Port rows)
{
    Emitter in = loop_emitter(loop, inside.node);
    Port index = trip_index(loop, inside.node);
    Port row = EMIT(&in, OP_Gather, loop_pass_in(loop, rows), index);
    loop_replace(loop, inside, row);
    return row;
}

Port repeat_for_trips(Loop *loop, Port row, int rank)
{
    Sizes sizes = SIZES(trip_count(loop));
    sizes_add_axes(&loop->out, &sizes, row, 0, rank);
    return EMIT(&loop->out, OP_BroadcastTo, row, emit_sizes(&loop->out, sizes));
}

Port last_row_or(Loop *loop, Port rows, Port start)
{
    const Emitter *e = &loop->out;
    if (loop->may_be_empty) {
        Ports both =
            PORTS(emit_new_axes(e, start, 0, 1), emit_range_of(e, rows, 0, LITERAL(-1), LITERAL(INT32_MAX)));
        rows = emit_concat(e, both, 0);
    }
    return emit_row(e, rows, -1);
}
