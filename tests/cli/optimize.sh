# shellcheck shell=bash
# The default command, check and print.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

test_summary_goes_to_standard_error_unless_quiet() {
    write_branching_model
    succeeds branch.gtxt -o out.pb --outputs=y --set flag=true
    assert_contains stderr 'branch.gtxt -> out.pb'
    assert_contains stderr 'ops 6 -> '
    assert_lacks stderr 'no --outputs'
    assert_same stdout /dev/null
    succeeds branch.gtxt -o out.pb -q
    assert_same stderr /dev/null
}

test_summary_names_guessed_outputs() {
    write_branching_model
    succeeds branch.gtxt -o out.pb
    assert_contains stderr 'kept what nothing consumes: y, unused'
}

test_level_zero_only_converts() {
    write_branching_model
    succeeds branch.gtxt -o out.pbtxt -O0 --outputs=y
    succeeds out.pbtxt -o back.gtxt -O0
    assert_contains out.pbtxt 'op: "Exp"'
    assert_same <(sort branch.gtxt) <(sort back.gtxt)
}

test_standard_input_and_output() {
    succeeds "$TESTDATA/classifier.pb" -o file.pb --outputs=scores
    gzip <"$TESTDATA/classifier.pb" | gunzip | "$GRAPHOPT" - -o - --outputs=scores 2>stderr | cmp - file.pb
    assert_contains stderr 'standard input -> standard output'
}

test_classifier_loses_its_training_branches() {
    succeeds "$TESTDATA/classifier.pb" -o small.pb --outputs=scores --set is_training=false --verify-each \
        --forbid-ops=Switch,Merge,RandomUniform,FusedBatchNormV3
    succeeds check small.pb
    succeeds small.pb -o again.pb --outputs=scores
    cmp small.pb again.pb
}

test_skip_and_passes_choose_what_runs() {
    write_branching_model
    succeeds branch.gtxt -o out.gtxt --outputs=y --set flag=true --skip=dead-branch,constant-fold
    assert_contains out.gtxt 'Switch('
    succeeds branch.gtxt -o out.gtxt --outputs=y --set flag=true --passes=prune
    assert_contains out.gtxt 'Switch('
    assert_lacks out.gtxt unused
}

test_max_const_bytes_bounds_a_fold() {
    cat >range.gtxt <<'EOF'
start = Const() value=i32[]{0}
limit = Const() value=i32[]{1000}
step = Const() value=i32[]{1}
y = Range(start, limit, step)
EOF
    succeeds range.gtxt -o out.gtxt --max-const-bytes=1K
    assert_contains out.gtxt 'Range('
    succeeds range.gtxt -o out.gtxt --max-const-bytes=8K
    assert_lacks out.gtxt 'Range('
}

test_set_from_an_npy_file() {
    write_branching_model
    printf '\x93NUMPY\x01\x00\x36\x00%s\n\x01' "{'descr': '|b1', 'fortran_order': False, 'shape': ()}" >true.npy
    succeeds branch.gtxt -o literal.pb --outputs=y --set flag=true
    succeeds branch.gtxt -o file.pb --outputs=y --set flag=@true.npy
    cmp literal.pb file.pb
    fails_with 4 missing.npy branch.gtxt -o out.pb --set flag=@missing.npy
    fails_with 2 'does not fit' branch.gtxt -o out.pb --set x=@true.npy
}

test_failures_leave_the_old_output() {
    write_branching_model
    echo 'y = Relu(nowhere)' >dangling.gtxt
    echo old >out.pb
    fails_with 2 "no node is named 'why'" branch.gtxt -o out.pb --outputs=why
    fails_with 3 'dangling.gtxt: ' dangling.gtxt -o out.pb
    assert_equal "$(wc -l <stderr)" 1
    fails_with 4 'missing.pb: No such file' missing.pb -o out.pb
    fails_with 4 'nowhere/report.json' branch.gtxt -o out.pb --report=nowhere/report.json
    assert_equal "$(<out.pb)" old
    assert_equal "$(find . -name '.?*')" ''
}

