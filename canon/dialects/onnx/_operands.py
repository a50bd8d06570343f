"""What the generators of several families draw, by what an op's schema admits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Any

import numpy as np
from onnx import TensorProto, defs

from ...ir import Draw, DType
from ...ir.dtype import DTYPES
from ._base import generates
from ._schemas import standard_ops
from ._types import type_number

Generator = Callable[[Draw, defs.OpSchema], Mapping[str, Any] | None]


def generates_by_schema(*names: str) -> Callable[[Generator], Generator]:
    """As `generates`, for `function(draw, schema)`: ops that differ only in their schemas."""

    def register(function: Generator) -> Generator:
        for name in names:
            generates(name)(_given_schema(function, name))
        return function

    return register


def _given_schema(function: Generator, name: str) -> Callable[[Draw, int], Any]:
    return wraps(function)(lambda draw, version: function(draw, standard_ops()[name][version]))


@cache
def admitted(schema: defs.OpSchema, position: int = 0) -> tuple[DType, ...]:
    """The dtypes that the operand at `position` may have, of those that canon computes with."""
    types = schema.inputs[position].types
    name = TensorProto.DataType.Name
    return tuple(d for d in DTYPES if f"tensor({name(type_number(d)).lower()})" in types)


def flags(draw: Draw, schema: defs.OpSchema, *names: str) -> dict[str, Any]:
    """0 or 1 for each of the attributes `names` that `schema` has."""
    return {name: draw.integer(0, 1) for name in names if name in schema.attributes}


def real(draw: Draw, *options: float) -> float:
    """One of `options`, as a float attribute holds it."""
    return float(np.float32(draw.choice(options)))
