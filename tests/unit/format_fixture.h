/* What the tests of formats share: an arena for each test, and comparisons of bytes. */
#ifndef GRAPHOPT_TESTS_FORMAT_FIXTURE_H
#define GRAPHOPT_TESTS_FORMAT_FIXTURE_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "base/buffer.h"
#include "base/checked.h"

/* The test's state is an Arena. */
#define ARENA_TEST(test) cmocka_unit_test_setup_teardown(test, arena_setup, arena_teardown)
int arena_setup(void **state);
int arena_teardown(void **state);

/* Both show what differs, with escapes. */
void assert_bytes(Str actual, Str expected);
void assert_mentions(const char *message, const char *part);

#endif
