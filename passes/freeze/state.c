/* The variables that a model writes. They stay, with one node each, and start from what loading gave them. */
#include "base/buffer.h"
#include "passes/freeze/uses.h"
#include "passes/freeze/writes.h"

#define INITIALIZES_STATE "_initializes_state"

typedef struct Finder {
    Freezing *freezing;
    Rewriter rw;
    Map writers;
    Map by_identity, by_key; /* to the node that stays */
    StateList *state;
} Finder;

static Str saved_identity(Arena *arena, Origin origin)
{
    Buffer identity = {.arena = arena};
    buffer_add(&identity, origin.key);
    buffer_add_char(&identity, '\0');
    buffer_add(&identity, origin.slice);
    return buffer_str(&identity);
}

static void become_handle_to(Finder *finder, Node *node, Node *variable)
{
    OpCode op = node_is(variable, OP_VarHandleOp) ? OP_Identity : OP_RefIdentity;
    rewrite_overwrite(&finder->rw, node, (NodeSpec){op, PORTS(port_of(variable, 0)), NO_ATTRS});
    journal_count(finder->rw.journal, "state", node);
}

static Status keep_variable(Finder *finder, Node *node)
{
    Arena *scratch = finder->rw.scratch;
    Error *err = finder->rw.err;
    Variable variable = {node, node_attr_type(node, "dtype"),
                         .origin = plan_origin(finder->freezing->plan, node)};
    if (node->input_count) return fail(err, ST_INVALID, "it has inputs");
    if (variable.origin.kind == ORIGIN_FED) return fail(err, ST_INVALID, "its value is fed");
    TRY(variable_read_value(finder->freezing, &(Map){.arena = scratch}, &variable, err));
    plan_let_stay(finder->freezing->plan, node);
    node_mark_target(node);
    *map_slot(&finder->by_identity, resource_identity(scratch, node)) = node;
    if (variable.origin.kind == ORIGIN_SAVED)
        *map_slot(&finder->by_key, saved_identity(scratch, variable.origin)) = node;
    VEC_PUSH(node->graph->arena, finder->state, (StateVariable){node, .value = variable.value});
    return ST_OK;
}

static Status find(Finder *finder, const Map *stand_ins)
{
    Arena *scratch = finder->rw.scratch;
    FOR_EACH_NODE(node, finder->rw.graph) {
        if (!node_is_variable(node) || (stand_ins && map_get(stand_ins, node->name))) continue;
        Str identity = resource_identity(scratch, node);
        Node *first = map_get(&finder->by_identity, identity);
        Status status = !first && map_get(&finder->writers, identity) ? keep_variable(finder, node) : ST_OK;
        if (status != ST_OK)
            return error_wrap(finder->rw.err, status, "cannot keep the variable '%.*s'", STR_ARG(node->name));
        if (first) become_handle_to(finder, node, first);
    }
    FOR_EACH_NODE(node, finder->rw.graph) {
        if (!node_is_variable(node) || !stand_ins || !map_get(stand_ins, node->name)) continue;
        Node *kept =
            map_get(&finder->by_key, saved_identity(scratch, plan_origin(finder->freezing->plan, node)));
        if (kept) become_handle_to(finder, node, kept);
    }
    return finder->rw.status;
}

Status state_find(Model *model, Freezing *freezing, const Map *stand_ins, StateList *state, Journal *journal,
                  Error *err)
{
    Arena scratch = {0};
    Finder finder = {freezing,
                     {.graph = model->graph, .journal = journal, .scratch = &scratch, .err = err},
                     find_writers(model, freezing->plan, &scratch),
                     {.arena = &scratch},
                     {.arena = &scratch},
                     state};
    flow_update(model->graph);
    journal_begin(journal, "freeze", NULL);
    Status status = find(&finder, stand_ins);
    arena_free(&scratch);
    return status;
}

void state_add_initializers(Model *model, StateList state, Journal *journal)
{
    Arena *arena = &model->arena, scratch = {0};
    Error ignored;
    Rewriter rw = {.graph = model->graph, .journal = journal, .scratch = &scratch, .err = &ignored};
    flow_update(model->graph);
    journal_begin(journal, "freeze", NULL);
    FOR_EACH_ITEM(variable, state) {
        Node *node = variable->node;
        bool is_resource = node_is(node, OP_VarHandleOp);
        AttrList attrs = ATTRS(attr_of_bool(arena, INITIALIZES_STATE, true));
        /* A ref variable that declares no shape takes that of its first value. */
        if (!is_resource && !shape_is_known(node_declared_shape(node)))
            attrs = attrs_with(arena, attrs, attr_of_bool(arena, "validate_shape", false));
        Ports inputs = PORTS(port_of(node, 0), build_const(&rw, node, "initial", variable->value));
        variable->initializer =
            build_node(&rw, node, "initialize",
                       (NodeSpec){is_resource ? OP_AssignVariableOp : OP_Assign, inputs, attrs});
        node_mark_target(variable->initializer);
        rewrite_commit(&rw, "state", node);
    }
    arena_free(&scratch);
}

bool node_initializes_state(const Node *node)
{
    return (node_is(node, OP_AssignVariableOp) || node_is(node, OP_Assign)) &&
           node_attr_bool(node, INITIALIZES_STATE);
}
