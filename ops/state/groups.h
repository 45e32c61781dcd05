/* The groups of this folder, and the helpers that their shape functions share. */
#ifndef GRAPHOPT_OPS_STATE_GROUPS_H
#define GRAPHOPT_OPS_STATE_GROUPS_H

#include "ops/shape_rules.h"

extern const OpGroup plumbing_group, variable_group, random_group, tensor_array_group, tensor_list_group,
    table_group;

/* The shape of `count` items put together along a new first axis, and back. */
Shape shape_stacked(Arena *arena, Dim count, Shape item);
Shape shape_of_rows(Shape stacked);

/* Both descriptions together, or `trusted` alone if they contradict each other. */
Shape shape_refined(Arena *arena, Shape trusted, Shape hint);

/* A copy in the arena with every symbol forgotten, as Contents require. */
const Contents *contents_make(Arena *arena, Contents contents);

/* `before` once an item of this shape has been stored too. */
Contents contents_after_write(Arena *arena, Contents before, Shape item);

/* The size that an integer scalar gives, or DIM_UNKNOWN. */
Dim fact_as_size(const Fact *fact);

/* The length of the list or array that is input 0. */
Dim item_count(const Node *node);

#endif
