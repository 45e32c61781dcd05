/* How much the shape functions of network ops conclude. The conformance cases show only that it is true. */
#include "format_fixture.h"

#include "eval/infer.h"
#include "formats/graphdef.h"
#include "formats/listing.h"
#include "graph/ir/model.h"
#include "ops/nn/equation.h"
#include "ops/nn/window.h"

static const char inputs[] = "x = Placeholder() dtype=f32 shape=[-1,-1,9,4]\n"
                             "anything = Placeholder() dtype=f32\n"
                             "filter = Placeholder() dtype=f32 shape=[3,3,4,2]\n"
                             "matrix = Placeholder() dtype=f32 shape=[4,5]\n"
                             "vector = Placeholder() dtype=f32 shape=[4]\n"
                             "sizes = Placeholder() dtype=i32 shape=[4]\n";

static Model *infer(Arena *arena, const char *definition)
{
    Error err = {0};
    Str encoded = {0};
    Model *model = model_new(&op_table);
    if (listing_parse(arena, str_format(arena, "%sy = %s\n", inputs, definition), &encoded, &err) == ST_OK)
        graphdef_read(model, encoded, &err);
    assert_string_equal(err.message, "");
    infer_facts(model->graph);
    return model;
}

static Shape shape_of(const Model *model, const char *name)
{
    return port_fact(port_of(graph_find(model->graph, str_of(name)), 0))->shape;
}

/* N and H stand for the symbols of x's first two dimensions. */
static void assert_shape(Arena *arena, const char *definition, const char *expected)
{
    Model *model = infer(arena, definition);
    Shape x = shape_of(model, "x"), y = shape_of(model, "y");
    Buffer text = {.arena = arena};
    for (int axis = 0; axis < y.rank; axis++) {
        Dim dim = y.dims[axis];
        if (axis) buffer_add_char(&text, ' ');
        if (dim_is_known(dim))
            buffer_add_int(&text, dim);
        else
            buffer_add_char(&text, dim_same(dim, x.dims[0]) ? 'N' : dim_same(dim, x.dims[1]) ? 'H' : '?');
    }
    model_free(model);
    assert_bytes(buffer_str(&text), str_of(expected));
}

static void windows_keep_the_sizes_that_they_do_not_change(void **state)
{
    assert_shape(*state, "Conv2D(x, filter) padding=\"SAME\" strides=[1,1,2,1]", "N H 5 2");
    assert_shape(*state, "Conv2D(x, filter) padding=\"VALID\" strides=[1,1,1,1] dilations=[1,1,2,1]",
                 "N ? 5 2");
    assert_shape(
        *state,
        "Conv2D(x, filter) padding=\"EXPLICIT\" strides=[1,1,1,1] explicit_paddings=[0,0,1,1,0,0,0,0]",
        "N H 7 2");
    assert_shape(*state, "Conv2D(x, anything) padding=\"SAME\" strides=[1,1,1,1]", "N H 9 ?");
    assert_shape(*state, "Conv2D(anything, filter) padding=\"SAME\" strides=[1,1,1,1] data_format=\"NCHW\"",
                 "? 2 ? ?");
    assert_shape(*state, "DepthwiseConv2dNative(x, filter) padding=\"SAME\" strides=[1,2,2,1]", "N ? 5 8");
    assert_shape(*state, "Conv2DBackpropInput(sizes, anything, x) padding=\"SAME\" strides=[1,2,2,1]",
                 "N ? ? ?");
    assert_shape(*state, "MaxPool(x) padding=\"VALID\" ksize=[1,1,3,1] strides=[1,1,3,1]", "N H 3 4");
}

static void products_and_normalizations_keep_the_batch(void **state)
{
    assert_shape(*state, "BatchMatMulV2(x, matrix)", "N H 9 5");
    assert_shape(*state, "MatMul(anything, matrix) transpose_b=true", "? 4");
    assert_shape(*state, "Einsum(x, matrix) equation=\"...ab,bc->c...\"", "5 N H");
    assert_shape(*state, "BiasAdd(x, vector) data_format=\"NCHW\"", "N 4 9 4");
    assert_shape(*state, "FusedBatchNorm(x, vector, vector, vector, vector)", "N H 9 4");
    assert_shape(*state, "Softmax(x)", "N H 9 4");
}

static void same_padding_puts_the_odd_element_last(void **state)
{
    Model *model = infer(*state, "Conv2D(x, filter) padding=\"SAME\" strides=[1,2,2,1]");
    Window window;
    Error err;
    Shape image = {4, (Dim[]){1, DIM_UNKNOWN, 8, 4}};
    assert_int_equal(window_of_convolution(graph_find(model->graph, STR("y")), image,
                                           shape_of(model, "filter"), &window, &err),
                     ST_OK);
    assert_int_equal(window.axes[0].before, DIM_UNKNOWN);
    assert_int_equal(window.axes[1].before, 0);
    assert_int_equal(window.axes[1].after, 1);
    model_free(model);
}

static void odd_equations_are_declined(void **state)
{
    (void)state;
    static const char *const equations[] = {"",          "ab",     "a,b,c->a", "a..->a",
                                            "......->a", "a b->a", "a->a->a",  "abcdefghijklmnopq->a"};
    for (size_t i = 0; i < COUNT(equations); i++) {
        Equation equation;
        Error err;
        assert_int_equal(equation_parse(str_of(equations[i]), &equation, &err), ST_DECLINED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(windows_keep_the_sizes_that_they_do_not_change),
        ARENA_TEST(products_and_normalizations_keep_the_batch),
        ARENA_TEST(same_padding_puts_the_odd_element_last),
        ARENA_TEST(odd_equations_are_declined),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
