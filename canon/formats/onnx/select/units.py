"""Drops axes of size 1 where they arise, which takes no instruction.

In the canonical form a reshape sinks toward the outputs. So `tanh(x[:, 0] @ w + b)` keeps its axis
of size 1 to the end: a Slice, a MatMul, an Add and a Squeeze, where a Gather and a Gemm would do.
"""

from __future__ import annotations

from collections.abc import Sequence

from .... import ops
from ....ir import Value, const
from ....rewrite import variables
from ....symbolic import Dim
from ..emit.scope import Scope, selects
from .layers import is_global_pool

x, target = variables("x target")
_DEPTH = 8


def without(shape: Sequence[Dim], axes: Sequence[int]) -> tuple[Dim, ...]:
    return tuple(size for axis, size in enumerate(shape) if axis not in axes)


def unit_axes(long: Sequence[Dim], short: Sequence[Dim]) -> list[int]:
    """The axes of size 1 that `long` has beyond `short`, if that is all their difference."""
    axes: list[int] = []
    for axis, size in enumerate(long):
        if size == 1 and tuple(short[axis - len(axes) :][:1]) != (1,):
            axes.append(axis)
    return axes if without(long, axes) == tuple(short) else []


@selects(ops.Reshape(x, target))
def drop_units_early(s: Scope, root: Value, x: Value) -> Value | None:
    if not isinstance(x.op, ops.Elementwise | ops.MatMul) or not (x.ranked and root.ranked):
        return None
    axes = unit_axes(x.shape, root.shape)
    return _dropped(s, x, axes, _DEPTH) if axes and not x.facts.elements else None


def _dropped(s: Scope, x: Value, axes: Sequence[int], depth: int) -> Value | None:
    """`x` without `axes`, if every path to it starts where they can be left out for nothing."""
    shape, op = without(x.shape, axes), x.op
    if x.constant:
        return const(x.array.reshape(shape))
    if isinstance(op, ops.Reshape) and x.operands[0].facts.shape == shape:
        return x.operands[0]
    if not depth or not x.used_once:
        return None
    if _can_drop(s, x, axes):
        return ops.squeeze(op(*x.operands), axes)  # A copy, of which the reshape is the only user.
    if isinstance(op, ops.MatMul):
        rows, matrix = x.operands
        if matrix.rank != 2 or x.rank - 1 in axes or len(shape) < 2:
            return None
        narrow = _dropped(s, rows, axes, depth - 1)
        return None if narrow is None else narrow @ matrix
    if not isinstance(op, ops.Elementwise) or any(v.rank not in (0, x.rank) for v in x.operands):
        return None
    operands = [_dropped(s, v, axes, depth - 1) if v.rank else v for v in x.operands]
    return None if any(v is None for v in operands) else op(*operands)


def _can_drop(s: Scope, x: Value, axes: Sequence[int]) -> bool:
    """Whether the instruction for `x` has a form that gives it without `axes`."""
    op = x.op
    if isinstance(op, ops.Reduction):
        formulas = s.had("ReduceL2", "ReduceLogSum", "ReduceLogSumExp")
        in_formula = formulas and isinstance(x.users[0].op, ops.Sqrt | ops.Log)
        whole = not in_formula and not is_global_pool(s, op, x.operands[0])
        return whole and set(op.axes) <= set(axes)
    if isinstance(op, ops.ArgMax | ops.ArgMin | ops.Slice):
        return list(axes) == [op.axis]
    return False
