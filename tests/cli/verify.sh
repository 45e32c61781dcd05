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
    fails_with 6 "--shape x=" verify a.gtxt b.gtxt --outputs=y
    succeeds verify a.gtxt b.gtxt --outputs=y --shape x=2,3
    fails_with 6 "(Mystery)" verify a.gtxt b.gtxt --outputs=odd --shape x=2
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
    fails_with 6 "(Mystery)" a.gtxt -o whole.pb --verify
    assert_absent whole.pb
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
