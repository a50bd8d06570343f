"""TensorFlow's softmax, batch normalization and local response normalization."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import FLOAT16, FLOAT32, FLOATS
from ._base import TensorFlowOp
from ._reductions import widened


class _Softmax(TensorFlowOp):
    def _shifted(self, x: Array) -> tuple[Array, Array]:
        """x less its largest, and the sum of the exponentials of that."""
        require(x.ndim, "it needs an axis")
        shifted = widened(x) - np.max(x, -1, keepdims=True, initial=-np.inf)
        return shifted, np.sum(np.exp(shifted), -1, keepdims=True)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOATS, min_rank=1)
        return cls()


class Softmax(_Softmax):
    """exp(x) / sum(exp(x)) along the last axis."""

    def evaluate(self, x: Array) -> Array:
        shifted, total = self._shifted(x)
        return np.asarray(np.exp(shifted) / total, x.dtype)


class LogSoftmax(_Softmax):
    """The logarithm of Softmax, with no underflow."""

    def evaluate(self, x: Array) -> Array:
        shifted, total = self._shifted(x)
        return np.asarray(shifted - np.log(total), x.dtype)


class LRN(TensorFlowOp):
    """x / (bias + alpha * s) ** beta, where s sums the squares of the channels within a radius."""

    depth_radius: int = 5
    bias: float = 1.0
    alpha: float = 1.0
    beta: float = 0.5

    def evaluate(self, x: Array) -> Array:
        require(x.ndim == 4, "it needs four axes")
        squares, radius = np.square(widened(x)), self.depth_radius
        sums = np.empty_like(squares)
        for c in range(x.shape[3]):
            sums[..., c] = squares[..., max(c - radius, 0) : c + radius + 1].sum(-1)
        return np.asarray(x / (self.bias + self.alpha * sums) ** self.beta, x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand([FLOAT32, FLOAT16], [None] * 4)
        return cls(
            depth_radius=draw.choice([1, 0, 2, 5]),
            bias=draw.choice([1, 2, 0.5]),
            alpha=draw.choice([1, 0.25, 2**-10]),
            beta=draw.choice([0.5, 1, 0.75]),
        )


class _BatchNorm(TensorFlowOp):
    """The results are y, the mean and variance to keep, and those that were used."""

    epsilon: float = float(np.float32(1e-4))
    exponential_avg_factor: float = 1.0
    data_format: Literal["NHWC", "NCHW", "NDHWC", "NCDHW"] = "NHWC"
    is_training: bool = True
    _dtypes: ClassVar[tuple[DType, ...]] = (FLOAT32, FLOAT16)
    _formats: ClassVar[tuple[str, ...]] = ("NHWC", "NCHW")

    @property
    def result_count(self) -> int:
        return 5

    def evaluate(self, x: Array, scale: Array, offset: Array, mean: Array, variance: Array) -> Any:
        channels = 1 if self.data_format[1] == "C" else -1
        data = np.moveaxis(widened(x), channels, -1)
        kept = used = (mean, variance)
        if self.is_training:
            axes, count = tuple(range(x.ndim - 1)), int(np.prod(data.shape[:-1]))
            centre = data.sum(axes) / count
            used = (centre, np.square(data - centre).sum(axes) / count)
            kept = (centre, used[1] * (count / max(count - 1, 1)))
            if (factor := self.exponential_avg_factor) != 1:
                kept = (
                    (1 - factor) * mean + factor * kept[0],
                    (1 - factor) * variance + factor * kept[1],
                )
        y = (data - used[0]) * (scale / np.sqrt(used[1] + self.epsilon)) + offset
        results = (np.moveaxis(y, -1, channels).astype(x.dtype), *kept, *used, np.float32(0))
        return results[: self.result_count]

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        data_format, training = draw.choice(cls._formats), draw.boolean()
        factor = draw.choice([1, 0.25])
        x = draw.operand(cls._dtypes, [None] * len(data_format))
        channels = x.shape[data_format.index("C")]
        for _ in range(2):
            draw.operand(FLOAT32, [channels])
        running = [0 if training and factor == 1 and draw.boolean() else channels]
        draw.operand(FLOAT32, running)
        draw.operand(FLOAT32, running, within=(0, 16))
        return cls(
            epsilon=np.float32(draw.choice([0.25, 1e-4, 1e-3])),
            exponential_avg_factor=factor,
            data_format=data_format,
            is_training=training,
        )


class FusedBatchNorm(_BatchNorm):
    """(x - mean) * scale / sqrt(variance + epsilon) + offset; in training, by x's own moments."""

    _dtypes = (FLOAT32,)


class FusedBatchNormV2(_BatchNorm):
    """FusedBatchNorm whose x may be float16."""


class FusedBatchNormV3(_BatchNorm):
    """FusedBatchNormV2 that also takes five axes. Its sixth result is a scalar of no meaning."""

    _formats = ("NHWC", "NCHW", "NDHWC", "NCDHW")

    @property
    def result_count(self) -> int:
        return 6
