#include "graph/calls/duties.h"

#include "graph/calls/call_attrs.h"
#include "graph/calls/library.h"

unsigned call_duties(const Call *call)
{
    return graph_duties(call->node->graph) | (call_asks_for_compiler(call) ? DUTY_COMPILES : 0);
}

/* The gradient of a While takes any argument that is also a result for one that never changes, even if it is
 * the result of another variable. The Identity in between is what tells them apart. */
static bool shields_result(const Node *node)
{
    if (!node_is(node, OP_Identity)) return false;
    FOR_EACH_USE(use, node)
        if (node_is(use->user, OP__Retval)) return true;
    return false;
}

bool node_steers_gradient(const Node *node)
{
    if (!(graph_duties(node->graph) & DUTY_GRADIENTS)) return false;
    return node_is(node, OP_StopGradient) || node_is(node, OP_PreventGradient) ||
           attrs_find(node->attrs, STR("_gradient_op_type")) || shields_result(node);
}

typedef struct Roots {
    Arena *arena;
    FunctionList functions;
} Roots;

static void add_root(void *context, Function *function)
{
    Roots *roots = context;
    VEC_PUSH(roots->arena, &roots->functions, function);
}

static void add_compiled_by_nodes(Roots *roots, NodeList nodes)
{
    for (size_t i = 0; i < nodes.count; i++) {
        const Node *node = nodes.items[i];
        size_t before = roots->functions.count;
        if (!node_is_removed(node)) node_visit_functions(node, add_root, roots);
        if (roots->functions.count > before && !node_asks_for_compiler(node)) roots->functions.count = before;
    }
}

void update_duties(Model *model, Arena *scratch)
{
    Roots compiled = {.arena = scratch}, differentiated = {.arena = scratch};
    add_compiled_by_nodes(&compiled, model->graph->nodes);
    for (size_t i = 0; i < model->functions.count; i++) {
        Function *function = model->functions.items[i];
        add_compiled_by_nodes(&compiled, function_nodes(function));
        if (function_asks_for_compiler(function)) add_root(&compiled, function);
        if (function->keeps_gradient) add_root(&differentiated, function);
    }
    const bool *compiles = library_reach(model, compiled.functions, scratch);
    const bool *has_gradient = library_reach(model, differentiated.functions, scratch);
    for (size_t i = 0; i < model->functions.count; i++) {
        Function *function = model->functions.items[i];
        unsigned duties = (compiles[i] ? DUTY_COMPILES : 0) | (has_gradient[i] ? DUTY_GRADIENTS : 0);
        if (duties != function->duties && function->body) graph_invalidate(function->body);
        function->duties = duties;
    }
}
