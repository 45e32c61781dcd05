/* Takes stock of a model as it is, and then infers what only its shapes can tell. */
#include "lib/inspection.h"

#include "base/printable.h"
#include "formats/container.h"
#include "graph/calls/call.h"
#include "graph/flow/verify.h"
#include "lib/census.h"
#include "lib/constants.h"
#include "lib/container_job.h"
#include "lib/estimate.h"
#include "lib/flops.h"
#include "lib/guess.h"
#include "lib/initializers.h"
#include "lib/parameters.h"
#include "lib/roles.h"
#include "passes/freeze.h"
#include "passes/pipeline.h"
#include "passes/registry.h"

enum { LARGEST_LISTED = 5 };

typedef struct Inspection {
    ModelFile *file;
    const SourceOptions *options;
    Model *model;
    Arena *arena;
    json_t *document;
    PortList inputs, outputs;
    bool has_signatures;
    StrList initializers, settings; /* NAME=VALUE for each training flag */
} Inspection;

static void put(const Inspection *in, const char *key, json_t *value)
{
    json_object_set_new(in->document, key, value);
}

static json_t *shape_json(Shape shape)
{
    if (shape.rank == RANK_UNKNOWN) return json_null();
    json_t *dims = json_array();
    for (int i = 0; i < shape.rank; i++)
        json_array_append_new(dims, json_integer(max_i64(shape.dims[i], -1)));
    return dims;
}

static json_t *tensor_json(Str name, DType dtype, Shape shape)
{
    return json_pack("{s:o, s:s, s:o}", "name", json_str(name), "dtype", dtype_name(dtype), "shape",
                     shape_json(shape));
}

static json_t *endpoints_json(EndpointList endpoints)
{
    json_t *list = json_array();
    for (size_t i = 0; i < endpoints.count; i++) {
        const Endpoint *endpoint = &endpoints.items[i];
        json_t *item = tensor_json(endpoint->tensor, endpoint->dtype, endpoint->shape);
        json_object_set_new(item, "key", json_str(endpoint->key));
        json_array_append_new(list, item);
    }
    return list;
}

static void describe_container(const Inspection *in)
{
    const Container *container = in->file->container ? in->file->container : &(const Container){0};
    json_t *signatures = json_array(), *assets = json_array();
    for (size_t i = 0; i < container->signatures.count; i++) {
        const ServingSignature *signature = &container->signatures.items[i];
        json_array_append_new(signatures, json_pack("{s:o, s:o, s:o, s:o}", "name", json_str(signature->name),
                                                    "method", json_str(signature->method), "inputs",
                                                    endpoints_json(signature->inputs), "outputs",
                                                    endpoints_json(signature->outputs)));
    }
    for (size_t i = 0; i < container->assets.count; i++)
        json_array_append_new(assets, json_str(container->assets.items[i].file));
    put(in, "tags", json_str_list(container->tags));
    put(in, "signatures", signatures);
    put(in, "assets", assets);
}

static void describe_ops(const Inspection *in)
{
    Census census = census_take(in->model, in->arena);
    json_t *counts = json_object(), *unknown = json_array();
    for (size_t i = 0; i < census.op_counts.count; i++) {
        Str op = census.op_counts.items[i].op;
        json_put(counts, op, json_integer((json_int_t)census.op_counts.items[i].count));
        if (op_code_find(op) == OP_UNKNOWN && !model_find_function(in->model, op))
            json_array_append_new(unknown, json_str(op));
    }
    put(in, "nodes", json_integer((json_int_t)census.nodes));
    put(in, "ops", json_integer((json_int_t)census.ops));
    put(in, "functions", json_integer((json_int_t)census.functions));
    put(in, "op_counts", counts);
    put(in, "unknown_ops", unknown);
}

