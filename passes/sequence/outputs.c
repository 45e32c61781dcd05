#include "passes/sequence/outputs.h"

#include "passes/match.h"
#include "passes/sequence/batch.h"
#include "passes/sequence/counting.h"
#include "passes/targets/target.h"

enum { ARRAY_HANDLE, ARRAY_FLOW };
enum { WRITE_INDEX = 1, WRITE_ITEM = 2, WRITE_FLOW = 3, READ_INDICES = 1 };

bool makes_store(Node *node)
{
    bool makes = node_is(node, OP_TensorListReserve) || node_is(node, OP_EmptyTensorList) ||
                 node_is(node, OP_TensorListFromTensor) || node_is(node, OP_TensorArrayV3);
    return makes && !node_is_fed(node) && !(node->flags & NODE_PINNED) && node_is_well_typed(node);
}

static Reading reading_by_op(const Node *reader)
{
    switch (reader->op->code) {
    case OP_TensorListStack: return READS_ALL;
    case OP_TensorListGetItem:
    case OP_TensorArrayReadV3: return READS_ONE;
    case OP_TensorListGather:
    case OP_TensorArrayGatherV3: return READS_SOME;
    case OP_TensorListLength:
    case OP_TensorArraySizeV3: return READS_LENGTH;
    default: return READS_OTHERWISE;
    }
}

static bool is_array(const Output *output)
{
    return node_is(output->write, OP_TensorArrayWriteV3);
}

/* Whether the indices are 0, 1, 2 and so on to the store's end. */
static bool names_all_items(const Output *output, Port indices)
{
    const Node *range = computed_with(indices, OP_Range);
    if (range) {
        Port limit = node_input(range, 1);
        bool is_length = is_array(output) && node_is(limit.node, OP_TensorArraySizeV3) &&
                         !node_is_fed(limit.node) &&
                         node_input(limit.node, 0).node == output->variable->start.node &&
                         output->variable->ends.count == 1 &&
                         port_equal(node_input(limit.node, 1), output->variable->ends.items[0]);
        return port_is_all(node_input(range, 0), 0) && port_is_all(node_input(range, 2), 1) &&
               (is_length || (!output->grows && port_equal(limit, output->length)));
    }
    const Tensor *values = port_value(indices);
    int64_t length = 0;
    if (!values || output->grows || !port_int(output->length, &length) || values->count != length ||
        values->shape.rank != 1 || values->count > values->stored + 1)
        return false;
    for (int64_t i = 0; i < length; i++)
        if (tensor_int(values, i) != i) return false;
    return true;
}

Reading reading_of(const Output *output, const Node *reader)
{
    Reading reading = reading_by_op(reader);
    return reading == READS_SOME && names_all_items(output, node_input(reader, READ_INDICES)) ? READS_ALL
                                                                                              : reading;
}

/* Finding. */

static bool find_list_write(const Loop *loop, Output *output)
{
    const Variable *variable = output->variable;
    const Node *maker = variable->start.node;
    Node *write = output->write;
    if (!loop_producer(loop, variable->next, write->op->code) ||
        !port_equal(loop_input(loop, write, 0), variable->current) ||
        node_is(maker, OP_TensorListFromTensor) || node_is(maker, OP_TensorArrayV3))
        return false;
    if (node_is(maker, OP_TensorListReserve)) output->length = node_input(maker, 1);
    if (node_is(write, OP_TensorListPushBack)) {
        output->item = loop_input(loop, write, 1);
        output->grows = true;
        return !output->length.node;
    }
    output->index = loop_input(loop, write, WRITE_INDEX);
    output->item = loop_input(loop, write, WRITE_ITEM);
    output->grows = node_attr_bool(write, "resize_if_index_out_of_bounds");
    return output->length.node || output->grows;
}

