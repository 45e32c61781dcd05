/* What the steps of dead-branch share. */
#ifndef GRAPHOPT_PASSES_DEAD_BRANCH_DEAD_BRANCH_H
#define GRAPHOPT_PASSES_DEAD_BRANCH_DEAD_BRANCH_H

#include "passes/pass.h"

/* A run executes a live effect even if only dead nodes refer to it, so cutting those must not lose it. */
typedef struct EffectSearch {
    PassCtx *ctx;
    bool *follows_effect; /* by id; NULL if no effect is live */
    uint32_t *visited;    /* by id: the number of the last search that came by */
    uint32_t id_limit, searches;
    int64_t steps_left; /* for all searches together, which keeps the pass linear */
    PortList pending;
} EffectSearch;

EffectSearch effect_search_new(PassCtx *ctx);

/* Adds to `found` the live tensors of `frame` that follow an effect and that `roots` reach through dead
 * nodes. With `whole_loop`, the search also passes through the frame's live nodes and its back edges. False
 * if there are effects that cannot be kept that way. */
bool find_effects_behind(EffectSearch *search, Ports roots, const Frame *frame, bool whole_loop,
                         PortList *found);

/* Gives the users of a Merge's value_index a constant, before its inputs are renumbered. */
void fix_value_index(PassCtx *ctx, Node *merge, int32_t position);

void dissolve_zero_trip_loops(EffectSearch *search);
void cut_dead_inputs(EffectSearch *search);

#endif
