/* graphopt transform --in_graph=... --out_graph=... --transforms=..., the command line of transform_graph. */
#include <glob.h>

#include "graph/flow/verify.h"
#include "lib/commands/command.h"
#include "lib/job.h"
#include "lib/suggest.h"
#include "lib/wording.h"
#include "passes/transforms/transforms.h"

typedef struct TransformOptions {
    const char *in_graph, *out_graph, *transforms;
    StrList inputs, outputs;
    bool output_as_text;
} TransformOptions;

#define FIELD(name) offsetof(TransformOptions, name)

static const OptionGroup transform_options = {
    .title = "Transforming",
    .size = sizeof(TransformOptions),
    .options =
        (const Option[]){
            {"in_graph", OPTION_PATH, FIELD(in_graph), "FILE", .help = "the graph to read, in any format"},
            {"out_graph", OPTION_PATH, FIELD(out_graph), "FILE", .help = "where to write the GraphDef"},
            {"inputs", OPTION_LIST, FIELD(inputs), "LIST", .help = "the tensors that the caller feeds"},
            {"outputs", OPTION_LIST, FIELD(outputs), "LIST", .help = "the tensors that the caller fetches"},
            {"transforms", OPTION_TEXT, FIELD(transforms), "RECIPE",
             .help = "what to apply, in order, as in 'remove_nodes(op=Identity) fold_constants'"},
            {"output_as_text", OPTION_FLAG, FIELD(output_as_text), .help = "write protobuf text"},
            {0},
        },
};

static Status check_name(Str name, Error *err)
{
    if (transform_find(name)) return ST_OK;
    if (transform_is_unsupported(name))
        return fail(err, ST_USAGE, "graphopt does not have transform_graph's '%.*s'", STR_ARG(name));
    Suggestion guess = {.typed = name};
    for (size_t i = 0; transform_at(i); i++) suggestion_consider(&guess, str_of(transform_at(i)->name));
    error_set(err, "no transform is named '%.*s'", STR_ARG(name));
    return suggestion_append(&guess, err);
}

static Status read_recipe(Arena *arena, const char *text, Recipe *recipe, Error *err)
{
    TRY(recipe_parse(arena, str_of(text), recipe, err));
    if (!recipe->count) return fail(err, ST_USAGE, "name at least one transform");
    for (size_t i = 0; i < recipe->count; i++) TRY(check_name(recipe->items[i].name, err));
    return ST_OK;
}

/* A recipe may well make what TensorFlow would refuse, for the sake of another runtime, so this only warns.
 */
static void warn_of_new_faults(TransformJob *work, FaultList before, Arena *arena)
{
    bool is_known[FAULT_KIND_COUNT] = {0};
    for (size_t i = 0; i < before.count; i++) is_known[before.items[i].kind] = true;
    FaultList after = verify_model(work->model, arena);
    for (size_t i = 0; i < after.count; i++) {
        if (!is_known[after.items[i].kind])
            VEC_PUSH(arena, &work->warnings,
                     str_format(arena, "TensorFlow will refuse the result: %s", after.items[i].message));
        is_known[after.items[i].kind] = true;
    }
}

/* A shell leaves the tilde of --in_graph=~/model.pb as it is. */
static const char *expand_home(Arena *arena, const char *path)
{
    if (path[0] != '~') return path;
    size_t size = strcspn(path, "/");
    glob_t home = {0};
    if (glob(str_copy(arena, (Str){path, size}).data, GLOB_TILDE_CHECK, NULL, &home) == 0)
        path = str_format(arena, "%s%s", home.gl_pathv[0], path + size).data;
    globfree(&home);
    return path;
}

static StrList explain_absent(const Graph *graph, const char *option, StrList names, Arena *arena)
{
    StrList reasons = {0};
    for (size_t i = 0; i < names.count; i++) {
        Port port;
        Error why;
        if (find_port(graph, names.items[i], &port, &why) != ST_OK)
            VEC_PUSH(arena, &reasons, str_format(arena, "%s: %s", option, why.message));
    }
    return reasons;
}

static Status transform(Job *job, const TransformOptions *options, Recipe recipe, const Invocation *call,
                        Error *err)
{
    JobRequest request = {expand_home(call->arena, options->in_graph),
                          expand_home(call->arena, options->out_graph),
                          format_name(options->output_as_text ? FORMAT_TEXT : FORMAT_BINARY),
                          .roles = {.inputs = options->inputs, .outputs = options->outputs}};
    TRY(job_open(job, &request, err));
    TransformJob work = {.model = job->file.model, .journal = &job->journal};
    RoleOptions *roles = &job->request.roles;
    const Graph *graph = work.model->graph;
    work.absent_inputs =
        explain_absent(graph, "--inputs", transform_locate(graph, recipe, &roles->inputs), call->arena);
    work.absent_outputs =
        explain_absent(graph, "--outputs", transform_locate(graph, recipe, &roles->outputs), call->arena);
    job->container.outputs = roles->outputs;
    TRY(job_prepare(job, err));
    if (roles->inputs.count) work.inputs = job->roles.inputs;
    FaultList faults = verify_model(work.model, call->arena);
    for (size_t i = 0; i < recipe.count; i++)
        TRY(transform_apply(&work, transform_find(recipe.items[i].name), &recipe.items[i], err));
    warn_of_new_faults(&work, faults, call->arena);
    TRY(job_save(job, err));
    job_summarize(job, call);
    const StrList warnings[] = {work.absent_inputs, work.absent_outputs, work.warnings};
    for (size_t list = 0; list < COUNT(warnings); list++)
        for (size_t i = 0; i < warnings[list].count; i++)
            say(call, GRAPHOPT_WARNING, "%s", warnings[list].items[i].data);
    return ST_OK;
}

static Status run(const Invocation *call, Error *err)
{
    const TransformOptions *options = settings_values(&call->settings, &transform_options);
    if (!options->in_graph || !options->out_graph || !options->transforms)
        return fail(err, ST_USAGE, "--in_graph, --out_graph and --transforms are all needed");
    Recipe recipe = {0};
    Status status = read_recipe(call->arena, options->transforms, &recipe, err);
    if (status != ST_OK) return error_wrap(err, status, "--transforms");
    Job job;
    status = transform(&job, options, recipe, call, err);
    job_close(&job);
    return status;
}

const Command command_transform = {
    .name = "transform",
    .groups = {&transform_options},
    .run = run,
};
