#include "passes/weights/store.h"

#include "base/guard.h"
#include "graph/edit/rewriter.h"
#include "graph/flow/order.h"
#include "graph/ir/function.h"

#define STEP_NAME "weights"

WeightList weights_survey(Model *model, WeightEncoding encoding, NodeList *misfits, Arena *arena)
{
    WeightList weights = {0};
    Arena scratch = {0};
    GraphList graphs = graphs_of(model, arena);
    for (size_t i = 0; i < graphs.count; i++) {
        FOR_EACH_NODE(node, graphs.items[i]) {
            if (!is_worth_encoding(node, encoding)) continue;
            guard_progress(STEP_NAME);
            EncodedWeight weight = {.node = node, .floats = node_attr(node, "value", ATTR_TENSOR)};
            if (weights_encode(node_const_value(node), encoding, &weight.stored, &model->arena, &scratch))
                VEC_PUSH(arena, &weights, weight);
            else
                VEC_PUSH(arena, misfits, node);
            arena_reset(&scratch);
        }
    }
    arena_free(&scratch);
    return weights;
}

int64_t weight_stored_bytes(const EncodedWeight *weight)
{
    const StoredWeights *stored = &weight->stored;
    return tensor_bytes(stored->levels) + (stored->scale ? tensor_bytes(stored->scale) : 0) +
           (stored->offset ? tensor_bytes(stored->offset) : 0);
}

void weights_install(Model *model, WeightList weights, Journal *journal)
{
    journal_begin(journal, STEP_NAME, NULL);
    for (size_t i = 0; i < weights.count; i++) {
        Node *node = weights.items[i].node;
        size_t before = node->graph->node_count;
        stored_weights_install(node, weights.items[i].stored);
        journal->current->nodes_added += (int64_t)(node->graph->node_count - before);
        journal_count(journal, "store", node);
    }
    GraphList graphs = graphs_of(model, &model->arena);
    for (size_t i = 0; i < graphs.count; i++) graph_place_new_nodes(graphs.items[i]);
}

static void expand_in(Rewriter *rw, size_t kept_size)
{
    FOR_EACH_NODE(node, rw->graph) {
        StoredWeights stored;
        Node *last = stored_weights_find(node, &stored);
        if (!last || dtype_size(stored.levels->dtype) == kept_size) continue;
        rewrite_to_const(rw, last, stored_weights_expand(rw->graph->arena, stored));
        rewrite_commit(rw, "expand", last);
    }
}

void weights_expand(Model *model, size_t kept_size, Journal *journal)
{
    Arena scratch = {0};
    Error ignored;
    GraphList graphs = graphs_of(model, &scratch);
    journal_begin(journal, STEP_NAME, NULL);
    for (size_t i = 0; i < graphs.count; i++) {
        Rewriter rw = {.graph = graphs.items[i], .journal = journal, .scratch = &scratch, .err = &ignored};
        flow_update(rw.graph);
        expand_in(&rw, kept_size);
    }
    arena_free(&scratch);
}
