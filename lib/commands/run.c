/* graphopt run MODEL --feed NAME=FILE.npy */
#include <errno.h>
#include <sys/stat.h>

#include "formats/listing.h"
#include "formats/npy.h"
#include "lib/commands/command.h"
#include "lib/evaluation.h"
#include "lib/storage.h"
#include "lib/wording.h"

typedef struct RunOptions {
    const char *folder;
} RunOptions;

static const OptionGroup run_options = {
    .title = "Results",
    .size = sizeof(RunOptions),
    .options =
        (const Option[]){
            {"out-dir", OPTION_PATH, offsetof(RunOptions, folder), "DIR",
             .help = "also write each output to DIR/NAME.npy, with _ for each / in its name and + for :"},
            {0},
        },
};

/* A name comes from the model, so nothing in it may steer the path. */
static const char *file_for(Arena *arena, const char *folder, Str name, Map *taken)
{
    Buffer stem = {.arena = arena};
    for (size_t i = 0; i < name.size && i < 200; i++) {
        char c = name.data[i];
        bool is_plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
                        c == '-' || (c == '.' && i > 0);
        buffer_add_char(&stem, (char)(is_plain ? c : c == ':' ? '+' : '_'));
    }
    Str path = str_format(arena, "%s/%.*s.npy", folder, STR_ARG(buffer_str(&stem)));
    if (map_get(taken, path))
        path = str_format(arena, "%s/%.*s~%zu.npy", folder, STR_ARG(buffer_str(&stem)), taken->entries.count);
    *map_slot(taken, path) = taken;
    return path.data;
}

static Status show_results(const Invocation *call, PortList outputs, const Tensor **values, Error *err)
{
    const char *folder = ((const RunOptions *)settings_values(&call->settings, &run_options))->folder;
    if (folder && mkdir(folder, 0777) != 0 && errno != EEXIST)
        return fail(err, ST_IO, "%s: %s", folder, strerror(errno));
    Map taken = {.arena = call->arena};
    for (size_t i = 0; i < outputs.count; i++) {
        if (!values[i]) continue;
        Str name = port_text(call->arena, outputs.items[i]);
        Buffer text = {.arena = call->arena};
        listing_describe_tensor(&text, values[i]);
        output_line(call->out, "%.*s = %.*s", STR_ARG(name), (int)text.size, text.data);
        if (folder) TRY(npy_save(file_for(call->arena, folder, name, &taken), values[i], err));
    }
    return ST_OK;
}

static Status run_in_session(Session *session, Job *job, RunRequest request, RunResult *result, Error *err)
{
    Graph *graph = job->file.model->graph;
    NodeList initializers = evaluation_loaders(job);
    for (size_t i = 0; i < job->roles.kept.count; i++)
        VEC_PUSH(&job->arena, &initializers, job->roles.kept.items[i]);
    for (size_t i = 0; i < initializers.count; i++) {
        Port target = control_of(initializers.items[i]);
        RunRequest initialization = request;
        initialization.fetches = &target;
        initialization.fetch_count = 1;
        TRY(session_run(session, graph, &initialization, result, &job->arena, err));
    }
    return session_run(session, graph, &request, result, &job->arena, err);
}

/* What is fed must be marked as an input before freezing prunes the graph. */
static Status prepare(Job *job, const EvaluationOptions *options, FeedList *feeds, Error *err)
{
    TRY(feeds_from_options(options, job->file.model->graph, feeds, &job->arena, err));
    for (size_t i = 0; i < feeds->count; i++)
        node_mark_fed(feeds->items[i].port.node, feeds->items[i].port.index);
    return job_prepare(job, err);
}

static Status run_model(Job *job, const Invocation *call, Error *err)
{
    const EvaluationOptions *options = settings_values(&call->settings, &evaluation_options);
    FeedList feeds = {0};
    TRY(prepare(job, options, &feeds, err));
    Storage storage = storage_of_job(job, feeds);
    add_asset_feeds(job, &feeds);
    PortList outputs = evaluation_outputs(job);
    RunRequest request = {.feeds = feeds.items,
                          .feed_count = feeds.count,
                          .fetches = outputs.items,
                          .fetch_count = outputs.count,
                          .step_limit = options->max_steps,
                          .budget = evaluation_budget(options),
                          .allows_dead_fetches = job->roles.outputs_are_guessed};
    RunResult result = {0};
    Session *session = session_new((SessionOptions){.storage = storage});
    Status status = run_in_session(session, job, request, &result, err);
    session_free(session);
    if (status == ST_OK) return show_results(call, outputs, result.values, err);
    if (status == ST_INVALID && result.culprit && node_is(result.culprit, OP_Placeholder))
        return fail(err, ST_USAGE, "'%.*s' needs a value; give it one with --feed %.*s=FILE.npy",
                    STR_ARG(result.culprit->name), STR_ARG(result.culprit->name));
    return error_wrap(err, status, "%s", input_name(operand(call, 0)));
}

static Status run(const Invocation *call, Error *err)
{
    const SourceOptions *source = settings_values(&call->settings, &source_options);
    LoadedModel model = {0};
    Job job = {0};
    Status status = source_open(&model.file, operand(call, 0), source, err);
    if (status == ST_OK) status = evaluation_open(&job, &call->settings, &model, err);
    if (status == ST_OK) status = run_model(&job, call, err);
    job_close(&job);
    model_file_close(&model.file);
    return status;
}

const Command command_run = {
    .name = "run",
    .least_operands = 1,
    .groups = {&evaluation_options, &run_options, &role_options, &source_options, &freeze_options},
    .run = run,
};
