/* Escaping, suggestions and the splitting of lists. */
#include "format_fixture.h"

#include "base/printable.h"
#include "lib/suggest.h"
#include "lib/text_file.h"
#include "lib/wording.h"

static void only_plain_text_is_left_unescaped(void **state)
{
    const struct {
        Str bytes;
        const char *text;
    } cases[] = {
        {STR(""), ""},
        {STR("caf\xc3\xa9/\xf0\x9f\x99\x82"), "caf\xc3\xa9/\xf0\x9f\x99\x82"},
        {STR("a\0\n\x1b\x7f"), "a\\x00\\x0a\\x1b\\x7f"},
        {STR("\xc2\x9b"), "\\xc2\\x9b"},            /* a control sequence in one character */
        {STR("\xe2\x81\xa7"), "\\xe2\\x81\\xa7"},   /* turns the direction of text */
        {STR("\xc0\xaf"), "\\xc0\\xaf"},            /* overlong */
        {STR("\xed\xa0\x80"), "\\xed\\xa0\\x80"},   /* a surrogate */
        {STR("\xe2\x82z\xff"), "\\xe2\\x82z\\xff"}, /* cut short */
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(str_printable(*state, cases[i].bytes).data, cases[i].text);
}

static const char *nearest(const char *typed)
{
    static const char *const names[] = {
        "x", "Logits", "logits", "logits_1", "model/dense/BiasAdd", "output/Softmax"};
    Suggestion guess = {.typed = str_of(typed)};
    for (size_t i = 0; i < COUNT(names); i++) suggestion_consider(&guess, str_of(names[i]));
    return guess.best.data;
}

static void the_nearest_name_is_suggested(void **state)
{
    (void)state;
    assert_string_equal(nearest("logits"), "logits");
    assert_string_equal(nearest("LOGITS"), "Logits");
    assert_string_equal(nearest("lgoits_1"), "logits_1");
    assert_string_equal(nearest("X"), "x");
    assert_string_equal(nearest("BiasAdd"), "model/dense/BiasAdd");
    assert_string_equal(nearest("output"), "output/Softmax");
}

static void nothing_far_is_suggested(void **state)
{
    (void)state;
    assert_null(nearest("y"));
    assert_null(nearest(""));
    assert_null(nearest("probabilities"));
}

static void lists_split_at_commas_and_lines(void **state)
{
    StrList items = {0};
    split_items(*state, STR(" a ,,b c\r\n\nd,\te"), ',', &items);
    assert_string_equal(names_text(*state, items, 4), "a, b c, d, e");
    assert_string_equal(names_text(*state, items, 2), "a, b c and 2 more");
}

static void sizes_get_a_unit(void **state)
{
    assert_string_equal(size_text(*state, 1023), "1023 B");
    assert_string_equal(size_text(*state, 1536), "1.5 KiB");
    assert_string_equal(size_text(*state, (size_t)3 << 30), "3.0 GiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(only_plain_text_is_left_unescaped),
        cmocka_unit_test(the_nearest_name_is_suggested),
        cmocka_unit_test(nothing_far_is_suggested),
        ARENA_TEST(lists_split_at_commas_and_lines),
        ARENA_TEST(sizes_get_a_unit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
