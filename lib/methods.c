#include "lib/methods.h"

#include "base/str_list.h"
#include "formats/objects.h"
#include "graph/value/tensor_proto.h"
#include "lib/freeze_job.h"
#include "lib/initializers.h"
#include "lib/wording.h"
#include "passes/outline.h"
#include "proto/message.h"

/* Each staged method is optimized like a model of its own. */
enum { MAX_STAGED = 32, NAMES_SHOWN = 6 };

typedef struct Method {
    SavedMethod saved;
    Function *function;
    const int32_t *bound;  /* the objects that it captures */
    size_t argument_count; /* the caller's, which come before those */
    Route route;

    /* It has a stage, or else it calls a leader that does the same work. */
    Stage stage;
    VEC(int32_t) parameters; /* for each of the stage's arguments, the function's */
    struct Method *leader;
    Route to_leader;

    bool is_kept;
    FrozenMethod frozen;
    Function *result;
} Method;

struct Methods {
    Method *items;
    size_t count, staged_count;
    Map by_variable; /* from a staged variable's name */
    Map leaders;     /* from the name of a route's callee */
};

static bool read_method(const ContainerJob *job, Method *method)
{
    Model *model = job->file->model;
    const Tf__SavedConcreteFunction *saved = saved_function(job->file->container, method->saved.function);
    Function *function = method->function = model_find_function(model, method->saved.function);
    if (!saved || !function || !function->body || saved->n_bound_inputs > function->args.count) return false;
    method->bound = saved->bound_inputs;
    method->argument_count = function->args.count - saved->n_bound_inputs;
    method->route = route_of(function, &model->arena);
    return true;
}

static const Tf__SavedObject *captured_by(const ContainerJob *job, const Method *method, size_t argument)
{
    return object_at(job->file->container, method->bound[argument - method->argument_count]);
}

static bool is_constant(const Tf__SavedObject *object)
{
    return object && object->kind_case == TF__SAVED_OBJECT__KIND_CONSTANT;
}

static bool captures_only_values(const ContainerJob *job, const Method *method)
{
    for (size_t i = method->argument_count; i < method->function->args.count; i++)
        if (!object_is_variable(captured_by(job, method, i)) && !is_constant(captured_by(job, method, i)))
            return false;
    return true;
}

static bool add_port(const Graph *graph, PortList *ports, Str tensor, DType type)
{
    Port port = lookup_port(graph, tensor);
    VEC_PUSH(graph->arena, ports, port);
    return port.node && port.index != CONTROL_PORT && port_type(port) == type;
}

/* A signature is in the top-level graph already. */
static bool find_stage(const ContainerJob *job, Method *method)
{
    const Container *container = job->file->container;
    const Graph *graph = job->file->model->graph;
    if (!method->saved.signature.size || !captures_only_values(job, method)) return false;
    const Tf__SavedBareConcreteFunction *bare = function_of_signature(container, method->saved.signature);
    EndpointList inputs = container_find_signature(container, method->saved.signature)->inputs;
    EndpointList outputs = container_flat_outputs(container, method->saved.signature, graph->arena);
    const Signature *types = method->function->signature;
    if (bare->n_argument_keywords != method->argument_count || outputs.count != types->output_count)
        return false;
    Map by_key = {.arena = graph->arena};
    for (size_t i = 0; i < inputs.count; i++) *map_slot(&by_key, inputs.items[i].key) = &inputs.items[i];
    Stage stage = {0};
    for (size_t i = 0; i < method->argument_count; i++) {
        const Endpoint *input = map_get(&by_key, str_of_field(bare->argument_keywords[i]));
        if (!input || !add_port(graph, &stage.arguments, input->tensor, types->inputs[i].type) ||
            !node_is_placeholder(VEC_LAST(&stage.arguments).node))
            return false;
    }
    for (size_t i = 0; i < outputs.count; i++)
        if (!add_port(graph, &stage.results, outputs.items[i].tensor, types->outputs[i].type)) return false;
    for (size_t i = 0; i < method->argument_count; i++)
        VEC_PUSH(graph->arena, &method->parameters, (int32_t)i);
    method->stage = stage;
    return true;
}

