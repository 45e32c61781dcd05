/* Looks tensors up in a checkpoint's index, and reads them from its shards. */
#include "base/checked.h"
#include "base/file.h"
#include "formats/checkpoint.h"
#include "formats/checkpoint/crc32c.h"
#include "formats/checkpoint/slice.h"
#include "formats/checkpoint/table.h"
#include "formats/confine.h"
#include "graph/value/tensor_proto.h"
#include "proto/message.h"
#include "proto/wire.h"

enum { BUNDLE_VERSION = 1 };

struct Checkpoint {
    Arena arena;
    const char *prefix, *folder;
    int32_t shard_count;
    bool is_big_endian;
    Map entries; /* key to encoded BundleEntryProto */
    Map shards;  /* path to InputFile */
    Map tensors; /* key to the Tensor that was read for it */
    VEC(InputFile *) files;
};

typedef struct Entry {
    Str key;
    const Tf__BundleEntryProto *proto;
    DType dtype;
    Shape shape;
    int64_t count;
} Entry;

static Status open_file(Checkpoint *checkpoint, const char *path, InputFile **file, Error *err)
{
    struct stat info;
    TRY(stat_confined(checkpoint->folder, path, &info, err));
    *file = NEW(&checkpoint->arena, InputFile);
    TRY(file_open(*file, &checkpoint->arena, path, err));
    VEC_PUSH(&checkpoint->arena, &checkpoint->files, *file);
    return refuse_lfs_pointer(path, (*file)->bytes, err);
}

static Status read_header(Checkpoint *checkpoint, Error *err)
{
    const Str *encoded = map_get(&checkpoint->entries, STR(""));
    const Tf__BundleHeaderProto *header =
        encoded ? message_unpack(&checkpoint->arena, &tf__bundle_header_proto__descriptor, *encoded) : NULL;
    if (!header) return fail(err, ST_INVALID, "the index has no header");
    checkpoint->is_big_endian = header->endianness != TF__BUNDLE_HEADER_PROTO__ENDIANNESS__LITTLE;
    if (header->version && header->version->min_consumer > BUNDLE_VERSION)
        return fail(err, ST_INVALID, "the checkpoint's format is newer than graphopt");
    checkpoint->shard_count = header->num_shards;
    return ST_OK;
}

Status checkpoint_open(Checkpoint **checkpoint, const char *prefix, const char *folder, Error *err)
{
    Arena first = {0};
    Checkpoint *made = *checkpoint = NEW(&first, Checkpoint);
    made->arena = first;
    made->prefix = prefix;
    made->folder = folder;
    made->entries.arena = made->shards.arena = made->tensors.arena = &made->arena;

    const char *path = str_format(&made->arena, "%s.index", prefix).data;
    struct stat info;
    if (!path_exists(path) && stat(prefix, &info) == 0 && S_ISREG(info.st_mode))
        return fail(
            err, ST_INVALID,
            "there is no %s; a checkpoint in one file, from before TensorFlow 0.12, must be saved again",
            path);
    if (!path_exists(path)) return fail(err, ST_IO, "the checkpoint is missing: there is no %s", path);
    InputFile *index = NULL;
    TRY(open_file(made, path, &index, err));
    Status status = table_read(&made->entries, index->bytes, err);
    if (status == ST_OK) status = read_header(made, err);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "%s", path);
}

void checkpoint_close(Checkpoint *checkpoint)
{
    if (!checkpoint) return;
    for (size_t i = 0; i < checkpoint->files.count; i++) file_close(checkpoint->files.items[i]);
    Arena arena = checkpoint->arena;
    arena_free(&arena);
}

static Status damaged_entry(const Checkpoint *checkpoint, Error *err)
{
    return fail(err, ST_INVALID, "its entry in %s.index is damaged", checkpoint->prefix);
}

