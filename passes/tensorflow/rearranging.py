"""Lowers TensorFlow's ops that pad, reverse or rotate axes, or trade blocks between them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ..lowering.gathers import gather_in_batches
from ..lowering.sizes import (
    divided,
    iota,
    larger,
    listed,
    plus,
    product,
    ranked_by,
    size_vector,
    window,
)


def _widths(paddings: Value, count: int) -> tuple[list[Size], list[Size]]:
    """The widths before and after each of `count` axes."""
    widths = listed(paddings, 2 * count)
    if any(isinstance(width, int) and width < 0 for width in widths):
        raise CanonError("a padding or a crop is negative")
    return widths[::2], widths[1::2]


def _pad(x: Value, before: list[Size], after: list[Size], fill: Value) -> Value:
    if all(width == 0 for width in before + after):
        return x
    return ops.Pad(x, ops.vector(before), ops.vector(after), fill)


@rule(tf.Pad)
def lower_pad(x: Value, paddings: Value) -> Value:
    """Pad(x, paddings) = Pad(x, paddings[:, 0], paddings[:, 1], 0)."""
    x = ranked_by(x, paddings)
    return _pad(x, *_widths(paddings, x.rank), const(0, x.dtype))


@rule(tf.PadV2)
def lower_pad_v2(x: Value, paddings: Value, fill: Value) -> Value:
    """PadV2(x, paddings, fill) = Pad(x, paddings[:, 0], paddings[:, 1], fill)."""
    x = ranked_by(x, paddings)
    return _pad(x, *_widths(paddings, x.rank), ops.reshape(fill, []))


@rule(tf.MirrorPad)
def lower_mirror_pad(op: tf.MirrorPad, x: Value, paddings: Value) -> Value:
    """MirrorPad = a Gather on each padded axis, at indices that turn round at the edges."""
    x, repeat = ranked_by(x, paddings), int(op.mode == "SYMMETRIC")
    for axis, (before, after) in enumerate(zip(*_widths(paddings, x.rank), strict=True)):
        if before == after == 0:
            continue
        size = ops.size(x, axis)
        if any(type(n) is type(size) is int and n >= size + repeat for n in (before, after)):
            raise CanonError(f"a padding of axis {axis} is wider than its mirror image")
        # Places count from the first cell of x. They are mirrored at the start, then at the end.
        places = iota(size + (before + after)) - before
        places = ops.Max(places, -repeat - places)
        x = ops.Gather(x, ops.Min(places, 2 * size + (repeat - 2) - places), axis=axis)
    return x


def _reverse(x: Value, axes: Sequence[int]) -> Value:
    return ops.Reverse(x, axes=sorted(axes)) if axes else x


def _reverse_where(x: Value, flags: Sequence[Value]) -> Value:
    for axis, flag in enumerate(flags):
        x = ops.Select(ops.reshape(flag, []), _reverse(x, [axis]), x)
    return x


@rule(tf.ReverseV2)
def lower_reverse_v2(x: Value, axis: Value) -> Value:
    """ReverseV2(x, axes) = Reverse(x). With fed axes, each axis is reversed if it is among them."""
    rank = x.rank
    if axis.constant:
        return _reverse(x, [ops.positive_axis(number, rank) for number in axis.ints])
    axes = size_vector(axis) % max(rank, 1)
    return _reverse_where(x, [ops.ReduceMax(ops.Equal(axes, k), axes=[0]) for k in range(rank)])


@rule(tf.Reverse)
def lower_reverse(x: Value, dims: Value) -> Value:
    """Reverse(x, dims) = x reversed on the axes that are marked."""
    x = ranked_by(x, dims)
    flags = listed(dims, x.rank)
    if dims.constant:
        return _reverse(x, [axis for axis, flag in enumerate(flags) if flag])
    return _reverse_where(x, [ops.cast(ops.vector([flag]), np.bool_) for flag in flags])


@rule(tf.ReverseSequence)
def lower_reverse_sequence(op: tf.ReverseSequence, x: Value, seq_lengths: Value) -> Value:
    """ReverseSequence = for each sequence, a Gather of its steps in their new order."""
    axes = [ops.positive_axis(axis, x.rank) for axis in (op.batch_dim, op.seq_dim)]
    perm = axes + [axis for axis in range(x.rank) if axis not in axes]
    lengths = ops.reshape(ops.cast(seq_lengths, np.int64), [ops.size(x, axes[0]), 1])
    steps = ops.expand_dims(iota(ops.size(x, axes[1])), [0])
    order = ops.Select(steps < lengths, lengths - 1 - steps, steps)
    result = gather_in_batches(ops.transpose(x, perm), order, 1, 1)
    return ops.transpose(result, [perm.index(axis) for axis in range(x.rank)])


@rule(tf.Roll)
def lower_roll(x: Value, shift: Value, axis: Value) -> Value:
    """Roll = a Gather on each axis that may move, at (Iota - its total shift) mod its size."""
    rank = x.rank
    for along in range(rank):
        size = ops.size(x, along)
        period = larger(size, 1)
        if axis.constant:
            pairs = zip(listed(shift, len(axis.ints)), axis.ints, strict=True)
            shifts = [steps for steps, k in pairs if ops.positive_axis(k, rank) == along]
            total: ops.Size = reduce(plus, [0, *(steps % period for steps in shifts)])
        else:
            here = ops.Equal(size_vector(axis) % rank, along)
            total = ops.ReduceSum(ops.Select(here, size_vector(shift) % period, 0), axes=[0])
        if total != 0:
            x = ops.Gather(x, (iota(size) - total) % period, axis=along)
    return x


def _shuffle(x: Value, sizes: dict[str, Size], before: str, after: str) -> Value:
    """Split the axes of `x` into the letters of `before`, and regroup those as in `after`."""
    split = ops.reshape(x, [sizes[letter] for letter in before])
    moved = ops.transpose(split, [before.index(letter) for letter in after.replace(" ", "")])
    return ops.reshape(moved, [product(sizes[letter] for letter in axis) for axis in after.split()])


# The axes of images, where y and x count within a block: in space, then in depth.
_LAYOUTS = {"NHWC": ("N Hy Wx C", "N H W yxC"), "NCHW": ("N C Hy Wx", "N yxC H W")}


@rule(tf.SpaceToDepth, tf.DepthToSpace)
def lower_space_and_depth(op: tf.SpaceToDepth, x: Value) -> Value:
    """SpaceToDepth and its inverse = Reshape, Transpose, Reshape."""
    space, depth = _LAYOUTS[op.data_format]
    before, after = (space, depth) if isinstance(op, tf.SpaceToDepth) else (depth, space)
    x = ops.with_rank(x, 4)
    sizes: dict[str, Size] = {"y": op.block_size, "x": op.block_size}
    for name, axis, size in zip(op.data_format, before.split(), ops.sizes(x), strict=True):
        sizes[name] = divided(size, op.block_size ** (len(axis) - 1))
    return _shuffle(x, sizes, before.replace(" ", ""), after)


def _to_batch(x: Value, block: list[Size], paddings: Value) -> Value:
    count, others = len(block), [0] * (x.rank - len(block) - 1)
    before, after = _widths(paddings, count)
    x = _pad(x, [0, *before, *others], [0, *after, *others], const(0, x.dtype))
    batch, *sizes = ops.sizes(x)
    blocks = [divided(size, step) for size, step in zip(sizes, block, strict=False)]
    pairs = [size for pair in zip(blocks, block, strict=True) for size in pair]
    split = ops.reshape(x, [batch, *pairs, *sizes[count:]])
    end = 2 * count + 1
    moved = ops.transpose(split, [*range(2, end, 2), 0, *range(1, end, 2), *range(end, split.rank)])
    return ops.reshape(moved, [product([batch, *block]), *blocks, *sizes[count:]])


def _to_space(x: Value, block: list[Size], crops: Value) -> Value:
    count = len(block)
    if x.rank <= count:
        raise CanonError(f"{x.facts} has too few axes for the block")
    batches, *sizes = ops.sizes(x)
    batch = divided(batches, product(block))
    split = ops.reshape(x, [*block, batch, *sizes])
    pairs = [axis for k in range(count) for axis in (count + 1 + k, k)]
    moved = ops.transpose(split, [count, *pairs, *range(2 * count + 1, split.rank)])
    grown = [product(pair) for pair in zip(sizes, block, strict=False)]
    x = ops.reshape(moved, [batch, *grown, *sizes[count:]])
    for axis, (before, after) in enumerate(zip(*_widths(crops, count), strict=True), 1):
        if not before == after == 0:
            x = window(x, axis, before, grown[axis - 1] - (before + after))
    return x


def _block(block_shape: Value, widths: Value) -> list[Size]:
    count = (widths if widths.facts.static else block_shape).static_size(0)
    return listed(block_shape, count)


@rule(tf.SpaceToBatchND)
def lower_space_to_batch_nd(x: Value, block_shape: Value, paddings: Value) -> Value:
    """SpaceToBatchND = Pad, Reshape, Transpose, Reshape."""
    return _to_batch(x, _block(block_shape, paddings), paddings)


@rule(tf.BatchToSpaceND)
def lower_batch_to_space_nd(x: Value, block_shape: Value, crops: Value) -> Value:
    """BatchToSpaceND = Reshape, Transpose, Reshape, and a Slice for each crop."""
    return _to_space(x, _block(block_shape, crops), crops)


@rule(tf.SpaceToBatch, tf.BatchToSpace)
def lower_space_and_batch(op: tf.SpaceToBatch, x: Value, widths: Value) -> Value:
    """SpaceToBatch and its inverse = their ND forms, with a square block."""
    move = _to_batch if isinstance(op, tf.SpaceToBatch) else _to_space
    return move(ops.with_rank(x, 4), [op.block_size] * 2, widths)
