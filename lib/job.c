/* The steps from an input file to an output file. */
#include "lib/job.h"

#include <strings.h>

#include "base/checked.h"
#include "base/clock.h"
#include "base/guard.h"
#include "base/path.h"
#include "lib/signature_keys.h"
#include "lib/wording.h"

enum { NAMES_SHOWN = 4 };

Status job_blame_input(const Job *job, Status status, Error *err)
{
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", input_name(job->request.input));
}

const void *job_options(Job *job, const OptionGroup *group)
{
    const Settings none = {.arena = &job->arena};
    return settings_values(job->request.settings ? job->request.settings : &none, group);
}

void job_note(Job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(&job->arena, &job->container.notes, str_vformat(&job->arena, format, arguments));
    va_end(arguments);
}

void job_warn(Job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    VEC_PUSH(&job->arena, &job->container.warnings, str_vformat(&job->arena, format, arguments));
    va_end(arguments);
}

static bool needs_checkpoint(const ModelFile *file)
{
    return (file->container && file->container->restore_op.size) ||
           graph_has_op(file->model->graph, node_is_variable);
}

static Status start_job(Job *job, Error *err)
{
    const JobRequest *request = &job->request;
    job->journal = (Journal){.arena = &job->arena, .rewrite_limit = -1};
    job->before = census_take(job->file.model, &job->arena);
    job->before.bytes = job->file.size;

    Format format = request->output ? format_for_output(request->output, &job->file) : FORMAT_BINARY;
    if (request->format && !format_from_name(str_of(request->format), &format))
        return fail(err, ST_USAGE, "unknown format '%s'", request->format);
    job->container = (ContainerJob){.file = &job->file,
                                    .output_format = format,
                                    .signature = request->source.signature,
                                    .outputs = request->roles.outputs,
                                    .output = request->output,
                                    .follows_links = request->source.follow_links,
                                    .freezing = request->freeze,
                                    .naming = request->naming,
                                    .settings = request->settings,
                                    .roles = &job->roles,
                                    .journal = &job->journal,
                                    .freeze = asks_to_freeze(&request->freeze) ||
                                              (format == FORMAT_TFJS && needs_checkpoint(&job->file)),
                                    .may_round = request->may_round};
    return ST_OK;
}

Status job_open(Job *job, const JobRequest *request, Error *err)
{
    *job = (Job){.request = *request};
    double start = seconds_now();
    guard_progress("opening");
    TRY(request->loaded ? loaded_model_lend(request->loaded, &request->source, &job->file, err)
                        : source_open(&job->file, request->input, &request->source, err));
    TRY(source_check(&job->file, err));
    job->seconds.load = seconds_now() - start;
    return start_job(job, err);
}

Status job_open_again(Job *job, const Job *original, Error *err)
{
    *job = (Job){.request = original->request};
    TRY(model_file_reopen(&job->file, &original->file, job->request.source.tags, err));
    keys_teach(job->file.container, job->request.source.signature, job->file.model);
    return start_job(job, err);
}

Status job_prepare(Job *job, Error *err)
{
    Status status = container_job_prepare(&job->container, job->request.roles, err);
    return job_blame_input(job, status, err);
}

Status job_run(Job *job, const Pipeline *pipeline, Error *err)
{
    job->file.model->allows_approximation = pipeline->options.level >= 2;
    double start = seconds_now();
    Status status = pipeline_run(pipeline, job->file.model, &job->journal, err);
    job->seconds.optimize += seconds_now() - start;
    return job_blame_input(job, status, err);
}

/* A name such as model.onnx promises a conversion that does not happen. */
static void warn_of_misleading_name(Job *job)
{
    static const char *const extensions[] = {
        ".onnx", ".tflite", ".json", ".gz",  ".zip", ".tar", ".tgz", ".bz2", ".xz",      ".zst",        ".h5",
        ".hdf5", ".keras",  ".pt",   ".pth", ".xml", ".dot", ".npy", ".npz", ".mlmodel", ".safetensors"};
    const char *extension = strrchr(job->request.output, '.');
    if (!extension || job->request.format || job->container.output_format != FORMAT_BINARY) return;
    for (size_t i = 0; i < COUNT(extensions); i++)
        if (strcasecmp(extension, extensions[i]) == 0)
            job_warn(job, "the output is a binary GraphDef, although its name ends in %s", extension);
}

static bool is_bare_graph(Format format)
{
    return format == FORMAT_BINARY || format == FORMAT_TEXT || format == FORMAT_LISTING;
}

