# shellcheck shell=bash
# Local rewrites on graphs that are too large for a golden file.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# chain FIRST OP [OPERAND] prints 3,000 nodes, n0 to n3000, each of which takes the one before.
chain() {
    echo 'x = Placeholder() dtype=f32 shape=[?,2]'
    echo "n0 = $1"
    for ((i = 1; i <= 3000; i++)); do echo "n$i = $2(n$((i - 1))${3:+, $3})"; done
}

# finishes_in_one_round PASS OPS: the second round only confirms the first.
finishes_in_one_round() {
    succeeds in.gtxt -o out.gtxt --outputs=y --passes="$1" --report=report.json
    assert_json report.json '[.rounds, .after.ops]' "[2,$2]"
}

test_a_long_chain_of_scales_folds_in_one_round() {
    {
        chain 'MatMul(x, w)' Mul k
        echo 'w = Const() value=f32[2,2]{1, 2, 3, 4}'
        echo 'k = Const() value=f32[]{1.001}'
        echo 'y = Tanh(n3000)'
    } >in.gtxt
    finishes_in_one_round fold-weights 2
}

test_a_long_chain_of_unused_results_goes_in_one_round() {
    {
        chain 'CheckNumerics(x) message="x"' Tanh
        echo 'y = Exp(x, ^n3000)'
    } >in.gtxt
    finishes_in_one_round dependency 2
}

test_nested_concatenations_merge_in_one_round() {
    {
        chain 'Tanh(x)' ConcatV2 'x, axis'
        echo 'axis = Const() value=i32[]{0}'
        echo 'y = Exp(n3000)'
    } >in.gtxt
    finishes_in_one_round arithmetic 3
}

test_a_control_edge_is_implied_by_a_long_path() {
    {
        chain 'CheckNumerics(x) message="x"' Print x
        echo 'y = Exp(n3000, ^n0)'
    } >in.gtxt
    succeeds in.gtxt -o out.gtxt --outputs=y --passes=dependency
    assert_contains out.gtxt 'y = Exp(n3000)'
}

# weights TYPE_AND_SHAPE ODD_ONE prints a constant of 3,072 ones, but for the one at index 1,500.
weights() {
    local values=()
    for ((i = 0; i < 3072; i++)); do values+=(1); done
    values[1500]=$2
    local IFS=,
    echo "w = Const() value=$1raw{${values[*]}}"
}

scale_large_weights() {
    {
        weights 'f32[3,1024]' "$1"
        echo 'x = Placeholder() dtype=f32 shape=[?,3]'
        echo 'm = MatMul(x, w)'
        echo "k = Const() value=f32[]{$2}"
        echo 'y = Mul(m, k)'
    } >in.gtxt
    succeeds in.gtxt -o out.gtxt --passes=fold-weights
}

test_one_extreme_weight_among_many_keeps_the_scale() {
    scale_large_weights 0 1e10
    assert_lacks out.gtxt '= Mul('
    scale_large_weights -1e30 1e10
    assert_contains out.gtxt '= Mul('
    scale_large_weights 1e-30 1e-10
    assert_contains out.gtxt '= Mul('
}

pad_before_large_filter() {
    {
        weights 'f32[3,1,1,1024]' "$1"
        echo 'x = Placeholder() dtype=f32 shape=[1,4,4,1]'
        echo 'amounts = Const() value=i32[4,2]{0, 0, 1, 1, 0}'
        echo 'p = Pad(x, amounts)'
        echo 'y = Conv2D(p, w) padding="VALID" strides=[1,1,1,1]'
    } >in.gtxt
    succeeds in.gtxt -o out.gtxt --passes=arithmetic
}

test_one_infinite_weight_among_many_keeps_the_pad() {
    pad_before_large_filter 2
    assert_lacks out.gtxt '= Pad('
    pad_before_large_filter inf
    assert_contains out.gtxt '= Pad('
}
