# shellcheck shell=bash
# MetaGraphDefs and SavedModels, read and written. scripts/make_containers.py makes the models.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

MODELS=$TESTDATA/containers
META=$MODELS/checkpoint/model.ckpt.meta

test_converting_alone_keeps_every_byte() {
    succeeds "$MODELS/lookup" -O0 -o copy
    assert_same "$MODELS/lookup/saved_model.pb" copy/saved_model.pb
    succeeds "$META" -O0 -o copy.meta
    assert_same "$META" copy.meta
}

test_saved_model_keeps_its_files_but_not_a_stale_fingerprint() {
    succeeds "$MODELS/lookup" -o out
    assert_same "$MODELS/lookup/variables" out/variables
    assert_same "$MODELS/lookup/assets" out/assets
    assert_absent out/fingerprint.pb
    succeeds out -o again
    assert_same out again
}

test_saved_model_keeps_what_it_names_whatever_the_outputs() {
    succeeds "$MODELS/functions" -o out --outputs=StatefulPartitionedCall
    succeeds out -o train.gtxt --signature=train
    assert_contains train.gtxt AssignAddVariableOp
    succeeds print out
    assert_contains stdout RestoreV2
    assert_contains stdout SaveV2
    assert_contains stdout 'function __inference_serve_'
    succeeds out -o frozen.pb --freeze
}

test_collections_keep_their_nodes_and_contexts_go() {
    assert_contains "$META" cond_context
    succeeds "$META" -o out.meta --outputs=y --set is_training=false
    assert_lacks out.meta cond_context
    succeeds print out.meta
    assert_contains stdout 'unmasked = LogicalNot('
    assert_contains stdout 'gain/Assign = Assign('
    assert_contains stdout 'save/Const = PlaceholderWithDefault('
    assert_lacks stdout cond/update
}

test_op_list_follows_the_graph() {
    succeeds "$MODELS/tagged" -o out.meta
    assert_contains out.meta Mul
    assert_lacks out.meta AddV2
    succeeds "$MODELS/lookup" -o frozen.meta --freeze
    assert_lacks frozen.meta VarHandleOp
    assert_contains frozen.meta Tparams # of Gather, which the input did not use
}

test_op_list_gives_an_unknown_op_its_signature() {
    cat >custom.pbtxt <<'EOF'
meta_info_def { stripped_op_list { op { name: "Custom" output_arg { name: "out" type: DT_INT64 } } } }
graph_def { node { name: "c" op: "Custom" } }
EOF
    succeeds inspect custom.pbtxt
    assert_contains stdout 'i64 of unknown shape (Custom)'
    fails_with 2 'has no output 1' custom.pbtxt -o out.pb --outputs=c:1
}

test_tags_choose_a_graph_and_the_others_stay() {
    succeeds "$MODELS/tagged" -o serve.gtxt
    assert_contains serve.gtxt 'f32[]{3}'
    succeeds "$MODELS/tagged" -o both --tags=gpu,serve
    succeeds print both --tags=serve,gpu
    assert_contains stdout 'f32[]{4}'
    succeeds diff both "$MODELS/tagged" --tags=serve
    fails_with 2 "among 'serve', 'gpu,serve'" "$MODELS/tagged" -o out.pb --tags=train
}

test_unknown_signature_lists_the_known_ones() {
    fails_with 2 'the model has serving_default, train' "$MODELS/functions" -o out.pb --signature=predict
    fails_with 2 'no signatures' "$TESTDATA/classifier.pb" -o out.pb --signature=predict
}

test_graph_gets_only_the_initializers_that_it_needs() {
    succeeds "$MODELS/lookup" -o words.gtxt
    assert_contains stderr 'feed asset_path_initializer:0 the path of assets/words.txt'
    assert_contains stderr 'add --freeze'
    assert_contains words.gtxt InitializeTableFromTextFileV2
    assert_lacks words.gtxt LookupTableImportV2

    succeeds "$MODELS/lookup" -o colors.gtxt --signature=color
    assert_contains stderr 'run once before use: StatefulPartitionedCall_3'
    assert_lacks stderr words.txt
    assert_lacks stderr warning
    succeeds run colors.gtxt --keep=StatefulPartitionedCall_3 --outputs=StatefulPartitionedCall --feed 'color_word=["red","tan"]'
    assert_contains stdout '{7, -1}'
}

test_outputs_of_another_signature_bring_their_own_inputs() {
    succeeds "$MODELS/lookup" -o out.gtxt --outputs=StatefulPartitionedCall
    assert_contains out.gtxt 'color_word = Placeholder'
    assert_lacks out.gtxt serving_default_word
}

test_folder_is_replaced_only_if_it_is_a_saved_model() {
    cp -R "$MODELS/lookup" model
    succeeds model -o model
    assert_same "$MODELS/lookup/variables" model/variables
    succeeds "$MODELS/functions" -o model
    assert_absent model/assets/words.txt
    touch model/notes.txt
    fails_with 4 "holds 'notes.txt'" "$MODELS/lookup" -o model
    assert_same "$MODELS/functions/variables" model/variables
    assert_equal "$(echo .[!.]* ./*)" '.[!.]* ./model ./stderr ./stdout'
}

test_links_may_not_lead_out_of_the_folder() {
    cp -R "$MODELS/lookup" model
    ln -s words.txt model/assets/inside.txt
    succeeds model -o out
    [[ ! -L out/assets/inside.txt ]] || fail "the link was copied as a link"
    assert_same model/assets/words.txt out/assets/inside.txt

    echo private >secret
    ln -s ../../secret model/assets/outside.txt
    fails_with 3 'leads out of' model -o leak
    assert_absent leak
    mv model/variables/variables.index index
    ln -s ../../index model/variables/variables.index
    fails_with 3 'leads out of' model -o out.pb --freeze
}

test_cycles_and_pipes_in_the_folder_are_refused() {
    cp -R "$MODELS/lookup" model
    ln -s . model/assets/again
    fails_with 3 'already holds' model -o out
    rm model/assets/again
    mkfifo model/assets/pipe
    fails_with 3 'neither a file nor a folder' model -o out
}

test_asset_name_that_escapes_is_never_opened() {
    cp -R "$MODELS/lookup" model
    LC_ALL=C sed -i 's|words\.txt|../../pwn|g' model/saved_model.pb
    echo private >pwn
    succeeds model -o out.pb --freeze
    assert_contains stderr "the asset '../../pwn' lies outside"
    mkdir deep
    succeeds model -o deep/out
    assert_absent deep/pwn
}

test_what_is_no_saved_model_says_so() {
    mkdir empty
    fails_with 3 'without saved_model.pb' empty -o out.pb
    fails_with 2 "add --freeze" "$META" -o out --format=saved-model
}
