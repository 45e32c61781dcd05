/* Variables that only collect one item in each trip: in a TensorList, or in a TensorArray by way of its flow.
 */
#ifndef GRAPHOPT_PASSES_SEQUENCE_OUTPUTS_H
#define GRAPHOPT_PASSES_SEQUENCE_OUTPUTS_H

#include "passes/sequence/loop.h"

/* What reading the store does if the loop had no trips. Only the declared shape is left to go by. */
typedef enum WhenEmpty {
    EMPTY_UNKNOWN,
    EMPTY_FAILS,
    EMPTY_AGREES, /* it gives zeros in the shape that the items would have had */
} WhenEmpty;

typedef enum Reading { READS_ALL, READS_ONE, READS_SOME, READS_LENGTH, READS_OTHERWISE } Reading;

/* Its readers are the variable's end_users. */
struct Output {
    const Variable *variable;
    Node *write;
    Port index, item; /* inside; without an index the item is appended */
    Port length;      /* outside, at the start; no node for an empty list */
    bool grows;
    WhenEmpty when_empty;
};

void find_outputs(Loop *loop);
bool writes_output(const Loop *loop, const Node *node);

/* Whether the node makes a list or a TensorArray, and does nothing else. */
bool makes_store(Node *node);

/* What a reader of the output does. Input 1 holds the indices of READS_ONE and READS_SOME. */
Reading reading_of(const Output *output, const Node *reader);

/* Whether trip i writes item i, and there are no others. */
bool output_is_filled_in_order(const Loop *loop, const Output *output);

/* Why the readers cannot take the items from one tensor instead; or NULL. */
const char *output_obstacle(const Loop *loop, const Output *output);

/* `items` is outside, and has a row for each trip. */
void replace_output(Loop *loop, const Output *output, Port items);

#endif
