"""The matrix product, and the composites that back ends run faster whole than in parts."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from ..errors import require
from ..ir import Array, CanonicalOp, Draw, Facts, Op, Value
from ..ir.dtype import FLOAT64, FLOATS, INDICES, accumulator
from ._build import align_ranks, cast
from ._checks import broadcast_shapes, check_axes, one_dtype, one_size
from ._elementwise import Elementwise, Erf, Erfc, Exp, Sqrt, Tanh
from ._reductions import ReduceMax, ReduceMean, ReduceSum


def _widened(x: Value) -> Value:
    """`x` in float32 at least, as the composites compute."""
    return cast(x, accumulator(x.dtype))


class MatMul(CanonicalOp):
    """The product of the matrices in the last two axes. The axes before them broadcast."""

    exact = False
    _sums = True
    _rounds = "long values"

    def infer(self, a: Facts, b: Facts) -> Facts:
        dtype = one_dtype([a, b], FLOATS + INDICES)
        require(all(x.shape is None or x.rank >= 2 for x in (a, b)), "it needs matrices")
        if a.shape is None or b.shape is None:
            return Facts(dtype)
        one_size(a.shape[-1], b.shape[-2])
        batch = broadcast_shapes(a.shape[:-2], b.shape[:-2]) or []
        return Facts(dtype, [*batch, a.shape[-2], b.shape[-1]])

    def evaluate(self, a: Array, b: Array) -> Array:
        require(min(a.ndim, b.ndim) >= 2, "it needs matrices")
        wide = accumulator(a.dtype)
        return np.asarray(a.astype(wide, copy=False) @ b.astype(wide, copy=False), a.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        a = draw.operand(FLOATS + INDICES, min_rank=2)
        rank = draw.choice([2, a.ndim, a.ndim, draw.integer(2, 5)])
        facing = (1, 1, 1, *a.shape)[-rank:-2]
        batch = [None if size == 1 else draw.choice([size, size, 1]) for size in facing]
        draw.operand(a.dtype, [*batch, a.shape[-1], None])
        return cls()


class Softmax(CanonicalOp):
    """e / sum(e) along `axis`, where e = exp(x - max(x))."""

    axis: int
    exact = False
    _sums = True

    def infer(self, x: Facts) -> Facts:
        check_axes(x.rank, self.axis)
        return Facts(one_dtype([x], FLOATS), x.shape)

    def evaluate(self, x: Array) -> Array:
        wide = x.astype(accumulator(x.dtype), copy=False)
        e = np.exp(wide - wide.max(self.axis, keepdims=True, initial=-np.inf))
        return np.asarray(e / e.sum(self.axis, keepdims=True), x.dtype)

    def decompose(self, x: Value) -> Value:
        wide = _widened(x)
        e = Exp(wide - ReduceMax(wide, axes=[self.axis]))
        return cast(e / ReduceSum(e, axes=[self.axis]), x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        return cls(axis=draw.axis(draw.operand(FLOATS, min_rank=1).ndim))


class LayerNorm(CanonicalOp):
    """d / sqrt(mean(d * d) + epsilon) * scale + bias, where d = x - mean(x).

    The means are over `axis` and all axes after it; scale and bias have just those axes of x.
    """

    axis: int
    epsilon: float
    exact = False
    _sums = True

    def infer(self, x: Facts, scale: Facts, bias: Facts) -> Facts:
        check_axes(x.rank, self.axis)
        require(scale.rank == bias.rank == x.rank - self.axis, "scale and bias have other axes")
        for sizes in zip(x.dims[self.axis :], scale.dims, bias.dims, strict=True):
            one_size(*sizes)
        return Facts(one_dtype([x, scale, bias], FLOATS), x.shape)

    def evaluate(self, x: Array, scale: Array, bias: Array) -> Array:
        axes, count = tuple(range(self.axis, x.ndim)), math.prod(x.shape[self.axis :])
        d = x.astype(accumulator(x.dtype), copy=False)
        d = d - d.sum(axes, keepdims=True) / count
        variance = (d * d).sum(axes, keepdims=True) / count
        return np.asarray(d / np.sqrt(variance + self.epsilon) * scale + bias, x.dtype)

    def decompose(self, x: Value, scale: Value, bias: Value) -> Value:
        return cast(self._parts(_widened(x), scale, bias), x.dtype)

    def _parts(self, x: Value, scale: Value, bias: Value) -> Value:
        """The decomposition in the dtype of `x`."""
        axes = range(self.axis, x.rank)
        scaled, shifted = scale.splat != 1, bias.splat != 0
        x, scale, bias = align_ranks(x, cast(scale, x.dtype), cast(bias, x.dtype))
        d = x - ReduceMean(x, axes=axes)
        y = d / Sqrt(ReduceMean(d * d, axes=axes) + self.epsilon)
        y = y * scale if scaled else y
        return y + bias if shifted else y

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(FLOATS, min_rank=1)
        axis = x.ndim - 1 - draw.axis(x.ndim)
        for _ in range(2):
            draw.operand(x.dtype, x.shape[axis:])
        return cls(axis=axis, epsilon=draw.choice([2**-10, 0.25, 1e-5]))


class Gelu(Elementwise):
    """x * erfc(-x / sqrt(2)) / 2, or its approximation with tanh."""

    form: Literal["erf", "tanh"] = "erf"
    dtypes = FLOATS
    exact = False
    _sums = True

    def evaluate(self, x: Array) -> Array:
        wide = x.astype(np.float64)
        if self.form == "erf":
            gate = Erfc().evaluate(np.asarray(-wide / math.sqrt(2)))
        else:
            gate = 1 + np.tanh(math.sqrt(2 / math.pi) * (wide + 0.044715 * wide**3))
        return np.asarray(wide / 2 * gate, x.dtype)

    def decompose(self, x: Value) -> Value:
        return cast(self._parts(_widened(x)), x.dtype)

    def _parts(self, x: Value) -> Value:
        """The decomposition in the dtype of `x`."""
        # These are the spellings that runtimes fuse. Float64 has no fused kernel to gain.
        if self.form == "tanh":
            gate = Tanh((x + x**3 * 0.044715) * math.sqrt(2 / math.pi)) + 1
        elif x.dtype == FLOAT64:
            gate = Erfc(x * -math.sqrt(0.5))
        else:
            gate = Erf(x / math.sqrt(2)) + 1
        return x * 0.5 * gate

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOATS)
        return cls(form=draw.choice(["erf", "tanh"]))
