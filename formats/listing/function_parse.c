/* Reads `function NAME(ARGUMENTS) -> (RESULTS) ATTRIBUTES { LINES }`. */
#include "formats/listing/lines.h"
#include "graph/value/attr_proto.h"
#include "proto/fields.h"
#include "proto/graph.pb-c.h"
#include "proto/text.h"

typedef struct Returned {
    Str name;
    ListedInput value;
} Returned;

struct ListedFunction {
    const char *place;
    Buffer signature; /* an OpDef */
    Buffer fields;    /* of the FunctionDef, as the listing's own syntax gives them */
    Buffer others;    /* as protobuf text gives them; they go last, and so win in a map */
    Body body;
    VEC(Returned) returns;
};

static Status parse_attr_entry(ListingParser *parser, Buffer *out, uint32_t number)
{
    Str name;
    const Attr *attr = NULL;
    TRY(parse_attr(parser, NULL, &name, &attr));
    attr_encode_entry(out, number, attr);
    return ST_OK;
}

static Status parse_arg_type(ListingParser *parser, Buffer *out)
{
    Scanner *in = &parser->in;
    if (scan_accept(in, '$')) {
        Str name;
        TRY(scan_name(in, parser->arena, "an attribute's name", &name));
        wire_put_bytes(out, PARAMETER_TYPE_ATTR, name);
        return ST_OK;
    }
    Scanner ahead = *in;
    DType type = dtype_from_name(scan_word(&ahead));
    if (type == DT_INVALID) return scan_expected(in, "a type");
    *in = ahead;
    wire_put_int(out, PARAMETER_TYPE, type);
    return ST_OK;
}

static Status parse_arg(ListingParser *parser, ListedFunction *function, uint32_t number, uint64_t index)
{
    Scanner *in = &parser->in;
    Buffer *out = &function->signature;
    Buffer attrs = {.arena = parser->arena};
    Str name;
    TRY(scan_name(in, parser->arena, "a name", &name));
    size_t opened = wire_open(out, number);
    if (name.size) wire_put_bytes(out, PARAMETER_NAME, name);
    if (scan_accept(in, ':')) TRY(parse_arg_type(parser, out));
    while (scan_peek(in) != END_OF_TEXT && number == SIGNATURE_INPUT && sees_assignment(*in))
        TRY(parse_attr_entry(parser, &attrs, ARG_ATTRS_ENTRY));
    if (scan_peek(in) == '{') TRY(text_parse_braced(in, &tf__op_def__arg_def__descriptor, out));
    wire_close(out, opened);

    if (!attrs.size) return ST_OK;
    opened = wire_open(&function->fields, FUNCTION_ARG_ATTR);
    wire_put_int(&function->fields, MAP_KEY, index);
    wire_put_bytes(&function->fields, MAP_VALUE, buffer_str(&attrs));
    wire_close(&function->fields, opened);
    return ST_OK;
}

static Status parse_args(ListingParser *parser, ListedFunction *function, uint32_t number)
{
    Scanner *in = &parser->in;
    TRY(scan_expect(in, '('));
    for (uint64_t index = 0; !scan_accept(in, ')'); index++) {
        if (index && !scan_accept(in, ',')) return scan_expected(in, "',' or ')'");
        TRY(parse_arg(parser, function, number, index));
    }
    return ST_OK;
}

static Status parse_heading(ListingParser *parser, ListedFunction *function)
{
    Scanner *in = &parser->in;
    Str name;
    TRY(scan_name(in, parser->arena, "the function's name", &name));
    if (name.size) wire_put_bytes(&function->signature, SIGNATURE_NAME, name);
    TRY(parse_args(parser, function, SIGNATURE_INPUT));
    if (scan_accept(in, '-')) {
        TRY(scan_expect(in, '>'));
        TRY(parse_args(parser, function, SIGNATURE_OUTPUT));
    }
    while (!scan_accept(in, '{')) {
        if (sees_assignment(*in)) {
            TRY(parse_attr_entry(parser, &function->fields, FUNCTION_ATTR));
        } else if (scan_accept_word(in, "stateful")) {
            wire_put_int(&function->signature, SIGNATURE_IS_STATEFUL, 1);
        } else {
            return scan_expected(in, "an attribute or '{'");
        }
    }
    return ST_OK;
}

