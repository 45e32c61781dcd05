/* An export holds more variables than the model has: Keras lists each one up to three times, and an optimizer
 * adds its own. What the outputs read is the model. */
#include "lib/parameters.h"

#include "base/checked.h"
#include "graph/ir/node.h"
#include "lib/initializers.h"
#include "passes/freeze.h"

static void add_saturating(int64_t *total, int64_t amount)
{
    if (!checked_add(*total, max_i64(amount, 0), total)) *total = INT64_MAX;
}

int64_t parameters_in_constants(ConstantList constants, Arena *arena)
{
    int64_t total = 0;
    Map first_by_hash = {.arena = arena};
    for (size_t i = 0; i < constants.count; i++) {
        Constant *constant = &constants.items[i];
        const Tensor *value = constant->value;
        if (!dtype_rounds(value->dtype) && dtype_kind(value->dtype) != KIND_QUANTIZED) continue;
        if (constant->node->graph->function && value->stored > 1) {
            uint64_t hash = tensor_hash(value);
            void **slot = map_slot_copying(&first_by_hash, (Str){(const char *)&hash, sizeof hash});
            const Constant *first = *slot;
            if (!first) *slot = constant;
            if (first && first->node->graph != constant->node->graph && tensor_equal(first->value, value))
                continue;
        }
        add_saturating(&total, value->count);
    }
    return total;
}

static bool only_initializes_another(const Node *variable)
{
    const Edge *read = node_sole_use(variable);
    const Edge *write = read && node_is(read->user, OP_ReadVariableOp) ? node_sole_use(read->user) : NULL;
    return write && node_is(write->user, OP_AssignVariableOp);
}

int64_t parameters_in_variables(const Graph *graph, NodeList outputs, Arena *arena)
{
    const bool *is_needed = outputs.count ? find_ancestors(graph, outputs, arena) : NULL;
    int64_t total = 0;
    Map counted = {.arena = arena};
    FOR_EACH_NODE(node, graph) {
        if (!node_is_variable(node) || (is_needed ? !is_needed[node->id] : only_initializes_another(node)))
            continue;
        Str resource = node_resource_name(node);
        if (resource.size && map_get(&counted, resource)) continue;
        *map_slot(&counted, resource) = node;
        add_saturating(&total, shape_count(node_declared_shape(node)));
    }
    return total;
}
