# shellcheck shell=bash
# --weights and --tolerance.
# shellcheck source=lib.sh
. "$ROOT/tests/cli/lib.sh"

# write_layer [FACTOR]
write_layer() {
    printf '%s\n' 'x = Placeholder() dtype=f32 shape=[?,64]' "w = Const() value=$(matrix 64 64 "${1-1}")" \
        'y = MatMul(x, w)' >m.gtxt
}

# The output hardly depends on `faint`.
write_two_layers() {
    write_layer
    printf '%s\n' "faint = Const() value=$(matrix 64 64 1e-3)" 'little = MatMul(x, faint)' 'z = Add(y, little)' >>m.gtxt
}

assert_shrinks_below_percent() {
    (($(wc -c <"$2") * 100 < $(wc -c <"$1") * $3)) || fail "$2 is not below $3% of $1"
}

test_halves_take_half_the_room() {
    write_layer
    succeeds m.gtxt -o float.pb
    succeeds m.gtxt -o half.pb --weights=f16 --report=report.json
    assert_contains stderr 'weights: 1 tensor stored as f16, 16.0 KiB -> 8.0 KiB, 8.0 KiB saved'
    assert_contains stderr 'error of y: '
    assert_json report.json '.weights | [.type, .tensors, .bytes_saved, .trials, .errors.y > 0, .errors.y < 2e-3]' \
        '["f16",1,8192,6,true,true]'
    assert_shrinks_below_percent float.pb half.pb 53
    succeeds verify float.pb half.pb --tolerance=2e-3
    expect_status 1 "$GRAPHOPT" verify float.pb half.pb --tolerance=1e-6
}

