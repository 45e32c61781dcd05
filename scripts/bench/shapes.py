"""Writes a graph of a named shape and size as a graphopt listing: shapes.py SHAPE N > g.gtxt

`shapes.py --list` names the shapes. Each function yields lines, and the text grows linearly with N.
Every graph has the input x; the outputs are the nodes that nothing consumes.
"""

import sys
from collections.abc import Callable, Iterable, Iterator

Lines = Iterator[str]
Shape = Callable[[int], Lines]

SHAPES: dict[str, Shape] = {}
X = "x = Placeholder() dtype=f32 shape=[4]"
P = "p = Placeholder() dtype=bool shape=[]"
TRIPS = "n = Placeholder() dtype=i32 shape=[]"


def shape(f: Shape) -> Shape:
    SHAPES[f.__name__] = f
    return f


def const(name: str, value: str, after: str = "") -> str:
    return f"{name} = Const({'^' + after if after else ''}) value={value}"


def names(prefix: str, n: int) -> str:
    return ", ".join(f"{prefix}{i}" for i in range(n))


def chain(n: int, step: Callable[[str, str, int], Iterable[str]], first: str = "x") -> Lines:
    """step(name, previous, i) gives the lines of one link."""
    previous = first
    for i in range(n):
        yield from step(f"a{i}", previous, i)
        previous = f"a{i}"
    yield f"y = Tanh({previous})"


def loop_head(f: str, starts: list[str], limit: str) -> Lines:
    """Opens a tf.while_loop. In its body, variable k is f/b{k}, the counter f/bi."""
    yield const(f"{f}/zero", "i32[]{0}", limit if "/" in limit else "")
    yield f'{f}/limit = Enter({limit}) frame_name="{f}" is_constant=true'
    for k, start in [("i", f"{f}/zero")] + list(enumerate(starts)):
        yield f'{f}/e{k} = Enter({start}) frame_name="{f}"'
        yield f"{f}/m{k} = Merge({f}/e{k}, {f}/next{k})"
        yield f"{f}/s{k} = Switch({f}/m{k}, {f}/cond)"
        yield f"{f}/b{k} = Identity({f}/s{k}:1)"
        if k != "i":
            yield f"{f}/exit{k} = Exit({f}/s{k})"
    yield f"{f}/less = Less({f}/mi, {f}/limit)"
    yield f"{f}/cond = LoopCond({f}/less)"
    yield const(f"{f}/one", "i32[]{1}", f"{f}/bi")
    yield f"{f}/inc = AddV2({f}/bi, {f}/one)"
    yield f"{f}/nexti = NextIteration({f}/inc)"


def loop_tail(f: str, results: list[str]) -> Lines:
    for k, result in enumerate(results):
        yield f"{f}/next{k} = NextIteration({result})"


def function(name: str, body: Iterable[str], result: str, args: str = "a: f32", extra: str = "") -> Lines:
    yield f"function {name}({args}) -> (r: f32) {extra} {{"
    yield from body
    yield f"return r = {result}"
    yield "}"


def call(name: str, f: str, arg: str, op: str = "PartitionedCall") -> str:
    return f"{name} = {op}({arg}) Tout=[f32] f=&{f}"


# Straight graphs


@shape
def unary_chain(n: int) -> Lines:
    yield from chain(n, lambda a, p, i: [f"{a} = Sin({p})"])


@shape
def reversed_chain(n: int) -> Lines:
    yield from reversed(list(unary_chain(n)))


@shape
def fan_out(n: int) -> Lines:
    for i in range(n):
        yield const(f"c{i}", f"f32[]{{{i + 2}}}")
        yield f"a{i} = Mul(x, c{i})"


@shape
def add_n(n: int) -> Lines:
    yield from fan_out(n)
    yield f"y = AddN({names('a', n)})"


@shape
def add_n_of_equals(n: int) -> Lines:
    for i in range(n):
        yield f"a{i} = Sin(x)"
    yield f"y = AddN({names('a', n)})"


@shape
def concat(n: int) -> Lines:
    yield from fan_out(n)
    yield const("axis", "i32[]{0}")
    yield f"y = ConcatV2({names('a', n)}, axis)"


