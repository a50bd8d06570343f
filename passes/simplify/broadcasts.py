"""Broadcasts and fills: left to the elementwise ops where they can be, and otherwise done last."""

from __future__ import annotations

import math
from functools import reduce

import numpy as np

from canon import (
    FLOATS,
    FOLD_LIMIT,
    Never,
    Op,
    Value,
    const,
    either,
    made_by,
    named,
    never,
    one_of,
    ops,
    variables,
)
from canon.ops import Broadcast, Const, Elementwise, Reshape, Size, Tile
from canon.symbolic import nonnegative

from ..support.axes import groups, keeps_order, same_axes, wide_axes, with_leading_units
from ..support.examples import example
from ..support.queries import Array, elements, holds_sizes, is_float
from ..support.simplification import simplification

x, y, p, s, t, xs, ys = variables("x y p s t xs ys")
_UNRANKED = never("a rank is not known")
_NOT_SIZES = never("a shape, a count or a bound is not known as sizes")
_NOTHING_REPEATS = never("no operand is a broadcast, or a constant that repeats itself")


def common_size(root: Value, axis: int) -> Size:
    """The size that the operands of `root` broadcast to along `axis`, counted from the end."""
    if isinstance(size := root.shape[axis], int):
        return size
    sources = [v for v in root.operands if v.rank >= -axis and v.shape[axis] != 1]
    return reduce(ops.CommonSize, [ops.vector([ops.size(v, axis)]) for v in sources])


def spread(x: Value, root: Value) -> Value | None:
    """`x` broadcast to the shape of the elementwise `root`. None if that has no rank."""
    if not root.ranked:
        return None
    if x.facts.shape == root.shape:
        return x
    return ops.broadcast(x, [common_size(root, axis) for axis in range(-root.rank, 0)])


def compact(array: Array) -> Array:
    """`array` with one element along each axis on which it is constant; a scalar if that is all."""
    bits = array.view(f"u{array.itemsize}")
    for axis, size in enumerate(bits.shape):
        # One pair of neighbours settles nearly every case without reading the rest.
        if size > 1 and bits.item(0) == bits.item(math.prod(bits.shape[axis + 1 :])):
            first = bits[(slice(None),) * axis + (slice(1),)]
            bits = first if (bits == first).all() else bits
    return (bits.reshape(()) if bits.size == 1 else bits).view(array.dtype)


def _narrowest(x: Value) -> Value:
    """The smallest value at hand that broadcasts to `x`; `x` itself if there is none."""
    if made_by(x, Const):
        if not x.rank or 0 in x.shape:
            return x
        array = compact(x.array)
        return x if array.shape == x.shape else const(array)
    if made_by(x, ops.Transpose) and made_by(inner := x.operands[0], Broadcast):
        source = _narrowest(inner)
        return x if source is inner else x.op(_aligned(source, inner))
    if made_by(x, Broadcast, Reshape) and holds_sizes(x.operands[1]):
        source = x.operands[0]
        if source.ranked and (made_by(x, Broadcast) or source.rank == 0):
            return source
    return x


def _may_divide_by_zero(root: Value, divisor: Value) -> bool:
    """Whether `root` may be an integer division by zero that is valid only for being empty.

    On narrower operands it would not be empty, and so would fail.
    """
    if not made_by(root, ops.Div, ops.Rem, ops.FloorDiv, ops.Mod) or is_float(root):
        return False
    has_elements = all(nonnegative(size - 1) for size in root.shape)
    return not has_elements and not (divisor.constant and divisor.array.all())


@simplification(
    Elementwise(
        *xs, either(one_of(Const, Broadcast, Reshape)(*ys), ops.Transpose(Broadcast(x, s))), *t
    )
)
def sink_broadcast(op: Op, root: Value) -> Value | Never | None:
    """f(broadcast(x), y) = broadcast(f(x, y)). A constant that repeats itself is a broadcast."""
    if not root.ranked:
        return _UNRANKED
    operands = root.operands
    narrow = tuple(map(_narrowest, operands))
    if narrow == operands:
        return _NOTHING_REPEATS
    if _may_divide_by_zero(root, narrow[-1]):
        return never("it may divide integers by zero, which only its being empty allows")
    return spread(op(*narrow), root)


