"""TensorFlow's image ops, on [batch, height, width, channels]."""

from __future__ import annotations

import itertools

import numpy as np

from ...errors import require
from ...ir import Array, Draw, Op
from ...ir.dtype import FLOAT32, FLOATS, INT32, NUMBERS
from ._base import TensorFlowOp
from ._windows import _Sliding


class _Resize(TensorFlowOp):
    align_corners: bool = False
    half_pixel_centers: bool = False

    def _positions(self, x: Array, size: Array, axis: int) -> Array:
        """Where each new cell lies among the old ones, in TensorFlow's float32 arithmetic."""
        require(x.ndim == 4 and size.shape == (2,), "it needs four axes and two sizes")
        old, new = x.shape[axis], int(size[axis - 1])
        require(old > 0 and new > 0, "sizes must be positive")
        if self.align_corners and new > 1:
            scale = np.float32(old - 1) / np.float32(new - 1)
        else:
            scale = np.float32(old) / np.float32(new)
        return np.asarray((np.arange(new, dtype=FLOAT32) + 0.5 * self.half_pixel_centers) * scale)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        # Only long axes have the near ties that float32 decides.
        longest = draw.choice([6, 6, 6, 60])
        if longest > 6:
            x = draw.operand(NUMBERS, [1, draw.size(1, longest), draw.size(1, 2), 1])
        else:
            x = _Sliding._draw_image(draw, NUMBERS, "NHWC", hollow=False)
        if draw.integer(0, 2) == 2:
            usual = draw.choice([2, 1, 3, 4, 5])
            draw.parameter([n * draw.choice([usual, usual, 2, 1]) for n in x.shape[1:3]], INT32)
        else:
            draw.parameter([draw.size(1, longest), draw.size(1, 6)], INT32)
        grid = draw.integer(0, 2)
        return cls(align_corners=grid == 1, half_pixel_centers=grid == 2)


class ResizeBilinear(_Resize):
    """The image interpolated linearly to `size`, as float32."""

    def evaluate(self, x: Array, size: Array) -> Array:
        result = x.astype(FLOAT32)
        if x.shape[1:3] == tuple(size):
            return result
        for axis in (2, 1):
            positions = self._positions(x, size, axis) - 0.5 * self.half_pixel_centers
            below, above = (
                result.take(cells.astype(int), axis, mode="clip")
                for cells in (np.floor(positions), np.ceil(positions))
            )
            weights = (positions - np.floor(positions)).reshape(-1, *[1] * (3 - axis))
            result = below + (above - below) * weights
        return result


class ResizeBicubic(_Resize):
    """The image interpolated cubically to `size`, as float32, at positions rounded to 1/1024.

    With `half_pixel_centers` the kernel is Keys's, and cells outside the image have no weight.
    """

    def evaluate(self, x: Array, size: Array) -> Array:
        result, a = x.astype(FLOAT32), -0.5 if self.half_pixel_centers else -0.75
        for axis in (1, 2):
            positions = self._positions(x, size, axis) - 0.5 * self.half_pixel_centers
            cells = np.floor(positions).astype(int)[:, None] + np.arange(-1, 3)
            t = np.abs(np.rint(positions.astype(float) * 1024)[:, None] / 1024 - cells)
            near = (a + 2) * t**3 - (a + 3) * t**2 + 1
            weights = np.where(t <= 1, near, a * (t - 1) * (t - 2) ** 2)
            if self.half_pixel_centers:
                weights *= (cells >= 0) & (cells < x.shape[axis])
                weights /= weights.sum(1, keepdims=True)
            taps = np.moveaxis(result, axis, -1).take(cells, -1, mode="clip")
            result = np.moveaxis((taps * weights.astype(FLOAT32)).sum(-1), -1, axis)
        return result


class ResizeNearestNeighbor(_Resize):
    """The image at `size`, each cell a copy of an old one."""

    def evaluate(self, x: Array, size: Array) -> Array:
        rows, columns = (
            np.floor(self._positions(x, size, axis).astype(float) + 0.5 * self.align_corners)
            .astype(int)
            .clip(0, x.shape[axis] - 1)
            for axis in (1, 2)
        )
        return np.asarray(x[:, rows[:, None], columns])


class ResizeArea(TensorFlowOp):
    """The image at `size`, as float32, each cell the mean of the area that it covers."""

    align_corners: bool = False

    def evaluate(self, x: Array, size: Array) -> Array:
        require(x.ndim == 4 and size.shape == (2,), "it needs four axes and two sizes")
        for axis, new in enumerate(size.tolist(), 1):
            old, corners = x.shape[axis], int(self.align_corners and new > 1)
            require(old > 0 and new > 0, "sizes must be positive")
            scale = np.float32(old - corners) / np.float32(new - corners)
            lines, means = np.moveaxis(x, axis, -1), []
            for start, stop in itertools.pairwise(np.arange(new + 1, dtype=FLOAT32) * scale):
                cells = np.arange(int(start), int(np.ceil(stop)))
                shares = np.diff([start, *cells[1:], stop][: len(cells) + 1])
                means.append((lines.take(cells, -1, mode="clip") * shares).sum(-1) / scale)
            x = np.stack(means, axis).astype(FLOAT32)
        return x

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        # No wide integers: where their extremes cancel, float32 leaves only its rounding.
        x = _Sliding._draw_image(draw, (*FLOATS, np.dtype(np.uint8)), "NHWC", hollow=False)
        draw.parameter([draw.size(1, 6), draw.size(1, 6)], INT32)
        return cls(align_corners=min(x.shape[1:3]) > 1 and draw.boolean())


class ExtractImagePatches(_Sliding):
    """The cells of each window, laid out along the channels."""

    ksizes: tuple[int, ...]
    strides: tuple[int, ...]
    rates: tuple[int, ...]

    def evaluate(self, x: Array) -> Array:
        windows = np.moveaxis(self._windows(x, 0, self.ksizes, self.strides, self.rates), 3, -1)
        return windows.reshape(*windows.shape[:3], np.prod(windows.shape[3:]))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape = cls._draw_image(draw, NUMBERS, "NHWC").shape
        ksizes, strides, rates, padding = cls._draw_window(draw, shape, "NHWC", dilated=True)
        return cls(ksizes=ksizes, strides=strides, rates=rates, **padding)
