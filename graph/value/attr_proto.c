/* protobuf-c decodes the scalars and lists. Tensors and shapes are read in place, so that no weights are
 * copied. Recursion through function attributes is bounded by the check of depth that comes first. */
#include "graph/value/attr_proto.h"

#include "graph/value/tensor_proto.h"
#include "proto/fields.h"
#include "proto/graph.pb-c.h"
#include "proto/message.h"
#include "proto/wire.h"

static bool decode_func(Arena *arena, Str encoded, FuncRef *func)
{
    VEC(const Attr *) attrs = {0};
    func->name = STR("");
    for (WireField field; wire_next(&encoded, &field);) {
        if (field.type != WIRE_BYTES || field.number > NAME_ATTR_LIST_ATTR) return false;
        if (field.number == NAME_ATTR_LIST_NAME) {
            func->name = field.payload;
            continue;
        }
        const Attr *attr = attr_decode_entry(arena, field.payload);
        if (!attr) return false;
        VEC_PUSH(arena, &attrs, attr);
    }
    func->attrs = (AttrList){attrs.items, attrs.count};
    return true;
}

/* Fills `attr` from fields that each hold one string, shape, tensor or function. */
static bool decode_delimited(Arena *arena, Attr *attr, AttrKind kind, Str fields, size_t count)
{
    size_t size = kind == ATTR_FUNC ? sizeof(FuncRef) : kind == ATTR_TENSOR ? sizeof(Tensor *) : sizeof(Str);
    _Static_assert(sizeof(Shape) <= sizeof(Str), "shapes fit where strings do");
    void *values = arena_alloc(arena, count, size);
    WireField field;
    for (size_t i = 0; wire_next(&fields, &field); i++) {
        bool decoded = field.type == WIRE_BYTES;
        if (kind == ATTR_SHAPE)
            decoded = decoded && shape_decode(arena, field.payload, (Shape *)values + i);
        else if (kind == ATTR_TENSOR)
            decoded = decoded && (((const Tensor **)values)[i] = tensor_decode(arena, field.payload));
        else if (kind == ATTR_FUNC)
            decoded = decoded && decode_func(arena, field.payload, (FuncRef *)values + i);
        else
            ((Str *)values)[i] = field.payload;
        if (!decoded) return false;
    }
    attr->values = values;
    attr->count = count;
    return true;
}

static void take_numbers(Arena *arena, Attr *attr, AttrKind kind, const Tf__AttrValue__ListValue *list)
{
    if (kind == ATTR_INT) {
        attr->ints = list->i;
        attr->count = list->n_i;
    } else if (kind == ATTR_FLOAT) {
        attr->floats = list->f;
        attr->count = list->n_f;
    } else if (kind == ATTR_BOOL) {
        bool *bools = NEW_ARRAY(arena, bool, list->n_b);
        for (size_t i = 0; i < list->n_b; i++) bools[i] = list->b[i];
        attr->bools = bools;
        attr->count = list->n_b;
    } else {
        DType *types = NEW_ARRAY(arena, DType, list->n_type);
        for (size_t i = 0; i < list->n_type; i++) types[i] = (DType)list->type[i];
        attr->types = types;
        attr->count = list->n_type;
    }
}

/* A single number has the same encoding as an unpacked list of one. */
static bool decode_numbers(Arena *arena, Attr *attr, AttrKind kind, Str fields)
{
    const Tf__AttrValue__ListValue *list =
        message_unpack(arena, &tf__attr_value__list_value__descriptor, fields);
    if (list) take_numbers(arena, attr, kind, list);
    return list != NULL;
}

static AttrKind kind_of_field(uint32_t number, bool in_list)
{
    switch (number) {
    case ATTR_VALUE_STRING: return ATTR_STRING;
    case ATTR_VALUE_INT: return ATTR_INT;
    case ATTR_VALUE_FLOAT: return ATTR_FLOAT;
    case ATTR_VALUE_BOOL: return ATTR_BOOL;
    case ATTR_VALUE_TYPE: return ATTR_TYPE;
    case ATTR_VALUE_SHAPE: return ATTR_SHAPE;
    case ATTR_VALUE_TENSOR: return ATTR_TENSOR;
    case ATTR_VALUE_PLACEHOLDER: return in_list ? ATTR_FUNC : ATTR_PLACEHOLDER;
    case ATTR_VALUE_FUNC: return in_list ? ATTR_OPAQUE : ATTR_FUNC;
    default: return ATTR_OPAQUE;
    }
}

static AttrKind decode_fields(Arena *arena, Attr *attr, Str fields)
{
    uint32_t number = 0;
    size_t count = 0;
    WireField field = {0};
    for (Str rest = fields; wire_next(&rest, &field); count++) {
        if (count > 0 && field.number != number) return ATTR_OPAQUE;
        number = field.number;
    }
    if (count == 0) return ATTR_EMPTY_LIST;

    AttrKind kind = kind_of_field(number, attr->is_list);
    bool is_number = kind == ATTR_INT || kind == ATTR_FLOAT || kind == ATTR_BOOL || kind == ATTR_TYPE;
    if (kind == ATTR_OPAQUE || (is_number && !attr->is_list && field.type == WIRE_BYTES)) return ATTR_OPAQUE;
    if (!(is_number ? decode_numbers(arena, attr, kind, fields)
                    : decode_delimited(arena, attr, kind, fields, count)))
        return ATTR_OPAQUE;
    return attr->count ? kind : ATTR_EMPTY_LIST;
}

