"""TensorFlow's ops that pad, reverse or rotate axes, or trade blocks between them."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np

from ...errors import require
from ...ir import Array, Draw, Op
from ...ir.dtype import BOOL, INDICES
from ._base import TensorFlowOp


def _pad(x: Array, paddings: Array, **how: Any) -> Array:
    require(paddings.shape == (x.ndim, 2), "it needs two paddings for each axis")
    return np.asarray(np.pad(x, paddings, **how)) if x.ndim else x


def _draw_paddings(draw: Draw, limits: list[int]) -> None:
    widths = [[draw.integer(0, max(limit, 0)) for _ in range(2)] for limit in limits]
    draw.parameter(np.reshape(widths, (-1, 2)), draw.choice(INDICES))


class Pad(TensorFlowOp):
    """x with zeros before and after it on each axis."""

    def evaluate(self, x: Array, paddings: Array) -> Array:
        return _pad(x, paddings)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_paddings(draw, [2] * draw.operand(max_rank=4).ndim)
        return cls()


class PadV2(TensorFlowOp):
    """x with `constant_values` before and after it on each axis."""

    def evaluate(self, x: Array, paddings: Array, constant_values: Array) -> Array:
        return np.where(_pad(np.ones(x.shape, bool), paddings), _pad(x, paddings), constant_values)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(max_rank=4)
        _draw_paddings(draw, [2] * x.ndim)
        draw.operand(x.dtype, ())
        return cls()


class MirrorPad(TensorFlowOp):
    """x padded with its mirror image. SYMMETRIC repeats the edge, and REFLECT does not."""

    mode: Literal["REFLECT", "SYMMETRIC"]

    def evaluate(self, x: Array, paddings: Array) -> Array:
        room = np.maximum(np.subtract(x.shape, self.mode == "REFLECT"), 0)
        require((room >= paddings.T).all(), "a padding is wider than its mirror image")
        return _pad(x, paddings, mode=self.mode.lower())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        mode = draw.choice(["REFLECT", "SYMMETRIC"])
        # TensorFlow cannot reflect an empty axis, even by nothing.
        x = draw.operand(max_rank=4, min_size=int(mode == "REFLECT"))
        _draw_paddings(draw, [size - (mode == "REFLECT") for size in x.shape])
        return cls(mode=mode)


class Reverse(TensorFlowOp):
    """x backwards along each axis for which `dims` is true."""

    def evaluate(self, x: Array, dims: Array) -> Array:
        return np.asarray(np.flip(x, tuple(np.arange(x.ndim)[dims])))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter([draw.boolean() for _ in draw.operand().shape], BOOL)
        return cls()


class ReverseV2(TensorFlowOp):
    """x backwards along the listed axes."""

    def evaluate(self, x: Array, axis: Array) -> Array:
        return np.asarray(np.flip(x, tuple(axis.tolist())))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter(draw.axes(draw.operand().ndim, negative=True), draw.choice(INDICES))
        return cls()


class ReverseSequence(TensorFlowOp):
    """x with the first seq_lengths[b] steps of each sequence b reversed."""

    seq_dim: int
    batch_dim: int = 0

    def evaluate(self, x: Array, seq_lengths: Array) -> Array:
        result = x.copy()
        sequences = np.moveaxis(result, (self.batch_dim, self.seq_dim), (0, 1))
        for sequence, length in zip(sequences, seq_lengths, strict=True):
            require(0 <= length <= len(sequence), f"a length of {length} is out of range")
            sequence[:length] = sequence[:length][::-1].copy()
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(min_rank=2, max_rank=4)
        batch, steps = draw.permutation(x.ndim)[:2]
        draw.operand(INDICES, [x.shape[batch]], within=(0, x.shape[steps]))
        return cls(seq_dim=steps, batch_dim=batch)


class Roll(TensorFlowOp):
    """x rotated toward higher indices, by each shift along its axis."""

    def evaluate(self, x: Array, shift: Array, axis: Array) -> Array:
        for steps, along in zip(shift.ravel().tolist(), axis.ravel().tolist(), strict=True):
            x = np.roll(x, steps, along)
        return x

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        rank = draw.operand(min_rank=1, max_rank=4).ndim
        shape = draw.choice([(1,), (), (2,), (3,)])
        draw.operand(INDICES, shape, within=(-9, 9))
        axes = [draw.axis(rank, negative=True) for _ in range(math.prod(shape))]
        draw.parameter(np.reshape(axes, shape), draw.choice(INDICES))
        return cls()


def _phases(block: list[int]) -> list[tuple[slice, ...]]:
    """For each cell of a block, in row-major order, the index of that cell in every block."""
    cells = np.ndindex(*block)
    return [(slice(None), *map(slice, cell, [None] * len(block), block)) for cell in cells]


def _deal(x: Array, block: list[int], axis: int) -> Array:
    """The phases of `x`, joined along `axis`."""
    require(not np.remainder(x.shape[1 : len(block) + 1], block).any(), "the blocks do not fit")
    return np.concatenate([x[phase] for phase in _phases(block)], axis)


def _interleave(x: Array, block: list[int], axis: int) -> Array:
    """The inverse of `_deal`."""
    parts = np.split(x, math.prod(block), axis)
    shape = np.array(parts[0].shape)
    shape[1 : len(block) + 1] *= np.array(block, int)
    result = np.empty(shape, x.dtype)
    for phase, part in zip(_phases(block), parts, strict=True):
        result[phase] = part
    return result


class _Depth(TensorFlowOp):
    block_size: int
    data_format: Literal["NHWC", "NCHW"] = "NHWC"

    def _apply_to_images(self, move: Any, x: Array) -> Array:
        channels = self.data_format.index("C")
        moved: Array = move(np.moveaxis(x, channels, 3), [self.block_size] * 2, 3)
        return np.moveaxis(moved, 3, channels)

    @classmethod
    def _draw_images(cls, draw: Draw, grown: dict[str, int]) -> Op:
        block, layout = draw.integer(2, 3), draw.choice(["NHWC", "NCHW"])
        sizes = [draw.choice([1, 2, 1, 2, 0]) * block ** grown.get(axis, 0) for axis in layout]
        draw.operand(shape=sizes)
        return cls(block_size=block, data_format=layout)


class SpaceToDepth(_Depth):
    """Images with each square block of pixels made one pixel of more channels."""

    def evaluate(self, x: Array) -> Array:
        return self._apply_to_images(_deal, x)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        return cls._draw_images(draw, {"H": 1, "W": 1})


class DepthToSpace(_Depth):
    """The inverse of SpaceToDepth."""

    def evaluate(self, x: Array) -> Array:
        return self._apply_to_images(_interleave, x)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        return cls._draw_images(draw, {"C": 2})


def _to_batch(x: Array, block: list[int], paddings: Array) -> Array:
    others = [(0, 0)] * (x.ndim - len(block) - 1)
    return _deal(np.pad(x, [(0, 0), *paddings.tolist(), *others]), block, 0)


def _to_space(x: Array, block: list[int], crops: Array) -> Array:
    whole = _interleave(x, block, 0)
    ends = [(a, size - b) for (a, b), size in zip(crops.tolist(), whole.shape[1:], strict=False)]
    require(crops.min(initial=0) >= 0 and all(a <= b for a, b in ends), "a crop is out of range")
    return whole[(slice(None), *(slice(*pair) for pair in ends))]


def _draw_space(draw: Draw, block: list[int], rank: int, at: int) -> None:
    """An operand, and paddings that make it a whole number of blocks."""
    x = draw.operand(min_rank=rank, max_rank=rank)
    rows = []
    for size, step in zip(x.shape[1:], block, strict=False):
        before = draw.integer(0, 2)
        rows.append([before, -(size + before) % step + step * draw.integer(0, 1)])
    draw.parameter(rows, draw.choice(INDICES), at=at)


def _draw_batch(draw: Draw, block: list[int], rank: int, at: int) -> None:
    """An operand with a batch for each cell of a block, and crops for it."""
    x = draw.operand(shape=[math.prod(block) * draw.choice([1, 2, 0]), *[None] * (rank - 1)])
    rows = []
    for size, step in zip(x.shape[1:], block, strict=False):
        before = draw.integer(0, min(2, size * step))
        rows.append([before, draw.integer(0, min(2, size * step - before))])
    draw.parameter(rows, draw.choice(INDICES), at=at)


class SpaceToBatchND(TensorFlowOp):
    """x padded, with a batch for each cell of a block that holds that cell of every block."""

    def evaluate(self, x: Array, block_shape: Array, paddings: Array) -> Array:
        return _to_batch(x, block_shape.tolist(), paddings)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        block = [draw.integer(1, 3) for _ in range(draw.integer(1, 2))]
        _draw_space(draw, block, len(block) + draw.integer(1, 3), at=2)
        draw.parameter(block, draw.choice(INDICES), at=1)
        return cls()


class BatchToSpaceND(TensorFlowOp):
    """The inverse of SpaceToBatchND."""

    def evaluate(self, x: Array, block_shape: Array, crops: Array) -> Array:
        return _to_space(x, block_shape.tolist(), crops)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        block = [draw.integer(1, 3) for _ in range(draw.integer(1, 2))]
        _draw_batch(draw, block, len(block) + draw.integer(1, 3), at=2)
        draw.parameter(block, draw.choice(INDICES), at=1)
        return cls()


class SpaceToBatch(TensorFlowOp):
    """SpaceToBatchND on images, with a square block."""

    block_size: int

    def evaluate(self, x: Array, paddings: Array) -> Array:
        return _to_batch(x, [self.block_size] * 2, paddings)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        block = draw.integer(2, 3)
        _draw_space(draw, [block] * 2, 4, at=1)
        return cls(block_size=block)


class BatchToSpace(TensorFlowOp):
    """The inverse of SpaceToBatch."""

    block_size: int

    def evaluate(self, x: Array, crops: Array) -> Array:
        return _to_space(x, [self.block_size] * 2, crops)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        block = draw.integer(2, 3)
        _draw_batch(draw, [block] * 2, 4, at=1)
        return cls(block_size=block)
