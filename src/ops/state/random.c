/* Random ops. The stateful ones are never merged or moved; the stateless ones are functions of their seed. */
#include "ops/state/families.h"

static Status shape_from_first_input(ShapeCtx *c)
{
    c->out[0].shape = fact_as_shape(c->arena, c->in[0]);
    return ST_OK;
}

static Status shape_multinomial(ShapeCtx *c)
{
    Dim dims[] = {shape_dim(c->in[0]->shape, 0), fact_as_size(c->in[1])};
    c->out[0].shape = shape_make(c->arena, 2, dims);
    return ST_OK;
}

static Status shape_key_counter(ShapeCtx *c)
{
    c->out[0].shape = shape_vector(c->arena, 1);
    c->out[1].shape = shape_vector(c->arena, 2);
    return ST_OK;
}

#define STATELESS(name) \
    { \
        OP_##name, EFFECT_PURE, 0, shape_from_first_input, NULL \
    }

static const OpDef rows[] = {
    {OP_RandomUniform, EFFECT_UNIQUE, 0, shape_from_first_input, NULL},
    {OP_RandomUniformInt, EFFECT_UNIQUE, 0, shape_from_first_input, NULL},
    {OP_RandomStandardNormal, EFFECT_UNIQUE, 0, shape_from_first_input, NULL},
    {OP_TruncatedNormal, EFFECT_UNIQUE, 0, shape_from_first_input, NULL},
    {OP_ParameterizedTruncatedNormal, EFFECT_UNIQUE, 0, shape_from_first_input, NULL},
    {OP_RandomShuffle, EFFECT_UNIQUE, 0, shape_like_first_input, NULL},
    {OP_Multinomial, EFFECT_UNIQUE, 0, shape_multinomial, NULL},
    {OP_RandomGamma, EFFECT_UNIQUE, 0, NULL, NULL},
    {OP_RandomPoisson, EFFECT_UNIQUE, 0, NULL, NULL},
    {OP_RandomPoissonV2, EFFECT_UNIQUE, 0, NULL, NULL},

    {OP_StatelessRandomGetKeyCounter, EFFECT_PURE, 0, shape_key_counter, NULL},
    STATELESS(StatelessRandomUniform),
    STATELESS(StatelessRandomUniformV2),
    STATELESS(StatelessRandomUniformInt),
    STATELESS(StatelessRandomUniformIntV2),
    STATELESS(StatelessRandomNormal),
    STATELESS(StatelessRandomNormalV2),
    STATELESS(StatelessTruncatedNormal),
    STATELESS(StatelessTruncatedNormalV2),
};

const OpFamily random_family = {"random", rows, COUNT(rows)};
