/* Leaves a regular loop with only the variables that it needs. A variable that no trip changes becomes a
 * constant Enter; one whose value nothing reads stops being updated, and then goes the same way; and of two
 * that start equal and are updated alike, one serves for both. Sound because a regular loop's variables are
 * all live together, and no variable is touched whose update leads to an effect. Variables that nothing
 * refers to at all, with their TensorArrays, are prune's. */
#include "base/buffer.h"
#include "eval/trips.h"
#include "graph/edit/loop.h"
#include "graph/flow/speculation.h"
#include "passes/pass.h"

enum { MAX_UPDATE_NODES = 256, MAX_IDENTITIES = 16, MAX_COUNTED_TRIPS = 1024 };

static bool is_plain(LoopVariable variable)
{
    Node *parts[] = {variable.enter, variable.merge, variable.next};
    for (size_t i = 0; i < COUNT(parts); i++) {
        uint32_t unfit = NODE_REMOVED | NODE_DEAD | NODE_MUTABLE | NODE_PINNED;
        if ((parts[i]->flags & unfit) || node_is_named(parts[i]) || !node_is_well_typed(parts[i]))
            return false;
    }
    return node_uses_only_first_output(variable.merge) && variable.next->use_count == 1;
}

/* Whether the node's control inputs lead to no effect but those of its own variable and of the counter,
 * which every variable leads to. */
static bool only_follows_pivots(const Node *node, const Node *merge)
{
    FOR_EACH_CONTROL_INPUT(edge, node) {
        if (!(edge->source->flags & NODE_AFTER_EFFECT)) continue;
        const Node *pivot = loop_pivot_merge(edge->source);
        if (pivot != merge && pivot != merge->frame->counter) return false;
    }
    return true;
}

/* The node behind a chain of Identities and loop Switches; NULL if the chain leads to an effect. */
static Node *behind_plain_chain(Port port, const Node *merge)
{
    for (int i = 0; i < MAX_IDENTITIES && only_follows_pivots(port.node, merge); i++) {
        if (!node_is(port.node, OP_Identity) && !node_is_loop_switch(port.node)) return port.node;
        if (port.node->data_count == 0) break;
        port = node_input(port.node, 0);
    }
    return NULL;
}

/* What the variable's Switch gave to the body and to the Exits needs no Switch any more. */
static void bypass_switch(PassCtx *ctx, const Frame *frame, Node *node, Port constant)
{
    Rewriter *rw = ctx->rw;
    Port body = counter_in_body(frame);
    if (body.node && port_is_used(port_of(node, 1))) {
        Node *inside = build_node(rw, node, "value", (NodeSpec){OP_Identity, PORTS(constant), NO_ATTRS});
        rewrite_depend(rw, inside, body);
        rewrite_redirect(rw, port_of(node, 1), port_of(inside, 0));
    }
    if (node->flags & NODE_AFTER_EFFECT) return; /* an Exit then also says that the loop has run */
    for (Edge *use = node->uses, *next = NULL; use; use = next) {
        next = use->next_use;
        Node *exit = use->user;
        if (node_is_exit(exit) && exit->input_count == 1 && use->port == 0 && !node_is_fed(exit))
            rewrite_overwrite(rw, exit, identity_in_place_of(rw, exit, node_input(constant.node, 0)));
    }
}

