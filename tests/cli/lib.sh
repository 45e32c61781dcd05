# shellcheck shell=bash
# What the command-line tests share. A test file sources this, defines test_* functions and calls none of them:
# tests/run calls each under `set -euo pipefail`, in an empty folder of its own, with these variables:
#   GRAPHOPT  the program    ROOT  the checkout    TESTDATA  its testdata/

fail() {
    echo "$*" >&2
    exit 1
}

# Ends a test that cannot apply here, such as one of permissions under root.
skip() {
    echo "$*" >&2
    exit 77
}

# Ends a test that needs a tool which is not installed. With REQUIRE_TOOLS=1, that is a failure.
need() {
    local tool
    for tool; do
        command -v "$tool" >/dev/null && continue
        [[ ! ${REQUIRE_TOOLS-} ]] || fail "needs $tool"
        skip "needs $tool"
    done
}

# expect_status N COMMAND... leaves the command's output in the files `stdout` and `stderr`.
expect_status() {
    local expected=$1 status=0
    "${@:2}" >stdout 2>stderr || status=$?
    ((status == expected)) || fail "exit status $status, expected $expected: ${*:2}"$'\n'"$(<stderr)"
}

# The same for graphopt: succeeds ARGUMENT..., and fails_with STATUS TEXT_OF_THE_MESSAGE ARGUMENT...
succeeds() {
    expect_status 0 "$GRAPHOPT" "$@"
}

fails_with() {
    expect_status "$1" "$GRAPHOPT" "${@:3}"
    assert_contains stderr "$2"
}

# assert_contains FILE TEXT
assert_contains() {
    grep -qaF -- "$2" "$1" || fail "$1 lacks '$2':"$'\n'"$(head -c 2000 "$1")"
}

assert_lacks() {
    [[ -e $1 ]] || fail "$1 does not exist"
    ! grep -qaF -- "$2" "$1" || fail "$1 holds '$2':"$'\n'"$(head -c 2000 "$1")"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "got '$1', expected '$2'"
}

# assert_same FILE FILE; either may be - for standard input.
assert_same() {
    diff -ru -- "$1" "$2" >&2 || fail "$1 and $2 differ"
}

assert_absent() {
    [[ ! -e $1 && ! -L $1 ]] || fail "$1 exists"
}

# assert_json FILE FILTER EXPECTED compares what jq selects, in its compact form.
assert_json() {
    need jq
    assert_equal "$(jq -c "$2" "$1")" "$3"
}

# Writes branch.gtxt: y is Neg(x) or Abs(x) as `flag` says, and nothing needs `unused`.
write_branching_model() {
    cat >branch.gtxt <<'EOF'
versions { producer: 27 }
x = Placeholder() dtype=f32 shape=[?,2]
flag = Placeholder() dtype=bool shape=[]
switch = Switch(x, flag)
negative = Neg(switch)
absolute = Abs(switch:1)
merge = Merge(negative, absolute)
y = Relu(merge)
unused = Exp(x)
EOF
}

# on_terminal COMMAND_LINE leaves what a terminal would have been sent in the file `screen`.
on_terminal() {
    need script
    TERM=xterm script --quiet --command "$1" /dev/null >screen
}

# matrix ROWS COLUMNS [FACTOR] prints a float32 tensor of the listing. FACTOR is an awk expression in `row` and
# `column` that scales each element.
matrix() {
    awk -v rows="$1" -v columns="$2" 'BEGIN {
        printf "f32[%d,%d]{", rows, columns
        for (i = 0; i < rows * columns; i++) {
            row = int(i / columns); column = i % columns
            printf "%s%.4g", i ? ", " : "", ((i * 7919) % 1009 / 504.5 - 1) * ('"${3-1}"')
        }
        print "}"
    }'
}
