"""Builds SavedModels of the kinds that people serve today, with seeded weights: zoo.py DIR.

Each model gets a folder and NAME.npz, two sets of inputs of different sizes. Where a model has a
twin, NAME.by_hand, the twin computes the same from the same weights, written for speed.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from timing import isolated

Feeds = dict[str, NDArray[Any]]
layers = keras.layers
rng = np.random.default_rng(0)


class Model(NamedTuple):
    owner: Any  # What holds the variables.
    serve: Callable[..., tf.Tensor]
    shapes: dict[str, list[int | None]]
    feeds: list[Feeds]  # The first is timed.
    by_hand: Callable[..., tf.Tensor] | None = None


def noise(*shape: int) -> NDArray[Any]:
    return rng.uniform(-1, 1, shape).astype("f")


def weight(*shape: int) -> tf.Variable:
    return tf.Variable(noise(*shape) * (3 / np.prod(shape[:-1] or [100])) ** 0.5, dtype=tf.float32)


def module(**members: Any) -> tf.Module:
    owner = tf.Module()
    for name, member in members.items():
        setattr(owner, name, member)
    return owner


def trained(model: keras.Model, sample: Any) -> keras.Model:
    """Stands in for training: no weight is all zeros or ones, and the input reaches the output."""
    for variable in model.weights:
        if len(variable.shape) == 1 and variable.dtype == "float32":
            scale = "gamma" in variable.name or "variance" in variable.name
            variable.assign(rng.uniform(*((0.7, 1.3) if scale else (-0.1, 0.1)), variable.shape))
    for layer in model.layers:
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    model(sample, training=True)
    return model


def application(name: str, size: int = 224) -> Model:
    network = getattr(keras.applications, name)(weights=None, classifier_activation=None,
                                                input_shape=(size, size, 3))
    model = trained(network, noise(4, size, size, 3))
    return Model(model, lambda x: model(x, training=False), {"x": [None, size, size, 3]},
                 [{"x": noise(batch, size, size, 3)} for batch in (1, 2)])


def lstm_tagger() -> Model:
    """By hand, each loop is TensorFlow's one op for a whole sequence."""
    x = keras.Input([None, 300])
    cells = [layers.LSTM(128, return_sequences=True) for _ in range(2)]
    head = layers.Dense(17)
    model = trained(keras.Model(x, head(cells[1](cells[0](x)))), noise(2, 5, 300))
    arrays = [cell.get_weights() for cell in cells]

    def by_hand(x: tf.Tensor) -> tf.Tensor:
        x = tf.transpose(x, [1, 0, 2])
        steps, start, unused = tf.shape(x, tf.int64)[0], tf.zeros([tf.shape(x)[1], 128]), tf.zeros([128])
        for kernel, recurrent, bias in arrays:
            x = tf.raw_ops.BlockLSTMV2(seq_len_max=steps, x=x, cs_prev=start, h_prev=start, b=bias,
                                       w=np.concatenate([kernel, recurrent]), wci=unused, wcf=unused, wco=unused).h
        return head(tf.transpose(x, [1, 0, 2]))

    return Model(model, lambda x: model(x, training=False), {"x": [None, None, 300]},
                 [{"x": noise(1, 100, 300)}, {"x": noise(3, 7, 300)}], by_hand)


def bigru_classifier() -> Model:
    x = keras.Input([None], dtype="int32")
    h = layers.Bidirectional(layers.GRU(128))(layers.Embedding(5000, 256, mask_zero=True)(x))
    tokens = [rng.integers(0, 5000, shape).astype("i") for shape in ([1, 100], [3, 9])]
    tokens[1][1, 5:] = 0
    model = trained(keras.Model(x, layers.Dense(4)(h)), tokens[1])
    return Model(model, lambda x: model(x, training=False), {"x": [None, None]}, [{"x": t} for t in tokens])


