"""The leaves of a case: their shapes and contents, and how much of them a rule gets to know."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import ops
from ...ir import Array, Const, DType, Op, Tensor, placeholder
from ...ir.draw import Need
from ...ir.dtype import BOOL, DTYPES, FLOAT16, FLOAT32, FLOAT64, FLOATS, INDICES, INT32, INT64
from .case import Term
from .choices import Rejected
from .computed import Computed
from .contents import FLAVOURS, ORDINARY, POOL, confined, contents, converted, extremes, fits

if TYPE_CHECKING:
    from .builder import Builder

_MAX_ELEMENTS = 300
_MAX_SIZE = 260
_ANY_INDEX = 5040
SIZES = (1, 2, 3, 4, 0, 5, 6, 7, 8)
# A case draws all its sizes with one of these weightings. Where sizes are all alike, any shapes
# fit together, and a mix-up of axes gives wrong values instead of an error.
_PALETTES = (
    (8, 12, 12, 5, 0, 1, 0, 0, 0),
    (8, 8, 8, 3, 5, 0, 0, 0, 0),
    (0, 1, 0, 0, 0, 0, 0, 0, 0),
    (1, 1, 0, 0, 0, 0, 0, 0, 0),
    (0, 0, 1, 0, 0, 0, 0, 0, 0),
    (2, 3, 3, 4, 0, 3, 3, 2, 2),
)
WAYS = ("fed", "constant", "computed")
HIDING = ("static", "some", "all", "unranked", "by size", "broadcast", "pending")
FACINGS = ("scalar", "same", "some", "one", "ones", "any")
CONSTANTS = ("splat", "data", "ramp", "identity", "nearly", "twin")
NUMBERS = ("unit", "plain", "own", "odd", "extreme")
_RANKS = (3, 5, 6, 6, 5, 2)
_DTYPES = {FLOAT32: 20, FLOAT64: 10, FLOAT16: 4, INT32: 7, INT64: 6, BOOL: 3}
_FLAVOURS = (4, 4, 2, 2, 4, 3, 2, 1)
_PLAIN = (0, 1, -1, 2, 0.5, 3, -2, 4, 6, 0.25, -0.5, 1e-5)
ODD = (-0.0, math.inf, -math.inf, math.nan)
"""As integers, these are 0 and the ends of the dtype."""
NUDGES = (1e-9, -1e-9, 1e-5, -1e-5, 1e-3, -1e-3, 1e-2, -1e-2)


class Unlowered(Op):
    """Its operand, but pending, as the result of a source op is."""

    dialect = "check"
    exact = True

    def evaluate(self, x: Array) -> Array:
        return x


class Leaves:
    def __init__(self, builder: Builder) -> None:
        self._builder, self._choices = builder, builder.choices
        palette = _PALETTES[self._choices.weighted("", "palette", (8, 3, 2, 2, 1, 3))]
        # A guard may ask for a size above or below one that it names.
        named = [int(n) for n in builder.vocabulary.numbers if 8 < n < _MAX_SIZE and n % 1 == 0]
        large = [size + step for size in named[:4] for step in (0, 1)]
        self._sizes = (*SIZES, *large)
        self._palette = (*palette, *[int(palette is _PALETTES[-1])] * len(large))
        # Long patterns match only if nearly all their leaves are as in a real model.
        self._tidy = self._choices.chance("", "tidy", 30)
        self.plain = self._choices.chance("", "plain", 15)
        # As in a real model too, a size may be dynamic wherever it occurs, in parameters as well.
        self._faithful = self._choices.chance("", "faithful", 20)

    def size(self, scope: str, label: str | int, low: int = 0, high: int = _MAX_SIZE) -> int:
        size = self._sizes[self._choices.weighted(scope, label, self._palette)]
        return max(low, min(size, high))

    def dtype(self, options: Sequence[DType], scope: str) -> DType:
        if len(options) == 1:
            return options[0]
        return options[self._choices.weighted(scope, "dtype", [_DTYPES.get(d, 1) for d in options])]

    def shape(self, need: Need, scope: str) -> tuple[int, ...]:
        """A shape that suits `need`."""
        wanted = need.shape
        if wanted is None and need.broadcasts is not None:
            wanted = self._facing(need, need.broadcasts, scope)
        elif wanted is None:
            weights = (*_RANKS, *[1] * need.max_rank)[need.min_rank : need.max_rank + 1] or (1,)
            wanted = (None,) * (need.min_rank + self._choices.weighted(scope, "rank", weights))
        # Sizes are named from the last axis, so that they keep their place when the rank changes.
        free = [axis for axis, size in enumerate(wanted) if size is None]
        sizes = [
            self.size(scope, len(wanted) - axis, need.min_size) if size is None else size
            for axis, size in enumerate(wanted)
        ]
        while math.prod(size or 1 for size in sizes) > _MAX_ELEMENTS:
            largest = max(free, key=sizes.__getitem__, default=None)
            if largest is None or sizes[largest] <= max(need.min_size, 1):
                break
            sizes[largest] = max(sizes[largest] * 2 // 3, need.min_size)
        return tuple(sizes)

    def _facing(self, need: Need, other: tuple[int, ...], scope: str) -> tuple[int | None, ...]:
        """Sizes that broadcast with `other`. None is any size."""
        choices, rank = self._choices, len(other)
        weights = (12, 1, 0, 6, 0, 0) if self._tidy else (4, 5, 4, 3, 2, 4)
        way = FACINGS[choices.weighted(scope, "facing", weights)]
        # Counted from the end: the channels, be they last or second, and then any axis.
        places = [1, rank - 1, *range(2, rank + 1)]
        kept = places[choices.below(scope, "kept", len(places))] if way == "one" else 0
        if way == "scalar":
            rank = 0
        elif way == "one" and choices.chance(scope, "short", 30):
            rank = min(kept, rank)
        elif way in ("ones", "any"):
            rank = choices.below(scope, "rank", rank + 3)
        sizes: list[int | None] = []
        for back in range(1, max(need.min_rank, min(rank, need.max_rank)) + 1):
            size = other[-back] if back <= len(other) else 1
            if way in ("some", "any"):
                changed = choices.chance(scope, f"other{back}", 40)
                sizes.append((None if size == 1 else 1) if changed else size)
            else:
                sizes.append(size if way == "same" or back == kept else 1)
        return tuple(sizes[::-1])

    def narrowed(self, need: Need, wish: Need, scope: str) -> Need:
        """`need`, made as much like `wish` as it allows."""
        if need.values is not None:
            return need
        changes: dict[str, Any] = {}
        dtypes = tuple(dtype for dtype in need.dtypes if dtype in wish.dtypes)
        if dtypes and dtypes != need.dtypes:
            changes["dtypes"] = dtypes
        if wish.shape is not None or wish.min_rank or wish.broadcasts is not None or wish.min_size:
            shape = self.shape(wish, scope)
            if fits(shape, need):
                changes["shape"] = shape
        if need.within is None and wish.within is not None:
            changes["within"] = wish.within
        if wish.nonzero:
            changes["nonzero"] = True
        if wish.values is not None and dtypes and fits(wish.values.shape, need):
            changes["values"] = wish.values
        return need.but(**changes) if changes else need

    def make(self, need: Need, scope: str, name: str, constant: bool) -> Term:
        """A new constant, input, or small computation on sizes."""
        choices = self._choices
        dtype = self.dtype(need.dtypes, scope)
        if dtype not in DTYPES:
            raise Rejected("an operand that is no tensor needs an op in the pattern")
        if need.values is not None:
            weights: tuple[int, ...] = (0, 1, 9) if self._faithful else (4, 12, 4)
        elif self._tidy and need.broadcasts is not None:
            weights = (1, 12, 0)
        elif self._tidy and need.shape is not None and self._builder.peer is not None:
            weights = (5, 12, 0)  # Weights, most often.
        else:
            weights = (12, 7, 2)
        way = "constant" if constant else WAYS[choices.weighted(scope, "way", weights)]
        if need.values is not None:
            array = need.values
        elif way == "constant":
            array = self._constant(need, dtype, self.shape(need, scope), scope)
        else:
            array = self.data(need, dtype, self.shape(need, scope), scope)
        if way == "computed" and dtype in INDICES and 0 < array.size <= 10:
            if need.values is None:
                array = confined(array % 5, need)
            if array.min() > -(2**20) and array.max() < 2**20:
                return Computed(self._builder, scope, self._faithful).spelled(array)
        if way == "constant" or (way == "computed" and need.values is not None):
            return self.literal(array)
        return self.fed(array, need, scope, name)

    def literal(self, array: Array) -> Term:
        return self._builder.node(Const(value=Tensor(array)), [])[0]

    def data(self, need: Need, dtype: DType, shape: Sequence[int], scope: str) -> Array:
        weights = _FLAVOURS if self._builder.special else _FLAVOURS[:ORDINARY]
        flavour = self._choices.weighted(scope, "flavour", weights)
        return self.flavoured(need, dtype, shape, flavour, self._choices.below(scope, "at", POOL))

    def flavoured(
        self, need: Need, dtype: DType, shape: Sequence[int], flavour: int, start: int
    ) -> Array:
        near: list[float] = []
        if FLAVOURS[flavour] == "near":
            near += self._builder.vocabulary.numbers[:16]
            for term in self._builder.terms:
                if isinstance(term.value.op, Const) and term.array.size:
                    near.append(float(term.array.flat[0]))
        return contents(need, dtype, shape, flavour, start, near)

    def _constant(self, need: Need, dtype: DType, shape: tuple[int, ...], scope: str) -> Array:
        weights = (
            (10, 1, 0, 0, 0, 0)
            if self._tidy and not shape
            else (10, 9, 1, 1, 1, 2 if self._builder.scenery.merged else 12)
        )
        way = CONSTANTS[self._choices.weighted(scope, "constant", weights)]
        count = math.prod(shape)
        if way == "twin" and (twin := self.twin(need, scope)) is not None:
            return confined(twin, need)
        if way == "ramp":
            first = self._choices.weighted(scope, "first", (3, 1, 1))
            ramp = np.arange(first, first + count)
            array = ramp[:: self._choices.pick(scope, "step", (1, 1, -1))].astype(dtype)
        elif way == "identity" and len(shape) > 1:
            array = np.broadcast_to(np.eye(*shape[-2:], dtype=dtype), shape)
        elif way in ("splat", "nearly"):
            array = np.repeat(converted([self._number(dtype, scope)], dtype), count)
            if way == "nearly" and count:  # A guard may look at some of the elements only.
                array[-1 - self._choices.below(scope, "odd one", count)] = not array[0]
        else:
            return self.data(need, dtype, shape, scope)
        return confined(array.reshape(shape), need)

    def twin(self, need: Need, scope: str) -> Array | None:
        """An array that a careless comparison takes for an earlier constant."""
        arrays = [t.array for t in self._builder.terms if isinstance(t.value.op, Const)]
        if not arrays:
            return None
        array = arrays[-1 - self._choices.weighted(scope, "twin", [6] + [1] * len(arrays[1:]))]
        way = self._choices.weighted(scope, "unlike", (4, 1, 1, 1))
        if array.dtype not in need.dtypes or way == 3:
            dtype = self.dtype(need.dtypes, scope)
            array = converted(array.ravel().tolist(), dtype).reshape(array.shape)
        elif way == 2:
            array = array.T if array.ndim > 1 else array[None]
        elif array.dtype in FLOATS and way == 0:
            array = np.where(array == 0, -array, array)
        elif array.dtype in FLOATS:
            array = np.asarray(np.nextafter(array, array.dtype.type(0)))
        return array if fits(array.shape, need) else None

    def _number(self, dtype: DType, scope: str) -> float:
        choices, own = self._choices, self._builder.vocabulary.numbers
        rare = 0 if self._tidy or not self._builder.special else 1
        weights = (8, 5, (16 if self._tidy else 8) * bool(own), 3 * rare, 2 * rare)
        way = NUMBERS[choices.weighted(scope, "number", weights)]
        options: Sequence[float] = {
            "unit": (0, 1),
            "plain": _PLAIN,
            "own": own or _PLAIN,
            "odd": ODD,
            "extreme": extremes(dtype) if way == "extreme" else (),
        }[way]
        number = options[choices.below(scope, way, _ANY_INDEX) % len(options)]
        if choices.chance(scope, "nudged", 12 * rare):
            nudge = choices.pick(scope, "nudge", NUDGES)
            number += nudge * (abs(number) or 1) if dtype in FLOATS else math.copysign(1, nudge)
        return -number if way == "own" and choices.chance(scope, "minus", 12) else number

    def fed(self, array: Array, need: Need, scope: str, name: str) -> Term:
        """An input. Its sizes, or even its rank, may be hidden from the rule."""
        choices, name = self._choices, self._builder.unused(name)
        weights: tuple[int, ...] = (18, 12, 6, 3, 0, 2)
        if self._faithful and need.values is None:
            weights = (0, 0, 0, 0, 40, 4)
        elif self._tidy or need.values is not None:
            weights = (36, 6, 3, int(need.values is not None), 0, 0)
        weights += (1,) * self._builder.scenery.pending
        way = HIDING[choices.weighted(scope, "hidden", weights)]
        sizes: list[int | str | None] = list(array.shape)
        if way in ("by size", "broadcast") and need.values is None:
            sizes = [f"n{n}" if choices.chance("", f"dynamic {n}", 50) else n for n in array.shape]
        for axis, size in enumerate(array.shape if way in ("some", "all") else ()):
            weights = (0, 1, 1) if way == "all" else (2, 1, 1)
            if need.values is not None:  # Other sizes may be run with other values; these not.
                weights = (weights[0], 1, 0)
            # Equal sizes may share a name, but no others.
            names = (size, f"{name}_{axis}", f"n{size}")
            sizes[axis] = names[choices.weighted(scope, f"hide{array.ndim - axis}", weights)]
        value = placeholder(name, array.dtype, None if way == "unranked" else sizes)
        term = self._builder.add_input(Term(value, array), need)
        if way == "broadcast" and need.values is None:
            return self._widened(term)
        # Inference does not get past a source op until that is lowered.
        return self._builder.node(Unlowered(), [term])[0] if way == "pending" else term

    def _widened(self, term: Term) -> Term:
        """`term` as a mask leaves it: its dynamic sizes are whatever the two broadcast to."""
        builder, name = self._builder, self._builder.unused("mask")
        sizes = [n if type(n) is int else f"{name}_{k}" for k, n in enumerate(term.value.shape)]
        mask = Term(placeholder(name, BOOL, sizes), np.ones(term.array.shape, BOOL))
        return builder.node(ops.Select(), [builder.add_input(mask, Need()), term, term])[0]
