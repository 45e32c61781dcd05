/* How many numbers a model has learned, each counted once. */
#ifndef GRAPHOPT_LIB_PARAMETERS_H
#define GRAPHOPT_LIB_PARAMETERS_H

#include "lib/constants.h"

/* Elements of float and quantized constants. One that was traced into several functions counts once. */
int64_t parameters_in_constants(ConstantList constants, Arena *arena);

/* Elements of the variables that `outputs` need. Without outputs, of all but those that only give another its
 * first value. */
int64_t parameters_in_variables(const Graph *graph, NodeList outputs, Arena *arena);

#endif
