"""Reads each complex tensor as two real ones, and each op on it as ops on those parts.

The value for a complex tensor is an opaque node whose operands are its parts. The ops that are
known here look through it, so it stays in the graph only where something else needs it whole.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

from ...dialects import tensorflow as tf
from ...dialects.tensorflow.applications import complex_ops
from ...errors import CanonError
from ...ir import Const, Node, Op, Opaque, Value
from .attributes import make_op
from .schema import COMPLEX_PARTS, type_name
from .signatures import Types
from .source import NodeDef
from .tensors import Tensors, to_dtype

_WHOLE = Opaque(
    kind="tf.Complex",
    reason="canon has no complex64 or complex128 tensors but between the ops that it can split; "
    "take tf.math.real and tf.math.imag here, or cut them off with --input or --output",
)
# These do the same to each part.
_LINEAR = """
    Add AddN AddV2 BatchToSpaceND BiasAdd BroadcastTo ConcatV2 Cumsum EnsureShape ExpandDims Fill
    Gather GatherNd GatherV2 Identity Mean MirrorPad Neg Pack Pad PadV2 Reshape ReverseV2 Roll
    ScatterNd Select SelectV2 Slice Snapshot SpaceToBatchND Split SplitV Squeeze StopGradient
    StridedSlice Sub Sum Tile Transpose Unpack UnsortedSegmentSum ZerosLike
"""
_PRODUCTS = ("Mul", "MatMul", "BatchMatMul", "BatchMatMulV2", "Einsum")
_FOURIER = r"(I?)(R?)FFT(?:([23])D)?"

Parts = tuple[Value, ...]
"""A real tensor alone, or the real and the imaginary part of a complex one."""


def split(
    node: NodeDef, operands: Sequence[Value], types: Types, tensors: Tensors
) -> tuple[Value, ...] | None:
    """The results of a node with complex operands or results; None if it cannot be split.

    `types` are those of the operands.
    """
    if any(t in COMPLEX_PARTS and x.op is not _WHOLE for t, x in zip(types, operands, strict=True)):
        return None
    parts = [x.operands if x.op is _WHOLE else (x,) for x in operands]
    results = _Splitter(node, tensors).results(parts)
    if results is None:
        return None
    return tuple(r[0] if len(r) == 1 else Node(_WHOLE, r, node.name).results[0] for r in results)


class _Splitter:
    """Builds the ops on parts for one node, all under its name."""

    def __init__(self, node: NodeDef, tensors: Tensors) -> None:
        self._node, self._tensors = node, tensors

    def results(self, operands: list[Parts]) -> list[Parts] | None:
        if self._node.op not in _LINEAR.split():
            result = self._result(operands)
            return None if result is None else [result]
        op = self._real_op()
        real, imag = (self._apply(op, *(x[side] for x in operands)) for side in (0, -1))
        return list(zip(real, imag, strict=True))

    def _result(self, operands: list[Parts]) -> Parts | None:
        kind, flat = self._node.op, [part for x in operands for part in x]
        if fourier := re.fullmatch(_FOURIER, kind):
            inverse, real, rank = bool(fourier[1]), fourier[2], int(fourier[3] or 1)
            if real:
                transform = complex_ops.IRFFT if inverse else complex_ops.RFFT
                return self._apply(transform(rank=rank), *flat)
            return self._apply(complex_ops.FFT(rank=rank, inverse=inverse), *flat)
        if kind in _PRODUCTS and len(operands) == 2:
            return self._product(self._real_op(), *operands)
        match kind:
            case "Const":
                arrays = self._tensors.parts(self._node.attr["value"].tensor)
                return tuple(self._apply(Const(value=array))[0] for array in arrays)
            case "Cast":
                return self._cast(*operands)
            case "Real" | "Imag":
                return self._apply(tf.Identity(), flat[kind == "Imag"])
            case "Shape" | "Size" | "Rank":
                return self._apply(self._real_op(), flat[0])
            case "Conj":
                return self._conjugate(*operands)
            case "Square":
                return self._product(tf.Mul(), operands[0], operands[0])
            case "Exp" | "Log" | "Cos" | "Sin":
                return self._apply(complex_ops.Function(kind=kind), *flat)
        return self._apply(_ON_PARTS[kind](), *flat) if kind in _ON_PARTS else None

    def _apply(self, op: Op, *operands: Value) -> Parts:
        return Node(op, operands, self._node.name).results

    def _real_op(self) -> Op:
        return make_op(self._node.op, self._node.attr, self._tensors, _no_region)

    def _conjugate(self, x: Parts) -> Parts:
        return x[0], *self._apply(tf.Neg(), x[1])

    def _product(self, op: Op, x: Parts, y: Parts) -> Parts:
        """(a + bi)(c + di) = ac - bd + (ad + bc)i, for any op that is linear in each operand."""
        x = self._conjugate(x) if op.attributes.get("adj_x") else x
        y = self._conjugate(y) if op.attributes.get("adj_y") else y
        ac, ad, bc, bd = (self._apply(op, left, right)[0] for left in x for right in y)
        return self._apply(tf.Sub(), ac, bd) + self._apply(tf.AddV2(), ad, bc)

    def _cast(self, x: Parts) -> Parts | None:
        attr = self._node.attr
        to = type_name(attr["DstT"].type) if "DstT" in attr else "bool"
        if to == "bool" or ("Truncate" in attr and attr["Truncate"].b):
            return None
        cast = tf.Cast(DstT=to_dtype(COMPLEX_PARTS.get(to, to)))
        real = self._apply(cast, x[0])
        if to not in COMPLEX_PARTS:
            return real
        return real + (self._apply(cast, x[1]) if x[1:] else self._apply(tf.ZerosLike(), *real))


_ON_PARTS: dict[str, Callable[[], Op]] = {
    "Angle": complex_ops.Angle,
    "Complex": complex_ops.Complex,
    "ComplexAbs": complex_ops.Abs,
    "Div": complex_ops.Div,
    "RealDiv": complex_ops.Div,
}


def _no_region(name: str) -> Any:
    raise CanonError(f"an attribute is the function {name!r}")
