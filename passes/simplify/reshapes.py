"""Reshapes merge, and sink through each op that can do its work in the earlier shape."""

from __future__ import annotations

import math
from typing import Any

from canon import Op, Value, made_by, named, one_of, ops, variables
from canon.ops import Reshape

from ..support.attributes import with_attributes
from ..support.axes import Shape, before_reshape, groups, same_axes, wide_axes
from ..support.queries import elements, holds_sizes
from ..support.simplification import simplification

x, y, s, t, xs, ys = variables("x y s t xs ys")
_LONGEST_RUN = 6
RESHAPED = named(y, Reshape(x, s))


RESHAPE_VANISHES = ("merge_reshapes", "reshape_before_broadcast")
"""The rules that take a reshape away or upstream. Each rule that sinks one yields to them."""


def can_sink(y: Value) -> bool:
    """Whether `y` is a reshape whose sizes are all known, and ends no long run of moves."""
    if not made_by(y, Reshape):
        return False
    x, shape = y.operands
    if not (x.ranked and holds_sizes(shape)):
        return False
    # Moves that do not merge pile up, and each later op would have to pass them all.
    for _ in range(_LONGEST_RUN):
        if not made_by(x, Reshape, ops.Transpose, ops.Broadcast, ops.Reverse):
            return True
        x = x.operands[0]
    return False


def _resized(result: Value, y: Value, sizes: dict[int, ops.Size]) -> Value:
    """`result` in the shape of `y`, but for `sizes`."""
    return ops.reshape(result, [sizes[k] if k in sizes else ops.size(y, k) for k in range(y.rank)])


@simplification(Reshape(x, s))
def merge_reshapes(root: Value, x: Value, s: Value) -> Value | None:
    """reshape(reshape(x, t), s) = reshape(x, s), and x in its own shape is x."""
    if x.facts.shape == root.facts.shape and x.ranked:
        return x
    if made_by(s, ops.Shape) and s.operands[0] is x:
        return x
    return Reshape(x.operands[0], s) if made_by(x, Reshape) else None


@simplification(ops.Broadcast(RESHAPED, t))
def keep_leading_units(root: Value, x: Value, y: Value, t: Value) -> Value | None:
    """broadcast(reshape(x)) = broadcast(x), if the reshape takes off axes that come back."""
    if not (x.ranked and y.ranked and root.ranked) or made_by(x, Reshape):
        return None
    returning = y.rank < x.rank <= root.rank and (1,) * (x.rank - y.rank) + y.shape == x.shape
    return ops.Broadcast(x, t) if returning else None


def _before(operand: Value, old: Shape, new: Shape) -> Shape | None:
    """The shape in which `operand`, which broadcasts to `new`, does the same to `old`."""
    if not operand.rank and (new or not made_by(operand, Reshape)):
        return ()
    if operand.shape == new and not operand.constant:
        return old  # Also where only the reshape says that the two have equally many elements.
    if operand.rank != len(new) or any(
        a not in (1, b) for a, b in zip(operand.shape, new, strict=True)
    ):
        return None
    axes = before_reshape(wide_axes(operand.shape), old, new)
    return None if axes is None else tuple(n if k in axes else 1 for k, n in enumerate(old))


@simplification(ops.Elementwise(*xs, RESHAPED, *ys), yields_to=RESHAPE_VANISHES)
def sink_reshape(op: Op, root: Value, x: Value, y: Value, s: Value) -> Value | None:
    """f(reshape(x), c) = reshape(f(x, c')), where each other operand takes x's shape for free."""
    if y.facts.shape != root.facts.shape or not can_sink(y):
        return None
    if not all(operand is y or _follows(operand, x, y) for operand in root.operands):
        return None
    return Reshape(op(*[x if v is y else _in_shape(v, x, y) for v in root.operands]), s)


def _follows(operand: Value, x: Value, y: Value, depth: int = 0) -> bool:
    """Whether `operand`, which broadcasts to `y`, can be had in the shape of `x` for free."""
    shape = _before(operand, x.shape, y.shape)
    if shape is None or operand.constant or operand.shape == shape:
        return shape is not None
    if made_by(operand, Reshape):
        return operand.operands[0].facts.shape == shape or not (depth or operand.shape == y.shape)
    inner = made_by(operand, ops.Elementwise) and depth < 3
    return inner and all(_follows(v, x, y, depth + 1) for v in operand.operands)


def _in_shape(operand: Value, x: Value, y: Value) -> Value:
    shape = _before(operand, x.shape, y.shape) or ()
    if operand.shape == shape:
        return operand
    if made_by(operand, ops.Elementwise) and not operand.constant:
        return operand.op(*[_in_shape(v, x, y) for v in operand.operands])
    source = operand.operands[0] if made_by(operand, Reshape) else operand
    if source.facts.shape == shape:
        return source
    return ops.reshape(source, [1 if n == 1 else ops.size(x, k) for k, n in enumerate(shape)])


