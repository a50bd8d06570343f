"""Layers in their parts, for the checker, which would not build one by chance."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from canon import Graph, Node, Value, const, ops, placeholder
from canon.ops import Select, Sigmoid, Softmax, Tanh, transpose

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
    example(lambda k, v: v @ Softmax(k @ const(np.eye(2), k.dtype), axis=0), ["s", 2], [3, "s"]),
    example(lambda q, k, v: _weights(q * k) @ v, [2, "s", 1], [2, 1, 3], [2, 3, 1]),
]


def _root_mean_square(x: Value) -> Value:
    return ops.Sqrt(ops.ReduceMean(x * x, axes=[x.rank - 1]) + 2**-8)


def _for_each_head(x: Value) -> Value:
    apart, squares = (ops.reshape(each, [ops.size(x, 0), 2, 2]) for each in (x, x * x))
    return apart / ops.Sqrt(ops.ReduceMean(squares, axes=[2]) + 2**-8)


RMS_NORM = [
    example(_for_each_head, ["n", 4]),
    example(lambda x: x / _root_mean_square(x), ["n", 3]),
    example(lambda x, g: x * g / _root_mean_square(x), ["n", 2, "m"], [1, 2, 1]),
    example(lambda x, g: x * (g / _root_mean_square(x)), ["n", 3], [1, 3]),
    example(lambda x: x / ops.Sqrt(ops.ReduceSum(x * x, axes=[1, 2]) / 4), ["n", 2, 2]),
]


def _normalised(x: Value) -> Value:
    ones, zeros = (ops.broadcast(const(n, x.dtype), ops.sizes(x)[2:]) for n in (1, 0))
    return ops.LayerNorm(x, ones, zeros, axis=2, epsilon=0.25)


def _in_groups(x: Value, axis: int) -> Value:
    sizes = ops.sizes(x)
    return ops.reshape(x, [*sizes[:axis], 2, 2, *sizes[axis + 1 :]])


def _group_norm(x: Value) -> Value:
    ones, zeros = np.ones(4, x.dtype), np.zeros(4, x.dtype)
    return ops.GroupNorm(x, ones, zeros, groups=2, epsilon=0.25)


_GAINS = np.array([1, 2, -3, 0.5], np.float32)
GROUP_NORM = [
    example(lambda x: _normalised(_in_groups(x, 1)), ["n", 4, "m"]),
    example(lambda x: _normalised(transpose(_in_groups(x, 2), (0, 2, 1, 3))), ["n", 3, 4]),
]
SCALED_GROUP_NORM = [
    example(lambda x: _group_norm(x) + _GAINS.reshape(1, 4, 1), ["n", 4, "m"]),
    example(
        lambda x: _in_groups(transpose(_group_norm(x), (0, 2, 1)), 2) * _GAINS.reshape(1, 1, 2, 2),
        ["n", 4, 3],
    ),
]


def _cut(x: Value, start: int, stop: int, step: int = 1) -> Value:
    return ops.slice_axis(x, x.rank - 1, start, stop, step)


def _joined(a: Value, b: Value) -> Value:
    return ops.Concat(a, b, axis=a.rank - 1)


def _stacked(a: Value, b: Value) -> Value:
    shape = ops.vector([*ops.sizes(a), 1])
    return _joined(ops.Reshape(a, shape), ops.Reshape(b, shape))


def _rotated(x: Value, angles: Value) -> Value:
    angles = transpose(ops.Concat(angles, angles, axis=0), (1, 0))
    cos, sin = (ops.expand_dims(f(angles), [0]) for f in (ops.Cos, ops.Sin))
    return x * cos + _joined(-_cut(x, 2, 4), _cut(x, 0, 2)) * sin


def _interleaved(x: Value, cos: Value, sin: Value) -> Value:
    partner = _stacked(-_cut(x, 1, 4, 2), _cut(x, 0, 4, 2))
    return x * cos + ops.reshape(partner, ops.sizes(x)) * sin


def _paired(x: Value, cos: Value, sin: Value) -> Value:
    partner = _stacked(-_cut(x, 1, 4, 2), _cut(x, 0, 4, 2))
    return x * cos + ops.reshape(partner * sin, ops.sizes(x))


def _of_one_head(x: Value, cos: Value, sin: Value) -> Value:
    partner = _joined(-_cut(x, 2, 4), _cut(x, 0, 2))
    shape = [ops.size(x, 0), 1, 2, 4]
    return ops.reshape(x * cos, shape) + ops.reshape(partner, shape) * sin


def _paired_of_one_head(x: Value, cos: Value, sin: Value) -> Value:
    partner, shape = _stacked(-_cut(x, 1, 4, 2), _cut(x, 0, 4, 2)), [ops.size(x, 0), 1, 4]
    return ops.reshape(x * cos, shape) + ops.reshape(partner * sin, shape)


def _with_repeated_angles(x: Value, angles: Value) -> Value:
    twice = ops.broadcast(angles, [ops.size(angles, 0), 2, 2])
    return _paired(x, ops.reshape(ops.Cos(twice), [ops.size(angles, 0), 4]), ops.Sin(angles))


def _turned(a: Value, b: Value, cos: Value, sin: Value) -> tuple[Value, Value]:
    return a * cos - b * sin, b * cos + a * sin


_TABLES: list[list[int | str]] = [["n", 2], ["n", 2]]
ROTATED_WHOLE = [
    example(_rotated, [2, "n", 4], [2, "n"]),
    example(_paired, ["n", 4], ["n", 4], ["n", 2, 2]),
    example(_of_one_head, ["n", 2, 4], [1, 2, 4], [1, 1, 2, 4]),
    example(_paired_of_one_head, ["n", 4], [1, 4], ["n", 2, 2]),
    example(_with_repeated_angles, ["n", 4], ["n", 2, 1]),
    example(_interleaved, ["n", 4], ["n", 4], [1, 4]),
]


def _stacked_for_one_head(x: Value, cos: Value, sin: Value) -> Value:
    shape = ops.vector([ops.size(x, 0), 1, 2, 1])
    parts = _turned(_cut(x, 0, 4, 2), _cut(x, 1, 4, 2), cos, sin)
    return _joined(*(ops.Reshape(part, shape) for part in parts))


ROTATED_HALVES = [
    example(_stacked_for_one_head, ["n", 4], *_TABLES),
    example(lambda x, *t: _joined(*_turned(_cut(x, 1, 3), _cut(x, 3, 5), *t)), ["n", 5], *_TABLES),
    example(
        lambda x, *t: _stacked(*_turned(_cut(x, 0, 4, 2), _cut(x, 1, 4, 2), *t)), ["n", 4], *_TABLES
    ),
]
PARTLY_ROTATED = [
    example(
        lambda x, *t: _joined(ops.RotaryEmbedding(width=4)(_cut(x, 0, 4), *t), _cut(x, 4, 6)),
        ["n", 6],
        *_TABLES,
    )
]


def _dense(x: Value, gates: int, seed: int) -> list[Value]:
    """`gates` affine functions of `x`, of 2 features each."""
    random = np.random.default_rng(seed)
    w, b = (
        random.integers(-4, 5, (n, 2 * gates)).astype(x.dtype) / 4 for n in (x.static_size(1), 1)
    )
    y = x @ w + b
    return [_cut(y, 2 * k, 2 * k + 2) for k in range(gates)]


def _lstm(x: Value, h: Value, c: Value) -> list[Value]:
    i, f, g, o = (a + b for a, b in zip(_dense(x, 4, 0), _dense(h, 4, 1), strict=True))
    c = Sigmoid(f) * c + Sigmoid(i) * Tanh(g)
    return [Sigmoid(o) * Tanh(c), c]


def _gru(x: Value, h: Value, copy: Value) -> list[Value]:
    fed, own = _dense(x, 3, 0), _dense(h, 3, 1)
    z, reset = Sigmoid(fed[0] + own[0]), Sigmoid(fed[1] + own[1])
    return [z * h + (1 - z) * Tanh(fed[2] + reset * own[2])] * 2


def _gru_that_resets_first(x: Value, h: Value, copy: Value) -> list[Value]:
    z, reset = map(Sigmoid, _dense(_joined(x, h), 2, 0))
    (n,) = _dense(_joined(x, reset * h), 1, 1)
    return [h + z * (Tanh(n) - h)] * 2


def _loop(cell: Callable[..., list[Value]]) -> Graph:
    step, xs = placeholder("0", "int64", []), placeholder("3", "float32", ["t", "b", 3])
    states = [placeholder(name, "float32", ["b", 2]) for name in "12"]
    new = cell(ops.Gather(xs, step, axis=0), *states)
    body = Graph([step, *states, xs], dict(zip("0123", [const(True), *new, new[0]], strict=True)))
    inputs = [placeholder(x.node.name or "", x.dtype, ["b", 2]) for x in states]
    inputs.append(placeholder("x", "float32", ["t", "b", 3]))
    # Huge numbers would cancel within the loop, where the checker cannot measure rounding.
    operands = [ops.Dim(inputs[2], axis=0), const(True), *map(Tanh, inputs)]
    loop = Node(ops.While(body=body, carried=2), operands)
    return Graph(inputs, dict(zip(["h", "c", "y"], loop.results, strict=True)))


RECURRENT = [_loop(cell) for cell in (_lstm, _gru, _gru_that_resets_first)]