def attention_decoder() -> Model:
    """By hand, the memory's keys and values are projected once, not for each token."""
    m = module(key=weight(256, 256), value=weight(256, 256), query=weight(256, 256),
               mix=weight(512, 256), out=weight(256, 500))

    def decode(memory: tf.Tensor, once: bool) -> tf.Tensor:
        ready = (memory @ m.key, memory @ m.value) if once else None

        def step(index: tf.Tensor, state: tf.Tensor, found: tf.TensorArray) -> Any:
            keys, values = ready or (memory @ m.key, memory @ m.value)
            scores = tf.nn.softmax(tf.einsum("bd,btd->bt", state @ m.query, keys) / 16)
            state = tf.tanh(tf.concat([state, tf.einsum("bt,btd->bd", scores, values)], 1) @ m.mix)
            return index + 1, state, found.write(index, state @ m.out)

        start = (0, tf.reduce_mean(memory, 1), tf.TensorArray(tf.float32, 30))
        return tf.while_loop(lambda index, *_: index < 30, step, start)[2].stack()

    return Model(m, lambda x: decode(x, False), {"x": [None, None, 256]},
                 [{"x": noise(1, 60, 256)}, {"x": noise(2, 5, 256)}], lambda x: decode(x, True))


def channels_first_port() -> Model:
    """As converters from ONNX write it: transposes around each layer, one convolution a group."""
    widths = [16, 32, 64, 96]
    m = module(stem=weight(3, 3, 3, 16), blocks=[
        (weight(3, 3, 1, a), weight(a), weight(1, 1, a, b), weight(b)) for a, b in zip(widths, widths[1:])])

    def layer(x: tf.Tensor, kernel: tf.Tensor, bias: Any, stride: int, groups: int = 1) -> tf.Tensor:
        margin = [kernel.shape[0] // 2] * 2
        x = tf.transpose(tf.pad(x, [[0, 0], [0, 0], margin, margin]), [0, 2, 3, 1])
        parts = zip(tf.split(x, groups, 3), tf.split(kernel, groups, 3))
        x = tf.concat([tf.nn.conv2d(part, piece, stride, "VALID") for part, piece in parts], 3) + bias
        return tf.clip_by_value(tf.transpose(x, [0, 3, 1, 2]), 0.0, 6.0)

    def serve(x: tf.Tensor) -> tf.Tensor:
        x = layer(x, m.stem, 0.0, 2)
        for spatial, shift, point, bias in m.blocks:
            x = layer(layer(x, spatial, shift, 2, spatial.shape[3]), point, bias, 1)
        return tf.reduce_mean(x, [2, 3])

    def by_hand(x: tf.Tensor) -> tf.Tensor:
        margin = [[0, 0], [1, 1], [1, 1], [0, 0]]
        x = tf.nn.relu6(tf.nn.conv2d(tf.transpose(x, [0, 2, 3, 1]), m.stem, 2, margin))
        for spatial, shift, point, bias in m.blocks:
            x = tf.nn.depthwise_conv2d(tf.pad(x, margin), tf.reshape(spatial, [3, 3, -1, 1]), [1, 2, 2, 1], "VALID")
            x = tf.nn.relu6(tf.nn.bias_add(x, shift))
            x = tf.nn.relu6(tf.nn.bias_add(tf.nn.conv2d(x, point, 1, "VALID"), bias))
        return tf.reduce_mean(x, [1, 2])

    return Model(m, serve, {"x": [None, 3, 224, 224]},
                 [{"x": noise(batch, 3, 224, 224)} for batch in (1, 2)], by_hand)


def ranking_towers() -> Model:
    """By hand, the per-column scaling is one vector op, and the experts share their products."""
    m = module(mean=[tf.Variable(v) for v in noise(60)], spread=[tf.Variable(v + 2) for v in noise(60)],
               experts=[(weight(60, 64), weight(64), weight(64, 32), weight(32)) for _ in range(12)],
               gate=weight(60, 12), head=weight(32, 1))

    def finish(x: tf.Tensor, experts: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(tf.reduce_sum(experts * tf.nn.softmax(x @ m.gate)[..., None], 1) @ m.head)

    def serve(x: tf.Tensor) -> tf.Tensor:
        x = tf.concat([tf.tanh((x[:, i:i + 1] - m.mean[i]) / m.spread[i]) for i in range(60)], 1)
        return finish(x, tf.stack([tf.nn.relu(tf.nn.relu(x @ a + b) @ c + d) for a, b, c, d in m.experts], 1))

    mean, spread = (np.array([v.numpy() for v in values]) for values in (m.mean, m.spread))
    a, b, c, d = (np.stack([w.numpy() for w in kind]) for kind in zip(*m.experts))

    def by_hand(x: tf.Tensor) -> tf.Tensor:
        x = tf.tanh((x - mean) / spread)
        hidden = tf.nn.relu(tf.matmul(tf.nn.relu(x @ a + b[:, None]), c) + d[:, None])
        return finish(x, tf.transpose(hidden, [1, 0, 2]))

    return Model(m, serve, {"x": [None, 60]}, [{"x": noise(8, 60)}, {"x": noise(1, 60)}], by_hand)


def mapped_frames() -> Model:
    """By hand, the map over frames is one batched computation."""
    m = module(first=weight(80, 128), bias=weight(128), second=weight(128, 40))

    def encode(frames: tf.Tensor) -> tf.Tensor:
        centred = frames - tf.reduce_mean(frames, -1, keepdims=True)
        return tf.nn.relu(centred @ m.first + m.bias) @ m.second

    return Model(m, lambda x: tf.map_fn(encode, x), {"x": [None, 4, 80]},
                 [{"x": noise(200, 4, 80)}, {"x": noise(3, 4, 80)}], encode)


def dilated_audio() -> Model:
    x = start = keras.Input([None, 1])
    x = layers.Conv1D(32, 1)(x)
    for level in range(8):
        a, b = (layers.Conv1D(32, 2, padding="causal", dilation_rate=2**level, activation=kind)(x)
                for kind in ("tanh", "sigmoid"))
        x = x + layers.BatchNormalization()(layers.Conv1D(32, 1)(a * b))
    model = trained(keras.Model(start, layers.Conv1D(8, 1)(x)), noise(2, 300, 1))
    return Model(model, lambda x: model(x, training=False), {"x": [None, None, 1]},
                 [{"x": noise(1, 1000, 1)}, {"x": noise(2, 77, 1)}])


def small_transformer() -> Model:
    x = start = keras.Input([None, 128])
    for _ in range(4):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, 32)(x, x))
        x = layers.LayerNormalization()(x + layers.Dense(128)(layers.Dense(512, "gelu")(x)))
    model = trained(keras.Model(start, x), noise(2, 5, 128))
    return Model(model, lambda x: model(x, training=False), {"x": [None, None, 128]},
                 [{"x": noise(1, 64, 128)}, {"x": noise(3, 9, 128)}])


