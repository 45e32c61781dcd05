/* Elementwise statements, rich in neutral operands, repeats and ops that fail when they run too early. All
 * of them are exact, so that no optimization level may change a bit. */
#include "builder.h"

static bool dim_fits(Dim operand, Dim target)
{
    return operand == 1 || dim_same(operand, target) || (operand == DIM_BATCH_OR_ONE && target == DIM_BATCH);
}

static bool broadcasts_into(const Term *term, const Term *target)
{
    if (term->is_signal || term->type != target->type || term->shape.rank > target->shape.rank) return false;
    for (int axis = -1; axis >= -term->shape.rank; axis--)
        if (!dim_fits(shape_dim(term->shape, axis), shape_dim(target->shape, axis))) return false;
    return true;
}

/* A constant or filled operand. Unless `keeps_shape`, it may give the result another axis. */
static Term *uniform_operand(Block *b, Term *x, bool keeps_shape)
{
    Generator *g = b->g;
    const char *element =
        x->type == DT_BOOL
            ? NULL
            : one_of(g, dtype_is_float(x->type) ? "0.0 -0.0 1.0 1.0 -1.0 2.0 3.0 inf" : "0 0 1 1 -1 2");
    if (chance(g, 25)) element = NULL;
    if (chance(g, 10)) return EMIT(b, one_of(g, "ZerosLike OnesLike"), TERMS(x));
    if (chance(g, 50)) return constant(b, x->type, SHAPE_SCALAR, element);
    DimList dims = {0};
    if (!keeps_shape && x->shape.rank < 3 && chance(g, 40)) dims_push(&dims, 1 + roll(g, 2));
    for (int i = 0; i < x->shape.rank; i++)
        dims_push(&dims, x->shape.dims[i] >= 0 && chance(g, 70) ? x->shape.dims[i] : 1);
    return constant(b, x->type, dims_shape(g->arena, &dims), element);
}

static Term *binary(Block *b, const char *op, Term *x, DType result_type, bool keeps_shape)
{
    Generator *g = b->g;
    Shape shape = x->shape;
    Term *y = chance(g, 10) ? x : chance(g, 55) ? pick_where(b, broadcasts_into, x) : NULL;
    if (!y) y = uniform_operand(b, x, keeps_shape);
    if (y->shape.rank > shape.rank) {
        DimList dims = {0};
        dims_push(&dims, y->shape.dims[0]);
        dims_append(&dims, shape);
        shape = dims_shape(g->arena, &dims);
    }
    bool swaps = chance(g, 35);
    return EMIT(b, op, TERMS(swaps ? y : x, swaps ? x : y), .type = result_type, OF_SHAPE(shape));
}

static const char *binary_op(Generator *g, DType type)
{
    if (type == DT_BOOL) return one_of(g, "LogicalAnd LogicalOr");
    return one_of(g, dtype_is_float(type)
                         ? "AddV2 AddV2 Add Sub Sub Mul Mul RealDiv Maximum Minimum"
                         : "AddV2 AddV2 Add Sub Sub Mul Mul Maximum Minimum SquaredDifference");
}

static Term *unary(Block *b, Term *x)
{
    Generator *g = b->g;
    const char *ops = x->type == DT_BOOL        ? "LogicalNot"
                      : dtype_is_float(x->type) ? "Neg Neg Abs Square Relu Relu6 Floor Sign"
                                                : "Neg Neg Abs Square Relu Sign";
    const char *op =
        one_of(g, chance(g, 30) ? "Identity Identity StopGradient Snapshot ZerosLike OnesLike" : ops);
    Term *result = EMIT(b, op, TERMS(x));
    return chance(g, 30) ? EMIT(b, op, TERMS(offer(b, result))) : result;
}

static Term *comparison(Block *b, Term *x, bool keeps_shape)
{
    return binary(b, one_of(b->g, "Less LessEqual Greater GreaterEqual Equal NotEqual"), x, DT_BOOL,
                  keeps_shape);
}

static Term *cast(Block *b, Term *x, const char *types)
{
    const char *type = one_of(b->g, types);
    return EMIT(b, "Cast", TERMS(x), TEXT(b->g, "DstT=%s", type), .type = dtype_from_name(str_of(type)));
}

/* A float becomes an integer only by way of bool, since one that is out of range has no defined result. */
static Term *cast_chain(Block *b, Term *x)
{
    for (int links = roll(b->g, 3); links > 0; links--)
        x = cast(b, x, dtype_is_float(x->type) ? "f32 f64 f16 bool" : "i32 i64 u8 f32 f64 bool");
    return cast(b, x, dtype_is_float(x->type) ? "f32 f32 f64 bool" : "i32 i32 i64 f32 bool");
}

static Term *selection(Block *b, Term *x)
{
    Generator *g = b->g;
    Term *condition =
        chance(g, 50) || x->type == DT_BOOL ? make_predicate(b, &(Guard){0}) : comparison(b, x, true);
    if (chance(g, 25)) condition = EMIT(b, "LogicalNot", TERMS(condition));
    Term *other = pick_like(b, x);
    return EMIT(b, one_of(g, "Select SelectV2"), TERMS(condition, x, other), .like = x);
}

static Term *sum_of_several(Block *b, Term *x)
{
    /* TensorFlow adds more than two floats in an order that depends on its buffers. */
    Term *terms[] = {x, pick_like(b, x), pick_like(b, x)};
    return EMIT(b, "AddN", (Terms){terms, 1 + (size_t)roll(b->g, dtype_is_float(x->type) ? 2 : 3)});
}

