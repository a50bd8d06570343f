"""ONNX's types as facts, and facts as ONNX's types."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache

import onnx

from ...errors import CanonError
from ...ir import PENDING, DType, Facts
from ...ir.dtype import Carried, as_dtype
from ...symbolic import Dim

_RENAMED = {"FLOAT": "float32", "DOUBLE": "float64"}
_NAMES = {n: _RENAMED.get(name, name.lower()) for name, n in onnx.TensorProto.DataType.items() if n}
_NUMBERS = {name: number for number, name in _NAMES.items()}
_CONTAINERS = ("sequence", "optional")


@cache
def element_type(number: int) -> DType | Carried:
    """The type that a TensorProto.DataType stands for."""
    if number not in _NAMES:
        raise CanonError(f"there is no element type {number}")
    try:
        return as_dtype(_NAMES[number])
    except CanonError:
        return Carried(_NAMES[number])


def type_number(dtype: DType | Carried) -> int:
    return _NUMBERS[dtype.name]


def to_facts(declared: onnx.TypeProto, size: Callable[[int | str], Dim | None]) -> Facts:
    """What `declared` says. `size` is asked for each of its numbers and names.

    A sequence or an optional has a carried type, such as `sequence_of_float32`, and the shape of
    its items. Only numbers are kept there, since a name may stand for another size in each item.
    """
    kind = (declared.WhichOneof("value") or "").removesuffix("_type")
    if kind in _CONTAINERS:
        inner = getattr(declared, f"{kind}_type").elem_type
        item = to_facts(inner, lambda n: size(n) if isinstance(n, int) else None)
        return item if item is PENDING else Facts(Carried(f"{kind}_of_{item.dtype}"), item.shape)
    if kind != "tensor":
        return Facts(Carried(kind)) if kind else PENDING
    tensor = declared.tensor_type
    if not tensor.elem_type:
        return PENDING
    sizes = [
        size(dim.dim_value if dim.HasField("dim_value") else dim.dim_param)
        if dim.dim_param or (dim.HasField("dim_value") and dim.dim_value >= 0)
        else None
        for dim in tensor.shape.dim
    ]
    return Facts(element_type(tensor.elem_type), sizes if tensor.HasField("shape") else None)


def to_type(facts: Facts, name: Callable[[Dim], str | None]) -> onnx.TypeProto:
    """The inverse of `to_facts`. `name` is asked for each size that is no number."""
    kind, _, inner = facts.dtype.name.partition("_of_")
    if kind in _CONTAINERS:
        item = to_type(Facts(Carried(inner), facts.shape), lambda size: None)
        container = onnx.TypeProto()
        getattr(container, f"{kind}_type").elem_type.CopyFrom(item)
        return container
    if kind not in _NUMBERS:  # Of a map, for one, the facts keep too little.
        return onnx.TypeProto()
    shape = facts.shape and [n if n is None or isinstance(n, int) else name(n) for n in facts.shape]
    return onnx.helper.make_tensor_type_proto(_NUMBERS[kind], shape)
