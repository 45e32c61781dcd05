# shellcheck shell=bash
# The library as a program meets it. `make sanitize-threads` runs the first test under ThreadSanitizer.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

built=${GRAPHOPT%/*}

# Runs a program of tests/library on several kinds of work, none of which may print.
with_each_job() {
    expect_status 0 "$built/tests/library/$1" "$TESTDATA/classifier.pb" outputs scores set is_training=false verify true
    assert_equal "$(cat stdout stderr)" ''
    expect_status 0 "$built/tests/library/$1" "$TESTDATA/containers/lookup" freeze true level 3
    expect_status 0 "$built/tests/library/$1" "$TESTDATA/readers/block.gtxt" target opencv format pbtxt
    assert_equal "$(cat stdout stderr)" ''
}

test_threads_share_nothing() {
    with_each_job threads
}

test_running_out_of_memory_and_cancelling_lose_nothing() {
    [[ ! ${SANITIZED-} ]] || skip "needs a build without sanitizers"
    with_each_job starve
}

test_only_the_public_names_are_visible() {
    [[ ! ${SANITIZED-} ]] || skip "needs a build without sanitizers"
    need nm
    nm -D --defined-only "$built/libgraphopt.so" | awk '{ print $3 }' | sort >shared
    nm -g --defined-only "$built/libgraphopt.a" | awk 'NF == 3 { print $3 }' | sort >static
    grep -oE '\bgraphopt_[a-z_]+\(' "$ROOT/lib/graphopt.h" | tr -d '(' | sort -u >declared
    assert_same declared shared
    assert_same declared static
}

test_the_library_cannot_print_exit_or_take_a_signal() {
    [[ ! ${SANITIZED-} ]] || skip "needs a build without sanitizers"
    need nm
    nm -D --undefined-only "$built/libgraphopt.so" >wanted
    assert_contains wanted malloc
    ! grep -E ' (_?exit|abort|(__)?v?f?printf(_chk)?|f?puts|perror|stdout|stderr|signal|sigaction|setlocale)(@|$)' wanted ||
        fail "the library uses these"
}
