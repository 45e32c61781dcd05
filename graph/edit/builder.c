#include "graph/edit/builder.h"

#include "base/buffer.h"
#include "base/checked.h"
#include "graph/edit/rewriter_internal.h"
#include "graph/flow/speculation.h"
#include "graph/ir/function.h"
#include "graph/ir/raw_edit.h"

static const char *graph_label(Arena *arena, const Graph *graph)
{
    return graph->function ? str_format(arena, "function '%.*s'", STR_ARG(graph->function->name)).data
                           : "the top-level graph";
}

bool belongs_here(Rewriter *rw, const Node *node)
{
    if (node->graph == rw->graph && !node_is_removed(node)) return true;
    if (rw->status != ST_OK) return false;
    if (node_is_removed(node))
        rw->status = fail(rw->err, ST_BUG, "'%.*s' was used after it was removed", STR_ARG(node->name));
    else
        rw->status = fail(rw->err, ST_BUG, "'%.*s' of %s was used in %s", STR_ARG(node->name),
                          graph_label(rw->scratch, node->graph), graph_label(rw->scratch, rw->graph));
    return false;
}

AttrList complete_attrs(Rewriter *rw, const Op *op, NodeSpec spec)
{
    DType few[8];
    DType *types = spec.inputs.count <= 8 ? few : NEW_ARRAY(rw->scratch, DType, spec.inputs.count);
    size_t count = 0;
    for (size_t i = 0; i < spec.inputs.count; i++)
        if (spec.inputs.items[i].index != CONTROL_PORT) types[count++] = port_type(spec.inputs.items[i]);
    return infer_attrs(rw->graph->arena, op->signature, spec.attrs, types, count);
}

void link_inputs(Rewriter *rw, Node *node, Ports inputs)
{
    node_reserve_inputs(node, node->input_count + (int32_t)inputs.count);
    for (size_t i = 0; i < inputs.count; i++) {
        Port input = inputs.items[i];
        if (input.index == CONTROL_PORT)
            link_control(rw, node, input.node);
        else if (belongs_here(rw, input.node))
            node_add_input(node, input);
    }
}

void infer_node_facts(Node *node)
{
    const OpTable *table = node->graph->model->op_table;
    if (table) table->infer(node);
}

Node *add_new_node(Rewriter *rw, Str name, const Op *op, AttrList attrs, const NodeExtra *extra)
{
    Node *node = graph_add_node(rw->graph, graph_fresh_name(rw->graph, name), op, attrs);
    if (extra) node->extra = extra;
    node->flags |= NODE_NEW;
    journal_note(rw->journal, EVENT_ADDED, node);
    note_edit(rw, node);
    note_lost_use(rw, node);
    return node;
}

Port counter_in_body(const Frame *frame)
{
    for (const Edge *use = frame->counter ? frame->counter->uses : NULL; use; use = use->next_use) {
        const Node *user = use->user;
        bool is_plain = node_is_switch(user) && user->input_count == 2 && edge_index(use) == 0;
        if (is_plain && user->inputs[1].source == frame->loop_cond) return port_of(use->user, 1);
    }
    return (Port){0};
}

Node *loop_bound(const Frame *frame)
{
    enum { MAX_SEARCHED = 8 };
    const Node *tests[MAX_SEARCHED] = {frame->loop_cond};
    for (size_t next = 0, count = 1; next < count; next++) {
        if (tests[next]->data_count > 2) continue;
        FOR_EACH_DATA_INPUT(edge, tests[next]) {
            Node *source = edge->source;
            bool is_plain = !(source->flags & (NODE_AFTER_EFFECT | NODE_MUTABLE)) && !node_is_named(source);
            if (is_plain && node_is_constant_enter(source) && source->scope == frame->entry) return source;
            if (is_plain && node_has_plain_op(source) && count < MAX_SEARCHED) tests[count++] = source;
        }
    }
    return NULL;
}

/* TFLite and XLA turn a frame into a While, and refuse one whose body depends on a Merge other than through
 * its Switch. */
