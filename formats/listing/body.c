/* Follows types from node to node, without building a graph. */
#include "formats/listing/body.h"

#include <stdlib.h>

#include "formats/listing/value.h"
#include "graph/edit/builder.h"
#include "graph/ir/node.h"
#include "graph/value/attr_proto.h"
#include "proto/fields.h"
#include "proto/wire.h"

static Op *find_op(ListedOps *ops, Str name)
{
    ops->by_name.arena = ops->arena;
    void **slot = map_slot(&ops->by_name, name);
    if (*slot) return *slot;
    Op *op = *slot = NEW(ops->arena, Op);
    *op = (Op){.name = name, .code = op_code_find(name)};
    if (op->code != OP_UNKNOWN) op->signature = signature_builtin(ops->arena, op->code);
    return op;
}

const Op *listed_op(ListedOps *ops, Str name)
{
    return find_op(ops, name);
}

const Signature *listed_ops_declare(ListedOps *ops, Str op_def)
{
    Str name = {0};
    const Signature *signature = signature_decode(ops->arena, op_def, &name);
    Op *op = signature ? find_op(ops, name) : NULL;
    if (op && op->code == OP_UNKNOWN) op->signature = signature;
    return signature;
}

ListedNode *listed_node_decode(ListedOps *ops, Str encoded)
{
    Arena *arena = ops->arena;
    ListedNode *node = NEW(arena, ListedNode);
    VEC(ListedInput) inputs = {0};
    VEC(const Attr *) attrs = {0};
    Buffer others = {.arena = arena};
    Str op = {0};
    for (WireField field; wire_next(&encoded, &field);) {
        switch (field.type == WIRE_BYTES ? field.number : 0) {
        case NODE_DEF_NAME: node->name = field.payload; break;
        case NODE_DEF_OP: op = field.payload; break;
        case NODE_DEF_DEVICE: node->device = field.payload; break;
        case NODE_DEF_INPUT: VEC_PUSH(arena, &inputs, (ListedInput){field.payload, true}); break;
        case NODE_DEF_ATTR:
            VEC_PUSH(arena, &attrs, attr_decode_entry(arena, field.payload));
            if (!attrs.items[attrs.count - 1]) return NULL;
            break;
        default: buffer_add(&others, field.whole);
        }
    }
    node->op = listed_op(ops, op);
    node->inputs = inputs.items;
    node->input_count = inputs.count;
    node->attrs = (AttrList){attrs.items, attrs.count};
    node->other_fields = buffer_str(&others);
    node->is_complete = true;
    return encoded.size ? NULL : node;
}

void listed_node_encode(Buffer *out, uint32_t number, const ListedNode *node)
{
    size_t opened = wire_open(out, number);
    if (node->name.size) wire_put_bytes(out, NODE_DEF_NAME, node->name);
    if (node->op->name.size) wire_put_bytes(out, NODE_DEF_OP, node->op->name);
    for (size_t i = 0; i < node->input_count; i++) wire_put_bytes(out, NODE_DEF_INPUT, node->inputs[i].text);
    if (node->device.size) wire_put_bytes(out, NODE_DEF_DEVICE, node->device);
    AttrList attrs = attrs_sorted(out->arena, node->attrs);
    for (size_t i = 0; i < attrs.count; i++) attr_encode_entry(out, NODE_DEF_ATTR, attrs.items[i]);
    buffer_add(out, node->other_fields);
    wire_close(out, opened);
}

/* Compares places in a list, so that the order is total. */
static int compare_places(const void *left, const void *right)
{
    const Attr *const *a = *(const Attr *const *const *)left;
    const Attr *const *b = *(const Attr *const *const *)right;
    int order = str_compare((*a)->name, (*b)->name);
    return order ? order : (a > b) - (a < b);
}

AttrList attrs_sorted(Arena *arena, AttrList attrs)
{
    if (attrs.count < 2) return attrs;
    const Attr *const **places = NEW_ARRAY(arena, const Attr *const *, attrs.count);
    for (size_t i = 0; i < attrs.count; i++) places[i] = &attrs.items[i];
    qsort((void *)places, attrs.count, sizeof *places, compare_places);
    const Attr **sorted = NEW_ARRAY(arena, const Attr *, attrs.count);
    size_t count = 0;
    for (size_t i = 0; i < attrs.count; i++)
        if (i + 1 == attrs.count || !str_equal((*places[i])->name, (*places[i + 1])->name))
            sorted[count++] = *places[i];
    return (AttrList){sorted, count};
}

/* Enough of a node for the questions in graph/ir/node.h about its op, attributes and types. */
static Node as_node(const ListedNode *node)
{
    return (Node){.op = node->op, .attrs = node->attrs};
}

static bool is_control(Str input)
{
    return str_starts_with(input, STR("^"));
}

static const ArgSignature *find_argument(const Body *body, Str input)
{
    return map_get(&body->arguments, input);
}

/* The node that a data input comes from, if any, and what follows its name and the colon. */
static ListedNode *find_source(const Body *body, Str input, Str *port)
{
    *port = input;
    Str name = str_split(port, ':');
    return is_control(input) || find_argument(body, input) ? NULL : map_get(&body->names, name);
}

