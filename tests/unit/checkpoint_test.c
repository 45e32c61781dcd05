/* The parts of the checkpoint reader that the bundled checkpoints do not reach. */
#include "format_fixture.h"

#include "formats/checkpoint/crc32c.h"
#include "formats/checkpoint/slice.h"
#include "formats/checkpoint/snappy.h"
#include "formats/checkpoint/table.h"
#include "proto/message.h"

static void checksums_agree_with_the_standard(void **state)
{
    (void)state;
    Str digits = STR("123456789"), text = STR("a text that takes several words, and then some bytes");
    assert_int_equal(crc32c_extend(0, digits), 0xe3069283U);
    for (size_t cut = 0; cut <= text.size; cut++)
        assert_int_equal(crc32c_extend(crc32c_extend(0, (Str){text.data, cut}), str_drop(text, cut)),
                         crc32c_extend_portable(0, text));
}

static void expands_every_kind_of_snappy_element(void **state)
{
    Str expanded = {0};
    /* "ab"; 5 bytes from 2 back; 2 from 7 back; 1 from 1 back; and "xyz" with its length in a byte of its
     * own. */
    assert_true(snappy_expand(*state, STR("\15\4ab\5\2\6\7\0\3\1\0\0\0\360\2xyz"), &expanded));
    assert_bytes(expanded, STR("abababaabbxyz"));
}

static void refuses_malformed_snappy(void **state)
{
    const Str cases[] = {STR(""),           STR("\3\4ab"),     STR("\1\4ab"), STR("\6\4ab\1\3"),
                         STR("\6\4ab\1\0"), STR("\6\4ab\2\1"), STR("\3\10a"), STR("\377\377\377\177\0a")};
    Str expanded = {0};
    for (size_t i = 0; i < COUNT(cases); i++) assert_false(snappy_expand(*state, cases[i], &expanded));
}

static void add_block(Buffer *file, Str contents, char compression)
{
    size_t start = file->size;
    buffer_add(file, contents);
    buffer_add_char(file, compression);
    uint32_t crc = crc32c_masked(crc32c_extend(0, str_drop(buffer_str(file), start)));
    buffer_add(file, (Str){(const char *)&crc, sizeof crc});
}

/* Two entries, "key" and "keg", in one compressed block that the index lists `listings` times. */
static Str make_table(Arena *arena, int listings)
{
    const Str data = STR("\24\54\0\3\1key1\2\1\1g2\34\0\0\0\0\1\0\0\0");
    Buffer file = {.arena = arena}, index = {.arena = arena};
    add_block(&file, data, 1);
    for (int i = 0; i < listings; i++) buffer_printf(&index, "%c\1\2z%c%c", 0, 0, (int)data.size);
    buffer_add(&index, STR("\0\0\0\0\1\0\0\0"));
    const char footer[40] = {0, 0, (char)file.size, (char)index.size};
    add_block(&file, buffer_str(&index), 0);
    buffer_add(&file, (Str){footer, sizeof footer});
    buffer_add(&file, STR("\x57\xfb\x80\x8b\x24\x75\x47\xdb"));
    return buffer_str(&file);
}

static void reads_a_compressed_table(void **state)
{
    Map entries = {.arena = *state};
    Error err;
    assert_int_equal(table_read(&entries, make_table(*state, 1), &err), ST_OK);
    assert_bytes(*(const Str *)map_get(&entries, STR("key")), STR("1"));
    assert_bytes(*(const Str *)map_get(&entries, STR("keg")), STR("2"));
    assert_int_equal(table_read(&entries, make_table(*state, 2), &err), ST_INVALID);
}

static void encodes_slice_keys(void **state)
{
    /* One axis from 8192 with length 63, and one that is whole. */
    const Tf__TensorSliceProto *slice =
        message_unpack(*state, &tf__tensor_slice_proto__descriptor, STR("\12\5\10\200\100\20\77\12\0"));
    assert_bytes(slice_key(*state, STR("v\0"), slice), STR("\0v\0\377\0\1\1\2\340\40\0\277\200\177"));
}

static void refuses_slices_outside_the_tensor(void **state)
{
    (void)state;
    static const char *const cases[] = {"4 6 3,2:-", "4 5 -:-", "4 6 -",
                                        "4 6 -:-:-", "4 6 0:-", "4 6 99999999999999999999,1:-"};
    const Shape whole = {2, (Dim[]){4, 6}};
    Slice slice;
    assert_true(slice_parse(STR("4 6 2,2:-"), whole, &slice));
    for (size_t i = 0; i < COUNT(cases); i++) assert_false(slice_parse(str_of(cases[i]), whole, &slice));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(checksums_agree_with_the_standard),
        ARENA_TEST(expands_every_kind_of_snappy_element),
        ARENA_TEST(refuses_malformed_snappy),
        ARENA_TEST(reads_a_compressed_table),
        ARENA_TEST(encodes_slice_keys),
        ARENA_TEST(refuses_slices_outside_the_tensor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
