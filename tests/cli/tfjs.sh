# shellcheck shell=bash
# Writing and reading TensorFlow.js models. scripts/tfjs runs them in the real thing.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

MODELS=$TESTDATA/containers

write_layer() {
    cat >in.gtxt <<EOF
x = Placeholder() dtype=f32 shape=[?,64]
w = Const() value=$(matrix 64 64)
b = Const() value=f32[64]{1, 2, 3}
product = MatMul(x, w)
biased = BiasAdd(product, b)
y = Relu(biased)
EOF
}

# node_of FILE NAME FILTER EXPECTED
assert_node() {
    assert_json "$1" ".modelTopology.node[] | select(.name == \"$2\") | $3" "$4"
}

test_model_has_its_signature_and_reads_back() {
    write_layer
    succeeds in.gtxt -o web --format=tfjs --verify --report=report.json
    assert_json report.json '[.after.format, .target.name]' '["tfjs","tfjs"]'
    assert_json web/model.json '[.format, .signature.inputs.x.name, .signature.outputs.y.tensorShape.dim[1].size]' \
        '["graph-model","x:0","64"]'
    assert_json web/model.json .weightsManifest[0].paths '["group1-shard1of1.bin"]'
    assert_node web/model.json y '[.op, .input, .attr.transpose_a.b]' '["_FusedMatMul",["x","w","b"],false]'
    succeeds check web --target=tfjs
    succeeds web/model.json -o back.pb
    succeeds verify in.gtxt back.pb --tolerance=0
    succeeds web -o again
    assert_same web again
    succeeds web -o served --format=saved-model
    succeeds verify in.gtxt served --tolerance=0
}

test_saved_model_is_frozen_with_its_functions() {
    succeeds "$MODELS/functions" -o web --format=tfjs
    assert_json web/model.json '.signature.inputs | keys' '["count","x"]'
    succeeds run web --feed 'x=[1,2]' --feed count=2 --outputs y
    assert_contains stdout '{115, 239}'
}

test_table_gets_an_initializer() {
    succeeds "$MODELS/lookup" -o web --format=tfjs --signature color
    assert_json web/model.json '[.modelInitializer.node[].op] | index("LookupTableImportV2") != null' true
    assert_json web/model.json '[.modelTopology.node[].op] | index("LookupTableImportV2")' null
    succeeds run web --feed 'word=["red","blue"]'
    assert_contains stdout '{7, -1}'
}

test_weights_use_the_formats_own_quantization() {
    write_layer
    local type
    for type in f16:float16:8448 int8:uint8:4352; do
        succeeds in.gtxt -o web --format=tfjs --weights="${type%%:*}"
        assert_json web/model.json '.weightsManifest[0].weights[0] | "\(.dtype) \(.quantization.dtype)"' \
            "\"float32 $(cut -d: -f2 <<<"$type")\""
        assert_equal "$(wc -c <web/group1-shard1of1.bin)" "${type##*:}"
        succeeds verify in.gtxt web --tolerance=2e-2
        succeeds web -o again
        assert_same web again
    done
}

test_shards_hold_four_mebibytes() {
    printf '%s\n' 'i = Placeholder() dtype=i32' 'w = Const() value=f32[1200000]{1, 2, 3}' 'y = Gather(w, i)' >in.gtxt
    mkdir web && touch web/index.html web/group1-shard7of9.bin
    succeeds in.gtxt -o web --format=tfjs
    assert_equal "$(cd web && wc -c ./*.bin | head -n 2 | xargs)" '4194304 ./group1-shard1of2.bin 605696 ./group1-shard2of2.bin'
    [[ -e web/index.html ]] || fail 'another file was removed'
    succeeds run web --feed 'i=[1,1199999]'
    assert_contains stdout '{2, 3}'
    succeeds in.gtxt -o web/other.json --format=tfjs
    assert_json web/other.json .weightsManifest[0].paths[1] '"other-shard2of2.bin"'
    succeeds check web
}