@shape
def concat_of_constants(n: int) -> Lines:
    for i in range(n):
        yield const(f"c{i}", f"f32[4]{{{i}, 1, 2, 3}}")
    yield const("axis", "i32[]{0}")
    yield f"y = ConcatV2(x, {names('c', n)}, axis)"


@shape
def concat_chain(n: int) -> Lines:
    yield const("axis", "i32[]{0}")
    yield from chain(n, lambda a, p, i: [f"{a} = ConcatV2({p}, x, axis)"])


@shape
def constant_concat_chain(n: int) -> Lines:
    yield const("axis", "i32[]{0}")
    yield const("c", "f32[1]{1}")
    yield from chain(n, lambda a, p, i: [const(f"c{i}", f"f32[1]{{{i}}}"), f"{a} = ConcatV2({p}, c{i}, axis)"], "c")


@shape
def unpack_pack(n: int) -> Lines:
    yield f"v = Placeholder() dtype=f32 shape=[{n},4]"
    yield f"u = Unpack(v) num={n}"
    for i in range(n):
        yield f"a{i} = Identity(u:{i})"
    yield f"y = Pack({names('a', n)})"


@shape
def unpack_constant(n: int) -> Lines:
    yield const("v", f"f32[{n}]{{{', '.join(str(i) for i in range(n))}}}")
    yield f"u = Unpack(v) num={n}"
    yield from chain(n, lambda a, p, i: [f"{a} = Maximum({p}, u:{i})"])


def sliced(n: int, source: str) -> Lines:
    yield const("one", "i32[1]{1}")
    for i in range(n + 1):
        yield const(f"c{i}", f"i32[1]{{{i}}}")
    yield from chain(
        n,
        lambda a, p, i: [
            f"s{i} = StridedSlice({source}, c{i}, c{i + 1}, one) shrink_axis_mask=1",
            f"{a} = Maximum({p}, s{i})",
        ],
    )


@shape
def slices_of_pack(n: int) -> Lines:
    yield from (f"k{i} = Const() value=f32[]{{{i + 2}}}\nb{i} = Mul(x, k{i})" for i in range(n))
    yield f"v = Pack({names('b', n)})"
    yield from sliced(n, "v")


@shape
def slices_of_constant(n: int) -> Lines:
    yield const("v", f"f32[{n},4]{{{', '.join(str(i) for i in range(4 * n))}}}")
    yield from sliced(n, "v")


@shape
def identity_n(n: int) -> Lines:
    yield from fan_out(n)
    yield f"all = IdentityN({names('a', n)})"
    yield from (f"y{i} = Sin(all:{i})" for i in range(n))


@shape
def constant_chain(n: int) -> Lines:
    yield const("c", "f32[]{1}")
    yield from chain(n, lambda a, p, i: [f"{a} = AddV2({p}, c)"], "c")


@shape
def large_constant_chain(n: int) -> Lines:
    yield const("c", f"f32[10000]{{{', '.join(str(i) for i in range(10000))}}}")
    yield from chain(n, lambda a, p, i: [f"{a} = AddV2({p}, c)"], "c")


@shape
def scale_chain(n: int) -> Lines:
    yield const("shape", "i32[2]{1, 4}")
    yield const("w", "f32[4,4]{1, 2, 3, 4}")
    yield "r = Reshape(x, shape)\nm = MatMul(r, w)"
    yield from chain(
        n,
        lambda a, p, i: [
            const(f"c{i}", f"f32[]{{{1.5 if i % 4 else 0.6}}}"),
            f"{a} = {'AddV2' if i % 2 else 'Mul'}({p}, c{i})",
        ],
        "m",
    )


@shape
def shared_weight_scales(n: int) -> Lines:
    yield "v = Placeholder() dtype=f32 shape=[1,64]"
    yield const("w", f"f32[64,64]{{{', '.join(str(i % 7 / 99) for i in range(4096))}}}")
    yield from chain(
        n,
        lambda a, p, i: [
            f"m{i} = MatMul({p}, w)",
            const(f"c{i}", f"f32[]{{{0.5 + i / 1e7}}}"),
            f"s{i} = Mul(m{i}, c{i})",
            f"{a} = Tanh(s{i})",
        ],
        "v",
    )


@shape
def equal_chains(n: int) -> Lines:
    for side in "lr":
        for i in range(n):
            yield f"{side}{i} = Sin({f'{side}{i - 1}' if i else 'x'})"
    yield f"y = AddV2(l{n - 1}, r{n - 1})"


