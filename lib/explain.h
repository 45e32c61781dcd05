/* Why a node is, or is not, in the result: --explain and --forbid-ops. */
#ifndef GRAPHOPT_LIB_EXPLAIN_H
#define GRAPHOPT_LIB_EXPLAIN_H

#include "lib/job.h"
#include "lib/suggest.h"

/* Each name that was asked about, with the nearest one that the input had. */
typedef VEC(Suggestion) Questions;

/* Has the journal keep what happens to these nodes. Call it before job_prepare. */
Questions explain_watch(Job *job, StrList names);

/* After the pipeline. ST_USAGE for a name that no node had at any time. */
Status explain_write(Output *out, Job *job, Questions questions, Error *err);

/* ST_DIFFERENT if any of these ops remains, naming the inputs that keep them. */
Status forbid_ops(Job *job, StrList ops, Error *err);

#endif
