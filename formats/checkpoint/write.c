/* Writing a checkpoint: the tensors one after another in a shard, and an index that locates them. */
#include <stdlib.h>

#include "base/checked.h"
#include "base/file.h"
#include "formats/checkpoint.h"
#include "formats/checkpoint/crc32c.h"
#include "formats/checkpoint/table.h"
#include "graph/value/tensor_proto.h"
#include "proto/wire.h"

enum { HEADER_SHARDS = 1, HEADER_VERSION = 3, VERSION_PRODUCER = 1 };
enum { ENTRY_DTYPE = 1, ENTRY_SHAPE, ENTRY_OFFSET = 4, ENTRY_SIZE, ENTRY_CRC };

/* Small enough to be still in the cache when it is written. */
enum { PIECE_BYTES = 1 << 20 };

static uint32_t write_summed(Output *out, Str bytes, uint32_t crc)
{
    crc = crc32c_extend(crc, bytes);
    output_write(out, bytes);
    return crc;
}

/* The layout that split_strings reads. */
static uint32_t write_strings(Output *out, const Tensor *tensor, Arena *arena)
{
    const Str *strings = tensor_dense(arena, tensor)->data;
    Buffer lengths = {.arena = arena};
    uint32_t crc = 0;
    for (int64_t i = 0; i < tensor->count; i++) {
        uint32_t length = (uint32_t)strings[i].size;
        wire_put_varint(&lengths, length);
        crc = crc32c_extend(crc, bytes_of_u32(&length));
    }
    output_write(out, buffer_str(&lengths));
    uint32_t masked = crc32c_masked(crc);
    crc = write_summed(out, bytes_of_u32(&masked), crc);
    for (int64_t i = 0; i < tensor->count; i++) crc = write_summed(out, strings[i], crc);
    return crc;
}

static uint32_t write_numbers(Output *out, const Tensor *tensor, char *piece)
{
    int64_t size = (int64_t)dtype_size(tensor->dtype);
    uint32_t crc = 0;
    for (int64_t at = 0, step = 0; at < tensor->count; at += step) {
        step = min_i64(tensor->count - at, PIECE_BYTES / size);
        tensor_read(tensor, at, step, piece);
        crc = write_summed(out, (Str){piece, (size_t)(step * size)}, crc);
    }
    return crc;
}

static Str encode_header(Arena *arena)
{
    Buffer header = {.arena = arena};
    wire_put_int(&header, HEADER_SHARDS, 1);
    size_t version = wire_open(&header, HEADER_VERSION);
    wire_put_int(&header, VERSION_PRODUCER, 1);
    wire_close(&header, version);
    return buffer_str(&header);
}

static Str encode_entry(Arena *arena, const Tensor *tensor, size_t start, size_t end, uint32_t crc)
{
    Buffer entry = {.arena = arena};
    wire_put_int(&entry, ENTRY_DTYPE, tensor->dtype);
    size_t shape = wire_open(&entry, ENTRY_SHAPE);
    shape_encode(&entry, tensor->shape);
    wire_close(&entry, shape);
    wire_put_int(&entry, ENTRY_OFFSET, start);
    wire_put_int(&entry, ENTRY_SIZE, end - start);
    wire_put_tag(&entry, ENTRY_CRC, WIRE_FIXED32);
    uint32_t masked = crc32c_masked(crc);
    buffer_add(&entry, bytes_of_u32(&masked));
    return buffer_str(&entry);
}

static int compare_keys(const void *a, const void *b)
{
    return str_compare(((const SavedTensor *)a)->key, ((const SavedTensor *)b)->key);
}

Status checkpoint_write(Arena *arena, const char *prefix, SavedTensorList tensors, size_t *size, Error *err)
{
    SavedTensor *sorted = arena_copy(arena, tensors.items, tensors.count, sizeof *sorted);
    qsort(sorted, tensors.count, sizeof *sorted, compare_keys);
    TableEntry *entries = NEW_ARRAY(arena, TableEntry, tensors.count + 1);
    entries[0] = (TableEntry){STR(""), encode_header(arena)};

    Output *out = NULL;
    TRY(output_open(&out, arena, str_format(arena, "%s.data-00000-of-00001", prefix).data, err));
    char *piece = arena_alloc_raw(arena, PIECE_BYTES, 1);
    for (size_t i = 0; i < tensors.count; i++) {
        const Tensor *value = sorted[i].value;
        size_t start = output_size(out);
        uint32_t crc =
            value->dtype == DT_STRING ? write_strings(out, value, arena) : write_numbers(out, value, piece);
        entries[i + 1] =
            (TableEntry){sorted[i].key, encode_entry(arena, value, start, output_size(out), crc)};
    }
    *size = output_size(out);
    TRY(output_commit(out, err));

    TRY(output_open(&out, arena, str_format(arena, "%s.index", prefix).data, err));
    output_write(out, table_encode(arena, entries, tensors.count + 1));
    return output_commit(out, err);
}
