/* Passes a variable's value along edges, in place of its handle. The nodes are taken in one order that
 * respects every edge, and each sees what the last write before it left. Where the graph orders two accesses,
 * that is the only result that TensorFlow can give, and elsewhere it is one of them. Writes come as late as
 * they can. */
#include <stdlib.h>

#include "base/checked.h"
#include "graph/edit/call_edit.h"
#include "graph/flow/order.h"
#include "passes/freeze.h"
#include "passes/handles.h"

enum { MAX_CALL_DEPTH = 64, COPIES_PER_FUNCTION = 16 };

/* A variable, as one graph sees it. */
typedef struct Cell {
    Str name;
    DType dtype;
    const Node *source; /* the variable's node, or the argument */
    Port value;
    bool is_written;
    const Node *last_call; /* that it was passed to */
} Cell;

typedef struct Turn {
    Node *node;
    Call *call;             /* or NULL */
    uint32_t writes_before; /* on the longest path to it, itself included */
} Turn;

typedef struct Threader {
    Rewriter rw;
    Map cells; /* by port */
    int depth;
    size_t *copies_left;
    VEC(Turn) turns;
} Threader;

static int compare_turns(const void *left, const void *right)
{
    const Turn *a = left, *b = right;
    if (a->writes_before != b->writes_before) return a->writes_before < b->writes_before ? -1 : 1;
    return a->node->position < b->node->position ? -1 : 1;
}

/* Before any type changes, since calls no longer resolve then. */
static void plan_turns(Threader *t)
{
    flow_update(t->rw.graph);
    NodeList order = graph_order(t->rw.graph);
    for (size_t i = 0; i < order.count; i++) {
        Node *node = order.items[i];
        Call call;
        int64_t before = 0;
        FOR_EACH_INPUT(edge, node)
            if (edge->source->position < i)
                before = max_i64(before, t->turns.items[edge->source->position].writes_before);
        node->facts = NULL;
        VEC_PUSH(t->rw.scratch, &t->turns,
                 (Turn){node,
                        call_resolve(node, t->rw.scratch, &call)
                            ? arena_copy(t->rw.scratch, &call, 1, sizeof call)
                            : NULL,
                        (uint32_t)before + (node_effect(node) == EFFECT_OBSERVABLE)});
    }
    if (order.count) qsort(t->turns.items, order.count, sizeof(Turn), compare_turns);
}

static Status thread_graph(Threader *t);

static Cell **cell_slot(Threader *t, Port port)
{
    const int64_t key[] = {port.node->id, port.index};
    return (Cell **)map_slot_copying(&t->cells, (Str){(const char *)key, sizeof key});
}

static Cell *cell_of(const Threader *t, Port port)
{
    const int64_t key[] = {port.node->id, port.index};
    return port_is_fed(port) ? NULL : map_get(&t->cells, (Str){(const char *)key, sizeof key});
}

static Status refuse(const Threader *t, const Cell *cell, const Node *node, const char *why)
{
    return fail(
        t->rw.err, ST_INVALID,
        "cannot make the variable '%.*s' explicit: '%.*s' (%.*s) %s; --state=keep leaves it a variable",
        STR_ARG(cell->name), STR_ARG(node->name), STR_ARG(node->op->name), why);
}

/* The node still waits for whatever passed the handle on. */
static void take_value(Threader *t, Node *node, int32_t index, const Cell *cell)
{
    Node *carrier = node->inputs[index].source;
    rewrite_move_use(&t->rw, &node->inputs[index], cell->value);
    if (carrier != cell->source && carrier != cell->value.node && !node_is_merge(node))
        rewrite_add_control(&t->rw, node, carrier);
}

static Status note_write(const Threader *t, Cell *cell, Port value)
{
    const Scope *scope = value.node->scope;
    if (value.node->frame->parent || (scope && scope->parent))
        return refuse(t, cell, value.node, "writes it behind a Switch, which --set may decide");
    cell->value = value;
    cell->is_written = true;
    return ST_OK;
}

typedef enum WriteForm { WRITE_WHOLE, WRITE_SAME_INPUTS, WRITE_ROWS } WriteForm;

typedef struct Write {
    OpCode op, pure;
    WriteForm form;
} Write;

