"""The normalizations that the phase `layers` finds."""

from __future__ import annotations

import math

import numpy as np

from ..errors import require
from ..ir import Array, Draw, Facts, Op, Value
from ..ir.dtype import FLOATS, accumulator
from ._build import cast, expand_dims, reshape, sizes
from ._checks import check_axes, one_dtype, one_size
from ._elementwise import Sqrt
from ._layer import Layer
from ._linear import _widened
from ._reductions import ReduceMean

_EPSILONS = [2**-10, 0.25, 1e-5]


class RMSNorm(Layer):
    """x / sqrt(mean(x * x) + epsilon) * scale.

    The mean is over `axis` and all axes after it; the scale has just those axes of x.
    """

    axis: int
    epsilon: float

    def infer(self, x: Facts, scale: Facts | None) -> Facts:
        check_axes(x.rank, self.axis)
        if scale is not None:
            require(scale.rank == x.rank - self.axis, "the scale has other axes")
            for pair in zip(x.dims[self.axis :], scale.dims, strict=True):
                one_size(*pair)
        return Facts(one_dtype([x, scale or x], FLOATS), x.shape)

    def evaluate(self, x: Array, scale: Array | None = None) -> Array:
        require(scale is None or scale.shape == x.shape[self.axis :], "the scale has other sizes")
        axes, count = tuple(range(self.axis, x.ndim)), math.prod(x.shape[self.axis :])
        wide = x.astype(accumulator(x.dtype), copy=False)
        y = wide / np.sqrt((wide * wide).sum(axes, keepdims=True) / count + self.epsilon)
        return np.asarray(y if scale is None else y * scale, x.dtype)

    def decompose(self, x: Value, scale: Value | None = None) -> Value:
        wide = _widened(x)
        square = ReduceMean(wide * wide, axes=range(self.axis, x.rank))
        y = wide / Sqrt(square + self.epsilon if self.epsilon else square)
        return cast(y if scale is None else y * _widened(scale), x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(FLOATS, min_rank=1)
        axis = x.ndim - 1 - draw.axis(x.ndim)
        if draw.present():
            draw.operand(x.dtype, x.shape[axis:])
        return cls(axis=axis, epsilon=draw.choice(_EPSILONS))


class GroupNorm(Layer):
    """d / sqrt(mean(d * d) + epsilon) * scale + bias, where d = x - mean(x), in `groups`.

    x is [batch, channels, ...], and scale and bias are [channels]. Each mean is over one group of
    neighbouring channels, and all axes after them.
    """

    groups: int
    epsilon: float

    def infer(self, x: Facts, scale: Facts, bias: Facts) -> Facts:
        require(x.rank >= 2 and scale.rank == bias.rank == 1, "it needs channels, and two vectors")
        channels = one_size(x.dims[1], *scale.dims, *bias.dims)
        require(self.groups >= 1, "it needs a group")
        if isinstance(channels, int):
            require(channels % self.groups == 0, "the groups must divide the channels")
        return Facts(one_dtype([x, scale, bias], FLOATS), x.shape)

    def evaluate(self, x: Array, scale: Array, bias: Array) -> Array:
        self.infer(*(Facts(each.dtype, each.shape) for each in (x, scale, bias)))
        count = math.prod(x.shape[1:]) // self.groups
        d = x.astype(accumulator(x.dtype), copy=False).reshape(len(x), self.groups, count)
        d = d - d.sum(2, keepdims=True) / count
        y = d / np.sqrt((d * d).sum(2, keepdims=True) / count + self.epsilon)
        channels = (len(scale), *[1] * (x.ndim - 2))
        y = y.reshape(x.shape) * scale.reshape(channels) + bias.reshape(channels)
        return np.asarray(y, x.dtype)

    def decompose(self, x: Value, scale: Value, bias: Value) -> Value:
        batch, channels, *image = sizes(x)
        d = reshape(_widened(x), [batch, self.groups, channels // self.groups, *image])
        axes = range(2, d.rank)
        d = d - ReduceMean(d, axes=axes)
        y = reshape(d / Sqrt(ReduceMean(d * d, axes=axes) + self.epsilon), sizes(x))
        scale, bias = (expand_dims(_widened(c), [0, *range(2, x.rank)]) for c in (scale, bias))
        return cast(y * scale + bias, x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        groups = draw.integer(1, 3)
        channels = groups * draw.integer(1, 2)
        x = draw.operand(FLOATS, [None, channels, *[None] * draw.integer(0, 2)], min_size=1)
        for _ in range(2):
            draw.operand(x.dtype, [channels])
        return cls(groups=groups, epsilon=draw.choice(_EPSILONS))
