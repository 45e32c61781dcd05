/* Computes once, before a loop, what is the same in every iteration. The original becomes an Identity of the
 * result and keeps its dependencies, so it is live exactly when it was. The copy may run when the original
 * would not; that is sound if it cannot fail, and any other copy is guarded so that it runs only if the
 * original would have run in the first iteration. A variable is invariant in a quiet frame: one that neither
 * holds nor follows a write. */
#include "graph/edit/loop.h"
#include "graph/flow/order.h"
#include "graph/flow/speculation.h"
#include "passes/hoisting.h"
#include "passes/loop_invariant/guard.h"

enum { MAX_IDENTITIES = 16, MAX_OPERANDS = 64 };

typedef enum Placement { PLACE_NOWHERE, PLACE_FREELY, PLACE_WHEN_ENTERED, PLACE_BEHIND_TEST } Placement;

/* The Enter or the Const that gives `port` the same value in every iteration; or NULL. */
static Node *invariant_source(Port port)
{
    Node *merge = loop_merge_behind(port);
    if (merge) return loop_variable_is_unchanged(loop_variable(merge)) ? loop_variable(merge).enter : NULL;
    Node *node = port.node;
    for (int i = 0; i < MAX_IDENTITIES && node_is(node, OP_Identity) && node->data_count == 1; i++)
        node = node->inputs[0].source;
    bool is_source = node_is_constant_enter(node) || node_is(node, OP_Const);
    return is_source && node_is_well_typed(node) ? node : NULL;
}

static bool has_invariant_inputs(const Node *node, bool is_quiet)
{
    FOR_EACH_DATA_INPUT(edge, node) {
        const Node *source = invariant_source(edge_source(edge));
        if (!source || (!is_quiet && (source->flags & (NODE_MUTABLE | NODE_PINNED)))) return false;
    }
    return node->data_count > 0;
}

static bool leads_to_invariant_work(const Node *read)
{
    FOR_EACH_USE(use, read) {
        bool is_invariant = !edge_is_control(use) && is_work(use->user) && repeats_in_loop(use->user, true) &&
                            use->user->data_count <= MAX_OPERANDS;
        for (int32_t i = 0; is_invariant && i < use->user->data_count; i++) {
            Port input = node_input(use->user, i);
            is_invariant = invariant_source(input) ||
                           (node_is(input.node, OP_ReadVariableOp) && has_invariant_inputs(input.node, true));
        }
        if (is_invariant) return true;
    }
    return false;
}

static bool is_invariant(Node *node, bool is_quiet)
{
    if (!has_invariant_inputs(node, is_quiet)) return false;
    if (!is_work(node) && !(node_is(node, OP_ReadVariableOp) && leads_to_invariant_work(node))) return false;
    bool has_data_use = false;
    FOR_EACH_USE(use, node) has_data_use |= !edge_is_control(use);
    return has_data_use && node_is_well_typed(node) && (node->output_count == 1 || !node_is_named(node));
}

static bool runs_whenever_its_inputs_arrive(const Node *node)
{
    FOR_EACH_INPUT(edge, node)
        if (edge_is_control(edge) || !node_is_constant_enter(edge->source) || node_has_controls(edge->source))
            return false;
    return true;
}

static Placement refuse(PassCtx *ctx, const Node *node, const char *why)
{
    pass_remark(ctx, node, "it is invariant, but may fail or is costly, and %s", why);
    return PLACE_NOWHERE;
}

/* Whether the node runs wherever `scope` holds, as long as its constant Enters are live. The copy inherits
 * their deadness with their values. */
static bool runs_throughout(const Node *node, const Scope *scope)
{
    FOR_EACH_DATA_INPUT(edge, node) {
        const Node *source = invariant_source(edge_source(edge));
        if (node_is_constant_enter(source) && !node_has_controls(source))
            scope = scope_of_both(node->graph, node->frame, scope, source->scope);
    }
    return scope_implies(node->frame, scope, node->scope);
}

static Placement placement_of(Guard *guard, const Node *node)
{
    const Frame *frame = guard->frame;
    if (node_is_harmless(node) || runs_whenever_its_inputs_arrive(node)) return PLACE_FREELY;
    if (!guard->entry.node) return refuse(guard->ctx, node, "the loop is not a plain while loop");
    FOR_EACH_CONTROL_INPUT(edge, node)
        if ((edge->source->flags & NODE_AFTER_EFFECT) && !loop_pivot_merge(edge->source))
            return refuse(guard->ctx, node, "it waits for an effect");
    if (runs_throughout(node, frame->header)) return PLACE_WHEN_ENTERED;
    if (!runs_throughout(node, frame->body)) return refuse(guard->ctx, node, "it does not run on every trip");
    switch (guard_first_test(guard)) {
    case FIRST_TEST_TRUE: return PLACE_WHEN_ENTERED;
    case FIRST_TEST_COPYABLE: return PLACE_BEHIND_TEST;
    default: return refuse(guard->ctx, node, "the loop's condition cannot be tested beforehand");
    }
}

