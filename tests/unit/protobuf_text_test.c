/* Protobuf text against its specification, and the wire format's rules for repeats. */
#include "format_fixture.h"

#include <math.h>
#include <stdlib.h>

#include "proto/container.pb-c.h"
#include "proto/real.h"
#include "proto/text.h"

static Str parse(Arena *arena, const MessageType *type, const char *text)
{
    Error err = {0};
    Str encoded = {0};
    text_parse(arena, type, str_of(text), &encoded, &err);
    assert_string_equal(err.message, "");
    return encoded;
}

static Str print(Arena *arena, const MessageType *type, Str encoded)
{
    Buffer text = {.arena = arena};
    text_print_line(&text, type, encoded);
    return str_drop(buffer_str(&text), text.size > 0);
}

static void reads_every_spelling(void **state)
{
    static const char *const cases[][2] = {
        {"list < i: 1, i: 2; >", "list { i: 1 i: 2 }"},
        {"list: { i: [1, -2, 0x1F, 017, - 3] s: [] } # comment", "list { i: 1 i: -2 i: 31 i: 15 i: -3 }"},
        {"list { shape [{}, <unknown_rank: t>] }", "list { shape { } shape { unknown_rank: true } }"},
        {"list { b: [True, t, 1, False, f, 0] }",
         "list { b: true b: true b: true b: false b: false b: false }"},
        {"list { type: [DT_HALF, 3, 77, -1] }", "list { type: DT_HALF type: DT_INT32 type: 77 type: -1 }"},
        {"list { f: [1f, .5, 5., 1E+2F, -0, 1e39, 1e-60] }",
         "list { f: 1 f: 0.5 f: 5 f: 100 f: -0 f: inf f: 0 }"},
        {"list { f: [Infinity, -INF, NaN, -nan] }", "list { f: inf f: -inf f: nan f: -nan }"},
        {"i: -9223372036854775808", "i: -9223372036854775808"},
        {"tensor { uint64_val: 18446744073709551615 }", "tensor { uint64_val: 18446744073709551615 }"},
        {"s: 'a\"' # between\n \"b'#\"", "s: \"a\\\"b'#\""},
        {"s: '\\a\\b\\f\\n\\r\\t\\v\\?\\\\\\''", "s: \"\\007\\010\\014\\n\\r\\t\\013?\\\\'\""},
        {"s: '\\0\\1234\\xfff\\x7'", "s: \"\\000S4\\377f\\007\""},
        {"s: '\\u00e9\\ud83d\\ude00\\U0001F600'",
         "s: \"\\303\\251\\360\\237\\230\\200\\360\\237\\230\\200\""},
        {"\v\f\ti\n:\n0", "i: 0"},
    };
    const MessageType *type = &tf__attr_value__descriptor;
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_bytes(print(*state, type, parse(*state, type, cases[i][0])), str_of(cases[i][1]));
}

static void encodes_as_protobuf_does(void **state)
{
    const MessageType *type = &tf__tensor_proto__descriptor;
    assert_bytes(parse(*state, type, "int_val: 1 int_val: [300] dtype: DT_INT32 float_val: 1"),
                 STR("\x3a\x03\x01\xac\x02\x08\x03\x2a\x04\x00\x00\x80\x3f"));
    assert_bytes(parse(*state, type, "version_number: -1"),
                 STR("\x18\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"));
}

