/* The guesses go by ops and by the names that TensorFlow's own libraries give. */
#include "lib/guess.h"

#include "base/checked.h"
#include "graph/calls/call.h"

static bool lies_in_helper_scope(Str name)
{
    static const char *const helpers[] = {"save", "gradients", "Initializer", "IsInitialized",
                                          "report_uninitialized_variables"};
    while (name.size) {
        Str scope = str_split(&name, '/');
        const char *suffix = scope.size ? memrchr(scope.data, '_', scope.size) : NULL;
        int32_t number = 0;
        if (suffix && str_to_index(str_drop(scope, (size_t)(suffix - scope.data) + 1), &number))
            scope.size = (size_t)(suffix - scope.data);
        for (size_t i = 0; name.size && i < COUNT(helpers); i++)
            if (str_is(scope, helpers[i])) return true;
    }
    return false;
}

static bool looks_like_output(const Node *node)
{
    if (!node->data_count || node->output_count == 0 || lies_in_helper_scope(node->name)) return false;
    if (!node->op->signature || node_call_kind(node) != CALL_NONE) return true;
    const Node *source = node->inputs[0].source;
    DType first = port_type(node_input(node, 0));
    bool reads_variable = dtype_is_ref(first) || (first == DT_RESOURCE && node->data_count == 1);
    bool is_pivot = node_is(node, OP_Identity) && node_is_switch(source);
    return !reads_variable && !is_pivot && !str_ends_with(node->op->name, STR("Summary")) &&
           (!node_is_control_flow(node) || node_is_merge(node));
}

NodeList guess_outputs(const Graph *graph, Arena *arena)
{
    NodeList likely = {0}, all = {0};
    FOR_EACH_NODE(node, graph) {
        if (node->use_count) continue;
        VEC_PUSH(arena, &all, node);
        if (looks_like_output(node)) VEC_PUSH(arena, &likely, node);
    }
    return likely.count ? likely : all;
}

const char *guess_serving_value(const Node *placeholder, Arena *arena)
{
    const char *name = str_copy(arena, placeholder->name).data;
    DType type = node_output_type(placeholder, 0);
    if (node_declared_shape(placeholder).rank > 0) return NULL;
    if (type == DT_BOOL && (strcasestr(name, "train") || strcasestr(name, "phase"))) return "false";
    if (dtype_is_integer(type) && strcasestr(name, "learning_phase")) return "0";
    if (dtype_is_float(type) && strcasestr(name, "keep_prob")) return "1";
    return NULL;
}
