"""The emitter of Attention, which is ONNX's own op only where that means the same."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..... import ops
from .....ir import Output, Value, const
from .....ir.dtype import FLOAT16, FLOAT32
from ...program import Wire
from ..scope import Scope, emits
from .causal import split_causal
from .heads import SWAPPED, is_leaner_joined, joined, split_result
from .parts import expanded, in_parts, without_leading_units

_ABSORBING = -1e30
"""A float32 this low stays as it is when a score is added, so to add it is to select it."""


@emits(ops.Attention)
def attention(
    s: Scope, op: ops.Attention, q: Value, k: Value, v: Value, *others: Value
) -> Wire | list[Wire]:
    mask, bias, _ = others
    masked, biased, multiplied = (not isinstance(x.op, ops.Absent) for x in others)
    additive = op.fill == -math.inf or (op.fill <= _ABSORBING and q.dtype == FLOAT32)
    # The instruction's scale is a float32, and it takes the root of that.
    fits = q.dtype in (FLOAT32, FLOAT16) and op.scale > 0 and op.softcap >= 0
    if multiplied or (masked and not additive):
        return in_parts(s)
    if not (s.has("Attention") and (fits or s.had("Attention"))):
        return in_parts(s)
    batch, _, queries, _ = s.root.shape
    as_read = op.fill == -math.inf and (op.zero_masked or not biased)
    if s.had("Attention") and as_read and (whole := _as_in_source(s, op, q, k, v, mask, bias)):
        return whole
    operands = [
        expanded(s, s.wire(q), q.shape, {0: batch, 2: queries}),
        *(expanded(s, s.wire(x), x.shape, {0: batch}) for x in (k, v)),
    ]
    if masked or biased:
        if masked and not biased and op.fill == -math.inf and op.zero_masked:
            wire, terms = s.wire(mask), mask
        else:
            terms = ops.Select(mask, const(0, q.dtype), op.fill) if masked else bias
            terms = terms + bias if masked and biased else terms
            wire = _additive_mask(s, terms, op.zero_masked)
        # ONNX Runtime broadcasts a mask only over the batch and the heads.
        operands.append(expanded(s, wire, terms.shape, {2: queries, 3: v.shape[2]}))
    cap = {"softcap": op.softcap} if op.softcap else {}
    return s.Attention(*operands, scale=op.scale, **cap)


def _as_in_source(
    s: Scope, op: ops.Attention, q: Value, k: Value, v: Value, mask: Value, bias: Value
) -> Wire | None:
    """The one instruction that the lowering takes apart: with its cache, `is_causal` and heads."""
    (batch, _, queries, depth), keys = q.shape, k.shape[2]
    if s.root.shape[:3] != q.shape[:3] or not batch == k.shape[0] == v.shape[0]:
        return None
    conditions, terms = ([] if isinstance(x.op, ops.Absent) else [x] for x in (mask, bias))
    pasts, causal = _pasts(s, k, v), None
    if conditions:
        # Runtimes differ on what is causal, where new keys and queries differ in number.
        if pasts and k.operands[1].shape[2] == queries:
            causal = split_causal(mask, queries, keys, pasts[0].shape[2])
        if causal is None and (causal := split_causal(mask, queries, keys, 0)) is not None:
            pasts = []
    terms += conditions if causal is None else causal
    if terms and not (
        len(terms) == 1 and op.zero_masked and terms[0].shape[-2:] == (queries, keys)
    ):
        return None
    attributes: dict[str, Any] = {} if causal is None else {"is_causal": 1}
    if not (isinstance(depth, int) and depth and op.scale == 1 / math.sqrt(depth)):
        attributes["scale"] = op.scale
    if op.softcap:
        attributes["softcap"] = op.softcap
    data = [q, k.operands[1], v.operands[1]] if pasts else [q, k, v]
    if flat := is_leaner_joined(s, data):
        attributes |= {"q_num_heads": q.shape[1], "kv_num_heads": k.shape[1]}
    operands: list[Any] = [joined(s, x) if flat else x for x in data]
    if terms or pasts:
        operands += [without_leading_units(terms[0], 2) if terms else None, *pasts]
    # A cache that has folded would take an Identity for each output.
    folded = all(x.constant and any(isinstance(u.op, Output) for u in x.users) for x in (k, v))
    results = 3 if pasts or (folded and s.had("Attention.past_key")) else 1
    y, *present = s.emit_many("Attention", operands, [q.dtype] * results, **attributes)
    s.wires.update(zip((k, v), present, strict=False))  # So that nothing reads the Concats.
    return split_result(s, y, SWAPPED) if flat else y


def _pasts(s: Scope, k: Value, v: Value) -> list[Value]:
    """The past keys and values, if `k` and `v` are each a past and what is new."""
    for x in (k, v):
        if not (isinstance(x.op, ops.Concat) and x.op.axis == 2 and len(x.operands) == 2):
            return []
    pasts = [k.operands[0], v.operands[0]]
    return pasts if s.had("Attention.past_key") and pasts[0].shape[2] == pasts[1].shape[2] else []


def _additive_mask(s: Scope, terms: Value, zero_masked: bool) -> Wire:
    """`terms`, changed so that a query with every key masked gets what it gets in parts."""
    wire, levels = s.wire(terms), _levels(terms)
    if s.had("Attention") and zero_masked:
        return wire
    precision = np.finfo(terms.dtype)
    if levels is None or precision.min in levels:
        # ONNX Runtime takes the lowest number for -inf. This factor gives the next one.
        wire = s.Mul(wire, 1 - float(precision.epsneg))
    if not zero_masked and (levels is None or -math.inf in levels):
        # The instruction gives zeros for a row of -inf. This makes such a row NaN.
        largest = s.ReduceMax(wire, [3], keepdims=True)
        wire = s.Add(wire, s.Sub(largest, largest))
    return wire


def _levels(x: Value) -> list[float] | None:
    """The values that the elements of `x` can have, if it is chosen from constants."""
    if x.constant:
        return list(np.unique(x.array))
    if isinstance(x.op, ops.Reshape | ops.Transpose | ops.Broadcast):
        return _levels(x.operands[0])
    if isinstance(x.op, ops.Select) and all(side.constant for side in x.operands[1:]):
        return [level for side in x.operands[1:] for level in np.unique(side.array)]
    return None
