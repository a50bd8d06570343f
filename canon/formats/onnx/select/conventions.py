"""Leaves to ONNX's instructions what they do by themselves, and the canonical form spells out.

They count a negative index from the end, clamp the bounds of a slice, broadcast the target of an
Expand, add a bias, and count padding in a mean.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .... import ops
from ....ir import Value
from ....ir.node import made_by
from ....rewrite import exclusive, named, one_of, variables
from ....symbolic import Dim, minimum, nonnegative
from ..emit.scope import Scope, selects
from ..emit.windows import convolution
from ..program import Wire

x, y, z, w, inner, indices, start, stop = variables("x y z w inner indices start stop")
_MOVES = (ops.Reshape, ops.Broadcast, ops.Transpose, ops.Slice, ops.Reverse)


def _signed(indices: Value, sizes: tuple[Dim, ...], moves: int = 4) -> Value | None:
    """`i`, if `indices` is `select(i < 0, i + sizes, i)`. `sizes` lies along the last axis.

    With one size for all, a few `moves` of elements may follow the Select.
    """
    if made_by(indices, *_MOVES) and moves and len(set(sizes)) == 1:
        source = _signed(indices.operands[0], sizes[:1], moves - 1)
        return None if source is None else indices.op(source, *indices.operands[1:])
    if not made_by(indices, ops.Select):
        return None
    negative, shifted, given = indices.operands
    if not (made_by(negative, ops.Less) and made_by(shifted, ops.Add)):
        return None
    if negative.operands[0] is not given or negative.operands[1].splat != 0:
        return None
    if given not in shifted.operands or given.facts.shape != indices.facts.shape:
        return None
    offsets = shifted.operands[shifted.operands[0] is given].facts
    found = offsets.elements or ()
    if len(set(found)) == 1:
        return given if set(found) == set(sizes) else None
    return given if found == sizes and offsets.dims[-1] == len(sizes) else None


@selects(ops.Gather(x, indices))
def gather_signed(s: Scope, op: ops.Gather, x: Value, indices: Value) -> Wire | None:
    given = _signed(indices, (x.shape[op.axis],))
    return None if given is None else s.Gather(x, given, axis=op.axis)


@selects(ops.GatherNd(x, indices))
def gather_signed_rows(s: Scope, x: Value, indices: Value) -> Wire | None:
    given = _signed(indices, x.shape[: indices.static_size(-1)])
    return None if given is None else s.GatherND(x, given)


@selects(ops.ScatterNd(x, indices, y, combine="replace"))
def scatter_signed_rows(s: Scope, x: Value, indices: Value, y: Value) -> Wire | None:
    given = _signed(indices, x.shape[: indices.static_size(-1)])
    return None if given is None else s.ScatterND(x, given, y)


@selects(ops.Transpose(ops.NonZero(x), perm=(1, 0)))
def nonzero_by_axis(s: Scope, x: Value) -> Wire:
    return s.NonZero(x)


def _size(vector: Value) -> Dim | None:
    return (vector.facts.elements or (None,))[0]


def _unclamped(bound: Value, size: Dim) -> Value:
    """`i`, if `bound` is `min(i, size)` and `i` is not negative. Else `bound`."""
    for index in bound.operands if made_by(bound, ops.Min) else ():
        known = _size(index)
        if known is not None and nonnegative(known) and minimum(known, size) == _size(bound):
            return index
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


@selects(named(inner, exclusive(one_of(ops.Conv, ops.ConvTranspose)(x, w))) + ops.Reshape(y, z))
def convolution_with_computed_bias(
    s: Scope, root: Value, inner: Value, x: Value, w: Value, y: Value
) -> Wire | None:
    bias = root.operands[root.operands[0] is inner]
    channels = inner.shape[1]
    if y.facts.shape != (channels,) or bias.facts.shape != (1, channels, *[1] * (x.rank - 2)):
        return None
    return convolution(s, inner.op, x, w, s.wire(y))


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
