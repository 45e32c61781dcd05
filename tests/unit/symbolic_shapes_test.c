/* What shape functions conclude from partly known inputs. Conformance shows that they never say too much;
 * these tests show that they say enough. */
#include "eval/infer.h"
#include "format_fixture.h"
#include "formats/graphdef.h"
#include "formats/listing.h"

/* The unknown sizes of x are called b and t in what a test expects. */
static const char prelude[] = "versions { producer: 27 }\n"
                              "x = Placeholder() dtype=f32 shape=[?,?,6]\n"
                              "flag = Placeholder() dtype=bool shape=[]\n"
                              "zero = Const() value=i32[]{0}\n"
                              "one = Const() value=i32[]{1}\n"
                              "wild = Const() value=i32[]{-1}\n"
                              "sizes = Shape(x)\n"
                              "size = Unpack(sizes) num=3\n";

static void add_entry(Buffer *text, Element entry, Shape x, bool is_first)
{
    if (!is_first) buffer_add_char(text, ',');
    if (entry.known)
        buffer_add_int(text, entry.value);
    else
        buffer_add_char(text, dim_same(entry.value, x.dims[0])   ? 'b'
                              : dim_same(entry.value, x.dims[1]) ? 't'
                                                                 : '?');
}

/* The shape, and then the entries if anything is known of them: "[2]{b,6}". */
static Str describe(Arena *arena, const Fact *fact, Shape x)
{
    if (fact->shape.rank == RANK_UNKNOWN) return STR("?");
    Buffer text = {.arena = arena};
    buffer_add_char(&text, '[');
    for (int i = 0; i < fact->shape.rank; i++)
        add_entry(&text, (Element){dim_is_known(fact->shape.dims[i]), fact->shape.dims[i]}, x, i == 0);
    buffer_add_char(&text, ']');
    if (!fact->value && !fact->elements) return buffer_str(&text);
    buffer_add_char(&text, '{');
    for (int64_t i = 0; i < min_i64(shape_count(fact->shape), 8); i++)
        add_entry(&text, fact->value ? (Element){true, tensor_int(fact->value, i)} : fact->elements[i], x,
                  i == 0);
    buffer_add_char(&text, '}');
    return buffer_str(&text);
}

/* `nodes` continue the prelude, and define y. */
static void expect(void **state, const char *nodes, const char *expected)
{
    Error err = {0};
    Str encoded;
    Model *model = model_new(&op_table);
    assert_int_equal(listing_parse(*state, str_format(*state, "%s%s\n", prelude, nodes), &encoded, &err),
                     ST_OK);
    assert_int_equal(graphdef_read(model, encoded, &err), ST_OK);
    infer_facts(model->graph);
    const Fact *x = port_fact(port_of(graph_find(model->graph, STR("x")), 0));
    const Fact *y = port_fact(port_of(graph_find(model->graph, STR("y")), 0));
    assert_bytes(describe(*state, y, x->shape), str_of(expected));
    model_free(model);
}

static void sizes_are_followed_through_data_movement(void **state)
{
    expect(state, "y = Pack(size:1, one, size)", "[3]{t,1,b}");
    expect(state, "c = Const() value=i32[1]{9}\ny = ConcatV2(c, sizes, zero)", "[4]{9,b,t,6}");
    expect(state, "i = Const() value=i32[2]{2, 0}\ny = GatherV2(sizes, i, zero)", "[2]{6,b}");
    expect(state, "i = Const() value=i32[1]{-1}\ny = StridedSlice(sizes, i, i, i) end_mask=1", "[3]{6,t,b}");
    expect(state, "i = Const() value=i32[1]{1}\ny = Slice(sizes, i, i)", "[1]{t}");
    expect(state, "w = Cast(size:1) DstT=i64\ny = ExpandDims(w, zero)", "[1]{t}");
    expect(state, "i = Const() value=i32[3]{0, 1, 2}\ny = DynamicStitch(i, one, sizes, one)", "[3]{b,1,6}");
}

