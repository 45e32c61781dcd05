/* Tells by their structure that two predicates are equal. Above all it recognizes the copy of a loop's first
 * test that guards hoisted work, which would else look like an unrelated condition that may kill the body. */
#include "graph/flow/flow_internal.h"

/* Bounds the comparisons, and with them the recursion. */
enum { MAX_STEPS = 64 };

typedef struct Comparison {
    const Frame *frame; /* whose variables have their start values; or NULL */
    int steps_left;
} Comparison;

/* Follows a loop variable to its start value, and a constant Enter to its input. */
static Port on_first_iteration(const Frame *frame, Port port)
{
    port = port_origin(port);
    if (!frame || port.node->frame != frame || port.index != 0 || !node_is_loop_merge(port.node)) return port;
    FOR_EACH_DATA_INPUT(edge, port.node)
        if (node_is_enter(edge->source) && edge->source->data_count == 1)
            return port_origin(node_input(edge->source, 0));
    return port;
}

bool port_is_plain_value(Port port)
{
    return !port_is_fed(port) && !node_is_removed(port.node) && node_is_computation(port.node);
}

static bool same_value(Comparison *comparison, Port inner, Port outer)
{
    if (--comparison->steps_left < 0) return false;
    inner = on_first_iteration(comparison->frame, inner);
    outer = port_origin(outer);
    if (port_equal(inner, outer)) return !(inner.node->flags & NODE_MUTABLE);
    if (inner.index != outer.index || !port_is_plain_value(inner) || !port_is_plain_value(outer))
        return false;
    if (inner.node->data_count != outer.node->data_count || !node_same_operation(inner.node, outer.node))
        return false;
    for (int32_t i = 0; i < inner.node->data_count; i++)
        if (!same_value(comparison, node_input(inner.node, i), node_input(outer.node, i))) return false;
    return true;
}

bool ports_have_same_value(Port a, Port b)
{
    Comparison comparison = {NULL, MAX_STEPS};
    return a.index != CONTROL_PORT && b.index != CONTROL_PORT && same_value(&comparison, a, b);
}

static bool is_conjunction(Port port)
{
    return node_is(port.node, OP_LogicalAnd) && port.node->data_count == 2 && port_is_plain_value(port);
}

/* Folding may have simplified either conjunction since the copy was made. */
static bool implies(Comparison *comparison, Port inner, Port outer)
{
    if (--comparison->steps_left < 0) return false;
    inner = on_first_iteration(comparison->frame, inner);
    outer = port_origin(outer);
    if (is_conjunction(outer)) {
        for (int32_t i = 0; i < 2; i++) {
            Port term = port_origin(node_input(outer.node, i));
            const Tensor *value = port_is_plain_value(term) ? node_const_value(term.node) : NULL;
            bool is_true = value && value->dtype == DT_BOOL && value->count == 1 && tensor_int(value, 0);
            if (!is_true && !implies(comparison, inner, term)) return false;
        }
        return true;
    }
    if (!is_conjunction(inner)) return same_value(comparison, inner, outer);
    return implies(comparison, node_input(inner.node, 0), outer) ||
           implies(comparison, node_input(inner.node, 1), outer);
}

bool follows_from_first_test(const Frame *frame, Port test)
{
    const Node *cond = frame->loop_cond;
    Comparison comparison = {frame, MAX_STEPS};
    return cond && cond->data_count == 1 && test.index != CONTROL_PORT && test.node->frame != frame &&
           implies(&comparison, node_input(cond, 0), test);
}
