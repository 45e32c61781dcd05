/* An arena for each test, and comparisons of bytes. */
#include "format_fixture.h"

#include <stdlib.h>

#include "proto/scanner.h"

int arena_setup(void **state)
{
    *state = calloc(1, sizeof(Arena));
    return *state == NULL;
}

int arena_teardown(void **state)
{
    arena_free(*state);
    free(*state);
    return 0;
}

static const char *escaped(Arena *arena, Str bytes)
{
    Buffer text = {.arena = arena};
    print_escaped(&text, bytes);
    buffer_add_char(&text, 0);
    return text.data;
}

void assert_bytes(Str actual, Str expected)
{
    if (str_equal(actual, expected)) return;
    Arena arena = {0};
    assert_string_equal(escaped(&arena, actual), escaped(&arena, expected));
}

void assert_mentions(const char *message, const char *part)
{
    if (!strstr(message, part)) assert_string_equal(message, part);
}
