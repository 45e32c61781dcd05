/* Hash tables with scalar keys and values. */
#include "base/buffer.h"
#include "eval/interpreter/operation.h"

/* The value of a key is the table's item number `*map_get(positions, key)`. */
typedef struct Table {
    DType key_type, value_type;
    bool is_mutable, is_initialized;
    bool is_unknown; /* what should have filled it could not be evaluated */
    Map positions;
} Table;

static Status run_table(Operation *op)
{
    bool is_new = false;
    op->out[0] =
        shared_resource(op, VALUE_TABLE, dtype_base(node_output_type(op->node, 0)), sizeof(Table), &is_new);
    if (is_new)
        *(Table *)op->out[0]->details = (Table){
            .key_type = node_attr_type(op->node, "key_dtype"),
            .value_type = node_attr_type(op->node, "value_dtype"),
            .is_mutable = node_is(op->node, OP_MutableHashTable) || node_is(op->node, OP_MutableHashTableV2),
            .positions = {.arena = &op->run->session->arena},
        };
    return ST_OK;
}

typedef struct Access {
    Value *handle;
    Table *table;
    const Tensor *keys, *values; /* dense */
} Access;

static Status open_table(Operation *op, Access *access)
{
    TRY(handle_input(op, 0, VALUE_TABLE, &access->handle));
    access->table = access->handle->details;
    TRY(dense_input(op, 1, &access->keys));
    TRY(dense_input(op, 2, &access->values));
    if (access->keys->dtype != access->table->key_type || access->values->dtype != access->table->value_type)
        return reject(op, "the table has other types");
    if (dtype_kind(access->values->dtype) == KIND_HANDLE)
        return decline(op, "tables of handles are not implemented");
    return ST_OK;
}

static Tensor element_of(const Tensor *dense, int64_t index)
{
    const char *data = (const char *)dense->data + (size_t)index * dtype_size(dense->dtype);
    return (Tensor){.dtype = dense->dtype, .shape = SHAPE_SCALAR, .count = 1, .stored = 1, .data = data};
}

static Str key_at(const Tensor *keys, int64_t index)
{
    Tensor key = element_of(keys, index);
    return keys->dtype == DT_STRING ? *(const Str *)key.data : (Str){key.data, dtype_size(keys->dtype)};
}

static Status insert(Operation *op, const Access *access, int64_t index)
{
    Value *handle = access->handle;
    Tensor value = element_of(access->values, index);
    void **slot = map_slot_copying(&access->table->positions, key_at(access->keys, index));
    if (!*slot) {
        TRY(resize_items(op, handle, handle->item_count + 1));
        *slot = arena_copy(access->table->positions.arena, &(int64_t){handle->item_count - 1}, 1,
                           sizeof(int64_t));
    }
    Value **item = &handle->items[*(const int64_t *)*slot];
    if (*item && !access->table->is_mutable && !tensor_equal(&(*item)->tensor, &value))
        return reject(op, "a key is given two values");
    value_release(op->heap, *item);
    *item = value_copying(op->heap, &value);
    return afford(op, 1, 0);
}

static Status run_insert(Operation *op)
{
    Access access;
    TRY(open_table(op, &access));
    if (!shape_same(access.keys->shape, access.values->shape))
        return reject(op, "keys and values differ in shape");
    bool is_import = node_is(op->node, OP_LookupTableImport) || node_is(op->node, OP_LookupTableImportV2);
    if (is_import && access.table->is_mutable) {
        access.table->positions = (Map){.arena = access.table->positions.arena};
        value_resize(op->heap, access.handle, 0);
    }
    for (int64_t i = 0; i < access.keys->count; i++) TRY(insert(op, &access, i));
    access.table->is_initialized = true;
    return ST_OK;
}

/* What a text file's key_index and value_index may be besides a column. */
enum { WHOLE_LINE = -2, LINE_NUMBER = -1 };

static Status parse_number(Operation *op, Str text, DType type, const Tensor **number)
{
    const Tensor *string = tensor_wrap(op->arena, DT_STRING, SHAPE_SCALAR, &text);
    return apply_op(op, OP_StringToNumber, ATTRS(attr_of_type(op->arena, "out_type", type)), TENSORS(string),
                    number);
}

