/* Optimizing one model as the options say: for the command, a member of a batch and graphopt_optimize. */
#ifndef GRAPHOPT_LIB_OPTIMIZATION_H
#define GRAPHOPT_LIB_OPTIMIZATION_H

#include "lib/optimize_options.h"

/* From opening the input to a result that has passed its checks. Close the job whether or not this succeeds.
 */
Status optimize_model(Job *job, const JobRequest *request, const Invocation *call, Error *err);

/* Opens the file of --report, if there is one. That comes first, so that a bad path leaves no model behind.
 */
Status open_report(const JobRequest *request, const Invocation *call, Output **report, Error *err);

/* If the job was `saved`, gives the report and the summary. Either way `report`, which may be NULL, is ended.
 */
Status conclude(Job *job, Status saved, Output *report, const Invocation *call, Error *err);

#endif
