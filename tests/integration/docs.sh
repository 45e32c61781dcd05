# shellcheck shell=bash
# The commands in the README, the docs and the man page work, and what is generated is current.
# shellcheck source=../cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

# Runs a script in a fresh copy of testdata/, with graphopt on PATH.
run_among_examples() {
    local folder
    folder=$(mktemp -d -p .)
    cp -R "$TESTDATA/." "$folder"
    (cd "$folder" && PATH=${GRAPHOPT%/*}:$PATH HOME=$PWD MAKEFLAGS='' bash -euxo pipefail -c "$1")
}

options_of() {
    "$GRAPHOPT" "$1" --help | grep -oE '^  (-.,|   ) --[a-z_-]+' | grep -o -- '--.*'
}

man_page_text() {
    need groff
    groff -man -Tascii -P-cbou -rLL=2000n "$ROOT/man/graphopt.1"
}

# The blocks of one page run in order, so that a later one can use what an earlier one made.
test_shell_blocks_of_the_docs() {
    need jq parallel dot git make
    local page blocks pages=0 broken=()
    shopt -s nullglob
    for page in "$ROOT"/*.md "$ROOT"/docs/*.md; do
        blocks=$(awk '/^```/ { inside = !inside && $0 == "```sh"; next } inside' "$page")
        [[ $blocks ]] || continue
        run_among_examples "$blocks" >log 2>&1 || { tail -n 5 log; broken+=("${page##*/}"); }
        pages=$((pages + 1))
    done
    ((pages > 0))
    assert_equal "${broken[*]}" ''
}

test_examples_of_the_man_page() {
    need dot
    man_page_text | sed -n '/^EXAMPLES/,/^EXIT STATUS/p' | sed '1,3d;$d' >examples
    assert_contains examples 'graphopt classifier.pb'
    run_among_examples "$(<examples)"
}

test_man_page_has_every_option_and_example_of_help() {
    man_page_text >page
    local command line
    for command in $("$GRAPHOPT" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
        sed -n "/^   $command\$/,/^ \{0,3\}[A-Za-z]/p" page >section
        for line in $(options_of "$command"); do assert_contains section "$line"; done
        "$GRAPHOPT" "$command" --help | sed '1,/^Examples/d' | while read -r line; do assert_contains page "$line"; done
    done
    [[ $command ]]
}

test_man_page_is_clean_roff() {
    need groff
    expect_status 0 groff -man -Tutf8 -ww -z "$ROOT/man/graphopt.1"
    assert_same stderr /dev/null
}

test_docs_mention_every_option_of_optimize() {
    local option
    for option in $(options_of optimize); do
        grep -qE -- "$option\b" "$ROOT"/docs/*.md || fail "no page mentions $option"
    done
}
