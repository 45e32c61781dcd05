/* In TensorFlow.js:
 *   - a list changes in place, so a use that may change it needs a list of its own;
 *   - a reserved list starts empty, and would silently stack fewer items than it should;
 *   - a function disposes of all its tensors but its results, even of those that it has put into a list;
 *   - a node in a loop of TensorFlow 1 is scheduled by the input that comes last, in that input's iteration,
 * and a constant Enter comes only in the first;
 *   - a box is suppressed if its overlap reaches the threshold, where in TensorFlow it must exceed it.
 * Only the last edit changes what TensorFlow would compute, by one ulp of the threshold. */
#include "passes/tfjs_finish.h"

#include <math.h>

#include "base/checked.h"
#include "graph/calls/library.h"
#include "graph/edit/call_edit.h"
#include "graph/ir/node_traits.h"

/* On a call: so many of its last outputs are items of lists. */
#define ITEM_OUTPUTS "_item_outputs"

static bool may_change_list(const Node *user)
{
    return node_is(user, OP_TensorListSetItem) || node_is(user, OP_TensorListPushBack) ||
           node_is(user, OP_TensorListPopBack) || node_family(user) == FAMILY_IDENTITY ||
           node_is_enter(user) || node_is_switch(user) || node_call_kind(user) != CALL_NONE;
}

static bool makes_empty_list(const Node *node)
{
    return node_is(node, OP_TensorListReserve) || node_is(node, OP_EmptyTensorList);
}

static Port own_list(Rewriter *rw, Port list, Node *user)
{
    if (makes_empty_list(list.node)) {
        PortList inputs = {0};
        FOR_EACH_INPUT(edge, list.node) VEC_PUSH(rw->scratch, &inputs, edge_source(edge));
        return port_of(build_copy(rw, list.node, list.node->name, (Ports){inputs.items, inputs.count}), 0);
    }
    Node *length = build_node(rw, user, "length", (NodeSpec){OP_TensorListLength, PORTS(list), NO_ATTRS});
    return port_of(build_node(rw, user, "copy",
                              (NodeSpec){OP_TensorListResize, PORTS(list, port_of(length, 0)), NO_ATTRS}),
                   0);
}

static void part_users(Rewriter *rw, Node *source)
{
    VEC(Edge *) uses = {0};
    FOR_EACH_USE(use, source)
        if (!edge_is_control(use) && port_type(edge_source(use)) == DT_VARIANT)
            VEC_PUSH(rw->scratch, &uses, use);
    if (!uses.count || source->output_count == COUNT_UNKNOWN) return;
    int32_t *counts = NEW_ARRAY(rw->scratch, int32_t, source->output_count);
    for (size_t i = 0; i < uses.count; i++) counts[uses.items[i]->port] += 1 + node_is_constant_enter(source);
    for (size_t i = 0; i < uses.count; i++) {
        Edge *use = uses.items[i];
        if (counts[use->port] < 2 || !may_change_list(use->user)) continue;
        rewrite_move_use(rw, use, own_list(rw, edge_source(use), use->user));
        journal_count(rw->journal, "own-list", use->user);
    }
}

/* An item that is never set then makes the run fail. */
static void give_length(Rewriter *rw, Node *reserve)
{
    Node *sized = build_node(
        rw, reserve, "sized",
        (NodeSpec){OP_TensorListResize, PORTS(port_of(reserve, 0), node_input(reserve, 1)), NO_ATTRS});
    rewrite_redirect(rw, port_of(reserve, 0), port_of(sized, 0));
    journal_count(rw->journal, "list-length", reserve);
}

static void add_stored_items(const Function *function, PortList *items, Arena *arena)
{
    FOR_EACH_NODE(node, function->body) {
        bool sets = node_is(node, OP_TensorListSetItem) || node_is(node, OP_TensorArrayWriteV3);
        int32_t index = sets ? 2 : node_is(node, OP_TensorListPushBack) ? 1 : node->data_count;
        DType type = index < node->data_count ? port_type(node_input(node, index)) : DT_INVALID;
        if (type != DT_INVALID && dtype_kind(type) != KIND_HANDLE && dtype_kind(type) != KIND_OTHER)
            VEC_PUSH(arena, items, node_input(node, index));
        for (int64_t i = min_i64(node_attr_int(node, ITEM_OUTPUTS), node->output_count); i > 0; i--)
            VEC_PUSH(arena, items, port_of(node, node->output_count - (int32_t)i));
    }
}

static PortList items_of(const Call *call, Arena *arena)
{
    PortList items = {0};
    for (size_t i = 0; i < call->callee_count; i++)
        if (callee_gives_outputs(call, i)) add_stored_items(call->callees[i], &items, arena);
    return items;
}

static Port add_zero(Rewriter *rw, Node *beside, DType type)
{
    return build_const(rw, beside, "no_item", tensor_splat(rw->graph->arena, type, SHAPE_SCALAR, NULL));
}