/* The handle may go to the one write, and to readers that follow the loop. */
static bool find_array_write(const Loop *loop, Output *output)
{
    const Variable *variable = output->variable;
    Node *array = variable->start.node, *write = output->write;
    if (!node_is(array, OP_TensorArrayV3) || node_is_named(array) || !node_is_well_typed(write) ||
        loop_member(loop, write)->place != PLACE_BODY)
        return false;
    const Member *handle = loop_member(loop, loop_input(loop, write, 0).node);
    if (!handle || !port_equal(handle->outer, port_of(array, ARRAY_HANDLE)) || !handle->entry ||
        handle->reader_count != 1 || !port_equal(loop_input(loop, write, WRITE_FLOW), variable->current))
        return false;
    size_t handle_uses = 0;
    FOR_EACH_USE(use, array) handle_uses += use->port == ARRAY_HANDLE;
    for (size_t i = 0; i < variable->end_users.count; i++) {
        const Node *reader = variable->end_users.items[i];
        if (!port_equal(node_input(reader, 0), handle->outer)) return false;
    }
    output->length = node_input(array, 0);
    output->index = loop_input(loop, write, WRITE_INDEX);
    output->item = loop_input(loop, write, WRITE_ITEM);
    output->grows = node_attr_bool(array, "dynamic_size");
    return handle_uses == 1 + variable->end_users.count;
}

static bool has_plain_readers(const Output *output)
{
    const Variable *variable = output->variable;
    for (size_t i = 0; i < variable->end_users.count; i++) {
        Node *reader = variable->end_users.items[i];
        Reading reading = reading_by_op(reader);
        if (reading == READS_OTHERWISE || node_is_fed(reader) || (reader->flags & NODE_PINNED) ||
            !node_is_well_typed(reader))
            return false;
        if (reading != READS_LENGTH && node_output_type(reader, 0) != port_type(output->item)) return false;
        int rank = reading == READS_ONE ? 0 : 1;
        if ((reading == READS_ONE || reading == READS_SOME) && input_shape(reader, READ_INDICES).rank != rank)
            return false;
    }
    return variable->end_users.count && !variable->is_fetched;
}

/* Declared shapes. */

typedef struct Declared {
    Shape item;
    bool has_rank, contradicts;
    bool is_stated[MAX_RANK]; /* perhaps only at run time */
} Declared;

static void declare_size(Declared *declared, int axis, Element size)
{
    if (size.known && size.value < 0) return;
    declared->is_stated[axis] = true;
    declared->contradicts |= !dim_same(size.value, declared->item.dims[axis]);
}

static void declare_by_attr(Declared *declared, const Node *node)
{
    Shape shape = node_attr_shape(node, "element_shape");
    if (shape.rank == RANK_UNKNOWN) return;
    declared->has_rank = true;
    if (shape.rank != declared->item.rank) declared->item.rank = RANK_UNKNOWN;
    for (int axis = 0; axis < declared->item.rank; axis++)
        declare_size(declared, axis, (Element){true, shape.dims[axis]});
}

/* A scalar stands for an unknown rank. */
static void declare_by_input(Declared *declared, const Fact *shape)
{
    if (shape->shape.rank == 0) return;
    declared->has_rank = true;
    if (shape->shape.rank != 1 || shape->shape.dims[0] != declared->item.rank)
        declared->item.rank = RANK_UNKNOWN;
    for (int axis = 0; axis < declared->item.rank; axis++)
        declare_size(declared, axis, fact_element(shape, axis));
}

static bool only_sizes_a_gather(const Output *output, const Node *length)
{
    const Edge *use = node_sole_use(length);
    use = use && node_is(use->user, OP_Range) ? node_sole_use(use->user) : NULL;
    return use && node_is(use->user, OP_TensorArrayGatherV3) && !edge_is_control(use) &&
           node_input(use->user, 0).node == output->variable->start.node;
}

static WhenEmpty when_empty(const Loop *loop, const Output *output)
{
    const Variable *variable = output->variable;
    Declared declared = {.item = loop_shape(loop, output->item)};
    if (is_array(output))
        declare_by_attr(&declared, variable->start.node);
    else
        declare_by_input(&declared, input_fact(variable->start.node, 0));
    for (size_t i = 0; i < variable->end_users.count; i++) {
        const Node *reader = variable->end_users.items[i];
        if (reading_by_op(reader) == READS_LENGTH) {
            if (!only_sizes_a_gather(output, reader)) return EMPTY_UNKNOWN;
        } else if (is_array(output)) {
            declare_by_attr(&declared, reader);
        } else {
            declare_by_input(&declared, input_fact(reader, reader->data_count - 1));
        }
    }
    if (!declared.has_rank) return EMPTY_FAILS;
    if (declared.item.rank == RANK_UNKNOWN) return EMPTY_UNKNOWN;
    for (int axis = 0; axis < declared.item.rank; axis++)
        if (!declared.is_stated[axis]) return EMPTY_FAILS;
    return declared.contradicts ? EMPTY_UNKNOWN : EMPTY_AGREES;
}

