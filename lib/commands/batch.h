/* The steps of a batch, which a caller may spread over processes. */
#ifndef GRAPHOPT_LIB_COMMANDS_BATCH_H
#define GRAPHOPT_LIB_COMMANDS_BATCH_H

#include "lib/commands/command.h"

typedef struct Batch Batch;

/* Finds the members, of which there is at least one. */
Status batch_begin(const Invocation *call, Batch **batch, Error *err);
const graphopt_batch *batch_outline(const Batch *batch);

/* Optimizes a member. Yields its entry of the report as JSON, whether or not it failed. */
Str batch_work(Batch *batch, size_t member);

/* `outcome` is that entry, or with another status than ST_OK, why there is none. */
Status batch_record(Batch *batch, size_t member, Status status, Str outcome, Error *err);

/* Writes the report. ST_DIFFERENT if a member failed. */
Status batch_finish(const Batch *batch, Error *err);

#endif