@simplification(ops.Binary(x, y), ops.Select(x, y, t))
def align_ranks(op: Op, root: Value) -> Value | None:
    """f(x, y) = f(x, y with leading axes of size 1), so that axes line up. Scalars stay."""
    shape, operands = root.facts.shape, root.node.operands
    if shape is not None:
        for operand in operands:
            if 0 < len(operand.shape) < len(shape):
                return op(*ops.align_ranks(*operands))
    return None


@simplification(
    one_of(Const)(),
    examples=[example(lambda x: x + np.full((3, 400), -0.0, np.float32), [3, 1])],
)
def spell_fill(root: Value) -> Value | None:
    """A large constant with one value = a broadcast of that value."""
    shape = root.facts.dims
    if math.prod(shape) <= FOLD_LIMIT or root.splat is None:
        return None
    return ops.broadcast(const(root.splat), shape)


@simplification(Broadcast(x, s))
def trim_broadcast(root: Value, x: Value, s: Value) -> Value | Never:
    """A broadcast that repeats nothing = a reshape; and its operand is as narrow as it can be."""
    if made_by(s, ops.Shape) and s.operands[0] is x:
        return x
    if x.ranked and root.ranked and with_leading_units(x.shape, root.rank) == root.shape:
        return Reshape(x, s)
    if made_by(x, Broadcast):
        return Broadcast(x.operands[0], s)
    if made_by(x, Reshape):
        source = x.operands[0]
        if source.ranked and x.ranked and with_leading_units(source.shape, x.rank) == x.shape:
            return Broadcast(source, s)
        return never("the reshape before it does more than add leading unit axes")
    if x.constant and (source := _narrowest(x)) is not x:
        return Broadcast(source, s)
    return never("it repeats something, and its operand is as narrow as it can be")


@simplification(Tile(x, t))
def broadcast_tile(x: Value, t: Value) -> Value | Never:
    """A tiling of unit axes alone = a broadcast."""
    if not holds_sizes(t):
        return _NOT_SIZES
    if any(size != 1 and count != 1 for size, count in zip(x.shape, elements(t), strict=True)):
        return never("it repeats an axis that is not a unit axis")
    counts = ops.entries(t)
    return ops.broadcast(
        x, [counts[k] if n == 1 else ops.size(x, k) for k, n in enumerate(x.shape)]
    )


@simplification(Tile(Tile(x, s), t))
def merge_tiles(x: Value, s: Value, t: Value) -> Value:
    """tile(tile(x, s), t) = tile(x, s * t)."""
    return Tile(x, s * t)


_SPREAD = named(y, Broadcast(x, s))


def _aligned(x: Value, y: Value) -> Value:
    """`x` with leading unit axes, up to the rank of `y`."""
    return ops.expand_dims(x, range(y.rank - x.rank))


@simplification(ops.Transpose(_SPREAD), ops.Reverse(_SPREAD))
def move_before_broadcast(op: Op, x: Value, y: Value, s: Value) -> Value | Never:
    """reverse(broadcast(x)) = broadcast(reverse(x)); so too a transpose that only reshapes x."""
    if not holds_sizes(s) or not x.ranked:
        return never("the shape of the broadcast or the rank of x is not known")
    order = op.perm if isinstance(op, ops.Transpose) else range(y.rank)
    if not keeps_order(with_leading_units(x.shape, y.rank), order):
        return never("the transpose would reorder the elements of x")
    return ops.broadcast(op(_aligned(x, y)) if x.rank else x, [ops.size(y, k) for k in order])


