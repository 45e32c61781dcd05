"""Turns a case into the node and the flat list of inputs that both TensorFlow and the checker are given."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import attr_value_pb2, node_def_pb2, op_def_pb2, tensor_pb2
from tensorflow.python.framework import op_def_registry

from .case import Case
from .draw import Draw
from .dtypes import I32, I64, STRING, Array, type_number

FIELDS = {"int": "i", "float": "f", "bool": "b", "string": "s", "type": "type", "shape": "shape", "tensor": "tensor"}


@dataclass
class Call:
    node: node_def_pb2.NodeDef
    inputs: list[Array]


def tensor_proto(array: Array, dtype: int | None = None) -> tensor_pb2.TensorProto:
    proto = tensor_pb2.TensorProto(
        dtype=dtype or type_number(array.dtype), tensor_shape=tf.TensorShape(array.shape).as_proto()
    )
    if array.dtype == STRING:
        proto.string_val.extend(tf.compat.as_bytes(text) for text in array.flat)
    else:
        proto.tensor_content = array.tobytes()
    return proto


def attr_item(kind: str, value: Any) -> Any:
    match kind:
        case "string":
            return tf.compat.as_bytes(value)
        case "type":
            return type_number(value)
        case "shape":
            return tf.TensorShape(value).as_proto()
        case "tensor":
            return tensor_proto(value)
    return {"int": int, "float": float, "bool": bool}[kind](value)


def attr_value(declared_type: str, value: Any) -> attr_value_pb2.AttrValue:
    kind = declared_type.removeprefix("list(").removesuffix(")")
    if kind == declared_type:
        return attr_value_pb2.AttrValue(**{FIELDS[kind]: attr_item(kind, value)})
    return attr_value_pb2.AttrValue(list={FIELDS[kind]: [attr_item(kind, item) for item in value]})


def as_array(value: Any, arg: op_def_pb2.OpDef.ArgDef, op: op_def_pb2.OpDef) -> Array:
    if isinstance(value, np.ndarray | np.generic):
        return np.asarray(value)
    default = next((attr.default_value.type for attr in op.attr if attr.name == arg.type_attr), 0)
    return np.array(value, tf.as_dtype(arg.type or default or tf.int32).as_numpy_dtype)


def make_call(op_name: str, case: Case) -> Call:
    op = op_def_registry.get(op_name)
    attrs = dict(case.attrs)
    inputs: list[Array] = []
    for arg, value in zip(op.input_arg, case.inputs, strict=True):
        arrays = [as_array(item, arg, op) for item in (value if arg.number_attr or arg.type_list_attr else [value])]
        inputs += arrays
        if arg.number_attr:
            attrs.setdefault(arg.number_attr, len(arrays))
        if arg.type_list_attr:
            attrs.setdefault(arg.type_list_attr, [array.dtype for array in arrays])
        if arg.type_attr and arrays:
            attrs.setdefault(arg.type_attr, arrays[0].dtype)
    types = {attr.name: attr.type for attr in op.attr}
    encoded = {name: attr_value(types[name], value) for name, value in attrs.items()}
    return Call(node_def_pb2.NodeDef(op=op_name, attr=encoded), inputs)


def graph_of(call: Call, declares_shapes: bool) -> tf.compat.v1.GraphDef:
    graph = tf.compat.v1.GraphDef()
    removal = op_def_registry.get(call.node.op).deprecation.version
    graph.versions.producer = removal - 1 if removal else tf.version.GRAPH_DEF_VERSION
    names = [f"in{index}" for index in range(len(call.inputs))]
    for name, array in zip(names, call.inputs, strict=True):
        attrs = graph.node.add(name=name, op="Placeholder").attr
        attrs["dtype"].type = type_number(array.dtype)
        attrs["shape"].shape.CopyFrom(tf.TensorShape(array.shape if declares_shapes else None).as_proto())
    graph.node.add(name="op", input=names).MergeFrom(call.node)
    return graph


def damaged(d: Draw, array: Array) -> Array:
    """The array with one size, its rank or one small integer changed, which an op will often refuse."""
    if array.dtype in (I32, I64) and array.size and d.flip():
        changed = array.copy()
        changed.flat[d.between(0, array.size - 1)] = d.between(-3, 6)
        return changed
    shape = list(array.shape)
    change = d.pick("resize", "resize", "drop", "add") if shape else "add"
    if change == "add":
        shape.insert(d.between(0, len(shape)), d.pick(1, 1, 2))
    elif change == "drop":
        del shape[d.between(0, len(shape) - 1)]
    else:
        axis = d.between(0, len(shape) - 1)
        shape[axis] = d.pick(0, 1, shape[axis] + 1)
    return np.resize(array if array.size else d.plain(array.dtype, [1], 1, 1), shape)
