"""TensorFlow's ops that read a shape, or give the same elements another."""

from __future__ import annotations

import math

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import INDICES, INT32
from ._base import TensorFlowOp


class _Measure(TensorFlowOp):
    out_type: DType = INT32

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand()
        return cls(out_type=draw.choice(INDICES))


class Shape(_Measure):
    """The sizes of x."""

    def evaluate(self, x: Array) -> Array:
        return np.array(x.shape, self.out_type)


class Size(_Measure):
    """The number of elements of x."""

    def evaluate(self, x: Array) -> Array:
        return np.array(x.size, self.out_type)


class ShapeN(_Measure):
    """The sizes of each of N operands."""

    N: int

    @property
    def result_count(self) -> int:
        return self.N

    def evaluate(self, *xs: Array) -> tuple[Array, ...]:
        return tuple(np.array(x.shape, self.out_type) for x in xs)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        count = draw.arity(1, 3)
        dtype = draw.operand().dtype
        for _ in range(count - 1):
            draw.operand(dtype)
        return cls(N=count, out_type=draw.choice(INDICES))


class Rank(TensorFlowOp):
    """The number of axes of x."""

    def evaluate(self, x: Array) -> Array:
        return np.array(x.ndim, INT32)


class Reshape(TensorFlowOp):
    """x in `shape`, where one size may be -1. Beside a 0, the -1 is found with all 0s left out."""

    def evaluate(self, x: Array, shape: Array) -> Array:
        sizes = shape.ravel().tolist()
        require(min(sizes, default=0) >= -1, f"{sizes} is not a shape")
        if -1 in sizes and 0 in sizes:
            given = math.prod(size for size in sizes if size > 0)
            sizes[sizes.index(-1)] = math.prod(filter(None, x.shape)) // given
        return x.reshape(sizes)

    def undefined(self, x: Array, shape: Array) -> Array | None:
        """Beside a 0, any size would do for the -1. A lowering may find another one."""
        return np.array(True) if -1 in shape and 0 in shape else None

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand()
        if draw.boolean():
            sizes = list(draw.factors(x.size))
        else:  # Real graphs keep the leading axes, and split or merge the rest.
            kept = x.shape[: draw.integer(0, x.ndim)]
            sizes = [*kept, *draw.factors(math.prod(x.shape[len(kept) :]))]
            sizes = [*sizes[:4], math.prod(sizes[4:])][: len(sizes)]
        if sizes and draw.boolean():
            sizes[draw.axis(len(sizes))] = -1
        draw.parameter(sizes, draw.choice(INDICES))
        return cls()


class ExpandDims(TensorFlowOp):
    """x with a new axis of size 1."""

    def evaluate(self, x: Array, dim: Array) -> Array:
        return np.expand_dims(x, dim.item())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        axis = draw.axis(draw.operand(max_rank=4).ndim + 1, negative=True)
        draw.parameter(draw.choice([axis, axis, [axis]]), draw.choice(INDICES))
        return cls()


class Squeeze(TensorFlowOp):
    """x without the axes `squeeze_dims`; if there are none, without every axis of size 1."""

    squeeze_dims: tuple[int, ...] = ()

    def evaluate(self, x: Array) -> Array:
        axes = {range(x.ndim)[axis] for axis in self.squeeze_dims}
        return np.squeeze(x, tuple(axes) or None)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        rank = draw.integer(0, 4)
        axes = draw.axes(rank, negative=True)
        ones = {axis % rank for axis in axes}
        draw.operand(shape=[1 if axis in ones else None for axis in range(rank)])
        return cls(squeeze_dims=draw.choice([axes, axes, (), axes + axes[:1]]))


class Transpose(TensorFlowOp):
    """Axis i of the result is axis perm[i] of x."""

    def evaluate(self, x: Array, perm: Array) -> Array:
        return np.transpose(x, perm.tolist())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        rank = draw.operand().ndim
        perm = [axis - rank * (draw.integer(0, 3) == 3) for axis in draw.permutation(rank)]
        draw.parameter(perm, draw.choice(INDICES))
        return cls()


class InvertPermutation(TensorFlowOp):
    """The permutation y with y[x[i]] = i."""

    def evaluate(self, x: Array) -> Array:
        require(np.array_equal(np.sort(x), np.arange(len(x))), "it is not a permutation")
        return np.argsort(x).astype(x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter(draw.permutation(draw.size(0, 5)), draw.choice(INDICES))
        return cls()


class BroadcastArgs(TensorFlowOp):
    """The shape that two shapes broadcast to."""

    def evaluate(self, s0: Array, s1: Array) -> Array:
        return np.array(np.broadcast_shapes(s0.tolist(), s1.tolist()), s0.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape, dtype = draw.shape(0, 4), draw.choice(INDICES)
        for _ in range(2):
            tail = shape[draw.integer(0, len(shape)) :]
            draw.parameter([draw.choice([size, 1]) for size in tail], dtype)
        return cls()
