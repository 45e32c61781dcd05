/* Softmax and losses. */
#include "ops/nn/families.h"
#include "ops/nn/operand.h"

static Status shape_softmax(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 1));
    return shape_like_first_input(c);
}

static const OpDef rows[] = {
    {OP_Softmax, EFFECT_PURE, 0, shape_softmax, NULL},
    {OP_LogSoftmax, EFFECT_PURE, 0, shape_softmax, NULL},
};

const OpFamily softmax_family = {"softmax", rows, COUNT(rows)};
