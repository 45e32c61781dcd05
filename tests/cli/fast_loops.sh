# shellcheck shell=bash
# What is done to loops for the sake of speed, and the near misses of each rewrite.
# shellcheck source=rewrite_lib.sh
. "$ROOT/tests/cli/rewrite_lib.sh"

# loop_model WIDTH: standard input is a trip, from `row`, `h` and `c` to `item`, `new_h` and `new_c`. The rows are
# those of x, and y is the stacked items and the last states.
loop_model() {
    local parameters='i: i32, n: i32, rows: f32, h: f32, c: f32, list: variant'
    model <<EOF
function test($parameters) -> (more: bool) {
  less = Less(i, n)
  return more = less
}
function trip($parameters) -> (i2: i32, n2: i32, rows2: f32, h2: f32, c2: f32, list2: variant) {
  next = AddV2(i, <i32[]{1}>)
  row = Gather(rows, i)
$(cat)
  written = TensorListSetItem(list, i, item)
  return i2 = next
  return n2 = n
  return rows2 = rows
  return h2 = new_h
  return c2 = new_c
  return list2 = written
}
x = Placeholder() dtype=f32 shape=[?,2,4]
shape = Shape(x)
steps = Gather(shape, <i32[]{0}>)
empty = TensorListReserve(<i32[2]{2, $1}>, steps) element_dtype=f32
loop = While(<i32[]{0}>, steps, x, <2,3>, <2,3>, empty) body=&trip cond=&test
items = TensorListStack(loop:5, <i32[2]{2, $1}>) element_dtype=f32
states = AddV2(loop:3, loop:4)
total = Sum(states, <i32[2]{0, 1}>)
y = AddV2(items, total)
EOF
}

test_map_becomes_one_batch() {
    loop_model 3 <<'EOF'
  product = MatMul(row, <4,3>)
  item = Tanh(product)
  new_h = Identity(h)
  new_c = Identity(c)
EOF
    fires batch-output
    assert_lacks out.gtxt While
    succeeds run out.gtxt --outputs=y --feed 'x=f32[0,2,4]{}'
    assert_contains stdout 'f32[0,2,3]'
    fires batch-reduction 's/new_h = .*/new_h = AddV2(h, item)/'
    fires count-trips 's/^total = .*/total = Cast(loop) DstT=f32/'
    stays batch-reduction 's/new_h = .*/new_h = Sub(item, h)/'
    stays batch-output 's/Tanh\(product/AddV2(product, h/; s/new_h = .*/new_h = Tanh(item)/'
    stays batch-output 's/less = .*/square = Mul(i, i)\n  less = Less(square, n)/' 'cannot be counted'
    stays batch-output 's/SetItem\(list, i,/SetItem(list, half,/; s/^  next = .*/&\n  half = FloorDiv(i, <i32[]{2}>)/'
    stays batch-output 's/item = .*/noise = RandomUniform(<i32[2]{2, 3}>) dtype=f32 seed=1\n  item = Mul(product, noise)/'
    stays batch-output 's/item = .*/wide = Tile(product, <i32[2]{1, 20000}>)\n  item = Slice(wide, <i32[2]{0, 1}>, <i32[2]{2, 3}>)/' memory
}

test_lookup_that_only_the_condition_keeps_in_range() {
    loop_model 4 <<'EOF'
  item = Tanh(row)
  new_h = Mul(h, <f32[]{2}>)
  new_c = Identity(c)
EOF
    stays batch-output 's/less = .*/size = Max(h, <i32[2]{0, 1}>)\n  less = Less(size, <f32[]{0.6}>)/; s/, <2,3>, <2,3>,/, h0, <2,3>,/; s/^shape =/h0 = Placeholder() dtype=f32 shape=[2,3]\n&/' \
        'cannot be counted'
}

test_work_moves_ahead_of_a_recurrence_and_after_it() {
    loop_model 5 <<'EOF'
  input = MatMul(row, <4,3>)
  state = MatMul(h, <3,3>)
  sum = AddV2(input, state)
  new_h = Softsign(sum)
  item = MatMul(new_h, <3,5>)
  new_c = Identity(c)
EOF
    fires batch-ahead
    fires batch-after
    fires batch-ahead 's/row = Gather\(rows, i\)/left = Sub(n, next)\n  row = Gather(rows, left)/'
    stays batch-ahead 's/input = .*/mixed = ConcatV2(row, h, <i32[]{1}>)\n  bent = Tanh(mixed)\n  input = MatMul(bent, <7,3>)/'
    stays batch-after 's/new_c = .*/new_c = Slice(item, <i32[2]{0, 0}>, <i32[2]{2, 3}>)/'
}

test_lstm() {
    loop_model 3 <<'EOF'
  input = MatMul(row, <4,12>)
  state = MatMul(h, <3,12>)
  sum = AddV2(input, state)
  z = BiasAdd(sum, <12>)
  gates = Split(<i32[]{1}>, z) num_split=4
  enter = Sigmoid(gates:2)
  forget = Sigmoid(gates)
  candidate = Tanh(gates:3)
  leave = Sigmoid(gates:1)
  kept = Mul(forget, c)
  added = Mul(enter, candidate)
  new_c = AddV2(kept, added)
  squashed = Tanh(new_c)
  new_h = Mul(leave, squashed)
  item = Identity(new_h)
EOF
    fires lstm-sequence
    assert_lacks out.gtxt While
    succeeds run out.gtxt --outputs=y --feed 'x=f32[0,2,4]{}'
    fires lstm-cell 's/input = .*/mean = Mean(h, <i32[2]{0, 1}>)\n  fed = AddV2(row, mean)\n  input = MatMul(fed, <4,12>)/'
    local edit
    for edit in 's/squashed = Tanh/squashed = Softsign/' 's/forget = Sigmoid/forget = Tanh/' \
        's/Mul\(forget, c/Mul(forget, h/' 's/AddV2\(kept, added/Sub(kept, added/' 's/Identity\(new_h/Identity(forget/'; do
        stays lstm-sequence "$edit"
        assert_lacks out.gtxt LSTM
    done
}

