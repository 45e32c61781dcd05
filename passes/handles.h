/* For where a variable's handle has become its value: the nodes that take the handle must follow. */
#ifndef GRAPHOPT_PASSES_HANDLES_H
#define GRAPHOPT_PASSES_HANDLES_H

#include "passes/pass.h"

/* Both are about input 0. */
bool forwards_handle(const Node *node);
bool only_reads_handle(const Node *node);

/* Turns a node that only reads into the one that gives the same from the value. */
void read_from_value(Rewriter *rw, Node *node);

/* These describe a tensor as a handle, or which inputs are handles. */
void drop_handle_hints(Rewriter *rw, Node *node);

#endif
