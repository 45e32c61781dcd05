/* Compares one node, function or signature with its namesake. */
#include "lib/comparison.h"

#include <math.h>

#include "base/checked.h"
#include "base/str_list.h"
#include "formats/listing.h"
#include "graph/ir/node.h"

Graph *matching_graph(const Graph *graph, const Model *other)
{
    if (!graph->function) return other->graph;
    const Function *function = model_find_function(other, graph->function->name);
    return function ? function->body : NULL;
}

Node *matching_node(const Node *node, const Model *other)
{
    const Graph *graph = matching_graph(node->graph, other);
    return graph ? graph_find(graph, node->name) : NULL;
}

static void add_line(const Comparison *c, StrList *lines, Str what, Str a, Str b)
{
    Buffer line = {.arena = c->arena};
    const Str pieces[] = {what, STR(": "), a.size ? a : STR("none"), STR(" -> "), b.size ? b : STR("none")};
    for (size_t i = 0; i < COUNT(pieces); i++) buffer_add(&line, pieces[i]);
    VEC_PUSH(c->arena, lines, buffer_str(&line));
}

static void compare_texts(const Comparison *c, StrList *lines, const char *what, Str a, Str b)
{
    if (!str_equal(a, b)) add_line(c, lines, str_of(what), a, b);
}

static Str inputs_text(Arena *arena, const Node *node)
{
    Buffer text = {.arena = arena};
    FOR_EACH_DATA_INPUT(edge, node) {
        const NodeExtra *extra = edge->source->extra;
        if (text.size) buffer_add(&text, STR(", "));
        buffer_add(&text, edge->source->name);
        if ((size_t)edge->port < extra->port_name_count)
            buffer_printf(&text, ":%.*s", STR_ARG(extra->port_names[edge->port]));
        else if (edge->port)
            buffer_printf(&text, ":%d", edge->port);
    }
    return buffer_str(&text);
}

static Str controls_text(Arena *arena, const Node *node)
{
    StrList names = {0};
    FOR_EACH_CONTROL_INPUT(edge, node) VEC_PUSH(arena, &names, edge->source->name);
    return str_list_join(arena, str_list_as_set(arena, names), STR(", "));
}

/* How far apart two floats are, in the tolerance's terms. */
static double relative_distance(double a, double b)
{
    if (a == b || (isnan(a) && isnan(b))) return 0;
    return isfinite(a) && isfinite(b) ? fabs(a - b) / fmax(1, fmax(fabs(a), fabs(b))) : INFINITY;
}

/* The largest distance between the floats of two attributes; NaN if they differ in more than floats. */
static double attr_distance(const Attr *a, const Attr *b)
{
    if (a->kind != b->kind || a->count != b->count || a->is_list != b->is_list) return NAN;
    double largest = 0;
    if (a->kind == ATTR_FLOAT) {
        for (size_t i = 0; i < a->count; i++)
            largest = fmax(largest, relative_distance(a->floats[i], b->floats[i]));
        return largest;
    }
    if (a->kind != ATTR_TENSOR || a->is_list) return NAN;
    const Tensor *x = a->tensors[0], *y = b->tensors[0];
    if (x->dtype != y->dtype || !dtype_is_float(x->dtype) || !shape_same(x->shape, y->shape)) return NAN;
    /* Past what is stored, one element repeats. */
    int64_t count = min_i64(x->count, max_i64(x->stored, y->stored) + 1);
    for (int64_t i = 0; i < count; i++)
        largest = fmax(largest, relative_distance(tensor_double(x, i), tensor_double(y, i)));
    return largest;
}

static Str attr_text(Arena *arena, const Attr *attr)
{
    Buffer text = {.arena = arena};
    if (attr) listing_describe_attr(&text, attr);
    return buffer_str(&text);
}

static void compare_attr(const Comparison *c, StrList *lines, Str name, const Attr *a, const Attr *b)
{
    if (a && b && attr_equal(a, b)) return;
    double apart = a && b ? attr_distance(a, b) : NAN;
    if (c->tolerance > 0 && apart <= c->tolerance) return;
    if (a && a->kind == ATTR_TENSOR && apart > 0)
        name = str_format(c->arena, "%.*s (off by %.3g)", STR_ARG(name), apart);
    add_line(c, lines, name, attr_text(c->arena, a), attr_text(c->arena, b));
}

static const Attr *attr_or_default(const Map *attrs, const Signature *signature, Str name)
{
    const Attr *attr = map_get(attrs, name);
    const AttrSignature *declared = attr || !signature ? NULL : signature_find_attr(signature, name);
    return declared ? declared->default_value : attr;
}

static Map index_attrs(Arena *arena, AttrList attrs, StrList *names)
{
    Map index = {.arena = arena};
    for (size_t i = 0; i < attrs.count; i++) {
        *map_slot(&index, attrs.items[i]->name) = (void *)attrs.items[i];
        VEC_PUSH(arena, names, attrs.items[i]->name);
    }
    return index;
}

