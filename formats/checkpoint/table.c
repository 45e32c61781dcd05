/* A table is data blocks, an index block that locates them, and a footer that locates the index. */
#include "formats/checkpoint/table.h"

#include "formats/checkpoint/crc32c.h"
#include "formats/checkpoint/snappy.h"
#include "proto/wire.h"

enum { FOOTER_SIZE = 48, TRAILER_SIZE = 5, BLOCK_PLAIN = 0, BLOCK_SNAPPY = 1 };

static const uint64_t magic = 0xdb4775248b80fb57U;

/* Keys share their prefixes, so a few bytes can stand for a long one. These bound all keys together. */
enum { KEY_BYTES_PER_FILE_BYTE = 256, SPARE_KEY_BYTES = 1 << 20 };

typedef struct TableReader {
    Str file;
    Arena *arena;
    uint64_t key_bytes_left;
    Error *err;
} TableReader;

typedef struct Extent {
    uint64_t offset, size;
} Extent;

/* The entries of a block that are still to come, and the last one that was read. */
typedef struct Cursor {
    Str rest, key, value;
} Cursor;

static Status damaged(const TableReader *reader)
{
    return fail(reader->err, ST_INVALID, "the index is damaged");
}

static bool take_extent(Str *rest, Extent *extent)
{
    return wire_take_varint(rest, &extent->offset) && wire_take_varint(rest, &extent->size);
}

static Status open_block(const TableReader *reader, Extent extent, Cursor *cursor)
{
    uint64_t room = reader->file.size - TRAILER_SIZE;
    if (extent.offset > room || extent.size > room - extent.offset) return damaged(reader);
    Str block = {reader->file.data + extent.offset, extent.size};
    const char *trailer = block.data + block.size;
    if (crc32c_masked(crc32c_extend(0, (Str){block.data, block.size + 1})) != load_u32(trailer + 1))
        return fail(reader->err, ST_INVALID, "the index is damaged: a block fails its checksum");
    if (*trailer != BLOCK_PLAIN && (*trailer != BLOCK_SNAPPY || !snappy_expand(reader->arena, block, &block)))
        return damaged(reader);

    /* A block ends with the offsets at which a search may start, and then their number. */
    if (block.size < sizeof(uint32_t)) return damaged(reader);
    uint64_t tail = ((uint64_t)load_u32(block.data + block.size - sizeof(uint32_t)) + 1) * sizeof(uint32_t);
    if (tail > block.size) return damaged(reader);
    *cursor = (Cursor){.rest = {block.data, block.size - tail}};
    return ST_OK;
}

static Status advance(TableReader *reader, Cursor *cursor)
{
    uint64_t shared = 0, fresh = 0, value_size = 0;
    Str *rest = &cursor->rest;
    if (!wire_take_varint(rest, &shared) || !wire_take_varint(rest, &fresh) ||
        !wire_take_varint(rest, &value_size) || shared > cursor->key.size || fresh > rest->size ||
        value_size > rest->size - fresh || shared + fresh > reader->key_bytes_left)
        return damaged(reader);
    reader->key_bytes_left -= shared + fresh;
    char *key = arena_alloc_raw(reader->arena, shared + fresh, 1);
    if (shared) memcpy(key, cursor->key.data, shared);
    memcpy(key + shared, rest->data, fresh);
    cursor->key = (Str){key, shared + fresh};
    cursor->value = (Str){rest->data + fresh, value_size};
    *rest = str_drop(*rest, fresh + value_size);
    return ST_OK;
}

static Status read_data_block(TableReader *reader, Extent extent, Map *entries)
{
    Cursor cursor = {0};
    TRY(open_block(reader, extent, &cursor));
    while (cursor.rest.size) {
        TRY(advance(reader, &cursor));
        *map_slot(entries, cursor.key) = arena_copy(reader->arena, &cursor.value, 1, sizeof(Str));
    }
    return ST_OK;
}

Status table_read(Map *entries, Str file, Error *err)
{
    if (file.size < FOOTER_SIZE || load_u64(file.data + file.size - sizeof magic) != magic)
        return fail(err, ST_INVALID, "this is no checkpoint index, or it is cut off");
    TableReader reader = {file, entries->arena,
                          (uint64_t)file.size * KEY_BYTES_PER_FILE_BYTE + SPARE_KEY_BYTES, err};
    Str footer = str_drop(file, file.size - FOOTER_SIZE);
    Extent filters, index;
    if (!take_extent(&footer, &filters) || !take_extent(&footer, &index)) return damaged(&reader);

    Cursor blocks = {0};
    TRY(open_block(&reader, index, &blocks));
    for (uint64_t end = 0; blocks.rest.size;) { /* blocks may not overlap, so no byte is read twice */
        Extent block;
        TRY(advance(&reader, &blocks));
        if (!take_extent(&blocks.value, &block) || block.offset < end) return damaged(&reader);
        TRY(read_data_block(&reader, block, entries));
        end = block.offset + block.size;
    }
    return ST_OK;
}

/* Appends a block in which no key shares a prefix, and to `extent` where it lies. */
static void put_block(Buffer *file, const TableEntry *entries, size_t count, Buffer *extent)
{
    size_t start = file->size;
    uint32_t restart_count = count ? (uint32_t)count : 1;
    uint32_t *restarts = NEW_ARRAY(file->arena, uint32_t, restart_count);
    for (size_t i = 0; i < count; i++) {
        restarts[i] = (uint32_t)(file->size - start);
        wire_put_varint(file, 0);
        wire_put_varint(file, entries[i].key.size);
        wire_put_varint(file, entries[i].value.size);
        buffer_add(file, entries[i].key);
        buffer_add(file, entries[i].value);
    }
    buffer_add(file, (Str){(const char *)restarts, restart_count * sizeof *restarts});
    buffer_add(file, bytes_of_u32(&restart_count));
    wire_put_varint(extent, start);
    wire_put_varint(extent, file->size - start);
    buffer_add_char(file, BLOCK_PLAIN);
    uint32_t crc = crc32c_masked(crc32c_extend(0, str_drop(buffer_str(file), start)));
    buffer_add(file, bytes_of_u32(&crc));
}

Str table_encode(Arena *arena, const TableEntry *entries, size_t count)
{
    /* TensorFlow checks a whole block for each key that it looks up. */
    const size_t per_block = 64;
    Buffer file = {.arena = arena}, footer = {.arena = arena};
    VEC(TableEntry) blocks = {0};
    for (size_t first = 0; first < count; first += per_block) {
        size_t taken = count - first < per_block ? count - first : per_block;
        Buffer extent = {.arena = arena};
        put_block(&file, entries + first, taken, &extent);
        VEC_PUSH(arena, &blocks, (TableEntry){entries[first + taken - 1].key, buffer_str(&extent)});
    }
    put_block(&file, NULL, 0, &footer); /* no filters */
    put_block(&file, blocks.items, blocks.count, &footer);
    while (footer.size < FOOTER_SIZE - sizeof magic) buffer_add_char(&footer, 0);
    buffer_add(&file, buffer_str(&footer));
    buffer_add(&file, (Str){(const char *)&magic, sizeof magic});
    return buffer_str(&file);
}