/* The flat index of "", "1" or "output:k"; negative if it is not known. */
static int32_t flat_port(const ListedNode *source, Str port)
{
    int32_t index = 0;
    if (!port.size || str_to_index(port, &index)) return index;
    Str output = str_split(&port, ':');
    const Signature *signature = source->op->signature;
    if (!signature || !str_to_index(port, &index)) return -1;
    Node node = as_node(source);
    int64_t first = 0;
    for (size_t i = 0; i < signature->output_count; i++) {
        int32_t size = node_arg_size(&node, &signature->outputs[i]);
        if (size < 0 || first + size > MAX_OUTPUTS) break;
        if (str_equal(signature->outputs[i].name, output)) return index < size ? (int32_t)first + index : -1;
        first += size;
    }
    return -1;
}

static DType input_type(const Body *body, Str input)
{
    const ArgSignature *argument = find_argument(body, input);
    if (argument) return argument->type;
    Str port;
    const ListedNode *source = find_source(body, input, &port);
    if (!source || source->progress != INFERRED) return DT_INVALID;
    Node node = as_node(source);
    return node_output_type(&node, flat_port(source, port));
}

static bool is_denied(const ListedNode *node, Str name)
{
    for (size_t i = 0; i < node->denied.count; i++)
        if (str_equal(node->denied.items[i], name)) return true;
    return false;
}

static void infer_node(const Body *body, ListedNode *node)
{
    DType *types = NEW_ARRAY(body->arena, DType, node->input_count);
    size_t count = 0;
    for (size_t i = 0; i < node->input_count; i++)
        if (!is_control(node->inputs[i].text)) types[count++] = input_type(body, node->inputs[i].text);

    /* A Const's dtype follows from its value, which comes first and is not itself implied. */
    const Attr *value = attrs_find(node->attrs, STR("value"));
    AttrList given = {&value, value && value->kind == ATTR_TENSOR && !value->is_list};
    AttrList inferred = infer_attrs(body->arena, node->op->signature, given, types, count);
    node->implied = given.count ? attrs_without(body->arena, inferred, value->name) : inferred;
    for (size_t i = 0; i < node->implied.count && !node->is_complete; i++) {
        const Attr *attr = node->implied.items[i];
        if (!attrs_find(node->attrs, attr->name) && !is_denied(node, attr->name))
            node->attrs = attrs_with(body->arena, node->attrs, attr);
    }
    node->progress = INFERRED;
}

typedef struct Visit {
    ListedNode *node;
    size_t next_input;
} Visit;

/* The next node that must be inferred before the visited one. A loop's back edge does not count. */
static ListedNode *next_unseen_source(const Body *body, Visit *visit)
{
    Node user = as_node(visit->node);
    while (visit->next_input < visit->node->input_count) {
        Str port;
        ListedNode *source = find_source(body, visit->node->inputs[visit->next_input++].text, &port);
        if (!source || source->progress != UNSEEN) continue;
        Node producer = as_node(source);
        if (!node_is_merge(&user) || !node_is_next_iteration(&producer)) return source;
    }
    return NULL;
}

static void index_names(Body *body)
{
    body->names.arena = body->arguments.arena = body->arena;
    map_reserve(&body->names, body->nodes.count);
    for (size_t i = 0; i < body->nodes.count; i++)
        *map_slot(&body->names, body->nodes.items[i]->name) = body->nodes.items[i];
    for (size_t i = 0; body->function && i < body->function->input_count; i++)
        *map_slot(&body->arguments, body->function->inputs[i].name) = (void *)&body->function->inputs[i];
}

void body_infer(Body *body)
{
    index_names(body);
    VEC(Visit) stack = {0};
    for (size_t i = 0; i < body->nodes.count; i++) {
        ListedNode *next = body->nodes.items[i]->progress == UNSEEN ? body->nodes.items[i] : NULL;
        while (next || stack.count) {
            if (next) {
                next->progress = WAITING;
                VEC_PUSH(body->arena, &stack, (Visit){next, 0});
            }
            next = next_unseen_source(body, &stack.items[stack.count - 1]);
            if (!next) infer_node(body, VEC_POP(&stack).node);
        }
    }
}

bool body_expand_input(const Body *body, ListedInput *input)
{
    Str port;
    const ListedNode *source = find_source(body, input->text, &port);
    int32_t index = 0;
    if (!body->function || input->is_literal || !source || (port.size && !str_to_index(port, &index)))
        return true;
    const Signature *signature = source->op->signature;
    Node node = as_node(source);
    for (size_t i = 0; signature && i < signature->output_count; i++) {
        int32_t size = node_arg_size(&node, &signature->outputs[i]);
        if (size < 0) break;
        if (index < size) {
            Buffer text = {.arena = body->arena};
            buffer_add(&text, source->name);
            buffer_add_char(&text, ':');
            buffer_add(&text, signature->outputs[i].name);
            buffer_printf(&text, ":%d", (int)index);
            input->text = buffer_str(&text);
            return true;
        }
        index -= size;
    }
    return false;
}

static bool reads_back_as(const Body *body, Str written, Str text)
{
    ListedInput input = {written, false};
    return name_is_bare(written, ":^") && body_expand_input(body, &input) && str_equal(input.text, text);
}

ListedInput body_shorten_input(const Body *body, Str text)
{
    Str port;
    const ListedNode *source = body->function ? find_source(body, text, &port) : NULL;
    int32_t index = source ? flat_port(source, port) : -1;
    if (index >= 0) {
        Buffer shorter = {.arena = body->arena};
        buffer_add(&shorter, source->name);
        if (index) buffer_printf(&shorter, ":%d", (int)index);
        if (reads_back_as(body, buffer_str(&shorter), text))
            return (ListedInput){buffer_str(&shorter), false};
    }
    return (ListedInput){text, !reads_back_as(body, text, text)};
}
