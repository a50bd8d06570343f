"""The NPU's instructions. Each has a meaning, a type rule and a decomposition."""

import math
from typing import Literal

import numpy as np

from canon import FLOATS, Facts, Op, ops


class NpuOp(Op, abstract=True):
    dialect = "npu"  # Also their domain in an ONNX file.

    def like(self, kind):
        """The canonical op of class `kind` that has this one's attributes."""
        return kind(**{k: v for k, v in self.attributes.items() if k != "activation"})


class Linear(NpuOp):
    """x @ w + b, for a matrix w and a vector b."""

    def evaluate(self, x, w, b):
        return ops.MatMul().evaluate(x, w) + b

    def infer(self, x, w, b):
        return ops.MatMul().infer(x, w)

    def decompose(self, x, w, b):
        return x @ w + ops.expand_dims(b, range(x.rank - 1))

    @classmethod
    def generate(cls, draw):
        x = draw.operand(FLOATS, min_rank=2)
        w = draw.operand(x.dtype, (x.shape[-1], None))
        draw.operand(x.dtype, w.shape[-1:])
        return cls()


class Conv(NpuOp):
    """activation(conv(x, w) + b), on images."""

    strides: tuple[int, int] = (1, 1)
    dilations: tuple[int, int] = (1, 1)
    pads: tuple[tuple[int, int], ...] = ((0, 0), (0, 0))
    groups: int = 1
    activation: Literal["none", "relu"] = "none"

    def evaluate(self, x, w, b):
        y = self.like(ops.Conv).evaluate(x, w) + b[:, None, None]
        return np.maximum(y, y.dtype.type(0)) if self.activation == "relu" else y

    def infer(self, x, w, b):
        return self.like(ops.Conv).infer(x, w)

    def decompose(self, x, w, b):
        y = self.like(ops.Conv)(x, w) + ops.expand_dims(b, [0, 2, 3])
        return ops.Max(y, 0) if self.activation == "relu" else y

    @classmethod
    def generate(cls, draw):
        x = draw.operand(FLOATS, (None, draw.size(1, 3), draw.size(2, 4), draw.size(2, 4)))
        w = draw.operand(x.dtype, (draw.size(1, 3), x.shape[1], draw.size(1, 2), 2))
        draw.operand(x.dtype, w.shape[:1])
        return cls(activation=draw.choice(["none", "relu"]))


class Attention(NpuOp):
    """The canonical Attention, with no soft cap and no gain."""

    scale: float = 1.0
    fill: float = -math.inf
    zero_masked: bool = False

    def evaluate(self, q, k, v, mask=None, bias=None):
        return self.like(ops.Attention).evaluate(q, k, v, mask, bias)

    def infer(self, q, k, v, mask, bias):
        return self.like(ops.Attention).infer(q, k, v, mask, bias, None)

    def decompose(self, *operands):
        return self.like(ops.Attention)(*operands)


class Unpack(NpuOp):
    """codes * scale: weights as they are stored, in int8 or float16."""

    foldable = False  # Or folding would make float32 weights of it again.

    def evaluate(self, codes, scale):
        return codes.astype(scale.dtype) * scale

    def infer(self, codes, scale):
        return Facts(scale.dtype, codes.shape)

    def decompose(self, codes, scale):
        return ops.cast(codes, scale.dtype) * scale