static const Write *find_write(const Node *node)
{
    static const Write writes[] = {
        {OP_AssignVariableOp, OP_Identity, WRITE_WHOLE},
        {OP_Assign, OP_Identity, WRITE_WHOLE},
        {OP_AssignAddVariableOp, OP_AddV2, WRITE_SAME_INPUTS},
        {OP_AssignAdd, OP_AddV2, WRITE_SAME_INPUTS},
        {OP_AssignSubVariableOp, OP_Sub, WRITE_SAME_INPUTS},
        {OP_AssignSub, OP_Sub, WRITE_SAME_INPUTS},
        {OP_ResourceStridedSliceAssign, OP_TensorStridedSliceUpdate, WRITE_SAME_INPUTS},
        {OP_StridedSliceAssign, OP_TensorStridedSliceUpdate, WRITE_SAME_INPUTS},
        {OP_ResourceScatterNdUpdate, OP_TensorScatterUpdate, WRITE_SAME_INPUTS},
        {OP_ScatterNdUpdate, OP_TensorScatterUpdate, WRITE_SAME_INPUTS},
        {OP_ResourceScatterNdAdd, OP_TensorScatterAdd, WRITE_SAME_INPUTS},
        {OP_ScatterNdAdd, OP_TensorScatterAdd, WRITE_SAME_INPUTS},
        {OP_ResourceScatterNdSub, OP_TensorScatterSub, WRITE_SAME_INPUTS},
        {OP_ScatterNdSub, OP_TensorScatterSub, WRITE_SAME_INPUTS},
        {OP_ResourceScatterUpdate, OP_TensorScatterUpdate, WRITE_ROWS},
        {OP_ScatterUpdate, OP_TensorScatterUpdate, WRITE_ROWS},
        {OP_ResourceScatterAdd, OP_TensorScatterAdd, WRITE_ROWS},
        {OP_ScatterAdd, OP_TensorScatterAdd, WRITE_ROWS},
        {OP_ResourceScatterSub, OP_TensorScatterSub, WRITE_ROWS},
        {OP_ScatterSub, OP_TensorScatterSub, WRITE_ROWS},
    };
    for (size_t i = 0; i < COUNT(writes); i++)
        if (node_is(node, writes[i].op)) return &writes[i];
    return NULL;
}

/* These ops take indices without a last axis, and may take one number for all the rows. */
static void restate_rows(Rewriter *rw, Node *node, Port *inputs)
{
    Arena *arena = rw->graph->arena;
    Port last = build_const(rw, node, "axis", tensor_scalar_int(arena, DT_I32, -1));
    inputs[1] = port_of(
        build_node(rw, node, "indices", (NodeSpec){OP_ExpandDims, PORTS(inputs[1], last), NO_ATTRS}), 0);
    Node *rows = build_node(rw, node, "rows", (NodeSpec){OP_GatherNd, PORTS(inputs[0], inputs[1]), NO_ATTRS});
    Node *shape = build_node(
        rw, node, "shape",
        (NodeSpec){OP_Shape, PORTS(port_of(rows, 0)), ATTRS(attr_of_type(arena, "out_type", DT_I32))});
    inputs[2] = port_of(build_node(rw, node, "updates",
                                   (NodeSpec){OP_BroadcastTo, PORTS(inputs[2], port_of(shape, 0)), NO_ATTRS}),
                        0);
}

static Status thread_write(Threader *t, Node *node, Cell *cell, const Write *write)
{
    Rewriter *rw = &t->rw;
    TRY(note_write(t, cell, port_of(node, 0)));
    PortList inputs = {0};
    FOR_EACH_DATA_INPUT(edge, node)
        if (write->form != WRITE_WHOLE || edge_index(edge) > 0)
            VEC_PUSH(rw->scratch, &inputs, edge_source(edge));
    if (write->form == WRITE_ROWS && inputs.count == 3) restate_rows(rw, node, inputs.items);
    AttrList attrs = NO_ATTRS;
    for (size_t i = 0; i < node->attrs.count; i++)
        if (str_ends_with(node->attrs.items[i]->name, STR("_mask")))
            attrs = attrs_with(rw->graph->arena, attrs, node->attrs.items[i]);
    if (node->output_count) *cell_slot(t, port_of(node, 0)) = cell;
    rewrite_overwrite(rw, node, (NodeSpec){write->pure, {inputs.items, inputs.count}, attrs});
    return ST_OK;
}

// NOLINTBEGIN(misc-no-recursion): bounded by MAX_CALL_DEPTH