static void neutral_arithmetic_keeps_a_symbol(void **state)
{
    expect(state, "c = Const() value=i32[3]{1, 2, 2}\ny = Mul(sizes, c)", "[3]{b,?,12}");
    expect(state, "y = Maximum(sizes, zero)", "[3]{b,t,6}");
    expect(state, "y = Maximum(sizes, one)", "[3]{?,?,6}");
    expect(state, "y = Sub(sizes, sizes)", "[3]{0,0,0}");
    expect(state, "p = Pack(one, size)\ny = Prod(p, zero)", "[]{b}");
    expect(state, "y = Range(zero, size:1, one)", "[t]");
}

static void sizes_are_compared_only_where_every_run_agrees(void **state)
{
    expect(state, "y = GreaterEqual(sizes, zero)", "[3]{1,1,1}");
    expect(state, "y = Equal(size, size)", "[]{1}");
    expect(state, "y = Equal(size, wild)", "[]{0}");
    expect(state, "y = Greater(size, zero)", "[]");
    expect(state, "y = Equal(size, size:1)", "[]");
}

static void reshape_cancels_symbols(void **state)
{
    expect(state, "s = Pack(size:1, size, wild)\ny = Reshape(x, s)", "[t,b,6]");
    expect(state, "s = Pack(size, wild)\ny = Reshape(x, s)", "[b,?]");
    expect(state, "m = Sum(x, one)\ns = Pack(wild, one, size:2)\ny = Reshape(m, s)", "[b,1,6]");
    /* If b and t are both 0, TensorFlow takes -1 for 1 here. */
    expect(state, "s = Pack(size, wild, size:2)\ny = Reshape(x, s)", "[b,?,6]");
}

static void whole_axes_keep_their_symbols(void **state)
{
    expect(state, "z = ZerosLike(sizes)\ny = Slice(x, z, sizes)", "[b,t,6]");
    expect(state,
           "i = Const() value=i32[2]{1}\ny = StridedSlice(x, i, i, i) begin_mask=1 end_mask=1 "
           "shrink_axis_mask=2",
           "[b,6]");
    expect(state, "y = ConcatV2(x, x, wild)", "[b,t,12]");
    expect(state, "m = Const() value=i32[3]{1, 2, 2}\ny = Tile(x, m)", "[b,?,12]");
}

static void a_broadcast_gradient_is_known_only_if_no_size_of_one_could_change_it(void **state)
{
    expect(state, "y = BroadcastGradientArgs(sizes, sizes)", "[0]{}");
    expect(state, "bias = Const() value=i32[1]{6}\ny = BroadcastGradientArgs(bias, sizes)", "[2]{0,1}");
    expect(state, "bias = Const() value=i32[1]{6}\ny = BroadcastGradientArgs(sizes, bias)", "[?]");
    expect(state, "bias = Const() value=i32[3]{1, 1, 6}\ny = BroadcastGradientArgs(bias, sizes)", "[?]");
}

static void one_operand_can_decide_a_result(void **state)
{
    expect(state, "no = Const() value=bool[]{false}\ny = LogicalAnd(flag, no)", "[]{0}");
    expect(state, "no = Const() value=bool[]{false}\ny = LogicalOr(flag, no)", "[]");
    expect(state, "no = Const() value=bool[]{false}\np = IsNan(x)\ny = LogicalAnd(p, no)", "[b,t,6]");
    expect(state, "no = Const() value=bool[]{false}\ny = SelectV2(no, size, size:1)", "[]{t}");
}

static void a_huge_fill_takes_no_memory(void **state)
{
    expect(state, "s = Const() value=i32[2]{1000000}\ny = Fill(s, one)",
           "[1000000,1000000]{1,1,1,1,1,1,1,1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(sizes_are_followed_through_data_movement),
        ARENA_TEST(neutral_arithmetic_keeps_a_symbol),
        ARENA_TEST(sizes_are_compared_only_where_every_run_agrees),
        ARENA_TEST(reshape_cancels_symbols),
        ARENA_TEST(whole_axes_keep_their_symbols),
        ARENA_TEST(a_broadcast_gradient_is_known_only_if_no_size_of_one_could_change_it),
        ARENA_TEST(one_operand_can_decide_a_result),
        ARENA_TEST(a_huge_fill_takes_no_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