@shape
def equal_outputs(n: int) -> Lines:
    yield from (f"a{i} = Sin(x)" for i in range(n))


@shape
def equal_large_constants(n: int) -> Lines:
    value = f"f32[64,4]{{{', '.join(str(i) for i in range(256))}}}"
    yield from chain(n, lambda a, p, i: [const(f"c{i}", value), f"{a} = Maximum({p}, c{i})"])


@shape
def nearly_equal_constants(n: int) -> Lines:
    half = ", ".join(["1"] * 128)
    yield from chain(
        n, lambda a, p, i: [const(f"c{i}", f"f32[65,4]{{{half}, 1, {i}, 1, 1, {half}}}"), f"{a} = Maximum({p}, c{i})"]
    )


@shape
def long_names(n: int) -> Lines:
    scope = "model/block/" * 80
    for i in range(n):
        yield f"{scope}a{i} = Sin({f'{scope}a{i - 1}' if i else 'x'})"


@shape
def many_inputs(n: int) -> Lines:
    for i in range(n):
        yield f"in{i} = Placeholder() dtype=f32 shape=[4]"
        yield f"y{i} = Mul(in{i}, x)"


@shape
def reshape_chain(n: int) -> Lines:
    yield const("s0", "i32[2]{2, 2}")
    yield const("s1", "i32[1]{-1}")
    yield from chain(n, lambda a, p, i: [f"{a} = Reshape({p}, s{i % 2})"])


@shape
def transpose_chain(n: int) -> Lines:
    yield "v = Placeholder() dtype=f32 shape=[2,3,4]"
    yield const("perm", "i32[3]{1, 2, 0}")
    yield from chain(n, lambda a, p, i: [f"t{i} = Transpose({p}, perm)", f"{a} = Relu(t{i})"], "v")


@shape
def shape_chain(n: int) -> Lines:
    yield "v = Placeholder() dtype=f32 shape=[?,4]"
    yield from chain(n, lambda a, p, i: [f"s{i} = Shape({p})", f"t{i} = Sin({p})", f"{a} = Reshape(t{i}, s{i})"], "v")


@shape
def cast_chain(n: int) -> Lines:
    yield from chain(n, lambda a, p, i: [f"d{i} = Cast({p}) SrcT=f32 DstT=f64", f"{a} = Cast(d{i}) SrcT=f64 DstT=f32"])


# Control edges and state


def checks(n: int) -> Lines:
    yield from (f'k{i} = CheckNumerics(x) message="{i}"' for i in range(n))


@shape
def wide_no_op(n: int) -> Lines:
    yield from checks(n)
    yield f"group = NoOp({names('^k', n)})"
    yield "y = Sin(x, ^group)"


@shape
def barrier(n: int) -> Lines:
    yield from checks(n)
    yield f"group = NoOp({names('^k', n)})"
    for i in range(n):
        yield const(f"c{i}", f"f32[]{{{i + 2}}}", "group")
        yield f"y{i} = Mul(x, c{i})"


@shape
def identity_control_chain(n: int) -> Lines:
    yield from checks(n)
    yield from chain(n, lambda a, p, i: [f"{a} = Identity({p}, ^k{i})"])


@shape
def constant_control_chain(n: int) -> Lines:
    yield from checks(n)
    yield const("c", "f32[]{1}")
    yield from chain(n, lambda a, p, i: [f"{a} = AddV2({p}, c, ^k{i})"], "c")


@shape
def no_op_chain(n: int) -> Lines:
    yield from checks(n)
    for i in range(n):
        yield f"g{i} = NoOp(^k{i}{f', ^g{i - 1}' if i else ''})"
    yield f"y = Sin(x, ^g{n - 1})"


@shape
def redundant_controls(n: int) -> Lines:
    yield from checks(1)
    yield from chain(n, lambda a, p, i: [f"{a} = Sin({p}, ^k0{f', ^a{i // 2 - 1}' if i > 1 else ''})"])


@shape
def ref_variables(n: int) -> Lines:
    yield from chain(
        n,
        lambda a, p, i: [
            f"v{i} = VariableV2() dtype=f32 shape=[4]",
            f'r{i} = Identity(v{i}) _class=["loc:@v{i}"]',
            f"{a} = Maximum({p}, r{i})",
        ],
    )


