"""TensorFlow's softmax, batch normalization and local response normalization."""

from __future__ import annotations

from typing import Any, ClassVar, Literal

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import FLOAT16, FLOAT32, FLOATS, INDICES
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


class _CrossEntropy(TensorFlowOp):
    """The results are the loss of each row, and its gradient with respect to the logits."""

    @property
    def result_count(self) -> int:
        return 2


class SoftmaxCrossEntropyWithLogits(_CrossEntropy):
    """-sum(labels * LogSoftmax(logits)) for each row. The two operands broadcast to a matrix."""

    def evaluate(self, logits: Array, labels: Array) -> tuple[Array, Array]:
        logits, labels = np.broadcast_arrays(logits, labels)
        require(logits.ndim == 2, "it needs matrices")
        logs = LogSoftmax().evaluate(widened(logits))
        loss, gradient = (labels * -logs).sum(1), np.exp(logs) - labels
        return loss.astype(logits.dtype), gradient.astype(logits.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        logits = draw.operand(FLOATS, [None, None], min_size=1)
        rows, classes = logits.shape
        draw.operand(logits.dtype, draw.choice([(rows, classes), (classes,), (rows, 1)]))
        return cls()


class SparseSoftmaxCrossEntropyWithLogits(_CrossEntropy):
    """-LogSoftmax(logits) at the label of each row."""

    def evaluate(self, logits: Array, labels: Array) -> tuple[Array, Array]:
        require(logits.ndim == 2 and labels.shape == logits.shape[:1], "it needs a label a row")
        require((labels >= 0).all(), "a label is negative")
        logs, chosen = LogSoftmax().evaluate(widened(logits)), (np.arange(len(labels)), labels)
        gradient = np.exp(logs)
        gradient[chosen] -= 1
        return (-logs[chosen]).astype(logits.dtype), gradient.astype(logits.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        rows, classes = draw.operand(FLOATS, [None, draw.size(1)]).shape
        draw.operand(INDICES, [rows], within=(0, classes - 1))
        return cls()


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


class BatchNormWithGlobalNormalization(TensorFlowOp):
    """The first batch normalization, along the last of four axes. Old Inception graphs have it."""

    variance_epsilon: float
    scale_after_normalization: bool

    def evaluate(self, x: Array, mean: Array, variance: Array, beta: Array, gamma: Array) -> Array:
        factor = 1 / np.sqrt(variance + self.variance_epsilon)
        factor = factor * gamma if self.scale_after_normalization else factor
        return np.asarray((x - mean) * factor + beta)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(FLOATS, [None] * 4)
        for within in (None, (0, 16), None, None):
            draw.operand(x.dtype, x.shape[3:], within=within)
        epsilon = np.float32(draw.choice([0.25, 1e-3]))
        return cls(variance_epsilon=epsilon, scale_after_normalization=draw.boolean())