/* Each item becomes a further loop variable, or for a branch a further argument and result. */
static void return_items(Rewriter *rw, Call *call)
{
    if (!items_of(call, rw->scratch).count) return;
    call_own_callees(rw, call);
    PortList items = items_of(call, rw->scratch);
    Port *zeros = NEW_ARRAY(rw->scratch, Port, items.count);
    for (size_t i = 0; i < items.count; i++) zeros[i] = add_zero(rw, call->node, port_type(items.items[i]));
    for (size_t k = 0; k < call->callee_count; k++) {
        Function *callee = call->callees[k];
        for (size_t i = 0; i < items.count; i++) {
            Port item = items.items[i],
                 argument = port_of(function_add_argument(callee, STR("item"), port_type(item)), 0);
            if (callee_gives_outputs(call, k))
                function_add_result(callee, STR("item"), item.node->graph == callee->body ? item : argument);
        }
        function_update_signature(callee);
    }
    call_append(rw, call, (Ports){zeros, items.count});
    rewrite_set_attr(rw, call->node, attr_of_int(rw->graph->arena, ITEM_OUTPUTS, (int64_t)items.count));
    journal_count(rw->journal, "kept-items", call->node);
}

static void raise_threshold(Rewriter *rw, Node *node)
{
    enum { OVERLAP = 3 };
    bool suppresses = node_is(node, OP_NonMaxSuppressionV2) || node_is(node, OP_NonMaxSuppressionV3) ||
                      node_is(node, OP_NonMaxSuppressionV4) || node_is(node, OP_NonMaxSuppressionV5);
    const Node *source = suppresses && node->data_count > OVERLAP ? node->inputs[OVERLAP].source : NULL;
    const Tensor *value = source && !node_is_fed(source) ? node_const_value(source) : NULL;
    if (!value || value->dtype != DT_F32 || value->count != 1 || !(tensor_double(value, 0) < 1)) return;
    float raised = nextafterf((float)tensor_double(value, 0), 1);
    Port threshold =
        build_const(rw, node, "threshold", tensor_splat(rw->graph->arena, DT_F32, value->shape, &raised));
    rewrite_set_input(rw, node, OVERLAP, threshold);
    rewrite_commit(rw, "threshold", node);
}

/* The loop starts once all that it reads from outside is there. */
static void wait_for_invariants(Rewriter *rw, Frame *frame)
{
    PortList sources = {0};
    FOR_EACH_ITEM(enter, frame->enters) {
        Port source = node_input(*enter, 0);
        if (node_is_constant_enter(*enter) && source.node->input_count &&
            scope_implies(frame->parent, frame->entry, port_scope(source)))
            VEC_PUSH(rw->scratch, &sources, control_of(rewrite_pivot(rw, source)));
    }
    if (!sources.count) return;
    Node *ready = build_node(rw, frame->enters.items[0], "ready",
                             (NodeSpec){OP_NoOp, {sources.items, sources.count}, NO_ATTRS});
    FOR_EACH_ITEM(enter, frame->enters)
        if (!node_is_constant_enter(*enter)) rewrite_add_control(rw, *enter, ready);
    journal_count(rw->journal, "loop-start", ready);
}

/* A loop's Merge runs in every iteration. */
static void tie_to_iteration(Rewriter *rw, Node *node)
{
    const Frame *frame = node->input_count ? node_input_frame(node) : NULL;
    if (!frame || !frame->is_regular || !frame->merges.count) return;
    FOR_EACH_INPUT(edge, node)
        if (!node_is_constant_enter(edge->source)) return;
    rewrite_add_control(rw, node, frame->merges.items[0]);
    journal_count(rw->journal, "loop-iteration", node);
}

static void adapt_frames(Rewriter *rw)
{
    FrameList frames = flow_frames(rw->graph);
    FOR_EACH_ITEM(frame, frames)
        if ((*frame)->is_regular) wait_for_invariants(rw, *frame);
    FOR_EACH_NODE(node, rw->graph) tie_to_iteration(rw, node);
}

static void adapt_graph(Rewriter rw, Graph *graph)
{
    rw.graph = graph;
    flow_update(graph);
    for (size_t i = 0, count = graph->nodes.count; i < count; i++)
        if (!node_is_removed(graph->nodes.items[i])) part_users(&rw, graph->nodes.items[i]);
    rewrite_discard(&rw);
    FOR_EACH_NODE(node, graph) {
        Call call;
        if (node_is(node, OP_TensorListReserve) && node->data_count == 2) give_length(&rw, node);
        raise_threshold(&rw, node);
        if (call_resolve(node, rw.scratch, &call)) return_items(&rw, &call);
    }
    flow_update(graph);
    adapt_frames(&rw);
    rewrite_finish(graph);
}

void finish_for_tfjs(Model *model, Journal *journal)
{
    Arena scratch = {0};
    Error ignored;
    Rewriter rw = {.journal = journal, .scratch = &scratch, .err = &ignored};
    journal_begin(journal, "tfjs", NULL);
    FunctionList callees_first = library_survey(model, &scratch);
    for (size_t i = 0; i < callees_first.count; i++)
        if (callees_first.items[i]->body && !callees_first.items[i]->is_recursive)
            adapt_graph(rw, callees_first.items[i]->body);
    adapt_graph(rw, model->graph);
    arena_free(&scratch);
}
