/* graphopt batch --out-dir DIR MODEL...
 * Each model gets a process of its own, so that not even a crash or a lack of memory harms the others. */
#include <errno.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parallel.h"
#include "base/path.h"
#include "base/staging.h"
#include "cli/batch_plan.h"
#include "cli/optimize.h"
#include "cli/terminal.h"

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

typedef struct Worker {
    pid_t process; /* 0 if idle */
    FILE *results; /* an unnamed file, which unlike a pipe never makes the worker wait */
    size_t member;
} Worker;

typedef struct Batch {
    const Invocation *call;
    const BatchOptions *options;
    const ReportOptions *report;
    BatchPlan plan;
    Worker *workers;
    size_t worker_count;
    json_t **entries; /* of the report; NULL until the member has finished */
    size_t started, finished, announced, failed;
    bool shows_progress;
} Batch;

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
    Status status = optimize_model(job, &request, call, err);
    if (status == ST_OK && !same_contents(call->arena, request.output, output))
        status = fail(err, ST_DIFFERENT, "%s is stale", output);
    staged_discard(&folder);
    job->request.output = output;
    return status;
}

static Status write_member(Job *job, JobRequest request, const Invocation *call, Error *err)
{
    TRY(make_parent_folders(call->arena, request.output, err));
    return optimize_model(job, &request, call, err);
}

static json_t *entry_for(const BatchMember *member, Status status, const char *message)
{
    json_t *entry = json_pack("{s:o, s:o, s:i}", "input", json_str(str_of(member->input)), "output",
                              json_str(str_of(member->output)), "status", (int)status);
    if (status != ST_OK) json_put(entry, STR("error"), json_str(str_of(message)));
    return entry;
}

static _Noreturn void work(const Batch *batch, const BatchMember *member, FILE *results)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* stopping the batch stops its members */
    JobRequest request = job_request_from_settings(&batch->call->settings, member->input, member->output);
    request.format = member->format;
    Job job = {0};
    Error err = {{0}};
    Status status = (batch->options->check ? check_member : write_member)(&job, request, batch->call, &err);

    json_t *entry = entry_for(member, status, err.message);
    if (status == ST_OK) json_put(entry, STR("report"), report_of_job(&job, batch->report->timings));
    bool is_told = json_dumpf(entry, results, JSON_COMPACT) == 0 && fflush(results) == 0;
    _exit(is_told ? ST_OK : ST_IO);
}

static void draw_progress(const Batch *batch)
{
    static const char full[] = "##############################";
    const int width = (int)strlen(full),
              done = (int)((size_t)width * batch->finished / batch->plan.members.count);
    fprintf(stderr, "[%-*.*s] %zu/%zu", width, done, full, batch->finished, batch->plan.members.count);
}

static json_int_t count_in(const json_t *entry, const char *side, const char *key)
{
    return json_integer_value(json_object_get(json_object_get(json_object_get(entry, "report"), side), key));
}

