#include "graph/value/attr.h"

#include "base/map.h"

static size_t value_size(AttrKind kind)
{
    switch (kind) {
    case ATTR_STRING:
    case ATTR_PLACEHOLDER: return sizeof(Str);
    case ATTR_INT: return sizeof(int64_t);
    case ATTR_FLOAT: return sizeof(float);
    case ATTR_BOOL: return sizeof(bool);
    case ATTR_TYPE: return sizeof(DType);
    case ATTR_SHAPE: return sizeof(Shape);
    case ATTR_TENSOR: return sizeof(const Tensor *);
    case ATTR_FUNC: return sizeof(FuncRef);
    default: return 0;
    }
}

static const Attr *make(Arena *arena, Str name, AttrKind kind, bool is_list, const void *values, size_t count)
{
    size_t bytes = count * value_size(kind); /* of an array that exists */
    Attr *attr = arena_alloc_raw(arena, 1, sizeof(Attr) + bytes);
    *attr = (Attr){.name = name, .kind = count ? kind : ATTR_EMPTY_LIST, .is_list = is_list, .count = count};
    attr->values = bytes ? memcpy(attr + 1, values, bytes) : attr + 1;
    return attr;
}

const Attr *attr_make(Arena *arena, Str name, AttrKind kind, const void *value)
{
    return make(arena, name, kind, false, value, 1);
}

const Attr *attr_make_list(Arena *arena, Str name, AttrKind kind, const void *values, size_t count)
{
    return make(arena, name, kind, true, values, count);
}

const Attr *attr_of_int(Arena *arena, const char *name, int64_t value)
{
    return attr_make(arena, str_of(name), ATTR_INT, &value);
}

const Attr *attr_of_bool(Arena *arena, const char *name, bool value)
{
    return attr_make(arena, str_of(name), ATTR_BOOL, &value);
}

const Attr *attr_of_type(Arena *arena, const char *name, DType value)
{
    return attr_make(arena, str_of(name), ATTR_TYPE, &value);
}

const Attr *attr_of_string(Arena *arena, const char *name, Str value)
{
    return attr_make(arena, str_of(name), ATTR_STRING, &value);
}

const Attr *attr_of_shape(Arena *arena, const char *name, Shape value)
{
    /* Symbols mean nothing outside the facts that they came from. */
    Dim dims[MAX_RANK];
    for (int i = 0; i < value.rank; i++) dims[i] = dim_is_known(value.dims[i]) ? value.dims[i] : DIM_UNKNOWN;
    Shape copy = shape_make(arena, value.rank, dims);
    return attr_make(arena, str_of(name), ATTR_SHAPE, &copy);
}

const Attr *attr_of_tensor(Arena *arena, const char *name, const Tensor *value)
{
    return attr_make(arena, str_of(name), ATTR_TENSOR, &value);
}

const Attr *attr_renamed(Arena *arena, const Attr *attr, Str name)
{
    Attr *copy = arena_copy(arena, attr, 1, sizeof(Attr));
    copy->name = name;
    return copy;
}

/* Recursion through function attributes is bounded by the depth of the message that they were read from. */
static bool funcs_equal(FuncRef a, FuncRef b)
{
    if (!str_equal(a.name, b.name) || a.attrs.count != b.attrs.count) return false;
    for (size_t i = 0; i < a.attrs.count; i++) {
        const Attr *other = attrs_find(b.attrs, a.attrs.items[i]->name);
        if (!other || !attr_equal(a.attrs.items[i], other)) return false;
    }
    return true;
}

static bool values_equal(const Attr *a, const Attr *b, size_t i)
{
    size_t size = value_size(a->kind);
    switch (a->kind) {
    case ATTR_STRING:
    case ATTR_PLACEHOLDER: return str_equal(a->strings[i], b->strings[i]);
    case ATTR_SHAPE: return shape_identical(a->shapes[i], b->shapes[i]);
    case ATTR_TENSOR: return tensor_equal(a->tensors[i], b->tensors[i]);
    case ATTR_FUNC: return funcs_equal(a->funcs[i], b->funcs[i]);
    default: return memcmp((const char *)a->values + i * size, (const char *)b->values + i * size, size) == 0;
    }
}

bool attr_equal(const Attr *a, const Attr *b)
{
    if (a == b) return true;
    if (a->kind != b->kind || a->is_list != b->is_list || a->count != b->count) return false;
    if (a->kind == ATTR_OPAQUE) return str_equal(a->encoded, b->encoded);
    for (size_t i = 0; i < a->count; i++)
        if (!values_equal(a, b, i)) return false;
    return true;
}

static uint64_t value_hash(const Attr *attr, size_t i)
{
    size_t size = value_size(attr->kind);
    switch (attr->kind) {
    case ATTR_STRING:
    case ATTR_PLACEHOLDER: return hash_bytes(attr->strings[i]);
    case ATTR_SHAPE: return (uint64_t)shape_count(attr->shapes[i]) * 31 + (uint64_t)attr->shapes[i].rank;
    case ATTR_TENSOR: return tensor_hash(attr->tensors[i]);
    case ATTR_FUNC: return hash_bytes(attr->funcs[i].name);
    default: return hash_bytes((Str){(const char *)attr->values + i * size, size});
    }
}

uint64_t attr_hash(const Attr *attr)
{
    if (attr->kind == ATTR_OPAQUE) return hash_bytes(attr->encoded);
    uint64_t hash = attr->kind;
    for (size_t i = 0; i < attr->count; i++) hash = hash * 31 + value_hash(attr, i);
    return hash;
}

/* Without the attributes called `name`, and with `added`, if any, where a sorted list would have it. */
static AttrList edited(Arena *arena, AttrList attrs, Str name, const Attr *added)
{
    const Attr **items = NEW_ARRAY(arena, const Attr *, attrs.count + 1);
    size_t count = 0;
    for (size_t i = 0; i < attrs.count; i++) {
        int order = str_compare(name, attrs.items[i]->name);
        if (added && order <= 0) {
            items[count++] = added;
            added = NULL;
        }
        if (order != 0) items[count++] = attrs.items[i];
    }
    if (added) items[count++] = added;
    return (AttrList){items, count};
}

AttrList attrs_with(Arena *arena, AttrList attrs, const Attr *attr)
{
    return edited(arena, attrs, attr->name, attr);
}

AttrList attrs_without(Arena *arena, AttrList attrs, Str name)
{
    return attrs_find(attrs, name) ? edited(arena, attrs, name, NULL) : attrs;
}