const Attr *attr_decode(Arena *arena, Str name, Str value)
{
    const char *fault = NULL;
    if (!message_is_well_formed(&tf__attr_value__descriptor, value, &fault)) return NULL;
    Attr *attr = NEW(arena, Attr);
    *attr = (Attr){.name = name, .kind = ATTR_OPAQUE, .encoded = value.data ? value : STR("")};

    WireField only;
    Str rest = attr->encoded;
    if (!wire_next(&rest, &only) || rest.size > 0) return attr;
    attr->is_list = only.number == ATTR_VALUE_LIST && only.type == WIRE_BYTES;
    attr->kind = decode_fields(arena, attr, attr->is_list ? only.payload : value);
    if (attr->kind == ATTR_OPAQUE) *attr = (Attr){.name = name, .kind = ATTR_OPAQUE, .encoded = value};
    return attr;
}

const Attr *attr_decode_entry(Arena *arena, Str entry)
{
    Str name = STR("");
    Str value = STR("");
    Buffer merged = {.arena = arena}; /* a message field that repeats is the concatenation of its parts */
    for (WireField field; wire_next(&entry, &field);) {
        if (field.type != WIRE_BYTES) continue;
        if (field.number == MAP_KEY) name = field.payload;
        if (field.number != MAP_VALUE) continue;
        if (value.size && !merged.size) buffer_add(&merged, value);
        if (merged.size) buffer_add(&merged, field.payload);
        value = merged.size ? buffer_str(&merged) : field.payload;
    }
    return entry.size ? NULL : attr_decode(arena, name, value);
}

static void encode_tensor(Buffer *out, const Tensor *tensor)
{
    TensorEncoding encoding = tensor_encode(out->arena, tensor);
    buffer_add(out, encoding.head);
    if (encoding.payload) tensor_write_elements(output_to_buffer(out), encoding.payload);
}

static void encode_func(Buffer *out, FuncRef func)
{
    wire_put_bytes(out, NAME_ATTR_LIST_NAME, func.name);
    for (size_t i = 0; i < func.attrs.count; i++)
        attr_encode_entry(out, NAME_ATTR_LIST_ATTR, func.attrs.items[i]);
}

/* Without a tag or a length. */
static void encode_value(Buffer *out, const Attr *attr, size_t i)
{
    switch (attr->kind) {
    case ATTR_INT: wire_put_varint(out, (uint64_t)attr->ints[i]); break;
    case ATTR_FLOAT: buffer_add(out, (Str){(const char *)&attr->floats[i], sizeof(float)}); break;
    case ATTR_BOOL: wire_put_varint(out, attr->bools[i]); break;
    case ATTR_TYPE: wire_put_varint(out, (uint64_t)(int64_t)(int32_t)attr->types[i]); break;
    case ATTR_SHAPE: shape_encode(out, attr->shapes[i]); break;
    case ATTR_TENSOR: encode_tensor(out, attr->tensors[i]); break;
    case ATTR_FUNC: encode_func(out, attr->funcs[i]); break;
    default: buffer_add(out, attr->strings[i]);
    }
}

static void encode_values(Buffer *out, const Attr *attr)
{
    uint32_t number = ATTR_VALUE_STRING;
    while (kind_of_field(number, attr->is_list) != attr->kind) number++;
    bool is_number = number >= ATTR_VALUE_INT && number <= ATTR_VALUE_TYPE;
    if (is_number && !attr->is_list) {
        wire_put_tag(out, number, attr->kind == ATTR_FLOAT ? WIRE_FIXED32 : WIRE_VARINT);
        encode_value(out, attr, 0);
        return;
    }
    size_t values_per_field = is_number ? attr->count : 1; /* numbers are packed */
    for (size_t first = 0; first < attr->count; first += values_per_field) {
        size_t field = wire_open(out, number);
        for (size_t i = first; i < first + values_per_field; i++) encode_value(out, attr, i);
        wire_close(out, field);
    }
}

void attr_encode(Buffer *out, const Attr *attr)
{
    if (attr->encoded.data) {
        buffer_add(out, attr->encoded);
    } else if (attr->is_list) {
        size_t list = wire_open(out, ATTR_VALUE_LIST);
        if (attr->count) encode_values(out, attr);
        wire_close(out, list);
    } else {
        encode_values(out, attr);
    }
}

void attr_encode_entry(Buffer *out, uint32_t field_number, const Attr *attr)
{
    size_t entry = wire_open(out, field_number);
    wire_put_bytes(out, MAP_KEY, attr->name);
    size_t value = wire_open(out, MAP_VALUE);
    attr_encode(out, attr);
    wire_close(out, value);
    wire_close(out, entry);
}
