/* Prints a FunctionDef. Whatever the listing's own syntax would not restore stays protobuf text. */
#include "formats/listing/lines.h"
#include "graph/value/attr_proto.h"
#include "proto/fields.h"
#include "proto/graph.pb-c.h"

typedef VEC(const Attr *) AttrVec;

typedef struct Pair {
    Str key, value;
    uint64_t number; /* the key, if it is an integer */
} Pair;

struct SplitFunction {
    Arena *arena;
    Str name;
    bool is_stateful;
    StrList arguments, results, control_outputs;
    AttrVec attrs;
    AttrVec *argument_attrs;
    VEC(Pair) returns;
    Map control_returns; /* to Pair; is printed if it has the names of `control_outputs`, each once */
    bool lists_controls;
    Body body;
    Buffer signature_others, others;
};

static Pair read_pair(Str entry)
{
    Pair pair = {0};
    for (WireField field; wire_next(&entry, &field);) {
        if (field.number == MAP_KEY && field.type == WIRE_VARINT) pair.number = (uint32_t)field.value;
        if (field.number == MAP_KEY && field.type == WIRE_BYTES) pair.key = field.payload;
        if (field.number == MAP_VALUE && field.type == WIRE_BYTES) pair.value = field.payload;
    }
    return pair;
}

static void split_signature(SplitFunction *function, Str signature)
{
    Arena *arena = function->arena;
    for (WireField field; wire_next(&signature, &field);) {
        if (field.number == SIGNATURE_IS_STATEFUL && field.type == WIRE_VARINT) {
            function->is_stateful = field.value;
            continue;
        }
        switch (field.type == WIRE_BYTES ? field.number : 0) {
        case SIGNATURE_NAME: function->name = field.payload; break;
        case SIGNATURE_INPUT: VEC_PUSH(arena, &function->arguments, field.payload); break;
        case SIGNATURE_OUTPUT: VEC_PUSH(arena, &function->results, field.payload); break;
        case SIGNATURE_CONTROL_OUTPUT: VEC_PUSH(arena, &function->control_outputs, field.payload); break;
        default: buffer_add(&function->signature_others, field.whole);
        }
    }
    function->argument_attrs = NEW_ARRAY(arena, AttrVec, function->arguments.count);
}

static bool add_attr(Arena *arena, AttrVec *attrs, Str entry)
{
    const Attr *attr = attr_decode_entry(arena, entry);
    if (attr) VEC_PUSH(arena, attrs, attr);
    return attr;
}

/* False if the entry must stay protobuf text. One that repeats a key does, since it must come later. */
static bool add_argument_attrs(SplitFunction *function, Str entry)
{
    Pair pair = read_pair(entry);
    if (pair.number >= function->arguments.count) return false;
    AttrVec *attrs = &function->argument_attrs[pair.number];
    if (attrs->items) return false;
    VEC_RESERVE(function->arena, attrs, 1);
    for (WireField field; wire_next(&pair.value, &field);) {
        if (field.number == ARG_ATTRS_ENTRY && field.type == WIRE_BYTES &&
            add_attr(function->arena, attrs, field.payload))
            continue;
        attrs->count = 0;
        break;
    }
    return attrs->count > 0;
}

static void settle_controls(SplitFunction *function, Str control_fields)
{
    const StrList *outputs = &function->control_outputs;
    Map seen = {.arena = function->arena};
    for (size_t i = 0; i < outputs->count; i++)
        if (map_get(&function->control_returns, outputs->items[i])) map_slot(&seen, outputs->items[i]);
    function->lists_controls =
        seen.entries.count == outputs->count && function->control_returns.entries.count == outputs->count;
    if (function->lists_controls) return;
    for (size_t i = 0; i < outputs->count; i++)
        wire_put_bytes(&function->signature_others, SIGNATURE_CONTROL_OUTPUT, outputs->items[i]);
    buffer_add(&function->others, control_fields);
}

static bool split_fields(ListingPrinter *printer, SplitFunction *function, Str encoded)
{
    Arena *arena = printer->arena;
    Buffer control_fields = {.arena = arena};
    for (WireField field; wire_next(&encoded, &field);) {
        Pair pair;
        switch (field.type == WIRE_BYTES ? field.number : 0) {
        case FUNCTION_SIGNATURE: break;
        case FUNCTION_RET: VEC_PUSH(arena, &function->returns, read_pair(field.payload)); break;
        case FUNCTION_NODE:
            VEC_PUSH(arena, &function->body.nodes, listed_node_decode(&printer->ops, field.payload));
            if (!function->body.nodes.items[function->body.nodes.count - 1]) return false;
            break;
        case FUNCTION_ATTR:
            if (!add_attr(arena, &function->attrs, field.payload)) return false;
            break;
        case FUNCTION_CONTROL_RET:
            pair = read_pair(field.payload);
            *map_slot(&function->control_returns, pair.key) = arena_copy(arena, &pair, 1, sizeof pair);
            buffer_add(&control_fields, field.whole);
            break;
        case FUNCTION_ARG_ATTR:
            if (!add_argument_attrs(function, field.payload)) buffer_add(&function->others, field.whole);
            break;
        default: buffer_add(&function->others, field.whole);
        }
    }
    settle_controls(function, buffer_str(&control_fields));
    return true;
}

