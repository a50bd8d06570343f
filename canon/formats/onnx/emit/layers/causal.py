"""Finds the part of a mask that Attention's `is_causal` stands for."""

from __future__ import annotations

import numpy as np

from ..... import ops
from .....ir import Value
from .....ir.dtype import INT64
from .....symbolic import Dim
from .parts import without_leading_units


def split_causal(mask: Value, queries: Dim, keys: Dim, past: Dim) -> list[Value] | None:
    """The other conditions of `mask`, if one is that query i sees the keys up to `past` + i."""
    mask = without_leading_units(mask, 0)
    if _is_causal(mask, queries, keys, past):
        return []
    if isinstance(mask.op, ops.And):
        for one, other in (mask.operands, mask.operands[::-1]):
            if _is_causal(without_leading_units(one, 0), queries, keys, past):
                return [other]
    return None


def _is_causal(mask: Value, queries: Dim, keys: Dim, past: Dim) -> bool:
    if _as_four(mask) != (1, 1, queries, keys):
        return False
    if mask.constant and isinstance(queries, int) and isinstance(keys, int):
        array = mask.array.reshape(queries, keys)
        return isinstance(past, int) and np.array_equal(array, np.tri(queries, keys, past, bool))
    if not isinstance(mask.op, ops.LessEqual):
        return False
    columns, rows = mask.operands
    if (_as_four(columns), _as_four(rows)) != ((1, 1, 1, keys), (1, 1, queries, 1)):
        return False
    return _first_of_range(columns) == 0 and _first_of_range(rows) == past


def _as_four(x: Value) -> tuple[Dim, ...]:
    return (1,) * (4 - x.rank) + x.shape if x.ranked else ()


def _first_of_range(x: Value) -> Dim | None:
    """The first element of `x`, if each of the others is one more than the last."""
    if x.dtype != INT64:
        return None
    if isinstance(x.op, ops.Iota):
        return 0
    if elements := x.array.ravel().tolist() if x.constant else x.facts.elements:
        first = elements[0]
        counts = first is not None and all(n == first + k for k, n in enumerate(elements))
        return first if counts else None
    if isinstance(x.op, ops.Reshape):
        return _first_of_range(x.operands[0])
    if isinstance(x.op, ops.Add):
        for steps, shift in (x.operands, x.operands[::-1]):
            if set(_as_four(shift)) == {1}:
                first, offset = _first_of_range(steps), _first_of_range(shift)
                if first is not None and offset is not None:
                    return first + offset
    if isinstance(x.op, ops.Concat) and all(part.facts.shape == (1,) for part in x.operands):
        firsts = [_first_of_range(part) for part in x.operands]
        first = firsts[0]
        if first is not None and all(n == first + k for k, n in enumerate(firsts)):
            return first
    return None
