#include "passes/rules/result.h"

typedef struct Building {
    const Plan *plan;
    const Term *terms;
    Rewriter *rw;
    Node *root;
    Port built[MAX_TERMS];
} Building;

static Port build_term(Building *b, int at);

/* A term like one of the pattern keeps the order that its operands had in the graph. */
static NodeSpec build_inputs(Building *b, int at, Port *inputs)
{
    const Term *term = &b->terms[at];
    int swaps = term->like != NO_TERM && term->input_count == 2 && b->plan->match->is_swapped[term->like];
    for (int i = 0, input = at + 1; i < term->input_count; i++, input = b->terms[input].end)
        inputs[i ^ swaps] = build_term(b, input);
    return (NodeSpec){b->plan->terms[at].op, {inputs, (size_t)term->input_count}, b->plan->terms[at].attrs};
}

static Port build_term(Building *b, int at)
{
    const Term *term = &b->terms[at];
    const Planned *planned = &b->plan->terms[at];
    if (b->built[at].node) return b->built[at];
    if (at < b->terms[0].end) return b->plan->match->ports[at];
    if (planned->op == OP_UNKNOWN) return build_term(b, term->literal.index);
    const char *hint = term->label ? term->label : op_code_name(planned->op);
    if (term->kind != TERM_OP) return b->built[at] = build_const(b->rw, b->root, hint, planned->fact.value);
    Port inputs[MAX_TERMS] = {{0}};
    Node *beside = term->like == NO_TERM ? b->root : b->plan->match->ports[term->like].node;
    Node *built = build_node(b->rw, beside, hint, build_inputs(b, at, inputs));
    gate_like(b->rw, built, b->root);
    return b->built[at] = port_of(built, 0);
}

/* Whether the node stays what it is, and only takes other tensors. */
static bool only_changes_inputs(const Building *b, const Term *term, NodeSpec spec)
{
    if (term->like != 0 || term->setting_count || term->input_count != b->root->data_count) return false;
    for (int32_t i = 0; i < b->root->data_count; i++)
        if (port_type(spec.inputs.items[i]) != node_input_type(b->root, i)) return false;
    return true;
}

static void become_op(Building *b, int at)
{
    Port inputs[MAX_TERMS] = {{0}};
    NodeSpec spec = build_inputs(b, at, inputs);
    if (!only_changes_inputs(b, &b->terms[at], spec)) {
        rewrite_replace(b->rw, b->root, spec);
        return;
    }
    for (int32_t i = 0; i < b->root->data_count; i++) rewrite_set_input(b->rw, b->root, i, inputs[i]);
}

static void become_source(Building *b, int at)
{
    AttrList type = ATTRS(attr_of_type(b->plan->ctx->arena, "T", b->plan->terms[at].fact.dtype));
    rewrite_replace(b->rw, b->root, (NodeSpec){OP_Identity, PORTS(build_term(b, at)), type});
    rewrite_bypass(b->rw, b->root);
}

/* An unknown op is never garbage, since it may have an effect. A rule that names one says that it has none.
 */
static void remove_custom_nodes(const Building *b)
{
    for (int at = 1; at < b->terms[0].end; at++) {
        Node *node = b->plan->match->ports[at].node;
        if (!b->terms[at].custom_op) continue;
        rewrite_discard(b->rw);
        if (node->use_count == 0 && !node_is_named(node)) rewrite_remove(b->rw, node);
    }
}

void build_result(const Plan *plan)
{
    Building b = {plan, plan->match->rule->terms, plan->ctx->rw, plan->match->ports[0].node, {{0}}};
    int at = b.terms[0].end;
    if (b.terms[at].kind == TERM_OP)
        become_op(&b, at);
    else if (plan->terms[at].op == OP_Const)
        rewrite_to_const(b.rw, b.root, plan->terms[at].fact.value);
    else
        become_source(&b, at);
    remove_custom_nodes(&b);
}
