/* Counts nodes by op. */
#include "lib/census.h"
#include "graph/ir/function.h"

#include <stdlib.h>

#include "graph/ir/node.h"

static int compare_ops(const void *a, const void *b)
{
    return str_compare(((const OpCount *)a)->op, ((const OpCount *)b)->op);
}

typedef struct Counter {
    Arena *arena;
    Census census;
    Map places; /* from an op's name to the index of its entry in the census */
} Counter;

static void add(Counter *counter, const Op *op, size_t count)
{
    Census *census = &counter->census;
    census->nodes += count;
    if (op->code != OP_Const && op->code != OP_Placeholder) census->ops += count;
    size_t **place = (size_t **)map_slot(&counter->places, op->name);
    if (!*place) {
        *place = arena_copy(counter->arena, &census->op_counts.count, 1, sizeof(size_t));
        VEC_PUSH(counter->arena, &census->op_counts, (OpCount){.op = op->name});
    }
    census->op_counts.items[**place].count += count;
}

static void add_graph(Counter *counter, const Graph *graph)
{
    for (size_t i = 1; i < graph->op_counts.count; i++) {
        OpTally tally = graph->op_counts.items[i];
        if (tally.count == 0) continue;
        /* These stand for a function's signature, and are not nodes in the file. */
        bool is_boundary = graph->function && (tally.op->code == OP__Arg || tally.op->code == OP__Retval);
        if (!is_boundary) add(counter, tally.op, tally.count);
    }
    /* The graph tallies all other ops as one. */
    if (graph->op_counts.count == 0 || graph->op_counts.items[0].count == 0) return;
    FOR_EACH_NODE(node, graph)
        if (node->op->index == 0) add(counter, node->op, 1);
}

Census census_take(const Model *model, Arena *arena)
{
    Counter counter = {arena, {.functions = model->functions.count}, {.arena = arena}};
    Census *census = &counter.census;
    VEC_RESERVE(arena, &census->op_counts, 1);
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) add_graph(&counter, graphs.items[i]);
    qsort(census->op_counts.items, census->op_counts.count, sizeof(OpCount), compare_ops);
    return *census;
}
