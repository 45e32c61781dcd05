/* Gives a whole region of nodes another order of axes, so that the transposes at its border cancel or fold
 * into constants. Sound because each member does the same to every element wherever its axes lie, and
 * whatever enters or leaves the region is transposed to match. Only the order of a reduction's sum can
 * change. */
#include <stdlib.h>

#include "graph/flow/order.h"
#include "passes/layout/members.h"
#include "passes/registry.h"

enum { MAX_CANDIDATES = 3 };

typedef struct Member {
    uint32_t region; /* 0 for none */
    Port result;     /* its output 0 in the draft */
} Member;

typedef struct Region {
    PassCtx *ctx;
    Member *members; /* by id, for the nodes that the pass began with */
    uint32_t id_limit, number;
    int rank;
    NodeList nodes;
    Layout candidates[MAX_CANDIDATES];
    size_t candidate_count;
} Region;

static bool is_member(const Region *region, const Node *node)
{
    return node->id < region->id_limit && region->members[node->id].region == region->number;
}

static bool read_transpose(Node *node, int rank, Ints *order)
{
    return computed_with(port_of(node, 0), OP_Transpose) && transpose_order(node, order) &&
           order->count == rank;
}

/* A Transpose that leads out cancels in its own order, and one that leads in, in the inverse. */
static void propose(Region *region, Node *transpose, bool leads_in)
{
    Ints order;
    if (region->candidate_count == MAX_CANDIDATES || !read_transpose(transpose, region->rank, &order)) return;
    Layout layout = {.rank = region->rank};
    for (int i = 0; i < layout.rank; i++) {
        (leads_in ? layout.place : layout.order)[i] = order.at[i];
        (leads_in ? layout.order : layout.place)[order.at[i]] = i;
    }
    for (size_t i = 0; i < region->candidate_count; i++)
        if (memcmp(layout.order, region->candidates[i].order, sizeof layout.order) == 0) return;
    region->candidates[region->candidate_count++] = layout;
}

static void admit(Region *region, Node *node)
{
    if (node->id >= region->id_limit || region->members[node->id].region) return;
    if (!can_change_layout(node, region->rank, region->ctx->scratch)) return;
    region->members[node->id].region = region->number;
    VEC_PUSH(region->ctx->scratch, &region->nodes, node);
}

static bool carries_layout(const Region *region, const Edge *edge)
{
    return !edge_is_control(edge) && port_fact(edge_source(edge))->shape.rank == region->rank &&
           input_has_layout(edge->user, edge_index(edge));
}

static int by_position(const void *a, const void *b)
{
    uint32_t first = (*(Node *const *)a)->position;
    uint32_t second = (*(Node *const *)b)->position;
    return (first > second) - (first < second);
}

static void grow(Region *region)
{
    for (size_t next = 0; next < region->nodes.count; next++) {
        const Node *node = region->nodes.items[next];
        FOR_EACH_DATA_INPUT(edge, node) {
            if (!carries_layout(region, edge)) continue;
            propose(region, edge->source, true);
            if (result_has_layout(edge->source)) admit(region, edge->source);
        }
        for (const Edge *use = result_has_layout(node) ? node->uses : NULL; use; use = use->next_use) {
            if (!carries_layout(region, use)) continue;
            propose(region, use->user, false);
            admit(region, use->user);
        }
    }
    qsort(region->nodes.items, region->nodes.count, sizeof(Node *), by_position);
}

static bool stays_inside(const Region *region, const Edge *edge)
{
    return is_member(region, edge->source) && result_has_layout(edge->source) &&
           is_member(region, edge->user) && carries_layout(region, edge);
}

static Port copy_of(const Region *region, Port port)
{
    const Member *member = &region->members[port.node->id];
    return port.index == 0 ? member->result : port_of(member->result.node, port.index);
}

/* Broadcasting gives an operand its missing axes in front. */
static Port bring_in(Draft *draft, Map *entries, Port port, const Layout *layout)
{
    const int64_t key[] = {port.node->id, port.index, (int64_t)(intptr_t)draft->beside->scope};
    Port **slot = (Port **)map_slot_copying(entries, (Str){(const char *)key, sizeof key});
    if (*slot) return **slot;
    Shape shape = port_fact(port)->shape;
    int missing = layout->rank - shape.rank;
    Dim dims[MAX_RANK];
    for (int i = 0; i < layout->rank; i++) dims[i] = i < missing ? 1 : shape.dims[i - missing];
    Port full = missing ? draft_reshape(draft, port, (Shape){layout->rank, dims}, port) : port;
    *slot = NEW(entries->arena, Port);
    return **slot = draft_transpose(draft, full, layout->order);
}

