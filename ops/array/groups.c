/* The groups of ops that move elements, or work with shapes and indices. */
#include "ops/registry.h"

extern const OpGroup shape_group, reshape_group, reorder_group, join_group, slice_group, repeat_group,
    gather_group, pad_group, scatter_group, search_group, blocks_group, diagonal_group, sparse_index_group,
    sparse_selection_group, ragged_group;

const OpGroup *const array_groups[] = {
    &shape_group,        &reshape_group,          &reorder_group, &join_group,
    &slice_group,        &repeat_group,           &gather_group,  &pad_group,
    &scatter_group,      &search_group,           &blocks_group,  &diagonal_group,
    &sparse_index_group, &sparse_selection_group, &ragged_group,  NULL,
};
