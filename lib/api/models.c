/* Loading, inspecting, verifying, optimizing and writing. */
#include "lib/api/session.h"
#include "lib/inspection.h"
#include "lib/optimization.h"

#define IN_MEMORY "(memory)"

struct graphopt_model {
    graphopt_session *session;
    LoadedModel loaded;
};

struct graphopt_result {
    graphopt_model *model;
    Job *job;
    bool is_written;
};

/* Each function sets the fields that it has arguments for. */
typedef struct Arguments {
    const char *path;
    Str bytes;
    graphopt_model *model, *other, **model_out;
    graphopt_result *result, **result_out;
    Str *text_out;
} Arguments;

static const SourceOptions *source_options_of(const graphopt_session *session)
{
    return settings_values(&session->call.settings, &source_options);
}

static const char *kept_path(graphopt_session *session, const char *path)
{
    return str_copy(&session->arena, str_of(path)).data;
}

/* So that a run of calls may be checked once, a handle that a failed call left NULL is no crash. */
static graphopt_status with_model(graphopt_model *model, SessionWork work, const Arguments *arguments)
{
    return model ? session_enter(model->session, work, arguments) : GRAPHOPT_USAGE;
}

static graphopt_status with_result(graphopt_result *result, SessionWork work, const Arguments *arguments)
{
    return with_model(result ? result->model : NULL, work, arguments);
}

static Status load(graphopt_session *session, const void *arguments, Error *err)
{
    const Arguments *given = arguments;
    TRY(session_read_config(session, err));
    guard_progress("loading");
    graphopt_model *model = NEW(&session->arena, graphopt_model);
    model->session = session;
    ModelFile *file = &model->loaded.file;
    const SourceOptions *options = source_options_of(session);
    Status status = given->path ? source_open(file, kept_path(session, given->path), options, err)
                                : source_open_bytes(file, IN_MEMORY, given->bytes, options, err);
    if (status == ST_OK)
        *given->model_out = model;
    else
        model_file_close(file);
    return status;
}

graphopt_status graphopt_load_path(graphopt_session *session, const char *path, graphopt_model **model)
{
    *model = NULL;
    return session_enter(session, load, &(Arguments){.path = path, .model_out = model});
}

graphopt_status graphopt_load_bytes(graphopt_session *session, const void *bytes, size_t size,
                                    graphopt_model **model)
{
    *model = NULL;
    return session_enter(session, load, &(Arguments){.bytes = {size ? bytes : "", size}, .model_out = model});
}

static Status inspect(graphopt_session *session, const void *arguments, Error *err)
{
    const Arguments *given = arguments;
    TRY(session_read_config(session, err));
    ModelFile file;
    json_t *document = NULL;
    Status status = loaded_model_lend(&given->model->loaded, source_options_of(session), &file, err);
    if (status == ST_OK) status = inspect_model(&file, source_options_of(session), &document, err);
    if (status == ST_OK) *given->text_out = json_document_text(&session->arena, document);
    loaded_model_take_back(&given->model->loaded, &file);
    return status;
}

graphopt_status graphopt_inspect(graphopt_model *model, const char **json)
{
    Str text = {0};
    graphopt_status status = with_model(model, inspect, &(Arguments){.model = model, .text_out = &text});
    *json = text.data;
    return status;
}

static Status verify(graphopt_session *session, const void *arguments, Error *err)
{
    const Arguments *given = arguments;
    if (!given->other || given->other->session != session)
        return fail(err, ST_USAGE, "both models must be loaded in one session");
    TRY(session_read_config(session, err));
    return verify_loaded_models(&given->model->loaded, &given->other->loaded, &session->call, err);
}

graphopt_status graphopt_verify(graphopt_model *reference, graphopt_model *candidate)
{
    return with_model(reference, verify, &(Arguments){.model = reference, .other = candidate});
}