static bool routes_arguments_alike(Method *method, const Method *leader, Arena *arena)
{
    int32_t *order = method->to_leader.arguments = NEW_ARRAY(arena, int32_t, leader->argument_count);
    for (size_t i = 0; i < leader->argument_count; i++) order[i] = -1;
    for (size_t i = 0; i < method->route.callee->args.count; i++) {
        size_t ours = (size_t)method->route.arguments[i], theirs = (size_t)leader->route.arguments[i];
        if ((ours < method->argument_count) != (theirs < leader->argument_count)) return false;
        if (ours >= method->argument_count) {
            if (method->bound[ours - method->argument_count] !=
                leader->bound[theirs - leader->argument_count])
                return false;
            continue;
        }
        if ((order[theirs] >= 0 && (size_t)order[theirs] != ours) ||
            !shape_identical(function_input_shape(method->function, ours),
                             function_input_shape(leader->function, theirs)))
            return false;
        order[theirs] = (int32_t)ours;
    }
    for (size_t i = 0; i < leader->argument_count; i++)
        if (order[i] < 0) return false;
    return true;
}

static bool routes_results_alike(Method *method, const Method *leader, Arena *arena)
{
    int32_t *given_as = NEW_ARRAY(arena, int32_t, leader->route.callee->results.count); /* 1 + the leader's */
    for (size_t i = 0; i < leader->function->results.count; i++)
        given_as[leader->route.results[i]] = 1 + (int32_t)i;
    method->to_leader.results = NEW_ARRAY(arena, int32_t, method->function->results.count);
    for (size_t i = 0; i < method->function->results.count; i++)
        if ((method->to_leader.results[i] = given_as[method->route.results[i]] - 1) < 0) return false;
    return true;
}

static bool find_leader(const struct Methods *methods, Method *method)
{
    Method *leader = map_get(&methods->leaders, method->route.callee->name);
    Arena *arena = methods->leaders.arena;
    if (leader && routes_arguments_alike(method, leader, arena) &&
        routes_results_alike(method, leader, arena))
        method->leader = leader;
    return method->leader;
}

static bool can_capture(const ContainerJob *job, const Method *method, const Str *keys)
{
    for (size_t i = method->argument_count; i < method->function->args.count; i++) {
        const Tf__SavedObject *object = captured_by(job, method, i);
        int32_t id = method->bound[i - method->argument_count];
        DType type = method->function->signature->inputs[i].type;
        PortList ignored = {0};
        bool can = false;
        if (object_is_variable(object))
            can = keys[id].size && type == DT_RESOURCE;
        else if (is_constant(object))
            can =
                add_port(job->file->model->graph, &ignored, str_of_field(object->constant->operation), type);
        else
            can = objects_hold(job->file->container, job->file->model, id);
        if (!can) return false;
    }
    return true;
}

static Port stage_saved_variable(Rewriter *rw, const Tf__SavedVariable *variable)
{
    Arena *arena = rw->graph->arena;
    Shape shape = SHAPE_UNKNOWN;
    if (variable->shape && !shape_decode(arena, message_pack(arena, variable->shape), &shape))
        shape = SHAPE_UNKNOWN;
    return stage_variable(rw, str_of_field(variable->name), (DType)variable->dtype, shape);
}

static bool add_stage(ContainerJob *job, Method *method, Rewriter *rw, LoadPlan *plan, const Str *keys)
{
    Arena *arena = rw->graph->arena;
    if (job->methods->staged_count == MAX_STAGED || !can_capture(job, method, keys)) return false;
    job->methods->staged_count++;
    size_t count = method->function->args.count;
    Port *inputs = NEW_ARRAY(rw->scratch, Port, count);
    for (size_t i = 0; i < count; i++) {
        const Tf__SavedObject *object = i < method->argument_count ? NULL : captured_by(job, method, i);
        int32_t id = object ? method->bound[i - method->argument_count] : NO_OBJECT;
        if (object_is_variable(object)) {
            inputs[i] = stage_saved_variable(rw, object->variable);
            freeze_plan_restore(plan, inputs[i].node, keys[id]);
            *map_slot(&job->methods->by_variable, inputs[i].node->name) = method;
        } else if (is_constant(object)) {
            inputs[i] = lookup_port(rw->graph, str_of_field(object->constant->operation));
        } else {
            inputs[i] = stage_placeholder(rw, &method->stage, method->function, i);
            VEC_PUSH(arena, &method->parameters, (int32_t)i);
            if (object) VEC_PUSH(arena, &method->frozen.captures, (Capture){.object = id});
        }
    }
    stage_call(rw, &method->stage, method->function, (Ports){inputs, count});
    rewrite_commit(rw, "method", method->stage.call);
    return true;
}

