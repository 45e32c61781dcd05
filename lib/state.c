#include "lib/state.h"

#include "base/str_list.h"
#include "formats/graphdef.h"
#include "graph/ir/function.h"
#include "graph/ir/raw_edit.h"
#include "lib/wording.h"
#include "lib/wrapping.h"
#include "proto/wire.h"

enum { NAMES_SHOWN = 4, PAIRS_SHOWN = 8 };

/* What a container and its methods may add to the graph. */
enum { ROOM_AROUND_GRAPH = 64 << 20 };

Status state_check_options(const ContainerJob *job, Error *err)
{
    const Container *container = job->file->container;
    if (job->freezing.checkpoint && !job->freeze) return fail(err, ST_USAGE, "--checkpoint needs --freeze");
    if (job->freezing.fold_variables && job->output_format != FORMAT_SAVED_MODEL)
        return fail(err, ST_USAGE,
                    "--fold-variables: only a SavedModel holds variables; --freeze leaves constants");
    if (state_mode(&job->freezing) == STATE_KEEP && job->output_format == FORMAT_TFJS)
        return fail(err, ST_USAGE, "--state=keep: TensorFlow.js has no variables; use --state=explicit");
    bool has_one_run = job->signature || job->outputs.count || !container ||
                       container->signatures.count < 2 ||
                       container_find_signature(container, STR(DEFAULT_SIGNATURE));
    if (state_mode(&job->freezing) == STATE_EXPLICIT && !has_one_run)
        return fail(err, ST_USAGE, "--state=explicit is for one signature; choose it with --signature");
    return ST_OK;
}

static void add_terminal(ContainerJob *job, Side side, Node *node)
{
    Arena *arena = node->graph->arena;
    VEC_PUSH(arena, side == SIDE_INPUTS ? &job->roles->inputs : &job->roles->outputs, port_of(node, 0));
    VEC_PUSH(arena, &job->interface,
             (Terminal){side, port_of(node, 0), node->name, .shape = node_declared_shape(node)});
}

Status state_apply(ContainerJob *job, Error *err)
{
    Model *model = job->file->model;
    if (!job->state.count) return ST_OK;
    if (state_mode(&job->freezing) == STATE_EXPLICIT) {
        TRY(state_make_explicit(model, job->state, job->journal, err));
        FOR_EACH_ITEM(variable, job->state) {
            add_terminal(job, SIDE_INPUTS, variable->node);
            add_terminal(job, SIDE_OUTPUTS, variable->next);
            if (job->wraps) node_mark_fetched(variable->initial, 0);
        }
        return ST_OK;
    }
    state_add_initializers(model, job->state, job->journal);
    StrList names = {0};
    for (size_t i = 0; i < job->state.count; i++)
        VEC_PUSH(&model->arena, &names, job->state.items[i].initializer->name);
    Node *group = job->state_initializer = group_nodes(model->graph, "init_state", names);
    VEC_PUSH(&model->arena, &job->initializers, group->name);
    return ST_OK;
}

void state_summarize(ContainerJob *job)
{
    Arena *arena = &job->file->model->arena;
    StrList names = {0};
    for (size_t i = 0; i < job->state.count; i++) {
        const StateVariable *variable = &job->state.items[i];
        if (!variable->next)
            VEC_PUSH(arena, &names, variable->node->name);
        else if (i < PAIRS_SHOWN)
            VEC_PUSH(arena, &job->notes,
                     str_format(arena, "state: feed %.*s, %s%s, what the last run gave as %.*s",
                                STR_ARG(variable->node->name), dtype_name(variable->value->dtype),
                                shape_text(arena, node_declared_shape(variable->node)),
                                STR_ARG(variable->next->name)));
    }
    if (names.count)
        VEC_PUSH(arena, &job->notes,
                 str_format(arena, "state: kept %zu variable%s: %s", names.count, plural(names.count),
                            names_text(arena, names, NAMES_SHOWN)));
    else if (job->state.count > PAIRS_SHOWN)
        VEC_PUSH(arena, &job->notes,
                 str_format(arena, "state: --report lists all %zu variables", job->state.count));
    else if (job->freezing.state && !job->state.count)
        VEC_PUSH(arena, &job->notes, STR("state: the model writes no variable"));
}

