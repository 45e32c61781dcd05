/* Read-only questions that rules ask about a node's operands. None looks through a tensor that may be fed. */
#ifndef GRAPHOPT_PASSES_MATCH_H
#define GRAPHOPT_PASSES_MATCH_H

#include "base/checked.h"
#include "graph/flow/flow.h"
#include "graph/ir/node_traits.h"

/* How far a question follows a chain of producers, so that each takes constant time. */
enum { MATCH_DEPTH = 16 };

/* The node that gives `port`, if it is a well-typed computation that is never fed; else NULL. Nor a node that
 * gives a variant, whose shape says nothing of the list that it holds. */
Node *computed_by(Port port);

/* The same, if the node also has that op. */
Node *computed_with(Port port, OpCode op);

static inline Node *operand_of(const Node *node, int32_t index, OpCode op)
{
    return computed_with(node_input(node, index), op);
}

static inline bool node_is_add(const Node *node)
{
    return node_is(node, OP_Add) || node_is(node, OP_AddV2);
}

static inline Shape input_shape(const Node *node, int32_t index)
{
    return input_fact(node, index)->shape;
}

static inline Shape output_shape(Node *node)
{
    return port_fact(port_of(node, 0))->shape;
}

static inline DType output_type(const Node *node)
{
    return node_output_type(node, 0);
}

/* Whether the node's data_format puts the channels right after the batch. */
bool node_has_channels_first(const Node *node);

/* A short list of axes, sizes or paddings. */
typedef struct Ints {
    int count;
    int64_t at[MAX_TRACKED_ELEMENTS];
} Ints;

bool port_ints(Port port, Ints *ints);
bool port_int(Port port, int64_t *value);

/* Makes a negative axis count from the front. False if a tensor of that rank, or of an unknown one, may
 * lack the axis. */
bool normalize_axis(int rank, int64_t *axis);

/* Whether every element is known to be the same real number, even if the shape is not known. */
bool port_uniform(Port port, double *value);

/* Whether that number is `value`. A zero's sign counts, in a float tensor. */
bool port_is_all(Port port, double value);

/* Whether the shapes are equal in every run once their sizes of 1 are left out. */
bool same_but_for_ones(Shape a, Shape b);

/* Whether output 0 holds the elements of input 0, in their order, and only the shape may differ. */
bool node_is_view(Node *node);

/* Whether the operand of a Reshape may hold both a 0 and a -1. */
bool may_guess_beside_zero(Port sizes);

/* An earlier tensor that has the same shape in every run that succeeds. False if none is in sight. */
bool shape_parent(Port port, Port *parent);

/* Whether two tensors have the same shape in every run, by their facts or by a common shape parent. */
bool ports_have_same_shape(Port a, Port b);

/* Whether broadcasting `large` with `small` gives the shape of `large` in every run that succeeds. */
bool port_covers(Port large, Port small);

#endif
