# shellcheck shell=bash
# `verify` finds differences, with feeds that fit their use, and never passes what it did not run.
. "$ROOT/tests/cli/lib.sh"

# pair SED_SCRIPT reads a listing from standard input into a.gtxt, and edits it into b.gtxt.
pair() {
    { echo 'versions { producer: 1000 }' && cat; } >a.gtxt
    sed "$1" a.gtxt >b.gtxt
}

test_an_optimized_model_agrees() {
    local options=(--outputs=scores --set is_training=false)
    succeeds "$TESTDATA/classifier.pb" -o small.pb "${options[@]}"
    succeeds verify "$TESTDATA/classifier.pb" small.pb "${options[@]}"
    assert_contains stdout "scores: agrees"
}

test_the_first_node_that_diverges_is_named_even_inside_a_loop() {
    sed 's|loop/add = AddV2|loop/add = Sub|' "$TESTDATA/running_sum.gtxt" >b.gtxt
    fails_with 1 "diverges is 'loop/add' (Sub)" verify "$TESTDATA/running_sum.gtxt" b.gtxt
    assert_contains stdout "total: DIFFERS"
}

test_a_difference_that_is_made_good_is_not_blamed() {
    pair 's/{2}/{4}/; s/{0.5}/{0.25}/; s/Neg/Abs/' <<'END'
x = Placeholder() dtype=f32 shape=[4]
up = Const() value=f32[]{2}
down = Const() value=f32[]{0.5}
scaled = Mul(x, up)
restored = Mul(scaled, down)
y = Neg(restored)
END
    fails_with 1 "diverges is 'y'" verify a.gtxt b.gtxt
}

test_both_values_of_a_flag_and_zero_trips_are_tried() {
    pair 's/{1}/{3}/' <<'END'
flag = Placeholder() dtype=bool shape=[]
one = Const() value=f32[]{1}
two = Const() value=f32[]{2}
y = Select(flag, one, two)
END
    fails_with 1 "'y' differs" verify a.gtxt b.gtxt --trials 2
    succeeds verify a.gtxt b.gtxt --feed flag=false
    sed 's|^total = .*|exit = Exit(loop/switch_sum)\nran = Greater(steps, zero)\nnegated = Neg(exit)\ntotal = Select(ran, exit, negated)|' \
        "$TESTDATA/running_sum.gtxt" >b.gtxt
    fails_with 1 "'total' differs" verify "$TESTDATA/running_sum.gtxt" b.gtxt --trials 2
}

test_indices_cover_their_range_and_divisors_are_not_zero() {
    pair 's/7, 8}/7, 9}/' <<'END'
ids = Placeholder() dtype=i32 shape=[64]
divisor = Placeholder() dtype=i32 shape=[64]
table = Const() value=i32[8]{1, 2, 3, 4, 5, 6, 7, 8}
found = Gather(table, ids)
y = FloorDiv(found, divisor)
END
    succeeds verify a.gtxt a.gtxt
    assert_contains stdout "in 6 trials"
    fails_with 1 "diverges is 'table'" verify a.gtxt b.gtxt
}

test_a_sum_starts_from_zero_in_the_first_trial() {
    sed 's|^start = .*|start = Const() value=f32[]{0}|' "$TESTDATA/running_sum.gtxt" |
        sed 's/\bstart\b/origin/' >b.gtxt
    succeeds verify "$TESTDATA/running_sum.gtxt" b.gtxt --trials 1
    fails_with 1 "'total' differs" verify "$TESTDATA/running_sum.gtxt" b.gtxt --trials 2
}

test_tolerance() {
    pair 's/{1}/{1.00001}/' <<'END'
x = Placeholder() dtype=f32 shape=[4]
scale = Const() value=f32[]{1}
y = Mul(x, scale)
END
    succeeds verify a.gtxt b.gtxt
    fails_with 1 "'y' differs" verify a.gtxt b.gtxt --tolerance 0
}

test_variables_start_alike_and_their_updates_are_compared() {
    pair 's/AssignAdd/AssignSub/' <<'END'
x = Placeholder() dtype=f32 shape=[2]
w = VariableV2() dtype=f32 shape=[2]
update = AssignAdd(w, x)
train = NoOp(^update)
END
    succeeds verify a.gtxt a.gtxt
    fails_with 1 "the variable 'w' differs" verify a.gtxt b.gtxt
}

test_a_missing_output_or_a_new_failure_is_a_difference() {
    pair 's/^y =/z =/' <<'END'
x = Placeholder() dtype=f32 shape=[2]
y = Identity(x)
END
    fails_with 1 "'y' is missing" verify a.gtxt b.gtxt
    sed 's/Identity(x)/EnsureShape(x) shape=[3]/' a.gtxt >b.gtxt
    fails_with 1 "only the second model fails" verify a.gtxt b.gtxt
}

