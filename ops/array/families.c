/* The families of ops that move elements, or work with shapes and indices. */
#include "ops/registry.h"

extern const OpFamily shape_family, reshape_family, reorder_family, join_family, slice_family, repeat_family,
    gather_family, pad_family, scatter_family, search_family, blocks_family, diagonal_family,
    sparse_index_family, ragged_family;

const OpFamily *const array_families[] = {
    &shape_family,  &reshape_family,  &reorder_family,      &join_family,    &slice_family,
    &repeat_family, &gather_family,   &pad_family,          &scatter_family, &search_family,
    &blocks_family, &diagonal_family, &sparse_index_family, &ragged_family,  NULL,
};
