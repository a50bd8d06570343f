"""Ops that take or give indices. An index is never negative and never past its axis."""

from __future__ import annotations

from typing import Literal

import numpy as np

from ..errors import require
from ..ir import Array, CanonicalOp, Draw, Facts, Op, Unknown
from ..ir.dtype import BOOL, DTYPES, INDICES, INT64, NUMBERS
from ._checks import check_axes, counted, one_dtype, one_size, replaced
from ._shapes import moved


def _check_range(indices: Array, sizes: int | tuple[int, ...]) -> None:
    require(((indices >= 0) & (indices < sizes)).all(), f"an index is out of range for {sizes}")


def _depth(x: Facts, indices: Facts) -> int:
    """How many axes of `x` each row of `indices` addresses."""
    require(indices.dtype == INT64 and indices.rank, "indices must be int64 rows")
    depth = indices.dims[-1]
    if not isinstance(depth, int):
        raise Unknown("size")
    require(1 <= depth <= x.rank, f"a row of {depth} indices does not fit")
    return depth


def _draw_rows(draw: Draw, sizes: tuple[int, ...], count: int) -> list[list[int]]:
    return [[draw.integer(0, size - 1) for size in sizes] for _ in range(count)]


class Gather(CanonicalOp):
    """The slices of x at `indices` along `axis`, which the axes of `indices` replace."""

    axis: int

    def infer(self, x: Facts, indices: Facts) -> Facts:
        one_dtype([indices], INDICES)
        check_axes(x.rank, self.axis)
        shape = None if indices.shape is None else replaced(x.dims, self.axis, *indices.shape)
        return moved(self, shape, [x], indices)

    def evaluate(self, x: Array, indices: Array) -> Array:
        _check_range(indices, x.shape[self.axis])
        return np.asarray(x[(slice(None),) * self.axis + (indices,)], x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(min_rank=1, max_rank=4)
        axis = draw.axis(x.ndim)
        size = x.shape[axis]
        draw.operand(INDICES, None if size else [0], max_rank=2, within=(0, max(size - 1, 0)))
        return cls(axis=axis)


class GatherNd(CanonicalOp):
    """The slices of x that the rows of `indices` address, each by its leading axes."""

    def infer(self, x: Facts, indices: Facts) -> Facts:
        depth = _depth(x, indices)
        return Facts(x.dtype, indices.dims[:-1] + x.dims[depth:])

    def evaluate(self, x: Array, indices: Array) -> Array:
        _check_range(indices, x.shape[: indices.shape[-1]])
        return np.asarray(x[tuple(np.moveaxis(indices, -1, 0))])

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(min_rank=1, max_rank=4, min_size=1)
        depth, leading = draw.integer(1, x.ndim), draw.shape(0, 2)
        rows = _draw_rows(draw, x.shape[:depth], int(np.prod(leading)))
        draw.parameter(np.reshape(rows, (*leading, depth)))
        return cls()


class ScatterNd(CanonicalOp):
    """x with `updates` combined into the slices that the rows of `indices` address.

    Where rows repeat, "replace" keeps any one of their updates.
    """

    combine: Literal["replace", "add", "mul", "min", "max"] = "replace"
    exact = False
    _sums = True
    _rounds = "long values"

    def infer(self, x: Facts, indices: Facts, updates: Facts) -> Facts:
        expected = indices.dims[:-1] + x.dims[_depth(x, indices) :]
        require(len(expected) == updates.rank, f"the updates must have shape {list(expected)}")
        for pair in zip(expected, updates.dims, strict=True):
            one_size(*pair)
        dtypes = DTYPES if self.combine == "replace" else NUMBERS
        return Facts(one_dtype([x, updates], dtypes), x.shape)

    def evaluate(self, x: Array, indices: Array, updates: Array) -> Array:
        _check_range(indices, x.shape[: indices.shape[-1]])
        expected = indices.shape[:-1] + x.shape[indices.shape[-1] :]
        require(updates.shape == expected, f"the updates must have shape {list(expected)}")
        result, where = x.copy(), tuple(np.moveaxis(indices, -1, 0))
        if self.combine == "replace":
            result[where] = updates
        else:
            functions = {"add": np.add, "mul": np.multiply, "min": np.minimum, "max": np.maximum}
            functions[self.combine].at(result, where, updates)
        return result

    def undefined(self, x: Array, indices: Array, updates: Array) -> Array | None:
        if self.combine != "replace":
            return None
        # Where rows repeat, the first may win as well as the last.
        batch = tuple(range(indices.ndim - 1))
        last = self.evaluate(x, indices, updates)
        first = self.evaluate(x, np.flip(indices, batch), np.flip(updates, batch))
        return np.asarray((first != last) & ((first == first) | (last == last)))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        combine = draw.choice(["replace", "add", "mul", "min", "max"])
        dtypes = DTYPES if combine == "replace" else NUMBERS
        x = draw.operand(dtypes, min_rank=1, max_rank=4, min_size=1)
        depth = draw.integer(1, x.ndim)
        rows = list(map(tuple, _draw_rows(draw, x.shape[:depth], draw.size())))
        rows = list(dict.fromkeys(rows)) if combine == "replace" else rows
        draw.parameter(np.reshape(rows, (-1, depth)))
        draw.operand(x.dtype, (len(rows), *x.shape[depth:]))
        return cls(combine=combine)


class NonZero(CanonicalOp):
    """The index of each true element, a row for each, in row-major order."""

    def infer(self, x: Facts) -> Facts:
        require(x.dtype == BOOL and x.rank, "it takes bool with at least one axis")
        return Facts(INT64, [None, x.rank])

    def evaluate(self, x: Array) -> Array:
        return np.argwhere(x).astype(INT64)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(BOOL, min_rank=1)
        return cls()


class TopK(CanonicalOp):
    """The k largest along the last axis, in order, and their indices. Ties go to the first.

    NaN counts as the largest.
    """

    @property
    def result_count(self) -> int:
        return 2

    def infer(self, x: Facts, k: Facts) -> tuple[Facts, ...]:
        require(x.rank, "it needs an axis")
        shape = x.dims[:-1] + counted(k, 1)
        return Facts(one_dtype([x], NUMBERS), shape), Facts(INT64, shape)

    def evaluate(self, x: Array, k: Array) -> tuple[Array, Array]:
        size = x.shape[-1]
        require(0 <= k.item() <= size, f"k is {k.item()}, of {size}")
        order = size - 1 - np.argsort(x[..., ::-1], kind="stable")[..., ::-1][..., : k.item()]
        return np.take_along_axis(x, order, -1), order.astype(INT64)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter([draw.integer(0, draw.operand(NUMBERS, min_rank=1).shape[-1])])
        return cls()
