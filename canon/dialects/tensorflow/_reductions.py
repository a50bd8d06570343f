"""TensorFlow's reductions and scans. Their axes are operands."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import (
    BOOLS,
    DTYPES,
    FLOATS,
    INDICES,
    INT64,
    NUMBERS,
    accumulator,
    limits,
)
from ._base import TensorFlowOp


def widened(x: Array) -> Array:
    """`x` in the dtype in which its elements are added up."""
    return x.astype(accumulator(x.dtype), copy=False)


class _Reduction(TensorFlowOp):
    keep_dims: bool = False
    _dtypes: ClassVar[tuple[DType, ...]] = NUMBERS

    def evaluate(self, x: Array, axes: Array) -> Array:
        listed = axes.ravel().tolist()
        require(all(-x.ndim <= a < x.ndim for a in listed), f"{x.shape} lacks an axis of {listed}")
        chosen = tuple(sorted({axis % x.ndim for axis in listed}))
        result = np.asarray(self._reduce(x, chosen)).astype(x.dtype)
        return np.expand_dims(result, chosen) if self.keep_dims else result

    def _reduce(self, x: Array, axes: tuple[int, ...]) -> object:
        raise NotImplementedError

    @classmethod
    def _draw_data(cls, draw: Draw) -> Array:
        return draw.operand(cls._dtypes)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        axes = draw.axes(cls._draw_data(draw).ndim, negative=True)
        scalar = len(axes) == 1 and draw.boolean()
        draw.parameter(axes[0] if scalar else axes, draw.choice(INDICES))
        return cls(keep_dims=draw.boolean())


class Sum(_Reduction):
    """The sum."""

    def _reduce(self, x: Array, axes: tuple[int, ...]) -> object:
        return np.sum(widened(x), axes) if axes else x


class Prod(_Reduction):
    """The product."""

    def _reduce(self, x: Array, axes: tuple[int, ...]) -> object:
        return np.prod(widened(x), axes)


class Mean(_Reduction):
    """The mean. That of integers is summed in 64 bits and truncated, and is 0 over nothing."""

    def _reduce(self, x: Array, axes: tuple[int, ...]) -> object:
        total, count = np.sum(widened(x), axes), math.prod(x.shape[axis] for axis in axes)
        if x.dtype in FLOATS:
            return total / count if axes else x
        quotient, remainder = np.divmod(total, count or 1)
        return quotient + ((total < 0) & (remainder != 0))


class Max(_Reduction):
    """The largest. NaN wins, and over nothing it is the lowest value."""

    def _reduce(self, x: Array, axes: tuple[int, ...]) -> object:
        return np.maximum.reduce(x, axes, initial=limits(x.dtype)[0])


class Min(_Reduction):
    """The smallest. NaN wins, and over nothing it is the highest value."""

    def _reduce(self, x: Array, axes: tuple[int, ...]) -> object:
        return np.minimum.reduce(x, axes, initial=limits(x.dtype)[1])


class All(_Reduction):
    """Whether all are true."""

    _dtypes = BOOLS

    def _reduce(self, x: Array, axes: tuple[int, ...]) -> object:
        return np.all(x, axes)


class Any(_Reduction):
    """Whether any is true."""

    _dtypes = BOOLS

    def _reduce(self, x: Array, axes: tuple[int, ...]) -> object:
        return np.any(x, axes)


class EuclideanNorm(_Reduction):
    """The square root of the sum of squares, rounded down for integers."""

    def _reduce(self, x: Array, axes: tuple[int, ...]) -> object:
        total = np.sum(widened(np.square(x)), axes).astype(x.dtype)
        return np.sqrt(total, dtype=np.float64)

    @classmethod
    def _draw_data(cls, draw: Draw) -> Array:
        dtype = draw.choice(NUMBERS)
        if dtype.kind != "i":
            return draw.operand(dtype)
        # The root of a sum that has wrapped round below 0 is undefined.
        shape = draw.shape()
        bound = math.isqrt(limits(dtype)[1] // max(math.prod(shape), 1))
        return draw.operand(dtype, shape, within=(-bound, bound))


class L2Loss(TensorFlowOp):
    """Half the sum of all squares."""

    def evaluate(self, x: Array) -> Array:
        return np.asarray(np.sum(widened(np.square(x) / 2)), x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOATS)
        return cls()


class _ArgExtreme(TensorFlowOp):
    output_type: DType = INT64
    _better: ClassVar[np.ufunc]

    def evaluate(self, x: Array, axis: Array) -> Array:
        rows = np.moveaxis(x, axis.item(), -1)
        require(rows.shape[-1], "the axis is empty")
        worst = limits(x.dtype)[self._better is np.fmin]
        best = self._better.reduce(rows, -1, keepdims=True, initial=worst)
        return np.asarray(np.argmax((rows == best) & (best != worst), -1), self.output_type)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape = list(draw.shape(1, 5))
        axis = draw.axis(len(shape), negative=True)
        shape[axis] = draw.size(1)
        draw.operand(DTYPES, shape)
        draw.parameter(axis, draw.choice(INDICES))
        return cls(output_type=draw.choice(INDICES[::-1]))


class ArgMax(_ArgExtreme):
    """The index of the first largest element. NaN counts as -inf."""

    _better = np.fmax


class ArgMin(_ArgExtreme):
    """The index of the first smallest element. NaN counts as inf."""

    _better = np.fmin


class _Scan(TensorFlowOp):
    exclusive: bool = False
    reverse: bool = False
    _step: ClassVar[np.ufunc]

    def evaluate(self, x: Array, axis: Array) -> Array:
        rows = np.moveaxis(widened(x), axis.item(), 0)
        rows = rows[::-1] if self.reverse else rows
        if self.exclusive:
            rows = np.concatenate([np.full_like(rows[:1], self._step.identity), rows[:-1]])
        rows = self._step.accumulate(rows).astype(x.dtype)
        return np.moveaxis(rows[::-1] if self.reverse else rows, 0, axis.item())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        rank = draw.operand(NUMBERS, min_rank=1).ndim
        draw.parameter(draw.axis(rank, negative=True), draw.choice(INDICES))
        return cls(exclusive=draw.boolean(), reverse=draw.boolean())


class Cumsum(_Scan):
    """Running sums: from the end if `reverse`, each without its own element if `exclusive`."""

    _step = np.add


class Cumprod(_Scan):
    """Running products, with the attributes of Cumsum."""

    _step = np.multiply
