"""The optimizers that come with TensorFlow, from bytes to bytes."""

from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import config_pb2, meta_graph_pb2
from tensorflow.python.grappler import tf_optimizer
from tensorflow.python.util._pywrap_transform_graph import TransformGraphWithStringInputs

RECIPE = b"fold_constants(ignore_errors=true) fold_batch_norms fold_old_batch_norms"


def grappler(encoded: bytes, model: dict[str, Any]) -> bytes:
    """Grappler's default pipeline, less the passes that emit TensorFlow's private ops."""
    meta = meta_graph_pb2.MetaGraphDef(graph_def=tf.compat.v1.GraphDef.FromString(encoded))
    meta.collection_def["train_op"].node_list.value.append(model["output"])
    config = config_pb2.ConfigProto()
    options = config.graph_options.rewrite_options
    options.min_graph_nodes = -1
    options.remapping = options.layout_optimizer = options.OFF
    options.memory_optimization = options.NO_MEM_OPT
    return bytes(tf_optimizer.OptimizeGraph(config, meta).SerializeToString())


def transform_graph(encoded: bytes, model: dict[str, Any]) -> bytes:
    inputs = ",".join(model["inputs"]).encode()
    return bytes(TransformGraphWithStringInputs(encoded, inputs, model["output"].encode(), RECIPE))


def graphopt_options(model: dict[str, Any]) -> list[str]:
    return ["-q", f"--outputs={model['output']}", f"--inputs={','.join(model['inputs'])}"]
