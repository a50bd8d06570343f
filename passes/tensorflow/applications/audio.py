"""Lowers TensorFlow's audio features and greedy decoding."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf

from ...lowering.fourier import transform
from ...lowering.sizes import from_front, iota, scalar, wait_for, window
from ...lowering.windows import pad


@rule(tf.AudioSpectrogram)
def lower_audio_spectrogram(op: Any, x: Value) -> Value:
    """AudioSpectrogram = the magnitudes of the transforms of gathered, windowed frames."""
    wait_for(x)
    width, x = op.window_size, ops.transpose(ops.with_rank(x, 2), [1, 0])
    if width < 2 or op.stride < 1:
        raise CanonError("window_size must be at least 2, and stride at least 1")
    starts = iota(ops.maximum((ops.size(x, 1) - width) // op.stride + 1, 0)) * op.stride
    frames = ops.Gather(x, ops.expand_dims(starts, [1]) + np.arange(width)[None], axis=1)
    hann = const(np.sin(np.pi * np.arange(width) / width)[None, None] ** 2, np.float32)
    length = 1 << (width - 1).bit_length()
    real, imag = transform(frames * hann, None, length, kept=length // 2 + 1)
    power = real * real + imag * imag
    return power if op.magnitude_squared else ops.Sqrt(power)


@rule(tf.Mfcc)
def lower_mfcc(op: Any, x: Value, rate: Value) -> Value:
    """Mfcc = log(sqrt(x) @ triangular filters) @ cosines."""
    wait_for(x)
    x, count = ops.with_rank(x, 3), op.filterbank_channel_count
    low, high = op.lower_frequency_limit, op.upper_frequency_limit
    bins, (samples,) = x.static_size(2), rate.ints
    if bins < 2 or not 0 <= low < high or not 0 < op.dct_coefficient_count <= count or samples < 1:
        raise CanonError("it needs two bins, rising limits and no more coefficients than channels")
    hertz = 0.5 * samples / (bins - 1)
    used = range(int(1.5 + low / hertz), int(high / hertz) + 1)
    if used.stop > bins:
        raise CanonError(f"upper_frequency_limit is above half the sample rate of {samples}")
    # Where each bin lies on the mel scale, on which channel c has its peak at c + 1.
    places = np.log((700 + np.array(used) * hertz) / (700 + low))
    places *= (count + 1) / np.log((700 + high) / (700 + low))
    filters = np.maximum(1 - np.abs(places[:, None] - np.arange(1, count + 1)), 0)
    angles = np.outer(np.arange(count) + 0.5, np.arange(op.dct_coefficient_count)) * np.pi / count
    magnitudes = ops.Sqrt(window(x, 2, used.start if used else 0, len(used)))
    logs = ops.Log(ops.Max(magnitudes @ const(filters, np.float32), 1e-12))
    return logs @ const(np.cos(angles) * np.sqrt(2 / count), np.float32)


@rule(tf.CTCGreedyDecoder)
def lower_ctc_greedy_decoder(op: Any, x: Value, lengths: Value) -> list[Value]:
    """CTCGreedyDecoder = ArgMax at the steps that count, numbered by a running sum."""
    wait_for(x, lengths)
    x = ops.with_rank(x, 3)
    steps, batch, classes = ops.sizes(x)

    def by_item(column: Value) -> Value:
        return ops.transpose(ops.squeeze(column, [2]), [1, 0])

    labels, best = by_item(ops.ArgMax(x, axis=2)), by_item(ops.ReduceMax(x, axes=[2]))
    ends = ops.reshape(ops.cast(lengths, np.int64), [batch, 1])
    live = ops.expand_dims(iota(steps), [0]) < ends
    kept = live & ~ops.Equal(labels, scalar(from_front(op.blank_index, classes)))
    if op.merge_repeated:
        kept &= ~ops.Equal(labels, window(pad(labels, [(1, 0)], -1, first=1), 1, 0, steps))
    places = ops.NonZero(kept)
    before = ops.CumSum(ops.cast(kept, np.int64), axis=1, exclusive=True)
    columns = ops.GatherNd(before, places)
    longest = ops.ReduceMax(pad(columns + 1, [(1, 0)], first=0), axes=[0])
    return [
        ops.Concat(window(places, 1, 0, 1), ops.expand_dims(columns, [1]), axis=1),
        ops.GatherNd(labels, places),
        ops.vector([batch, longest]),
        -ops.ReduceSum(ops.Select(live, best, 0), axes=[1]),
    ]
