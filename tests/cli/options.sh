# shellcheck shell=bash
# Parsing the command line, help, and messages.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

test_version() {
    succeeds --version
    grep -qxE 'graphopt [0-9]+\.[0-9]+\.[0-9]+' stdout
}

test_every_command_has_help_with_examples() {
    local command
    for command in optimize inspect print check diff verify run batch transform generate; do
        succeeds "$command" --help
        assert_contains stdout 'Usage: graphopt'
        assert_contains stdout 'Examples:'
        assert_same stderr /dev/null
        "$GRAPHOPT" help "$command" | assert_same stdout -
    done
}

test_options_may_come_before_and_after_the_operand() {
    write_branching_model
    succeeds --outputs y -o before.pb branch.gtxt
    POSIXLY_CORRECT=1 succeeds branch.gtxt --out=after.pb --outputs=y
    cmp before.pb after.pb
}

test_double_dash_ends_the_options() {
    write_branching_model
    mv branch.gtxt ./-model
    succeeds -o out.pb -- -model
}

test_missing_and_extra_operands() {
    fails_with 2 'usage: graphopt INPUT'
    fails_with 2 'name the output' model.pb
    fails_with 2 'name the model' -o out.pb
    fails_with 2 "unexpected operand 'b.pb'" a.pb b.pb -o out.pb
    fails_with 2 'usage: graphopt check MODEL' check
}

test_misspellings_get_a_suggestion() {
    fails_with 2 "did you mean '--outputs'?" a.pb --ouputs=y
    fails_with 2 "did you mean 'inspect'?" inpsect a.pb
    fails_with 2 "did you mean 'constant-fold'?" a.pb --passes=prune,constant_fold
    fails_with 2 'could be any of --max-rewrites, --max-const-bytes' a.pb --max=3
    fails_with 2 "unknown option '-z'" a.pb -z
    fails_with 2 'is none of pb, pbtxt' a.pb --format=onnx
}

test_bad_values() {
    fails_with 2 'from 0 to 3' a.pb -O4
    fails_with 2 'at least 0' a.pb --max-const-bytes=-1
    fails_with 2 'at least 0' a.pb --max-const-bytes=99999999999G
    fails_with 2 'at least 0' a.pb --max-const-bytes=12x
    fails_with 2 'true or false' a.pb --once=maybe
    fails_with 2 '--outputs needs a value' a.pb --outputs
    fails_with 2 'the path is empty' a.pb -o ''
}

test_lists_as_people_write_them() {
    write_branching_model
    succeeds branch.gtxt -o clean.pb --outputs=y,absolute
    printf '\xef\xbb\xbfy\r\n\r\nabsolute' >bom.txt
    printf 'y, absolute\r\n' | iconv -t UTF-16 >powershell.txt
    local list
    for list in ' y , absolute,' @bom.txt @powershell.txt; do
        succeeds branch.gtxt -o out.pb --outputs="$list"
        cmp clean.pb out.pb
    done
    succeeds branch.gtxt -o out.pb --outputs=y --outputs=absolute:0
    cmp clean.pb out.pb
    fails_with 4 missing.txt branch.gtxt -o out.pb --outputs=@missing.txt
}

test_list_passes() {
    succeeds --list-passes
    grep -qE '^dead-branch +-O1 +[a-z]' stdout
}

test_colour_only_on_a_terminal_and_never_with_no_color() {
    fails_with 4 'graphopt: error: ' check missing.pb
    NO_COLOR='' on_terminal "'$GRAPHOPT' check missing.pb"
    assert_contains screen $'\e[31merror:'
    NO_COLOR=1 on_terminal "'$GRAPHOPT' check missing.pb"
    assert_contains screen 'graphopt: error: '
}

test_failure_to_print_is_reported() {
    local status=0
    "$GRAPHOPT" --help >/dev/full 2>stderr || status=$?
    assert_equal "$status" 4
}
