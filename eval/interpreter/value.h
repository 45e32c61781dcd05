/* What travels along edges while a graph runs. Values are counted, and freed when their last holder lets go.
 */
#ifndef GRAPHOPT_EVAL_INTERPRETER_VALUE_H
#define GRAPHOPT_EVAL_INTERPRETER_VALUE_H

#include "graph/value/tensor.h"

typedef enum ValueKind {
    VALUE_TENSOR,
    VALUE_REF,      /* a ref variable; item 0 is its buffer, or NULL */
    VALUE_VARIABLE, /* a resource variable, likewise */
    VALUE_TABLE,
    VALUE_STACK,
    VALUE_ARRAY,
    VALUE_LIST,
    VALUE_OPTIONAL,
    VALUE_UNWRITTEN, /* in a gradient array: zeros that the first write replaces */
    VALUE_CLEARED,   /* in an array: an element that was read, of which only the shape is left */
} ValueKind;

typedef struct Value Value;

struct Value {
    ValueKind kind;
    Tensor tensor; /* of a handle, only the type and shape mean something */
    Value **items; /* held; any may be NULL */
    int64_t item_count, item_capacity;
    Value *companion; /* held: the owner of a view's elements, or the gradients of an array */
    void *details;    /* what else the kind needs */

    Arena *arena; /* that holds the elements, if the value has taken one over */

    int64_t holders, bytes;
    Value *previous, *next;
};

/* Knows every value, so that a failed run need not let go of each. A zeroed one is empty. */
typedef struct Heap {
    Value *first;
    int64_t bytes;
} Heap;

void heap_free(Heap *heap);

/* Each of these gives a value that the caller holds. */
Value *value_borrowing(Heap *heap, const Tensor *tensor); /* the elements must outlast the value */
Value *value_copying(Heap *heap, const Tensor *tensor);
Value *value_viewing(Heap *heap, const Tensor *tensor, Value *owner);
Value *value_taking(Heap *heap, const Tensor *tensor,
                    Arena *arena); /* the elements lie there; it is left empty */
Value *value_zeros(Heap *heap, DType dtype, Shape shape);
Value *value_handle(Heap *heap, ValueKind kind, DType dtype, size_t details_size); /* zeroed details */

/* Both accept NULL. */
Value *value_hold(Value *value);
void value_release(Heap *heap, Value *value);

/* New items are NULL, and those past `count` are released. The caller has checked the budget. */
void value_resize(Heap *heap, Value *value, int64_t count);

/* Holds `item`, and releases the one that it replaces. */
void value_set_item(Heap *heap, Value *value, int64_t index, Value *item);

#endif
