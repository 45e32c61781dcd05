# shellcheck shell=bash
# --explain, --print-changed, --max-rewrites and --forbid-ops.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

test_explain_a_removed_node() {
    write_branching_model
    succeeds branch.gtxt -o out.pb --outputs=y --set flag=true --explain=unused,negative
    assert_contains stdout 'unused: removed by prune'
    assert_contains stdout 'negative: removed by dead-branch'
}

test_explain_a_survivor() {
    write_branching_model
    succeeds branch.gtxt -o out.pb --outputs=y --passes=prune --explain=switch
    assert_contains stdout 'switch: is still there, as Switch'
    grep -qE 'it leads to an output: switch -> (negative|absolute) -> merge -> y$' stdout
    grep -q 'it depends on the input flag$' stdout
}

test_explain_shortens_a_long_chain() {
    local i
    echo 'n0 = Placeholder() dtype=f32' >chain.gtxt
    for i in {1..30}; do echo "n$i = Sin(n$((i - 1)))"; done >>chain.gtxt
    succeeds chain.gtxt -o out.pb --explain=n1
    assert_contains stdout 'n8 -> n9 -> (20 more) -> n30'
}

test_explain_gives_remarks() {
    printf '%s\n' 'one = Const() value=i32[]{1}' 'zero = Const() value=i32[]{0}' 'y = FloorDiv(one, zero)' >m.gtxt
    succeeds m.gtxt -o out.pb --explain=y
    assert_contains stdout 'it is an output'
    assert_contains stdout 'constant-fold declined: '
}

test_explain_stays_out_of_a_model_on_standard_output() {
    write_branching_model
    succeeds branch.gtxt -o out.pb --outputs=y
    succeeds branch.gtxt -o - --outputs=y --explain=unused
    cmp stdout out.pb
    assert_contains stderr 'unused: removed'
}

test_explain_a_misspelt_node() {
    write_branching_model
    fails_with 2 "did you mean 'unused'?" branch.gtxt -o out.pb --outputs=y --explain=unsued
    assert_absent out.pb
}

test_print_changed() {
    write_branching_model
    succeeds branch.gtxt -o out.pb -q --outputs=y --passes=prune --print-changed
    assert_same stderr - <<'EOF'
== prune
- unused = Exp(x)
EOF
}

test_max_rewrites_stops_at_a_valid_graph() {
    local limit options=(--outputs=scores --set is_training=false)
    succeeds "$TESTDATA/classifier.pb" -o pinned.pb -O0 "${options[@]}"
    succeeds "$TESTDATA/classifier.pb" -o none.pb --max-rewrites=0 "${options[@]}"
    cmp pinned.pb none.pb
    for limit in 1 2 5; do
        succeeds "$TESTDATA/classifier.pb" -o "$limit.pb" --max-rewrites="$limit" --report=r.json "${options[@]}"
        assert_json r.json .fixed_point false
        succeeds check "$limit.pb"
    done
    expect_status 1 cmp 1.pb 2.pb
}

test_forbid_ops_names_the_input_that_keeps_them() {
    write_branching_model
    fails_with 1 'switch (Switch), merge (Merge)' branch.gtxt -o out.pb --outputs=y --forbid-ops=Switch,Merge
    grep -q 'kept alive by the input flag$' stderr
    assert_absent out.pb
    succeeds branch.gtxt -o out.pb --outputs=y --forbid-ops=Switch,Merge --set flag=true
}

test_forbid_ops_warns_of_a_misspelt_op() {
    write_branching_model
    succeeds branch.gtxt -o out.pb --forbid-ops=switch
    assert_contains stderr "warning: --forbid-ops: no op is named 'switch'; did you mean 'Switch'?"
}
