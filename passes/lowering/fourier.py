"""The discrete Fourier transform as matrix products, on the real and imaginary parts of a signal.

A long transform of a static length is split into short ones, as Cooley and Tukey do.
"""

from __future__ import annotations

import math

import numpy as np

from canon import Value, const, ops
from canon.ops import Size

from .sizes import iota, scalar, settled
from .windows import pad

Parts = tuple[Value, Value]
_ZERO = 1e-12  # A part of a root of unity that is below this is only rounding.
_LONGEST_DIRECT = 512
_LARGEST_TABLE = _LONGEST_DIRECT**2  # A matrix of more elements is computed by the graph.


def transform(
    real: Value, imag: Value | None, length: Size, *, kept: Size | None = None, sign: int = -1
) -> Parts:
    """The first `kept` bins of the unscaled transform of the last axis, padded to `length`.

    `imag` is None for a real signal, and `sign` is that of the exponent.
    """
    length = settled(length)
    kept = length if kept is None else settled(kept)
    if isinstance(length, int) and length > _LONGEST_DIRECT:
        factor = max(n for n in range(1, math.isqrt(length) + 1) if length % n == 0)
        if factor > 1:
            parts = _in_two_steps(real, imag, factor, length // factor, sign)
            return ops.slice_axis(parts[0], -1, 0, kept), ops.slice_axis(parts[1], -1, 0, kept)
    cos, sin = _roots(ops.size(real, -1), kept, length, sign, real.dtype)
    if imag is None:
        return times_matrix(real, cos), times_matrix(real, sin)
    return (
        times_matrix(real, cos) - times_matrix(imag, sin),
        times_matrix(real, sin) + times_matrix(imag, cos),
    )


def times_matrix(x: Value, matrix: Value) -> Value:
    return x @ matrix if x.rank > 1 else ops.squeeze(ops.expand_dims(x, [0]) @ matrix, [0])


def swap_with_last(x: Value, axis: int) -> Value:
    order = list(range(x.rank))
    order[axis], order[-1] = order[-1], order[axis]
    return ops.transpose(x, order)


def _in_two_steps(real: Value, imag: Value | None, rows: int, columns: int, sign: int) -> Parts:
    """The signal as a matrix: transform its columns, turn each element, and transform its rows."""
    if columns % 2:  # With an even last step, the middle bin of a real signal is exactly real.
        rows, columns = columns, rows
    *batch, given = ops.sizes(real)
    length = rows * columns

    def folded(x: Value) -> Value:
        x = pad(x, [(0, length - given)], first=len(batch))
        return swap_with_last(ops.reshape(x, [*batch, rows, columns]), -2)

    a, b = transform(folded(real), None if imag is None else folded(imag), rows, sign=sign)
    a, b, cos, sin = ops.align_ranks(a, b, *_roots(columns, rows, length, sign, real.dtype))
    a, b = swap_with_last(a * cos - b * sin, -2), swap_with_last(a * sin + b * cos, -2)
    a, b = (
        ops.reshape(swap_with_last(part, -2), [*batch, length])
        for part in transform(a, b, columns, sign=sign)
    )
    return a, b


def _roots(rows: Size, columns: Size, length: Size, sign: int, dtype: object) -> Parts:
    """The matrix exp(sign * 2 pi i * row * column / length).

    Its zeros are exact, or the phase of a real bin would be pi or -pi by chance.
    """
    if type(rows) is type(columns) is type(length) is int and rows * columns <= _LARGEST_TABLE:
        steps = np.outer(np.arange(rows), np.arange(columns)) % length
        angles = steps * (sign * 2 * np.pi / length)
        cos, sin = (np.where(abs(x) < _ZERO, 0, x) for x in (np.cos(angles), np.sin(angles)))
        return const(cos, dtype), const(sin, dtype)
    whole = scalar(length)
    turns = ops.expand_dims(iota(rows), [1]) * ops.expand_dims(iota(columns), [0]) % whole
    angle = ops.cast(turns, np.float64) * (sign * 2 * np.pi / ops.cast(whole, np.float64))
    real, imag = (ops.Select(ops.Abs(x) < _ZERO, 0, x) for x in (ops.Cos(angle), ops.Sin(angle)))
    return ops.cast(real, dtype), ops.cast(imag, dtype)
