# shellcheck shell=bash
# What -O3 does to convolutions, products and formulas, and the near misses of each.
# shellcheck source=rewrite_lib.sh
. "$ROOT/tests/cli/rewrite_lib.sh"

test_depthwise() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,12,12,4]
y = Conv2D(x, <3,3,1,8>) padding="SAME" strides=[1,1,1,1]
EOF
    fires depthwise
    assert_contains out.gtxt DepthwiseConv2dNative
    fires depthwise 's/"SAME"/"EXPLICIT" explicit_paddings=[0,0,1,0,2,0,0,0]/'
    assert_lacks out.gtxt EXPLICIT
    fires depthwise 's/\?,12,12/?,1,40/; s/<3,3/<1,3/; s/\[1,1,1,1\]/[1,1,2,1]/'
    stays depthwise 's/3,3,1,8/3,3,2,8/'
    stays depthwise 's/\[1,1,1,1\]/[1,1,2,1]/' 'two strides'
    stays depthwise 's/"SAME"/& dilations=[1,2,2,1]/' dilations
    stays depthwise '' '' -O2
}

test_explicit_padding() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,12,12,8]
padded = PadV2(x, <i32[4,2]{0, 0, 2, 0, 1, 1, 0, 0}>, <f32[]{0}>)
y = Conv2D(padded, <3,3,8,2>) padding="VALID" strides=[1,2,2,1]
EOF
    fires explicit-padding
    assert_lacks out.gtxt Pad
    stays explicit-padding 's/f32\[\]\{0/f32[]{1/'
    stays explicit-padding 's/VALID/SAME/'
    stays explicit-padding 's/\{0, 0, 2/{0, 1, 2/' 'the batch or the channels'
    stays explicit-padding 's/<3,3,8,2>/<f32[3,3,8,2]{inf, 1}>/' finite
    stays explicit-padding 's/\?,12,12/?,?,12/' 'may be empty'
    stays explicit-padding 's/Conv2D.*>\)/MaxPool(padded) ksize=[1,3,3,1]/'
}

test_dilation() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,10,10,8]
blocks = SpaceToBatchND(x, <i32[2]{2, 2}>, <i32[2,2]{2, 4, 2, 2}>)
c = Conv2D(blocks, <1,1,8,8>) padding="VALID" strides=[1,1,1,1]
y = BatchToSpaceND(c, <i32[2]{2, 2}>, <i32[2,2]{0, 2, 0, 0}>)
EOF
    fires dilation
    assert_lacks out.gtxt SpaceToBatch
    stays dilation 's/VALID/SAME/; s/1,1,8,8/3,3,8,2/' unpadded
    stays dilation 's/\[1,1,1,1\]/[1,2,2,1]/' unpadded
    stays dilation 's/\{0, 2, 0, 0/{3, 2, 0, 0/' 'exceed the crops'
    stays dilation 's/(c, <i32\[2\])\{2, 2/\1{4, 1/' 'same blocks'
    stays dilation 's/^y = (.*)/z = \1\ns = Sum(blocks, <i32[4]{0, 1, 2, 3}>)\ny = AddV2(z, s)/' 'another use'
}

test_dilation_of_a_sequence_of_any_length() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,?,32]
shape = Shape(x)
length = StridedSlice(shape, <i32[1]{1}>, <i32[1]{2}>, <i32[1]{1}>) shrink_axis_mask=1
negated = Neg(length)
rest = FloorMod(negated, <i32[]{2}>)
after = AddV2(rest, <i32[]{2}>)
added = Pack(<i32[]{2}>, after)
paddings = Pack(added)
cropped = Pack(<i32[]{0}>, rest)
crops = Pack(cropped)
blocks = SpaceToBatchND(x, <i32[1]{2}>, paddings)
image = ExpandDims(blocks, <i32[]{1}>)
c = Conv2D(image, <1,2,32,8>) padding="VALID" strides=[1,1,1,1]
flat = Squeeze(c) squeeze_dims=[1]
y = BatchToSpaceND(flat, <i32[1]{2}>, crops)
EOF
    fires dilation
    assert_lacks out.gtxt FloorMod
    stays dilation 's/Pack\(<i32\[\]\{0\}>, rest/Pack(<i32[]{0}>, <i32[]{0}>/' 'dilation declined'
}

test_taps() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,1,400,16]
y = Conv2D(x, <1,2,16,4>) dilations=[1,1,3,1] padding="VALID" strides=[1,1,1,1]
EOF
    fires taps
    stays taps 's/VALID/SAME/'
    stays taps 's/dilations=\[1,1,3,1\] //; s/strides=\[1,1,1/strides=[1,1,2/'
    stays taps 's/400/8/' 'it would take'
}