test_gru() {
    loop_model 3 <<'EOF'
  both = ConcatV2(row, h, <i32[]{1}>)
  z = MatMul(both, <7,6>)
  open = Sigmoid(z)
  gates = Split(<i32[]{1}>, open) num_split=2
  reset = Mul(gates, h)
  mixed = ConcatV2(row, reset, <i32[]{1}>)
  raw = MatMul(mixed, <7,3>)
  candidate = Tanh(raw)
  kept = Mul(gates:1, h)
  rest = Sub(<f32[]{1}>, gates:1)
  added = Mul(rest, candidate)
  new_h = AddV2(kept, added)
  item = Identity(new_h)
  new_c = Identity(c)
EOF
    fires gru-cell
    stays gru-cell 's/candidate = Tanh/candidate = Softsign/'
    stays gru-cell 's/f32\[\]\{1\}/f32[]{2}/'
    stays gru-cell 's/rest = (.*)gates:1/rest = \1gates/'
}

test_list_of_one_item_and_twin_states() {
    loop_model 3 <<'EOF'
  input = MatMul(row, <4,3>)
  sum = Mul(input, h)
  new_h = Softsign(sum)
  item = Identity(new_h)
  new_c = Identity(c)
EOF
    local one_item='s/SetItem\(list, i/SetItem(list, <i32[]{0}>/; s/>, steps\)/>, <i32[]{1}>)/'
    fires last-item "$one_item; s/\?,2,4/5,2,4/"
    assert_lacks out.gtxt TensorList
    stays last-item "$one_item" # without trips the item is zeros, but the state is not
    stays last-item 's/SetItem\(list, i/SetItem(list, <i32[]{0}>/'
    fires twin-state 's/new_c = .*/new_c = Identity(new_h)/; s/<2,3>, <2,3>/<f32[2,3]{0.5}>, <f32[2,3]{0.5}>/'
    stays twin-state 's/new_c = .*/new_c = Identity(new_h)/'
}

# The loop multiplies by the square of a variable n times.
variable_model() {
    model <<'EOF'
function test(i: i32, n: i32, s: f32, v: resource) -> (more: bool) {
  less = Less(i, n)
  return more = less
}
function trip(i: i32, n: i32, s: f32, v: resource) -> (i2: i32, n2: i32, s2: f32, v2: resource) stateful {
  next = AddV2(i, <i32[]{1}>)
  read = ReadVariableOp(v) dtype=f32
  square = MatMul(read, read)
  product = MatMul(s, square)
  return i2 = next
  return n2 = n
  return s2 = product
  return v2 = v
}
w = VarHandleOp() dtype=f32 shape=[2,2] shared_name="w"
init = AssignVariableOp(w, <2,2>)
x = Placeholder() dtype=f32 shape=[2,2]
n = Placeholder() dtype=i32 shape=[]
loop = While(<i32[]{0}>, n, x, w) body=&trip cond=&test
y = Identity(loop:2)
EOF
}

test_variable_that_the_loop_only_reads_is_invariant() {
    variable_model
    fires hoist-guarded '' -O1 --keep=init
    succeeds run out.gtxt --outputs=y --feed n=0 --feed 'x=[[1,2],[3,4]]'
    stays hoist-guarded 's/  product = (.*)\)/  write = AssignAddVariableOp(v, s, ^square)\n  product = \1, ^write)/' '' -O1 --keep=init
    stays hoist-guarded 's/MatMul\(read, read/MatMul(read, s/' '' -O1 --keep=init
}

test_hoisted_read_follows_the_write_before_the_loop() {
    variable_model
    fires hoist-guarded 's/^loop = (.*) x,/write = AssignVariableOp(w, x)\nafter = Identity(x, ^write)\nloop = \1 after,/' -O1
}

test_variable_is_invariant_in_a_frame() {
    model <<'EOF'
w = VarHandleOp() dtype=f32 shape=[2,2] shared_name="w"
init = AssignVariableOp(w, <2,2>)
x = Placeholder() dtype=f32 shape=[2,2]
n = Placeholder() dtype=i32 shape=[]
handle = Enter(w) frame_name="f" is_constant=true
limit = Enter(n) frame_name="f" is_constant=true
one = Enter(<i32[]{1}>) frame_name="f" is_constant=true
i0 = Enter(<i32[]{0}>) frame_name="f"
s0 = Enter(x) frame_name="f"
i = Merge(i0, i2) T=i32
s = Merge(s0, s2) T=f32
less = Less(i, limit)
more = LoopCond(less)
si = Switch(i, more)
ss = Switch(s, more)
pivot = Identity(si:1)
next = AddV2(pivot, one)
read = ReadVariableOp(handle, ^pivot) dtype=f32
square = MatMul(read, read)
product = MatMul(ss:1, square)
i2 = NextIteration(next)
s2 = NextIteration(product)
y = Exit(ss)
EOF
    fires hoist-guarded '' -O1 --keep=init
    assert_contains out.gtxt square/hoisted
    succeeds run out.gtxt --outputs=y --feed n=0 --feed 'x=[[1,2],[3,4]]'
    stays hoist-guarded 's/^i2 = .*/write = AssignAddVariableOp(handle, product)\ni2 = NextIteration(next, ^write)/' '' -O1 --keep=init
    stays hoist-guarded 's/^i0 = (.*)\) /write = AssignVariableOp(w, x)\ni0 = \1, ^write) /' '' -O1
}
