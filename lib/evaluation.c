/* The options and steps that every command which runs a model has. */
#include "lib/evaluation.h"

#include "formats/npy.h"
#include "graph/flow/flow.h"

#define FIELD(name) offsetof(EvaluationOptions, name)

const OptionGroup evaluation_options = {
    .title = "Running",
    .size = sizeof(EvaluationOptions),
    .defaults = &(EvaluationOptions){.max_steps = 100 << 20, .max_memory = (int64_t)8 << 30},
    .options =
        (const Option[]){
            {"feed", OPTION_REPEATED, FIELD(feeds), "NAME=VALUE",
             .help = "give a tensor the contents of FILE.npy, or a value such as true, 0.5 or [1,2]"},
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

static Status read_feed(const Graph *graph, Str name, Str text, Feed *feed, Arena *arena, Error *err)
{
    TRY(find_port(graph, name, &feed->port, err));
    if (feed->port.index == CONTROL_PORT) return fail(err, ST_USAGE, "it is not a tensor");
    DType type = dtype_base(port_type(feed->port));
    if (str_ends_with(text, STR(".npy")) && !str_starts_with(text, STR("@")))
        TRY(npy_load(arena, str_copy(arena, text).data, &feed->value, err));
    else
        TRY(tensor_from_argument(arena, text, type, &feed->value, err));
    if (type == DT_BF16 && feed->value->dtype == DT_F32) { /* which is how a .npy file holds it */
        uint16_t *narrow = NEW_ARRAY(arena, uint16_t, feed->value->count);
        for (int64_t i = 0; i < feed->value->count; i++)
            narrow[i] = float_to_bfloat16((float)tensor_double(feed->value, i));
        feed->value = tensor_wrap(arena, type, feed->value->shape, narrow);
    }
    return check_fit(feed->port, feed->value, arena, err);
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
    return ST_OK;
}

Budget evaluation_budget(const EvaluationOptions *options)
{
    return (Budget){.bytes = options->max_memory, .work = INT64_MAX};
}

Status evaluation_open(Job *job, const Settings *settings, const char *path, Error *err)
{
    JobRequest request = {.input = path,
                          .source = *(const SourceOptions *)settings_values(settings, &source_options),
                          .freeze = *(const FreezeOptions *)settings_values(settings, &freeze_options),
                          .roles = *(const RoleOptions *)settings_values(settings, &role_options)};
    TRY(job_open(job, &request, err));
    job->container.freeze |= job->file.format == FORMAT_SAVED_MODEL || request.freeze.checkpoint;
    return ST_OK;
}

NodeList evaluation_initializers(Job *job)
{
    NodeList nodes = {0};
    for (size_t i = 0; i < job->container.initializers.count; i++) {
        Node *node = graph_find(job->file.model->graph, job->container.initializers.items[i]);
        if (node) VEC_PUSH(&job->arena, &nodes, node);
    }
    for (size_t i = 0; i < job->roles.kept.count; i++)
        VEC_PUSH(&job->arena, &nodes, job->roles.kept.items[i]);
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
