"""Scaled dot-product attention."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..errors import require
from ..ir import Array, Draw, Facts, Op, Value
from ..ir.dtype import BOOL, FLOATS, INT64
from ..symbolic import broadcast as common_size
from ._build import reshape, size, sizes, transpose, vector
from ._checks import one_dtype, one_size
from ._elementwise import Equal, Select, Tanh
from ._indexing import Gather
from ._layer import Layer
from ._linear import MatMul, Softmax
from ._shapes import Iota, Reshape, Transpose


class Attention(Layer):
    """softmax(select(mask, scale * q @ kᵀ * gain, fill) + bias) @ v, for each head.

        q            [batch, heads, queries, depth]
        k, v         [batch, kv_heads, keys, depth], [batch, kv_heads, keys, width]
        the others   [batch, heads, queries, keys], where any size may be 1; the mask is bool
        result       [batch, heads, queries, width]

    `batch` and `queries` broadcast. Each head of k and v serves heads / kv_heads neighbouring heads
    of q. A `softcap` c other than 0 turns each scaled product s into c * tanh(s / c). A query whose
    scores are all -inf has weights that are NaN; with `zero_masked`, such weights count as 0.
    """

    scale: float = 1.0
    softcap: float = 0.0
    fill: float = -math.inf
    zero_masked: bool = False

    def infer(
        self,
        q: Facts,
        k: Facts,
        v: Facts,
        mask: Facts | None,
        bias: Facts | None,
        gain: Facts | None,
    ) -> Facts:
        dtype = one_dtype([x for x in (q, k, v, bias, gain) if x is not None], FLOATS)
        masks = [x for x in (mask, bias, gain) if x is not None]
        require(mask is None or mask.dtype == BOOL, "the mask must be bool")
        require(all(x.rank == 4 for x in (q, k, v, *masks)), "each operand must have 4 axes")
        heads, kv_heads = q.dims[1], one_size(k.dims[1], v.dims[1])
        if isinstance(heads, int) and isinstance(kv_heads, int):
            require(kv_heads and heads % kv_heads == 0, "the heads of k must divide those of q")
        one_size(q.dims[3], k.dims[3])
        keys = one_size(k.dims[2], v.dims[2])
        for x in masks:
            for own, whole in ((x.dims[1], heads), (x.dims[3], keys)):
                one_size(whole if own == 1 else own, whole)
        batch = common_size(*(x.dims[0] for x in (q, k, v, *masks)))
        queries = common_size(*(x.dims[2] for x in (q, *masks)))
        return Facts(dtype, [batch, heads, queries, v.dims[3]])

    def evaluate(
        self,
        q: Array,
        k: Array,
        v: Array,
        mask: Array | None = None,
        bias: Array | None = None,
        gain: Array | None = None,
    ) -> Array:
        given: list[Any] = [
            x if x is None else Facts(x.dtype, x.shape) for x in (q, k, v, mask, bias, gain)
        ]
        self.infer(*given)  # Numpy would broadcast more than the op allows.
        number = q.dtype.type
        k, v = (np.repeat(x, q.shape[1] // x.shape[1], axis=1) for x in (k, v))
        scores = MatMul().evaluate(q * number(self._factor), k.swapaxes(2, 3))
        if self.softcap:
            scores = np.tanh(scores) * number(self.softcap)
        if gain is not None:
            scores = scores * gain
        if mask is not None:
            scores = np.where(mask, scores, number(self.fill))
        weights = Softmax(axis=3).evaluate(scores if bias is None else scores + bias)
        if self.zero_masked:
            weights = np.where(np.isnan(weights), number(0), weights)
        return MatMul().evaluate(weights, v)

    @property
    def _factor(self) -> float:
        """What q is multiplied by."""
        return self.scale / (self.softcap or 1)

    def decompose(
        self,
        q: Value,
        k: Value,
        v: Value,
        mask: Value | None = None,
        bias: Value | None = None,
        gain: Value | None = None,
    ) -> Value:
        k, v = (_for_each_head(x, q) for x in (k, v))
        scores = (q if self._factor == 1 else q * self._factor) @ _turned(k)
        if self.softcap:
            scores = Tanh(scores) * self.softcap
        if gain is not None:
            scores = scores * gain
        if mask is not None:
            scores = Select(mask, scores, self.fill)
        weights = Softmax(scores if bias is None else scores + bias, axis=3)
        if self.zero_masked:
            weights = Select(Equal(weights, weights), weights, 0)
        return weights @ v

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        kv_heads = draw.integer(1, 2)
        heads = kv_heads * draw.integer(1, 2)
        q = draw.operand(FLOATS, [None, heads, None, None], min_size=1)
        batch, _, queries, depth = q.shape
        k = draw.operand(
            q.dtype, [draw.choice([batch, batch, 1]), kv_heads, None, depth], min_size=1
        )
        draw.operand(q.dtype, [*k.shape[:3], None], min_size=1)
        for dtype in (BOOL, q.dtype):
            if draw.present():
                draw.operand(
                    dtype, [draw.choice([n, 1]) for n in (batch, heads, queries, k.shape[2])]
                )
        if draw.integer(0, 3) == 3:
            draw.operand(q.dtype, [1, 1, queries, k.shape[2]])
        return cls(
            scale=draw.choice([1.0, 0.5, 0.125]),
            softcap=draw.choice([0.0, 0.0, 2.0]),
            fill=draw.choice([-math.inf, -math.inf, 0.0, -4.0]),
            zero_masked=draw.boolean(),
        )


def _for_each_head(x: Value, q: Value) -> Value:
    """Keys or values, with each head repeated for the queries that share it."""
    own = size(x, 1)
    if x.shape[1] in (1, q.shape[1]):
        return x
    heads = size(q, 1)
    if isinstance(own, int) and isinstance(heads, int):
        return Gather(x, np.arange(heads, dtype=INT64) // (heads // own), axis=1)
    return Gather(x, Iota(vector([heads])) // (heads // own), axis=1)


def _turned(k: Value) -> Value:
    """`k` with its last two axes swapped, by one move in all if a move made it."""
    if isinstance(k.op, Reshape) and 1 in k.shape[2:]:
        return reshape(k.operands[0], [sizes(k)[axis] for axis in (0, 1, 3, 2)])
    if isinstance(k.op, Transpose):
        return transpose(k.operands[0], [k.op.perm[axis] for axis in (0, 1, 3, 2)])
    return transpose(k, (0, 1, 3, 2))
