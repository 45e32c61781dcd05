/* Puts a rule's result in place of what it matched. */
#ifndef GRAPHOPT_PASSES_RULES_RESULT_H
#define GRAPHOPT_PASSES_RULES_RESULT_H

#include "passes/rules/plan.h"

/* The outermost node of the match keeps its name. The caller commits. */
void build_result(const Plan *plan);

#endif
