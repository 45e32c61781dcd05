/* Takes from a loop the lists and states that only repeat another variable. Recurrent layers write their
 * last output to a list, and keep it twice when they are masked. Exact, since no value is computed anew. */
#include "passes/match.h"
#include "passes/sequence/counting.h"
#include "passes/sequence/outputs.h"

/* Twins. */

static bool start_alike(const Variable *a, const Variable *b)
{
    double value = 0;
    return port_equal(a->start, b->start) ||
           (port_type(a->start) == port_type(b->start) && dtype_is_float(port_type(a->start)) &&
            port_uniform(a->start, &value) && port_is_all(b->start, value) &&
            ports_have_same_shape(a->start, b->start));
}

static bool step_alike(const Loop *loop, const Variable *a, const Variable *b)
{
    enum { MAX_INPUTS = 3 };
    const Node *first = a->next.node, *second = b->next.node;
    if (port_equal(a->next, b->next)) return true;
    if (first->op != second->op || a->next.index != b->next.index ||
        first->data_count != second->data_count || first->data_count > MAX_INPUTS ||
        !loop_producer(loop, a->next, first->op->code) || !loop_producer(loop, b->next, first->op->code) ||
        !node_same_operation(first, second))
        return false;
    for (int32_t i = 0; i < first->data_count; i++) {
        Port x = loop_input(loop, first, i), y = loop_input(loop, second, i);
        if (!port_equal(x, y) && !(port_equal(x, a->current) && port_equal(y, b->current))) return false;
    }
    return true;
}

static bool is_state(const Variable *variable)
{
    return !variable->is_unchanged && !variable->step &&
           dtype_kind(port_type(variable->current)) != KIND_HANDLE;
}

/* The twin's step is then the only reader of its value, so it is left without a use. */
static bool merge_twin(Loop *loop, const Variable *kept, const Variable *twin)
{
    bool shares_step = port_equal(kept->next, twin->next);
    if (!is_state(kept) || !is_state(twin) || !loop_can_replace_end(loop, twin) || !kept->ends.count ||
        node_is_sink(kept->ends.items[0].node) || loop_readers(loop, twin->current) != !shares_step ||
        (shares_step && (!twin->end_users.count || loop_readers(loop, kept->current) == 0)) ||
        !step_alike(loop, kept, twin) || !start_alike(kept, twin))
        return false;
    if (!shares_step) {
        if (!loop_claim(loop)) return true;
        loop_replace(loop, twin->next, kept->next);
    }
    loop_replace_end(loop, twin, kept->ends.items[0]);
    loop_commit(loop, "twin-state");
    return true;
}

/* The last item. */

static bool takes_last_row(Node *slice)
{
    int64_t begin = 0, stride = 0;
    return node_is(slice, OP_StridedSlice) && computed_by(port_of(slice, 0)) &&
           port_int(node_input(slice, 1), &begin) && begin == -1 && port_int(node_input(slice, 3), &stride) &&
           stride == 1 && node_attr_int(slice, "shrink_axis_mask") == 1 &&
           !node_attr_int(slice, "begin_mask") && !node_attr_int(slice, "ellipsis_mask") &&
           !node_attr_int(slice, "new_axis_mask");
}

static bool has_one_item(const Loop *loop, const Output *output)
{
    int64_t length = 0, index = 0;
    return output->length.node && output->index.node && port_int(output->length, &length) && length == 1 &&
           fact_int(loop_fact(loop, output->index), &index) && index == 0;
}

/* The node that takes nothing but the item of the last trip from the output, and fails if there is none. */
static Node *last_item_taker(const Loop *loop, const Output *output, bool *keeps_axis)
{
    const Variable *variable = output->variable;
    if (variable->end_users.count != 1) return NULL;
    Node *reader = variable->end_users.items[0];
    Reading reading = reading_of(output, reader);
    *keeps_axis = reading == READS_ALL && has_one_item(loop, output);
    if (has_one_item(loop, output))
        return (*keeps_axis || reading == READS_ONE) && (loop->trips > 0 || output->when_empty == EMPTY_FAILS)
                   ? reader
                   : NULL;
    if (!output_is_filled_in_order(loop, output)) return NULL;
    int64_t index = 0;
    if (reading == READS_ONE)
        return loop->trips > 0 && port_int(node_input(reader, 1), &index) && index == loop->trips - 1 ? reader
                                                                                                      : NULL;
    const Edge *use = reading == READS_ALL ? node_sole_use(reader) : NULL;
    return use && !node_has_controls(reader) && edge_index(use) == 0 && takes_last_row(use->user) ? use->user
                                                                                                  : NULL;
}

static bool take_last_item(Loop *loop, const Output *output)
{
    bool keeps_axis = false;
    Node *taker = last_item_taker(loop, output, &keeps_axis);
    if (!taker || !loop->is_pure) return false;
    for (size_t i = 0; i < loop->variables.count; i++) {
        const Variable *state = loop->variables.items[i];
        if (state->is_unchanged || !port_equal(state->next, output->item) || !state->ends.count ||
            node_is_sink(state->ends.items[0].node))
            continue;
        NodeSpec spec = {keeps_axis ? OP_Pack : OP_Identity, PORTS(state->ends.items[0]), NO_ATTRS};
        loop_replace_reader(loop, output->variable, taker, spec);
        loop_commit(loop, "last-item");
        return true;
    }
    pass_remark(loop->ctx, output->write,
                "only the last item is read, but no variable of the loop ends with it");
    return false;
}

static void simplify(Loop *loop)
{
    for (size_t i = 0; i < loop->variables.count; i++)
        for (size_t k = 0; k < loop->variables.count; k++)
            if (i != k && merge_twin(loop, loop->variables.items[i], loop->variables.items[k])) return;
    for (size_t i = 0; i < loop->variables.count; i++)
        if (loop->variables.items[i]->output && take_last_item(loop, loop->variables.items[i]->output))
            return;
}

static bool is_store(const Node *node)
{
    return node_is(node, OP_TensorListReserve) || node_is(node, OP_TensorListFromTensor) ||
           node_is(node, OP_EmptyTensorList) || node_is(node, OP_TensorArrayV3);
}

static Status run(PassCtx *ctx)
{
    return visit_loops(ctx, is_store, simplify);
}

const Pass pass_lists = {.name = "lists",
                         .help = "take from a loop the lists and states that only repeat another variable",
                         .level = 1,
                         .whole_model = true,
                         .run = run};