SplitFunction *split_function(ListingPrinter *printer, Str encoded)
{
    Arena *arena = printer->arena;
    SplitFunction *function = NEW(arena, SplitFunction);
    function->arena = function->body.arena = function->control_returns.arena = arena;
    function->signature_others.arena = function->others.arena = arena;

    Buffer signature = {.arena = arena};
    WireField field;
    for (Str rest = encoded; wire_next(&rest, &field);)
        if (field.number == FUNCTION_SIGNATURE && field.type == WIRE_BYTES)
            buffer_add(&signature, field.payload);
    split_signature(function, buffer_str(&signature));
    if (!signature.size || !split_fields(printer, function, encoded)) return NULL;
    function->body.function = listed_ops_declare(&printer->ops, buffer_str(&signature));
    return function->body.function ? function : NULL;
}

static void print_attrs(ListingPrinter *printer, const AttrVec *unsorted)
{
    AttrList attrs = attrs_sorted(printer->arena, (AttrList){unsorted->items, unsorted->count});
    for (size_t i = 0; i < attrs.count; i++) print_attr(&printer->line, NULL, attrs.items[i], printer->style);
}

static void print_arg(ListingPrinter *printer, Str arg_def, const AttrVec *attrs)
{
    Buffer type = {.arena = printer->arena};
    Buffer others = {.arena = printer->arena};
    Str name = {0};
    for (WireField field; wire_next(&arg_def, &field);) {
        bool is_free = !type.size && !others.size; /* what stays protobuf text is read after the type */
        const char *type_name = field.value < 2 * (uint64_t)DT_REF ? dtype_name((DType)field.value) : "?";
        if (field.number == PARAMETER_NAME && field.type == WIRE_BYTES) {
            name = field.payload;
        } else if (is_free && field.number == PARAMETER_TYPE && field.type == WIRE_VARINT &&
                   type_name[0] != '?') {
            buffer_printf(&type, ": %s", type_name);
        } else if (is_free && field.number == PARAMETER_TYPE_ATTR && field.type == WIRE_BYTES) {
            buffer_add(&type, STR(": $"));
            print_name(&type, field.payload);
        } else {
            buffer_add(&others, field.whole);
        }
    }
    print_name(&printer->line, name);
    buffer_add(&printer->line, buffer_str(&type));
    if (attrs) print_attrs(printer, attrs);
    print_more_fields(printer, &tf__op_def__arg_def__descriptor, buffer_str(&others));
}

static void print_args(ListingPrinter *printer, StrList args, const AttrVec *attrs)
{
    buffer_add_char(&printer->line, '(');
    for (size_t i = 0; i < args.count; i++) {
        if (i) buffer_add(&printer->line, STR(", "));
        print_arg(printer, args.items[i], attrs ? &attrs[i] : NULL);
    }
    buffer_add_char(&printer->line, ')');
}

static void print_returned(ListingPrinter *printer, Str keyword, const Pair *pair, const Body *body)
{
    buffer_add(&printer->line, keyword);
    print_name(&printer->line, pair->key);
    buffer_add(&printer->line, STR(" = "));
    if (body) print_input(&printer->line, body, pair->value);
    if (!body) print_name(&printer->line, pair->value);
    print_line_end(printer);
}

void print_function(ListingPrinter *printer, SplitFunction *function)
{
    Buffer *line = &printer->line;
    buffer_add(line, STR("function "));
    print_name(line, function->name);
    print_args(printer, function->arguments, function->argument_attrs);
    buffer_add(line, STR(" -> "));
    print_args(printer, function->results, NULL);
    if (function->is_stateful) buffer_add(line, STR(" stateful"));
    print_attrs(printer, &function->attrs);
    buffer_add(line, STR(" {"));
    print_line_end(printer);

    if (function->signature_others.size) {
        buffer_add(line, STR("  signature"));
        print_more_fields(printer, &tf__op_def__descriptor, buffer_str(&function->signature_others));
        print_line_end(printer);
    }
    print_body(printer, &function->body, STR("  "));
    for (size_t i = 0; i < function->returns.count; i++)
        print_returned(printer, STR("  return "), &function->returns.items[i], &function->body);
    for (size_t i = 0; function->lists_controls && i < function->control_outputs.count; i++)
        print_returned(printer, STR("  control "),
                       map_get(&function->control_returns, function->control_outputs.items[i]), NULL);
    print_field_lines(printer, &tf__function_def__descriptor, buffer_str(&function->others), STR("  "));
    buffer_add_char(line, '}');
    print_line_end(printer);
}
