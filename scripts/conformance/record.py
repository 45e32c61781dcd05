"""Writes answered cases in the format that tests/conformance/case_file.h describes."""

import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from tensorflow.core.framework import node_def_pb2

from .case import Case
from .node import Call, tensor_proto
from .oracle import Answer, Verdict

NODE, INPUT, OUTPUT, VERDICT, MESSAGE, TOLERANCE, UNCHECKED_OUTPUT, REFUSALS = range(1, 9)
SUBSET_BYTES_PER_OP = 5000


@dataclass
class Drawn:
    case: Case
    call: Call
    tolerance: tuple[float, float]
    values: bool


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def field(number: int, payload: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(payload)) + payload


def encode_outputs(drawn: Drawn, answer: Answer) -> bytes:
    fields = []
    for port, (dtype, array) in enumerate(answer.outputs):
        restore = drawn.case.restore
        proto = tensor_proto(restore(array) if restore and port == 0 else array, dtype)
        checked = drawn.values and port not in drawn.case.ignored_outputs
        if not checked:
            proto.ClearField("tensor_content")
            proto.ClearField("string_val")
        fields.append(field(OUTPUT if checked else UNCHECKED_OUTPUT, proto.SerializeToString()))
    return b"".join(fields)


def encode(drawn: Drawn, answer: Answer, with_message: bool) -> bytes:
    node: node_def_pb2.NodeDef = drawn.call.node
    fields = [field(NODE, node.SerializeToString(deterministic=True))]
    fields += [field(INPUT, tensor_proto(array).SerializeToString()) for array in drawn.call.inputs]
    if answer.verdict == Verdict.RAN:
        fields += [encode_outputs(drawn, answer), field(TOLERANCE, struct.pack("<ff", *drawn.tolerance))]
    else:
        fields.append(varint(VERDICT << 3) + varint(answer.verdict))
    if answer.refusals:
        fields.append(varint(REFUSALS << 3) + varint(answer.refusals))
    if with_message and answer.message:
        fields.append(field(MESSAGE, answer.message.encode()))
    return field(1, b"".join(fields))


def subset(answered: Sequence[tuple[Drawn, Answer]]) -> bytes:
    """As many of one op's cases as fit its share, three quarters of which goes to those that ran."""
    room = {Verdict.RAN: SUBSET_BYTES_PER_OP * 3 // 4, Verdict.REJECTED: SUBSET_BYTES_PER_OP // 4, Verdict.CRASHED: 0}
    chosen = []
    for drawn, answer in answered:
        encoded = encode(drawn, answer, with_message=False)
        if len(encoded) <= min(room[answer.verdict], SUBSET_BYTES_PER_OP // 3):
            room[answer.verdict] -= len(encoded)
            chosen.append(encoded)
    return b"".join(chosen)


def import_subset(answered: Sequence[tuple[Drawn, Answer]]) -> bytes:
    """The smallest case of one op for each thing that the importer says, numbers aside."""
    smallest: dict[tuple[int, str], bytes] = {}
    for drawn, answer in answered:
        kind = (answer.refusals, re.sub(r"\[.*\]|-?\d+", "", answer.message)[:40])
        encoded = encode(drawn, answer, with_message=False)
        smallest[kind] = min(smallest.get(kind, encoded), encoded, key=len)
    return b"".join(encoded for encoded in smallest.values() if len(encoded) <= SUBSET_BYTES_PER_OP // 5)
