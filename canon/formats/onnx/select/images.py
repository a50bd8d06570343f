"""Selects the instructions for images that the canonical form spells as moves of elements."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import ops
from ....ir import Value
from ....ir.dtype import FLOAT32
from ....rewrite import exclusive, one_of, variables
from ....rewrite.pattern.matcher import Matcher
from ....symbolic import Dim, maximum
from ..emit.scope import Scope, selects
from ..program import Wire

x, y, shape, perm, shift, period = variables("x y shape perm shift period")
_MOVES = (ops.Reshape, ops.Transpose, ops.Broadcast, ops.Gather)
_LONGEST = 12
_LARGEST_FACTOR = 32
# An axis is a product of factors, the outermost first. Each has a size, and is an axis of the
# source or, with None, a repetition.
_Axis = list[tuple[Any, int | None]]


@selects(one_of(ops.Reshape, ops.Gather)(x, y), ops.Transpose(x))
def upsample(s: Scope, root: Value) -> Wire | None:
    """One nearest Resize for a chain of moves that repeats each cell, by whole factors."""
    if root.dtype != FLOAT32 or root.facts.shape is None or root.rank not in (3, 4, 5):
        return None
    chain = [root]
    while len(chain) < _LONGEST and isinstance((x := chain[-1].operands[0]).op, _MOVES):
        if not x.used_once or not x.ranked:
            break
        chain.append(x)
    for count in range(len(chain), 0, -1):
        if not any(isinstance(value.op, ops.Broadcast | ops.Gather) for value in chain[:count]):
            break
        source = chain[count - 1].operands[0]
        if source.ranked and source.rank == root.rank:
            axes = _follow(source, chain[:count][::-1])
            if axes and (resized := _resize(s, source, axes)):
                return resized
    return None


def _follow(source: Value, moves: Sequence[Value]) -> list[_Axis] | None:
    """What the axes of the last of `moves` are made of, unless one cuts a factor or picks cells."""
    axes: Any = [[] if size == 1 else [(size, k)] for k, size in enumerate(source.shape)]
    for value in moves:
        if isinstance(op := value.op, ops.Transpose):
            axes = [axes[k] for k in op.perm]
        elif isinstance(op, ops.Gather):
            indices, old = value.operands[1], _size(axes[op.axis])
            if not (indices.constant and indices.rank == 1 and isinstance(old, int)):
                return None
            count = indices.static_size(0) // max(old, 1)
            if count < 2 or not np.array_equal(indices.array, np.arange(old).repeat(count)):
                return None
            axes[op.axis].append((count, None))
        elif isinstance(op, ops.Broadcast):
            axes = [[] for _ in range(value.rank - len(axes))] + axes
            for axis, size in zip(axes, value.shape, strict=True):
                if not axis and isinstance(size, int) and size > 1:
                    axis.append((size, None))
        else:
            factors = [factor for axis in axes for factor in axis][::-1]
            axes = [[] for _ in value.shape]
            for axis, size in zip(axes, value.shape, strict=True):
                while factors and _size(axis) != size:
                    axis.append(factors.pop())
            if factors:
                return None
        if tuple(map(_size, axes)) != value.shape:
            return None
    return list(axes)


def _size(axis: _Axis) -> Any:
    return math.prod(size for size, _ in axis)


def _resize(s: Scope, source: Value, axes: list[_Axis]) -> Wire | None:
    if any(origin is not None for axis in axes for _, origin in axis[1:]):
        return None
    units = iter(k for k, size in enumerate(source.shape) if size == 1)
    perm = [axis[0][1] if axis and axis[0][1] is not None else next(units) for axis in axes]
    scales = np.ones(source.rank, FLOAT32)
    scales[perm] = [_size([factor for factor in axis if factor[1] is None]) for axis in axes]
    if scales[0] != 1 or scales.max() == 1:
        return None
    if s.had("Expand", "Tile") and not s.had("Resize"):  # Those copy whole rows, and faster.
        return None
    grid = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    resized = s.Resize(source, None, scales, mode="nearest", **grid)
    return resized if perm == sorted(perm) else s.Transpose(resized, perm=perm)


@selects(ops.Resize(x, y))
def resize_by_factors(s: Scope, root: Value, op: ops.Resize, x: Value) -> Wire | None:
    """Whole factors need no sizes, and ONNX Runtime keeps its fast layout for them."""
    factors = [
        next((k for k in range(1, _LARGEST_FACTOR + 1) if old * k == new), 0)
        for old, new in zip(x.shape, root.shape, strict=True)
    ]
    if not all(factors):
        return None
    scales = np.array(factors, FLOAT32)
    return s.Resize(x, None, scales, mode="linear", coordinate_transformation_mode=op.grid)


@selects(ops.Gather(x, y))
def mirror(s: Scope, root: Value) -> Wire | None:
    """One Pad for the gathers that reflect the edges of several axes."""
    source, margins = root, {}
    while isinstance(op := source.op, ops.Gather) and (source is root or source.used_once):
        inner, indices = source.operands
        found = None if op.axis in margins else _reflection(indices, inner.shape[op.axis])
        if found is None:
            break
        source, margins[op.axis] = inner, found
    if not margins or not (s.had("Pad") or s.filled(source, range(1, source.rank))):
        return None
    pads = [margins.get(axis, (0, 0))[end] for end in (0, 1) for axis in range(source.rank)]
    return s.Pad(source, pads, mode="reflect")


def _reflection(indices: Value, size: Dim) -> tuple[int, int] | None:
    """How many cells `indices` reflect before and after an axis of `size`, if that is all."""
    if not indices.ranked or indices.rank != 1:
        return None
    added = indices.shape[0] - size
    if not isinstance(added, int) or added <= 0:
        return None
    if not isinstance(size, int):
        before = _periodic_offset(indices, size - 1)
        return (before, added - before) if before is not None and 0 <= before <= added else None
    if not indices.constant:
        return None
    before = int(indices.array[0])
    margins = before, added - before
    if not all(0 <= margin < size for margin in margins):
        return None
    same = np.array_equal(indices.array, np.pad(np.arange(size), margins, "reflect"))
    return margins if same else None


_THERE_AND_BACK = [
    Matcher(x - ops.Abs(distance), ("x", "shift", "period"), {"shift": None})
    for phases in ((ops.Iota(y) + shift) % period, ops.Iota(y) % period)
    for distance in (x - phases, phases - x)
]


def _periodic_offset(indices: Value, last: Dim) -> int | None:
    """k, if index i is last - |last - (i - k) mod max(2 * last, 1)|, as on a dynamic axis."""
    wanted = (last,), (maximum(2 * last, 1),)
    for matcher in _THERE_AND_BACK:
        for (turn, offset, length), _ in matcher.matches(indices, [], None):
            if (turn.facts.elements, length.facts.elements) != wanted:
                continue
            if offset is None or offset.splat is not None:
                return 0 if offset is None else -int(offset.splat)
    return None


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
        sizes: Sequence[Dim] = (n, r, r, c, h, w)
        order = (0, 3, 4, 1, 5, 2)
        if deep is root:
            sizes, order = (n, c, h, r, w, r), (0, 3, 5, 1, 2, 4)
        if _essence(cut, perm) == _essence(sizes, order):
            return s.emit(kind, x, blocksize=r)
        if deep is x and _essence(cut, perm) == _essence((n, c, r, r, h, w), (0, 1, 4, 2, 5, 3)):
            return s.DepthToSpace(x, blocksize=r, mode="CRD")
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
