"""Stores once a weight that is read in two layouts, as a tied embedding is.

Folding a Transpose or a Reshape gives a view of the same memory, which the file would hold twice.
The move is written instead, and a runtime folds it as it loads the model.
"""

from __future__ import annotations

from typing import Any

from ....ir import Array
from ..emit.builder import Builder
from ..program import Wire

_SMALLEST = 1024
"""A weight of fewer elements is not worth an instruction."""


def share_weights(program: Builder) -> None:
    """Make each weight of the pruned `program` that is a view of another a move of that one."""
    views: dict[object, list[tuple[Wire, Array]]] = {}
    for wire in program.captures():
        if wire.tensor is not None and (array := wire.tensor.array).size >= _SMALLEST:
            memory = (array.__array_interface__["data"][0], array.size, array.dtype)
            views.setdefault(memory, []).append((wire, array))
    s, moved = Builder(program.opset, program), {}
    for group in views.values():
        stored, base = next((pair for pair in group if pair[1].flags.c_contiguous), group[0])
        for wire, view in group:
            s.source = wire.source
            if wire is not stored and (move := _move(s, stored, base, view)):
                moved[wire] = move
    if moved:
        program.rewire(moved)
        program.instructions[:0] = s.instructions


def _move(s: Builder, stored: Wire, base: Array, view: Array) -> Wire | None:
    order: Any = sorted(range(view.ndim), key=lambda axis: -view.strides[axis])
    source = view.transpose(order)
    if not (base.flags.c_contiguous and source.flags.c_contiguous):
        return None
    wire = stored if source.shape == base.shape else s.Reshape(stored, source.shape)
    if order == sorted(order):
        return wire
    return s.Transpose(wire, perm=[order.index(axis) for axis in range(view.ndim)])
