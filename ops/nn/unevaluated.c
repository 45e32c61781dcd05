/* Pure ops that have no kernel. A row lets passes remove and merge them, and carries shapes past them. */
#include "ops/nn/groups.h"
#include "ops/nn/operand.h"
#include "ops/nn/window.h"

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

/* A real transform of length n has n / 2 + 1 frequencies along its last axis. */
static Status shape_real_transform(ShapeCtx *c, int rank)
{
    Dim lengths[MAX_SPATIAL_RANK];
    TRY(require_min_rank(c, 0, rank));
    TRY(operand_match(c, 1, 1, (Dim[]){rank}));
    for (int axis = 0; axis < rank; axis++) lengths[axis] = element_as_dim(fact_element(c->in[1], axis));
    Dim *last = &lengths[rank - 1];
    if (dtype_kind(c->out[0].dtype) == KIND_COMPLEX && *last != 0)
        *last = dim_is_known(*last) ? *last / 2 + 1 : DIM_UNKNOWN;
    c->out[0].shape = shape_with_tail(c->arena, c->in[0]->shape, rank, lengths, rank);
    return ST_OK;
}

static Status shape_real_transform_1d(ShapeCtx *c)
{
    return shape_real_transform(c, 1);
}

static Status shape_real_transform_2d(ShapeCtx *c)
{
    return shape_real_transform(c, 2);
}

static Status shape_real_transform_3d(ShapeCtx *c)
{
    return shape_real_transform(c, 3);
}

static Status shape_dilation(ShapeCtx *c)
{
    Window window;
    WindowLists lists = {.strides = node_attr_list(c->node, "strides", ATTR_INT),
                         .dilations = node_attr_list(c->node, "rates", ATTR_INT),
                         .filter = c->in[1]->shape};
    TRY(operand_dims(c, 1, 3, NULL));
    TRY(window_of_lists(c->node, 2, lists, c->in[0]->shape, &window, c->err));
    c->out[0].shape = window_output_shape(c->arena, &window, window.channels);
    return ST_OK;
}

static Status shape_patches(ShapeCtx *c)
{
    bool is_flat = node_is(c->node, OP_ExtractImagePatches);
    Window window;
    WindowLists lists = {.taps = node_attr_list(c->node, "ksizes", ATTR_INT),
                         .strides = node_attr_list(c->node, "strides", ATTR_INT),
                         .dilations = is_flat ? node_attr_list(c->node, "rates", ATTR_INT) : NULL};
    TRY(window_of_lists(c->node, is_flat ? 2 : 3, lists, c->in[0]->shape, &window, c->err));
    Dim channels = window.channels;
    for (int i = 0; i < window.spatial_rank; i++) channels = dim_mul(channels, window.axes[i].taps);
    c->out[0].shape = window_output_shape(c->arena, &window, channels);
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

    SHAPED(FFT, shape_like_first_input),
    PURE(OP_FFT2D, 0, shape_like_first_input, NULL, .import_form = ">1"),
    PURE(OP_FFT3D, 0, shape_like_first_input, NULL, .import_form = ">2"),
    SHAPED(IFFT, shape_like_first_input),
    PURE(OP_IFFT2D, 0, shape_like_first_input, NULL, .import_form = ">1"),
    PURE(OP_IFFT3D, 0, shape_like_first_input, NULL, .import_form = ">2"),
    SHAPED(RFFT, shape_real_transform_1d),
    SHAPED(RFFT2D, shape_real_transform_2d),
    SHAPED(RFFT3D, shape_real_transform_3d),
    SHAPED(IRFFT, shape_real_transform_1d),
    SHAPED(IRFFT2D, shape_real_transform_2d),
    SHAPED(IRFFT3D, shape_real_transform_3d),

    PURE(OP_Dilation2D, 0, shape_dilation, NULL, .import_form = "[_,_,_,c] [_,_,c]"),
    SHAPED(ExtractImagePatches, shape_patches),
    SHAPED(ExtractVolumePatches, shape_patches),
    UNSHAPED(Conv),
    UNSHAPED(FusedPadConv2D),
    UNSHAPED(FusedResizeAndPadConv2D),
    UNSHAPED(ScaleAndTranslate),
    UNSHAPED(ImageProjectiveTransformV2),
    UNSHAPED(ImageProjectiveTransformV3),
    UNSHAPED(CombinedNonMaxSuppression),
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
