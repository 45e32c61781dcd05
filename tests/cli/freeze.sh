# shellcheck shell=bash
# --freeze. scripts/make_containers.py makes the models and says what they compute.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

MODELS=$TESTDATA/containers
CHECKPOINT=$MODELS/checkpoint/model.ckpt

# Freezes the listing on standard input with the bundled checkpoint, and nothing more.
freeze_listing() {
    cat >in.gtxt
    succeeds in.gtxt -o out.gtxt -O0 --freeze --checkpoint="$CHECKPOINT" "$@"
    succeeds check out.gtxt
}

refuses_listing() {
    cat >in.gtxt
    fails_with 3 "$1" in.gtxt -o out.pb --freeze --checkpoint="$CHECKPOINT" --outputs=y
    assert_absent out.pb
}

test_resource_variables_through_calls_loops_and_branches() {
    local level
    for level in 0 2; do
        succeeds "$MODELS/functions" -o out.gtxt --freeze -O$level
        assert_contains stderr 'froze 3 variables'
        assert_lacks out.gtxt ': resource'
        assert_lacks out.gtxt VarHandleOp
        succeeds run out.gtxt --outputs=StatefulPartitionedCall --feed 'serving_default_x=[1,2]' --feed serving_default_count=2
        assert_contains stdout '{115, 239}'
        succeeds run out.gtxt --outputs=StatefulPartitionedCall --feed 'serving_default_x=[1,2]' --feed serving_default_count=1
        assert_contains stdout '{131, 245}'
    done
}

test_ref_variables_by_their_saved_keys_from_both_shards() {
    succeeds "$CHECKPOINT.meta" -o out.gtxt --freeze --outputs=y,label_list,unmasked --set is_training=false --verify
    assert_lacks out.gtxt save/
    succeeds run out.gtxt --outputs=y,label_list,unmasked --feed 'x=[2,4]'
    assert_contains stdout 'y = f32[2]{14, 13}'
    assert_contains stdout '{"no", "", "yes"}'
    assert_contains stdout '{false, true}'
}

test_written_variable_is_named_with_its_writer() {
    fails_with 3 "the variable 'mean': 'cond/update' (Assign) writes it" "$CHECKPOINT.meta" -o out.pb --freeze --outputs=y
    fails_with 3 "the variable 'scale'" "$MODELS/functions" -o out.pb --freeze --signature=train
    assert_contains stderr '(AssignAddVariableOp)'
    assert_absent out.pb
}

test_frozen_saved_model_has_no_variables() {
    succeeds "$MODELS/lookup" -o out --freeze
    assert_absent out/variables
    assert_same "$MODELS/lookup/assets" out/assets
    succeeds inspect out
    assert_contains stdout 'variables 0'
    assert_contains stdout 'Signature color'
    succeeds "$MODELS/functions" -o serving --freeze --signature=serving_default
    succeeds inspect serving
    assert_lacks stdout 'Signature train'
}

test_graph_without_a_saver_goes_by_names_and_joins_slices() {
    freeze_listing --outputs=rows,size,ready <<'EOF'
handle = VarHandleOp() dtype=f32 shape=[140,2] shared_name="table"
at = Const() value=i32[2]{69, 71}
rows = ResourceGather(handle, at) dtype=f32
size = VariableShape(handle)
ready = VarIsInitializedOp(handle)
EOF
    succeeds run out.gtxt --outputs=rows,size,ready
    assert_contains stdout '{69, -69, 1, -1}'
    assert_contains stdout '{140, 2}'
    assert_contains stdout 'bool[]{true}'
}

test_restore_op_may_ask_for_a_slice_across_the_saved_ones() {
    freeze_listing --outputs=y <<'EOF'
v = VariableV2() dtype=f32 shape=[3,1]
file = Placeholder() dtype=string
key = Const() value=string[1]{"table"}
slice = Const() value=string[1]{"140 2 69,3:1,1"}
saved = RestoreV2(file, key, slice) dtypes=[f32]
restore = Assign(v, saved)
y = Identity(v)
EOF
    succeeds run out.gtxt --outputs=y
    assert_contains stdout 'f32[3,1]{-69, 0, -1}'
}

test_handles_and_refs_through_switches() {
    freeze_listing --outputs=y <<'EOF'
p = Placeholder() dtype=bool
gain = VariableV2() dtype=f32 shape=[]
by_ref = RefSwitch(gain, p)
handle = VarHandleOp() dtype=f32 shape=[] shared_name="gain"
by_handle = Switch(handle, p)
read = ReadVariableOp(by_handle:1) dtype=f32
negated = Neg(by_ref)
y = Merge(negated, read)
EOF
    succeeds run out.gtxt --outputs=y --feed p=false
    assert_contains stdout '{-3}'
    succeeds run out.gtxt --outputs=y --feed p=true
    assert_contains stdout '{3}'
}