Node *frame_anchor(Rewriter *rw, const Node *beside)
{
    Frame *frame = node_input_frame(beside);
    if (!frame->parent) return NULL;
    bool in_body = frame->is_regular && beside->scope && scope_implies(frame, beside->scope, frame->body);
    if (in_body && frame->counter && node_is_loop_merge(frame->counter)) {
        Node *bound = loop_bound(frame);
        if (bound) return bound;
        Port counter = counter_in_body(frame);
        return counter.node ? rewrite_pivot(rw, counter) : frame->counter;
    }

    Node *anchor = beside->inputs[beside->input_count - 1].source;
    FOR_EACH_DATA_INPUT(edge, beside) {
        const Node *source = edge->source;
        if (node_is(source, OP_Const) && source->input_count > 0) return source->inputs[0].source;
        if (node_is_enter(anchor) && !node_is_enter(source)) anchor = edge->source;
    }
    return anchor;
}

Node *build_named_node(Rewriter *rw, Str name, const Node *placed_like, NodeSpec spec)
{
    const Op *op = model_builtin_op(rw->graph->model, spec.op);
    Node *node = add_new_node(rw, name, op, complete_attrs(rw, op, spec), NULL);
    node_set_device(node, placed_like->extra->device);
    link_inputs(rw, node, spec.inputs);
    flow_annotate(node);
    infer_node_facts(node);
    return node;
}

Node *build_node(Rewriter *rw, Node *beside, const char *hint, NodeSpec spec)
{
    Buffer name = {.arena = rw->scratch};
    buffer_add(&name, beside->name);
    buffer_add_char(&name, '/');
    buffer_add(&name, str_of(hint));

    Port anchor =
        control_of(spec.inputs.count == 0 && beside->graph == rw->graph ? frame_anchor(rw, beside) : NULL);
    if (anchor.node) spec.inputs = (Ports){&anchor, 1};
    return build_named_node(rw, buffer_str(&name), beside, spec);
}

Port build_const(Rewriter *rw, Node *beside, const char *hint, const Tensor *value)
{
    NodeSpec spec = {OP_Const, NO_PORTS, ATTRS(attr_of_tensor(rw->graph->arena, "value", value))};
    return port_of(build_node(rw, beside, hint, spec), 0);
}

Port build_int_vector(Rewriter *rw, Node *beside, const char *hint, DType type, const int64_t *values,
                      int count)
{
    Dim length = count;
    return build_const(rw, beside, hint, tensor_of_ints(rw->graph->arena, type, (Shape){1, &length}, values));
}

Port build_veil(Rewriter *rw, Node *beside, const char *hint, Port source, Shape declared)
{
    Arena *arena = rw->graph->arena;
    declared = shape_without_symbols(arena, declared);
    NodeSpec spec = {OP_PlaceholderWithDefault, PORTS(source),
                     ATTRS(model_dtype_attr(rw->graph->model, dtype_base(port_type(source))),
                           attr_of_shape(arena, "shape", declared), attr_of_bool(arena, HIDES_SHAPE, true))};
    return port_of(build_node(rw, beside, hint, spec), 0);
}

Node *add_bare_copy(Rewriter *rw, const Node *original, Str name)
{
    /* The copy is not where the original was, and may see other shapes. */
    AttrList attrs = attrs_without(rw->graph->arena, original->attrs, STR("_class"));
    attrs = attrs_without(rw->graph->arena, attrs, STR("_output_shapes"));
    Node *copy = add_new_node(rw, name, original->op, attrs, original->extra);
    copy->flags |= original->flags & NODE_ORIGIN;
    return copy;
}

Node *build_copy(Rewriter *rw, const Node *original, Str name, Ports inputs)
{
    Node *node = add_bare_copy(rw, original, name);
    link_inputs(rw, node, inputs);
    flow_annotate(node);
    infer_node_facts(node);
    return node;
}

void gate_like(Rewriter *rw, Node *built, const Node *original)
{
    Frame *frame = built->frame;
    if (!original->scope || frame != original->frame || scope_implies(frame, built->scope, original->scope))
        return;
    bool is_constant = true;
    FOR_EACH_DATA_INPUT(edge, built) is_constant &= port_value(edge_source(edge)) != NULL;
    if (node_is_harmless(built) || (is_constant && !(built->flags & NODE_FAILS))) return;
    for (int32_t i = original->input_count; i-- > 0;)
        if (!scope_implies(frame, built->scope, port_scope(node_input(original, i))))
            rewrite_depend(rw, built, node_input(original, i));
}
