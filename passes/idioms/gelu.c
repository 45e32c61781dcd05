/* TensorFlow computes Erfc one element at a time, and Erf in vectors. 1 - Erf(y) loses the tail of Erfc(y),
 * which does not show in GELU: a x Erfc(b x) becomes u (1 + Erf(u)) (-a / b), with u = -b x. Both factors can
 * then go into the layers on either side. */
#include <math.h>

#include "passes/idioms/idioms.h"

enum { MAX_FACTORS = 4 };

/* Past a factor's sign, nothing else is GELU, and the lost tail might be all that matters. */
static const double gelu_factor = 0.70710678, factor_slack = 1e-3;

typedef struct Multiple {
    Port base;
    double factor;
} Multiple;

static bool peel_factor(Multiple *multiple)
{
    Node *node = computed_by(multiple->base);
    double value = -1;
    int32_t rest = 0;
    if (!node) return false;
    if (node_is(node, OP_Mul) && port_scalar(node_input(node, 0), &value))
        rest = 1;
    else if (!node_is(node, OP_Neg) &&
             !((node_is(node, OP_Mul) || node_is(node, OP_RealDiv) || node_is(node, OP_Div)) &&
               port_scalar(node_input(node, 1), &value)))
        return false;
    *multiple =
        (Multiple){node_input(node, rest), multiple->factor * (node_is(node, OP_Mul) ? value : 1 / value)};
    return true;
}

/* The two as multiples of the nearest tensor that both are multiples of. */
static bool find_common_base(Multiple *a, Multiple *b)
{
    for (int i = 0; i < MAX_FACTORS; i++) {
        Multiple other = *b;
        for (int k = 0; k < MAX_FACTORS && !port_equal(a->base, other.base) && peel_factor(&other);) k++;
        if (port_equal(a->base, other.base)) {
            *b = other;
            return true;
        }
        if (!peel_factor(a)) break;
    }
    return false;
}

bool speed_up_gelu(PassCtx *ctx, Node *product)
{
    for (int32_t side = 0; side < 2 && output_type(product) == DT_F32; side++) {
        const Node *tail = float_computed_with(node_input(product, side), OP_Erfc);
        if (!tail) continue;
        Multiple outer = {node_input(product, 1 - side), 1}, inner = {node_input(tail, 0), 1};
        if (!find_common_base(&outer, &inner) || fabs(fabs(inner.factor) - gelu_factor) > factor_slack ||
            !(fabs(outer.factor) > factor_slack && fabs(outer.factor) <= 1))
            return decline(ctx, "gelu", tail, "it is no part of a GELU, so its small values may matter");
        Draft draft = draft_new(ctx, "gelu", product);
        Port scaled = DRAFT(&draft, OP_Mul, inner.base, draft_real(&draft, DT_F32, -inner.factor));
        Port gate = DRAFT(&draft, OP_AddV2, DRAFT(&draft, OP_Erf, scaled), draft_real(&draft, DT_F32, 1));
        Port factor = draft_real(&draft, DT_F32, outer.factor / -inner.factor);
        return draft_apply_as(&draft, product,
                              DRAFT(&draft, OP_Mul, DRAFT(&draft, OP_Mul, scaled, gate), factor));
    }
    return false;
}