test_function_is_copied_for_each_type_of_variable() {
    freeze_listing --outputs=a,b <<'EOF'
function size_of(v: resource) -> (size: i32) stateful {
  shape = VariableShape(v)
  return size = shape
}
labels = VarHandleOp() dtype=string shape=[3] shared_name="labels"
mask = VarHandleOp() dtype=bool shape=[2] shared_name="mask"
a = size_of(labels)
b = StatefulPartitionedCall(mask) Tout=[i32] f=&size_of
EOF
    succeeds run out.gtxt --outputs=a,b
    assert_contains stdout 'a = i32[1]{3}'
    assert_contains stdout 'b = i32[1]{2}'
}

test_unknown_op_may_write() {
    refuses_listing "'y' (Custom) takes its handle, and may write it" <<'EOF'
gain = VarHandleOp() dtype=f32 shape=[] shared_name="gain"
y = Custom(gain)
EOF
}

test_write_through_another_handle_counts() {
    refuses_listing "'write' (AssignVariableOp) writes it" <<'EOF'
gain = VarHandleOp() dtype=f32 shape=[] shared_name="gain"
alias = VarHandleOp() dtype=f32 shape=[] shared_name="gain"
x = Placeholder() dtype=f32
write = AssignVariableOp(alias, x)
y = ReadVariableOp(gain, ^write) dtype=f32
EOF
}

test_restored_table_is_not_left_empty() {
    refuses_listing 'keys or values of another type' <<'EOF'
words = MutableHashTableV2() key_dtype=string value_dtype=i64 shared_name="words"
file = Placeholder() dtype=string
keys = Const() value=string[2]{"labels", "gain"}
slices = Const() value=string[2]{""}
saved = RestoreV2(file, keys, slices) dtypes=[string,f32]
restore = LookupTableImportV2(words, saved, saved:1)
y = LookupTableSizeV2(words)
EOF
}

test_checkpoint_must_fit_the_variable() {
    refuses_listing 'it is f32[4], but the checkpoint holds f32[]' <<<$'gain = VariableV2() dtype=f32 shape=[4]\ny = Neg(gain)'
    refuses_listing "'bias': it is not in" <<<$'bias = VariableV2() dtype=f32 shape=[4]\ny = Neg(bias)'
}

test_faults_of_the_checkpoint_are_named() {
    local freeze=(copy/model.ckpt.meta -o out.pb --freeze --outputs=y --set is_training=false)
    local shard=copy/model.ckpt.data-00001-of-00002
    cp -R "$MODELS/checkpoint" copy
    printf 1234 >$shard
    fails_with 3 "its data in $shard fails its checksum" "${freeze[@]}"
    printf 12 >$shard
    fails_with 3 "the shard $shard is cut off" "${freeze[@]}"
    echo 'version https://git-lfs.github.com/spec/v1' >$shard
    fails_with 3 'Git LFS pointer' "${freeze[@]}"
    rm $shard
    fails_with 4 "the shard $shard is missing" "${freeze[@]}"
    printf x | dd of=copy/model.ckpt.index bs=1 seek=20 conv=notrunc status=none
    fails_with 3 'the index is damaged' "${freeze[@]}"
    rm copy/model.ckpt.index
    fails_with 2 '--checkpoint PREFIX' "${freeze[@]}"
    succeeds "${freeze[@]}" --checkpoint="$CHECKPOINT.index"
    fails_with 2 'needs --freeze' copy/model.ckpt.meta -o out.pb --checkpoint="$CHECKPOINT"
}

# A listing in which `y` is given, and a seed advances on every run.
seed_listing() {
    cat <<EOF
gain = VariableV2() dtype=f32 shape=[]
seed = VarHandleOp() dtype=f32 shape=[] shared_name="seed_generator/seed_generator_state"
old = ReadVariableOp(seed) dtype=f32
new = Square(old)
advance = AssignVariableOp(seed, new)
y = $1
EOF
}

test_seed_that_nothing_uses_may_be_written() {
    seed_listing 'Neg(gain, ^advance)' | freeze_listing --outputs=y
    assert_lacks out.gtxt seed_generator
    seed_listing 'Add(gain, new, ^advance)' | refuses_listing "'advance' (AssignVariableOp) writes it"
}

test_asset_path_cannot_be_frozen_into_a_container() {
    cat >model.pbtxt <<'EOF'
graph_def {
  node { name: "path" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
  node { name: "held" op: "VarHandleOp" attr { key: "dtype" value { type: DT_STRING } } attr { key: "shape" value { shape {} } } }
  node { name: "init" op: "AssignVariableOp" input: ["held", "path"] attr { key: "dtype" value { type: DT_STRING } } }
  node { name: "y" op: "ReadVariableOp" input: "held" attr { key: "dtype" value { type: DT_STRING } } }
}
collection_def { key: "saved_model_main_op" value { node_list { value: "init" } } }
signature_def { key: "serving_default" value { outputs { key: "y" value { name: "y:0" } } } }
asset_file_def { tensor_info { name: "path:0" } filename: "notes.txt" }
EOF
    fails_with 3 "a signature reads the asset 'notes.txt'" model.pbtxt -o out.meta --freeze
    succeeds model.pbtxt -o out.gtxt --freeze
    assert_contains stderr 'feed path:0 the path of assets/notes.txt'
    assert_contains out.gtxt 'y = Identity(path)'
}
