/* The attributes that follow from a node's inputs, which builder.h declares. */
#include "graph/edit/builder.h"

static bool is_variadic(const ArgSignature *arg)
{
    return arg->is_type_list || arg->count_attr.size;
}

static Str size_attr(const ArgSignature *arg)
{
    return arg->is_type_list ? arg->type_attr : arg->count_attr;
}

static int64_t stated_size(AttrList attrs, const ArgSignature *arg)
{
    if (!is_variadic(arg)) return 1;
    const Attr *attr = attrs_find(attrs, size_attr(arg));
    if (attr && arg->is_type_list) return (int64_t)attr->count;
    return attr && attr->kind == ATTR_INT && attr->ints[0] <= INT32_MAX ? attr->ints[0] : COUNT_UNKNOWN;
}

/* The size of the lists whose size is not stated, if one attribute governs them all. */
static int64_t open_size(const Signature *signature, AttrList attrs, size_t count)
{
    int64_t left = (int64_t)count;
    int64_t open_lists = 0;
    Str governor = {0};
    for (size_t i = 0; i < signature->input_count; i++) {
        const ArgSignature *arg = &signature->inputs[i];
        int64_t size = stated_size(attrs, arg);
        if (size >= 0) {
            left -= size;
            continue;
        }
        if (open_lists++ && !str_equal(governor, size_attr(arg))) return COUNT_UNKNOWN;
        governor = size_attr(arg);
    }
    return open_lists && left >= 0 && left % open_lists == 0 ? left / open_lists : COUNT_UNKNOWN;
}

static const Attr *type_attr_of(Arena *arena, const ArgSignature *arg, const DType *types, size_t size)
{
    size_t count = arg->is_type_list ? size : 1;
    DType *plain = NEW_ARRAY(arena, DType, count);
    size_t known = 0;
    for (size_t i = 0; i < size && known < count; i++)
        if (types[i] != DT_INVALID) plain[known++] = dtype_base(types[i]);
    if (known < count) return NULL;
    if (arg->is_type_list) return attr_make_list(arena, arg->type_attr, ATTR_TYPE, plain, count);
    return attr_make(arena, arg->type_attr, ATTR_TYPE, plain);
}

static AttrList with_type_attr(Arena *arena, const Signature *signature, AttrList attrs, const Attr *attr)
{
    const AttrSignature *declared = attr ? signature_find_attr(signature, attr->name) : NULL;
    if (!declared) return attrs;
    /* An index type at its default is left out: it may be newer than the op. */
    bool is_default = declared->default_value && attr_equal(declared->default_value, attr);
    return is_default && !str_is(attr->name, "T") ? attrs : attrs_with(arena, attrs, attr);
}

AttrList infer_attrs(Arena *arena, const Signature *signature, AttrList attrs, const DType *types,
                     size_t count)
{
    AttrList stated = attrs;
    int64_t open = signature ? open_size(signature, stated, count) : COUNT_UNKNOWN;
    size_t first = 0;
    for (size_t i = 0; signature && i < signature->input_count; i++) {
        const ArgSignature *arg = &signature->inputs[i];
        int64_t size = stated_size(stated, arg);
        if (size < 0) size = open;
        if (size < 0 || (size_t)size > count - first) break;
        if (arg->count_attr.size && !attrs_find(attrs, arg->count_attr))
            attrs = attrs_with(arena, attrs, attr_make(arena, arg->count_attr, ATTR_INT, &size));
        if (arg->type_attr.size && !attrs_find(attrs, arg->type_attr))
            attrs = with_type_attr(arena, signature, attrs,
                                   type_attr_of(arena, arg, types + first, (size_t)size));
        first += (size_t)size;
    }

    const Attr *value = attrs_find(attrs, STR("value"));
    if (value && value->kind == ATTR_TENSOR && signature_find_attr(signature, STR("dtype")) &&
        !attrs_find(attrs, STR("dtype")))
        attrs = attrs_with(arena, attrs, attr_of_type(arena, "dtype", value->tensors[0]->dtype));
    if (attrs.items == stated.items)
        attrs.items = arena_copy(arena, attrs.items, attrs.count, sizeof(const Attr *));
    return attrs;
}
