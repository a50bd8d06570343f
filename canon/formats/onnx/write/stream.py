"""Writes a model with its weights, which go round protobuf and are never whole in memory.

A message is its fields one after another, so a field can be appended to an encoded one by hand.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

from ....errors import require
from ....files import Draft
from ....ir import Tensor
from ...wire import write_varint
from ..program import Wire
from ..schema import data_type, pb

MAX_BYTES = 2**31 - 1
"""The largest message that protobuf reads."""
# Shape inference reads small constants, and only from within the model.
_INLINE_BYTES = 1024
# So that a reader can map the weights, on any system.
_ALIGNMENT = 1 << 16

_Piece = bytes | Tensor


def write_model(model: pb.ModelProto, weights: Mapping[str, Wire], draft: Draft) -> None:
    """Write `model` with `weights` as its initializers: in NAME.data, if they do not fit."""
    pieces = _pieces(model, [_inline(*item) for item in weights.items()])
    if _length(pieces) > MAX_BYTES:
        beside = draft.companion(".data")
        with beside.open("wb") as data:
            pieces = _pieces(model, [_external(*item, data, beside) for item in weights.items()])
        require(_length(pieces) <= MAX_BYTES, f"cannot write {draft.path}: its nodes pass 2 GB")
        if draft.path.parent.resolve() != draft.target.parent:
            warnings.warn(
                f"{draft.path} is a link, and a runtime looks for {beside.name} in the folder of "
                f"the name that it is given; open the model as {draft.target}",
                stacklevel=1,
            )
    with draft.file.open("wb") as file:
        _write(pieces, file)


def _pieces(model: pb.ModelProto, initializers: list[list[_Piece]]) -> list[_Piece]:
    graph: list[_Piece] = [model.graph.SerializeToString()]
    for initializer in initializers:
        graph += _field(pb.GraphProto.INITIALIZER_FIELD_NUMBER, initializer)
    fields = {field.name: value for field, value in model.ListFields() if field.name != "graph"}
    head = pb.ModelProto(**fields).SerializeToString()
    return [head, *_field(pb.ModelProto.GRAPH_FIELD_NUMBER, graph)]


def _header(name: str, wire: Wire) -> tuple[pb.TensorProto, Tensor]:
    assert wire.tensor is not None
    array, header = wire.tensor.array, pb.TensorProto.FromString(wire.header)
    header.name = name
    if not wire.header:
        header.dims.extend(array.shape)
        header.data_type = data_type(array.dtype)
    return header, wire.tensor


def _inline(name: str, wire: Wire) -> list[_Piece]:
    header, tensor = _header(name, wire)
    if wire.header and not tensor.array.size:  # Its values are in a list, as strings are.
        return [header.SerializeToString()]
    return [header.SerializeToString(), *_field(pb.TensorProto.RAW_DATA_FIELD_NUMBER, [tensor])]


def _external(name: str, wire: Wire, data: BinaryIO, path: Path) -> list[_Piece]:
    header, tensor = _header(name, wire)
    length = tensor.array.nbytes
    if length <= _INLINE_BYTES:
        return _inline(name, wire)
    data.write(bytes(-data.tell() % (_ALIGNMENT if length >= 16 * _ALIGNMENT else 64)))
    header.data_location = header.EXTERNAL
    for key, value in {"location": path.name, "offset": data.tell(), "length": length}.items():
        header.external_data.add(key=key, value=str(value))
    _write([tensor], data)
    return [header.SerializeToString()]


def _field(number: int, contents: list[_Piece]) -> list[_Piece]:
    """A length-delimited field."""
    return [write_varint(number << 3 | 2) + write_varint(_length(contents)), *contents]


def _length(pieces: Iterable[_Piece]) -> int:
    return sum([len(p) if isinstance(p, bytes) else p.array.nbytes for p in pieces])


def _write(pieces: Iterable[_Piece], file: BinaryIO) -> None:
    for piece in pieces:
        if isinstance(piece, bytes):
            file.write(piece)
        else:
            file.writelines(piece.buffers())
