/* Matrix products: plain, batched, and by an Einsum equation. */
#include <complex.h>

#include "ops/nn/contract.h"
#include "ops/nn/equation.h"
#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/reals.h"
#include "ops/walk.h"

static bool is_batched(const Node *node)
{
    return !node_is(node, OP_MatMul) && !node_is(node, OP_SparseMatMul);
}

static bool is_transposed(const Node *node, int input)
{
    if (is_batched(node)) return node_attr_bool(node, input == LEFT ? "adj_x" : "adj_y");
    return node_attr_bool(node, input == LEFT ? "transpose_a" : "transpose_b");
}

/* Counted from the end: the axis of an input that is summed over, and the one that is kept. */
static int summed_axis(const Node *node, int input)
{
    return is_transposed(node, input) == (input == LEFT) ? -2 : -1;
}

static int kept_axis(const Node *node, int input)
{
    return -3 - summed_axis(node, input);
}

static Status batch_shape(ShapeCtx *c, Shape *batch)
{
    Shape shapes[2];
    for (int i = 0; i < 2; i++) {
        TRY(is_batched(c->node) ? require_min_rank(c, i, 2) : operand_dims(c, i, 2, NULL));
        shapes[i] =
            is_batched(c->node) ? shape_with_tail(c->arena, c->in[i]->shape, 2, NULL, 0) : SHAPE_SCALAR;
    }
    if (node_is(c->node, OP_BatchMatMul) ? shape_unify(c->arena, shapes[0], shapes[1], batch)
                                         : shape_broadcast(c->arena, shapes[0], shapes[1], batch))
        return ST_OK;
    return reject(c, "the batch dimensions %s and %s do not match", shape_text(c->arena, shapes[0]),
                  shape_text(c->arena, shapes[1]));
}

static Status shape_matmul(ShapeCtx *c)
{
    Shape batch, left = c->in[LEFT]->shape, right = c->in[RIGHT]->shape;
    TRY(batch_shape(c, &batch));
    Dim depth = shape_dim(left, summed_axis(c->node, LEFT));
    TRY(merge_dim(c, &depth, shape_dim(right, summed_axis(c->node, RIGHT))));
    Dim matrix[] = {shape_dim(left, kept_axis(c->node, LEFT)), shape_dim(right, kept_axis(c->node, RIGHT))};
    c->out[0].shape = shape_with_tail(c->arena, batch, 0, matrix, 2);
    return ST_OK;
}

static Status conjugate(EvalCtx *c, const void **elements, int64_t count)
{
    Complex *copy;
    TRY(eval_scratch(c, count, sizeof *copy, (void **)&copy));
    for (int64_t i = 0; i < count; i++) copy[i] = conj(((const Complex *)*elements)[i]);
    *elements = copy;
    return ST_OK;
}

static Status eval_matmul(EvalCtx *c)
{
    const Node *node = c->node;
    if (c->in[LEFT]->count == 0 || c->in[RIGHT]->count == 0) return contract_zeros(c);
    Product product;
    TRY(contract_begin(c, LEFT, RIGHT, &product));
    if (product.type == DT_C128 && is_batched(node)) {
        if (is_transposed(node, LEFT)) TRY(conjugate(c, &product.left, c->in[LEFT]->count));
        if (is_transposed(node, RIGHT)) TRY(conjugate(c, &product.right, c->in[RIGHT]->count));
    }

    Shape shape = c->inferred[0].shape;
    View views[] = {view_broadcast(c->in[LEFT]->shape, shape.rank),
                    view_broadcast(c->in[RIGHT]->shape, shape.rank), view_dense(shape)};
    /* Indexed from the end. */
    const int64_t *left = views[LEFT].strides + shape.rank, *right = views[RIGHT].strides + shape.rank,
                  *result = views[RESULT].strides + shape.rank;
    for (int axis = -shape.rank; axis < -2; axis++)
        product_add_loop(&product, shape_dim(shape, axis), left[axis], right[axis], result[axis]);
    product_add_loop(&product, shape_dim(shape, -2), left[kept_axis(node, LEFT)], 0, result[-2]);
    product_add_loop(&product, shape_dim(shape, -1), 0, right[kept_axis(node, RIGHT)], result[-1]);
    product_add_loop(&product, shape_dim(c->in[LEFT]->shape, summed_axis(node, LEFT)),
                     left[summed_axis(node, LEFT)], right[summed_axis(node, RIGHT)], 0);
    TRY(contract_accumulate(c, &product));
    return contract_finish(c, &product);
}

