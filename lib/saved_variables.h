/* Ties variables to the checkpoint through the object graph, as Python's loader does. Keras 3 saves models
 * whose restore op fills other variables than the signatures read. */
#ifndef GRAPHOPT_LIB_SAVED_VARIABLES_H
#define GRAPHOPT_LIB_SAVED_VARIABLES_H

#include "formats/container.h"
#include "passes/freeze.h"

/* `keys` are by object. */
void plan_saved_variables(LoadPlan *plan, const Container *container, Model *model, const Str *keys);

#endif
