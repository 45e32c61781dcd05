/* Counts nodes by op. */
#include "cli/census.h"

#include <stdlib.h>

#include "graph/node.h"

static int compare_ops(const void *a, const void *b)
{
    return str_compare(((const OpCount *)a)->op, ((const OpCount *)b)->op);
}

/* These stand for a function's signature, and are not nodes in the file. */
static bool is_boundary(const Node *node)
{
    return node->graph->function && (node_is(node, OP__Arg) || node_is(node, OP__Retval));
}

/* Where each op's entry is in the census, plus one. Known ops are found without hashing. */
typedef struct Places {
    uint32_t by_code[OP_CODE_COUNT];
    Map by_name;
} Places;

static uint32_t *place_of(Places *places, const Op *op)
{
    if (op->code != OP_UNKNOWN) return &places->by_code[op->code];
    void **place = map_slot(&places->by_name, op->name);
    if (!*place) *place = NEW(places->by_name.arena, uint32_t);
    return *place;
}

Census census_take(const Model *model, Arena *arena)
{
    Census census = {.functions = model->functions.count};
    VEC_RESERVE(arena, &census.op_counts, 1);
    Places places = {.by_name = {.arena = arena}};
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE(node, graphs.items[i]) {
            if (is_boundary(node)) continue;
            census.nodes++;
            census.ops += !node_is(node, OP_Const) && !node_is(node, OP_Placeholder);
            uint32_t *place = place_of(&places, node->op);
            if (!*place) {
                VEC_PUSH(arena, &census.op_counts, (OpCount){.op = node->op->name});
                *place = (uint32_t)census.op_counts.count;
            }
            census.op_counts.items[*place - 1].count++;
        }
    }
    qsort(census.op_counts.items, census.op_counts.count, sizeof(OpCount), compare_ops);
    return census;
}
