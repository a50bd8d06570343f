"""TensorFlow's ops that read at indices, or give indices."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import (
    BOOLS,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INDICES,
    INT32,
    INT64,
    NUMBERS,
    SIGNED_INTEGERS,
)
from ._base import TensorFlowOp

_INT8, _INT16, _UINT8 = map(np.dtype, ("int8", "int16", "uint8"))


def _take(params: Array, indices: Array, axis: int) -> Array:
    require(indices.min(initial=0) >= 0, "an index is negative")
    return np.asarray(params[(slice(None),) * axis + (indices,)])


def _draw_indices(draw: Draw, dtypes: tuple[DType, ...], batch: tuple[int, ...], size: int) -> int:
    """Indices into an axis of `size`, and their rank."""
    shape = [*batch, *([None] * draw.integer(0, 2) if size else [0])]
    return draw.operand(dtypes, shape, within=(0, max(size - 1, 0))).ndim


class Gather(TensorFlowOp):
    """The rows of `params` at `indices`."""

    def evaluate(self, params: Array, indices: Array) -> Array:
        return _take(params, indices, 0)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_indices(draw, INDICES, (), len(draw.operand(min_rank=1, max_rank=4)))
        return cls()


class GatherV2(TensorFlowOp):
    """The slices of `params` at `indices` along an axis. They share `batch_dims` leading axes."""

    batch_dims: int = 0

    def evaluate(self, params: Array, indices: Array, axis: Array) -> Array:
        along = range(params.ndim)[axis.item()]
        shared = self.batch_dims + indices.ndim * (self.batch_dims < 0)
        require(0 <= shared <= along, "batch_dims is out of range")
        require(params.shape[:shared] == indices.shape[:shared], "the batch sizes differ")
        if not shared:
            return _take(params, indices, along)
        shape = params.shape[:along] + indices.shape[shared:] + params.shape[along + 1 :]
        result = np.empty(shape, params.dtype)
        for batch in np.ndindex(params.shape[:shared]):
            result[batch] = _take(params[batch], np.asarray(indices[batch]), along - shared)
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        params = draw.operand(min_rank=1, max_rank=4)
        axis = draw.axis(params.ndim, negative=True)
        shared = draw.integer(0, axis % params.ndim)
        rank = _draw_indices(draw, (*INDICES, _INT16), params.shape[:shared], params.shape[axis])
        draw.parameter(axis, draw.choice(INDICES))
        return cls(batch_dims=shared - rank * (shared < rank and draw.boolean()))


class Addressed(TensorFlowOp, abstract=True):
    """The family of ops whose indices are rows, each the address of a slice."""

    bad_indices_policy: Literal["", "DEFAULT", "ERROR", "IGNORE"] = ""

    def _addresses(self, indices: Array, shape: tuple[int, ...]) -> tuple[Array, tuple[Array, ...]]:
        """Which rows of `indices` lie within `shape`, and those rows as an index for numpy."""
        good = np.asarray(((indices >= 0) & (indices < shape[: indices.shape[-1]])).all(-1))
        require(self.bad_indices_policy == "IGNORE" or good.all(), "an index is out of range")
        return good, tuple(indices[good].T)

    @classmethod
    def _draw_rows(
        cls, draw: Draw, sizes: tuple[int, ...], leading: tuple[int, ...]
    ) -> tuple[Op, Array]:
        """An op, and rows for it that address axes of `sizes`."""
        policy = draw.choice(["", "", "IGNORE", "ERROR"])
        beyond = int(policy == "IGNORE")
        rows = [
            [draw.integer(0, n - 1 + 2 * beyond) - beyond for n in sizes]
            for _ in range(math.prod(leading))
        ]
        return cls(bad_indices_policy=policy), np.reshape(rows, (*leading, len(sizes)))


class GatherNd(Addressed):
    """The slices of `params` that the rows of `indices` address; zeros for a row ignored."""

    def evaluate(self, params: Array, indices: Array) -> Array:
        good, addresses = self._addresses(indices, params.shape)
        result = np.zeros(indices.shape[:-1] + params.shape[indices.shape[-1] :], params.dtype)
        result[good] = params[addresses]
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        params = draw.operand(min_rank=1, max_rank=4)
        sizes = params.shape[: params.ndim - draw.integer(0, params.ndim)]
        op, rows = cls._draw_rows(draw, sizes, draw.shape(0, 2) if params.size else (0,))
        draw.parameter(rows, draw.choice(INDICES))
        return op


class OneHot(TensorFlowOp):
    """`on_value` at each index along a new axis of size `depth`, and `off_value` elsewhere."""

    axis: int = -1

    def evaluate(self, indices: Array, depth: Array, on_value: Array, off_value: Array) -> Array:
        result = np.full((*indices.shape, depth.item()), off_value)
        for place, index in np.ndenumerate(indices):
            if 0 <= int(index) < depth:
                result[(*place, index)] = on_value
        return np.moveaxis(result, -1, self.axis)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        dtype = draw.choice((*INDICES, _UINT8, _INT8))
        within = draw.choice([(0 if dtype == _UINT8 else -1, 4), None])
        rank = draw.operand(dtype, max_rank=3, within=within).ndim
        draw.parameter(draw.size(), INT32)
        draw.operand(draw.operand(shape=()).dtype, ())
        return cls(axis=draw.integer(-1, rank))


class Where(TensorFlowOp):
    """The index of each element that is not zero, a row for each."""

    def evaluate(self, x: Array) -> Array:
        places = [place for place, element in np.ndenumerate(x) if element != 0]
        return np.array(places, INT64).reshape(len(places), x.ndim)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand((*BOOLS, FLOAT32, FLOAT64, *SIGNED_INTEGERS, _UINT8))
        return cls()


def _largest(x: Array, k: int, index_type: DType) -> tuple[Array, Array]:
    require(0 <= k <= x.shape[-1], f"k is {k}, of {x.shape[-1]}")
    # Complementing an integer reverses the order and, unlike negating it, never overflows.
    keys = (-x, ~np.isnan(x)) if x.dtype in FLOATS else (~x,)
    order = np.lexsort(keys)[..., :k] if x.size else np.zeros((*x.shape[:-1], k), int)
    return np.take_along_axis(x, order, -1), order.astype(index_type)


class _Top(TensorFlowOp):
    sorted: bool = True

    @property
    def result_count(self) -> int:
        return 2


class TopK(_Top):
    """The k largest along the last axis, and their indices. Ties go to the first."""

    k: int

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        return _largest(x, self.k, INT32)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        return cls(k=draw.integer(0, draw.operand(NUMBERS, min_rank=1).shape[-1]))


class TopKV2(_Top):
    """The k largest along the last axis, and their indices. Ties go to the first."""

    index_type: DType = INT32

    def evaluate(self, x: Array, k: Array) -> tuple[Array, Array]:
        return _largest(x, k.item(), self.index_type)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        size, dtypes = draw.operand(NUMBERS, min_rank=1).shape[-1], (*INDICES, _INT16)
        k = draw.parameter(size - draw.integer(0, size), draw.choice(dtypes))
        # Unsorted results have no defined order, unless there is only one.
        return cls(sorted=bool(k > 1) or not draw.boolean(), index_type=draw.choice(dtypes))
