"""TensorFlow's adjustments of an image's colors, which lie along its last axis."""

from __future__ import annotations

import colorsys
from collections.abc import Callable

import numpy as np

from ....errors import require
from ....ir import Array, Draw, Op
from ....ir.dtype import FLOAT32
from .._base import TensorFlowOp


class AdjustContrastv2(TensorFlowOp):
    """Each channel's distance from its mean over the image, times `factor`."""

    def evaluate(self, x: Array, factor: Array) -> Array:
        mean = x.mean((-3, -2), FLOAT32, keepdims=True)
        return np.asarray((x - mean) * factor + mean, x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOAT32, min_rank=3, min_size=1, within=(-8, 8))
        draw.operand(FLOAT32, (), within=(-4, 4))
        return cls()


class _EachPixel(TensorFlowOp):
    @staticmethod
    def _map(x: Array, function: Callable[[Array], object]) -> Array:
        require(x.ndim >= 3 and x.shape[-1] == 3, "it takes images with three channels")
        pixels = [function(pixel) for pixel in x.reshape(-1, 3).astype(float)]
        return np.array(pixels, x.dtype).reshape(x.shape)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOAT32, [*draw.shape(2, 3, 1), 3], within=(-1, 4))
        draw.parameter(draw.choice([0.25, -0.4, 0, 1, 0.7]), FLOAT32)
        return cls()


class AdjustHue(_EachPixel):
    """RGB with its hue moved by `delta` of a turn."""

    def evaluate(self, x: Array, delta: Array) -> Array:
        def turned(pixel: Array) -> object:
            hue, saturation, value = colorsys.rgb_to_hsv(*pixel - pixel.min())
            moved = np.array(colorsys.hsv_to_rgb((hue + float(delta)) % 1, saturation, value))
            return pixel.max() - (value - moved)  # So that the largest channel stays as it is.

        return self._map(x, turned)


class AdjustSaturation(_EachPixel):
    """RGB with its saturation times `scale`, held from 0 to 1."""

    def evaluate(self, x: Array, scale: Array) -> Array:
        def scaled(pixel: Array) -> object:
            if pixel.max() <= 0:
                return [pixel.max()] * 3
            hue, saturation, value = colorsys.rgb_to_hsv(*pixel)
            return colorsys.hsv_to_rgb(hue, min(max(saturation * float(scale), 0), 1), value)

        return self._map(x, scaled)