/* `inner` gets a cell for each argument that has one in `outer`. */
static Status thread_callee(const Threader *t, const Call *call, size_t index, Function *copy,
                            Cell *const *outer, Cell *inner)
{
    Threader callee = {t->rw, {.arena = t->rw.scratch}, t->depth + 1, .copies_left = t->copies_left};
    callee.rw.graph = copy->body;
    callee.rw.orphans = (NodeList){0};
    plan_turns(&callee);
    for (size_t i = 0; i < copy->args.count; i++) {
        if (!outer[i]) continue;
        inner[i] = (Cell){outer[i]->name, outer[i]->dtype, copy->args.items[i],
                          .value = port_of(copy->args.items[i], 0)};
        *cell_slot(&callee, inner[i].value) = &inner[i];
        function_retype_argument(copy, i, outer[i]->dtype);
    }
    TRY(thread_graph(&callee));
    for (size_t i = 0; i < copy->results.count; i++) {
        Node *result = copy->results.items[i];
        const Cell *returned = cell_of(&callee, node_input(result, 0));
        const Cell *carried = call->kind == CALL_WHILE && index == WHILE_BODY && outer[i] ? &inner[i] : NULL;
        if (returned != carried)
            return refuse(t, returned ? returned : carried, call->node, "returns or swaps its handle");
        if (!carried) continue;
        rewrite_move_use(&callee.rw, &result->inputs[0], carried->value);
        function_retype_result(copy, i, carried->dtype);
    }
    return callee.rw.status;
}

static Status pass_cells(Threader *t, const Call *call, Cell *const *outer, const Cell *any)
{
    if (call->first_argument && outer[-1]) return refuse(t, any, call->node, "tests its handle");
    if (t->depth == MAX_CALL_DEPTH || *t->copies_left < call->callee_count)
        return refuse(t, any, call->node, "takes it into recursive or too many calls");
    *t->copies_left -= call->callee_count;
    for (int32_t i = 0; i < call->argument_count; i++) {
        if (outer[i] && outer[i]->last_call == call->node)
            return refuse(t, outer[i], call->node, "takes it twice");
        if (outer[i]) outer[i]->last_call = call->node;
    }
    return ST_OK;
}

/* A loop carries the value as it did the handle. Any other call gets a further result for it. */
static Status thread_call(Threader *t, Call *call, Cell *const *outer, const Cell *any)
{
    Arena *scratch = t->rw.scratch;
    TRY(pass_cells(t, call, outer, any));
    size_t count = (size_t)call->argument_count;
    Cell *inner = NEW_ARRAY(scratch, Cell, count * call->callee_count);
    Function **copies = NEW_ARRAY(scratch, Function *, call->callee_count);
    for (size_t k = 0; k < call->callee_count; k++) {
        copies[k] = function_clone(call->callees[k]);
        TRY(thread_callee(t, call, k, copies[k], outer, inner + k * count));
    }
    for (size_t i = 0; i < count; i++) {
        bool is_written = false;
        for (size_t k = 0; k < call->callee_count; k++) is_written |= inner[k * count + i].is_written;
        Port output =
            port_of(call->node, call->kind == CALL_WHILE ? (int32_t)i : (int32_t)copies[0]->results.count);
        if (outer[i] && call->kind == CALL_WHILE) *cell_slot(t, output) = outer[i];
        if (!is_written) continue;
        if (call->kind == CALL_WHILE && inner[WHILE_COND * count + i].is_written)
            return refuse(t, outer[i], call->node, "writes it in its condition");
        for (size_t k = 0; k < call->callee_count && call->kind != CALL_WHILE; k++)
            function_add_result(copies[k], STR("state"), inner[k * count + i].value);
        TRY(note_write(t, outer[i], output));
    }
    for (size_t k = 0; k < call->callee_count; k++) {
        function_update_signature(copies[k]);
        rewrite_finish(copies[k]->body);
        call_set_callee(&t->rw, call, k, copies[k]);
    }
    call_update_types(&t->rw, call);
    return ST_OK;
}

/* An Identity of a ref shares the variable's buffer, so its users see later writes too. */
static void thread_identity(Threader *t, Node *node, Cell *const *cells)
{
    PortList inputs = {0};
    FOR_EACH_DATA_INPUT(edge, node) {
        *cell_slot(t, port_of(node, edge_index(edge))) = cells[edge_index(edge)];
        VEC_PUSH(t->rw.scratch, &inputs, edge_source(edge));
    }
    OpCode op = node_is(node, OP_IdentityN) ? OP_IdentityN : OP_Identity;
    rewrite_overwrite(&t->rw, node, (NodeSpec){op, {inputs.items, inputs.count}, NO_ATTRS});
}