/* A failure leaves the result as it was. */
static Status optimize_for(graphopt_result *result, const char *output, Error *err)
{
    graphopt_session *session = result->model->session;
    LoadedModel *loaded = &result->model->loaded;
    JobRequest request = job_request_from_settings(&session->call.settings, loaded->file.path, output);
    request.loaded = loaded;
    Job *job = NEW(&session->arena, Job);
    Status status = optimize_model(job, &request, &session->call, err);
    Job *unwanted = status == ST_OK ? result->job : job;
    if (unwanted) job_close(unwanted);
    if (status == ST_OK) *result = (graphopt_result){result->model, job, false};
    return status;
}

static Status optimize(graphopt_session *session, const void *arguments, Error *err)
{
    const Arguments *given = arguments;
    TRY(session_read_config(session, err));
    graphopt_result *result = NEW(&session->arena, graphopt_result);
    result->model = given->model;
    const OutputOptions *output = settings_values(&session->call.settings, &output_options);
    TRY(optimize_for(result, output->path, err));
    *given->result_out = result;
    return ST_OK;
}

graphopt_status graphopt_optimize(graphopt_model *model, graphopt_result **result)
{
    *result = NULL;
    return with_model(model, optimize, &(Arguments){.model = model, .result_out = result});
}

static Status write_path(graphopt_session *session, const void *arguments, Error *err)
{
    const Arguments *given = arguments;
    graphopt_result *result = given->result;
    if (!given->path || !*given->path) return fail(err, ST_USAGE, "the path is empty");
    const char *path = kept_path(session, given->path);
    if (!job_redirect(result->job, path)) TRY(optimize_for(result, path, err));

    Output *report;
    TRY(open_report(&result->job->request, &session->call, &report, err));
    Status status = job_save(result->job, err);
    result->is_written = status == ST_OK;
    return conclude(result->job, status, report, &session->call, err);
}

graphopt_status graphopt_write_path(graphopt_result *result, const char *path)
{
    return with_result(result, write_path, &(Arguments){.result = result, .path = path});
}

static Status write_stream(graphopt_result *result, Output *out, Error *err)
{
    result->job->request.output = IN_MEMORY;
    Status status = job_write(result->job, out, err);
    result->is_written = status == ST_OK;
    return status;
}

static Status write_bytes(graphopt_session *session, const void *arguments, Error *err)
{
    const Arguments *given = arguments;
    Job *job = given->result->job;
    job->request.output = IN_MEMORY;
    Output *report;
    TRY(open_report(&job->request, &session->call, &report, err));
    Buffer bytes = {.arena = &session->arena};
    TRY(conclude(job, write_stream(given->result, output_to_buffer(&bytes), err), report, &session->call,
                 err));
    *given->text_out = bytes.size ? buffer_str(&bytes) : STR("");
    return ST_OK;
}

graphopt_status graphopt_write_bytes(graphopt_result *result, const void **bytes, size_t *size)
{
    Str text = {0};
    graphopt_status status =
        with_result(result, write_bytes, &(Arguments){.result = result, .text_out = &text});
    *bytes = text.data;
    *size = text.size;
    return status;
}

static void discard(void *context, Str piece)
{
    (void)context;
    (void)piece;
}

/* The report holds the result's size, which only writing shows. */
static Status report(graphopt_session *session, const void *arguments, Error *err)
{
    const Arguments *given = arguments;
    Job *job = given->result->job;
    if (!given->result->is_written)
        TRY(write_stream(given->result, output_to_sink(&job->arena, discard, NULL), err));
    const ReportOptions *options = settings_values(&session->call.settings, &report_options);
    *given->text_out = json_document_text(&session->arena, report_of_job(job, options->timings));
    return ST_OK;
}

graphopt_status graphopt_report(graphopt_result *result, const char **json)
{
    Str text = {0};
    graphopt_status status = with_result(result, report, &(Arguments){.result = result, .text_out = &text});
    *json = text.data;
    return status;
}
