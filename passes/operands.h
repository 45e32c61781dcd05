/* Read-only questions about the layers and the moves that -O3 rewrites. Like those of match.h, none looks
 * through a tensor that may be fed. */
#ifndef GRAPHOPT_PASSES_OPERANDS_H
#define GRAPHOPT_PASSES_OPERANDS_H

#include "ops/array/slicing.h"
#include "passes/match.h"

/* The computation that gives `port`, if it has no other use. */
Node *computed_for_one(Port port);

/* The computation that is the node's only user. */
Node *only_user(const Node *node);

/* A known float of one element that adds no axis to what it is broadcast against. */
bool port_scalar(Port port, double *value);

/* False unless the order is a known permutation. */
bool transpose_order(const Node *transpose, Ints *order);

/* What a Slice or a StridedSlice takes from an input of known rank. */
bool resolve_slicing(const Node *slice, Slicing *slicing, Arena *arena);

/* The one axis that is not taken whole, or -1. */
int sliced_axis(const Slicing *slicing);

bool is_dilated(const Node *convolution);

/* A float32 Conv2D with its channels last, a filter of known shape, and one group. */
bool is_plain_convolution(const Node *node);

/* One that has a window of one pixel and visits each pixel once, and so is a product along the channels. */
bool is_pointwise_convolution(const Node *node);

/* The amounts of a node that pads with zeros: before and after, for each axis. */
bool zero_padding(const Node *node, Ints *amounts);

/* False for NULL, and for what is no float. */
bool tensor_is_finite(const Tensor *tensor);

#endif
