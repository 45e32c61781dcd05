#include "graph/ir/signature.h"

#include <stddef.h>

#include "graph/value/attr_proto.h"
#include "proto/graph.pb-c.h"
#include "proto/message.h"

/* One block of text and a table of offsets into it: an array of pointers would have to be relocated at every
 * start. Each entry is a name, a NUL and a signature, which is parsed when a model first uses the op. */
static const struct Entries {
#define OP(name, signature) char op_##name[sizeof(#name "\0" signature)];
#include "graph/ir/op_signatures.inc"
#undef OP
} entries = {
#define OP(name, signature) #name "\0" signature,
#include "graph/ir/op_signatures.inc"
#undef OP
};

static const uint32_t entry_offsets[OP_CODE_COUNT] = {
#define OP(name, signature) [OP_##name] = offsetof(struct Entries, op_##name),
#include "graph/ir/op_signatures.inc"
#undef OP
};

static const struct {
    char letter;
    const char *name;
    AttrKind kind;
} attr_kinds[] = {
    {'s', "string", ATTR_STRING}, {'i', "int", ATTR_INT},   {'f', "float", ATTR_FLOAT},
    {'b', "bool", ATTR_BOOL},     {'t', "type", ATTR_TYPE}, {'h', "shape", ATTR_SHAPE},
    {'T', "tensor", ATTR_TENSOR}, {'F', "func", ATTR_FUNC},
};

const char *op_code_name(OpCode code)
{
    return code == OP_UNKNOWN ? "" : (const char *)&entries + entry_offsets[code];
}

OpCode op_code_find(Str name)
{
    int low = OP_UNKNOWN + 1;
    int high = OP_CODE_COUNT;
    while (low < high) {
        int middle = (low + high) / 2;
        int order = str_compare(name, str_of(op_code_name((OpCode)middle)));
        if (order == 0) return (OpCode)middle;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return OP_UNKNOWN;
}

static bool take_prefix(Str *text, Str prefix)
{
    bool found = str_starts_with(*text, prefix);
    if (found) *text = str_drop(*text, prefix.size);
    return found;
}

/* By its letter in the table or its name in an OpDef. */
static AttrKind attr_kind_named(Str name)
{
    for (size_t i = 0; i < sizeof attr_kinds / sizeof attr_kinds[0]; i++)
        if (str_equal(name, (Str){&attr_kinds[i].letter, 1}) || str_is(name, attr_kinds[i].name))
            return attr_kinds[i].kind;
    return ATTR_OPAQUE;
}

static size_t count_items(Str list)
{
    size_t count = 0;
    for (; list.size; count++) str_split(&list, ' ');
    return count;
}

static const ArgSignature *parse_args(Arena *arena, Str list, size_t *count)
{
    *count = count_items(list);
    ArgSignature *args = NEW_ARRAY(arena, ArgSignature, *count);
    for (ArgSignature *arg = args; list.size; arg++) {
        Str item = str_split(&list, ' ');
        arg->name = str_split(&item, ':');
        arg->is_ref = take_prefix(&item, STR("&"));
        if (memchr(item.data, '*', item.size)) arg->count_attr = str_split(&item, '*');
        arg->is_type_list = take_prefix(&item, STR("@"));
        int32_t type = 0;
        if (str_to_index(item, &type))
            arg->type = (DType)type;
        else
            arg->type_attr = item;
    }
    return args;
}

static uint32_t hex_digit(char digit)
{
    return (uint32_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

static Str decode_hex(Arena *arena, Str hex)
{
    unsigned char *bytes = arena_alloc(arena, hex.size / 2, 1);
    for (size_t i = 0; i < hex.size / 2; i++)
        bytes[i] = (unsigned char)(hex_digit(hex.data[2 * i]) << 4 | hex_digit(hex.data[2 * i + 1]));
    return (Str){(const char *)bytes, hex.size / 2};
}

static const AttrSignature *parse_attrs(Arena *arena, Str list, size_t *count)
{
    *count = count_items(list);
    AttrSignature *attrs = NEW_ARRAY(arena, AttrSignature, *count);
    for (AttrSignature *attr = attrs; list.size; attr++) {
        Str item = str_split(&list, ' ');
        attr->name = str_split(&item, ':');
        attr->is_list = take_prefix(&item, STR("["));
        Str types = str_split(&item, '=');
        attr->kind = attr_kind_named(str_split(&types, '/'));
        for (size_t i = 0; i < types.size; i++)
            attr->lacks_kernel = attr->lacks_kernel << 4 | hex_digit(types.data[i]);
        if (item.size) attr->default_value = attr_decode(arena, attr->name, decode_hex(arena, item));
    }
    return attrs;
}

const Signature *signature_builtin(Arena *arena, OpCode code)
{
    if (code == OP_UNKNOWN) return NULL;
    const char *name = op_code_name(code);
    Str text = str_of(name + strlen(name) + 1);
    Signature *signature = NEW(arena, Signature);
    signature->inputs = parse_args(arena, str_split(&text, '|'), &signature->input_count);
    signature->outputs = parse_args(arena, str_split(&text, '|'), &signature->output_count);
    signature->attrs = parse_attrs(arena, str_split(&text, '|'), &signature->attr_count);
    signature->is_stateful = str_is(text, "s");
    return signature;
}

static const ArgSignature *convert_args(Arena *arena, Tf__OpDef__ArgDef *const *defs, size_t count)
{
    ArgSignature *args = NEW_ARRAY(arena, ArgSignature, count);
    for (size_t i = 0; i < count; i++) {
        const Tf__OpDef__ArgDef *def = defs[i];
        bool is_type_list = def->type_list_attr.len > 0;
        args[i] =
            (ArgSignature){.name = str_of_field(def->name),
                           .type = (DType)def->type,
                           .type_attr = str_of_field(is_type_list ? def->type_list_attr : def->type_attr),
                           .count_attr = str_of_field(def->number_attr),
                           .is_type_list = is_type_list,
                           .is_ref = def->is_ref};
    }
    return args;
}

static AttrSignature convert_attr(Arena *arena, const Tf__OpDef__AttrDef *def)
{
    AttrSignature attr = {.name = str_of_field(def->name)};
    Str type = str_of_field(def->type);
    attr.is_list = take_prefix(&type, STR("list("));
    attr.kind = attr_kind_named(str_split(&type, ')'));
    if (def->default_value)
        attr.default_value = attr_decode(arena, attr.name, message_pack(arena, def->default_value));
    return attr;
}

const Signature *signature_decode(Arena *arena, Str op_def, Str *name)
{
    const Tf__OpDef *def = message_unpack(arena, &tf__op_def__descriptor, op_def);
    if (!def) return NULL;
    AttrSignature *attrs = NEW_ARRAY(arena, AttrSignature, def->n_attr);
    for (size_t i = 0; i < def->n_attr; i++) attrs[i] = convert_attr(arena, def->attr[i]);

    Signature *signature = NEW(arena, Signature);
    *signature = (Signature){.inputs = convert_args(arena, def->input_arg, def->n_input_arg),
                             .outputs = convert_args(arena, def->output_arg, def->n_output_arg),
                             .attrs = attrs,
                             .input_count = def->n_input_arg,
                             .output_count = def->n_output_arg,
                             .attr_count = def->n_attr,
                             .is_stateful = def->is_stateful};
    *name = str_of_field(def->name);
    return signature;
}

const AttrSignature *signature_find_attr(const Signature *signature, Str name)
{
    for (size_t i = 0; signature && i < signature->attr_count; i++)
        if (str_equal(signature->attrs[i].name, name)) return &signature->attrs[i];
    return NULL;
}
