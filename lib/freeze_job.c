/* Finds the checkpoint, and runs the passes that freezing needs before and after it. */
#include "lib/freeze_job.h"

#include "formats/confine.h"
#include "formats/objects.h"
#include "graph/ir/function.h"
#include "lib/initializers.h"
#include "lib/methods.h"
#include "lib/saved_variables.h"
#include "lib/state.h"
#include "lib/wording.h"
#include "passes/pipeline.h"
#include "passes/registry.h"

LoadPlan *freeze_job_plan(const ContainerJob *job, NodeList initializers)
{
    const Container *container = job->file->container;
    Model *model = job->file->model;
    Node *restore_op = container ? lookup_port(model->graph, container->restore_op).node : NULL;
    return freeze_plan(model, restore_op, initializers);
}

static const char *without_suffix(Arena *arena, const char *path, Str suffix)
{
    Str text = str_of(path);
    return str_ends_with(text, suffix) ? str_copy(arena, (Str){path, text.size - suffix.size}).data : path;
}

static Status open_checkpoint(ContainerJob *job, Error *err)
{
    const Container *container = job->file->container;
    Arena *arena = &job->file->model->arena;
    if (job->freezing.checkpoint)
        return checkpoint_open(&job->opened, without_suffix(arena, job->freezing.checkpoint, STR(".index")),
                               NULL, err);
    if (container && container->folder)
        return checkpoint_open(&job->opened, path_join(arena, container->folder, SAVED_MODEL_CHECKPOINT),
                               container_confinement(container), err);
    /* A saver writes model.ckpt.meta beside model.ckpt.index. */
    const char *prefix = without_suffix(arena, job->file->path, STR(".meta"));
    if (prefix == job->file->path || !path_exists(str_format(arena, "%s.index", prefix).data))
        return fail(err, ST_USAGE, "name the checkpoint with --checkpoint PREFIX");
    const char *slash = strrchr(prefix, '/');
    const char *folder = slash ? str_copy(arena, (Str){prefix, (size_t)(slash - prefix) + 1}).data : ".";
    return checkpoint_open(&job->opened, prefix, job->follows_links ? NULL : folder, err);
}

Status freeze_job_read_saved(void *context, Str key, Str slice, const Tensor **tensor, Error *err)
{
    ContainerJob *job = context;
    if (!job->opened) TRY(open_checkpoint(job, err));
    return checkpoint_read(job->opened, key, slice, tensor, err);
}

static Status run_passes(Model *model, PassList passes, int level, Journal *journal, Error *err)
{
    Pipeline pipeline = {passes, .options = DEFAULT_PASS_OPTIONS};
    pipeline.options.level = level;
    return pipeline_run(&pipeline, model, journal, err);
}

Status freeze_job_drop_unused(const ContainerJob *job, Error *err)
{
    const Pass *passes[] = {&pass_prune, &pass_library};
    return run_passes(job->file->model, (PassList){passes, COUNT(passes), COUNT(passes)}, 1, job->journal,
                      err);
}

/* A write may lie in a training branch that is never taken, or only advance a seed that nothing uses. */
static Status drop_needless_writes(const ContainerJob *job, Journal *journal, Error *err)
{
    Model *model = job->file->model;
    PassList exact = default_passes(&model->arena, &(PassOptions){.level = 1});
    TRY(run_passes(model, exact, job->may_round ? 2 : 1, journal, err));
    return freeze_drop_idle_seed_writes(model, journal, err) ? run_passes(model, exact, 1, journal, err)
                                                             : ST_OK;
}

/* Freezing follows calls, but not functions that an op such as a dataset's runs by itself. */
static Status check_none_left(const Model *model, Error *err)
{
    for (size_t i = 0; i < model->functions.count; i++) {
        const Function *function = model->functions.items[i];
        NodeList nodes = function->body ? function->body->nodes : function->carried;
        for (size_t k = 0; k < nodes.count; k++)
            if (!node_is_removed(nodes.items[k]) && node_is_variable(nodes.items[k]))
                return fail(err, ST_INVALID,
                            "cannot freeze the variable '%.*s': function '%.*s' opens it by name",
                            STR_ARG(nodes.items[k]->name), STR_ARG(function->name));
    }
    return ST_OK;
}

