# shellcheck shell=bash
# Small models that claim a great deal. Each must be dealt with in little memory, and must end.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# Optimizes the listing on standard input to out.gtxt. The timeout only turns a hang into a failure.
optimize_confined() {
    local limit=600000
    (ulimit -v "$limit" && "$GRAPHOPT" --version >/dev/null 2>&1) 2>/dev/null || limit=unlimited # a sanitizer
    cat >in.gtxt
    (ulimit -v "$limit" && expect_status 0 timeout 300 "$GRAPHOPT" in.gtxt -o out.gtxt --report=report.json "$@")
}

test_a_trillion_elements_cost_nothing() {
    optimize_confined <<'EOF'
x = Placeholder() dtype=f32 shape=[?,1000000]
huge = Const() value=f32[1000000,1000000]{1.5}
twin = Const() value=f32[1000000,1000000]{1.5}
axes = Const() value=i32[2]{1, 0}
scale = Const() value=f32[1000000]{2}
sum = Sum(huge, axes)
flipped = Transpose(twin, axes)
square = MatMul(huge, twin)
layer = MatMul(x, huge)
scaled = Mul(layer, scale)
size = Size(huge) out_type=i64
EOF
    assert_contains out.gtxt 'size = Const() value=i64[]{1000000000000}'
    assert_contains out.gtxt 'sum = Sum('
    assert_contains report.json 'too much'
}

test_a_huge_result_is_not_computed() {
    optimize_confined <<'EOF'
start = Const() value=i64[]{0}
limit = Const() value=i64[]{1000000000000}
step = Const() value=i64[]{1}
all = Range(start, limit, step)
EOF
    assert_contains out.gtxt 'all = Range('
    assert_contains report.json 'more than --max-const-bytes'
}

test_many_costly_folds_share_one_budget() {
    optimize_confined < <(
        echo 'axis = Const() value=i32[]{0}'
        for i in {1..100}; do
            echo "c$i = Const() value=u8[60000000]{1, $i}"
            echo "largest$i = Max(c$i, axis)"
        done
    ) --once
    assert_contains report.json 'used up its memory'
}

test_a_constant_of_high_rank_is_carried_through() {
    optimize_confined <<'EOF'
c = Const() dtype=u8 value={ tensor { dtype: DT_UINT8 tensor_shape { dim [{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}] } } }
y = Square(c)
EOF
    assert_contains out.gtxt 'y = Square(c)'
}

test_an_endless_constant_loop_is_given_up() {
    optimize_confined --set steps=2000000000 --set start=0 <"$TESTDATA/running_sum.gtxt"
    assert_contains out.gtxt 'LoopCond'
    assert_contains report.json 'it was not folded'
}

test_inlining_stops_before_it_explodes() {
    optimize_confined --max-inlined-nodes=20000 < <(
        printf 'function f0(a: f32) -> (r: f32) {\n s = Sin(a)\n return r = s\n}\n'
        for i in {1..40}; do
            printf 'function f%d(a: f32) -> (r: f32) {\n b = f%d(a)\n c = f%d(b)\n return r = c\n}\n' \
                "$i" $((i - 1)) $((i - 1))
        done
        printf 'x = Placeholder() dtype=f32\ny = f40(x)\n'
    )
    assert_contains out.gtxt 'function '
}

test_verifying_does_not_fill_a_huge_table_of_embeddings() {
    printf '%s\n' 'v = VarHandleOp() dtype=f32 shape=[26300000,1024] shared_name="v"' \
        'i = Placeholder() dtype=i32 shape=[2]' 'rows = ResourceGather(v, i) dtype=f32' 'same = Identity(rows)' \
        'y = Neg(same)' >in.gtxt
    succeeds in.gtxt -o out.gtxt --verify
    assert_contains stderr 'y: agrees'
    sed 's/Neg/Abs/' out.gtxt >other.gtxt
    expect_status 1 "$GRAPHOPT" verify in.gtxt other.gtxt
}
