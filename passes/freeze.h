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
    LoadPlan *plan;
    /* Gives a tensor that lasts as long as the model. `slice` is as for RestoreV2. */
    Status (*read_saved)(void *context, Str key, Str slice, const Tensor **tensor, Error *err);
    void *context;
    size_t variable_count, bytes; /* results */
    const Node *culprit;          /* the variable that a failure is about, or NULL */
} Freezing;

/* Freezes every variable of a pruned model. ST_DECLINED, with nothing edited, if one of them is written, or
 * used in a way that a constant cannot stand in for. */
Status freeze_variables(Model *model, Freezing *freezing, Journal *journal, Error *err);

/* A variable that the model writes. */
typedef struct StateVariable {
    Node *node;
    const Tensor *value;  /* that loading gives it */
    Node *initializer;    /* after state_add_initializers */
    Node *initial, *next; /* after state_make_explicit, when `node` is the input */
} StateVariable;

typedef VEC(StateVariable) StateList;

/* Lists the variables that the model may write, and exempts them from freezing. Those in `stand_ins`, a map
 * from names, count only as further handles to the variable that has the same key in the checkpoint. */
Status state_find(Model *model, Freezing *freezing, const Map *stand_ins, StateList *state, Journal *journal,
                  Error *err);

/* Adds an assignment of the first value for each. It has a role, and node_initializes_state knows it. */
void state_add_initializers(Model *model, StateList state, Journal *journal);
bool node_initializes_state(const Node *node);

/* Turns each into an input, which defaults to the first value, and adds an output with the value that a run
 * leaves. ST_INVALID, with the model spoilt, for a use that cannot be followed. */
Status state_make_explicit(Model *model, StateList state, Journal *journal, Error *err);

/* Gives each table that the checkpoint restores an initializer with its contents, which has a role and is
 * added to `initializers`. Those that were there already run after it. ST_INVALID for a table that the model
 * writes, unless it `may_be_written`. */
Status freeze_tables(Model *model, Freezing *freezing, bool may_be_written, NodeList *initializers,
                     Journal *journal, Error *err);

/* The reverse of freezing: turns the large constants into variables, and lists them with their values. */
StateList thaw_constants(Model *model, Journal *journal);

#endif