@shape
def resource_updates(n: int) -> Lines:
    yield 'v = VarHandleOp() dtype=f32 shape=[4] shared_name="v"'
    yield from chain(
        n,
        lambda a, p, i: [
            f"w{i} = AssignVariableOp(v, {p}) dtype=f32",
            f"r{i} = ReadVariableOp(v, ^w{i}) dtype=f32",
            f"{a} = Sin(r{i})",
        ],
    )


@shape
def tensor_list_pushes(n: int) -> Lines:
    yield const("shape", "i32[1]{4}")
    yield const("most", "i32[]{-1}")
    yield "l0 = EmptyTensorList(shape, most) element_dtype=f32 shape_type=i32"
    yield from (f"l{i + 1} = TensorListPushBack(l{i}, x) element_dtype=f32" for i in range(n))
    yield f"y = TensorListStack(l{n}, shape) element_dtype=f32"


@shape
def tensor_array_writes(n: int) -> Lines:
    yield const("size", f"i32[]{{{n}}}")
    yield "t = TensorArrayV3(size) dtype=f32"
    for i in range(n):
        yield const(f"c{i}", f"i32[]{{{i}}}")
        yield f"w{i} = TensorArrayWriteV3(t, c{i}, x, {f'w{i - 1}' if i else 't:1'})"
        yield f"y{i} = TensorArrayReadV3(t, c{i}, w{n - 1}) dtype=f32"


# Switch and Merge


def cond(a: str, value: str, predicate: str) -> list[str]:
    return [
        f"{a}/s = Switch({value}, {predicate})",
        f"{a}/t = Sin({a}/s:1)",
        f"{a}/f = Cos({a}/s)",
        f"{a} = Merge({a}/f, {a}/t)",
    ]


@shape
def conds_on_one_flag(n: int) -> Lines:
    yield P
    yield from chain(n, lambda a, p, i: cond(a, p, "p"))


@shape
def decided_conds(n: int) -> Lines:
    yield const("p", "bool[]{true}")
    yield from chain(n, lambda a, p, i: cond(a, p, "p"))


def nest_conds(n: int, predicate: Callable[[int, str], list[str]]) -> Lines:
    for i in range(n):
        source = f"t{i - 1}" if i else "x"
        yield from predicate(i, source)
        yield f"s{i} = Switch({source}, q{i})\nt{i} = Sin(s{i}:1)\nf{i} = Cos(s{i})"
        yield f"m{i} = Merge(f{i}, {f'm{i + 1}' if i + 1 < n else f't{i}'})"


@shape
def nested_conds(n: int) -> Lines:
    yield const("axis", "i32[]{0}")
    yield const("c", "f32[]{-9}")
    yield from nest_conds(n, lambda i, v: [f"r{i} = Sum({v}, axis)", f"q{i} = Greater(r{i}, c)"])


@shape
def nested_conds_on_one_flag(n: int) -> Lines:
    yield P
    yield from nest_conds(
        n, lambda i, v: [f"ps{i} = Switch(q{i - 1}, q{i - 1})\nq{i} = Identity(ps{i}:1)" if i else "q0 = Identity(p)"]
    )


@shape
def wide_merge(n: int) -> Lines:
    for i in range(n):
        yield const(f"c{i}", f"i32[]{{{i}}}")
        yield f"q{i} = Equal(n, c{i})\ns{i} = Switch(x, q{i})\na{i} = Sin(s{i}:1)"
    yield TRIPS
    yield f"y = Merge({names('a', n)})"


def simple_loop(a: str, start: str, limit: str) -> Lines:
    yield from loop_head(a + "_", [start], limit)
    yield f"{a}_/work = Sin({a}_/b0)"
    yield from loop_tail(a + "_", [f"{a}_/work"])
    yield f"{a} = Identity({a}_/exit0)"


@shape
def sequential_loops(n: int) -> Lines:
    yield TRIPS
    yield from chain(n, lambda a, p, i: simple_loop(a, p, "n"))


@shape
def single_trip_loops(n: int) -> Lines:
    yield const("n", "i32[]{1}")
    yield from chain(n, lambda a, p, i: simple_loop(a, p, "n"))