static Status read_equation(const Node *node, int input_count, const int *ranks, Equation *equation,
                            Error *err)
{
    TRY(equation_parse(node_attr_string(node, "equation"), equation, err));
    if (equation->input_count != input_count)
        return fail(err, ST_INVALID, "the equation has %d inputs, not %d", equation->input_count,
                    input_count);
    return equation_expand(equation, ranks, err);
}

static Status label_size(ShapeCtx *c, const Equation *equation, Label label, Dim *size)
{
    bool broadcasts = label >= FIRST_BROADCAST_LABEL;
    *size = broadcasts ? 1 : DIM_UNKNOWN;
    for (int i = 0; i < equation->input_count; i++) {
        for (int axis = 0; axis < equation->inputs[i].count; axis++) {
            if (equation->inputs[i].labels[axis] != label) continue;
            Dim dim = shape_dim(c->in[i]->shape, axis);
            Shape both;
            if (broadcasts && shape_broadcast(c->arena, (Shape){1, size}, (Shape){1, &dim}, &both))
                *size = both.dims[0];
            else
                TRY(merge_dim(c, size, dim));
        }
    }
    return ST_OK;
}

static Status shape_einsum(ShapeCtx *c)
{
    int ranks[2] = {0};
    for (int i = 0; i < c->input_count && i < 2; i++) ranks[i] = c->in[i]->shape.rank;
    Equation equation;
    TRY(read_equation(c->node, c->input_count, ranks, &equation, c->err));
    Dim size, dims[MAX_RANK];
    for (int i = 0; i < equation.input_count; i++)
        for (int axis = 0; axis < equation.inputs[i].count; axis++)
            TRY(label_size(c, &equation, equation.inputs[i].labels[axis], &size));
    for (int axis = 0; axis < equation.output.count; axis++) {
        Label label = equation.output.labels[axis];
        if (subscripts_find(&equation.inputs[0], label) < 0 &&
            subscripts_find(&equation.inputs[1], label) < 0)
            return decline(c, "label '%c' of the result is in no input", label);
        TRY(label_size(c, &equation, label, &dims[axis]));
    }
    c->out[0].shape = shape_make(c->arena, equation.output.count, dims);
    return ST_OK;
}

/* Gives each label a loop. A repeated label walks a diagonal, so its steps add up. */
static void add_label_loops(Product *product, const Subscripts *const *subscripts, const Shape *shapes)
{
    ProductLoop loops[LABEL_LIMIT] = {0};
    for (int array = 0; array < PRODUCT_ARRAYS; array++) {
        View view = view_broadcast(shapes[array], shapes[array].rank);
        for (int axis = 0; axis < shapes[array].rank; axis++) {
            ProductLoop *loop = &loops[subscripts[array]->labels[axis]];
            loop->size = max_i64(loop->size, shapes[array].dims[axis]);
            loop->steps[array] += view.strides[axis];
        }
    }
    for (int array = LEFT; array <= RIGHT; array++) {
        for (int axis = 0; axis < shapes[array].rank; axis++) {
            ProductLoop *loop = &loops[subscripts[array]->labels[axis]];
            product_add_loop(product, loop->size, loop->steps[LEFT], loop->steps[RIGHT], loop->steps[RESULT]);
            loop->size = 1;
        }
    }
}

/* Whether the product multiplies where TensorFlow does not: that sums an input's own labels beforehand, and
 * multiplies a single input by nothing. Only infinities and NaNs can tell. */
