#include "lib/wrapping.h"

#include "base/checked.h"
#include "eval/infer.h"
#include "graph/calls/ancestry.h"
#include "graph/flow/flow.h"
#include "graph/ir/node_traits.h"
#include "graph/ir/raw_edit.h"
#include "lib/initializers.h"
#include "lib/wording.h"

#define PREDICT_METHOD "tensorflow/serving/predict"

enum { NAMES_SHOWN = 6 };

bool job_wraps(const ContainerJob *job)
{
    const Container *container = job->file->container;
    bool is_explicit = state_mode(&job->freezing) == STATE_EXPLICIT;
    if (job->output_format == FORMAT_TFJS) return true;
    if (job->output_format != FORMAT_SAVED_MODEL)
        return job->output_format == FORMAT_META_GRAPH && is_explicit;
    if (is_explicit || job->file->format == FORMAT_TFJS) return true;
    return job->file->format != FORMAT_SAVED_MODEL && (!container || !container->signatures.count);
}

static bool is_assignment(const Node *node)
{
    return (node_is(node, OP_Assign) || node_is(node, OP_AssignVariableOp)) && node->data_count == 2;
}

static bool reads_checkpoint(const Node *assignment)
{
    const Node *source = assignment->inputs[1].source;
    while (node_is(source, OP_Identity) && source->data_count) source = source->inputs[0].source;
    return node_family(source) == FAMILY_RESTORE;
}

NodeList wrapping_find_initializers(const ContainerJob *job)
{
    const Graph *graph = job->file->model->graph;
    NodeList found = state_loaders(graph, graph->arena);
    StrList kept = {0};
    for (size_t i = 0; i < job->roles->kept.count; i++)
        VEC_PUSH(graph->arena, &kept, job->roles->kept.items[i]->name);
    NodeList members = initializers_of(graph, kept, graph->arena);
    for (size_t i = 0; i < members.count && !job->freeze; i++)
        if (is_assignment(members.items[i]) && !reads_checkpoint(members.items[i]))
            VEC_PUSH(graph->arena, &found, members.items[i]);
    return found;
}

static bool gives_constant(const Node *node)
{
    while (node_is(node, OP_Identity) && node->data_count) node = node->inputs[0].source;
    return node_is(node, OP_Const);
}

/* By node id. TensorFlow 2 ends an initializer with a constant that waits for it. */
static const bool *find_ends_of_loading(const Graph *graph)
{
    NodeList reached = state_loaders(graph, graph->arena);
    bool *is_reached = NEW_ARRAY(graph->arena, bool, graph->id_limit);
    bool *ends_loading = NEW_ARRAY(graph->arena, bool, graph->id_limit);
    for (size_t i = 0; i < reached.count; i++) ends_loading[reached.items[i]->id] = true;
    for (size_t i = 0; i < reached.count; i++) {
        FOR_EACH_USE(use, reached.items[i]) {
            if (is_reached[use->user->id]) continue;
            is_reached[use->user->id] = true;
            ends_loading[use->user->id] |= !use->user->use_count && gives_constant(use->user);
            VEC_PUSH(graph->arena, &reached, use->user);
        }
    }
    return ends_loading;
}

NodeList wrapping_served_nodes(const ContainerJob *job)
{
    const Graph *graph = job->file->model->graph;
    const bool *ends_loading = job->roles->outputs_are_guessed ? find_ends_of_loading(graph) : NULL;
    NodeList served = {0};
    for (size_t i = 0; i < job->roles->outputs.count; i++) {
        Port port = job->roles->outputs.items[i];
        if (port.index != CONTROL_PORT && !(ends_loading && ends_loading[port.node->id]))
            VEC_PUSH(graph->arena, &served, port.node);
    }
    return served;
}

static NodeList nodes_named(const Graph *graph, StrList names)
{
    NodeList nodes = {0};
    for (size_t i = 0; i < names.count; i++) {
        Node *node = graph_find(graph, names.items[i]);
        if (node) VEC_PUSH(graph->arena, &nodes, node);
    }
    return nodes;
}

