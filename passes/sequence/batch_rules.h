/* For each kind of op, how to apply it to all trips at once. An input "varies" unless it is invariant.
 * Outside, such an input has a new first axis, and so has every result. */
#ifndef GRAPHOPT_PASSES_SEQUENCE_BATCH_RULES_H
#define GRAPHOPT_PASSES_SEQUENCE_BATCH_RULES_H

#include "passes/sequence/loop.h"

typedef struct Batching {
    Loop *loop;
    Member *member;
    Node *node;
    Port *inputs; /* outside; a rule may change them */
} Batching;

typedef struct BatchRule {
    const char *(*obstacle)(const Loop *loop, const Node *node); /* may be NULL */
    void (*batch)(const Batching *b);                            /* sets the member's `outside` */
} BatchRule;

/* For a node whose ranks are known, and some of whose inputs vary. */
const char *batch_rule_obstacle(const Loop *loop, const Node *node);
void batch_by_rule(const Batching *b);

/* Whether the batched form is wrong or fails when there are no rows. */
bool batch_rule_needs_rows(const Loop *loop, const Node *node);

/* The axis of a Gather, counted from the front; false if it is not known. */
bool gather_axis(const Loop *loop, const Node *node, int64_t *axis);

/* What the rules share. */

extern const BatchRule elementwise_rule, select_rule, trailing_rule, image_rule, product_rule, einsum_rule;
extern const BatchRule axis_input_rule, axis_attribute_rule, squeeze_rule, transpose_rule, reshape_rule,
    pad_rule, slice_rule, strided_slice_rule, tile_rule, broadcast_rule, gather_rule;

bool input_varies(const Loop *loop, const Node *node, int32_t index);
int input_rank(const Loop *loop, const Node *node, int32_t index);

/* An obstacle unless input `main` is the only one that varies; and the same for input 0. */
const char *unless_only_varying(const Loop *loop, const Node *node, int32_t main);
const char *unless_only_first_varies(const Loop *loop, const Node *node);

/* The node's attributes that are not private. */
AttrList public_attrs(const Batching *b);

/* Builds an op on `b->inputs`, as many as the node has, and makes its outputs the member's. */
void batch_as(const Batching *b, OpCode op, AttrList attrs);
void batch_as_it_is(const Batching *b);

/* Gives a varying input as many axes as the result has, so that the trips line up when it is broadcast. */
void align_input(const Batching *b, int32_t index);

/* Repeats an invariant input for each trip. */
void spread_input(const Batching *b, int32_t index);

#endif