static void remove_if_unused(Node *node)
{
    if (!node_is_removed(node) && !node->use_count) node_remove(node);
}

/* The checkpoint takes the place of the initializers. */
static void drop_state_initializers(ContainerJob *job)
{
    size_t kept = 0;
    for (size_t i = 0; i < job->initializers.count; i++)
        if (!str_equal(job->initializers.items[i], job->state_initializer->name))
            job->initializers.items[kept++] = job->initializers.items[i];
    job->initializers.count = kept;
    remove_if_unused(job->state_initializer);
    for (size_t i = 0; i < job->state.count; i++) {
        Node *initializer = job->state.items[i].initializer, *initial = initializer->inputs[1].source;
        remove_if_unused(initializer);
        if (!node_is_named(initial) && !node_is_variable(initial)) remove_if_unused(initial);
    }
}

static bool outgrows_protobuf(const Model *model)
{
    bool may = model->functions.count || graphdef_rough_size(model) > MAX_MESSAGE_BYTES / 2;
    return may && graphdef_size(model) > MAX_MESSAGE_BYTES - ROOM_AROUND_GRAPH;
}

static void add_thawed(ContainerJob *job, SavedTensorList *variables)
{
    Model *model = job->file->model;
    StateList thawed = thaw_constants(model, job->journal);
    size_t bytes = 0;
    for (size_t i = 0; i < thawed.count; i++) {
        VEC_PUSH(&model->arena, variables, (SavedTensor){thawed.items[i].node->name, thawed.items[i].value});
        bytes += (size_t)tensor_bytes(thawed.items[i].value);
    }
    VEC_PUSH(&model->arena, &job->notes,
             str_format(&model->arena, "stored %zu constant%s as variables, %s%s", thawed.count,
                        plural(thawed.count), size_text(&model->arena, bytes),
                        job->freezing.fold_variables ? "" : ", since a graph holds at most 2 GiB"));
}

static void write_checkpoint(ContainerJob *job)
{
    Model *model = job->file->model;
    SavedTensorList variables = {0};
    if (job->state_initializer) drop_state_initializers(job);
    for (size_t i = 0; job->state_initializer && i < job->state.count; i++)
        VEC_PUSH(&model->arena, &variables,
                 (SavedTensor){job->state.items[i].node->name, job->state.items[i].value});
    if (job->freezing.fold_variables || outgrows_protobuf(model)) add_thawed(job, &variables);
    if (variables.count) container_save_variables(job->file->container, model, variables);
}

void state_finish(ContainerJob *job)
{
    Container *container = job->file->container;
    Graph *graph = job->file->model->graph;
    if (job->output_format == FORMAT_SAVED_MODEL && !container->keeps_objects) write_checkpoint(job);
    if (!job->initializers.count) return;
    for (size_t i = 0; i < container->init_ops.count; i++)
        VEC_PUSH(graph->arena, &job->initializers, container->init_ops.items[i]);
    container_set_init_op(container,
                          group_nodes(graph, "init", str_list_as_set(graph->arena, job->initializers))->name,
                          graph->arena);
    job->initializers.count = 0;
}

json_t *state_report(const ContainerJob *job)
{
    json_t *entries = json_array();
    FOR_EACH_ITEM(variable, job->state) {
        json_t *entry = json_object();
        json_put(entry, variable->next ? STR("input") : STR("variable"), json_str(variable->node->name));
        if (variable->next) json_put(entry, STR("output"), json_str(variable->next->name));
        json_array_append_new(entries, entry);
    }
    return entries;
}
