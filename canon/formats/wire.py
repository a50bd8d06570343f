"""Takes large tensors out of a serialized message, since protobuf would copy them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import attrs
from google.protobuf.message import DecodeError

_LARGE = 4096
_DEPTH = 100
_FIXED_WIDTHS = {1: 8, 5: 4}


@attrs.frozen
class Payloads:
    """Where a format keeps the elements of its tensors."""

    tensor: Any
    """The descriptor of the message for a tensor."""
    fields: tuple[str, ...]
    """Those of its fields in which the elements lie just as they do in memory."""
    span: Callable[[int, int, int], bytes]
    """The serialized fields that take a payload's place, from its number, offset and length."""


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
    data: memoryview, descriptor: Any, payloads: Payloads, start: int = 0, depth: int = 0
) -> bytes | memoryview:
    """The message from `start` to the end of `data`, with a span for each large tensor."""
    if depth > _DEPTH:
        raise DecodeError("messages nest too deeply")
    parts: list[bytes | memoryview] = []
    seen = []
    is_tensor = descriptor is payloads.tensor
    numbers = [descriptor.fields_by_name[name].number for name in payloads.fields if is_tensor]
    kept = at = start
    while at < len(data):
        head = at
        tag, at = read_varint(data, at)
        if tag >> 3 in numbers:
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
            inner = without_payloads(data[:at], field.message_type, payloads, body, depth + 1)
            parts += data[kept:head], write_varint(tag), write_varint(len(inner)), inner
        elif field.number in numbers:
            parts += data[kept:head], payloads.span(field.number, body, length)
        else:
            continue
        kept = at
    if at > len(data):
        raise DecodeError("a field runs past the end")
    if not parts or len(set(seen)) < len(seen):  # A payload in pieces is protobuf's to join.
        return data[start:]
    return b"".join([*parts, data[kept:]])
