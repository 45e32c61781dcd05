/* Each input draws from a stream of its own, so that its values do not depend on the other inputs. */
#include "eval/feeds.h"

#include <float.h>
#include <math.h>

#include "ops/convert.h"

enum { MAX_GENERATED_ELEMENTS = 1 << 28, LARGEST_COUNT = 4 };

/* A large variable repeats itself. The period is prime, so that its rows still differ. */
enum { VARIABLE_PERIOD = 262147 };

/* A float32 variable beyond this, as a table of embeddings is, is computed where it is read. */
enum { MAX_STORED_VARIABLE = 1 << 24 };

static double fraction(Philox *philox)
{
    return philox_next(philox) / 0x1p32;
}

/* The first axis is most often a batch. Convolutions refuse small images, hence the larger sizes. */
static Dim unknown_size(Draw draw, int axis)
{
    static const Dim by_trial[] = {2, 3, 1, 4}, wide[] = {3, 9, 7, 5};
    static const Dim by_attempt[FEED_ATTEMPTS] = {0, 4, 1, 32, 128};
    if (axis == 0 && (draw.is_frugal || draw.attempt > 1)) return 1;
    if (draw.attempt > 0) return by_attempt[draw.attempt];
    return draw.flavor == FLAVOR_WIDE ? wide[(size_t)axis % COUNT(wide)]
                                      : by_trial[(size_t)draw.trial % COUNT(by_trial)];
}

Shape draw_shape(const Usage *usage, Draw draw, Arena *arena)
{
    bool has_fit = usage->fit.rank != RANK_UNKNOWN;
    int rank = has_fit ? usage->fit.rank : usage->guess.rank == RANK_UNKNOWN ? 2 : usage->guess.rank;
    Dim dims[MAX_RANK];
    int open_axes[MAX_RANK], open_count = 0;
    for (int i = 0; i < rank; i++) {
        dims[i] = shape_dim(usage->shape, i);
        if (dim_is_known(dims[i])) continue;
        open_axes[open_count++] = i;
        Dim guess = rank == usage->guess.rank ? usage->guess.dims[i] : DIM_UNKNOWN;
        if (has_fit && (i > 0 || draw.attempt > 0 || dim_is_known(guess)))
            dims[i] = usage->fit.dims[i];
        else
            dims[i] = dim_is_known(guess) ? guess : unknown_size(draw, i);
    }
    if (draw.flavor == FLAVOR_EMPTY && open_count) dims[open_axes[draw.trial % open_count]] = 0;
    return shape_make(arena, rank, dims);
}

/* Both values of each flag come up in the first two trials, and mixtures after them. */
static double draw_flag(Philox *philox, Draw draw, bool is_scalar)
{
    return is_scalar && draw.trial < 2 ? draw.trial : (int)(philox_next(philox) & 1);
}

/* A count is 0 in the second trial, and more than one in the first. */
static double draw_integer(Philox *philox, const Usage *usage, Draw draw, bool is_scalar)
{
    if (usage->index_limit > 0 && draw.attempt == 0) {
        double index = floor(fraction(philox) * (double)usage->index_limit);
        return usage->is_positive ? fmax(index, 1) : index;
    }
    double least = usage->is_positive;
    double most = draw.attempt > 0 ? 1 : draw.flavor == FLAVOR_WIDE ? 5 * LARGEST_COUNT : LARGEST_COUNT;
    if (usage->index_limit > 0) most = fmin(most, (double)usage->index_limit - 1);
    if (is_scalar && draw.trial < 2 && draw.attempt < 2) return draw.trial == 0 ? fmax(least, most) : least;
    if (is_scalar && draw.attempt == 2) return 1;
    return least + floor(fraction(philox) * fmax(most - least + 1, 1));
}

static double draw_real(Philox *philox, const Usage *usage, Draw draw)
{
    if (usage->index_limit > 0) return draw_integer(philox, usage, draw, false); /* ids cast from floats */
    if (draw.flavor == FLAVOR_WIDE) {
        double number = fraction(philox) * (draw.trial % 2 ? 256 : 16);
        return usage->is_positive ? number + 0.5 : draw.trial % 2 ? number : number - 8;
    }
    if (usage->is_positive) return 0.5 + fraction(philox) / 2;
    return draw.trial % 2 && draw.attempt == 0 ? 2 * fraction(philox) - 1 : fraction(philox);
}

double draw_number(Philox *philox, DType type, const Usage *usage, Draw draw, bool is_scalar)
{
    if (usage->starts_reduction && draw.trial % 2 == 0 && !usage->is_positive) {
        if (!dtype_is_integer(type) || isfinite(usage->neutral)) return usage->neutral;
        int bits = (int)min_i64(8 * (int64_t)dtype_size(type), 53) - (dtype_kind(type) == KIND_SIGNED);
        if (usage->neutral > 0) return ldexp(1, bits) - 1;
        return dtype_kind(type) == KIND_SIGNED ? -ldexp(1, bits) : 0;
    }
    if (type == DT_BOOL) return draw_flag(philox, draw, is_scalar);
    if (type == DT_U8 && !is_scalar && usage->index_limit < 0)
        return 1 + philox_next(philox) % 255; /* pixels */
    if (!dtype_is_integer(type)) return draw_real(philox, usage, draw);
    double number = draw_integer(philox, usage, draw, is_scalar);
    return dtype_size(type) < 4 ? fmin(number, INT8_MAX) : number;
}

static bool can_generate(Shape shape)
{
    return shape_count(shape) >= 0 && shape_count(shape) <= MAX_GENERATED_ELEMENTS;
}