MODELS: dict[str, Callable[[], Model]] = {
    "lstm_tagger": lstm_tagger,
    "bigru_classifier": bigru_classifier,
    "attention_decoder": attention_decoder,
    "mapped_frames": mapped_frames,
    "channels_first_port": channels_first_port,
    "ranking_towers": ranking_towers,
    "dilated_audio": dilated_audio,
    "small_transformer": small_transformer,
    "convnext_tiny": lambda: application("ConvNeXtTiny"),
    "mobilenet_v3": lambda: application("MobileNetV3Small"),
}


def write(name: str, folder: Path) -> None:
    keras.utils.set_random_seed(0)
    model = MODELS[name]()
    specs = [tf.TensorSpec(shape, model.feeds[0][key].dtype, key) for key, shape in model.shapes.items()]
    for suffix, serve in (("", model.serve), (".by_hand", model.by_hand)):
        if serve:
            archive = keras.export.ExportArchive()
            archive.track(model.owner)
            archive.add_endpoint("serve", serve, specs)
            archive.write_out(str(folder / f"{name}{suffix}"), verbose=False)
    np.savez(folder / f"{name}.npz", **{f"{index}/{key}": value for index, feeds in enumerate(model.feeds)
                                        for key, value in feeds.items()})


def write_all(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in MODELS:
        if not (folder / f"{name}.npz").exists():
            isolated(write, name, folder)


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
