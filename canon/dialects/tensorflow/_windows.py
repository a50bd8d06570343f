"""What TensorFlow's ops with a sliding window share: padding, data formats and their generators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np

from ...errors import require
from ...ir import Array, Draw, DType
from ._base import TensorFlowOp


class _Sliding(TensorFlowOp):
    """Its methods take a size, a span and so on for every axis, batch and channels included."""

    padding: Literal["SAME", "VALID"]
    _formats: ClassVar[tuple[str, ...]] = ("NHWC", "NCHW")

    def _pads(self, shape: Sequence[int], spans: Sequence[int], strides: Sequence[int]) -> Array:
        """A row of the cells before and after for each axis."""
        if self.padding == "SAME":
            counts = -(-np.array(shape) // strides)
            totals = np.maximum((counts - 1) * strides + spans - shape, 0)
            return np.stack([totals // 2, (totals + 1) // 2], 1)
        given = self.attributes.get("explicit_paddings") if self.padding != "VALID" else None
        return np.reshape(given or [0, 0] * len(shape), (len(shape), 2))

    def _windows(
        self, x: Array, fill: Any, taps: Sequence[int], strides: Any, rates: Any = None
    ) -> Array:
        """An axis for the position along each axis of `x`, then one for the tap along each."""
        rates = rates or [1] * x.ndim
        require(len(taps) == len(strides) == len(rates) == x.ndim, f"it needs {len(taps)} axes")
        require(min(*taps, *strides, *rates) > 0, "windows, strides and dilations must be positive")
        spans = [(k - 1) * rate + 1 for k, rate in zip(taps, rates, strict=True)]
        pads = self._pads(x.shape, spans, strides)
        padded = np.pad(x, pads, constant_values=np.array(fill, x.dtype))
        counts = (np.array(padded.shape) - spans) // strides + 1
        require(counts.min() >= 0, "the window is larger than the input")
        if not counts.all():
            return np.empty([*counts, *taps], x.dtype)
        view = np.lib.stride_tricks.sliding_window_view(padded, spans)
        return np.asarray(view[tuple(slice(None, None, step) for step in (*strides, *rates))])

    @classmethod
    def _draw_image(
        cls, draw: Draw, dtypes: Sequence[DType], letters: str, *, hollow: bool = True
    ) -> Array:
        """An image with channels. If it may be `hollow`, a spatial size is 0 at times."""
        if draw.boolean():
            ranges = {"N": (0, 2), "C": (1, 4)}
            longest = (int(not hollow or draw.integer(0, 3) < 3), 7 if len(letters) == 4 else 5)
            return draw.operand(dtypes, [draw.size(*ranges.get(a, longest)) for a in letters])
        return draw.operand(dtypes, [None] * len(letters), min_size=1)

    @classmethod
    def _draw_window(
        cls, draw: Draw, shape: Sequence[int], letters: str, *, dilated: bool
    ) -> tuple[list[int], list[int], list[int], dict[str, Any]]:
        """Taps, strides and dilations that fit `shape`, and the attributes for the padding."""
        explicit = "explicit_paddings" in cls._fields
        padding = draw.choice(["VALID", "SAME", "SAME", *["EXPLICIT"] * explicit])
        padding = padding if all(shape[1:]) else "SAME"
        rows, pads = [], []
        for letter, size in zip(letters, shape, strict=True):
            k, stride, rate, pair = 1, 1, 1, [0, 0]
            if letter not in "NC":
                k, stride = draw.choice([1, 2, 3, 3, 4]), draw.choice([1, 2, 2, 3])
                rate = draw.choice([1, 1, 2]) if dilated else 1
                if padding == "EXPLICIT":
                    pair = [draw.integer(0, 2 if dilated else k - 1) for _ in range(2)]
                if padding != "SAME":
                    k = min(k, (size + sum(pair) - 1) // rate + 1)
            rows.append((k, stride, rate))
            pads += pair
        taps, strides, rates = map(list, zip(*rows, strict=True))
        more = {"explicit_paddings": pads} if padding == "EXPLICIT" else {}
        return taps, strides, rates, {"padding": padding, **more}