/* An Enter that is live whenever `node` is, beside which copies of constants can stand; or NULL. */
static Node *enter_beside(Frame *frame, const Node *node)
{
    if (frame->is_regular && frame->counter && scope_implies(frame, node->scope, frame->header))
        return loop_variable(frame->counter).enter;
    FOR_EACH_DATA_INPUT(edge, node) {
        Node *source = invariant_source(edge_source(edge));
        if (node_is_enter(source)) return source;
    }
    return NULL;
}

static Node *copy_outside(PassCtx *ctx, const Node *node, Ports inputs)
{
    bool was_moved = str_ends_with(node->name, STR("/hoisted"));
    Str name = was_moved ? node->name : str_format(ctx->scratch, "%.*s/hoisted", STR_ARG(node->name));
    return build_copy(ctx->rw, node, name, inputs);
}

static Port outer_operand(PassCtx *ctx, Port port, const Node *beside)
{
    Node *source = invariant_source(port);
    if (node_is_enter(source)) return node_input(source, 0);
    Port anchor = control_of(frame_anchor(ctx->rw, beside));
    return port_of(copy_outside(ctx, source, (Ports){&anchor, anchor.node != NULL}), 0);
}

/* A computation in the parent frame, with the Enters that bring its outputs in. */
typedef struct Hoisted {
    Node *copy;
    Port *entered;
} Hoisted;

typedef struct Hoister {
    Guard guard;
    Map done; /* equal nodes share one copy, or each level of a deep nest would repeat all below */
    NodeList *outer_nodes; /* still to be tried */
    const bool *is_quiet;  /* by the number of a frame */
} Hoister;

static bool may_move(const Node *node, const bool *is_quiet)
{
    return node_is_computation(node) ||
           (node_call_kind(node) == CALL_NONE && repeats_in_loop(node, is_quiet[node->frame->number]));
}

static Port entered(Hoister *hoister, Hoisted *hoisted, Node *node, int32_t port)
{
    Port *inside = &hoisted->entered[port];
    if (!inside->node || node_is_removed(inside->node))
        *inside = build_constant_enter(hoister->guard.ctx->rw, hoister->guard.frame, node,
                                       port_of(hoisted->copy, port));
    return *inside;
}

static void use_copy(Hoister *hoister, Node *node, Hoisted *hoisted)
{
    Rewriter *rw = hoister->guard.ctx->rw;
    if (node->output_count == 1) {
        rewrite_replace(rw, node,
                        (NodeSpec){OP_Identity, PORTS(entered(hoister, hoisted, node, 0)), NO_ATTRS});
        return;
    }
    Node **results = NEW_ARRAY(rw->scratch, Node *, node->output_count);
    for (Edge *use = node->uses, *next = NULL; use; use = next) {
        next = use->next_use;
        if (edge_is_control(use)) continue;
        Node **result = &results[use->port];
        if (!*result) {
            Port inside = entered(hoister, hoisted, node, use->port);
            *result = build_node(rw, node, "result", (NodeSpec){OP_Identity, PORTS(inside), NO_ATTRS});
            FOR_EACH_INPUT(edge, node) rewrite_depend(rw, *result, edge_source(edge));
        }
        rewrite_move_use(rw, use, port_of(*result, 0));
    }
}

static Hoisted *build_hoisted(Hoister *hoister, Node *node, Placement placement, const Node *beside)
{
    PassCtx *ctx = hoister->guard.ctx;
    Port *operands = NEW_ARRAY(ctx->scratch, Port, node->data_count);
    for (int32_t i = 0; i < node->data_count; i++)
        operands[i] = outer_operand(ctx, node_input(node, i), beside);
    if (placement == PLACE_BEHIND_TEST)
        guard_by_first_test(&hoister->guard, node, operands, node->data_count);
    Hoisted *hoisted = NEW(ctx->scratch, Hoisted);
    hoisted->copy = copy_outside(ctx, node, (Ports){operands, (size_t)node->data_count});
    hoisted->entered = NEW_ARRAY(ctx->scratch, Port, node->output_count);
    if (placement != PLACE_FREELY) guard_by_entry(&hoister->guard, hoisted->copy);
    if (may_move(hoisted->copy, hoister->is_quiet))
        VEC_PUSH(ctx->scratch, hoister->outer_nodes, hoisted->copy);
    return hoisted;
}

static Str key_of(Arena *arena, const Node *node, Placement placement, const Node *beside)
{
    VEC(uint32_t) words = {0};
    VEC_PUSH(arena, &words, node->op->index);
    VEC_PUSH(arena, &words, placement);
    VEC_PUSH(arena, &words, beside->id);
    FOR_EACH_DATA_INPUT(edge, node) VEC_PUSH(arena, &words, invariant_source(edge_source(edge))->id);
    return (Str){(const char *)words.items, words.count * sizeof(uint32_t)};
}