static bool make_constant(PassCtx *ctx, const Frame *frame, LoopVariable variable)
{
    if (variable.merge == frame->counter || !loop_variable_is_unchanged(variable)) return false;
    if (!only_follows_pivots(variable.next, variable.merge) ||
        !behind_plain_chain(node_input(variable.next, 0), variable.merge))
        return false;

    Rewriter *rw = ctx->rw;
    Port start = node_input(variable.enter, 0);
    if (node_has_controls(variable.enter)) {
        Node *gated =
            build_node(rw, variable.enter, "start", (NodeSpec){OP_Identity, PORTS(start), NO_ATTRS});
        FOR_EACH_CONTROL_INPUT(edge, variable.enter) rewrite_add_control(rw, gated, edge->source);
        start = port_of(gated, 0);
    }
    Port constant = build_constant_enter(rw, frame, variable.merge, start);
    NodeList switches = {0};
    FOR_EACH_USE(use, variable.merge)
        if (node_is_loop_switch(use->user) && edge_index(use) == 0 && use->user->input_count == 2 &&
            !node_is_named(use->user))
            VEC_PUSH(ctx->scratch, &switches, use->user);
    rewrite_overwrite(rw, variable.merge,
                      (NodeSpec){OP_Identity, PORTS(constant, control_of(frame->counter)), NO_ATTRS});
    for (size_t i = 0; i < switches.count; i++) bypass_switch(ctx, frame, switches.items[i], constant);
    rewrite_commit(rw, "unchanged-variable", variable.merge);
    return true;
}

/* Whether it is harmless for `node` to get a stale value: it cannot fail, or no control edge will keep it. */
static bool is_idle(const Node *node)
{
    if (node_is(node, OP_Identity)) return true;
    if (!node_is_computation(node)) return false;
    if (node_is_harmless(node)) return true;
    FOR_EACH_USE(use, node)
        if (edge_is_control(use)) return false;
    return !(node->flags & NODE_AFTER_EFFECT);
}

/* Whether the variable's value reaches nothing but its own next value. Control edges do not read it. */
static bool is_unread(LoopVariable variable)
{
    const Node *reached[MAX_UPDATE_NODES] = {variable.merge};
    for (size_t next = 0, count = 1; next < count; next++) {
        FOR_EACH_USE(use, reached[next]) {
            const Node *user = use->user;
            if (edge_is_control(use) || user == variable.next) continue;
            bool passes_on = node_is_exit(user) || (node_is_loop_switch(user) && edge_index(use) == 0);
            if (node_is_named(user) || !(passes_on || is_idle(user))) return false;
            size_t at = 0;
            while (at < count && reached[at] != user) at++;
            if (at == COUNT(reached)) return false;
            if (at == count) reached[count++] = user;
        }
    }
    return true;
}

static bool stop_updating(PassCtx *ctx, LoopVariable variable)
{
    if (loop_variable_is_unchanged(variable) || !is_unread(variable)) return false;
    FOR_EACH_USE(use, variable.merge) {
        if (!node_is_loop_switch(use->user) || edge_index(use) != 0) continue;
        rewrite_set_input(ctx->rw, variable.next, 0, port_of(use->user, 1));
        rewrite_commit(ctx->rw, "unread-variable", variable.merge);
        return true;
    }
    return false;
}

/* Equal for tensors that are sure to be equal: a small constant's bytes, or else where it comes from. */
static void describe_tensor(Buffer *key, Port port)
{
    const Tensor *value = port_value(port);
    Port origin = port_origin(port);
    int64_t words[3] = {origin.node->id, origin.index, 0};
    if (value && value->shape.rank == 0 && dtype_kind(value->dtype) != KIND_STRING) {
        words[0] = -(int64_t)value->dtype;
        words[1] = 0;
        tensor_read(value, 0, 1, &words[1]);
    }
    buffer_add(key, (Str){(const char *)words, sizeof words});
}

/* Describes a variable that one operation on itself and on invariant operands updates. NULL for any other;
 * else that operation. */
static Node *describe_counter(Buffer *key, LoopVariable variable)
{
    Node *update = only_follows_pivots(variable.next, variable.merge)
                       ? behind_plain_chain(node_input(variable.next, 0), variable.merge)
                       : NULL;
    bool start_is_plain =
        !(variable.enter->flags & NODE_AFTER_EFFECT) && port_value(node_input(variable.enter, 0));
    if (!update || !start_is_plain || !node_is_computation(update) || update->output_count != 1) return NULL;
    buffer_add(key, update->op->name);
    describe_tensor(key, node_input(variable.enter, 0));
    FOR_EACH_DATA_INPUT(edge, update) {
        const Node *source = behind_plain_chain(edge_source(edge), variable.merge);
        if (source == variable.merge && source == loop_merge_behind(edge_source(edge)))
            buffer_add(key, STR("self"));
        else if (source && (node_is(source, OP_Const) || node_is_constant_enter(source)) &&
                 port_value(edge_source(edge)))
            describe_tensor(key, edge_source(edge));
        else
            return NULL;
    }
    return update;
}

