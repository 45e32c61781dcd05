/* Gives each node its frame and scope in one sweep. Loops are assumed to be regular; if one turns out not to
 * be, the sweep is repeated with that knowledge. */
#include "base/buffer.h"
#include "base/checked.h"
#include "graph/flow/flow_internal.h"
#include "graph/flow/order.h"

/* After this many sweeps, every loop is taken to be irregular. */
enum { OPTIMISTIC_SWEEPS = 4, MAX_CONDITION_NODES = 64 };

typedef struct Assumptions {
    Map irregular; /* frame names */
    bool none_regular;
} Assumptions;

static const char *frame_label(Flow *flow, const Frame *frame)
{
    return frame->parent ? str_format(flow->arena, "frame '%.*s'", STR_ARG(frame->name)).data
                         : "the root frame";
}

static void note_fault(Flow *flow, Node *node, Frame *frame, const char *problem)
{
    node->flags |= NODE_PINNED;
    flow->has_flags = true;
    frame->is_faulty = true;
    VEC_PUSH(flow->arena, &flow->faulty_nodes, node);
    if (!flow->fault)
        flow->fault = str_format(flow->arena, "node '%.*s': %s", STR_ARG(node->name), problem).data;
}

static void check_edge(Flow *flow, const Edge *edge, Frame *frame)
{
    Frame *other = edge->source->frame;
    if (other == frame) return;
    other->is_faulty = true;
    const char *problem = "";
    if (!flow->fault)
        problem = str_format(flow->arena, "input '%.*s' is in %s, but its other inputs are in %s",
                             STR_ARG(edge->source->name), frame_label(flow, other), frame_label(flow, frame))
                      .data;
    note_fault(flow, edge->user, frame, problem);
}

Frame *node_input_frame(const Node *node)
{
    FOR_EACH_INPUT(edge, node)
        if (!edge_is_back_edge(edge) && edge->source->frame) return edge->source->frame;
    return &node->graph->flow->root;
}

static Frame *entered_frame(Flow *flow, Node *enter, Frame *parent, const Assumptions *assumed)
{
    Str name = node_attr_string(enter, "frame_name");
    Frame **slot = (Frame **)map_slot(&flow->frames_by_name, name);
    if (!*slot) {
        bool regular = assumed && !assumed->none_regular && !map_get(&assumed->irregular, name);
        *slot = NEW(flow->arena, Frame);
        **slot = (Frame){.name = name, .parent = parent, .depth = parent->depth + 1, .is_regular = regular};
        VEC_PUSH(flow->arena, &flow->frames, *slot);
        (*slot)->position = enter->position;
        (*slot)->number = (uint32_t)flow->frames.count;
    }
    if (name.size == 0) note_fault(flow, enter, *slot, "its frame has no name");
    if ((*slot)->parent != parent)
        note_fault(flow, enter, *slot, "its frame is entered from two different frames");
    return *slot;
}

/* The plain Enter of a Merge that has that, one NextIteration and no other input. */
static const Node *start_of_variable(const Node *merge)
{
    if (merge->input_count != 2 || merge->data_count != 2) return NULL;
    const Node *start = merge->inputs[edge_is_back_edge(&merge->inputs[0])].source;
    return node_is_enter(start) && !node_is_constant_enter(start) ? start : NULL;
}

static const Scope *loop_merge_scope(Flow *flow, Frame *frame, const Node *merge)
{
    const Node *start = start_of_variable(merge);
    if (!frame->is_regular || !start) return scope_opaque(flow, &flow->always, true);
    if (!frame->header) {
        frame->entry = start->scope->parent;
        frame->header = scope_opaque(flow, frame->entry, false);
    }
    return frame->header;
}

static const Scope *exit_scope(Flow *flow, const Frame *frame, const Scope *inputs)
{
    bool leaves_with_loop = frame->is_regular && frame->body && inputs == frame->body - 1;
    return leaves_with_loop ? frame->entry : scope_opaque(flow, &flow->always, true);
}

static const Scope *trigger_scope(Flow *flow, const Scope *inputs)
{
    return inputs->erratic ? scope_opaque(flow, &flow->always, true) : &flow->always;
}

bool call_may_run_in_part(const Node *node)
{
    if (node->data_count < 2 || !edge_spares_user(&node->inputs[1])) return false;
    Frame *frame = node->inputs[0].source->frame;
    const Scope *whole = port_scope(node_input(node, 0));
    FOR_EACH_CONTROL_INPUT(edge, node)
        whole = scope_of_both(node->graph, frame, whole, port_scope(edge_source(edge)));
    FOR_EDGES(edge, node, 1, node->data_count)
    if (!scope_implies(frame, whole, port_scope(edge_source(edge)))) return true;
    return false;
}

