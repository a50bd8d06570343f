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

x, y, shape, perm = variables("x y shape perm")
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


@selects(ops.Gather(x, y))
def mirror(s: Scope, root: Value) -> Wire | None:
    """One Pad for the gathers that reflect the edges of several axes."""
    source, margins = root, {}
    while isinstance(op := source.op, ops.Gather) and (source is root or source.used_once):
        inner, indices = source.operands
        size = inner.shape[op.axis]
        if op.axis in margins or not isinstance(size, int) or not size:
            break
        if not indices.constant or indices.rank != 1 or indices.static_size(0) <= size:
            break
        before = int(indices.array[0])
        after = indices.static_size(0) - size - before
        if not (0 <= after < size and 0 <= before < size):
            break
        if not np.array_equal(indices.array, np.pad(np.arange(size), (before, after), "reflect")):
            break
        source, margins[op.axis] = inner, (before, after)
    if not margins or not s.filled(source, range(1, source.rank)):
        return None
    pads = [margins.get(axis, (0, 0))[end] for end in (0, 1) for axis in range(source.rank)]
    return s.Pad(source, pads, mode="reflect")


@selects(ops.Reshape(exclusive(ops.Transpose(exclusive(ops.Reshape(x, y)), perm=perm)), shape))
def shuffle_pixels(s: Scope, root: Value, x: Value, perm: tuple[int, ...]) -> Wire | None:
    """DepthToSpace and SpaceToDepth, where the channels come first."""
    if x.dtype != FLOAT32 or not (x.ranked and root.ranked and x.rank == root.rank == 4):
        return None
    cut = root.operands[0].operands[0].shape
    for kind, deep, wide in (("DepthToSpace", x, root), ("SpaceToDepth", root, x)):
        (n, depth, h, w), c = deep.shape, wide.shape[1]
        if not (isinstance(depth, int) and isinstance(c, int) and depth > c > 0):
            continue
        r = math.isqrt(depth // c)
        if depth != c * r * r or wide.shape != (n, c, h * r, w * r):
            continue
        sizes, order = (n, r, r, c, h, w), (0, 3, 4, 1, 5, 2)
        if deep is root:
            sizes, order = (n, c, h, r, w, r), (0, 3, 5, 1, 2, 4)
        if _essence(cut, perm) == _essence(sizes, order):
            return s.emit(kind, x, blocksize=r)
    return None


def _essence(sizes: Sequence[Dim], perm: Sequence[int]) -> tuple[list[Dim], list[int]]:
    """A transposition with no axis of size 1, and with the axes that move together merged."""
    kept = [axis for axis, size in enumerate(sizes) if size != 1]
    runs: list[list[int]] = []
    for position in (kept.index(axis) for axis in perm if axis in kept):
        if runs and runs[-1][-1] == position - 1:
            runs[-1].append(position)
        else:
            runs.append([position])
    merged = [math.prod(sizes[kept[k]] for k in run) for run in sorted(runs)]
    return merged, [sorted(runs).index(run) for run in runs]
