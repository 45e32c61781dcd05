/* Attributes. They are immutable, so nodes share them. */
#ifndef GRAPHOPT_GRAPH_VALUE_ATTR_H
#define GRAPHOPT_GRAPH_VALUE_ATTR_H

#include "graph/value/tensor.h"

typedef enum AttrKind {
    ATTR_EMPTY_LIST,
    ATTR_STRING,
    ATTR_INT,
    ATTR_FLOAT,
    ATTR_BOOL,
    ATTR_TYPE,
    ATTR_SHAPE,
    ATTR_TENSOR,
    ATTR_FUNC,
    ATTR_PLACEHOLDER, /* strings[0] names an attribute of the enclosing function */
    ATTR_OPAQUE,      /* only `encoded` is usable: no value, a mixed list, a tensor that does not decode */
} AttrKind;

typedef struct Attr Attr;

typedef struct AttrList {
    const Attr *const *items;
    size_t count;
} AttrList;

typedef struct FuncRef {
    Str name;
    AttrList attrs;
} FuncRef;

/* A single value is stored as a list of one. */
struct Attr {
    Str name;
    AttrKind kind;
    bool is_list;
    size_t count;
    union {
        const void *values;
        const Str *strings;
        const int64_t *ints;
        const float *floats;
        const bool *bools;
        const DType *types;
        const Shape *shapes;
        const Tensor *const *tensors;
        const FuncRef *funcs;
    };
    Str encoded; /* the AttrValue as it was read; data is NULL for an attribute that was made here */
};

/* Names are borrowed; values are copied one level deep. */
const Attr *attr_make(Arena *arena, Str name, AttrKind kind, const void *value);
const Attr *attr_make_list(Arena *arena, Str name, AttrKind kind, const void *values, size_t count);
const Attr *attr_of_int(Arena *arena, const char *name, int64_t value);
const Attr *attr_of_bool(Arena *arena, const char *name, bool value);
const Attr *attr_of_type(Arena *arena, const char *name, DType value);
const Attr *attr_of_string(Arena *arena, const char *name, Str value);
const Attr *attr_of_shape(Arena *arena, const char *name, Shape value);
const Attr *attr_of_tensor(Arena *arena, const char *name, const Tensor *value);
const Attr *attr_renamed(Arena *arena, const Attr *attr, Str name);

/* Compares values, not names or encodings. */
bool attr_equal(const Attr *a, const Attr *b);
uint64_t attr_hash(const Attr *attr);

/* The last of that name, or NULL. */
static inline const Attr *attrs_find(AttrList attrs, Str name)
{
    for (size_t i = attrs.count; i-- > 0;)
        if (str_equal(attrs.items[i]->name, name)) return attrs.items[i];
    return NULL;
}

AttrList attrs_with(Arena *arena, AttrList attrs, const Attr *attr);
AttrList attrs_without(Arena *arena, AttrList attrs, Str name);

/* A temporary list, for a call that copies it. */
#define ATTRS(...) \
    ((AttrList){(const Attr *const[]){__VA_ARGS__}, \
                sizeof((const Attr *const[]){__VA_ARGS__}) / sizeof(Attr *)})

#endif
