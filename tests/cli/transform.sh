# shellcheck shell=bash
# transform_graph's command line.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# transform RECIPE [OPTION]... turns in.gtxt into out.pb.
transform() {
    succeeds transform --in_graph=in.gtxt --out_graph=out.pb --outputs=y --transforms="$1" "${@:2}"
}

refuses() {
    fails_with 2 "$2" transform --in_graph="$TESTDATA/classifier.pb" --out_graph=out.pb --transforms="$1"
    assert_absent out.pb
}

# Compares out.pb with the listing on standard input.
assert_result() {
    cat >expected.gtxt
    "$GRAPHOPT" diff expected.gtxt out.pb >&2
}

test_deployment_recipe_under_the_old_name() {
    ln -s "$GRAPHOPT" transform_graph
    expect_status 0 ./transform_graph --in_graph="$TESTDATA/classifier.pb" --out_graph=out.pb --output_as_text=true \
        --inputs=image,is_training --outputs=scores --transforms='
        strip_unused_nodes(type=float, shape="1,16,16,3") remove_nodes(op=Identity, op=CheckNumerics)
        fold_constants(ignore_errors=true) fold_batch_norms fold_old_batch_norms'
    assert_contains out.pb 'op: "Softmax"'
    succeeds inspect out.pb
    assert_contains stdout 'f32[?,16,16,3]'
    assert_contains stdout 'is_training  bool[]'
    succeeds verify "$TESTDATA/classifier.pb" out.pb --outputs=scores --set is_training=false --shape image=1,16,16,3
}

test_bad_recipes_are_refused() {
    refuses quantize_nodes "does not have transform_graph's 'quantize_nodes'"
    refuses fold_constant "did you mean 'fold_constants'"
    refuses 'remove_nodes(op)' "expected '='"
    refuses 'remove_nodes(op="Neg' 'expected a closing quote'
    refuses 'remove_nodes(op=Neg' "expected a parameter or ')'"
    refuses remove_nodes 'remove_nodes: op is missing'
    refuses 'round_weights(num_steps=1, num_steps=2)' 'given twice'
    refuses 'round_weights(num_steps=many)' 'must be a number'
    refuses ' ' 'at least one'
}

test_ignore_errors_and_unknown_parameters_warn() {
    echo 'y = Placeholder() dtype=f32' >in.gtxt
    transform 'rename_node(old_node_name=q, new_node_name=y, ignore_errors=TRUE) remove_device(all=1)'
    assert_contains stderr "skipped rename_node: a node is named 'y' already"
    assert_contains stderr "remove_device has no parameter 'all'"
}

test_strip_unused_nodes() {
    cat >in.gtxt <<'EOF'
file = Placeholder() dtype=string
image = DecodeJpeg(file)
scaled = Cast(image) DstT=f32
ids = Placeholder() dtype=i32 shape=[?]
y = Gather(scaled, ids)
unused = Neg(y)
EOF
    transform 'strip_unused_nodes(type=float, name=scaled, type_for_name=float, shape_for_name="4, -1,3")' --inputs=scaled,ids
    assert_contains stderr "the input 'ids' stays i32"
    assert_result <<'EOF'
scaled = Placeholder() dtype=f32 shape=[4,?,3]
ids = Placeholder() dtype=i32 shape=[?]
y = Gather(scaled, ids)
EOF
}

test_removing_keeps_what_a_cond_needs() {
    cat >in.gtxt <<'EOF'
x = Placeholder() dtype=f32
p = Placeholder() dtype=bool
copy = Identity(x)
checked = CheckNumerics(copy) message=""
branch = Switch(checked, p)
pivot = Identity(branch:1)
first = NoOp()
one = Const(^pivot, ^first) value=f32[]{1}
y = Merge(branch, one)
EOF
    transform 'remove_nodes(op=Identity, op=CheckNumerics, op=Switch) remove_control_dependencies'
    assert_result <<'EOF'
x = Placeholder() dtype=f32
p = Placeholder() dtype=bool
branch = Switch(x, p)
pivot = Identity(branch:1)
one = Const(^pivot) value=f32[]{1}
y = Merge(branch, one)
EOF
}

