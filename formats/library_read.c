/* FunctionDef to Function. Each step is false for what a graph cannot represent; the function is then only
 * carried through. Dangling inputs and repeated names are represented, and left for the verifier. */
#include "formats/library.h"

#include "formats/node_def.h"
#include "graph/ir/raw_edit.h"
#include "graph/value/attr_proto.h"
#include "proto/fields.h"
#include "proto/wire.h"

enum { NODE_INPUT = 3 };

/* A few bytes can spell a whole list, so its length is bounded. */
enum { MAX_WHOLE_LIST = 256 };

typedef struct FunctionReader {
    Model *model;
    Arena *scratch; /* emptied after each function */
    NodeReader *nodes;
    Function *function;
    bool malformed;

    StrList node_defs, arg_attrs, resource_ids;
    Str op_def;
    Map rets, control_rets; /* name -> Str */
    Map symbolic_ports;     /* an input's text -> int32_t */
    StrList *port_names;    /* by node id */
} FunctionReader;

/* The last field of that number, as protobuf would read it; zeroed if there is none. */
static WireField find_field(Str message, uint32_t number)
{
    WireField field, found = {0};
    while (wire_next(&message, &field))
        if (field.number == number) found = field;
    return found;
}

static AttrList add_attr(FunctionReader *r, AttrList attrs, Str entry)
{
    const Attr *attr = attr_decode_entry(&r->model->arena, entry);
    r->malformed |= !attr;
    return attr ? attrs_with(&r->model->arena, attrs, attr) : attrs;
}

static void add_binding(FunctionReader *r, Map *map, Str entry)
{
    Str value = find_field(entry, MAP_VALUE).payload;
    *map_slot(map, find_field(entry, MAP_KEY).payload) = arena_copy(r->scratch, &value, 1, sizeof value);
}

static void sort_fields(FunctionReader *r)
{
    Function *function = r->function;
    Buffer other = {.arena = &r->model->arena};
    WireField field;
    Str rest = function->encoded;
    while (wire_next(&rest, &field)) {
        switch (field.type == WIRE_BYTES ? field.number : 0) {
        case FUNCTION_SIGNATURE: r->op_def = field.payload; break;
        case FUNCTION_NODE: VEC_PUSH(r->scratch, &r->node_defs, field.payload); break;
        case FUNCTION_RET: add_binding(r, &r->rets, field.payload); break;
        case FUNCTION_ATTR: function->attrs = add_attr(r, function->attrs, field.payload); break;
        case FUNCTION_CONTROL_RET: add_binding(r, &r->control_rets, field.payload); break;
        case FUNCTION_ARG_ATTR: VEC_PUSH(r->scratch, &r->arg_attrs, field.payload); break;
        case FUNCTION_RESOURCE_ID: VEC_PUSH(r->scratch, &r->resource_ids, field.payload); break;
        default: buffer_add(&other, field.whole);
        }
    }
    r->malformed |= rest.size != 0;
    function->other_fields = buffer_str(&other);
}

/* Inputs. */

static int32_t symbolic_port(FunctionReader *r, const Node *source, Str text)
{
    void **slot = map_slot(&r->symbolic_ports, text);
    if (!*slot) {
        StrList *names = &r->port_names[source->id];
        int32_t index = (int32_t)names->count;
        VEC_PUSH(&r->model->arena, names, str_drop(text, source->name.size + 1));
        *slot = arena_copy(r->scratch, &index, 1, sizeof index);
    }
    return *(const int32_t *)*slot;
}

/* The flat ports of "output" or "output:k". */
static bool find_output(const Node *source, Str spelling, int32_t *first, int32_t *count)
{
    const Signature *signature = source->op->signature;
    bool whole = !memchr(spelling.data, ':', spelling.size);
    Str name = str_split(&spelling, ':');
    *first = 0;
    for (size_t i = 0; i < signature->output_count; i++, *first += *count) {
        *count = node_arg_size(source, &signature->outputs[i]);
        if (!str_equal(signature->outputs[i].name, name)) continue;
        if (whole) return *count <= MAX_WHOLE_LIST;
        int32_t index = 0;
        if (!str_to_index(spelling, &index) || index >= *count) return false;
        *first += index;
        *count = 1;
        return true;
    }
    return false;
}

/* An input's text stands for `count` ports, from `first` on. */
static bool resolve(FunctionReader *r, Str text, Port *first, int32_t *count)
{
    Graph *body = r->function->body;
    *count = 1;
    if (str_starts_with(text, STR("^"))) {
        *first = control_of(graph_resolve(body, str_drop(text, 1)));
        return true;
    }
    Str spelling = text;
    Node *source = graph_resolve(body, str_split(&spelling, ':'));
    *first = port_of(source, 0);
    if (source->flags & NODE_MISSING) return true;
    if (node_is(source, OP__Arg)) return source->name.size == text.size;
    if (!spelling.size) return false;
    if (source->output_count != COUNT_UNKNOWN) return find_output(source, spelling, &first->index, count);
    first->index = symbolic_port(r, source, text);
    return true;
}

