/* Pure ops that have no kernel. A row lets passes remove and merge them, and carries shapes past them. */
#include "ops/nn/groups.h"
#include "ops/nn/operand.h"

/* Linear algebra works on the last two axes. */

static Status square_side(ShapeCtx *c, Dim *side)
{
    TRY(require_min_rank(c, 0, 2));
    *side = shape_dim(c->in[0]->shape, -1);
    return merge_dim(c, side, shape_dim(c->in[0]->shape, -2));
}

static void set_batched(ShapeCtx *c, int port, int rank, const Dim *dims)
{
    c->out[port].shape = shape_with_tail(c->arena, c->in[0]->shape, 2, dims, rank);
}

static Status shape_square_matrices(ShapeCtx *c)
{
    Dim side;
    TRY(square_side(c, &side));
    set_batched(c, 0, 2, (Dim[]){side, side});
    return ST_OK;
}

static Status shape_determinant(ShapeCtx *c)
{
    Dim side;
    TRY(square_side(c, &side));
    for (int port = 0; port < c->output_count; port++) set_batched(c, port, 0, NULL);
    return ST_OK;
}

static Status shape_lu(ShapeCtx *c)
{
    TRY(shape_square_matrices(c));
    set_batched(c, 1, 1, (Dim[]){shape_dim(c->out[0].shape, -1)});
    return ST_OK;
}

static Status shape_eigenvalues(ShapeCtx *c)
{
    Dim side;
    TRY(square_side(c, &side));
    set_batched(c, 0, 1, &side);
    if (node_attr_bool(c->node, "compute_v")) set_batched(c, 1, 2, (Dim[]){side, side});
    return ST_OK;
}

static Status shape_solve(ShapeCtx *c)
{
    Shape batch = shape_with_tail(c->arena, c->in[0]->shape, 2, NULL, 0);
    TRY(require_min_rank(c, 0, 2));
    TRY(require_min_rank(c, 1, 2));
    TRY(broadcast_shape(c, &batch, shape_with_tail(c->arena, c->in[1]->shape, 2, NULL, 0)));
    Dim solution[] = {shape_dim(c->in[0]->shape, -1), shape_dim(c->in[1]->shape, -1)};
    c->out[0].shape = shape_with_tail(c->arena, batch, 0, solution, 2);
    return ST_OK;
}

static Status shape_factors(ShapeCtx *c)
{
    TRY(require_min_rank(c, 0, 2));
    Dim rows = shape_dim(c->in[0]->shape, -2), columns = shape_dim(c->in[0]->shape, -1);
    Dim shorter = (dim_is_known(rows) && dim_is_known(columns)) || rows == columns ? min_i64(rows, columns)
                                                                                   : DIM_UNKNOWN;
    bool is_full = node_attr_bool(c->node, "full_matrices");
    if (node_is(c->node, OP_Qr)) {
        set_batched(c, 0, 2, (Dim[]){rows, is_full ? rows : shorter});
        set_batched(c, 1, 2, (Dim[]){is_full ? rows : shorter, columns});
        return ST_OK;
    }
    set_batched(c, 0, 1, &shorter);
    if (!node_attr_bool(c->node, "compute_uv")) return ST_OK;
    set_batched(c, 1, 2, (Dim[]){rows, is_full ? rows : shorter});
    set_batched(c, 2, 2, (Dim[]){columns, is_full ? columns : shorter});
    return ST_OK;
}

#define SHAPED(op, shape) PURE(OP_##op, 0, shape, NULL)
#define UNSHAPED(op) SHAPED(op, NULL)
#define QUANTIZED(op) PURE(OP_##op, TRAIT_QUANTIZATION | TRAIT_STEPWISE, NULL, NULL)