static Status find_entry(Checkpoint *checkpoint, Str key, Entry *entry, Error *err)
{
    Arena *arena = &checkpoint->arena;
    const Str *encoded = key.size ? map_get(&checkpoint->entries, key) : NULL;
    if (!encoded) return fail(err, ST_INVALID, "it is not in %s.index", checkpoint->prefix);
    const Tf__BundleEntryProto *proto = message_unpack(arena, &tf__bundle_entry_proto__descriptor, *encoded);
    if (!proto) return damaged_entry(checkpoint, err);
    *entry = (Entry){.key = key, .proto = proto, .dtype = (DType)proto->dtype, .shape = SHAPE_SCALAR};
    if (proto->shape && !shape_decode(arena, message_pack(arena, proto->shape), &entry->shape))
        return damaged_entry(checkpoint, err);
    if (dtype_kind(entry->dtype) == KIND_OTHER || dtype_kind(entry->dtype) == KIND_HANDLE)
        return fail(err, ST_DECLINED, "graphopt cannot make a constant of type %s", dtype_name(entry->dtype));
    entry->count = shape_count(entry->shape);
    int64_t bytes = 0;
    if (entry->count < 0 || !checked_mul(entry->count, (int64_t)dtype_size(entry->dtype), &bytes))
        return damaged_entry(checkpoint, err);
    return ST_OK;
}

static Status find_data(Checkpoint *checkpoint, const Tf__BundleEntryProto *proto, Str *data,
                        const char **path, Error *err)
{
    if (proto->shard_id < 0 || proto->shard_id >= checkpoint->shard_count || proto->offset < 0 ||
        proto->size < 0)
        return damaged_entry(checkpoint, err);
    *path = str_format(&checkpoint->arena, "%s.data-%05d-of-%05d", checkpoint->prefix, proto->shard_id,
                       checkpoint->shard_count)
                .data;
    InputFile *shard = map_get(&checkpoint->shards, str_of(*path));
    if (!shard) {
        if (!path_exists(*path)) return fail(err, ST_IO, "the shard %s is missing", *path);
        TRY(open_file(checkpoint, *path, &shard, err));
        *map_slot(&checkpoint->shards, str_of(*path)) = shard;
    }
    if ((uint64_t)proto->offset + (uint64_t)proto->size > shard->bytes.size)
        return fail(err, ST_INVALID, "the shard %s is cut off", *path);
    *data = (Str){str_drop(shard->bytes, (size_t)proto->offset).data, (size_t)proto->size};
    return ST_OK;
}

/* Strings are saved as their lengths, a checksum of those, and their bytes. The lengths are written as
 * varints but count in checksums as 32-bit numbers. */
static const Str *split_strings(Arena *arena, Str data, int64_t count, uint32_t *crc)
{
    if ((uint64_t)count > data.size) return NULL;
    Str *strings = NEW_ARRAY(arena, Str, count);
    for (int64_t i = 0; i < count; i++) {
        uint64_t length = 0;
        if (!wire_take_varint(&data, &length) || length > UINT32_MAX) return NULL;
        uint32_t narrow = (uint32_t)length;
        *crc = crc32c_extend(*crc, bytes_of_u32(&narrow));
        strings[i].size = narrow;
    }
    if (data.size < sizeof(uint32_t)) return NULL;
    *crc = crc32c_extend(*crc, data);
    data = str_drop(data, sizeof(uint32_t));
    for (int64_t i = 0; i < count; i++) {
        if (strings[i].size > data.size) return NULL;
        strings[i].data = data.data;
        data = str_drop(data, strings[i].size);
    }
    return data.size ? NULL : strings;
}

static const bool *normalize_bools(Arena *arena, Str data)
{
    bool *bools = NEW_ARRAY(arena, bool, data.size);
    for (size_t i = 0; i < data.size; i++) bools[i] = data.data[i] != 0;
    return bools;
}

static Status check_sum(const Tf__BundleEntryProto *proto, uint32_t crc, const char *path, Error *err)
{
    if (crc32c_masked(crc) == proto->crc32c) return ST_OK;
    return fail(err, ST_INVALID, "its data in %s fails its checksum", path);
}

