/* Tensors from .npy files and from the command line. */
#include "format_fixture.h"

#include "formats/listing.h"
#include "formats/npy.h"
#include "formats/tensor_literal.h"

static void assert_tensor(Arena *arena, const Tensor *tensor, const char *expected)
{
    Buffer text = {.arena = arena};
    listing_describe_tensor(&text, tensor);
    assert_bytes(buffer_str(&text), str_of(expected));
}

static void reads_literals(void **state)
{
    static const struct {
        DType dtype;
        const char *text, *expected;
    } cases[] = {
        {DT_BOOL, "False", "bool[]{false}"},
        {DT_F16, " 0.5 ", "f16[]{0.5}"},
        {DT_I64, "[[1, 2], [3, -4]]", "i64[2,2]{1, 2, 3, -4}"},
        {DT_F32, "[[],[]]", "f32[2,0]{}"},
        {DT_F32, "f32[3]{1}", "f32[3]{1, 1, 1}"},
        {DT_STRING, "a b#c", "string[]{\"a b#c\"}"},
        {DT_STRING, "['a', \"\"]", "string[2]{\"a\", \"\"}"},
        {DT_INVALID, "true", "bool[]{true}"},
        {DT_INVALID, "[1,-2]", "i32[2]{1, -2}"},
        {DT_INVALID, "[1,2.5]", "f32[2]{1, 2.5}"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Error err;
        const Tensor *tensor = NULL;
        assert_int_equal(tensor_literal_parse(*state, str_of(cases[i].text), cases[i].dtype, &tensor, &err),
                         ST_OK);
        assert_tensor(*state, tensor, cases[i].expected);
    }
}

static void refuses_bad_literals(void **state)
{
    static const char *const cases[][2] = {{"[[1],[2,3]]", "differ in length"},
                                           {"[1,[2]]", "expected an integer"},
                                           {"0.5", "fraction"},
                                           {"1 2", "nothing more"},
                                           {"f32[]{1}", "expected i32, found f32"},
                                           {"2147483648", "not between"},
                                           {"", "expected an integer"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Error err;
        const Tensor *tensor = NULL;
        assert_int_equal(tensor_literal_parse(*state, str_of(cases[i][0]), DT_I32, &tensor, &err), ST_USAGE);
        assert_mentions(err.message, cases[i][1]);
    }
}

static Str npy_file(Arena *arena, const char *descr, const char *order, const char *shape, Str data)
{
    Str header =
        str_format(arena, "{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", descr, order, shape);
    Buffer file = {.arena = arena};
    buffer_printf(&file, "\x93NUMPY\1%c%c%c%s", 0, (int)header.size, 0, header.data);
    buffer_add(&file, data);
    return buffer_str(&file);
}

static void assert_npy(Arena *arena, Str file, const char *expected)
{
    Error err;
    const Tensor *tensor = NULL;
    if (npy_decode(arena, file, &tensor, &err) == ST_OK) {
        assert_tensor(arena, tensor, expected);
    } else {
        assert_mentions(err.message, expected);
    }
}

static void reads_npy_in_every_layout(void **state)
{
    Arena *arena = *state;
    assert_npy(arena, npy_file(arena, "|u1", "True", "(2L, 3L)", STR("\1\4\2\5\3\6")),
               "u8[2,3]{1, 2, 3, 4, 5, 6}");
    assert_npy(arena, npy_file(arena, ">c8", "False", "()", STR("\x3f\x80\0\0\x40\0\0\0")), "c64[]{(1, 2)}");
    assert_npy(arena, npy_file(arena, "|b1", "False", "(2,)", STR("\0\7")), "bool[2]{false, true}");
    assert_npy(arena, npy_file(arena, "<U2", "False", "()", STR("\xe9\0\0\0\0\0\0\0")),
               "string[]{\"\\303\\251\"}");
}

static void refuses_bad_npy(void **state)
{
    Arena *arena = *state;
    assert_npy(arena, npy_file(arena, "|O", "False", "()", STR("")), "holds objects");
    assert_npy(arena, npy_file(arena, "<f4", "False", "(2,)", STR("abcd")),
               "it has 4 of the array's 8 bytes");
    assert_npy(arena, npy_file(arena, "<f4", "False", "(2000000000, 2000000000, 9)", STR("")), "too large");
    assert_npy(arena, STR("PK\3\4"), ".npz");
}

static void writes_npy_that_reads_back(void **state)
{
    static const char *const cases[][2] = {{"f64[2,1]{0.1, -2}", "f64[2,1]{0.1, -2}"},
                                           {"i16[3]{7}", "i16[3]{7, 7, 7}"},
                                           {"bf16[]{1.5}", "f32[]{1.5}"},
                                           {"string[2]{'abc', 'd'}", "string[2]{\"abc\", \"d\"}"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        Error err;
        const Tensor *tensor = NULL;
        Buffer file = {.arena = *state};
        assert_int_equal(tensor_literal_parse(*state, str_of(cases[i][0]), DT_INVALID, &tensor, &err), ST_OK);
        assert_int_equal(npy_encode(output_to_buffer(&file), tensor, &err), ST_OK);
        assert_int_equal(file.data[127], '\n'); /* the elements are aligned */
        assert_npy(*state, buffer_str(&file), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(reads_literals), ARENA_TEST(refuses_bad_literals),
                                       ARENA_TEST(reads_npy_in_every_layout), ARENA_TEST(refuses_bad_npy),
                                       ARENA_TEST(writes_npy_that_reads_back)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
