"""Ops that read sizes or move elements.

Sizes are operands, always int64 vectors, and axes are attributes, never negative.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..errors import require
from ..ir import Array, CanonicalOp, Draw, Facts, Op
from ..ir.dtype import INT64
from ..ir.facts import tracks_elements
from ._checks import check_axes, check_sorted, counted, one_dtype, one_size, replaced, sizes_in


def moved(op: Op, shape: Any, data: list[Facts], *parameters: Facts) -> Facts:
    """The facts of an op that only moves `data`: it can be run on their symbolic elements."""
    facts = Facts(data[0].dtype, shape)
    if not tracks_elements(facts.dtype, facts.shape) or not any(x.elements for x in data):
        return facts
    if not all(tracks_elements(x.dtype, x.shape) for x in (*data, *parameters)):
        return facts
    if not all(type(item) is int for p in parameters for item in p.items.flat):
        return facts
    result = op.evaluate(*(x.items for x in data), *(p.items.astype(INT64) for p in parameters))
    return Facts(facts.dtype, shape, np.asarray(result, object).flat)


class Shape(CanonicalOp):
    """All the sizes of x. In the canonical form x is unranked; otherwise there is Dim."""

    def infer(self, x: Facts) -> Facts:
        return Facts(INT64, [None if x.shape is None else x.rank], x.shape)

    def evaluate(self, x: Array) -> Array:
        return np.array(x.shape, INT64)


class Dim(CanonicalOp):
    """The size of x along one axis, as a vector of one element."""

    axis: int

    def infer(self, x: Facts) -> Facts:
        check_axes(x.rank, self.axis)
        return Facts(INT64, [1], [x.dims[self.axis]])

    def evaluate(self, x: Array) -> Array:
        return np.array([x.shape[self.axis]], INT64)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        return cls(axis=draw.axis(draw.operand(min_rank=1).ndim))


class Iota(CanonicalOp):
    """The int64 vector 0, 1, ..., count - 1."""

    def infer(self, count: Facts) -> Facts:
        (size,) = counted(count, 1)
        return Facts(INT64, [size], range(size) if isinstance(size, int) else None)

    def evaluate(self, count: Array) -> Array:
        require(count.item() >= 0, "the count is negative")
        return np.arange(count.item(), dtype=INT64)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter([draw.length()])
        return cls()


class Reshape(CanonicalOp):
    """The same elements in another shape. Every size is literal: there is no -1, and 0 is 0."""

    def infer(self, x: Facts, shape: Facts) -> Facts:
        result = Facts(x.dtype, sizes_in(shape))
        if x.static and result.static and math.prod(x.dims) != math.prod(result.dims):
            require(False, f"the elements do not fill {list(result.dims)}")
        return Facts(x.dtype, result.shape, x.elements)

    def evaluate(self, x: Array, shape: Array) -> Array:
        require((shape >= 0).all(), f"{shape.tolist()} has a negative size")
        return x.reshape(shape.tolist())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand()
        way = draw.choice(["ones", "any", "ones", "any", "reordered"])
        if way == "any":
            draw.parameter(draw.factors(x.size))
        elif way == "reordered":
            draw.parameter([x.shape[axis] for axis in draw.permutation(x.ndim)])
        else:
            # Most reshapes in real graphs only add and drop axes of size 1.
            sizes = [size for size in x.shape if size != 1 or draw.boolean()]
            for _ in range(draw.integer(0, min(2, max(0, 5 - len(sizes))))):
                sizes.insert(draw.integer(0, len(sizes)), 1)
            draw.parameter(sizes)
        return cls()


class Broadcast(CanonicalOp):
    """x repeated to exactly `shape`. Each size of x, from the last, is 1 or equals its target."""

    def infer(self, x: Facts, shape: Facts) -> Facts:
        sizes = sizes_in(shape)
        if sizes is not None and x.shape is not None:
            require(len(x.shape) <= len(sizes), "the target has fewer axes")
            for have, want in zip(x.shape[::-1], sizes[::-1], strict=False):
                one_size(want if have == 1 else have, want)
        return moved(self, sizes, [x], shape)

    def evaluate(self, x: Array, shape: Array) -> Array:
        return np.broadcast_to(x, shape.tolist())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand()
        leading = draw.shape(0, min(2, max(0, 5 - x.ndim)))
        draw.parameter([*leading, *(draw.length() if size == 1 else size for size in x.shape)])
        return cls()


class Transpose(CanonicalOp):
    """Axis i of the result is axis perm[i] of x."""

    perm: tuple[int, ...]

    def infer(self, x: Facts) -> Facts:
        require(sorted(self.perm) == list(range(x.rank)), f"{self.perm} does not permute its axes")
        return moved(self, [x.dims[axis] for axis in self.perm], [x])

    def evaluate(self, x: Array) -> Array:
        return x.transpose(self.perm)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        return cls(perm=draw.permutation(draw.operand().ndim))


class Reverse(CanonicalOp):
    """x backwards along `axes`."""

    axes: tuple[int, ...]

    def infer(self, x: Facts) -> Facts:
        check_sorted(self.axes)
        check_axes(x.rank, *self.axes)
        return moved(self, x.shape, [x])

    def evaluate(self, x: Array) -> Array:
        # A copy: on a backward view numpy takes other loops, whose tan rounds otherwise.
        return np.flip(x, self.axes).copy()

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        rank = draw.operand(min_rank=1).ndim
        return cls(axes=sorted(draw.axes(rank)) or [draw.axis(rank)])


class Concat(CanonicalOp):
    """The operands joined along `axis`."""

    axis: int

    def infer(self, *parts: Facts) -> Facts:
        one_dtype(parts)
        require(len({part.rank for part in parts}) == 1, "the ranks differ")
        check_axes(parts[0].rank, self.axis)
        columns = enumerate(zip(*(part.dims for part in parts), strict=True))
        shape = [sum(sizes) if axis == self.axis else one_size(*sizes) for axis, sizes in columns]
        return moved(self, shape, list(parts))

    def evaluate(self, first: Array, *others: Array) -> Array:
        return np.concatenate((first, *others), self.axis)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        count = draw.arity(1, 4)
        first = draw.operand(min_rank=1)
        axis = draw.axis(first.ndim)
        for _ in range(count - 1):
            draw.operand(first.dtype, replaced(first.shape, axis, None))
        return cls(axis=axis)


class Slice(CanonicalOp):
    """x[start:stop:step] along one axis, where 0 <= start <= stop <= size and step >= 1."""

    axis: int
    step: int = 1

    def infer(self, x: Facts, start: Facts, stop: Facts) -> Facts:
        check_axes(x.rank, self.axis)
        require(self.step >= 1, "the step must be positive")
        (low,), (high,) = counted(start, 1), counted(stop, 1)
        numbers = [n for n in (0, low, high, x.dims[self.axis]) if isinstance(n, int)]
        require(numbers == sorted(numbers), f"{low}:{high} is out of range")
        size = None if low is None or high is None else (high - low + self.step - 1) // self.step
        return moved(self, replaced(x.dims, self.axis, size), [x], start, stop)

    def evaluate(self, x: Array, start: Array, stop: Array) -> Array:
        low, high = start.item(), stop.item()
        require(0 <= low <= high <= x.shape[self.axis], f"{low}:{high} is out of range")
        return x[(slice(None),) * self.axis + (slice(low, high, self.step),)]

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(min_rank=1)
        axis = draw.axis(x.ndim)
        # Most slices take off little, or a slice of a slice would seldom have an element.
        size, most = x.shape[axis], draw.choice([1, 1, x.shape[axis]])
        start = draw.parameter([draw.integer(0, min(size, most))]).item()
        draw.parameter([size - draw.integer(0, min(size - start, most))])
        return cls(axis=axis, step=draw.choice([1, 1, 2, 3]))


class Pad(CanonicalOp):
    """x with `before` and `after` cells of the scalar `fill` on each axis. None is negative."""

    def infer(self, x: Facts, before: Facts, after: Facts, fill: Facts) -> Facts:
        require(fill.rank == 0, "the fill must be a scalar")
        sizes: list[Any] = list(
            zip(x.dims, counted(before, x.rank), counted(after, x.rank), strict=True)
        )
        require(not any(type(n) is int and n < 0 for s in sizes for n in s), "a pad is negative")
        return Facts(one_dtype([x, fill]), [None if None in s else sum(s) for s in sizes])

    def evaluate(self, x: Array, before: Array, after: Array, fill: Array) -> Array:
        require((before >= 0).all() and (after >= 0).all(), "a pad is negative")
        result = np.full((before + x.shape + after).astype(INT64), fill, x.dtype)
        result[tuple(slice(b, b + n) for b, n in zip(before, x.shape, strict=True))] = x
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(min_rank=1)
        # Real graphs often pad the spatial axes alone, or a single one.
        axes = draw.choice([range(x.ndim), range(2, x.ndim), [draw.axis(x.ndim)]])
        for _ in range(2):
            draw.parameter([draw.choice([1, 0, 2]) if k in axes else 0 for k in range(x.ndim)])
        draw.operand(x.dtype, ())
        return cls()


class Tile(CanonicalOp):
    """x repeated whole, `repeats` times along each axis."""

    def infer(self, x: Facts, repeats: Facts) -> Facts:
        pairs = zip(x.dims, counted(repeats, x.rank), strict=True)
        return moved(self, [None if n is None else size * n for size, n in pairs], [x], repeats)

    def evaluate(self, x: Array, repeats: Array) -> Array:
        return np.tile(x, repeats.tolist())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(min_rank=1, max_rank=4)
        draw.parameter([draw.choice([1, 2, 3, 0]) for _ in x.shape])
        return cls()
