"""TensorFlow's ops that look for values among others."""

from __future__ import annotations

import bisect
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import DTYPES, FLOAT32, FLOAT64, INDICES, INT32, NUMBERS
from ._base import TensorFlowOp


class _Bound(TensorFlowOp):
    out_type: DType = INT32
    _search: ClassVar[Callable[..., int]]

    def evaluate(self, sorted_inputs: Array, values: Array) -> Array:
        result = np.empty(values.shape, self.out_type)
        for (row, column), value in np.ndenumerate(values):
            result[row, column] = type(self)._search(sorted_inputs[row], value)
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        values, length = draw.operand(NUMBERS, (None, None), at=1), draw.size()
        rows = [sorted(draw.integer(0, 4) for _ in range(length)) for _ in values]
        draw.parameter(np.reshape(rows, (len(values), length)), values.dtype, at=0)
        return cls(out_type=draw.choice(INDICES))


class LowerBound(_Bound):
    """For each value, the first place in its sorted row where it could be inserted."""

    _search = bisect.bisect_left


class UpperBound(_Bound):
    """For each value, the last place in its sorted row where it could be inserted."""

    _search = bisect.bisect_right


class Bucketize(TensorFlowOp):
    """For each element, how many of the ascending `boundaries` it is not below."""

    boundaries: tuple[float, ...]

    def evaluate(self, x: Array) -> Array:
        compared = x if x.dtype == FLOAT64 else x.astype(FLOAT32)
        return np.asarray(np.digitize(compared, np.array(self.boundaries, FLOAT32)), INT32)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand((FLOAT32, FLOAT64, *INDICES))
        return cls(boundaries=sorted(draw.choice([0, 1, -1, 0.1, 2]) for _ in range(draw.size())))


class ListDiff(TensorFlowOp):
    """The elements of the vector x that are not in the vector y, in order, and their indices."""

    out_idx: DType = INT32

    @property
    def result_count(self) -> int:
        return 2

    def evaluate(self, x: Array, y: Array) -> tuple[Array, Array]:
        require(x.ndim == y.ndim == 1, "it takes two vectors")
        unwanted = set(y.tolist())
        kept = [k for k, element in enumerate(x.tolist()) if element not in unwanted]
        indices = np.array(kept, self.out_idx)
        return x[indices], indices

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(NUMBERS, (None,))
        if x.size and draw.boolean():  # Values that are drawn freely seldom meet.
            draw.parameter([draw.choice(list(x)) for _ in range(draw.size())], x.dtype)
        else:
            draw.operand(x.dtype, (None,))
        return cls(out_idx=draw.choice(INDICES))


class _Distinct(TensorFlowOp):
    out_idx: DType = INT32

    def _distinct(self, x: Array) -> tuple[Array, Array]:
        require(x.ndim == 1, "it takes a vector")
        numbers: dict[object, int] = {}
        indices = np.array([numbers.setdefault(e, len(numbers)) for e in x.tolist()], self.out_idx)
        return np.array(list(numbers), x.dtype), indices

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(DTYPES, [draw.size(0, 9)], within=draw.choice([None, (0, 2)]))
        return cls(out_idx=draw.choice(INDICES))


class Unique(_Distinct):
    """The distinct elements as they first occur, and which of them each is. No NaN is another."""

    @property
    def result_count(self) -> int:
        return 2

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        return self._distinct(x)


class UniqueWithCounts(_Distinct):
    """Unique, and how often each distinct element occurs."""

    @property
    def result_count(self) -> int:
        return 3

    def evaluate(self, x: Array) -> tuple[Array, ...]:
        distinct, indices = self._distinct(x)
        return distinct, indices, np.bincount(indices).astype(self.out_idx)
