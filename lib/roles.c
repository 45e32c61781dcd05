/* Turns --outputs, --inputs, --keep, --set, --shape and --cut into edits and roles. */
#include "lib/roles.h"

#include "base/path.h"
#include "formats/narrow.h"
#include "formats/npy.h"
#include "formats/tensor_literal.h"
#include "graph/flow/flow.h"
#include "graph/ir/node.h"
#include "lib/suggest.h"
#include "lib/text_file.h"
#include "passes/bind.h"

#define FIELD(name) offsetof(RoleOptions, name)

const OptionGroup role_options = {
    .title = "Inputs and outputs",
    .size = sizeof(RoleOptions),
    .options =
        (const Option[]){
            {"outputs", OPTION_LIST, FIELD(outputs), "LIST",
             .help =
                 "tensors that the caller fetches, as NAME or NAME:PORT; by default the signatures' outputs, "
                 "else every node that nothing consumes"},
            {"inputs", OPTION_LIST, FIELD(inputs), "LIST",
             .help = "every tensor that the caller may feed; by default the signatures' inputs, else every "
                     "placeholder"},
            {"keep", OPTION_LIST, FIELD(keep), "LIST",
             .help = "nodes that the caller runs or needs by name, such as initializers"},
            {"set", OPTION_REPEATED, FIELD(set), "NAME=VALUE",
             .help = "pin an input to a value such as false, 0.5, [1,2] or @file.npy"},
            {"shape", OPTION_REPEATED, FIELD(shape), "NAME=DIMS",
             .help = "narrow an input's shape, as in image=-1,224,224,3"},
            {"cut", OPTION_FLAG, FIELD(cut),
             .help = "turn each of --inputs into a Placeholder, and drop what computed it"},
            {0},
        },
};

/* The work of roles_apply. */
typedef struct Binder {
    Graph *graph;
    Arena *arena;
    const RoleOptions *options;
    Journal *journal;
    Map pinned;       /* port_text of what --set names */
    Map placeholders; /* port_text of what --cut replaced, to the Port that stands for it */
    StrList *warnings;
    NodeList *bound;
    Error *err;
    Roles *roles;
} Binder;

Status find_port(const Graph *graph, Str name, Port *port, Error *err)
{
    bool spells_port;
    Str node_name = parse_input_name(name, &port->index, &spells_port);
    const Str *aliased = graph_find(graph, node_name) ? NULL : map_get(&graph->model->aliases, name);
    if (aliased) node_name = parse_input_name(*aliased, &port->index, &spells_port);
    port->node = graph_find(graph, node_name);
    if (!port->node || (port->node->flags & NODE_MISSING)) {
        Suggestion guess = {.typed = node_name};
        FOR_EACH_NODE(node, graph) suggestion_consider(&guess, node->name);
        StrList aliases = graph->model->aliases.keys;
        for (size_t i = 0; i < aliases.count; i++) suggestion_consider(&guess, aliases.items[i]);
        error_set(err, "no node is named '%.*s'", STR_ARG(node_name));
        suggestion_append(&guess, err);
        return ST_USAGE;
    }
    int32_t count = port->node->output_count;
    if (count == 0 && port->index == 0) port->index = CONTROL_PORT;
    if (port->index < (count == COUNT_UNKNOWN ? MAX_OUTPUTS : count)) return ST_OK;
    return fail(err, ST_USAGE, "'%.*s' (%.*s) has no output %d", STR_ARG(node_name),
                STR_ARG(port->node->op->name), port->index);
}

Str port_text(Arena *arena, Port port)
{
    if (port.index <= 0) return port.node->name;
    Buffer text = {.arena = arena};
    buffer_add(&text, port.node->name);
    buffer_printf(&text, ":%d", port.index);
    return buffer_str(&text);
}

Status split_assignment(Str text, Str *name, Str *value, Error *err)
{
    *value = text;
    *name = str_split(value, '=');
    if (name->size > 0 && name->size < text.size) return ST_OK;
    return fail(err, ST_USAGE, "expected NAME=VALUE, not '%.*s'", STR_ARG(text));
}

Status tensor_from_argument(Arena *arena, Str text, DType dtype, const Tensor **tensor, Error *err)
{
    if (!str_starts_with(text, STR("@"))) return tensor_literal_parse(arena, text, dtype, tensor, err);
    TRY(npy_load(arena, str_copy(arena, str_drop(text, 1)).data, tensor, err));
    return tensor_narrow(arena, tensor, dtype, err);
}

