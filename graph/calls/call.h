/* Nodes that call functions: directly, through PartitionedCall, or as If, Case or While. */
#ifndef GRAPHOPT_GRAPH_CALLS_CALL_H
#define GRAPHOPT_GRAPH_CALLS_CALL_H

#include "graph/ir/function.h"
#include "graph/ir/node.h"

typedef enum CallKind {
    CALL_NONE,
    CALL_DIRECT, /* the op is the function's name */
    CALL_PARTITIONED,
    CALL_IF,
    CALL_CASE,
    CALL_WHILE,
} CallKind;

/* Positions among the callees of an If and of a While. */
enum { IF_THEN = 0, IF_ELSE = 1, WHILE_COND = 0, WHILE_BODY = 1 };

typedef struct Call {
    Node *node;
    CallKind kind;
    int32_t first_argument; /* the data input that is argument 0: an If or a Case has its selector first */
    int32_t argument_count;
    Function **callees;
    size_t callee_count;
} Call;

/* The position of an _Arg or a _Retval in its function's signature. */
static inline int32_t parameter_index(const Node *node)
{
    return (int32_t)node_attr_int(node, "index");
}

CallKind node_call_kind(const Node *node);

/* The op's effect, or that of the functions that it calls. */
Effect node_effect(const Node *node);

/* False unless the node is a call, each callee has a body, and all counts and types agree. */
bool call_resolve(const Node *node, Arena *arena, Call *call);

/* Whether TensorFlow turns this If, Case or While into Switch and Merge nodes before it runs it. It is then
 * no longer one step: an output waits only for what its result depends on, a control edge from the node only
 * for the control results, and only the node's control inputs hold back all of it. */
bool call_is_lowered(const Node *node);

/* Whether a control edge from the node may miss an effect that one of its outputs follows, or run one that
 * none of them needs. */
bool call_splits_effects(const Node *node);

/* Whether the source of a data input need not have run when the node has. Grappler inlines calls and decided
 * branches, and then prunes what their bodies do not read. It also prunes the unused ports of an IdentityN.
 */
static inline bool node_may_skip_inputs(const Node *node)
{
    if (node_is(node, OP_IdentityN)) return node->data_count > 1;
    CallKind kind = node_call_kind(node);
    return kind == CALL_WHILE ? call_is_lowered(node) : kind != CALL_NONE;
}

/* Whether an edge may not order its two nodes as wholes, since it is a data edge of such a call. */
static inline bool edge_is_lowered(const Edge *edge)
{
    return !edge_is_control(edge) && (call_is_lowered(edge->source) || node_may_skip_inputs(edge->user));
}

/* Whether it is an argument of a lowered If or Case. If that is dead, the rest of the branch still runs. */
static inline bool edge_spares_user(const Edge *edge)
{
    return !edge_is_control(edge) && edge_index(edge) > 0 && call_is_lowered(edge->user) &&
           node_call_kind(edge->user) != CALL_WHILE;
}

static inline bool call_is_branch(const Call *call)
{
    return call->kind == CALL_IF || call->kind == CALL_CASE;
}

/* Whether the results of that callee are the call's outputs, as those of a loop's condition are not. */
static inline bool callee_gives_outputs(const Call *call, size_t callee)
{
    return call->kind != CALL_WHILE || callee == WHILE_BODY;
}

static inline Port call_argument(const Call *call, int32_t index)
{
    return node_input(call->node, call->first_argument + index);
}

/* The callee of an If or a Case that this selector picks; -1 if that is not known. */
int64_t call_chosen_branch(const Call *call, const Fact *selector);

/* Whether a tensor counts as true for an If or a While. False if that is not known. */
bool fact_truth(const Fact *fact, bool *truth);

/* The attribute that names the callees after one is replaced. NULL for a direct call. */
const Attr *call_attr_with_callee(const Call *call, size_t index, const Function *callee);

typedef void (*FunctionVisitor)(void *context, Function *function);

/* Both visit each library function that is named, in any way and as often as it is named. */
void attrs_visit_functions(const Model *model, AttrList attrs, FunctionVisitor visit, void *context);
void node_visit_functions(const Node *node, FunctionVisitor visit, void *context);

/* Adds a new node's references to the use counts. */
void node_count_function_uses(const Node *node);

/* Adds a copy under a fresh name. The nodes keep their names. It implements no interface. */
Function *function_clone(Function *original);

#endif