/* Of every signature, since each may read variables of its own. */
static NodeList served_nodes(const Inspection *in)
{
    const Container *container = in->file->container;
    NodeList nodes = {0};
    for (size_t i = 0; container && i < container->signatures.count; i++) {
        const ServingSignature *signature = &container->signatures.items[i];
        if (in->options->signature && !str_is(signature->name, in->options->signature)) continue;
        for (size_t k = 0; k < signature->outputs.count; k++) {
            Node *node = lookup_port(in->model->graph, signature->outputs.items[k].tensor).node;
            if (node) VEC_PUSH(in->arena, &nodes, node);
        }
    }
    return nodes;
}

static void describe_parameters(const Inspection *in)
{
    ConstantList constants = constants_by_size(in->model, in->arena);
    int64_t bytes = 0, variables = 0;
    json_t *largest = json_array();
    for (size_t i = 0; i < constants.count; i++) {
        const Constant *constant = &constants.items[i];
        if (!checked_add(bytes, constant->bytes, &bytes)) bytes = INT64_MAX;
        if (i >= LARGEST_LISTED) continue;
        json_t *item = tensor_json(constant->node->name, constant->value->dtype, constant->value->shape);
        json_object_set_new(item, "bytes", json_integer(constant->bytes));
        json_array_append_new(largest, item);
    }
    FOR_EACH_NODE(node, in->model->graph) variables += node_is_variable(node);
    put(in, "parameters",
        json_pack("{s:I, s:I}", "in_constants", (json_int_t)parameters_in_constants(constants, in->arena),
                  "in_variables",
                  (json_int_t)parameters_in_variables(in->model->graph, served_nodes(in), in->arena)));
    put(in, "variables", json_integer(variables));
    put(in, "constant_bytes", json_integer(bytes));
    put(in, "largest_constants", largest);
}

static void describe_loops(const Inspection *in)
{
    json_t *loops = json_array();
    GraphList graphs = graphs_of(in->model, in->arena);
    for (size_t i = 0; i < graphs.count; i++) {
        const Function *function = graphs.items[i]->function;
        Map frames = {.arena = in->arena};
        FOR_EACH_NODE(node, graphs.items[i]) {
            if (!node_is_enter(node) && node_call_kind(node) != CALL_WHILE) continue;
            Str name = node_is_enter(node) ? node_attr_string(node, "frame_name") : node->name;
            if (node_is_enter(node) && map_get(&frames, name)) continue;
            if (node_is_enter(node)) *map_slot(&frames, name) = node;
            json_array_append_new(loops, json_pack("{s:o, s:s, s:o}", "name", json_str(name), "form",
                                                   node_is_enter(node) ? "frame" : "While", "function",
                                                   function ? json_str(function->name) : json_null()));
        }
    }
    put(in, "loops", loops);
}

static void describe_flags(Inspection *in)
{
    json_t *flags = json_array();
    FOR_EACH_NODE(node, in->model->graph) {
        const char *value = node_is_placeholder(node) ? guess_serving_value(node, in->arena) : NULL;
        if (!value) continue;
        json_array_append_new(flags,
                              json_pack("{s:o, s:s}", "name", json_str(node->name), "serving_value", value));
        Buffer setting = {.arena = in->arena};
        buffer_add(&setting, node->name);
        buffer_printf(&setting, "=%s", value);
        VEC_PUSH(in->arena, &in->settings, buffer_str(&setting));
    }
    put(in, "training_flags", flags);
}

/* Gives whether passes can work on the model. */
static bool describe_faults(const Inspection *in)
{
    FaultList faults = verify_model(in->model, in->arena);
    json_t *messages = json_array();
    bool is_usable = true;
    for (size_t i = 0; i < faults.count; i++) {
        json_array_append_new(messages, json_str(str_of(faults.items[i].message)));
        is_usable &= faults.items[i].kind != FAULT_STRUCTURE;
    }
    put(in, "faults", messages);
    return is_usable;
}

static void add_ports(const Inspection *in, PortList *ports, StrList names)
{
    for (size_t i = 0; i < names.count; i++) {
        Port port = lookup_port(in->model->graph, names.items[i]);
        if (port.node) VEC_PUSH(in->arena, ports, port);
    }
}

