"""TensorFlow's convolutions. A filter has its spatial axes first, then channels in and out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Literal, Self

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import FLOATS, INDICES, INT32
from ._reductions import widened
from ._windows import _Sliding


class _Convolution(_Sliding):
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    data_format: str
    _dtypes: ClassVar[tuple[DType, ...]] = FLOATS

    @property
    def _channels(self) -> int:
        return self.data_format.index("C")

    def _taps(self, w: Array) -> list[int]:
        steps = [row[k] for row in (self.strides, self.dilations) for k in (0, self._channels)]
        require(steps == [1] * 4, "strides and dilations must be 1 for batch and channels")
        taps = [1, *w.shape[:-2]]
        taps.insert(self._channels, 1)
        return taps

    def _convolve(self, x: Array, w: Array) -> Array:
        windows = self._windows(widened(x), 0, self._taps(w), self.strides, self.dilations)
        windows = np.moveaxis(windows, self._channels, -1)
        positions, (each, filters) = windows.shape[: x.ndim - 1], w.shape[-2:]
        groups = self._groups(x.shape[self._channels], w)
        taps = int(np.prod(w.shape[:-2]))
        cells = windows.reshape(int(np.prod(positions)), taps, groups, each)
        weights = widened(w).reshape(taps, each, groups, filters // groups)
        rows = cells.transpose(2, 0, 1, 3).reshape(groups, len(cells), taps * each)
        y = rows @ weights.transpose(2, 0, 1, 3).reshape(groups, taps * each, filters // groups)
        y = y.swapaxes(0, 1).reshape(*positions, filters)
        return np.moveaxis(y, -1, self._channels).astype(x.dtype)

    def _spread(self, sizes: Array, w: Array, dy: Array) -> Array:
        """The gradient of the input: each cell of `dy` goes back to the cells of its window."""
        shape = sizes.tolist()
        if len(shape) == 2:
            shape = [len(dy), *shape]
            shape.insert(self._channels, w.shape[-2])
        # Sliding the window over the cells' own numbers says where each product belongs.
        image = [1 if a in "NC" else n for a, n in zip(self.data_format, shape, strict=True)]
        numbers = np.arange(np.prod(image)).reshape(image)
        targets = self._windows(numbers, -1, self._taps(w), self.strides, self.dilations)
        channels, data = shape[self._channels], np.moveaxis(widened(dy), self._channels, -1)
        positions = np.delete(targets.shape[: dy.ndim], [0, self._channels]).tolist()
        require(data.shape == (shape[0], *positions, w.shape[-1]), f"{dy.shape} does not fit")
        groups, taps = self._groups(channels, w), int(np.prod(w.shape[:-2]))
        cells, split = int(np.prod(positions)), (groups, w.shape[-1] // groups)
        products = np.einsum(
            "npgo,tigo->ptngi",
            data.reshape(len(dy), cells, *split),
            widened(w).reshape(taps, w.shape[-2], *split),
        )
        total = np.zeros((numbers.size + 1, *products.shape[2:]), products.dtype)
        np.add.at(total, targets.reshape(cells, taps), products)
        spatial = np.delete(shape, [0, self._channels]).tolist()
        result = total[:-1].reshape(*spatial, len(dy), channels)
        return np.moveaxis(result, [-2, -1], [0, self._channels]).astype(dy.dtype)

    @staticmethod
    def _groups(channels: int, w: Array) -> int:
        groups, rest = divmod(channels, w.shape[-2])
        require(groups and not rest and not w.shape[-1] % groups, f"{w.shape} is the wrong filter")
        return int(groups)

    @classmethod
    def _draw(cls, draw: Draw, shape: Sequence[int], letters: str) -> tuple[Self, list[int]]:
        """An op for an input of `shape`, and the spatial sizes of its filter."""
        taps, strides, rates, padding = cls._draw_window(draw, shape, letters, dilated=True)
        op = cls(strides=strides, dilations=rates, data_format=letters, **padding)
        return op, [k for k, letter in zip(taps, letters, strict=True) if letter not in "NC"]

    @staticmethod
    def _draw_channels(draw: Draw, channels: int) -> list[int]:
        groups = draw.choice([1, *(n for n in range(1, channels + 1) if channels % n == 0)])
        return [channels // groups, groups * draw.size(1, 3)]


class _Planar(_Convolution):
    padding: Literal["SAME", "VALID", "EXPLICIT"]  # type: ignore[assignment]
    explicit_paddings: tuple[int, ...] = ()
    dilations: tuple[int, ...] = (1, 1, 1, 1)
    data_format: Literal["NHWC", "NCHW"] = "NHWC"
    _dtypes = (*FLOATS, INT32)


class _Solid(_Convolution):
    dilations: tuple[int, ...] = (1, 1, 1, 1, 1)
    data_format: Literal["NDHWC", "NCDHW"] = "NDHWC"
    _formats = ("NDHWC", "NCDHW")


class _Forward(_Convolution):
    def evaluate(self, x: Array, w: Array) -> Array:
        return self._convolve(x, w)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        letters = draw.choice(cls._formats)
        x = cls._draw_image(draw, cls._dtypes, letters)
        op, taps = cls._draw(draw, x.shape, letters)
        draw.operand(x.dtype, [*taps, *cls._draw_channels(draw, x.shape[op._channels])])
        return op


class _Backward(_Convolution):
    def evaluate(self, sizes: Array, w: Array, dy: Array) -> Array:
        return self._spread(sizes, w, dy)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        letters = draw.choice(cls._formats)
        ranges = {"N": (0, 2), "C": (1, 4)}
        shape = [draw.size(*ranges.get(a, (1, 7 if len(letters) == 4 else 5))) for a in letters]
        op, taps = cls._draw(draw, shape, letters)
        each, filters = cls._draw_channels(draw, shape[op._channels])
        if len(letters) == 4 and each == shape[op._channels] and draw.boolean():
            draw.parameter([n for n, a in zip(shape, letters, strict=True) if a in "HW"], INT32)
        else:
            draw.parameter(shape, INT32 if len(letters) == 4 else draw.choice(INDICES))
        w = draw.operand(cls._dtypes, [*taps, each, filters])
        draw.operand(w.dtype, op._convolve(np.zeros(shape), np.zeros(w.shape)).shape)
        return op


class Conv2D(_Planar, _Forward):
    """The correlation of an image with a filter, in groups if the filter has fewer channels."""


class Conv3D(_Solid, _Forward):
    """Conv2D with three spatial axes."""


class Conv2DBackpropInput(_Planar, _Backward):
    """The adjoint of Conv2D on an input with `sizes`: all four, or just the height and width."""


class Conv3DBackpropInputV2(_Solid, _Backward):
    """The adjoint of Conv3D on an input with `sizes`."""


class DepthwiseConv2dNative(_Planar):
    """Each channel correlated with its own filters, [height, width, channel, multiplier]."""

    def evaluate(self, x: Array, w: Array) -> Array:
        require(w.ndim == 4 and x.shape[self._channels] == w.shape[2], f"{w.shape} does not fit")
        return self._convolve(x, w.reshape(*w.shape[:2], 1, w.shape[2] * w.shape[3]))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        letters = draw.choice(cls._formats)
        x = cls._draw_image(draw, FLOATS, letters)
        op, taps = cls._draw(draw, x.shape, letters)
        draw.operand(x.dtype, [*taps, x.shape[op._channels], draw.size(1, 3)])
        return op
