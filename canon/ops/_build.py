"""Builders for the canonical ops whose operands are sizes.

A size here is an int or an int64 value of shape [1], and Python's operators work on a mix of
the two. So one expression serves static and dynamic shapes, and the static case builds nothing.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from ..errors import CanonError
from ..ir import Value, const
from ..ir.dtype import INT64, as_dtype
from ._elementwise import Cast, Max, Min, Select
from ._shapes import Broadcast, Concat, Dim, Reshape, Shape, Slice, Transpose

Size: TypeAlias = int | Value


def positive_axis(axis: int, rank: int) -> int:
    """`axis` counted from the front."""
    if not -rank <= axis < rank:
        raise CanonError(f"axis {axis} is out of range for rank {rank}")
    return axis % rank


def size(x: Value, axis: int) -> Size:
    """The size of `x` along `axis`."""
    axis = positive_axis(axis, x.rank)
    known = x.shape[axis]
    return known if isinstance(known, int) else Dim(x, axis=axis)


def sizes(x: Value) -> list[Size]:
    """All the sizes of `x`."""
    return [size(x, axis) for axis in range(x.rank)]


def entries(x: Value) -> list[Size]:
    """The elements of a small integer tensor, as sizes, in row-major order."""
    if x.constant:
        return list(x.ints)
    count = int(np.prod([x.static_size(axis) for axis in range(x.rank)]))
    flat = reshape(cast(x, INT64), [count])
    return [
        known if isinstance(known, int) else slice_axis(flat, 0, k, k + 1)
        for k, known in enumerate(x.facts.elements or [None] * count)
    ]


def vector(parts: Iterable[Size]) -> Value:
    """Sizes, or longer int64 vectors, joined into one vector."""
    pieces: list[Value] = []
    for dynamic, run in itertools.groupby(parts, lambda part: isinstance(part, Value)):
        items: tuple[Any, ...] = tuple(run)
        pieces += items if dynamic else [const(items, INT64)]
    return Concat(*pieces, axis=0) if len(pieces) > 1 else pieces[0] if pieces else const((), INT64)


def maximum(a: Any, b: Any) -> Any:
    """The larger of two numbers or values."""
    return Max(a, b) if isinstance(a, Value) or isinstance(b, Value) else max(a, b)


def minimum(a: Any, b: Any) -> Any:
    """The smaller of two numbers or values."""
    return Min(a, b) if isinstance(a, Value) or isinstance(b, Value) else min(a, b)


def select(condition: bool | Value, a: Size, b: Size) -> Size:
    """One of two sizes. Nothing is built where the facts decide the condition."""
    if isinstance(condition, Value):
        if not condition.constant:
            return Select(condition, vector([a]), vector([b]))
        condition = bool(condition.ints[0])
    return a if condition else b


def cast(x: Value, dtype: Any) -> Value:
    """`x` in `dtype`."""
    return x if x.dtype == as_dtype(dtype) else Cast(x, to=dtype)


def reshape(x: Value, shape: Iterable[Size]) -> Value:
    """`x` in `shape`."""
    result = Reshape(x, vector(shape))
    return x if x.ranked and result.facts.shape == x.facts.shape else result


def broadcast(x: Value, shape: Iterable[Size]) -> Value:
    """`x` repeated to `shape`."""
    return Broadcast(x, vector(shape))


def transpose(x: Value, perm: Sequence[int]) -> Value:
    """`x` with its axes in the order `perm`."""
    return x if list(perm) == list(range(x.rank)) else Transpose(x, perm=perm)


def slice_axis(x: Value, axis: int, start: Size, stop: Size, step: int = 1) -> Value:
    """x[start:stop:step] along `axis`, for 0 <= start <= stop <= size."""
    if type(start) is type(stop) is int and (start, stop, step) == (0, x.shape[axis], 1):
        return x
    return Slice(x, vector([start]), vector([stop]), axis=positive_axis(axis, x.rank), step=step)


def expand_dims(x: Value, axes: Iterable[int]) -> Value:
    """`x` with new axes of size 1, at these positions of the result."""
    axes, shape = list(axes), sizes(x)
    for axis in sorted(positive_axis(axis, x.rank + len(axes)) for axis in axes):
        shape.insert(axis, 1)
    return reshape(x, shape) if axes else x


def squeeze(x: Value, axes: Iterable[int]) -> Value:
    """`x` without `axes`, which have size 1."""
    gone = [positive_axis(axis, x.rank) for axis in axes]
    return reshape(x, [size(x, axis) for axis in range(x.rank) if axis not in gone]) if gone else x


def with_rank(x: Value, rank: int) -> Value:
    """`x`, whose rank is `rank` in any valid run, with that rank among its facts."""
    if not x.ranked:
        return Reshape(x, reshape(Shape(x), [rank]))
    if x.rank != rank:
        raise CanonError(f"expected rank {rank}, not {x.facts}")
    return x


def align_ranks(*operands: Value) -> list[Value]:
    """Operands that broadcast as these do, with equal ranks. Scalars and the unranked stay."""
    ranks = [len(x.facts.shape or ()) for x in operands]
    if min(ranks) == max(ranks):
        return list(operands)
    return [
        expand_dims(x, range(max(ranks) - rank)) if 0 < rank < max(ranks) else x
        for x, rank in zip(operands, ranks, strict=True)
    ]
