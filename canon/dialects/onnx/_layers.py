"""Generators of ONNX's whole layers."""

from __future__ import annotations

from typing import Any

from ...ir import Draw
from ...ir.dtype import BOOL, FLOAT32
from ._base import generates
from ._operands import real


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
