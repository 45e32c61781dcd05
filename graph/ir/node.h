/* Questions about one node: its op, attributes, types, role, effect and facts. */
#ifndef GRAPHOPT_GRAPH_IR_NODE_H
#define GRAPHOPT_GRAPH_IR_NODE_H

#include "graph/ir/graph.h"

static inline bool node_is(const Node *node, OpCode code)
{
    return node->op->code == code;
}

static inline bool node_has_trait(const Node *node, Trait trait)
{
    return node->op->def->traits & trait;
}

static inline bool node_is_removed(const Node *node)
{
    return node->flags & NODE_REMOVED;
}

static inline bool node_has_controls(const Node *node)
{
    return node->input_count > node->data_count;
}

static inline bool node_is_variable(const Node *node)
{
    return node_is(node, OP_Variable) || node_is(node, OP_VariableV2) || node_is(node, OP_VarHandleOp);
}

static inline bool node_is_stack(const Node *node)
{
    return node_is(node, OP_Stack) || node_is(node, OP_StackV2);
}

/* Control flow. Each includes the op's Ref form. */

enum { FLOW_NONE, FLOW_SWITCH, FLOW_MERGE, FLOW_ENTER, FLOW_EXIT, FLOW_NEXT_ITERATION, FLOW_OTHER };
extern const uint8_t flow_kinds[OP_CODE_COUNT];

static inline bool node_is_switch(const Node *node)
{
    return flow_kinds[node->op->code] == FLOW_SWITCH;
}

static inline bool node_is_merge(const Node *node)
{
    return flow_kinds[node->op->code] == FLOW_MERGE;
}

static inline bool node_is_enter(const Node *node)
{
    return flow_kinds[node->op->code] == FLOW_ENTER;
}

static inline bool node_is_exit(const Node *node)
{
    return flow_kinds[node->op->code] == FLOW_EXIT;
}

static inline bool node_is_next_iteration(const Node *node)
{
    return flow_kinds[node->op->code] == FLOW_NEXT_ITERATION;
}

static inline bool node_ignores_deadness(const Node *node)
{
    return node_is_merge(node) || node_is(node, OP_ControlTrigger);
}

static inline bool edge_is_back_edge(const Edge *edge)
{
    return node_is_merge(edge->user) && node_is_next_iteration(edge->source);
}

/* Any of the above, LoopCond or ControlTrigger. These are pure, but none is an ordinary computation. */
static inline bool node_is_control_flow(const Node *node)
{
    return flow_kinds[node->op->code] != FLOW_NONE;
}

bool node_is_constant_enter(const Node *node);
bool node_is_loop_merge(const Node *node);
bool node_is_placeholder(const Node *node); /* with or without a default */

/* Attributes. Each getter falls back on the signature's default, and then on zero or empty. */

const Attr *node_default_attr(const Node *node, Str name);

/* NULL if there is no default either. */
static inline const Attr *node_find_attr(const Node *node, Str name)
{
    const Attr *attr = attrs_find(node->attrs, name);
    return attr ? attr : node_default_attr(node, name);
}

/* A single value, or NULL. */
static inline const Attr *node_attr(const Node *node, const char *name, AttrKind kind)
{
    const Attr *attr = node_find_attr(node, str_of(name));
    return attr && attr->kind == kind && !attr->is_list ? attr : NULL;
}

const Attr *node_attr_list(const Node *node, const char *name, AttrKind kind); /* never NULL */
int64_t node_attr_int(const Node *node, const char *name);
float node_attr_float(const Node *node, const char *name);
bool node_attr_bool(const Node *node, const char *name);
DType node_attr_type(const Node *node, const char *name);
Str node_attr_string(const Node *node, const char *name);
Shape node_attr_shape(const Node *node, const char *name); /* unknown if it is missing */

/* Marks a PlaceholderWithDefault as a veil, which hides its input from TensorFlow and must stay. */
#define HIDES_SHAPE "_hides_shape"

static inline bool node_hides_shape(const Node *node)
{
    return node_is(node, OP_PlaceholderWithDefault) && node_attr_bool(node, HIDES_SHAPE);
}

/* Marks a Merge of one input as a barrier, through which Grappler follows no path. It must stay too. */
#define HIDES_PATH "_hides_path"

