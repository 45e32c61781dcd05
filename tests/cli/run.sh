# shellcheck shell=bash
# `run` executes a graph as TensorFlow does. The seeded random numbers here are TensorFlow's own.
. "$ROOT/tests/cli/lib.sh"

# model reads a listing from standard input into m.gtxt.
model() {
    { echo 'versions { producer: 1000 }' && cat; } >m.gtxt
}

# gives EXPECTED ARGUMENT...
gives() {
    succeeds run m.gtxt "${@:2}"
    assert_equal "$(<stdout)" "$1"
}

test_a_loop_makes_zero_one_or_many_trips() {
    cp "$TESTDATA/running_sum.gtxt" m.gtxt
    gives 'total = f32[]{0.5}' --feed steps=0 --feed start=0.5
    gives 'total = f32[]{1.5}' --feed steps=1 --feed start=0.5
    gives 'total = f32[]{5050}' --feed steps=100 --feed start=0
}

test_results_can_be_fed_back_as_npy_files() {
    cp "$TESTDATA/running_sum.gtxt" m.gtxt
    succeeds run m.gtxt --feed steps=3 --feed start=1 --out-dir out
    gives 'total = f32[]{13}' --feed steps=3 --feed start=out/total.npy
}

test_no_name_leads_out_of_the_folder_or_onto_another_file() {
    model <<'END'
"../a" = Const() value=i32[]{1}
b/c = Const() value=i32[]{2}
b_c = Const() value=i32[]{3}
END
    succeeds run m.gtxt --out-dir out
    assert_absent a.npy
    assert_equal "$(find out -type f | wc -l)" 3
}

test_feeds_that_do_not_fit_are_usage_errors() {
    cp "$TESTDATA/running_sum.gtxt" m.gtxt
    fails_with 2 "'start' needs a value" run m.gtxt --feed steps=1
    fails_with 2 "shape [2]" run m.gtxt --feed steps=1 --feed 'start=[1,2]'
    fails_with 2 "fed twice" run m.gtxt --feed steps=1 --feed steps:0=2
    fails_with 2 "steps" run m.gtxt --feed step=1
    fails_with 4 "absent.npy" run m.gtxt --feed steps=absent.npy
}

test_limits_end_a_run() {
    fails_with 6 "limit of 100 steps" run "$TESTDATA/running_sum.gtxt" --feed steps=1000 --feed start=0 --max-steps 100
    model <<'END'
size = Const() value=i32[]{2000000000}
array = TensorArrayV3(size) dtype=f32
END
    fails_with 6 "more memory" run m.gtxt --outputs=array:1
}

test_endless_recursion_is_declined() {
    model <<'END'
function again(x: i32) -> (y: i32) {
  inner = again(x)
  return y = inner
}
zero = Const() value=i32[]{0}
call = again(zero)
END
    fails_with 6 "calls nest" run m.gtxt
}

test_an_op_that_cannot_be_evaluated_is_named_only_if_it_is_live() {
    model <<'END'
p = Placeholder() dtype=bool shape=[]
branch = Switch(p, p)
odd = Mystery(branch:1)
y = Merge(branch, odd) T=bool
END
    fails_with 6 "'odd' (Mystery)" run m.gtxt --feed p=true
    gives 'y = bool[]{false}' --feed p=false
}

test_dead_tokens() {
    model <<'END'
p = Placeholder() dtype=bool shape=[]
branch = Switch(p, p)
pivot = Identity(branch:1)
dead = Const(^pivot) value=i32[]{1}
trigger = ControlTrigger(^dead)
revived = Const(^trigger) value=i32[]{2}
merged = Merge(dead, revived, ^dead)
END
    gives $'merged = i32[]{2}\nmerged:1 = i32[]{1}' --feed p=false --outputs='merged,merged:1,^dead'
    fails_with 3 "branch not taken" run m.gtxt --feed p=false --outputs=dead
    gives 'dead = i32[]{7}' --feed p=false --feed dead=7 --outputs=dead
}

test_edges_between_frames_are_refused() {
    fails_with 3 "inside a loop" run "$TESTDATA/running_sum.gtxt" --feed steps=1 --feed start=0 --outputs=loop/add
}

