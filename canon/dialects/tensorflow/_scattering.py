"""TensorFlow's ops that write at indices: scatters, segment reductions and counts."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import DTYPES, FLOAT32, FLOAT64, FLOATS, INDICES, INT32, NUMBERS, is_bfloat16
from ._base import TensorFlowOp
from ._indexing import Addressed

_WIDE = (FLOAT32, FLOAT64, *INDICES)


class _Scatter(Addressed):
    _dtypes: ClassVar[tuple[DType, ...]] = NUMBERS
    _combine: ClassVar[Callable[..., Any]]

    def _write(self, tensor: Array, indices: Array, updates: Array) -> Array:
        good, addresses = self._addresses(indices, tensor.shape)
        result = tensor.copy()
        for address, update in zip(zip(*addresses, strict=True), updates[good], strict=True):
            result[address] = type(self)._combine(result[address], update)
        return result

    @classmethod
    def _draw_updates(
        cls, draw: Draw, shape: tuple[int, ...], dtypes: Any, index: DType, at: int
    ) -> Op:
        depth = draw.integer(1, len(shape))
        op, rows = cls._draw_rows(draw, shape[:depth], draw.shape(1, 2) if all(shape) else (0,))
        if cls is TensorScatterUpdate:  # Which of two updates to one slice stays is not defined.
            distinct = np.unique(rows.reshape(-1, depth), axis=0)
            rows = rows if distinct.size == rows.size else distinct
        draw.parameter(rows, index, at=at)
        draw.operand(dtypes, rows.shape[:-1] + shape[depth:], at=at + 1)
        return op


class ScatterNd(_Scatter):
    """Zeros of `shape`, with each update added to the slice that its row of `indices` addresses."""

    _combine = np.add

    def evaluate(self, indices: Array, updates: Array, shape: Array) -> Array:
        return self._write(np.zeros(shape.tolist(), updates.dtype), indices, updates)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape = draw.shape(1, 3)
        dtype = draw.choice(INDICES)
        draw.parameter(shape, dtype, at=2)
        return cls._draw_updates(draw, shape, DTYPES, dtype, at=0)


class _TensorScatter(_Scatter):
    def evaluate(self, tensor: Array, indices: Array, updates: Array) -> Array:
        return self._write(tensor, indices, updates)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensor = draw.operand(cls._dtypes, min_rank=1, max_rank=4)
        return cls._draw_updates(draw, tensor.shape, tensor.dtype, draw.choice(INDICES), at=1)


class TensorScatterUpdate(_TensorScatter):
    """The tensor with the addressed slices replaced."""

    _dtypes = DTYPES
    _combine = staticmethod(lambda old, new: new)


class TensorScatterAdd(_TensorScatter):
    """The tensor with each update added to the slice that it addresses."""

    _combine = np.add


class TensorScatterSub(_TensorScatter):
    """The tensor with each update subtracted from the slice that it addresses."""

    _combine = np.subtract


class TensorScatterMax(_TensorScatter):
    """The tensor with the updates that are larger than what they address. NaN never is."""

    _combine = staticmethod(lambda old, new: np.where(new > old, new, old))


class TensorScatterMin(_TensorScatter):
    """The tensor with the updates that are smaller than what they address. NaN never is."""

    _combine = staticmethod(lambda old, new: np.where(new < old, new, old))


def finite_limits(dtype: DType) -> Any:
    if is_bfloat16(dtype):
        return importlib.import_module("ml_dtypes").finfo(dtype)
    return np.finfo(dtype) if dtype in FLOATS else np.iinfo(dtype)


class _Unsorted(TensorFlowOp):
    _numpy: ClassVar[np.ufunc]
    _initial: ClassVar[Callable[..., Any]]

    def evaluate(self, data: Array, segment_ids: Array, num_segments: Array) -> Array:
        require(data.shape[: segment_ids.ndim] == segment_ids.shape, "the ids do not fit the data")
        shape = (num_segments.item(), *data.shape[segment_ids.ndim :])
        result = np.full(shape, type(self)._initial(data.dtype), data.dtype)
        for place, segment in np.ndenumerate(segment_ids):
            if segment >= 0:
                result[segment] = self._numpy(result[segment], data[place])
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        data, count = draw.operand(NUMBERS, max_rank=4), draw.size()
        shape = data.shape[: draw.integer(0, data.ndim)]
        draw.operand(INDICES, shape, within=(draw.choice([0, -2]) if count else -2, count - 1))
        draw.parameter(count, draw.choice(INDICES))
        return cls()


class UnsortedSegmentSum(_Unsorted):
    """The sum of the slices of each segment. A negative id drops its slice."""

    _numpy, _initial = np.add, staticmethod(lambda dtype: 0)


class UnsortedSegmentProd(_Unsorted):
    """The product of the slices of each segment. A negative id drops its slice."""

    _numpy, _initial = np.multiply, staticmethod(lambda dtype: 1)


class UnsortedSegmentMax(_Unsorted):
    """The largest of each segment, and at least the lowest finite value."""

    _numpy, _initial = np.maximum, staticmethod(lambda dtype: finite_limits(dtype).min)


class UnsortedSegmentMin(_Unsorted):
    """The smallest of each segment, and at most the highest finite value."""

    _numpy, _initial = np.minimum, staticmethod(lambda dtype: finite_limits(dtype).max)


class _Sorted(TensorFlowOp):
    _dtypes: ClassVar[tuple[DType, ...]] = _WIDE
    _empty: ClassVar[int] = 0
    _reduce: ClassVar[Callable[..., Any]]

    def evaluate(self, data: Array, segment_ids: Array) -> Array:
        require((np.diff(segment_ids, prepend=0) >= 0).all(), "the ids do not ascend from 0")
        result = np.full(
            (segment_ids.max(initial=-1) + 1, *data.shape[1:]), self._empty, data.dtype
        )
        for segment in np.unique(segment_ids):
            result[segment] = type(self)._reduce(data[segment_ids == segment])
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        data = draw.operand(cls._dtypes, min_rank=1, max_rank=4)
        draw.parameter(sorted(draw.integer(0, 3) for _ in data), draw.choice(INDICES))
        return cls()


def _mean(rows: Array) -> Any:
    total = rows.sum(0, rows.dtype)
    if rows.dtype in FLOATS:
        return total / len(rows)
    return (total - np.fmod(total, len(rows))) // len(rows)


class SegmentSum(_Sorted):
    """The sum of the rows of each segment. The ids ascend."""

    _reduce = staticmethod(lambda rows: rows.sum(0, rows.dtype))


class SegmentProd(_Sorted):
    """The product of the rows of each segment. The ids ascend."""

    _empty, _reduce = 1, staticmethod(lambda rows: rows.prod(0, rows.dtype))


class SegmentMean(_Sorted):
    """The mean of the rows of each segment, or 0 if it has none. The ids ascend."""

    _reduce = staticmethod(_mean)


class SegmentMax(_Sorted):
    """The largest of each segment, or 0 if it has no rows. The ids ascend."""

    _dtypes, _reduce = NUMBERS, staticmethod(lambda rows: rows.max(0))


class SegmentMin(_Sorted):
    """The smallest of each segment, or 0 if it has no rows. The ids ascend."""

    _dtypes, _reduce = NUMBERS, staticmethod(lambda rows: rows.min(0))


def _count(values: Array, size: int, weights: Array) -> Array:
    require(values.min(initial=0) >= 0, "a value is negative")
    weights = weights if weights.size else np.ones(values.shape, weights.dtype)
    totals = [weights[values == value].sum(dtype=weights.dtype) for value in range(size)]
    return np.array(totals, weights.dtype)


def _draw_counted(draw: Draw, dtype: DType, max_rank: int) -> None:
    values = draw.operand(dtype, max_rank=max_rank, within=(0, 4))
    draw.parameter(draw.size(), dtype)
    draw.operand(_WIDE, draw.choice([values.shape, (0,)]))


class Bincount(TensorFlowOp):
    """How often each value below `size` occurs; with weights, the sum of its weights."""

    def evaluate(self, arr: Array, size: Array, weights: Array) -> Array:
        return _count(arr, size.item(), weights)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_counted(draw, INT32, 3)
        return cls()


class DenseBincount(TensorFlowOp):
    """Bincount of a vector or of each row; with `binary_output`, whether each value occurs."""

    binary_output: bool = False

    def evaluate(self, x: Array, size: Array, weights: Array) -> Array:
        weighted = weights.size and not self.binary_output
        result = np.zeros((*x.shape[:-1], size.item()), weights.dtype)
        for row in np.ndindex(x.shape[:-1]):
            result[row] = _count(x[row], size.item(), weights[row] if weighted else result.flat[:0])
        return np.minimum(result, 1) if self.binary_output else result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_counted(draw, draw.choice(INDICES), 2)
        return cls(binary_output=draw.boolean())


class DynamicPartition(TensorFlowOp):
    """The slices of `data`, dealt out in their order to the results that `partitions` name."""

    num_partitions: int

    @property
    def result_count(self) -> int:
        return self.num_partitions

    def evaluate(self, data: Array, partitions: Array) -> tuple[Array, ...]:
        require(np.isin(partitions, range(self.num_partitions)).all(), "a partition is unknown")
        return tuple(data[partitions == k] for k in range(self.num_partitions))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        data, count = draw.operand(max_rank=4), draw.integer(1, 3)
        draw.operand(INT32, data.shape[: draw.integer(0, data.ndim)], within=(0, count - 1))
        return cls(num_partitions=count)


class DynamicStitch(TensorFlowOp):
    """N tensors of indices, then N of data: each slice goes to its index, where the last stays."""

    def evaluate(self, *operands: Array) -> Array:
        indices, data = operands[: len(operands) // 2], operands[len(operands) // 2 :]
        require(all(part.min(initial=0) >= 0 for part in indices), "an index is negative")
        count = max(part.max(initial=-1) for part in indices) + 1
        result = np.zeros((count, *data[0].shape[indices[0].ndim :]), data[0].dtype)
        for places, slices in zip(indices, data, strict=True):
            for place, index in np.ndenumerate(places):
                result[index] = slices[place]
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        count = draw.arity(2, 5) // 2
        shapes = [draw.operand(INT32, max_rank=2, within=(0, 4)).shape for _ in range(count)]
        dtype, inner = draw.choice(DTYPES), draw.shape(0, 2)
        for shape in shapes:
            draw.operand(dtype, shape + inner)
        return cls()


class SparseToDense(TensorFlowOp):
    """A tensor of `default_value`, with the values at their indices."""

    def evaluate(
        self, sparse_indices: Array, output_shape: Array, sparse_values: Array, default_value: Array
    ) -> Array:
        require(sparse_indices.min(initial=0) >= 0, "an index is negative")
        result = np.full(output_shape.tolist(), default_value)
        result[tuple(sparse_indices.reshape(-1, result.ndim).T)] = sparse_values
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape, dtype = draw.shape(1, 2), draw.choice(INDICES)
        rows = np.reshape([p for p in np.ndindex(shape) if draw.boolean()], (-1, len(shape)))
        spellings = [rows, rows[:, 0], rows.squeeze() if rows.size == 1 else rows]
        draw.parameter(draw.choice(spellings) if len(shape) == 1 else rows, dtype)
        draw.parameter(shape, dtype)
        draw.operand(draw.operand(shape=draw.choice([(len(rows),), ()])).dtype, ())
        return cls()
