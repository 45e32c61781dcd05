/* Small convolutions and matrix products with scales and shifts. Signals have two channels, and stay of a
 * modest size, so that a change in rounding stays small. */
#include "builder.h"

static Term *weights(Block *b, Shape shape, double least, double most)
{
    Generator *g = b->g;
    const char *elements = "";
    for (int64_t i = 0; i < shape_count(shape); i++)
        elements =
            TEXT(g, "%s%s%.3f", elements, i ? ", " : "", least + (most - least) * roll(g, 1000) / 1000);
    Term *term = constant(b, DT_F32, shape, elements);
    term->is_signal = true;
    if (!block_is_in(term->block, BLOCK_FRAME) && !block_is_in(term->block, BLOCK_FUNCTION) && least < 0 &&
        chance(g, 4)) {
        VEC_PUSH(g->arena, &g->optional_feeds, term);
        term->is_loose = true;
    }
    return chance(g, 15) ? EMIT(b, "Identity", TERMS(term)) : term;
}

/* Images are two wide, so an operand that varies along the width has as many elements as a per-channel one.
 */
static Shape operand_shape(Generator *g, const Term *x)
{
    switch (roll(g, 6)) {
    case 0: return SHAPE_SCALAR;
    case 1: return SHAPE(g, 1, 2);
    case 2: return x->shape.rank == 4 ? SHAPE(g, 2, 1) : SHAPE(g, 1);
    default: return SHAPE(g, 2);
    }
}

static Term *linear(Block *b, Term *x)
{
    Generator *g = b->g;
    if (x->shape.rank == 2)
        return EMIT(b, "MatMul", TERMS(x, weights(b, SHAPE(g, 2, 2), -0.8, 0.8)),
                    chance(g, 30) ? "transpose_b=true" : NULL);
    const char *attrs = "padding=\"SAME\" strides=[1,1,1,1]";
    if (chance(g, 25))
        return EMIT(b, "DepthwiseConv2dNative", TERMS(x, weights(b, SHAPE(g, 2, 2, 2, 1), -0.6, 0.6)), attrs);
    if (chance(g, 25)) {
        Term *paddings = constant(b, DT_I32, SHAPE(g, 4, 2), one_of(g, "0,0,0,1,0,1,0,0 0,0,1,0,1,0,0,0"));
        Term *padded = EMIT(b, "Pad", TERMS(x, paddings));
        return EMIT(b, "Conv2D", TERMS(padded, weights(b, SHAPE(g, 2, 2, 2, 2), -0.5, 0.5)),
                    "padding=\"VALID\" strides=[1,1,1,1]");
    }
    Dim side = 1 + roll(g, 2);
    return EMIT(b, "Conv2D", TERMS(x, weights(b, SHAPE(g, side, side, 2, 2), -0.5, 0.5)), attrs);
}

static Term *batch_norm(Block *b, Term *x)
{
    Shape channels = SHAPE(b->g, 2);
    Term *operands[] = {x, weights(b, channels, -1.2, 1.2), weights(b, channels, -1, 1),
                        weights(b, channels, -1, 1), weights(b, channels, 0.7, 1.5)};
    return EMIT(b, one_of(b->g, "FusedBatchNorm FusedBatchNormV3"), (Terms){operands, COUNT(operands)},
                "epsilon=0.01 is_training=false");
}

static Term *scale_or_shift(Block *b, Term *x)
{
    Generator *g = b->g;
    if (x->shape.rank == 4 && chance(g, 25)) return batch_norm(b, x);
    if (chance(g, 25)) return EMIT(b, "BiasAdd", TERMS(x, weights(b, SHAPE(g, 2), -1, 1)));
    if (chance(g, 15)) return EMIT(b, "RealDiv", TERMS(x, weights(b, operand_shape(g, x), 0.7, 2)));
    Term *operand = weights(b, operand_shape(g, x), -1.3, 1.3);
    const char *op = one_of(g, "Mul Mul AddV2 Sub");
    return chance(g, 30) ? EMIT(b, op, TERMS(operand, x), .like = x) : EMIT(b, op, TERMS(x, operand));
}

Term *make_layer(Block *b, Term *signal)
{
    Generator *g = b->g;
    Term *x = signal;
    if (chance(g, 25)) x = scale_or_shift(b, x);
    if (chance(g, 85)) x = linear(b, x);
    while (chance(g, 65)) x = scale_or_shift(b, chance(g, 12) ? offer(b, import(b, x)) : x);
    if (chance(g, 15)) x = EMIT(b, "AddV2", TERMS(x, pick_like(b, x)));
    return chance(g, 50) || x == signal ? EMIT(b, one_of(g, "Relu Relu6 Tanh Sigmoid Softmax"), TERMS(x)) : x;
}

static bool is_signal(const Term *term, const Term *other)
{
    (void)other;
    return term->is_signal;
}

void add_layers(Block *b)
{
    Term *signal = pick_where(b, is_signal, NULL);
    if (!signal) return;
    if (chance(b->g, 10))
        signal = weights(b, signal->shape.rank == 2 ? SHAPE(b->g, 1, 2) : SHAPE(b->g, 1, 3, 2, 2), -1, 1);
    offer(b, make_layer(b, signal));
}
