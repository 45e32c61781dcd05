/* Tensors in each of their forms, and their encoding. */
#include "format_fixture.h"
#include "graph/value/tensor_proto.h"

static Shape vector(void **state, Dim length)
{
    return shape_vector(*state, length);
}

static void every_half_survives_float(void **state)
{
    (void)state;
    for (uint32_t half = 0; half <= UINT16_MAX; half++)
        if ((half & 0x7fff) <= 0x7c00) assert_int_equal(float_to_half(half_to_float((uint16_t)half)), half);
}

static void narrowing_rounds_ties_to_even(void **state)
{
    (void)state;
    assert_int_equal(float_to_half(2049), float_to_half(2048));
    assert_int_equal(float_to_half(2051), float_to_half(2052));
    assert_int_equal(float_to_half(65520), 0x7c00);
    assert_int_equal(float_to_half(0x1p-25F), 0);
    assert_int_equal(float_to_half(0x1.8p-24F), 2);
    assert_int_equal(float_to_bfloat16(257), float_to_bfloat16(256));
    assert_int_equal(float_to_bfloat16(259), float_to_bfloat16(260));
}

static void the_last_stored_element_repeats(void **state)
{
    Tensor *tensor = tensor_wrap(*state, DT_I32, vector(state, 6), (int32_t[]){1, 2});
    tensor->stored = 2;
    assert_memory_equal(tensor_dense(*state, tensor)->data, ((int32_t[]){1, 2, 2, 2, 2, 2}), 24);
    assert_int_equal(tensor_int(tensor, 5), 2);
    assert_false(tensor_is_uniform(tensor));
}

static void equality_is_of_bits_however_stored(void **state)
{
    Shape shape = vector(state, 3);
    const Tensor *zeros = tensor_splat(*state, DT_F32, shape, NULL);
    const Tensor *dense = tensor_of_doubles(*state, DT_F32, shape, (double[]){0, 0, 0});
    assert_true(tensor_equal(zeros, dense));
    assert_int_equal(tensor_hash(zeros), tensor_hash(dense));
    assert_false(tensor_equal(zeros, tensor_of_doubles(*state, DT_F32, shape, (double[]){0, 0, -0.0})));
    assert_false(tensor_equal(zeros, tensor_splat(*state, DT_I32, shape, NULL)));
}

static void rescalings_compose_from_any_offset(void **state)
{
    const Tensor *ones = tensor_splat(*state, DT_F32, vector(state, 6), &(float){1});
    const Tensor *columns = tensor_rescaled(*state, ones, (float[]){1, 2, 3}, 3, 1);
    const Tensor *rows = tensor_rescaled(*state, columns, (float[]){10, 100}, 2, 3);
    float part[4];
    tensor_read(rows, 1, 4, part);
    assert_memory_equal(part, ((float[]){20, 30, 100, 200}), sizeof part);
}

static void misaligned_elements_are_copied(void **state)
{
    char *bytes = arena_alloc(*state, 16, 1);
    memcpy(bytes + 1, &(double){0.25}, sizeof(double));
    const Tensor *dense = tensor_dense(*state, tensor_wrap(*state, DT_F64, SHAPE_SCALAR, bytes + 1));
    assert_int_equal((uintptr_t)dense->data % sizeof(double), 0);
    assert_true(*(const double *)dense->data == 0.25);
}

static const Tensor *round_trip(Arena *arena, const Tensor *tensor, size_t *size)
{
    TensorEncoding encoding = tensor_encode(arena, tensor);
    Buffer bytes = {.arena = arena};
    buffer_add(&bytes, encoding.head);
    if (encoding.payload) tensor_write_elements(output_to_buffer(&bytes), encoding.payload);
    assert_int_equal(bytes.size, encoding.size);
    *size = bytes.size;
    return tensor_decode(arena, buffer_str(&bytes));
}

static void every_type_survives_encoding(void **state)
{
    for (int type = DT_F32; type < DT_COUNT; type++) {
        if (type == DT_STRING || dtype_kind((DType)type) == KIND_HANDLE) continue;
        for (Dim length = 0; length < 3; length++) {
            size_t size;
            const Tensor *tensor =
                tensor_of_ints(*state, (DType)type, vector(state, length), (int64_t[]){-3, 0});
            assert_true(tensor_equal(round_trip(*state, tensor, &size), tensor));
        }
    }
}

static void a_trillion_equal_elements_cost_nothing(void **state)
{
    size_t size;
    const Tensor *huge = tensor_splat(*state, DT_F32, vector(state, 1000000000000), &(float){-0.0F});
    assert_true(tensor_equal(round_trip(*state, huge, &size), huge));
    assert_in_range(size, 1, 32);
}

static void data_that_contradicts_the_shape_is_not_decoded(void **state)
{
    assert_non_null(tensor_decode(*state, STR("\010\004\022\004\022\002\010\002\042\002ab")));
    assert_null(tensor_decode(*state, STR("\010\004\022\004\022\002\010\003\042\002ab")));
    assert_null(tensor_decode(*state, STR("\010\012\022\004\022\002\010\002\042\002ab"))); /* no bools */
    assert_null(tensor_decode(*state, STR("\010\004\022\002\030\001")));                   /* unknown rank */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(every_half_survives_float),
        ARENA_TEST(narrowing_rounds_ties_to_even),
        ARENA_TEST(the_last_stored_element_repeats),
        ARENA_TEST(equality_is_of_bits_however_stored),
        ARENA_TEST(rescalings_compose_from_any_offset),
        ARENA_TEST(misaligned_elements_are_copied),
        ARENA_TEST(every_type_survives_encoding),
        ARENA_TEST(a_trillion_equal_elements_cost_nothing),
        ARENA_TEST(data_that_contradicts_the_shape_is_not_decoded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