static Status find_interface(Inspection *in, Error *err)
{
    ContainerJob job = {
        .file = in->file, .output_format = FORMAT_BINARY, .signature = in->options->signature};
    StrList inputs = {0}, outputs = {0};
    TRY(container_job_defaults(&job, &inputs, &outputs, err));
    add_ports(in, &in->inputs, inputs);
    add_ports(in, &in->outputs, outputs);
    in->has_signatures = in->outputs.count > 0;
    if (in->has_signatures) return ST_OK;

    FOR_EACH_NODE(node, in->model->graph)
        if (node_is_placeholder(node)) VEC_PUSH(in->arena, &in->inputs, port_of(node, 0));
    NodeList loaders = in->file->container ? (NodeList){0} : state_loaders(in->model->graph, in->arena);
    for (size_t i = 0; i < loaders.count; i++) VEC_PUSH(in->arena, &in->initializers, loaders.items[i]->name);
    NodeList guessed = guess_outputs(in->model->graph, in->arena);
    for (size_t i = 0; i < guessed.count; i++)
        VEC_PUSH(in->arena, &in->outputs,
                 port_of(guessed.items[i], guessed.items[i]->output_count ? 0 : CONTROL_PORT));
    return ST_OK;
}

static json_t *ports_json(const Inspection *in, PortList ports)
{
    json_t *list = json_array();
    for (size_t i = 0; i < ports.count; i++) {
        Port port = ports.items[i];
        Shape shape = port.index < 0 ? SHAPE_UNKNOWN : port_fact(port)->shape;
        if (node_is_placeholder(port.node)) shape = node_declared_shape(port.node);
        json_t *item =
            tensor_json(port_text(in->arena, port), port.index < 0 ? DT_INVALID : port_type(port), shape);
        json_object_set_new(item, "op", json_str(port.node->op->name));
        json_array_append_new(list, item);
    }
    return list;
}

/* Only what the outputs need counts, and shapes reach into a function once it is inlined. */
static Status describe_work(const Inspection *in, Error *err)
{
    for (size_t i = 0; i < in->inputs.count; i++)
        if (in->inputs.items[i].index >= 0)
            node_mark_fed(in->inputs.items[i].node, in->inputs.items[i].index);
    for (size_t i = 0; i < in->outputs.count; i++) {
        node_mark_target(in->outputs.items[i].node);
        if (in->outputs.items[i].index >= 0)
            node_mark_fetched(in->outputs.items[i].node, in->outputs.items[i].index);
    }
    const Pass *passes[] = {&pass_prune, &pass_inline, &pass_library};
    Pipeline pipeline = {{passes, COUNT(passes), COUNT(passes)}, .options = DEFAULT_PASS_OPTIONS};
    Journal journal = {.arena = in->arena, .rewrite_limit = -1};
    TRY(pipeline_run(&pipeline, in->model, &journal, err));
    Flops flops = estimate_flops(in->model, in->arena);
    json_int_t count = flops.count < (double)INT64_MAX ? (json_int_t)flops.count : INT64_MAX;
    put(in, "flops", json_pack("{s:I, s:b}", "count", count, "has_unknown_sizes", flops.is_partial));
    ModelCost cost = estimate_request(in->file, in->outputs, in->arena);
    put(in, "estimate", estimate_json(&cost));
    return ST_OK;
}