test_numbers_of_other_widths_come_back() {
    cat >in.gtxt <<'EOF'
a = Const() value=i64[3]{-5, 7, 2147483647}
b = Const() value=i8[2]{-128, 127}
c = Const() value=f64[]{0.5}
d = Const() value=string[2]{"", "\377x"}
e = Const() value=bool[2]{false, true}
f = Const() value=f16[1]{1.5}
g = Const() value=f32[0,2]{}
EOF
    succeeds in.gtxt -o web --format=tfjs
    assert_json web/model.json '[.weightsManifest[0].weights[].dtype] | join(" ")' '"int32 int32 float32 string bool float32 float32"'
    succeeds verify in.gtxt web --tolerance=0
}

test_control_inputs_are_no_operands() {
    cat >in.gtxt <<'EOF'
x = Placeholder() dtype=f32 shape=[1]
p = Placeholder() dtype=bool shape=[]
s = Switch(x, p)
pivot = Identity(s:1)
one = Const(^pivot) value=f32[2]{1, 1}
axis = Const() value=i32[]{0}
other = Identity(s)
joined = ConcatV2(x, x, axis, ^other)
y = Merge(one, joined)
EOF
    succeeds in.gtxt -o web --format=tfjs --outputs y
    assert_node web/model.json one '[.op, .input]' '["Identity",["one/value","^pivot"]]'
    assert_node web/model.json joined .input '["joined/after","x","axis"]'
    succeeds verify in.gtxt web --outputs y
}

test_what_cannot_be_written_leaves_nothing() {
    printf '%s\n' 'x = Placeholder() dtype=i64' 'big = Const() value=i64[]{5000000000}' 'y = Add(x, big)' >in.gtxt
    fails_with 3 "node 'big': it holds 5000000000" in.gtxt -o web --format=tfjs
    write_layer
    fails_with 2 'does not read the format tfjs' in.gtxt -o web --format=tfjs --target=opencv
    fails_with 2 'cannot go to standard output' in.gtxt -o - --format=tfjs
    fails_with 2 'use --state=explicit' "$MODELS/stateful" -o web --format=tfjs --state=keep
    assert_absent web
    touch file
    fails_with 4 'it is a file' in.gtxt -o file --format=tfjs
}

test_target_lowers_or_names_what_it_lacks() {
    printf '%s\n' 'x = Placeholder() dtype=i32 shape=[2,2]' 'axis = Const() value=i32[]{-1}' 'sums = Cumsum(x, axis)' \
        'three = Const() value=i32[]{3}' 'y = Div(sums, three)' >in.gtxt
    expect_status 1 "$GRAPHOPT" check in.gtxt --target=tfjs
    assert_contains stdout 'not towards zero. Try --target=tfjs'
    succeeds in.gtxt -o web --format=tfjs --verify
    assert_lacks stderr warning
    echo 'z = Custom(y) ' >>in.gtxt
    echo 'w = Identity(z) T=i32' >>in.gtxt
    succeeds in.gtxt -o web --format=tfjs
    assert_contains stderr 'would refuse Custom'
}

# As in the LSTM of Keras 2, which has a second function for GPUs.
test_call_with_other_implementations_is_inlined() {
    local device
    for device in CPU GPU; do
        printf '%s\n' "function on_$device(a: f32) -> (b: f32) api_implements=\"lstm\" api_preferred_device=\"$device\" {" \
            '  t = Tanh(a)' '  return b = t' '}'
    done >in.gtxt
    printf '%s\n' 'x = Placeholder() dtype=f32 shape=[2]' 'y = PartitionedCall(x) Tout=[f32] f=&on_CPU' >>in.gtxt
    succeeds in.gtxt -o kept.gtxt
    assert_contains kept.gtxt on_GPU
    succeeds in.gtxt -o web --format=tfjs --verify
    assert_lacks stderr warning
    assert_lacks web/model.json on_
}

