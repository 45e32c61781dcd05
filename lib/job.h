/* One model on its way from an input file to an output file. The steps are separate so that a command can
 * put its own edits between them. Call them in the order in which they are declared. */
#ifndef GRAPHOPT_LIB_JOB_H
#define GRAPHOPT_LIB_JOB_H

#include "lib/census.h"
#include "lib/container_job.h"
#include "lib/estimate.h"
#include "lib/invocation.h"
#include "lib/roles.h"
#include "lib/source.h"
#include "passes/pipeline.h"

typedef struct JobRequest {
    const char *input;
    const char *output; /* NULL if nothing will be saved: the job then aims at a binary GraphDef */
    const char *format; /* a format's name, or NULL to go by `output` */
    SourceOptions source;
    FreezeOptions freeze;
    RoleOptions roles;
    NamingOptions naming;
    bool may_round;           /* as -O2 may */
    const Settings *settings; /* for the options of other groups; NULL for their defaults */
    LoadedModel *loaded;      /* if set, `input` has been read already */
} JobRequest;

/* Must not move once it is open. */
typedef struct Job {
    JobRequest request;
    Arena arena;
    ModelFile file; /* `file.model` is the model */
    ContainerJob container;
    const struct Target *reader; /* of the result; NULL for TensorFlow */
    Journal journal;
    Roles roles;
    Census before, after;
    StrList verification;                 /* lines for the summary, from --verify */
    const struct WeightsOutcome *weights; /* of --weights, or NULL */
    const struct TargetOutcome *target;   /* of --target, or NULL */
    ModelCost *costs;                     /* before and after the passes, or NULL */
    bool is_finished;
    struct {
        double load, optimize, save;
    } seconds;
} Job;

/* Reads the model and checks its structure. Close the job whether or not this succeeds. */
Status job_open(Job *job, const JobRequest *request, Error *err);

/* The same from the bytes that `original` read, which may have come through a pipe. Close it first. */
Status job_open_again(Job *job, const Job *original, Error *err);

/* Pins, cuts and narrows inputs, marks the roles, and freezes. */
Status job_prepare(Job *job, Error *err);

/* May be called any number of times. */
Status job_run(Job *job, const Pipeline *pipeline, Error *err);

/* Aims at another output. False if that needs another kind of model than the job has made. */
bool job_redirect(Job *job, const char *output);

/* To the request's output, or to a stream. Either may be called any number of times. */
Status job_save(Job *job, Error *err);
Status job_write(Job *job, Output *out, Error *err);

/* Yields `status`. If that is a failure, the message gets the input's name. */
Status job_blame_input(const Job *job, Status status, Error *err);

/* The struct that `group` fills. */
const void *job_options(Job *job, const OptionGroup *group);

/* Each adds a line to the summary and to the report. */
void job_note(Job *job, const char *format, ...) PRINTF_LIKE(2, 3);
void job_warn(Job *job, const char *format, ...) PRINTF_LIKE(2, 3);

/* The summary with its notes, unless --quiet, and the warnings. */
void job_summarize(Job *job, const Invocation *call);

void job_close(Job *job);

#endif