test_what_was_not_evaluated_never_passes() {
    pair '' <<'END'
x = Placeholder() dtype=f32 shape=?
y = Relu(x)
odd = Mystery(y)
refused = EnsureShape(y) shape=[77]
no = Const() value=bool[]{false}
branch = Switch(y, no)
END
    succeeds verify a.gtxt b.gtxt --outputs=y --shape x=2,3
    sed 's/Mystery/Relu/' a.gtxt >plain.gtxt
    fails_with 6 "(Mystery)" verify a.gtxt plain.gtxt --outputs=odd --shape x=2
    fails_with 6 "(Mystery)" verify plain.gtxt a.gtxt --outputs=odd --shape x=2
    fails_with 6 "memory" verify a.gtxt b.gtxt --outputs=y --shape x=1000 --max-memory=1000
    fails_with 6 "fails on all the feeds" verify a.gtxt b.gtxt --outputs=refused --shape x=2
    fails_with 6 "no trial took the branch" verify a.gtxt b.gtxt --outputs=branch:1 --shape x=2
}

test_the_option_follows_set_and_cut() {
    succeeds "$TESTDATA/classifier.pb" -o small.pb --outputs=scores --set is_training=false --verify
    assert_contains stderr "scores: agrees"
    pair '' <<'END'
name = Placeholder() dtype=string shape=[]
decoded = Mystery(name)
image = Identity(decoded) T=f32
y = Relu(image)
END
    succeeds a.gtxt -o cut.pb --inputs=image --cut --shape image=2,2 --verify
    assert_lacks stderr Mystery
    assert_lacks stderr "not the edits"
}

test_anonymous_variables_are_not_taken_for_one() {
    pair '' <<'END'
x = Placeholder() dtype=f32 shape=[2]
a = VarHandleOp() dtype=f32 shape=[2] shared_name="cd2c89b7-88b7-44c8-ad83-06c2a9158347"
b = VarHandleOp() dtype=f32 shape=[2] shared_name="cd2c89b7-88b7-44c8-ad83-06c2a9158347"
negated = Neg(x)
write_a = AssignVariableOp(a, x)
write_b = AssignVariableOp(b, negated)
y = ReadVariableOp(a, ^write_a, ^write_b) dtype=f32
END
    succeeds verify a.gtxt b.gtxt --outputs=y
}

test_an_op_without_a_kernel_gets_the_same_made_up_outputs() {
    pair 's/Relu/Abs/' <<'END'
x = Placeholder() dtype=f32 shape=[2,3]
before = Tanh(x)
odd = Mystery(before) mode=1
w = Const() value=f32[5,2]{1, 2, 3}
product = MatMul(odd, w) T=f32
shifted = Sub(odd:1, product) T=f32
y = Relu(shifted)
END
    succeeds a.gtxt -o out.pb --verify
    assert_contains stderr "made-up outputs: Mystery"
    fails_with 1 "diverges is 'y'" verify a.gtxt b.gtxt
    sed 's/Tanh/Sigmoid/' a.gtxt >b.gtxt
    fails_with 1 "(Mystery): it gets other inputs" verify a.gtxt b.gtxt
    sed 's/mode=1/mode=2/' a.gtxt >b.gtxt
    fails_with 6 "(Mystery)" verify a.gtxt b.gtxt
}

test_a_dropped_effect_of_an_unknown_op_does_not_pass() {
    pair 's/, ^log//' <<'END'
x = Placeholder() dtype=f32 shape=[2]
log = Mystery(x)
y = Neg(x, ^log)
END
    fails_with 6 "does not run the same op" verify a.gtxt b.gtxt --outputs=y
}

test_an_unknown_rank_is_guessed() {
    pair 's/{1, 2, 3}/{1, 2, 4}/' <<'END'
x = Placeholder() dtype=f32 shape=?
keep = Placeholder() dtype=f32 shape=?
sizes = Const() value=i32[4]{-1, 7, 7, 2}
image = Reshape(x, sizes)
w = Const() value=f32[3,3,2,5]{1, 2, 3}
c = Conv2D(image, w) padding="VALID" strides=[1,1,1,1]
y = RealDiv(c, keep)
END
    succeeds verify a.gtxt a.gtxt
    assert_contains stdout "guessed the shape"
    fails_with 1 "diverges is 'w'" verify a.gtxt b.gtxt
}

test_a_near_tie_is_no_difference_but_a_wrong_weight_is() {
    pair 's/{1, 1.0000001, 0.5}/{1.0000002, 1, 0.5}/' <<'END'
x = Placeholder() dtype=f32 shape=[]
w = Const() value=f32[3]{1, 1.0000001, 0.5}
size = Exp(x)
scores = Mul(size, w)
one = Const() value=i32[]{1}
best = TopKV2(scores, one)
boxes = Const() value=f32[3]{10, 20, 30}
y = Gather(boxes, best:1)
END
    succeeds verify a.gtxt b.gtxt --outputs=y
    assert_contains stdout "near ties, the first at 'best' (TopKV2)"
    fails_with 1 "'y' differs" verify a.gtxt b.gtxt --outputs=y --tolerance=0
    sed 's/{1, 1.0000001/{1.001, 1.0000001/' a.gtxt >b.gtxt
    fails_with 1 "diverges is 'w'" verify a.gtxt b.gtxt --outputs=y
}