test_fold_constants_and_its_exclusions() {
    cat >in.gtxt <<'EOF'
a = Const() value=f32[]{2}
b = Neg(a)
c = Square(b)
x = Placeholder() dtype=f32 _output_shapes=[?]
y = Add(x, c)
EOF
    transform 'fold_constants(exclude_op=Square)'
    assert_result <<'EOF'
b = Const() value=f32[]{-2}
c = Square(b)
x = Placeholder() dtype=f32
y = Add(x, c)
EOF
}

test_fold_batch_norms_leaves_shared_weights_intact() {
    cat >in.gtxt <<'EOF'
x = Placeholder() dtype=f32 shape=[1,2]
w = Const() value=f32[2,2]{1, 2, 3, 4}
scale = Const() value=f32[2]{2, 3}
a = MatMul(x, w)
b = Mul(a, scale)
c = MatMul(b, w)
y = Relu(c)
EOF
    transform fold_batch_norms
    succeeds print out.pb
    assert_contains stdout '{2, 6, 6, 12}'
    succeeds verify in.gtxt out.pb --outputs=y
}

test_merging_inlining_and_sorting() {
    cat >in.gtxt <<'EOF'
function f(v: f32) -> (r: f32) {
  n = Neg(v)
  return r = n
}
y = Add(a, b)
a = PartitionedCall(x) Tout=[f32] f=&f
b = Neg(x)
x = Placeholder() dtype=f32
EOF
    transform 'inline_partitionedcall remove_nodes(op=Identity) merge_duplicate_nodes sort_by_execution_order'
    succeeds print out.pb
    assert_equal "$(grep -oE '= [A-Za-z]+' stdout | tr -d '\n')" '= Placeholder= Neg= Add'
}

test_labels() {
    cat >in.gtxt <<'EOF'
x = Placeholder() @"/gpu:0" dtype=f32
a = Custom(x) old=1 junk=2
y = Neg(a) T=f32 _class=["loc:@a"] junk=3
EOF
    transform 'rename_node(old_node_name=a, new_node_name=b) rename_op(old_op_name=Custom, new_op_name=Other)
        rename_attribute(old_attribute_name=old, new_attribute_name=new) remove_attribute(attribute_name=junk, op_name=Neg)
        set_device(device="/cpu:0", if_default=true)'
    assert_result <<'EOF'
x = Placeholder() @"/gpu:0" dtype=f32
b = Other(x) @"/cpu:0" new=1 junk=2
y = Neg(b) @"/cpu:0" T=f32 _class=["loc:@b"]
EOF
    transform 'obfuscate_names remove_device add_default_attributes'
    succeeds print out.pb
    assert_contains stdout 'x = Placeholder() dtype=f32 shape=?'
    assert_contains stdout 'y = Neg(0) T=f32 _class=["loc:@0"]'
    transform 'remove_attribute(attribute_name=dtype)'
    assert_contains stderr 'TensorFlow will refuse the result'
}

test_weights() {
    cat >in.gtxt <<'EOF'
w = Const() value=f32[16]{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 51}
small = Const() value=f32[1]{0.3}
y = Add(w, small)
EOF
    transform 'round_weights(num_steps=17)'
    succeeds print out.pb --full
    assert_contains stdout '{1.5, 1.5, 1.5, 4.5, 4.5, 4.5, 7.5,'
    assert_contains stdout '{0.3}'
    transform 'quantize_weights(minimum_size=16)'
    succeeds print out.pb --full
    assert_contains stdout 'w = Dequantize('
    assert_contains stdout '{0, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50, 55, 60, 65, 70, 255}'
}

