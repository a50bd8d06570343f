"""Takes large tensors out of a serialized message, since protobuf would copy them."""

from __future__ import annotations

from typing import Any

from google.protobuf.message import DecodeError

from .schema import MESSAGES

_LARGE = 4096
_DEPTH = 100
_FIXED_WIDTHS = {1: 8, 5: 4}
_TENSOR = MESSAGES["TensorProto"].DESCRIPTOR
# Packed floats lie in the file just as tensor_content does.
_PAYLOADS = ("tensor_content", "float_val", "double_val")


def read_varint(data: memoryview, at: int) -> tuple[int, int]:
    """The number at `at`, and the position after it."""
    value = 0
    for shift in range(0, 70, 7):
        if at >= len(data):
            break
        byte = data[at]
        at += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
    raise DecodeError("a number does not end")


def write_varint(value: int) -> bytes:
    groups = [value >> shift & 127 for shift in range(0, value.bit_length() or 1, 7)]
    return bytes([group | 128 for group in groups[:-1]] + groups[-1:])


def without_payloads(
    data: memoryview, descriptor: Any, start: int = 0, depth: int = 0
) -> bytes | memoryview:
    """The message from `start` to the end of `data`, with large tensors left where they are.

    Each has a `canon_span` in their place: the field's number, its offset and its length.
    """
    if depth > _DEPTH:
        raise DecodeError("messages nest too deeply")
    parts: list[bytes | memoryview] = []
    seen = []
    kept = at = start
    while at < len(data):
        head = at
        tag, at = read_varint(data, at)
        if descriptor is _TENSOR:
            seen.append(tag >> 3)
        if tag & 7 in _FIXED_WIDTHS:
            at += _FIXED_WIDTHS[tag & 7]
            continue
        if tag & 7 not in (0, 2) or tag < 8:
            raise DecodeError("a field has no valid tag")
        length, at = read_varint(data, at)
        if tag & 7 == 0:
            continue
        body, at = at, at + length
        if length < _LARGE or at > len(data):
            continue
        field = descriptor.fields_by_number.get(tag >> 3)
        if field is None:
            parts.append(data[kept:head])
        elif field.message_type is not None:
            inner = without_payloads(data[:at], field.message_type, body, depth + 1)
            parts += data[kept:head], write_varint(tag), write_varint(len(inner)), inner
        elif descriptor is _TENSOR and field.name in _PAYLOADS:
            span = MESSAGES["TensorProto"](canon_span=[field.number, body, length])
            parts += data[kept:head], span.SerializeToString()
        else:
            continue
        kept = at
    if at > len(data):
        raise DecodeError("a field runs past the end")
    if not parts or len(set(seen)) < len(seen):  # A payload in pieces is protobuf's to join.
        return data[start:]
    return b"".join([*parts, data[kept:]])
