"""Slices, concatenations, reversals and pads: nested ones merge, and undone ones vanish."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from canon import (
    FOLD_LIMIT,
    Never,
    Op,
    Value,
    const,
    either,
    exclusive,
    literal,
    made_by,
    named,
    never,
    ops,
    variables,
)
from canon.ops import Concat, Pad, Reverse, Slice
from canon.symbolic import nonnegative

from ..support.axes import Axes
from ..support.queries import HORIZON, elements, holds_sizes
from ..support.simplification import simplification

x, y, a, b, c, d, p, q, xs, ys = variables("x y a b c d p q xs ys")
_NO_BOUNDS = never("the bounds are not known as sizes")


def bounds(piece: Value) -> tuple[Any, Any] | None:
    """The start and stop of a slice, if both are known."""
    _, start, stop = piece.operands
    known = holds_sizes(start) and holds_sizes(stop)
    return (elements(start)[0], elements(stop)[0]) if known else None


@simplification(Slice(x, a, b))
def tighten_slice(op: Slice, root: Value, x: Value, a: Value, b: Value) -> Value | Never:
    """x[0:size] = x; a slice stops just after its last element, and a lone one needs no step."""
    if op.step == 1:
        return (
            x
            if bounds(root) == (0, x.shape[op.axis])
            else never("it is not proved to take the whole axis")
        )
    ends = bounds(root)
    if ends is None or not isinstance(span := ends[1] - ends[0], int):
        return never("the distance between the bounds is not a number")
    taken = range(0, span, op.step)
    if not taken or (len(taken) > 1 and taken[-1] + 1 == span):
        return never("the slice is empty, or stops just after its last element")
    (start,) = ops.entries(a)
    return ops.slice_axis(x, op.axis, start, start + taken[-1] + 1, op.step if taken[-1] else 1)


@simplification(Slice(named(y, Slice(x, a, b)), c, d))
def merge_slices(
    op: Slice, x: Value, y: Any, a: Value, b: Value, c: Value, d: Value
) -> Value | None:
    """x[a:b][c:d] = x[a + c : a + d]."""
    inner = y.op
    if inner.axis != op.axis:
        return None
    if inner.step == 1:
        return Slice(x, a + c, a + d, axis=op.axis, step=op.step)
    start, stop = (ops.Min(a + end * inner.step, b) for end in (c, d))
    return Slice(x, start, stop, axis=op.axis, step=op.step * inner.step)


@simplification(Slice(exclusive(named(y, Slice(x, a, b))), c, d))
def sort_slices(
    op: Slice, x: Value, y: Any, a: Value, b: Value, c: Value, d: Value
) -> Value | None:
    """Slices along different axes come in the order of their axes."""
    return y.op(op(x, c, d), a, b) if op.axis < y.op.axis else None


@simplification(Slice(named(y, Concat(*xs)), a, b))
def slice_concat(op: Slice, root: Value, y: Any, xs: tuple[Value, ...]) -> Value | Never:
    """A slice of a concatenation = the parts that it spans, or a slice of the one it lies in."""
    ends = bounds(root)
    if y.op.axis != op.axis:
        return never("the slice is along another axis")
    if ends is None:
        return _NO_BOUNDS
    start, stop = ends
    offset: Any = 0
    first = None  # The part at whose start the slice begins, once one is found.
    for k, part in enumerate(xs):
        end = offset + part.facts.dims[op.axis]
        if first is None and offset == start:
            first = k
        if first is not None and end == stop and op.step == 1:
            return Concat(*xs[first : k + 1], axis=op.axis)
        if nonnegative(end - stop):
            low, high = start - offset, stop - offset
            if isinstance(low, int) and isinstance(high, int) and low >= 0:
                return ops.slice_axis(part, op.axis, low, high, op.step)
            break
        offset = end
    return never("the slice neither spans whole parts nor lies at a fixed place in one")


@simplification(Slice(exclusive(named(y, Concat(*xs))), a, b))
def slice_across_concat(
    op: Slice, root: Value, y: Any, xs: tuple[Value, ...], a: Value, b: Value
) -> Value | Never:
    """A slice of a concatenation along another axis = the concatenation of the parts' slices."""
    if y.op.axis == op.axis or len(xs) > HORIZON or bounds(root) is None:
        return never("the axes are the same, the parts are too many, or a bound is not known")
    return Concat(*[op(part, a, b) for part in xs], axis=y.op.axis)


def _is_stack(joined: Value, axis: int) -> bool:
    """Whether each part of a concatenation has size 1 along its `axis`."""
    parts = joined.operands
    return joined.shape[axis] == len(parts) and all(part.shape[axis] == 1 for part in parts)


def _leaves(root: Value) -> Iterator[Value]:
    """The parts of a concatenation, and of those within it that serve it alone."""
    stack = list(reversed(root.operands))
    while stack:
        part = stack.pop()
        if part.op is root.op and part.used_once:
            stack += reversed(part.operands)
        else:
            yield part


