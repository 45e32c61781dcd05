/* Follows an input through the ops that only move its elements, into loops and functions too, and notes what
 * the ops that it reaches require. It is a guess, which makes more trials succeed but decides nothing. */
#include <math.h>

#include "eval/feeds.h"
#include "eval/infer.h"
#include "graph/calls/call.h"

typedef struct Search {
    Usage usage;
    Arena *arena;
    Map seen;
    PortList pending;
} Search;

enum { MAX_VISITS = 4096 };

static void follow(Search *s, Port port)
{
    uintptr_t key[] = {(uintptr_t)port.node, (uintptr_t)port.index};
    void **slot = map_slot_copying(&s->seen, (Str){(const char *)key, sizeof key});
    if (!*slot) VEC_PUSH(s->arena, &s->pending, port);
    *slot = port.node;
}

static bool moves_elements(const Edge *use)
{
    return node_moves_input(use->user, edge_index(use)) || node_family(use->user) == FAMILY_CAST;
}

static Dim indexed_size(const Edge *use)
{
    const OpDef *row = node_row(use->user);
    bool is_index =
        use->user->data_count > 1 && node_input_is_among(use->user, edge_index(use), row->indices);
    return is_index ? row->index_bound(use->user) : DIM_UNKNOWN;
}

static bool neutral_element(const Node *node, double *neutral)
{
    static const double values[] = {
        [NEUTRAL_ONE] = 1, [NEUTRAL_LOWEST] = -INFINITY, [NEUTRAL_HIGHEST] = INFINITY};
    *neutral = values[node_row(node)->neutral];
    return node_row(node)->neutral != NO_NEUTRAL;
}

/* Whether the result becomes the next value of a loop variable. */
static bool closes_loop(const Node *node)
{
    for (int hops = 0; hops < 3 && node->use_count == 1 && node_is(node->uses->user, OP_Identity); hops++)
        node = node->uses->user;
    FOR_EACH_USE(use, node)
        if (node_is_next_iteration(use->user) || node_is(use->user, OP__Retval)) return true;
    return false;
}

static void follow_into_call(Search *s, const Edge *use)
{
    Call call;
    if (node_call_kind(use->user) == CALL_NONE || !call_resolve(use->user, s->arena, &call)) return;
    int32_t argument = edge_index(use) - call.first_argument;
    for (size_t i = 0; argument >= 0 && i < call.callee_count; i++) {
        infer_facts(call.callees[i]->body);
        follow(s, port_of(call.callees[i]->args.items[argument], 0));
    }
}

static void note_use(Search *s, const Edge *use, bool *is_loop_variable)
{
    Usage *usage = &s->usage;
    Node *user = use->user;
    Dim size = indexed_size(use);
    double neutral = 0;
    if (size > 0 && (usage->index_limit < 0 || size < usage->index_limit)) usage->index_limit = size;
    usage->is_positive |= node_input_is_among(user, edge_index(use), node_row(user)->positive);
    *is_loop_variable |= node_is_loop_merge(user) || node_call_kind(user) == CALL_WHILE;
    if (*is_loop_variable && neutral_element(user, &neutral) && closes_loop(user)) {
        usage->starts_reduction = true;
        usage->neutral = neutral;
    }
    follow_into_call(s, use);
    if (!moves_elements(use)) return;
    int32_t ports = node_is_merge(user) ? 1 : (int32_t)min_i64(user->output_count, MAX_VISITS);
    for (int32_t i = 0; i < ports; i++) follow(s, port_of(user, i));
}

/* Nothing is known of a fed tensor, so the shape of an inner one is that of what it stands in for. */
static Shape usual_shape(Port input, Arena *arena)
{
    const Node *node = input.node;
    Shape shape = port_fact(input)->shape;
    if (shape.rank != RANK_UNKNOWN) return shape;
    FOR_EACH_USE(use, node)
        if (use->port == input.index && node_is_switch(use->user) && edge_index(use) == 1)
            return SHAPE_SCALAR;
    if (!(node->flags & NODE_WELL_TYPED) || node->output_count <= input.index) return shape;
    if (node_is_control_flow(node)) return node->data_count ? input_fact(node, 0)->shape : shape;
    const Fact **inputs = NEW_ARRAY(arena, const Fact *, node->data_count);
    Fact *outputs = NEW_ARRAY(arena, Fact, node->output_count);
    Error ignored;
    for (int32_t i = 0; i < node->data_count; i++) inputs[i] = input_fact(node, i);
    outputs[input.index].shape = shape;
    (void)infer_outputs(node, inputs, outputs, SMALL_BUDGET, arena, &ignored);
    return outputs[input.index].shape;
}

Usage usage_of(Port input, Arena *arena)
{
    Shape shape = usual_shape(input, arena);
    Search s = {.usage = {.shape = shape_make(arena, shape.rank, shape.dims), .index_limit = DIM_UNKNOWN},
                .arena = arena,
                .seen = {.arena = arena}};
    bool is_loop_variable = false;
    follow(&s, input);
    for (size_t next = 0; next < s.pending.count && next < MAX_VISITS; next++) {
        Port port = s.pending.items[next];
        FOR_EACH_USE(use, port.node)
            if (use->port == port.index) note_use(&s, use, &is_loop_variable);
    }
    return s.usage;
}
