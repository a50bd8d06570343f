"""Emitters of the elementwise ops that ONNX has as they are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import ops
from ....ir import Const, Op, Value
from ....ir.dtype import FLOATS
from ..program import Wire
from .scope import Scope, emits

_SAME: list[type[Op]] = [
    ops.Neg, ops.Abs, ops.Sign, ops.Floor, ops.Ceil, ops.Round, ops.Sqrt, ops.Exp, ops.Log,
    ops.Sigmoid, ops.Softplus, ops.Erf, ops.Sin, ops.Cos, ops.Tan, ops.Asin, ops.Acos, ops.Atan,
    ops.Sinh, ops.Cosh, ops.Tanh, ops.Asinh, ops.Acosh, ops.Atanh, ops.Add, ops.Sub, ops.Mul,
    ops.Div, ops.Pow, ops.Mod, ops.Max, ops.Min, ops.Equal, ops.Less, ops.Not, ops.And, ops.Or,
    ops.Xor,
]  # fmt: skip
_KINDS = {kind: kind.name for kind in _SAME} | {ops.LessEqual: "LessOrEqual"}


def lean(s: Scope, operands: Sequence[Value], keep: int = 0) -> list[Any]:
    """Operands that broadcast as these do, without the leading axes of size 1 that they can spare.

    That saves an Unsqueeze, and a runtime fuses a bias only if it is a vector. The last `keep`
    axes stay.
    """
    if len(operands) < 2 or not all(x.ranked for x in operands):
        return list(operands)
    bare = [_bare(x, keep) for x in operands]
    ranks = [x.ndim if isinstance(x, np.ndarray) else x.rank for x in bare]
    rank = max(x.rank for x in operands)
    if max(ranks) < rank:  # One must give the result its rank, and a constant does that for free.
        full = [k for k, x in enumerate(operands) if x.rank == rank]
        chosen = next((k for k in full if operands[k].constant), full[0])
        bare[chosen] = operands[chosen]
    return [
        s.constant(lighter, source=x.node) if isinstance(lighter, np.ndarray) else lighter
        for x, lighter in zip(operands, bare, strict=True)
    ]


def _bare(x: Value, keep: int) -> Any:
    shape = x.shape
    ones = min(next((k for k, n in enumerate(shape) if n != 1), x.rank), x.rank - keep)
    if ones > 0 and isinstance(x.op, Const) and any(x.array.strides):
        return x.array[(0,) * ones + (...,)]
    if ones > 0 and isinstance(x.op, ops.Reshape) and (source := x.operands[0]).ranked:
        added = x.rank - source.rank
        if 0 < added <= ones and source.shape == shape[added:]:
            return source
    return x


@emits(*_KINDS)
def direct(s: Scope, op: Op, *operands: Value) -> Wire:
    return s.emit(_KINDS[type(op)], *lean(s, operands))


@emits(ops.Rem)
def remainder(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    return s.Mod(*lean(s, [x, y]), fmod=1)


@emits(ops.Cast)
def cast(s: Scope, op: ops.Cast, x: Value) -> Wire:
    return s.cast(x, op.to)


@emits(ops.CommonSize)
def common_size(s: Scope, op: Op, x: Value, y: Value) -> Wire:
    return s.Where(s.Equal(x, 1), y, x)


@emits(ops.Select)
def select(s: Scope, op: Op, condition: Value, x: Value, y: Value) -> Wire:
    """ONNX Runtime's Where turns -0 into 0 where its condition holds, so -0 must not be there."""
    test, a, b = lean(s, [condition, x, y])
    if x.dtype not in FLOATS or s.had("Where") or _lacks_negative_zero(x):
        return s.Where(test, a, b)
    if condition.constant:
        opposite: Any = ~condition.array
    else:
        opposite = condition.operands[0] if isinstance(condition.op, ops.Not) else s.Not(test)
    if _lacks_negative_zero(y):
        return s.Where(opposite, b, a)
    return s.Mul(s.Where(opposite, 1, a), s.Where(test, 1, b))


def _lacks_negative_zero(x: Value) -> bool:
    while isinstance(x.op, ops.Reshape | ops.Transpose | ops.Broadcast):
        x = x.operands[0]
    if isinstance(op := x.op, Const):
        chunks = op.value.chunks() if x.splat is None else [x.splat]
        return not any((np.signbit(chunk) & (chunk == 0)).any() for chunk in chunks)
    if isinstance(op, ops.Cast):
        return x.operands[0].dtype not in FLOATS
    return isinstance(op, ops.Abs | ops.Exp | ops.Softmax | ops.Sigmoid)
