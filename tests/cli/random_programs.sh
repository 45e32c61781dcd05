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
