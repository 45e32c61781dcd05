/* A graph as OpenCV's importer sees it. It keeps an image with its channels first, and guesses from the
 * nearest data_format attributes which tensors are images. Where a guess is wrong it computes something else,
 * mostly without an error. */
#ifndef GRAPHOPT_PASSES_OPENCV_VIEW_H
#define GRAPHOPT_PASSES_OPENCV_VIEW_H

#include "passes/operands.h"

typedef enum Guess { GUESS_NONE, GUESS_NHWC, GUESS_NCHW, GUESS_MATRIX, GUESS_DOUBTFUL } Guess;

typedef enum Flaw {
    NO_FLAW,
    FLAW_PLAIN_IMAGE,  /* an operand has TensorFlow's order of elements, where an image is needed */
    FLAW_UNSEEN_IMAGE, /* an operand is an image, but is not taken for one */
    FLAW_FALSE_IMAGE,  /* the reverse */
    FLAW_RESHAPE,
    FLAW_TRANSPOSE,
    FLAW_BROADCAST,
    FLAW_CONSTANT_AXES,
    FLAW_SOFTMAX,
    FLAW_REDUCTION,
    FLAW_CONCAT,
    FLAW_BATCH,
    FLAW_FALSE_BIAS,
    FLAW_BATCHED_SHIFT,
    FLAW_NO_LAYER,
    FLAW_MERGED_PAD,
    FLAW_REPEATED_VALUE,
    FLAW_CONSTANTS,
    FLAW_OTHER,
    /* These are no obstacle by themselves. */
    FLAW_NAMELESS_OUTPUT,
    FLAW_GROUPED_BIAS,
    FLAW_MAYBE_BATCHED_SHIFT,
    FLAW_PLAIN_RESHAPE,
    FLAW_PLAIN_TRANSPOSE,
} Flaw;

typedef struct Seen {
    Guess hint;       /* from what follows the node */
    Guess guess;      /* of its result */
    bool is_plain;    /* the result has TensorFlow's order of elements, and not its last axis second */
    bool is_constant; /* it follows from constants alone */
    Flaw flaw;
} Seen;

/* By node id. The facts must be current. */
Seen *opencv_view(Graph *graph, Arena *arena);

/* An input, past the Identity nodes that the importer drops. */
Port seen_input(const Node *node, int32_t index);
bool seen_as_constant(Port port);

/* Whether the file would hold fewer elements of the constant than it has. */
bool is_written_once(const Node *constant);

#endif
