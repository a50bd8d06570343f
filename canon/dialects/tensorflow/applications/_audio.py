"""TensorFlow's ops for the two ends of a speech model: features, and decoding."""

from __future__ import annotations

import itertools

import numpy as np

from ....errors import require
from ....ir import Array, Draw, Op
from ....ir.dtype import FLOAT32, FLOAT64, INT32, INT64
from .._base import TensorFlowOp


class AudioSpectrogram(TensorFlowOp):
    """[samples, channels] to [channels, frames, bins], by Hann windows padded to a power of 2."""

    window_size: int
    stride: int
    magnitude_squared: bool = False

    def evaluate(self, x: Array) -> Array:
        width = self.window_size
        require(x.ndim == 2 and width > 1 and self.stride > 0, "it needs two axes and a window")
        starts = np.arange(0, len(x) - width + 1, self.stride)
        frames = x.T[:, starts[:, None] + np.arange(width)] * np.hanning(width + 1)[:-1]
        magnitudes = np.abs(np.fft.rfft(frames, 2 ** int(np.ceil(np.log2(width)))))
        return np.asarray(magnitudes ** (1 + self.magnitude_squared), FLOAT32)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        width = draw.integer(2, 6)
        draw.operand(FLOAT32, [width + draw.integer(-1, 6), draw.size(1, 2)], within=(-8, 8))
        return cls(window_size=width, stride=draw.integer(1, 4), magnitude_squared=draw.boolean())


class Mfcc(TensorFlowOp):
    """The mel-frequency cepstral coefficients of a spectrogram of squared magnitudes."""

    upper_frequency_limit: float = 4000.0
    lower_frequency_limit: float = 20.0
    filterbank_channel_count: int = 40
    dct_coefficient_count: int = 13

    def evaluate(self, x: Array, rate: Array) -> Array:
        count = self.filterbank_channel_count
        low, high = self.lower_frequency_limit, self.upper_frequency_limit
        require(x.ndim == 3 and x.shape[2] > 1, "it needs three axes and two bins")
        hertz = 0.5 * int(rate) / (x.shape[2] - 1)
        edges = np.linspace(np.log1p(low / 700), np.log1p(high / 700), count + 2)
        # A bin is shared between the two edges round it. The outer two are no channels.
        bands = np.zeros((*x.shape[:2], count + 2))
        for k in range(int(1.5 + low / hertz), int(high / hertz) + 1):
            mel, magnitude = np.log1p(k * hertz / 700), np.sqrt(x[..., k].astype(FLOAT64))
            above = min(int(np.searchsorted(edges, mel)), count + 1)
            share = (edges[above] - mel) / (edges[above] - edges[above - 1])
            bands[..., above - 1] += magnitude * share
            bands[..., above] += magnitude * (1 - share)
        logs = np.log(np.maximum(bands[..., 1:-1], 1e-12))
        # The cosine transform, from the Fourier transform of the mirrored sequence.
        spectrum = np.fft.fft(np.concatenate([logs, logs[..., ::-1]], -1))
        turned = spectrum * np.exp(-0.5j * np.pi * np.arange(2 * count) / count)
        return np.asarray(
            turned.real[..., : self.dct_coefficient_count] / (2 * count) ** 0.5, FLOAT32
        )

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(
            FLOAT32, [draw.size(1, 2), draw.size(1, 2), draw.choice([9, 17])], within=(0, 8)
        )
        draw.parameter(draw.choice([16000, 8000]), INT32)
        count = draw.integer(1, 5)
        return cls(
            upper_frequency_limit=draw.choice([3900, 3100]),
            lower_frequency_limit=draw.choice([20, 600]),
            filterbank_channel_count=count,
            dct_coefficient_count=draw.integer(1, count),
        )


class CTCGreedyDecoder(TensorFlowOp):
    """The best class at each step of [time, batch, classes], without blanks, as a sparse tensor.

    The results are its indices, values and shape, and minus the sum of the best scores.
    """

    merge_repeated: bool = False
    blank_index: int = -1

    @property
    def result_count(self) -> int:
        return 4

    def evaluate(self, x: Array, lengths: Array) -> tuple[Array, ...]:
        require(lengths.shape == x.shape[1:2] and (lengths <= len(x)).all(), "a length is wrong")
        blank = range(x.shape[2])[self.blank_index]
        rows, costs = [], []
        for item, length in enumerate(lengths):
            path = x[:length, item].argmax(1).tolist()
            path = [label for label, _ in itertools.groupby(path)] if self.merge_repeated else path
            labels = [label for label in path if label != blank]
            rows += [(item, k, label) for k, label in enumerate(labels)]
            costs.append(-x[:length, item].max(1).sum())
        table = np.array(rows, INT64).reshape(-1, 3)
        shape = np.array([len(lengths), table[:, 1].max(initial=-1) + 1], INT64)
        return table[:, :2], table[:, 2], shape, np.array(costs, x.dtype).reshape(-1, 1)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand((FLOAT32, FLOAT64), [None] * 3, min_size=1, within=(-8, 8))
        draw.parameter([len(x) - draw.integer(0, len(x)) for _ in range(x.shape[1])], INT32)
        blank = draw.choice([-1, draw.axis(x.shape[2], negative=True)])
        return cls(merge_repeated=draw.boolean(), blank_index=blank)
