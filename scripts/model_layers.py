"""The layers of model_programs.py. Each keeps its kind of tensor, and values of about one."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

v1, raw = tf.compat.v1, tf.raw_ops
Tensor = Any

FAST_RULES = [
    "batch-after", "batch-ahead", "batch-output", "batch-reduction", "count-trips", "gru-cell", "last-item",
    "lstm-cell", "lstm-sequence", "twin-state", "depthwise", "dilation", "taps", "explicit-padding", "joined-lanes",
    "summed-lanes", "shared-input", "split-lanes", "region-layout", "gelu", "centre-first", "shared-difference",
    "relu6", "relu", "leaky-relu", "gated-mix", "distant-scale", "merged-layers", "product-order", "plain-product",
    "fused-bias",
]


class Builder:
    """Rows are [batch, channels], sequences [batch, time, channels] and images [batch, height, width, channels]."""

    def __init__(self, dice: random.Random) -> None:
        self.dice, self.numbers = dice, np.random.default_rng(dice.getrandbits(32))
        self.leaks: list[Tensor] = []

    def pick(self, *choices: Any) -> Any:
        return self.dice.choice(choices)

    def rarely(self) -> bool:
        return self.dice.random() < 0.12

    def weights(self, *shape: int, inputs: int | None = None) -> Tensor:
        spread = (2 / (inputs or np.prod(shape[:-1] or [4]))) ** 0.5
        return tf.constant(self.numbers.uniform(-spread, spread, shape).astype("f"))

    def leak(self, x: Tensor) -> Tensor:
        """Now and then the output uses an inner tensor too."""
        if self.dice.random() < 0.06:
            self.leaks.append(tf.reduce_sum(tf.sin(x)) / tf.cast(tf.size(x) + 1, tf.float32))
        return x

    def width(self) -> int:
        return int(self.pick(1, 3, 4, 8, 8, 16, 24))

    # For any rank.

    def biased(self, x: Tensor) -> Tensor:
        bias = self.weights(x.shape[-1])
        forms = [lambda: tf.nn.bias_add(x, bias), lambda: x + bias, lambda: bias[None] + x, lambda: x, lambda: x - bias]
        return self.leak(self.pick(*forms)())

    def activation(self, x: Tensor) -> Tensor:
        slope, top, root = self.pick(0.1, 0.3, 0.3, 1.5, -0.2), self.pick(6.0, 6.0, 6.0, 0.5), 2**0.5
        forms = [
            *(tf.nn.relu, tf.tanh, tf.nn.gelu, tf.nn.elu, tf.nn.silu),
            lambda x: tf.clip_by_value(x * 4, self.pick(0.0, 0.0, -1.0), top) / 4,
            lambda x: tf.minimum(self.leak(tf.nn.relu(x * 4)), top) / 4,
            lambda x: tf.maximum(x, self.pick(0.0, 0.0, 0.1)),
            lambda x: tf.maximum(x, self.leak(x * slope)),
            lambda x: tf.nn.relu(x) - slope * tf.nn.relu(-x),
            lambda x: x * (tf.nn.relu6(x + 3) / 6),
            lambda x: x * self.leak(tf.math.erfc(x / self.pick(-root, root, -1.0))) / 2,
            lambda x: tf.math.log(tf.math.erfc(tf.tanh(x) * 4)) / 10,
        ]
        return self.leak(self.pick(*forms)(x))

    def project(self, x: Tensor, width: int) -> Tensor:
        depth = x.shape[-1]
        forms = [
            lambda: x @ self.weights(depth, width),
            lambda: tf.matmul(x, self.weights(width, depth, inputs=depth), transpose_b=True),
            lambda: tf.tensordot(x, self.weights(depth, width), 1),
            lambda: tf.einsum("...c,cd->...d", x, self.weights(depth, width)),
            lambda: tf.einsum("dc,...c->...d", self.weights(width, depth, inputs=depth), x),
        ]
        return self.leak(self.pick(*forms)())

    def dense(self, x: Tensor) -> Tensor:
        x = self.biased(self.project(x, self.width()))
        return x if self.rarely() else self.activation(x)

    def two_layers(self, x: Tensor) -> Tensor:
        return self.project(self.biased(self.project(x, 32)), self.width())

    def layer_norm(self, x: Tensor) -> Tensor:
        mean, variance = tf.nn.moments(x, [-1], keepdims=True)
        scale = self.leak(tf.math.rsqrt(variance + 0.1) * (1 + self.weights(x.shape[-1])))
        shift, other = self.weights(x.shape[-1]), scale * 0.9 if self.rarely() else scale
        return x * scale + self.pick(lambda: shift - mean * other, lambda: -mean * other + shift)()

    def scaled(self, x: Tensor) -> Tensor:
        passed = self.pick(tf.nn.relu, tf.negative, tf.tanh, tf.nn.relu6, self.biased, lambda x: x * x)
        x = self.leak(passed(self.project(x, self.width())))
        x = self.leak(self.pick(passed, tf.identity)(x * self.pick(0.25, -0.5, 1.5)))
        return self.project(x, self.width())

    def branches(self, x: Tensor) -> Tensor:
        width, usual = self.width(), self.pick(tf.nn.relu, tf.tanh, tf.sigmoid)
        twice = self.pick(False, True)

        def lane() -> Tensor:
            y = (tf.nn.elu if self.rarely() else usual)(x @ self.weights(x.shape[-1], width) + self.weights(width))
            return self.leak(y @ self.weights(width, width) if twice else y)

        lanes = [lane() for _ in range(self.pick(2, 3, 6))]
        joins = [
            lambda: tf.concat(lanes, -1),
            lambda: tf.add_n(lanes) / len(lanes),
            lambda: sum(lanes[1:], lanes[0]) / len(lanes),
            lambda: tf.reduce_max(tf.stack(lanes, 1), 1),
            lambda: lanes[0] * lanes[1] - lanes[-1],
        ]
        return self.pick(*joins)()

    def columns(self, x: Tensor) -> Tensor:
        count = x.shape[-1]
        order = self.dice.sample(range(count), count) if self.rarely() else range(count)
        pieces = self.pick(lambda: [x[..., i : i + 1] for i in order], lambda: tf.split(x, count, -1))()
        lanes = [self.leak(tf.tanh((piece - self.weights(1)[0]) / self.dice.uniform(1, 2))) for piece in pieces]
        return tf.concat(lanes, -1) if self.pick(True, True, False) else lanes[0] * lanes[-1] - lanes[count // 2] / 2

    # For rows.

    def chain(self, x: Tensor) -> Tensor:
        left, right = (tf.tanh(tf.reduce_sum(x) / 9 + self.weights(48, 48)) / 6 for _ in range(2))
        square = left @ right
        return x + tf.reduce_mean(self.leak(square) @ self.weights(48, 1))

    # For sequences.

    def attention(self, x: Tensor) -> Tensor:
        heads, size, depth = self.pick(1, 2, 4), self.pick(1, 4, 16), x.shape[-1]
        q, k, v = (tf.einsum("btc,cnh->btnh", x, self.weights(depth, heads, size, inputs=depth)) for _ in range(3))
        q += self.weights(heads, size)
        if self.pick(False, True):
            mixed = tf.einsum("bnts,bsnh->btnh", tf.nn.softmax(tf.einsum("btnh,bsnh->bnts", q, k) * size**-0.5), v)
        else:
            q, v = (tf.transpose(part, [0, 2, 1, 3]) for part in (q, v))
            scores = self.leak(q @ tf.transpose(k, [0, 2, 3, 1])) / size**0.5
            mixed = tf.transpose(tf.nn.softmax(scores) @ v, [0, 2, 1, 3])
        return self.biased(tf.einsum("btnh,nhc->btc", mixed, self.weights(heads, size, depth)))

    def contraction(self, x: Tensor) -> Tensor:
        other = tf.tanh(x)
        forms = [
            lambda: tf.einsum("btc,bc->bt", x, tf.reduce_sum(other, 1) / 8)[..., None],
            lambda: tf.einsum("btc,bsd->btd", x, other) / 64,
            lambda: tf.einsum("btc,btc->bt", x, other)[..., None] / 4,
            lambda: tf.transpose(tf.einsum("btc,cd->dbt", x, self.weights(x.shape[-1], 8)), [1, 2, 0]),
            lambda: x @ tf.transpose(tf.transpose(other, [0, 2, 1]) @ x, [0, 2, 1]) / 32,
        ]
        return self.pick(*forms)()

    def convolution_1d(self, x: Tensor) -> Tensor:
        taps, rate, width = self.pick(1, 2, 3), self.pick(1, 2, 4), self.width()
        padding = self.pick("SAME", "VALID", "causal")
        if padding == "causal":
            x, padding = tf.pad(x, [[0, 0], [rate * (taps - 1), 0], [0, 0]]), "VALID"

        def convolve() -> Tensor:
            kernel = self.weights(taps, x.shape[-1], width)
            if self.pick(False, False, True):
                return tf.nn.conv1d(x, kernel, 1, padding, dilations=rate)
            return tf.nn.convolution(x, kernel, padding=padding, dilations=rate)

        first = self.biased(convolve())
        return tf.tanh(first) * tf.sigmoid(convolve()) if self.pick(False, True) else first

    def mapped(self, x: Tensor) -> Tensor:
        layers = [self.pick(self.dense, self.layer_norm, self.activation, self.rows_together) for _ in range(2)]
        leaks, self.leaks = self.leaks, []
        result = tf.map_fn(lambda frame: layers[1](layers[0](frame)), x)
        self.leaks = leaks
        return result

    def rows_together(self, frame: Tensor) -> Tensor:
        forms = [
            lambda: frame - tf.reduce_mean(frame, 0),
            lambda: tf.nn.softmax(tf.matmul(frame, frame, transpose_b=True)) @ frame,
            lambda: tf.concat([frame, frame[::-1]], 1),
            lambda: tf.cumsum(frame) / 4,
            lambda: tf.cond(tf.size(frame) > 12, lambda: frame, lambda: -frame),
        ]
        return self.pick(*forms)()

    def cell(self, depth: int, size: int) -> Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]:
        kind, is_joined = self.pick("lstm", "lstm", "gru", "late gru", "plain"), self.pick(False, True)
        gate, squash = (tf.nn.softsign if self.rarely() else usual for usual in (tf.sigmoid, tf.tanh))
        count = {"lstm": 4, "plain": 1}.get(kind, 3)
        order, forget_bias = self.dice.sample(range(4), 4), self.pick(0.0, 1.0)
        w, u, b = self.weights(depth, count * size), self.weights(size, count * size), self.weights(count * size)

        def step(x: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
            if kind in ("lstm", "plain"):
                z = tf.concat([x, h], 1) @ tf.concat([w, u], 0) + b if is_joined else tf.nn.bias_add(x @ w + h @ u, b)
                if kind == "plain":
                    return squash(z), c
                i, f, g, o = (tf.split(z, 4, 1)[k] for k in order)
                c = gate(f + forget_bias) * c + tf.sigmoid(i) * tf.tanh(g)
                return tf.sigmoid(o) * squash(c), c
            xz, xr, xn = tf.split(x @ w + b, 3, 1)
            uz, ur, un = tf.split(u, 3, 1)
            z, r = tf.sigmoid(xz + h @ uz), gate(xr + h @ ur)
            return z * h + (1 - z) * squash(xn + (r * (h @ un) if kind == "late gru" else (r * h) @ un)), c

        return step

    def recurrent(self, x: Tensor) -> Tensor:
        size, is_reversed, is_masked = self.pick(3, 8), self.pick(False, True), self.pick(False, False, True)
        step, head = self.cell(x.shape[-1], size), self.weights(size, 5) if self.rarely() or self.rarely() else None
        rows, keeps_last = tf.transpose(x, [1, 0, 2]), self.pick(False, False, True)
        steps, mask = tf.shape(rows)[0], tf.sin(tf.cast(tf.range(tf.size(rows[..., :1])), tf.float32) * 3) > -0.5
        mask = tf.reshape(mask, tf.shape(rows[..., :1]))
        listed = tf.TensorArray(tf.float32, steps).unstack(rows)
        read = self.pick(listed.read, listed.read, lambda t: rows[t], lambda t: tf.gather(rows, t))
        last_step, feeds_back = steps - self.pick(0, 0, 0, 1), self.pick(False, False, False, True)

        def body(i: Tensor, h: Tensor, c: Tensor, twin: Tensor, found: Any) -> list[Any]:
            t = steps - 1 - i if is_reversed else i
            new = step(read(t) + tf.reduce_mean(h) if feeds_back else read(t), h, c)
            twin = tf.where(mask[t], new[0], twin) if is_masked else new[0]
            h, c = (tf.where(mask[t], a, b) for a, b in zip(new, (h, c))) if is_masked else new
            item = twin if head is None else tf.tanh(twin @ head)
            return [i + 1, h, c, twin, found.write(0 if keeps_last else i, item)]

        start = tf.zeros([tf.shape(x)[0], size])
        shape = [x.shape[0], size if head is None else 5]
        found = tf.TensorArray(tf.float32, 1 if keeps_last else last_step, element_shape=shape)
        if keeps_last and not tf.compat.v1.control_flow_v2_enabled():
            return x  # Only a list can be written twice.
        _, h, c, _, found = tf.while_loop(lambda i, *_: i < last_step, body, [0, start, start, start, found])
        result = tf.transpose(found.stack(), [1, 0, 2])
        return result + tf.reduce_mean(h + c, 1)[:, None, None] if self.rarely() else result

    def totals(self, x: Tensor) -> Tensor:
        w, joins = self.weights(x.shape[-1], x.shape[-1]), self.pick(tf.add, tf.add, tf.maximum, tf.subtract)
        limit = self.pick(tf.shape(x)[1], tf.minimum(tf.shape(x)[1], 3))
        is_open = self.rarely()

        def goes_on(i: Tensor, total: Tensor) -> Tensor:
            return (i < limit + 2) & (i * i < limit * limit) if is_open else i < limit

        start = tf.zeros_like(tf.reduce_sum(x, 1))
        trips, total = tf.while_loop(goes_on, lambda i, total: [i + 1, joins(total, tf.tanh(x[:, i] @ w))], [0, start])
        if self.rarely() or self.rarely():
            return x / tf.cast(trips + 1, tf.float32)
        return x + total[:, None] / tf.cast(trips + 1, tf.float32)

    # For images.

    def convolution(self, x: Tensor) -> Tensor:
        side, stride, depth = self.pick(1, 2, 3), self.pick(1, 1, 2), x.shape[-1]
        padding = self.pick("SAME", "VALID")
        if self.pick(False, True):
            margins = [[0, 0], [self.pick(0, 1), 1], [2, self.pick(0, 1)], [0, 0]]
            x = tf.pad(x, margins, constant_values=1.0 if self.rarely() else 0)
        groups = self.pick(1, 1, depth, depth, 2 if depth % 2 == 0 else 1)
        kernel = self.weights(side, side, depth // groups, groups * self.pick(1, 1, 2) if groups > 1 else self.width())
        strides = [1, stride, 1 if self.rarely() else stride, 1]
        if self.pick(False, True):
            parts = zip(tf.split(x, groups, 3), tf.split(kernel, groups, 3))
            x = tf.concat([self.leak(tf.nn.conv2d(part, piece, strides, padding)) for part, piece in parts], 3)
        else:
            x = tf.nn.conv2d(x, kernel, strides, padding)
        x = self.biased(x)
        return tf.nn.conv2d(x, self.weights(1, 1, x.shape[-1], 4), 1, "SAME") if self.rarely() else self.activation(x)

    def atrous(self, x: Tensor) -> Tensor:
        kernel = self.weights(self.pick(1, 2, 3), self.pick(1, 3), x.shape[-1], self.width())
        if not self.rarely():
            return self.biased(tf.nn.atrous_conv2d(x, kernel, self.pick(2, 3), self.pick("SAME", "VALID")))
        paddings, crops = tf.required_space_to_batch_paddings(tf.shape(x)[1:3], [2, 2], [[2, 2], [2, 2]])
        blocks = tf.nn.conv2d(tf.space_to_batch(x, [2, 2], paddings), kernel, 1, self.pick("SAME", "VALID"))
        return tf.batch_to_space(blocks, [2, 2], crops + self.pick(0, 1))

    def pooled(self, x: Tensor) -> Tensor:
        pool = self.pick(tf.nn.max_pool2d, tf.nn.avg_pool2d)
        x = pool(tf.pad(x * self.pick(0.5, -0.5), [[0, 0], [1, 1], [1, 1], [0, 0]]), 2, 2, "VALID")
        return x * tf.sigmoid(self.project(tf.reduce_mean(x, [1, 2], keepdims=True), x.shape[-1]))

    def transposed(self, x: Tensor) -> Tensor:
        """Channels-first work between transposes, which do not always cancel."""
        order = [0, 3, 2, 1] if self.rarely() else [0, 3, 1, 2]
        x = start = tf.transpose(x, order)
        forms = [
            lambda x: tf.pad(x, [[0, 0], [0, 1], [1, 0], [0, 2]], self.pick("CONSTANT", "SYMMETRIC")),
            lambda x: x * (1 + self.weights(x.shape[1]))[:, None, None],
            lambda x: tf.concat([x, tf.tanh(x)], self.pick(1, 1, 2, -1)),
            lambda x: x - tf.reduce_mean(x, self.pick([1], [2, 3], [-1]), keepdims=True),
            lambda x: x + tf.reduce_sum(start, [1, 2])[:, None, None, :1] / 64,
            lambda x: x[:, : (x.shape[1] + 1) // 2, :: self.pick(1, 2, -1)],
            lambda x: tf.add(*tf.split(tf.concat([x, x * x], 1), 2, 1)) / 2,
            lambda x: tf.nn.softmax(x, self.pick(1, -1)),
            self.activation,
        ]
        for _ in range(self.pick(1, 2, 4)):
            x = self.leak(self.pick(*forms)(x))
        return tf.transpose(x, [0, 2, 3, 1] if order[2] == 1 else order)

    def layers_for(self, rank: int) -> list[Callable[[Tensor], Tensor]]:
        common = [self.dense, self.two_layers, self.layer_norm, self.scaled, self.branches, self.columns]
        sequential = [self.attention, self.contraction, self.convolution_1d, self.mapped, self.totals]
        spatial = [self.convolution, self.convolution, self.atrous, self.pooled, self.transposed, self.transposed]
        return [*common, *{2: [self.chain], 3: 2 * sequential + 5 * [self.recurrent], 4: 2 * spatial}[rank]]

    def build(self) -> tuple[Any, list[dict[str, Any]]]:
        """The graph from `x` to `y`, and the feeds of three runs. In the last an unknown size may be zero."""
        rank = self.pick(2, 3, 3, 3, 4, 4)
        shape = [self.pick(None, None, 1, 2), *(self.pick(None, 9, 20) for _ in range(rank - 2)), self.width()]
        (v1.disable_control_flow_v2 if self.pick(False, False, True) else v1.enable_control_flow_v2)()
        with tf.Graph().as_default() as graph:
            x = v1.placeholder(tf.float32, shape, "x")
            for _ in range(self.pick(1, 2, 3)):
                x = self.pick(*self.layers_for(rank))(x)
                if x.shape.rank != rank or x.shape[-1] is None:
                    break
            tf.identity(sum(self.leaks, x), "y")
        sizes = [[size or self.pick(*choices) for size in shape] for choices in ([7, 10], [1, 2, 13], [0, 1, 5])]
        return graph.as_graph_def(), [{"x:0": self.numbers.uniform(-1, 1, size).astype("f")} for size in sizes]