/* An output that was only guessed may be an initializer, an unused input or a leftover in a loop. */
static Status choose_outputs(ContainerJob *job, Ancestry *serving, Error *err)
{
    const bool *is_served =
        find_ancestors(job->file->model->graph, wrapping_served_nodes(job), serving->arena);
    size_t kept = 0;
    for (size_t i = 0; i < job->interface.count; i++) {
        Terminal terminal = job->interface.items[i];
        Node *node = terminal.port.node;
        if (terminal.side == SIDE_OUTPUTS) {
            if (terminal.port.index == CONTROL_PORT) continue;
            bool is_value =
                dtype_kind(dtype_base(port_type(terminal.port))) != KIND_HANDLE && !node->frame->parent;
            if (job->roles->outputs_are_guessed &&
                (!is_value || node_is(node, OP_Placeholder) || !is_served[node->id]))
                continue;
            if (!is_value || port_type(terminal.port) == DT_INVALID)
                return fail(err, ST_USAGE,
                            "a signature cannot hold the output '%.*s': it is a handle, lies in a loop or "
                            "has no known type",
                            STR_ARG(node->name));
            ancestry_add(serving, node);
        }
        job->interface.items[kept++] = terminal;
    }
    job->interface.count = kept;
    return serving->nodes.count
               ? ST_OK
               : fail(err, ST_USAGE, "the signature would have no output; name one with --outputs");
}

/* A caller must feed every input of a signature. So those that were only guessed go if they need no value. */
static void choose_inputs(ContainerJob *job, const Ancestry *serving)
{
    Arena *arena = serving->arena;
    StrList defaulted = {0};
    size_t kept = 0;
    for (size_t i = 0; i < job->interface.count; i++) {
        Terminal terminal = job->interface.items[i];
        const Node *node = terminal.port.node;
        if (terminal.side == SIDE_INPUTS && job->inputs_are_guessed && !terminal.key.size) {
            if (!ancestry_has(serving, node)) continue;
            if (!node_is(node, OP_Placeholder)) {
                VEC_PUSH(arena, &defaulted, node->name);
                continue;
            }
        }
        job->interface.items[kept++] = terminal;
    }
    job->interface.count = kept;
    if (defaulted.count)
        VEC_PUSH(arena, &job->notes,
                 str_format(arena,
                            "not in the signature, since they have defaults: %s; --inputs would list them",
                            names_text(arena, defaulted, NAMES_SHOWN)));
}

static Status check_loading_needs_no_feed(const ContainerJob *job, const Ancestry *loading, Error *err)
{
    const Graph *graph = job->file->model->graph;
    bool *is_asset = NEW_ARRAY(graph->arena, bool, graph->id_limit);
    for (size_t i = 0; i < job->assets.count && job->output_format == FORMAT_SAVED_MODEL; i++)
        is_asset[lookup_port(graph, job->assets.items[i].tensor).node->id] = true;
    for (size_t i = 0; i < loading->nodes.count; i++) {
        const Node *node = loading->nodes.items[i];
        if (node_is(node, OP_Placeholder) && !is_asset[node->id])
            return fail(err, ST_INVALID,
                        "loading the result would need a value for '%.*s'; give one with --set",
                        STR_ARG(node->name));
    }
    return ST_OK;
}

static Status check_variables_get_values(const Ancestry *loading, const Ancestry *serving, Error *err)
{
    for (size_t i = 0; i < serving->nodes.count; i++) {
        const Node *node = serving->nodes.items[i];
        if (node_is_variable(node) && !ancestry_has(loading, node))
            return fail(
                err, ST_USAGE,
                "nothing would give the variable '%.*s' a value; add --freeze and --checkpoint, or --keep "
                "its initializer",
                STR_ARG(node->name));
    }
    return ST_OK;
}

Status wrapping_prepare(ContainerJob *job, Error *err)
{
    Graph *graph = job->file->model->graph;
    flow_update(graph);
    Ancestry loading = ancestry_new(graph, graph->arena), serving = ancestry_new(graph, graph->arena);
    ancestry_add_all(&loading, nodes_named(graph, job->initializers));
    TRY(choose_outputs(job, &serving, err));
    choose_inputs(job, &serving);
    TRY(check_loading_needs_no_feed(job, &loading, err));
    return check_variables_get_values(&loading, &serving, err);
}

