/* Seeded values for a graph's inputs, chosen to fit the way that each is used. */
#ifndef GRAPHOPT_EVAL_FEEDS_H
#define GRAPHOPT_EVAL_FEEDS_H

#include "ops/kernel.h"

/* What the uses of an input ask of its values. */
typedef struct Usage {
    Shape shape;         /* as declared or inferred; the rank may be unknown */
    int64_t index_limit; /* it indexes something of this size; or DIM_UNKNOWN */
    bool is_positive;    /* a divisor, or the operand of a root or a logarithm */
    bool starts_reduction;
    double neutral; /* of that reduction */
} Usage;

/* The graph's facts must be current. */
Usage usage_of(Port input, Arena *arena);

typedef struct Draw {
    uint64_t seed;
    int trial;   /* trials differ in their flags, signs, counts and unknown sizes */
    int attempt; /* below FEED_ATTEMPTS; later ones are tamer, for a graph that refuses the first */
} Draw;

enum { FEED_ATTEMPTS = 5 };

/* ST_DECLINED for an unknown rank, a type without values, or too many elements. */
Status feed_generate(Port input, const Usage *usage, Draw draw, const Tensor **value, Arena *arena,
                     Error *err);

/* Values of a plausible size for a variable, which depend on its name. NULL if it has no known shape, or its
 * type is no number. */
const Tensor *variable_generate(const Node *variable, Str name, uint64_t seed, Arena *arena);

#endif
