# shellcheck shell=bash
# --target, check --target, and the passes that serve them. `make readers` has the real readers judge the results.
# shellcheck source=rewrite_lib.sh
. "$ROOT/tests/cli/rewrite_lib.sh"

# lowers TARGET RULE [SED_SCRIPT]: the rule fires, the values stay, and the reader refuses nothing.
lowers() {
    fires "$2" "${3-}" -O2 --target="$1"
    assert_json report.json .target.refused '[]'
    succeeds out.gtxt -o out.pb -O0
    succeeds check out.pb --target="$1" --outputs=y
}

# with_pass PASS RULE [SED_SCRIPT]
with_pass() {
    fires "$2" "${3-}" -O2 --passes="default,$1"
}

# left_by PASS RULE SED_SCRIPT [REASON]
left_by() {
    stays "$2" "$3" "${4-}" -O2 --passes="default,$1"
}

test_check_lists_each_refused_op_with_a_count_an_example_and_an_option() {
    cat >in.gtxt <<'EOF'
x = Placeholder() dtype=f32 shape=[2]
a = Erfc(x)
b = Erfc(a)
y = Digamma(b)
EOF
    succeeds in.gtxt -o in.pb -O0
    fails_with 1 'TFLite 2.19 would refuse it' check in.pb --target=tflite
    assert_same stdout - <<'EOF'
Erfc: 2 nodes, such as 'a'. The reader lacks this op. Try --target=tflite.
Digamma: 1 node, 'y'. The reader lacks this op.
EOF
    fails_with 1 'would refuse' check in.gtxt --target=opencv
    assert_contains stdout 'Try --format=pb'
    succeeds check in.pb --target=tflite --outputs=x
    succeeds check in.pb --target=tensorflow
    fails_with 2 "did you mean 'tflite'" check in.pb --target=tflit
}

test_what_remains_is_a_warning_and_is_in_the_report() {
    printf '%s\n' 'x = Placeholder() dtype=f32 shape=[2]' 'c = CheckNumerics(x) message="x"' 'y = Digamma(c)' >in.gtxt
    succeeds in.gtxt -o out.pb --target=tflite --report=report.json
    assert_contains stderr 'warning: TFLite 2.19 would refuse Digamma'
    assert_contains stderr 'the model checks and prints nothing'
    assert_json report.json '.target | [.name, .refused[0].op, .refused[0].count, (.contract_changes | length)]' \
        '["tflite","Digamma",1,1]'
}

test_a_target_works_from_a_config_in_a_batch_and_at_every_level() {
    printf '%s\n' 'x = Placeholder() dtype=f32 shape=[2,3]' 'y = StopGradient(x)' 'z = Softsign(y)' >in.gtxt
    echo '{"target": "tflite"}' >config.json
    succeeds batch --out-dir out --config=config.json in.gtxt
    assert_lacks out/in.gtxt 'Softsign('
    for level in 0 1; do
        succeeds in.gtxt -o out.gtxt --target=tflite -O$level
        assert_contains stderr 'would refuse Softsign'
        assert_contains stderr '-O2'
    done
    succeeds in.gtxt -o out.gtxt --target=opencv -O0
    assert_lacks out.gtxt StopGradient
}

test_noinline_yields_to_a_target() {
    model <<'EOF'
function f(a: f32) -> (r: f32) _noinline=true {
  t = Tanh(a)
  return r = t
}
x = Placeholder() dtype=f32 shape=[2,3]
y = f(x)
EOF
    stays inline '' _noinline
    lowers opencv inline
}

test_ops_that_move_elements_are_lowered() {
    local move
    for move in 'as-concat Tile(t, <i32[4]{1, 2, 1, 3}>)' 'as-concat Pack(t, x) axis=4' \
        'as-tile BroadcastTo(t, <i32[5]{2, 1, 4, 6, 4}>)' 'as-reshape Squeeze(t) squeeze_dims=[0]' \
        'as-slices ReverseV2(t, <i32[2]{1, 3}>)' 'as-slices GatherV2(t, <i32[3]{2, 3, 0}>, <i32[]{2}>)' \
        'as-transpose DepthToSpace(t) block_size=2' 'as-transpose SpaceToDepth(t) block_size=2' \
        'as-slices StridedSlice(t, <i32[2]{0, -1}>, <i32[2]{1, 0}>, <i32[2]{1, 1}>) shrink_axis_mask=2'; do
        printf '%s\n' 'x = Placeholder() dtype=f32 shape=[1,4,6,4]' 't = Tanh(x)' "m = ${move#* }" 'y = Abs(m)' | model
        lowers opencv "${move%% *}"
    done
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[2,7,3]
rows = Unpack(x) axis=2 num=3
b = SpaceToBatchND(x, <i32[1]{3}>, <i32[1,2]{2, 0}>)
s = Softmax(b)
c = BatchToSpaceND(s, <i32[1]{3}>, <i32[1,2]{1, 1}>)
m = Max(c, <i32[]{2}>)
y = Mul(rows:2, m)
EOF
    lowers opencv as-transpose
}

