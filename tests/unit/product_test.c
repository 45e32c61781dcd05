/* Products give the bits of the plainest loops, on any number of threads and with or without AVX2. */
#include "format_fixture.h"

#include <float.h>
#include <stdlib.h>

#include "base/denormals.h"
#include "base/parallel.h"
#include "ops/convert.h"
#include "ops/nn/product.h"

static int64_t extent(const Product *product, int array)
{
    int64_t last = 0;
    for (int i = 0; i < product->nest.count; i++)
        last += (product->nest.loops[i].size - 1) * product->nest.loops[i].steps[array];
    return last + 1;
}

static void *noise(Arena *arena, DType type, int64_t count, uint32_t seed)
{
    double *values = NEW_ARRAY(arena, double, count);
    for (int64_t i = 0; i < count; i++) values[i] = (seed = seed * 1664525 + 1013904223) / 0x1p31 - 1;
    void *elements = arena_alloc(arena, (size_t)count, dtype_size(type));
    convert_elements(type, elements, DT_F64, values, count);
    return elements;
}

static void plain_loops(const Product *p, int level, int64_t left, int64_t right, int64_t result)
{
    if (level < p->nest.count) {
        const ProductLoop *loop = &p->nest.loops[level];
        for (int64_t i = 0; i < loop->size; i++)
            plain_loops(p, level + 1, left + i * loop->steps[LEFT], right + i * loop->steps[RIGHT],
                        result + i * loop->steps[RESULT]);
    } else if (p->type == DT_F32) {
        ((float *)p->result)[result] += ((const float *)p->left)[left] * ((const float *)p->right)[right];
    } else {
        ((double *)p->result)[result] += ((const double *)p->left)[left] * ((const double *)p->right)[right];
    }
}

static void assert_reproducible(Arena *arena, LoopNest nest)
{
    static const char *const thread_counts[] = {"1", "2", "7"};
    for (DType type = DT_F32; type <= DT_F64; type++) {
        Product plain = {.type = type, .nest = nest};
        size_t bytes = (size_t)extent(&plain, RESULT) * dtype_size(type);
        plain.left = noise(arena, type, extent(&plain, LEFT), 1);
        plain.right = noise(arena, type, extent(&plain, RIGHT), 2);
        plain.result = arena_alloc(arena, bytes, 1);
        plain_loops(&plain, 0, 0, 0, 0);
        for (size_t setting = 0; setting < 2 * COUNT(thread_counts); setting++) {
            setenv("GRAPHOPT_THREADS", thread_counts[setting / 2], 1);
            assert_int_equal(setting % 2 ? unsetenv("GRAPHOPT_NO_AVX2") : setenv("GRAPHOPT_NO_AVX2", "1", 1),
                             0);
            Product product = plain;
            product.result = arena_alloc(arena, bytes, 1);
            product_accumulate(&product);
            assert_true(memcmp(product.result, plain.result, bytes) == 0);
        }
    }
}

/* No size is a multiple of a block's, and there is work enough for threads. */
static void matrices_of_several_tiles(void **state)
{
    assert_reproducible(*state, (LoopNest){3, {{199, {389, 0, 133}}, {133, {0, 1, 1}}, {389, {1, 133, 0}}}});
}

static void batches_of_transposed_matrices(void **state)
{
    assert_reproducible(
        *state,
        (LoopNest){
            4, {{3, {13 * 201, 201 * 19, 13 * 19}}, {13, {1, 0, 1}}, {19, {0, 201, 13}}, {201, {13, 1, 0}}}});
}

static void strided_convolution(void **state)
{
    assert_reproducible(*state, (LoopNest){6,
                                           {{9, {2 * 19 * 25, 0, 9 * 17}},
                                            {9, {2 * 25, 0, 17}},
                                            {3, {19 * 25, 3 * 25 * 17, 0}},
                                            {3, {25, 25 * 17, 0}},
                                            {25, {1, 17, 0}},
                                            {17, {0, 1, 1}}}});
}

static void depthwise_convolution(void **state)
{
    assert_reproducible(*state, (LoopNest){3, {{400, {600, 0, 600}}, {5, {600, 600, 0}}, {600, {1, 1, 1}}}});
}

static void matrix_and_vector(void **state)
{
    assert_reproducible(*state, (LoopNest){2, {{1100, {0, 1, 1}}, {1000, {1, 1100, 0}}}});
    assert_reproducible(*state, (LoopNest){2, {{30, {300, 0, 1}}, {300, {1, 1, 0}}}});
    assert_reproducible(*state, (LoopNest){1, {{300, {1, 1, 0}}}});
}

enum { ITEMS = 200000 };

static void halve(const void *context, int64_t first, int64_t limit)
{
    float *const *values = context;
    for (int64_t i = first; i < limit; i++) (*values)[i] /= 2;
}

static void parallel_for_visits_each_item_once_in_the_callers_denormal_mode(void **state)
{
    setenv("GRAPHOPT_THREADS", "5", 1);
    assert_int_equal(parallel_thread_count(), 5);
    float *values = NEW_ARRAY(*state, float, ITEMS);
    for (int64_t i = 0; i < ITEMS; i++) values[i] = i % 2 ? FLT_MIN : 2;
    DenormalMode mode = denormals_flush();
    parallel_for(ITEMS, INT64_MAX, halve, &values);
    denormals_restore(mode);
    for (int64_t i = 0; i < ITEMS; i++) assert_true(values[i] == (i % 2 ? 0 : 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(matrices_of_several_tiles),
        ARENA_TEST(batches_of_transposed_matrices),
        ARENA_TEST(strided_convolution),
        ARENA_TEST(depthwise_convolution),
        ARENA_TEST(matrix_and_vector),
        ARENA_TEST(parallel_for_visits_each_item_once_in_the_callers_denormal_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
