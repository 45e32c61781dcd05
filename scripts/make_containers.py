"""Makes the small SavedModels and checkpoints of testdata/containers/.

    scripts/tf-python scripts/make_containers.py testdata/containers

The values are whole numbers, so that tests can spell out what each model computes.
"""

import os
import shutil
import sys
from pathlib import Path
from typing import Any

import tensorflow as tf

v1 = tf.compat.v1
PAIR = tf.TensorSpec([2], tf.float32, "x")


def make_functions(folder: str) -> None:
    """TensorFlow 2. The variables are read in a nested call, a loop, a branch and a gather; `train` writes one."""
    model = tf.Module()
    model.scale, model.shift = tf.Variable([2.0, 3.0], name="scale"), tf.Variable(1.0, name="shift")
    model.rows = tf.Variable([[10.0, 20.0], [30.0, 40.0]], name="rows")
    model.offset = tf.constant([100.0, 200.0])
    model.step = tf.function(lambda x: x * model.scale, input_signature=[PAIR])

    def serve(x: Any, count: Any) -> dict[str, Any]:
        _, x = tf.while_loop(lambda i, _: i < count, lambda i, x: (i + 1, model.step(x)), (0, x))
        x = tf.cond(count > 1, lambda: x + model.shift, lambda: x - model.shift)
        return {"y": x + tf.gather(model.rows, count % 2) + model.offset}

    model.serve = tf.function(serve, input_signature=[PAIR, tf.TensorSpec([], tf.int32, "count")])
    train = tf.function(lambda x: {"scale": model.scale.assign_add(x)}, input_signature=[PAIR])
    tf.saved_model.save(model, folder, {"serving_default": model.serve, "train": train})


def make_lookup(folder: str) -> None:
    """TensorFlow 2, with a table for each signature. One is filled from an asset."""
    Path("words.txt").write_text("zero\none\ntwo\n")
    model, index = tf.Module(), tf.lookup.TextFileIndex
    from_file = tf.lookup.TextFileInitializer("words.txt", tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
    model.words = tf.lookup.StaticHashTable(from_file, -1)
    model.colors = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["red"], [7]), -1)
    model.weights = tf.Variable([5.0, 6.0, 7.0], name="weights")
    spec = [tf.TensorSpec([None], tf.string, "word")]
    weigh = tf.function(lambda word: {"weight": tf.gather(model.weights, model.words[word])}, input_signature=spec)
    color = tf.function(lambda word: {"color": model.colors[word]}, input_signature=spec)
    tf.saved_model.save(model, folder, {"serving_default": weigh, "color": color})
    os.remove("words.txt")


def make_stateful(folder: str) -> None:
    """TensorFlow 2. One signature adds to a total in a loop, one reads a mutable table, and one writes that."""
    model = tf.Module()
    model.total, model.gain = tf.Variable([1.0, 2.0], name="total"), tf.Variable(3.0, name="gain")
    model.ages = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
    model.ages.insert(["ann", "bob"], [30, 40])

    def accumulate(x: Any, count: Any) -> dict[str, Any]:
        before = model.total + 0.0
        for _ in tf.range(count):
            model.total.assign_add(x * model.gain)
        return {"gained": model.total - before}

    def forget(name: Any) -> dict[str, Any]:
        model.ages.insert(name, tf.zeros_like(name, tf.int64))
        return {"size": model.ages.size()}

    names = [tf.TensorSpec([None], tf.string, "name")]
    signatures = {
        "serving_default": tf.function(accumulate, [PAIR, tf.TensorSpec([], tf.int32, "count")]),
        "age": tf.function(lambda name: {"age": model.ages.lookup(name)}, names),
        "forget": tf.function(forget, names),
    }
    tf.saved_model.save(model, folder, signatures)


def make_checkpoint(folder: str) -> None:
    """TensorFlow 1: ref variables of several types in two shards, one partitioned and one under another key."""
    with v1.Session(graph=tf.Graph(), config=v1.ConfigProto(device_count={"CPU": 2})) as session:
        x = v1.placeholder(tf.float32, [2], "x")
        is_training = v1.placeholder(tf.bool, [], "is_training")
        mean = v1.Variable([1.0, 2.0], name="mean", use_resource=False)
        with tf.device("/cpu:1"):
            gain = v1.Variable(3.0, name="gain", use_resource=False)
        values = v1.constant_initializer([[row, -row] for row in range(70)])
        halves = v1.fixed_size_partitioner(2)
        table = v1.get_variable("table", [140, 2], initializer=values, partitioner=halves, use_resource=False)
        labels = v1.Variable(["no", "", "yes"], name="labels", use_resource=False)
        mask = v1.Variable([True, False], name="mask", use_resource=False)

        centre = tf.cond(is_training, lambda: tf.identity(v1.assign(mean, x, name="update")), lambda: mean + 0.0)
        _, looped = tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, y * gain), (0, x - centre))
        tf.identity(looped + tf.gather(table, 75), "y")
        tf.identity(labels, "label_list")
        v1.add_to_collection("extras", tf.logical_not(mask, "unmasked"))
        keys = {"moving/mean": mean, "gain": gain, "table": table, "labels": labels, "mask": mask}
        session.run(v1.global_variables_initializer())
        os.mkdir(folder)
        v1.train.Saver(keys, sharded=True).save(session, f"{folder}/model.ckpt", write_state=False)


def make_tagged(folder: str) -> None:
    """TensorFlow 1, as text, with a graph for each of two sets of tags."""
    builder = v1.saved_model.Builder(folder)
    for tags, factor in ((["serve"], 2.0), (["serve", "gpu"], 3.0)):
        with v1.Session(graph=tf.Graph()) as session:
            x = v1.placeholder(tf.float32, [], "x")
            y = tf.multiply(x, tf.constant(factor) + 1.0, "y")
            signatures = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
            if len(tags) == 1:
                builder.add_meta_graph_and_variables(session, tags, signatures)
            else:
                builder.add_meta_graph(tags, signatures)
    builder.save(as_text=True)


def main() -> None:
    root = Path(sys.argv[1])
    for name in ("functions", "lookup", "stateful", "checkpoint", "tagged"):
        shutil.rmtree(root / name, ignore_errors=True)
    root.mkdir(parents=True, exist_ok=True)
    os.chdir(root)  # Files record the paths that they were saved from.
    make_functions("functions")
    make_lookup("lookup")
    make_stateful("stateful")
    v1.disable_control_flow_v2()
    make_checkpoint("checkpoint")
    make_tagged("tagged")


if __name__ == "__main__":
    main()
