"""Selects the instructions for images that the canonical form spells as moves of elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops
from ...ir import Value
from ...ir.dtype import FLOAT32
from ...rewrite import exclusive, variables
from ...symbolic import Dim
from .emitters import Scope, selects
from .program import Wire

x, y, shape = variables("x y shape")
# A value, the shape in which it is taken, and how often each cell then repeats along each axis.
_Repetition = tuple[Value, list[Dim], list[int]]


@selects(ops.Reshape(exclusive(ops.Broadcast(x, y)), shape), ops.Gather(x, y))
def upsample(s: Scope, root: Value) -> Wire | None:
    """One nearest Resize for repeats of each cell, by whole factors."""
    if root.dtype != FLOAT32 or root.facts.shape is None or root.rank not in (3, 4, 5):
        return None
    source, sizes, factors = root, list(root.shape), [1] * root.rank
    while (source is root or source.used_once) and (step := _repetition(source, sizes)):
        source, sizes = step[:2]
        factors = [a * b for a, b in zip(factors, step[2], strict=True)]
    while source.facts.shape != tuple(sizes) and isinstance(source.op, ops.Reshape):
        source = source.operands[0]
    if source.facts.shape != tuple(sizes) or factors[0] != 1 or max(factors) == 1:
        return None
    mode = {
        "mode": "nearest",
        "nearest_mode": "floor",
        "coordinate_transformation_mode": "asymmetric",
    }
    return s.Resize(source, None, np.array(factors, FLOAT32), **mode)


def _repetition(value: Value, sizes: list[Dim]) -> _Repetition | None:
    """What `value`, taken in the shape `sizes`, repeats."""
    while isinstance(value.op, ops.Reshape):
        value = value.operands[0]
    if isinstance(op := value.op, ops.Gather) and value.facts.shape == tuple(sizes):
        source, indices = value.operands
        old, new = source.shape[op.axis], sizes[op.axis]
        if not (indices.constant and indices.rank == 1 and isinstance(old, int) and old > 0):
            return None
        assert isinstance(new, int)
        if new <= old or not np.array_equal(indices.array, np.arange(old).repeat(new // old)):
            return None
        factors = [new // old if axis == op.axis else 1 for axis in range(source.rank)]
        return source, list(source.shape), factors
    if isinstance(op, ops.Broadcast) and value.ranked and (source := value.operands[0]).ranked:
        padded = (1,) * (value.rank - source.rank) + source.shape
        groups = _groups(list(zip(padded, value.shape, strict=True)), sizes)
        return groups and (source, *groups)
    return None


def _groups(axes: list[tuple[Any, Any]], sizes: Sequence[Dim]) -> Any:
    """Merges `axes`, each a size before and after a broadcast, into `sizes`.

    For each of those it gives the size before and the factor, if the repeats are innermost.
    """
    axes = [(old, new) for old, new in reversed(axes) if new != 1]
    olds, factors = [], []
    for size in sizes:
        kept: list[Any] = []
        factor = 1
        while axes and math.prod(kept) * factor != size:
            old, new = axes.pop()
            if old == new and factor == 1:
                kept.append(old)
            elif old == 1 and isinstance(new, int) and new:
                factor *= new
            else:
                return None
        if math.prod(kept) * factor != size:
            return None
        olds.append(math.prod(kept))
        factors.append(factor)
    return None if axes else (olds, factors)