test_layers_are_lowered() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,7,8,2]
c = Conv2D(x, <3,2,2,3>) dilations=[1,2,3,1] padding="SAME" strides=[1,1,1,1]
p = MaxPool(c) explicit_paddings=[0,0,1,0,0,1,0,0] ksize=[1,2,2,1] padding="EXPLICIT" strides=[1,1,1,1]
e = Einsum(p, <3,4>) equation="bhwc,cd->bhwd"
y = Erf(e)
EOF
    lowers opencv dilation
    lowers opencv as-matrix-product
    lowers tflite explicit-padding
    lowers tflite polynomial
    stays dilation 's/7,8/?,?/' 'the size of its image is not known' -O2 --target=opencv
}

test_an_image_of_unknown_size_grows_in_the_way_that_opencv_knows() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,?,?,36]
a = DepthToSpace(x) block_size=3
y = DepthToSpace(a) block_size=2
EOF
    lowers opencv as-convolution
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,3,3,2]
sizes = Shape(x)
grown = Mul(sizes, <i32[4]{1, 2, 2, 2}>)
y = Conv2DBackpropInput(grown, <3,3,4,2>, x) padding="SAME" strides=[1,2,2,1]
EOF
    lowers opencv spelt-sizes
}

test_opencv_is_led_past_its_guesses() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[2,16]
image = Reshape(x, <i32[4]{2, 4, 4, 1}>)
c = Conv2D(image, <1,1,1,3>) padding="SAME" strides=[1,1,1,1]
mean = Mean(c, <i32[]{3}>) keep_dims=true
centred = Sub(c, mean)
t = Transpose(centred, <i32[4]{0, 2, 1, 3}>)
rows = Reshape(t, <i32[3]{2, 16, 3}>)
s = Softmax(rows)
y = AddV2(s, <3>)
EOF
    local rule
    for rule in no-image as-image full-operands in-rank-five as-matrix scaled-sum; do lowers opencv $rule; done
    succeeds in.gtxt -o in.pb -O0
    fails_with 1 'would refuse' check in.pb --target=opencv
    assert_contains stdout 'It works along the second axis'
}

write_list_loop() {
    model <<'EOF'
function test(i: i32, h: f32, rows: variant, found: variant) -> (go: bool) {
  limit = Const() value=i32[]{3}
  less = Less(i, limit)
  return go = less
}
function step(i: i32, h: f32, rows: variant, found: variant) -> (i2: i32, h2: f32, rows2: variant, found2: variant) {
  one = Const() value=i32[]{1}
  open = Const() value=i32[2]{-1, 4}
  next = AddV2(i, one)
  row = TensorListGetItem(rows, i, open) element_dtype=f32
  state = Mul(row, h)
  more = TensorListSetItem(found, i, state)
  return i2 = next
  return h2 = state
  return rows2 = rows
  return found2 = more
}
x = Placeholder() dtype=f32 shape=[3,2,4]
start = Placeholder() dtype=f32 shape=[2,4]
rows = TensorListFromTensor(x, <i32[2]{-1, 4}>)
empty = TensorListReserve(<i32[2]{-1, 4}>, <i32[]{3}>) element_dtype=f32
loop = While(<i32[]{0}>, start, rows, empty) body=&step cond=&test output_shapes=[[],[?,4],[],[]]
y = TensorListStack(loop:3, <i32[2]{-1, 4}>) element_dtype=f32
EOF
}

test_shapes_reach_lists_and_loops() {
    write_list_loop
    with_pass static-shapes element-shape
    assert_lacks out.gtxt '{-1, 4}'
    assert_contains out.gtxt 'output_shapes=[[],[2,4],'
    fires element-shape '' -O2 --target=tflite
    assert_json report.json '[.target.refused, .after.op_counts.While]' '[[],1]'
}

test_loops_that_share_an_empty_list_get_their_own_shapes() {
    write_list_loop
    cat >>model.in <<'EOF'
other = Placeholder() dtype=f32 shape=[3,5,4]
other_start = Placeholder() dtype=f32 shape=[5,4]
other_rows = TensorListFromTensor(other, <i32[2]{-1, 4}>)
second = While(<i32[]{0}>, other_start, other_rows, empty) body=&step cond=&test
z = TensorListStack(second:3, <i32[2]{-1, 4}>) element_dtype=f32
EOF
    fires element-shape '' -O2 --target=tflite --outputs=z
    assert_json report.json '[.target.refused, .after.op_counts.TensorListReserve]' '[[],2]'
}