test_merged_layers() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[64,8]
wide = MatMul(x, <8,32>)
shifted = BiasAdd(wide, <32>)
y = MatMul(shifted, <32,4>)
EOF
    fires merged-layers
    fires merged-layers 's/64,8/4,8,8,8/; s/MatMul\(([a-z]*), <(.*)>\)/Conv2D(\1, <1,1,\2>) padding="SAME" strides=[1,1,1,1]/'
    stays merged-layers 's/BiasAdd.*/Relu(wide)/'
    stays merged-layers 's/^y = .*/& transpose_a=true/; s/<32,4>/<64,4>/'
    stays merged-layers 's/BiasAdd\(wide, <32>/AddV2(wide, <64,1>/'
    stays merged-layers 's/64,8/64,128/; s/8,32/128,2/; s/<32>/<2>/; s/32,4/2,128/' 'it would take'
    stays merged-layers 's/<8,32>/<f32[8,32]{1, inf}>/' finite
    stays merged-layers '' '' --outputs=shifted
}

test_product_order() {
    model <<'EOF'
a = Placeholder() dtype=f32 shape=[100,100]
b = Placeholder() dtype=f32 shape=[100,100]
v = Placeholder() dtype=f32 shape=[100,1]
both = MatMul(a, b)
y = MatMul(both, v)
EOF
    fires product-order
    stays product-order 's/100,1\]/100,100]/' 'it would take'
    stays product-order 's/100,1\]/100,?]/' 'not known'
    stays product-order 's/^y = .*/& transpose_a=true/'
    stays product-order 's/f32/f16/'
}

test_plain_product_and_fused_bias() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,?,64]
heads = Einsum(x, <64,4,32>) equation="btc,cnh->btnh"
shifted = AddV2(heads, <4,32>)
y = Relu(shifted)
EOF
    fires plain-product
    fires fused-bias
    assert_contains out.gtxt 'y = Reshape('
    stays fused-bias 's/<4,32>/<4,1>/'
    stays plain-product 's/btc,cnh->btnh/btc,dnh->btnh/' 'sums one operand alone'
    stays plain-product 's/<64,4,32>/<64,4,4>/; s/cnh->btnh/cnn->btn/; s/<4,32>/<4>/' diagonal
}

test_transposes_go_into_products_where_that_is_faster() {
    model <<'EOF'
a = Placeholder() dtype=f32 shape=[4,1,8]
b = Placeholder() dtype=f32 shape=[4,6,8]
turned = Transpose(b, <i32[3]{0, 2, 1}>)
y = BatchMatMulV2(a, turned)
EOF
    fires plain-product
    assert_contains out.gtxt 'adj_y=true'
    stays plain-product 's/4,6,8/8,4,6/; s/0, 2, 1/1, 0, 2/' 'it would take'
}

test_gelu() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,256]
half = Mul(x, <f32[]{0.5}>)
negated = Neg(x)
scaled = Mul(negated, <f32[]{0.70710678}>)
tail = Erfc(scaled)
y = Mul(half, tail)
EOF
    fires gelu
    assert_lacks out.gtxt Erfc
    stays gelu 's/0.70710678/5/' 'no part of a GELU'
    stays gelu 's/Mul\(x, .*/Exp(x)/' 'no part of a GELU'
    stays gelu 's/Mul\(half, tail/Log(tail/'
    stays gelu 's/f32/f64/g'
}

test_layer_norm() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,?,16]
mean = Mean(x, <i32[1]{-1}>) keep_dims=true
squares = SquaredDifference(x, mean)
variance = Mean(squares, <i32[1]{-1}>) keep_dims=true
padded = AddV2(variance, <f32[]{0.01}>)
inverse = Rsqrt(padded)
scale = Mul(inverse, <16>)
scaled = Mul(x, scale)
offset = Mul(mean, scale)
shift = Sub(<16>, offset)
normal = AddV2(scaled, shift)
product = BatchMatMulV2(normal, <16,8>)
y = Tanh(product)
EOF
    fires centre-first
    fires shared-difference
    assert_equal "$(grep -c ' = Mul(' out.gtxt)" 1
    stays centre-first 's/Mul\(mean, scale/Mul(mean, inverse/'
    stays centre-first 's/Sub\(<16>, offset/Sub(offset, <16>/'
    stays shared-difference 's/SquaredDifference\(x, mean/SquaredDifference(x, <16>/'
}

test_distant_scale() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,8]
q = MatMul(x, <8,8>)
rectified = Relu(q)
scores = MatMul(rectified, x) transpose_b=true
scaled = Mul(scores, <f32[]{0.25}>)
y = Softmax(scaled)
EOF
    fires distant-scale
    assert_lacks out.gtxt ' = Mul('
    stays distant-scale 's/0.25/-0.25/' 'cannot pass'
    stays distant-scale 's/Relu/Relu6/' 'cannot pass'
    stays distant-scale 's/rectified, x/rectified, rectified/' 'cannot pass'
    stays distant-scale 's/0.25/1e-30/'
    stays distant-scale '' 'cannot pass' --outputs=rectified
}

