/* Sorts the loops of a product and chooses how to compute it. */
#include "base/checked.h"
#include "ops/nn/product_paths.h"

/* Below this, most of a register block would be padding. */
enum { MIN_BLOCKED_SIDE = 4 };

int64_t nest_size(const LoopNest *nest)
{
    int64_t size = 1;
    for (int i = 0; i < nest->count; i++)
        if (!checked_mul(size, nest->loops[i].size, &size)) size = INT64_MAX;
    return size;
}

void nest_offsets(const LoopNest *nest, int array, int64_t first, int64_t count, int64_t *offsets)
{
    int64_t index[MAX_PRODUCT_LOOPS], offset = 0;
    for (int i = nest->count - 1; i >= 0; i--) {
        const ProductLoop *loop = &nest->loops[i];
        index[i] = first ? first % loop->size : 0;
        first = first ? first / loop->size : 0;
        offset += index[i] * loop->steps[array];
    }
    for (int64_t done = 0; done < count; done++) {
        offsets[done] = offset;
        for (int i = nest->count - 1; i >= 0; i--) {
            const ProductLoop *loop = &nest->loops[i];
            if (++index[i] < loop->size) {
                offset += loop->steps[array];
                break;
            }
            index[i] = 0;
            offset -= (loop->size - 1) * loop->steps[array];
        }
    }
}

int64_t nest_offset(const LoopNest *nest, int array, int64_t index)
{
    int64_t offset;
    nest_offsets(nest, array, index, 1, &offset);
    return offset;
}

int64_t product_cost(const Product *product)
{
    return nest_size(&product->nest);
}

static LoopNest *nest_for(SortedProduct *sorted, const ProductLoop *loop)
{
    if (loop->steps[RESULT] == 0) return &sorted->depth;
    if (loop->steps[RIGHT] == 0) return &sorted->rows;
    return loop->steps[LEFT] == 0 ? &sorted->columns : &sorted->batches;
}

void product_accumulate(const Product *product)
{
    if (product_cost(product) == 0) return;
    SortedProduct sorted = {.product = product};
    for (int i = 0; i < product->nest.count; i++) {
        LoopNest *nest = nest_for(&sorted, &product->nest.loops[i]);
        nest->loops[nest->count++] = product->nest.loops[i];
    }
    bool is_wide =
        nest_size(&sorted.rows) >= MIN_BLOCKED_SIDE && nest_size(&sorted.columns) >= MIN_BLOCKED_SIDE;
    if (is_wide && dtype_is_float(product->type))
        product_blocked(&sorted);
    else
        product_direct(&sorted);
}
