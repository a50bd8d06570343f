"""Emitters of the ops that take or give indices."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import ops
from ....ir import Facts, Op, Value
from ....ir.dtype import BOOL, FLOATS, INT64
from ..program import Wire
from .scope import Scope, emits


@emits(ops.Gather)
def gather(s: Scope, op: ops.Gather, x: Value, indices: Value) -> Wire:
    return s.Gather(x, indices, axis=op.axis)


@emits(ops.GatherNd)
def gather_nd(s: Scope, op: Op, x: Value, indices: Value) -> Wire:
    return s.GatherND(x, indices)


@emits(ops.ScatterNd)
def scatter_nd(s: Scope, op: ops.ScatterNd, x: Value, indices: Value, updates: Value) -> Wire:
    """Combining goes through ScatterElements: ScatterND's threads race on a repeated index."""
    if op.combine == "replace":
        return s.ScatterND(x, indices, updates)
    if s.had("ScatterND") and s.has(f"ScatterElements.{op.combine}"):
        return s.ScatterND(x, indices, updates, reduction=op.combine)
    depth, sizes = indices.static_size(-1), ops.sizes(x)
    count = _product(ops.sizes(indices)[:-1])
    rows = ops.reshape(indices, [count, depth])
    if depth > 1:
        strides = ops.vector(_product(sizes[k + 1 : depth]) for k in range(depth))
        rows = rows @ ops.reshape(strides, [depth, 1])
    rest = sizes[depth:]
    rows = ops.reshape(rows, [count, *[1] * len(rest)])
    table = ops.reshape(x, [_product(sizes[:depth]), *rest])
    slices = ops.reshape(updates, [count, *rest])
    cells = ops.broadcast(rows, [count, *rest]) if rest else rows
    if not s.has(f"ScatterElements.{op.combine}"):
        result = _row_by_row(s, op.combine.title(), table, cells, slices)
    elif op.combine in ("add", "mul"):
        result = s.ScatterElements(table, cells, slices, reduction=op.combine)
    else:
        result = s.ScatterElements(table, cells, slices, reduction=op.combine)
        if x.dtype in FLOATS:  # It drops NaN, but a sum of magnitudes keeps that and makes none.
            sums = s.ScatterElements(s.Abs(table), cells, s.Abs(slices), reduction="add")
            result = s.Where(s.IsNaN(sums), sums, result)
    return result if table is x else s.Reshape(result, ops.vector(sizes), allowzero=1)


def _product(sizes: Sequence[ops.Size]) -> ops.Size:
    factors: list[Any] = [size for size in sizes if isinstance(size, Value) or size != 1]
    product: ops.Size = math.prod(factors[1:], start=factors[0]) if factors else 1
    return product


def _row_by_row(s: Scope, kind: str, table: Value, cells: Value, slices: Value) -> Wire:
    body = s.nested()
    step, going = body.input(Facts(INT64, ())), body.input(Facts(BOOL, ()))
    state = body.input(Facts(table.dtype))
    where, update = (body.Gather(v, body.Unsqueeze(step, [0])) for v in (cells, slices))
    combined = body.emit(kind, body.GatherElements(state, where), update)
    body.output(going, Facts(BOOL, ()))
    body.output(body.ScatterElements(state, where, combined))
    count = s.Squeeze(s.Shape(cells, end=1))
    return s.emit_many("Loop", [count, np.True_, table], [table.dtype], body=body)[0]


@emits(ops.NonZero)
def nonzero(s: Scope, op: Op, x: Value) -> Wire:
    return s.Transpose(s.NonZero(x), perm=(1, 0))


@emits(ops.TopK)
def top_k(s: Scope, op: Op, x: Value, k: Value) -> Sequence[Wire]:
    if k.constant and k.ints == (0,):  # ONNX's checker refuses this k.
        nothing = s.Slice(x, [0], [0], [-1])
        return nothing, s.cast(nothing, INT64)
    return s.emit_many("TopK", [x, k], [None, INT64])
