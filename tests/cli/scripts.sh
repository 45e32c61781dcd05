# shellcheck shell=bash
# The scripts that other checks rely on must be able to fail.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

test_golden_updates_passes_and_fails() {
    write_branching_model
    printf '%s\n' '# Why.' "-- args: --passes=prune --outputs='y, absolute'" '-- model: branch.gtxt' >mine.test
    expect_status 1 "$ROOT/scripts/golden" mine.test
    assert_contains stdout '+y = Relu(merge)'
    expect_status 0 "$ROOT/scripts/golden" --update mine.test
    expect_status 0 "$ROOT/scripts/golden" .
    assert_contains stdout '1 passed, 0 failed'
    assert_contains mine.test '# Why.'
    assert_lacks mine.test unused
}

test_golden_records_an_error_only_where_one_is_expected() {
    printf '%s\n' '-- args: --outputs=b' 'a = NoOp()' '-- expect' >plain.test
    expect_status 1 "$ROOT/scripts/golden" --update plain.test
    sed 's/expect/expect error 3/' plain.test >error.test
    expect_status 1 "$ROOT/scripts/golden" error.test
    expect_status 0 "$ROOT/scripts/golden" --update error.test
    assert_contains error.test '-- expect error 2'
    expect_status 0 "$ROOT/scripts/golden" error.test
}

test_golden_checks_the_fixed_point() {
    # A stand-in for graphopt that changes its input on every run.
    cat >restless <<'EOF'
#!/bin/sh
{ cat "$1"; echo more; } >"$4"
EOF
    chmod +x restless
    printf '%s\n' 'a' '-- expect' 'a' 'more' >restless.test
    GRAPHOPT=./restless expect_status 1 "$ROOT/scripts/golden" restless.test
    assert_contains stdout 'second run'
}

test_check_includes() {
    mkdir -p graph passes
    echo 'const Pass pass_a = {0};' >passes/a.c
    printf '#include "%s"\n' passes/pass.h graph/node.h >passes/b.c
    expect_status 0 "$ROOT/scripts/check-includes" .
    printf '#include "%s"\n' passes/a.h formats/npy.h >passes/b.c
    echo 'fputs("x", stderr);' >graph/node.c
    expect_status 1 "$ROOT/scripts/check-includes" .
    assert_contains stdout 'passes/a.h belongs to another pass'
    assert_contains stdout 'passes/ may not include formats/npy.h'
    assert_contains stdout 'only cli/ prints'
}
