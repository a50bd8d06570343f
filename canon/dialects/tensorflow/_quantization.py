"""TensorFlow's fake quantization: rounding to the values that a few bits can hold."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from ...errors import require
from ...ir import Array, Draw, Op
from ...ir.dtype import FLOAT32, FLOAT64, INT32
from ._base import TensorFlowOp
from ._scattering import finite_limits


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


class _QuantizeAndDequantize(TensorFlowOp):
    signed_input: bool = True
    range_given: bool = False
    narrow_range: bool = False
    axis: int = -1

    def _rounded(self, x: Array, low: Array, high: Array, bits: int, half_up: bool) -> Array:
        require(0 < bits < 62 and self.axis >= -1, "num_bits or axis is out of range")
        if self.axis == -1:
            return self._channel(x, low, high, bits, half_up)
        result = np.empty_like(x)
        for k, channel in enumerate(np.moveaxis(x, self.axis, 0)):
            least, most = (low[k], high[k]) if self.range_given else (None, None)
            np.moveaxis(result, self.axis, 0)[k] = self._channel(
                channel, least, most, bits, half_up
            )
        return result

    def _channel(self, x: Array, low: Any, high: Any, bits: int, half_up: bool) -> Array:
        if not self.range_given:
            low, high = x.min(initial=np.inf), x.max(initial=-np.inf)
        half = 2 ** (bits - 1)
        ends = (self.narrow_range - half, half - 1) if self.signed_input else (0, 2 * half - 1)
        first, last = np.array(ends, x.dtype)
        # The side that needs the coarser grid decides it, and the other bound moves to fit.
        scales = [
            code / bound if code * bound > 0 else x.dtype.type(finite_limits(x.dtype).max)
            for code, bound in ((first, low), (last, high))
        ]
        step = low / first if scales[0] < scales[1] else high / last
        low, high = (low, last * step) if scales[0] < scales[1] else (first * step, high)
        codes = (np.maximum(np.minimum(x, high), low) if self.range_given else x) * min(scales)
        return np.asarray((np.floor(codes + 0.5) if half_up else np.rint(codes)) * step, x.dtype)

    def undefined(self, x: Array, *others: Array) -> Array:
        return np.asarray(np.isnan(x) if self.range_given else ~np.isfinite(x).all())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand((FLOAT32, FLOAT32, FLOAT64), min_size=1, within=(-8, 8))
        axis = draw.axis(x.ndim) if x.ndim and draw.boolean() else -1
        shape = () if axis == -1 else (x.shape[axis],)
        for options in ([-2, -1, 0, -0.7], [2, 6, 1.27, 0.5]):
            bounds = [draw.choice(options) for _ in range(int(np.prod(shape)))]
            draw.parameter(np.reshape(bounds, shape), x.dtype)
        bits, more = draw.choice([8, 8, 4, 12]), {}
        if "num_bits" in cls._fields:
            more = {"num_bits": bits, "round_mode": draw.choice(["HALF_TO_EVEN", "HALF_UP"])}
        else:
            draw.parameter(bits, INT32)
        flags = {name: draw.boolean() for name in ("signed_input", "range_given", "narrow_range")}
        return cls(axis=axis, **flags, **more)


class _FixedBits(_QuantizeAndDequantize):
    num_bits: int = 8
    round_mode: Literal["HALF_TO_EVEN", "HALF_UP"] = "HALF_TO_EVEN"

    def evaluate(self, x: Array, low: Array, high: Array) -> Array:
        return self._rounded(x, low, high, self.num_bits, self.round_mode == "HALF_UP")


class QuantizeAndDequantizeV2(_FixedBits):
    """x on a grid of `num_bits` round 0 that spans the range given, or else that of x.

    Each index along `axis` has a range of its own, unless that is -1.
    """


class QuantizeAndDequantizeV4(_FixedBits):
    """QuantizeAndDequantizeV2, but for its gradient."""


class QuantizeAndDequantizeV3(_QuantizeAndDequantize):
    """QuantizeAndDequantizeV2 with the number of bits as an operand."""

    range_given: bool = True

    def evaluate(self, x: Array, low: Array, high: Array, bits: Array) -> Array:
        return self._rounded(x, low, high, int(bits), half_up=False)