@shape
def constant_loops(n: int) -> Lines:
    yield const("n", "i32[]{3}")
    yield const("c", "f32[]{1}")
    yield from chain(n, lambda a, p, i: simple_loop(a, p, "n"), "c")


def nest_loops(n: int) -> Lines:
    for i in range(n):
        f, outer = f"l{i}", f"l{i - 1}"
        if i:
            yield f"{outer}/n = Identity({outer}/limit, ^{outer}/bi)"
        yield from loop_head(f, [f"{outer}/b0" if i else "x"], f"{outer}/n" if i else "n")
        yield f'{f}/x = Enter({f"{outer}/x" if i else "x"}) frame_name="{f}" is_constant=true'
        yield f"{f}/invariant = Exp({f}/x, ^{f}/bi)"
        yield f"{f}/work = Minimum({f'l{i + 1}/exit0' if i + 1 < n else f + '/b0'}, {f}/invariant)"
        yield from loop_tail(f, [f"{f}/work"])


@shape
def nested_loops(n: int) -> Lines:
    yield TRIPS
    yield from nest_loops(n)


@shape
def nested_single_trip_loops(n: int) -> Lines:
    yield const("n", "i32[]{1}")
    yield from nest_loops(n)


@shape
def loop_variables(n: int) -> Lines:
    yield TRIPS
    yield from fan_out(n)
    yield from loop_head("l", [f"a{i}" for i in range(n)], "n")
    yield from (f"w{i} = Sin(l/b{i})" for i in range(1, n, 2))
    yield from loop_tail("l", [f"w{i}" if i % 2 else f"l/b{i}" for i in range(n)])


@shape
def loop_shift_register(n: int) -> Lines:
    yield TRIPS
    yield const("c", "f32[]{0}")
    yield from loop_head("l", ["x"] + ["c"] * n, "n")
    yield "w = Sin(l/b0)"
    yield from loop_tail("l", ["w"] + [f"l/b{i}" for i in range(n)])


@shape
def loop_invariants(n: int) -> Lines:
    yield TRIPS
    yield from fan_out(n)
    yield from loop_head("l", ["x"], "n")
    for i in range(n):
        yield f'e{i} = Enter(a{i}) frame_name="l" is_constant=true\nh{i} = Sin(e{i}, ^l/bi)'
        yield f"w{i} = Maximum({f'w{i - 1}' if i else 'l/b0'}, h{i})"
    yield from loop_tail("l", [f"w{n - 1}"])


@shape
def loop_invariant_chain(n: int) -> Lines:
    yield TRIPS
    yield from loop_head("l", ["x"], "n")
    yield 'e = Enter(x) frame_name="l" is_constant=true'
    yield from chain(n, lambda a, p, i: [f"{a} = Sin({p}, ^l/bi)"], "e")
    yield "w = Maximum(l/b0, y)"
    yield from loop_tail("l", ["w"])


@shape
def conds_in_loop(n: int) -> Lines:
    yield TRIPS
    yield P
    yield from loop_head("l", ["x"], "n")
    yield 'q = Enter(p) frame_name="l" is_constant=true'
    yield from chain(n, lambda a, p, i: cond(a, p, "q"), "l/b0")
    yield from loop_tail("l", ["y"])


# Functions


def scaled(name: str, i: int, extra: str = "") -> Lines:
    return function(name, [const("c", f"f32[]{{{i + 2}}}"), "m = Minimum(a, c)"], "m", extra=extra)


@shape
def many_functions(n: int) -> Lines:
    yield from chain(n, lambda a, p, i: [*scaled(f"f{i}", i), call(a, f"f{i}", p)])


@shape
def equal_functions(n: int) -> Lines:
    yield from chain(n, lambda a, p, i: [*scaled(f"f{i}", 0, "_noinline=true"), call(a, f"f{i}", p)])


@shape
def kept_functions(n: int) -> Lines:
    yield from chain(n, lambda a, p, i: [*scaled(f"f{i}", i, "_noinline=true"), call(a, f"f{i}", p)])


def call_depth(n: int, extra: str) -> Lines:
    yield from scaled("f0", 0, extra)
    for i in range(1, n):
        yield from function(f"f{i}", [call("call", f"f{i - 1}", "a"), "s = Sin(call)"], "s", extra=extra)
    yield call("y", f"f{n - 1}", "x")