bool job_redirect(Job *job, const char *output)
{
    Format aim = job->container.output_format;
    Format format = job->request.format ? aim : format_for_output(output, &job->file);
    if (format != aim && !(is_bare_graph(format) && is_bare_graph(aim))) return false;
    job->request.output = job->container.output = output;
    job->container.output_format = format;
    return true;
}

/* What is done once, however often the result is written. */
static Status finish(Job *job, Error *err)
{
    if (job->is_finished) return ST_OK;
    TRY(job_blame_input(job, container_job_finish(&job->container, err), err));
    job->is_finished = true;
    job->after = census_take(job->file.model, &job->arena);
    return ST_OK;
}

/* To the request's output if `out` is NULL. */
static Status write_result(Job *job, Output *out, Error *err)
{
    guard_progress("writing");
    TRY(finish(job, err));
    double start = seconds_now();
    Format format = job->container.output_format;
    Status status = out ? model_file_write(&job->file, out, format, err)
                        : model_file_save(&job->file, job->request.output, format, &job->after.bytes, err);
    if (out) job->after.bytes = output_size(out);
    job->seconds.save = seconds_now() - start;
    container_job_weigh(&job->container, &job->before.checkpoint_bytes, &job->after.checkpoint_bytes);
    return status;
}

Status job_save(Job *job, Error *err)
{
    warn_of_misleading_name(job);
    return write_result(job, NULL, err);
}

Status job_write(Job *job, Output *out, Error *err)
{
    TRY(write_result(job, out, err));
    if (!file_has_changed(&job->file.input)) return ST_OK;
    return fail(err, ST_IO, "%s was changed or cut short while it was in use", job->request.input);
}

static void say_guessed_outputs(Job *job, const Invocation *call)
{
    StrList names = {0};
    for (size_t i = 0; i < job->roles.outputs.count; i++)
        VEC_PUSH(&job->arena, &names, job->roles.outputs.items[i].node->name);
    if (names.count)
        say(call, GRAPHOPT_NOTE, "  no --outputs given, so kept what nothing consumes: %s",
            names_text(&job->arena, names, NAMES_SHOWN));
}

static void say_costs(Job *job, const Invocation *call)
{
    enum { NODES_SHOWN = 3 };
    const ModelCost *after = &job->costs[1];
    say(call, GRAPHOPT_NOTE, "  a request takes about %s -> %s on one core",
        duration_text(&job->arena, job->costs->seconds), duration_text(&job->arena, after->seconds));
    for (size_t i = 0; i < after->costliest_count && i < NODES_SHOWN; i++)
        say(call, GRAPHOPT_NOTE, "  %10s  %.*s (%.*s)",
            duration_text(&job->arena, after->costliest[i].seconds), STR_ARG(after->costliest[i].name),
            STR_ARG(after->costliest[i].op));
}

static void say_indented(const Invocation *call, StrList lines)
{
    for (size_t i = 0; i < lines.count; i++)
        say(call, GRAPHOPT_NOTE, "  %.*s", (int)lines.items[i].size, lines.items[i].data);
}

void job_summarize(Job *job, const Invocation *call)
{
    const Census *before = &job->before, *after = &job->after;
    if (!is_quiet(call)) {
        say(call, GRAPHOPT_NOTE, "%s -> %s", input_name(job->request.input),
            is_standard_stream(job->request.output) ? "standard output" : job->request.output);
        say(call, GRAPHOPT_NOTE, "  nodes %zu -> %zu, ops %zu -> %zu, size %s -> %s", before->nodes,
            after->nodes, before->ops, after->ops,
            size_text(&job->arena, before->bytes + before->checkpoint_bytes),
            size_text(&job->arena, after->bytes + after->checkpoint_bytes));
        if (before->functions)
            say(call, GRAPHOPT_NOTE, "  functions %zu -> %zu", before->functions, after->functions);
        if (job->costs) say_costs(job, call);
        if (job->roles.outputs_are_guessed && job->journal.rounds) say_guessed_outputs(job, call);
        say_indented(call, job->container.notes);
        say_indented(call, job->verification);
    }
    for (size_t i = 0; i < job->container.warnings.count; i++)
        say(call, GRAPHOPT_WARNING, "%.*s", (int)job->container.warnings.items[i].size,
            job->container.warnings.items[i].data);
}

void job_close(Job *job)
{
    if (job->request.loaded)
        loaded_model_take_back(job->request.loaded, &job->file);
    else
        model_file_close(&job->file);
    container_job_close(&job->container);
    arena_free(&job->arena);
}