Node *group_nodes(Graph *graph, const char *name, StrList members)
{
    Node *group = graph_add_node(graph, graph_fresh_name(graph, str_of(name)),
                                 model_builtin_op(graph->model, OP_NoOp), (AttrList){0});
    for (size_t i = 0; i < members.count; i++) {
        Node *member = lookup_port(graph, members.items[i]).node;
        if (member) node_add_input(group, control_of(member));
    }
    node_mark_target(group);
    return group;
}

static Shape shape_of(const Terminal *terminal, Arena *arena)
{
    Port port = terminal->port;
    Shape found = node_is_placeholder(port.node) ? node_declared_shape(port.node) : port_fact(port)->shape,
          both;
    if (shape_unify(arena, found, terminal->shape, &both)) found = both;
    return shape_without_symbols(arena, found);
}

/* A terminal without a key of its own goes by its tensor's name. */
static EndpointList describe_side(TerminalList interface, Side side, Arena *arena)
{
    EndpointList endpoints = {0};
    Map taken = {.arena = arena};
    FOR_EACH_ITEM(terminal, interface) {
        if (terminal->side != side) continue;
        Str key = terminal->key.size && !map_get(&taken, terminal->key) ? terminal->key
                                                                        : port_text(arena, terminal->port);
        while (map_get(&taken, key))
            key = str_format(arena, "%.*s_%zu", (int)key.size, key.data, endpoints.count);
        *map_slot(&taken, key) = &taken;
        VEC_PUSH(arena, &endpoints,
                 (Endpoint){key, signature_tensor_name(terminal->port), dtype_base(port_type(terminal->port)),
                            shape_of(terminal, arena)});
    }
    return endpoints;
}

static const char *keys_text(EndpointList endpoints, Arena *arena)
{
    StrList keys = {0};
    for (size_t i = 0; i < endpoints.count; i++) VEC_PUSH(arena, &keys, endpoints.items[i].key);
    return keys.count ? names_text(arena, keys, NAMES_SHOWN) : "nothing";
}

/* A signature's caller must feed all its inputs, so another signature gives the first values of the state. */
static void add_initial_state(ContainerJob *job, EndpointList inputs)
{
    Arena *arena = &job->file->model->arena;
    ServingSignature signature = {STR("initial_state"), .method = STR(PREDICT_METHOD)};
    size_t first = inputs.count - job->state.count;
    for (size_t i = first; i < inputs.count && job->state.items[i - first].initial; i++) {
        const StateVariable *variable = &job->state.items[i - first];
        Endpoint endpoint = inputs.items[i];
        endpoint.tensor = signature_tensor_name(port_of(variable->initial, 0));
        VEC_PUSH(arena, &signature.outputs, endpoint);
    }
    if (!signature.outputs.count || job->output_format == FORMAT_TFJS) return;
    container_add_signature(job->file->container, &signature, arena);
    VEC_PUSH(arena, &job->notes, STR("initial_state gives the first values of the state"));
}

void wrapping_finish(ContainerJob *job)
{
    Graph *graph = job->file->model->graph;
    Arena *arena = graph->arena;
    infer_facts(graph);
    ServingSignature signature = {STR(DEFAULT_SIGNATURE), STR(PREDICT_METHOD),
                                  describe_side(job->interface, SIDE_INPUTS, arena),
                                  describe_side(job->interface, SIDE_OUTPUTS, arena)};
    Container *container = job->file->container = container_new(arena, job->file->container, job->assets);
    container_add_signature(container, &signature, arena);
    VEC_PUSH(arena, &job->notes,
             str_format(arena, "%s takes %s, and gives %s", DEFAULT_SIGNATURE,
                        keys_text(signature.inputs, arena), keys_text(signature.outputs, arena)));
    add_initial_state(job, signature.inputs);
}
