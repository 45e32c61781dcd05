/* Decides what an output keeps of its container, and tells the user what that means for them. */
#include "lib/container_job.h"

#include "base/path.h"
#include "base/str_list.h"
#include "formats/objects.h"
#include "graph/ir/node_traits.h"
#include "lib/freeze_job.h"
#include "lib/initializers.h"
#include "lib/methods.h"
#include "lib/naming.h"
#include "lib/restatement.h"
#include "lib/signature_keys.h"
#include "lib/state.h"
#include "lib/wording.h"
#include "lib/wrapping.h"
#include "passes/tfjs_finish.h"

enum { FILES_SHOWN = 12 };

/* Whether the output is the input's own container. */
static bool keeps_container(const ContainerJob *job)
{
    return (job->output_format == FORMAT_META_GRAPH || job->output_format == FORMAT_SAVED_MODEL) &&
           !job->wraps;
}

static void add_tensors(Arena *arena, StrList *names, EndpointList endpoints)
{
    for (size_t i = 0; i < endpoints.count; i++) VEC_PUSH(arena, names, endpoints.items[i].tensor);
}

static Status unknown_signature(const ContainerJob *job, Error *err)
{
    const Container *container = job->file->container;
    Arena *arena = &job->file->model->arena;
    if (!container || !container->signatures.count)
        return fail(err, ST_USAGE, "--signature: the model has no signatures");
    StrList names = {0};
    for (size_t i = 0; i < container->signatures.count; i++)
        VEC_PUSH(arena, &names, container->signatures.items[i].name);
    return fail(err, ST_USAGE, "no signature is named '%s'; the model has %s", job->signature,
                names_text(arena, names, names.count));
}

/* Drops repeats, and with `is_wanted` the tensors whose node it does not flag. */
static StrList select_tensors(const Graph *graph, StrList names, const bool *is_wanted)
{
    Map seen = {.arena = graph->arena};
    StrList kept = {0};
    for (size_t i = 0; i < names.count; i++) {
        void **slot = map_slot(&seen, names.items[i]);
        const Node *node = lookup_port(graph, names.items[i]).node;
        if (!*slot && (!is_wanted || (node && is_wanted[node->id])))
            VEC_PUSH(graph->arena, &kept, names.items[i]);
        *slot = &seen;
    }
    return kept;
}

/* A wrong name is reported when the roles are marked. */
static const bool *ancestors_of_tensors(const Graph *graph, StrList names)
{
    NodeList roots = {0};
    for (size_t i = 0; i < names.count; i++) {
        Port port;
        Error ignored;
        if (find_port(graph, names.items[i], &port, &ignored) == ST_OK)
            VEC_PUSH(graph->arena, &roots, port.node);
    }
    return find_ancestors(graph, roots, graph->arena);
}

static StrList placeholders_but_the_savers(const Container *container, const Graph *graph)
{
    StrList filenames = {0};
    if (container) VEC_PUSH(graph->arena, &filenames, container->filename_tensor);
    FOR_EACH_NODE(node, graph)
        if (!container && node_family(node) == FAMILY_RESTORE && node->data_count)
            VEC_PUSH(graph->arena, &filenames, node->inputs[0].source->name);
    const bool *is_savers = ancestors_of_tensors(graph, filenames);
    StrList names = {0};
    FOR_EACH_NODE(node, graph)
        if (node_is_placeholder(node) && !is_savers[node->id]) VEC_PUSH(graph->arena, &names, node->name);
    return names;
}

