/* Sound if nothing writes a variable: its handle can then carry its value instead, and each read is a copy.
 * Functions that take a handle are copied with the new types, so other callers keep the old ones. */
#include "graph/edit/call_edit.h"
#include "passes/freeze/uses.h"
#include "passes/handles.h"

/* Several variables may stand for one tensor of the checkpoint, which is then read and counted once. */
static Status read_saved_once(Freezing *freezing, Map *saved, Variable *variable, bool *is_new, Error *err)
{
    const Origin *origin = &variable->origin;
    const Tensor **known = origin->slice.size ? NULL : (const Tensor **)map_slot(saved, origin->key);
    *is_new = !known || !*known;
    if (*is_new)
        TRY(freezing->read_saved(freezing->context, origin->key, origin->slice, &variable->value, err));
    if (known) variable->value = *known = *is_new ? variable->value : *known;
    return ST_OK;
}

Status variable_read_value(Freezing *freezing, Map *saved, Variable *variable, Error *err)
{
    const Origin *origin = &variable->origin;
    Arena *arena = variable->node->graph->arena;
    bool is_new = true;
    switch (origin->kind) {
    case ORIGIN_NONE: return fail(err, ST_INVALID, "loading the model gives it no value");
    case ORIGIN_UNCLEAR:
        return fail(err, ST_INVALID, "the restore op does not take it straight from the checkpoint");
    case ORIGIN_FED:
        freezing->variable_count++;
        return node_is_removed(origin->source.node) ? fail(err, ST_INVALID, "its value is fed") : ST_OK;
    case ORIGIN_CONSTANT: variable->value = origin->value; break;
    case ORIGIN_SAVED: TRY(read_saved_once(freezing, saved, variable, &is_new, err)); break;
    }
    Shape declared = node_declared_shape(variable->node), both;
    if (origin->is_reshaped && shape_count(declared) == variable->value->count)
        variable->value = tensor_reshaped(arena, variable->value, declared);
    if (variable->value->dtype != variable->dtype ||
        !shape_unify(arena, declared, variable->value->shape, &both))
        return fail(err, ST_INVALID, "it is %s%s, but the checkpoint holds %s%s", dtype_name(variable->dtype),
                    shape_text(arena, declared), dtype_name(variable->value->dtype),
                    shape_text(arena, variable->value->shape));
    freezing->variable_count += is_new;
    freezing->bytes += is_new ? (size_t)tensor_bytes(variable->value) : 0;
    return ST_OK;
}

/* Every op that forwards a handle has its type in T, which for IdentityN is a list. */
static void retype(Rewriter *rw, Node *node, Variable *const *inputs)
{
    Arena *arena = rw->graph->arena;
    const Attr *old = node_find_attr(node, STR("T"));
    DType *types = arena_copy(rw->scratch, old->types, old->count, sizeof(DType));
    for (int32_t i = 0; i < node->data_count; i++)
        if (inputs[i]) types[old->is_list ? i : 0] = inputs[i]->dtype;
    rewrite_set_attr(rw, node,
                     old->is_list ? attr_make_list(arena, old->name, ATTR_TYPE, types, old->count)
                                  : attr_make(arena, old->name, ATTR_TYPE, types));
}

static void freeze_forwarder(Rewriter *rw, Node *node, const Use *use)
{
    if (str_starts_with(node->op->name, STR("Ref")))
        rewrite_relabel(rw, node, model_op(rw->graph->model, str_drop(node->op->name, strlen("Ref"))),
                        node->attrs);
    else if (!node_is(node, OP__Arg))
        retype(rw, node, use->inputs);
}

static void freeze_call(Rewriter *rw, Node *node, const Use *use)
{
    Call call = use->call;
    call.node = node;
    for (size_t i = 0; i < call.callee_count; i++)
        if (use->callees[i]->frozen) call_set_callee(rw, &call, i, use->callees[i]->frozen);
    call_update_types(rw, &call);
}

