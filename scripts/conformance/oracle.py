"""Runs calls in TensorFlow, in a child process, since some inputs crash or hang it."""

import enum
import multiprocessing
import os
import resource
import signal
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection

import numpy as np
import tensorflow as tf

from .dtypes import Array
from .importer import refusals
from .node import Call, graph_of

SECONDS_PER_CALL = 20
MEMORY_BYTES = 3 << 30
LARGEST_RESULT_BYTES = 1 << 20


class Verdict(enum.IntEnum):
    RAN = 0
    REJECTED = 1
    CRASHED = 2  # or hung, or ran out of memory: there is nothing to agree with
    NOT_RUN = 3  # only the importer was asked


@dataclass
class Answer:
    verdict: Verdict
    outputs: list[tuple[int, Array]] = field(default_factory=list)  # each with its DataType
    message: str = ""
    refusals: int = 0


Question = Callable[[Call], Answer]


def unoptimized() -> tf.compat.v1.ConfigProto:
    config = tf.compat.v1.ConfigProto(inter_op_parallelism_threads=1, intra_op_parallelism_threads=1)
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    return config


def import_call(call: Call) -> None:
    """Inputs have no declared shape unless the op insists, so that the kernel decides and not shape inference."""
    try:
        tf.import_graph_def(graph_of(call, declares_shapes=False), name="")
    except ValueError:
        tf.import_graph_def(graph_of(call, declares_shapes=True), name="")


def run(call: Call) -> Answer:
    try:
        with tf.Graph().as_default() as graph, tf.compat.v1.Session(config=unoptimized()) as session:
            import_call(call)
            op = graph.get_operation_by_name("op")
            values, _ = session.run((op.outputs, op), dict(zip(op.inputs, call.inputs, strict=True)))
    except (tf.errors.ResourceExhaustedError, MemoryError):
        return Answer(Verdict.CRASHED)
    except (tf.errors.OpError, ValueError) as error:
        lines = [line for line in str(error).split("Original stack trace")[0].splitlines() if line.strip()]
        reasons = [line for line in lines if "[[" not in line]
        return Answer(Verdict.REJECTED, message=reasons[-1][:200] if reasons else "")
    arrays = [np.array(value, object) if isinstance(value, bytes) else np.asarray(value) for value in values]
    if sum(array.nbytes for array in arrays) > LARGEST_RESULT_BYTES:
        return Answer(Verdict.CRASHED)
    return Answer(
        Verdict.RAN, [(out.dtype.as_datatype_enum, array) for out, array in zip(op.outputs, arrays, strict=True)]
    )


def only_import(call: Call) -> Answer:
    refused, message = refusals(call)
    return Answer(Verdict.NOT_RUN, message=message, refusals=refused)


def serve(question: Question, calls: Sequence[Call], parent: Connection) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    for call in calls:
        signal.alarm(SECONDS_PER_CALL)
        try:
            parent.send(question(call))
        except Exception as fault:  # Ours, not TensorFlow's: the parent raises it.
            parent.send(RuntimeError(f"{call.node.op}: {fault!r}"))


def answers_until_crash(question: Question, calls: Sequence[Call]) -> Iterator[Answer]:
    # Forking is safe because this process never makes a session, and so has none of TensorFlow's threads.
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=serve, args=(question, calls, sender), daemon=True)
    child.start()
    sender.close()
    try:
        while isinstance(answer := receiver.recv(), Answer):
            yield answer
        raise answer
    except EOFError:
        child.join()


def ask(question: Question, calls: Sequence[Call]) -> list[Answer]:
    """A call counts as a crash only if it brings down a fresh process, since an earlier one may be to blame."""
    answers: list[Answer] = []
    while len(answers) < len(calls):
        answers += list(answers_until_crash(question, calls[len(answers) :])) or [Answer(Verdict.CRASHED)]
    return answers