static bool same_attrs_in_order(AttrList a, AttrList b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (!str_equal(a.items[i]->name, b.items[i]->name) || !attr_equal(a.items[i], b.items[i]))
            return false;
    return a.count == b.count;
}

static void compare_attrs(const Comparison *c, StrList *lines, AttrList a, AttrList b,
                          const Signature *signature)
{
    if (same_attrs_in_order(a, b)) return;
    StrList names = {0};
    Map in_a = index_attrs(c->arena, a, &names), in_b = index_attrs(c->arena, b, &names);
    names = str_list_as_set(c->arena, names);
    for (size_t i = 0; i < names.count; i++)
        compare_attr(c, lines, names.items[i], attr_or_default(&in_a, signature, names.items[i]),
                     attr_or_default(&in_b, signature, names.items[i]));
}

StrList compare_nodes(const Comparison *c, const Node *a, const Node *b)
{
    StrList lines = {0};
    compare_texts(c, &lines, "op", a->op->name, b->op->name);
    const Signature *signature = lines.count ? NULL : a->op->signature ? a->op->signature : b->op->signature;
    compare_texts(c, &lines, "inputs", inputs_text(c->arena, a), inputs_text(c->arena, b));
    compare_texts(c, &lines, "control inputs", controls_text(c->arena, a), controls_text(c->arena, b));
    compare_texts(c, &lines, "device", a->extra->device, b->extra->device);
    compare_attrs(c, &lines, a->attrs, b->attrs, signature);
    return lines;
}

static Str control_results_text(Arena *arena, const Function *function)
{
    StrList names = {0};
    for (size_t i = 0; i < function->control_results.count; i++)
        VEC_PUSH(arena, &names, function->control_results.items[i].node->name);
    return str_list_join(arena, str_list_as_set(arena, names), STR(", "));
}

static Str statefulness(const Function *function)
{
    return function->signature->is_stateful ? STR("true") : STR("false");
}

StrList compare_functions(const Comparison *c, const Function *a, const Function *b)
{
    StrList lines = {0};
    if (!a->body || !b->body) { /* a generic function is not parsed, so its bytes are all there is */
        if (!str_equal(a->encoded, b->encoded)) VEC_PUSH(c->arena, &lines, STR("the definitions differ"));
        return lines;
    }
    compare_texts(c, &lines, "stateful", statefulness(a), statefulness(b));
    compare_texts(c, &lines, "control results", control_results_text(c->arena, a),
                  control_results_text(c->arena, b));
    compare_attrs(c, &lines, a->attrs, b->attrs, NULL);
    for (size_t i = 0; i < a->inputs.count && i < b->inputs.count; i++)
        compare_attrs(c, &lines, a->inputs.items[i].attrs, b->inputs.items[i].attrs, NULL);
    return lines;
}

static void add_endpoints(Arena *arena, Buffer *text, EndpointList endpoints)
{
    buffer_add_char(text, '(');
    for (size_t i = 0; i < endpoints.count; i++) {
        const Endpoint *endpoint = &endpoints.items[i];
        buffer_printf(text, "%s%.*s=%.*s %s%s", i ? ", " : "", STR_ARG(endpoint->key),
                      STR_ARG(endpoint->tensor), dtype_name(endpoint->dtype),
                      shape_text(arena, endpoint->shape));
    }
    buffer_add_char(text, ')');
}

static Str signature_text(Arena *arena, const ServingSignature *signature)
{
    Buffer text = {.arena = arena};
    if (!signature) return STR("");
    buffer_add(&text, signature->method);
    add_endpoints(arena, &text, signature->inputs);
    buffer_add(&text, STR(" gives "));
    add_endpoints(arena, &text, signature->outputs);
    return buffer_str(&text);
}

StrList compare_surroundings(const Comparison *c, const Model *a, const Container *around_a, const Model *b,
                             const Container *around_b)
{
    Arena *arena = c->arena;
    StrList lines = {0}, names = {0};
    compare_texts(c, &lines, "producer", str_format(arena, "%d", a->producer),
                  str_format(arena, "%d", b->producer));
    if (!around_a || !around_b) return lines;
    for (size_t i = 0; i < around_a->signatures.count; i++)
        VEC_PUSH(arena, &names, around_a->signatures.items[i].name);
    for (size_t i = 0; i < around_b->signatures.count; i++)
        VEC_PUSH(arena, &names, around_b->signatures.items[i].name);
    names = str_list_as_set(c->arena, names);
    for (size_t i = 0; i < names.count; i++)
        compare_texts(c, &lines, str_format(arena, "signature %.*s", STR_ARG(names.items[i])).data,
                      signature_text(arena, container_find_signature(around_a, names.items[i])),
                      signature_text(arena, container_find_signature(around_b, names.items[i])));
    return lines;
}
