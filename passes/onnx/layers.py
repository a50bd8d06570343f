"""Turns ONNX's own layers, which are carried, into the ops of the phase `layers`."""

from __future__ import annotations

import math

import numpy as np

from canon import Never, Value, never, ops
from canon.dialects import onnx

from .guard import lowers


def _split_heads(x: Value, heads: int | None) -> Value:
    """[batch, heads, sequence, depth], from that or from [batch, sequence, heads * depth]."""
    if x.rank == 4 or not heads:
        return ops.with_rank(x, 4)
    apart = ops.reshape(x, [*ops.sizes(x)[:2], heads, x.static_size(2) // heads])
    return ops.transpose(apart, (0, 2, 1, 3))


def _joined_heads(y: Value) -> Value:
    batch, heads, sequence, depth = ops.sizes(y)
    return ops.reshape(ops.transpose(y, (0, 2, 1, 3)), [batch, sequence, heads * depth])


@lowers(onnx.Attention, approximate=True)
def adopt_onnx_attention(
    op: onnx.OnnxOp,
    root: Value,
    q: Value,
    k: Value,
    v: Value,
    mask: Value | None,
    past_k: Value | None,
    past_v: Value | None,
    lengths: Value | None,
) -> list[Value | None] | Never:
    """ONNX's Attention = Attention, on keys and values that are joined to their past."""
    results, masked = root.node.results, mask is not None
    if lengths is not None or any(result.users for result in results[3:]):
        return never("it has a padded cache, or gives its scores")
    if op.left_window_size not in (None, -1) or op.right_window_size not in (None, -1):
        return never("it has a sliding window")
    if op.softmax_precision not in (None, 1) or (op.softmax_precision and q.dtype == np.float64):
        return never("it asks for a Softmax in another precision")
    flat = q.rank == 3
    q = _split_heads(q, op.q_num_heads)
    k, v = _split_heads(k, op.kv_num_heads), _split_heads(v, op.kv_num_heads)
    if past_k is not None and past_v is not None:
        if op.is_causal and q.shape[2] != k.shape[2]:
            return never("runtimes differ on what is causal, where new keys and queries differ")
        k, v = ops.Concat(past_k, k, axis=2), ops.Concat(past_v, v, axis=2)
    bias = None
    if mask is not None:
        # From opset 24 a short mask is padded, and not broadcast.
        if op.version > 23 and mask.shape[-1] != k.shape[2]:
            return never("its mask may be shorter than its keys")
        mask = ops.expand_dims(mask, range(4 - mask.rank))
        if mask.dtype != np.bool_:
            mask, bias = None, mask
    if op.is_causal:
        rows, columns = (ops.Iota(ops.vector([ops.size(x, 2)])) for x in (q, k))
        if past_k is not None:
            rows = rows + ops.size(past_k, 2)
        causal = ops.expand_dims(columns, [0, 1, 2]) <= ops.expand_dims(rows, [0, 1, 3])
        mask = causal if mask is None else mask & causal
    scale = 1 / math.sqrt(q.static_size(3)) if op.scale is None else op.scale
    if scale <= 0 or op.softcap < 0:
        return never("its scale or its cap is not positive")
    y = ops.Attention(q, k, v, mask, bias, scale=scale, softcap=op.softcap, zero_masked=masked)
    made = [_joined_heads(y) if flat else y, k, v, None]
    return [value if result.users else None for value, result in zip(made, results, strict=False)]