/* Without an object graph Python still has the signatures, but no anonymous table. */
static bool needs_object_graph(const ContainerJob *job)
{
    for (const Method *method = job->methods->items; method < job->methods->items + job->methods->count;
         method++)
        if (!method->saved.signature.size) return true;
    return graph_has_op(job->file->model->graph, makes_anonymous_table);
}

void methods_stage(ContainerJob *job, LoadPlan *plan, const Str *keys)
{
    Model *model = job->file->model;
    Arena *arena = &model->arena, scratch = {0};
    SavedMethodList saved = objects_list_methods(job->file->container, arena);
    struct Methods *methods = job->methods = NEW(arena, struct Methods);
    *methods = (struct Methods){NEW_ARRAY(arena, Method, saved.count), saved.count,
                                .by_variable.arena = arena, .leaders.arena = arena};
    for (size_t i = 0; i < saved.count; i++) {
        methods->items[i].saved = saved.items[i];
        methods->items[i].is_kept = read_method(job, &methods->items[i]);
    }
    if (!needs_object_graph(job)) {
        job->methods = NULL;
        return;
    }
    Error ignored;
    Rewriter rw = {.graph = model->graph, .journal = job->journal, .scratch = &scratch, .err = &ignored};
    flow_update(model->graph);
    journal_begin(job->journal, "freeze", NULL);
    for (Method *method = methods->items; method < methods->items + methods->count; method++) {
        if (!method->is_kept || find_leader(methods, method)) continue;
        method->is_kept = find_stage(job, method) || add_stage(job, method, &rw, plan, keys);
        if (method->is_kept) *map_slot(&methods->leaders, method->route.callee->name) = method;
    }
    arena_free(&scratch);
}

const Map *methods_variables(const ContainerJob *job)
{
    return job->methods ? &job->methods->by_variable : NULL;
}

bool methods_drop_user_of(ContainerJob *job, const Node *variable)
{
    Method *method = job->methods && variable ? map_get(&job->methods->by_variable, variable->name) : NULL;
    if (!method || !method->is_kept) return false;
    method->is_kept = false;
    stage_release(&method->stage);
    return true;
}

static void write_method(const Rewriter *top, Method *method)
{
    const Method *leader = method->leader;
    if (leader && leader->result) {
        method->to_leader.callee = leader->result;
        method->frozen.captures = leader->frozen.captures;
        method->result = route_wrap(top, method->to_leader, method->function, method->argument_count,
                                    leader->argument_count);
    } else if (!leader && method->is_kept) {
        NodeList constants = {0};
        method->result =
            stage_outline(top, &method->stage, method->function, method->parameters.items, &constants);
        for (size_t i = 0; i < constants.count; i++)
            VEC_PUSH(top->graph->arena, &method->frozen.captures,
                     (Capture){NO_OBJECT, constants.items[i]->name});
    }
    if (method->result) method->frozen.function = method->result->name;
}

Status methods_finish(ContainerJob *job, Error *err)
{
    if (!job->methods) return ST_OK;
    Model *model = job->file->model;
    Arena *arena = &model->arena, scratch = {0};
    Method *first = job->methods->items, *end = first + job->methods->count;
    Rewriter top = {.graph = model->graph, .journal = job->journal, .scratch = &scratch, .err = err};
    Map frozen = {.arena = arena};
    StrList lost = {0};
    bool is_whole = true; /* it has its root and its signatures */
    journal_begin(job->journal, "freeze", NULL);
    for (Method *method = first; method < end; method++) {
        write_method(&top, method);
        stage_release(&method->stage);
        if (method->result) *map_slot(&frozen, method->saved.function) = &method->frozen;
        is_whole &= method->result || (!method->saved.signature.size && method->saved.path.size);
    }
    arena_free(&scratch);
    for (Method *method = first; method < end; method++) {
        if (method->result && !is_whole) method->result->is_pinned = false;
        if (!(method->result && is_whole) && !method->saved.signature.size)
            VEC_PUSH(arena, &lost, method->saved.path);
    }
    if (is_whole) objects_keep_methods(job->file->container, model->graph, &frozen);
    lost = str_list_as_set(arena, lost);
    if (lost.count)
        VEC_PUSH(
            arena, &job->warnings,
            str_format(arena,
                       "these methods lose the traces that write a variable, need the checkpoint or exceed "
                       "the limit of %d: %s",
                       MAX_STAGED, names_text(arena, lost, NAMES_SHOWN)));
    return freeze_job_drop_unused(job, err);
}