@simplification(ops.Reduction(RESHAPED), ops.Reverse(RESHAPED), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_axes(op: Any, x: Value, y: Value, s: Value) -> Value | None:
    """reduce(reshape(x)) = reshape(reduce(x)), and so for a reversal, over whole axes of x."""
    axes = can_sink(y) and before_reshape(op.axes, x.shape, y.shape)
    if not axes:
        return None
    result = with_attributes(op, axes=axes)(x)
    if isinstance(op, ops.Reverse):
        return Reshape(result, s)
    return _resized(result, y, dict.fromkeys(op.axes, 1))


@simplification(
    one_of(ops.Softmax, ops.CumSum, ops.CumProd, ops.ArgMax, ops.ArgMin)(RESHAPED),
    yields_to=RESHAPE_VANISHES,
)
def sink_reshape_along_axis(op: Any, root: Value, x: Value, y: Value) -> Value | None:
    """softmax(reshape(x)) = reshape(softmax(x)), and the like, along an axis that stays whole."""
    axes = can_sink(y) and same_axes(x.shape, y.shape, [op.axis])
    if not axes:
        return None
    shrunk: dict[int, ops.Size] = {op.axis: 1} if root.shape != y.shape else {}
    return _resized(with_attributes(op, axis=axes[0])(x), y, shrunk)


@simplification(ops.Slice(RESHAPED, t, *xs), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_slice(op: ops.Slice, root: Value, x: Value, y: Value) -> Value | None:
    """slice(reshape(x)) = reshape(slice(x)), if the axis is one of x or the first part of one."""
    _, start, stop = root.operands
    if not (can_sink(y) and holds_sizes(start) and holds_sizes(stop)):
        return None
    for old, new in groups(x.shape, y.shape) or ():
        if len(old) == 1 and new[0] == op.axis and (op.step == 1 or len(new) == 1):
            count = (stop - start + (op.step - 1)) // op.step
            for axis in new[1:]:
                start, stop = start * ops.size(y, axis), stop * ops.size(y, axis)
            piece = ops.Slice(x, start, stop, axis=old[0], step=op.step)
            return _resized(piece, y, {op.axis: count})
    return None


@simplification(ops.Pad(RESHAPED, *xs), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_pad(root: Value, x: Value, y: Value) -> Value | None:
    """pad(reshape(x)) = reshape(pad(x)), if the padded axes stay whole."""
    _, before, after, fill = root.operands
    if not (can_sink(y) and holds_sizes(before) and holds_sizes(after)):
        return None
    padded = [
        k
        for k, pair in enumerate(zip(elements(before), elements(after), strict=True))
        if pair != (0, 0)
    ]
    places = same_axes(x.shape, y.shape, padded)
    if not places:
        return None
    origin = dict(zip(places, padded, strict=True))
    ends = [
        ops.vector(counts[origin[k]] if k in origin else 0 for k in range(x.rank))
        for counts in (ops.entries(before), ops.entries(after))
    ]
    result = ops.Pad(x, ends[0], ends[1], fill)
    return _resized(result, y, {axis: ops.size(result, k) for k, axis in origin.items()})


@simplification(ops.Concat(*xs, RESHAPED, *ys), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_concat(
    op: ops.Concat, root: Value, x: Value, y: Value, xs: tuple[Value, ...]
) -> Value | None:
    """concat(reshape(x), reshape(z)) = reshape(concat(x, z)), if both join the same blocks."""
    if not all(part.constant for part in reversed(xs)) or not can_sink(y):
        return None
    outer = y.shape[: op.axis]
    parts = root.operands
    if not all(p.constant or can_sink(p) for p in parts) or 0 in root.shape:
        return None
    sources = [(p, p.operands[0].shape) for p in parts if not p.constant]
    if any(p.shape[: op.axis] != outer or groups(old, p.shape) is None for p, old in sources):
        return None
    for axis in reversed(range(x.rank)):
        rest = (x.shape[:axis], x.shape[axis + 1 :])
        if math.prod(rest[0]) != math.prod(outer) or (x.shape[axis] == 1 and axis < op.axis):
            continue
        if any(len(old) != x.rank or (old[:axis], old[axis + 1 :]) != rest for _, old in sources):
            continue
        pieces: list[Any] = [_piece(p, rest) if p.constant else p.operands[0] for p in parts]
        if all(piece is not None for piece in pieces):
            joined = ops.Concat(*pieces, axis=axis)
            if groups(joined.shape, root.shape) is None:
                return None  # Only the stack says that its parts have equal dynamic sizes.
            total: Any = sum(ops.size(part, op.axis) for part in parts)
            return _resized(joined, y, {op.axis: total})
    return None


def _piece(constant: Value, rest: tuple[Any, Any]) -> Value | None:
    """`constant` with the sizes `rest` before and after one axis."""
    count = math.prod(rest[0] + rest[1])
    if not isinstance(count, int) or not count or constant.array.size % count:
        return None
    return ops.reshape(constant, [*rest[0], constant.array.size // count, *rest[1]])


@simplification(ops.LayerNorm(RESHAPED, *xs), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_norm(
    op: ops.LayerNorm, root: Value, x: Value, y: Value, s: Value
) -> Value | None:
    """layer_norm(reshape(x)) = reshape(layer_norm(x)), over whole axes of x."""
    axes = can_sink(y) and before_reshape(range(op.axis, y.rank), x.shape, y.shape)
    if not axes:
        return None
    affine = [ops.reshape(v, ops.sizes(x)[axes[0] :]) for v in root.operands[1:]]
    return Reshape(ops.LayerNorm(x, *affine, axis=axes[0], epsilon=op.epsilon), s)


@simplification(ops.Gather(t, RESHAPED), yields_to=RESHAPE_VANISHES)
def sink_reshaped_indices(op: ops.Gather, t: Value, x: Value, y: Value) -> Value | None:
    """gather(t, reshape(indices)) = reshape(gather(t, indices))."""
    if not can_sink(y):
        return None
    shape = ops.sizes(t)
    shape[op.axis : op.axis + 1] = ops.sizes(y)
    return ops.reshape(op(t, x), shape)
