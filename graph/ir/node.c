#include "graph/ir/node.h"

#include "graph/ir/model.h"

/* The last producer that wrote an unknown shape as an empty one. */
enum { LAST_PRODUCER_WITHOUT_SCALAR_SHAPES = 21 };

const uint8_t flow_kinds[OP_CODE_COUNT] = {
    [OP_Switch] = FLOW_SWITCH,
    [OP_RefSwitch] = FLOW_SWITCH,
    [OP__SwitchN] = FLOW_SWITCH,
    [OP_Merge] = FLOW_MERGE,
    [OP_RefMerge] = FLOW_MERGE,
    [OP_Enter] = FLOW_ENTER,
    [OP_RefEnter] = FLOW_ENTER,
    [OP_Exit] = FLOW_EXIT,
    [OP_RefExit] = FLOW_EXIT,
    [OP_NextIteration] = FLOW_NEXT_ITERATION,
    [OP_RefNextIteration] = FLOW_NEXT_ITERATION,
    [OP_LoopCond] = FLOW_OTHER,
    [OP_ControlTrigger] = FLOW_OTHER,
};

bool node_is_constant_enter(const Node *node)
{
    const Attr *constant = node_is_enter(node) ? node_attr(node, "is_constant", ATTR_BOOL) : NULL;
    return constant && constant->bools[0];
}

bool node_is_loop_merge(const Node *node)
{
    if (!node_is_merge(node)) return false;
    FOR_EACH_INPUT(edge, node)
        if (node_is_next_iteration(edge->source)) return true;
    return false;
}

bool node_is_placeholder(const Node *node)
{
    return node_is(node, OP_Placeholder) || node_is(node, OP_PlaceholderV2) ||
           node_is(node, OP_PlaceholderWithDefault);
}

const Attr *node_default_attr(const Node *node, Str name)
{
    const AttrSignature *declared = signature_find_attr(node->op->signature, name);
    return declared ? declared->default_value : NULL;
}

const Attr *node_attr_list(const Node *node, const char *name, AttrKind kind)
{
    static const Attr empty = {.kind = ATTR_EMPTY_LIST, .is_list = true};
    const Attr *attr = node_find_attr(node, str_of(name));
    return attr && attr->kind == kind && attr->is_list ? attr : &empty;
}

int64_t node_attr_int(const Node *node, const char *name)
{
    const Attr *attr = node_attr(node, name, ATTR_INT);
    return attr ? attr->ints[0] : 0;
}

float node_attr_float(const Node *node, const char *name)
{
    const Attr *attr = node_attr(node, name, ATTR_FLOAT);
    return attr ? attr->floats[0] : 0;
}

bool node_attr_bool(const Node *node, const char *name)
{
    const Attr *attr = node_attr(node, name, ATTR_BOOL);
    return attr && attr->bools[0];
}

DType node_attr_type(const Node *node, const char *name)
{
    const Attr *attr = node_attr(node, name, ATTR_TYPE);
    return attr ? attr->types[0] : DT_INVALID;
}

Str node_attr_string(const Node *node, const char *name)
{
    const Attr *attr = node_attr(node, name, ATTR_STRING);
    return attr ? attr->strings[0] : STR("");
}

Shape node_attr_shape(const Node *node, const char *name)
{
    const Attr *attr = node_attr(node, name, ATTR_SHAPE);
    return attr ? attr->shapes[0] : SHAPE_UNKNOWN;
}

const Tensor *node_const_value(const Node *node)
{
    const Attr *attr = node_is(node, OP_Const) ? node_attr(node, "value", ATTR_TENSOR) : NULL;
    return attr ? attr->tensors[0] : NULL;
}

Shape node_declared_shape(const Node *node)
{
    Shape shape = node_attr_shape(node, "shape");
    bool old_producer = node->graph->model->producer <= LAST_PRODUCER_WITHOUT_SCALAR_SHAPES;
    bool ambiguous = node_is(node, OP_Variable) || (node_is(node, OP_Placeholder) && old_producer);
    return shape.rank == 0 && ambiguous ? SHAPE_UNKNOWN : shape;
}

Str node_resource_name(const Node *node)
{
    /* TensorFlow 2 gives this name to every resource that is not to be shared. */
    Str shared = node_attr_string(node, "shared_name");
    if (str_is(shared, "cd2c89b7-88b7-44c8-ad83-06c2a9158347")) return STR("");
    return shared.size ? shared : node->name;
}

static bool attrs_included(const Node *node, const Node *in)
{
    for (size_t i = 0; i < node->attrs.count; i++) {
        const Attr *attr = node->attrs.items[i];
        if (str_is(attr->name, "_output_shapes") || str_is(attr->name, "_class")) continue;
        const Attr *other = node_find_attr(in, attr->name);
        if (!other || !attr_equal(attr, other)) return false;
    }
    return true;
}

bool node_same_operation(const Node *a, const Node *b)
{
    if (a->op != b->op && (a->graph->model == b->graph->model || !str_equal(a->op->name, b->op->name)))
        return false;
    if (a->attrs.items == b->attrs.items && a->attrs.count == b->attrs.count) return true;
    return attrs_included(a, b) && attrs_included(b, a);
}

static Role *editable_role(Node *node)
{
    if (!node->role) node->role = NEW(node->graph->arena, Role);
    node->graph->version++;
    return (Role *)node->role;
}

void node_mark_fetched(Node *node, int32_t port)
{
    editable_role(node)->fetched |= port == ALL_PORTS ? UINT64_MAX : port_bit(port);
}

void node_mark_fed(Node *node, int32_t port)
{
    editable_role(node)->fed |= port == ALL_PORTS ? UINT64_MAX : port_bit(port);
}

static void unmark(Node *node, uint64_t *ports, int32_t port)
{
    if (port_bit(port) != port_bit(port + 1)) *ports &= ~port_bit(port); /* unless it shares its bit */
    if (!node->role->fetched && !node->role->fed && !node->role->is_target) node->role = NULL;
}

void node_unmark_fetched(Node *node, int32_t port)
{
    unmark(node, &editable_role(node)->fetched, port);
}

void node_unmark_fed(Node *node, int32_t port)
{
    unmark(node, &editable_role(node)->fed, port);
}

void node_mark_target(Node *node)
{
    editable_role(node)->is_target = true;
}

void node_mark_sink(Node *node)
{
    editable_role(node)->is_sink = true;
}

bool port_is_used(Port port)
{
    FOR_EACH_USE(use, port.node)
        if (use->port == port.index) return true;
    return port_is_named(port);
}

bool node_uses_only_first_output(const Node *node)
{
    if (node->output_count == 1) return true;
    FOR_EACH_USE(use, node)
        if (use->port > 0) return false;
    return !node->role || (node->role->fetched | node->role->fed) <= port_bit(0);
}

const Fact unknown_fact = {.shape = {RANK_UNKNOWN, NULL}};

const Tensor *port_value(Port port)
{
    const Fact *fact = port_fact(port);
    if (fact->value) return fact->approximate ? NULL : fact->value;
    return port.node->facts || port_is_fed(port) ? NULL : node_const_value(port.node);
}
