/* A regular loop of Enter, Merge, Switch, NextIteration and Exit nodes. */
#include "graph/edit/loop.h"
#include "passes/sequence/form.h"

static bool claim(Loop *loop)
{
    loop->inside = loop->ctx->rw;
    return true;
}

static Port pass_in(Loop *loop, Port outer)
{
    return build_constant_enter(loop->inside, loop->frame, loop->out.beside, outer);
}

/* The builder cannot know what a variable's nodes hold, or when they run, before its cycle is closed. */
static Node *place(Node *node, Frame *frame, const Scope *scope)
{
    node->frame = frame;
    node->scope = scope;
    node->facts = NULL;
    return node;
}

static Port begin_variable(Loop *loop, Port start)
{
    Frame *frame = loop->frame;
    Node *model = loop->out.beside;
    AttrList attrs =
        ATTRS(node_find_attr(model, STR("frame_name")), node_find_attr(model, STR("parallel_iterations")));
    Port enter = emit_with(&loop->out, OP_Enter, PORTS(loop_import(loop, start)), attrs);
    Node *merge = place(EMIT(&loop->out, OP_Merge, enter, enter).node, frame, frame->header);
    return port_of(EMIT(&loop->out, OP_Switch, port_of(merge, 0), port_of(frame->loop_cond, 0)).node, 1);
}

static Port end_variable(Loop *loop, Port start, Port current, Port next)
{
    (void)start;
    Frame *frame = loop->frame;
    Node *merge = node_input(current.node, 0).node;
    Node *back = place(EMIT(&loop->out, OP_NextIteration, next).node, frame, frame->body);
    rewrite_move_use(loop->inside, &merge->inputs[1], port_of(back, 0));
    Node *exit = place(EMIT(&loop->out, OP_Exit, port_of(current.node, 0)).node, frame->parent, frame->entry);
    flow_spread_state(back);
    return port_of(exit, 0);
}

static const LoopForm frame_form = {claim, pass_in, begin_variable, end_variable};

static bool add_merge(Loop *loop, Node *merge)
{
    if (node_is_removed(merge) || (merge->flags & (NODE_MUTABLE | NODE_PINNED | NODE_DEAD))) return false;
    LoopVariable parts = loop_variable(merge);
    if (!node_is_well_typed(parts.enter) || !node_is_well_typed(parts.next) || !node_is_well_typed(merge) ||
        !node_uses_only_first_output(merge))
        return false;
    add_variable(loop, merge, node_input(parts.enter, 0))->given_next = node_input(parts.next, 0);
    loop_member(loop, merge)->entry = parts.enter;
    return true;
}

/* The variable that a Switch takes into the body and to nothing but Exits; or NULL. */
static Variable *switched_variable(const Loop *loop, const Node *node)
{
    if (!node_is_loop_switch(node)) return NULL;
    FOR_EACH_USE(use, node)
        if (use->port == 0 && !node_is_exit(use->user)) return NULL;
    return loop_variable_at(loop, node_input(node, 0));
}

static void add_exit(Loop *loop, Node *exit)
{
    const Member *source = exit->input_count == 1 ? loop_member(loop, exit->inputs[0].source) : NULL;
    if (!source || !source->alias.node || !node_is_switch(source->node) || exit->inputs[0].port != 0 ||
        node_is_fed(exit)) {
        loop->is_awaited = true;
        add_member(loop, exit, PLACE_ELSEWHERE);
        return;
    }
    Variable *variable = loop_variable_at(loop, source->alias);
    VEC_PUSH(loop->arena, &variable->ends, port_of(exit, 0));
    variable->is_fetched |= node_is_named(exit);
    FOR_EACH_USE(use, exit) add_end_use(loop, variable, use);
}

/* What was computed behind a copy of the first test is dead if there are no trips, so it cannot be used
 * outside. */
static void add_constant_enter(Loop *loop, Node *enter)
{
    const Frame *frame = loop->frame;
    Member *member = add_member(loop, enter, PLACE_ELSEWHERE);
    member->entry = enter;
    bool is_usable = node_is_well_typed(enter) && !(enter->flags & (NODE_MUTABLE | NODE_PINNED));
    FOR_EACH_INPUT(edge, enter)
        is_usable = is_usable && scope_implies(frame->parent, frame->entry, port_scope(edge_source(edge)));
    if (is_usable) member->outer = node_input(enter, 0);
}

static Place place_of(Frame *frame, const Node *node)
{
    if (node_is_control_flow(node) || !scope_implies(frame, frame->body, node->scope)) return PLACE_ELSEWHERE;
    return scope_implies(frame, node->scope, frame->header) && scope_implies(frame, node->scope, frame->body)
               ? PLACE_BODY
               : PLACE_HEADER;
}

static void add_node(Loop *loop, Node *node)
{
    Frame *frame = loop->frame;
    bool is_here = node->frame == frame;
    Variable *switched = is_here ? switched_variable(loop, node) : NULL;
    loop->is_awaited |= is_here && node_is_named(node);
    if (switched) {
        add_member(loop, node, PLACE_ELSEWHERE)->alias = switched->current;
        if (!node_has_controls(node)) switched->in_body = port_of(node, 1);
    } else if (is_here && node_is_enter(node)) {
        if (node_is_constant_enter(node)) add_constant_enter(loop, node);
    } else if (!is_here && node_is_exit(node)) {
        add_exit(loop, node);
    } else if (node != frame->loop_cond && !node_is_loop_merge(node) && !node_is_next_iteration(node)) {
        add_computation(loop, node, place_of(frame, node));
    }
}

bool open_frame(Loop *loop, Frame *frame, NodeList nodes)
{
    if (!frame->is_regular || !frame->merges.count || frame->merges.count > MAX_LOOP_VARIABLES) return false;
    if (node_is_removed(frame->loop_cond) || !node_is_well_typed(frame->loop_cond)) return false;
    loop->form = &frame_form;
    loop->frame = frame;
    loop->subject = frame->loop_cond;
    for (size_t i = 0; i < frame->merges.count; i++)
        if (!add_merge(loop, frame->merges.items[i])) return false;
    loop->out.beside = loop->members.items[0]->entry;
    for (size_t i = 0; i < nodes.count; i++)
        if (!node_is_removed(nodes.items[i])) add_node(loop, nodes.items[i]);
    loop->test = node_input(frame->loop_cond, 0);
    return true;
}