test_rounding_that_the_first_model_magnifies_is_no_difference() {
    pair 's/^y = .*/y = Identity(x)/' <<'END'
x = Placeholder() dtype=f32 shape=[8]
large = Const() value=f32[]{100000}
sum = AddV2(x, large)
y = Sub(sum, large)
END
    succeeds verify a.gtxt b.gtxt
    assert_contains stdout "rounding moves the first model as far"
    fails_with 1 "'y' differs" verify a.gtxt b.gtxt --tolerance=1e-4
}

test_a_new_nan_counts_although_the_next_kernel_declines_it() {
    pair 's/Abs(/Sqrt(/' <<'END'
x = Placeholder() dtype=f32 shape=[1,2,2,1]
two = Const() value=f32[]{2}
below = Sub(x, two)
size = Abs(below)
y = MaxPool(size) ksize=[1,2,2,1] padding="VALID" strides=[1,1,1,1]
END
    fails_with 1 "'y' differs" verify a.gtxt b.gtxt
}

test_special_values_are_tried() {
    pair 's/^y = .*/y = GreaterEqual(x, zero)/' <<'END'
x = Placeholder() dtype=f32 shape=[3]
zero = Const() value=f32[]{0}
below = Less(x, zero)
y = LogicalNot(below)
END
    fails_with 1 "on feeds with NaN" verify a.gtxt b.gtxt
    sed 's/^y = .*/y = AddV2(x, zero)/' a.gtxt >sum.gtxt
    sed 's/^y = .*/y = Identity(x)/' a.gtxt >b.gtxt
    succeeds verify sum.gtxt b.gtxt --outputs=y
    fails_with 1 "-0 or denormals" verify sum.gtxt b.gtxt --outputs=y --tolerance=0

    pair 's/^y = .*/y = LessEqual(n, n)/' <<'END'
n = Placeholder() dtype=i32 shape=[]
one = Const() value=i32[]{1}
next = AddV2(n, one)
y = Less(n, next)
END
    fails_with 1 "integer limits" verify a.gtxt b.gtxt

    pair 's/Mean/Max/' <<'END'
x = Placeholder() dtype=f32 shape=[?]
ones = OnesLike(x)
axis = Const() value=i32[]{0}
y = Mean(ones, axis)
END
    fails_with 1 "sizes of zero" verify a.gtxt b.gtxt
}

test_examples_are_made_to_fit_their_parser() {
    pair 's/{1, 2, 3}/{1, 2, 4}/' <<'END'
records = Placeholder() dtype=string shape=[?]
none = Const() value=string[0]{}
sparse = Const() value=string[1]{"colour"}
dense = Const() value=string[1]{"size"}
required = Const() value=f32[0]{}
parsed = ParseExampleV2(records, none, sparse, dense, none, required) Tdense=[f32] dense_shapes=[[2]] num_sparse=1 ragged_split_types=[] ragged_value_types=[] sparse_types=[string]
table = HashTableV2() key_dtype=string shared_name="colours" value_dtype=i64
keys = Const() value=string[3]{"red", "green", "blue"}
ids = Const() value=i64[3]{1, 2, 3}
fill = LookupTableImportV2(table, keys, ids)
unknown = Const() value=i64[]{0}
y = LookupTableFindV2(table, parsed:1, unknown)
END
    succeeds verify a.gtxt a.gtxt --outputs=y,parsed:3 --keep=fill
    assert_contains stdout "parsed:3: agrees, largest difference 0 in 6 trials"
    assert_lacks stdout made-up
    fails_with 1 "'y' differs" verify a.gtxt b.gtxt --outputs=y --keep=fill
}

test_tables_are_filled_from_assets_and_from_no_other_file() {
    succeeds "$TESTDATA/containers/lookup" -o out --verify
    assert_lacks stderr made-up
    printf 'red\t7\r\ngreen\t8\n' >words.txt
    pair '' <<'END'
path = Const() value=string[]{"words.txt"}
table = HashTableV2() key_dtype=string shared_name="words" value_dtype=i64
fill = InitializeTableFromTextFileV2(table, path) key_index=0 value_index=1
words = Const() value=string[3]{"green", "red", "blue"}
unknown = Const() value=i64[]{-1}
y = LookupTableFindV2(table, words, unknown)
END
    fails_with 6 "no asset of the model" run a.gtxt --outputs=y --keep=fill
    succeeds run a.gtxt --outputs=y --keep=fill --feed path=words.txt
    assert_contains stdout "{8, 7, -1}"
}

test_freezing_and_renaming_are_checked_against_the_model_as_it_was_read() {
    local model
    for model in lookup functions; do
        succeeds "$TESTDATA/containers/$model" -o frozen.pb --freeze --signature-names --verify
        assert_contains stderr agrees
        assert_lacks stderr "not the edits"
    done
    succeeds "$TESTDATA/containers/checkpoint/model.ckpt.meta" -o frozen.pb --freeze --outputs=y --set is_training=false \
        --rename y=z --verify
    assert_contains stderr "z: agrees"
    assert_lacks stderr "not the edits"
}