static inline bool node_is_barrier(const Node *node)
{
    return node_is(node, OP_Merge) && node->data_count == 1 && node_attr_bool(node, HIDES_PATH);
}

/* The value that a Const holds, whether or not it may be fed; else NULL. */
const Tensor *node_const_value(const Node *node);

/* The `shape` of a placeholder or variable, minding that old producers wrote unknown as empty. */
Shape node_declared_shape(const Node *node);

/* The name under which TensorFlow keeps the node's resource. Empty if it is made anew each time. */
Str node_resource_name(const Node *node);

/* Same op, and equal attributes once defaults are filled in. Shape and placement hints do not count. */
bool node_same_operation(const Node *a, const Node *b);

/* Types, as the signature and the attributes give them. They may be ref types, or DT_INVALID. */

int32_t node_arg_size(const Node *node, const ArgSignature *arg); /* tensors in it, or COUNT_UNKNOWN */
int32_t node_count_args(const Node *node, const ArgSignature *args, size_t count);
DType node_input_type(const Node *node, int32_t index);
DType node_output_type(const Node *node, int32_t index);

static inline DType port_type(Port port)
{
    return node_output_type(port.node, port.index);
}

/* The plain type of a tensor, which for an unknown op shows in what its users expect; or DT_INVALID. */
DType port_type_by_use(Port port);

/* ST_INVALID if the count or types of inputs, or the kinds of attributes, contradict the signature.
 * ST_DECLINED for an attribute that graphopt cannot interpret. */
Status node_check_signature(const Node *node, Error *err);

/* Whether the op is known and that check passes. */
bool node_is_well_typed(Node *node);

/* Whether TensorFlow has no CPU kernel for one of its types. Such a node does no harm in a function that is
 * never called, but a session refuses a graph that holds it. */
bool node_lacks_kernel(const Node *node);

/* Roles. A node that has one keeps its name, and the ports that the role names keep their meaning. */

enum { ALL_PORTS = -2 };

void node_mark_fetched(Node *node, int32_t port); /* or ALL_PORTS */
void node_mark_fed(Node *node, int32_t port);
void node_mark_target(Node *node);
void node_mark_sink(Node *node);

/* Takes back that the port is fetched, or fed. A node that is left with no use to the caller has no role. */
void node_unmark_fetched(Node *node, int32_t port);
void node_unmark_fed(Node *node, int32_t port);

static inline uint64_t port_bit(int32_t index)
{
    return index < 0 ? 0 : (uint64_t)1 << (index < 63 ? index : 63);
}

static inline bool node_is_named(const Node *node)
{
    return node->role != NULL;
}

static inline bool node_is_sink(const Node *node)
{
    return node->role && node->role->is_sink;
}

static inline bool node_is_fed(const Node *node)
{
    return node->role && node->role->fed;
}

static inline bool port_is_fed(Port port)
{
    return port.node->role && (port.node->role->fed & port_bit(port.index));
}

static inline bool port_is_named(Port port)
{
    const Role *role = port.node->role;
    return role && ((role->fed | role->fetched) & port_bit(port.index));
}

/* Uses. */

bool port_is_used(Port port); /* by an edge or by the caller */
bool node_uses_only_first_output(const Node *node);

/* The one edge that uses the node, if there is no other and the caller does not name it; else NULL. */
static inline Edge *node_sole_use(const Node *node)
{
    return node->use_count == 1 && !node->role ? node->uses : NULL;
}

/* Facts. They stay true through sound rewrites, so they may be dated but never wrong. */

extern const Fact unknown_fact;

/* Never NULL. */
static inline const Fact *port_fact(Port port)
{
    const Node *node = port.node;
    return node->facts && port.index >= 0 && port.index < node->output_count ? &node->facts[port.index]
                                                                             : &unknown_fact;
}

static inline const Fact *input_fact(const Node *node, int32_t index)
{
    return port_fact(node_input(node, index));
}

static inline bool port_is_dead(Port port)
{
    return !port_is_fed(port) && ((port.node->flags & NODE_DEAD) || port_fact(port)->dead);
}

/* The value of a tensor if that is known exactly; else NULL. It lasts only as long as the facts do. */
const Tensor *port_value(Port port);

#endif
