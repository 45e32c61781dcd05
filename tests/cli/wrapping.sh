# shellcheck shell=bash
# A GraphDef becomes a SavedModel.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

write_lookup() {
    cat >in.gtxt <<'EOF'
word = Placeholder() dtype=string shape=[?]
none = Const() value=i64[]{-1}
missing = PlaceholderWithDefault(none) dtype=i64 shape=[]
unused = Placeholder() dtype=f32
table = HashTableV2() key_dtype=string value_dtype=i64 shared_name="t"
keys = Const() value=string[2]{"a", "b"}
values = Const() value=i64[2]{5, 6}
fill = LookupTableImportV2(table, keys, values)
init_all_tables = NoOp(^fill)
id = LookupTableFindV2(table, word, missing)
EOF
}

test_signature_has_the_inputs_and_outputs() {
    write_branching_model
    succeeds branch.gtxt -o served --format=saved-model --outputs y --rename y=scores
    assert_contains stderr 'serving_default takes x, flag, and gives scores'
    succeeds inspect served
    assert_contains stdout 'scores:0  f32[?,2] as "scores"'
    succeeds run served --feed 'x=[[1,-2]]' --feed flag=true
    assert_contains stdout '{1, 2}'
    succeeds served -o again
    assert_same served again
}

test_loader_fills_the_tables() {
    local outputs
    write_lookup
    for outputs in --once=false --outputs=id; do
        succeeds in.gtxt -o served --format=saved-model $outputs
        assert_contains stderr 'serving_default takes word, and gives id'
        assert_contains stderr 'since they have defaults: missing'
        assert_lacks stderr warning
        succeeds run served --feed 'word=["b","c"]'
        assert_contains stdout '{6, -1}'
    done
    succeeds in.gtxt -o served --format=saved-model --inputs word,missing
    assert_contains stderr 'takes word, missing,'
}

test_graph_that_could_not_serve_is_refused() {
    succeeds "$TESTDATA/containers/lookup" -o lookup.pb --freeze
    fails_with 3 "would need a value for 'asset_path_initializer'" lookup.pb -o served --format=saved-model
    printf '%s\n' 'v = VariableV2() dtype=f32 shape=[]' 'one = Const() value=f32[]{1}' 'set = Assign(v, one)' \
        'init = NoOp(^set)' 'y = Neg(v)' >in.gtxt
    fails_with 2 "nothing would give the variable 'v' a value" in.gtxt -o served --format=saved-model --outputs y
    fails_with 2 'would have no output' in.gtxt -o served --format=saved-model --outputs init
    assert_absent served
    succeeds in.gtxt -o served --format=saved-model --outputs y --keep init
    succeeds run served
    assert_contains stdout '{-1}'
}

test_checkpoint_becomes_a_saved_model() {
    succeeds "$TESTDATA/containers/checkpoint/model.ckpt.meta" -o served --format=saved-model --freeze --outputs y \
        --set is_training=false
    assert_contains stderr 'serving_default takes x, and gives y'
    succeeds run served --feed 'x=[2,3]'
    assert_contains stdout '{14, 4}'
}

test_folder_of_other_things_is_not_replaced() {
    write_branching_model
    mkdir served && touch served/notes
    fails_with 4 "it holds 'notes'" branch.gtxt -o served --format=saved-model
    assert_absent served/saved_model.pb
}
