"""Selects the instructions that index one axis, for constant rows that count along the others."""

from __future__ import annotations

import numpy as np

from .... import ops
from ....ir import Array, Value
from ....rewrite import variables
from ..emit.scope import Scope, selects
from ..program import Wire

x, y, rows = variables("x y rows")


def _along_one_axis(rows: Value, rank: int) -> tuple[int, Array] | None:
    """An axis and the indices along it, if each row has its own place as its other indices."""
    if not (rows.constant and rows.rank == rank + 1 and rows.shape[-1] == rank):
        return None
    places = np.indices(rows.array.shape[:-1], sparse=True)
    moved = [k for k, place in enumerate(places) if (rows.array[..., k] != place).any()] or [0]
    return None if moved[1:] else (moved[0], np.ascontiguousarray(rows.array[..., moved[0]]))


@selects(ops.GatherNd(x, rows))
def reverse_sequences(s: Scope, x: Value, rows: Value) -> Wire | None:
    found = _along_one_axis(rows, 2) if s.had("ReverseSequence") else None
    if found is None or found[1].shape != x.shape[:2]:
        return None
    time, cells = found[0], np.moveaxis(found[1], found[0], 0)
    lengths, steps = cells[0] + 1, np.arange(len(cells))[:, None]
    if not np.array_equal(cells, np.where(steps < lengths, lengths - 1 - steps, steps)):
        return None
    return s.ReverseSequence(x, lengths, time_axis=time, batch_axis=1 - time)


@selects(ops.GatherNd(x, rows))
def gather_elements(s: Scope, x: Value, rows: Value) -> Wire | None:
    found = _along_one_axis(rows, x.rank) if s.had("GatherElements") else None
    return None if found is None else s.GatherElements(x, found[1], axis=found[0])


@selects(ops.ScatterNd(x, rows, y))
def scatter_elements(s: Scope, op: ops.ScatterNd, x: Value, rows: Value, y: Value) -> Wire | None:
    found = _along_one_axis(rows, x.rank) if s.had("ScatterElements", "Scatter") else None
    if found is None or not (op.combine == "replace" or s.has(f"ScatterElements.{op.combine}")):
        return None
    reduction = {} if op.combine == "replace" else {"reduction": op.combine}
    return s.ScatterElements(x, found[1], y, axis=found[0], **reduction)
