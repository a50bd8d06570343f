"""Lowers TensorFlow's complex ops, which the reader has put in terms of the two real parts."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import CanonError, Value, ops, rule
from canon.dialects.tensorflow.applications import complex_ops
from canon.ops import Size

from ...lowering.fourier import Parts, swap_with_last, transform
from ...lowering.sizes import iota, listed, product, scalar, wait_for


@rule(complex_ops.Complex)
def lower_complex(real: Value, imag: Value) -> Parts:
    """Complex = each part, broadcast to the shape of their sum."""
    shape = ops.sizes(ops.Add(*ops.align_ranks(real, imag)))
    return ops.broadcast(real, shape), ops.broadcast(imag, shape)


def _scaled(real: Value, imag: Value) -> tuple[Value, Value, Value]:
    """The parts over a common scale, so that their squares neither overflow nor vanish; and it."""
    larger = ops.Max(ops.Abs(real), ops.Abs(imag))
    scale = ops.Select((larger > 0) & (larger < np.inf), larger, 1)
    return real / scale, imag / scale, scale


def _magnitude(real: Value, imag: Value) -> Value:
    if real.dtype == np.float32:  # The square of any float32 fits in float64.
        a, b = ops.cast(real, np.float64), ops.cast(imag, np.float64)
        return ops.cast(ops.Sqrt(a * a + b * b), np.float32)
    a, b, scale = _scaled(real, imag)
    return ops.Sqrt(a * a + b * b) * scale


@rule(complex_ops.Abs)
def lower_complex_abs(real: Value, imag: Value) -> Value:
    """|a + bi| = sqrt(a * a + b * b), with no overflow on the way."""
    return _magnitude(real, imag)


@rule(complex_ops.Angle)
def lower_complex_angle(real: Value, imag: Value) -> Value:
    """Angle(a + bi) = Atan2(b, a)."""
    return ops.Atan2(imag, real)


@rule(complex_ops.Function)
def lower_complex_function(op: Any, real: Value, imag: Value) -> Parts:
    """Exp, Log, Cos and Sin of a + bi = their real counterparts, by Euler's formula."""
    match op.kind:
        case "Exp":
            return ops.Exp(real) * ops.Cos(imag), ops.Exp(real) * ops.Sin(imag)
        case "Log":
            return ops.Log(_magnitude(real, imag)), ops.Atan2(imag, real)
        case "Cos":
            return ops.Cos(real) * ops.Cosh(imag), -(ops.Sin(real) * ops.Sinh(imag))
    return ops.Sin(real) * ops.Cosh(imag), ops.Cos(real) * ops.Sinh(imag)


@rule(complex_ops.Div, approximate=True)
def lower_complex_div(a: Value, b: Value, c: Value, d: Value) -> Parts:
    """x / y = x * conj(y) / |y|², with y scaled to about 1 first."""
    wait_for(a, b, c, d)
    a, b, c, d = ops.align_ranks(a, b, c, d)
    c, d, scale = _scaled(c, d)
    norm = (c * c + d * d) * scale
    return (a * c + b * d) / norm, (b * c - a * d) / norm


def _cropped(x: Value, lengths: list[Size]) -> Value:
    if x.rank < len(lengths) or any(isinstance(n, int) and n < 1 for n in lengths):
        raise CanonError(f"{x.facts} needs {len(lengths)} axes, and each a positive length")
    for axis, length in enumerate(lengths, -len(lengths)):
        x = ops.slice_axis(x, axis, 0, length)
    return x


def _along(parts: Parts, axes: range, sign: int) -> Parts:
    for axis in axes:
        real, imag = (swap_with_last(part, axis) for part in parts)
        real, imag = transform(real, imag, ops.size(real, -1), sign=sign)
        parts = swap_with_last(real, axis), swap_with_last(imag, axis)
    return parts


def _count(sizes: list[Size], like: Value) -> Value:
    return ops.cast(scalar(product(sizes)), like.dtype)


@rule(complex_ops.FFT)
def lower_fft(op: Any, real: Value, imag: Value) -> Parts:
    """FFT = products with the matrices of the roots of unity, along each axis."""
    wait_for(real, imag)
    lengths = [ops.size(real, axis) for axis in range(-op.rank, 0)]
    real, imag = _along((real, imag), range(-op.rank, 0), 1 if op.inverse else -1)
    count = _count(lengths, real)
    return (real / count, imag / count) if op.inverse else (real, imag)


@rule(complex_ops.RFFT)
def lower_rfft(op: Any, x: Value, lengths: Value) -> Parts:
    """RFFT = half the bins of the last axis, then FFT along the others."""
    wait_for(x, lengths)
    sizes = listed(lengths, op.rank)
    parts = transform(_cropped(x, sizes), None, sizes[-1], kept=sizes[-1] // 2 + 1)
    return _along(parts, range(-op.rank, -1), -1)


@rule(complex_ops.IRFFT)
def lower_irfft(op: Any, real: Value, imag: Value, lengths: Value) -> Value:
    """IRFFT = the real part of the inverse FFT, where a bin counts for its mirror image too."""
    wait_for(real, imag, lengths)
    *outer, last = sizes = listed(lengths, op.rank)
    bins = last // 2 + 1
    parts = _cropped(real, [*outer, bins]), _cropped(imag, [*outer, bins])
    real, imag = _along(parts, range(-op.rank, -1), 1)
    doubled = ops.expand_dims(iota(bins) * 2, range(real.rank - 1))
    mirrored = (doubled > 0) & (doubled < scalar(last))
    weights = (ops.cast(mirrored, real.dtype) + 1) / _count(sizes, real)
    return transform(real * weights, imag * weights, last, sign=1)[0]
