/* Keeps a call's inputs, ports and attributes in step with its callees. */
#include "graph/edit/call_edit.h"

#include "graph/ir/raw_edit.h"
#include "proto/wire.h"

enum { NODE_FULL_TYPE = 7 };

static void set_operation(Rewriter *rw, Node *node, const Op *op, AttrList attrs)
{
    node_set_op(node, op, attrs);
    journal_note(rw->journal, EVENT_REWRITTEN, node);
}

void call_set_callee(Rewriter *rw, Call *call, size_t index, Function *callee)
{
    Node *node = call->node;
    const Attr *attr = call_attr_with_callee(call, index, callee);
    if (attr)
        rewrite_set_attr(rw, node, attr);
    else
        set_operation(rw, node, model_op(node->graph->model, callee->name), node->attrs);
    call->callees[index]->use_count--;
    callee->use_count++;
    call->callees[index] = callee;
}

void call_own_callees(Rewriter *rw, Call *call)
{
    for (size_t i = 0; i < call->callee_count; i++)
        if (!function_is_private(call->callees[i]))
            call_set_callee(rw, call, i, function_clone(call->callees[i]));
}

static void forget_full_type(Node *node)
{
    if (!node->extra->other_fields.size) return;
    Buffer kept = {.arena = node->graph->arena};
    WireField field;
    for (Str rest = node->extra->other_fields; wire_next(&rest, &field);)
        if (field.number != NODE_FULL_TYPE) buffer_add(&kept, field.whole);
    NodeExtra *extra = arena_copy(kept.arena, node->extra, 1, sizeof *extra);
    extra->other_fields = buffer_str(&kept);
    node->extra = extra;
}

const Attr *attr_of_parameter_types(Arena *arena, Str name, const ArgSignature *args, size_t count)
{
    DType *types = NEW_ARRAY(arena, DType, count);
    for (size_t i = 0; i < count; i++) types[i] = args[i].type;
    return attr_make_list(arena, name, ATTR_TYPE, types, count);
}

static AttrList with_types(Arena *arena, AttrList attrs, Str name, const ArgSignature *args, size_t count)
{
    return attrs_with(arena, attrs, attr_of_parameter_types(arena, name, args, count));
}

static AttrList with_signature(const Call *call, const Signature *signature, AttrList attrs)
{
    Arena *arena = call->node->graph->arena;
    if (call->kind == CALL_DIRECT) return attrs;
    if (call->kind == CALL_WHILE)
        return with_types(arena, attrs, STR("T"), signature->inputs, signature->input_count);
    attrs = with_types(arena, attrs, STR("Tin"), signature->inputs, signature->input_count);
    return with_types(arena, attrs, STR("Tout"), signature->outputs, signature->output_count);
}

/* `output_shapes` is a hint, but TensorFlow wants one entry for each output. */
static AttrList with_output_shapes(const Node *node, const Signature *signature, const bool *dropped,
                                   AttrList attrs)
{
    Arena *arena = node->graph->arena;
    const Attr *old = node_attr_list(node, "output_shapes", ATTR_SHAPE);
    if (!old->count) return attrs;
    Shape *shapes = NEW_ARRAY(arena, Shape, signature->output_count);
    for (size_t from = 0, to = 0; to < signature->output_count; from++) {
        bool existed = from < (size_t)node->output_count;
        if (existed && dropped && dropped[from]) continue;
        bool holds = existed && from < old->count &&
                     node_output_type(node, (int32_t)from) == signature->outputs[to].type;
        shapes[to++] = holds ? old->shapes[from] : SHAPE_UNKNOWN;
    }
    return attrs_with(arena, attrs,
                      attr_make_list(arena, old->name, ATTR_SHAPE, shapes, signature->output_count));
}

