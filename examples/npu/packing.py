"""Lossy rules that store weights in fewer bytes. Each states how far a result may move."""

import numpy as np

from canon import const, literal, never, one_of, rule, variables

from .ops import Conv, Linear, Unpack

x, w, b = variables("x w b")
weighted = one_of(Linear, Conv)(x, literal(w), b)


def spread(op, x, b, slack):
    """The most that a result moves if each weight moves by its `slack`."""
    return op.evaluate(abs(x), slack, np.zeros_like(b))


def int8_step(op, w):
    """For each output channel, the step that makes its largest weight 127."""
    others = (0,) if isinstance(op, Linear) else (1, 2, 3)
    return np.maximum(abs(w).max(others, keepdims=True, initial=0) / 127, 2.0**-126)


@rule(weighted, error=lambda op, x, w, b: spread(op, x, b, 0 * w + int8_step(op, w) / 2))
def pack_int8(op, x, w, b):
    """Each weight moves by half a step at most."""
    if w.dtype != np.float32 or not np.isfinite(w.array).all():
        return never("the weights are not finite float32")
    step = int8_step(op, w.array)
    return op(x, Unpack(const(np.rint(w.array / step), np.int8), step), b)


@rule(weighted, error=lambda op, x, w, b: spread(op, x, b, abs(w) * 2**-11 + 2**-25))
def pack_float16(op, x, w, b):
    """Each weight keeps 11 bits, unless it is subnormal."""
    if w.dtype != np.float32 or not (abs(w.array) <= 65504).all():
        return never("the weights are not float32 within the range of float16")
    return op(x, Unpack(const(w.array, np.float16), np.float32(1)), b)
