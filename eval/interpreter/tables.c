/* Hash tables with scalar keys and values. None is filled from a file, which a model may not choose. */
#include "eval/interpreter/operation.h"

/* The value of a key is the table's item number `*map_get(positions, key)`. */
typedef struct Table {
    DType key_type, value_type;
    bool is_mutable, is_initialized;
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

static Status run_find(Operation *op)
{
    Access access;
    TRY(open_table(op, &access));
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
    return give_int(op, 0, DT_I64, handle->item_count);
}

const OperatorRow table_operators[] = {
    BOTH_VERSIONS(HashTable, run_table),          BOTH_VERSIONS(MutableHashTable, run_table),
    BOTH_VERSIONS(InitializeTable, run_insert),   BOTH_VERSIONS(LookupTableImport, run_insert),
    BOTH_VERSIONS(LookupTableInsert, run_insert), BOTH_VERSIONS(LookupTableFind, run_find),
    BOTH_VERSIONS(LookupTableSize, run_size),     {0},
};
