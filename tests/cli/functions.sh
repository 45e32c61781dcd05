# shellcheck shell=bash
# Function libraries that are large, odd or broken. tests/golden/functional has the rewrites themselves.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# chain DEPTH FIRST: each function does FIRST, in which PREVIOUS is the function before it, then calls that.
chain() {
    local i
    printf 'function f0(a: f32) -> (r: f32) {\nn = Neg(a)\nreturn r = n\n}\n'
    for ((i = 1; i <= $1; i++)); do
        printf 'function f%d(a: f32) -> (r: f32) {\nfirst = %s\ncall = f%d(first)\nreturn r = call\n}\n' \
            "$i" "${2/PREVIOUS/f$((i - 1))}" $((i - 1))
    done
    printf 'x = Placeholder() dtype=f32 shape=[2]\ny = f%d(x)\n' "$1"
}

# with_body LINE...: a model that calls a function with these lines.
with_body() {
    printf '%s\n' 'function f(a: f32) -> (r: f32) {' "$@" '}' 'x = Placeholder() dtype=f32' 'y = f(x)'
}

test_deep_chain_is_inlined_with_short_names() {
    chain 3000 'Sin(a)' >deep.gtxt
    succeeds deep.gtxt -o flat.gtxt --outputs y
    assert_lacks flat.gtxt function
    assert_equal "$(grep -c ' = Sin(' flat.gtxt)" 3000
    assert_equal "$(awk 'length($1) > 300' flat.gtxt)" ''
}

test_exponential_library_stays_small() {
    chain 60 'PREVIOUS(a)' >doubling.gtxt
    succeeds doubling.gtxt -o out.gtxt --outputs y --passes inline,library --report report.json
    (($(wc -l <out.gtxt) < 2000)) || fail "the library was expanded"
    assert_contains report.json 'limit on inlined nodes'
}

test_untouched_function_keeps_its_bytes() {
    with_body 'parts = Unpack(a) num=2' 'sum = AddN("parts:output") N=2 T=f32' 'return r = sum' >model.gtxt
    succeeds model.gtxt -O0 -o before.pb
    succeeds before.pb -o after.pb --skip inline
    assert_same before.pb after.pb
}

test_unrepresentable_function_is_carried_through() {
    local input
    for input in n n:0 n:no_such_output:0 n:y:1 a:0; do
        with_body 'n = Neg(a)' "m = Neg(\"$input\") T=f32" 'return r = m' >model.gtxt
        succeeds model.gtxt -O0 -o before.pb
        succeeds before.pb -o after.pb
        assert_same before.pb after.pb
    done
}

test_broken_body_is_refused() {
    with_body 'n = Neg("gone:y:0") T=f32' 'return r = n' >dangling.gtxt
    fails_with 3 gone dangling.gtxt -o out.pb
    with_body 'n = Neg(m) T=f32' 'm = Neg(n) T=f32' 'return r = n' >cycle.gtxt
    fails_with 3 cycle cycle.gtxt -o out.pb
    assert_absent out.pb
}

test_call_that_does_not_fit_is_left_alone() {
    with_body 'n = Neg(a)' 'return r = n' | sed 's/^y = .*/y = PartitionedCall(x, x) Tout=[f32] f=\&f/' >model.gtxt
    succeeds model.gtxt -o out.gtxt --report report.json
    assert_contains out.gtxt 'y = PartitionedCall(x, x)'
    assert_contains out.gtxt 'function f(a: f32)'
    assert_contains report.json 'does not fit'
}
