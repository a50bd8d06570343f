"""Convolution, pooling and resizing: channels first, with any number of spatial axes.

`pads` holds a (before, after) pair for each spatial axis. Padding that depends on a dynamic size
is a Pad op.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from ..errors import require
from ..ir import Array, CanonicalOp, Draw, Facts, Op
from ..ir.dtype import FLOAT32, FLOATS, NUMBERS, accumulator, limits
from ._checks import counted, one_dtype, one_size


class _Sliding(CanonicalOp):
    strides: tuple[int, ...]
    pads: tuple[tuple[int, int], ...]

    def _check(self, x: Facts, *per_axis: Sequence[Any]) -> None:
        counts = {x.rank - 2, *map(len, (self.strides, self.pads, *per_axis))}
        require(len(counts) == 1 and x.rank > 2, "the numbers of spatial axes differ")
        require(
            min(self.strides) >= 1 and min(map(min, self.pads)) >= 0, "a stride or pad is too small"
        )

    def _sizes(self, sizes: Sequence[Any], spans: Sequence[Any]) -> list[Any]:
        """How many windows fit along each axis."""
        rows = zip(sizes, spans, self.pads, self.strides, strict=True)
        return [(size + sum(pads) - span) // stride + 1 for size, span, pads, stride in rows]

    def _taps(
        self, window: Sequence[int], dilations: Sequence[int], counts: Sequence[int]
    ) -> Iterator[tuple[Any, Any]]:
        """Each offset in the window, and the index of the cells that it meets."""
        for tap in itertools.product(*map(range, window)):
            rows = zip(tap, dilations, counts, self.strides, strict=True)
            yield (..., *tap), (..., *(slice(t * d, t * d + n * s, s) for t, d, n, s in rows))

    def _padded(self, x: Array, fill: Any) -> Array:
        # Not np.pad, whose overhead is more than all the rest of a small convolution.
        rows = list(zip(x.shape[2:], self.pads, strict=True))
        padded = np.full((*x.shape[:2], *(size + sum(pads) for size, pads in rows)), fill, x.dtype)
        inside: Any = (..., *(slice(low, low + size) for size, (low, _) in rows))
        padded[inside] = x
        return padded


class _Convolution(_Sliding):
    dilations: tuple[int, ...]
    groups: int = 1
    exact = False
    _sums = True
    _rounds = "long values"

    def _spans(self, window: Sequence[Any]) -> list[Any]:
        return [(size - 1) * d + 1 for size, d in zip(window, self.dilations, strict=True)]

    def _check_weights(self, x: Facts, w: Facts) -> None:
        self._check(x, self.dilations, w.dims[2:])
        require(min(self.groups, *self.dilations) >= 1, "groups and dilations must be positive")
        one_size(w.dims[0] % self.groups, 0)

    def _grouped(self, array: Array, axis: int) -> Array:
        sizes = (self.groups, array.shape[axis] // self.groups)
        split = array.reshape(*array.shape[:axis], *sizes, *array.shape[axis + 1 :])
        return split.astype(accumulator(array.dtype), copy=False)

    @classmethod
    def _draw(cls, draw: Draw) -> tuple[Array, list[int], dict[str, Any]]:
        x = draw.operand(FLOATS, min_rank=3, min_size=1)
        spatial = range(x.ndim - 2)
        return x, [draw.size(1, 3) for _ in spatial], {
            "strides": [draw.choice([1, 1, 2, 3]) for _ in spatial],
            "dilations": [draw.choice([1, 1, 2]) for _ in spatial],
            "groups": draw.choice([n for n in range(1, x.shape[1] + 1) if x.shape[1] % n == 0]),
        }  # fmt: skip


class Conv(_Convolution):
    """The correlation of x [N, C, ...] with weights [M, C / groups, ...], padded with zeros."""

    def infer(self, x: Facts, w: Facts) -> Facts:
        self._check_weights(x, w)
        one_size(x.dims[1], w.dims[1] * self.groups)
        sizes = self._sizes(x.dims[2:], self._spans(w.dims[2:]))
        return Facts(one_dtype([x, w], FLOATS), [x.dims[0], w.dims[0], *sizes])

    def evaluate(self, x: Array, w: Array) -> Array:
        sizes = self._sizes(x.shape[2:], self._spans(w.shape[2:]))
        data, weights = self._grouped(self._padded(x, 0), 1), self._grouped(w, 0)
        total = np.zeros((len(x), *weights.shape[:2], math.prod(sizes)), data.dtype)
        for tap, cells in self._taps(w.shape[2:], self.dilations, sizes):
            total += weights[tap] @ data[cells].reshape(*data.shape[:3], total.shape[-1])
        return total.reshape(len(x), len(w), *sizes).astype(x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x, window, attributes = cls._draw(draw)
        most = draw.choice([0, 2, 2])
        pads = [(draw.integer(0, most), draw.integer(0, most)) for _ in window]
        rows = zip(window, x.shape[2:], pads, attributes["dilations"], strict=True)
        window = [min(k, (size + sum(pad) - 1) // d + 1) for k, size, pad, d in rows]
        groups = attributes["groups"]
        draw.operand(x.dtype, [groups * draw.length(1), x.shape[1] // groups, *window])
        return cls(pads=pads, **attributes)


class ConvTranspose(_Convolution):
    """The adjoint of Conv, for weights [C, M / groups, ...]. `pads` crops the result."""

    def _full(self, sizes: Sequence[Any], window: Sequence[Any]) -> list[Any]:
        rows = zip(sizes, self.strides, self._spans(window), strict=True)
        return [(size - 1) * stride + span for size, stride, span in rows]

    def infer(self, x: Facts, w: Facts) -> Facts:
        self._check_weights(x, w)
        one_size(x.dims[1], w.dims[0])
        full = self._full(x.dims[2:], w.dims[2:])
        sizes = [size - sum(pads) for size, pads in zip(full, self.pads, strict=True)]
        return Facts(one_dtype([x, w], FLOATS), [x.dims[0], w.dims[1] * self.groups, *sizes])

    def evaluate(self, x: Array, w: Array) -> Array:
        full = self._full(x.shape[2:], w.shape[2:])
        data, weights = self._grouped(x, 1), self._grouped(w, 0)
        total = np.zeros((len(x), self.groups, w.shape[1], *full), data.dtype)
        for tap, cells in self._taps(w.shape[2:], self.dilations, x.shape[2:]):
            total[cells] += np.einsum("gcm,ngc...->ngm...", weights[tap], data)
        kept = [slice(low, size - high) for size, (low, high) in zip(full, self.pads, strict=True)]
        merged = total.reshape(len(x), self.groups * w.shape[1], *full)
        return merged[(slice(None), slice(None), *kept)].astype(x.dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x, window, attributes = cls._draw(draw)
        draw.operand(x.dtype, [x.shape[1], draw.length(1), *window])
        pads = [(low := draw.integer(0, k - 1), draw.integer(0, k - 1 - low)) for k in window]
        return cls(pads=pads, **attributes)


class _Pool(_Sliding):
    window: tuple[int, ...]

    def infer(self, x: Facts) -> Facts:
        self._check(x, self.window)
        fits = all(max(pads) < size for pads, size in zip(self.pads, self.window, strict=True))
        require(fits, "a pad must be smaller than the window")
        dtype = one_dtype([x], NUMBERS if isinstance(self, MaxPool) else FLOATS)
        return Facts(dtype, [*x.dims[:2], *self._sizes(x.dims[2:], self.window)])

    def _cells(self, x: Array, fill: Any) -> Array:
        """The cells of all windows, along a new first axis."""
        sizes, padded = self._sizes(x.shape[2:], self.window), self._padded(x, fill)
        require(min(sizes) >= 0, "the window is larger than the input")
        return np.stack([padded[at] for _, at in self._taps(self.window, [1] * len(sizes), sizes)])

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(NUMBERS if cls is MaxPool else FLOATS, min_rank=3, min_size=1)
        if draw.integer(0, 3) == 3 and x[0, 0].size <= 512:  # Each cell is a step of `evaluate`.
            spatial = x.ndim - 2
            return cls(window=x.shape[2:], strides=[1] * spatial, pads=[(0, 0)] * spatial)
        window = [draw.size(1, min(size + 1, 3)) for size in x.shape[2:]]
        pads = [
            (draw.integer(0, k - 1), draw.integer(max(k - size, 0), k - 1))
            for k, size in zip(window, x.shape[2:], strict=True)
        ]
        return cls(window=window, pads=pads, strides=[draw.size(1, 3) for _ in window])


class MaxPool(_Pool):
    """The largest cell of each window. Padding does not count, and NaN wins."""

    _either_zero = True

    def evaluate(self, x: Array) -> Array:
        return np.asarray(self._cells(x, limits(x.dtype)[0]).max(0))


class AvgPool(_Pool):
    """The mean of each window. Padding does not count."""

    exact = False
    _sums = True

    def evaluate(self, x: Array) -> Array:
        wide = accumulator(x.dtype)
        counts = self._cells(np.ones((1, 1, *x.shape[2:]), wide), 0).sum(0)
        return np.asarray(self._cells(x, 0).sum(0, wide) / counts, x.dtype)


class _Interpolation(CanonicalOp):
    grid: Literal["asymmetric", "half_pixel", "align_corners"]
    exact = False
    _sums = True

    def _interpolate(self, x: Array, sizes: Array) -> Array:
        if list(x.shape[2:]) == sizes.tolist():
            return x
        result, shift = x, 0.5 * (self.grid == "half_pixel")
        for axis, new in reversed(list(enumerate(sizes.tolist(), 2))):
            old, ends = x.shape[axis], int(self.grid == "align_corners")
            scale = np.float32(old - ends) / np.float32(max(new - ends, 1))
            positions = (np.arange(new, dtype=FLOAT32) + shift) * scale - shift
            result = self._read(result, axis, positions)
        return result

    def _read(self, x: Array, axis: int, positions: Array) -> Array:
        raise NotImplementedError

    @classmethod
    def _draw_grid(cls, draw: Draw) -> str:
        """Draw the operands, and give a grid."""
        x = draw.operand(FLOAT32, [None] * 4, min_size=1)
        draw.parameter([draw.size(1, 6) for _ in x.shape[2:]])
        return draw.choice(["asymmetric", "half_pixel", "align_corners"])


class Resize(_Interpolation):
    """x [N, C, ...] interpolated linearly to the spatial `sizes`.

    Cell i reads position i * old / new ("asymmetric"), (i + 1/2) * old / new - 1/2 ("half_pixel")
    or i * (old - 1) / (new - 1) ("align_corners"), in float32 and kept within the input.
    """

    def infer(self, x: Facts, sizes: Facts) -> Facts:
        require(x.rank > 2, "it needs a spatial axis")
        return Facts(one_dtype([x], [FLOAT32]), x.dims[:2] + counted(sizes, x.rank - 2))

    def evaluate(self, x: Array, sizes: Array) -> Array:
        return self._interpolate(x, sizes)

    def _read(self, x: Array, axis: int, positions: Array) -> Array:
        cells = (f(positions).astype(int).clip(0, x.shape[axis] - 1) for f in (np.floor, np.ceil))
        low, high = (x.take(indices, axis) for indices in cells)
        weights = (positions % 1).reshape(-1, *[1] * (x.ndim - 1 - axis))
        return np.asarray(low + (high - low) * weights)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        return cls(grid=cls._draw_grid(draw))


class CubicResize(_Interpolation):
    """x [N, C, H, W] interpolated by cubic convolution, on the grids of Resize.

    `slope` is that of the kernel one cell from its centre. Cells past an edge repeat the edge.
    """

    slope: float = -0.75

    def infer(self, x: Facts, sizes: Facts) -> Facts:
        require(x.rank == 4, "it needs two spatial axes")
        return Facts(one_dtype([x], [FLOAT32]), x.dims[:2] + counted(sizes, 2))

    def evaluate(self, x: Array, sizes: Array) -> Array:
        return self._interpolate(x, sizes)

    def _read(self, x: Array, axis: int, positions: Array) -> Array:
        a, terms = self.slope, []
        for tap in (-1, 0, 1, 2):
            cells = np.floor(positions) + tap
            d = np.abs(cells - positions, dtype=np.float64)
            near, far = ((a + 2) * d - (a + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a
            weights = np.where(d <= 1, near, far).reshape(-1, *[1] * (x.ndim - 1 - axis))
            terms.append(x.take(cells.astype(int).clip(0, x.shape[axis] - 1), axis) * weights)
        return np.asarray(sum(terms), FLOAT32)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        return cls(grid=cls._draw_grid(draw), slope=draw.choice([-0.75, -0.5]))
