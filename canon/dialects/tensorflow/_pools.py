"""TensorFlow's pooling. Padding never counts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from ...ir import Array, Draw, DType, Op
from ...ir.dtype import FLOATS, INT32, INT64, NUMBERS, limits
from ._reductions import widened
from ._windows import _Sliding


class _Pool(_Sliding):
    _dtypes: ClassVar[tuple[DType, ...]] = FLOATS

    def _maxima(self, x: Array, ksize: Sequence[int], strides: Sequence[int]) -> Array:
        windows = self._windows(x, limits(x.dtype)[0], ksize, strides)
        return np.asarray(windows.max(tuple(range(x.ndim, windows.ndim))))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        letters = draw.choice(cls._formats)
        shape = cls._draw_image(draw, cls._dtypes, letters).shape
        ksize, strides, _, padding = cls._draw_window(draw, shape, letters, dilated=False)
        if issubclass(cls, MaxPool | MaxPoolV2) and letters == "NHWC" and draw.integer(0, 7) == 7:
            depth = draw.choice([n for n in range(1, shape[3] + 1) if shape[3] % n == 0])
            ksize = strides = [1, 1, 1, depth]
            padding = {"padding": draw.choice(["VALID", "SAME"])}
        if "ksize" in cls._fields:
            return cls(ksize=ksize, strides=strides, data_format=letters, **padding)
        draw.parameter(ksize, INT32)
        draw.parameter(strides, INT32)
        return cls(data_format=letters, **padding)


class _FixedPool(_Pool):
    ksize: tuple[int, ...]
    strides: tuple[int, ...]


class _Average(_FixedPool):
    def evaluate(self, x: Array) -> Array:
        taps = tuple(range(x.ndim, 2 * x.ndim))
        sums, counts = (
            self._windows(cells, 0, self.ksize, self.strides).sum(taps)
            for cells in (widened(x), np.ones_like(widened(x)))
        )
        return np.asarray(sums / counts, x.dtype)


class _Largest(_FixedPool):
    def evaluate(self, x: Array) -> Array:
        return self._maxima(x, self.ksize, self.strides)


class AvgPool(_Average):
    """The mean of each window."""

    data_format: Literal["NHWC", "NCHW"] = "NHWC"


class AvgPool3D(_Average):
    """AvgPool with three spatial axes."""

    data_format: Literal["NDHWC", "NCDHW"] = "NDHWC"
    _formats = ("NDHWC", "NCDHW")


class MaxPool(_Largest):
    """The largest cell of each window, which may lie along the channels instead. NaN wins."""

    padding: Literal["SAME", "VALID", "EXPLICIT"]  # type: ignore[assignment]
    explicit_paddings: tuple[int, ...] = ()
    data_format: Literal["NHWC", "NCHW"] = "NHWC"
    _dtypes = NUMBERS


class MaxPool3D(_Largest):
    """MaxPool with three spatial axes."""

    data_format: Literal["NDHWC", "NCDHW"] = "NDHWC"
    _formats = ("NDHWC", "NCDHW")


class MaxPoolV2(_Pool):
    """MaxPool with its window and strides as operands."""

    data_format: Literal["NHWC", "NCHW"] = "NHWC"
    _dtypes = NUMBERS

    def evaluate(self, x: Array, ksize: Array, strides: Array) -> Array:
        return self._maxima(x, ksize.tolist(), strides.tolist())


class MaxPoolWithArgmax(_FixedPool):
    """MaxPool, and where in the flattened image, or batch, each window's first largest cell is."""

    Targmax: DType = INT64
    include_batch_in_index: bool = False

    @property
    def result_count(self) -> int:
        return 2

    def evaluate(self, x: Array) -> tuple[Array, Array]:
        places = np.arange(x.size).reshape(x.shape)
        if not self.include_batch_in_index:
            places = places - places[:, :1, :1, :1]
        largest = self._maxima(x, self.ksize, self.strides)
        cells = self._windows(x, 0, self.ksize, self.strides)
        where = self._windows(places, -1, self.ksize, self.strides)
        hits = (cells == largest[..., None, None, None, None]) & (where >= 0)
        first = where.min((4, 5, 6, 7), where=hits, initial=x.size)
        return largest, first.astype(self.Targmax)

    def undefined(self, x: Array) -> Array:
        return np.asarray(np.isnan(x).any())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape = cls._draw_image(draw, NUMBERS, "NHWC", hollow=False).shape
        ksize, strides, _, padding = cls._draw_window(draw, shape, "NHWC", dilated=False)
        return cls(ksize=ksize, strides=strides, include_batch_in_index=draw.boolean(), **padding)