static void freeze_source(Rewriter *rw, Node *node, const Variable *variable)
{
    Arena *arena = rw->graph->arena;
    if (!variable->value) {
        rewrite_overwrite(rw, node, (NodeSpec){OP_Identity, PORTS(variable->origin.source), NO_ATTRS});
        return;
    }
    rewrite_overwrite(rw, node,
                      (NodeSpec){OP_Const, NO_PORTS,
                                 ATTRS(attr_of_type(arena, "dtype", variable->dtype),
                                       attr_of_tensor(arena, "value", variable->value))});
}

static void freeze_initializer(Rewriter *rw, Node *node)
{
    if (node->output_count)
        rewrite_replace(rw, node, (NodeSpec){OP_Identity, PORTS(node_input(node, 0)), NO_ATTRS});
    else
        rewrite_replace(rw, node, (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS});
}

static Function *retyped_copy(const Body *body)
{
    Function *copy = function_clone(body->graph->function);
    for (size_t i = 0; i < copy->args.count; i++)
        if (body->arguments[i]) function_retype_argument(copy, i, body->arguments[i]->dtype);
    for (size_t i = 0; i < copy->results.count; i++)
        if (body->results[i]) function_retype_result(copy, i, body->results[i]->dtype);
    function_update_signature(copy);
    return copy;
}

static Status freeze_body(Body *body, Rewriter rw)
{
    static const char *const rules[] = {[USE_SOURCE] = "variable",
                                        [USE_FORWARD] = "handle",
                                        [USE_READ] = "read",
                                        [USE_CALL] = "call",
                                        [USE_INITIALIZER] = "initializer"};
    if (!body->uses.count) return ST_OK;
    if (body->graph->function) body->frozen = retyped_copy(body);
    rw.graph = body->frozen ? body->frozen->body : body->graph;
    flow_update(rw.graph);
    FOR_EACH_NODE(node, rw.graph) node->facts = NULL;

    for (const Use *use = body->uses.items; use < body->uses.items + body->uses.count; use++) {
        Node *node = graph_find(rw.graph, use->node->name);
        if (!node) continue;
        switch (use->kind) {
        case USE_SOURCE: freeze_source(&rw, node, use->outputs[0]); break;
        case USE_FORWARD: freeze_forwarder(&rw, node, use); break;
        case USE_READ: read_from_value(&rw, node); break;
        case USE_CALL: freeze_call(&rw, node, use); break;
        case USE_INITIALIZER: freeze_initializer(&rw, node); break;
        }
        drop_handle_hints(&rw, node);
        rewrite_commit(&rw, rules[use->kind], node);
    }
    rewrite_finish(rw.graph);
    return rw.status;
}

static Status freeze(Model *model, Freezing *freezing, Journal *journal, Arena *scratch, Error *err)
{
    VariableUses found = {0};
    Status status = find_variable_uses(model, freezing->plan, &found, scratch, err);
    freezing->culprit = found.refused;
    TRY(status);
    Map saved = {.arena = scratch};
    freezing->variable_count = freezing->bytes = 0;
    for (size_t i = 0; i < found.variables.count; i++) {
        Variable *variable = found.variables.items[i];
        freezing->culprit = variable->node;
        status = variable_read_value(freezing, &saved, variable, err);
        if (status != ST_OK)
            return error_wrap(err, status, "cannot freeze the variable '%.*s'",
                              STR_ARG(variable->node->name));
    }
    journal_begin(journal, "freeze", NULL);
    for (size_t i = 0; i < found.bodies.count; i++)
        TRY(freeze_body(found.bodies.items[i],
                        (Rewriter){.journal = journal, .scratch = scratch, .err = err}));
    return ST_OK;
}

Status freeze_variables(Model *model, Freezing *freezing, Journal *journal, Error *err)
{
    Arena scratch = {0};
    Status status = freeze(model, freezing, journal, &scratch, err);
    arena_free(&scratch);
    return status;
}
