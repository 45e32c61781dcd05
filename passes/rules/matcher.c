/* Matches the terms in their order, and backtracks over the order of each commutative op's operands. */
#include "passes/rules/matcher.h"

#include <math.h>

/* Each commutative op doubles the search, and each use multiplies a search outwards. */
enum { MAX_STEPS = 4096, MAX_USES_FOLLOWED = 8 };

/* How far a number with `~` may be off, as a fraction of it. */
static const double nearness = 1e-5;

static double as_stored(double number, DType type)
{
    switch (type) {
    case DT_F32: return (float)number;
    case DT_F16: return half_to_float(float_to_half((float)number));
    case DT_BF16: return bfloat16_to_float(float_to_bfloat16((float)number));
    default: return number;
    }
}

static bool number_fits(const Literal *literal, int64_t index, DType type, double found)
{
    double wanted = as_stored(literal_number(literal, index), type);
    if (isnan(wanted)) return isnan(found);
    if (literal->is_near && isfinite(wanted)) return fabs(found - wanted) <= nearness * fabs(wanted);
    return found == wanted && (!dtype_is_float(type) || !signbit(found) == !signbit(wanted));
}

static bool tensor_fits(const Literal *literal, const Tensor *found)
{
    if (!found || !shape_same(found->shape, literal->shape)) return false;
    if (!dtype_is_float(found->dtype) && !dtype_is_integer(found->dtype) && found->dtype != DT_BOOL)
        return false;
    for (int64_t i = 0; i < found->count; i++)
        if (!number_fits(literal, i, found->dtype, tensor_double(found, i))) return false;
    return true;
}

/* A lone number stands for a tensor that is full of it, and that stretches no other operand. */
static bool constant_fits(const Literal *literal, Port port, const Node *user)
{
    DType type = port_type(port);
    if (literal->type != DT_INVALID && literal->type != type) return false;
    if (literal->type != DT_INVALID || literal->shape.rank > 0) return tensor_fits(literal, port_value(port));
    double found;
    if (!port_uniform(port, &found) || !number_fits(literal, 0, type, found)) return false;
    if (!node_has_trait(user, TRAIT_BROADCASTS) || user->data_count != 2) return true;
    return port_covers(node_input(user, port_equal(port, node_input(user, 0))), port);
}

static bool attr_has_numbers(const Attr *attr, const Literal *literal)
{
    if (attr->is_list != (literal->shape.rank > 0) || attr->count != (size_t)literal->count) return false;
    for (int i = 0; i < literal->count; i++) {
        double found = 0;
        if (!attr_number(attr, (size_t)i, &found)) return false;
        if (!number_fits(literal, i, attr->kind == ATTR_FLOAT ? DT_F32 : DT_I64, found)) return false;
    }
    return true;
}

static bool attr_fits(Match *match, const Attr *attr, const Literal *literal)
{
    switch (literal->kind) {
    case LITERAL_NUMBERS: return attr_has_numbers(attr, literal);
    case LITERAL_STRING:
        return attr->kind == ATTR_STRING && !attr->is_list && str_equal(attr->strings[0], literal->string);
    case LITERAL_TYPE: return attr->kind == ATTR_TYPE && !attr->is_list && attr->types[0] == literal->type;
    case LITERAL_NEW_ATTR: match->attrs[literal->index] = attr; return true;
    case LITERAL_ATTR: return attr_equal(attr, match->attrs[literal->index]);
    default: return false;
    }
}

static bool op_fits(const Term *term, const Node *node)
{
    if (term->custom_op) return str_is(node->op->name, term->custom_op);
    return term->op_count == 0 || term_lists_op(term, node->op->code);
}

/* In a function, an unknown op's ports have names, and are numbered in the order of their use. */
static bool is_first_output(Port port)
{
    const NodeExtra *extra = port.node->extra;
    if (extra->port_name_count == 0) return port.index == 0;
    return extra->port_name_count == 1 && str_ends_with(extra->port_names[0], STR(":0"));
}

