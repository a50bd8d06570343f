"""Reshapes merge, and sink through each op that can do its work in the earlier shape."""

from __future__ import annotations

import math
from typing import Any

from canon import Never, Op, Value, made_by, named, never, one_of, ops, variables
from canon.ops import Reshape

from ..support.attributes import with_attributes
from ..support.axes import Shape, before_reshape, groups, same_axes, wide_axes, with_leading_units
from ..support.queries import elements, holds_sizes
from ..support.simplification import simplification

x, y, s, t, xs, ys = variables("x y s t xs ys")
_LONGEST_RUN = 6
RESHAPED = named(y, Reshape(x, s))


RESHAPE_VANISHES = ("merge_reshapes", "reshape_before_broadcast")
"""The rules that take a reshape away or upstream. Each rule that sinks one yields to them."""
CANNOT_SINK = never("a size of the reshape is not known, or it ends a long run of moves")
_SPLITS_AXES = never("the op works along an axis that the reshape splits or joins with another")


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


def _reshaped_like(result: Value, y: Value, sizes: dict[int, ops.Size]) -> Value:
    """`result` in the shape of `y`, except on the axes for which `sizes` has another size."""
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
def keep_leading_units(root: Value, x: Value, y: Value, t: Value) -> Value | Never:
    """broadcast(reshape(x)) = broadcast(x), if the reshape takes off axes that come back."""
    if not (x.ranked and y.ranked and root.ranked) or made_by(x, Reshape):
        return never("a rank is not known, or the reshape follows another")
    returning = y.rank < x.rank <= root.rank and with_leading_units(y.shape, x.rank) == x.shape
    return (
        ops.Broadcast(x, t)
        if returning
        else never("the reshape does more than take off leading unit axes that come back")
    )


def _shape_before(operand: Value, old: Shape, new: Shape) -> Shape | None:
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
def sink_reshape(op: Op, root: Value, x: Value, y: Value, s: Value) -> Value | Never:
    """f(reshape(x), c) = reshape(f(x, c')), where each other operand takes x's shape for free."""
    if y.facts.shape != root.facts.shape:
        return never("the reshaped operand is broadcast")
    if not can_sink(y):
        return CANNOT_SINK
    if not y.rank and holds_sizes(y):
        return never("it makes a scalar of a size, which costs less than a reshape of data")
    if not all(operand is y or _reshapes_for_free(operand, x, y) for operand in root.operands):
        return never("another operand would need a reshape of its own")
    return Reshape(op(*[x if v is y else _in_shape(v, x, y) for v in root.operands]), s)


def _reshapes_for_free(operand: Value, x: Value, y: Value, depth: int = 0) -> bool:
    """Whether `operand`, which broadcasts to `y`, can be had in the shape of `x` for free."""
    shape = _shape_before(operand, x.shape, y.shape)
    if shape is None:
        return False
    if operand.constant or operand.shape == shape:
        return True
    if made_by(operand, Reshape):
        undone = operand.operands[0].facts.shape == shape
        # A direct operand that is smaller than the result merely trades one reshape for another.
        return undone or (depth == 0 and operand.shape != y.shape)
    if depth == 3 or not made_by(operand, ops.Elementwise):
        return False
    return all(_reshapes_for_free(v, x, y, depth + 1) for v in operand.operands)


def _in_shape(operand: Value, x: Value, y: Value) -> Value:
    """An `operand` that `_reshapes_for_free`, made to broadcast to `x` as it did to `y`."""
    shape = _shape_before(operand, x.shape, y.shape) or ()
    if operand.shape == shape:
        return operand
    if made_by(operand, ops.Elementwise) and not operand.constant:
        return operand.op(*[_in_shape(v, x, y) for v in operand.operands])
    source = operand.operands[0] if made_by(operand, Reshape) else operand
    if source.facts.shape == shape:
        return source
    return ops.reshape(source, [1 if n == 1 else ops.size(x, k) for k, n in enumerate(shape)])


