# shellcheck shell=bash
# inspect, diff and pictures.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# The command line that inspect suggests is its last line.
run_suggestion() {
    succeeds inspect "$1"
    PATH=${GRAPHOPT%/*}:$PATH bash -c "$(tail -n 1 stdout)"
}

test_inspect_finds_inputs_outputs_and_flags() {
    succeeds inspect "$TESTDATA/classifier.pb"
    assert_contains stdout 'image        f32[?,16,16,3]'
    assert_contains stdout 'scores  f32[?,10] (Softmax)'
    assert_contains stdout 'is_training  probably false'
    run_suggestion "$TESTDATA/classifier.pb"
    succeeds print optimized.pb
    assert_lacks stdout Switch
}

test_inspect_counts() {
    need jq
    cat >in.gtxt <<'EOF'
x = Placeholder() dtype=f32 shape=[1,8,8,3]
filter = Const() value=f32[3,3,3,4]{1}
conv = Conv2D(x, filter) padding="VALID" strides=[1,1,1,1]
shape = Const() value=i32[2]{1, -1}
flat = Reshape(conv, shape)
w = VariableV2() dtype=f32 shape=[10,144]
product = MatMul(flat, w) transpose_b=true
y = Custom(product)
save/unused = Neg(x)
EOF
    succeeds inspect in.gtxt --json
    assert_equal "$(jq -c '[.flops, .parameters, .unknown_ops, [.outputs[].name], .largest_constants[0].bytes]' stdout)" \
        '[{"count":10656,"has_unknown_sizes":false},{"in_constants":108,"in_variables":1440},["Custom"],["y"],432]'
}

test_inspect_shows_signatures_and_loops() {
    succeeds inspect "$TESTDATA/containers/functions"
    assert_contains stdout 'Signature train'
    assert_contains stdout 'i32[] as "count"'
    assert_contains stdout 'While in function'
    run_suggestion "$TESTDATA/containers/functions"
    [[ -f optimized/saved_model.pb ]]
    succeeds inspect "$TESTDATA/containers/checkpoint/model.ckpt.meta"
    assert_contains stdout 'while/while_context  frame'
}

test_invalid_graph_can_be_inspected_and_drawn() {
    printf '%s\n' 'a = Neg(b) T=f32' 'b = Add(a, gone) T=f32' 'y = Neg(b) T=f32' >in.gtxt
    succeeds inspect in.gtxt
    assert_contains stdout Faults
    assert_contains stdout "'gone'"
    succeeds print in.gtxt --format=dot
    assert_contains stdout 'gone\n(missing)'
}

test_hostile_names_stay_text() {
    need jq dot
    cat >"it's.gtxt" <<'EOF'
x = Placeholder() dtype=f32
"@a'$(touch pwned)\033[2J\377\"\\&" = Neg(x)
EOF
    succeeds inspect "it's.gtxt" --json
    jq -e .command stdout >/dev/null
    run_suggestion "it's.gtxt"
    assert_lacks stdout $'\033'
    assert_absent pwned
    succeeds diff "it's.gtxt" optimized.pb
    succeeds print "it's.gtxt" --format=dot
    dot -Tsvg stdout >picture.svg 2>complaints
    assert_same complaints /dev/null
}

test_diff_ignores_order_encoding_and_defaults() {
    cat >a.gtxt <<'EOF'
p = NoOp()
q = NoOp()
w = Const() value=f32[2,2]{1}
y = MatMul(w, w, ^p, ^q)
EOF
    cat >b.gtxt <<'EOF'
y = MatMul(w:0, w, ^q, ^p, ^q) transpose_a=false
w = Const() value=f32[2,2]raw{1, 1, 1, 1}
q = NoOp()
p = NoOp()
EOF
    succeeds diff a.gtxt b.gtxt
    assert_same stdout /dev/null
}

test_diff_says_what_differs() {
    cat >a.gtxt <<'EOF'
function f(x: f32) -> (y: f32) {
  inner = Neg(x)
  return y = inner
}
gate = NoOp()
w = Const() value=f32[1,1]{1}
y = MatMul(w, w, ^gate)
EOF
    cat >b.gtxt <<'EOF'
function f(x: f32) -> (y: f32) {
  inner = Abs(x)
  return y = inner
}
w = Const() value=f32[1,1]{1.5}
n = Neg(w)
y = MatMul(w, n) @"/cpu:0" transpose_b=true
EOF
    expect_status 1 "$GRAPHOPT" diff a.gtxt b.gtxt
    assert_same stdout - <<'EOF'
- gate = NoOp()
~ w
    value (off by 0.333): f32[1,1]{1} -> f32[1,1]{1.5}
~ y
    inputs: w, w -> w, n
    control inputs: gate -> none
    device: none -> /cpu:0
    transpose_b: false -> true
+ n = Neg(w) T=f32
in function f:
~ inner
    op: Neg -> Abs
1 removed, 1 added, 3 changed
EOF
    assert_same stderr /dev/null
}

test_diff_tolerance() {
    echo 'w = Const() value=f32[1000000000000]{100, 0}' >a.gtxt
    echo 'w = Const() value=f32[1000000000000]{100.01, 0.0001}' >b.gtxt
    succeeds diff a.gtxt b.gtxt --tolerance=2e-4
    expect_status 1 "$GRAPHOPT" diff a.gtxt b.gtxt --tolerance=5e-5
    echo 'w = Const() value=f32[1000000000000]{100, nan}' >b.gtxt
    expect_status 1 "$GRAPHOPT" diff a.gtxt b.gtxt --tolerance=1
}

test_diff_compares_signatures() {
    succeeds "$TESTDATA/containers/lookup" -o one --freeze --signature=color
    expect_status 1 "$GRAPHOPT" diff "$TESTDATA/containers/lookup" one
    assert_contains stdout 'signature serving_default: '
    assert_lacks stdout 'signature color'
}

test_pictures_have_clusters_and_colours() {
    need dot
    local model=$TESTDATA/containers/checkpoint/model.ckpt.meta
    succeeds print "$model" --format=dot
    assert_contains stdout 'label="loop while/while_context"'
    assert_contains stdout 'label="cond/"'
    dot -Tsvg stdout >/dev/null
    succeeds print "$model" --format=dot --around=add --radius=1
    assert_equal "$(grep -c '^n[0-9_]* \[' stdout)" 4

    printf '%s\n' 'x = Placeholder() dtype=f32' 'a = Neg(x)' 'y = Abs(a)' >a.gtxt
    printf '%s\n' 'x = Placeholder() dtype=f32' 'y = Abs(x)' >b.gtxt
    expect_status 1 "$GRAPHOPT" diff a.gtxt b.gtxt --format=dot
    assert_contains stdout 'label="a\nNeg", fillcolor="#ffd7d5"'
    assert_contains stdout 'label="y\nAbs", fillcolor="#fff1b8"'
    assert_contains stdout 'Placeholder f32", fillcolor=white'
}
