/* Writes tensor expressions as nodes. Sizes are int32, and are literals wherever the facts know them. */
#ifndef GRAPHOPT_PASSES_SEQUENCE_EMIT_H
#define GRAPHOPT_PASSES_SEQUENCE_EMIT_H

#include "graph/edit/builder.h"

typedef struct Emitter {
    Rewriter *rw;
    Node *beside; /* gives the new nodes their names, their device and their frame */
} Emitter;

/* A scalar, or without a node the literal `value`. */
typedef struct Size {
    Port port;
    int64_t value;
} Size;

typedef struct Sizes {
    int count;
    Size at[MAX_TRACKED_ELEMENTS];
} Sizes;

#define LITERAL(number) ((Size){.value = (number)})
#define SIZES(...) ((Sizes){sizeof((Size[]){__VA_ARGS__}) / sizeof(Size), {__VA_ARGS__}})

Port emit_with(const Emitter *e, OpCode op, Ports inputs, AttrList attrs);
#define EMIT(e, op, ...) emit_with(e, op, PORTS(__VA_ARGS__), NO_ATTRS)

/* A scalar of any real type. */
Port emit_number(const Emitter *e, DType type, int64_t value);
Port emit_int(const Emitter *e, int64_t value);
Port emit_zeros(const Emitter *e, DType type, Shape shape);
Port emit_cast(const Emitter *e, Port x, DType type);

Size size_of_axis(const Emitter *e, Port x, int axis);
void sizes_add_axes(const Emitter *e, Sizes *sizes, Port x, int first, int limit);
Port emit_size(const Emitter *e, Size size);
Port emit_sizes(const Emitter *e, Sizes sizes);

Port emit_reshape(const Emitter *e, Port x, Sizes sizes);

/* Puts `count` axes of size 1 before `axis`. */
Port emit_new_axes(const Emitter *e, Port x, int axis, int count);

/* Moves an axis to the front, and keeps the others in their order. */
Port emit_axis_first(const Emitter *e, Port x, int rank, int axis);

Port emit_gather(const Emitter *e, Port x, Port indices, int axis);
Port emit_concat(const Emitter *e, Ports parts, int axis);

/* x[begin:end] along an axis, which is clamped and counts from the end as in Python. */
Port emit_range_of(const Emitter *e, Port x, int axis, Size begin, Size end);

/* x[index]. */
Port emit_row(const Emitter *e, Port x, int64_t index);

#endif
