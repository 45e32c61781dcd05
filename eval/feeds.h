/* Seeded values for a graph's inputs, chosen to fit the way that each is used. */
#ifndef GRAPHOPT_EVAL_FEEDS_H
#define GRAPHOPT_EVAL_FEEDS_H

#include "ops/kernel.h"
#include "ops/state/philox.h"

typedef struct Usage Usage;

/* A feature that a parser of tf.Example looks for. */
typedef struct FeatureUsage {
    Str key;
    DType type;
    int64_t length; /* if `may_repeat`, of one step */
    bool may_repeat, is_required;
    const Usage *usage;
} FeatureUsage;

/* What the uses of an input ask of its values. */
struct Usage {
    Shape shape;         /* as declared or inferred; the rank may be unknown */
    Shape guess;         /* adds what hints and the nearest users suggest */
    Shape fit;           /* sizes that a search found to work; else of unknown rank */
    int64_t index_limit; /* it indexes something of this size; or DIM_UNKNOWN */
    bool is_positive;    /* a divisor, or the operand of a root or a logarithm */
    bool starts_reduction;
    double neutral; /* of that reduction */
    bool is_numeral, is_sentence;
    VEC(FeatureUsage) features; /* if there are any, it holds serialized Examples */
};

/* The graph's facts must be current. */
Usage usage_of(Port input, Arena *arena);

/* Lists of the strings that a model knows, such as the keys of its tables. */
typedef VEC(StrList) Vocabularies;

void add_constant_vocabularies(const Model *model, Vocabularies *vocabularies, Arena *arena);

typedef enum Flavor {
    FLAVOR_ORDINARY,
    FLAVOR_EXTREME, /* NaN, infinities, -0 and denormals */
    FLAVOR_LIMITS,  /* integers at their limits; floats that are 0, or equal, or on a threshold */
    FLAVOR_EMPTY,   /* an unknown size is 0 */
    FLAVOR_WIDE,    /* larger numbers, and unknown sizes that differ from one another */
    FLAVOR_COUNT,
} Flavor;

typedef struct Draw {
    uint64_t seed;
    int trial;   /* trials differ in their flags, signs, counts and unknown sizes */
    int attempt; /* below FEED_ATTEMPTS; later ones are tamer, for a graph that refuses the first */
    Flavor flavor;
    bool is_frugal;                   /* a batch of one will do */
    const Vocabularies *vocabularies; /* or NULL */
} Draw;

enum { FEED_ATTEMPTS = 5 };

/* Where the rank is unknown and nothing fits yet, it takes a matrix. */
Shape draw_shape(const Usage *usage, Draw draw, Arena *arena);

/* Values that depend on the draw and on `name`. ST_DECLINED for a type without values, or too many elements.
 */
Status draw_tensor(Str name, DType type, Shape shape, const Usage *usage, Draw draw, const Tensor **value,
                   Arena *arena, Error *err);

/* One element. */
double draw_number(Philox *philox, DType type, const Usage *usage, Draw draw, bool is_scalar);
Str draw_string(Philox *philox, const Usage *usage, Draw draw, Arena *arena);

/* Values of a plausible size for a variable, which depend on its name. NULL if it has no known shape, or its
 * type is no number. */
const Tensor *variable_generate(const Node *variable, Str name, uint64_t seed, Arena *arena);

#endif
