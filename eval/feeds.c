/* Each input draws from a stream of its own, so that its values do not depend on the other inputs. */
#include "eval/feeds.h"

#include <math.h>

#include "ops/convert.h"
#include "ops/state/philox.h"

enum { MAX_GENERATED_ELEMENTS = 1 << 28, LARGEST_COUNT = 4 };

static double fraction(Philox *philox)
{
    return philox_next(philox) / 0x1p32;
}

/* The first axis is most often a batch. Convolutions refuse small images, hence the larger sizes. */
static Dim unknown_size(Draw draw, int axis)
{
    static const Dim by_trial[] = {2, 3, 1, 4};
    static const Dim by_attempt[FEED_ATTEMPTS] = {0, 4, 1, 32, 128};
    if (draw.attempt == 0) return by_trial[(size_t)draw.trial % COUNT(by_trial)];
    return axis == 0 && draw.attempt > 1 ? 1 : by_attempt[draw.attempt];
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
    double most = draw.attempt == 0 ? LARGEST_COUNT : 1;
    if (usage->index_limit > 0) most = fmin(most, (double)usage->index_limit - 1);
    if (is_scalar && draw.trial < 2 && draw.attempt < 2) return draw.trial == 0 ? fmax(least, most) : least;
    if (is_scalar && draw.attempt == 2) return 1;
    return least + floor(fraction(philox) * fmax(most - least + 1, 1));
}

static double draw_real(Philox *philox, const Usage *usage, Draw draw)
{
    if (usage->index_limit > 0) return draw_integer(philox, usage, draw, false); /* ids cast from floats */
    if (usage->is_positive) return 0.5 + fraction(philox) / 2;
    return draw.trial % 2 && draw.attempt == 0 ? 2 * fraction(philox) - 1 : fraction(philox);
}

static double draw_number(Philox *philox, DType type, const Usage *usage, Draw draw, bool is_scalar)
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

/* Digits suit the ops that parse numbers as well as those that do not; the empty string is a valid Example.
 */
static const Tensor *draw_strings(Philox *philox, Shape shape, Draw draw, Arena *arena)
{
    Str *strings = NEW_ARRAY(arena, Str, shape_count(shape));
    for (int64_t i = 0; draw.attempt == 0 && i < shape_count(shape); i++)
        strings[i] = str_format(arena, "%u", philox_next(philox) % 100);
    return tensor_wrap(arena, DT_STRING, shape, strings);
}

static bool can_generate(Shape shape)
{
    return shape_count(shape) >= 0 && shape_count(shape) <= MAX_GENERATED_ELEMENTS;
}

static void store_number(DType type, void *elements, int64_t index, double number)
{
    convert_elements(type, (char *)elements + (size_t)index * dtype_size(type), DT_F64, &number, 1);
}

Status feed_generate(Port input, const Usage *usage, Draw draw, const Tensor **value, Arena *arena,
                     Error *err)
{
    Str name = input.node->name;
    DType type = dtype_base(port_type(input));
    if (type != DT_STRING && working_type(type) == DT_INVALID)
        return fail(err, ST_DECLINED, "cannot make up values of type %s for '%.*s'", dtype_name(type),
                    STR_ARG(name));
    if (usage->shape.rank == RANK_UNKNOWN)
        return fail(err, ST_DECLINED,
                    "the rank of '%.*s' is unknown; give it with --shape %.*s=DIMS, or use --feed",
                    STR_ARG(name), STR_ARG(name));
    Dim dims[MAX_RANK];
    Shape shape = {usage->shape.rank, dims};
    for (int i = 0; i < shape.rank; i++)
        dims[i] = dim_is_known(usage->shape.dims[i]) ? usage->shape.dims[i] : unknown_size(draw, i);
    if (!can_generate(shape)) return fail(err, ST_DECLINED, "'%.*s' is too large to make up", STR_ARG(name));

    Philox philox = philox_from_name(name, draw.seed);
    philox.counter[1] += (uint64_t)input.index << 32 | (uint64_t)draw.trial;
    if (type == DT_STRING) {
        *value = draw_strings(&philox, shape, draw, arena);
        return ST_OK;
    }
    int64_t count = shape_count(shape);
    void *elements = arena_alloc_raw(arena, (size_t)count, dtype_size(type));
    for (int64_t i = 0; i < count; i++)
        store_number(type, elements, i, draw_number(&philox, type, usage, draw, count == 1));
    *value = tensor_wrap(arena, type, shape, elements);
    return ST_OK;
}

/* Weights shrink with their fan-in, so that deep models stay finite. Vectors and scalars are positive, since
 * they may be variances. */
const Tensor *variable_generate(const Node *variable, Str name, uint64_t seed, Arena *arena)
{
    DType type = node_attr_type(variable, "dtype");
    Shape shape = node_attr_shape(variable, "shape");
    if (working_type(type) == DT_INVALID || !can_generate(shape)) return NULL;
    int64_t count = shape_count(shape);
    if (!dtype_rounds(type) || count == 0) return tensor_splat(arena, type, shape, NULL);

    int64_t fan_in = shape.rank < 2 ? 1 : count / shape.dims[shape.rank - 1];
    double spread = fmin(0.5, 1.5 / sqrt((double)fan_in));
    Philox philox = philox_from_name(name, seed);
    void *elements = arena_alloc_raw(arena, (size_t)count, dtype_size(type));
    for (int64_t i = 0; i < count; i++)
        store_number(type, elements, i,
                     shape.rank < 2 ? 0.25 + fraction(&philox) / 2 : spread * (2 * fraction(&philox) - 1));
    return tensor_wrap(arena, type, shape, elements);
}