static const Scope *scope_of_node(Flow *flow, Frame *frame, const Node *node)
{
    if (node_is_merge(node))
        return node_is_loop_merge(node) ? loop_merge_scope(flow, frame, node)
                                        : scope_of_any_input(flow, node);
    const Scope *inputs = scope_of_all_inputs(flow, frame, node);
    if (inputs->parent && call_may_run_in_part(node)) return scope_opaque(flow, &flow->always, true);
    if (node_is_enter(node)) return node_is_constant_enter(node) ? inputs : scope_opaque(flow, inputs, true);
    if (node_is_exit(node)) return exit_scope(flow, frame, inputs);
    if (node_is_next_iteration(node)) return scope_opaque(flow, &flow->always, true);
    return node_is(node, OP_ControlTrigger) ? trigger_scope(flow, inputs) : inputs;
}

static bool has_port_scopes(const Node *node)
{
    return node_is_switch(node) || node_is_fed(node);
}

/* A fed tensor is live in some runs in which its node is not. */
static const Scope *with_feeds(Flow *flow, Node *node, const Scope *branches)
{
    int32_t count = node->output_count > 0 ? node->output_count : 1;
    Scope *scopes = NEW_ARRAY(flow->arena, Scope, count);
    for (int32_t i = 0; i < count; i++) {
        const Scope *unfed = branches ? &branches[i] : node->scope;
        bool is_fed = port_is_fed(port_of(node, i)) || node->output_count <= 0;
        scopes[i] = *scope_opaque(flow, is_fed ? &flow->always : unfed, unfed->erratic);
    }
    return scopes;
}

static void set_port_scopes(Flow *flow, Frame *frame, Node *node)
{
    const Scope *scopes = NULL;
    if (node_is_switch(node) && node->output_count > 0) {
        Port predicate = switch_predicate(node);
        scopes = scope_branches(flow, node->scope, predicate, node->output_count);
        bool tests_loop_cond = predicate.node == frame->loop_cond && node->output_count == 2;
        if (tests_loop_cond && node->scope == frame->header) frame->body = &scopes[1];
    }
    if (node_is_fed(node) && (scopes || node->scope != &flow->always))
        scopes = with_feeds(flow, node, scopes);

    if (node->id >= flow->port_scopes.count) {
        VEC_RESERVE(flow->arena, &flow->port_scopes, node->graph->id_limit);
        while (flow->port_scopes.count < node->graph->id_limit)
            flow->port_scopes.items[flow->port_scopes.count++] = NULL;
    }
    flow->port_scopes.items[node->id] = scopes;
}

const Scope *port_scope(Port port)
{
    const Node *node = port.node;
    const Flow *flow = node->graph->flow;
    if (!node->scope) return &flow->unannotated;
    if (port.index < 0 || !has_port_scopes(node) || node->id >= flow->port_scopes.count) return node->scope;
    const Scope *scopes = flow->port_scopes.items[node->id];
    if (!scopes) return node->scope;
    return &scopes[port.index < node->output_count ? port.index : 0];
}

static void annotate(Flow *flow, Frame *frame, Node *node, const Assumptions *assumed)
{
    node->frame = frame;
    if (node_is_enter(node)) node->frame = entered_frame(flow, node, frame, assumed);
    if (node_is_exit(node) && frame->parent) node->frame = frame->parent;
    node->scope = scope_of_node(flow, frame, node);
    if (has_port_scopes(node)) set_port_scopes(flow, frame, node);
}

void flow_annotate(Node *node)
{
    mark_node_state(node);
    annotate(node->graph->flow, node_input_frame(node), node, NULL);
}

static void enlist(Flow *flow, Frame *frame, Node *node)
{
    FOR_EACH_INPUT(edge, node)
        if (!edge_is_back_edge(edge)) check_edge(flow, edge, frame);
    if (!node_is_control_flow(node)) return;

    if (node_is_enter(node)) VEC_PUSH(flow->arena, &node->frame->enters, node);
    if (node_is_loop_merge(node)) VEC_PUSH(flow->arena, &frame->merges, node);
    if (node_is_next_iteration(node)) VEC_PUSH(flow->arena, &frame->next_iterations, node);
    if (node_is_exit(node)) VEC_PUSH(flow->arena, &frame->exits, node);
    if (!frame->parent && (node_is_exit(node) || node_is_next_iteration(node)))
        note_fault(flow, node, frame, "it belongs in a loop, but is in the root frame");
    if (node_is(node, OP_LoopCond) && frame->parent) {
        if (frame->loop_cond) note_fault(flow, node, frame, "its frame already has a LoopCond");
        frame->loop_cond = node;
    }
}

