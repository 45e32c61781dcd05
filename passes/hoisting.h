/* What the passes on frames and those on While share: which work may leave a loop, and which is worth it. */
#ifndef GRAPHOPT_PASSES_HOISTING_H
#define GRAPHOPT_PASSES_HOISTING_H

#include "passes/pass.h"

/* Whether the node gives the same in each trip if its inputs do. A loop is quiet if nothing in it may write,
 * and then that holds for reads of variables too. */
bool repeats_in_loop(const Node *node, bool is_quiet);

/* False for what only passes on a constant, an argument or a variable's value. That moves with its users
 * alone. */
bool is_work(const Node *node);

/* Whether it takes longer than a guard around it would. */
bool is_worth_a_guard(const Node *node);

#endif