static void refuses_with_the_place(void **state)
{
    static const char *const cases[][2] = {
        {"list {\n  j: 1 }", "line 2, column 3: ListValue has no field 'j'"},
        {"s: '\303\251' x: 1", "line 1, column 8:"},
        {"list { i: 1 >", "expected a field or '}', found '>'"},
        {"list { i: 1", "is it cut off?"},
        {"s: 'ab", "is it cut off?"},
        {"s: 'a\nb'", "expected a closing quote, but the line ends"},
        {"s: '\\q'", "invalid escape"},
        {"s: '\\U00110000'", "invalid escape"},
        {"s: \342\200\234a\342\200\235", "U+201C"},
        {"i: 9223372036854775808", "is not between"},
        {"i: 1.5", "found a fraction"},
        {"i: 08", "not an integer"},
        {"i: [1]", "expected an integer"},
        {"f: 1x", "expected a number"},
        {"b: 2", "not between 0 and 1"},
        {"type: DT_FLOT ", "'DT_FLOT' is not a DataType"},
        {"tensor { uint32_val: -1 }", "is not between"},
        {"tensor { dtype: 1 dtype: 1 }", "already has a 'dtype'"},
        {"i: 1 f: 1", "already has a value"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        Error err;
        Str encoded;
        assert_int_equal(text_parse(*state, &tf__attr_value__descriptor, str_of(cases[i][0]), &encoded, &err),
                         ST_INVALID);
        assert_mentions(err.message, cases[i][1]);
    }
}

static void bounds_nesting(void **state)
{
    Buffer text = {.arena = *state};
    for (int i = 0; i < 100000; i++) buffer_add(&text, STR("args {"));
    Error err;
    Str encoded;
    assert_int_equal(text_parse(*state, &tf__full_type_def__descriptor, buffer_str(&text), &encoded, &err),
                     ST_INVALID);
    assert_mentions(err.message, "nested more than 100 deep");
}

static void reads_an_expanded_any(void **state)
{
    const MessageType *type = &tf__any__descriptor;
    assert_bytes(
        parse(*state, type, "[type.googleapis.com/tensorflow.AssetFileDef] { filename: 'a' }"),
        parse(*state, type, "type_url: 'type.googleapis.com/tensorflow.AssetFileDef' value: '\\022\\001a'"));
}

static void resolves_repeats_when_printing(void **state)
{
    static const char *const cases[][3] = {
        {"i: 1", "i: 2", "i: 2"},
        {"list { i: 1 }", "s: 'a'", "s: \"a\""},
        {"list { i: 1 }", "list { i: 2 }", "list { i: 1 i: 2 }"},
        {"list { i: 1 } 3: 0", "list { i: 2 }", "list { i: 2 }"},
        {"list { 3: 1 }", "list { i: [2, 3] }", "list { i: 1 i: 2 i: 3 }"}, /* unpacked, then packed */
    };
    const MessageType *type = &tf__attr_value__descriptor;
    for (size_t i = 0; i < COUNT(cases); i++) {
        Buffer joined = {.arena = *state};
        buffer_add(&joined, parse(*state, type, cases[i][0]));
        buffer_add(&joined, parse(*state, type, cases[i][1]));
        assert_bytes(print(*state, type, buffer_str(&joined)), str_of(cases[i][2]));
    }
}

static void keeps_unknown_fields(void **state)
{
    const char *text = "20: 5 21: 0x00000001 22: 0x0000000000000002 23: \"a\" 24 { 1: 1 2 { } } 2: 7";
    const MessageType *type = &tf__attr_value__descriptor;
    assert_bytes(print(*state, type, parse(*state, type, text)), str_of(text));
}

static Str real_text(Arena *arena, const RealType *type, uint64_t bits)
{
    Buffer text = {.arena = arena};
    print_real(&text, type, bits, true);
    return buffer_str(&text);
}

static void prints_the_fewest_digits(void **state)
{
    static const char *const floats[] = {"0.1",      "0.001",        "1e-5",  "100000",
                                         "16777216", "3.4028235e38", "1e-45", "1.1754944e-38"};
    static const char *const doubles[] = {"0.1", "0.30000000000000004", "5e-324", "1e23",
                                          "1.7976931348623157e308"};
    for (size_t i = 0; i < COUNT(floats) + COUNT(doubles); i++) {
        const RealType *type = i < COUNT(floats) ? &real_float : &real_double;
        const char *text = i < COUNT(floats) ? floats[i] : doubles[i - COUNT(floats)];
        assert_bytes(real_text(*state, type, type->narrow(strtod(text, NULL))), str_of(text));
    }
}

static void reals_survive_text(void **state)
{
    uint64_t random = 1;
    for (int i = 0; i < 100000; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        const RealType *type = i % 8 ? &real_float : &real_double;
        uint64_t bits = random >> (64 - type->bits);
        Str text = str_copy(*state, real_text(*state, type, bits));
        Scanner in = scanner_of(text, NULL);
        uint64_t again = 0;
        assert_int_equal(scan_real(&in, type, &again), ST_OK);
        assert_int_equal(again, bits);
        if (!isnan(type->widen(bits))) assert_int_equal(type->narrow(strtod(text.data, NULL)), bits);
        arena_reset(*state);
    }
}

/* Just above the midpoint of two doubles, by a digit far past those that are kept. */
static void rounds_long_decimals(void **state)
{
    Scanner in = scanner_of(str_format(*state, "9007199254740993.%01000d", 1), NULL);
    uint64_t bits = 0;
    assert_int_equal(scan_real(&in, &real_double, &bits), ST_OK);
    assert_int_equal((int64_t)real_double.widen(bits), 9007199254740994);
}

static void schemas_fit_the_slots(void **state)
{
    VEC(const MessageType *) types = {0};
    VEC_PUSH(*state, &types, &tf__saved_model__descriptor);
    for (size_t i = 0; i < types.count; i++) {
        assert_in_range(types.items[i]->n_fields, 0, MAX_SCHEMA_FIELDS);
        for (size_t k = 0; k < types.items[i]->n_fields; k++) {
            const FieldType *field = &types.items[i]->fields[k];
            size_t at = 0;
            while (at < types.count && types.items[at] != field->descriptor) at++;
            if (field->type == PROTOBUF_C_TYPE_MESSAGE && at == types.count)
                VEC_PUSH(*state, &types, field->descriptor);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(reads_every_spelling),   ARENA_TEST(encodes_as_protobuf_does),
        ARENA_TEST(refuses_with_the_place), ARENA_TEST(bounds_nesting),
        ARENA_TEST(reads_an_expanded_any),  ARENA_TEST(resolves_repeats_when_printing),
        ARENA_TEST(keeps_unknown_fields),   ARENA_TEST(prints_the_fewest_digits),
        ARENA_TEST(reals_survive_text),     ARENA_TEST(rounds_long_decimals),
        ARENA_TEST(schemas_fit_the_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