test_flatten_atrous_conv() {
    local op geometry paddings crops padding
    for op in Conv2D DepthwiseConv2dNative; do
        for geometry in '1,2,3,4 0,1,0,1 SAME' '0,1,0,1 0,1,0,1 VALID' '3,0,0,4 0,0,0,2 Pad'; do
            read -r paddings crops padding <<<"$geometry"
            cat >in.gtxt <<EOF
x = Placeholder() dtype=f32 shape=[2,7,8,1]
rates = Const() value=i32[2]{2, 3}
paddings = Const() value=i32[2,2]{$paddings}
crops = Const() value=i32[2,2]{$crops}
w = Const() value=f32[2,3,1,1]{1, 2, 3, 4, 5, 6}
batched = SpaceToBatchND(x, rates, paddings)
conv = $op(batched, w) padding="VALID" strides=[1,1,1,1]
y = BatchToSpaceND(conv, rates, crops)
EOF
            transform flatten_atrous_conv
            succeeds print out.pb
            assert_lacks stdout SpaceToBatchND
            assert_contains stdout "$padding"
            succeeds verify in.gtxt out.pb --outputs=y
        done
    done
}

write_chain() {
    printf '%s\n' 'x = Placeholder() dtype=f32 shape=[?,4]' 'two = Const() value=f32[]{2}' 'a = Neg(two)' \
        'b = Mul(x, a)' 'y = Abs(b)' >in.gtxt
}

test_a_placeholder_keeps_its_shape() {
    write_chain
    for recipe in 'shape="1,4"' 'name=x, type_for_name=float, shape_for_name="1,4"' 'shape="1,None"'; do
        transform "strip_unused_nodes($recipe)" --inputs=x
        assert_result <in.gtxt
    done
}

test_a_tilde_is_the_home_folder() {
    write_chain
    mkdir home && mv in.gtxt home
    HOME=$PWD/home succeeds transform '--in_graph=~/in.gtxt' '--out_graph=~/out[1].pb' --transforms=remove_device
    succeeds diff home/in.gtxt 'home/out[1].pb'
}

test_an_absent_name_matters_only_to_a_transform_that_needs_it() {
    write_chain
    transform 'strip_unused_nodes fold_constants(ignore_errors=true)' --inputs=x,gone
    assert_contains stderr "--inputs: no node is named 'gone'"
    assert_result <in.gtxt
    transform 'remove_device rename_node(old_node_name=gone, new_node_name=z)' --outputs=gone
    assert_result <in.gtxt
    local command=(transform --in_graph=in.gtxt --out_graph=none.pb)
    fails_with 2 "did you mean 'two'" "${command[@]}" --inputs=twoo --outputs=y --transforms=fold_constants
    fails_with 2 "no node is named 'gone'" "${command[@]}" --outputs=gone --transforms=strip_unused_nodes
    assert_absent none.pb
}

test_inputs_and_outputs_go_by_their_new_names() {
    write_chain
    succeeds transform --in_graph=in.gtxt --out_graph=out.pb --inputs=scale --outputs=y:0 --transforms='
        rename_node(old_node_name=y, new_node_name=old) rename_node(old_node_name=b, new_node_name=y)
        rename_node(old_node_name=a, new_node_name=scale) strip_unused_nodes'
    assert_result <<'EOF'
x = Placeholder() dtype=f32 shape=[?,4]
scale = Placeholder() dtype=f32 shape=?
y = Mul(x, scale)
EOF
}

test_parameters_as_transform_graph_reads_them() {
    write_chain
    transform "fold_constants(exclude_node=a\", max_constant_size_in_bytes=10000000000, clear_output_shapes=false')"
    assert_lacks stderr 'no parameter'
    assert_result <in.gtxt
}

test_weights_inside_functions() {
    cat >in.gtxt <<'EOF'
function f(v: f32) -> (r: f32) {
  w = Const() value=f32[4]{0, 1, 2, 51}
  m = Mul(v, w)
  return r = m
}
x = Placeholder() dtype=f32 shape=[4]
y = PartitionedCall(x) Tout=[f32] f=&f
EOF
    transform 'quantize_weights(minimum_size=4)'
    succeeds print out.pb
    assert_contains stdout '  w = Dequantize('
    succeeds verify in.gtxt out.pb --outputs=y
}