@shape
def deep_calls(n: int) -> Lines:
    yield from call_depth(n, "")


@shape
def deep_kept_calls(n: int) -> Lines:
    yield from call_depth(n, "_noinline=true")


@shape
def repeated_calls(n: int) -> Lines:
    yield from scaled("f", 0)
    yield from chain(n, lambda a, p, i: [call(a, "f", p)])


@shape
def stateful_calls(n: int) -> Lines:
    yield 'v = VarHandleOp() dtype=f32 shape=[4] shared_name="v"'
    yield from function(
        "f",
        ["w = AssignVariableOp(v, a) dtype=f32", "g = ReadVariableOp(v, ^w) dtype=f32", "s = Sin(g)", "control w = w"],
        "s",
        "a: f32, v: resource",
        "stateful",
    )
    yield from chain(n, lambda a, p, i: [call(a, "f", f"{p}, v{f', ^{p}' if i else ''}", "StatefulPartitionedCall")])


@shape
def wide_call(n: int) -> Lines:
    """A Keras export: every variable's handle goes through one call."""
    yield from (f'v{i} = VarHandleOp() dtype=f32 shape=[4] shared_name="v{i}"' for i in range(n))
    body = chain(n, lambda a, p, i: [f"g{i} = ReadVariableOp(v{i}) dtype=f32", f"{a} = Maximum({p}, g{i})"], "a")
    tail = [f"done = NoOp({names('^g', n)})", "out = Identity(y, ^done)"] + [f"control g{i} = g{i}" for i in range(n)]
    yield from function(
        "f", [*body, *tail], "out", "a: f32, " + ", ".join(f"v{i}: resource" for i in range(n)), "stateful"
    )
    yield call("y", "f", "x, " + names("v", n), "StatefulPartitionedCall")


@shape
def wide_results(n: int) -> Lines:
    yield f"function f(a: f32) -> ({', '.join(f'r{i}: f32' for i in range(n))}) {{"
    for i in range(n):
        yield f"c{i} = Const() value=f32[]{{{i + 2}}}\nm{i} = Mul(a, c{i})\nreturn r{i} = m{i}"
    yield "}"
    yield f"call = PartitionedCall(x) Tout=[{','.join(['f32'] * n)}] f=&f"
    yield from (f"y{i} = Sin(call:{i})" for i in range(n))


def if_node(name: str, p: str, args: str, then: str, otherwise: str) -> str:
    return f"{name} = StatelessIf({p}, {args}) Tout=[f32] then_branch=&{then} else_branch=&{otherwise}"


@shape
def sequential_ifs(n: int) -> Lines:
    yield P
    yield from chain(
        n, lambda a, p, i: [*scaled(f"t{i}", i), *scaled(f"e{i}", -i - 9), if_node(a, "p", p, f"t{i}", f"e{i}")]
    )


@shape
def ifs_sharing_branches(n: int) -> Lines:
    yield P
    yield from function("t", ["m = Minimum(a, k)"], "m", "a: f32, k: f32")
    yield from function("e", ["s = Sin(k)", "m = Maximum(a, s)"], "m", "a: f32, k: f32")
    yield from chain(n, lambda a, p, i: [const(f"c{i}", f"f32[]{{{i}}}"), if_node(a, "p", f"{p}, c{i}", "t", "e")])


def nest_ifs(n: int, test: list[str]) -> Lines:
    args = "a: f32, p: bool"
    yield from function("f0", ["s = Sin(a)"], "s", args)
    for i in range(1, n + 1):
        yield from function(f"e{i}", ["s = Cos(a)"], "s", args)
        yield from function(f"f{i}", ["s = Sin(a)", *test, if_node("b", "q", "s, p", f"f{i - 1}", f"e{i}")], "b", args)
    yield call("y", f"f{n}", "x, p")


@shape
def nested_ifs(n: int) -> Lines:
    yield P
    yield from nest_ifs(n, [const("z", "i32[]{0}"), const("c", "f32[]{-9}"), "t = Sum(a, z)", "q = Greater(t, c)"])


@shape
def nested_ifs_on_one_flag(n: int) -> Lines:
    yield P
    yield from nest_ifs(n, ["q = Identity(p)"])


