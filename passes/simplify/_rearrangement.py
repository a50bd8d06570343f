"""Plans the simplest spelling of reshape, transpose, reshape. It works on shapes alone.

A *unit* axis has size 1, and the others are *wide*. Moving unit axes moves no element.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..support.axes import Axes, Shape, inverse, ranks_of, subdivision, wide_axes


class Plan(NamedTuple):
    """Reshape to `shape`, transpose by `perm`, and then reshape to the target if need be."""

    shape: Shape
    perm: Axes


def blocks_of(shape: Shape, perm: Axes) -> list[list[int]]:
    """The runs of wide axes that a transpose keeps together, in the order of its result.

    For the shape (2, 3, 4) and the permutation (2, 0, 1), they are [2] and [0, 1].
    """
    wide = wide_axes(shape)
    blocks: list[list[int]] = []
    for axis in perm:
        if axis in wide:
            if blocks and wide.index(axis) == wide.index(blocks[-1][-1]) + 1:
                blocks[-1].append(axis)
            else:
                blocks.append([axis])
    return blocks


def simplest_plan(source: Shape, shape: Shape, perm: Axes, target: Shape) -> Plan | None:
    """The simplest equal of: reshape `source` to `shape`, transpose by `perm`, reshape to `target`.

    A transpose only reorders blocks of axes, so it can be done in any shape that has a boundary
    between axes wherever two blocks meet. Best is no reshape at all, then one before the transpose,
    then one after it. None if both are needed and the tensor is empty.
    """
    blocks = blocks_of(shape, perm)
    block_perm = ranks_of([block[0] for block in blocks])  # The transpose, with an axis a block.
    sizes_after = tuple(math.prod(shape[axis] for axis in block) for block in blocks)
    sizes_before = tuple(sizes_after[k] for k in inverse(block_perm))

    if target_axes := subdivision(sizes_after, target):  # Each block is whole axes of the target.
        # The wide axes of the target, in the order that they have before the transpose.
        unmoved = [axis for k in inverse(block_perm) for axis in target_axes[k]]
        if direct := _direct_transpose(source, target, unmoved):
            return Plan(source, direct)
        back = _carrying_units(target, unmoved)
        return Plan(tuple(target[axis] for axis in back), inverse(back))
    if source_axes := subdivision(sizes_before, source):  # Each is whole axes of the source.
        moved = [axis for k in block_perm for axis in source_axes[k]]
        return Plan(source, _leaving_units(source, moved))
    return None if 0 in shape else Plan(sizes_before, block_perm)


def _direct_transpose(source: Shape, target: Shape, places: Sequence[int]) -> Axes | None:
    """The permutation that takes `source` to `target` and its wide axes to `places`, if any."""
    wide = wide_axes(source)
    if len(source) != len(target) or [source[k] for k in wide] != [target[k] for k in places]:
        return None
    origin = dict(zip(places, wide, strict=True))
    units = (axis for axis, size in enumerate(source) if size == 1)
    return tuple(origin[k] if k in origin else next(units) for k in range(len(target)))


def _leaving_units(shape: Shape, wide: Sequence[int]) -> Axes:
    """The permutation that puts the wide axes in the order `wide` and leaves the units in place."""
    following = iter(wide)
    return tuple(axis if size == 1 else next(following) for axis, size in enumerate(shape))


def _carrying_units(shape: Shape, wide: Sequence[int]) -> Axes:
    """The permutation that puts the wide axes in the order `wide`, each with the units after it."""
    ends = [*wide_axes(shape), len(shape)]
    runs = {start: range(start, stop) for start, stop in itertools.pairwise(ends)}
    return (*range(ends[0]), *[axis for start in wide for axis in runs[start]])
