"""Layers in their parts, for the checker, which would not build one by chance."""

from __future__ import annotations

import numpy as np

from canon import Value, ops
from canon.ops import Select, Softmax, transpose

from ..support.examples import example


def _scores(q: Value, k: Value) -> Value:
    return q @ transpose(k, [*range(k.rank - 2), k.rank - 1, k.rank - 2])


def _weights(scores: Value) -> Value:
    return Softmax(scores, axis=scores.rank - 1)


def _repeated(x: Value) -> Value:
    batch, heads, *rest = ops.sizes(x)
    twice = ops.broadcast(ops.expand_dims(x, [2]), [batch, heads, 2, *rest])
    return ops.reshape(twice, [batch, heads * 2, *rest])


def _grouped(q: Value, k: Value, v: Value, bias: Value) -> Value:
    p = _weights(_scores(q * 0.5, _repeated(k * 0.5)) + bias)
    return Select(ops.Equal(p, p), p, 0) @ _repeated(v)


def _merged_heads(q: Value, k: Value, v: Value, bias: Value) -> Value:
    scores = _scores(q, k)
    apart = ops.reshape(scores, [2, 2, *ops.sizes(scores)[1:]]) - bias
    return _weights(ops.reshape(apart, ops.sizes(scores))) @ v


def _masked(q: Value, k: Value, v: Value, m: Value) -> Value:
    capped = ops.Tanh(_scores(q, k) / 3) * 2
    return _weights(Select(m < 0, -4, capped) * 0.5 + m + 0.25) @ v


def _masked_twice(q: Value, k: Value, v: Value, m: Value) -> Value:
    causal = (m + _scores(q, k)) * ops.cast(m < 1, m.dtype)
    return _weights(Select(np.tri(3, dtype=bool), causal, -2)) @ v


ATTENTION = [
    example(_grouped, ["b", 4, "s", 2], ["b", 2, "t", 2], ["b", 2, "t", 3], ["c", 1, "r", "u"]),
    example(_merged_heads, [4, "s", 2], [4, "t", 2], [4, "t", 2], [2, 1, 1, "t"]),
    example(_masked, ["b", 2, "s", 2], ["b", 1, 3, 2], ["b", 1, 3, 2], ["s", 3]),
    example(_masked_twice, ["b", 3, 2], ["b", 3, 2], ["b", 3, 2], ["b", 1, 3]),
    example(lambda q, k, v: v @ Softmax(k @ q, axis=1), ["b", 2, "s"], ["b", 3, 2], ["b", 2, 3]),
    example(lambda q, k, v: v * _weights(q @ k), ["b", 2, 1, 3], ["b", 2, 3, 1], ["b", 2, 1, 3]),
    example(lambda q, k, v: _weights(q * k) @ v, [2, "s", 1], [2, 1, 3], [2, 3, 1]),
]
