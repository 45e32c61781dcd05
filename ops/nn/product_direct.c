/* A product computed in place, a strip of neighbouring results at a time. It suits what has little to reuse:
 * depthwise convolutions, and products of a matrix with a vector. */
#include "base/checked.h"
#include "base/parallel.h"
#include "ops/nn/product_paths.h"

enum { STRIP_LENGTH = 512, DEPTH_CHUNK = 256 };

typedef struct DirectProduct {
    const Product *product;
    const LoopNest *depth;
    ProductLoop lane; /* the loop that strips run along */
    LoopNest outer;   /* the other loops through the result */
    int64_t strips_per_lane;
} DirectProduct;

typedef struct Strip {
    int64_t starts[PRODUCT_ARRAYS];
    int64_t length;
} Strip;

typedef struct DepthChunk {
    int64_t count;
    int64_t left[DEPTH_CHUNK], right[DEPTH_CHUNK];
} DepthChunk;

static Strip strip_at(const DirectProduct *direct, int64_t index)
{
    int64_t first = index % direct->strips_per_lane * STRIP_LENGTH;
    Strip strip = {.length = min_i64(STRIP_LENGTH, direct->lane.size - first)};
    for (int array = 0; array < PRODUCT_ARRAYS; array++)
        strip.starts[array] = nest_offset(&direct->outer, array, index / direct->strips_per_lane) +
                              first * direct->lane.steps[array];
    return strip;
}

/* False once `first` is past the end. */
static bool load_chunk(DepthChunk *chunk, const LoopNest *depth, int64_t first)
{
    chunk->count = min_i64(DEPTH_CHUNK, nest_size(depth) - first);
    if (chunk->count <= 0) return false;
    nest_offsets(depth, LEFT, first, chunk->count, chunk->left);
    nest_offsets(depth, RIGHT, first, chunk->count, chunk->right);
    return true;
}

/* The common steps are spelt out, so that those loops vectorize. */
#define DEFINE_STRIPS(name, Type) \
    typedef Type name##_unaligned __attribute__((aligned(1))); \
    static void name##_terms(Type sums[restrict], int64_t length, const Type a[], const name##_unaligned *b, \
                             const int64_t *steps) \
    { \
        int64_t a_step = steps[LEFT], b_step = steps[RIGHT]; \
        if (a_step == 1 && b_step == 1) \
            for (int64_t i = 0; i < length; i++) sums[i] += a[i] * b[i]; \
        else if (a_step == 0 && b_step == 1) \
            for (int64_t i = 0; i < length; i++) sums[i] += a[0] * b[i]; \
        else \
            for (int64_t i = 0; i < length; i++) sums[i] += a[i * a_step] * b[i * b_step]; \
    } \
    static void name(const void *context, int64_t first, int64_t limit) \
    { \
        typedef Type Number; \
        const DirectProduct *direct = context; \
        const int64_t *steps = direct->lane.steps; \
        const Number *left = direct->product->left; \
        const name##_unaligned *right = direct->product->right; \
        Number *result = direct->product->result, sums[STRIP_LENGTH]; \
        DepthChunk chunk; \
        for (int64_t index = first; index < limit; index++) { \
            Strip strip = strip_at(direct, index); \
            memset(sums, 0, (size_t)strip.length * sizeof(Number)); \
            for (int64_t done = 0; load_chunk(&chunk, direct->depth, done); done += chunk.count) \
                for (int64_t k = 0; k < chunk.count; k++) \
                    name##_terms(sums, strip.length, left + strip.starts[LEFT] + chunk.left[k], \
                                 right + strip.starts[RIGHT] + chunk.right[k], steps); \
            for (int64_t i = 0; i < strip.length; i++) \
                result[strip.starts[RESULT] + i * steps[RESULT]] += sums[i]; \
        } \
    }

DEFINE_STRIPS(strips_f32, float)
DEFINE_STRIPS(strips_f64, double)
DEFINE_STRIPS(strips_u64, uint64_t)
DEFINE_STRIPS(strips_c128, double _Complex)

static const RangeFunction strips_of_type[DT_COUNT] = {
    [DT_F32] = strips_f32, [DT_F64] = strips_f64, [DT_U64] = strips_u64, [DT_C128] = strips_c128};

/* A loop long enough to fill vectors comes first, and then one whose results are close together. */
static bool is_better_lane(const ProductLoop *loop, const ProductLoop *best)
{
    if (loop->size < 8 || best->size < 8) return loop->size > best->size;
    return loop->steps[RESULT] < best->steps[RESULT];
}

void product_direct(const SortedProduct *sorted)
{
    const Product *product = sorted->product;
    DirectProduct direct = {.product = product, .depth = &sorted->depth, .lane = {.size = 1}};
    for (int i = 0; i < product->nest.count; i++) {
        ProductLoop loop = product->nest.loops[i], lane = direct.lane;
        if (loop.steps[RESULT] == 0) continue;
        if (is_better_lane(&loop, &lane)) {
            direct.lane = loop;
            loop = lane;
        }
        if (loop.size > 1) direct.outer.loops[direct.outer.count++] = loop;
    }
    direct.strips_per_lane = (direct.lane.size + STRIP_LENGTH - 1) / STRIP_LENGTH;
    int64_t strips = nest_size(&direct.outer) * direct.strips_per_lane;
    parallel_for(strips, product_cost(product) / strips, strips_of_type[product->type], &direct);
}
