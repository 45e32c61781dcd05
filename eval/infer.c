/* Every node starts as dead, and one sweep in order brings to life what can be live. What a back edge then
 * changes is followed through a queue. A loop's Merge only ever loses knowledge, and every cycle passes
 * through one, so this ends. */
#include "eval/infer.h"

#include "graph/flow/flow.h"
#include "graph/flow/order.h"

typedef struct Solver {
    Arena *scratch;
    NodeList order;
    size_t swept; /* nodes before this position have facts */
    bool *queued; /* by position */
    VEC(uint32_t) heap;
    VEC(uint32_t) merges; /* reached over a back edge; they wait until the heap is empty */
    VEC(Fact) fresh;
} Solver;

static void heap_push(Solver *solver, uint32_t position)
{
    VEC_PUSH(solver->scratch, &solver->heap, position);
    uint32_t *heap = solver->heap.items;
    size_t at = solver->heap.count - 1;
    for (; at > 0 && heap[(at - 1) / 2] > position; at = (at - 1) / 2) heap[at] = heap[(at - 1) / 2];
    heap[at] = position;
}

static uint32_t heap_pop(Solver *solver)
{
    uint32_t *heap = solver->heap.items;
    uint32_t first = heap[0];
    uint32_t last = VEC_POP(&solver->heap);
    size_t at = 0;
    for (size_t child = 1; child < solver->heap.count; at = child, child = 2 * at + 1) {
        if (child + 1 < solver->heap.count && heap[child + 1] < heap[child]) child++;
        if (heap[child] >= last) break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

static void queue_users(Solver *solver, const Node *node)
{
    FOR_EACH_USE(use, node) {
        uint32_t position = use->user->position;
        if (position >= solver->swept || solver->queued[position]) continue;
        solver->queued[position] = true;
        if (edge_is_back_edge(use))
            VEC_PUSH(solver->scratch, &solver->merges, position);
        else
            heap_push(solver, position);
    }
}

static void revisit(Solver *solver, Node *node)
{
    size_t count = (size_t)max_i64(node->output_count, 0);
    Fact *fresh = VEC_RESERVE(solver->scratch, &solver->fresh, count);
    uint32_t was_dead = node->flags & NODE_DEAD;
    if (!node->facts) {
        node->facts = NEW_ARRAY(&node->graph->facts_arena, Fact, count);
        for (size_t i = 0; i < count; i++) node->facts[i] = (Fact){.dead = true, .shape = SHAPE_UNKNOWN};
    }
    Error ignored;
    compute_facts(node, fresh, SMALL_BUDGET, &ignored);
    if (node_is_loop_merge(node)) {
        if (!was_dead) node->flags &= ~(uint32_t)NODE_DEAD;
        for (size_t i = 0; i < count; i++)
            fresh[i] = fact_join(&node->graph->facts_arena, &node->facts[i], &fresh[i]);
        finish_facts(node, fresh);
    }
    bool changed = was_dead != (node->flags & NODE_DEAD);
    for (size_t i = 0; i < count; i++) {
        changed = changed || !fact_identical(&node->facts[i], &fresh[i]);
        node->facts[i] = fresh[i];
    }
    if (changed) queue_users(solver, node);
}

static void settle(Solver *solver)
{
    while (solver->merges.count) {
        while (solver->merges.count) heap_push(solver, VEC_POP(&solver->merges));
        while (solver->heap.count) {
            uint32_t position = heap_pop(solver);
            solver->queued[position] = false;
            revisit(solver, solver->order.items[position]);
        }
    }
}

void infer_facts(Graph *graph)
{
    if (graph->facts_version == graph->version) return;
    flow_update(graph);
    Arena scratch = {0};
    Solver solver = {.scratch = &scratch, .order = graph_order(graph)};
    solver.queued = NEW_ARRAY(&scratch, bool, solver.order.count);
    arena_reset(&graph->facts_arena);
    graph->may_have_dead_nodes = false;
    for (size_t i = 0; i < solver.order.count; i++) {
        Node *node = sweep_up(solver.order, i);
        node->facts = NULL;
        node->flags |= NODE_DEAD;
    }
    while (solver.swept < solver.order.count) {
        Node *node = sweep_up(solver.order, solver.swept);
        if (node_is_exit(node)) settle(&solver); /* so that what follows a loop is inferred once */
        Error ignored;
        update_facts(node, SMALL_BUDGET, &ignored);
        solver.swept++;
        if (node_is_next_iteration(node)) queue_users(&solver, node);
    }
    settle(&solver);
    arena_free(&scratch);
    graph->facts_version = graph->version;
}
