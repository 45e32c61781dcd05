#include "passes/bind.h"

#include "eval/infer.h"

typedef struct Binding {
    Arena scratch;
    Rewriter rw;
} Binding;

void bind_find_frames(Graph *graph)
{
    if (!graph->flow) flow_update(graph);
}

static Status begin(Binding *binding, Port port, Journal *journal, Error *err)
{
    Node *node = port.node;
    *binding =
        (Binding){.rw = {.graph = node->graph, .journal = journal, .scratch = &binding->scratch, .err = err}};
    bind_find_frames(node->graph);
    if (port.index < 0 || (node->output_count != COUNT_UNKNOWN && port.index >= node->output_count))
        return fail(err, ST_USAGE, "'%.*s' has no such output", STR_ARG(node->name));
    if (node->frame->parent) return fail(err, ST_USAGE, "'%.*s' is inside a loop", STR_ARG(node->name));
    journal_begin(journal, "bind", NULL);
    return ST_OK;
}

/* Roles may not be marked yet, so what the edit orphans is left for the pipeline to prune. */
static Status end(Binding *binding, const char *rule, const Node *node)
{
    binding->rw.orphans.count = 0;
    rewrite_commit(&binding->rw, rule, node);
    arena_free(&binding->scratch);
    return binding->rw.status;
}

/* Puts a node without inputs in the tensor's place, under the same name if that names nothing else. Like a
 * feed, it is always live and needs nothing. */
static Port substitute(Rewriter *rw, Port port, const char *hint, NodeSpec spec)
{
    Node *node = port.node;
    bool has_other_uses = port.index != 0 || !node_uses_only_first_output(node);
    if (has_other_uses) {
        Port source = port_of(build_node(rw, node, hint, spec), 0);
        rewrite_redirect(rw, port, source);
        return source;
    }
    while (node_has_controls(node)) rewrite_drop_input(rw, node, node->input_count - 1);
    rewrite_overwrite(rw, node, spec);
    return port;
}

static Status check_fits(Node *node, Shape shape, Shape *narrowed, Error *err)
{
    Arena *arena = node->graph->arena;
    Shape declared = node_is_placeholder(node) ? node_declared_shape(node) : SHAPE_UNKNOWN;
    if (shape_unify(arena, declared, shape, narrowed)) return ST_OK;
    return fail(err, ST_USAGE, "'%.*s' has the shape %s, which %s does not fit", STR_ARG(node->name),
                shape_text(arena, declared), shape_text(arena, shape));
}

Status bind_value(Port port, const Tensor *value, Journal *journal, Error *err)
{
    Binding binding;
    Shape shape;
    TRY(begin(&binding, port, journal, err));
    TRY(check_fits(port.node, value->shape, &shape, err));
    DType type = port_type(port);
    if (type != DT_INVALID && dtype_base(type) != value->dtype)
        return fail(err, ST_USAGE, "'%.*s' is %s, not %s", STR_ARG(port.node->name), dtype_name(type),
                    dtype_name(value->dtype));
    const Attr *attr = attr_of_tensor(port.node->graph->arena, "value", value);
    substitute(&binding.rw, port, "set", (NodeSpec){OP_Const, NO_PORTS, ATTRS(attr)});
    return end(&binding, "set", port.node);
}

Status bind_cut(Port port, Port *placeholder, Journal *journal, Error *err)
{
    Node *node = port.node;
    *placeholder = port;
    if (node_is(node, OP_Placeholder) && node->input_count == 0) return ST_OK;
    Binding binding;
    TRY(begin(&binding, port, journal, err));
    DType type = port_type_by_use(port);
    if (type == DT_INVALID)
        return fail(err, ST_USAGE, "the type of '%.*s' is not known", STR_ARG(node->name));

    /* The shape that TensorFlow would have demanded of a feed, which earlier cuts do not change. */
    if (!node_is_placeholder(node) && !node->graph->facts_version) infer_facts(node->graph);
    Shape shape = node_is_placeholder(node) ? node_declared_shape(node) : port_fact(port)->shape;
    Arena *arena = node->graph->arena;
    AttrList attrs = ATTRS(attr_of_type(arena, "dtype", type), attr_of_shape(arena, "shape", shape));
    *placeholder = substitute(&binding.rw, port, "cut", (NodeSpec){OP_Placeholder, NO_PORTS, attrs});
    return end(&binding, "cut", node);
}

Status bind_shape(Node *placeholder, Shape shape, Journal *journal, Error *err)
{
    if (!node_is_placeholder(placeholder))
        return fail(err, ST_USAGE, "'%.*s' is no placeholder; --cut makes it one",
                    STR_ARG(placeholder->name));
    Binding binding;
    Shape narrowed;
    TRY(begin(&binding, port_of(placeholder, 0), journal, err));
    TRY(check_fits(placeholder, shape, &narrowed, err));
    if (shape_identical(narrowed, node_declared_shape(placeholder))) return ST_OK;
    rewrite_set_attr(&binding.rw, placeholder, attr_of_shape(placeholder->graph->arena, "shape", narrowed));
    rewrite_drop_attr(&binding.rw, placeholder, STR("_output_shapes"));
    return end(&binding, "shape", placeholder);
}

Function *bind_arguments_of_copy(Function *original, const ArgumentBinding *bindings, Journal *journal)
{
    Function *function = function_clone(original);
    Arena *arena = function->body->arena;
    size_t count = function->args.count;
    Error ignored;
    Binding binding = {
        .rw = {.graph = function->body, .journal = journal, .scratch = &binding.scratch, .err = &ignored}};
    flow_update(function->body);
    journal_begin(journal, "bind", NULL);
    Node **arguments = (Node **)arena_copy(arena, (void *)function->args.items, count, sizeof(Node *));
    bool *is_pinned = NEW_ARRAY(arena, bool, count);
    for (size_t i = 0; i < count; i++) {
        is_pinned[i] = bindings[i].value;
        if (bindings[i].shape) function_narrow_argument(function, i, *bindings[i].shape);
    }
    function_detach_arguments(function, is_pinned);
    for (size_t i = 0; i < count; i++)
        if (is_pinned[i])
            rewrite_overwrite(
                &binding.rw, arguments[i],
                (NodeSpec){OP_Const, NO_PORTS, ATTRS(attr_of_tensor(arena, "value", bindings[i].value))});
    function_update_signature(function);
    end(&binding, "signature", NULL);
    return function;
}