/* The positions of the resources that the call only reads. */
static AttrList with_read_only_inputs(const Call *call, const bool *dropped, AttrList attrs, Arena *scratch)
{
    const Attr *old = attrs_find(attrs, STR("_read_only_resource_inputs"));
    if (!old || old->kind != ATTR_INT) return attrs;
    const Signature *signature = call->callees[0]->signature;
    int32_t *moved_to = NEW_ARRAY(scratch, int32_t, call->argument_count);
    for (int32_t i = 0, kept = 0; i < call->argument_count; i++) {
        bool stays = !dropped || !dropped[i];
        moved_to[i] = stays && signature->inputs[kept].type == DT_RESOURCE ? kept : -1;
        kept += stays;
    }
    int64_t *positions = NEW_ARRAY(scratch, int64_t, old->count);
    size_t count = 0;
    for (size_t i = 0; i < old->count; i++) {
        if (old->ints[i] < call->first_argument) continue;
        int64_t argument = old->ints[i] - call->first_argument;
        if (argument < call->argument_count && moved_to[argument] >= 0)
            positions[count++] = moved_to[argument] + call->first_argument;
    }
    Arena *arena = call->node->graph->arena;
    return attrs_with(arena, attrs, attr_make_list(arena, old->name, ATTR_INT, positions, count));
}

/* Sets the attributes while the node still has its old ones, and `call` its old count of arguments. */
static void follow_signature(Rewriter *rw, Call *call, const bool *arguments, const bool *outputs)
{
    Node *node = call->node;
    Arena *arena = node->graph->arena;
    const Signature *signature = call->callees[call->kind == CALL_WHILE ? WHILE_BODY : 0]->signature;
    AttrList attrs = attrs_without(arena, node->attrs, STR("_output_shapes"));
    attrs = attrs_without(arena, attrs, STR("_num_original_outputs"));
    attrs = with_output_shapes(node, signature, outputs, attrs);
    attrs = with_read_only_inputs(call, arguments, attrs, rw->scratch);
    set_operation(rw, node, node->op, with_signature(call, signature, attrs));
    forget_full_type(node);
    node->facts = NULL;
    call->argument_count = (int32_t)signature->input_count;
}

void call_update_types(Rewriter *rw, Call *call)
{
    follow_signature(rw, call, NULL, NULL);
}

/* Returns the facts of the outputs that stay. */
static Fact *renumber_outputs(Rewriter *rw, Node *node, const bool *dropped)
{
    int32_t *moved_to = NEW_ARRAY(rw->scratch, int32_t, node->output_count);
    Fact *facts = node->facts;
    for (int32_t i = 0, kept = 0; i < node->output_count; i++) {
        if (dropped[i]) continue;
        if (facts) facts[kept] = facts[i];
        moved_to[i] = kept++;
    }
    VEC(Edge *) moved = {0};
    FOR_EACH_USE(use, node)
        if (!edge_is_control(use) && moved_to[use->port] != use->port) VEC_PUSH(rw->scratch, &moved, use);
    for (size_t i = 0; i < moved.count; i++)
        edge_set_source(moved.items[i], port_of(node, moved_to[moved.items[i]->port]));
    return facts;
}

static void set_inputs(Node *node, PortList inputs)
{
    node_clear_inputs(node);
    node_reserve_inputs(node, (int32_t)inputs.count);
    for (size_t i = 0; i < inputs.count; i++) node_add_input(node, inputs.items[i]);
}

void call_drop(Rewriter *rw, Call *call, const bool *arguments, const bool *outputs)
{
    Node *node = call->node;
    PortList kept = {0}, dropped = {0};
    FOR_EACH_INPUT(edge, node) {
        int32_t argument = edge_index(edge) - call->first_argument;
        bool goes = argument >= 0 && argument < call->argument_count && arguments[argument];
        PortList *list = goes ? &dropped : &kept;
        VEC_PUSH(rw->scratch, list, edge_source(edge));
    }
    Fact *facts = renumber_outputs(rw, node, outputs);
    follow_signature(rw, call, arguments, outputs);
    node->facts = facts;
    set_inputs(node, kept);
    for (size_t i = 0; i < dropped.count; i++) {
        rewrite_depend(rw, node, dropped.items[i]);
        VEC_PUSH(rw->scratch, &rw->orphans, dropped.items[i].node);
    }
}

void call_append(Rewriter *rw, Call *call, Ports arguments)
{
    follow_signature(rw, call, NULL, NULL);
    for (size_t i = 0; i < arguments.count; i++) node_add_input(call->node, arguments.items[i]);
    call->node->graph->model->op_table->infer(call->node);
}
