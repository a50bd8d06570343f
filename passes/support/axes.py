"""Arithmetic on shapes and permutations. An axis of size 1 is called a unit axis."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TypeAlias

from canon.symbolic import Dim

Shape: TypeAlias = tuple[Dim, ...]
Axes: TypeAlias = tuple[int, ...]


def wide_axes(shape: Sequence[Dim]) -> list[int]:
    """The axes that are not known to be units."""
    return [axis for axis, size in enumerate(shape) if size != 1]


def inverse(perm: Sequence[int]) -> Axes:
    """The permutation that undoes `perm`."""
    return tuple(sorted(range(len(perm)), key=perm.__getitem__))


def ranks_of(numbers: Sequence[int]) -> Axes:
    """Where each of the distinct `numbers` stands once sorted: (5, 0, 3) -> (2, 0, 1)."""
    return tuple(map(sorted(numbers).index, numbers))


def with_leading_units(shape: Shape, rank: int) -> Shape:
    """`shape` as broadcasting lines it up with one of `rank` axes."""
    return (1,) * (rank - len(shape)) + shape


def keeps_order(shape: Shape, perm: Sequence[int]) -> bool:
    """Whether transposing a tensor of `shape` leaves its elements in their order."""
    wide = [axis for axis in perm if shape[axis] != 1]
    return wide == sorted(wide)


@lru_cache(1024)
def groups(old: Shape, new: Shape) -> tuple[tuple[Axes, Axes], ...] | None:
    """The smallest runs of old axes that a reshape turns into runs of new axes. Units are in none.

    From (6, 1, 5) to (2, 3, 5), axis 0 becomes axes 0 and 1, and axis 2 stays axis 2: the groups
    are ((0,), (0, 1)) and ((2,), (2,)). None if the two shapes are not proved to have equally many
    elements, or have none.
    """
    if math.prod(old) != math.prod(new) or 0 in old:
        return None
    wide_old, wide_new = wide_axes(old), wide_axes(new)
    # A group ends wherever the old axes so far hold as many elements as some first new axes.
    ends = {math.prod(new[: axis + 1]): k + 1 for k, axis in enumerate(wide_new)}
    found, first_old, first_new = [], 0, 0
    for k, axis in enumerate(wide_old):
        if end := ends.get(math.prod(old[: axis + 1])):
            found.append((tuple(wide_old[first_old : k + 1]), tuple(wide_new[first_new:end])))
            first_old, first_new = k + 1, end
    return tuple(found)


def subdivision(coarse: Shape, fine: Shape) -> list[Axes] | None:
    """For each axis of `coarse`, which has no units, the axes of `fine` that it splits into."""
    found = groups(coarse, fine)
    return [new for _, new in found] if found and len(found) == len(coarse) else None


def before_reshape(axes: Sequence[int], old: Shape, new: Shape) -> Axes | None:
    """The old axes that hold just what the new `axes` do, if there are such."""
    found = groups(old, new)
    if found is None:
        return None
    chosen: list[int] = []
    for old_axes, new_axes in found:
        inside = [axis in axes for axis in new_axes]
        if all(inside):
            chosen += old_axes
        elif any(inside):
            return None
    return tuple(chosen)


def same_axes(old: Shape, new: Shape, axes: Sequence[int]) -> Axes | None:
    """The old position of each of the new `axes`, if the reshape leaves them all whole."""
    whole = {b[0]: a[0] for a, b in groups(old, new) or () if len(a) == len(b) == 1}
    return tuple(whole[axis] for axis in axes) if all(axis in whole for axis in axes) else None
