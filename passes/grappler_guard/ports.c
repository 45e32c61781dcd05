/* Rewrites that name an input by its node alone, and so use port 0 whichever was meant. */
#include "passes/grappler_guard/guard.h"

static bool is_later_branch(Port port)
{
    return node_is_switch(port.node) && port.index > 0;
}

/* Grappler flattens a tree of sums, and drops the negations and idle reshapes in it. */
static bool passes_terms_on(const Node *node)
{
    return is_sum(node) || node_is(node, OP_Neg) || node_is(node, OP_Reshape);
}

static bool are_twin_switches(const Node *a, const Node *b)
{
    return node_is_switch(a) && a->op == b->op && a->data_count == 2 && b->data_count == 2 &&
           port_equal(seen_input(a, 0), seen_input(b, 0));
}

static Edge *repeated_branch_term(Node *sum)
{
    Edge *terms[MAX_TERMS];
    size_t count = 0;
    FOR_EACH_DATA_INPUT(edge, sum)
        if (count < MAX_TERMS) terms[count++] = edge;
    for (size_t next = 0; next < count; next++) {
        Port term = without_identities(edge_source(terms[next]));
        for (size_t i = 0; i < next && is_later_branch(term); i++) {
            Port earlier = without_identities(edge_source(terms[i]));
            if (terms[i] != terms[next] && earlier.index == term.index &&
                are_twin_switches(earlier.node, term.node))
                return terms[i];
        }
        if (!passes_terms_on(term.node)) continue;
        FOR_EACH_DATA_INPUT(edge, term.node)
            if (count < MAX_TERMS && (edge_index(edge) == 0 || is_sum(term.node))) terms[count++] = edge;
    }
    return NULL;
}

/* s + s becomes 2 * s, and the 2 is live only when port 0 is. */
static void guard_sum(Guard *guard, Node *sum)
{
    for (int i = 0; i < MAX_TERMS && (sum->scope->parent || sum->frame->parent); i++) {
        Edge *term = repeated_branch_term(sum);
        if (!term) return;
        veil_input(guard, term->user, edge_source(term), "repeated-term");
    }
}

/* A Pack of equal tensors becomes a Tile of port 0, even for a type that the kernel of Tile refuses. */
static void guard_pack(Guard *guard, Node *pack)
{
    if (pack->data_count < 2) return;
    bool can_tile = output_type(pack) != DT_U16 && dtype_kind(output_type(pack)) != KIND_QUANTIZED;
    if (can_tile && seen_input(pack, 0).index == 0) return;
    for (int32_t i = 1; i < pack->data_count; i++)
        if (!port_equal(seen_input(pack, i), seen_input(pack, 0))) return;
    int32_t first = can_tile ? 0 : pack->data_count - 1;
    veil_from(guard, pack, first, node_input(pack, first), "repeated-part");
}

/* A decided selection that broadcasts takes its shape from a constant that follows the other operand. */
static void guard_selection(Guard *guard, Node *select)
{
    double truth = 0;
    if (!port_uniform(node_input(select, 0), &truth)) return;
    Port dropped = node_input(select, truth != 0 ? 2 : 1);
    if (is_later_branch(dropped)) veil_input(guard, select, dropped, "dropped-operand");
}

/* x ** 0 becomes a constant that is live whichever port is. */
static void guard_power(Guard *guard, Node *power)
{
    double exponent = 0;
    Port base = node_input(power, 0);
    if (node_is_switch(base.node) && port_uniform(node_input(power, 1), &exponent) && exponent == 0)
        veil_input(guard, power, base, "dropped-operand");
}

static bool takes_extreme(const Node *node)
{
    return node_is(node, OP_Max) || node_is(node, OP_Min) || node_is(node, OP_ArgMax) ||
           node_is(node, OP_ArgMin) || node_is(node, OP_MaxPool) || node_is(node, OP_MaxPoolV2) ||
           node_is(node, OP_MaxPool3D) || node_is(node, OP_SegmentMax) || node_is(node, OP_SegmentMin) ||
           node_is(node, OP_UnsortedSegmentMax) || node_is(node, OP_UnsortedSegmentMin);
}

/* max(f(x)) becomes f(max(x)) if f is monotonic. */
static void guard_extreme(Guard *guard, Node *extreme)
{
    Node *inner = seen_input(extreme, 0).node;
    if (inner->data_count == 1 && node_has_trait(inner, TRAIT_ELEMENTWISE) &&
        node_family(inner) != FAMILY_CAST && node_has_plain_op(inner) && seen_input(inner, 0).index > 0)
        veil_input(guard, inner, node_input(inner, 0), "extreme-of-later-port");
}

/* The outputs of Switch(p, p) become constants, which lose their pivot if a control edge leaves the Switch.
 * Grappler adds one itself when it folds a user, or finds its result unused. */
static void guard_own_predicate(Guard *guard, Node *node)
{
    if (node->data_count != 2 || !port_equal(node_input(node, 0), node_input(node, 1))) return;
    bool gains_pivot = has_control_use(node);
    FOR_EACH_USE(use, node) gains_pivot |= node_has_plain_op(use->user) && !node_is(use->user, OP_Identity);
    if (gains_pivot) veil_from(guard, node, 1, node_input(node, 1), "own-predicate");
}

/* Whether the user also takes another port of this Switch, or of one that Grappler merges with it. */
static bool takes_another_port(const Edge *use)
{
    for (int32_t i = 0; i < use->user->data_count && i < MAX_STEPS; i++) {
        Port other = node_input(use->user, i);
        if (other.index != use->port && are_twin_switches(other.node, use->source)) return true;
    }
    return false;
}

/* Grappler folds the live port, removes the Switch although the dead one is in use, and then crashes. */
static void guard_constant_switch(Guard *guard, Node *node)
{
    Port data = node_input(node, 0);
    if (!port_fact(node_input(node, 1))->value || node_hides_shape(data.node)) return;
    bool has_double_user = false;
    FOR_EACH_USE(use, node) has_double_user |= !edge_is_control(use) && takes_another_port(use);
    if (has_double_user && may_be_folded(guard, data.node)) veil_input(guard, node, data, "constant-switch");
}

static bool is_selection(const Node *node)
{
    return node_is(node, OP_Select) || node_is(node, OP_SelectV2);
}

static bool is_pack(const Node *node)
{
    return node_is(node, OP_Pack);
}

static bool is_power(const Node *node)
{
    return node_is(node, OP_Pow);
}

const Hazard port_hazards[] = {
    {is_sum, node_is_switch, guard_sum},
    {is_pack, NULL, guard_pack},
    {is_selection, node_is_switch, guard_selection},
    {is_power, node_is_switch, guard_power},
    {takes_extreme, NULL, guard_extreme},
    {node_is_switch, NULL, guard_own_predicate},
    {node_is_switch, NULL, guard_constant_switch},
    {0},
};
