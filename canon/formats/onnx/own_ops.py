"""How an op of a user's dialect stands in a file: its domain, its name and its attributes.

ONNX has no float64 attribute, no None and no nested lists. So a node has each attribute in the
nearest form, for other tools, and all of them exactly as JSON in its doc string.
"""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...errors import CanonError
from ...ir import OPS, Op, Tensor
from ...ir.dtype import DTYPES
from ...ir.op import is_built_in
from .schema import data_type, pb

VARIANT = "__"
"""Stands between the name of an op and the number of one of its bodies."""
_SOURCE_DIALECTS = ("", "tf", "onnx")


def is_own(kind: type[Op]) -> bool:
    """Whether `kind` is in a dialect of a user's, which is its ONNX domain."""
    return not is_built_in(kind) and kind.dialect not in _SOURCE_DIALECTS


def own_class(domain: str, name: str) -> type[Op] | None:
    stem = re.sub(rf"{VARIANT}[0-9]+$", "", name)
    kind = OPS.get(f"{domain}.{name}") or OPS.get(f"{domain}.{stem}")
    return kind if kind is not None and is_own(kind) else None


def encoded(attributes: Mapping[str, Any]) -> dict[str, bytes]:
    """An AttributeProto for each attribute that is not None."""
    given = {name: value for name, value in attributes.items() if value is not None}
    return {name: _attribute(name, value).SerializeToString() for name, value in given.items()}


def note_on(op: Op) -> str:
    """The doc string of a node of `op`."""
    plain = {name: value for name, value in op.attributes.items() if type(value) is not Tensor}
    return _as_json(plain) if plain else ""


def decoded(kind: type[Op], node: Any, values: Mapping[str, Any]) -> Op:
    """The op of `node`, whose attributes have `values`."""
    tensors = {name: value for name, value in values.items() if isinstance(value, Tensor)}
    # The note counts only while it agrees with the attributes, which another tool may change.
    with contextlib.suppress(ValueError, TypeError, RecursionError, CanonError):
        op = kind._make({**tensors, **json.loads(node.doc_string)})
        if encoded(op.attributes) == {a.name: a.SerializeToString() for a in node.attribute}:
            return op
    return kind._make({name: _fitted(kind, name, value) for name, value in values.items()})


def _fitted(kind: type[Op], name: str, value: Any) -> Any:
    """`value` as the attribute takes it. To ONNX, a bool and a dtype are integers."""
    readings = [value]
    if type(value) is int:
        readings += [bool(value)] if value in (0, 1) else []
        readings += [dtype for dtype in DTYPES if data_type(dtype) == value]
    elif isinstance(value, Tensor):
        readings.append(value.array.tolist())
    for reading in readings:
        with contextlib.suppress(CanonError):
            return kind._normalise(name, reading)
    return value  # Making the op says what is wrong with it.


def _attribute(name: str, value: Any) -> pb.AttributeProto:
    made = pb.AttributeProto(name=name)
    if isinstance(value, np.dtype):
        value = data_type(value)
    if isinstance(value, Tensor | np.ndarray):
        made.type = made.TENSOR
        made.t.CopyFrom(tensor_proto(value.array if isinstance(value, Tensor) else value))
    elif isinstance(value, str):
        made.type, made.s = made.STRING, value.encode()
    elif isinstance(value, int | np.integer):
        made.type, made.i = made.INT, int(value)
    elif isinstance(value, float | np.floating):
        made.type, made.f = made.FLOAT, float(value)
    elif not isinstance(value, tuple | list):
        raise CanonError(f"ONNX has no form for the attribute {name}={value!r}")
    elif all(isinstance(item, int | np.integer) for item in value):
        made.type = made.INTS
        made.ints.extend(map(int, value))
    elif all(isinstance(item, int | float | np.number) for item in value):
        made.type = made.FLOATS
        made.floats.extend(value)
    elif all(isinstance(item, str) for item in value):
        made.type = made.STRINGS
        made.strings.extend(item.encode() for item in value)
    elif _is_table(value):
        return _attribute(name, np.array(value))
    else:
        return _attribute(name, _as_json(value))
    return made


def _is_table(rows: Any) -> bool:
    """Whether `rows` are tuples of numbers, all of one length, as a convolution's pads are."""
    if not all(isinstance(row, tuple | list) for row in rows):
        return False
    numbers = all(isinstance(item, int | float) for row in rows for item in row)
    return numbers and len({len(row) for row in rows}) == 1


def _as_json(value: Any) -> str:
    def name(dtype: Any) -> str:
        if not isinstance(dtype, np.dtype):
            raise CanonError(f"ONNX has no form for the attribute {dtype!r}")
        return dtype.name

    return json.dumps(value, default=name)


def tensor_proto(array: Any) -> pb.TensorProto:
    if array.dtype not in DTYPES:  # Such as int4, of which two share a byte, or strings.
        from onnx.numpy_helper import from_array

        return pb.TensorProto.FromString(from_array(array).SerializeToString())
    return pb.TensorProto(
        dims=array.shape, data_type=data_type(array.dtype), raw_data=array.tobytes()
    )