static Term *twins(Block *b, Term *x)
{
    const char *op = binary_op(b->g, x->type);
    Term *y = pick_like(b, x);
    offer(b, EMIT(b, op, TERMS(x, y)));
    return chance(b->g, 50) ? EMIT(b, op, TERMS(x, y)) : EMIT(b, op, TERMS(y, x));
}

static Term *guarded_by_nonzero(Block *b, Term *nonzero)
{
    Generator *g = b->g;
    if (chance(g, 60)) {
        Term *dividend = pick_scalar(b, DT_I32);
        return EMIT(b, one_of(g, "FloorDiv FloorMod Div"), TERMS(dividend, nonzero),
                    .placement = PLACE_GATED);
    }
    Term *magnitude = EMIT(b, "Abs", TERMS(nonzero));
    Term *index = EMIT(b, "Sub", TERMS(magnitude, int_scalar(b, 1)));
    Term *table = constant(b, DT_F32, SHAPE(g, 8), NULL);
    return EMIT(b, "GatherV2", TERMS(table, index, int_scalar(b, 0)), OF_SHAPE(SHAPE_SCALAR),
                .placement = PLACE_GATED);
}

/* What the guard proves must not reach the facts of the tensor outside it. */
static Term *guarded_by_size(Block *b, Term *triple)
{
    Shape three = SHAPE(b->g, 3);
    if (chance(b->g, 40))
        return EMIT(b, "Reshape", TERMS(triple, INTS(b, 3)), OF_SHAPE(three), .placement = PLACE_GATED);
    if (chance(b->g, 30))
        return EMIT(b, "EnsureShape", TERMS(triple), "shape=[3]", OF_SHAPE(three), .placement = PLACE_GATED);
    return EMIT(b, "AddV2", TERMS(triple, constant(b, triple->type, three, NULL)), OF_SHAPE(three),
                .placement = PLACE_GATED);
}

/* NULL if no enclosing condition proves anything. */
static Term *guarded(Block *b)
{
    for (const Block *outer = b; outer; outer = outer->parent) {
        if (outer->guard.nonzero) return guarded_by_nonzero(b, outer->guard.nonzero);
        if (outer->guard.triple) return guarded_by_size(b, outer->guard.triple);
    }
    return NULL;
}

static Term *arithmetic(Block *b)
{
    Generator *g = b->g;
    Term *result = chance(g, 30) ? guarded(b) : NULL;
    if (result) return result;
    Term *x = pick_plain(b);
    switch (roll(g, 12)) {
    case 0:
    case 1: return unary(b, x);
    case 2: return comparison(b, pick_number(b), false);
    case 3: return cast_chain(b, x);
    case 4: return selection(b, x);
    case 5: return chance(g, 50) ? sum_of_several(b, pick_number(b)) : twins(b, x);
    case 6: return constant(b, x->type, shape_is_known(x->shape) ? x->shape : SHAPE_SCALAR, NULL);
    case 7: return term_port(EMIT(b, "IdentityN", TERMS(pick_plain(b), x), .like = x), 1);
    default: return binary(b, binary_op(g, x->type), x, x->type, false);
    }
}

void add_arithmetic(Block *b)
{
    offer(b, import(b, arithmetic(b)));
}

Term *make_update(Block *b, Term *old)
{
    if (old->is_signal) return chance(b->g, 70) ? make_layer(b, old) : pick_like(b, old);
    if (chance(b->g, 25)) return pick_like(b, old);
    if (chance(b->g, 15)) return unary(b, old);
    return binary(b, binary_op(b->g, old->type), old, old->type, true);
}

static bool is_dynamic_vector(const Term *term, const Term *other)
{
    (void)other;
    return !term->is_signal && term->type != DT_BOOL && term->shape.rank == 1 && term->shape.dims[0] < 0;
}

static Term *enclosing_predicate(Block *b)
{
    Term *found = NULL;
    for (; b && !(found && chance(b->g, 60)); b = b->parent)
        if (b->selector && b->selector->type == DT_BOOL) found = b->selector;
    return found;
}

Term *make_predicate(Block *b, Guard *guard)
{
    Generator *g = b->g;
    Term *term = NULL;
    switch (roll(g, 9)) {
    case 0: return constant(b, DT_BOOL, SHAPE_SCALAR, NULL);
    case 1:
    case 2:
        term = enclosing_predicate(b);
        if (term) return chance(g, 20) ? EMIT(b, "LogicalNot", TERMS(term)) : term;
        break;
    case 3:
        guard->nonzero = g->counts.items[roll(g, (int)g->counts.count)];
        return EMIT(b, one_of(g, "Greater NotEqual"), TERMS(guard->nonzero, int_scalar(b, 0)),
                    .type = DT_BOOL);
    case 4:
        guard->triple = pick_where(b, is_dynamic_vector, NULL);
        if (!guard->triple) break;
        term = EMIT(b, "Size", TERMS(guard->triple), .type = DT_I32, OF_SHAPE(SHAPE_SCALAR));
        return EMIT(b, "Equal", TERMS(term, int_scalar(b, 3)), .type = DT_BOOL);
    case 5: return offer(b, comparison(b, pick_scalar(b, chance(g, 70) ? DT_I32 : DT_F32), true));
    case 6: return binary(b, binary_op(g, DT_BOOL), pick_scalar(b, DT_BOOL), DT_BOOL, true);
    default: break;
    }
    return pick_scalar(b, DT_BOOL);
}