@shape
def nested_decided_ifs(n: int) -> Lines:
    yield const("p", "bool[]{true}")
    yield from nest_ifs(n, ["q = Identity(p)"])


@shape
def wide_case(n: int) -> Lines:
    yield TRIPS
    for i in range(n):
        yield from scaled(f"f{i}", i)
    yield f"y = StatelessCase(n, x) Tout=[f32] branches=[{names('&f', n)}]"


def while_functions(name: str, body: Iterable[str], results: list[str]) -> Lines:
    args = "i: i32, n: i32, " + ", ".join(f"v{k}: f32" for k in range(len(results)))
    yield f"function {name}_cond({args}) -> (r: bool) {{\nless = Less(i, n)\nreturn r = less\n}}"
    outputs = ", ".join(f"r{k}: f32" for k in range(len(results)))
    yield f"function {name}_body({args}) -> (ri: i32, rn: i32, {outputs}) {{"
    yield "one = Const() value=i32[]{1}\ninc = AddV2(i, one)\nreturn ri = inc\nreturn rn = n"
    yield from body
    yield from (f"return r{k} = {r}" for k, r in enumerate(results))
    yield "}"


def while_node(node: str, name: str, starts: str) -> str:
    loop = f"{node} = StatelessWhile({node}/zero, n, {starts}) cond=&{name}_cond body=&{name}_body"
    return const(f"{node}/zero", "i32[]{0}") + "\n" + loop


def chain_of_whiles(n: int) -> Lines:
    yield from chain(
        n,
        lambda a, p, i: [
            *while_functions(f"w{i}", [const("c", f"f32[]{{{i}}}"), "s = Minimum(v0, c)"], ["s"]),
            while_node(f"l{i}", f"w{i}", p),
            f"{a} = Identity(l{i}:2)",
        ],
    )


@shape
def sequential_whiles(n: int) -> Lines:
    yield TRIPS
    yield from chain_of_whiles(n)


@shape
def single_trip_whiles(n: int) -> Lines:
    yield const("n", "i32[]{1}")
    yield from chain_of_whiles(n)


@shape
def nested_whiles(n: int) -> Lines:
    yield TRIPS
    yield from while_functions("w0", ["h = Sin(v1)", "s = Minimum(v0, h)"], ["s", "v1"])
    for i in range(1, n):
        yield from while_functions(f"w{i}", [while_node("l", f"w{i - 1}", "v0, v1"), "s = Sin(l:2)"], ["s", "v1"])
    yield while_node("l", f"w{n - 1}", "x, x")
    yield "y = Tanh(l:2)"


@shape
def while_variables(n: int) -> Lines:
    yield TRIPS
    yield from fan_out(n)
    yield from while_functions(
        "w", [f"s{i} = Sin(v{i})" for i in range(n)], [f"s{i}" if i % 2 else f"v{i}" for i in range(n)]
    )
    yield while_node("l", "w", names("a", n))
    yield from (f"y{i} = Tanh(l:{i + 2})" for i in range(n))


@shape
def while_shift_register(n: int) -> Lines:
    yield TRIPS
    yield const("c", "f32[4]{0}")
    yield from while_functions("w", ["s = Sin(v0)"], ["s"] + [f"v{i}" for i in range(n)])
    yield while_node("l", "w", "x" + ", c" * n)
    yield f"y = Tanh(l:{n + 2})"


@shape
def while_invariants(n: int) -> Lines:
    yield TRIPS
    yield from fan_out(n)
    body = chain(n, lambda a, p, i: [f"h{i} = Sin(v{i + 1})", f"{a} = Maximum({p}, h{i})"], "v0")
    yield from while_functions("w", body, ["y"] + [f"v{i + 1}" for i in range(n)])
    yield while_node("l", "w", "x, " + names("a", n))
    yield "y = Tanh(l:2)"


def listing(name: str, size: int) -> str:
    return "\n".join(["versions { producer: 1987 }", X, *SHAPES[name](size)])


if __name__ == "__main__":
    if sys.argv[1:] == ["--list"]:
        print("\n".join(SHAPES))
    elif len(sys.argv) == 3 and sys.argv[1] in SHAPES:
        print(listing(sys.argv[1], int(sys.argv[2])))
    else:
        sys.exit(__doc__)