static void put_pair(Buffer *out, uint32_t number, Str key, Str value)
{
    size_t opened = wire_open(out, number);
    wire_put_bytes(out, MAP_KEY, key);
    wire_put_bytes(out, MAP_VALUE, value);
    wire_close(out, opened);
}

static Status parse_returned(ListingParser *parser, Returned *returned)
{
    TRY(scan_name(&parser->in, parser->arena, "a result's name", &returned->name));
    TRY(scan_expect(&parser->in, '='));
    return parse_input(parser, &returned->value);
}

static Status parse_function_line(ListingParser *parser, ListedFunction *function)
{
    Scanner *in = &parser->in;
    Returned returned;
    if (sees_assignment(*in)) return parse_node(parser, &function->body);
    if (scan_accept_word(in, "signature"))
        return text_parse_braced(in, &tf__op_def__descriptor, &function->signature);
    if (scan_accept_word(in, "return")) {
        TRY(parse_returned(parser, &returned));
        VEC_PUSH(parser->arena, &function->returns, returned);
        return ST_OK;
    }
    if (scan_accept_word(in, "control")) {
        TRY(parse_returned(parser, &returned));
        wire_put_bytes(&function->signature, SIGNATURE_CONTROL_OUTPUT, returned.name);
        put_pair(&function->fields, FUNCTION_CONTROL_RET, returned.name, returned.value.text);
        return ST_OK;
    }
    if (!char_is_word(scan_peek(in))) return scan_expected(in, "a node, 'return' or '}'");
    return text_parse_field(in, &tf__function_def__descriptor, &function->others);
}

Status parse_function(ListingParser *parser, ListedFunction **function)
{
    ListedFunction *read = *function = NEW(parser->arena, ListedFunction);
    read->signature.arena = read->fields.arena = read->others.arena = read->body.arena = parser->arena;
    read->place = parser->in.at;
    TRY(parse_heading(parser, read));
    while (!scan_accept(&parser->in, '}')) TRY(parse_function_line(parser, read));
    read->body.function = listed_ops_declare(&parser->ops, buffer_str(&read->signature));
    return read->body.function ? ST_OK : scan_fail(&parser->in, read->place, "this signature is not valid");
}

/* An input that is not literal lies in the listing's text, which gives the place of the error. */
static Status expand(ListingParser *parser, const Body *body, ListedInput *input)
{
    if (body_expand_input(body, input)) return ST_OK;
    return scan_fail(&parser->in, input->text.data, "'%.*s' is no known output; write it as node:output:0",
                     STR_ARG(input->text));
}

Status encode_function(ListingParser *parser, ListedFunction *function, Buffer *out)
{
    Body *body = &function->body;
    body_infer(body);
    size_t opened = wire_open(out, LIBRARY_FUNCTION);
    wire_put_bytes(out, FUNCTION_SIGNATURE, buffer_str(&function->signature));
    for (size_t i = 0; i < body->nodes.count; i++) {
        ListedNode *node = body->nodes.items[i];
        for (size_t k = 0; k < node->input_count; k++) TRY(expand(parser, body, &node->inputs[k]));
        listed_node_encode(out, FUNCTION_NODE, node);
    }
    for (size_t i = 0; i < function->returns.count; i++) {
        Returned *returned = &function->returns.items[i];
        TRY(expand(parser, body, &returned->value));
        put_pair(out, FUNCTION_RET, returned->name, returned->value.text);
    }
    buffer_add(out, buffer_str(&function->fields));
    buffer_add(out, buffer_str(&function->others));
    wire_close(out, opened);
    return ST_OK;
}
