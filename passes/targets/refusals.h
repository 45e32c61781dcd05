/* What stands between a model and its reader. */
#ifndef GRAPHOPT_PASSES_TARGETS_REFUSALS_H
#define GRAPHOPT_PASSES_TARGETS_REFUSALS_H

#include "passes/targets/target.h"

/* The nodes of one op that are refused for one reason. */
typedef struct Refusal {
    Str op;
    const char *reason; /* a sentence */
    const char *remedy; /* an option that would help, or NULL */
    int64_t count;
    Str example, function; /* the first such node, and its function if it lies in one */
} Refusal;

typedef VEC(Refusal) RefusalList;

/* For a model that was optimized for the target; none for TensorFlow. A reader that prunes sees only what
 * `outputs` need, unless there are none. The list is in the order of the model, and borrows from it. */
RefusalList list_refusals(Model *model, const Target *target, NodeList outputs, Arena *arena);

/* For a model as it was read, with its roles marked. This edits the model: it first does what the reader
 * would do itself, such as inlining and folding. */
Status check_for_target(Model *model, const Target *target, NodeList outputs, Arena *arena,
                        RefusalList *refusals, Error *err);

/* A sentence for each thing that the passes did which a caller could notice, other than a lowering. */
StrList contract_changes(const Journal *journal, Arena *arena);

#endif
