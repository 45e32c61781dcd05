#include "passes/unroll/iteration.h"

#include "graph/edit/loop.h"

static Node **stand_in_slot(Map *map, const Node *original)
{
    return (Node **)map_slot(map, (Str){(const char *)&original->id, sizeof original->id});
}

static Node *build_stand_in(Unroller *unroller, const Node *original, Port input)
{
    Rewriter *rw = unroller->ctx->rw;
    Str name = str_format(rw->scratch, "%.*s%.*s", STR_ARG(unroller->copier.prefix), STR_ARG(original->name));
    return build_named_node(rw, name, original, identity_in_place_of(rw, original, input));
}

/* An Identity of the copy of input 0, which waits for the copies of the other inputs. */
static Node *copy_as_identity(Unroller *unroller, const Node *original)
{
    Rewriter *rw = unroller->ctx->rw;
    Node *copy =
        build_stand_in(unroller, original, copy_subgraph(&unroller->copier, node_input(original, 0)));
    for (int32_t i = 1; i < original->input_count; i++)
        rewrite_add_control(rw, copy,
                            rewrite_pivot(rw, copy_subgraph(&unroller->copier, node_input(original, i))));
    return copy;
}

static Node *enter_stand_in(Unroller *unroller, Node *enter)
{
    if (unroller->keeps_enters) return enter;
    Node **known = stand_in_slot(&unroller->enters, enter);
    if (*known) return *known;
    *known = build_stand_in(unroller, enter, node_input(enter, 0));
    FOR_EACH_CONTROL_INPUT(edge, enter) rewrite_add_control(unroller->ctx->rw, *known, edge->source);
    return *known;
}

/* Recurses from a Switch to its inputs, which lie in the header, and from there to the LoopCond's. */
static bool stand_in_for(Copier *copier, Port original, Port *stand_in)
{
    Unroller *unroller = copier->context;
    Node *node = original.node;
    if (node->frame != unroller->frame) return false;
    Node *copy = NULL;
    if (node_is_enter(node)) {
        copy = enter_stand_in(unroller, node);
    } else if (node_is_loop_merge(node) || node_is_loop_switch(node) || node == unroller->frame->loop_cond) {
        copy = *stand_in_slot(&unroller->current, node);
        if (!copy) copy = copy_as_identity(unroller, node);
        *stand_in_slot(&unroller->current, node) = copy;
    } else {
        return false;
    }
    *stand_in = port_of(copy, original.index == CONTROL_PORT ? CONTROL_PORT : 0);
    return true;
}

static void begin_iteration(Unroller *unroller, int64_t iteration)
{
    PassCtx *ctx = unroller->ctx;
    unroller->current = (Map){.arena = ctx->scratch};
    unroller->copier = (Copier){.rw = ctx->rw,
                                .prefix = str_format(ctx->scratch, "iteration_%lld/", (long long)iteration),
                                .leaf = stand_in_for,
                                .context = unroller};
    for (size_t i = 0; i < unroller->frame->merges.count; i++) {
        LoopVariable variable = loop_variable(unroller->frame->merges.items[i]);
        Node *value = iteration == 0 ? enter_stand_in(unroller, variable.enter)
                                     : unroller->advances[i].items[iteration - 1];
        *stand_in_slot(&unroller->current, variable.merge) = value;
    }
}

static void replace_exit(Unroller *unroller, Node *exit, const ExitEffects *effects)
{
    Rewriter *rw = unroller->ctx->rw;
    Node *result = copy_as_identity(unroller, exit);
    PortList waits = {0};
    for (size_t i = 0; effects->updates && i < unroller->frame->merges.count; i++)
        for (size_t trip = 0; effects->updates[i] && trip < unroller->advances[i].count; trip++)
            VEC_PUSH(rw->scratch, &waits, control_of(unroller->advances[i].items[trip]));
    for (size_t i = 0; i < effects->enters.count; i++)
        VEC_PUSH(rw->scratch, &waits, control_of(enter_stand_in(unroller, effects->enters.items[i])));
    rewrite_wait_for(rw, result, (Ports){waits.items, waits.count});
    while (node_has_controls(exit)) rewrite_drop_input(rw, exit, exit->input_count - 1);
    rewrite_overwrite(rw, exit, identity_in_place_of(rw, exit, port_of(result, 0)));
}

Unroller unroller_new(PassCtx *ctx, const Frame *frame)
{
    return (Unroller){ctx, frame, .enters = {.arena = ctx->scratch},
                      .advances = NEW_ARRAY(ctx->scratch, NodeList, frame->merges.count)};
}

void copy_trip(Unroller *unroller, int64_t trip)
{
    begin_iteration(unroller, trip);
    for (size_t i = 0; i < unroller->frame->merges.count; i++) {
        Node *advance = copy_as_identity(unroller, loop_variable(unroller->frame->merges.items[i]).next);
        VEC_PUSH(unroller->ctx->scratch, &unroller->advances[i], advance);
    }
}

void copy_last_test(Unroller *unroller, int64_t trips, const Survey *survey)
{
    const NodeList *exits = &unroller->frame->exits;
    begin_iteration(unroller, trips);
    for (size_t i = 0; i < exits->count; i++)
        if (!node_is_removed(exits->items[i])) replace_exit(unroller, exits->items[i], &survey->effects[i]);
}
