"""Follows the indices of a computation through moves, as the letters of an einsum would.

A size of 1 turns a Transpose into a Reshape, and heads may be merged with the batch or split into
groups. None of that changes which index a value varies along. So a `View` names the indices in each
axis of a value: none for a unit axis, several for a merged one. `arrange` builds any other layout.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Sequence
from typing import TypeAlias

import attrs

from canon import Value, made_by, ops, symbolic
from canon.symbolic import Dim


class Lost(Exception):
    """The indices cannot be followed. The message says why."""


class Index:
    """A loop variable. A reshape may split it into `parts`, the slowest first."""

    def __init__(self, size: Dim) -> None:
        if size == 0:
            raise Lost("a tensor is empty")
        self.sizes = [size]
        """What its size has been. A dynamic size may be 1, and then a broadcast widens it."""
        self.parts: tuple[Index, ...] = ()

    @property
    def size(self) -> Dim:
        return self.sizes[-1]


Axis: TypeAlias = Sequence[Index]


def leaves(indices: Iterable[Index]) -> list[Index]:
    """`indices`, with each that has been split replaced by its parts."""
    return [leaf for i in indices for leaf in (leaves(i.parts) if i.parts else [i])]


def extent(axis: Axis) -> Dim:
    return math.prod(index.size for index in leaves(axis))


def _never_one(size: Dim) -> bool:
    """Whether `size` is sure not to broadcast."""
    if isinstance(size, int):
        return size != 1
    return math.gcd(*(factor for _, factor in size.terms)) > 1 or symbolic.bounds(size)[0] > 1


@attrs.frozen(eq=False)
class View:
    """A value, and the indices in each of its axes."""

    value: Value
    axes: Sequence[Axis]

    @classmethod
    def of(cls, value: Value) -> View:
        """`value`, with a new index for each axis."""
        return cls(value, [[] if size == 1 else [Index(size)] for size in value.shape])

    @property
    def indices(self) -> list[Index]:
        return leaves(itertools.chain(*self.axes))

    def after(self, move: Value) -> View:
        """The view of a Transpose or Reshape of this value."""
        if isinstance(move.op, ops.Transpose):
            return View(move, [self.axes[axis] for axis in move.op.perm])
        return View(move, regrouped(self.indices, move.shape))

    def before(self) -> View:
        """The view of the operand of this Transpose or Reshape."""
        op, x = self.value.op, self.value.operands[0]
        if isinstance(op, ops.Transpose):
            return View(x, [self.axes[op.perm.index(axis)] for axis in range(x.rank)])
        own = dict(zip(map(tuple, map(leaves, self.axes)), self.value.shape, strict=True))
        sizes = [[own.get((index,), index.size)] for index in self.indices]
        narrow = {i for i, (size,) in zip(self.indices, sizes, strict=True) if size != i.size}
        axes = regrouped(self.indices, x.shape, sizes)
        if any(len(axis) > 1 and narrow.intersection(axis) for axis in axes):
            raise Lost("a reshape has merged an axis that may be broadcast")
        return View(x, axes)


def join(axes: Sequence[Axis], shape: Sequence[Dim]) -> tuple[list[Axis], list[Axis]]:
    """The axes of the result, and of an operand of `shape` that is broadcast against `axes`."""
    result: list[Axis] = [*[()] * (len(shape) - len(axes)), *axes]
    other: list[Axis] = []
    for position, size in enumerate(shape, len(result) - len(shape)):
        indices = leaves(result[position])
        if size != 1 and not indices:
            indices = result[position] = [Index(size)]
        elif size not in (1, extent(indices)) and not _never_one(extent(indices)):
            if len(indices) > 1:
                raise Lost("merged axes may be broadcast")
            wider = size if _never_one(size) else symbolic.broadcast(indices[0].size, size)
            indices[0].sizes += [size, wider]
        other.append(() if size == 1 else indices)
    return result, other


def regrouped(
    indices: list[Index], shape: Sequence[Dim], own: list[list[Dim]] | None = None
) -> list[Axis]:
    """The indices in each axis of a reshape to `shape`. `own` has the sizes to try for each.

    A reshape keeps the number of elements. So if it fits the sizes that the indices had before a
    broadcast, that broadcast widened nothing.
    """
    options = own or [list(dict.fromkeys(reversed(index.sizes))) for index in indices]
    for sizes in itertools.islice(itertools.product(*options), 64):
        if (pieces := _cut(sizes, shape)) is None:
            continue
        axes: list[list[Index]] = [[] for _ in shape]
        for index, size, cuts in zip(indices, sizes, pieces, strict=True):
            if own is None:
                index.sizes.append(size)
            if len(cuts) > 1:
                if size != index.size:
                    raise Lost("a reshape splits an axis that may be broadcast")
                index.parts = tuple(Index(part) for _, part in cuts)
            for (axis, _), part in zip(cuts, index.parts or [index], strict=True):
                axes[axis].append(part)
        return list(axes)
    # If all sizes but one are the same, so is that one.
    wide = [size for size in shape if size != 1]
    others = [(i, size) for i, size in zip(indices, wide, strict=False) if size != i.size]
    if own is None and len(wide) == len(indices) and len(others) == 1 and 0 not in wide:
        ((index, size),) = others
        index.sizes.append(size)
        return regrouped(indices, shape)
    raise Lost("a reshape mixes the axes")


def _cut(sizes: Sequence[Dim], shape: Sequence[Dim]) -> list[list[tuple[int, Dim]]] | None:
    """For each of `sizes`, the axes of `shape` that it falls into, with its share of each.

    For example, [6, 4] into [2, 12] gives [[(0, 2), (1, 3)], [(1, 4)]].
    """
    if 0 in shape or 1 in sizes:
        return None
    room = [(axis, size) for axis, size in enumerate(shape) if size != 1]
    pieces: list[list[tuple[int, Dim]]] = []
    for position, size in enumerate(sizes):
        # Sums of sizes cannot be divided, but their product can be compared.
        if len(room) == 1 and room[0][1] == math.prod(sizes[position:]):
            return pieces + [[(room[0][0], rest)] for rest in sizes[position:]]
        pieces.append([])
        while size != 1:
            if not room:
                return None
            axis, free = room.pop(0)
            share = size if free // size * size == free else free
            if size // share * share != size:
                return None
            pieces[-1].append((axis, share))
            size //= share
            if share != free:
                room.insert(0, (axis, free // share))
    return None if room else pieces


def arrange(view: View, layout: Sequence[Axis], whole: Collection[int] = ()) -> Value:
    """The value of `view` with an axis for each entry of `layout`.

    An axis has size 1 if the value has none of its indices, unless its position is in `whole`.
    """
    x, present = view.value, view.indices
    groups = [leaves(axis) for axis in layout]
    if not set(present) <= set(itertools.chain(*groups)):
        raise Lost("a value varies along an axis that the layer does not have")
    groups = [g if k in whole or set(g) & set(present) else [] for k, g in enumerate(groups)]
    # Only an index that has an axis to itself, before and after, can be left to broadcast.
    firm = {i for k, group in enumerate(groups) if len(group) > 1 or k in whole for i in group}
    axes = [leaves(axis) for axis in view.axes]
    loose = [
        size != extent(axis) and not _never_one(size) and (len(axis) > 1 or axis[0] in firm)
        for axis, size in zip(axes, x.shape, strict=True)
        if axis
    ]
    if any(loose):
        x = broadcast_to(x, [extent(axis) for axis in axes])
    own: dict[object, Dim] = {}
    for position, (axis, size) in enumerate(zip(axes, x.shape, strict=True)):
        own.update({index: size if len(axis) == 1 else index.size for index in axis})
        if not axis:
            own[position] = 1
    # An axis for each index. The unit axes of x stand in for the indices that it lacks.
    wanted = [index for group in groups for index in group or [Index(1)]]
    spare = [key for key in own if isinstance(key, int)]
    order = [i if i in own or not spare else spare.pop(0) for i in wanted]
    source = [key for key in order if key not in own] + [key for key in own if key in order]
    if [index for index in wanted if index in own] != present:
        x = _reshaped(x, [own.get(key, 1) for key in source])
        x = _transposed(x, [source.index(key) for key in order])
    if any(index not in own for group in groups for index in group):
        x = _reshaped(x, [own.get(index, 1) for index in wanted])
        x = broadcast_to(x, [own.get(index, index.size) for index in wanted])
    shape = [own.get(g[0], g[0].size) if len(g) == 1 else extent(g) for g in groups]
    return _reshaped(x, shape)


def _sizes(shape: Sequence[Dim], near: Value) -> list[ops.Size]:
    """`shape` as sizes to build with, in the graph that `near` is in or is built on."""
    while near.node.graph is None:
        near = near.operands[0]
    return [ops.compute_size(size, near.node.graph) for size in shape]


def broadcast_to(x: Value, shape: Sequence[Dim]) -> Value:
    return x if x.shape == tuple(shape) else ops.broadcast(x, _sizes(shape, x))


def _reshaped(x: Value, shape: Sequence[Dim]) -> Value:
    if x.shape == tuple(shape):
        return x
    source = x.operands[0] if made_by(x, ops.Reshape) else x
    return ops.reshape(source, _sizes(shape, x))


def _transposed(x: Value, perm: Sequence[int]) -> Value:
    if isinstance(x.op, ops.Transpose):
        return ops.transpose(x.operands[0], [x.op.perm[axis] for axis in perm])
    return ops.transpose(x, perm)
