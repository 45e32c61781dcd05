/* Random ops. The stateful ones are never merged or moved; the stateless ones are functions of their seed. */
#include <math.h>

#include "ops/convert.h"
#include "ops/state/groups.h"
#include "ops/state/philox.h"

static Status shape_from_first_input(ShapeCtx *c)
{
    TRY(require_rank(c, 0, 0, 1));
    return c->in[0]->shape.rank == 1 ? input_as_shape(c, 0, &c->out[0].shape) : ST_OK;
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

enum { ALGORITHM_PHILOX = 1, ALGORITHM_DEFAULT = 3 };

static Status seeded_generator(EvalCtx *c, const Tensor *seeds, Philox *philox)
{
    if (seeds->shape.rank != 1 || seeds->count != 2 || !dtype_is_integer(seeds->dtype))
        return reject(c, "the seed must be two integers");
    *philox = philox_from_seeds((uint64_t)tensor_int(seeds, 0), (uint64_t)tensor_int(seeds, 1));
    return ST_OK;
}

/* The V2 ops take a key, a counter and an algorithm where the older ones take a pair of seeds. */
static Status open_generator(EvalCtx *c, Philox *philox, int64_t *count)
{
    *count = shape_count(c->inferred[0].shape);
    if (*count < 0) return decline(c, "the shape is too large, or no vector");
    if (c->input_count < 4 || c->in[1]->dtype != DT_U64) return seeded_generator(c, c->in[1], philox);
    const Tensor *key = c->in[1];
    const Tensor *counter = c->in[2];
    if (key->shape.rank != 1 || key->count != 1 || counter->shape.rank != 1 || c->in[3]->shape.rank != 0)
        return reject(c, "the key, counter or algorithm has the wrong shape");
    int64_t algorithm = tensor_int(c->in[3], 0);
    if ((algorithm != ALGORITHM_PHILOX && algorithm != ALGORITHM_DEFAULT) || counter->count < 2)
        return decline(c, "only Philox is implemented");
    *philox = (Philox){.key = (uint64_t)tensor_int(key, 0),
                       .counter = {(uint64_t)tensor_int(counter, 0), (uint64_t)tensor_int(counter, 1)}};
    return ST_OK;
}

static Status eval_key_counter(EvalCtx *c)
{
    Philox philox;
    TRY(seeded_generator(c, c->in[0], &philox));
    TRY(eval_output_from(c, 0, DT_U64, arena_copy(c->arena, &philox.key, 1, sizeof philox.key)));
    return eval_output_from(c, 1, DT_U64, arena_copy(c->arena, philox.counter, 1, sizeof philox.counter));
}

/* A number in [0, 1) whose bits fill the mantissa of `type`. */
static double draw_fraction(Philox *philox, DType type)
{
    uint64_t bits = philox_next(philox);
    if (type == DT_F64) bits = bits << 32 | philox_next(philox);
    int width = type == DT_F64 ? 52 : type == DT_F32 ? 23 : type == DT_F16 ? 10 : 7;
    uint64_t scale = (uint64_t)1 << width;
    return (double)(bits & (scale - 1)) / (double)scale;
}

/* Box and Muller's transform. The narrow types are drawn as float32. */
static void draw_normal_pair(Philox *philox, DType type, double *pair)
{
    DType drawn = type == DT_F64 ? DT_F64 : DT_F32;
    double radius = sqrt(-2 * log(fmax(draw_fraction(philox, drawn), 1e-7)));
    double angle = 2 * M_PI * draw_fraction(philox, drawn);
    if (drawn == DT_F32) angle = (float)angle;
    pair[0] = radius * sin(angle);
    pair[1] = radius * cos(angle);
}

enum { MAX_GROUP = 4, BLOCKS_PER_TRUNCATED_ELEMENT = 64, DRAW_COST = 16 };

/* Each fills `values[first]` and at most MAX_GROUP - 1 more, and says how many. */
typedef int (*Distribution)(Philox *philox, DType type, double *values, int64_t first);

static int uniform(Philox *philox, DType type, double *values, int64_t first)
{
    values[first] = draw_fraction(philox, type);
    return 1;
}

static int normal(Philox *philox, DType type, double *values, int64_t first)
{
    draw_normal_pair(philox, type, values + first);
    return 2;
}

/* Rejection uses an unknown number of words, so each group starts at a place of its own. */
static int truncated_normal(Philox *philox, DType type, double *values, int64_t first)
{
    Philox own = philox_skipped(*philox, (uint64_t)first * BLOCKS_PER_TRUNCATED_ELEMENT);
    int size = type == DT_F64 ? MAX_GROUP / 2 : MAX_GROUP;
    for (int filled = 0; filled < size;) {
        double pair[2];
        draw_normal_pair(&own, type, pair);
        for (int i = 0; i < 2 && filled < size; i++)
            if (fabs(pair[i]) < 2) values[first + filled++] = pair[i];
    }
    return size;
}

static Status draw_floats(EvalCtx *c, Distribution distribution)
{
    Philox philox;
    int64_t count = 0;
    void *values = NULL;
    DType type = c->inferred[0].dtype;
    if (!dtype_is_float(type)) return eval_unsupported_type(c, type);
    TRY(open_generator(c, &philox, &count));
    TRY(eval_charge(c, count, DRAW_COST));
    TRY(eval_scratch(c, count + MAX_GROUP, sizeof(double), &values));
    for (int64_t i = 0; i < count;) i += distribution(&philox, type, values, i);
    return eval_output_from(c, 0, DT_F64, values);
}

static Status eval_uniform(EvalCtx *c)
{
    return draw_floats(c, uniform);
}

static Status eval_normal(EvalCtx *c)
{
    return draw_floats(c, normal);
}

static Status eval_truncated_normal(EvalCtx *c)
{
    return draw_floats(c, truncated_normal);
}

static Status eval_uniform_int(EvalCtx *c)
{
    Philox philox;
    int64_t count = 0;
    void *values = NULL;
    DType type = c->inferred[0].dtype;
    const Tensor *low = c->in[c->input_count - 2];
    const Tensor *high = c->in[c->input_count - 1];
    if (type != DT_I32 && type != DT_I64) return eval_unsupported_type(c, type);
    TRY(open_generator(c, &philox, &count));
    if (low->shape.rank != 0 || high->shape.rank != 0) return reject(c, "the bounds must be scalars");
    if (count > 0 && tensor_int(low, 0) >= tensor_int(high, 0)) return reject(c, "the range is empty");
    TRY(eval_scratch(c, count, sizeof(uint64_t), &values));
    uint64_t least = (uint64_t)tensor_int(low, 0);
    uint64_t range = (uint64_t)tensor_int(high, 0) - least;
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = philox_next(&philox);
        if (type == DT_I64) bits |= (uint64_t)philox_next(&philox) << 32;
        ((uint64_t *)values)[i] = least + bits % range;
    }
    return eval_output_from(c, 0, DT_I64, values);
}