@simplification(Reshape(_SPREAD, t))
def reshape_before_broadcast(root: Value, x: Value, y: Value, s: Value, t: Value) -> Value | Never:
    """reshape(broadcast(x)) = broadcast(reshape(x)), if the axes that x varies on stay whole."""
    if not x.ranked:
        return _UNRANKED
    if x.rank == 0:
        return Broadcast(x, t)
    if not (holds_sizes(s) and holds_sizes(t)):
        return _NOT_SIZES
    varying = wide_axes(x.shape)
    places = same_axes(root.shape, y.shape, [axis + y.rank - x.rank for axis in varying])
    if places is None:
        return never("the reshape splits or joins an axis that x varies on")
    sizes = {place: ops.size(x, axis) for place, axis in zip(places, varying, strict=True)}
    return Broadcast(ops.reshape(x, [sizes.get(axis, 1) for axis in range(root.rank)]), t)


@simplification(Broadcast(named(p, Reshape(_SPREAD, ys)), t))
def merge_repeats(root: Value, x: Value, y: Value, p: Value, s: Value, t: Value) -> Value | Never:
    """broadcast(reshape(broadcast(x))) = reshape(broadcast(x)), as when each axis is upsampled.

    Here y = broadcast(x, s), p = reshape(y) and root = broadcast(p, t). Each unit axis of p that
    the root repeats becomes one more axis of the first broadcast.
    """
    if not (x.ranked and p.ranked and holds_sizes(s) and holds_sizes(t)) or p.rank != root.rank:
        return never("a shape is not known, or the second broadcast adds axes")
    runs = groups(y.shape, p.shape)  # Pairs: some axes of y, and the axes of p that they become.
    repeated = [k for k in range(p.rank) if p.shape[k] != root.shape[k]]
    if not runs or not repeated or any(p.shape[k] != 1 for k in repeated):
        return never("the second broadcast is not proved to repeat just unit axes of the reshape")
    if any(of_p[0] < k < of_p[-1] for _, of_p in runs for k in repeated):
        return never("a repeated axis lies within a run of axes that the reshape splits or joins")
    narrow, wide, counts = ops.sizes(_aligned(x, y)), ops.sizes(y), ops.entries(t)
    for k in reversed(repeated):  # From the back, so that the places before stay right.
        # The new axis goes ahead of the first run that follows axis k, or else last.
        place = next((of_y[0] for of_y, of_p in runs if of_p[0] > k), y.rank)
        narrow.insert(place, 1)
        wide.insert(place, counts[k])
    return Reshape(ops.broadcast(ops.reshape(x, narrow), wide), t)


@simplification(ops.Slice(_SPREAD, *xs))
def slice_before_broadcast(
    op: ops.Slice, root: Value, x: Value, y: Value, s: Value
) -> Value | Never:
    """slice(broadcast(x)) = broadcast(slice(x)), or just a smaller broadcast of x."""
    _, start, stop = root.operands
    if not x.ranked or not all(map(holds_sizes, (s, start, stop))):
        return never("the rank of x, the shape or a bound is not known")
    axis, shape = op.axis - y.rank + x.rank, ops.sizes(y)
    if axis >= 0 and x.shape[axis] != 1:
        if x.shape[axis] != y.shape[op.axis]:
            return never("x is not proved to have the full size along the axis")
        x = ops.Slice(x, start, stop, axis=axis, step=op.step)
    shape[op.axis] = (stop - start + (op.step - 1)) // op.step
    return ops.broadcast(x, shape)


@simplification(ops.Pad(Broadcast(x, s), p, t, x))
def pad_fill(root: Value, x: Value, s: Value) -> Value | None:
    """A fill that is padded with its own value = a larger fill."""
    _, before, after, _ = root.operands
    return Broadcast(x, s + before + after)


@simplification(x * 0)
def multiply_integer_by_zero(root: Value, x: Value) -> Value | None:
    """x * 0 = 0, for integers only: a float may be infinite or NaN."""
    if x.dtype in FLOATS:
        return None
    return spread(const(0, x.dtype), root)
