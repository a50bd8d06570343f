"""TensorFlow's ops that cut tensors apart and join them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import INDICES, INT32
from ._base import TensorFlowOp


class StridedSlice(TensorFlowOp):
    """Python's x[...]. Bit i of each mask says what entry i of begin, end and strides means."""

    begin_mask: int = 0
    end_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    shrink_axis_mask: int = 0

    def evaluate(self, x: Array, begin: Array, end: Array, strides: Array) -> Array:
        index: list[Any] = []
        entries = zip(begin.tolist(), end.tolist(), strides.tolist(), strict=True)
        for place, (start, stop, step) in enumerate(entries):
            bit = 2**place
            if self.ellipsis_mask & bit:
                index.append(...)
            elif self.new_axis_mask & bit:
                index.append(np.newaxis)
            elif self.shrink_axis_mask & bit:
                index.append(start)
            else:
                start = None if self.begin_mask & bit else start
                index.append(slice(start, None if self.end_mask & bit else stop, step))
        return np.asarray(x[tuple(index)])

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x, dtype = draw.operand(), draw.choice(INDICES)
        # Each entry is a kind and the size of the axis that it addresses.
        entries = [
            (draw.choice(["range", "range", "shrink"]) if n else "range", n) for n in x.shape
        ]
        if draw.boolean():
            first = draw.integer(0, x.ndim)
            entries[first : draw.integer(first, x.ndim)] = [("ellipsis", 0)]
        else:
            del entries[x.ndim - draw.integer(0, x.ndim) :]
        for _ in range(draw.integer(0, min(2, 5 - x.ndim))):
            entries.insert(draw.integer(0, len(entries)), ("new_axis", 0))
        masks = dict.fromkeys(["begin", "end", "ellipsis", "new_axis", "shrink_axis"], 0)
        rows: list[tuple[int, ...]] = []
        for place, (kind, size) in enumerate(entries):
            # A bit that a stronger one overrides may be set or not.
            weaker = {"ellipsis": ["new_axis", "shrink_axis"], "new_axis": ["shrink_axis"]}
            for name in masks:
                free = name in ("begin", "end", *weaker.get(kind, ()))
                masks[name] |= (name.startswith(kind) or (free and draw.boolean())) << place
            if kind == "shrink":
                index = draw.axis(size, negative=True)
                rows.append((index, index + 1, 1))
            else:
                ends = [_draw_bound(draw, size, dtype) for _ in range(2)]
                rows.append((*ends, draw.choice([1, 1, -1, 2, -2, 3])))
        if draw.integer(0, 3) == 3:  # A bit past the last entry means nothing.
            masks[draw.choice([name for name in masks if name != "ellipsis"])] |= 1 << len(entries)
        for column in np.array(rows, dtype).reshape(-1, 3).T:
            draw.parameter(column, dtype)
        return cls(**{f"{name}_mask": bits for name, bits in masks.items()})


def _draw_bound(draw: Draw, size: int, dtype: DType) -> int:
    inside = draw.axis(size + 2, negative=True)
    return draw.choice([inside] * 6 + [np.iinfo(dtype).max, np.iinfo(dtype).min])


class Slice(TensorFlowOp):
    """`size` elements from `begin` on each axis. A size of -1 means all the rest."""

    def evaluate(self, x: Array, begin: Array, size: Array) -> Array:
        stops = np.where(size == -1, x.shape, begin + size)
        require(((begin >= 0) & (begin <= stops) & (stops <= x.shape)).all(), "it is out of range")
        return np.asarray(x[tuple(map(slice, begin.tolist(), stops.tolist()))])

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x, dtype = draw.operand(), draw.choice(INDICES)
        begin = draw.parameter([draw.integer(0, size) for size in x.shape], dtype)
        left = [size - int(start) for size, start in zip(x.shape, begin, strict=True)]
        draw.parameter([draw.choice([-1, n - draw.integer(0, n)]) for n in left], dtype)
        return cls()


