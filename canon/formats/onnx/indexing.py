"""Emitters of the ops that take or give indices."""

from __future__ import annotations

from typing import Any

from ... import ops
from ...ir import Op, Value
from ...ir.dtype import INT64
from .emitters import Scope, emits
from .program import Wire


@emits(ops.Gather)
def gather(s: Scope, op: ops.Gather, x: Value, indices: Value) -> Wire:
    return s.Gather(x, indices, axis=op.axis)


@emits(ops.GatherNd)
def gather_nd(s: Scope, op: Op, x: Value, indices: Value) -> Wire:
    return s.GatherND(x, indices)


@emits(ops.ScatterNd)
def scatter_nd(s: Scope, op: ops.ScatterNd, x: Value, indices: Value, updates: Value) -> Wire:
    if op.combine == "replace":
        return s.ScatterND(x, indices, updates)
    return s.ScatterND(x, indices, updates, reduction=op.combine)


@emits(ops.NonZero)
def nonzero(s: Scope, op: Op, x: Value) -> Wire:
    return s.Transpose(s.NonZero(x), perm=(1, 0))


@emits(ops.TopK)
def top_k(s: Scope, op: Op, x: Value, k: Value) -> Any:
    return s.emit_many("TopK", [x, k], [None, INT64])
