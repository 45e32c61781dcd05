/* Graphs that a rule's pattern may match, for the test that every rule gets. */
#ifndef GRAPHOPT_TESTS_RULE_INSTANCE_H
#define GRAPHOPT_TESTS_RULE_INSTANCE_H

#include "passes/rules/notation.h"

/* A listing with the pattern at node `t0` and a use of it at `y`. The seed picks ops, types, shapes and
 * constants, so the result need not be well typed, nor meet the rule's conditions. With `is_empty`, the first
 * axis of the data has size 0. */
Str rule_instance(Arena *arena, const TreeRule *rule, unsigned seed, bool is_empty);

#endif