static bool connect(FunctionReader *r, Node *node)
{
    Str encoded = node->encoded;
    WireField field;
    for (Str rest = encoded; wire_next(&rest, &field);) {
        if (field.number != NODE_INPUT || field.type != WIRE_BYTES) continue;
        Port port;
        int32_t count = 0;
        if (!resolve(r, field.payload, &port, &count)) return false;
        if (port.index != CONTROL_PORT && node_has_controls(node)) return false;
        for (int32_t i = 0; i < count; i++) node_add_input(node, port_of(port.node, port.index + i));
    }
    node->encoded = encoded;
    return true;
}

static void keep_port_names(FunctionReader *r, NodeList nodes)
{
    for (size_t i = 0; i < nodes.count; i++) {
        Node *node = nodes.items[i];
        StrList names = r->port_names[node->id];
        if (!names.count) continue;
        NodeExtra *extra = arena_copy(&r->model->arena, node->extra, 1, sizeof *extra);
        extra->port_names = names.items;
        extra->port_name_count = names.count;
        node->extra = extra;
    }
}

/* The signature. */

static bool read_parameter(FunctionReader *r, Str arg_def, const ArgSignature *arg, Parameter *parameter)
{
    Buffer other = {.arena = &r->model->arena};
    WireField field;
    while (wire_next(&arg_def, &field))
        if (field.number != PARAMETER_NAME && field.number != PARAMETER_TYPE) buffer_add(&other, field.whole);
    *parameter = (Parameter){arg->name, .other_fields = buffer_str(&other)};
    return arg->type != DT_INVALID && !dtype_is_ref(arg->type) && !arg->is_ref && !arg->type_attr.size &&
           !arg->count_attr.size;
}

static bool add_argument(FunctionReader *r, Str arg_def)
{
    const ArgSignature *arg = &r->function->signature->inputs[r->function->args.count];
    Parameter parameter;
    if (!read_parameter(r, arg_def, arg, &parameter)) return false;
    function_declare_argument(r->function, parameter, arg->type);
    return true;
}

static bool add_result(FunctionReader *r, Str arg_def)
{
    const ArgSignature *arg = &r->function->signature->outputs[r->function->results.count];
    const Str *text = map_get(&r->rets, arg->name);
    Parameter parameter;
    Port source;
    int32_t count = 0;
    if (!read_parameter(r, arg_def, arg, &parameter) || !text || !resolve(r, *text, &source, &count))
        return false;
    if (count != 1 || source.index == CONTROL_PORT || node_is(source.node, OP__Retval)) return false;
    function_declare_result(r->function, parameter, arg->type, source);
    return true;
}

static bool add_control_result(FunctionReader *r, Str name)
{
    const Str *text = map_get(&r->control_rets, name);
    Node *node = text ? graph_find(r->function->body, *text) : NULL;
    if (!node || node_is(node, OP__Arg) || node_is(node, OP__Retval)) return false;
    node_mark_target(node);
    VEC_PUSH(&r->model->arena, &r->function->control_results, (ControlResult){name, node});
    return true;
}

static bool for_each_signature_field(FunctionReader *r, uint32_t number, bool (*add)(FunctionReader *, Str))
{
    WireField field;
    for (Str rest = r->op_def; wire_next(&rest, &field);)
        if (field.number == number && field.type == WIRE_BYTES && !add(r, field.payload)) return false;
    return true;
}

static Str other_signature_fields(FunctionReader *r)
{
    Buffer other = {.arena = &r->model->arena};
    WireField field;
    for (Str rest = r->op_def; wire_next(&rest, &field);)
        if (field.type != WIRE_BYTES ||
            (field.number > SIGNATURE_OUTPUT && field.number != SIGNATURE_CONTROL_OUTPUT))
            buffer_add(&other, field.whole);
    return buffer_str(&other);
}

static Parameter *keyed_argument(const FunctionReader *r, Str entry)
{
    uint64_t index = find_field(entry, MAP_KEY).value;
    return index < r->function->inputs.count ? &r->function->inputs.items[index] : NULL;
}

static bool describe_arguments(FunctionReader *r)
{
    for (size_t i = 0; i < r->arg_attrs.count; i++) {
        Parameter *argument = keyed_argument(r, r->arg_attrs.items[i]);
        if (!argument) return false;
        argument->attrs = (AttrList){0}; /* the last entry of a key wins */
        WireField field;
        for (Str rest = find_field(r->arg_attrs.items[i], MAP_VALUE).payload; wire_next(&rest, &field);) {
            if (field.number != ARG_ATTRS_ENTRY || field.type != WIRE_BYTES) return false;
            argument->attrs = add_attr(r, argument->attrs, field.payload);
        }
    }
    for (size_t i = 0; i < r->resource_ids.count; i++) {
        Parameter *argument = keyed_argument(r, r->resource_ids.items[i]);
        if (!argument) return false;
        argument->has_resource_id = true;
        argument->resource_id = (uint32_t)find_field(r->resource_ids.items[i], MAP_VALUE).value;
    }
    return true;
}