Status container_job_defaults(ContainerJob *job, StrList *inputs, StrList *outputs, Error *err)
{
    const Container *container = job->file->container;
    const Graph *graph = job->file->model->graph;
    Arena *arena = graph->arena;
    const ServingSignature *chosen = NULL;
    if (job->signature &&
        (!container || !(chosen = container_find_signature(container, str_of(job->signature)))))
        return unknown_signature(job, err);
    if ((!container || !container->signatures.count) && job->freeze)
        *inputs = placeholders_but_the_savers(container, graph);
    if (!container || !container->signatures.count) return ST_OK;
    if (!chosen && !keeps_container(job) && !job->outputs.count)
        chosen = container_find_signature(container, STR(DEFAULT_SIGNATURE));

    StrList fed = {0}, fetched = {0};
    for (size_t i = 0; i < container->signatures.count; i++) {
        const ServingSignature *signature = &container->signatures.items[i];
        if (chosen && signature != chosen) continue;
        add_tensors(arena, &fed, signature->inputs);
        add_tensors(arena, &fetched, signature->outputs);
    }
    /* Training feeds what no signature lists, such as a dropout rate. */
    if (keeps_container(job) && container->has_train_op && !job->freeze) {
        FOR_EACH_NODE(node, graph)
            if (node_is(node, OP_PlaceholderWithDefault)) VEC_PUSH(arena, &fed, node->name);
    }
    bool is_cut_out = job->outputs.count && !keeps_container(job);
    *inputs = select_tensors(graph, fed, is_cut_out ? ancestors_of_tensors(graph, job->outputs) : NULL);
    *outputs = select_tensors(graph, fetched, NULL);
    if (chosen && !job->signature && container->signatures.count > 1)
        VEC_PUSH(arena, &job->notes,
                 str_format(arena, "kept serving_default, one of %zu signatures; --signature chooses another",
                            container->signatures.count));
    return ST_OK;
}

static bool feed_if_needed(const Graph *graph, Str tensor, const bool *is_needed)
{
    Port port = lookup_port(graph, tensor);
    if (!port.node || port.index == CONTROL_PORT || !is_needed[port.node->id]) return false;
    node_mark_fed(port.node, port.index);
    return true;
}

static void keep_assets(ContainerJob *job, const bool *is_needed)
{
    const Container *container = job->file->container;
    const Graph *graph = job->file->model->graph;
    for (size_t i = 0; i < container->assets.count; i++) {
        const Asset *asset = &container->assets.items[i];
        if (!feed_if_needed(graph, asset->tensor, is_needed)) continue;
        VEC_PUSH(graph->arena, &job->assets, *asset);
        if (!job->wraps)
            VEC_PUSH(graph->arena, &job->notes,
                     str_format(graph->arena, "feed %.*s the path of assets/%.*s", STR_ARG(asset->tensor),
                                STR_ARG(asset->file)));
        if (path_escapes(asset->file))
            VEC_PUSH(graph->arena, &job->warnings,
                     str_format(graph->arena, "the asset '%.*s' lies outside the model's folder",
                                STR_ARG(asset->file)));
    }
}

static void keep_initializers(ContainerJob *job, NodeList needed, const LoadPlan *plan)
{
    Arena *arena = &job->file->model->arena;
    for (size_t i = 0; i < needed.count; i++) {
        if (plan && freeze_absorbs(plan, needed.items[i])) continue;
        node_mark_target(needed.items[i]);
        VEC_PUSH(arena, &job->initializers, needed.items[i]->name);
    }
}

static void note_initializers(ContainerJob *job)
{
    Arena *arena = &job->file->model->arena;
    StrList names = str_list_as_set(arena, job->initializers);
    if (!names.count) return;
    VEC_PUSH(arena, &job->notes,
             str_format(arena, "run once before use: %s", names_text(arena, names, names.count)));
}

static void warn_of_lost_initializers(ContainerJob *job, NodeList *initializers)
{
    Arena *arena = &job->file->model->arena;
    StrList names = {0};
    while (initializers->count) VEC_PUSH(arena, &names, VEC_POP(initializers)->name);
    if (names.count)
        VEC_PUSH(
            arena, &job->warnings,
            str_format(
                arena,
                "the outputs read a table or a state, but do not need what fills it; --keep would keep %s",
                names_text(arena, str_list_as_set(arena, names), FILES_SHOWN)));
}

/* Each run of a session makes an anonymous table anew, so no initializer can fill it. */
static Status check_tables_are_named(const ContainerJob *job, NeededState needed, Error *err)
{
    const Graph *graph = job->file->model->graph;
    if (!job->freeze || !needed.initializers.count || !graph_has_op(graph, makes_anonymous_table))
        return ST_OK;
    FOR_EACH_NODE(node, graph)
        if (makes_anonymous_table(node) && needed.is_needed[node->id])
            return fail(err, ST_INVALID,
                        "'%.*s' is an anonymous table, which a GraphDef cannot fill; freeze to a "
                        "SavedModel instead",
                        STR_ARG(node->name));
    return ST_OK;
}