#define STATELESS(name, traits, eval, bounds) \
    PURE(OP_##name, traits, shape_from_first_input, eval, .spells_shape = INPUT_0, \
         .import_form = "1 [2]" bounds), \
        PURE(OP_##name##V2, traits, shape_from_first_input, eval, .spells_shape = INPUT_0, \
             .import_form = "1 [1] 1 0" bounds)

static const OpDef rows[] = {
    ROW(OP_RandomUniform, EFFECT_UNIQUE, 0, shape_from_first_input, NULL, .family = FAMILY_RANDOM,
        .floats = FLOAT_NEVER_DENORMAL | FLOAT_NEVER_NEGATIVE_ZERO, .spells_shape = INPUT_0,
        .import_form = "1"),
    ROW(OP_RandomUniformInt, EFFECT_UNIQUE, 0, shape_from_first_input, NULL, .family = FAMILY_RANDOM,
        .spells_shape = INPUT_0, .import_form = "1 0 0"),
    ROW(OP_RandomStandardNormal, EFFECT_UNIQUE, 0, shape_from_first_input, NULL, .family = FAMILY_RANDOM,
        .spells_shape = INPUT_0, .import_form = "1"),
    ROW(OP_TruncatedNormal, EFFECT_UNIQUE, 0, shape_from_first_input, NULL, .family = FAMILY_RANDOM,
        .spells_shape = INPUT_0, .import_form = "1"),
    ROW(OP_ParameterizedTruncatedNormal, EFFECT_UNIQUE, 0, shape_from_first_input, NULL,
        .family = FAMILY_RANDOM),
    ROW(OP_RandomShuffle, EFFECT_UNIQUE, 0, shape_like_first_input, NULL, .family = FAMILY_RANDOM),
    ROW(OP_Multinomial, EFFECT_UNIQUE, 0, shape_multinomial, NULL, .family = FAMILY_RANDOM),
    ROW(OP_RandomGamma, EFFECT_UNIQUE, 0, NULL, NULL, .family = FAMILY_RANDOM),
    ROW(OP_RandomPoisson, EFFECT_UNIQUE, 0, NULL, NULL, .family = FAMILY_RANDOM),
    ROW(OP_RandomPoissonV2, EFFECT_UNIQUE, 0, NULL, NULL, .family = FAMILY_RANDOM),

    PURE(OP_StatelessRandomGetKeyCounter, TRAIT_EXACT, shape_key_counter, eval_key_counter,
         .import_form = "[2]"),
    STATELESS(StatelessRandomUniform, TRAIT_EXACT, eval_uniform, ""),
    STATELESS(StatelessRandomUniformInt, TRAIT_EXACT, eval_uniform_int, " 0 0"),
    STATELESS(StatelessRandomNormal, 0, eval_normal, ""),
    STATELESS(StatelessTruncatedNormal, 0, eval_truncated_normal, ""),
};

const OpGroup random_group = {"random", rows, COUNT(rows)};
