"""The emitter of Attention, which is ONNX's own op only where that means the same."""

from __future__ import annotations

import math

import numpy as np

from ..... import ops
from .....ir import Value, const
from .....ir.dtype import FLOAT16, FLOAT32
from ...program import Wire
from ..scope import Scope, emits
from .parts import expanded, in_parts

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
