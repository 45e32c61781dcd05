/* Finds a rule's pattern in a graph. Nothing here edits. */
#ifndef GRAPHOPT_PASSES_RULES_MATCHER_H
#define GRAPHOPT_PASSES_RULES_MATCHER_H

#include "passes/rules/conditions.h"

/* Whether the pattern starts at `node`, and the conditions hold. */
bool match_rule(const TreeRule *rule, Node *node, Match *match);

/* Whether `node` is one of the ops of a match, wherever that starts. */
bool match_rule_around(const TreeRule *rule, Node *node);

#endif
