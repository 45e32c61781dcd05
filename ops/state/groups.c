/* Ops that carry tensors around or hold state. The interpreter runs those that have no kernel. */
#include "ops/state/groups.h"

#include "ops/registry.h"

const OpGroup *const state_groups[] = {
    &plumbing_group,    &variable_group, &random_group, &tensor_array_group,
    &tensor_list_group, &table_group,    NULL,
};

Shape shape_stacked(Arena *arena, Dim count, Shape item)
{
    DimList dims = {0};
    dims_push(&dims, count);
    dims_append(&dims, item);
    return dims_shape(arena, &dims);
}

Shape shape_of_rows(Shape stacked)
{
    return stacked.rank < 1 ? SHAPE_UNKNOWN : shape_from(stacked, 1);
}

Shape shape_refined(Arena *arena, Shape trusted, Shape hint)
{
    Shape both;
    return shape_unify(arena, trusted, hint, &both) ? both : trusted;
}

const Contents *contents_make(Arena *arena, Contents contents)
{
    contents.shape = shape_without_symbols(arena, contents.shape);
    contents.length = max_i64(contents.length, DIM_UNKNOWN);
    return arena_copy(arena, &contents, 1, sizeof contents);
}

Contents contents_after_write(Arena *arena, Contents before, Shape item)
{
    Contents after = before;
    after.is_unwritten = false;
    after.shape = before.is_unwritten ? shape_refined(arena, before.shape, item)
                                      : shape_join(arena, before.shape, item);
    return after;
}

Dim fact_as_size(const Fact *fact)
{
    int64_t size = 0;
    return fact_int(fact, &size) && size >= 0 ? size : DIM_UNKNOWN;
}

Dim item_count(const Node *node)
{
    const Contents *contents = input_fact(node, 0)->contents;
    return contents ? contents->length : DIM_UNKNOWN;
}