/* A loader feeds the paths of assets to the init op alone. TensorFlow 2 keeps each in a variable for later.
 */
static Status check_assets_unread(const ContainerJob *job, Error *err)
{
    const Container *container = job->file->container;
    const Graph *graph = job->file->model->graph;
    StrList outputs = {0};
    for (size_t i = 0; i < container->signatures.count; i++)
        add_tensors(graph->arena, &outputs, container->signatures.items[i].outputs);
    const bool *is_served = ancestors_of_tensors(graph, outputs);
    for (size_t i = 0; i < container->assets.count; i++) {
        const Node *path = lookup_port(graph, container->assets.items[i].tensor).node;
        if (path && node_is(path, OP_Placeholder) && is_served[path->id])
            return fail(err, ST_INVALID,
                        "a signature reads the asset '%.*s', whose path only a variable can hold; freeze to "
                        "a GraphDef instead",
                        STR_ARG(container->assets.items[i].file));
    }
    return ST_OK;
}

/* A GraphDef takes an output's key from one signature, but an input's from all that it serves. */
static Status apply_roles(ContainerJob *job, RoleOptions options, Error *err)
{
    const Container *container = job->file->container;
    Model *model = job->file->model;
    StrList inputs = {0}, outputs = {0};
    size_t note_count = job->notes.count;
    job->outputs = (StrList){0};
    TRY(container_job_defaults(job, &inputs, &outputs, err));
    options.outputs = job->outputs =
        keys_expand(container, model->graph, SIDE_OUTPUTS, outputs, options.outputs);
    job->notes.count = note_count;
    TRY(container_job_defaults(job, &inputs, &outputs, err));
    options.inputs = keys_expand(container, model->graph, SIDE_INPUTS, inputs, options.inputs);
    options.set = keys_expand(container, model->graph, SIDE_INPUTS, inputs, options.set);
    options.shape = keys_expand(container, model->graph, SIDE_INPUTS, inputs, options.shape);
    job->inputs_are_guessed = !options.inputs.count;
    if (!options.inputs.count) options.inputs = inputs;
    if (!options.outputs.count) options.outputs = outputs;
    TRY(roles_apply(model, &options, job->journal, job->roles, err));
    for (size_t i = 0; i < job->roles->warnings.count; i++)
        VEC_PUSH(&model->arena, &job->warnings, job->roles->warnings.items[i]);
    return ST_OK;
}

static bool gives_names(const ContainerJob *job)
{
    return job->naming.signature_names || job->naming.rename.count;
}

static Status prepare_container(ContainerJob *job, Error *err)
{
    Container *container = job->file->container;
    Model *model = job->file->model;
    container->is_frozen = job->freeze;
    container->only_signature = job->signature ? str_of(job->signature) : STR("");
    restate_signatures(container, model, job->roles, job->journal);
    bool was_frozen = object_count(container) && !container->restore_op.size;
    if (job->freeze && was_frozen && !job->freezing.fold_variables &&
        job->output_format == FORMAT_SAVED_MODEL)
        objects_keep(container, &model->arena);
    if (gives_names(job))
        job->interface = interface_of_container(container, job->signature, job->roles, model->graph);
    TRY(naming_apply(job, container, err));
    container_mark_roles(container, model);
    if (!job->freeze) return ST_OK;
    NodeList initializers = initializers_of(model->graph, container->init_ops, &model->arena);
    TRY(freeze_job_run(job, freeze_job_plan(job, initializers), initializers, err));
    return check_assets_unread(job, err);
}

static NodeList find_initializers(const ContainerJob *job)
{
    const Container *container = job->file->container;
    const Graph *graph = job->file->model->graph;
    if (container) return initializers_of(graph, container->init_ops, graph->arena);
    if (job->wraps) return wrapping_find_initializers(job);
    return job->roles->outputs_are_guessed ? (NodeList){0} : state_loaders(graph, graph->arena);
}

