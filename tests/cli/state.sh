# shellcheck shell=bash
# --state, restored tables and --fold-variables. scripts/make_containers.py says what the models compute.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

MODEL=$TESTDATA/containers/stateful
CHECKPOINT=$TESTDATA/containers/checkpoint/model.ckpt

test_refusal_names_both_modes() {
    fails_with 3 "cannot freeze the variable 'total'" "$MODEL" -o out.pb --freeze
    assert_contains stderr --state=keep
    assert_contains stderr --state=explicit
    assert_absent out.pb
}

test_kept_state_has_an_initializer() {
    succeeds "$MODEL" -o out.gtxt --state=keep --signature-names --verify --feed count=2 --report=report.json
    assert_contains stderr 'froze 1 variable'
    assert_json report.json '[.state, .initializers]' '[[{"variable":"total"}],["init_state"]]'
    succeeds run out.gtxt --keep init_state --outputs gained --feed 'x=[1,2]' --feed count=2
    assert_contains stdout '{6, 12}'
    succeeds out.gtxt -o again.gtxt --outputs gained
    assert_contains stderr '--keep would keep total/initialize'
}

test_kept_state_goes_into_a_checkpoint() {
    succeeds "$MODEL" -o out --state=keep
    assert_lacks stderr 'run once'
    succeeds out -o explicit.pb --state=explicit --signature-names
    succeeds run explicit.pb --feed 'x=[1,2]' --feed count=1 --outputs total_next
    assert_contains stdout '{4, 8}'
    succeeds run out --signature age --feed 'name=["bob"]'
    assert_contains stdout '{40}'
}

test_explicit_state_is_carried_through_a_loop() {
    local level
    for level in 0 2 3; do
        succeeds "$MODEL" -o out.gtxt -O$level --state=explicit --signature-names --rename total_next=sum --report=report.json
        assert_json report.json .state '[{"input":"total","output":"sum"}]'
        assert_lacks out.gtxt Variable'Op('
        succeeds run out.gtxt --feed 'x=[1,2]' --feed count=2 --outputs sum,gained
        assert_contains stdout 'sum = f32[2]{7, 14}'
        assert_contains stdout 'gained = f32[2]{6, 12}'
        succeeds run out.gtxt --feed 'x=[1,2]' --feed count=1 --feed 'total=[7,14]' --outputs sum
        assert_contains stdout '{10, 20}'
    done
}

test_explicit_state_in_a_saved_model() {
    succeeds "$MODEL" -o out --state=explicit
    assert_contains stderr 'takes count, x, total, and gives gained, total_next'
    assert_absent out/variables
    succeeds run out --signature initial_state
    assert_contains stdout '{1, 2}'
}

explicit_listing() {
    printf '%s\n' 'x = Placeholder() dtype=f32 shape=[]' 'gain = VariableV2() dtype=f32 shape=[]' "$@" >in.gtxt
}

test_read_sees_only_the_writes_before_it() {
    explicit_listing 'add = AssignAdd(gain, x)' 'early = Neg(gain)' 'late = Neg(gain, ^add)' 'twice = AssignAdd(add, x, ^late)'
    succeeds in.gtxt -o out.gtxt --state=explicit --checkpoint="$CHECKPOINT" --outputs early,late --keep twice
    succeeds run out.gtxt --feed x=10 --outputs early,late,gain_next
    assert_contains stdout 'early = f32[]{-3}'
    assert_contains stdout 'late = f32[]{-13}'
    assert_contains stdout 'gain_next = f32[]{23}'
}

test_write_that_cannot_be_followed_is_refused() {
    local options=(in.gtxt -o out.pb --state=explicit --checkpoint="$CHECKPOINT" --outputs y)
    explicit_listing 'p = Placeholder() dtype=bool' 's = Switch(x, p)' 'set = Assign(gain, s)' 'y = Merge(set, s:1)'
    fails_with 3 'writes it behind a Switch' "${options[@]}"
    explicit_listing 'y = Custom(gain)'
    fails_with 3 "'y' (Custom) takes its handle" "${options[@]}"
    printf '%s\n' 'v = VarHandleOp() dtype=f32 shape=[] shared_name="gain"' 'one = Const() value=f32[]{1}' \
        'add = AssignAddVariableOp(v, one)' 'y = ReadVariableOp(v, ^add) dtype=f16' >in.gtxt
    fails_with 3 'states another type' "${options[@]}"
    assert_absent out.pb
}

test_table_that_is_only_read_becomes_an_initialized_one() {
    succeeds "$MODEL" -o out.gtxt --freeze --signature age --signature-names --report=report.json
    assert_lacks out.gtxt '= MutableHashTable'
    succeeds run out.gtxt --keep "$(jq -r '.initializers[0]' report.json)" --feed 'name=["bob","eve"]' --outputs age
    assert_contains stdout '{40, -1}'
    succeeds "$MODEL" -o out --freeze --signature age --verify
}

test_table_that_is_written_needs_keep() {
    fails_with 3 '--state=keep leaves it mutable' "$MODEL" -o out.pb --freeze --signature forget
    fails_with 3 '--state=keep leaves it mutable' "$MODEL" -o out.pb --state=explicit --signature forget
    succeeds "$MODEL" -o out --state=keep --signature forget --verify
    succeeds run out --state=keep --feed 'name=["eve"]'
    assert_contains stdout '{3}'
}

write_layers() {
    cat >in.gtxt <<EOF
function step(h: f32) -> (out: f32) _noinline=true {
  inner = Const() value=$(matrix 64 64 0.5)
  product = MatMul(h, inner)
  return out = product
}
x = Placeholder() dtype=f32 shape=[?,64]
w = Const() value=$(matrix 64 64)
scale = Const() value=f32[]{3}
product = MatMul(x, w)
scaled = Mul(product, scale)
y = PartitionedCall(scaled) f=&step Tout=[f32]
EOF
}

test_large_constants_become_variables() {
    write_layers
    succeeds in.gtxt -o out --format=saved-model --fold-variables
    assert_contains stderr 'stored 2 constants as variables, 32.0 KiB'
    (($(wc -c <out/saved_model.pb) < 4096)) || fail 'the graph still holds the weights'
    succeeds verify in.gtxt out
    succeeds out -o again --fold-variables
    succeeds verify in.gtxt again
    cp -r out in_place
    succeeds in_place -o in_place --fold-variables
    assert_same again in_place
    fails_with 2 'only a SavedModel holds variables' in.gtxt -o out.pb --fold-variables
}
