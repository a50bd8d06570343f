"""ONNX's own layers as canonical ones, for the lowerings and for the phase `layers`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from canon import CanonError, Never, Value, never, ops
from canon.dialects import onnx


def given(root: Value) -> list[Any]:
    """The operands of `root`, with None for each that is left out."""
    return [None if isinstance(x.op, ops.Absent) else x for x in root.operands]


def _split_heads(x: Value, heads: int | None) -> Value:
    """[batch, heads, sequence, depth], from that or from [batch, sequence, heads * depth]."""
    if x.rank == 4 or not heads:
        return ops.with_rank(x, 4)
    apart = ops.reshape(x, [*ops.sizes(x)[:2], heads, x.static_size(2) // heads])
    return ops.transpose(apart, (0, 2, 1, 3))


def _joined_heads(y: Value) -> Value:
    batch, heads, sequence, depth = ops.sizes(y)
    return ops.reshape(ops.transpose(y, (0, 2, 1, 3)), [batch, sequence, heads * depth])


def attention(op: onnx.OnnxOp, root: Value) -> list[Value | None] | Never:
    """ONNX's Attention = Attention, on keys and values that are joined to their past."""
    q, k, v, mask, past_k, past_v, lengths = given(root)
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


def rotary_embedding(op: onnx.OnnxOp, root: Value) -> Value:
    """ONNX's RotaryEmbedding = RotaryEmbedding, on the rows of the tables at `positions`."""
    x, cos, sin, positions = given(root)
    apart, heads = x, 1
    if x.rank == 3 and op.num_heads:
        sizes = [*ops.sizes(x)[:2], op.num_heads, x.static_size(2) // op.num_heads]
        apart, heads = ops.reshape(x, sizes), 2
    if positions is not None:
        cos, sin = (ops.Gather(table, positions, axis=0) for table in (cos, sin))
    width = op.rotary_embedding_dim or apart.static_size(3)
    if not cos.static_size(2) == sin.static_size(2) == width // 2:
        raise CanonError("its tables have no entry for each pair")
    turn = ops.RotaryEmbedding(width=width, interleaved=bool(op.interleaved))
    y = turn(apart, *(ops.expand_dims(table, [heads]) for table in (cos, sin)))
    return y if apart is x else ops.reshape(y, ops.sizes(x))


_ACTIVATIONS = {"LSTM": ("Sigmoid", "Tanh", "Tanh"), "GRU": ("Sigmoid", "Tanh")}


def recurrent_layer(op: onnx.OnnxOp, root: Value) -> list[Value | None] | Never:
    """ONNX's LSTM and GRU = LSTM and GRU, with the usual activations and no peepholes."""
    kind = type(op).__name__
    operands = given(root)
    usual = op.activations in (None, _ACTIVATIONS[kind], _ACTIVATIONS[kind] * 2)
    if not usual or op.clip is not None or op.layout or any(x is not None for x in operands[7:]):
        return never("it has other activations, a clip or peepholes, or has the batch first")
    if kind == "LSTM" and op.input_forget:
        return never("its input and forget gates are coupled")
    flags = {"reset_after": bool(op.linear_before_reset)} if kind == "GRU" else {}
    results = getattr(ops, kind)(*operands[:7], direction=op.direction, **flags)
    return [
        new if old.users else None for new, old in zip(results, root.node.results, strict=False)
    ]
