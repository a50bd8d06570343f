"""Selects Trilu for a mask that keeps a triangle of each matrix."""

from __future__ import annotations

import numpy as np

from .... import ops
from ....ir import Array, Value
from ....ir.dtype import INDICES
from ....rewrite import variables
from ..emit.scope import Scope, selects
from ..program import Wire

x, mask = variables("x mask")
_DEPTH = 8
_SMALL = 1 << 16  # So that no sum with a position overflows.


@selects(ops.Select(mask, x, 0))
def triangle(s: Scope, root: Value, mask: Value, x: Value) -> Wire | None:
    return _trilu(s, root, mask, x, True)


@selects(ops.Select(mask, 0, x))
def other_triangle(s: Scope, root: Value, mask: Value, x: Value) -> Wire | None:
    return _trilu(s, root, mask, x, False)


def _trilu(s: Scope, root: Value, mask: Value, x: Value, kept: bool) -> Wire | None:
    if not s.has("Trilu") or not root.ranked or root.facts is not x.facts or mask.rank < 2:
        return None
    if mask.shape != (1,) * (mask.rank - 2) + x.shape[-2:]:
        return None
    while isinstance(mask.op, ops.Reshape) and _sizes(mask.operands[0]) == x.shape[-2:]:
        mask = mask.operands[0]
    if not isinstance(mask.op, ops.Less | ops.LessEqual) or mask.operands[0].dtype not in INDICES:
        return None
    a, b = (_linear(operand, x.shape[-2:], _DEPTH) for operand in mask.operands)
    if a is None or b is None:
        return None
    # The mask holds where row * i + column * j + constant <= 0.
    terms = a - b + [0, 0, isinstance(mask.op, ops.Less)]
    row, column, constant = (terms if kept else [0, 0, 1] - terms).tolist()
    if (row, column) not in ((1, -1), (-1, 1)):
        return None
    return s.Trilu(x, np.int64(row * constant), upper=row == 1)


def _sizes(value: Value) -> tuple[object, ...]:
    """The last two sizes of `value`, as it broadcasts; none if it has more that are not 1."""
    shape = (1, 1, *value.shape) if value.ranked else ()
    return shape[-2:] if all(size == 1 for size in shape[:-2]) else ()


def _linear(value: Value, frame: tuple[object, ...], depth: int) -> Array | None:
    """The factors of the row, the column and 1 that give the elements of `value`, if any do.

    A factor counts only along an axis that has the size of `frame`, since any other may broadcast.
    """
    if value.splat is not None:
        return np.array([0, 0, int(value.splat)]) if -_SMALL < value.splat < _SMALL else None
    if not depth or not _sizes(value) or value.dtype not in INDICES:
        return None
    terms = _terms(value, frame, depth)
    spans = [size == wanted for size, wanted in zip(_sizes(value), frame, strict=False)]
    return terms if terms is not None and all(spans | (terms[:2] == 0)) else None


def _terms(value: Value, frame: tuple[object, ...], depth: int) -> Array | None:
    if isinstance(value.op, ops.Iota):
        return np.array([0, 1, 0])
    if not isinstance(value.op, ops.Add | ops.Sub | ops.Cast | ops.Reshape):
        return None
    frame = _sizes(value.operands[0]) if isinstance(value.op, ops.Reshape) else frame
    first = _linear(value.operands[0], frame, depth - 1)
    if first is None or isinstance(value.op, ops.Cast):
        return first
    if isinstance(value.op, ops.Reshape):
        old, new = _sizes(value.operands[0]), _sizes(value)
        return first if old == new else first[[1, 0, 2]] if 1 in old and old == new[::-1] else None
    second = _linear(value.operands[1], frame, depth - 1)
    if second is None:
        return None
    return first + second if isinstance(value.op, ops.Add) else first - second
