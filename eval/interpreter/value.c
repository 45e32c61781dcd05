/* A value, its dimensions, its elements and their text are one allocation. */
#include "eval/interpreter/value.h"

#include "base/guard.h"

#include "base/checked.h"

enum { PAYLOAD_ALIGNMENT = 16 };

static size_t aligned(size_t size)
{
    return (size + PAYLOAD_ALIGNMENT - 1) / PAYLOAD_ALIGNMENT * PAYLOAD_ALIGNMENT;
}

/* `details` points at `payload_size` bytes that are not cleared. */
static Value *value_new(Heap *heap, const Tensor *tensor, size_t payload_size)
{
    size_t dims_size = (size_t)tensor->shape.rank * sizeof(Dim);
    size_t header_size = aligned(sizeof(Value) + dims_size);
    Value *value = hold_new(header_size + payload_size, NULL);
    *value = (Value){.tensor = *tensor,
                     .details = (char *)value + header_size,
                     .holders = 1,
                     .bytes = (int64_t)(header_size + payload_size),
                     .next = heap->first};
    if (dims_size) value->tensor.shape.dims = memcpy(value + 1, tensor->shape.dims, dims_size);
    if (heap->first) heap->first->previous = value;
    heap->first = value;
    heap->bytes += value->bytes;
    return value;
}

Value *value_borrowing(Heap *heap, const Tensor *tensor)
{
    return value_new(heap, tensor, 0);
}

Value *value_viewing(Heap *heap, const Tensor *tensor, Value *owner)
{
    Value *view = value_borrowing(heap, tensor);
    view->companion = value_hold(owner->companion ? owner->companion : owner);
    return view;
}

static size_t text_size(const Tensor *tensor, int64_t count)
{
    size_t size = 0;
    for (int64_t i = 0; i < count; i++) {
        Str text;
        tensor_read(tensor, i, 1, &text);
        size += text.size;
    }
    return size;
}

static void adopt_text(Str *strings, int64_t count)
{
    char *next = (char *)(strings + count);
    for (int64_t i = 0; i < count; i++) {
        if (strings[i].size) memcpy(next, strings[i].data, strings[i].size);
        strings[i].data = next;
        next += strings[i].size;
    }
}

Value *value_copying(Heap *heap, const Tensor *tensor)
{
    int64_t stored = tensor->rescaling ? tensor->count : tensor->stored;
    bool has_text = tensor->dtype == DT_STRING;
    size_t size = (size_t)stored * dtype_size(tensor->dtype) + (has_text ? text_size(tensor, stored) : 0);
    Value *value = value_new(heap, tensor, size);
    if (stored) tensor_read(tensor, 0, stored, value->details);
    if (has_text) adopt_text(value->details, stored);
    value->tensor.stored = stored;
    value->tensor.data = value->details;
    value->tensor.rescaling = NULL;
    return value;
}

Value *value_taking(Heap *heap, const Tensor *tensor, Arena *arena)
{
    Value *value = value_new(heap, tensor, sizeof(Arena));
    value->arena = memcpy(value->details, arena, sizeof(Arena));
    *arena = (Arena){0};
    value->bytes += tensor_bytes(tensor);
    heap->bytes += tensor_bytes(tensor);
    return value;
}

Value *value_zeros(Heap *heap, DType dtype, Shape shape)
{
    return value_borrowing(heap, &(Tensor){.dtype = dtype, .shape = shape, .count = shape_count(shape)});
}

Value *value_handle(Heap *heap, ValueKind kind, DType dtype, size_t details_size)
{
    Value *value =
        value_new(heap, &(Tensor){.dtype = dtype, .shape = SHAPE_SCALAR, .count = 1}, details_size);
    memset(value->details, 0, details_size);
    value->kind = kind;
    return value;
}

Value *value_hold(Value *value)
{
    if (value) value->holders++;
    return value;
}

/* Moves a value that has lost its last holder from the heap's list to `doomed`. */
static void let_go(Heap *heap, Value *value, Value **doomed)
{
    if (!value || --value->holders > 0) return;
    *(value->previous ? &value->previous->next : &heap->first) = value->next;
    if (value->next) value->next->previous = value->previous;
    value->next = *doomed;
    *doomed = value;
}

static void value_free(Heap *heap, Value *value)
{
    heap->bytes -= value->bytes;
    if (value->arena) arena_free(value->arena);
    hold_free((void *)value->items);
    hold_free(value);
}

/* Lists can nest to any depth, so this does not recurse. */
void value_release(Heap *heap, Value *value)
{
    Value *doomed = NULL;
    let_go(heap, value, &doomed);
    while (doomed) {
        Value *current = doomed;
        doomed = current->next;
        for (int64_t i = 0; i < current->item_count; i++) let_go(heap, current->items[i], &doomed);
        let_go(heap, current->companion, &doomed);
        value_free(heap, current);
    }
}

void heap_free(Heap *heap)
{
    while (heap->first) {
        Value *value = heap->first;
        heap->first = value->next;
        value_free(heap, value);
    }
}

void value_resize(Heap *heap, Value *value, int64_t count)
{
    if (count > value->item_capacity) {
        int64_t capacity = max_i64(count, 2 * value->item_capacity);
        Value **items = (Value **)hold_new((size_t)capacity * sizeof(Value *), NULL);
        for (int64_t i = 0; i < value->item_count; i++) items[i] = value->items[i];
        hold_free((void *)value->items);
        int64_t added = (capacity - value->item_capacity) * (int64_t)sizeof(Value *);
        value->bytes += added;
        heap->bytes += added;
        value->items = items;
        value->item_capacity = capacity;
    }
    while (value->item_count < count) value->items[value->item_count++] = NULL;
    while (value->item_count > count) value_release(heap, value->items[--value->item_count]);
}

void value_set_item(Heap *heap, Value *value, int64_t index, Value *item)
{
    Value *old = value->items[index];
    value->items[index] = value_hold(item);
    value_release(heap, old);
}
