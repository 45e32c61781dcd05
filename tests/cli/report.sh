# shellcheck shell=bash
# --report.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

test_report_counts_both_sides() {
    write_branching_model
    succeeds branch.gtxt -o out.pb --outputs=y --passes=prune --report=report.json
    assert_json report.json '[.schema_version, .inputs, .outputs, .outputs_guessed]' '[1,["x","flag"],["y"],false]'
    assert_json report.json '.before | [.format, .nodes, .ops, .op_counts.Exp]' '["gtxt",8,6,1]'
    assert_json report.json '.after | [.format, .nodes, .ops, .op_counts.Exp]' '["pb",7,5,null]'
    assert_json report.json '[.before.bytes, .after.bytes]' "[$(wc -c <branch.gtxt),$(wc -c <out.pb)]"
    assert_json report.json '[.fixed_point, (.passes[] | .name, .nodes_removed)]' '[true,"prune",1]'
}

test_report_has_times_only_when_asked() {
    succeeds "$TESTDATA/classifier.pb" -o out.pb --report=first.json
    succeeds "$TESTDATA/classifier.pb" -o out.pb --report=-
    cmp first.json stdout
    assert_lacks first.json seconds
    succeeds "$TESTDATA/classifier.pb" -o out.pb --report=timed.json --timings
    assert_json timed.json '[.seconds.optimize > 0, (.passes | all(has("seconds")))]' '[true,true]'
}

test_report_says_what_was_declined() {
    cat >divide.gtxt <<'EOF'
one = Const() value=i32[]{1}
zero = Const() value=i32[]{0}
y = FloorDiv(one, zero)
EOF
    succeeds divide.gtxt -o out.pb --passes=constant-fold --report=report.json
    assert_json report.json '.remarks | map([.pass, .node, .op, (.reason | test("zero"))])' \
        '[["constant-fold","y","FloorDiv",true]]'
}

test_report_may_not_replace_a_model() {
    write_branching_model
    fails_with 2 'would overwrite' branch.gtxt -o out.pb --report=./out.pb
    fails_with 2 'would overwrite' branch.gtxt -o out.pb --report=branch.gtxt
    fails_with 2 'would overwrite' branch.gtxt -o - --report=-
    fails_with 2 'no node' branch.gtxt -o out.pb --outputs=z --report=report.json
    assert_absent report.json
}