test_distant_scale_downstream() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,4,8]
gate = RealDiv(x, <f32[]{6}>)
mean = Mean(gate, <i32[1]{1}>) keep_dims=true
excited = BatchMatMulV2(mean, <8,8>)
squashed = Sigmoid(excited)
gated = Mul(gate, squashed)
y = BatchMatMulV2(gated, <8,2>)
EOF
    fires distant-scale
    stays distant-scale 's/Mul\(gate, squashed/AddV2(gate, squashed/' 'cannot pass'
    stays distant-scale 's/Mul\(gate, squashed/Mul(gate, mean/' 'cannot pass'
}

test_layout() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,16,16,8]
first = Transpose(x, <i32[4]{0, 3, 1, 2}>)
padded = Pad(first, <i32[4,2]{0, 0, 0, 1, 1, 1, 2, 0}>)
scaled = Mul(padded, <9,1,1>)
both = ConcatV2(scaled, padded, <i32[]{1}>)
mean = Mean(both, <i32[2]{2, 3}>) keep_dims=true
centred = Sub(both, mean)
y = Transpose(centred, <i32[4]{0, 2, 3, 1}>)
EOF
    fires region-layout
    assert_lacks out.gtxt ' = Transpose('
    fires region-layout 's/0, 2, 3, 1/0, 3, 2, 1/'
    assert_equal "$(grep -c ' = Transpose(' out.gtxt)" 1
    fires region-layout '' --outputs=mean
    stays region-layout 's/Transpose\(centred.*/Softmax(centred)/' 'it would take'
}

test_sideways() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,8]
a = MatMul(x, <8,4>)
b = MatMul(x, <8,4>)
c = MatMul(x, <8,4>)
ra = Relu(a)
rb = Relu(b)
rc = Relu(c)
y = ConcatV2(ra, rb, rc, <i32[]{1}>)
EOF
    fires joined-lanes
    assert_equal "$(grep -c ' = MatMul(' out.gtxt)" 1
    fires summed-lanes 's/ConcatV2.*/AddN(ra, rb, rc)/'
    fires shared-input 's/ConcatV2.*/SelectV2(more, rb, rc)\nmore = Greater(ra, rb)/'
    stays joined-lanes 's/Relu\(b/Tanh(b/'
    stays joined-lanes 's/i32\[\]\{1/i32[]{0/'
    stays shared-input 's/MatMul\(x, <8,4>/MatMul(x, w/; s/^x =.*/&\nw = Placeholder() dtype=f32 shape=[8,4]/'
}

test_groups_become_one_convolution() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,12,12,3]
parts = Split(<i32[]{3}>, x) num_split=3
a = Conv2D(parts, <3,3,1,1>) padding="SAME" strides=[1,1,1,1]
b = Conv2D(parts:1, <3,3,1,1>) padding="SAME" strides=[1,1,1,1]
c = Conv2D(parts:2, <3,3,1,1>) padding="SAME" strides=[1,1,1,1]
y = ConcatV2(a, b, c, <i32[]{3}>)
EOF
    fires joined-lanes
    assert_lacks out.gtxt ' = Conv2D('
    fires joined-lanes 's/ConcatV2\(a, b/ConcatV2(b, a/'
    stays joined-lanes 's/(parts:1, <)3,3/\12,2/'
}

test_split_lanes() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,12]
parts = Split(<i32[]{1}>, x) num_split=3
a = Sigmoid(parts)
b = Sigmoid(parts:1)
c = Sigmoid(parts:2)
ab = Mul(a, b)
y = Sub(ab, c)
EOF
    fires split-lanes
    stays split-lanes 's/Sigmoid\(parts:1/Tanh(parts:1/'
}

test_estimate_is_shown_at_o3_and_on_request() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,64,64,8]
y = Conv2D(x, <3,3,1,8>) padding="SAME" strides=[1,1,1,1]
EOF
    fires depthwise
    assert_json report.json '.estimate | .after.microseconds * 2 < .before.microseconds' true
    assert_json report.json '.estimate.after.costliest[0].op' '"DepthwiseConv2dNative"'
    succeeds in.gtxt -o out.pb --estimate --shape x=100,64,64,8
    assert_contains stderr 'ms on one core'
    succeeds in.gtxt -o out.pb
    assert_lacks stderr 'on one core'
    succeeds inspect in.gtxt
    assert_contains stdout 'Costliest nodes'
}