/* What the caller runs. In a new container that is the signature, and the loader runs the initializers. */
static NodeList roots_of(const ContainerJob *job)
{
    const Graph *graph = job->file->model->graph;
    if (job->wraps) return wrapping_served_nodes(job);
    NodeList roots = {0};
    FOR_EACH_NODE(node, graph)
        if (node_is_named(node)) VEC_PUSH(graph->arena, &roots, node);
    return roots;
}

/* For a bare graph, or one that gets a new container. */
static Status prepare_graph(ContainerJob *job, Error *err)
{
    const Container *container = job->file->container;
    Model *model = job->file->model;
    NodeList initializers = find_initializers(job);
    NeededState needed = {0};
    if (container && (initializers.count || container->assets.count || container->restore_op.size)) {
        needed = find_needed_state(model, initializers, roots_of(job), &model->arena);
        keep_assets(job, needed.is_needed);
        feed_if_needed(model->graph, container->filename_tensor, needed.is_needed);
        TRY(check_tables_are_named(job, needed, err));
    } else if (initializers.count) {
        needed = find_needed_state(model, initializers, roots_of(job), &model->arena);
        if (!job->freeze && !job->wraps) warn_of_lost_initializers(job, &needed.initializers);
    }
    LoadPlan *plan = job->freeze ? freeze_job_plan(job, initializers) : NULL;
    keep_initializers(job, needed.initializers, plan);
    if (gives_names(job) || job->wraps)
        job->interface = interface_of_graph(container, job->signature, job->roles, model->graph);
    if (plan) TRY(freeze_job_run(job, plan, needed.initializers, err));
    TRY(naming_apply(job, NULL, err));
    if (job->wraps) return wrapping_prepare(job, err);
    note_initializers(job);
    return ST_OK;
}

Status container_job_prepare(ContainerJob *job, RoleOptions options, Error *err)
{
    Container *container = job->file->container;
    TRY(state_check_options(job, err));
    if (container) container->follows_links = job->follows_links;
    job->wraps = job_wraps(job);
    TRY(apply_roles(job, options, err));
    TRY(container && keeps_container(job) ? prepare_container(job, err) : prepare_graph(job, err));
    state_summarize(job);
    return ST_OK;
}

static void warn_of_variables(ContainerJob *job)
{
    Graph *graph = job->file->model->graph;
    size_t count = 0;
    FOR_EACH_NODE(node, graph) count += node_is_variable(node);
    if (count)
        VEC_PUSH(graph->arena, &job->warnings,
                 str_format(graph->arena,
                            "%zu variable%s kept, but a GraphDef holds no values for variables; add --freeze "
                            "to make them constants",
                            count, count == 1 ? " is" : "s are"));
}

static void warn_of_files_left(ContainerJob *job)
{
    Arena *arena = &job->file->model->arena;
    StrList names = saved_model_left_behind(arena, job->file->container, job->output);
    if (names.count)
        VEC_PUSH(arena, &job->warnings,
                 str_format(
                     arena,
                     "not copied, since a SavedModel has no such part: %s; what is in assets.extra/ is kept",
                     names_text(arena, names, FILES_SHOWN)));
}

Status container_job_finish(ContainerJob *job, Error *err)
{
    if (job->output_format == FORMAT_TFJS) finish_for_tfjs(job->file->model, job->journal);
    if (job->wraps) wrapping_finish(job);
    if (!job->file->container) return ST_OK;
    if (job->wraps || (keeps_container(job) && job->freeze)) state_finish(job);
    TRY(methods_finish(job, err));
    if (!keeps_container(job) && !job->wraps && !job->freeze) warn_of_variables(job);
    if (job->output_format == FORMAT_SAVED_MODEL) warn_of_files_left(job);
    return ST_OK;
}

void container_job_weigh(const ContainerJob *job, size_t *read, size_t *written)
{
    *read = job->opened ? checkpoint_data_size(job->opened) : 0;
    *written = job->file->container ? job->file->container->saved_bytes : 0;
}

void container_job_close(ContainerJob *job)
{
    checkpoint_close(job->opened);
    job->opened = NULL;
}