static Status thread_node(Threader *t, Node *node, Call *call)
{
    Cell **cells = NULL, *handle = NULL;
    FOR_EACH_DATA_INPUT(edge, node) {
        Cell *cell = cell_of(t, edge_source(edge));
        if (!cell) continue;
        if (!cells) cells = NEW_ARRAY(t->rw.scratch, Cell *, node->data_count);
        cells[edge_index(edge)] = cell;
        DType taken_as = node_input_type(node, edge_index(edge));
        if (taken_as == DT_RESOURCE || taken_as == DT_INVALID || dtype_is_ref(taken_as)) handle = cell;
    }
    if (!cells) return ST_OK;
    DType stated = handle && !call ? node_attr_type(node, "dtype") : DT_INVALID;
    if (stated != DT_INVALID && stated != handle->dtype)
        return refuse(t, handle, node, "states another type for it");
    bool is_call = handle && call;
    for (int32_t i = 0; i < node->data_count; i++) {
        if (cells[i]) take_value(t, node, i, cells[i]);
        if (is_call && node_input_type(node, i) != DT_RESOURCE) cells[i] = NULL;
    }
    if (handle) drop_handle_hints(&t->rw, node);
    const Write *write = find_write(node);
    if (node_is(node, OP_Identity) || node_is(node, OP_RefIdentity) ||
        (handle && node_is(node, OP_IdentityN)))
        thread_identity(t, node, cells);
    else if (is_call)
        return thread_call(t, call, cells + call->first_argument, handle);
    else if (handle && handle == cells[0] && write &&
             node->data_count == (int32_t)node->op->signature->input_count)
        return thread_write(t, node, handle, write);
    else if (handle && handle == cells[0] && only_reads_handle(node) &&
             node->data_count == (int32_t)node->op->signature->input_count)
        read_from_value(&t->rw, node);
    else if (handle)
        return refuse(t, handle, node, "takes its handle, and has no form that takes a value");
    return ST_OK;
}

static Status thread_graph(Threader *t)
{
    FOR_EACH_ITEM(turn, t->turns)
        if (!t->rw.graph->function || !node_is(turn->node, OP__Retval))
            TRY(thread_node(t, turn->node, turn->call));
    return t->rw.status;
}

// NOLINTEND(misc-no-recursion)

static void become_input(Rewriter *rw, StateVariable *variable)
{
    Arena *arena = rw->graph->arena;
    Node *node = variable->node;
    AttrList attrs = ATTRS(attr_of_type(arena, "dtype", variable->value->dtype),
                           attr_of_shape(arena, "shape", node_declared_shape(node)));
    variable->initial = build_const(rw, node, "initial", variable->value).node;
    rewrite_overwrite(rw, node,
                      (NodeSpec){OP_PlaceholderWithDefault, PORTS(port_of(variable->initial, 0)), attrs});
}

static Status thread_model(Threader *t, StateList state)
{
    Rewriter *rw = &t->rw;
    Cell *cells = NEW_ARRAY(rw->scratch, Cell, state.count);
    plan_turns(t);
    for (size_t i = 0; i < state.count; i++) {
        Node *node = state.items[i].node;
        cells[i] = (Cell){node->name, state.items[i].value->dtype, node, .value = port_of(node, 0)};
        *cell_slot(t, cells[i].value) = &cells[i];
        become_input(rw, &state.items[i]);
    }
    TRY(thread_graph(t));
    for (size_t i = 0; i < state.count; i++) {
        Node *input = state.items[i].node;
        Str name = str_format(rw->scratch, "%.*s_next", (int)input->name.size, input->name.data);
        state.items[i].next =
            build_named_node(rw, name, input, (NodeSpec){OP_Identity, PORTS(cells[i].value), NO_ATTRS});
        node_mark_fetched(state.items[i].next, 0);
        node_mark_fed(input, 0);
    }
    rewrite_commit(rw, "explicit-state", state.items[0].node);
    rewrite_finish(rw->graph);
    return rw->status;
}

Status state_make_explicit(Model *model, StateList state, Journal *journal, Error *err)
{
    if (!state.count) return ST_OK;
    Arena scratch = {0};
    size_t copies_left = COPIES_PER_FUNCTION * model->functions.count;
    Threader threader = {{.graph = model->graph, .journal = journal, .scratch = &scratch, .err = err},
                         {.arena = &scratch},
                         .copies_left = &copies_left};
    journal_begin(journal, "freeze", NULL);
    Status status = thread_model(&threader, state);
    arena_free(&scratch);
    return status;
}
