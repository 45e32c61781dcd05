/* An Einsum or a matrix product, with the Transposes next to it, is planned anew as one matrix product. */
#include "passes/contraction.h"
#include "passes/products/products.h"

/* Reads the labels through a Transpose that gives the operand. */
static bool absorb_transpose(Contraction *contraction, int side)
{
    const Node *transpose = computed_for_one(contraction->operands[side]);
    Ints order;
    if (!transpose || !node_is(transpose, OP_Transpose) || !transpose_order(transpose, &order)) return false;
    Subscripts *labels = &contraction->equation.inputs[side], before = *labels;
    for (int i = 0; i < order.count; i++) labels->labels[order.at[i]] = before.labels[i];
    contraction->operands[side] = node_input(transpose, 0);
    return true;
}

static Node *absorb_last_transpose(Contraction *contraction, Node *product)
{
    Node *transpose = only_user(product);
    Ints order;
    if (!transpose || !node_is(transpose, OP_Transpose) || !transpose_order(transpose, &order))
        return product;
    Subscripts *labels = &contraction->equation.output, before = *labels;
    for (int i = 0; i < order.count; i++) labels->labels[i] = before.labels[order.at[i]];
    return transpose;
}

typedef struct Plan {
    Contraction contraction;
    Node *last;
} Plan;

static void sketch_plan(Draft *draft, int form, const void *context)
{
    const Plan *plan = context;
    draft->beside = plan->last;
    draft_replace(draft, port_of(plan->last, 0),
                  draft_contraction(draft, &plan->contraction, (unsigned)form));
}

bool plan_contraction(PassCtx *ctx, Node *product)
{
    Plan plan;
    if (!is_float_product(product) || node_family(product) == FAMILY_CONVOLUTION ||
        node_family(product) == FAMILY_DEPTHWISE)
        return false;
    const char *obstacle = read_contraction(product, &plan.contraction);
    bool is_einsum = node_family(product) == FAMILY_EINSUM;
    if (obstacle) return is_einsum && decline(ctx, "plain-product", product, obstacle);
    bool has_choice = is_einsum || (operand_is_flipped(product, 1) && port_value(node_input(product, 1)));
    for (int side = 0; side < 2; side++) has_choice |= absorb_transpose(&plan.contraction, side);
    plan.last = absorb_last_transpose(&plan.contraction, product);
    if (!has_choice && plan.last == product) return false;
    Draft draft = draft_new(ctx, "plain-product", product);
    /* An Einsum hides its product from the rules that join layers and fuse biases. */
    draft.margin = is_einsum && port_value(plan.contraction.operands[1]) ? -0.5 : 0;
    return draft_fastest(draft, sketch_plan, CONTRACTION_FORMS, &plan);
}
