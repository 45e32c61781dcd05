/* Keeps the methods of a SavedModel that is frozen, such as Keras's `serve`. Each becomes a copy of what the
 * optimized top-level graph does, and reads the same constants, so the weights are stored once. */
#ifndef GRAPHOPT_LIB_METHODS_H
#define GRAPHOPT_LIB_METHODS_H

#include "lib/container_job.h"
#include "passes/freeze.h"

/* Before freezing: adds to the top-level graph what no signature computes. `keys` are by object. */
void methods_stage(ContainerJob *job, LoadPlan *plan, const Str *keys);

/* Has the name of each variable that was staged. NULL if there are no methods. */
const Map *methods_variables(const ContainerJob *job);

/* Gives up the method that this variable was staged for. False if it belongs to none. */
bool methods_drop_user_of(ContainerJob *job, const Node *variable);

/* After the pipeline: writes the functions and the object graph. */
Status methods_finish(ContainerJob *job, Error *err);

#endif
