"""Leaves to ONNX's instructions what they do by themselves, and the canonical form spells out.

They clamp the bounds of a slice, broadcast the target of an Expand, and count padding in a mean.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....ir import Value
from ....ir.node import made_by
from ....rewrite import exclusive, variables
from ....symbolic import Dim, minimum, nonnegative
from ..emit.scope import Scope, selects
from ..program import Wire

x, y, z, start, stop = variables("x y z start stop")


def _size(vector: Value) -> Dim | None:
    return (vector.facts.elements or (None,))[0]


def _unclamped(bound: Value, size: Dim) -> Value:
    """`i`, if `bound` is `min(i, size)` and `i` is not negative. Else `bound`."""
    for index in bound.operands if made_by(bound, ops.Min) else ():
        known = _size(index)
        if known is not None and nonnegative(known) and minimum(known, size) == _size(bound):
            return ops.reshape(index, [1])
    return bound


@selects(ops.Slice(x, start, stop))
def slice_unclamped(s: Scope, op: ops.Slice, x: Value, start: Value, stop: Value) -> Wire | None:
    size = x.shape[op.axis]
    low, high = _unclamped(start, size), _unclamped(stop, size)
    if low is start and high is stop:
        return None
    return s.Slice(x, low, high, [op.axis], *[[op.step]] * (op.step != 1))


@selects(ops.Broadcast(x, y))
def expand_by_constant(s: Scope, root: Value, x: Value, y: Value) -> Wire | None:
    """A 1 keeps the size that `x` has, so only the other sizes are needed."""
    if y.constant or not (x.ranked and root.ranked):
        return None
    own = (1,) * (root.rank - x.rank) + x.shape
    target = [1 if old == new else new for old, new in zip(own, root.shape, strict=True)]
    return s.Expand(x, target) if all(isinstance(size, int) for size in target) else None


@selects(ops.AvgPool(exclusive(ops.Pad(x, y, z, 0))))
def average_with_padding(s: Scope, op: ops.AvgPool, x: Value, y: Value, z: Value) -> Wire | None:
    if not (y.constant and z.constant) or np.any(op.pads) or any(y.ints[:2] + z.ints[:2]):
        return None
    pads: Any = y.ints[2:] + z.ints[2:]
    fits = all(n < taps for n, taps in zip(pads, op.window * 2, strict=True))
    # ONNX Runtime refuses an empty image, so no window may fit in the padding alone.
    bare = [k for k, taps in enumerate(op.window, 2) if y.ints[k] + z.ints[k] >= taps]
    if not fits or not s.filled(x, bare):
        return None
    sliding = {"kernel_shape": op.window, "strides": op.strides, "pads": pads}
    return s.AveragePool(x, count_include_pad=1, **sliding)