test_a_list_that_the_caller_sees_keeps_its_open_shape() {
    write_list_loop
    expand_constants <model.in >in.gtxt
    succeeds in.gtxt -o out.gtxt --outputs=y,loop:3 --target=tflite
    assert_contains stderr 'would refuse TensorListReserve'
}

test_a_while_is_unrolled_and_its_lists_become_pack_and_unpack() {
    write_list_loop
    with_pass unroll,unpack-lists known-items
    assert_json report.json '.after | [.functions, .op_counts.Unpack, .op_counts.Pack, .op_counts.Mul]' '[0,1,1,3]'
    stays unroll '' 'more than --max-unrolled-trips' -O2 --passes=default,unroll --max-unrolled-trips=2
    stays unroll '' '' -O2 --passes=default,unroll --skip=unroll
    left_by unroll unroll 's/^loop = While\(<[^>]*>/first = Placeholder() dtype=i32 shape=[]\nloop = While(first/' 'not known'
}

test_an_array_with_known_indices_becomes_pack() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[2]
array = TensorArrayV3(<i32[]{2}>) clear_after_read=false dtype=f32
t = Tanh(x)
first = TensorArrayWriteV3(array, <i32[]{1}>, x, array:1)
second = TensorArrayWriteV3(array, <i32[]{0}>, t, first)
y = TensorArrayGatherV3(array, <i32[3]{1, 0, 1}>, second) dtype=f32
EOF
    with_pass unpack-lists unread-array
    assert_contains out.gtxt 'y = Pack(x, t, x)'
    assert_lacks out.gtxt TensorArray
    left_by unpack-lists known-items 's/<i32\[\]\{2\}>\)/<i32[]{3}>) element_shape=[2]/; s/1, 0, 1/2, 0, 1/'
}

test_a_conditional_with_safe_branches_becomes_a_select() {
    model <<'EOF'
function up(a: f32) -> (r: f32) {
  t = Exp(a)
  return r = t
}
function down(a: f32) -> (r: f32) {
  t = Neg(a)
  return r = t
}
x = Placeholder() dtype=f32 shape=[?,3]
flag = Placeholder() dtype=bool shape=[]
y = StatelessIf(flag, x) Tout=[f32] else_branch=&down then_branch=&up
EOF
    with_pass select if-to-select
    left_by select if-to-select 's/Neg\(a\)/MatMul(a, a) transpose_b=true/' 'may fail'
    left_by select if-to-select 's/Neg\(a\)/Const() value=f32[]{1}/' 'different shapes'
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,3]
flag = Placeholder() dtype=bool shape=[]
s = Switch(x, flag)
pivot = Identity(s:1)
two = Const(^pivot) value=f32[]{2}
a = Mul(pivot, two)
b = Neg(s)
m = Merge(b, a)
y = Tanh(m)
EOF
    with_pass select merge-to-select
    assert_lacks out.gtxt Switch
    left_by select merge-to-select 's/Neg\(s\)/CheckNumerics(s) message="b"/' 'has an effect'
}

test_nchw_becomes_nhwc() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,2,6,5]
c = Conv2D(x, <3,2,2,4>) data_format="NCHW" explicit_paddings=[0,0,0,0,1,0,0,2] padding="EXPLICIT" strides=[1,1,2,1]
b = BiasAdd(c, <4>) data_format="NCHW"
r = Tanh(b)
p = AvgPool(r) data_format="NCHW" ksize=[1,1,1,2] padding="SAME" strides=[1,1,1,2]
y = Conv2DBackpropInput(<i32[4]{2, 3, 3, 3}>, <1,1,3,4>, p) data_format="NCHW" padding="SAME" strides=[1,1,1,1]
EOF
    fires channels-last 's/\[\?,2/[2,2/' -O2 --passes=default,nhwc,layout
    assert_lacks out.gtxt NCHW
    assert_json report.json .after.op_counts.Transpose 2
}

test_halves_become_float32_between_the_callers_tensors() {
    cat >in.gtxt <<'EOF'
x = Placeholder() dtype=f16 shape=[2,2]
w = Const() value=f16[2,2]{1, 0.5, -2, 3}
p = MatMul(x, w)
parts = Unpack(p) num=2
y = AddV2(parts, parts:1)
EOF
    succeeds in.gtxt -o out.gtxt --target=tflite --report=report.json --verify
    assert_contains stderr 'is computed in float32'
    assert_json report.json '[.after.op_counts.Cast, .target.refused]' '[2,[]]'
    assert_contains out.gtxt 'f32[2,2]{1, 0.5, -2, 3}'
    succeeds in.gtxt -o out.gtxt --target=tflite -O1
    assert_lacks out.gtxt Cast
}

