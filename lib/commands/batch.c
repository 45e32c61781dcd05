/* graphopt batch --out-dir DIR MODEL... */
#include "lib/commands/batch.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/path.h"
#include "base/staging.h"
#include "lib/commands/batch_plan.h"
#include "lib/config.h"
#include "lib/optimization.h"
#include "lib/wording.h"

typedef struct BatchOptions {
    const char *out_dir, *root;
    int64_t jobs;
    bool check;
} BatchOptions;

#define FIELD(name) offsetof(BatchOptions, name)

static const OptionGroup batch_options = {
    .title = "Batch",
    .size = sizeof(BatchOptions),
    .options =
        (const Option[]){
            {"out-dir", OPTION_PATH, FIELD(out_dir), "DIR", .help = "the folder to write to"},
            {"root", OPTION_PATH, FIELD(root), "DIR",
             .help = "give each output the path that its input has within this folder"},
            {"jobs", OPTION_INT, FIELD(jobs), "N", .letter = 'j', .least = 1, .most = 512,
             .help = "how many models to work on at once; by default one for each core"},
            {"check", OPTION_FLAG, FIELD(check),
             .help = "write no model, and fail if an output is missing or stale"},
            {0},
        },
};

struct Batch {
    const Invocation *call;
    const BatchOptions *options;
    const ReportOptions *report;
    BatchPlan plan;
    graphopt_batch outline;
    Str *entries; /* of the report, as JSON; empty until the member is recorded */
    size_t announced, failed;
};

static Status optimize_and_save(Job *job, const JobRequest *request, const Invocation *call, Error *err)
{
    TRY(optimize_model(job, request, call, err));
    return job_save(job, err);
}

/* Optimizes into a temporary folder, and compares that with the output. */
static Status check_member(Job *job, JobRequest request, const Invocation *call, Error *err)
{
    const char *output = request.output, *scratch = getenv("TMPDIR");
    if (access(output, F_OK) != 0) return fail(err, ST_DIFFERENT, "%s is missing", output);
    if (!scratch || !*scratch) scratch = "/tmp";
    Staged folder;
    if (!stage_folder(&folder, call->arena, path_join(call->arena, scratch, "graphopt-check")))
        return fail(err, ST_IO, "%s: %s", scratch, strerror(errno));

    request.output = path_join(call->arena, folder.temporary, basename(output));
    Status status = optimize_and_save(job, &request, call, err);
    if (status == ST_OK && !same_contents(call->arena, request.output, output))
        status = fail(err, ST_DIFFERENT, "%s is stale", output);
    staged_discard(&folder);
    job->request.output = output;
    return status;
}

static Status write_member(Job *job, JobRequest request, const Invocation *call, Error *err)
{
    TRY(make_parent_folders(call->arena, request.output, err));
    return optimize_and_save(job, &request, call, err);
}

static json_t *entry_for(const BatchMember *member, Status status, const char *message)
{
    json_t *entry = json_pack("{s:o, s:o, s:i}", "input", json_str(str_of(member->input)), "output",
                              json_str(str_of(member->output)), "status", (int)status);
    if (status != ST_OK) json_put(entry, STR("error"), json_str(str_of(message)));
    return entry;
}

Str batch_work(Batch *batch, size_t member)
{
    const BatchMember *planned = &batch->plan.members.items[member];
    Arena scratch = {0}; /* so that a worker does not grow from one member to the next */
    Invocation call = *batch->call;
    call.arena = call.settings.arena = &scratch;
    JobRequest request = job_request_from_settings(&call.settings, planned->input, planned->output);
    request.format = planned->format;
    Job job = {0};
    Error err = {{0}};
    Status status = (batch->options->check ? check_member : write_member)(&job, request, &call, &err);

    json_t *entry = entry_for(planned, status, err.message);
    if (status == ST_OK) json_put(entry, STR("report"), report_of_job(&job, batch->report->timings));
    job_close(&job);
    arena_free(&scratch);
    return json_text(batch->call->arena, entry, JSON_COMPACT);
}

static json_int_t count_in(const json_t *entry, const char *side, const char *key)
{
    return json_integer_value(json_object_get(json_object_get(json_object_get(entry, "report"), side), key));
}

