/* Layer norm as Keras writes it, x s + (b - m s) with s = r g, goes over the whole tensor five times. (x - m)
 * s + b takes fewer, shares its difference with the variance, and leaves g and b where a layer can take them
 * in. */
#include "passes/idioms/idioms.h"

enum { MAX_USERS = 16 };

typedef struct Norm {
    Port data, mean, scale, shift;
} Norm;

/* The other operand of a product that has `factor`. */
static bool cofactor(Port port, Port factor, Port *other)
{
    const Node *product = float_computed_with(port, OP_Mul);
    if (!product) return false;
    int32_t side = port_equal(node_input(product, 0), factor);
    *other = node_input(product, side);
    return port_equal(node_input(product, 1 - side), factor);
}

static bool read_offset(Port offset, Norm *norm)
{
    const Node *difference = float_computed_with(offset, OP_Sub), *sum = float_computed_with(offset, OP_Add);
    if (difference) {
        norm->shift = node_input(difference, 0);
        return cofactor(node_input(difference, 1), norm->scale, &norm->mean);
    }
    for (int32_t side = 0; side < (sum ? 2 : 1); side++) {
        Port negated;
        const Node *negation = cofactor(sum ? node_input(sum, side) : offset, norm->scale, &negated)
                                   ? float_computed_with(negated, OP_Neg)
                                   : NULL;
        if (!negation) continue;
        norm->mean = node_input(negation, 0);
        norm->shift = sum ? node_input(sum, 1 - side) : (Port){0};
        return true;
    }
    return false;
}

static bool read_norm(const Node *sum, Norm *norm)
{
    for (int32_t i = 0; i < 4; i++) {
        const Node *product = float_computed_with(node_input(sum, i / 2), OP_Mul);
        if (!product) continue;
        *norm = (Norm){node_input(product, i % 2), .scale = node_input(product, 1 - (i % 2))};
        if (read_offset(node_input(sum, 1 - (i / 2)), norm) && !port_value(norm->mean)) return true;
    }
    return false;
}

static bool feeds_one_layer(const Node *node)
{
    const Node *reader = NULL;
    for (int depth = 0; depth < 2 && !node_is_named(node) && node->use_count <= MAX_USERS;
         depth++, node = reader) {
        reader = NULL;
        FOR_EACH_USE(use, node) {
            if (node_has_trait(use->user, TRAIT_READS_ONLY_SHAPE)) continue;
            if (reader) return false;
            reader = use->user;
        }
        if (!reader) return false;
        if (node_row(reader)->weight == WEIGHT_PRODUCT && reader->data_count == 2)
            return port_value(node_input(reader, 1));
        if (node_family(reader) != FAMILY_VIEW) return false;
    }
    return false;
}

bool centre_first(PassCtx *ctx, Node *sum)
{
    Norm norm;
    if (!float_computed_with(port_of(sum, 0), OP_Add) || !read_norm(sum, &norm)) return false;
    Draft draft = draft_new(ctx, "centre-first", sum);
    draft.margin = -0.2; /* what other rules make of it is not in the estimate */
    Port result = DRAFT(&draft, OP_Sub, norm.data, norm.mean);
    const Node *scale = float_computed_with(norm.scale, OP_Mul);
    int32_t constant = scale && port_value(node_input(scale, 1));
    if (scale && port_value(node_input(scale, constant)) && feeds_one_layer(sum))
        result = DRAFT(&draft, OP_Mul, DRAFT(&draft, OP_Mul, result, node_input(scale, 1 - constant)),
                       node_input(scale, constant));
    else
        result = DRAFT(&draft, OP_Mul, result, norm.scale);
    return draft_apply_as(&draft, sum,
                          norm.shift.node ? DRAFT(&draft, OP_AddV2, result, norm.shift) : result);
}

bool share_difference(PassCtx *ctx, Node *square)
{
    Port first = node_input(square, 0), second = node_input(square, 1);
    if (!float_computed_with(port_of(square, 0), OP_SquaredDifference) || second.node->use_count > MAX_USERS)
        return false;
    FOR_EACH_USE(use, second.node) {
        Node *difference = float_computed_with(port_of(use->user, 0), OP_Sub);
        if (!difference || node_has_controls(difference) || !port_equal(node_input(difference, 0), first) ||
            !port_equal(node_input(difference, 1), second) || node_is_sink(difference))
            continue;
        Draft draft = draft_new(ctx, "shared-difference", square);
        return draft_apply_as(&draft, square, DRAFT(&draft, OP_Square, port_of(difference, 0)));
    }
    return false;
}