test_a_ref_read_shares_the_buffer_and_a_resource_read_does_not() {
    model <<'END'
one = Const() value=f32[]{1}
ref = VariableV2() dtype=f32 shape=[]
handle = VarHandleOp() dtype=f32 shape=[]
set_ref = Assign(ref, one)
set_handle = AssignVariableOp(handle, one)
shared = Identity(ref)
copied = Snapshot(ref)
read = ReadVariableOp(handle) dtype=f32
add_ref = AssignAdd(ref, one, ^shared, ^copied)
add_handle = AssignAddVariableOp(handle, one, ^read)
all = Pack(shared, copied, read, ^add_ref, ^add_handle)
END
    gives 'all = f32[3]{2, 1, 1}' --keep=set_ref,set_handle --outputs=all
    fails_with 3 "has no value" run m.gtxt --outputs=all
}

test_sparse_updates_of_a_variable() {
    model <<'END'
table = VarHandleOp() dtype=i32 shape=[3]
start = Const() value=i32[3]{10, 20, 30}
init = AssignVariableOp(table, start)
indices = Const() value=i32[2]{2, 2}
add = ResourceScatterAdd(table, indices, indices)
found = ResourceGather(table, indices, ^add) dtype=i32
END
    gives 'found = i32[2]{34, 34}' --keep=init --outputs=found
}

test_tensor_arrays_and_their_gradients() {
    model <<'END'
two = Const() value=i32[]{2}
one = Const() value=i32[]{1}
both = Const() value=i32[2]{0, 1}
row = Const() value=f32[2]{1, 2}
array = TensorArrayV3(two) dtype=f32 element_shape=[2]
written = TensorArrayWriteV3(array, one, row, array:1)
gradient = TensorArrayGradV3(array, written) source="g"
first = TensorArrayWriteV3(gradient, one, row, gradient:1)
second = TensorArrayWriteV3(gradient, one, row, first)
summed = TensorArrayGatherV3(gradient, both, second) dtype=f32
twice = TensorArrayWriteV3(array, one, row, written)
read = TensorArrayReadV3(array, one, written) dtype=f32
cleared = TensorArrayReadV3(array, one, written, ^read) dtype=f32
END
    gives 'summed = f32[2,2]{0, 0, 2, 4}' --outputs=summed
    fails_with 3 "written or read before" run m.gtxt --outputs=twice
    fails_with 3 "cleared" run m.gtxt --outputs=cleared
}

test_a_list_that_is_shared_is_not_changed() {
    model <<'END'
unknown = Const() value=i32[]{-1}
two = Const() value=i32[]{2}
zero = Const() value=i32[]{0}
empty = TensorListReserve(unknown, two) element_dtype=i32
first = TensorListSetItem(empty, zero, two)
second = TensorListSetItem(first, zero, unknown)
old = TensorListStack(first, unknown, ^second) element_dtype=i32
new = TensorListStack(second, unknown) element_dtype=i32
END
    gives $'old = i32[2]{2, 0}\nnew = i32[2]{-1, 0}' --outputs=old,new
}

test_a_table_needs_its_initializer() {
    model <<'END'
table = HashTableV2() key_dtype=string value_dtype=i64
keys = Const() value=string[2]{"a", "b"}
values = Const() value=i64[2]{1, 2}
init = LookupTableImportV2(table, keys, values)
words = Placeholder() dtype=string shape=[?]
missing = Const() value=i64[]{-1}
ids = LookupTableFindV2(table, words, missing)
END
    gives 'ids = i64[3]{2, -1, 1}' --keep=init --outputs=ids --feed 'words=["b","z","a"]'
    fails_with 3 "not initialized" run m.gtxt --outputs=ids --feed 'words=["b"]'
}

test_only_a_partitioned_call_skips_effects_that_no_result_needs() {
    model <<'END'
function checked(x: bool) -> (y: bool) stateful {
  check = Assert(x, x)
  return y = x
}
no = Const() value=bool[]{false}
direct = checked(no)
partitioned = StatefulPartitionedCall(no) Tout=[bool] f=&checked
END
    gives 'partitioned = bool[]{false}' --outputs=partitioned
    fails_with 3 "in function 'checked': node 'check' (Assert)" run m.gtxt --outputs=direct
}

test_seeded_random_ops_go_on_from_run_to_run() {
    model <<'END'
shape = Const() value=i32[1]{3}
low = Const() value=i32[]{0}
high = Const() value=i32[]{1000}
draws = RandomUniformInt(shape, low, high) seed=1 seed2=2
END
    gives 'draws = i32[3]{999, 915, 302}' --outputs=draws
    gives 'draws = i32[3]{567, 859, 34}' --outputs=draws --keep=draws
}