static Status announce(Batch *batch, size_t index, Error *err)
{
    const Invocation *call = batch->call;
    const BatchMember *member = &batch->plan.members.items[index];
    json_t *entry;
    TRY(json_parse(batch->entries[index], 0, ST_USAGE, &entry, err));
    const char *error = json_string_value(json_object_get(entry, "error"));
    batch->failed += error != NULL;
    if (error)
        say(call, GRAPHOPT_FAILURE, "%s", error);
    else if (!is_quiet(call) && !batch->options->check)
        say(call, GRAPHOPT_NOTE, "%s -> %s: ops %lld -> %lld", member->input, member->output,
            count_in(entry, "before", "ops"), count_in(entry, "after", "ops"));

    const json_t *warnings = json_object_get(json_object_get(entry, "report"), "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        say(call, GRAPHOPT_WARNING, "%s: %s", member->input, json_string_value(json_array_get(warnings, i)));
    return ST_OK;
}

/* Members are announced in the plan's order, however they finish. */
Status batch_record(Batch *batch, size_t member, Status status, Str outcome, Error *err)
{
    Arena *arena = batch->call->arena;
    const BatchMember *planned = &batch->plan.members.items[member];
    if (status != ST_OK) {
        const char *message = str_format(arena, "%s: %s", planned->input, outcome.data).data;
        outcome = json_text(arena, entry_for(planned, status, message), JSON_COMPACT);
    }
    batch->entries[member] = str_copy(arena, outcome);
    while (batch->announced < batch->outline.members && batch->entries[batch->announced].data)
        TRY(announce(batch, batch->announced++, err));
    return ST_OK;
}

static Status write_report(const Batch *batch, Error *err)
{
    json_t *models = json_array(), *entry;
    for (size_t i = 0; i < batch->outline.members; i++) {
        TRY(json_parse(batch->entries[i], 0, ST_USAGE, &entry, err));
        json_array_append_new(models, entry);
    }
    Output *out;
    TRY(output_open(&out, batch->call->arena, batch->report->path, err));
    json_write(out, json_pack("{s:i, s:I, s:o}", "schema_version", REPORT_SCHEMA_VERSION, "failed",
                              (json_int_t)batch->failed, "models", models));
    return output_commit(out, err);
}

Status batch_finish(const Batch *batch, Error *err)
{
    size_t count = batch->outline.members;
    if (batch->announced < count)
        return fail(err, ST_USAGE, "member %zu was never recorded", batch->announced);
    if (batch->report->path) TRY(write_report(batch, err));
    if (batch->failed)
        return fail(err, ST_DIFFERENT, "%zu of %zu model%s failed", batch->failed, count, plural(count));
    if (!is_quiet(batch->call))
        say(batch->call, GRAPHOPT_NOTE, "%zu model%s %s", count, plural(count),
            batch->options->check ? "up to date" : "optimized");
    return ST_OK;
}

Status batch_begin(const Invocation *call, Batch **batch, Error *err)
{
    const BatchOptions *options = settings_values(&call->settings, &batch_options);
    const ReportOptions *report = settings_values(&call->settings, &report_options);
    const FormatOptions *format = settings_values(&call->settings, &format_options);
    if (!options->out_dir) return fail(err, ST_USAGE, "name the output folder with --out-dir DIR");
    StrList operands = call->operands;
    if (!operands.count && isatty(STDIN_FILENO))
        return fail(err, ST_USAGE, "name the models, or pipe in a list of them");
    if (!operands.count) VEC_PUSH(call->arena, &operands, STR("-"));
    BatchPlan plan = {call->arena, options->out_dir, options->root, format->format, .report = report->path};
    TRY(batch_plan(&plan, operands, err));

    size_t jobs = (size_t)(options->jobs ? options->jobs : parallel_thread_count());
    *batch = NEW(call->arena, Batch);
    **batch = (Batch){call,
                      options,
                      report,
                      plan,
                      .outline = {plan.members.count, jobs, is_quiet(call)},
                      .entries = NEW_ARRAY(call->arena, Str, plan.members.count)};
    return ST_OK;
}

const graphopt_batch *batch_outline(const Batch *batch)
{
    return &batch->outline;
}

static Status run(const Invocation *call, Error *err)
{
    Batch *batch;
    TRY(batch_begin(call, &batch, err));
    for (size_t i = 0; i < batch->outline.members; i++)
        TRY(batch_record(batch, i, ST_OK, batch_work(batch, i), err));
    return batch_finish(batch, err);
}

const Command command_batch = {
    .name = "batch",
    .groups = {&batch_options, OPTIMIZING_OPTIONS, &config_options},
    .run = run,
};