test_names_cannot_steer_the_terminal() {
    printf '%s\n' '"a\033[2J\377\nb" = NoOp()' >odd.gtxt
    succeeds odd.gtxt -o out.pb --report=report.json
    assert_contains stderr 'a\x1b[2J\xff\x0ab'
    assert_json report.json .outputs '["a\\x1b[2J\\xff\\x0ab"]'
    expect_status 3 "$GRAPHOPT" check odd.gtxt
    assert_lacks stdout $'\e'
}

test_check_lists_every_fault() {
    printf '%s\n' 'a = Relu(nowhere) T=f32' 'b = NoOp()' 'b = NoOp()' >bad.gtxt
    fails_with 3 'bad.gtxt: 2 faults' check bad.gtxt
    assert_contains stdout nowhere
    assert_equal "$(wc -l <stdout)" 2
    succeeds check "$TESTDATA/classifier.pb"
    assert_contains stderr valid
}

test_print_takes_an_invalid_graph() {
    echo 'a = Relu(nowhere) T=f32' >bad.gtxt
    succeeds print bad.gtxt
    assert_same stdout bad.gtxt
}

test_only_a_full_listing_reads_back() {
    "$GRAPHOPT" print "$TESTDATA/classifier.pb" >brief.gtxt
    "$GRAPHOPT" print --full "$TESTDATA/classifier.pb" >full.gtxt
    assert_contains brief.gtxt ...
    succeeds diff full.gtxt "$TESTDATA/classifier.pb"
}

test_verify_passes_even_through_a_pipe() {
    gzip <"$TESTDATA/classifier.pb" | gunzip |
        succeeds - -o out.pb --outputs=scores --set is_training=false --verify --report=report.json
    assert_json report.json '.verification | map(test("scores"))' '[true]'
}

test_verify_names_the_pass_and_writes_nothing() {
    # Folding batch norms moves rounding, which a tolerance of 0 does not allow.
    fails_with 1 'the results change with pass ' "$TESTDATA/classifier.pb" -o out.pb --outputs=scores \
        --set is_training=false --verify --tolerance=0
    assert_absent out.pb
}

test_verify_never_passes_by_default() {
    printf '%s\n' 'x = Placeholder() dtype=variant shape=[2]' 'y = Mystery(x)' >custom.gtxt
    fails_with 6 'cannot make up values' custom.gtxt -o out.pb --verify
    assert_absent out.pb
}

test_print_draws_around_a_node() {
    write_branching_model
    succeeds print branch.gtxt --format=dot --around=y --radius=2
    assert_contains stdout digraph
    assert_contains stdout negative
    assert_lacks stdout unused
    fails_with 2 "did you mean 'merge'?" print branch.gtxt --format=dot --around=marge
    fails_with 2 'needs --format=dot' print branch.gtxt --around=y
}

test_cut_says_when_an_input_gets_a_new_name() {
    printf '%s\n' 'x = Placeholder() dtype=f32 shape=[2,?]' 'rows = Unpack(x) num=2' 'y = Sub(rows, rows:1)' >m.gtxt
    succeeds m.gtxt -o out.gtxt -q --inputs=x,rows:0 --cut --shape rows:0=3
    assert_contains stderr "feed it as 'rows/cut'"
    assert_contains out.gtxt 'rows/cut = Placeholder() dtype=f32 shape=[3]'
}

test_passes_can_be_added_to_the_default_ones() {
    printf '%s\n' 'x = Placeholder() dtype=f32' 'same = Identity(x)' 'y = Neg(same) @"/gpu:0"' >m.gtxt
    succeeds m.gtxt -o out.gtxt --passes=default
    assert_contains out.gtxt 'y = Neg(x) @"/gpu:0"'
    succeeds m.gtxt -o out.gtxt --passes=strip-devices,default
    grep -qx 'y = Neg(x)' out.gtxt
    succeeds m.gtxt -o out.gtxt --passes=default,strip-devices --skip=identity,dependency,arithmetic
    grep -qx 'y = Neg(same)' out.gtxt
}

test_faulty_type_of_a_piece_breaks_no_pass() {
    printf '%s\n' 'a = Placeholder() dtype=f32 shape=[3]' 'b = Placeholder() dtype=23.0 shape=[3]' 'p = Pack(a, b)' \
        'u = Unpack(p) num=2' 'y = Sub(u:1, u)' >in.gtxt
    expect_status 0 "$GRAPHOPT" in.gtxt -o out.gtxt --verify-each
}