typedef struct Counter {
    Node *merge, *update;
} Counter;

/* The twin's Switch and update then repeat the survivor's, and cse merges them. */
static bool merge_with_twin(PassCtx *ctx, Frame *frame, LoopVariable variable, Map *counters)
{
    Buffer key = {.arena = ctx->scratch};
    Node *update = describe_counter(&key, variable);
    if (!update) return false;
    Counter **twin = (Counter **)map_slot(counters, buffer_str(&key));
    bool has_twin = *twin && node_is_loop_merge((*twin)->merge) && !node_is_removed((*twin)->update);
    if (!has_twin || !node_same_operation((*twin)->update, update)) {
        *twin = arena_copy(ctx->scratch, &(Counter){variable.merge, update}, 1, sizeof(Counter));
        return false;
    }
    if (frame->counter == variable.merge) frame->counter = (*twin)->merge;
    rewrite_overwrite(ctx->rw, variable.merge,
                      (NodeSpec){OP_Identity, PORTS(port_of((*twin)->merge, 0)), NO_ATTRS});
    rewrite_commit(ctx->rw, "twin-counter", variable.merge);
    return true;
}

/* What a counter ends at is known if the number of trips is. */
static void fold_final_count(PassCtx *ctx, const Frame *frame, Node *exit)
{
    if (!node_is(exit, OP_Exit) || exit->input_count != 1 || exit->scope != frame->entry || node_is_fed(exit))
        return;
    const Fact *fact = port_fact(port_of(exit, 0));
    Node *choice = exit->inputs[0].source;
    if ((exit->flags & NODE_AFTER_EFFECT) || !dtype_is_integer(fact->dtype) || fact->shape.rank != 0) return;
    Node *merge = node_is_loop_switch(choice) ? loop_merge_behind(node_input(choice, 0)) : NULL;
    const Tensor *value = merge ? final_value(frame, merge, MAX_COUNTED_TRIPS, ctx->arena) : NULL;
    if (!value) return;
    rewrite_overwrite(ctx->rw, exit,
                      (NodeSpec){OP_Const, NO_PORTS, ATTRS(attr_of_tensor(ctx->arena, "value", value))});
    FOR_EACH_INPUT(edge, loop_variable(merge).enter) rewrite_depend(ctx->rw, exit, edge_source(edge));
    rewrite_commit(ctx->rw, "final-count", exit);
}

static void simplify_loop(PassCtx *ctx, Frame *frame)
{
    Map counters = {.arena = ctx->scratch};
    for (size_t i = 0; i < frame->merges.count && rewrite_allowed(ctx->rw); i++) {
        Node *merge = frame->merges.items[i];
        if (!node_is_loop_merge(merge) || !node_is_loop_merge(frame->counter)) continue;
        LoopVariable variable = loop_variable(merge);
        if (!is_plain(variable) || merge_with_twin(ctx, frame, variable, &counters)) continue;
        stop_updating(ctx, variable);
        if (rewrite_allowed(ctx->rw)) make_constant(ctx, frame, variable);
    }
    for (size_t i = 0; i < frame->exits.count && rewrite_allowed(ctx->rw); i++)
        fold_final_count(ctx, frame, frame->exits.items[i]);
}

static Status run(PassCtx *ctx)
{
    FrameList frames = flow_frames(ctx->graph);
    for (size_t i = 0; i < frames.count; i++) {
        Frame *frame = flow_sweep_frame(ctx->graph, i);
        if (frame->is_regular && frame->counter) simplify_loop(ctx, frame);
    }
    return ST_OK;
}

const Pass pass_loop_variables = {.name = "loop-variables",
                                  .help = "drop loop variables that are unchanged, unread or repeated",
                                  .level = 1,
                                  .needs_facts = true,
                                  .needs_op = node_is_next_iteration,
                                  .run = run};