static Status read_field(Operation *op, Str line, int64_t number, const char *attr, DType type,
                         const Tensor **field)
{
    int64_t column = node_attr_int(op->node, attr);
    if (column < WHOLE_LINE || (column == LINE_NUMBER && type != DT_I64))
        return reject(op, "%s does not fit the table", attr);
    if (column == LINE_NUMBER) {
        uint64_t shifted = (uint64_t)number + (uint64_t)node_attr_int(op->node, "offset");
        *field = tensor_scalar_int(op->arena, DT_I64, (int64_t)shifted);
        return ST_OK;
    }
    Str *text = arena_copy(op->arena, &line, 1, sizeof line);
    const char *end = line.data + line.size;
    for (int64_t i = 0; i <= column; i++) {
        if (i > 0 && text->data + text->size == end)
            return reject(op, "line %lld has too few columns", (long long)number + 1);
        *text = str_split(&line, node_attr_string(op->node, "delimiter").data[0]);
    }
    if (type != DT_STRING) return parse_number(op, *text, type, field);
    *field = tensor_wrap(op->arena, DT_STRING, SHAPE_SCALAR, text);
    return ST_OK;
}

/* TensorFlow drops every carriage return, wherever it stands. */
static Str next_line(Operation *op, Str *rest)
{
    Str line = str_split(rest, '\n');
    if (!line.size || !memchr(line.data, '\r', line.size)) return line;
    Buffer kept = {.arena = op->arena};
    for (size_t i = 0; i < line.size; i++)
        if (line.data[i] != '\r') buffer_add_char(&kept, line.data[i]);
    return buffer_str(&kept);
}

static Status insert_lines(Operation *op, Access access, Str text)
{
    int64_t wanted = node_attr_int(op->node, "vocab_size"), count = 0;
    if (node_attr_string(op->node, "delimiter").size != 1)
        return reject(op, "the delimiter is no single byte");
    for (; text.size && count != wanted; count++) {
        arena_reset(op->arena);
        Str line = next_line(op, &text);
        if (!line.size) return reject(op, "line %lld of the file is empty", (long long)count + 1);
        TRY(read_field(op, line, count, "key_index", access.table->key_type, &access.keys));
        TRY(read_field(op, line, count, "value_index", access.table->value_type, &access.values));
        TRY(insert(op, &access, 0));
    }
    return count >= wanted && count > 0 ? ST_OK : reject(op, "the file has too few lines");
}

static Status run_load_text(Operation *op)
{
    const Storage *storage = &op->run->session->options.storage;
    Access access = {0};
    Str path, text;
    TRY(handle_input(op, 0, VALUE_TABLE, &access.handle));
    access.table = access.handle->details;
    if (input_tensor(op, 1)->shape.rank != 0) return reject(op, "the file's name must be a scalar");
    if (access.table->is_initialized) return ST_OK;
    tensor_read(input_tensor(op, 1), 0, 1, &path);
    access.table->is_unknown = true;
    if (!storage->read_asset) return decline(op, "'%.*s' is no asset of the model", STR_ARG(path));
    TRY(storage->read_asset(storage->context, path, &text, op->err));
    TRY(insert_lines(op, access, text));
    access.table->is_unknown = false;
    access.table->is_initialized = true;
    return ST_OK;
}

static Status require_known(Operation *op, const Table *table)
{
    return table->is_unknown ? decline(op, "the table's contents are not known") : ST_OK;
}

static Status run_find(Operation *op)
{
    Access access;
    TRY(open_table(op, &access));
    TRY(require_known(op, access.table));
    if (!access.table->is_mutable && !access.table->is_initialized)
        return reject(op, "the table is not initialized");
    if (access.values->shape.rank != 0) return decline(op, "a default for each key is not implemented");
    size_t size = dtype_size(access.values->dtype);
    TRY(afford(op, access.keys->count, size));
    char *found = arena_alloc_raw(op->arena, (size_t)access.keys->count, size);
    for (int64_t i = 0; i < access.keys->count; i++) {
        const int64_t *position = map_get(&access.table->positions, key_at(access.keys, i));
        tensor_read(position ? &access.handle->items[*position]->tensor : access.values, 0, 1,
                    found + (size_t)i * size);
    }
    op->out[0] =
        value_copying(op->heap, tensor_wrap(op->arena, access.values->dtype, access.keys->shape, found));
    return ST_OK;
}

static Status run_size(Operation *op)
{
    Value *handle = NULL;
    TRY(handle_input(op, 0, VALUE_TABLE, &handle));
    TRY(require_known(op, handle->details));
    return give_int(op, 0, DT_I64, handle->item_count);
}

const OperatorRow table_operators[] = {
    BOTH_VERSIONS(HashTable, run_table),
    BOTH_VERSIONS(MutableHashTable, run_table),
    BOTH_VERSIONS(InitializeTable, run_insert),
    BOTH_VERSIONS(LookupTableImport, run_insert),
    BOTH_VERSIONS(LookupTableInsert, run_insert),
    BOTH_VERSIONS(LookupTableFind, run_find),
    BOTH_VERSIONS(LookupTableSize, run_size),
    BOTH_VERSIONS(InitializeTableFromTextFile, run_load_text),
    {0},
};