test_each_channel_has_its_own_scale() {
    local along shape
    for along in column:64 row:64,1; do
        shape=${along#*:}
        write_layer "2 ^ (${along%:*} % 16 - 16)"
        succeeds m.gtxt -o bytes.gtxt --weights=int8
        assert_contains bytes.gtxt 'value=i8[64,64]'
        assert_contains bytes.gtxt "w/scale = Const() value=f32[$shape]"
        succeeds verify m.gtxt bytes.gtxt --tolerance=3e-2
    done
}

test_a_later_run_keeps_the_stored_weights() {
    write_layer
    local type options
    for type in f16 int8; do
        succeeds m.gtxt -o first.pb --weights=$type
        for options in -O2 -O3 --fold-quantized --weights=$type; do
            succeeds first.pb -o second.pb "$options"
            cmp first.pb second.pb
        done
    done
}

test_another_type_starts_from_floats() {
    write_layer
    succeeds m.gtxt -o half.pb --weights=f16
    succeeds half.pb -o bytes.gtxt --weights=int8
    assert_lacks bytes.gtxt f16
    succeeds bytes.gtxt -o float.gtxt --weights=f32
    assert_lacks float.gtxt Cast
    succeeds verify bytes.gtxt float.gtxt --tolerance=0
}

test_weights_are_stored_after_folding() {
    write_layer
    printf '%s\n' 'three = Const() value=f32[]{3}' 'z = Mul(y, three)' >>m.gtxt
    succeeds m.gtxt -o half.gtxt --weights=f16 --outputs=z
    assert_lacks half.gtxt ' Mul('
    succeeds verify m.gtxt half.gtxt --outputs=z --tolerance=2e-3
}

test_weights_in_functions_and_loops() {
    cat >m.gtxt <<EOF
versions { producer: 27 }
function goes_on(i: i32, n: i32, h: f32) -> (r: bool) {
  less = Less(i, n)
  return r = less
}
function step(i: i32, n: i32, h: f32) -> (a: i32, b: i32, c: f32) {
  one = Const() value=i32[]{1}
  next = Add(i, one)
  w = Const() value=$(matrix 64 64 0.1)
  product = MatMul(h, w)
  return a = next
  return b = n
  return c = product
}
x = Placeholder() dtype=f32 shape=[?,64]
n = Placeholder() dtype=i32 shape=[]
zero = Const() value=i32[]{0}
loop = While(zero, n, x) cond=&goes_on body=&step
y = Identity(loop:2)
EOF
    local level
    for level in -O0 -O2; do
        succeeds m.gtxt -o bytes.gtxt --weights=int8 --outputs=y $level
        assert_lacks bytes.gtxt 'value=f32[64,64]'
        succeeds verify m.gtxt bytes.gtxt --outputs=y --tolerance=5e-2
        succeeds bytes.gtxt -o again.gtxt --outputs=y $level
        assert_same bytes.gtxt again.gtxt
    done
}

test_small_and_unfit_tensors_stay() {
    local case
    for case in 'f16:1e6' 'f16:1e-7' 'int8:row == column ? 1e9 : 1'; do
        write_layer "${case#*:}"
        printf '%s\n' "small = Const() value=$(matrix 64 4)" 'z = MatMul(y, small)' >>m.gtxt
        succeeds m.gtxt -o out.gtxt --weights="${case%%:*}" --report=report.json
        assert_lacks out.gtxt Cast
        assert_json report.json '.weights | [.tensors, .out_of_range]' '[0,["w"]]'
    done
}

test_tolerance_spares_the_most_sensitive() {
    write_two_layers
    succeeds m.gtxt -o out.pb --weights=int8 --tolerance=0.5 --report=report.json
    assert_json report.json '.weights | [.tensors, .too_sensitive, .errors.z > 1e-3]' '[2,[],true]'
    succeeds m.gtxt -o out.pb --weights=int8 --tolerance=1e-4 --report=report.json --verify
    assert_contains stderr '1 left as float32, for --tolerance: w'
    assert_json report.json '.weights | [.tensors, .too_sensitive, .errors.z <= 1e-4]' '[1,["w"],true]'
    succeeds verify m.gtxt out.pb --tolerance=1e-4
    succeeds m.gtxt -o out.gtxt --weights=int8 --tolerance=0
    assert_lacks out.gtxt Cast
}

test_the_error_is_measured_on_the_feeds() {
    write_layer
    succeeds m.gtxt -o out.pb --weights=int8 --feed 'x=f32[1,64]{0}' --report=report.json
    assert_json report.json '.weights | [.trials, .errors.y == 0]' '[1,true]'
    fails_with 2 'has shape' m.gtxt -o bad.pb --weights=int8 --feed 'x=[1,2]'
    assert_absent bad.pb
}

test_an_integer_output_counts_changed_elements() {
    write_layer
    printf '%s\n' 'thousand = Const() value=f32[]{1000}' 'large = Mul(y, thousand)' 'z = Cast(large) DstT=i32' >>m.gtxt
    succeeds m.gtxt -o out.pb --weights=int8 --report=report.json
    assert_contains stderr 'of its elements'
    assert_json report.json '.weights.errors.z | . > 0.5 and . <= 1' true
}

test_a_model_that_cannot_be_run() {
    write_layer
    echo 'z = Mystery(y)' >>m.gtxt
    succeeds m.gtxt -o out.gtxt --weights=f16
    assert_contains stderr 'was not measured'
    assert_contains out.gtxt 'value=f16[64,64]'
    fails_with 6 'cannot measure' m.gtxt -o strict.pb --weights=f16 --tolerance=1e-2
    assert_absent strict.pb
}

test_weights_options() {
    write_layer
    echo '{"weights": "f16", "tolerance": 0.01}' >config.json
    succeeds m.gtxt -o out.gtxt --config=config.json
    assert_contains out.gtxt 'value=f16[64,64]'
    fails_with 2 'int8' m.gtxt -o bad.pb --weights=int4
    fails_with 1 'Cast' m.gtxt -o bad.pb --weights=f16 --forbid-ops=Cast
    succeeds "$TESTDATA/containers/functions" -o served --weights=f16
    assert_contains stderr 'add --freeze'
}
