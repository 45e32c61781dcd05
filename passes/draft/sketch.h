/* What the files that implement passes/draft.h share. */
#ifndef GRAPHOPT_PASSES_DRAFT_SKETCH_H
#define GRAPHOPT_PASSES_DRAFT_SKETCH_H

#include "passes/draft.h"

struct Sketch {
    Node node; /* its edges are in no use list */
    Node *beside;
    Node *origin;     /* of a Const */
    bool is_constant; /* follows from constants alone */
    bool is_needed;   /* by a replacement */
    Node *built;
};

#define SKETCH_ID UINT32_MAX

/* NULL for a node of the graph. */
static inline Sketch *sketch_of(Node *node)
{
    return node->id == SKETCH_ID ? (Sketch *)node : NULL;
}

/* Marks the sketches that are needed, and gives the seconds that they take and that they save. Sets the
 * draft's obstacle if the graph would suffer in another way. */
void weigh_draft(Draft *draft, double *before, double *after);

#endif
