/* Finds a model's large float32 constants, functions included, and stores them in fewer bits. This changes
 * results, so it is no pass of the pipeline. */
#ifndef GRAPHOPT_PASSES_WEIGHTS_STORE_H
#define GRAPHOPT_PASSES_WEIGHTS_STORE_H

#include "graph/edit/journal.h"
#include "passes/weights/encode.h"

typedef struct EncodedWeight {
    Node *node;
    const Attr *floats; /* its value, as it came */
    StoredWeights stored;
} EncodedWeight;

typedef VEC(EncodedWeight) WeightList;

/* Edits nothing. `misfits` gets the constants whose range the encoding cannot hold. */
WeightList weights_survey(Model *model, WeightEncoding encoding, NodeList *misfits, Arena *arena);

int64_t weight_stored_bytes(const EncodedWeight *weight);

void weights_install(Model *model, WeightList weights, Journal *journal);

/* Turns stored weights back into float32 constants, except those with elements of `kept_size` bytes. */
void weights_expand(Model *model, size_t kept_size, Journal *journal);

#endif
