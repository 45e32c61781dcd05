# shellcheck shell=bash
# A SavedModel's folder as people have it: named by its file, with other files, with links, or damaged.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

MODELS=$TESTDATA/containers
SHARD=variables/variables.data-00000-of-00001

test_graph_file_as_the_output_stays_a_saved_model() {
    succeeds "$MODELS/lookup" -o expected
    cp -R "$MODELS/lookup" model
    echo cat >model/labels.txt
    succeeds model/saved_model.pb -o model/saved_model.pb
    assert_lacks stderr warning
    mv model/labels.txt .
    assert_same expected model
    succeeds "$MODELS/lookup/saved_model.pb" -o new/saved_model.pb
    assert_same expected new
}

test_text_graph_file_stays_a_saved_model_in_text() {
    cp -R "$MODELS/tagged" model
    succeeds model/saved_model.pbtxt -o model/saved_model.pbtxt
    assert_contains model/saved_model.pbtxt 'meta_graphs {'
    assert_absent model/saved_model.pb
    succeeds inspect model --tags=gpu,serve
}

test_parts_are_replaced_in_a_folder_that_holds_more() {
    succeeds "$MODELS/lookup" -o expected --freeze
    cp -R "$MODELS/lookup" model
    echo cat >model/labels.txt
    (cd model && "$GRAPHOPT" . -o . --freeze -q)
    mv model/labels.txt .
    assert_same expected model
}

test_folder_without_a_graph_keeps_what_only_looks_like_a_part() {
    mkdir -p site/assets
    fails_with 4 "holds 'assets'" "$MODELS/lookup" -o site/saved_model.pb
}

test_files_beside_the_model_are_named() {
    cp -R "$MODELS/lookup" model
    touch model/labels.txt model/README.md
    succeeds model -o out
    assert_contains stderr 'no such part: README.md, labels.txt'
}

test_copied_checkpoint_must_be_whole() {
    cp -R "$MODELS/lookup" model
    printf x | dd of=model/$SHARD bs=1 seek=2 conv=notrunc status=none
    fails_with 3 'fails its checksum' model -o out
    truncate -s 20 model/$SHARD
    printf '\240\100' | dd of=model/$SHARD bs=1 seek=2 conv=notrunc status=none
    fails_with 3 'is cut off' model -o out
    echo 'version https://git-lfs.github.com/spec/v1' >model/$SHARD
    fails_with 3 'Git LFS pointer' model -o out
    rm model/$SHARD
    fails_with 4 "$SHARD is missing" model -o out
    rm -r model/variables
    fails_with 4 'the checkpoint is missing' model -o out
    cp -R "$MODELS/lookup/variables" model
    echo 'version https://git-lfs.github.com/spec/v1' >model/assets/words.txt
    fails_with 3 'words.txt is a Git LFS pointer' model -o out
    assert_absent out
}

test_cache_of_links_needs_follow_links() {
    cp -Rs "$MODELS/lookup" cached
    fails_with 3 'add --follow-links' cached -o out
    succeeds "$MODELS/lookup" -o expected
    succeeds cached -o out --follow-links
    assert_same expected out
    succeeds cached -o out.pb --freeze --follow-links
    cp -Rs "$MODELS/checkpoint" saver
    succeeds saver/model.ckpt.meta -o out.pb --freeze --outputs=label_list --follow-links
}

test_numbered_versions_name_the_newest() {
    mkdir -p served/11
    cp -R "$MODELS/lookup" served/2
    cp -R "$MODELS/lookup" served/10
    fails_with 3 'the newest, served/10' served/ -o out
}

test_summary_of_freezing_counts_the_checkpoint() {
    succeeds "$MODELS/functions" -o out.pb
    local alone
    alone=$(grep -o 'size [0-9.]* KiB' stderr)
    succeeds "$MODELS/functions" -o out.pb --freeze
    assert_contains stderr 'size '
    assert_lacks stderr "$alone"
}
