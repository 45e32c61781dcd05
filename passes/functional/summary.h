/* What inlining needs to know of a body, whoever calls it. */
#ifndef GRAPHOPT_PASSES_FUNCTIONAL_SUMMARY_H
#define GRAPHOPT_PASSES_FUNCTIONAL_SUMMARY_H

#include "passes/functional/sweep.h"

typedef struct Summary {
    uint64_t version;
    const char *obstacle; /* why it can never be inlined, or NULL */
    bool has_control_flow;
    bool outlives_dead_inputs; /* has a ControlTrigger or an irregular loop */

    /* The nodes with an effect: those that a control result depends on, those that only a result does, and
     * the stateful ones that neither does, which only some kinds of call run. */
    NodeList controlled, behind_results, strays;
    bool has_doubtful_stray; /* an unknown op, or one in a loop */
} Summary;

const Summary *summarize(Sweep *sweep, const Function *function);

#endif
