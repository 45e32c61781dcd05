/* The tree of scopes, and how the scopes of inputs combine. */
#include "graph/flow/flow_internal.h"

/* How far the searches here go before they settle for knowing less. */
enum { MAX_ANCESTORS = 64, MAX_ORIGIN_STEPS = 64, MAX_GUARDED_FRAMES = 8, MAX_CONDITIONS = 8 };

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
    Scope *scope = NEW(flow->arena, Scope);
    scope_init(scope, parent, erratic);
    return scope;
}

const Scope *scope_branches(Flow *flow, const Scope *parent, Port predicate, int32_t count)
{
    uintptr_t key[] = {(uintptr_t)parent, predicate.node->id, (uintptr_t)predicate.index, (uintptr_t)count};
    void **slot = map_slot_copying(&flow->branches, (Str){(const char *)key, sizeof key});
    if (*slot) return *slot;
    Scope *branches = NEW_ARRAY(flow->arena, Scope, count);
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

static bool holds_in_body(const Frame *frame, const Scope *test)
{
    return test == frame->guard ||
           (test->branch == 1 && test->branch_count == 2 && follows_from_first_test(frame, test->predicate));
}

const Scope *scope_find_guard(const Frame *frame)
{
    for (size_t i = frame->enters.count; i-- > 0;) {
        const Node *enter = frame->enters.items[i];
        const Scope *at = node_is_constant_enter(enter) ? enter->scope : NULL;
        for (int steps = 0; at && steps < MAX_CONDITIONS && at->predicate.node; steps++, at = at->parent) {
            if (scope_descends(frame->entry, at)) break;
            if (holds_in_body(frame, at)) return at;
        }
    }
    return NULL;
}

/* Whether, wherever `scope` is live, the predicate of `test` selects its branch. */
static bool passes_test(Frame *frame, const Scope *scope, const Scope *test)
{
    const Scope *at = scope;
    for (int i = 0; at && i < MAX_CONDITIONS; i++, at = at->parent)
        if (port_equal(at->predicate, test->predicate) && at->branch_count == test->branch_count)
            return at->branch == test->branch;
    for (int i = 0; frame && i < MAX_GUARDED_FRAMES; i++, frame = frame->parent)
        if (frame->is_regular && frame->body && scope_descends(scope, frame->body) &&
            holds_in_body(frame, test))
            return true;
    return false;
}

bool scope_implies(Frame *frame, const Scope *a, const Scope *b)
{
    if (a == b) return true;
    if (b->erratic) return false;
    for (int i = 0; !scope_descends(a, b); i++, b = b->parent)
        if (i == MAX_CONDITIONS || !b->predicate.node || !passes_test(frame, a, b)) return false;
    return true;
}

/* `scope` narrowed by the tests that `other` adds to something that it implies; or NULL. */
static const Scope *with_tests_of(Flow *flow, Frame *frame, const Scope *scope, const Scope *other)
{
    const Scope *tests[MAX_CONDITIONS];
    int count = 0;
    for (; !scope_implies(frame, scope, other); other = other->parent) {
        if (count == MAX_CONDITIONS || !other->predicate.node) return NULL;
        tests[count++] = other;
    }
    while (count-- > 0)
        scope = &scope_branches(flow, scope, tests[count]->predicate,
                                tests[count]->branch_count)[tests[count]->branch];
    return scope;
}

const Scope *scope_of_both(const Graph *graph, Frame *frame, const Scope *a, const Scope *b)
{
    if (scope_implies(frame, a, b)) return a;
    if (scope_implies(frame, b, a)) return b;
    const Scope *deeper = b->depth > a->depth ? b : a;
    const Scope *both = NULL;
    if (!a->erratic && !b->erratic) {
        const Scope *other = deeper == a ? b : a;
        both = with_tests_of(graph->flow, frame, deeper, other);
        if (!both) both = with_tests_of(graph->flow, frame, other, deeper);
    }
    return both ? both : scope_opaque(graph->flow, deeper, a->erratic || b->erratic);
}

const Scope *scope_of_all_inputs(Flow *flow, Frame *frame, const Node *node)
{
    /* Starting from the deepest makes the result the same in any order of inputs, as far as that is cheap. */
    const Scope *scope = &flow->always;
    FOR_EACH_INPUT(edge, node) {
        const Scope *input = port_scope(edge_source(edge));
        if (input->depth > scope->depth) scope = input;
    }
    if (scope == &flow->always || node->input_count == 1) return scope;
    FOR_EACH_INPUT(edge, node)
        scope = scope_of_both(node->graph, frame, scope, port_scope(edge_source(edge)));
    return scope;
}

/* Whether the data inputs are the branches of one test, each at least once. */
static bool covers_all_branches(Flow *flow, const Node *merge)
{
    const Scope *first = port_scope(node_input(merge, 0));
    if (!first->predicate.node || first->branch_count > merge->data_count) return false;
    const Scope *branches = first - first->branch;
    bool few[8] = {false};
    bool *seen = first->branch_count <= 8 ? few : NEW_ARRAY(flow->arena, bool, first->branch_count);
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

static Port without_negations(Port predicate, bool *is_negated)
{
    for (int i = 0; i < MAX_CONDITIONS && node_is(predicate.node, OP_LogicalNot); i++) {
        if (predicate.index != 0 || predicate.node->data_count != 1 || !port_is_plain_value(predicate)) break;
        predicate = port_origin(node_input(predicate.node, 0));
        *is_negated = !*is_negated;
    }
    return predicate;
}

int32_t flow_enclosing_decision(const Node *switch_node)
{
    const Scope *scope = switch_node->scope;
    if (!scope || !scope->parent) return -1;
    bool is_negated = false;
    Port predicate = without_negations(switch_predicate(switch_node), &is_negated);
    for (int i = 0; scope && i < MAX_ANCESTORS; i++, scope = scope->parent) {
        if (!scope->predicate.node || scope->branch_count != switch_node->output_count) continue;
        bool differs = is_negated;
        Port enclosing = without_negations(scope->predicate, &differs);
        if (port_equal(enclosing, predicate) ||
            (i < MAX_CONDITIONS && ports_have_same_value(enclosing, predicate)))
            return scope->branch ^ differs;
    }
    return -1;
}