static const OpDef rows[] = {
    SHAPED(Cholesky, shape_square_matrices),
    SHAPED(MatrixInverse, shape_square_matrices),
    SHAPED(MatrixSquareRoot, shape_square_matrices),
    SHAPED(MatrixLogarithm, shape_square_matrices),
    SHAPED(MatrixDeterminant, shape_determinant),
    SHAPED(LogMatrixDeterminant, shape_determinant),
    SHAPED(Lu, shape_lu),
    SHAPED(SelfAdjointEigV2, shape_eigenvalues),
    PURE(OP_MatrixSolve, 0, shape_solve, NULL, .import_form = "[*,n,n] [*,n,_]"),
    PURE(OP_MatrixSolveLs, 0, shape_solve, NULL, .import_form = "[*,n,_] [*,n,_] 0"),
    PURE(OP_MatrixTriangularSolve, 0, shape_solve, NULL, .import_form = "[*,n,n] [*,n,_]"),
    SHAPED(Qr, shape_factors),
    SHAPED(Svd, shape_factors),
    UNSHAPED(Eig),
    UNSHAPED(MatrixExponential),
    UNSHAPED(CholeskyGrad),
    UNSHAPED(BandedTriangularSolve),
    UNSHAPED(TridiagonalMatMul),
    UNSHAPED(TridiagonalSolve),

    UNSHAPED(Conv),
    UNSHAPED(FusedPadConv2D),
    UNSHAPED(FusedResizeAndPadConv2D),
    UNSHAPED(ScaleAndTranslate),
    UNSHAPED(ImageProjectiveTransformV2),
    UNSHAPED(ImageProjectiveTransformV3),
    UNSHAPED(NonMaxSuppressionWithOverlaps),
    UNSHAPED(DataFormatDimMap),
    UNSHAPED(DataFormatVecPermute),
    UNSHAPED(CTCLoss),
    UNSHAPED(CTCGreedyDecoder),
    UNSHAPED(CTCBeamSearchDecoder),

    UNSHAPED(BatchNormWithGlobalNormalizationGrad),
    UNSHAPED(BlockLSTMGrad),
    UNSHAPED(BlockLSTMGradV2),
    UNSHAPED(CropAndResizeGradBoxes),
    UNSHAPED(CropAndResizeGradImage),
    UNSHAPED(Dilation2DBackpropFilter),
    UNSHAPED(Dilation2DBackpropInput),
    UNSHAPED(GRUBlockCellGrad),
    UNSHAPED(LRNGrad),
    UNSHAPED(LSTMBlockCellGrad),
    UNSHAPED(MaxPoolGradGrad),
    UNSHAPED(MaxPoolGradGradV2),
    UNSHAPED(MaxPoolGradWithArgmax),
    UNSHAPED(ResizeBicubicGrad),
    UNSHAPED(ResizeBilinearGrad),
    UNSHAPED(ResizeNearestNeighborGrad),

    QUANTIZED(FakeQuantWithMinMaxArgsGradient),
    QUANTIZED(FakeQuantWithMinMaxVarsGradient),
    QUANTIZED(FakeQuantWithMinMaxVarsPerChannelGradient),
    QUANTIZED(QuantizeAndDequantizeV4Grad),
    QUANTIZED(QuantizeDownAndShrinkRange),
    QUANTIZED(QuantizedAdd),
    QUANTIZED(QuantizedAvgPool),
    QUANTIZED(QuantizedBatchNormWithGlobalNormalization),
    QUANTIZED(QuantizedBiasAdd),
    QUANTIZED(QuantizedConcat),
    QUANTIZED(QuantizedConv2D),
    QUANTIZED(QuantizedMatMul),
    QUANTIZED(QuantizedMaxPool),
    QUANTIZED(QuantizedMul),
    QUANTIZED(QuantizedRelu),
    QUANTIZED(QuantizedRelu6),
    QUANTIZED(QuantizedReshape),
    QUANTIZED(QuantizedResizeBilinear),
    QUANTIZED(RequantizationRange),
    QUANTIZED(Requantize),
};

const OpGroup unevaluated_group = {"unevaluated", rows, COUNT(rows)};
