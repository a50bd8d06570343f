"""Generators of ONNX's whole layers, and meanings where the reference's won't do."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx.defs import OpSchema

from ...errors import require
from ...ir import Array, Draw
from ...ir.dtype import BOOL, FLOAT32, INT32
from ._base import OnnxOp, generates, means
from ._operands import flags, generates_by_schema, real


@generates("Attention")
def _attention(draw: Draw, version: int) -> dict[str, Any]:
    batch, kv_heads, queries, keys, depth = (draw.integer(1, 3) for _ in range(5))
    heads, flat, past = kv_heads * draw.integer(1, 2), draw.boolean(), draw.integer(0, 2)
    keys = queries if past else keys  # Otherwise runtimes differ on what is causal.
    for count, length in ((heads, queries), (kv_heads, keys), (kv_heads, keys)):
        shape = (batch, length, count * depth) if flat else (batch, count, length, depth)
        draw.operand(FLOAT32, shape, within=(-4, 4))
    if draw.present():
        outer = draw.choice([(), (batch, 1), (1, heads)])
        scores = (*outer, queries, past + keys)
        if draw.boolean():
            draw.operand(BOOL, scores)
        else:
            draw.operand(FLOAT32, scores, within=(-8, 8))
    for _ in range(2 if past else 0):
        draw.operand(FLOAT32, (batch, kv_heads, past, depth), within=(-4, 4))
    attributes: dict[str, Any] = {"results": 3 if past else 1, "is_causal": draw.integer(0, 1)}
    if flat:
        attributes |= {"q_num_heads": heads, "kv_num_heads": kv_heads}
    if draw.boolean():
        attributes |= {"scale": real(draw, 0.25, 1.0), "softcap": real(draw, 0.0, 2.0)}
    return attributes


@generates("RotaryEmbedding")
def _rotary_embedding(draw: Draw, version: int) -> dict[str, Any]:
    batch, heads, steps, half = (draw.integer(1, 3) for _ in range(4))
    depth, flat, looked_up = 2 * (half + draw.integer(0, 1)), draw.boolean(), draw.boolean()
    draw.operand(
        FLOAT32,
        (batch, steps, heads * depth) if flat else (batch, heads, steps, depth),
        within=(-4, 4),
    )
    for _ in range(2):
        draw.operand(FLOAT32, (4, half) if looked_up else (batch, steps, half), within=(-1, 1))
    if looked_up:
        draw.parameter([[draw.integer(0, 3) for _ in range(steps)] for _ in range(batch)])
    return {
        "interleaved": draw.integer(0, 1),
        "num_heads": heads,
        "rotary_embedding_dim": 0 if depth == 2 * half else 2 * half,
    }


@generates("GroupNormalization")
def _group_norm(draw: Draw, version: int) -> dict[str, Any]:
    groups = draw.integer(1, 3)
    channels = groups * draw.integer(1, 2)
    draw.operand(FLOAT32, [None, channels, None], min_size=1, within=(-4, 4))
    for _ in range(2):
        draw.operand(FLOAT32, [channels if version >= 21 else groups], within=(-4, 4))
    return {"num_groups": groups, "epsilon": 0.25}


@generates_by_schema("LSTM", "GRU")
def _recurrent(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    gates, states = (4, 2) if schema.name == "LSTM" else (3, 1)
    direction = draw.choice(["forward", "reverse", "bidirectional"])
    count, hidden = 1 + (direction == "bidirectional"), draw.integer(1, 3)
    steps, batch, inputs = draw.operand(FLOAT32, [None] * 3, min_size=1, within=(-2, 2)).shape
    for columns in (inputs, hidden):
        draw.operand(FLOAT32, [count, gates * hidden, columns], within=(-1, 1))
    if draw.present():
        draw.operand(FLOAT32, [count, 2 * gates * hidden], within=(-1, 1))
    if draw.present():
        draw.parameter([draw.integer(0, steps) for _ in range(batch)], INT32)
    for _ in range(states):
        if draw.present():
            draw.operand(FLOAT32, [count, batch, hidden], within=(-1, 1))
    attributes = {"direction": direction, "hidden_size": hidden, "results": 1 + states}
    return attributes | flags(draw, schema, "linear_before_reset")


@means("LSTM", "GRU")
def _sequence_by_sequence(op: OnnxOp, x: Array, *others: Any) -> Any:
    """The reference ignores the lengths, so it is given one sequence at a time, cut to its own."""
    w, r, bias, lengths, *rest = others
    if lengths is None or op.layout:
        return NotImplemented
    require(((lengths >= 0) & (lengths <= len(x))).all(), "a length is out of range")
    state = (len(w), x.shape[1], r.shape[2])
    y, *last = (np.zeros(shape, x.dtype) for shape in [(len(x), *state), state, state])
    whole = type(op)(**op.attributes | {"omitted": ()})
    for k, length in enumerate(lengths):
        if length:
            # The states have an entry for each sequence, and the peepholes do not.
            own = [s if s is None or s.ndim < 3 else s[:, k : k + 1] for s in rest]
            results = whole.evaluate(x[:length, k : k + 1], w, r, bias, None, *own)
            for into, result in zip([y[:length], *last], results, strict=False):
                into[..., k, :] = result[..., 0, :]
    return [None if k in op.omitted else [y, *last][k] for k in range(op.results)]
