"""Evenly spaced numbers."""

from __future__ import annotations

import numpy as np

from canon import (
    FLOATS,
    CanonError,
    Value,
    ops,
)
from canon.ops import Size
from canon.symbolic import bounds

from .sizes import iota, known, single, times


def number_range(start: Value, limit: Value, delta: Value) -> Value:
    """start, start + delta, ... short of `limit`, which `delta` must not lead away from."""
    dtype = start.dtype
    if delta.splat == 0:
        raise CanonError("delta must not be 0")
    if dtype in FLOATS:
        start, limit, delta = (ops.reshape(x, []) for x in (start, limit, delta))
        length = ops.cast(ops.Ceil((limit - start) / delta), np.int64)
        return start + ops.cast(iota(ops.reshape(length, [1])), dtype) * delta
    first, last, step = single(start), single(limit), single(delta)
    count = _count(first, last, step, dtype.itemsize == 8)
    if isinstance(count, int) and count < 0:
        raise CanonError(f"a delta of {step} leads away from {last}, starting at {first}")
    steps = times(iota(count), step)
    return ops.cast(steps if first == 0 else steps + first, dtype)


def _count(first: Size, last: Size, step: Size, wide: bool) -> Size:
    """⌈(last - first) / step⌉. If the operands are `wide`, their difference may overflow."""
    if step == 1:
        return last if first == 0 else last - first
    spans = [known(n) for n in (first, last)]
    if wide and not all(n is not None and max(map(abs, bounds(n))) < 2**62 for n in spans):
        # The same, from the quotients and remainders of the two ends.
        return last // step - first // step - (first % step - last % step) // step
    return -((first - last) // step)