/* Finds a tensor that can take a value from outside. */
static Status find_input(const Binder *b, Str name, Port *port)
{
    TRY(find_port(b->graph, name, port, b->err));
    if (port->index == CONTROL_PORT) return fail(b->err, ST_USAGE, "'%.*s' is not a tensor", STR_ARG(name));
    if (node_is(port->node, OP_Placeholder) && !port->node->input_count) return ST_OK;

    bind_find_frames(b->graph);
    const Frame *frame = port->node->frame;
    if (!frame || !frame->parent) return ST_OK;
    return fail(b->err, ST_USAGE, "'%.*s' is inside the loop '%.*s', where nothing can be fed", STR_ARG(name),
                STR_ARG(frame->name));
}

static Status pin(Binder *b, Str assignment)
{
    Str name, text;
    Port port;
    TRY(split_assignment(assignment, &name, &text, b->err));
    TRY(find_input(b, name, &port));
    void **pinned = map_slot(&b->pinned, port_text(b->arena, port));
    if (*pinned) return fail(b->err, ST_USAGE, "'%.*s' is set twice", STR_ARG(name));
    *pinned = port.node;

    const Tensor *value;
    Status status = tensor_from_argument(b->arena, text, dtype_base(port_type(port)), &value, b->err);
    if (status != ST_OK) return error_wrap(b->err, status == ST_IO ? ST_IO : ST_USAGE, "%.*s", STR_ARG(name));
    if (value->dtype == DT_STRING && str_ends_with(text, STR(".npy")) && !str_starts_with(text, STR("@")) &&
        path_exists(str_copy(b->arena, text).data))
        VEC_PUSH(b->arena, b->warnings,
                 str_format(b->arena, "'%.*s' is set to the text \"%.*s\"; to read that file, write @%.*s",
                            STR_ARG(name), STR_ARG(text), STR_ARG(text)));
    if (node_is_placeholder(port.node)) VEC_PUSH(b->arena, b->bound, port.node);
    VEC_PUSH(b->arena, &b->roles->pins, (Pin){port_text(b->arena, port), value});
    return bind_value(port, value, b->journal, b->err);
}

/* "1,-1,3", with "?" for -1 and brackets allowed; nothing at all is a scalar. */
static Status parse_shape(Arena *arena, Str text, Shape *shape, Error *err)
{
    if (str_starts_with(text, STR("[")) && str_ends_with(text, STR("]")))
        text = (Str){text.data + 1, text.size - 2};
    StrList items = {0};
    split_items(arena, text, ',', &items);
    if (items.count > MAX_RANK) return fail(err, ST_USAGE, "a shape has at most %d dimensions", MAX_RANK);

    Dim dims[MAX_RANK];
    for (size_t i = 0; i < items.count; i++) {
        Str item = items.items[i];
        int32_t size = DIM_UNKNOWN;
        if (!str_is(item, "-1") && !str_is(item, "?") && !str_to_index(item, &size))
            return fail(err, ST_USAGE, "'%.*s' is neither a size nor -1", STR_ARG(item));
        dims[i] = size;
    }
    *shape = shape_make(arena, (int)items.count, dims);
    return ST_OK;
}

static Status narrow(Binder *b, Str assignment)
{
    Str name, text;
    Shape shape;
    Port port;
    TRY(split_assignment(assignment, &name, &text, b->err));
    TRY(parse_shape(b->arena, text, &shape, b->err));
    TRY(find_input(b, name, &port));
    const Port *placeholder = map_get(&b->placeholders, port_text(b->arena, port));
    VEC_PUSH(b->arena, b->bound, placeholder ? placeholder->node : port.node);
    return bind_shape(VEC_LAST(b->bound), shape, b->journal, b->err);
}

static Status cut(Binder *b, Port *input)
{
    Str name = port_text(b->arena, *input);
    void **placeholder = map_slot(&b->placeholders, name);
    if (!*placeholder) {
        *placeholder = NEW(b->arena, Port);
        TRY(bind_cut(*input, *placeholder, b->journal, b->err));
    }
    Port replacement = *(Port *)*placeholder;
    if (!port_equal(replacement, *input))
        VEC_PUSH(b->arena, b->warnings,
                 str_format(b->arena,
                            "'%.*s' shares its node with other tensors, so feed it as '%.*s' from now on",
                            STR_ARG(name), STR_ARG(replacement.node->name)));
    *input = replacement;
    return ST_OK;
}

