#include "lib/trials.h"

#include "formats/container.h"
#include "lib/initializers.h"
#include "lib/storage.h"

#define FIELD(name) offsetof(ComparisonOptions, name)

const OptionGroup comparison_options = {
    .title = "Comparing",
    .size = sizeof(ComparisonOptions),
    .defaults = &(ComparisonOptions){.trials = 6, .tolerance = TOLERANCE_BY_TYPE},
    .options =
        (const Option[]){
            {"trials", OPTION_INT, FIELD(trials), "N", .least = 1, .most = 1 << 20,
             .help = "how many sets of feeds to try; default 6"},
            {"seed", OPTION_INT, FIELD(seed), "N", .help = "seeds the generated feeds and variables"},
            {"tolerance", OPTION_REAL, FIELD(tolerance), "X",
             .help = "how far floats may differ, as a fraction of an output's largest value; 0 asks for the "
                     "same bits; the default for float32 is 1e-4; with --weights, the most sensitive "
                     "tensors stay float32 until the error is within X"},
            {0},
        },
};

Status trials_prepare(Trials *trials, Job *job, const Settings *settings, Error *err)
{
    const EvaluationOptions *evaluation = settings_values(settings, &evaluation_options);
    const ComparisonOptions *options = settings_values(settings, &comparison_options);
    Graph *graph = job->file.model->graph;
    *trials = (Trials){.arena = &job->arena,
                       .subject = {.graph = graph, .loaders = evaluation_loaders(job)},
                       .scenario = {.initializers = job->roles.kept,
                                    .outputs = evaluation_outputs(job),
                                    .seed = (uint64_t)options->seed,
                                    .step_limit = evaluation->max_steps,
                                    .budget = evaluation_budget(evaluation)}};
    TRY(feeds_from_options(evaluation, graph, &trials->given, &job->arena, err));
    trials->scenario.storage = storage_of_job(job, trials->given);
    add_asset_feeds(job, &trials->given);
    add_asset_vocabularies(job, trials->scenario.storage, &trials->vocabularies);
    trials_add_inputs(trials, job->roles.inputs);
    trials->count = options->trials;
    return ST_OK;
}

/* A loader restores the variables, feeds the assets and runs the init ops. The saver's path is never read. */
static void load_as_saved(Subject *subject, Job *unedited)
{
    const Container *container = unedited->file.container;
    Arena *arena = &unedited->arena;
    Port restore = container ? lookup_port(subject->graph, container->restore_op) : (Port){0};
    Port path = container ? lookup_port(subject->graph, container->filename_tensor) : (Port){0};
    NodeList loaders = {0};
    subject->start = restore.node ? START_FROM_LOADERS : START_SAVED_BY_NAME;
    if (restore.node) VEC_PUSH(arena, &loaders, restore.node);
    if (path.node)
        VEC_PUSH(arena, &subject->feeds, (Feed){path, tensor_splat(arena, DT_STRING, SHAPE_SCALAR, NULL)});
    for (size_t i = 0; container && i < container->init_ops.count; i++) {
        Node *init = lookup_port(subject->graph, container->init_ops.items[i]).node;
        if (init) VEC_PUSH(arena, &loaders, init);
    }
    for (size_t i = 0; !container && i < subject->loaders.count; i++)
        VEC_PUSH(arena, &loaders, subject->loaders.items[i]);
    subject->loaders = loaders;
    add_asset_feeds(unedited, &subject->feeds);
}

/* A guessed output may be played as a target, so that is mapped too. */
static void map_ports(Subject *subject, PortList ports, StrList names, Arena *arena)
{
    for (size_t i = 0; i < ports.count && i < names.count; i++) {
        Port own = lookup_port(subject->graph, names.items[i]);
        if (!own.node) continue;
        if (ports.items[i].index != CONTROL_PORT) subject_rename(subject, ports.items[i], own, arena);
        subject_rename(subject, control_of(ports.items[i].node), control_of(own.node), arena);
    }
}

void trials_use_unedited(Trials *trials, Job *job, Job *unedited)
{
    const Roles *roles = &job->roles;
    if (job->container.freeze && (roles->inputs.count > roles->input_names.count ||
                                  graph_has_op(trials->subject.graph, node_is_variable))) {
        error_set(&trials->unedited_refusal, "the frozen model holds its state in another way");
        return;
    }
    Subject *subject = &trials->unedited;
    *subject = (Subject){.graph = unedited->file.model->graph, .loaders = trials->subject.loaders};
    for (size_t i = 0; i < roles->pins.count; i++) {
        Feed feed = {lookup_port(subject->graph, roles->pins.items[i].name), roles->pins.items[i].value};
        if (feed.port.node) VEC_PUSH(&job->arena, &subject->feeds, feed);
    }
    map_ports(subject, roles->inputs, roles->input_names, &job->arena);
    map_ports(subject, roles->outputs, roles->output_names, &job->arena);
    if (job->container.freeze) load_as_saved(subject, unedited);
}
