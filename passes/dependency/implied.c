/* Drops a control edge if a longer path joins the same two nodes and every step of it passes on both order
 * and deadness. Full reachability would take quadratic time, so two cheap tests are combined: a search of the
 * nearest ancestors, and a spanning forest whose numbering tells in constant time who descends from whom. */
#include <stdlib.h>

#include "graph/calls/call.h"
#include "graph/flow/order.h"
#include "passes/dependency/steps.h"

/* How many edges the search from a node may follow, for each of its inputs. */
enum { SEARCH_BUDGET = 32 };

typedef struct Label {
    uint32_t first, size; /* the numbers of the node's subtree, of which its own is the first */
    uint32_t seen_by;     /* 1 + the position of the node whose search last came here */
    uint32_t parent;      /* 1 + its position, or 0 for a root */
    uint32_t free;        /* while numbering: the next number for a child */
} Label;

typedef struct Reduction {
    PassCtx *ctx;
    Label *labels; /* by position */
    NodeList ancestors;
    VEC(uint32_t) numbers;
} Reduction;

/* Whether the user waits for the edge's source, and is dead if that is. A feed replaces its source. */
static bool is_strict(const Edge *edge)
{
    const Node *user = edge->user;
    bool is_ordinary = !node_is_control_flow(user) || node_is_switch(user);
    return is_ordinary && !edge_is_lowered(edge) && !node_is_fed(edge->source) &&
           !node_is_next_iteration(edge->source);
}

/* The latest input, since a chain most likely runs through it. */
static const Node *forest_parent(const Node *node)
{
    const Node *parent = NULL;
    FOR_EACH_INPUT(edge, node)
        if (is_strict(edge) && (!parent || edge->source->position > parent->position)) parent = edge->source;
    return parent;
}

static Label *number_forest(Arena *arena, NodeList order)
{
    Label *labels = NEW_ARRAY(arena, Label, order.count);
    for (size_t i = order.count; i-- > 0;) {
        const Node *parent = forest_parent(sweep_down(order, i));
        labels[i].size++;
        if (!parent) continue;
        labels[i].parent = parent->position + 1;
        labels[parent->position].size += labels[i].size;
    }
    uint32_t next_root = 0;
    for (size_t i = 0; i < order.count; i++) {
        uint32_t *next = labels[i].parent ? &labels[labels[i].parent - 1].free : &next_root;
        labels[i].first = *next;
        labels[i].free = *next + 1;
        *next += labels[i].size;
    }
    return labels;
}

static void add_ancestor(Reduction *r, const Node *node, Node *ancestor)
{
    Label *label = &r->labels[ancestor->position];
    if (label->seen_by == node->position + 1) return;
    label->seen_by = node->position + 1;
    VEC_PUSH(r->ctx->scratch, &r->ancestors, ancestor);
}

/* Whether an input of the node holds it back at least as a control edge from the same source would. */
static bool holds_back(const Edge *edge)
{
    if (node_is_fed(edge->source) || node_is_next_iteration(edge->source) || edge_is_lowered(edge))
        return false;
    return edge_is_control(edge) || !node_is_merge(edge->user);
}

/* Lists, nearest first, ancestors that the node reaches by something other than a direct control edge. */
static void search_ancestors(Reduction *r, const Node *node)
{
    uint32_t earliest = node->position;
    FOR_EACH_CONTROL_INPUT(edge, node)
        if (edge->source->position < earliest) earliest = edge->source->position;
    r->ancestors.count = 0;
    FOR_EACH_DATA_INPUT(edge, node)
        if (holds_back(edge)) add_ancestor(r, node, edge->source);

    int64_t budget = (int64_t)SEARCH_BUDGET * node->input_count;
    size_t controls = (size_t)(node->input_count - node->data_count);
    for (size_t i = 0; i < controls + r->ancestors.count && budget > 0; i++) {
        const Edge *control = i < controls ? &node->inputs[(size_t)node->data_count + i] : NULL;
        if (control && !holds_back(control)) continue;
        const Node *from = control ? control->source : r->ancestors.items[i - controls];
        for (int32_t j = 0; j < from->input_count && budget > 0; j++, budget--) {
            const Edge *edge = &from->inputs[j];
            if (is_strict(edge) && edge->source->position >= earliest) add_ancestor(r, node, edge->source);
        }
    }
}

static int compare_numbers(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static void sort_numbers(Reduction *r)
{
    r->numbers.count = 0;
    for (size_t i = 0; i < r->ancestors.count; i++)
        VEC_PUSH(r->ctx->scratch, &r->numbers, r->labels[r->ancestors.items[i]->position].first);
    if (r->numbers.count > 1) qsort(r->numbers.items, r->numbers.count, sizeof(uint32_t), compare_numbers);
}

static bool subtree_has_ancestor(const Reduction *r, const Node *root)
{
    Label label = r->labels[root->position];
    size_t low = 0, high = r->numbers.count;
    while (low < high) {
        size_t middle = low + ((high - low) / 2);
        if (r->numbers.items[middle] < label.first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < r->numbers.count && r->numbers.items[low] - label.first < label.size;
}

static bool may_have_implied_control(const Node *node)
{
    return !node_is_removed(node) && node_has_controls(node) && node->input_count > 1;
}

static bool reduce(Reduction *r, Node *node)
{
    search_ancestors(r, node);
    sort_numbers(r);
    int32_t before = node->input_count;
    for (int32_t i = node->input_count; i-- > node->data_count;)
        if (holds_back(&node->inputs[i]) && subtree_has_ancestor(r, node->inputs[i].source))
            rewrite_drop_input(r->ctx->rw, node, i);
    return node->input_count < before;
}

/* Dropping such an edge changes no reachability, so the forest stays true. */
void drop_implied_controls(PassCtx *ctx)
{
    NodeList gated = graph_order_with_controls(ctx->graph, ctx->scratch);
    NodeList order = graph_order(ctx->graph);
    Reduction r = {.ctx = ctx};
    for (size_t i = 0; i < gated.count && rewrite_allowed(ctx->rw); i++) {
        Node *node = sweep_up(gated, i);
        if (!may_have_implied_control(node)) continue;
        if (!r.labels) r.labels = number_forest(ctx->scratch, order);
        if (reduce(&r, node)) rewrite_commit(ctx->rw, "implied-control", node);
    }
}
