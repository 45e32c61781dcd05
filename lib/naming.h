/* --signature-names and --rename. */
#ifndef GRAPHOPT_LIB_NAMING_H
#define GRAPHOPT_LIB_NAMING_H

#include "lib/container_job.h"

extern const OptionGroup naming_options;

/* Renames nodes and keys of `job->interface`. The roles follow, and so do the signatures of `written`, the
 * container that the output keeps, if any. The old names go on working wherever a tensor is named. */
Status naming_apply(ContainerJob *job, Container *written, Error *err);

/* `wanted`, with whatever TensorFlow refuses in a node's name replaced. */
Str legal_node_name(Arena *arena, Str wanted);

#endif
