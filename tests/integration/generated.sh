# shellcheck shell=bash
# The files that are made from the option tables are current, and work.
# shellcheck source=../cli/lib.sh
. "$ROOT/tests/cli/lib.sh"

test_generated_files_are_current() {
    local pair
    for pair in man:man/graphopt.1 bash:completions/graphopt.bash zsh:completions/_graphopt \
        config-schema:schemas/config.schema.json; do
        succeeds generate "${pair%:*}"
        cmp stdout "$ROOT/${pair#*:}" || fail "run: make generated"
    done
}

# Prints what bash offers for the last of these words.
bash_offers() {
    COMP_WORDS=(graphopt "$@") COMP_CWORD=$# COMPREPLY=()
    _graphopt
    echo "${COMPREPLY[*]}"
}

test_bash_completion() {
    # shellcheck source=../../completions/graphopt.bash
    . "$ROOT/completions/graphopt.bash"
    touch input.pb
    assert_equal "$(bash_offers in)" 'input.pb inspect'
    assert_equal "$(bash_offers input.pb --outp)" --outputs
    assert_equal "$(bash_offers batch --out-)" --out-dir
    assert_equal "$(bash_offers input.pb --format = pb)" 'pb pbtxt'
    assert_equal "$(bash_offers input.pb --passes prune,dead)" prune,dead-branch
}

# Types a line and a tab into an interactive zsh, and prints the line that results.
zsh_completes() {
    cat >.zshrc <<EOF
fpath=('$ROOT/completions' \$fpath)
autoload -U compinit && compinit -u -D
graphopt() { print -r -- "\$@" >result; exit; }
PS1=ready
EOF
    # shellcheck disable=SC2016 # zsh expands these
    ZDOTDIR=$PWD timeout 60 zsh -fc 'zmodload zsh/zpty; zpty shell zsh -i; zpty -r shell line "*ready*"
        zpty -w shell "graphopt $1"$'"'\t'"'; zpty -r shell >/dev/null' zsh "$1"
    cat result
}

test_zsh_completion() {
    need zsh
    assert_equal "$(zsh_completes insp)" inspect
    assert_equal "$(zsh_completes 'batch --out-d')" 'batch --out-dir'
    assert_equal "$(zsh_completes 'a.pb --format=gt')" 'a.pb --format=gtxt'
    assert_equal "$(zsh_completes 'a.pb --passes=prune,dead')" 'a.pb --passes=prune,dead-branch'
}

# validates STATUS SCHEMA FILE. Debian's Python is the one that has Debian's jsonschema.
validates() {
    /usr/bin/python3 -c 'import jsonschema' || need python3-jsonschema
    expect_status "$1" /usr/bin/python3 -m jsonschema -i "$3" "$ROOT/schemas/$2.schema.json"
}

test_real_reports_fit_their_schema() {
    need jq
    printf '%s\n' 'one = Const() value=i32[]{1}' 'zero = Const() value=i32[]{0}' 'y = FloorDiv(one, zero)' >remark.gtxt
    succeeds "$TESTDATA/classifier.pb" -o out.pb --set is_training=false --timings --report=one.json
    expect_status 1 "$GRAPHOPT" batch --out-dir out "$TESTDATA" remark.gtxt missing.pb --report=batch.json
    validates 0 report one.json
    validates 0 report batch.json
    jq '.after.nodes = "many"' one.json >wrong.json
    validates 1 report wrong.json
}

test_configs_fit_their_schema_if_graphopt_takes_them() {
    awk '/^```|^EOF/ { inside = 0 } inside; /config.json <<.EOF.$/ { inside = 1 }' "$ROOT/docs/config.md" >good.json
    succeeds "$TESTDATA/classifier.pb" -o out.pb --config=good.json
    validates 0 config good.json
    local text
    for text in '{"outptus": []}' '{"level": 4}' '{"passes": ["none"]}' '{"pass-options": {"unroll": {"once": true}}}'; do
        echo "$text" >bad.json
        fails_with 2 bad.json "$TESTDATA/classifier.pb" -o out.pb --config=bad.json
        validates 1 config bad.json
    done
}
