/* Edits that the caller asks for before the pipeline runs. They change what the model computes. Each gives
 * ST_USAGE if the request does not fit the graph. */
#ifndef GRAPHOPT_PASSES_BIND_H
#define GRAPHOPT_PASSES_BIND_H

#include "passes/pass.h"

/* Gives each node its frame. No edit here changes one, so only the first call takes a sweep. */
void bind_find_frames(Graph *graph);

/* --set. The tensor must last as long as the model. Call it before marking what is fed. */
Status bind_value(Port port, const Tensor *value, Journal *journal, Error *err);

/* --cut. Turns a tensor into a Placeholder, which `placeholder` receives. */
Status bind_cut(Port port, Port *placeholder, Journal *journal, Error *err);

/* --shape. Narrows a placeholder's declared shape. */
Status bind_shape(Node *placeholder, Shape shape, Journal *journal, Error *err);

/* At most one of the two. */
typedef struct ArgumentBinding {
    const Tensor *value;
    const Shape *shape;
} ArgumentBinding;

/* Both for the arguments of a function, one binding for each. One that has a value is no argument of the
 * copy. */
Function *bind_arguments_of_copy(Function *original, const ArgumentBinding *bindings, Journal *journal);

#endif
