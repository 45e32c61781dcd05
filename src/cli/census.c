/* Counts nodes by op. */
#include "cli/census.h"

#include <stdlib.h>

#include "graph/function.h"
#include "graph/node.h"

GraphList graphs_of(const Model *model, Arena *arena)
{
    GraphList graphs = {0};
    VEC_PUSH(arena, &graphs, model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        if (model->functions.items[i]->body) VEC_PUSH(arena, &graphs, model->functions.items[i]->body);
    return graphs;
}

static int compare_ops(const void *a, const void *b)
{
    return str_compare(((const OpCount *)a)->op, ((const OpCount *)b)->op);
}

/* These stand for a function's signature, and are not nodes in the file. */
static bool is_boundary(const Node *node)
{
    return node->graph->function && (node_is(node, OP__Arg) || node_is(node, OP__Retval));
}

Census census_take(const Model *model, Arena *arena)
{
    Census census = {.functions = model->functions.count};
    Map counts = {.arena = arena};
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE(node, graphs.items[i]) {
            if (is_boundary(node)) continue;
            census.nodes++;
            census.ops += !node_is(node, OP_Const) && !node_is(node, OP_Placeholder);
            void **count = map_slot(&counts, node->op->name);
            if (!*count) {
                *count = NEW(arena, size_t);
                VEC_PUSH(arena, &census.op_counts, (OpCount){.op = node->op->name});
            }
            ++*(size_t *)*count;
        }
    }
    for (size_t i = 0; i < census.op_counts.count; i++)
        census.op_counts.items[i].count = *(size_t *)map_get(&counts, census.op_counts.items[i].op);
    if (census.nodes) qsort(census.op_counts.items, census.op_counts.count, sizeof(OpCount), compare_ops);
    return census;
}
