# shellcheck shell=bash
# A quick batch of random programs, checked against the interpreter.
. "$ROOT/tests/cli/lib.sh"

random_programs() {
    "$(dirname "$GRAPHOPT")/random-programs" "$@"
}

test_optimizing_keeps_values_and_effects() {
    random_programs check 1 150
}

test_a_shown_program_is_a_valid_model() {
    random_programs show 7 1 >program.gtxt
    succeeds check program.gtxt
}

# The rules that are data, and those that C code names. The passes that are left out change a model on purpose,
# or need a container, so no program can ask for them.
rule_names() {
    local sources
    cd "$ROOT/passes" || return
    mapfile -t sources < <(find . -name '*.c' | grep -vE '^./(transforms/|freeze/|weights/|bind|user_rules|functional/separate|tfjs_finish)')
    {
        sed -nE 's/^([a-z0-9-]+) +-O[0-3] .*/\1/p' ./*/*.rules ./*/*.target
        grep -hvE '\.name = |#include' "${sources[@]}" | grep -oE '"[a-z][a-z0-9]*(-[a-z0-9]+)+"'
        sed -nE 's/.*(rewrite_commit|journal_count)\([^,]*, ("[a-z0-9]+").*/\2/p' "${sources[@]}"
        sed -nE 's/.*\{OP_\w+, ("[a-z0-9]+"), .*/\1/p' "${sources[@]}"
    } | tr -d '"' | sort -u
}

# A rule that does not fire needs a golden test, or a graph in tests/random/rewrites.patterns.
test_every_golden_and_pattern_runs_and_every_rule_fires() {
    random_programs rules 0 100000 pattern >firings || fail "$(grep -v '^fired' firings)"
    awk '$1 == "fired" { print $2; print $3 }' firings | sort -u >fired
    (rule_names) >rules
    (($(wc -l <rules) > 150)) || fail 'the rules were not found'
    comm -23 rules fired >unfired
    assert_same unfired /dev/null
}
