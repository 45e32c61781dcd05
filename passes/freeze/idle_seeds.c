/* Keras advances the seed of a recurrent layer's dropout even when it serves, and nothing uses the result.
 * Dropping those writes is sound if what is read from the seeds reaches nothing but the same writes. */
#include "passes/freeze.h"

#include "graph/ir/function.h"

static bool is_seed(const Node *node)
{
    const Str mark = STR("seed_generator_state");
    Str name = node_is(node, OP_VarHandleOp) ? node_attr_string(node, "shared_name") : STR("");
    return name.size && memmem(name.data, name.size, mark.data, mark.size);
}

static bool is_seed_write(const Node *node)
{
    return node_is(node, OP_AssignVariableOp) && node->data_count == 2 && is_seed(node->inputs[0].source);
}

static bool functions_open_seeds(const Model *model)
{
    for (size_t i = 0; i < model->functions.count; i++) {
        NodeList nodes = model->functions.items[i]->body ? model->functions.items[i]->body->nodes
                                                         : model->functions.items[i]->carried;
        for (size_t k = 0; k < nodes.count; k++)
            if (is_seed(nodes.items[k])) return true;
    }
    return false;
}

/* Lists the seeds and all that depends on their values. False if anything could observe one. */
static bool find_seed_flow(const Graph *graph, Arena *arena, NodeList *reached)
{
    bool *seen = NEW_ARRAY(arena, bool, graph->id_limit);
    FOR_EACH_NODE(node, graph)
        if (is_seed(node)) VEC_PUSH(arena, reached, node);
    for (size_t i = 0; i < reached->count; i++) {
        const Node *node = reached->items[i];
        if (is_seed_write(node)) continue;
        bool is_read = node_is(node, OP_ReadVariableOp);
        if (node_is_named(node) || !(is_seed(node) || is_read || node_is_computation(node))) return false;
        FOR_EACH_USE(use, node) {
            if (edge_is_control(use) || seen[use->user->id]) continue;
            seen[use->user->id] = true;
            VEC_PUSH(arena, reached, use->user);
        }
    }
    return true;
}

bool freeze_drop_idle_seed_writes(Model *model, Journal *journal, Error *err)
{
    Arena scratch = {0};
    Rewriter rw = {.graph = model->graph, .journal = journal, .scratch = &scratch, .err = err};
    NodeList reached = {0};
    flow_update(rw.graph);
    journal_begin(journal, "freeze", NULL);
    int64_t before = journal->rewrites;
    bool is_idle = !functions_open_seeds(model) && find_seed_flow(rw.graph, &scratch, &reached);
    for (size_t i = 0; is_idle && i < reached.count; i++) {
        Node *node = reached.items[i];
        if (node_is_removed(node) || !is_seed_write(node)) continue;
        rewrite_replace(&rw, node, (NodeSpec){OP_NoOp, NO_PORTS, NO_ATTRS});
        rewrite_commit(&rw, "idle-seed", node);
    }
    arena_free(&scratch);
    return journal->rewrites > before;
}
