/* Puts a new container, with one signature, around a graph that has none or is cut out of its own. */
#ifndef GRAPHOPT_LIB_WRAPPING_H
#define GRAPHOPT_LIB_WRAPPING_H

#include "lib/container_job.h"

bool job_wraps(const ContainerJob *job);

/* What loading must run, where no container says so: what fills a table, gives state its first value, or is
 * an assignment among --keep. */
NodeList wrapping_find_initializers(const ContainerJob *job);

/* The nodes of the outputs that the signature will have. */
NodeList wrapping_served_nodes(const ContainerJob *job);

/* Before the passes. Takes out of the interface what no signature can hold, and refuses a graph that could
 * not serve. */
Status wrapping_prepare(ContainerJob *job, Error *err);

/* After them. Replaces the file's container. */
void wrapping_finish(ContainerJob *job);

/* Adds a NoOp that runs the nodes of these names. */
Node *group_nodes(Graph *graph, const char *name, StrList members);

#endif
