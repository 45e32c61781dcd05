/* Work that only feeds an output is done after the loop, which collects the operands of that work instead. */
#include "passes/sequence/batch.h"
#include "passes/sequence/counting.h"
#include "passes/sequence/outputs.h"
#include "passes/sequence/shapes.h"
#include "passes/vectorize/steps.h"

typedef struct Tail {
    Loop *loop;
    const Output *output;
    int32_t *readers; /* by position: the readers that are the write or in the tail */
    bool *moves;
    PortList operands; /* carried, and computed by what stays */
    int64_t saved;
} Tail;

static bool has_trips_if_it_succeeds(const Tail *tail)
{
    return tail->loop->trips > 0 || tail->output->when_empty == EMPTY_FAILS;
}

/* Stacking an empty list takes a shape that is wholly declared. */
static bool can_collect(const Tail *tail, Port port)
{
    const Loop *loop = tail->loop;
    const Member *member = loop_member(loop, port.node);
    Shape shape = loop_shape(loop, port);
    if (!member || (member->variable ? !member->variable->in_body.node : member->place != PLACE_BODY))
        return false;
    return shape_is_steady(loop, shape) && rows_fit_in_memory(loop, shape) &&
           (shape_is_known(shape) || has_trips_if_it_succeeds(tail));
}

static bool can_move(const Tail *tail, const Member *member)
{
    const Loop *loop = tail->loop;
    if (member->variable || member->entry || member->obstacle ||
        tail->readers[member->position] != member->reader_count)
        return false;
    for (int32_t i = 0; i < operand_count(member); i++) {
        Port operand = operand_at(loop, member, i);
        if (loop_timing(loop, operand) == TIMING_CARRIED && !can_collect(tail, operand)) return false;
    }
    return has_trips_if_it_succeeds(tail) || !might_fail_without_trips(loop, member);
}

static void add_operand(Tail *tail, Port port)
{
    for (size_t i = 0; i < tail->operands.count; i++)
        if (port_equal(tail->operands.items[i], port)) return;
    VEC_PUSH(tail->loop->arena, &tail->operands, port);
    tail->saved -= SEQUENCE_WEIGHT;
}

static bool find_tail(Tail *tail)
{
    enum { MAX_OPERANDS = 4 };
    Loop *loop = tail->loop;
    const Member *last = loop_member(loop, tail->output->item.node);
    if (!last) return false;
    tail->readers[last->position] = 1;
    for (size_t i = last->position + 1; i-- > 0;) {
        const Member *member = loop->members.items[i];
        if (!tail->readers[i] || member->timing != TIMING_CARRIED || !can_move(tail, member)) continue;
        tail->moves[i] = true;
        tail->saved += weight_of(member);
        for (int32_t k = 0; k < operand_count(member); k++)
            tail->readers[loop_member(loop, operand_at(loop, member, k).node)->position]++;
    }
    for (size_t i = 0; i <= last->position; i++) {
        const Member *member = loop->members.items[i];
        for (int32_t k = 0; tail->moves[i] && k < operand_count(member); k++) {
            Port operand = operand_at(loop, member, k);
            if (loop_timing(loop, operand) == TIMING_CARRIED &&
                !tail->moves[loop_member(loop, operand.node)->position])
                add_operand(tail, operand);
            if (tail->operands.count > MAX_OPERANDS) return false;
        }
    }
    return tail->moves[last->position] && tail->saved + SEQUENCE_WEIGHT > 0;
}

static Port collect(Loop *loop, Port item, Node *beside)
{
    const Emitter *e = &loop->out;
    Emitter in = loop_emitter(loop, beside);
    const Fact *fact = loop_fact(loop, item);
    Sizes sizes = {.count = fact->shape.rank};
    for (int axis = 0; axis < sizes.count; axis++)
        sizes.at[axis] = LITERAL(max_i64(fact->shape.dims[axis], DIM_UNKNOWN));
    Port shape = emit_sizes(e, sizes), index = trip_index(loop, beside);
    AttrList attrs =
        attrs_with(loop->arena, NO_ATTRS, attr_of_type(loop->ctx->arena, "element_dtype", fact->dtype));
    Port start = emit_with(e, OP_TensorListReserve,
                           PORTS(shape, loop_import(loop, emit_size(e, trip_count(loop)))), attrs);

    Port list = loop_begin_variable(loop, start);
    Port next = EMIT(&in, OP_TensorListSetItem, list, index, loop_in_body(loop, item));
    return emit_with(e, OP_TensorListStack, PORTS(loop_end_variable(loop, start, list, next), shape), attrs);
}

bool move_work_after(Loop *loop)
{
    for (size_t i = 0; i < loop->variables.count; i++) {
        const Output *output = loop->variables.items[i]->output;
        if (!output || output_obstacle(loop, output)) continue;
        Tail tail = {loop, output, NEW_ARRAY(loop->arena, int32_t, loop->members.count),
                     .moves = NEW_ARRAY(loop->arena, bool, loop->members.count)};
        if (!find_tail(&tail) ||
            !loop_may_write(loop, OPS(OP_TensorListReserve, OP_TensorListSetItem, OP_TensorListStack)))
            continue;
        if (!loop_claim(loop)) return true;
        for (size_t k = 0; k < tail.operands.count; k++)
            provide_rows(loop, tail.operands.items[k], collect(loop, tail.operands.items[k], output->write));
        replace_output(loop, output, batch_outside(loop, output->item));
        loop_commit(loop, "batch-after");
        return true;
    }
    return false;
}