/* Our own rewrites hold only for computations. A user vouches for more, and a reader sees every node. */
static bool is_open_to(const TreeRule *rule, Port port)
{
    if (rule->kind != RULE_REWRITE) return true;
    if (!is_first_output(port)) return false;
    return rule->is_users ? !node_is_fed(port.node) && !node_is_control_flow(port.node)
                          : computed_by(port) != NULL;
}

static bool node_fits(Match *match, const Term *term, Port port)
{
    const Node *node = port.node;
    if (!op_fits(term, node) || (term->like != NO_TERM && node->op != match->ports[term->like].node->op))
        return false;
    if (term->has_more_inputs ? node->data_count < term->input_count : node->data_count != term->input_count)
        return false;
    for (int i = 0; i < term->setting_count; i++) {
        const AttrSetting *setting = &term->settings[i];
        const Attr *attr = node_find_attr(node, str_of(setting->name));
        if (!attr || attr_fits(match, attr, &setting->value) == setting->is_negated) return false;
    }
    return is_open_to(match->rule, port);
}

static bool term_fits(Match *match, int at)
{
    const Term *term = &match->rule->terms[at];
    Port port = match->ports[at];
    if (term->kind == TERM_OP) return node_fits(match, term, port);
    if (term->kind == TERM_ANY) return true;
    if (term->literal.kind == LITERAL_TERM) return port_equal(port, match->ports[term->literal.index]);
    return constant_fits(&term->literal, port, match->ports[term->parent].node);
}

/* Add joins strings. Maximum and Minimum choose by position between 0 and -0, which only an exact rule minds.
 */
static bool commutes(const TreeRule *rule, const Node *node)
{
    if (node_is(node, OP_Maximum) || node_is(node, OP_Minimum))
        return rule->level != 1 || dtype_is_integer(output_type(node));
    return node_has_trait(node, TRAIT_COMMUTATIVE) || (node_is_add(node) && output_type(node) != DT_STRING);
}

static bool match_from(Match *match, int at)
{
    const Term *terms = match->rule->terms;
    if (at == terms[0].end) return conditions_hold(match);
    if (--match->steps_left < 0 || !term_fits(match, at)) return false;
    const Node *node = match->ports[at].node;
    bool may_swap = terms[at].input_count == 2 && commutes(match->rule, node);
    for (int swaps = 0; swaps <= may_swap; swaps++) {
        match->is_swapped[at] = swaps;
        for (int i = 0, input = at + 1; i < terms[at].input_count; i++, input = terms[input].end)
            match->ports[input] = node_input(node, i ^ swaps);
        if (match_from(match, at + 1)) return true;
    }
    return false;
}

bool match_rule(const TreeRule *rule, Node *node, Match *match)
{
    memset(match->ports, 0, (size_t)rule->terms[0].end * sizeof(Port));
    match->rule = rule;
    match->ports[0] = port_of(node, 0);
    match->steps_left = MAX_STEPS;
    return match_from(match, 0);
}

/* Goes outwards from `node`, taken as term `at`, to where a match that holds `member` could start. */
static bool climb(const TreeRule *rule, int at, Node *node, const Node *member)
{
    const Term *term = &rule->terms[at];
    if (term->kind != TERM_OP || term->like != NO_TERM || !op_fits(term, node)) return false;
    if (at > 0) {
        int followed = 0;
        for (Edge *use = node->uses; use && followed++ < MAX_USES_FOLLOWED; use = use->next_use)
            if (!edge_is_control(use) && climb(rule, term->parent, use->user, member)) return true;
        return false;
    }
    Match match;
    if (!match_rule(rule, node, &match)) return false;
    for (int i = 0; i < term->end; i++)
        if (rule->terms[i].kind == TERM_OP && match.ports[i].node == member) return true;
    return false;
}

bool match_rule_around(const TreeRule *rule, Node *node)
{
    for (int at = 0; at < rule->terms[0].end; at++)
        if (climb(rule, at, node, node)) return true;
    return false;
}