def _joined(left: Value, right: Value, axis: int) -> Value | None:
    """One value for two neighbours in a concatenation."""
    if left.constant and right.constant and left.array.size + right.array.size <= FOLD_LIMIT:
        return const(np.concatenate([left.array, right.array], axis))
    if left.op is right.op and isinstance(left.op, Slice) and left.op is Slice(axis=axis):
        (x, start, middle), (other, resume, stop) = left.operands, right.operands
        if x is other and middle is resume:
            return Slice(x, start, stop, axis=axis)
    if made_by(left, ops.Broadcast) and right.op is left.op:
        fill, shape = left.operands
        if fill is right.operands[0] and fill.facts.shape == () and holds_sizes(shape):
            sizes = ops.entries(shape)
            sizes[axis] += ops.size(right, axis)
            return ops.broadcast(fill, sizes)
    return None


@simplification(Concat(*xs))
def flatten_concat(op: Concat, root: Value, xs: tuple[Value, ...]) -> Value | Never:
    """Nested concatenations are one, with no empty part, and no neighbours that could be one."""
    if len(xs) == 1:
        return xs[0]
    # The outermost does it all, or a chain would be copied once for each link.
    if root.used_once and root.users[0].op is op:
        return never("its one user is a concatenation along the same axis, which takes it in")
    parts: list[Value] = []
    for part in _leaves(root):
        if part.shape[op.axis] != 0:
            joined = _joined(parts[-1], part, op.axis) if parts else None
            if joined is None:
                parts.append(part)
            else:
                parts[-1] = joined
    return (
        op(*parts)
        if parts and tuple(parts) != xs
        else never("no part is nested, empty, or can be joined with its neighbour")
    )


@simplification(Reverse(either(Reverse(x, axes=p), x), axes=q))
def merge_reversals(x: Value, q: Axes, p: Axes = ()) -> Value | None:
    """Reversing an axis twice, or a unit axis, does nothing."""
    axes = [k for k, size in enumerate(x.shape) if (k in p) != (k in q) and size != 1]
    return Reverse(x, axes=axes) if axes else x


@simplification(Slice(Reverse(x, axes=p), a, b), yields_to="merge_reversals")
def sink_reversal(op: Slice, root: Value, x: Value, p: Axes, a: Value, b: Value) -> Value | None:
    """A slice of a reversal = the reversal of the mirrored slice."""
    if bounds(root) is None:
        return None
    if op.axis in p:
        size = ops.size(x, op.axis)
        if op.step > 1:  # To just after the last element, or to the start if there is none.
            b = ops.Max(b - (b - a - 1) % op.step, a)
        a, b = size - b, size - a
    return Reverse(op(x, a, b), axes=p)


@simplification(ops.Elementwise(*xs, Reverse(x, axes=p), *ys), yields_to="merge_reversals")
def sink_reversal_through_elements(op: Op, root: Value, p: Axes) -> Value | Never:
    """f(reverse(x), reverse(z)) = reverse(f(x, z))."""
    operands, reversal = root.operands, Reverse(axes=p)
    if not root.ranked or any(v.rank not in (0, root.rank) for v in operands):
        return never("the operands are not all scalars or of one known rank")
    if not all(v.op is reversal or v.constant or not v.rank for v in operands):
        return never("another operand is neither constant nor reversed alike")
    return reversal(op(*[reversal(v) if v.rank else v for v in operands]))


@simplification(Concat(Reverse(x, axes=p), *ys), yields_to="merge_reversals")
def sink_reversal_through_concat(op: Concat, root: Value, p: Axes) -> Value | None:
    """concat(reverse(x), reverse(z)) = reverse(concat(x, z)), or of (z, x) along that axis."""
    parts, reversal = root.operands, Reverse(axes=p)
    if any(part.op is not reversal for part in parts):
        return None
    sources = [part.operands[0] for part in parts]
    return reversal(op(*(sources[::-1] if op.axis in p else sources)))


@simplification(Reverse(exclusive(named(y, Concat(*xs))), axes=p))
def reverse_stack(y: Any, xs: tuple[Value, ...], p: Axes) -> Value | Never:
    """The reversal of a concatenation of unit parts = the parts in the other order."""
    axis = y.op.axis
    if axis not in p or not _is_stack(y, axis):
        return never("the joined axis is not reversed, or a part is wider than 1 along it")
    others = [k for k in p if k != axis]
    joined = Concat(*xs[::-1], axis=axis)
    return Reverse(joined, axes=others) if others else joined


def _spacing(c: Value) -> int:
    """The step between the indices `c` if they are evenly spaced and none is negative, else 0."""
    indices = c.array.reshape(-1)
    if not indices.size:
        return 0
    step = int(indices[1]) - int(indices[0]) if indices.size > 1 else 1
    return 0 if indices.min() < 0 or (np.diff(indices) != step).any() else step


