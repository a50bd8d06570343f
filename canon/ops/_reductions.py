"""Reductions and scans. A reduction always keeps its axes, with size 1."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from .. import symbolic
from ..errors import require
from ..ir import Array, CanonicalOp, Draw, DType, Facts, Op
from ..ir.dtype import BOOL, DTYPES, FLOATS, INT64, NUMBERS, accumulator, limits
from ..ir.facts import tracks_elements
from ._checks import check_axes, check_sorted, one_dtype, replaced


class Reduction(CanonicalOp, abstract=True):
    """The family of reductions over `axes`, which ascend."""

    axes: tuple[int, ...]
    dtypes: ClassVar[tuple[DType, ...]] = NUMBERS
    _symbolic: ClassVar[Callable[..., Any] | None] = None

    def infer(self, x: Facts) -> Facts:
        check_sorted(self.axes)
        check_axes(x.rank, *self.axes)
        shape = tuple(1 if axis in self.axes else size for axis, size in enumerate(x.dims))
        function, elements = type(self)._symbolic, None
        if function and x.elements and None not in x.elements and tracks_elements(x.dtype, shape):
            groups = np.moveaxis(x.items, self.axes, range(-len(self.axes), 0))
            elements = list(map(function, groups.reshape(math.prod(shape), -1).tolist()))
        return Facts(one_dtype([x], self.dtypes), shape, elements)

    def evaluate(self, x: Array) -> Array:
        return np.asarray(self._reduce(x), x.dtype)

    def _reduce(self, x: Array) -> Any:
        raise NotImplementedError

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        rank = draw.operand(cls.dtypes, min_rank=1).ndim
        return cls(axes=sorted(draw.axes(rank)) or [rank - 1])


class ReduceSum(Reduction):
    """The sum; 0 over nothing."""

    _symbolic = sum
    exact = False
    _sums = True
    _rounds = "long values"

    def _reduce(self, x: Array) -> Any:
        return x.sum(self.axes, accumulator(x.dtype), keepdims=True)


class ReduceProd(Reduction):
    """The product; 1 over nothing."""

    _symbolic = math.prod
    exact = False
    _sums = True
    _rounds = "long values"

    def _reduce(self, x: Array) -> Any:
        return x.prod(self.axes, accumulator(x.dtype), keepdims=True)


class ReduceMean(Reduction):
    """The mean; NaN over nothing."""

    dtypes = FLOATS
    exact = False
    _sums = True
    _rounds = "long values"

    def _reduce(self, x: Array) -> Any:
        count = math.prod(x.shape[axis] for axis in self.axes)
        return x.sum(self.axes, accumulator(x.dtype), keepdims=True) / count


class ReduceMax(Reduction):
    """The largest, or for bool whether any is true. NaN wins; over nothing it is the lowest."""

    dtypes = DTYPES
    _symbolic = staticmethod(lambda group: symbolic.maximum(*group))
    _either_zero = True

    def _reduce(self, x: Array) -> Any:
        return x.max(self.axes, keepdims=True, initial=limits(x.dtype)[0])


class ReduceMin(Reduction):
    """The smallest, or for bool whether all are true. NaN wins; over nothing it is the highest."""

    dtypes = DTYPES
    _symbolic = staticmethod(lambda group: symbolic.minimum(*group))
    _either_zero = True

    def _reduce(self, x: Array) -> Any:
        return x.min(self.axes, keepdims=True, initial=limits(x.dtype)[1])


class _ArgExtreme(CanonicalOp):
    axis: int
    _numpy: ClassVar[Callable[..., Any]]
    _worst: ClassVar[float]

    def infer(self, x: Facts) -> Facts:
        check_axes(x.rank, self.axis)
        require(x.dtype != BOOL and x.dims[self.axis] != 0, "it needs numbers to choose from")
        return Facts(INT64, replaced(x.dims, self.axis, 1))

    def evaluate(self, x: Array) -> Array:
        if x.dtype in FLOATS:
            x = np.where(np.isnan(x), self._worst, x)
        return np.asarray(type(self)._numpy(x, self.axis, keepdims=True), INT64)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        return cls(axis=draw.axis(draw.operand(NUMBERS, min_rank=1, min_size=1).ndim))


class ArgMax(_ArgExtreme):
    """The index of the first largest element along `axis`. NaN counts as -inf."""

    _numpy = np.argmax
    _worst = -math.inf


class ArgMin(_ArgExtreme):
    """The index of the first smallest element along `axis`. NaN counts as inf."""

    _numpy = np.argmin
    _worst = math.inf


class _Scan(CanonicalOp):
    axis: int
    exclusive: bool = False
    reverse: bool = False
    _numpy: ClassVar[np.ufunc]
    exact = False
    _sums = True
    _rounds = "long values"

    def infer(self, x: Facts) -> Facts:
        check_axes(x.rank, self.axis)
        return Facts(one_dtype([x], NUMBERS), x.shape)

    def evaluate(self, x: Array) -> Array:
        direction = -1 if self.reverse else 1
        rows = np.moveaxis(x, self.axis, 0)[::direction]
        totals = self._numpy.accumulate(rows, 0, accumulator(x.dtype))
        if self.exclusive:
            totals = np.roll(totals, 1, 0)
            totals[:1] = self._numpy.identity
        return np.moveaxis(totals[::direction], 0, self.axis).astype(x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        axis = draw.axis(draw.operand(NUMBERS, min_rank=1).ndim)
        return cls(axis=axis, exclusive=draw.boolean(), reverse=draw.boolean())


class CumSum(_Scan):
    """Running sums along `axis`: from the end if `reverse`, each without its own if `exclusive`."""

    _numpy = np.add


class CumProd(_Scan):
    """Running products, with the attributes of CumSum."""

    _numpy = np.multiply
