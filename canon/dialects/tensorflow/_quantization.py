"""TensorFlow's fake quantization: rounding to the values that a few bits can hold."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...errors import require
from ...ir import Array, Draw, Op
from ...ir.dtype import FLOAT32
from ._base import TensorFlowOp


class _FakeQuant(TensorFlowOp):
    num_bits: int = 8
    narrow_range: bool = False

    def _quantize(self, x: Array, low: Any, high: Any) -> Array:
        require(2 <= self.num_bits <= 16, "num_bits must be from 2 to 16")
        levels = np.array([self.narrow_range, (1 << self.num_bits) - 1], FLOAT32)
        scale, inverse = (high - low) / np.ptp(levels), np.ptp(levels) / (high - low)
        # The range is nudged so that one level is exactly 0.
        exact = np.clip(levels[0] - low / scale, *levels)
        zero = np.floor(exact.astype(np.float64) + 0.5).astype(FLOAT32)
        least, most = ((level - zero) * scale for level in levels)
        shifted = np.maximum(np.minimum(x, most), least) - least
        steps = np.floor(shifted * inverse - np.floor(0.5 - least * inverse) + 0.5)
        return np.where((low == 0) & (high == 0), 0, steps * scale)

    @staticmethod
    def _draw_bounds(draw: Draw, *, zeros: bool) -> tuple[float, float]:
        if zeros and draw.integer(0, 7) == 7:
            return 0, 0
        low = draw.choice([-6, -1, 0, -0.1, 0.5, -3.3, -63.75])
        return low, low + draw.choice([12, 2, 1, 0.7, 6, 127.5])

    @staticmethod
    def _draw_levels(draw: Draw) -> dict[str, Any]:
        return {"num_bits": draw.choice([8, 2, 4, 16]), "narrow_range": draw.boolean()}


class FakeQuantWithMinMaxArgs(_FakeQuant):
    """x rounded to one of 2 ** num_bits levels from `min` to `max`; one fewer if narrow."""

    min: float = -6.0
    max: float = 6.0

    def evaluate(self, x: Array) -> Array:
        return self._quantize(x, np.float32(self.min), np.float32(self.max))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOAT32)
        low, high = map(np.float32, cls._draw_bounds(draw, zeros=False))
        return cls(min=low, max=high, **cls._draw_levels(draw))


class _FakeQuantVars(_FakeQuant):
    def evaluate(self, x: Array, low: Array, high: Array) -> Array:
        return self._quantize(x, low, high)


class FakeQuantWithMinMaxVars(_FakeQuantVars):
    """FakeQuantWithMinMaxArgs with its bounds as scalar operands. If both are 0 it gives 0."""

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOAT32)
        for bound in cls._draw_bounds(draw, zeros=True):
            draw.parameter(bound, FLOAT32)
        return cls(**cls._draw_levels(draw))


class FakeQuantWithMinMaxVarsPerChannel(_FakeQuantVars):
    """FakeQuantWithMinMaxVars with bounds for each index of the last axis."""

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        channels = draw.operand(FLOAT32, min_rank=1).shape[-1]
        pairs = [cls._draw_bounds(draw, zeros=True) for _ in range(channels)]
        for side in range(2):
            draw.parameter([pair[side] for pair in pairs], FLOAT32)
        return cls(**cls._draw_levels(draw))
