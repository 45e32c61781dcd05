/* Runs a formula over broadcast operands, a block at a time. */
#include "ops/math/elementwise.h"

#include "base/parallel.h"
#include "ops/exactness.h"
#include "ops/walk.h"

void inexact_for_complex(Piece *p)
{
    if (p->type == DT_C128) p->c->approximate = true;
}

void inexact_for_odd_zeros(Piece *p)
{
    if (p->count == 0) doubt_odd_zeros(p->c);
}

void decline_denormals(Piece *p)
{
    for (int i = 0; p->count == 0 && i < p->c->input_count; i++)
        if (has_denormals(p->c->in[i])) p->status = decline(p->c, "a denormal may or may not count as zero");
}

float rounded(const Piece *p, float value)
{
    if (p->stored == DT_F16) return half_to_float(float_to_half(value));
    return p->stored == DT_BF16 ? bfloat16_to_float(float_to_bfloat16(value)) : value;
}

static Status choose_working_type(Piece *p, Formula formula)
{
    DType result = p->c->inferred[0].dtype;
    p->type = p->stored == DT_STRING ? DT_STRING : working_type(p->stored);
    if (p->stored != DT_STRING && (p->type == DT_INVALID || working_type(result) == DT_INVALID))
        return eval_unsupported_type(p->c, p->stored);
    if (dtype_is_float(p->stored) && dtype_kind(result) == KIND_COMPLEX) p->type = DT_C128;
    /* Widening flushes the denormals that TensorFlow merely moves. */
    if (p->type == DT_C128) doubt_odd_zeros(p->c);

    bool has_case = formula(p);
    if (!has_case && p->type == DT_F32) {
        p->type = DT_F64;
        has_case = formula(p);
    }
    bool suits_result =
        p->is_test ? result == DT_BOOL : result != DT_BOOL && dtype_rounds(result) == dtype_rounds(p->type);
    return has_case && suits_result ? p->status : eval_unsupported_type(p->c, p->stored);
}

/* View i is that of input i. Without broadcasting, an operand has one element or as many as the result. */
static Walk walk_operands(const EvalCtx *c)
{
    const Tensor *result = c->out[0];
    View views[MAX_OPERANDS];
    bool broadcasts = node_has_trait(c->node, TRAIT_BROADCASTS);
    for (int i = 0; i < c->input_count; i++)
        views[i] = broadcasts ? view_broadcast(c->in[i]->shape, result->shape.rank)
                              : (View){.strides = {c->in[i]->count != 1}};
    return walk_over(broadcasts ? result->shape : (Shape){1, &result->count}, views, c->input_count);
}

static void compute_piece(Piece *p, Formula formula, const Walk *walk, int64_t first, void *out)
{
    Block operands[MAX_OPERANDS], results;
    const EvalCtx *c = p->c;
    for (int i = 0; i < MAX_OPERANDS; i++)
        p->in[i] = i < c->input_count
                       ? load_block(&operands[i], p->type, c->in[i], walk->at[i] + first * walk->step[i],
                                    walk->step[i], p->count)
                       : p->in[0];
    DType type = c->out[0]->dtype;
    bool is_direct = type == p->type || p->is_test;
    p->out = is_direct ? out : &results;
    formula(p);
    if (!is_direct) convert_elements(type, out, p->type, &results, p->count);
}

/* Elements `first` up to `limit` of the result. */
static Status compute_range(Piece p, Formula formula, void *out, int64_t first, int64_t limit)
{
    size_t size = dtype_size(p.c->out[0]->dtype);
    Walk walk = walk_operands(p.c);
    if (first) walk_skip(&walk, first / walk.length);
    for (int64_t at = first; at < limit && walk_next(&walk);) {
        for (int64_t offset = at == first ? first % walk.length : 0; offset < walk.length && at < limit;) {
            p.count = min_i64(BLOCK_LENGTH, min_i64(walk.length - offset, limit - at));
            compute_piece(&p, formula, &walk, offset, element_at(out, at, size));
            TRY(p.status);
            offset += p.count;
            at += p.count;
        }
    }
    return ST_OK;
}

typedef struct SharedWork {
    Piece piece;
    Formula formula;
    void *out;
    _Atomic bool *is_unusual;
} SharedWork;

/* What a formula has to say goes to a context of this thread's own, and is found again by one thread alone.
 */
static void compute_share(const void *context, int64_t first, int64_t limit)
{
    const SharedWork *work = context;
    Error ignored;
    EvalCtx own = *work->piece.c;
    Piece piece = work->piece;
    own.err = &ignored;
    piece.c = &own;
    if (compute_range(piece, work->formula, work->out, first, limit) != ST_OK ||
        own.approximate != work->piece.c->approximate)
        *work->is_unusual = true;
}

Status eval_elementwise(EvalCtx *c, Formula formula)
{
    enum { LEAST_SHARED = 1 << 16, PLAIN_COST = 4, FUNCTION_COST = 32 };
    Piece p = {.c = c, .stored = c->in[0]->dtype};
    TRY(choose_working_type(&p, formula));
    void *out;
    TRY(eval_output(c, 0, &out));
    int64_t count = c->out[0]->count;
    _Atomic bool is_unusual = count < LEAST_SHARED || !dtype_is_float(p.stored);
    if (!is_unusual)
        parallel_for(count, node_has_trait(c->node, TRAIT_EXACT) ? PLAIN_COST : FUNCTION_COST, compute_share,
                     &(SharedWork){p, formula, out, &is_unusual});
    return is_unusual ? compute_range(p, formula, out, 0, count) : ST_OK;
}

Status shape_broadcast_inputs(ShapeCtx *c)
{
    c->out[0].shape = c->in[0]->shape;
    for (int i = 1; i < c->input_count; i++) TRY(broadcast_shape(c, &c->out[0].shape, c->in[i]->shape));
    return ST_OK;
}

Status shape_equal_inputs(ShapeCtx *c)
{
    for (int i = 0; i < c->input_count; i++) TRY(merge_shape(c, &c->out[0].shape, c->in[i]->shape));
    return ST_OK;
}
