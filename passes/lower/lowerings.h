/* The lowerings that need code. Each sketches what replaces a node, or records an obstacle. */
#ifndef GRAPHOPT_PASSES_LOWER_LOWERINGS_H
#define GRAPHOPT_PASSES_LOWER_LOWERINGS_H

#include "passes/draft.h"

typedef struct Lowering {
    OpCode op;
    const char *name; /* a target may refuse a node under this name, to ask for it */
    int level;
    void (*sketch)(Draft *draft, Node *node);
} Lowering;

/* Each ends with one that has no name. */
extern const Lowering move_lowerings[], layer_lowerings[];

static inline void replace_first(Draft *draft, Node *node, Port result)
{
    if (!node_uses_only_first_output(node)) draft_fail(draft, "its other outputs are in use");
    draft_replace(draft, port_of(node, 0), result);
}

#endif
