/* Copies nodes of a call's callees into the caller's graph, with the call's inputs for their arguments. */
#ifndef GRAPHOPT_PASSES_FUNCTIONAL_IMPORT_H
#define GRAPHOPT_PASSES_FUNCTIONAL_IMPORT_H

#include "passes/functional/sweep.h"

typedef struct Importer {
    Copier copier;
    PassCtx *ctx;
    const Call *call;
    bool gates_everything; /* every copy runs after the gate, and is dead when it is */
    Node *gate;
    Port *arguments;
    size_t first_unsettled;
} Importer;

/* Everything is gated if `always_gate`, or if the call is in a branch or a loop or reads a ref. */
void importer_init(Importer *importer, const Site *site, bool always_gate);

/* A NoOp that runs after all the inputs of the call, in its frame, and is dead when it is. */
Port import_gate(Importer *importer);
Port import_argument(Importer *importer, int32_t index);

static inline Port import_port(Importer *importer, Port original)
{
    return copy_subgraph(&importer->copier, original);
}

/* Places and counts the nodes that were added since the last call, and returns them. */
NodeList import_settle(Importer *importer);

#endif
