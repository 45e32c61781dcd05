/* Reads cases, and describes them to whoever has to find out why one fails. */
#include "case_file.h"

#include <complex.h>

#include "graph/ir/raw_edit.h"
#include "graph/value/attr_proto.h"
#include "graph/value/tensor_proto.h"
#include "ops/convert.h"
#include "ops/walk.h"
#include "proto/wire.h"

enum {
    CASE_NODE = 1,
    CASE_INPUT,
    CASE_OUTPUT,
    CASE_VERDICT,
    CASE_MESSAGE,
    CASE_TOLERANCE,
    CASE_UNCHECKED,
    CASE_REFUSALS
};
enum { NODE_OP = 2, NODE_ATTR = 5 };
enum { ELEMENTS_SHOWN = 12 };

static Node *read_node(Model *model, Str bytes)
{
    Str op = {0};
    AttrList attrs = {0};
    for (WireField field; wire_next(&bytes, &field);) {
        if (field.number == NODE_OP) op = field.payload;
        if (field.number != NODE_ATTR) continue;
        const Attr *attr = attr_decode_entry(&model->arena, field.payload);
        if (!attr) return NULL;
        attrs = attrs_with(&model->arena, attrs, attr);
    }
    return graph_add_node(model->graph, op, model_op(model, op), attrs);
}

static bool read_field(Model *model, const WireField *field, Case *c)
{
    Arena *arena = &model->arena;
    switch (field->number) {
    case CASE_NODE: c->node = read_node(model, field->payload); return true;
    case CASE_VERDICT: c->verdict = (Verdict)field->value; return field->value <= VERDICT_NOT_RUN;
    case CASE_REFUSALS: c->refusals = field->value; return true;
    case CASE_MESSAGE: c->message = field->payload; return true;
    case CASE_TOLERANCE:
        if (field->payload.size != sizeof c->tolerance) return false;
        memcpy(&c->tolerance, field->payload.data, sizeof c->tolerance);
        return true;
    default: break;
    }
    const Tensor *tensor = tensor_decode(arena, field->payload);
    if (!tensor) return false;
    if (field->number == CASE_INPUT)
        VEC_PUSH(arena, &c->inputs, tensor_dense(arena, tensor));
    else
        VEC_PUSH(arena, &c->outputs, (Expected){tensor_dense(arena, tensor), field->number == CASE_OUTPUT});
    return true;
}

bool case_take(Str *rest, Model *model, Case *taken)
{
    *taken = (Case){0};
    WireField whole, field;
    if (!wire_next(rest, &whole)) return false;
    while (wire_next(&whole.payload, &field))
        if (!read_field(model, &field, taken)) return false;
    if (!taken->node || whole.payload.size) return false;
    /* The evaluator counts the edges but never follows them. */
    for (size_t i = 0; i < taken->inputs.count; i++)
        node_add_input(taken->node, port_of(graph_resolve(model->graph, STR("_input")), 0));
    return true;
}

const char *element_text(Arena *arena, const Tensor *tensor, int64_t index)
{
    const void *element = const_element_at(tensor->data, index, dtype_size(tensor->dtype));
    Complex number = 0;
    uint32_t bits = 0;
    switch (dtype_kind(tensor->dtype)) {
    case KIND_STRING: return str_format(arena, "'%.*s'", STR_ARG(*(const Str *)element)).data;
    case KIND_FLOAT:
        return str_format(arena, "%.*g", tensor->dtype == DT_F64 ? 17 : 9, tensor_double(tensor, index)).data;
    case KIND_COMPLEX:
        convert_elements(DT_C128, &number, tensor->dtype, element, 1);
        return str_format(arena, "%.9g%+.9gi", creal(number), cimag(number)).data;
    case KIND_QUANTIZED:
        memcpy(&bits, element, dtype_size(tensor->dtype));
        return str_format(arena, "0x%x", bits).data;
    default: return str_format(arena, "%lld", (long long)tensor_int(tensor, index)).data;
    }
}

const char *tensor_text(Arena *arena, const Tensor *tensor)
{
    Buffer text = {.arena = arena};
    buffer_printf(&text, "%s%s", dtype_name(tensor->dtype), shape_text(arena, tensor->shape));
    for (int64_t i = 0; i < min_i64(tensor->count, ELEMENTS_SHOWN); i++)
        buffer_printf(&text, " %s", element_text(arena, tensor, i));
    if (tensor->count > ELEMENTS_SHOWN) buffer_add(&text, STR(" ..."));
    return str_copy(arena, buffer_str(&text)).data;
}

static void add_attr_item(Buffer *text, const Attr *attr, size_t i)
{
    switch (attr->kind) {
    case ATTR_STRING: buffer_printf(text, "'%.*s'", STR_ARG(attr->strings[i])); break;
    case ATTR_INT: buffer_add_int(text, attr->ints[i]); break;
    case ATTR_FLOAT: buffer_printf(text, "%.9g", attr->floats[i]); break;
    case ATTR_BOOL: buffer_add(text, attr->bools[i] ? STR("true") : STR("false")); break;
    case ATTR_TYPE: buffer_add(text, str_of(dtype_name(attr->types[i]))); break;
    case ATTR_SHAPE: buffer_add(text, str_of(shape_text(text->arena, attr->shapes[i]))); break;
    default: buffer_add_char(text, '?');
    }
}

const char *case_text(Arena *arena, const Case *c)
{
    Buffer text = {.arena = arena};
    buffer_add(&text, STR("    attributes:"));
    for (size_t at = 0; at < c->node->attrs.count; at++) {
        const Attr *attr = c->node->attrs.items[at];
        buffer_printf(&text, " %.*s=", STR_ARG(attr->name));
        for (size_t i = 0; i < attr->count; i++) {
            if (i) buffer_add_char(&text, ',');
            add_attr_item(&text, attr, i);
        }
    }
    for (size_t i = 0; i < c->inputs.count; i++)
        buffer_printf(&text, "\n    input %zu: %s", i, tensor_text(arena, c->inputs.items[i]));
    for (size_t i = 0; i < c->outputs.count; i++)
        buffer_printf(&text, "\n    TensorFlow's output %zu: %s", i,
                      tensor_text(arena, c->outputs.items[i].tensor));
    if (c->message.size) buffer_printf(&text, "\n    TensorFlow: %.*s", STR_ARG(c->message));
    return str_copy(arena, buffer_str(&text)).data;
}