static void hoist(Hoister *hoister, Node *node)
{
    static const char *const rule_names[] = {[PLACE_FREELY] = "hoist",
                                             [PLACE_WHEN_ENTERED] = "hoist-first-trip",
                                             [PLACE_BEHIND_TEST] = "hoist-guarded"};
    PassCtx *ctx = hoister->guard.ctx;
    Placement placement = placement_of(&hoister->guard, node);
    const Node *beside = enter_beside(hoister->guard.frame, node);
    if (placement == PLACE_NOWHERE || !beside) return;

    Hoisted **known = (Hoisted **)map_slot(&hoister->done, key_of(ctx->scratch, node, placement, beside));
    const Node *copy = *known ? (*known)->copy : NULL;
    if (!copy || node_is_removed(copy) || !node_same_operation(copy, node) ||
        !str_equal(copy->extra->device, node->extra->device))
        *known = build_hoisted(hoister, node, placement, beside);
    use_copy(hoister, node, *known);
    rewrite_commit(ctx->rw, rule_names[placement], node);
}

/* The Switch of a conditional stays, but one that guards what left an inner loop must lead the way out. */
static bool is_guard(const Node *node, const Map *guards)
{
    if (!node_is(node, OP_Switch) || (node->flags & (NODE_PINNED | NODE_MUTABLE))) return false;
    FOR_EACH_USE(use, node)
        if (use->port != 1) return false;
    const Scope *scope = port_scope(port_of((Node *)node, 1));
    return map_get(guards, (Str){(const char *)&scope, sizeof(const Scope *)}) != NULL;
}

static const bool *find_quiet_frames(Graph *graph, Arena *arena)
{
    FrameList frames = flow_frames(graph);
    bool *is_quiet = NEW_ARRAY(arena, bool, frames.count + 1);
    if (!flow_has_state(graph)) return is_quiet;
    for (size_t i = 0; i < frames.count; i++) is_quiet[i + 1] = !frames.items[i]->is_faulty;
    bool *is_reached = NEW_ARRAY(arena, bool, graph->id_limit);
    NodeList pending = {0};
    FOR_EACH_NODE(node, graph)
        if (node_may_write(node)) VEC_PUSH(arena, &pending, node);
    while (pending.count) {
        const Node *node = VEC_POP(&pending);
        for (const Frame *frame = node->frame; is_quiet[frame->number]; frame = frame->parent)
            is_quiet[frame->number] = false;
        FOR_EACH_USE(use, node) {
            if (!is_reached[use->user->id]) VEC_PUSH(arena, &pending, use->user);
            is_reached[use->user->id] = true;
        }
    }
    /* Another trip of an outer loop may write meanwhile. */
    for (size_t i = 0; i < frames.count; i++)
        is_quiet[i + 1] &= !frames.items[i]->parent->parent || is_quiet[frames.items[i]->parent->number];
    return is_quiet;
}

/* Inner frames first, so that a copy can go on to leave the frames around it. */
static Status run(PassCtx *ctx)
{
    Map guards = {.arena = ctx->scratch};
    FrameList frames = flow_frames(ctx->graph);
    NodeList *by_frame = NEW_ARRAY(ctx->scratch, NodeList, frames.count + 1);
    for (size_t i = 0; i < frames.count; i++)
        if (frames.items[i]->guard)
            *map_slot_copying(&guards, (Str){(const char *)&frames.items[i]->guard, sizeof(const Scope *)}) =
                frames.items[i];
    const bool *is_quiet = find_quiet_frames(ctx->graph, ctx->scratch);
    NodeList order = graph_order(ctx->graph);
    for (size_t i = 0; i < order.count; i++) {
        Node *node = sweep_up(order, i);
        if (!node->frame->parent || !(may_move(node, is_quiet) || is_guard(node, &guards))) continue;
        NodeList *nodes = &by_frame[node->frame->number];
        /* A node becomes invariant only when one before it has moved. */
        if (nodes->count || is_invariant(node, is_quiet[node->frame->number]))
            VEC_PUSH(ctx->scratch, nodes, node);
    }
    for (size_t i = frames.count; i-- > 0;) {
        Frame *frame = frames.items[i];
        if (frame->is_faulty || frame->next_iterations.count == 0) continue;
        Hoister hoister = {
            guard_new(ctx, frame), {.arena = ctx->scratch}, &by_frame[frame->parent->number], is_quiet};
        const NodeList *nodes = &by_frame[frame->number];
        for (size_t j = 0; j < nodes->count && rewrite_allowed(ctx->rw); j++) {
            Node *node = nodes->items[j];
            if (!(node->flags & (NODE_REMOVED | NODE_DEAD | NODE_FAILS)) &&
                is_invariant(node, is_quiet[frame->number]))
                hoist(&hoister, node);
        }
    }
    return ST_OK;
}

const Pass pass_loop_invariant = {.name = "loop-invariant",
                                  .help = "move work that does not change out of loops",
                                  .level = 1,
                                  .needs_facts = true,
                                  .needs_op = node_is_next_iteration,
                                  .run = run};