@simplification(ops.Gather(x, literal(c)))
def slice_regular_gather(op: ops.Gather, x: Value, c: Value) -> Value | Never:
    """A gather of evenly spaced indices = a slice, reversed if they descend."""
    step = _spacing(c)
    if not step:
        return never("the indices are not evenly spaced, or one is negative")
    low, high, size = int(c.array.min()), int(c.array.max()), x.shape[op.axis]
    if isinstance(size, int) and high >= size:
        return never("an index is out of range")
    if low == high and x.op is Concat(axis=op.axis) and _is_stack(x, op.axis):
        piece = x = x.operands[low]  # The part has names of its own for its dynamic sizes.
    else:
        piece = ops.slice_axis(x, op.axis, low, high + 1, abs(step))
    shape = ops.sizes(x)
    shape[op.axis : op.axis + 1] = c.array.shape
    return ops.reshape(piece if step > 0 else Reverse(piece, axes=[op.axis]), shape)


@simplification(Pad(x, a, b, c))
def merge_pads(x: Value, a: Value, b: Value, c: Value) -> Value | None:
    """pad(pad(x)) = pad(x) with the sums, for one fill; and a pad of nothing is x."""
    if a.splat == 0 and b.splat == 0:
        return x
    if not made_by(x, Pad) or x.operands[3] is not c:
        return None
    source, before, after, _ = x.operands
    return Pad(source, before + a, after + b, c)


@simplification(Slice(exclusive(named(y, Pad(x, a, b, c))), *xs, step=1))
def crop_pad(
    op: Slice, root: Value, x: Value, y: Value, a: Value, b: Value, c: Value
) -> Value | Never:
    """A slice that takes off padding alone = less padding."""
    ends, axis = bounds(root), op.axis
    if ends is None or not (holds_sizes(a) and holds_sizes(b)):
        return never("the bounds or the padding are not known as sizes")
    remaining = elements(a)[axis] - ends[0], ends[1] - elements(a)[axis] - x.shape[axis]
    if not all(map(nonnegative, remaining)):
        return never("the slice is not proved to take off padding alone")
    _, start, stop = root.operands
    before, after = ops.entries(a), ops.entries(b)
    before[axis], after[axis] = before[axis] - start, stop - before[axis] - ops.size(x, axis)
    return Pad(x, ops.vector(before), ops.vector(after), c)


@simplification(ops.Gather(x, either(ops.Iota(a), ops.Cast(ops.Iota(a), to=np.int32))))
def slice_leading_gather(op: ops.Gather, x: Value, a: Value) -> Value | None:
    """A gather of 0, 1, ..., n - 1 = the first n."""
    return ops.slice_axis(x, op.axis, 0, a)


@simplification(ops.Gather(x, named(y, ops.Cast(a))))
def drop_index_cast(op: Op, x: Value, y: Value, a: Value) -> Value | None:
    """gather(x, indices cast from int32) = gather(x, indices)."""
    return op(x, a) if a.dtype == np.int32 else None


@simplification(
    ops.Gather(named(y, ops.Gather(x, literal(a))), literal(b)), yields_to="slice_regular_gather"
)
def merge_gathers(op: ops.Gather, x: Value, y: Value, a: Value, b: Value) -> Value | None:
    """x[a][b] = x[a[b]], along one axis."""
    if y.op is not op or a.rank != 1:
        return None
    return op(x, ops.Gather(a, b, axis=0))


@simplification(ops.Gather(x, a))
def slice_single_gather(op: ops.Gather, x: Value, a: Value) -> Value | Never:
    """A gather at one index that is computed from sizes = a slice."""
    if a.constant or not holds_sizes(a) or len(elements(a)) != 1:
        return never("the index is constant, is not known as a size, or is not just one")
    (index,), shape = ops.entries(a), ops.sizes(x)
    shape[op.axis : op.axis + 1] = [1] * a.rank
    return ops.reshape(ops.slice_axis(x, op.axis, index, index + 1), shape)


@simplification(Slice(exclusive(named(y, Concat(*xs))), literal(a), literal(b), step=1))
def trim_concat(op: Slice, y: Any, xs: tuple[Value, ...], a: Value, b: Value) -> Value | Never:
    """A slice of a concatenation that has no other use = a concatenation of what it keeps."""
    if y.op.axis != op.axis or not isinstance(y.shape[op.axis], int) or holds_sizes(y):
        return never("the axes differ, the joined one is dynamic, or the parts are sizes")
    (start,), (stop,), parts = a.ints, b.ints, []
    for part in xs:
        size = part.static_size(op.axis)
        if max(start, 0) < min(stop, size):
            parts.append(ops.slice_axis(part, op.axis, max(start, 0), min(stop, size)))
        start, stop = start - size, stop - size
    return Concat(*parts, axis=op.axis) if parts else never("the slice is empty")
