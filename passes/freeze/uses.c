/* Follows every variable to its uses, and refuses any that is not known to be a read. */
#include "passes/freeze/uses.h"

#include "base/buffer.h"
#include "graph/flow/order.h"
#include "passes/handles.h"

enum { MAX_CALL_DEPTH = 256, BODIES_PER_FUNCTION = 16 };

typedef struct Search {
    const LoadPlan *plan;
    VariableUses *found;
    Map bodies; /* a function and the types of its arguments, to a Body */
    size_t bodies_left;
    int depth;
    Arena *arena;
    Error *err;
} Search;

/* The search of one body. */
typedef struct Visit {
    Search *search;
    Body *body;
    Variable ***held; /* by node id, then by output */
} Visit;

static Status visit_body(Search *search, Body *body);

static Status refuse(const Search *search, const Variable *variable, const char *verb, const Node *node)
{
    const Function *function = node->graph->function;
    search->found->refused = variable->node;
    Str place =
        function ? str_format(search->arena, " in function '%.*s'", STR_ARG(function->name)) : STR("");
    return fail(search->err, ST_DECLINED, "cannot freeze the variable '%.*s': '%.*s' (%.*s)%.*s %s",
                STR_ARG(variable->node->name), STR_ARG(node->name), STR_ARG(node->op->name), STR_ARG(place),
                verb);
}

static Variable *held_input(const Visit *visit, const Node *node, int32_t index)
{
    Port port = node_input(node, index);
    Variable **outputs = visit->held[port.node->id];
    if (!outputs || port.index >= port.node->output_count) return NULL;
    /* A ref that feeds a plain input is read there, and a constant can feed that just as well. */
    bool is_plain_read =
        dtype_is_ref(port_type(port)) && node->op->signature && !dtype_is_ref(node_input_type(node, index));
    return is_plain_read ? NULL : outputs[port.index];
}

static bool same_type(const Variable *a, const Variable *b)
{
    return a && b ? a->dtype == b->dtype : a == b;
}

static Variable *first_of(Variable *const *variables, int32_t count)
{
    for (int32_t i = 0; i < count; i++)
        if (variables[i]) return variables[i];
    return NULL;
}

static Status require_same(const Search *search, const Variable *a, const Variable *b, const Node *node)
{
    return same_type(a, b) ? ST_OK : refuse(search, a ? a : b, "mixes its handle with another kind", node);
}

// NOLINTBEGIN(misc-no-recursion): bounded by MAX_CALL_DEPTH

/* Gives NULL for a callee that is too deep, or is being visited. */
static Status find_body(Search *search, Function *function, Variable **arguments, Body **body)
{
    Buffer key = {.arena = search->arena};
    for (size_t i = 0; i < function->args.count; i++)
        buffer_printf(&key, "%d,", arguments[i] ? (int)arguments[i]->dtype : 0);
    buffer_add(&key, function->name);
    void **slot = map_slot(&search->bodies, buffer_str(&key));
    *body = *slot;
    if (*body && !(*body)->is_complete) *body = NULL;
    if (*slot || search->depth == MAX_CALL_DEPTH || !search->bodies_left) return ST_OK;

    search->bodies_left--;
    *slot = *body = NEW(search->arena, Body);
    **body = (Body){function->body, arguments,
                    .results = NEW_ARRAY(search->arena, Variable *, function->results.count)};
    search->depth++;
    TRY(visit_body(search, *body));
    search->depth--;
    return ST_OK;
}

/* Leaves `use->callees` NULL if the call needs no change. */
static Status visit_call(Search *search, const Call *call, Use *use)
{
    Node *node = call->node;
    Variable **arguments = use->inputs + call->first_argument;
    const Variable *passed = first_of(use->inputs, node->data_count);
    if (call->first_argument && use->inputs[0]) return refuse(search, passed, "tests its handle", node);

    Body **callees = NEW_ARRAY(search->arena, Body *, call->callee_count);
    for (size_t i = 0; i < call->callee_count; i++) {
        TRY(find_body(search, call->callees[i], arguments, &callees[i]));
        if (!callees[i])
            return passed ? refuse(search, passed, "takes it into recursive or too many calls", node) : ST_OK;
    }
    Variable **results = call->kind == CALL_WHILE ? arguments : callees[0]->results;
    for (size_t i = 0; i < call->callee_count; i++) {
        if (callees[i]->uses.count) use->callees = callees;
        for (int32_t k = 0; callee_gives_outputs(call, i) && k < node->output_count; k++)
            TRY(require_same(search, results[k], callees[i]->results[k], node));
    }
    use->outputs = results;
    use->call = *call;
    return ST_OK;
}

static Status visit_source(Search *search, Use *use)
{
    Variable *variable = NEW(search->arena, Variable);
    *variable = (Variable){use->node, node_attr_type(use->node, "dtype"),
                           .origin = plan_origin(search->plan, use->node)};
    if (use->node->data_count) return refuse(search, variable, "has inputs", use->node);
    if (variable->origin.kind == ORIGIN_FED && use->node->graph->function)
        return refuse(search, variable, "needs an asset's path", use->node);
    VEC_PUSH(search->arena, &search->found->variables, variable);
    use->kind = USE_SOURCE;
    use->outputs = arena_copy(search->arena, &variable, 1, sizeof(Variable *));
    return ST_OK;
}

