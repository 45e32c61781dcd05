"""TensorFlow as the reference: sessions with its optimizers off or on, and comparing values."""

import contextlib
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf
from google.protobuf import text_format  # type: ignore
from tensorflow.core.framework import graph_pb2
from tensorflow.core.protobuf import config_pb2, meta_graph_pb2, saved_model_pb2
from tensorflow.python.client import pywrap_tf_session as c_api
from tensorflow.python.framework import c_api_util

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


def session_config(as_shipped: bool) -> Any:
    config = config_pb2.ConfigProto(
        allow_soft_placement=True, inter_op_parallelism_threads=1, operation_timeout_in_ms=60_000
    )
    if not as_shipped:
        config.graph_options.optimizer_options.opt_level = config_pb2.OptimizerOptions.L0
        config.graph_options.rewrite_options.disable_meta_optimizer = True
    return config


def open_session(graph_def: Any, as_shipped: bool = False) -> Any:
    """Entering the session makes its graph the default one. ValueError if the graph is refused."""
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    return tf.compat.v1.Session(graph=graph, config=session_config(as_shipped))


class BareGraph:
    """A graph in TensorFlow's C API. For a small one, the Python layer would take most of the time."""

    def __init__(self, encoded: bytes) -> None:
        """ValueError if the importer refuses it."""
        self.graph, options = tf.Graph(), c_api_util.ScopedTFImportGraphDefOptions()
        try:
            with c_api_util.tf_buffer(encoded) as buffer, self.graph._c_graph.get() as graph:
                results = c_api.TF_GraphImportGraphDefWithResults(graph, buffer, options.options)
        except tf.errors.OpError as error:
            raise ValueError(error.message) from error
        c_api.TF_DeleteImportGraphDefResults(results)

    def static_shapes(self, names: list[str]) -> list[Any]:
        """Those that Session.run holds a feed to."""
        self.graph._add_new_tf_operations(compute_devices=False)
        return [self.graph.get_tensor_by_name(name).shape for name in names]

    @contextlib.contextmanager
    def session(self, as_shipped: bool) -> Iterator[Callable[[Values, list[str], list[str]], Values]]:
        """Gives a function of the feeds, the tensors to fetch and the nodes to run."""
        options, handles = c_api.TF_NewSessionOptions(config=session_config(as_shipped)), {}
        with self.graph._c_graph.get() as graph:
            session = c_api.TF_NewSession(graph, options)
        c_api.TF_DeleteSessionOptions(options)

        def run(feeds: Values, fetches: list[str], targets: list[str]) -> Values:
            if not fetches and not targets:
                return {}
            request = config_pb2.CallableOptions(feed=feeds, fetch=fetches, target=targets).SerializeToString()
            if request not in handles:
                c_api.ExtendSession(session)
                with c_api_util.tf_buffer(request) as buffer:
                    handles[request] = c_api.TF_SessionMakeCallable(session, buffer)
            values = c_api.TF_SessionRunCallable(session, handles[request], list(feeds.values()), None)
            return {name: np.array(value) for name, value in zip(fetches, values, strict=True)}  # Some share a buffer.

        try:
            yield run
        finally:
            c_api.TF_CloseSession(session)
            c_api.TF_DeleteSession(session)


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


def isolated_each(works: Sequence[Callable[[], Result]], seconds: int = 120) -> Iterator[Result | None]:
    """Does the works in turn in a child, since TensorFlow may abort or hang. The caller has run no op yet.

    One that ends the child, or takes longer than `seconds`, gives None, and another child takes the rest.
    """
    done = 0
    while done < len(works):
        receiver, sender = multiprocessing.Pipe(duplex=False)
        if not (child := os.fork()):
            try:
                for work in works[done:]:
                    signal.alarm(seconds)
                    sender.send(work())
            except Exception:  # The parent sees no result.
                traceback.print_exc()
            finally:
                os._exit(0)
        sender.close()
        results: list[Result | None] = []
        with receiver:
            try:
                while done + len(results) < len(works):
                    results.append(receiver.recv())
            except (EOFError, OSError):
                results.append(None)
        os.waitpid(child, 0)
        done += len(results)
        yield from results


def isolated(work: Callable[[], Result], seconds: int = 120) -> Result | None:
    return next(isolated_each([work], seconds))


def report_verdicts(verdicts: list[str | None]) -> int:
    """Each is why a check failed, or None. Gives the exit status, which is 1 also if nothing was checked."""
    for why in filter(None, verdicts):
        print("FAIL", why)
    print(f"{verdicts.count(None)} passed, {len(verdicts) - verdicts.count(None)} failed")
    return int(not verdicts or any(verdicts))