/* A checkpoint that cannot be read is reported when a variable needs it. */
static const Str *find_object_keys(ContainerJob *job)
{
    const Tensor *objects = NULL;
    Error ignored;
    Str saved = STR("");
    bool is_needed = graph_has_op(job->file->model->graph, node_is_variable);
    for (size_t id = 0; id < object_count(job->file->container); id++)
        is_needed |= object_is_restored_resource(object_at(job->file->container, (int32_t)id));
    if (is_needed &&
        freeze_job_read_saved(job, STR(CHECKPOINT_OBJECTS_KEY), STR(""), &objects, &ignored) != ST_OK) {
        checkpoint_close(job->opened);
        job->opened = NULL;
    } else if (objects && objects->dtype == DT_STRING && objects->count == 1) {
        tensor_read(objects, 0, 1, &saved);
    }
    return object_checkpoint_keys(job->file->container, saved, &job->file->model->arena);
}

static const Tensor *read_table_part(ContainerJob *job, Str table, const char *part)
{
    const Tensor *tensor = NULL;
    Error ignored;
    Str key = str_format(&job->file->model->arena, "%.*s-%s", (int)table.size, table.data, part);
    return freeze_job_read_saved(job, key, STR(""), &tensor, &ignored) == ST_OK ? tensor : NULL;
}

/* A method whose table cannot be read is lost, with a warning. */
static void initialize_object_tables(ContainerJob *job, const Str *keys)
{
    Container *container = job->file->container;
    for (int32_t id = 0, count = (int32_t)object_count(container); id < count; id++) {
        if (!object_is_restored_resource(object_at(container, id)) || !keys[id].size) continue;
        const Tensor *table_keys = read_table_part(job, keys[id], "keys"),
                     *values = read_table_part(job, keys[id], "values");
        if (table_keys && values)
            objects_initialize_table(container, job->file->model, id, table_keys, values);
    }
}

static void follow_object_graph(ContainerJob *job, LoadPlan *plan)
{
    const Container *container = job->file->container;
    if (!object_count(container) || container->keeps_objects) return;
    const Str *keys = find_object_keys(job);
    plan_saved_variables(plan, container, job->file->model, keys);
    if (job->output_format != FORMAT_SAVED_MODEL || job->wraps) return;
    initialize_object_tables(job, keys);
    methods_stage(job, plan, keys);
}

static Status refuse(const ContainerJob *job, const Freezing *freezing, Error *err)
{
    Error why = *err;
    if (!freezing->culprit || job->freezing.state) return ST_INVALID;
    return fail(err, ST_INVALID,
                "%s; --state=keep leaves such a variable as it is, and --state=explicit makes it an input "
                "and an output",
                why.message);
}

/* For a model that writes a variable or restores a table. */
static Status freeze_around_state(ContainerJob *job, Freezing *freezing, NodeList initializers, Error *err)
{
    Model *model = job->file->model;
    StateMode mode = state_mode(&job->freezing);
    TRY(drop_needless_writes(job, job->journal, err));
    size_t old_count = initializers.count;
    TRY(freeze_tables(model, freezing, mode == STATE_KEEP, &initializers, job->journal, err));
    for (size_t i = old_count; i < initializers.count; i++)
        VEC_PUSH(&model->arena, &job->initializers, initializers.items[i]->name);
    if (mode != STATE_REFUSED)
        TRY(state_find(model, freezing, methods_variables(job), &job->state, job->journal, err));

    Status status = freeze_variables(model, freezing, job->journal, err);
    while (status == ST_DECLINED && methods_drop_user_of(job, freezing->culprit)) {
        TRY(freeze_job_drop_unused(job, err));
        TRY(drop_needless_writes(job, job->journal, err));
        status = freeze_variables(model, freezing, job->journal, err);
    }
    return status == ST_DECLINED ? refuse(job, freezing, err) : status;
}

Status freeze_job_run(ContainerJob *job, LoadPlan *plan, NodeList initializers, Error *err)
{
    Model *model = job->file->model;
    Arena *arena = &model->arena;
    Freezing freezing = {plan, freeze_job_read_saved, .context = job};
    follow_object_graph(job, plan);
    TRY(freeze_job_drop_unused(job, err));
    Status status = freeze_variables(model, &freezing, job->journal, err);
    TRY(status == ST_DECLINED ? freeze_around_state(job, &freezing, initializers, err) : status);
    if (freezing.variable_count || job->freezing.freeze)
        VEC_PUSH(arena, &job->notes,
                 str_format(arena, "froze %zu variable%s, %s", freezing.variable_count,
                            plural(freezing.variable_count), size_text(arena, freezing.bytes)));
    TRY(state_apply(job, err));
    TRY(freeze_job_drop_unused(job, err));
    return check_none_left(model, err);
}