test_a_constant_output_gets_an_op_for_openvino() {
    echo 'y = Neg(<3>)' | model
    lowers openvino own-output
}

test_the_fastest_level_writes_only_what_the_reader_has() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,64]
y = Maximum(x, <f32[]{0}>)
EOF
    fires relu '' --target=tflite
    printf '%s\n' 'no-relu  -O1  Relu(x) => Maximum(x, 0)' >own.rules
    stays relu '' '' --rules=own.rules
}

test_without_a_target_the_sizes_stay_as_opencv_needs_them() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,3,3,2]
t = Tanh(x)
s = Shape(t)
n = StridedSlice(s, <i32[1]{0}>, <i32[1]{1}>, <i32[1]{1}>) shrink_axis_mask=1
h = StridedSlice(s, <i32[1]{1}>, <i32[1]{2}>, <i32[1]{1}>) shrink_axis_mask=1
w = StridedSlice(s, <i32[1]{2}>, <i32[1]{3}>, <i32[1]{1}>) shrink_axis_mask=1
h2 = Mul(h, <i32[]{2}>)
w2 = Mul(w, <i32[]{2}>)
sizes = Pack(n, h2, w2, <i32[]{4}>)
y = Conv2DBackpropInput(sizes, <3,3,4,2>, t) padding="SAME" strides=[1,2,2,1]
EOF
    stays fold '' 'which OpenCV 4.6 needs' -O2
    succeeds out.gtxt -o out.pb -O0
    succeeds check out.pb --target=opencv
    fires fold
}

test_detours_leave_unknown_and_empty_sizes_alone() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[3,?]
shift = Placeholder() dtype=f32 shape=[]
y = Sub(x, shift)
EOF
    stays full-operands '' '' -O2 --target=opencv
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,2,4,0]
p = MaxPool(x) ksize=[1,1,2,1] padding="SAME" strides=[1,2,2,1]
y = BiasAdd(p, <f32[0]{}>)
EOF
    stays scaled-sum '' '' -O2 --target=opencv
}

test_widening_and_layout_agree_on_where_a_transpose_goes() {
    model <<'EOF'
x = Placeholder() dtype=bf16 shape=[1,?,?,2,3]
biased = BiasAdd(x, <bf16[3]{0.055, -0.543, 0.396}>)
y = Transpose(biased, <i32[5]{0, 1, 3, 4, 2}>)
EOF
    expand_constants <model.in >in.gtxt
    succeeds in.gtxt -o out.gtxt --outputs=y,biased -O3 --target=openvino
    succeeds out.gtxt -o again.gtxt --outputs=y,biased -O3 --target=openvino
    assert_same out.gtxt again.gtxt
}

test_two_shifts_of_one_tensor_each_get_their_own_product() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[2,6]
a = BiasAdd(x, <f32[6]{1}>)
b = BiasAdd(x, <6>)
y = Mul(a, b)
EOF
    lowers opencv scaled-sum
    assert_json report.json '.after.ops < 12' true
}

test_a_constant_that_would_broadcast_the_data_gets_no_detour() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[2,1,3]
y = AddV2(x, <4,1>)
EOF
    expand_constants <model.in >in.gtxt
    succeeds in.gtxt -o out.gtxt --target=opencv --verify
}

test_a_sum_of_nothing_keeps_its_shape() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,3,2,0]
y = Sum(x, <i32[2]{2, -1}>) keep_dims=true
EOF
    stays as-pixels '' '' -O2 --target=opencv
}

test_the_views_of_a_detour_are_not_merged_away() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[4,5,2]
scaled = Mul(x, <2>)
y = Reshape(scaled, <i32[2]{2, -1}>)
EOF
    expand_constants <model.in >in.gtxt
    succeeds in.gtxt -o out.gtxt --target=opencv --report=report.json
    assert_json report.json .fixed_point true
}

test_a_gather_that_may_be_empty_needs_indices_in_range() {
    model <<'EOF'
x = Placeholder() dtype=f32 shape=[?,4,?,4]
y = GatherV2(x, <i32[3]{2, 3, 0}>, <i32[]{2}>)
EOF
    stays as-slices '' 'may be out of range' -O2 --target=opencv
    lowers opencv as-slices 's/4,\?,4/4,5,4/'
}

test_rows_of_strings_that_may_be_empty_keep_their_gather() {
    printf '%s\n' 'x = Placeholder() dtype=string shape=[?,?]' 'y = GatherV2(x, <i32[2]{0, 2}>, <i32[]{0}>)' | model
    stays strings '' '' -O2 --target=tfjs
}