def _draw_parts(draw: Draw, places: range) -> int:
    """Operands at `places` that can be joined, and the axis along which."""
    first = draw.operand(min_rank=1, at=places[0])
    axis = draw.axis(first.ndim, negative=True)
    shape: list[int | None] = list(first.shape)
    shape[axis] = None
    for place in places[1:]:
        draw.operand(first.dtype, shape, at=place)
    return axis


class Concat(TensorFlowOp):
    """The values joined along the axis that precedes them."""

    def evaluate(self, concat_dim: Array, *values: Array) -> Array:
        return np.concatenate(values, concat_dim.item())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter(_draw_parts(draw, range(1, draw.arity(3, 4))), INT32, at=0)
        return cls()


class ConcatV2(TensorFlowOp):
    """The values joined along the axis that follows them."""

    def evaluate(self, *values_and_axis: Array) -> Array:
        return np.concatenate(values_and_axis[:-1], values_and_axis[-1].item())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        last = draw.arity(3, 4) - 1
        draw.parameter(_draw_parts(draw, range(last)), draw.choice(INDICES), at=last)
        return cls()


class Pack(TensorFlowOp):
    """The values stacked along a new axis."""

    axis: int = 0

    def evaluate(self, *values: Array) -> Array:
        return np.stack(values, self.axis)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        count = draw.arity(1, 3)
        first = draw.operand(max_rank=4)
        for _ in range(count - 1):
            draw.operand(first.dtype, first.shape)
        return cls(axis=draw.axis(first.ndim + 1, negative=True))


class Unpack(TensorFlowOp):
    """The `num` slices of x along an axis, each without that axis."""

    num: int
    axis: int = 0

    @property
    def result_count(self) -> int:
        return self.num

    def evaluate(self, x: Array) -> tuple[Array, ...]:
        require(x.shape[self.axis] == self.num, f"the axis does not have size {self.num}")
        return tuple(np.moveaxis(x, self.axis, 0))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        num = draw.size(1)
        return cls(num=num, axis=_draw_with_axis(draw, num, at=0))


def _draw_with_axis(draw: Draw, size: int, at: int) -> int:
    """An operand that has an axis of `size`, and that axis."""
    shape: list[int | None] = [None] * draw.integer(1, 4)
    axis = draw.axis(len(shape), negative=True)
    shape[axis] = size
    draw.operand(shape=shape, at=at)
    return axis


class _Split(TensorFlowOp):
    num_split: int

    @property
    def result_count(self) -> int:
        return self.num_split


class Split(_Split):
    """x in `num_split` equal parts along an axis."""

    def evaluate(self, split_dim: Array, x: Array) -> tuple[Array, ...]:
        return tuple(np.split(x, self.num_split, split_dim.item()))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        count = draw.integer(1, 3)
        draw.parameter(_draw_with_axis(draw, count * draw.choice([1, 2, 0]), at=1), INT32, at=0)
        return cls(num_split=count)


class SplitV(_Split):
    """x in parts of the sizes `size_splits` along an axis. One may be -1, for the rest."""

    def evaluate(self, x: Array, size_splits: Array, split_dim: Array) -> tuple[Array, ...]:
        size = x.shape[split_dim.item()]
        sizes = np.where(size_splits == -1, size - 1 - size_splits.sum(), size_splits)
        require(sizes.min() >= 0 and sizes.sum() == size, f"the parts do not add up to {size}")
        return tuple(np.split(x, np.cumsum(sizes)[:-1], split_dim.item()))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(min_rank=1)
        axis = draw.axis(x.ndim, negative=True)
        cuts = sorted(draw.integer(0, x.shape[axis]) for _ in range(draw.integer(0, 2)))
        sizes = np.diff([0, *cuts, x.shape[axis]])
        if draw.boolean():
            sizes[draw.axis(len(sizes))] = -1
        draw.parameter(sizes, draw.choice(INDICES))
        draw.parameter(axis, INT32)
        return cls(num_split=len(sizes))
