/* The options and steps that every command which runs a model has. */
#include "lib/evaluation.h"

#include "formats/container.h"
#include "formats/narrow.h"
#include "formats/npz.h"
#include "graph/flow/flow.h"
#include "lib/initializers.h"

#define FIELD(name) offsetof(EvaluationOptions, name)

const OptionGroup evaluation_options = {
    .title = "Running",
    .size = sizeof(EvaluationOptions),
    .defaults = &(EvaluationOptions){.max_steps = 100 << 20, .max_memory = (int64_t)8 << 30},
    .options =
        (const Option[]){
            {"feed", OPTION_REPEATED, FIELD(feeds), "NAME=VALUE",
             .help = "give a tensor the contents of FILE.npy, or a value such as true, 0.5 or [1,2]"},
            {"feeds", OPTION_PATH, FIELD(archive), "FILE",
             .help = "feed each array of a .npz file to the tensor of its name"},
            {"max-steps", OPTION_INT, FIELD(max_steps), "N", .least = 1,
             .help = "give up on a run after this many node executions; default 100M"},
            {"max-memory", OPTION_INT, FIELD(max_memory), "N", .least = 1,
             .help = "give up on a run whose tensors need more bytes than this; default 8G"},
            {0},
        },
};

static Status check_fit(Port port, const Tensor *value, Arena *arena, Error *err)
{
    DType type = dtype_base(port_type(port));
    if (type != DT_INVALID && value->dtype != type)
        return fail(err, ST_USAGE, "the value is %s, but the tensor is %s", dtype_name(value->dtype),
                    dtype_name(type));
    Shape declared = node_is_placeholder(port.node) ? node_declared_shape(port.node) : SHAPE_UNKNOWN;
    Shape both;
    if (shape_unify(arena, declared, value->shape, &both)) return ST_OK;
    return fail(err, ST_USAGE, "the value has shape %s, but the placeholder %s",
                shape_text(arena, value->shape), shape_text(arena, declared));
}

static Status find_fed_port(const Graph *graph, Str name, Port *port, Error *err)
{
    TRY(find_port(graph, name, port, err));
    return port->index == CONTROL_PORT ? fail(err, ST_USAGE, "it is not a tensor") : ST_OK;
}

static Status read_feed(const Graph *graph, Str name, Str text, Feed *feed, Arena *arena, Error *err)
{
    TRY(find_fed_port(graph, name, &feed->port, err));
    if (str_ends_with(text, STR(".npy")) && !str_starts_with(text, STR("@")))
        text = str_format(arena, "@%.*s", (int)text.size, text.data);
    TRY(tensor_from_argument(arena, text, dtype_base(port_type(feed->port)), &feed->value, err));
    return check_fit(feed->port, feed->value, arena, err);
}

/* `seen` has the tensors that are fed already, which --feed wins. */
static Status add_array(const Graph *graph, NamedTensor array, Map *seen, FeedList *feeds, Error *err)
{
    Feed feed = {.value = array.tensor};
    TRY(find_fed_port(graph, array.name, &feed.port, err));
    void **slot = map_slot(seen, port_text(seen->arena, feed.port));
    if (*slot) return ST_OK;
    *slot = feed.port.node;
    TRY(tensor_narrow(seen->arena, &feed.value, dtype_base(port_type(feed.port)), err));
    VEC_PUSH(seen->arena, feeds, feed);
    return check_fit(feed.port, feed.value, seen->arena, err);
}

static Status add_archive(const Graph *graph, const char *path, Map *seen, FeedList *feeds, Error *err)
{
    NamedTensorList arrays = {0};
    Status status = npz_load(seen->arena, path, &arrays, err);
    if (status != ST_OK) return error_wrap(err, status == ST_IO ? ST_IO : ST_USAGE, "--feeds");
    for (size_t i = 0; i < arrays.count; i++)
        if (add_array(graph, arrays.items[i], seen, feeds, err) != ST_OK)
            return error_wrap(err, ST_USAGE, "--feeds: the array '%.*s'", STR_ARG(arrays.items[i].name));
    return ST_OK;
}

Status feeds_from_options(const EvaluationOptions *options, const Graph *graph, FeedList *feeds, Arena *arena,
                          Error *err)
{
    Map seen = {.arena = arena};
    for (size_t i = 0; i < options->feeds.count; i++) {
        Str name;
        Str text;
        Feed feed;
        if (split_assignment(options->feeds.items[i], &name, &text, err) != ST_OK)
            return error_wrap(err, ST_USAGE, "--feed");
        Status status = read_feed(graph, name, text, &feed, arena, err);
        if (status != ST_OK)
            return error_wrap(err, status == ST_IO ? ST_IO : ST_USAGE, "--feed %.*s", STR_ARG(name));
        void **slot = map_slot(&seen, port_text(arena, feed.port));
        if (*slot) return fail(err, ST_USAGE, "--feed: '%.*s' is fed twice", STR_ARG(name));
        *slot = feed.port.node;
        VEC_PUSH(arena, feeds, feed);
    }
    return options->archive ? add_archive(graph, options->archive, &seen, feeds, err) : ST_OK;
}

Budget evaluation_budget(const EvaluationOptions *options)
{
    return (Budget){.bytes = options->max_memory, .work = INT64_MAX};
}

Status evaluation_open(Job *job, const Settings *settings, LoadedModel *model, Error *err)
{
    JobRequest request = {.input = model->file.path,
                          .loaded = model,
                          .source = *(const SourceOptions *)settings_values(settings, &source_options),
                          .freeze = *(const FreezeOptions *)settings_values(settings, &freeze_options),
                          .roles = *(const RoleOptions *)settings_values(settings, &role_options)};
    TRY(job_open(job, &request, err));
    job->container.freeze |= job->file.format == FORMAT_SAVED_MODEL || request.freeze.checkpoint;
    return ST_OK;
}

NodeList evaluation_loaders(Job *job)
{
    const Container *container = job->file.container;
    Format format = job->container.output_format;
    bool keeps_init_ops =
        container && !job->container.wraps && (format == FORMAT_SAVED_MODEL || format == FORMAT_META_GRAPH);
    StrList names = {0};
    for (size_t i = 0; i < job->container.initializers.count; i++)
        VEC_PUSH(&job->arena, &names, job->container.initializers.items[i]);
    for (size_t i = 0; keeps_init_ops && i < container->init_ops.count; i++)
        VEC_PUSH(&job->arena, &names, container->init_ops.items[i]);
    NodeList nodes = {0};
    for (size_t i = 0; i < names.count; i++) {
        Node *node = lookup_port(job->file.model->graph, names.items[i]).node;
        if (node) VEC_PUSH(&job->arena, &nodes, node);
    }
    return nodes;
}

PortList evaluation_outputs(Job *job)
{
    if (!job->roles.outputs_are_guessed) return job->roles.outputs;
    PortList outputs = {0};
    flow_update(job->file.model->graph);
    for (size_t i = 0; i < job->roles.outputs.count; i++) {
        Port port = job->roles.outputs.items[i];
        bool is_in_loop = port.node->frame && port.node->frame->parent;
        bool is_handle = port.index >= 0 && dtype_kind(dtype_base(port_type(port))) == KIND_HANDLE;
        if (node_is_placeholder(port.node) && !port.node->input_count)
            continue; /* an input that nothing uses */
        VEC_PUSH(&job->arena, &outputs, is_in_loop || is_handle ? control_of(port.node) : port);
    }
    return outputs;
}