# As other tools write it: fused ops, attributes left out, bytes as numbers, and the signature among the metadata.
write_published() {
    mkdir web
    printf '\0\0\200\77\0\0\0\300\2\4\0\70' >web/w.bin
    cat >web/model.json <<'EOF'
{"userDefinedMetadata": {"labels": ["cat"], "signature": {"inputs": {"x:0": {"name": "x:0"}, "w": {"name": "w:0"}},
                                       "outputs": {"out": {"name": "y:0"}, "gone": {"name": "gone:0"}}}},
 "modelTopology": {"node": [
  {"name": "x", "op": "Placeholder", "attr": {"dtype": {"type": 1}}},
  {"name": "w", "op": "Const"}, {"name": "b", "op": "Const"}, {"name": "slope", "op": "Const"},
  {"name": "layer", "op": "_FusedMatMul", "input": ["x", "w", "b"],
   "attr": {"num_args": {"i": "1"}, "fused_ops": {"list": {"s": [[66, 105, 97, 115, 65, 100, 100]]}}}},
  {"name": "y", "op": "Prelu", "input": ["layer", "slope"]}]},
 "weightsManifest": [{"paths": ["w.bin"], "weights": [
  {"name": "w", "shape": [1, 2], "dtype": "float32"},
  {"name": "b", "shape": [2], "dtype": "float32", "quantization": {"dtype": "uint8", "scale": 0.5, "min": -1}},
  {"name": "slope", "shape": [], "dtype": "float32", "quantization": {"dtype": "float16"}}]}]}
EOF
}

test_published_model_becomes_a_plain_graph() {
    write_published
    succeeds web -o out.gtxt -O0
    succeeds check out.gtxt
    assert_lacks out.gtxt Fused
    succeeds run web --feed 'x=[[3]]' --outputs out
    assert_contains stdout '{3, -2.5}'
    { printf '\357\273\277' && sed 's/$/\r/' web/model.json; } >web/saved.json
    succeeds diff web web/saved.json
    succeeds web -o again
    assert_node again/model.json y .op '"Prelu"'
    assert_json again/model.json .userDefinedMetadata '{"labels":["cat"]}'
}

# Callers take the results of execute by position.
test_outputs_keep_their_order() {
    printf '%s\n' 'x = Placeholder() dtype=f32' 'a = Neg(x)' 'b = Abs(x)' 'c = Exp(x)' >in.gtxt
    succeeds in.gtxt -o web --format=tfjs --outputs b,c,a
    succeeds web -o again --rename b=z
    assert_json again/model.json '.signature.outputs | keys_unsorted' '["z","c","a"]'
}

# refuses_edit STATUS MESSAGE SED_SCRIPT
refuses_edit() {
    sed "$3" web/model.json >web/bad.json
    fails_with "$1" "$2" web/bad.json -o out.pb
}

test_damaged_model_is_refused() {
    write_published
    refuses_edit 4 'none.bin is missing' s/w.bin/none.bin/
    refuses_edit 3 "outside the model's folder" 's,w.bin,../web/w.bin,'
    refuses_edit 3 'listed twice' 's/"w.bin"/&, &/'
    refuses_edit 3 "the weight 'w': the shards are cut off" 's/\[1, 2\]/[100, 2]/'
    refuses_edit 3 'its shape is not valid' 's/\[1, 2\]/[4000000000, 4000000000, -1]/'
    refuses_edit 3 'no such type' s/uint8/int4/
    refuses_edit 3 "node 'y': input 'slope' does not exist" 's/"slope", "op"/"other", "op"/'
    refuses_edit 3 'has no value for it' 's/"slope", "shape"/"other", "shape"/'
    refuses_edit 3 "'i' has a value of the wrong kind" 's/"i": "1"/"i": "one"/'
    refuses_edit 3 'layers model' 's/"node"/"model_config"/'
    refuses_edit 3 'line 13' '$ s/}$//'
    fails_with 2 'must be read from its folder' - -o out.pb <web/model.json
    mv web/w.bin elsewhere.bin && ln -s ../elsewhere.bin web/w.bin
    fails_with 3 'leads out' web -o out.pb
    assert_absent out.pb
    succeeds web -o out.pb --follow-links
}

test_batch_writes_and_finds_folders() {
    write_layer
    succeeds batch in.gtxt --out-dir web --format=tfjs
    succeeds batch web --out-dir again
    assert_same web/in again/in
}
