/* Reads a listing's nodes and its top level. */
#include "formats/listing/lines.h"
#include "graph/value/attr_proto.h"
#include "proto/fields.h"
#include "proto/graph.pb-c.h"
#include "proto/text.h"

/* Passes over a bare or quoted name on this line. */
static bool skip_name(Scanner *in)
{
    int first = scan_peek_in_line(in);
    if (!char_is_quote(first)) return first != '\n' && scan_bare_name(in, "").size;
    for (in->at++; in->at < in->end && *in->at != '\n'; in->at++) {
        if (*in->at == first) return ++in->at;
        in->at += *in->at == '\\' && in->at + 1 < in->end;
    }
    return false;
}

bool sees_assignment(Scanner in)
{
    return skip_name(&in) && scan_peek_in_line(&in) == '=';
}

bool listing_starts_line(Str text)
{
    Scanner in = scanner_of(text, NULL);
    scan_peek(&in);
    return sees_assignment(in) || (scan_accept_word(&in, "function") && skip_name(&in));
}

Status parse_input(ListingParser *parser, ListedInput *input)
{
    Scanner *in = &parser->in;
    *input = (ListedInput){.text = scan_bare_name(in, ":^")};
    if (input->text.size) return ST_OK;
    input->is_literal = true;
    return scan_name(in, parser->arena, "an input", &input->text);
}

static Status parse_inputs(ListingParser *parser, ListedNode *node)
{
    Scanner *in = &parser->in;
    VEC(ListedInput) inputs = {0};
    TRY(scan_expect(in, '('));
    while (!scan_accept(in, ')')) {
        if (inputs.count && !scan_accept(in, ',')) return scan_expected(in, "',' or ')'");
        ListedInput input;
        TRY(parse_input(parser, &input));
        VEC_PUSH(parser->arena, &inputs, input);
    }
    node->inputs = inputs.items;
    node->input_count = inputs.count;
    return ST_OK;
}

Status parse_attr(ListingParser *parser, const Op *op, Str *name, const Attr **attr)
{
    Scanner *in = &parser->in;
    TRY(scan_name(in, parser->arena, "an attribute", name));
    if (scan_peek_in_line(in) != '=') return scan_expected(in, "'='");
    in->at++;
    if (scan_peek_in_line(in) == '\n') return scan_expected(in, "a value");
    *attr = NULL;
    if (op && scan_accept_word(in, "none")) return ST_OK;

    const char *place = in->at;
    Buffer value = {.arena = parser->arena};
    buffer_extend(&value, 0);
    TRY(scan_attr_value(in, attr_hint(op, *name), &value));
    *attr = attr_decode(parser->arena, *name, buffer_str(&value));
    return *attr ? ST_OK : scan_fail(in, place, "this is not a valid attribute value");
}

/* What follows the inputs. */
static Status parse_trimmings(ListingParser *parser, ListedNode *node)
{
    Scanner *in = &parser->in;
    VEC(const Attr *) attrs = {0};
    Buffer others = {.arena = parser->arena};
    for (int c; (c = scan_peek_in_line(in)) != '\n';) {
        if (c == '{') {
            TRY(text_parse_braced(in, &tf__node_def__descriptor, &others));
        } else if (scan_accept(in, '@')) {
            node->device = scan_bare_name(in, ":*");
            if (!node->device.size) TRY(scan_name(in, parser->arena, "a device", &node->device));
        } else if (!scan_accept(in, ',')) {
            Str name;
            const Attr *attr = NULL;
            TRY(parse_attr(parser, node->op, &name, &attr));
            if (attr) VEC_PUSH(parser->arena, &attrs, attr);
            if (!attr) VEC_PUSH(parser->arena, &node->denied, name);
        }
    }
    node->attrs = (AttrList){attrs.items, attrs.count};
    node->other_fields = buffer_str(&others);
    return ST_OK;
}

Status parse_node(ListingParser *parser, Body *body)
{
    Scanner *in = &parser->in;
    ListedNode *node = NEW(parser->arena, ListedNode);
    Str op;
    TRY(scan_name(in, parser->arena, "a name", &node->name));
    TRY(scan_expect(in, '='));
    TRY(scan_name(in, parser->arena, "an op", &op));
    node->op = listed_op(&parser->ops, op);
    if (scan_peek_in_line(in) != '(') return scan_expected(in, "'('");
    TRY(parse_inputs(parser, node));
    TRY(parse_trimmings(parser, node));
    VEC_PUSH(parser->arena, &body->nodes, node);
    return ST_OK;
}

static Status parse_other_line(Scanner *in, Buffer *others)
{
    Scanner ahead = *in;
    Str word = scan_word(&ahead);
    if (schema_find(&tf__graph_def__descriptor, word) || (word.size && char_is_digit(word.data[0])))
        return text_parse_field(in, &tf__graph_def__descriptor, others);
    return scan_expected(in, "a line such as 'y = Relu(x)'");
}

static Status parse_listing(ListingParser *parser, Buffer *out)
{
    Scanner *in = &parser->in;
    Body body = {.arena = parser->arena};
    VEC(ListedFunction *) functions = {0};
    Buffer others = {.arena = parser->arena};
    while (scan_peek(in) != END_OF_TEXT) {
        if (sees_assignment(*in)) {
            TRY(parse_node(parser, &body));
        } else if (scan_accept_word(in, "function")) {
            VEC_PUSH(parser->arena, &functions, NULL);
            TRY(parse_function(parser, &functions.items[functions.count - 1]));
        } else {
            TRY(parse_other_line(in, &others));
        }
    }
    body_infer(&body);
    for (size_t i = 0; i < body.nodes.count; i++)
        listed_node_encode(out, GRAPH_DEF_NODE, body.nodes.items[i]);
    if (functions.count) {
        size_t library = wire_open(out, GRAPH_DEF_LIBRARY);
        for (size_t i = 0; i < functions.count; i++) TRY(encode_function(parser, functions.items[i], out));
        wire_close(out, library);
    }
    buffer_add(out, buffer_str(&others));
    return ST_OK;
}

Status listing_parse(Arena *arena, Str text, Str *graph_def, Error *err)
{
    Arena scratch = {0};
    ListingParser parser = {.in = scanner_of(text, err), .arena = &scratch, .ops = {.arena = &scratch}};
    Buffer out = {.arena = &scratch};
    Status status = parse_listing(&parser, &out);
    *graph_def = str_copy(arena, buffer_str(&out));
    arena_free(&scratch);
    return status;
}