static bool is_regular(Flow *flow, Frame *frame)
{
    if (frame->is_faulty || !frame->body || frame->entry->erratic) return false;
    for (size_t i = 0; i < frame->merges.count; i++) {
        const Node *start = start_of_variable(frame->merges.items[i]);
        if (!start || start->scope->parent != frame->entry) return false;
    }
    for (size_t i = 0; i < frame->next_iterations.count; i++)
        if (scope_of_all_inputs(flow, frame, frame->next_iterations.items[i]) != frame->body) return false;
    return true;
}

static Node *find_counter(const Frame *frame)
{
    Node *pending[MAX_CONDITION_NODES] = {frame->loop_cond};
    for (size_t next = 0, count = 1; next < count; next++) {
        Node *node = pending[next];
        if (node_is_loop_merge(node)) return node;
        FOR_EACH_INPUT(edge, node)
            if (count < COUNT(pending) && edge->source->frame == frame && !node_is_exit(edge->source))
                pending[count++] = edge->source;
    }
    return NULL;
}

/* False if an assumption was wrong, and is corrected. */
static bool confirm_loops(const Graph *graph, Assumptions *assumed)
{
    Flow *flow = graph->flow;
    bool confirmed = true;
    for (size_t i = 0; i < flow->frames.count; i++) {
        Frame *frame = flow_sweep_frame(graph, i);
        for (size_t j = 0; j < frame->merges.count; j++)
            FOR_EACH_INPUT(edge, frame->merges.items[j]) check_edge(flow, edge, frame);
        if (!frame->is_regular) continue;
        if (is_regular(flow, frame)) {
            frame->counter = find_counter(frame);
            frame->guard = scope_find_guard(frame);
            continue;
        }
        frame->is_regular = false;
        *map_slot(&assumed->irregular, frame->name) = assumed;
        confirmed &= !frame->header;
    }
    return confirmed;
}

static void reset(Flow *flow, Arena *arena)
{
    arena_reset(arena);
    *flow = (Flow){.arena = arena, .has_flags = flow->has_flags};
    flow->frames_by_name.arena = flow->branches.arena = flow->arena;
    flow->always.jump = &flow->always;
    flow->unannotated = *scope_opaque(flow, &flow->always, true);
}

void flow_update(Graph *graph)
{
    if (!graph->flow) graph->flow = NEW(graph->arena, Flow);
    Flow *flow = graph->flow;
    if (flow->version == graph->version) return;

    NodeList order = graph_order(graph);
    Arena scratch = {0};
    Assumptions assumed = {.irregular = {.arena = &scratch}};
    int sweeps = 0;
    do {
        assumed.none_regular = sweeps++ >= OPTIMISTIC_SWEEPS;
        reset(flow, &graph->flow_arena);
        mark_state(graph, order);
        for (size_t i = 0; i < order.count; i++) {
            Frame *frame = node_input_frame(sweep_up(order, i));
            annotate(flow, frame, order.items[i], &assumed);
            enlist(flow, frame, order.items[i]);
        }
    } while (!confirm_loops(graph, &assumed));
    arena_free(&scratch);
    flow->version = graph->version;
}

FrameList flow_frames(const Graph *graph)
{
    return graph->flow->frames;
}

Frame *flow_sweep_frame(const Graph *graph, size_t at)
{
    enum { NODES_PER_LOOP = 20 };
    FrameList frames = graph->flow->frames;
    if (at + 4 < frames.count) {
        __builtin_prefetch(frames.items[at + 4]);
        const Frame *next = frames.items[at + 2];
        __builtin_prefetch(next->merges.items);
        __builtin_prefetch(&next->loop_cond);
        for (size_t i = next->position; i < graph->order.count && i < next->position + NODES_PER_LOOP; i++) {
            const char *node = (const char *)graph->order.items[i];
            for (size_t line = 0; line < sizeof(Node) + sizeof(Edge); line += CACHE_LINE)
                __builtin_prefetch(node + line);
        }
    }
    return frames.items[at];
}

Str flow_claim_frame_name(Graph *graph, Str wanted)
{
    Map *taken = &graph->flow->frames_by_name;
    Buffer name = {.arena = graph->arena};
    buffer_add(&name, wanted);
    for (size_t suffix = taken->entries.count;; suffix++) {
        size_t count = taken->entries.count;
        map_slot(taken, buffer_str(&name));
        if (taken->entries.count > count) return buffer_str(&name);
        name.size = wanted.size;
        buffer_printf(&name, "_%zu", suffix);
    }
}

const char *flow_fault(const Graph *graph)
{
    return graph->flow->fault;
}

NodeList flow_faulty_nodes(const Graph *graph)
{
    return graph->flow->faulty_nodes;
}
