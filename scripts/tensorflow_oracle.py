"""TensorFlow as the reference: sessions with its optimizers off or on, and comparing values."""

import os
import pickle
import signal
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
from google.protobuf import text_format  # type: ignore
from tensorflow.core.framework import graph_pb2
from tensorflow.core.protobuf import config_pb2, meta_graph_pb2, saved_model_pb2

GraphDef = graph_pb2.GraphDef
Values = dict[str, Any]
Result = TypeVar("Result")

TOLERANCE = {"float16": 1e-2, "bfloat16": 5e-2, "float32": 1e-4, "complex64": 1e-4, "float64": 1e-9, "complex128": 1e-9}


def read_graph(path: Path, container: str = "graphdef") -> Any:
    if container == "graphdef_text":
        return text_format.Parse(path.read_text(), GraphDef())
    if container == "metagraph":
        return meta_graph_pb2.MetaGraphDef.FromString(path.read_bytes()).graph_def
    if container == "saved_model":
        model = saved_model_pb2.SavedModel.FromString((path / "saved_model.pb").read_bytes())
        return model.meta_graphs[0].graph_def
    return GraphDef.FromString(path.read_bytes())


def open_session(graph_def: Any, as_shipped: bool = False) -> Any:
    """Entering the session makes its graph the default one. ValueError if the graph is refused."""
    config = config_pb2.ConfigProto(
        allow_soft_placement=True, inter_op_parallelism_threads=1, operation_timeout_in_ms=60_000
    )
    if not as_shipped:
        config.graph_options.optimizer_options.opt_level = config_pb2.OptimizerOptions.L0
        config.graph_options.rewrite_options.disable_meta_optimizer = True
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return tf.compat.v1.Session(graph=graph, config=config)


def difference(want: Any, got: Any, exact: bool = False) -> str | None:
    """Why two tensors differ. Unless `exact`, floats may be off by a fraction of the largest."""
    want, got = np.asarray(want), np.asarray(got)
    if want.dtype.kind in "SO":
        return None if want.tolist() == got.tolist() else "the strings differ"
    if (want.dtype, want.shape) != (got.dtype, got.shape):
        return f"{want.dtype}{list(want.shape)} became {got.dtype}{list(got.shape)}"
    if want.tobytes() == got.tobytes():
        return None
    tolerance = TOLERANCE.get(want.dtype.name)
    if tolerance is None:
        return None if np.array_equal(want, got) else "the values differ"
    want, got = want.astype(np.complex128), got.astype(np.complex128)
    finite = np.isfinite(want)
    if not np.array_equal(want[~finite], got[~finite], equal_nan=True):
        return "a NaN or an infinity changed"
    if exact and (np.signbit(want.real) != np.signbit(got.real))[want == 0].any():
        return "the sign of a zero changed"
    error = np.abs(want[finite] - got[finite]).max(initial=0)
    limit = 0 if exact else tolerance * max(np.abs(want[finite]).max(initial=0), 1e-2)
    return None if error <= limit else f"off by {error:.3g}, where {limit:.3g} is allowed"


def isolated(work: Callable[[], Result], seconds: int = 120) -> Result | None:
    """Does the work in a child, since TensorFlow may abort or hang; None if it did. The caller has run no op yet."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            signal.alarm(seconds)
            with os.fdopen(writer, "wb") as pipe:
                pickle.dump(work(), pipe)
        except Exception:  # The parent sees no result.
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        answer = pipe.read()
    os.waitpid(child, 0)
    return pickle.loads(answer) if answer else None
