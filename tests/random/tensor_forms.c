/* The statements of straight-line programs. */
#include "tensors.h"

#define ELEMENTWISE THEME_ELEMENTWISE
#define MOVES THEME_MOVES
#define SIZES THEME_SIZES
#define LAYERS THEME_LAYERS

#define ARITHMETIC "AddV2 Add Sub Mul Mul Maximum Minimum SquaredDifference"
#define WINDOW "padding=\"(SAME|VALID)\" strides=([1,1,1,1]|[1,1,1,1]|[1,2,2,1]|[1,1,3,1]) $format"

const Form forms[] = {
    {ELEMENTWISE, 'F', "Floor Ceil Round Sqrt Rsqrt Exp Erf Erfc Softplus Reciprocal Log Sin Softmax", "x"},
    {ELEMENTWISE | LAYERS, 'F', "Relu Relu Relu6 Tanh Sigmoid Elu LeakyRelu", "x"},
    {ELEMENTWISE, 'N', "Neg Neg Abs Square Sign Relu", "x"},
    {ELEMENTWISE, 'I', "Invert", "x"},
    {ELEMENTWISE, 'B', "LogicalNot", "x"},
    {ELEMENTWISE, 'N', ARITHMETIC, "x broadcast"},
    {ELEMENTWISE, 'N', ARITHMETIC, "broadcast x"},
    {ELEMENTWISE, 'N', ARITHMETIC, "x like"},
    {ELEMENTWISE | LAYERS, 'N', ARITHMETIC, "x scalar"},
    {ELEMENTWISE, 'N', "AddV2 AddV2 AddN Sub Mul Maximum", "x x"},
    {ELEMENTWISE, 'F', "RealDiv RealDiv Pow DivNoNan FloorDiv", "x broadcast"},
    {ELEMENTWISE, 'I', "FloorDiv FloorMod Div BitwiseAnd", "x broadcast"},
    {ELEMENTWISE, 'N', "Less Less LessEqual Greater GreaterEqual Equal NotEqual", "x broadcast"},
    {ELEMENTWISE, 'B', "LogicalAnd LogicalOr", "x like"},
    {ELEMENTWISE, 'B', "LogicalAnd LogicalOr", "x broadcast"},
    {ELEMENTWISE, 'A', "Select", "mask x like"},
    {ELEMENTWISE, 'A', "SelectV2", "mask x broadcast"},
    {ELEMENTWISE, 'N', "AddN", "x like"},
    {ELEMENTWISE, 'N', "ClipByValue", "x scalar scalar"},
    {ELEMENTWISE | SIZES, 'N', "Cast", "x", "DstT=(f32|f32|f64|f16|bf16|i32|i64|u8|i8|bool)"},
    {ELEMENTWISE, 'B', "Cast", "x", "DstT=(f32|i32|u8)"},
    {ELEMENTWISE | MOVES | LAYERS, 'A', "Identity Identity StopGradient Snapshot", "x"},
    {ELEMENTWISE | SIZES, 'A', "ZerosLike OnesLike", "x"},
    {ELEMENTWISE | MOVES, 'A', "Identity", "branch"},

    {MOVES | SIZES | LAYERS, 'A', "Reshape", "x reshaped"},
    {MOVES, 'A', "Reshape", "x reshaped"},
    {MOVES | SIZES, 'A', "ExpandDims", "x new-axis"},
    {MOVES, 'A', "Squeeze", "x", "(|squeeze_dims=[$axis])"},
    {MOVES | LAYERS, 'A', "Transpose", "x order"},
    {MOVES, 'A', "Transpose", "x order"},
    {MOVES | SIZES, 'A', "ConcatV2", "x like axis"},
    {MOVES, 'A', "ConcatV2", "x shorter x axis"},
    {MOVES | SIZES, 'A', "Pack", "x like", "axis=(0|$axis|-1)"},
    {MOVES, 'A', "Pack", "x", "axis=(0|$axis|-1)"},
    {MOVES | SIZES, 'A', "Unpack", "x", "axis=$axis num=$size"},
    {MOVES, 'A', "Split", "axis x", "num_split=$part"},
    {MOVES, 'A', "SplitV", "x two-sizes axis", "num_split=2"},
    {MOVES, 'A', "Tile", "x multiples"},
    {MOVES | LAYERS, 'A', "Pad", "x paddings"},
    {MOVES, 'A', "PadV2", "x paddings scalar"},
    {MOVES, 'N', "MirrorPad", "x paddings", "mode=\"(REFLECT|SYMMETRIC)\""},
    {MOVES, 'A', "Slice", "x begin lengths"},
    {MOVES | SIZES, 'A', "StridedSlice", "x begin end strides",
     "begin_mask=(0|0|1|7) end_mask=(0|2|63) shrink_axis_mask=(0|0|1|2) "
     "(|||new_axis_mask=2|ellipsis_mask=1)"},
    {MOVES | SIZES, 'A', "GatherV2", "x indices axis"},
    {MOVES, 'A', "ReverseV2", "x axes"},
    {MOVES | SIZES, 'A', "BroadcastTo", "x larger"},
    {MOVES | SIZES, 'N', "Sum Sum Mean Max Min Prod", "x axes", "keep_dims=(false|true)"},
    {MOVES, 'B', "All Any", "x axes", "keep_dims=(false|true)"},
    {MOVES, 'N', "ArgMax ArgMin Cumsum", "x axis"},

    {SIZES, 'A', "Shape Shape Size", "x", "out_type=(i32|i32|i64)"},
    {SIZES, 'A', "Reshape", "like shape"},
    {SIZES | ELEMENTWISE, 'A', "Fill", "shape scalar"},
    {SIZES, 'A', "Fill", "size scalar"},
    {SIZES, 'A', "BroadcastTo", "broadcast shape"},
    {SIZES, 'A', "Range", "small size one"},
    {SIZES, 'N', "OneHot", "indices size scalar scalar"},
    {SIZES, 'N', "TopKV2", "x small"},
    {SIZES, 'I', ARITHMETIC, "x broadcast"},
    {SIZES, 'A', "EnsureShape", "x", "shape=(?|[?,?]|[?])"},

    {LAYERS, 'F', "MatMul BatchMatMulV2 BatchMatMulV2 BatchMatMulV3", "x matrix"},
    {LAYERS, 'F', "MatMul", "x square", "transpose_b=true"},
    {LAYERS, 'F', "Einsum", "x matrix", "equation=\"(...c,cd->...d|ab,bc->ca|abc,cd->abd|abcd,de->aebc)\""},
    {LAYERS, 'F', "Conv2D", "x filter", WINDOW " (||dilations=[1,2,2,1])"},
    {LAYERS, 'F', "Conv2D", "x filter", WINDOW},
    {LAYERS, 'F', "Conv2D DepthwiseConv2dNative", "x filter",
     "explicit_paddings=[0,0,1,0,(0|2),1,0,0] padding=\"EXPLICIT\" strides=[1,1,1,1]"},
    {LAYERS, 'F', "DepthwiseConv2dNative", "x filter", WINDOW},
    {LAYERS, 'F', "Conv3D", "x filter", "padding=\"(SAME|VALID)\" strides=[1,(1|2|4),1,(1|3),1]"},
    {LAYERS, 'F', "MaxPool AvgPool", "x", "ksize=[1,(1|2|3),(1|2),1] " WINDOW},
    {LAYERS, 'F', "BiasAdd", "x channels", "$format"},
    {LAYERS, 'F', "BiasAdd", "x channels", "$format"},
    {LAYERS, 'F', "Mul Mul AddV2 AddV2 Sub RealDiv", "x per-channel"},
    {LAYERS, 'F', "Mul Mul AddV2 Sub", "per-channel x"},
    {LAYERS, 'F', "FusedBatchNormV3", "x statistic statistic statistic variance",
     "is_training=false $format"},
    {LAYERS, 'F', "ResizeBilinear ResizeNearestNeighbor", "x two-sizes", "half_pixel_centers=(false|true)"},
    {LAYERS, 'A', "SpaceToDepth DepthToSpace", "x", "block_size=2"},
    {LAYERS, 'F', "SpaceToBatchND BatchToSpaceND", "x blocks margins"},
};

const size_t form_count = COUNT(forms);