/* For an entry that has data of its own, rather than a list of slices. */
static Status read_stored(Checkpoint *checkpoint, const Entry *entry, const Tensor **tensor, Error *err)
{
    Arena *arena = &checkpoint->arena;
    if ((*tensor = map_get(&checkpoint->tensors, entry->key))) return ST_OK;
    Str data = {0};
    const char *path = NULL;
    TRY(find_data(checkpoint, entry->proto, &data, &path, err));

    uint32_t crc = 0;
    const void *elements = data.data;
    if (entry->dtype == DT_STRING) {
        elements = split_strings(arena, data, entry->count, &crc);
        if (!elements) return fail(err, ST_INVALID, "its strings in %s are damaged", path);
    } else {
        if (data.size != (size_t)entry->count * dtype_size(entry->dtype))
            return damaged_entry(checkpoint, err);
        crc = crc32c_extend(0, data);
        if (entry->dtype == DT_BOOL) elements = normalize_bools(arena, data);
    }
    TRY(check_sum(entry->proto, crc, path, err));
    Tensor *read = tensor_wrap(arena, entry->dtype, entry->shape, elements);
    *map_slot_copying(&checkpoint->tensors, entry->key) = read;
    *tensor = read;
    return ST_OK;
}

/* A stored tensor, and where it lies in the whole. */
typedef struct Piece {
    Slice slice;
    const Tensor *tensor;
} Piece;

typedef VEC(Piece) PieceList;

static Status find_pieces(Checkpoint *checkpoint, const Entry *whole, const Slice *wanted, PieceList *pieces,
                          Error *err)
{
    Piece piece = {0};
    if (!whole->proto->n_slices) {
        slice_parse(STR(""), whole->shape, &piece.slice);
        TRY(read_stored(checkpoint, whole, &piece.tensor, err));
        VEC_PUSH(&checkpoint->arena, pieces, piece);
    }
    for (size_t i = 0; i < whole->proto->n_slices; i++) {
        const Tf__TensorSliceProto *listed = whole->proto->slices[i];
        if (!slice_from_proto(listed, whole->shape, &piece.slice)) return damaged_entry(checkpoint, err);
        Slice common = slice_intersect(&piece.slice, wanted);
        if (shape_count(slice_shape(&common)) == 0) continue;
        /* A slice that spans every axis without saying how long it is, is saved under the plain key. */
        Entry part;
        Str key = slice_key(&checkpoint->arena, whole->key, listed);
        TRY(find_entry(checkpoint, map_get(&checkpoint->entries, key) ? key : whole->key, &part, err));
        if (part.dtype != whole->dtype || !shape_same(part.shape, slice_shape(&piece.slice)))
            return damaged_entry(checkpoint, err);
        TRY(read_stored(checkpoint, &part, &piece.tensor, err));
        VEC_PUSH(&checkpoint->arena, pieces, piece);
    }
    return ST_OK;
}

/* False if the piece overlaps an earlier one. */
static bool paste_piece(const Piece *piece, const Slice *wanted, char *elements, bool *filled)
{
    Slice common = slice_intersect(&piece->slice, wanted);
    int64_t count = shape_count(slice_shape(&common)), run = common.rank ? common.length[common.rank - 1] : 1;
    int64_t size = (int64_t)dtype_size(piece->tensor->dtype);
    for (int64_t row = 0; row * run < count; row++) {
        int64_t to = slice_row_start(&common, row, wanted),
                from = slice_row_start(&common, row, &piece->slice);
        if (memchr(filled + to, true, (size_t)run)) return false;
        memset(filled + to, true, (size_t)run);
        memcpy(elements + to * size, (const char *)piece->tensor->data + from * size, (size_t)(run * size));
    }
    return true;
}

static Status assemble(Checkpoint *checkpoint, DType dtype, const Slice *wanted, PieceList pieces,
                       const Tensor **tensor, Error *err)
{
    int64_t count = shape_count(slice_shape(wanted)), missing = count;
    for (size_t i = 0; i < pieces.count && missing >= 0; i++) {
        Slice common = slice_intersect(&pieces.items[i].slice, wanted);
        missing -= shape_count(slice_shape(&common));
    }
    if (missing != 0) return fail(err, ST_INVALID, "its saved slices do not add up to the variable");
    if (count > MAX_MESSAGE_BYTES / (int64_t)dtype_size(dtype))
        return fail(err, ST_INVALID, "it is larger than protobuf's limit of 2 GiB");

    Arena scratch = {0};
    char *elements = arena_alloc_raw(&checkpoint->arena, (size_t)count, dtype_size(dtype));
    bool *filled = NEW_ARRAY(&scratch, bool, count), fits = true;
    for (size_t i = 0; i < pieces.count && fits; i++)
        fits = paste_piece(&pieces.items[i], wanted, elements, filled);
    arena_free(&scratch);
    if (!fits) return fail(err, ST_INVALID, "its saved slices overlap");
    *tensor = tensor_wrap(&checkpoint->arena, dtype, slice_shape(wanted), elements);
    return ST_OK;
}

