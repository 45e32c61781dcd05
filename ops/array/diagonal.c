/* Diagonals. Diagonal k starts at column k, or at row -k. Ops on several diagonals at once are declined. */
#include <stdlib.h>

#include "ops/array/movement.h"

/* Diagonal `k` of each of the dense matrices of `matrices`, as a view over `*shape`. */
static View diagonal_view(Shape matrices, int64_t k, int64_t count, Dim shape[2])
{
    Dim rows = shape_dim(matrices, -2), columns = shape_dim(matrices, -1);
    shape[1] = min_i64(rows + min_i64(k, 0), columns - max_i64(k, 0));
    shape[0] = count ? count / shape[1] : 0;
    return count ? (View){k >= 0 ? k : -k * columns, {rows * columns, columns + 1}} : (View){0};
}

static void write_diagonal(void *out, Shape matrices, int64_t k, const Tensor *diagonal)
{
    Dim dims[2];
    View to = diagonal_view(matrices, k, diagonal->count, dims), from = view_dense((Shape){2, dims});
    copy_view(out, &to, diagonal->data, &from, (Shape){2, dims}, element_size(diagonal));
}

static Status read_diagonal(EvalCtx *c, Shape matrices, int64_t k)
{
    Dim dims[2];
    View view = diagonal_view(matrices, k, shape_count(c->inferred[0].shape), dims);
    return eval_view(c, 0, c->in[0], &view, (Shape){2, dims});
}

/* Diag and DiagPart take a tensor with its axes twice over for one square matrix. */

static Status shape_of_diag(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 1));
    DimList dims = {0};
    dims_append(&dims, c->in[0]->shape);
    dims_append(&dims, c->in[0]->shape);
    c->out[0].shape = dims_shape(c->arena, &dims);
    return ST_OK;
}

static Status eval_diag(EvalCtx *c)
{
    void *out;
    TRY(eval_filled_output(c, NULL, &out));
    write_diagonal(out, (Shape){2, (Dim[]){c->in[0]->count, c->in[0]->count}}, 0, c->in[0]);
    return ST_OK;
}

static Status shape_of_diag_part(ShapeCtx *c)
{
    Shape shape = c->in[0]->shape;
    c->out[0].shape = shape_slice(shape, 0, shape.rank / 2);
    return merge_shape(c, &c->out[0].shape, shape_from(shape, shape.rank / 2));
}

static Status eval_diag_part(EvalCtx *c)
{
    Dim side = shape_count(c->inferred[0].shape);
    return read_diagonal(c, (Shape){2, (Dim[]){side, side}}, 0);
}

/* Reads input `input`, or 0 if the op has none such. False unless it is known and names one diagonal. */
static bool read_k(const ShapeCtx *c, int input, int64_t *k)
{
    int64_t range[2] = {0};
    int count = 1;
    if (input < c->input_count &&
        (c->in[input]->shape.rank > 1 || !fact_ints(c->in[input], range, 2, &count)))
        return false;
    *k = range[0];
    return count == 1 || (count == 2 && range[0] == range[1]);
}

static Status eval_k(EvalCtx *c, int input, int64_t *k)
{
    if (!shape_is_known(c->inferred[0].shape)) return decline(c, "this is not a single diagonal");
    *k = input < c->input_count ? tensor_int(c->in[input], 0) : 0;
    return ST_OK;
}

static Status diagonal_length(ShapeCtx *c, Shape matrices, int64_t k, Dim *length)
{
    Dim rows = shape_dim(matrices, -2), columns = shape_dim(matrices, -1);
    *length = k == 0 && dim_same(rows, columns) ? rows : DIM_UNKNOWN;
    if (!dim_is_known(rows) || !dim_is_known(columns)) return ST_OK;
    if (k != 0 && (k <= -rows || k >= columns)) return reject(c, "the diagonal is outside the matrix");
    *length = min_i64(rows + min_i64(k, 0), columns - max_i64(k, 0));
    return ST_OK;
}

/* A size of -1 is as small as the diagonal allows; if both are, the matrix is square. */
static Status choose_matrix_size(ShapeCtx *c, Dim length, int64_t k, Dim size[2])
{
    int64_t asked[2] = {-1, -1};
    Dim least[2] = {dim_add(length, max_i64(-k, 0)), dim_add(length, max_i64(k, 0))};
    size[0] = size[1] = DIM_UNKNOWN;
    for (int i = 0; i < 2 && c->input_count > 1; i++) {
        TRY(require_rank(c, 2 + i, 0, 0));
        if (!fact_int(c->in[2 + i], &asked[i])) return ST_OK;
        if (asked[i] != -1 && asked[i] < max_i64(least[i], 0)) return reject(c, "the matrix is too small");
    }
    bool is_square = asked[0] == -1 && asked[1] == -1;
    for (int i = 0; i < 2; i++)
        size[i] = is_square ? dim_add(length, llabs(k)) : asked[i] == -1 ? least[i] : asked[i];
    if (dim_is_known(length) && size[0] != least[0] && size[1] != least[1])
        return reject(c, "the matrix is too large");
    return ST_OK;
}

