/* Ops that give the same elements in another shape. */
#include "ops/array/movement.h"

static Status set_new_shape(ShapeCtx *c, Shape shape)
{
    c->out[0].shape = shape;
    if (shape_is_known(shape) && shape_count(shape) == shape_count(c->in[0]->shape))
        c->out[0].elements = c->in[0]->elements;
    return ST_OK;
}

/* A product of sizes, as a number times the sizes that are not known. */
typedef struct Product {
    int64_t factor; /* DIM_UNKNOWN if it does not fit */
    bool has_zero;  /* which is left out of the factor */
    DimList unknowns;
} Product;

static Product product_of(Shape shape, int skipped_axis)
{
    Product product = {.factor = 1};
    for (int axis = 0; axis < shape.rank; axis++) {
        Dim dim = shape.dims[axis];
        if (axis == skipped_axis) continue;
        product.has_zero |= dim == 0;
        if (dim > 0) product.factor = dim_mul(product.factor, dim);
        if (dim < 0) dims_push(&product.unknowns, dim);
    }
    return product;
}

/* Takes each of `divisor` out of `list`. False if one is not there. */
static bool cancel_symbols(DimList *list, const DimList *divisor)
{
    for (int i = 0; i < divisor->rank; i++) {
        int match = 0;
        while (match < list->rank && !dim_same(list->dims[match], divisor->dims[i])) match++;
        if (match == list->rank) return false;
        list->dims[match] = list->dims[--list->rank];
    }
    return true;
}

/* The size that -1 stands for. If the target has a zero, TensorFlow leaves the zeros out on both sides. So
 * symbols cancel even when they are zero, but one that is left over might then count as 1. */
static Status solve_wildcard(ShapeCtx *c, Shape target, int axis, Dim *size)
{
    Product have = product_of(c->in[0]->shape, -1), want = product_of(target, axis);
    *size = DIM_UNKNOWN;
    if (have.factor == DIM_UNKNOWN || want.factor == DIM_UNKNOWN) return ST_OK;
    bool is_literal = have.unknowns.rank == 0 && want.unknowns.rank == 0;
    if (!is_literal && (have.has_zero || want.has_zero)) return ST_OK;
    if (!cancel_symbols(&have.unknowns, &want.unknowns)) return ST_OK;

    if (have.has_zero || want.has_zero)
        *size = want.has_zero ? have.factor / want.factor : 0;
    else if (have.unknowns.rank == 0 && have.factor % want.factor == 0)
        *size = have.factor / want.factor;
    else if (have.unknowns.rank == 1 && want.unknowns.rank == 0 && have.factor == want.factor)
        *size = have.unknowns.dims[0];
    else if (is_literal)
        return reject(c, "cannot reshape %s to %s", shape_text(c->arena, c->in[0]->shape),
                      shape_text(c->arena, target));
    return ST_OK;
}

static Status shape_of_reshape(ShapeCtx *c)
{
    TRY(require_rank(c, 1, 0, 1));
    int64_t rank = shape_count(c->in[1]->shape);
    if (rank == DIM_UNKNOWN || rank > MAX_RANK) return ST_OK;
    Dim dims[MAX_RANK];
    int wildcard = -1;
    for (int axis = 0; axis < rank; axis++) {
        Element size = fact_element(c->in[1], axis);
        dims[axis] = size.value;
        if (!size.known || size.value >= 0) continue;
        if (size.value < -1 || wildcard >= 0) return reject(c, "only one size may be negative, and only -1");
        wildcard = axis;
    }
    Shape input = c->in[0]->shape, target = {(int)rank, dims};
    if (wildcard >= 0 && input.rank != RANK_UNKNOWN)
        TRY(solve_wildcard(c, target, wildcard, &dims[wildcard]));
    int64_t have = shape_count(input), want = shape_count(target);
    if (have != DIM_UNKNOWN && want != DIM_UNKNOWN && have != want)
        return reject(c, "cannot reshape %s to %s", shape_text(c->arena, input),
                      shape_text(c->arena, target));
    return set_new_shape(c, shape_make(c->arena, target.rank, dims));
}

static Status shape_of_expand_dims(ShapeCtx *c)
{
    Shape shape = c->in[0]->shape;
    int rank = shape.rank == RANK_UNKNOWN ? RANK_UNKNOWN : shape.rank + 1, axis;
    TRY(input_as_axis(c, 1, rank, &axis));
    return set_new_shape(c, axis < 0 ? shape_or_rank(c->arena, SHAPE_UNKNOWN, rank)
                                     : shape_inserting(c->arena, shape, axis, 1));
}

static Status shape_of_squeeze(ShapeCtx *c)
{
    Shape shape = c->in[0]->shape;
    if (shape.rank == RANK_UNKNOWN) return ST_OK;
    const Attr *named = node_attr_list(c->node, "squeeze_dims", ATTR_INT);
    bool is_named[MAX_RANK] = {0};
    for (size_t i = 0; i < named->count; i++) {
        int axis;
        TRY(resolve_axis(c->err, named->ints[i], shape.rank, &axis));
        TRY(merge_dim(c, &(Dim){1}, shape.dims[axis]));
        is_named[axis] = true;
    }
    DimList dims = {0};
    for (int axis = 0; axis < shape.rank; axis++) {
        if (named->count == 0 && !dim_is_known(shape.dims[axis])) return ST_OK;
        if (named->count ? !is_named[axis] : shape.dims[axis] != 1) dims_push(&dims, shape.dims[axis]);
    }
    return set_new_shape(c, dims_shape(c->arena, &dims));
}

static const OpDef rows[] = {
    LAYOUT(OP_Reshape, shape_of_reshape, eval_same_elements, .family = FAMILY_VIEW,
           .floats = FLOAT_ADDS_NO_DENORMALS, .moves = INPUT_0, .spells_shape = INPUT_1,
           .import_form = "_ 1"),
    LAYOUT(OP_ExpandDims, shape_of_expand_dims, eval_same_elements, .family = FAMILY_VIEW,
           .floats = FLOAT_ADDS_NO_DENORMALS, .moves = INPUT_0),
    LAYOUT(OP_Squeeze, shape_of_squeeze, eval_same_elements, .family = FAMILY_VIEW,
           .floats = FLOAT_ADDS_NO_DENORMALS, .moves = INPUT_0),
};

const OpGroup reshape_group = {"Reshaping", rows, COUNT(rows)};
