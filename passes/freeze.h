/* Turns variables into constants. It changes what a model computes unless the variables would have been
 * restored from the same checkpoint and never written since, so it is no pass of the pipeline. */
#ifndef GRAPHOPT_PASSES_FREEZE_H
#define GRAPHOPT_PASSES_FREEZE_H

#include "passes/pass.h"

/* Where loading the model gets each variable's value from. */
typedef struct LoadPlan LoadPlan;

/* Call it before pruning removes the restore op. Without one, any restore op in the graph counts, and a
 * variable that none of them assigns is looked up by its name. `initializers` run after the restore. */
LoadPlan *freeze_plan(Model *model, Node *restore_op, NodeList initializers);

/* Names the key of a variable that nothing else in the plan assigns. */
void freeze_plan_restore(LoadPlan *plan, const Node *variable, Str key);

/* Whether the plan stands in for this initializer, which gives a variable a constant or an asset's path. */
bool freeze_absorbs(const LoadPlan *plan, const Node *initializer);

/* Removes the writes to Keras's random seeds at the top level, if no result depends on any seed. False if
 * there is none to remove. */
bool freeze_drop_idle_seed_writes(Model *model, Journal *journal, Error *err);

typedef struct Freezing {
    const LoadPlan *plan;
    /* Gives a tensor that lasts as long as the model. `slice` is as for RestoreV2. */
    Status (*read_saved)(void *context, Str key, Str slice, const Tensor **tensor, Error *err);
    void *context;
    size_t variable_count, bytes; /* results */
    const Node *culprit;          /* the variable that a failure is about, or NULL */
} Freezing;

/* Freezes every variable of a pruned model. ST_DECLINED, with nothing edited, if one of them is written, or
 * used in a way that a constant cannot stand in for. */
Status freeze_variables(Model *model, Freezing *freezing, Journal *journal, Error *err);

#endif