/* The body. */

static bool is_representable(const Node *node)
{
    for (size_t i = 0; i < node->attrs.count; i++)
        if (node->attrs.items[i]->kind == ATTR_PLACEHOLDER) return false;
    if ((node->flags & NODE_DUPLICATE) && node_is(graph_find(node->graph, node->name), OP__Arg)) return false;
    return !node_is(node, OP__Arg) && !node_is(node, OP__Retval);
}

static NodeList read_nodes(FunctionReader *r)
{
    NodeList nodes = {0};
    VEC_RESERVE(r->scratch, &nodes, r->node_defs.count);
    for (size_t i = 0; i < r->node_defs.count && !r->malformed; i++) {
        Node *node = node_def_read(r->nodes, r->function->body, r->node_defs.items[i]);
        r->malformed = !node;
        if (node) nodes.items[nodes.count++] = node;
    }
    return nodes;
}

static bool read_body(FunctionReader *r)
{
    Function *function = r->function;
    const Signature *signature = function->signature;
    graph_reserve(function->body, signature->input_count + r->node_defs.count + signature->output_count);
    bool is_plain = !signature->attr_count && for_each_signature_field(r, SIGNATURE_INPUT, add_argument);
    NodeList nodes = read_nodes(r);
    if (!is_plain || r->malformed) return false;
    r->port_names = NEW_ARRAY(r->scratch, StrList, function->body->id_limit);
    for (size_t i = 0; i < nodes.count; i++)
        if (!is_representable(nodes.items[i]) || !connect(r, nodes.items[i])) return false;
    if (!for_each_signature_field(r, SIGNATURE_OUTPUT, add_result) ||
        !for_each_signature_field(r, SIGNATURE_CONTROL_OUTPUT, add_control_result))
        return false;
    keep_port_names(r, nodes);
    function->signature_other_fields = other_signature_fields(r);
    return function->control_results.count == r->control_rets.entries.count && describe_arguments(r);
}

static bool read_function(Model *model, NodeReader *nodes, Function *function, Arena *scratch)
{
    FunctionReader r = {model,
                        scratch,
                        nodes,
                        function,
                        .rets = {.arena = scratch},
                        .control_rets = {.arena = scratch},
                        .symbolic_ports = {.arena = scratch}};
    Graph *body = function->body = graph_new(model, function);
    sort_fields(&r);
    if (!read_body(&r) || function->is_pinned) {
        function->carried = body->nodes;
        function->body = NULL;
    }
    function->read_version = body->version;
    return !r.malformed;
}

/* The library. */

/* A function that shares its name with an op or with another function is pinned, and left as it is. */
static bool declare_function(Model *model, Str encoded)
{
    Function *function = NEW(&model->arena, Function);
    function->encoded = encoded;
    Str op_def = find_field(encoded, FUNCTION_SIGNATURE).payload;
    function->signature = signature_decode(&model->arena, op_def, &function->name);
    if (!function->signature) return false;
    VEC_PUSH(&model->arena, &model->functions, function);
    Op *op = model_op(model, function->name);
    if (op->function) op->function->is_pinned = true;
    function->is_pinned = op->function || op->code != OP_UNKNOWN;
    if (function->is_pinned) return true;
    op->function = function;
    op->signature = function->signature;
    return true;
}

static bool read_functions(Model *model, size_t first)
{
    Arena shared = {0}, scratch = {0};
    NodeReader *nodes = node_reader_new(model, &shared);
    bool well_formed = true;
    for (size_t i = first; i < model->functions.count && well_formed; i++) {
        well_formed = read_function(model, nodes, model->functions.items[i], &scratch);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    arena_free(&shared);
    return well_formed;
}

Status library_read(Model *model, Str bytes, Error *err)
{
    size_t first = model->functions.count;
    Buffer other = {.arena = &model->arena};
    buffer_add(&other, model->library_other_fields);
    bool well_formed = true;
    WireField field;
    while (well_formed && wire_next(&bytes, &field)) {
        if (field.number == LIBRARY_FUNCTION && field.type == WIRE_BYTES)
            well_formed = declare_function(model, field.payload);
        else
            buffer_add(&other, field.whole);
    }
    model->has_library = true;
    model->library_other_fields = buffer_str(&other);
    if (!well_formed || bytes.size || !read_functions(model, first))
        return fail(err, ST_INVALID, "the function library is not well-formed protobuf");
    return ST_OK;
}
