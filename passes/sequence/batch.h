/* Computes outside what a loop computes inside: once if it is invariant, and otherwise for all trips at once,
 * with a row for each trip. */
#ifndef GRAPHOPT_PASSES_SEQUENCE_BATCH_H
#define GRAPHOPT_PASSES_SEQUENCE_BATCH_H

#include "passes/sequence/loop.h"

/* Whether the target has the ops that batching may add. */
bool may_batch(const Loop *loop);

/* Sets each member's timing. Only a loop that keeps its bounds through this has stacked members. */
void classify_members(Loop *loop);

/* Whether a row of that shape for each trip stays in proportion to the sequences that the loop has anyway. */
bool rows_fit_in_memory(const Loop *loop, Shape shape);

/* Whether the node, computed outside, might fail in a run in which the loop has no trips. */
bool might_fail_without_trips(const Loop *loop, const Member *member);

/* The inside tensors from which a member is computed outside. */
int32_t operand_count(const Member *member);
Port operand_at(const Loop *loop, const Member *member, int32_t index);

/* For a tensor that is not carried. Nothing is built twice. */
Port batch_outside(Loop *loop, Port inside);

/* Tells batch_outside that these are the rows of a tensor. */
void provide_rows(Loop *loop, Port inside, Port rows);

/* Makes the loop take a tensor from its rows instead of computing it. Needs loop_claim. Gives the read. */
Port read_from_rows(Loop *loop, Port inside, Port rows);

/* An outside tensor of that rank as the row of each trip. */
Port repeat_for_trips(Loop *loop, Port row, int rank);

/* The last row, or `start` if there is none, which must then have a row's shape. */
Port last_row_or(Loop *loop, Port rows, Port start);

#endif
