/* The strided walk, and the copies built on it. */
#include "ops/walk.h"

#include "format_fixture.h"

#define SHAPE(...) ((Shape){(int)COUNT(((Dim[]){__VA_ARGS__})), (Dim[]){__VA_ARGS__}})

static int count_runs(Walk walk)
{
    int runs = 0;
    while (walk_next(&walk)) runs++;
    return runs;
}

static void assert_shows(const char *elements, View view, Shape shape, const char *expected)
{
    char copy[32] = {0};
    View dense = view_dense(shape);
    copy_view(copy, &dense, elements, &view, shape, 1);
    assert_string_equal(copy, expected);
}

static void dense_views_make_one_run(void **state)
{
    (void)state;
    Shape shape = SHAPE(2, 1, 3, 4);
    Walk walk = walk_over(shape, (View[]){view_dense(shape), view_broadcast(SHAPE_SCALAR, 4)}, 2);
    assert_int_equal(count_runs(walk), 1);
    assert_int_equal(walk.length, 24);
    assert_int_equal(walk.step[0], 1);
    assert_int_equal(walk.step[1], 0);
}

static void runs_end_where_any_view_jumps(void **state)
{
    (void)state;
    Shape shape = SHAPE(2, 3, 4, 5);
    Walk walk = walk_over(shape, (View[]){view_dense(shape), view_broadcast(SHAPE(4, 5), 4)}, 2);
    assert_int_equal(walk.length, 20);
    assert_int_equal(count_runs(walk), 6);
}

static void a_scalar_has_one_run_and_an_empty_tensor_none(void **state)
{
    (void)state;
    Shape empty = SHAPE(INT64_MAX, 0, INT64_MAX, INT64_MAX);
    assert_int_equal(count_runs(walk_over(SHAPE_SCALAR, &(View){0}, 1)), 1);
    assert_int_equal(count_runs(walk_over(empty, (View[]){view_dense(empty)}, 1)), 0);
}

static void views_broadcast_permute_and_reverse(void **state)
{
    (void)state;
    View matrix = view_dense(SHAPE(2, 3));
    assert_shows("ab", view_broadcast(SHAPE(2, 1), 3), SHAPE(2, 2, 3), "aaabbbaaabbb");
    assert_shows("abcdef", view_permuted(&matrix, (int64_t[]){1, 0}, 2), SHAPE(3, 2), "adbecf");
    assert_shows("abcdef", (View){5, {-3, -2}}, SHAPE(2, 2), "fdca");
}

static void elements_of_any_size_are_copied_whole(void **state)
{
    (void)state;
    static const char source[] = "0123456789abcdefGHIJKLMNOPQRSTUVghijklmnopqrstuv";
    for (size_t size = 1; size <= 16; size++) {
        char copy[33] = {0};
        copy_run(copy, 1, source, 2, 2, size);
        assert_memory_equal(copy, source, size);
        assert_memory_equal(copy + size, source + 2 * size, size);
        assert_int_equal(copy[2 * size], 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_views_make_one_run),
        cmocka_unit_test(runs_end_where_any_view_jumps),
        cmocka_unit_test(a_scalar_has_one_run_and_an_empty_tensor_none),
        cmocka_unit_test(views_broadcast_permute_and_reverse),
        cmocka_unit_test(elements_of_any_size_are_copied_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