static void store_number(DType type, void *elements, int64_t index, double number)
{
    convert_elements(type, (char *)elements + (size_t)index * dtype_size(type), DT_F64, &number, 1);
}

/* Some kernels decline NaN and some infinities, so each kind comes alone too. */
static double extreme_real(Philox *philox, DType type, int trial)
{
    double tiny = type == DT_F16 ? 0x3p-24 : type == DT_F64 ? DBL_MIN / 8 : FLT_MIN / 8;
    if (dtype_kind(type) == KIND_COMPLEX) tiny = 0; /* our kernels flush those where TensorFlow's need not */
    const double numbers[] = {NAN, NAN, INFINITY, -INFINITY, -0.0, 0, -0.0, tiny, -tiny};
    static const uint32_t first[] = {0, 4, 2}, count[] = {9, 5, 4};
    return numbers[first[trial % 3] + philox_next(philox) % count[trial % 3]];
}

static void store_limit(Philox *philox, DType type, void *element)
{
    size_t size = dtype_size(type);
    uint64_t lowest = dtype_kind(type) == KIND_SIGNED ? (uint64_t)1 << (8 * size - 1) : 0;
    const uint64_t patterns[] = {lowest, ~lowest, lowest + 1, UINT64_MAX, UINT64_MAX - 1, 0};
    convert_elements(type, element, DT_I64, &patterns[philox_next(philox) % COUNT(patterns)], 1);
}

static void store_special(Philox *philox, DType type, const Usage *usage, Draw draw, void *element)
{
    static const double ties[] = {0, 0, 1, -1, 0.5, 2, 6};
    if (draw.flavor == FLAVOR_EXTREME && dtype_rounds(type))
        store_number(type, element, 0, extreme_real(philox, type, draw.trial));
    if (draw.flavor != FLAVOR_LIMITS || usage->index_limit > 0) return;
    if (dtype_rounds(type)) store_number(type, element, 0, ties[philox_next(philox) % COUNT(ties)]);
    if (dtype_is_integer(type)) store_limit(philox, type, element);
}

/* One special value can spoil a whole large result, or a run. So some draws have few, and some inputs none.
 */
static void add_specials(Philox *philox, DType type, const Usage *usage, Draw draw, void *elements,
                         int64_t count)
{
    if (!count || (draw.flavor != FLAVOR_EXTREME && draw.flavor != FLAVOR_LIMITS)) return;
    if (draw.trial > 0 && philox_next(philox) % 4 == 0) return;
    for (int64_t left = count <= 64 || draw.trial % 2 ? count : 3; left > 0; left--)
        store_special(philox, type, usage, draw,
                      (char *)elements + philox_next(philox) % (uint64_t)count * dtype_size(type));
}

Status draw_tensor(Str name, DType type, Shape shape, const Usage *usage, Draw draw, const Tensor **value,
                   Arena *arena, Error *err)
{
    if (type != DT_STRING && working_type(type) == DT_INVALID)
        return fail(err, ST_DECLINED, "cannot make up values of type %s for '%.*s'", dtype_name(type),
                    STR_ARG(name));
    if (!can_generate(shape)) return fail(err, ST_DECLINED, "'%.*s' is too large to make up", STR_ARG(name));
    Philox philox = philox_from_name(name, draw.seed);
    philox.counter[1] += (uint64_t)draw.flavor << 32 | (uint64_t)draw.trial;
    int64_t count = shape_count(shape);
    void *elements = arena_alloc_raw(arena, (size_t)count, dtype_size(type));
    for (int64_t i = 0; i < count; i++) {
        if (type == DT_STRING)
            ((Str *)elements)[i] = draw_string(&philox, usage, draw, arena);
        else
            store_number(type, elements, i, draw_number(&philox, type, usage, draw, count == 1));
    }
    add_specials(&philox, type, usage, draw, elements, count);
    *value = tensor_wrap(arena, type, shape, elements);
    return ST_OK;
}

/* Weights shrink with their fan-in, so that deep models stay finite. Vectors and scalars are positive, since
 * they may be variances. */
const Tensor *variable_generate(const Node *variable, Str name, uint64_t seed, Arena *arena)
{
    DType type = node_attr_type(variable, "dtype");
    Shape shape = node_attr_shape(variable, "shape");
    int64_t count = shape_count(shape);
    bool is_computed =
        type == DT_F32 && count > MAX_STORED_VARIABLE && count <= INT64_MAX / (int64_t)sizeof(float);
    if (working_type(type) == DT_INVALID || !(is_computed || can_generate(shape))) return NULL;
    if (!dtype_rounds(type) || count == 0) return tensor_splat(arena, type, shape, NULL);

    int64_t fan_in = shape.rank < 2 ? 1 : count / shape.dims[shape.rank - 1];
    double spread = fmin(0.5, 1.5 / sqrt((double)fan_in));
    Philox philox = philox_from_name(name, seed);
    size_t size = dtype_size(type);
    char *elements = arena_alloc_raw(arena, is_computed ? VARIABLE_PERIOD : (size_t)count, size);
    for (int64_t i = 0; i < count && i < VARIABLE_PERIOD; i++)
        store_number(type, elements, i,
                     shape.rank < 2 ? 0.25 + fraction(&philox) / 2 : spread * (2 * fraction(&philox) - 1));
    if (is_computed)
        return tensor_rescaled(arena, tensor_splat(arena, type, shape, &(float){1}), (const float *)elements,
                               VARIABLE_PERIOD, 1);
    for (int64_t i = VARIABLE_PERIOD; i < count; i += VARIABLE_PERIOD)
        memcpy(elements + (size_t)i * size, elements, (size_t)min_i64(VARIABLE_PERIOD, count - i) * size);
    return tensor_wrap(arena, type, shape, elements);
}
