"""Lowers TensorFlow's adjustments of an image's colors."""

from __future__ import annotations

import numpy as np

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf

from ...lowering.normalization import widened
from ...lowering.sizes import window


def _image(x: Value) -> Value:
    if x.rank < 3:
        raise CanonError(f"an image has at least three axes, not {x.facts}")
    return widened(x)


def _extremes(image: Value) -> tuple[Value, Value]:
    """Each pixel's largest channel, and how far the smallest is below it."""
    value = ops.ReduceMax(image, axes=[image.rank - 1])
    return value, value - ops.ReduceMin(image, axes=[image.rank - 1])


@rule(tf.AdjustContrastv2)
def lower_adjust_contrast(x: Value, factor: Value) -> Value:
    """AdjustContrastv2 = (x - mean) * factor + mean."""
    image = _image(x)
    mean = ops.ReduceMean(image, axes=[x.rank - 3, x.rank - 2])
    return ops.cast((image - mean) * ops.reshape(factor, []) + mean, x.dtype)


@rule(tf.AdjustHue, approximate=True)
def lower_adjust_hue(x: Value, delta: Value) -> Value:
    """AdjustHue = each channel, as a trapezoid of the moved hue between the pixel's extremes."""
    image = _image(x)
    value, chroma = _extremes(image)
    red, green, blue = (window(image, x.rank - 1, k, 1) for k in range(3))
    divisor = ops.Select(chroma > 0, chroma, 1)
    # The hue in sixths of a turn.
    hue = ops.Select(
        ops.Equal(value, green), (blue - red) / divisor + 2, (red - green) / divisor + 4
    )
    hue = ops.Select(ops.Equal(value, red), (green - blue) / divisor, hue)
    phase = hue + ops.reshape(delta, []) * 6 + const(np.array([5, 3, 1], ndmin=x.rank), np.float32)
    phase -= ops.Floor(phase / 6) * 6
    return ops.cast(value - chroma * ops.Max(ops.Min(ops.Min(phase, 4 - phase), 1), 0), x.dtype)


@rule(tf.AdjustSaturation, approximate=True)
def lower_adjust_saturation(x: Value, scale: Value) -> Value:
    """AdjustSaturation = each channel's distance from the largest, scaled with the chroma."""
    image = _image(x)
    value, chroma = _extremes(image)
    wanted = ops.Max(ops.Min(chroma * ops.reshape(scale, []), value), 0)
    return ops.cast(value - (value - image) / ops.Select(chroma > 0, chroma, 1) * wanted, x.dtype)
