# shellcheck shell=bash
# Whatever goes wrong, the output is the old file or the whole new one, and no temporary file stays.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# in.pb is large enough to be mapped and to take several writes. out/ holds an old output.
prepare() {
    local i
    for i in 1 2 3; do
        echo "c$i = Const() value=i64[40000]{$(seq -s, "$i" $((i + 39999)))}"
        echo "unused$i = NoOp()"
    done >in.gtxt
    succeeds in.gtxt -O0 -o in.pb
    options=(--passes prune --outputs "c1,c2,c3")
    succeeds in.pb "${options[@]}" -o expected.pb
    mkdir out
    echo old >out/model.pb
}

assert_untouched() {
    assert_equal "$(ls -A out)" model.pb
    assert_equal "$(<out/model.pb)" old
}

assert_replaced() {
    assert_equal "$(ls -A out)" model.pb
    assert_same out/model.pb expected.pb
}

# inject FAULT STATUS MESSAGE strikes each call in turn. A run that survives must give the right output.
inject() {
    [[ ! ${SANITIZED-} ]] || skip "needs a build without sanitizers"
    need cc
    [[ -e injector.so ]] || cc -D_GNU_SOURCE -shared -fPIC -o injector.so "$ROOT/tests/cli/fault_injector.c" -ldl
    local at status failures=0
    for ((at = 1; ; at++)); do
        rm -f injected
        echo old >out/model.pb
        cp in.pb victim.pb
        status=0
        env --default-signal LD_PRELOAD="$PWD/injector.so" FAULT="$1" FAULT_AT=$at FAULT_FILE=victim.pb \
            "$GRAPHOPT" victim.pb "${options[@]}" -q -o out/model.pb 2>stderr || status=$?
        if ((status == 0)); then
            assert_replaced
        else
            assert_equal "$status" "$2"
            [[ ! $3 ]] || assert_contains stderr "$3"
            assert_untouched
            failures=$((failures + 1))
        fi
        [[ -e injected ]] || break
    done
    ((at > 3 && (failures > 0 || $2 == 0))) || fail "only $at calls and $failures failures"
}

test_each_allocation_fails() {
    prepare
    inject allocation 4 "memory"
}

test_each_write_fails() {
    prepare
    inject write 4 "cannot write out/model.pb: No space left"
}

test_each_write_is_short() {
    prepare
    inject short 0 ""
}

test_a_signal_comes_at_each_write() {
    prepare
    local signal
    for signal in 1 2 15; do
        FAULT_SIGNAL=$signal inject signal $((128 + signal)) ""
    done
}

test_the_input_shrinks_at_each_write() {
    prepare
    FAULT_SIZE=0 inject shrink 4 "cut short"
    # The rest of the last page then reads as zeros, without any fault.
    FAULT_SIZE=$(($(wc -c <in.pb) - 100)) inject shrink 4 "cut short"
}

test_file_size_limit() {
    prepare
    (ulimit -f 20 && fails_with 4 "File too large" in.pb -O0 -o out/model.pb)
    assert_untouched
}

test_full_device() {
    prepare
    fails_with 4 "No space left" in.pb -O0 -o /dev/full
}

test_closed_pipe() {
    prepare
    { env --ignore-signal=PIPE "$GRAPHOPT" in.pb -O0 -o - 2>stderr || echo $? >status; } | true
    assert_equal "$(<status)" 4
    assert_contains stderr "cannot write standard output: Broken pipe"
}

test_places_that_cannot_be_written() {
    prepare
    fails_with 4 "cannot write missing/model.pb: No such file" in.pb -o missing/model.pb
    fails_with 4 "Is a directory" in.pb -o out
    ln -s loop loop
    fails_with 4 "symbolic links" in.pb -o loop
    assert_untouched
}

test_write_protection() {
    prepare
    ((EUID != 0)) || skip "needs a user other than root"
    chmod a-w out/model.pb
    fails_with 4 "Permission denied" in.pb -o out/model.pb
    chmod a-w out
    fails_with 4 "Permission denied" in.pb -o out/new.pb
    assert_untouched
}

test_output_is_the_input() {
    prepare
    cp in.pb out/model.pb
    chmod 640 out/model.pb
    succeeds out/model.pb "${options[@]}" -o out/model.pb
    assert_replaced
    assert_equal "$(stat -c %a out/model.pb)" 640
}

test_output_through_a_symlink() {
    prepare
    ln -s out/model.pb link.pb
    succeeds in.pb "${options[@]}" -o link.pb
    assert_replaced
    rm out/model.pb
    succeeds in.pb "${options[@]}" -o link.pb
    assert_replaced
    [[ -L link.pb ]]
}

test_fifos() {
    prepare
    mkfifo from to
    cat in.pb >from &
    cat to >out/model.pb &
    succeeds from "${options[@]}" -o to
    wait
    assert_replaced
    [[ -p to ]]
}

test_dev_stdout_keeps_its_position() {
    prepare
    { echo before && "$GRAPHOPT" - "${options[@]}" -q -o /dev/stdout <in.pb; } >both
    cat <(echo before) expected.pb | assert_same - both
}

# inject_into_folder FAULT STATUS OPTION... The old folder is a model in the same format, with another graph.
inject_into_folder() {
    [[ ! ${SANITIZED-} ]] || skip "needs a build without sanitizers"
    need cc
    [[ -e injector.so ]] || cc -D_GNU_SOURCE -shared -fPIC -o injector.so "$ROOT/tests/cli/fault_injector.c" -ldl
    rm -rf old new
    succeeds in.pb -o old --outputs z "${@:3}"
    succeeds in.pb -o new --outputs y "${@:3}"
    [[ ! ${BESIDE-} ]] || touch "old/$BESIDE" "new/$BESIDE"
    local at status failures=0
    for ((at = 1; ; at++)); do
        rm -rf injected out && mkdir out && cp -r old out/model
        status=0
        env --default-signal LD_PRELOAD="$PWD/injector.so" FAULT="$1" FAULT_AT=$at \
            "$GRAPHOPT" in.pb -q -o out/model --outputs y "${@:3}" 2>stderr || status=$?
        assert_equal "$(ls -A out)" model
        if ((status == 0)); then
            assert_same out/model new
        else
            assert_equal "$status" "$2"
            assert_same out/model old
            failures=$((failures + 1))
        fi
        [[ -e injected ]] || break
    done
    ((failures > 1)) || fail "only $at calls and $failures failures"
}

test_folders_appear_whole_or_not_at_all() {
    printf '%s\n' 'i = Placeholder() dtype=i32' "w = Const() value=$(matrix 40 40)" 'y = Gather(w, i)' 'z = Neg(y)' >in.gtxt
    succeeds in.gtxt -O0 -o in.pb
    inject_into_folder write 4 --format=saved-model --fold-variables
    inject_into_folder write 4 --format=tfjs
    BESIDE=index.html inject_into_folder write 4 --format=tfjs
}
