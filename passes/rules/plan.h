/* Works out a rule's result for one match, before anything is edited: its types, constants and attributes. */
#ifndef GRAPHOPT_PASSES_RULES_PLAN_H
#define GRAPHOPT_PASSES_RULES_PLAN_H

#include "passes/pass.h"
#include "passes/rules/matcher.h"

typedef struct Planned {
    Fact fact; /* a new constant's value is in the model's arena */
    OpCode op; /* OP_Const for a new constant; OP_UNKNOWN for a tensor that another term gives */
    AttrList attrs;
} Planned;

typedef struct Plan {
    PassCtx *ctx;
    const Match *match;
    Planned terms[MAX_TERMS]; /* of the result */
    Error why;
} Plan;

/* Set `ctx` and `match`. If the result cannot stand for the matched node, `why` says so: ST_DECLINED if a
 * constant is not known or cannot be computed, ST_INVALID if types or shapes clash. */
Status plan_result(Plan *plan);

#endif
