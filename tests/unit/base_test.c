/* Arenas, maps and protobuf's framing. */
#include "base/guard.h"
#include "base/map.h"
#include "format_fixture.h"
#include "proto/wire.h"

static void allocations_are_aligned_zeroed_and_apart(void **state)
{
    unsigned char *previous = NULL;
    for (size_t size = 1; size < 5000000; size = size * 3 + 1) {
        unsigned char *memory = arena_alloc(*state, size, 16);
        assert_int_equal((uintptr_t)memory % 16, 0);
        assert_int_equal(memory[0] | memory[size * 16 - 1], 0);
        memset(memory, 0xff, size * 16);
        arena_alloc(*state, 3, 1);
        if (previous) assert_int_equal(*previous, 0xff);
        previous = memory;
    }
}

static void a_reset_arena_zeroes_what_it_reuses(void **state)
{
    memset(arena_alloc(*state, 100, 1), 1, 100);
    arena_reset(*state);
    assert_memory_equal(arena_alloc(*state, 100, 1), (char[100]){0}, 100);
}

/* Sizes on both sides of each kind of chunk, so that chunks of one arena are reused by the others. */
static void fill_and_free_arenas(void *unused)
{
    (void)unused;
    enum { ARENAS = 5, ROUNDS = 60 };
    Arena arenas[ARENAS] = {0};
    Str held[ARENAS] = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        size_t at = round % ARENAS;
        for (size_t i = 0; i < held[at].size; i += 509) assert_int_equal(held[at].data[i], 1 + at);
        arena_free(&arenas[at]);
        size_t size = ((size_t)2048 << (round * 7 % 12)) - (round % 3 * 16);
        held[at] = (Str){memset(arena_alloc_raw(&arenas[at], size, 1), (int)(1 + at), size), size};
        assert_int_equal(arenas[at].used, size);
    }
    for (size_t at = 0; at < ARENAS; at++) arena_free(&arenas[at]);
}

static void arenas_that_come_and_go_never_share_memory(void **state)
{
    (void)state;
    Guard guard = {0};
    assert_int_equal(guard_run(&guard, fill_and_free_arenas, NULL), ENDED_BY_RETURN);
    guard_release(&guard);
}

static void a_map_keeps_every_key_as_it_grows(void **state)
{
    enum { KEYS = 5000 };
    static char values[KEYS];
    Map map = {.arena = *state};
    for (int i = 0; i < KEYS; i++) *map_slot(&map, str_format(*state, "%*d", i % 40, i)) = &values[i];
    for (int i = 0; i < KEYS; i++)
        assert_ptr_equal(map_get(&map, str_format(*state, "%*d", i % 40, i)), &values[i]);
    assert_null(map_get(&map, STR("")));
    assert_null(map_get(&map, STR("0\0")));
}

static void an_index_is_digits_that_fit(void **state)
{
    (void)state;
    int32_t index = 0;
    assert_true(str_to_index(STR("2147483647"), &index));
    assert_int_equal(index, INT32_MAX);
    assert_false(str_to_index(STR("2147483648"), &index));
    assert_false(str_to_index(STR("-1"), &index));
    assert_false(str_to_index(STR(""), &index));
}

static void a_length_grows_to_fit_its_payload(void **state)
{
    Buffer bytes = {.arena = *state};
    size_t opened = wire_open(&bytes, 300);
    memset(buffer_extend(&bytes, 20000), 'x', 20000);
    wire_close(&bytes, opened);
    assert_int_equal(bytes.size, wire_bytes_size(300, 20000));

    WireField field = {0};
    Str rest = buffer_str(&bytes);
    assert_true(wire_next(&rest, &field));
    assert_int_equal(field.number, 300);
    assert_int_equal(field.payload.size, 20000);
    assert_true(str_starts_with(field.payload, STR("xx")));
}

static void malformed_fields_are_not_consumed(void **state)
{
    (void)state;
    const Str malformed[] = {STR("\n\005text"), STR("\n\x80\x01text"), STR("\x08\x80"), STR("\x00\x00"),
                             STR("\x0e"),       STR("\x0b\x14"),       STR("\x0c")};
    for (size_t i = 0; i < COUNT(malformed); i++) {
        WireField field;
        Str rest = malformed[i];
        assert_false(wire_next(&rest, &field));
        assert_ptr_equal(rest.data, malformed[i].data);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(allocations_are_aligned_zeroed_and_apart),
        ARENA_TEST(a_reset_arena_zeroes_what_it_reuses),
        ARENA_TEST(arenas_that_come_and_go_never_share_memory),
        ARENA_TEST(a_map_keeps_every_key_as_it_grows),
        ARENA_TEST(an_index_is_digits_that_fit),
        ARENA_TEST(a_length_grows_to_fit_its_payload),
        ARENA_TEST(malformed_fields_are_not_consumed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
