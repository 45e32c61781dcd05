/* The tree of scopes, and how the scopes of inputs combine. */
#include "graph/flow_internal.h"

/* How far the searches here go before they settle for knowing less. */
enum { MAX_ANCESTORS = 64, MAX_ORIGIN_STEPS = 64, MAX_GUARDED_FRAMES = 8 };

static void scope_init(Scope *scope, const Scope *parent, bool erratic)
{
    const Scope *far = parent->jump;
    bool equal_leaps = parent->depth - far->depth == far->depth - far->jump->depth;
    *scope = (Scope){.parent = parent,
                     .jump = equal_leaps ? far->jump : parent,
                     .depth = parent->depth + 1,
                     .erratic = erratic || parent->erratic};
}

const Scope *scope_opaque(Flow *flow, const Scope *parent, bool erratic)
{
    Scope *scope = NEW(&flow->arena, Scope);
    scope_init(scope, parent, erratic);
    return scope;
}

const Scope *scope_branches(Flow *flow, const Scope *parent, Port predicate, int32_t count)
{
    uintptr_t key[] = {(uintptr_t)parent, predicate.node->id, (uintptr_t)predicate.index, (uintptr_t)count};
    void **slot = map_slot_copying(&flow->branches, (Str){(const char *)key, sizeof key});
    if (*slot) return *slot;
    Scope *branches = NEW_ARRAY(&flow->arena, Scope, count);
    for (int32_t i = 0; i < count; i++) {
        scope_init(&branches[i], parent, false);
        branches[i].predicate = predicate;
        branches[i].branch = i;
        branches[i].branch_count = count;
    }
    return *slot = branches;
}

bool scope_descends(const Scope *scope, const Scope *ancestor)
{
    while (scope->depth > ancestor->depth)
        scope = scope->jump->depth >= ancestor->depth ? scope->jump : scope->parent;
    return scope == ancestor;
}

static bool holds_in_body(Frame *frame, const Scope *scope)
{
    if (scope == frame->guard) return true;
    if (!scope->predicate.node || scope->branch != 1 || scope->branch_count != 2) return false;
    if (!scope_descends(frame->entry, scope->parent) || !follows_from_first_test(frame, scope->predicate))
        return false;
    frame->guard = scope;
    return true;
}

bool scope_implies(Frame *frame, const Scope *a, const Scope *b)
{
    if (a == b) return true;
    if (b->erratic) return false;
    if (scope_descends(a, b)) return true;
    for (int i = 0; frame && i < MAX_GUARDED_FRAMES; i++, frame = frame->parent)
        if (frame->is_regular && frame->body && scope_descends(a, frame->body) && holds_in_body(frame, b))
            return true;
    return false;
}

const Scope *scope_of_all_inputs(Flow *flow, Frame *frame, const Node *node)
{
    const Scope *narrowest = &flow->always;
    bool on_one_path = true;
    FOR_EACH_INPUT(edge, node) {
        const Scope *scope = port_scope(edge_source(edge));
        if (scope_implies(frame, narrowest, scope)) continue;
        bool is_narrower = scope_implies(frame, scope, narrowest);
        on_one_path &= is_narrower;
        if (is_narrower || scope->depth > narrowest->depth) narrowest = scope;
    }
    if (on_one_path) return narrowest;

    bool implies_all = true;
    bool erratic = false;
    FOR_EACH_INPUT(edge, node) {
        const Scope *scope = port_scope(edge_source(edge));
        implies_all &= scope_implies(frame, narrowest, scope);
        erratic |= scope->erratic;
    }
    return implies_all ? narrowest : scope_opaque(flow, narrowest, erratic);
}

/* Whether the data inputs are the branches of one test, each at least once. */
static bool covers_all_branches(Flow *flow, const Node *merge)
{
    const Scope *first = port_scope(node_input(merge, 0));
    if (!first->predicate.node || first->branch_count > merge->data_count) return false;
    const Scope *branches = first - first->branch;
    bool few[8] = {false};
    bool *seen = first->branch_count <= 8 ? few : NEW_ARRAY(&flow->arena, bool, first->branch_count);
    int32_t missing = first->branch_count;
    FOR_EACH_DATA_INPUT(edge, merge) {
        const Scope *scope = port_scope(edge_source(edge));
        if (!scope->predicate.node || scope - scope->branch != branches) return false;
        missing -= !seen[scope->branch];
        seen[scope->branch] = true;
    }
    return missing == 0;
}

static const Scope *common_ancestor(Flow *flow, const Scope *a, const Scope *b)
{
    for (int i = 0; i < MAX_ANCESTORS; i++, a = a->parent)
        if (scope_descends(b, a)) return a;
    return &flow->always;
}

const Scope *scope_of_any_input(Flow *flow, const Node *merge)
{
    if (merge->data_count == 0) return scope_opaque(flow, &flow->always, true);
    const Scope *first = port_scope(node_input(merge, 0));
    const Scope *shared = first;
    bool all_equal = true;
    bool erratic = false;
    bool killable = false; /* by a dead Enter */
    FOR_EACH_INPUT(edge, merge) {
        const Scope *scope = port_scope(edge_source(edge));
        erratic |= scope->erratic;
        if (edge_is_control(edge)) continue;
        killable |= node_is_enter(edge->source);
        all_equal &= scope == first;
        shared = common_ancestor(flow, shared, scope);
    }
    bool is_plain = !killable && !(erratic && node_has_controls(merge));
    if (is_plain && (all_equal || covers_all_branches(flow, merge))) return shared;
    return scope_opaque(flow, shared, erratic);
}

Port port_origin(Port port)
{
    for (int i = 0; i < MAX_ORIGIN_STEPS; i++) {
        const Node *node = port.node;
        bool passes_on = node_is(node, OP_Identity) || node_is_switch(node) || node_is_constant_enter(node);
        if (!passes_on || node->data_count == 0 || port_is_fed(port) || (node->flags & NODE_PINNED)) break;
        port = node_input(node, 0);
    }
    return port;
}

Port switch_predicate(const Node *node)
{
    /* A mutable predicate may change between two tests of it. */
    if (node->data_count != 2 || (node->inputs[1].source->flags & NODE_MUTABLE))
        return control_of((Node *)node);
    return port_origin(node_input(node, 1));
}

int32_t flow_enclosing_decision(const Node *switch_node)
{
    const Scope *scope = switch_node->scope;
    if (!scope || !scope->parent) return -1;
    Port predicate = switch_predicate(switch_node);
    for (int i = 0; scope && i < MAX_ANCESTORS; i++, scope = scope->parent)
        if (port_equal(scope->predicate, predicate) && scope->branch_count == switch_node->output_count)
            return scope->branch;
    return -1;
}
