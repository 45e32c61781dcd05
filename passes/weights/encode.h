/* Ways to hold float32 weights in fewer bits. */
#ifndef GRAPHOPT_PASSES_WEIGHTS_ENCODE_H
#define GRAPHOPT_PASSES_WEIGHTS_ENCODE_H

#include "graph/edit/stored_weights.h"

typedef enum WeightEncoding {
    ENCODE_HALF,
    ENCODE_BYTES_BY_CHANNEL, /* int8, with a scale for each channel */
    ENCODE_BYTES_BY_TENSOR,  /* uint8, with one scale and one offset */
} WeightEncoding;

size_t encoding_size(WeightEncoding encoding); /* of one element */

/* Whether the node is a float32 constant that is large enough, and of a kind that the encoding is for. */
bool is_worth_encoding(const Node *node, WeightEncoding encoding);

/* False if the range of the values does not fit. The result lies in `arena`. */
bool weights_encode(const Tensor *tensor, WeightEncoding encoding, StoredWeights *stored, Arena *arena,
                    Arena *scratch);

#endif