static Status shape_of_matrix_diag(ShapeCtx *c)
{
    Shape diagonals = c->in[0]->shape;
    TRY(require_min_rank(c, 0, 1));
    if (c->input_count > 1) TRY(require_rank(c, 4, 0, 0));
    int64_t k;
    if (diagonals.rank == RANK_UNKNOWN || !read_k(c, 1, &k)) return ST_OK;
    Dim size[2];
    TRY(choose_matrix_size(c, shape_dim(diagonals, -1), k, size));
    DimList dims = {0};
    dims_append(&dims, shape_slice(diagonals, 0, diagonals.rank - 1));
    dims_append(&dims, (Shape){2, size});
    c->out[0].shape = dims_shape(c->arena, &dims);
    return ST_OK;
}

static Status eval_matrix_diag(EvalCtx *c)
{
    int64_t k;
    void *out;
    TRY(eval_k(c, 1, &k));
    TRY(eval_filled_output(c, c->input_count > 1 ? c->in[4] : NULL, &out));
    write_diagonal(out, c->out[0]->shape, k, c->in[0]);
    return ST_OK;
}

static Status shape_of_diagonals(ShapeCtx *c, int k_input, Shape *diagonals)
{
    Shape matrices = c->in[0]->shape;
    TRY(require_min_rank(c, 0, 2));
    int64_t k;
    Dim length;
    if (matrices.rank == RANK_UNKNOWN || !read_k(c, k_input, &k)) return ST_OK;
    TRY(diagonal_length(c, matrices, k, &length));
    *diagonals =
        shape_inserting(c->arena, shape_slice(matrices, 0, matrices.rank - 2), matrices.rank - 2, length);
    return ST_OK;
}

static Status shape_of_matrix_diag_part(ShapeCtx *c)
{
    if (c->input_count > 1) TRY(require_one_element(c, 2));
    return shape_of_diagonals(c, 1, &c->out[0].shape);
}

static Status eval_matrix_diag_part(EvalCtx *c)
{
    int64_t k;
    TRY(eval_k(c, 1, &k));
    return read_diagonal(c, c->in[0]->shape, k);
}

static Status shape_of_matrix_set_diag(ShapeCtx *c)
{
    Shape diagonals = SHAPE_UNKNOWN;
    TRY(shape_of_diagonals(c, 2, &diagonals));
    TRY(merge_shape(c, &diagonals, c->in[1]->shape));
    return shape_like_first_input(c);
}

static Status eval_matrix_set_diag(EvalCtx *c)
{
    const Tensor *range = c->input_count > 2 ? c->in[2] : NULL;
    if (range && (range->shape.rank > 1 || range->count < 1 || range->count > 2 || !tensor_is_uniform(range)))
        return decline(c, "this is not a single diagonal");
    void *out;
    TRY(eval_output(c, 0, &out));
    copy_elements(out, 0, c->in[0], 0, c->in[0]->count);
    write_diagonal(out, c->in[0]->shape, range ? tensor_int(range, 0) : 0, c->in[1]);
    return ST_OK;
}

static Status shape_of_band_part(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 2));
    for (int i = 1; i < 3; i++) TRY(require_rank(c, i, 0, 0));
    return shape_like_first_input(c);
}

/* A negative count of diagonals keeps all on that side. */
static Status eval_band_part(EvalCtx *c)
{
    const Tensor *input = c->in[0];
    int64_t height = shape_dim(input->shape, -2), width = shape_dim(input->shape, -1);
    int64_t lower = tensor_int(c->in[1], 0), upper = tensor_int(c->in[2], 0);
    if (lower > height || upper > width) return reject(c, "the band is wider than the matrix");
    void *out;
    TRY(eval_filled_output(c, NULL, &out));
    for (int64_t start = 0; start < input->count; start += width) {
        int64_t row = start / width % height;
        int64_t first = lower < 0 ? 0 : max_i64(row - lower, 0),
                end = upper < 0 ? width : min_i64(row + upper + 1, width);
        if (first < end) copy_elements(out, start + first, input, start + first, end - first);
    }
    return ST_OK;
}

static const OpDef rows[] = {
    MOVEMENT(OP_Diag, shape_of_diag, eval_diag),
    MOVEMENT(OP_DiagPart, shape_of_diag_part, eval_diag_part, .import_form = ">0"),
    MOVEMENT(OP_MatrixDiag, shape_of_matrix_diag, eval_matrix_diag),
    MOVEMENT(OP_MatrixDiagV2, shape_of_matrix_diag, eval_matrix_diag, .import_form = ">0 <2 0 0 0"),
    MOVEMENT(OP_MatrixDiagV3, shape_of_matrix_diag, eval_matrix_diag, .import_form = ">0 <2 0 0 0"),
    MOVEMENT(OP_MatrixDiagPart, shape_of_matrix_diag_part, eval_matrix_diag_part),
    MOVEMENT(OP_MatrixDiagPartV2, shape_of_matrix_diag_part, eval_matrix_diag_part, .import_form = ">1 <2 0"),
    MOVEMENT(OP_MatrixDiagPartV3, shape_of_matrix_diag_part, eval_matrix_diag_part, .import_form = ">1 <2 0"),
    MOVEMENT(OP_MatrixSetDiag, shape_of_matrix_set_diag, eval_matrix_set_diag),
    MOVEMENT(OP_MatrixSetDiagV2, shape_of_matrix_set_diag, eval_matrix_set_diag, .import_form = ">1 >0 <2"),
    MOVEMENT(OP_MatrixSetDiagV3, shape_of_matrix_set_diag, eval_matrix_set_diag, .import_form = ">1 >0 <2"),
    MOVEMENT(OP_MatrixBandPart, shape_of_band_part, eval_band_part),
};

const OpGroup diagonal_group = {"Diagonals", rows, COUNT(rows)};
