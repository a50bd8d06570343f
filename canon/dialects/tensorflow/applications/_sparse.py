"""TensorFlow's ops on sparse tensors, each a matrix of indices, a vector of values and a shape."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np

from ....errors import require
from ....ir import Array, Draw, DType, Op
from ....ir.dtype import DTYPES, FLOAT32, FLOAT64, FLOATS, INDICES, INT32, INT64, NUMBERS
from .._base import TensorFlowOp
from .._reductions import widened

_ASCEND = "the ids must ascend, from 0 to below the number of segments"


def _draw_indices(draw: Draw, shape: tuple[int, ...], dtype: DType = INT64) -> int:
    """The indices of distinct cells of `shape`, in any order. It gives their number."""
    cells = [tuple(draw.integer(0, n - 1) for n in shape) for _ in range(draw.size(0, 6))]
    return len(draw.parameter(np.reshape([*dict.fromkeys(cells)], (-1, len(shape))), dtype))


class _SparseSegments(TensorFlowOp):
    _power: ClassVar[float] = 0
    """A sum is divided by this power of the number of its terms."""

    def _reduce(self, data: Array, indices: Array, ids: Array, count: Any) -> Array:
        require(((indices >= 0) & (indices < len(data))).all(), "an index is out of range")
        require((np.diff(ids, prepend=0, append=count - 1) >= 0).all() or not ids.size, _ASCEND)
        result = np.zeros((int(count), *data.shape[1:]), data.dtype)
        for segment in np.unique(ids):
            rows = widened(data[indices[ids == segment]])
            total = rows.sum(0, rows.dtype)
            result[segment] = total / len(rows) ** self._power if self._power else total
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        data = draw.operand(FLOATS if cls._power else NUMBERS, min_rank=1, max_rank=3, min_size=1)
        ids = sorted(draw.integer(0, 3) for _ in range(draw.size(0, 5)))
        draw.parameter([draw.integer(0, len(data) - 1) for _ in ids], draw.choice(INDICES))
        draw.parameter(ids, draw.choice(INDICES))
        if "num_segments" in cls.operand_names:
            draw.parameter(max(ids, default=0) + draw.integer(1, 2), INT32)
        return cls()


class _UpToLast(_SparseSegments):
    def evaluate(self, data: Array, indices: Array, ids: Array) -> Array:
        return self._reduce(data, indices, ids, ids.max(initial=-1) + 1)


class _Counted(_SparseSegments):
    def evaluate(self, data: Array, indices: Array, ids: Array, num_segments: Array) -> Array:
        return self._reduce(data, indices, ids, num_segments)


class SparseSegmentSum(_UpToLast):
    """The sum of the rows of `data` at `indices`, for each of the ascending `ids`; else 0."""


class SparseSegmentMean(_UpToLast):
    """SparseSegmentSum over the number of rows."""

    _power = 1


class SparseSegmentSqrtN(_UpToLast):
    """SparseSegmentSum over the square root of the number of rows."""

    _power = 0.5


class SparseSegmentSumWithNumSegments(_Counted):
    """SparseSegmentSum into `num_segments` rows."""


class SparseSegmentMeanWithNumSegments(_Counted):
    """SparseSegmentMean into `num_segments` rows."""

    _power = 1


class SparseSegmentSqrtNWithNumSegments(_Counted):
    """SparseSegmentSqrtN into `num_segments` rows."""

    _power = 0.5


class SparseReshape(TensorFlowOp):
    """The indices of the same cells in `new_shape`, and that shape with its -1 worked out."""

    @property
    def result_count(self) -> int:
        return 2

    def evaluate(self, indices: Array, shape: Array, new_shape: Array) -> tuple[Array, Array]:
        sizes = np.broadcast_to(False, shape.tolist()).reshape(new_shape.tolist()).shape
        cells = np.ravel_multi_index(tuple(indices.T), shape.tolist())
        return np.stack(np.unravel_index(cells, sizes), 1), np.array(sizes, INT64)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape = draw.shape(1, 3, 1)
        _draw_indices(draw, shape)
        draw.parameter(shape)
        sizes = list(draw.factors(int(np.prod(shape)))) or [1]
        if draw.boolean():
            sizes[draw.axis(len(sizes))] = -1
        draw.parameter(sizes)
        return cls()


class SparseReorder(TensorFlowOp):
    """The indices and the values in row-major order."""

    @property
    def result_count(self) -> int:
        return 2

    def evaluate(self, indices: Array, values: Array, shape: Array) -> tuple[Array, Array]:
        order = np.lexsort(indices.T[::-1])
        return indices[order], values[order]

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape = draw.shape(1, 3, 1)
        draw.operand(DTYPES, [_draw_indices(draw, shape)])
        draw.parameter(shape)
        return cls()


class SparseFillEmptyRows(TensorFlowOp):
    """The entries by row, with `default` at the start of each empty row.

    The results are the indices, the values, which rows were empty, and where each entry went.
    """

    @property
    def result_count(self) -> int:
        return 4

    def evaluate(
        self, indices: Array, values: Array, shape: Array, default: Array
    ) -> tuple[Array, ...]:
        require(((indices[:, 0] >= 0) & (indices[:, 0] < shape[0])).all(), "a row is out of range")
        cells, items, empty = list[Any](), list[Any](), []
        places = np.empty(len(indices), INT64)
        for row in range(shape[0]):
            own = np.flatnonzero(indices[:, 0] == row)
            places[own] = len(cells) + np.arange(len(own))
            cells += list(indices[own]) or [[row] + [0] * (len(shape) - 1)]
            items += list(values[own]) or [default]
            empty.append(not len(own))
        filled = np.array(cells, INT64).reshape(-1, len(shape))
        return filled, np.array(items, values.dtype), np.array(empty, bool), places

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape = draw.shape(1, 3, 1)
        values = draw.operand(DTYPES, [_draw_indices(draw, shape)])
        draw.parameter(shape)
        draw.operand(values.dtype, ())
        return cls()


class SparseTensorDenseMatMul(TensorFlowOp):
    """A sparse matrix times the dense matrix b, each transposed where asked."""

    adjoint_a: bool = False
    adjoint_b: bool = False

    def evaluate(self, indices: Array, values: Array, shape: Array, b: Array) -> Array:
        require(((indices >= 0) & (indices < shape)).all(), "an index is out of range")
        if self.adjoint_a:
            indices, shape = indices[:, ::-1], shape[::-1]
        b = b.T if self.adjoint_b else b
        require(shape[1] == len(b), "the inner sizes differ")
        result = widened(np.zeros((shape[0], b.shape[1]), b.dtype))
        for (row, column), value in zip(indices, widened(values), strict=True):
            result[row] += value * b[column]
        return result.astype(b.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        op, shape = cls(adjoint_a=draw.boolean(), adjoint_b=draw.boolean()), draw.shape(2, 2, 1)
        count = _draw_indices(draw, shape, draw.choice(INDICES))
        values, inner = draw.operand((FLOAT32, FLOAT64, INT32), [count]), shape[not op.adjoint_a]
        draw.parameter(shape)
        draw.operand(values.dtype, [None, inner] if op.adjoint_b else [inner, None])
        return op
