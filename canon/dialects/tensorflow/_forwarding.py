"""TensorFlow's ops that pass their operands on."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import require
from ...ir import Array, Draw, Op
from ...ir.dtype import FLOATS
from ._base import TensorFlowOp


class _Forward(TensorFlowOp):
    def evaluate(self, x: Array) -> Array:
        return x


class Identity(_Forward):
    """x."""


class Snapshot(_Forward):
    """A copy of x."""


class DeepCopy(_Forward):
    """A copy of x."""


class GuaranteeConst(_Forward):
    """x, with a promise that it does not change."""


class StopGradient(_Forward):
    """x, with no gradient."""


class PreventGradient(_Forward):
    """x, whose gradient is an error."""


class PlaceholderWithDefault(_Forward):
    """Its default, x. The reader makes an input in its place if the user names it."""


class _Finite(TensorFlowOp):
    def evaluate(self, x: Array) -> Array:
        require(np.isfinite(x).all(), "the tensor has NaN or infinity")
        return x

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOATS, within=(-1e4, 1e4))
        return cls()


class CheckNumerics(_Finite):
    """x, which must be finite."""


class CheckNumericsV2(_Finite):
    """x, which must be finite."""


class IdentityN(TensorFlowOp):
    """All its operands. Of `T`, their types, only the length counts."""

    T: tuple[Any, ...]

    @property
    def result_count(self) -> int:
        return len(self.T)

    def evaluate(self, *xs: Array) -> tuple[Array, ...]:
        return xs

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        return cls(T=[draw.operand().dtype for _ in range(draw.arity(1, 3))])


class EnsureShape(TensorFlowOp):
    """x, which must have `shape`. There -1 stands for any size, and None for any rank."""

    shape: tuple[int, ...] | None

    def evaluate(self, x: Array) -> Array:
        if self.shape is not None:
            fits = all(want in (-1, have) for want, have in zip(self.shape, x.shape, strict=False))
            require(fits and len(self.shape) == x.ndim, f"{x.shape} is not {self.shape}")
        return x

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape = [draw.choice([size, -1]) for size in draw.operand().shape]
        return cls(shape=draw.choice([shape, shape, None]))