static bool multiplies_more(const Product *product, int input_count)
{
    for (int i = 0; i < product->nest.count; i++) {
        const int64_t *steps = product->nest.loops[i].steps;
        if (steps[RESULT] == 0 && (steps[LEFT] == 0 || steps[RIGHT] == 0)) return true;
    }
    return input_count == 1;
}

static Status eval_einsum(EvalCtx *c)
{
    bool is_binary = c->input_count == 2;
    if (c->in[0]->count == 0 || (is_binary && c->in[1]->count == 0)) return contract_zeros(c);
    Shape shapes[] = {c->in[0]->shape, is_binary ? c->in[1]->shape : SHAPE_SCALAR, c->inferred[0].shape};
    Equation equation;
    Product product;
    TRY(read_equation(c->node, c->input_count, (int[]){shapes[LEFT].rank, shapes[RIGHT].rank}, &equation,
                      c->err));
    TRY(contract_begin(c, 0, is_binary ? 1 : CONSTANT_ONE, &product));
    add_label_loops(
        &product, (const Subscripts *[]){&equation.inputs[0], &equation.inputs[1], &equation.output}, shapes);
    if (multiplies_more(&product, c->input_count))
        for (int i = 0; i < c->input_count; i++) TRY(require_finite(c, i));
    TRY(contract_accumulate(c, &product));
    return contract_finish(c, &product);
}

static double matmul_operations(WorkCtx *c)
{
    int summed = summed_axis(c->node, RIGHT);
    return 2 * work_results(c) * work_extent(c, RIGHT, summed, summed + 1);
}

static double einsum_operations(WorkCtx *c)
{
    const Node *node = c->node;
    if (node->data_count != 2) return work_inputs(c, 0);
    int ranks[] = {input_fact(node, LEFT)->shape.rank, input_fact(node, RIGHT)->shape.rank};
    Equation equation;
    Error ignored;
    double terms = 1;
    if (read_equation(node, 2, ranks, &equation, &ignored) != ST_OK)
        return 2 * work_results(c) * work_size(c, DIM_UNKNOWN);
    for (int axis = 0; axis < equation.inputs[RIGHT].count; axis++)
        if (subscripts_find(&equation.output, equation.inputs[RIGHT].labels[axis]) < 0)
            terms *= work_extent(c, RIGHT, axis, axis + 1);
    return 2 * work_results(c) * terms;
}

static const OpDef rows[] = {
    PURE(OP_MatMul, TRAIT_COPIES | TRAIT_XLA_AGREES, shape_matmul, eval_matmul, .unaligned = INPUT_1,
         .family = FAMILY_MATRIX_PRODUCT, .floats = FLOAT_FLUSHES, .axes = AXES_MATRIX,
         .weight = WEIGHT_PRODUCT, .operations = matmul_operations),
    PURE(OP_BatchMatMul, TRAIT_COPIES | TRAIT_XLA_AGREES, shape_matmul, eval_matmul,
         .family = FAMILY_MATRIX_PRODUCT, .floats = FLOAT_FLUSHES, .axes = AXES_MATRIX,
         .weight = WEIGHT_PRODUCT, .operations = matmul_operations),
    PURE(OP_BatchMatMulV2, TRAIT_COPIES | TRAIT_XLA_AGREES, shape_matmul, eval_matmul,
         .family = FAMILY_MATRIX_PRODUCT, .floats = FLOAT_FLUSHES, .axes = AXES_MATRIX,
         .weight = WEIGHT_PRODUCT, .operations = matmul_operations),
    PURE(OP_BatchMatMulV3, TRAIT_COPIES, shape_matmul, eval_matmul, .family = FAMILY_MATRIX_PRODUCT,
         .floats = FLOAT_FLUSHES, .axes = AXES_MATRIX, .weight = WEIGHT_PRODUCT,
         .operations = matmul_operations),
    PURE(OP_SparseMatMul, TRAIT_COPIES, shape_matmul, NULL),
    PURE(OP_Einsum, 0, shape_einsum, eval_einsum, .family = FAMILY_EINSUM, .weight = WEIGHT_PRODUCT,
         .operations = einsum_operations),
};

const OpGroup matmul_group = {"matmul", rows, COUNT(rows)};
