/* Maximum and average pooling, and their gradients. */
#include "ops/nn/families.h"
#include "ops/nn/operand.h"
#include "ops/nn/window.h"

static Status shape_pool(ShapeCtx *c)
{
    Window window;
    TRY(window_of_pooling(c->node, c->in[0]->shape, &window, c->err));
    c->out[0].shape = window_output_shape(c->arena, &window, window.channels);
    return ST_OK;
}

static const OpDef rows[] = {
    {OP_MaxPool, EFFECT_PURE, 0, shape_pool, NULL},
    {OP_MaxPool3D, EFFECT_PURE, 0, shape_pool, NULL},
    {OP_AvgPool, EFFECT_PURE, 0, shape_pool, NULL},
    {OP_AvgPool3D, EFFECT_PURE, 0, shape_pool, NULL},
};

const OpFamily pooling_family = {"pooling", rows, COUNT(rows)};