static bool is_known_to_write(const Node *node)
{
    static const char *const families[] = {"Assign",
                                           "Apply",
                                           "SparseApply",
                                           "Scatter",
                                           "ResourceApply",
                                           "ResourceSparseApply",
                                           "ResourceScatter",
                                           "CountUpTo",
                                           "ResourceCountUpTo",
                                           "ResourceStridedSliceAssign",
                                           "StridedSliceAssign",
                                           "Rng",
                                           "Stateful"};
    for (size_t i = 0; i < COUNT(families) && node_call_kind(node) == CALL_NONE; i++)
        if (str_starts_with(node->op->name, str_of(families[i]))) return true;
    return false;
}

/* For a node, not a call, of which some input is a handle. */
static Status classify(Visit *visit, Use *use)
{
    Search *search = visit->search;
    Node *node = use->node;
    Variable *variable = first_of(use->inputs, node->data_count);
    Error ignored;
    bool is_sound = node->op->signature && node_check_signature(node, &ignored) == ST_OK;
    bool is_first_only = is_sound && !first_of(use->inputs + 1, node->data_count - 1);
    use->kind = USE_FORWARD;
    if (is_sound && node_is(node, OP_IdentityN)) {
        use->outputs = use->inputs;
    } else if ((is_sound && node_is_merge(node)) || (is_first_only && forwards_handle(node))) {
        use->outputs = NEW_ARRAY(search->arena, Variable *, node->output_count);
        for (int32_t i = 0; i < (node_is_merge(node) ? 1 : node->output_count); i++)
            use->outputs[i] = variable;
    } else if (is_first_only && only_reads_handle(node)) {
        use->kind = USE_READ;
        DType read_as = node_attr_type(node, "dtype");
        if (read_as != DT_INVALID && read_as != variable->dtype)
            return refuse(search, variable, "reads it as another type", node);
    } else if (variable->origin.initializer == node) {
        use->kind = USE_INITIALIZER;
    } else {
        return refuse(search, variable,
                      is_known_to_write(node) ? "writes it" : "takes its handle, and may write it", node);
    }
    return ST_OK;
}

/* A table or the like that the checkpoint fills would be left empty. */
static Status check_other_resource(const Search *search, const Node *node)
{
    bool is_resource = node_find_attr(node, STR("shared_name")) ||
                       (node->output_count > 0 && node_output_type(node, 0) == DT_RESOURCE);
    if (!is_resource || node_is(node, OP__Arg)) return ST_OK;
    Origin origin = plan_origin(search->plan, node);
    if (origin.kind == ORIGIN_NONE || origin.stays) return ST_OK;
    return fail(search->err, ST_DECLINED,
                "cannot freeze '%.*s' (%.*s): the checkpoint restores it, but it is no variable",
                STR_ARG(node->name), STR_ARG(node->op->name));
}

static Status visit_node(Visit *visit, Node *node)
{
    Search *search = visit->search;
    Use use = {.node = node};
    bool has_handle = false;
    for (int32_t i = 0; i < node->data_count && !has_handle; i++) has_handle = held_input(visit, node, i);
    Call call;
    bool is_call = call_resolve(node, search->arena, &call);
    if (has_handle || is_call) use.inputs = NEW_ARRAY(search->arena, Variable *, node->data_count);
    for (int32_t i = 0; has_handle && i < node->data_count; i++) use.inputs[i] = held_input(visit, node, i);

    if (node_is_variable(node) && !plan_origin(search->plan, node).stays) {
        TRY(visit_source(search, &use));
    } else if (is_call) {
        use.kind = USE_CALL;
        TRY(visit_call(search, &call, &use));
        if (!use.callees) return ST_OK;
    } else if (has_handle) {
        TRY(classify(visit, &use));
    } else {
        return check_other_resource(search, node);
    }
    visit->held[node->id] = use.outputs;
    VEC_PUSH(search->arena, &visit->body->uses, use);
    return ST_OK;
}

/* Back edges are known only once the whole body is visited. */
static Status check_merge(const Visit *visit, const Node *merge)
{
    const Variable *output = visit->held[merge->id] ? visit->held[merge->id][0] : NULL;
    for (int32_t i = 0; i < merge->data_count; i++)
        TRY(require_same(visit->search, output, held_input(visit, merge, i), merge));
    return ST_OK;
}

static Status visit_body(Search *search, Body *body)
{
    const Function *function = body->graph->function;
    Visit visit = {search, body, NEW_ARRAY(search->arena, Variable **, body->graph->id_limit)};
    for (size_t i = 0; function && i < function->args.count; i++) {
        if (!body->arguments[i]) continue;
        Use use = {USE_FORWARD, function->args.items[i], .outputs = &body->arguments[i]};
        visit.held[use.node->id] = use.outputs;
        VEC_PUSH(search->arena, &body->uses, use);
    }
    NodeList order = graph_order(body->graph);
    for (size_t i = 0; i < order.count; i++)
        if (!function || !node_is(order.items[i], OP__Retval)) TRY(visit_node(&visit, order.items[i]));
    for (size_t i = 0; i < order.count; i++)
        if (node_is_merge(order.items[i])) TRY(check_merge(&visit, order.items[i]));
    for (size_t i = 0; function && i < function->results.count; i++)
        body->results[i] = held_input(&visit, function->results.items[i], 0);

    body->is_complete = true;
    VEC_PUSH(search->arena, &search->found->bodies, body);
    return ST_OK;
}

// NOLINTEND(misc-no-recursion)

Status find_variable_uses(Model *model, const LoadPlan *plan, VariableUses *found, Arena *arena, Error *err)
{
    Search search = {plan,  found, {.arena = arena}, BODIES_PER_FUNCTION * model->functions.count, 0,
                     arena, err};
    Body *top = NEW(arena, Body);
    top->graph = model->graph;
    return visit_body(&search, top);
}
