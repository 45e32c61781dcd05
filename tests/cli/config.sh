# shellcheck shell=bash
# --config.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# same_as_options CONFIG_FILE OPTION...
same_as_options() {
    succeeds branch.gtxt -o from-config.pb --config "$1"
    succeeds branch.gtxt -o from-options.pb "${@:2}"
    cmp from-config.pb from-options.pb
}

# refuses CONFIG_TEXT MESSAGE
refuses() {
    printf %s "$1" >bad.json
    fails_with 2 "$2" model.pb -o out.pb --config=bad.json
    assert_contains stderr 'bad.json: '
}

test_config_equals_the_options() {
    write_branching_model
    echo '{"outputs": ["y"], "level": 1, "set": {"flag": true}, "shape": {"x": [5, 2]}}' >config.json
    same_as_options config.json --outputs=y -O1 --set flag=true --shape x=5,2
    echo '{"outputs": "y, unused", "set": ["flag=false"], "once": true}' >config.json
    same_as_options config.json --outputs=y,unused --set flag=false --once
}

test_config_as_people_save_it() {
    write_branching_model
    printf '{\r\n"outputs": ["y"]\r\n}' >plain.json
    { printf '\xef\xbb\xbf' && cat plain.json; } >bom.json
    iconv -t UTF-16 plain.json >powershell.json
    local config
    for config in plain.json bom.json powershell.json; do same_as_options "$config" --outputs=y; done
}

test_command_line_wins() {
    write_branching_model
    echo '{"out": "ignored.pb", "outputs": ["unused"], "quiet": true, "set": {"flag": true, "x": [[1, -2]]}}' >c.json
    succeeds branch.gtxt --config=c.json -o out.gtxt --outputs=y --set flag=false --quiet=false
    assert_same out.gtxt - <<'EOF'
versions { producer: 27 }
y = Const() value=f32[1,2]{0, 2}
EOF
    assert_contains stderr out.gtxt
    assert_absent ignored.pb
}

test_pass_options() {
    cat >fill.gtxt <<'EOF'
start = Const() value=i32[]{0}
limit = Const() value=i32[]{1000}
step = Const() value=i32[]{1}
y = Range(start, limit, step)
EOF
    echo '{"pass-options": {"constant-fold": {"max-const-bytes": 10}}}' >config.json
    succeeds fill.gtxt -o out.gtxt --config=config.json
    assert_contains out.gtxt 'Range('
    succeeds fill.gtxt -o out.gtxt --config=config.json --max-const-bytes=1M
    assert_lacks out.gtxt 'Range('
}

test_one_config_serves_optimize_and_batch() {
    write_branching_model
    echo '{"out": "single.gtxt", "out-dir": "many", "outputs": ["y"]}' >config.json
    succeeds branch.gtxt --config=config.json
    succeeds batch branch.gtxt --config=config.json
    cmp single.gtxt many/branch.gtxt
}

test_unknown_keys_get_a_suggestion() {
    refuses '{"max_const_bytes": 1}' "unknown key 'max_const_bytes'; did you mean 'max-const-bytes'?"
    refuses '{"pass_options": {}}' "did you mean 'pass-options'?"
    refuses '{"pass-options": {"constant-fld": {}}}' "did you mean 'constant-fold'?"
    refuses '{"pass-options": {"unroll": {"max-const-bytes": 1}}}' "unroll: unknown key 'max-const-bytes'"
    refuses '{"config": "other.json"}' "unknown key 'config'"
}

test_bad_configs() {
    refuses '' 'the file is empty'
    refuses $'{\n"level": }' 'line 2, column 10'
    refuses '[]' 'expected an object'
    refuses '{"level": 1, "level": 2}' 'duplicate'
    refuses '{"level": "1"}' 'level: expected a whole number'
    refuses '{"level": 7}' 'from 0 to 3'
    refuses '{"outputs": [1]}' 'outputs: expected an array of strings'
    refuses '{"passes": ["prun"]}' "did you mean 'prune'?"
    refuses '{"max-loop-steps": 1, "pass-options": {"constant-fold": {"max-loop-steps": 2}}}' 'set twice'
    fails_with 4 'missing.json' model.pb -o out.pb --config=missing.json
}
