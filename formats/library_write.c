/* Function to FunctionDef. A function that no pass edited is written as it was read. */
#include "formats/library.h"

#include "formats/node_def.h"
#include "graph/value/attr_proto.h"
#include "proto/fields.h"
#include "proto/wire.h"

/* "argument", "node:output:k" or "^node". */
static void spell_input(void *context, Buffer *text, const Edge *input)
{
    (void)context;
    const Node *source = input->source;
    if (edge_is_control(input)) buffer_add_char(text, '^');
    buffer_add(text, source->name);
    if (edge_is_control(input) || node_is(source, OP__Arg) || (source->flags & NODE_MISSING)) return;
    buffer_add_char(text, ':');
    if (source->output_count == COUNT_UNKNOWN) {
        buffer_add(text, source->extra->port_names[input->port]);
        return;
    }
    int32_t index = input->port;
    const ArgSignature *output = source->op->signature->outputs;
    for (int32_t size; index >= (size = node_arg_size(source, output)); output++) index -= size;
    buffer_add(text, output->name);
    buffer_add_char(text, ':');
    buffer_add_int(text, index);
}

static void put_parameters(Buffer *out, uint32_t number, ParameterList parameters, const ArgSignature *args)
{
    for (size_t i = 0; i < parameters.count; i++) {
        size_t opened = wire_open(out, number);
        wire_put_bytes(out, PARAMETER_NAME, parameters.items[i].name);
        wire_put_int(out, PARAMETER_TYPE, args[i].type);
        buffer_add(out, parameters.items[i].other_fields);
        wire_close(out, opened);
    }
}

static void put_signature(Buffer *out, const Function *function)
{
    size_t opened = wire_open(out, FUNCTION_SIGNATURE);
    wire_put_bytes(out, SIGNATURE_NAME, function->name);
    put_parameters(out, SIGNATURE_INPUT, function->inputs, function->signature->inputs);
    put_parameters(out, SIGNATURE_OUTPUT, function->outputs, function->signature->outputs);
    buffer_add(out, function->signature_other_fields);
    for (size_t i = 0; i < function->control_results.count; i++)
        wire_put_bytes(out, SIGNATURE_CONTROL_OUTPUT, function->control_results.items[i].name);
    wire_close(out, opened);
}

static void put_results(Buffer *out, const Function *function)
{
    for (size_t i = 0; i < function->results.count; i++) {
        size_t entry = wire_open(out, FUNCTION_RET);
        wire_put_bytes(out, MAP_KEY, function->outputs.items[i].name);
        size_t value = wire_open(out, MAP_VALUE);
        spell_input(NULL, out, &function->results.items[i]->inputs[0]);
        wire_close(out, value);
        wire_close(out, entry);
    }
}

static void put_attrs(Buffer *out, uint32_t number, AttrList attrs)
{
    for (size_t i = 0; i < attrs.count; i++) attr_encode_entry(out, number, attrs.items[i]);
}

static void put_control_results(Buffer *out, const Function *function)
{
    for (size_t i = 0; i < function->control_results.count; i++) {
        size_t entry = wire_open(out, FUNCTION_CONTROL_RET);
        wire_put_bytes(out, MAP_KEY, function->control_results.items[i].name);
        wire_put_bytes(out, MAP_VALUE, function->control_results.items[i].node->name);
        wire_close(out, entry);
    }
}

static void put_argument_details(Buffer *out, ParameterList arguments)
{
    for (size_t i = 0; i < arguments.count; i++) {
        if (!arguments.items[i].attrs.count) continue;
        size_t entry = wire_open(out, FUNCTION_ARG_ATTR);
        wire_put_int(out, MAP_KEY, i);
        size_t value = wire_open(out, MAP_VALUE);
        put_attrs(out, ARG_ATTRS_ENTRY, arguments.items[i].attrs);
        wire_close(out, value);
        wire_close(out, entry);
    }
    for (size_t i = 0; i < arguments.count; i++) {
        if (!arguments.items[i].has_resource_id) continue;
        size_t entry = wire_open(out, FUNCTION_RESOURCE_ID);
        wire_put_int(out, MAP_KEY, i);
        wire_put_int(out, MAP_VALUE, arguments.items[i].resource_id);
        wire_close(out, entry);
    }
}

static size_t write_nodes(NodeWriter *writer, Output *out, const Graph *body)
{
    size_t size = 0;
    FOR_EACH_NODE(node, body)
        if (!node_is(node, OP__Arg) && !node_is(node, OP__Retval))
            size += node_def_write(writer, out, FUNCTION_NODE, node);
    return size;
}

/* The nodes may hold large constants, so they are streamed between a head and a tail that are built whole.
 * With a NULL `out` it only measures. */
static size_t write_function(NodeWriter *writer, Output *out, const Function *function, Arena *scratch)
{
    const Graph *body = function->body;
    bool edited = body && (!function->encoded.size || body->version != function->read_version);
    Buffer header = {.arena = scratch}, head = header, tail = header;
    if (edited) {
        put_signature(&head, function);
        put_results(&tail, function);
        put_attrs(&tail, FUNCTION_ATTR, function->attrs);
        put_control_results(&tail, function);
        put_argument_details(&tail, function->inputs);
        buffer_add(&tail, function->other_fields);
    }
    size_t size = edited ? head.size + write_nodes(writer, NULL, body) + tail.size : function->encoded.size;
    wire_put_header(&header, LIBRARY_FUNCTION, size);
    if (out) {
        output_write(out, buffer_str(&header));
        output_write(out, edited ? buffer_str(&head) : function->encoded);
        if (edited) write_nodes(writer, out, body);
        output_write(out, buffer_str(&tail));
    }
    return header.size + size;
}

static size_t write_functions(Output *out, const Model *model)
{
    /* An untouched node's input is spelt anew too, since its source may have become another op. */
    NodeWriter writer = {spell_input, .respells = true};
    Arena scratch = {0};
    size_t size = 0;
    for (size_t i = 0; i < model->functions.count; i++) {
        size += write_function(&writer, out, model->functions.items[i], &scratch);
        arena_reset(&scratch);
    }
    arena_free(&scratch);
    arena_free(&writer.scratch);
    return size;
}

size_t library_size(const Model *model)
{
    return write_functions(NULL, model) + model->library_other_fields.size;
}

void library_write(Output *out, const Model *model)
{
    write_functions(out, model);
    output_write(out, model->library_other_fields);
}
