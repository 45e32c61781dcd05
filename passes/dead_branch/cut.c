/* Cuts the edges by which dead nodes reach live ones: those into a Merge or a ControlTrigger. */
#include "graph/edit/loop.h"
#include "graph/flow/order.h"
#include "passes/dead_branch/dead_branch.h"

typedef struct Cut {
    PassCtx *ctx;
    Node *node;
    PortList data;    /* the data inputs to be; a NULL node stands for a dead stub */
    PortList dropped; /* dead inputs that go */
    PortList waits;   /* the control inputs to be */
    int32_t live_count, last_live;
} Cut;

static void sort_data_inputs(Cut *cut)
{
    Node *merge = cut->node;
    Arena *scratch = cut->ctx->scratch;
    FOR_EACH_DATA_INPUT(edge, merge) {
        if (port_is_dead(edge_source(edge))) continue;
        cut->live_count++;
        cut->last_live = edge_index(edge);
    }
    Port index = port_of(merge, 1);
    bool keeps_positions = cut->live_count > 1 ? port_is_used(index) : port_is_named(index);
    FOR_EACH_DATA_INPUT(edge, merge) {
        Port input = edge_source(edge);
        bool holds_position = keeps_positions && edge_index(edge) < cut->last_live;
        if (!port_is_dead(input) || (holds_position && node_is_switch(input.node))) {
            VEC_PUSH(scratch, &cut->data, input);
            continue;
        }
        VEC_PUSH(scratch, &cut->dropped, input);
        if (holds_position) VEC_PUSH(scratch, &cut->data, (Port){0});
    }
}

static void sort_inputs(Cut *cut)
{
    cut->data.count = cut->dropped.count = cut->waits.count = 0;
    cut->live_count = 0;
    if (node_is_merge(cut->node)) sort_data_inputs(cut);
    FOR_EACH_CONTROL_INPUT(edge, cut->node) {
        Port input = edge_source(edge);
        VEC_PUSH(cut->ctx->scratch, port_is_dead(input) ? &cut->dropped : &cut->waits, input);
    }
}

static void drop_controls(Cut *cut)
{
    while (node_has_controls(cut->node))
        rewrite_drop_input(cut->ctx->rw, cut->node, cut->node->input_count - 1);
}

static void set_controls(Cut *cut)
{
    Rewriter *rw = cut->ctx->rw;
    drop_controls(cut);
    for (size_t i = 0; i < cut->waits.count; i++)
        rewrite_add_control(rw, cut->node, rewrite_pivot(rw, cut->waits.items[i]));
}

/* A tensor of the Merge's type that is always dead. */
static Port build_stub(Cut *cut)
{
    PassCtx *ctx = cut->ctx;
    Port live = node_input(cut->node, cut->last_live);
    const Attr *no = attr_of_tensor(ctx->arena, "value", tensor_scalar_int(ctx->arena, DT_BOOL, false));
    Port anchor = control_of(live.node);
    Ports in_frame = {&anchor, live.node->frame->parent != NULL};
    Node *never = build_node(ctx->rw, cut->node, "never", (NodeSpec){OP_Const, in_frame, ATTRS(no)});
    OpCode op = node_is(cut->node, OP_RefMerge) ? OP_RefSwitch : OP_Switch;
    AttrList type = ATTRS(node_attr(cut->node, "T", ATTR_TYPE));
    return port_of(
        build_node(ctx->rw, cut->node, "stub", (NodeSpec){op, PORTS(live, port_of(never, 0)), type}), 1);
}

static void narrow_merge(Cut *cut)
{
    Port stub = {0};
    for (size_t i = 0; i < cut->data.count; i++) {
        if (cut->data.items[i].node) continue;
        if (!stub.node) stub = build_stub(cut);
        cut->data.items[i] = stub;
    }
    set_controls(cut);
    AttrList type = ATTRS(node_attr(cut->node, "T", ATTR_TYPE));
    rewrite_overwrite(cut->ctx->rw, cut->node,
                      (NodeSpec){OP_UNKNOWN, {cut->data.items, cut->data.count}, type});
}

void fix_value_index(PassCtx *ctx, Node *merge, int32_t position)
{
    if (!port_is_used(port_of(merge, 1))) return;
    const Attr *value = attr_of_tensor(ctx->arena, "value", tensor_scalar_int(ctx->arena, DT_I32, position));
    Node *index =
        build_node(ctx->rw, merge, "index", (NodeSpec){OP_Const, PORTS(control_of(merge)), ATTRS(value)});
    rewrite_redirect(ctx->rw, port_of(merge, 1), port_of(index, 0));
}

static void merge_to_identity(Cut *cut)
{
    PassCtx *ctx = cut->ctx;
    Node *merge = cut->node;
    fix_value_index(ctx, merge, cut->last_live);
    drop_controls(cut);
    rewrite_overwrite(ctx->rw, merge, identity_in_place_of(ctx->rw, merge, cut->data.items[0]));
    rewrite_wait_for(ctx->rw, merge, (Ports){cut->waits.items, cut->waits.count});
}

static bool is_plain_merge(Node *node)
{
    FOR_EACH_INPUT(edge, node)
        if (edge_is_back_edge(edge) || (node->data_count > 1 && node_is_enter(edge->source))) return false;
    return node->data_count > 0 && !node_is_barrier(node) && node_is_well_typed(node);
}

/* A ControlTrigger without inputs would be in the root frame. */
static bool stays_in_frame(Cut *cut)
{
    const Frame *frame = cut->node->frame;
    if (cut->data.count || cut->waits.count || !frame->parent) return true;
    if (!frame->is_regular || !frame->counter || (frame->counter->flags & (NODE_DEAD | NODE_REMOVED)))
        return false;
    VEC_PUSH(cut->ctx->scratch, &cut->waits, control_of(frame->counter));
    return true;
}

static void cut_node(Cut *cut, EffectSearch *search)
{
    Node *node = cut->node;
    sort_inputs(cut);
    bool becomes_identity = cut->data.count == 1 && !port_is_named(port_of(node, 1));
    if (cut->dropped.count == 0 && !becomes_identity) return;
    Ports dropped = {cut->dropped.items, cut->dropped.count};
    if (!find_effects_behind(search, dropped, node->frame, false, &cut->waits) || !stays_in_frame(cut)) {
        pass_remark(cut->ctx, node, "a dead input keeps an effect or its frame reachable");
        return;
    }
    if (becomes_identity)
        merge_to_identity(cut);
    else if (node_is_merge(node))
        narrow_merge(cut);
    else
        set_controls(cut);
    rewrite_commit(cut->ctx->rw, becomes_identity ? "merge-of-one" : "dead-input", node);
}

void cut_dead_inputs(EffectSearch *search)
{
    Cut cut = {.ctx = search->ctx};
    NodeList order = graph_order_of(cut.ctx->graph, node_ignores_deadness, cut.ctx->scratch);
    for (size_t i = 0; i < order.count && rewrite_allowed(cut.ctx->rw); i++) {
        cut.node = sweep_up(order, i);
        if (cut.node->flags & (NODE_DEAD | NODE_REMOVED)) continue;
        bool joins =
            node_is_merge(cut.node) ? is_plain_merge(cut.node) : node_is(cut.node, OP_ControlTrigger);
        if (joins && !cut.node->frame->is_faulty) cut_node(&cut, search);
    }
}