static bool find_output(const Loop *loop, Output *output)
{
    const Variable *variable = output->variable;
    const Node *write = output->write;
    if (!makes_store(variable->start.node) || loop_readers(loop, variable->current) != 1 ||
        loop_readers(loop, variable->next) != 1)
        return false;
    bool is_list_write = node_is(write, OP_TensorListSetItem) || node_is(write, OP_TensorListPushBack);
    bool is_found =
        is_array(output) ? find_array_write(loop, output) : is_list_write && find_list_write(loop, output);
    return is_found && has_plain_readers(output) &&
           (!output->index.node || loop_shape(loop, output->index).rank == 0) &&
           (!output->length.node || port_fact(output->length)->shape.rank == 0);
}

void find_outputs(Loop *loop)
{
    for (size_t i = 0; i < loop->variables.count; i++) {
        Variable *variable = loop->variables.items[i];
        Output output = {.variable = variable, .write = variable->next.node};
        if (!find_output(loop, &output)) continue;
        output.when_empty = when_empty(loop, &output);
        variable->output = arena_copy(loop->arena, &output, 1, sizeof output);
    }
}

bool writes_output(const Loop *loop, const Node *node)
{
    if (!node_is(node, OP_TensorArrayWriteV3) || node->data_count <= WRITE_FLOW) return false;
    const Variable *variable = loop_variable_at(loop, loop_input(loop, node, WRITE_FLOW));
    return variable && variable->output && variable->output->write == node;
}

/* Replacing. */

static bool is_written_in_order(const Loop *loop, const Output *output)
{
    return !output->index.node || is_trip_index(loop, output->index);
}

bool output_is_filled_in_order(const Loop *loop, const Output *output)
{
    if (!is_written_in_order(loop, output)) return false;
    if (!output->length.node || is_trip_count(loop, output->length)) return true;
    return output->grows && port_is_all(output->length, 0);
}

const char *output_obstacle(const Loop *loop, const Output *output)
{
    if (!loop->is_pure) return "the loop has effects, or another loop within it";
    if (output->when_empty == EMPTY_UNKNOWN && loop->trips <= 0)
        return "its declared shape, which a loop without trips gives, may not be that of its items";
    if (output_is_filled_in_order(loop, output)) return NULL;
    if (loop_timing(loop, output->index) != TIMING_STACKED || !differs_in_each_trip(loop, output->index))
        return "two trips may write the same item";
    DType type = port_type(output->item);
    if (output->when_empty == EMPTY_UNKNOWN || (!dtype_is_float(type) && !dtype_is_integer(type)) ||
        (output->grows && !is_written_in_order(loop, output)))
        return "the trips may not write all of its items";
    return may_write_op(loop->ctx, OP_UnsortedSegmentSum)
               ? NULL
               : "the target cannot put them in their order at once";
}

/* An item that was never written reads as zeros, as an empty segment's sum does. */
static Port scatter_items(Loop *loop, const Output *output, Port items, Port indices)
{
    const Emitter *e = &loop->out;
    Port length = loop_import(loop, output->length);
    if (output->grows) length = EMIT(e, OP_Maximum, length, emit_size(e, trip_count(loop)));
    return EMIT(e, OP_UnsortedSegmentSum, items, indices, length);
}

void replace_output(Loop *loop, const Output *output, Port items)
{
    const Emitter *e = &loop->out;
    const Variable *variable = output->variable;
    if (!output_is_filled_in_order(loop, output))
        items = scatter_items(loop, output, items, batch_outside(loop, output->index));
    Reading *readings = NEW_ARRAY(loop->arena, Reading, variable->end_users.count);
    for (size_t i = 0; i < variable->end_users.count; i++)
        readings[i] = reading_of(output, variable->end_users.items[i]);
    for (size_t i = 0; i < variable->end_users.count; i++) {
        Node *reader = variable->end_users.items[i];
        Port value = items;
        if (readings[i] == READS_LENGTH) value = emit_size(e, size_of_axis(e, items, 0));
        NodeSpec spec = {OP_Identity, PORTS(value), NO_ATTRS};
        if (readings[i] == READS_ONE || readings[i] == READS_SOME) {
            Port indices = node_input(reader, READ_INDICES);
            loop_replace_reader(loop, variable, reader,
                                (NodeSpec){OP_Gather, PORTS(items, indices), NO_ATTRS});
        } else {
            loop_replace_reader(loop, variable, reader, spec);
        }
    }
}
