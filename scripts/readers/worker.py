"""Runs models in OpenCV or OpenVINO: worker.py READER. It needs no TensorFlow, whose libraries clash with theirs.

Each line of input is a JSON request, and is answered by a line: empty, or why the reader refused. Each request gets a
process of its own, since the readers abort on some graphs.
"""

import contextlib
import ctypes
import json
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Tensors = dict[str, Array]
SECONDS = 120


class Blob(np.ndarray[Any, Any]):
    """Without this attribute, cv2 takes the last of three axes for channels."""

    wrap_channels = False


def node_name(tensor: str) -> str:
    return tensor.removesuffix(":0")


def run_opencv(model: str, feeds: Tensors, wanted: Tensors) -> list[Array]:
    """OpenCV takes and gives images with their channels first, and keeps no rank below 2."""
    import cv2

    cv2.setLogLevel(0)
    cv2._registerMatType(Blob)  # Debian leaves out cv2.Mat, which is such a class.
    net = cv2.dnn.readNetFromTensorflow(model)
    for name, value in feeds.items():
        blob = np.moveaxis(value, -1, 1) if value.ndim in (4, 5) else value
        net.setInput(np.ascontiguousarray(blob, np.float32).view(Blob), node_name(name) if len(feeds) > 1 else "")
    results = []
    for name, like in wanted.items():
        is_layer = node_name(name) in net.getLayerNames()
        got = net.forward(node_name(name) if is_layer or len(wanted) > 1 else "")
        if like.ndim in (4, 5) and got.shape == np.moveaxis(like, -1, 1).shape:
            got = np.moveaxis(got, 1, -1)
        results.append((got.reshape(like.shape) if got.size == like.size else got).astype(like.dtype))
    return results


class Shape(ctypes.Structure):
    _fields_ = (("rank", ctypes.c_int64), ("dims", ctypes.POINTER(ctypes.c_int64)))


class OpenVino:
    """Its C interface, since conda-forge has no Python module for it."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL(str(next(Path(os.environ["OPENVINO_HOME"], "lib").glob("libopenvino_c.so.*"))))
        self.library.ov_get_last_err_msg.restype = ctypes.c_char_p

    def call(self, function: str, *arguments: Any) -> None:
        if getattr(self.library, "ov_" + function)(*arguments):
            raise RuntimeError(f"{function}: {self.library.ov_get_last_err_msg()!r}")

    def get(self, function: str, *arguments: Any, kind: Any = ctypes.c_void_p) -> Any:
        result = kind()
        self.call(function, *arguments, ctypes.byref(result))
        return result

    def tensor(self, request: Any, name: str, index: int | None = None) -> Any:
        """A constant output has no name, and is found by its place."""
        for spelling in (name, node_name(name)):
            with contextlib.suppress(RuntimeError):
                return self.get("infer_request_get_tensor", request, spelling.encode())
        if index is None:
            raise RuntimeError(f"it has no tensor {name}")
        return self.get("infer_request_get_output_tensor_by_index", request, ctypes.c_size_t(index))

    def view(self, tensor: Any, dtype: Any) -> Array:
        shape = Shape()
        self.library.ov_tensor_get_shape(tensor, ctypes.byref(shape))  # It reports a scalar as an error.
        size = self.get("tensor_get_byte_size", tensor, kind=ctypes.c_size_t).value
        memory = (ctypes.c_char * size).from_address(self.get("tensor_data", tensor).value) if size else b""
        return np.frombuffer(memoryview(memory), dtype).reshape(shape.dims[: shape.rank])


def run_openvino(model: str, feeds: Tensors, wanted: Tensors) -> list[Array]:
    ov = OpenVino()
    core = ov.get("core_create")
    ov.call("core_set_property", core, b"CPU", b"INFERENCE_PRECISION_HINT", b"f32", None)
    loaded = ov.get("core_read_model", core, model.encode(), None)
    request = ov.get(
        "compiled_model_create_infer_request", ov.get("core_compile_model", core, loaded, b"CPU", ctypes.c_size_t(0))
    )
    for name, value in feeds.items():
        tensor = ov.tensor(request, name)
        ov.call("tensor_set_shape", tensor, Shape(value.ndim, (ctypes.c_int64 * value.ndim)(*value.shape)))
        ov.view(tensor, value.dtype)[...] = value
    ov.call("infer_request_infer", request)
    return [
        ov.view(ov.tensor(request, name, index), like.dtype).copy() for index, (name, like) in enumerate(wanted.items())
    ]


def answer(run: Callable[[str, Tensors, Tensors], list[Array]], request: dict[str, Any]) -> str:
    folder = Path(request["folder"])
    feeds, wanted = (dict(zip(request[key], np.load(folder / f"{key}.npz").values())) for key in ("feeds", "wanted"))
    reader, writer = os.pipe()
    if not (child := os.fork()):
        signal.alarm(SECONDS)
        os.dup2(2, 1)
        try:
            np.savez(folder / "got.npz", *run(request["model"], feeds, wanted))
        except Exception as refusal:  # The readers use many kinds.
            os.write(writer, " ".join(str(refusal).split())[:2000].encode() or b"refused")
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader, errors="replace") as pipe:
        message = pipe.read()
    return "it crashed" if os.waitpid(child, 0)[1] else message


def main() -> None:
    if sys.argv[1] == "opencv":
        __import__("cv2")
    for line in sys.stdin:
        print(answer({"opencv": run_opencv, "openvino": run_openvino}[sys.argv[1]], json.loads(line)), flush=True)


if __name__ == "__main__":
    main()
