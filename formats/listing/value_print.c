/* Prints an attribute's value in its short form if that reads back as the very same bytes, and as protobuf
 * text if not. So no oddity of an encoding needs a rule of its own. */
#include "formats/listing/tensor_text.h"
#include "formats/listing/value.h"
#include "proto/graph.pb-c.h"
#include "proto/real.h"
#include "proto/text.h"

enum { LONGEST_BRIEF_MESSAGE = 400 };

static void print_short_form(Buffer *out, const Attr *attr, const AttrSignature *hint, ListingStyle style);

void print_name(Buffer *out, Str name)
{
    (name_is_bare(name, "") ? buffer_add : print_quoted)(out, name);
}

static void print_float(Buffer *out, const float *value)
{
    uint32_t bits = 0;
    memcpy(&bits, value, sizeof bits);
    size_t at = out->size;
    print_real(out, &real_float, bits, true);
    while (at < out->size && (out->data[at] == '-' || char_is_digit(out->data[at]))) at++;
    if (at == out->size) buffer_add(out, STR(".0"));
}

static void print_func(Buffer *out, const FuncRef *func, ListingStyle style)
{
    buffer_add_char(out, '&');
    print_name(out, func->name);
    for (size_t i = 0; i < func->attrs.count; i++) {
        const Attr *attr = func->attrs.items[i];
        buffer_add(out, i ? STR(", ") : STR("("));
        print_name(out, attr->name);
        buffer_add_char(out, '=');
        print_short_form(out, attr, attr_hint(NULL, attr->name), style);
    }
    if (func->attrs.count) buffer_add_char(out, ')');
}

static void print_item(Buffer *out, const Attr *attr, size_t i, ListingStyle style)
{
    bool briefly = style == LISTING_BRIEF;
    switch (attr->kind) {
    case ATTR_STRING: (briefly ? print_string_briefly : print_quoted)(out, attr->strings[i]); break;
    case ATTR_INT: buffer_add_int(out, attr->ints[i]); break;
    case ATTR_FLOAT: print_float(out, &attr->floats[i]); break;
    case ATTR_BOOL: buffer_add(out, attr->bools[i] ? STR("true") : STR("false")); break;
    case ATTR_TYPE: buffer_add(out, str_of(dtype_name(attr->types[i]))); break;
    case ATTR_SHAPE: print_shape(out, attr->shapes[i]); break;
    case ATTR_FUNC: print_func(out, &attr->funcs[i], style); break;
    case ATTR_TENSOR:
        if (briefly) print_tensor_briefly(out, attr->tensors[i]);
        if (!briefly) print_tensor(out, attr->tensors[i], LAYOUT_USUAL);
        break;
    default: buffer_add_char(out, '$'); print_name(out, attr->strings[i]);
    }
}

static void print_as_protobuf(Buffer *out, const Attr *attr, ListingStyle style)
{
    buffer_add_char(out, '{');
    if (style == LISTING_BRIEF && attr->encoded.size > LONGEST_BRIEF_MESSAGE) {
        buffer_printf(out, " ... %zu bytes", attr->encoded.size);
    } else {
        text_print_line(out, &tf__attr_value__descriptor, attr->encoded);
    }
    buffer_add(out, STR(" }"));
}

static bool has_short_form(const Attr *attr)
{
    for (size_t i = 0; attr->kind == ATTR_TYPE && i < attr->count; i++)
        if (dtype_name(attr->types[i])[0] == '?') return !attr->encoded.data;
    return attr->kind != ATTR_OPAQUE;
}

/* Whether the list would be taken for a shape, as [?,?] is. */
static bool passes_for_shape(const Attr *attr, const AttrSignature *hint)
{
    if (hint || attr->kind != ATTR_SHAPE) return hint_is_shape(hint);
    for (size_t i = 0; i < attr->count; i++)
        if (attr->shapes[i].rank >= 0) return false;
    return true;
}

static void print_short_form(Buffer *out, const Attr *attr, const AttrSignature *hint, ListingStyle style)
{
    if (!has_short_form(attr)) {
        print_as_protobuf(out, attr, style);
    } else if (attr->is_list) {
        buffer_add(out, passes_for_shape(attr, hint) ? STR("list[") : STR("["));
        for (size_t i = 0; i < attr->count; i++) {
            if (i) buffer_add_char(out, ',');
            print_item(out, attr, i, style);
        }
        buffer_add_char(out, ']');
    } else {
        if (attr->kind == ATTR_SHAPE && attr->shapes[0].rank >= 0 && !hint_is_shape(hint))
            buffer_add(out, STR("shape"));
        print_item(out, attr, 0, style);
    }
}

static bool print_exact_short_form(Buffer *out, Arena *scratch, const Attr *attr, const AttrSignature *hint)
{
    if (attr->kind == ATTR_TENSOR && !attr->is_list) { /* may be large, so it is judged without its text */
        Str rest = attr->encoded;
        WireField field;
        return wire_next(&rest, &field) && !rest.size &&
               print_tensor_exactly(out, scratch, attr->tensors[0], field.payload);
    }
    size_t start = out->size;
    print_short_form(out, attr, hint, LISTING_EXACT);
    Scanner in = scanner_of(str_drop(buffer_str(out), start), NULL);
    char room[256];
    Buffer again = {.arena = scratch, .data = room, .capacity = sizeof room};
    if (scan_attr_value(&in, hint, &again) == ST_OK && str_equal(buffer_str(&again), attr->encoded))
        return true;
    out->size = start;
    return false;
}

void print_attr_value(Buffer *out, const Attr *attr, const AttrSignature *hint, ListingStyle style)
{
    Arena scratch = {0};
    if (style == LISTING_BRIEF) {
        print_short_form(out, attr, hint, style);
    } else if (!print_exact_short_form(out, &scratch, attr, hint)) {
        print_as_protobuf(out, attr, style);
    }
    arena_free(&scratch);
}

void listing_describe_attr(Buffer *text, const Attr *attr)
{
    static const AttrSignature shape = {.kind = ATTR_SHAPE};
    bool is_shape = attr->kind == ATTR_SHAPE && !attr->is_list;
    print_short_form(text, attr, is_shape ? &shape : attr_hint(NULL, attr->name), LISTING_BRIEF);
}

void listing_describe_tensor(Buffer *text, const Tensor *tensor)
{
    print_tensor_briefly(text, tensor);
}
