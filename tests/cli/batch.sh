# shellcheck shell=bash
# graphopt batch.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

write_tree() {
    write_branching_model
    mkdir -p models/a models/b/deep
    cp "$TESTDATA/classifier.pb" models/a/model.pb
    "$GRAPHOPT" -q -O0 branch.gtxt -o models/b/model.pb
    mv branch.gtxt 'models/b/deep/with space.gtxt'
    echo notes >models/README
}

files_in() {
    (cd "$1" && find . -type f -printf '%P\n' | LC_ALL=C sort | paste -sd,)
}

test_batch_mirrors_a_folder_and_equals_single_calls() {
    write_tree
    succeeds batch -j2 --out-dir out models
    assert_equal "$(files_in out)" 'a/model.pb,b/deep/with space.gtxt,b/model.pb'
    local name
    for name in a/model.pb b/model.pb 'b/deep/with space.gtxt'; do
        succeeds "models/$name" -o "single.${name##*.}"
        cmp "single.${name##*.}" "out/$name"
    done
}

test_batch_report_and_messages_have_a_fixed_order() {
    write_tree
    succeeds batch -j1 --out-dir out models --report=one.json
    mv stderr one.txt
    succeeds batch -j3 --out-dir out models --report=three.json
    cmp one.json three.json
    cmp one.txt stderr
    assert_json one.json '[.failed, (.models[0] | .input, .output, .report.before.format)]' \
        '[0,"models/a/model.pb","out/a/model.pb","pb"]'
}

test_batch_reads_a_list() {
    write_tree
    printf '\xef\xbb\xbfmodels/a/model.pb\r\n\r\nmodels/b/deep/with space.gtxt' >list.txt
    succeeds batch --out-dir flat <list.txt
    assert_equal "$(files_in flat)" 'model.pb,with space.gtxt'
    find models -name '*.pb' -print0 | succeeds batch --out-dir tree --root models -
    assert_equal "$(files_in tree)" 'a/model.pb,b/model.pb'
    fails_with 2 'not within --root' batch --out-dir out --root models/a models/b/model.pb
    fails_with 2 'found no model' batch --out-dir out </dev/null
}

test_batch_format_changes_the_extension() {
    write_tree
    succeeds batch --out-dir out --format=pbtxt models/b
    assert_equal "$(files_in out)" 'deep/with space.pbtxt,model.pbtxt'
    assert_contains out/model.pbtxt 'op: "Switch"'
}

test_batch_goes_on_past_bad_files() {
    write_tree
    head -c 1000 models/a/model.pb >models/a/cut.pb
    fails_with 1 '2 of 5 models failed' batch -j2 --out-dir out missing.pb models --report=report.json
    assert_contains stderr 'models/a/cut.pb'
    assert_json report.json '[.models[].status]' '[4,3,0,0,0]'
    assert_equal "$(files_in out)" 'a/model.pb,b/deep/with space.gtxt,b/model.pb'
}

test_batch_outlives_a_killed_member() {
    write_tree
    mkfifo stuck.pb
    "$GRAPHOPT" batch -j1 --out-dir out stuck.pb models/a/model.pb 2>stderr &
    local batch=$! member status=0
    # Opening the pipe returns once the member has opened it too.
    exec 3>stuck.pb
    member=$(grep -ls "^PPid:[[:space:]]*$batch\$" /proc/[0-9]*/status | cut -d/ -f3) || true
    kill -KILL "$member"
    wait "$batch" || status=$?
    assert_equal "$status" 1
    assert_contains stderr 'stuck.pb: Killed'
    assert_equal "$(files_in out)" model.pb
}

test_batch_refuses_clashes_first() {
    write_tree
    fails_with 2 "would both be written to 'out/model.pb'" batch --out-dir out models/a/model.pb models/b/model.pb
    fails_with 2 "would overwrite 'models/b/deep/with space.gtxt'" batch --out-dir models/b/deep --format=gtxt \
        --root models/b models/b/deep/with\ space.gtxt models/b/with\ space.pb
    fails_with 2 'would overwrite a model' batch --out-dir out models --report=out/a/model.pb
    assert_absent out
}

test_batch_does_not_search_its_own_output() {
    write_tree
    succeeds batch --out-dir models/out models
    succeeds batch --out-dir models/out models
    assert_absent models/out/out
}

test_batch_check_finds_missing_and_stale_outputs() {
    write_tree
    mkdir scratch
    export TMPDIR=$PWD/scratch
    fails_with 1 'out/a/model.pb is missing' batch --check --out-dir out models
    assert_absent out
    succeeds batch --out-dir out models
    succeeds batch --check --out-dir out models
    cp models/a/model.pb out/a/model.pb
    fails_with 1 'out/a/model.pb is stale' batch --check --out-dir out models
    assert_contains stderr '1 of 3'
    cmp models/a/model.pb out/a/model.pb
    assert_equal "$(ls -A scratch)" ''
}

test_batch_shows_progress_only_on_a_terminal() {
    write_tree
    on_terminal "'$GRAPHOPT' batch --out-dir out models"
    assert_contains screen '] 2/3'
    succeeds batch --out-dir out models
    assert_lacks stderr '2/3'
}

test_batch_takes_saved_models_whole() {
    mkdir models
    cp -R "$TESTDATA/containers/lookup" models/v1.0
    succeeds batch --out-dir out models
    succeeds models/v1.0 -o single
    assert_same single out/v1.0
    succeeds batch --check --out-dir out models/v1.0/
    echo more >>out/v1.0/assets/words.txt
    fails_with 1 'out/v1.0 is stale' batch --check --out-dir out models
}
