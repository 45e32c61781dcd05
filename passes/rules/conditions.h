/* What a pattern's terms stand for in a graph, and whether a rule's conditions hold of that. */
#ifndef GRAPHOPT_PASSES_RULES_CONDITIONS_H
#define GRAPHOPT_PASSES_RULES_CONDITIONS_H

#include "passes/match.h"
#include "passes/rules/notation.h"

typedef struct Match {
    const TreeRule *rule;
    Port ports[MAX_TERMS];      /* for each term of the pattern */
    bool is_swapped[MAX_TERMS]; /* the operands of a commutative op matched in the other order */
    const Attr *attrs[MAX_NAMED_ATTRS];
    int steps_left;
} Match;

bool conditions_hold(const Match *match);

/* Entry `index` of an attribute of ints, floats or bools. */
bool attr_number(const Attr *attr, size_t index, double *number);

#endif