/* Calls `step` on each item, and names the option if one fails. */
static Status for_each_item(Binder *b, const char *option, StrList items, Status (*step)(Binder *, Str))
{
    for (size_t i = 0; i < items.count; i++) {
        Status status = step(b, items.items[i]);
        if (status != ST_OK) return error_wrap(b->err, status, "%s", option);
    }
    return ST_OK;
}

/* Pinning wins over feeding, so that one list of inputs serves with and without --set. */
static Status find_inputs(Binder *b, PortList *inputs)
{
    for (size_t i = 0; i < b->options->inputs.count; i++) {
        Port port;
        TRY(find_input(b, b->options->inputs.items[i], &port));
        if (!map_get(&b->pinned, port_text(b->arena, port))) VEC_PUSH(b->arena, inputs, port);
    }
    if (b->options->inputs.count) return ST_OK;

    FOR_EACH_NODE(node, b->graph)
        if (node_is_placeholder(node)) VEC_PUSH(b->arena, inputs, port_of(node, 0));
    return ST_OK;
}

static Status mark_outputs(Binder *b, PortList *outputs)
{
    for (size_t i = 0; i < b->options->outputs.count; i++) {
        Port port;
        TRY(find_port(b->graph, b->options->outputs.items[i], &port, b->err));
        if (port.index == CONTROL_PORT)
            node_mark_target(port.node);
        else
            node_mark_fetched(port.node, port.index);
        VEC_PUSH(b->arena, outputs, port);
    }
    return ST_OK;
}

static void mark_whole(Node *node)
{
    node_mark_target(node);
    if (node->output_count != 0) node_mark_fetched(node, ALL_PORTS);
}

static Status mark_kept(Binder *b, NodeList *kept)
{
    for (size_t i = 0; i < b->options->keep.count; i++) {
        Port port;
        TRY(find_port(b->graph, b->options->keep.items[i], &port, b->err));
        mark_whole(port.node);
        VEC_PUSH(b->arena, kept, port.node);
    }
    return ST_OK;
}

static void mark_unconsumed(Binder *b, PortList *outputs)
{
    FOR_EACH_NODE(node, b->graph) {
        if (node->use_count) continue;
        node_mark_sink(node);
        if (node->output_count == 0)
            node_mark_target(node);
        else
            node_mark_fetched(node, ALL_PORTS);
        VEC_PUSH(b->arena, outputs, node->output_count ? port_of(node, 0) : control_of(node));
    }
}

static StrList port_texts(Arena *arena, PortList ports)
{
    StrList texts = {0};
    for (size_t i = 0; i < ports.count; i++) VEC_PUSH(arena, &texts, port_text(arena, ports.items[i]));
    return texts;
}

Status roles_apply(Model *model, const RoleOptions *options, Journal *journal, Roles *roles, Error *err)
{
    Arena *arena = &model->arena;
    Binder b = {model->graph,     arena,         options, journal, {.arena = arena}, {.arena = arena},
                &roles->warnings, &roles->bound, err,     roles};
    *roles = (Roles){.outputs_are_guessed = !options->outputs.count};
    if (options->cut && !options->inputs.count) return fail(err, ST_USAGE, "--cut needs --inputs");

    /* Outputs come first: pinning and cutting leave nodes that nothing consumes, and those are no outputs. */
    if (roles->outputs_are_guessed) mark_unconsumed(&b, &roles->outputs);
    Status status = mark_outputs(&b, &roles->outputs);
    if (status != ST_OK) return error_wrap(err, status, "--outputs");
    status = mark_kept(&b, &roles->kept);
    if (status != ST_OK) return error_wrap(err, status, "--keep");

    TRY(for_each_item(&b, "--set", options->set, pin));
    status = find_inputs(&b, &roles->inputs);
    roles->input_names = port_texts(arena, roles->inputs);
    roles->output_names = port_texts(arena, roles->outputs);
    for (size_t i = 0; options->cut && status == ST_OK && i < roles->inputs.count; i++)
        status = cut(&b, &roles->inputs.items[i]);
    if (status != ST_OK) return error_wrap(err, status, "--inputs");
    TRY(for_each_item(&b, "--shape", options->shape, narrow));
    for (size_t i = 0; i < roles->inputs.count; i++)
        node_mark_fed(roles->inputs.items[i].node, roles->inputs.items[i].index);
    return ST_OK;
}