@simplification(ops.Reduction(RESHAPED), ops.Reverse(RESHAPED), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_axes(op: Any, x: Value, y: Value, s: Value) -> Value | Never:
    """reduce(reshape(x)) = reshape(reduce(x)), and so for a reversal, over whole axes of x."""
    if not can_sink(y):
        return CANNOT_SINK
    axes = before_reshape(op.axes, x.shape, y.shape)
    if not axes:
        return _SPLITS_AXES
    result = with_attributes(op, axes=axes)(x)
    if isinstance(op, ops.Reverse):
        return Reshape(result, s)
    return _reshaped_like(result, y, dict.fromkeys(op.axes, 1))


@simplification(
    one_of(ops.Softmax, ops.CumSum, ops.CumProd, ops.ArgMax, ops.ArgMin)(RESHAPED),
    yields_to=RESHAPE_VANISHES,
)
def sink_reshape_along_axis(op: Any, root: Value, x: Value, y: Value) -> Value | Never:
    """softmax(reshape(x)) = reshape(softmax(x)), and the like, along an axis that stays whole."""
    if not can_sink(y):
        return CANNOT_SINK
    axes = same_axes(x.shape, y.shape, [op.axis])
    if not axes:
        return _SPLITS_AXES
    shrunk: dict[int, ops.Size] = {op.axis: 1} if root.shape != y.shape else {}
    return _reshaped_like(with_attributes(op, axis=axes[0])(x), y, shrunk)


@simplification(ops.Slice(RESHAPED, t, *xs), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_slice(op: ops.Slice, root: Value, x: Value, y: Value) -> Value | Never:
    """slice(reshape(x)) = reshape(slice(x)), if the axis is one of x or the first part of one."""
    _, start, stop = root.operands
    if not can_sink(y):
        return CANNOT_SINK
    if not (holds_sizes(start) and holds_sizes(stop)):
        return never("the bounds are not known as sizes")
    for old, new in groups(x.shape, y.shape) or ():
        if len(old) == 1 and new[0] == op.axis and (op.step == 1 or len(new) == 1):
            count = (stop - start + (op.step - 1)) // op.step
            for axis in new[1:]:
                start, stop = start * ops.size(y, axis), stop * ops.size(y, axis)
            piece = ops.Slice(x, start, stop, axis=old[0], step=op.step)
            return _reshaped_like(piece, y, {op.axis: count})
    return never("the slice is no slice along one axis of the tensor before the reshape")


@simplification(ops.Pad(RESHAPED, *xs), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_pad(root: Value, x: Value, y: Value) -> Value | Never:
    """pad(reshape(x)) = reshape(pad(x)), if the padded axes stay whole."""
    _, before, after, fill = root.operands
    if not can_sink(y):
        return CANNOT_SINK
    if not (holds_sizes(before) and holds_sizes(after)):
        return never("the padding is not known as sizes")
    padded = [
        k
        for k, pair in enumerate(zip(elements(before), elements(after), strict=True))
        if pair != (0, 0)
    ]
    places = same_axes(x.shape, y.shape, padded)
    if not places:
        return _SPLITS_AXES
    origin = dict(zip(places, padded, strict=True))
    ends = [
        ops.vector(counts[origin[k]] if k in origin else 0 for k in range(x.rank))
        for counts in (ops.entries(before), ops.entries(after))
    ]
    result = ops.Pad(x, ends[0], ends[1], fill)
    return _reshaped_like(result, y, {axis: ops.size(result, k) for k, axis in origin.items()})


@simplification(ops.Concat(*xs, RESHAPED, *ys), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_concat(
    op: ops.Concat, root: Value, x: Value, y: Value, xs: tuple[Value, ...]
) -> Value | Never:
    """concat(reshape(x), reshape(z)) = reshape(concat(x, z)), if both join the same blocks.

    A Concat takes one block of elements from each part, for each position on the axes before its
    own. So an axis of the sources does the same if as many positions come before it. `y` is the
    reshape of `x`, and `xs` are the parts before `y`. Constant parts are reshaped to fit.
    """
    # There is a match for each reshaped part. The first decides for all, to stay linear.
    if not all(part.constant for part in reversed(xs)):
        return never("an earlier part is not constant")
    parts = root.operands
    if not can_sink(y) or not all(part.constant or can_sink(part) for part in parts):
        return never("a part is neither a constant nor a reshape that can sink")
    if 0 in root.shape:
        return never("the result is empty")
    outer = y.shape[: op.axis]
    sources = {part: part.operands[0].shape for part in parts if not part.constant}
    for part, source in sources.items():
        if part.shape[: op.axis] != outer or groups(source, part.shape) is None:
            return never("the sizes of the parts are not proved to agree")
    for axis in reversed(range(x.rank)):
        before, after = x.shape[:axis], x.shape[axis + 1 :]
        if math.prod(before) != math.prod(outer):
            continue
        if x.shape[axis] == 1 and axis < op.axis:
            continue  # A stack is not moved to an earlier axis, so that it has one spelling.
        if not all(
            len(source) == x.rank and (source[:axis], source[axis + 1 :]) == (before, after)
            for source in sources.values()
        ):
            continue
        pieces: list[Any] = [
            _fitted(part, before, after) if part.constant else part.operands[0] for part in parts
        ]
        if all(piece is not None for piece in pieces):
            joined = ops.Concat(*pieces, axis=axis)
            if groups(joined.shape, root.shape) is None:
                return never("only the stack says that its parts have equal dynamic sizes")
            total: Any = sum(ops.size(part, op.axis) for part in parts)
            return _reshaped_like(joined, y, {op.axis: total})
    return never("no axis of the sources joins the same blocks")


def _fitted(constant: Value, before: Any, after: Any) -> Value | None:
    """`constant` in the shape (*before, n, *after), if there is such an n."""
    count = math.prod(before + after)
    if not isinstance(count, int) or not count or constant.array.size % count:
        return None
    return ops.reshape(constant, [*before, constant.array.size // count, *after])


@simplification(ops.LayerNorm(RESHAPED, *xs), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_norm(
    op: ops.LayerNorm, root: Value, x: Value, y: Value, s: Value
) -> Value | Never:
    """layer_norm(reshape(x)) = reshape(layer_norm(x)), over whole axes of x."""
    if not can_sink(y):
        return CANNOT_SINK
    axes = before_reshape(range(op.axis, y.rank), x.shape, y.shape)
    if not axes:
        return _SPLITS_AXES
    affine = [ops.reshape(v, ops.sizes(x)[axes[0] :]) for v in root.operands[1:]]
    return Reshape(ops.LayerNorm(x, *affine, axis=axes[0], epsilon=op.epsilon), s)


@simplification(ops.Gather(t, RESHAPED), yields_to=RESHAPE_VANISHES)
def sink_reshaped_indices(op: ops.Gather, t: Value, x: Value, y: Value) -> Value | Never:
    """gather(t, reshape(indices)) = reshape(gather(t, indices))."""
    if not can_sink(y):
        return CANNOT_SINK
    shape = ops.sizes(t)
    shape[op.axis : op.axis + 1] = ops.sizes(y)
    return ops.reshape(op(t, x), shape)
