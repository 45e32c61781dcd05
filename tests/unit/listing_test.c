/* The listing: what it means, and that it loses nothing. */
#include "format_fixture.h"

#include "formats/listing.h"
#include "proto/graph.pb-c.h"
#include "proto/text.h"

static Str parse(Arena *arena, const char *listing)
{
    Error err = {0};
    Str encoded = {0};
    listing_parse(arena, str_of(listing), &encoded, &err);
    assert_string_equal(err.message, "");
    return encoded;
}

static Str print(Arena *arena, const char *listing, ListingStyle style)
{
    Buffer text = {.arena = arena};
    listing_print(output_to_buffer(&text), parse(arena, listing), style);
    return buffer_str(&text);
}

static const char *as_protobuf(Arena *arena, const char *listing)
{
    Buffer text = {.arena = arena};
    text_print_line(&text, &tf__graph_def__descriptor, parse(arena, listing));
    return str_copy(arena, buffer_str(&text)).data;
}

static void values_mean_what_they_say(void **state)
{
    static const char *const cases[][2] = {
        {"x = Custom() a=[2,3]", "value { list { i: 2 i: 3 } }"},
        {"x = Custom() a=[1,2.5]", "value { list { f: 1 f: 2.5 } }"},
        {"x = Custom() a=[0,?]", "value { shape { dim { } dim { size: -1 } } }"},
        {"x = Placeholder() shape=[2]", "value { shape { dim { size: 2 } } }"},
        {"x = LeakyRelu() alpha=1", "value { f: 1 }"},
        {"x = NoOp() _output_shapes=[?]", "list { shape { unknown_rank: true } }"},
        {"x = Custom() a=[&f(T=$U)]",
         "list { func { name: \"f\" attr { key: \"T\" value { placeholder: \"U\" } } } }"},
        {"x = Const() value=i16[2]{-1, 2}", "tensor_content: \"\\377\\377\\002\\000\""},
        {"x = Const() value=i8[2]list{-1, 2}", "int_val: -1 int_val: 2 }"},
        {"x = Const() value=f16[]{1}", "half_val: 15360"},
        {"x = Const() value=f32[1000000000000]{1, 2}", "float_val: 1 float_val: 2 }"},
        {"x = NoOp() @/cpu:0", "device: \"/cpu:0\""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) assert_mentions(as_protobuf(*state, cases[i][0]), cases[i][1]);
}

static void infers_attributes_in_any_order(void **state)
{
    const char *text = as_protobuf(*state, "next = NextIteration(sum)\n"
                                           "sum = AddN(merge, merge, merge)\n"
                                           "merge = Merge(next, start)\n"
                                           "start = Const() value=f64[]{0}");
    assert_mentions(text, "input: \"sum\" attr { key: \"T\" value { type: DT_DOUBLE } }");
    assert_mentions(text, "attr { key: \"N\" value { i: 3 } } attr { key: \"T\" value { type: DT_DOUBLE } }");
    assert_mentions(text, "attr { key: \"dtype\" value { type: DT_DOUBLE } }");
}

static void spells_the_inputs_of_a_function(void **state)
{
    const char *text = as_protobuf(*state, "function f(x: i64) -> (y: i32) {\n"
                                           "  u = Unique(x)\n"
                                           "  n = Neg(u:1, ^x)\n"
                                           "  return y = n\n"
                                           "  control done = u\n"
                                           "}");
    assert_mentions(text, "input: \"u:idx:0\" input: \"^x\" attr { key: \"T\" value { type: DT_INT32 } }");
    assert_mentions(text, "ret { key: \"y\" value: \"n:y:0\" } control_ret { key: \"done\" value: \"u\" }");
    assert_mentions(text, "control_output: \"done\"");
}

static void prints_what_it_read(void **state)
{
    static const char *const listings[] = {
        "versions { producer: 27 bad_consumers: 1 }\nx = NoOp()\nlibrary { }\ndebug_info { files: \"a\" "
        "}\n9: 1\n",
        "\"a b\\377\\000\" = \"\"(x:0, x:01, \"\", \"^a b\") @\"\\033\" \"k=\"=\"\\n\"\n",
        "function = return(node) none=1\n17 = NoOp()\n",
        "x = Placeholder() dtype=f32 shape=?\ny = Neg(x) T=none\nz = Neg(x) T=i32\n",
        "x = Custom() a=1.0 b=-0.0 c=nan(0x7f800001) d=[] e=[true,false] f=shape[] g=list[?,?] h=[[],?] "
        "i=f32_ref\n",
        "x = Custom() a={ } b={ list { s: \"a\" i: 1 } } c={ type: DT_INT4 } d={ i: 1 20: 2 }\n",
        "x = Placeholder() shape=list[1]\ny = Placeholder() shape={ shape { dim { size: -2 name: \"n\" } } "
        "}\n",
        "x = Custom() a=f32[]raw{1} b=i32[2]list{1, 2} c=f32[3]list{} d=f32[0]{} e=f32[100]{7} "
        "f=bf16[999]{0.1}\n",
        "x = Custom() a=c64[2]{(1, -2), (inf, nan)} b=string[2]{\"\", \"\\377\"} "
        "c=u64[]{18446744073709551615}\n",
        "x = Custom() a=[i32[]{1},bool[]{true}] b=qi8[]{-128} c=&f(a=&g(b=[1]))\n",
        "x = Custom() a={ tensor { dtype: DT_FLOAT tensor_shape { } tensor_content: \"abc\" } }\n",
        "x = NoOp() { experimental_debug_info { original_node_names: \"y\" } 99 { 1: 2 } }\n",
        "function f(x: $T _a=[1], r: resource { description: \"d\" }) -> (y: f32) stateful _b=true {\n"
        "  signature { attr { name: \"T\" type: \"type\" } control_output: \"lone\" }\n"
        "  c = Custom(x)\n"
        "  n = Neg(c:out:0)\n"
        "  m = IdentityN(\"n\", n:y)\n"
        "  return y = m:output:5\n"
        "  arg_attr { key: 1 value { } }\n"
        "}\n"
        "library { gradient { function_name: \"f\" } }\n",
    };
    for (size_t i = 0; i < COUNT(listings); i++)
        assert_bytes(print(*state, listings[i], LISTING_EXACT), str_of(listings[i]));
}

static void cuts_constants_short_in_brief(void **state)
{
    assert_bytes(print(*state, "c = Const() value=i32[99]list{1, 2} { 99: 1 }\nlibrary {}", LISTING_BRIEF),
                 STR("c = Const() value=i32[99]{1, 2, 2, 2, ...}\n"));
}

static void refuses_with_the_place(void **state)
{
    static const char *const cases[][2] = {
        {"x = NoOp()\ny NoOp()", "line 2, column 1: expected a line such as"},
        {"x = NoOp\n", "expected '(', but the line ends"},
        {"x = Add(a b)", "column 11: expected ',' or ')'"},
        {"x = Conv2D() padding=SAME", "expected a quoted string, found 'SAME'"},
        {"x = Custom() a=\ny = NoOp()", "expected a value, but the line ends"},
        {"x = Const() value=f32[9]{1, ...}", "cut short"},
        {"x = Const() value=f32[1]{1, 2}", "room for only 1"},
        {"x = Const() value=u8[]{256}", "not between 0 and 255"},
        {"x = Const() value=f32[?]{1}", "must be known"},
        {"x = Const() value=f32[9999999999]raw{1}", "needs all its values"},
        {"function f() {\n c = Custom()\n n = Neg(c)\n}", "line 3, column 10: 'c' is no known output"},
        {"function f() {\n", "is it cut off?"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Error err;
        Str encoded;
        assert_int_equal(listing_parse(*state, str_of(cases[i][0]), &encoded, &err), ST_INVALID);
        assert_mentions(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(values_mean_what_they_say),       ARENA_TEST(infers_attributes_in_any_order),
        ARENA_TEST(spells_the_inputs_of_a_function), ARENA_TEST(prints_what_it_read),
        ARENA_TEST(cuts_constants_short_in_brief),   ARENA_TEST(refuses_with_the_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
