/* --report. docs/report.md and schemas/report.schema.json describe what it holds. */
#ifndef GRAPHOPT_LIB_REPORT_H
#define GRAPHOPT_LIB_REPORT_H

#include "base/json.h"
#include "lib/job.h"

/* Grows when a field goes or changes its meaning, not when one is added. */
enum { REPORT_SCHEMA_VERSION = 1 };

typedef struct ReportOptions {
    const char *path;
    bool timings;
} ReportOptions;

extern const OptionGroup report_options;

/* The report of a job that has been saved. */
json_t *report_of_job(Job *job, bool timings);

#endif
