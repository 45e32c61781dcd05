"""Asks TensorFlow's importer, whose shape functions are stricter than the kernels, whether it takes a call."""

import enum

import tensorflow as tf

from .node import Call, graph_of, tensor_proto


class Refusal(enum.IntFlag):
    """What the importer knew of the inputs when it refused."""

    VALUES = 1
    SHAPES = 2
    TYPES = 4


def with_constants(call: Call) -> tf.compat.v1.GraphDef:
    graph = graph_of(call, declares_shapes=False)
    for node, array in zip(graph.node, call.inputs, strict=False):
        node.op = "Const"
        del node.attr["shape"]
        node.attr["value"].tensor.CopyFrom(tensor_proto(array))
    return graph


def complaint(graph: tf.compat.v1.GraphDef) -> str:
    try:
        with tf.Graph().as_default():
            tf.import_graph_def(graph, name="")
    except (tf.errors.OpError, ValueError) as error:
        return str(error).split(" for '{{node")[0][:200]
    return ""


def refusals(call: Call) -> tuple[Refusal, str]:
    """Also the message of the refusal that needed the least knowledge."""
    complaints = {
        Refusal.TYPES: complaint(graph_of(call, declares_shapes=False)),
        Refusal.SHAPES: complaint(graph_of(call, declares_shapes=True)),
        Refusal.VALUES: complaint(with_constants(call)),
    }
    refused = Refusal(sum(view for view, text in complaints.items() if text))
    return refused, next(filter(None, complaints.values()), "")
