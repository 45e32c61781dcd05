/* Which models a batch has, and where each one's output goes. */
#ifndef GRAPHOPT_LIB_COMMANDS_BATCH_PLAN_H
#define GRAPHOPT_LIB_COMMANDS_BATCH_PLAN_H

#include "base/str.h"

typedef struct BatchMember {
    const char *input, *output;
    const char *format; /* a format's name, or NULL to go by `output` */
} BatchMember;

/* Set all but `members`. */
typedef struct BatchPlan {
    Arena *arena;
    const char *out_dir;
    const char *root;         /* --root, or NULL */
    const char *format;       /* --format, or NULL */
    const char *report;       /* --report, or NULL */
    VEC(BatchMember) members; /* in the order of the operands, and within a folder by name */
} BatchPlan;

/* Each operand is a model, a folder to search, or "-" for a list of those on standard input. ST_USAGE if
 * something that would be written is also another member's output or input. */
Status batch_plan(BatchPlan *plan, StrList operands, Error *err);

#endif