static void announce(const Batch *batch, size_t index)
{
    const json_t *entry = batch->entries[index], *error = json_object_get(entry, "error");
    const BatchMember *member = &batch->plan.members.items[index];
    if (error)
        say_error("%s", json_string_value(error));
    else if (!batch->call->quiet && !batch->options->check)
        say("%s -> %s: ops %lld -> %lld", member->input, member->output, count_in(entry, "before", "ops"),
            count_in(entry, "after", "ops"));

    const json_t *warnings = json_object_get(json_object_get(entry, "report"), "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        say_warning("%s: %s", member->input, json_string_value(json_array_get(warnings, i)));
}

/* Members are announced in the plan's order, however they finish. */
static void record(Batch *batch, size_t index, json_t *entry)
{
    batch->entries[index] = entry;
    batch->finished++;
    batch->failed += json_object_get(entry, "error") != NULL;
    if (batch->shows_progress) fputs("\r\033[K", stderr);
    while (batch->announced < batch->started && batch->entries[batch->announced])
        announce(batch, batch->announced++);
    if (batch->shows_progress && batch->finished < batch->plan.members.count) draw_progress(batch);
}

static void record_loss(Batch *batch, size_t index, Status status, const char *cause)
{
    const BatchMember *member = &batch->plan.members.items[index];
    record(batch, index,
           entry_for(member, status, str_format(batch->call->arena, "%s: %s", member->input, cause).data));
}

static void start_next(Batch *batch, Worker *worker)
{
    size_t index = batch->started++;
    FILE *results = tmpfile();
    pid_t process = results ? fork() : -1;
    if (process == 0) work(batch, &batch->plan.members.items[index], results);
    if (process > 0) {
        *worker = (Worker){process, results, index};
        return;
    }
    record_loss(batch, index, ST_IO,
                str_format(batch->call->arena, "cannot start: %s", strerror(errno)).data);
    if (results) fclose(results);
}

static void collect(Batch *batch, Worker *worker, int ending)
{
    rewind(worker->results);
    json_t *entry = json_loadf(worker->results, 0, NULL);
    fclose(worker->results);
    worker->process = 0;
    if (entry)
        record(batch, worker->member, entry);
    else if (WIFSIGNALED(ending))
        record_loss(batch, worker->member, ST_BUG, strsignal(WTERMSIG(ending)));
    else
        record_loss(batch, worker->member, ST_IO, "the work ended early");
}

static void run_members(Batch *batch)
{
    /* A parent that ignores this signal would leave no child to wait for. */
    signal(SIGCHLD, SIG_DFL);
    size_t count = batch->plan.members.count;
    if (batch->shows_progress) draw_progress(batch);
    while (batch->finished < count) {
        for (size_t i = 0; i < batch->worker_count; i++)
            while (!batch->workers[i].process && batch->started < count)
                start_next(batch, &batch->workers[i]);
        if (batch->finished == count) break;

        int ending;
        pid_t ended = wait(&ending);
        for (size_t i = 0; i < batch->worker_count; i++)
            if (batch->workers[i].process == ended) collect(batch, &batch->workers[i], ending);
    }
}

static Status write_report(const Batch *batch, Error *err)
{
    json_t *models = json_array();
    for (size_t i = 0; i < batch->plan.members.count; i++) json_array_append_new(models, batch->entries[i]);
    json_t *report = json_pack("{s:i, s:I, s:o}", "schema_version", REPORT_SCHEMA_VERSION, "failed",
                               (json_int_t)batch->failed, "models", models);
    Output *out = NULL;
    Status status =
        batch->report->path ? output_open(&out, batch->call->arena, batch->report->path, err) : ST_OK;
    if (status != ST_OK || !out) {
        json_decref(report);
        return status;
    }
    json_write(out, report);
    return output_commit(out, err);
}

static Status run(const Invocation *call, Error *err)
{
    const BatchOptions *options = settings_values(&call->settings, &batch_options);
    const ReportOptions *report = settings_values(&call->settings, &report_options);
    const FormatOptions *format = settings_values(&call->settings, &format_options);
    if (!options->out_dir) return fail(err, ST_USAGE, "name the output folder with --out-dir DIR");
    Batch batch = {
        call, options, report,
        .plan = {call->arena, options->out_dir, options->root, format->format, .report = report->path},
        .shows_progress = !call->quiet && is_interactive(STDERR_FILENO)};

    StrList operands = call->settings.operands;
    if (!operands.count && isatty(STDIN_FILENO))
        return fail(err, ST_USAGE, "name the models, or pipe in a list of them");
    if (!operands.count) VEC_PUSH(call->arena, &operands, STR("-"));
    TRY(batch_plan(&batch.plan, operands, err));

    size_t count = batch.plan.members.count;
    batch.worker_count = (size_t)(options->jobs ? options->jobs : parallel_thread_count());
    batch.workers = NEW_ARRAY(call->arena, Worker, batch.worker_count);
    batch.entries = NEW_ARRAY(call->arena, json_t *, count);
    run_members(&batch);
    TRY(write_report(&batch, err));

    if (batch.failed)
        return fail(err, ST_DIFFERENT, "%zu of %zu model%s failed", batch.failed, count, plural(count));
    if (!call->quiet)
        say("%zu model%s %s", count, plural(count), options->check ? "up to date" : "optimized");
    return ST_OK;
}

const Command command_batch = {
    .name = "batch",
    .usage = "--out-dir DIR [MODEL|FOLDER]...",
    .summary = "optimize many models",
    .description =
        "Optimizes each model with the same options, in a process of its own. A model keeps its name "
        "within DIR. A folder is searched for SavedModels and for .pb, .pbtxt, .gtxt and .meta files, and "
        "DIR "
        "mirrors it. Without an operand, or for -, paths are read from standard input, one a line.\n"
        "A model that fails does not stop the others, and makes the exit status 1.",
    .examples = "graphopt batch --out-dir small -j2 --report=all.json classifier.pb\n"
                "graphopt batch --out-dir small --check classifier.pb",
    .most_operands = ANY_NUMBER,
    .groups = {&batch_options, OPTIMIZING_OPTIONS, &config_options},
    .run = run,
};
