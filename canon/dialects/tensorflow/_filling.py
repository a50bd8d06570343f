"""TensorFlow's ops that fill a tensor: with copies, or with evenly spaced numbers."""

from __future__ import annotations

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import DTYPES, FLOAT32, FLOAT64, FLOATS, INDICES, INT32
from ._base import TensorFlowOp


class Fill(TensorFlowOp):
    """A tensor of shape `dims` that holds `value` throughout."""

    def evaluate(self, dims: Array, value: Array) -> Array:
        return np.full(dims.ravel().tolist(), value.reshape(()))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter(draw.shape(0, 4), draw.choice(INDICES))
        draw.operand(shape=())
        return cls()


class Empty(TensorFlowOp):
    """A tensor of `shape`. It holds zeros, which TensorFlow promises only with `init`."""

    dtype: DType

    def evaluate(self, shape: Array) -> Array:
        return np.zeros(shape.tolist(), self.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter(draw.shape(), INT32)
        return cls(dtype=draw.choice(DTYPES))


class ZerosLike(TensorFlowOp):
    """Zeros of the shape and dtype of x."""

    def evaluate(self, x: Array) -> Array:
        return np.zeros_like(x)


class OnesLike(TensorFlowOp):
    """Ones of the shape and dtype of x."""

    def evaluate(self, x: Array) -> Array:
        return np.ones_like(x)


class BroadcastTo(TensorFlowOp):
    """x repeated to `shape`."""

    def evaluate(self, x: Array, shape: Array) -> Array:
        return np.broadcast_to(x, shape.tolist())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(max_rank=4)
        sizes = [draw.size() if size == 1 else size for size in x.shape]
        draw.parameter([*draw.shape(0, min(2, 5 - x.ndim)), *sizes], draw.choice(INDICES))
        return cls()


class Tile(TensorFlowOp):
    """x repeated whole, `multiples` times along each axis."""

    def evaluate(self, x: Array, multiples: Array) -> Array:
        require(multiples.shape == (x.ndim,), "it needs a multiple for each axis")
        return np.tile(x, multiples.tolist())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(max_rank=4)
        draw.parameter([draw.choice([1, 2, 3, 0]) for _ in x.shape], draw.choice(INDICES))
        return cls()


class Range(TensorFlowOp):
    """start, start + delta, and so on, short of `limit`."""

    def evaluate(self, start: Array, limit: Array, delta: Array) -> Array:
        first, last, step = (x.reshape(()) for x in (start, limit, delta))
        require(first <= last if step > 0 else step < 0 and first >= last, "it never ends")
        if first.dtype not in FLOATS:
            return np.array(range(int(first), int(last), int(step)), first.dtype)
        count = int(np.ceil(np.abs((last - first) / step)))
        return np.asarray(first + np.arange(count).astype(first.dtype) * step)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        dtype = draw.choice(INDICES + FLOATS)
        start, span = draw.choice([0, draw.integer(-4, 4)]), draw.integer(0, 7)
        delta = draw.choice([1, -1, 2, -2, 3, -3])
        # The widest integer unit makes limit - start overflow.
        quarter = 0 if dtype in FLOATS else np.iinfo(dtype).max // 4
        units = [1, 1, quarter, quarter // 2 + 1] if quarter else [1, 0.25, 0.1]
        unit = draw.choice(units)
        if unit > 1 and draw.boolean():  # From one end of the dtype towards the other.
            start, span = (-3 if delta > 0 else 3), 7 - span // 2
        limit = start + (span if delta > 0 else -span)
        for number in (start, max(-4, min(limit, 4)) if unit > 1 else limit, delta):
            draw.parameter(number * unit, dtype)
        return cls()


class LinSpace(TensorFlowOp):
    """`num` evenly spaced numbers from `start` to `stop`, both included."""

    def evaluate(self, start: Array, stop: Array, num: Array) -> Array:
        require(num > 0, "num must be positive")
        if num == 1:
            return start.reshape(1)
        step = (stop - start) / start.dtype.type(num - 1)
        inner = [start + step * start.dtype.type(k) for k in range(1, num - 1)]
        return np.array([start, *inner, stop], start.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(draw.operand((FLOAT32, FLOAT64), ()).dtype, ())
        draw.parameter(draw.size(1, 6), draw.choice(INDICES))
        return cls()
