"""Emitters of the ops that read sizes or move elements."""

from __future__ import annotations

from .... import ops
from ....ir import Op, Value
from ....ir.dtype import FLOAT16, accumulator
from ....symbolic import Dim, nonnegative
from ..program import Wire
from .scope import Scope, emits

END = 2**63 - 1
"""A slice's bound that lies past any axis."""


@emits(ops.Shape)
def shape(s: Scope, op: Op, x: Value) -> Wire:
    return s.Shape(x)


@emits(ops.Dim)
def dim(s: Scope, op: ops.Dim, x: Value) -> Wire:
    return s.Shape(x, start=op.axis, end=op.axis + 1)


@emits(ops.Iota)
def iota(s: Scope, op: Op, count: Value) -> Wire:
    wrapped = isinstance(count.op, ops.Reshape) and count.operands[0].facts.shape == ()
    return s.Range(0, count.operands[0] if wrapped else ops.reshape(count, []), 1)


@emits(ops.Reshape)
def reshape(s: Scope, op: Op, x: Value, target: Value) -> Wire:
    if target.constant and 0 not in target.ints:
        return s.Reshape(x, target)
    if not s.has("Reshape.allowzero"):
        if _copies_zeros(s, x, s.root):
            return s.Reshape(x, target)
        # With -1 for a 0 no data is copied. It fails on two zeros, as the source's Reshape did.
        if s.had("Reshape"):
            return s.Reshape(x, s.Where(s.Equal(target, 0), -1, target))
    return s.Reshape(x, target, allowzero=1)


def _copies_zeros(s: Scope, x: Value, result: Value) -> bool:
    """Whether `x` has size 0 wherever `result` has, so that a 0 which copies a size is right."""
    if not result.ranked:
        return False
    old = x.facts.shape or ()
    return all(
        s.filled(result, [axis]) or (axis < len(old) and _vanishes_with(old[axis], size))
        for axis, size in enumerate(result.shape)
    )


def _vanishes_with(size: Dim, other: Dim) -> bool:
    """Whether `size` is sure to be 0 if `other` is."""
    return nonnegative(other - size) or (size // other) * other == size if other != 0 else size == 0


@emits(ops.Broadcast)
def broadcast(s: Scope, op: Op, x: Value, target: Value) -> Wire:
    return s.Expand(x, target)


@emits(ops.Transpose)
def transpose(s: Scope, op: ops.Transpose, x: Value) -> Wire:
    return s.Transpose(x, perm=op.perm) if op.perm else s.wire(x)


@emits(ops.Reverse)
def reverse(s: Scope, op: ops.Reverse, x: Value) -> Wire:
    count = len(op.axes)
    return s.Slice(x, [-1] * count, [-END] * count, op.axes, [-1] * count)


@emits(ops.Concat)
def concat(s: Scope, op: ops.Concat, *parts: Value) -> Wire:
    return s.Concat(*parts, axis=op.axis)


@emits(ops.Slice)
def slice_axis(s: Scope, op: ops.Slice, x: Value, start: Value, stop: Value) -> Wire:
    return s.Slice(x, start, stop, [op.axis], *[[op.step]] * (op.step != 1))


@emits(ops.Pad)
def pad(s: Scope, op: Op, x: Value, before: Value, after: Value, fill: Value) -> Wire:
    if not x.rank:
        return s.wire(x)
    if before.constant and after.constant:
        return s.Pad(x, before.ints + after.ints, fill)
    return s.Pad(x, ops.vector([before, after]), fill)


@emits(ops.Tile)
def tile(s: Scope, op: Op, x: Value, repeats: Value) -> Wire:
    return s.Tile(x, repeats) if x.rank else s.wire(x)


@emits(ops.Random)
def random(s: Scope, op: ops.Random, target: Value) -> Wire:
    kind = f"Random{op.distribution.title()}Like"
    like = s.Expand(s.constant(0, accumulator(op.dtype)), target)
    caveat = f"ONNX Runtime has no kernel for {kind} past opset 21" * (s.opset > 21)
    (samples,) = s.append(kind, [like], [like.dtype], {}, caveat)
    if op.dtype != like.dtype and op.distribution == "uniform":  # Rounding must not reach 1.
        steps = 1024 if op.dtype == FLOAT16 else 128
        samples = s.Div(s.Floor(s.Mul(samples, steps)), steps)
    return s.cast(samples, op.dtype)
