"""Declares the types of a model's inputs and outputs, and of those of its subgraphs."""

from __future__ import annotations

from ....symbolic import Dim, symbols
from ..program import Port
from ..schema import data_type, pb
from .names import Names

_LONGEST_FORMULA = 24
"""The most characters in a dim_param that spells out how a size follows from the inputs'."""


class Declarations:
    """Equal sizes get equal names. `reserved` are those that the source file already uses."""

    def __init__(self, reserved: set[str]) -> None:
        self._sizes: dict[Dim, str] = {}
        self._names = Names()
        for name in sorted(reserved):
            self._names.reserve(name)

    def declare(self, info: pb.ValueInfoProto, port: Port, *, is_input: bool) -> None:
        """What the file declared stays, unless inference contradicts it or knows more."""
        name, shape = info.name, port.facts.shape
        if port.declared is not None:
            info.ParseFromString(port.declared.SerializeToString())
            info.name = name
        is_tensor = info.type.WhichOneof("value") in (None, "tensor_type")
        if port.wire.dtype is None or not is_tensor:
            return
        if "_of_" in port.wire.dtype.name:  # A sequence or an optional that no file declared.
            from ....dialects.onnx._types import to_type

            info.type.ParseFromString(to_type(port.facts, lambda _: None).SerializeToString())
            return
        tensor = info.type.tensor_type
        tensor.elem_type = data_type(port.wire.dtype)
        if shape is None:
            return
        if len(tensor.shape.dim) != len(shape):
            tensor.shape.Clear()
            tensor.shape.dim.extend(type(tensor.shape).Dimension() for _ in shape)
        tensor.shape.SetInParent()
        for axis, (dim, size) in enumerate(zip(tensor.shape.dim, shape, strict=True)):
            numbered = dim.HasField("dim_value") and dim.dim_value >= 0
            if isinstance(size, int):
                # A name that an input has says more than the number that tracing left there.
                if is_input or dim.dim_param not in self._sizes.values():
                    dim.dim_value = size
            elif dim.dim_param:
                if is_input:
                    self._sizes.setdefault(size, dim.dim_param)
            elif port.name is not None and not numbered and not (is_input and port.declared):
                # Only at the top: in a loop's body, a size may differ from step to step.
                dim.dim_param = self._name(size, f"{port.name}.{axis}")

    def _name(self, size: Dim, place: str) -> str:
        if size not in self._sizes:
            self._sizes[size] = self._names.fresh(_spelling(size) or place)
        return self._sizes[size]


def _spelling(size: Dim) -> str | None:
    """The name of an input's size, or a short formula of such names."""
    parts = symbols(size)
    if any(symbol.owner is not None for symbol in parts):
        return None
    text = str(size)
    return text if text == parts[0].name or len(text) <= _LONGEST_FORMULA else None
