/* What every call guarantees of a function's arguments. An edit to a caller leaves these facts true, if less
 * sharp than they could be; whoever gives a function new callers must infer them again. */
#ifndef GRAPHOPT_EVAL_ARGUMENTS_H
#define GRAPHOPT_EVAL_ARGUMENTS_H

#include "graph/calls/library.h"

/* `order` is that of library_survey. */
void infer_arguments(Model *model, FunctionList order, Arena *scratch);

/* The same, unless they have been inferred. */
void require_arguments(Model *model, Arena *scratch);

/* The same, if they have been inferred and the model has changed since. */
void refresh_arguments(Model *model, FunctionList order, Arena *scratch);

#endif