static Status read_slice(Checkpoint *checkpoint, Str key, Str slice, const Tensor **tensor, Error *err)
{
    Entry entry;
    TRY(find_entry(checkpoint, key, &entry, err));
    Slice wanted = {0};
    if (!slice_parse(slice, entry.shape, &wanted))
        return fail(err, ST_INVALID, "the slice '%.*s' does not fit its shape %s", STR_ARG(slice),
                    shape_text(&checkpoint->arena, entry.shape));
    PieceList pieces = {0};
    TRY(find_pieces(checkpoint, &entry, &wanted, &pieces, err));
    if (pieces.count == 1 && memcmp(&pieces.items[0].slice.start, &wanted.start, sizeof wanted.start) == 0 &&
        shape_same(pieces.items[0].tensor->shape, slice_shape(&wanted))) {
        *tensor = pieces.items[0].tensor;
        return ST_OK;
    }
    return assemble(checkpoint, entry.dtype, &wanted, pieces, tensor, err);
}

Status checkpoint_read(Checkpoint *checkpoint, Str key, Str slice, const Tensor **tensor, Error *err)
{
    if (checkpoint->is_big_endian)
        return fail(err, ST_INVALID, "%s.index is big-endian, which graphopt cannot read",
                    checkpoint->prefix);
    Status status = read_slice(checkpoint, key, slice, tensor, err);
    return status == ST_OK ? ST_OK : error_wrap(err, status, "the saved tensor '%.*s'", STR_ARG(key));
}

bool checkpoint_has(const Checkpoint *checkpoint, Str key)
{
    return key.size && map_get(&checkpoint->entries, key);
}

/* The index's entries in its order, of which the header is the one without a key. */
static const Tf__BundleEntryProto *entry_at(Checkpoint *checkpoint, size_t index)
{
    const Str *encoded = checkpoint->entries.entries.items[index];
    return message_unpack(&checkpoint->arena, &tf__bundle_entry_proto__descriptor, *encoded);
}

static Status verify_entry(Checkpoint *checkpoint, const Tf__BundleEntryProto *proto, Error *err)
{
    if (!proto) return damaged_entry(checkpoint, err);
    if (proto->n_slices) return ST_OK; /* each has an entry of its own */
    Str data = {0};
    const char *path = NULL;
    TRY(find_data(checkpoint, proto, &data, &path, err));
    /* The checksums of these two are not those of their bytes. */
    if (proto->dtype == TF__DATA_TYPE__DT_STRING || proto->dtype == TF__DATA_TYPE__DT_VARIANT) return ST_OK;
    return check_sum(proto, crc32c_extend(0, data), path, err);
}

Status checkpoint_verify(Checkpoint *checkpoint, Error *err)
{
    StrList keys = checkpoint->entries.keys;
    for (size_t i = 0; i < keys.count; i++) {
        Status status = keys.items[i].size ? verify_entry(checkpoint, entry_at(checkpoint, i), err) : ST_OK;
        if (status != ST_OK)
            return error_wrap(err, status, "the saved tensor '%.*s'", STR_ARG(keys.items[i]));
    }
    return ST_OK;
}

size_t checkpoint_data_size(Checkpoint *checkpoint)
{
    int64_t total = 0;
    for (size_t i = 0; i < checkpoint->entries.keys.count; i++) {
        const Tf__BundleEntryProto *proto =
            checkpoint->entries.keys.items[i].size ? entry_at(checkpoint, i) : NULL;
        if (proto && proto->size > 0 && !checked_add(total, proto->size, &total)) return 0;
    }
    return (size_t)total;
}
