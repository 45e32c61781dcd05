#include "lib/flops.h"
#include "graph/ir/function.h"

#include "eval/infer.h"
#include "lib/census.h"
#include "ops/work.h"

Flops estimate_flops(Model *model, Arena *arena)
{
    Flops flops = {0};
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) {
        infer_facts(graphs.items[i]);
        FOR_EACH_NODE(node, graphs.items[i]) {
            if (!node->data_count || !dtype_rounds(node_output_type(node, 0)) || (node->flags & NODE_DEAD))
                continue;
            Work work = node_work(node, 1);
            flops.count += work.operations;
            flops.is_partial |= work.is_partial;
        }
    }
    return flops;
}