static void lead_out(const Region *region, Draft *draft, Node *node, const Layout *layout)
{
    bool *is_wanted = NEW_ARRAY(region->ctx->scratch, bool, node->output_count);
    is_wanted[0] = node_is_named(node);
    FOR_EACH_USE(use, node) {
        Ints order;
        if (edge_is_control(use)) {
            is_wanted[0] |= node->output_count == 1;
        } else if (edge_index(use) == 0 && read_transpose(use->user, layout->rank, &order) &&
                   !is_member(region, use->user)) {
            for (int i = 0; i < order.count; i++) order.at[i] = layout->place[order.at[i]];
            draft_replace(draft, port_of(use->user, 0),
                          draft_transpose(draft, copy_of(region, edge_source(use)), order.at));
        } else if (!stays_inside(region, use)) {
            is_wanted[use->port] = true;
        }
    }
    for (int32_t i = 0; i < node->output_count; i++)
        if (is_wanted[i])
            draft_replace(draft, port_of(node, i),
                          draft_transpose(draft, copy_of(region, port_of(node, i)), layout->place));
}

static bool try_layout(Region *region, Node *subject, const Layout *layout)
{
    PassCtx *ctx = region->ctx;
    Draft draft = draft_new(ctx, "region-layout", subject);
    Map entries = {.arena = ctx->scratch};
    for (size_t i = 0; i < region->nodes.count && !draft.obstacle; i++) {
        Node *node = draft.beside = region->nodes.items[i];
        Port *inputs = NEW_ARRAY(ctx->scratch, Port, node->data_count);
        FOR_EACH_DATA_INPUT(edge, node) {
            Port *input = &inputs[edge_index(edge)];
            *input = edge_source(edge);
            if (stays_inside(region, edge))
                *input = copy_of(region, *input);
            else if (input_has_layout(node, edge_index(edge)))
                *input = bring_in(&draft, &entries, *input, layout);
        }
        Port result = region->members[node->id].result = draft_in_layout(&draft, node, layout, inputs);
        if (draft.obstacle) break;
        if (result_has_layout(node))
            lead_out(region, &draft, node, layout);
        else
            draft_replace(&draft, port_of(node, 0), result);
    }
    return draft_apply(&draft);
}

static void try_region_of(Region *region, Node *transpose, Node *seed)
{
    region->number++;
    region->nodes.count = region->candidate_count = 0;
    admit(region, seed);
    if (region->nodes.count == 0) return;
    grow(region);
    for (size_t i = 0; i < region->candidate_count && rewrite_allowed(region->ctx->rw); i++) {
        if (!try_layout(region, transpose, &region->candidates[i])) continue;
        rewrite_commit(region->ctx->rw, "region-layout", transpose);
        return;
    }
}

static bool is_transpose(const Node *node)
{
    return node_is(node, OP_Transpose);
}

static Status run(PassCtx *ctx)
{
    NodeList transposes = graph_order_of(ctx->graph, is_transpose, ctx->scratch);
    Region region = {.ctx = ctx, .id_limit = ctx->graph->id_limit};
    region.members = NEW_ARRAY(ctx->scratch, Member, region.id_limit);
    for (size_t i = 0; i < transposes.count; i++) {
        Node *transpose = transposes.items[i];
        if (node_is_removed(transpose) || !computed_with(port_of(transpose, 0), OP_Transpose)) continue;
        region.rank = output_shape(transpose).rank;
        if (region.rank < 2 || region.rank > MAX_LAYOUT_RANK) continue;
        NodeList seeds = {0};
        VEC_PUSH(ctx->scratch, &seeds, transpose->inputs[0].source);
        FOR_EACH_USE(use, transpose) VEC_PUSH(ctx->scratch, &seeds, use->user);
        for (size_t j = 0; j < seeds.count && !node_is_removed(transpose); j++)
            if (!node_is_removed(seeds.items[j])) try_region_of(&region, transpose, seeds.items[j]);
    }
    return ST_OK;
}

const Pass pass_layout = {.name = "layout",
                          .help = "choose the order of axes for whole regions, so that transposes cancel",
                          .level = 3,
                          .needs_facts = true,
                          .comes_last = true,
                          .needs_op = is_transpose,
                          .run = run};
