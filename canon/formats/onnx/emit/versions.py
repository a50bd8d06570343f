"""How the opsets differ. Emitters write the newest form, and the builder applies these tables."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ....ir import DType
from ....ir.dtype import FLOAT32, FLOATS
from ..program import Wire

if TYPE_CHECKING:
    from .builder import Builder

SINCE = {
    feature: opset
    for opset, features in {
        12: "LessOrEqual GreaterOrEqual Einsum Max.integers Min.integers Clip.dtypes Pow.integers "
        "Celu ArgMax.last",
        13: "bfloat16 Softmax.axis Resize.optional QuantizeLinear.axis",
        14: "HardSwish Trilu Reshape.allowzero",
        15: "Shape.start",
        16: "ScatterElements.add ScatterElements.mul If.bfloat16 Loop.bfloat16",
        17: "LayerNormalization",
        18: "Bitwise Mish ScatterElements.max ScatterElements.min",
        19: "AveragePool.dilations Pad.wrap QuantizeLinear.halves",
        20: "Gelu ReduceMax.bool",
        21: "GroupNormalization QuantizeLinear.int16",
        23: "Attention RMSNormalization RotaryEmbedding",
        24: "Swish",
        26: "CumProd",
        28: "BitShift.signed Celu.halves Mod.floats SwiGLU",
        29: "GeGLU Gemm.ranks MeanVarianceNormalization.epsilon Expm1 Log1p",
    }.items()
    for feature in features.split()
}
"""The first opset with each instruction, or each feature of one, for `Builder.has`."""

ONCE_ATTRIBUTES = {
    **dict.fromkeys(["Squeeze", "Unsqueeze", "ReduceSum"], ("axes", 13)),
    **dict.fromkeys(["ReduceMax", "ReduceMin", "ReduceMean", "ReduceProd"], ("axes", 18)),
    **dict.fromkeys(["ReduceL1", "ReduceL2", "ReduceSumSquare"], ("axes", 18)),
    **dict.fromkeys(["ReduceLogSum", "ReduceLogSumExp"], ("axes", 18)),
    "Split": ("split", 13),
}
"""The attribute that an instruction's second operand was, and the opset that changed that."""

LATER_DTYPES = {
    kind: (frozenset(map(np.dtype, dtypes.split())), opset)
    for kinds, dtypes, opset in [
        ("Max Min", "f2", 12),
        ("ReduceMax ReduceMin MaxPool", "i1 u1", 12),
        ("Pad", "b1", 13),
        ("Add Sub Mul Div", "i1 i2 u1 u2", 14),
    ]
    for kind in kinds.split()
}
"""The dtypes of an instruction's kernel that came later than opset 11, and when."""


@cache
def admits(kind: str, dtype: DType, opset: int) -> bool:
    """Whether the standard lets `kind` take the 16-bit float `dtype` at `opset`."""
    from onnx import defs  # Only a graph that came from ONNX asks, and it has imported that.

    constraints = defs.get_schema(kind, opset).type_constraints
    return any(f"tensor({dtype.name})" in each.allowed_type_strs for each in constraints)


_Form = Callable[..., Wire | None]
OLDER_FORMS: dict[str, tuple[str, _Form]] = {}
"""For an instruction: a feature, and what is written without it. None means the instruction."""


def _without(feature: str) -> Callable[[_Form], _Form]:
    def register(form: _Form) -> _Form:
        OLDER_FORMS[feature.partition(".")[0]] = feature, form
        return form

    return register


@_without("LessOrEqual")
def _less_or_equal(s: Builder, x: Wire, y: Wire) -> Wire:
    return s.Or(s.Less(x, y), s.Equal(x, y)) if x.dtype in FLOATS else s.Not(s.Less(y, x))


@_without("Max.integers")
def _larger(s: Builder, x: Wire, *others: Wire) -> Wire | None:
    if x.dtype in FLOATS:
        return None
    for y in others:
        x = s.Where(s.Less(x, y), y, x)
    return x


@_without("Min.integers")
def _smaller(s: Builder, x: Wire, *others: Wire) -> Wire | None:
    if x.dtype in FLOATS:
        return None
    for y in others:
        x = s.Where(s.Less(y, x), y, x)
    return x


@_without("Clip.dtypes")
def _clip(s: Builder, x: Wire, low: Wire, high: Wire) -> Wire | None:
    return None if x.dtype in FLOATS and x.dtype.itemsize <= 4 else s.Min(s.Max(x, low), high)


@_without("HardSwish")
def _hard_swish(s: Builder, x: Wire) -> Wire:
    return s.Mul(x, s.HardSigmoid(x, alpha=1 / 6, beta=0.5))


@_without("Shape.start")
def _some_sizes(s: Builder, x: Wire, start: int = 0, end: int | None = None) -> Wire | None:
    return None if end is None else s.Gather(s.Shape(x), list(range(start, end)), axis=0)


@_without("Resize.optional")
def _resize(s: Builder, x: Wire, roi: Any, scales: Any, *sizes: Wire, **mode: Any) -> Wire | None:
    nothing = np.empty(0, FLOAT32)
    return None if roi else s.Resize(x, nothing, scales or nothing, *sizes, **mode)


@_without("Reshape.allowzero")
def _reshape(s: Builder, x: Wire, target: Wire, allowzero: int = 0) -> Wire | None:
    """A 0 copies the operand's size, so the operand first gets an axis of size 0 in that place."""
    if not allowzero:
        return None
    frame = s.Concat(s.Sign(target), [1], axis=0)
    return s.Reshape(s.Expand(s.Reshape(x, [-1]), frame), target)