/* Quotes for a POSIX shell. Bytes that must not reach a terminal need the $'...' form. */
static void add_word(Buffer *line, const char *option, Str word)
{
    static const char harmless[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,=@";
    buffer_printf(line, " %s", option);
    if (word.size && strspn(str_copy(line->arena, word).data, harmless) == word.size) {
        buffer_add(line, word);
        return;
    }
    bool is_printable = str_equal(str_printable(line->arena, word), word);
    buffer_add(line, is_printable ? STR("'") : STR("$'"));
    for (size_t i = 0; i < word.size; i++) {
        char c = word.data[i];
        if (!is_printable && (!c || !strchr(harmless, c)))
            buffer_printf(line, "\\x%02x", (unsigned char)c);
        else
            buffer_add(line, c == '\'' ? STR("'\\''") : (Str){&c, 1});
    }
    buffer_add_char(line, '\'');
}

static void add_list(Buffer *line, const char *option, StrList names)
{
    Buffer list = {.arena = line->arena};
    for (size_t i = 0; i < names.count; i++) {
        if (i) buffer_add_char(&list, ',');
        /* A list that starts with @ would name a file, which a model must never get to do. */
        if (!i && str_starts_with(names.items[i], STR("@"))) buffer_add_char(&list, ',');
        buffer_add(&list, names.items[i]);
    }
    if (names.count) add_word(line, option, buffer_str(&list));
}

static void describe_command(const Inspection *in)
{
    const char *path = in->file->path;
    Format format = in->file->format;
    Buffer line = {.arena = in->arena};
    buffer_add(&line, STR("graphopt"));
    add_word(&line, path[0] == '-' && path[1] ? "./" : "", str_of(path));
    buffer_printf(&line, " -o optimized%s",
                  format_is_folder(format)                            ? ""
                  : format == FORMAT_META_GRAPH && in->has_signatures ? ".meta"
                                                                      : ".pb");
    add_list(&line, "--tags=", in->options->tags);
    if (in->options->signature) add_word(&line, "--signature=", str_of(in->options->signature));
    StrList outputs = {0};
    for (size_t i = 0; i < in->outputs.count && !in->has_signatures; i++)
        VEC_PUSH(in->arena, &outputs, port_text(in->arena, in->outputs.items[i]));
    add_list(&line, "--outputs=", outputs);
    add_list(&line, "--keep=", in->initializers);
    for (size_t i = 0; i < in->settings.count; i++)
        if (!memchr(in->settings.items[i].data, '@', in->settings.items[i].size))
            add_word(&line, "--set ", in->settings.items[i]);
    put(in, "command", json_str(buffer_str(&line)));
}

static void describe_advice(const Inspection *in)
{
    json_t *advice = json_array();
    if (in->file->format == FORMAT_SAVED_MODEL && !in->has_signatures) {
        static const char *const lines[] = {
            "It has no signature, so nothing says what it takes and gives. Export it again with one:",
            "  Keras:       model.export(\"served\")",
            ("  a tf.Module: tf.saved_model.save(module, \"served\", "
             "signatures=f.get_concrete_function(spec))"),
            "               where f is a tf.function, and spec the tf.TensorSpec of its input",
        };
        for (size_t i = 0; i < COUNT(lines); i++) json_array_append_new(advice, json_string(lines[i]));
    }
    put(in, "advice", advice);
}

Status inspect_model(ModelFile *file, const SourceOptions *options, json_t **document, Error *err)
{
    Inspection in = {file, options, file->model, &file->model->arena, .document = json_object()};
    *document = in.document;
    put(&in, "file", json_str(str_of(input_name(file->path))));
    put(&in, "format", json_string(format_name(file->format)));
    put(&in, "bytes", json_integer((json_int_t)file->size));
    put(&in, "producer", json_integer(in.model->producer));
    TRY(find_interface(&in, err));
    put(&in, "inputs", ports_json(&in, in.inputs));
    put(&in, "outputs", ports_json(&in, in.outputs));
    put(&in, "outputs_are_guessed", json_boolean(!in.has_signatures));
    describe_container(&in);
    describe_ops(&in);
    describe_parameters(&in);
    describe_loops(&in);
    describe_flags(&in);
    put(&in, "flops", json_null());
    put(&in, "estimate", json_null());
    if (describe_faults(&in)) {
        json_t *outputs = json_object_get(in.document, "outputs");
        TRY(describe_work(&in, err));
        for (size_t i = 0; i < in.outputs.count; i++) {
            Port port = in.outputs.items[i];
            if (port.index >= 0 && port_fact(port)->shape.rank != RANK_UNKNOWN)
                json_object_set_new(json_array_get(outputs, i), "shape", shape_json(port_fact(port)->shape));
        }
    }
    describe_advice(&in);
    describe_command(&in);
    return ST_OK;
}
