"""TensorFlow's ops on complex numbers, with each complex tensor as its real and imaginary parts.

The reader makes these. Arithmetic that real ops can do on the parts needs no class here.
"""

from __future__ import annotations

from typing import Any, Literal

import numpy as np

from ....errors import require
from ....ir import Array, Draw, Op
from ....ir.dtype import FLOAT32, FLOAT64, INT32

__all__ = ["FFT", "IRFFT", "RFFT", "Abs", "Angle", "Complex", "Div", "Function"]

_PARTS = (FLOAT32, FLOAT64)
_FUNCTIONS: dict[str, Any] = {"Exp": np.exp, "Log": np.log, "Cos": np.cos, "Sin": np.sin}


def _joined(real: Array, imag: Array) -> Array:
    require(real.shape == imag.shape, "the parts must have one shape")
    z = real.astype(np.complex128)
    z.imag = imag
    return z


def _parts(z: Any, like: Array) -> tuple[Array, Array]:
    return np.asarray(z.real, like.dtype), np.asarray(z.imag, like.dtype)


def _draw_parts(draw: Draw, dtypes: Any = _PARTS, shape: Any = None, **limits: Any) -> Array:
    real = draw.operand(dtypes, shape, within=(-8, 8), **limits)
    draw.operand(real.dtype, real.shape, within=(-8, 8))
    return real


class _OnParts(Op):
    dialect = "complex"

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_parts(draw)
        return cls()


class _ToParts(_OnParts):
    @property
    def result_count(self) -> int:
        return 2


class Abs(_OnParts):
    """The magnitude."""

    def evaluate(self, real: Array, imag: Array) -> Array:
        return np.asarray(np.abs(_joined(real, imag)), real.dtype)


class Angle(_OnParts):
    """The argument, from -pi to pi."""

    def evaluate(self, real: Array, imag: Array) -> Array:
        return np.asarray(np.angle(_joined(real, imag)), real.dtype)


class Complex(_ToParts):
    """Two parts, broadcast to one shape."""

    def evaluate(self, real: Array, imag: Array) -> tuple[Array, ...]:
        return tuple(np.broadcast_arrays(real, imag))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        real = draw.operand(_PARTS)
        draw.operand(real.dtype, broadcasts=real.shape)
        return cls()


class Function(_ToParts):
    """The function that TensorFlow calls `kind`, of each element."""

    kind: Literal["Exp", "Log", "Cos", "Sin"]

    def evaluate(self, real: Array, imag: Array) -> tuple[Array, Array]:
        return _parts(_FUNCTIONS[self.kind](_joined(real, imag)), real)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_parts(draw)
        return cls(kind=draw.choice(list(_FUNCTIONS)))


class Div(_ToParts):
    """(a + bi) / (c + di). A divisor of 0 gives NaN or infinity."""

    def evaluate(self, a: Array, b: Array, c: Array, d: Array) -> tuple[Array, Array]:
        return _parts(_joined(a, b) / _joined(c, d), a)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        a = _draw_parts(draw)
        _draw_parts(draw, a.dtype, broadcasts=a.shape, nonzero=True)
        return cls()


class _Transform(_OnParts):
    rank: int = 1

    @property
    def _axes(self) -> range:
        return range(-self.rank, 0)

    def _check(self, x: Array, least: Array) -> None:
        require(least.shape == (self.rank,) and least.min() > 0, "each axis needs a length")
        require((x.shape[-self.rank :] >= least).all(), "the signal is shorter than the transform")

    @staticmethod
    def _draw_lengths(draw: Draw) -> list[int]:
        return [draw.choice([4, 3, 2, 1, 6]) for _ in range(draw.choice([1, 1, 2, 3]))]


class FFT(_Transform, _ToParts):
    """The discrete Fourier transform over the last `rank` axes, or its inverse."""

    inverse: bool = False

    def evaluate(self, real: Array, imag: Array) -> tuple[Array, Array]:
        transform = np.fft.ifftn if self.inverse else np.fft.fftn
        return _parts(transform(_joined(real, imag), axes=self._axes), real)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        lengths = cls._draw_lengths(draw)
        _draw_parts(draw, _PARTS, [*draw.shape(0, 1), *lengths])
        return cls(rank=len(lengths), inverse=draw.boolean())


class RFFT(_Transform, _ToParts):
    """FFT of a real signal cropped to `lengths`, up to the middle of the last axis."""

    def evaluate(self, x: Array, lengths: Array) -> tuple[Array, Array]:
        self._check(x, lengths)
        return _parts(np.fft.rfftn(x.astype(FLOAT64), lengths.tolist(), self._axes), x)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        lengths = cls._draw_lengths(draw)
        shape = [*draw.shape(0, 1), *(n + draw.integer(0, 1) for n in lengths)]
        draw.operand(_PARTS, shape, within=(-8, 8))
        draw.parameter(lengths, INT32)
        return cls(rank=len(lengths))


class IRFFT(_Transform):
    """The real signal of `lengths` whose RFFT is given."""

    def evaluate(self, real: Array, imag: Array, lengths: Array) -> Array:
        self._check(real, np.append(lengths[:-1], lengths[-1:] // 2 + 1))
        signal = np.fft.irfftn(_joined(real, imag), lengths.tolist(), self._axes)
        return signal.astype(real.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        *outer, last = lengths = cls._draw_lengths(draw)
        sizes = [n + draw.integer(0, 1) for n in (*outer, last // 2 + 1)]
        _draw_parts(draw, _PARTS, [*draw.shape(0, 1), *sizes])
        draw.parameter(lengths, INT32)
        return cls(rank=len(lengths))
