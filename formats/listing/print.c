/* Prints a listing's nodes and its top level. */
#include "formats/graphdef.h"
#include "formats/listing/lines.h"
#include "formats/node_def.h"
#include "graph/value/attr_proto.h"
#include "proto/fields.h"
#include "proto/graph.pb-c.h"
#include "proto/text.h"

void print_line_end(ListingPrinter *printer)
{
    buffer_add_char(&printer->line, '\n');
    output_write(printer->out, buffer_str(&printer->line));
    printer->line.size = 0;
}

void print_input(Buffer *out, const Body *body, Str input)
{
    ListedInput shown = body_shorten_input(body, input);
    (shown.is_literal ? print_quoted : buffer_add)(out, shown.text);
}

void print_attr(Buffer *out, const Op *op, const Attr *attr, ListingStyle style)
{
    buffer_add_char(out, ' ');
    print_name(out, attr->name);
    buffer_add_char(out, '=');
    print_attr_value(out, attr, attr_hint(op, attr->name), style);
}

static bool is_implied(const ListedNode *node, const Attr *attr, Arena *scratch)
{
    const Attr *implied = attrs_find(node->implied, attr->name);
    if (!implied) return false;
    char room[64];
    Buffer encoded = {.arena = scratch, .data = room, .capacity = sizeof room};
    attr_encode(&encoded, implied);
    return str_equal(buffer_str(&encoded), attr->encoded);
}

static void print_node(Buffer *out, const Body *body, const ListedNode *node, ListingStyle style)
{
    print_name(out, node->name);
    buffer_add(out, STR(" = "));
    print_name(out, node->op->name);
    buffer_add_char(out, '(');
    for (size_t i = 0; i < node->input_count; i++) {
        if (i) buffer_add(out, STR(", "));
        print_input(out, body, node->inputs[i].text);
    }
    buffer_add_char(out, ')');
    if (node->device.size) {
        buffer_add(out, STR(" @"));
        print_quoted(out, node->device);
    }
    for (size_t i = 0; i < node->implied.count; i++) {
        if (attrs_find(node->attrs, node->implied.items[i]->name)) continue;
        buffer_add_char(out, ' ');
        print_name(out, node->implied.items[i]->name);
        buffer_add(out, STR("=none"));
    }
    AttrList attrs = attrs_sorted(body->arena, node->attrs);
    for (size_t i = 0; i < attrs.count; i++)
        if (!is_implied(node, attrs.items[i], body->arena)) print_attr(out, node->op, attrs.items[i], style);
}

void print_more_fields(ListingPrinter *printer, const MessageType *type, Str fields)
{
    if (!fields.size) return;
    buffer_add(&printer->line, STR(" {"));
    text_print_line(&printer->line, type, fields);
    buffer_add(&printer->line, STR(" }"));
}

void print_field_lines(ListingPrinter *printer, const MessageType *type, Str fields, Str indent)
{
    Buffer *line = &printer->line;
    for (WireField field; wire_next(&fields, &field);) {
        text_print_line(line, type, field.whole);
        if (!line->size) continue;
        buffer_add_char(line, '\n');
        output_write(printer->out, indent);
        output_write(printer->out, str_drop(buffer_str(line), 1));
        line->size = 0;
    }
}

void print_body(ListingPrinter *printer, Body *body, Str indent)
{
    body_infer(body);
    for (size_t i = 0; i < body->nodes.count; i++) {
        const ListedNode *node = body->nodes.items[i];
        buffer_add(&printer->line, indent);
        print_node(&printer->line, body, node, printer->style);
        if (printer->style == LISTING_EXACT)
            print_more_fields(printer, &tf__node_def__descriptor, node->other_fields);
        print_line_end(printer);
    }
}

/* A GraphDef's fields, by where they go in a listing. */
typedef struct Sections {
    Buffer before, after;
    VEC(SplitFunction *) functions;
    bool has_raw_function;
    Body body;
} Sections;

static void split_library(ListingPrinter *printer, Sections *sections, Str library)
{
    Buffer others = {.arena = printer->arena};
    WireField field;
    for (Str rest = library; wire_next(&rest, &field);) {
        /* Protobuf text is read last, so after one function in it the rest must follow, to keep the order. */
        bool is_function = field.number == LIBRARY_FUNCTION && field.type == WIRE_BYTES;
        SplitFunction *function =
            is_function && !sections->has_raw_function ? split_function(printer, field.payload) : NULL;
        sections->has_raw_function |= is_function && !function;
        if (function) VEC_PUSH(printer->arena, &sections->functions, function);
        if (!function) buffer_add(&others, field.whole);
    }
    if (others.size || (!library.size && printer->style == LISTING_EXACT))
        wire_put_bytes(&sections->after, GRAPH_DEF_LIBRARY, buffer_str(&others));
}

static void split_graph(ListingPrinter *printer, Sections *sections, Str graph_def)
{
    for (WireField field; wire_next(&graph_def, &field);) {
        uint32_t number = field.type == WIRE_BYTES ? field.number : 0;
        ListedNode *node = number == GRAPH_DEF_NODE ? listed_node_decode(&printer->ops, field.payload) : NULL;
        if (node) {
            VEC_PUSH(printer->arena, &sections->body.nodes, node);
        } else if (number == GRAPH_DEF_LIBRARY) {
            split_library(printer, sections, field.payload);
        } else if (number != GRAPH_DEF_DEBUG_INFO || printer->style == LISTING_EXACT) {
            buffer_add(number == GRAPH_DEF_VERSIONS ? &sections->before : &sections->after, field.whole);
        }
    }
}

void listing_print(Output *out, Str graph_def, ListingStyle style)
{
    Arena arena = {0};
    ListingPrinter printer = {out, {.arena = &arena}, &arena, {.arena = &arena}, style};
    Sections sections = {.before.arena = &arena, .after.arena = &arena, .body.arena = &arena};
    split_graph(&printer, &sections, graph_def);
    print_field_lines(&printer, &tf__graph_def__descriptor, buffer_str(&sections.before), STR(""));
    for (size_t i = 0; i < sections.functions.count; i++)
        print_function(&printer, sections.functions.items[i]);
    print_body(&printer, &sections.body, STR(""));
    print_field_lines(&printer, &tf__graph_def__descriptor, buffer_str(&sections.after), STR(""));
    arena_free(&arena);
}

void listing_print_model(Output *out, const Model *model, ListingStyle style)
{
    Arena scratch = {0};
    listing_print(out, graphdef_encode(&scratch, model), style);
    arena_free(&scratch);
}

void listing_describe_node(Buffer *text, const Node *node)
{
    Arena scratch = {0};
    ListedNode listed = {
        .name = node->name, .op = node->op, .device = node->extra->device, .attrs = node->attrs};
    listed.inputs = NEW_ARRAY(&scratch, ListedInput, node->input_count);
    FOR_EACH_INPUT(edge, node) {
        Buffer input = {.arena = &scratch};
        spell_graph_input(NULL, &input, edge);
        listed.inputs[listed.input_count++].text = buffer_str(&input);
    }
    print_node(text, &(Body){.arena = &scratch}, &listed, LISTING_BRIEF);
    arena_free(&scratch);
}
