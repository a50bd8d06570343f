"""The Draw that an op's `generate` gets. It steers the op toward what the pattern asks of it."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ...ir import Absent, Array, Draw, Op
from ...ir.draw import ABSENCE, MAX_RANK, Need
from ...ir.dtype import INT64, as_dtype
from ...rewrite.pattern.terms import Apply, Either, Pattern, Rest, Variable
from . import labels
from .backward import SOURCES, Shape
from .case import Term
from .choices import Rejected
from .contents import meets

if TYPE_CHECKING:
    from .builder import Builder

T = TypeVar("T")
_ANY = Need()
_NAMES_AXES = re.compile("ax[ie]s|dim|perm", re.IGNORECASE)


class _Wish(IntEnum):
    """How an operand is like the result that is wanted."""

    SAME = 0
    REORDERED = 1
    SAME_DTYPE = 2
    ANYTHING = 3


class _Axes(IntEnum):
    LAST = 0
    ANY = 1
    TRAILING = 2
    AS_BEFORE = 3


class Model(NamedTuple):
    """A node to resemble: the numbers that made it, and its operands as they were asked for."""

    numbers: Sequence[int]
    operands: Sequence[Term]


class OpDraw(Draw):
    """The draws for one node of `pattern`, whose result should be like `goal`.

    Steering only suggests the numbers that `integer` returns, so a list of them replays the node.
    """

    def __init__(
        self, builder: Builder, pattern: Apply, scope: str, goal: Need, model: Model | None
    ) -> None:
        self._builder, self._pattern, self._scope, self._goal = builder, pattern, scope, goal
        self._choices, self._model = builder.choices, model or Model((), ())
        self._suggested: list[int] = []
        self._counts: dict[str, int] = {}
        self._slots: list[Pattern | None] | None = None
        self._data: Array | None = None
        self._target: Shape | None = None
        """The shape of the result, where that was drawn first, and `_source` to suit it."""
        self._source = _ANY
        self.operands: dict[int, Term] = {}
        self.numbers: list[int] = []
        self.requests: list[tuple[int, Need, Array]] = []

    def generate(self, kind: type[Op]) -> Op:
        goal = self._goal
        if kind in SOURCES and not self._model.operands and goal.values is None:
            fixed = goal.shape is not None or goal.broadcasts is not None
            if self._choices.chance(self._scope, "backward", 90 if fixed else 40):
                self._target = self._builder.shapes.shape(goal, self._scope)
                source = SOURCES[kind](self._target, self._below)
                self._source = goal.but(shape=source, broadcasts=None, min_rank=0, min_size=0)
        op = kind.generate(self)
        for position in range(len(kind.operand_names)):
            if position in kind._optional and position not in self.operands:
                self.operands[position] = self._term(ABSENCE, position)
        return op

    def _below(self, count: int) -> int:
        return self._choices.below(self._scope, self._label("back"), count)

    def pinned(self) -> dict[str, Any]:
        """The attributes that the pattern fixes, or that an earlier node has bound."""
        bound = self._builder.bound
        return {
            name: bound[wanted.name] if isinstance(wanted, Variable) else wanted
            for name, wanted in self._pattern.attributes.items()
            if not isinstance(wanted, Variable) or wanted.name in bound
        }

    def _pinned_axes(self, label: str) -> list[Any]:
        """The pinned values that a draw of axes should come out as, for the use to be valid.

        Which attribute a draw is for cannot be seen. One whose name does not say so may be a count
        or a stride, so it is followed only at times: else the axis would never be another.
        """
        pinned = self.pinned()
        named = [value for name, value in pinned.items() if _NAMES_AXES.search(name)]
        if named or not pinned or not self._choices.chance(self._scope, f"{label} pinned", 30):
            return named
        return list(pinned.values())

    def _label(self, kind: str) -> str:
        self._counts[kind] = count = self._counts.get(kind, 0) + 1
        return f"{kind}{count}"

    def _suggest(self, numbers: Sequence[int], draw: Callable[[], T]) -> T:
        self._suggested = list(numbers)[::-1]
        result = draw()
        self._suggested = []
        return result

    def integer(self, low: int, high: int) -> int:
        low, high = int(low), int(high)
        if low > high:
            raise Rejected(f"{self._pattern.kinds[0].name} has nothing to choose from")
        number = self._suggested.pop() if self._suggested else low - 1
        if len(self.numbers) < len(self._model.numbers):
            same, label = self._model.numbers[len(self.numbers)], self._label("differ")
            option = self._choices.weighted(self._scope, label, (16, 2, 2))
            # A neighbour may begin where its model ends.
            small = [t.array for t in self._model.operands if t.array.dtype == INT64]
            ends = [array.item() for array in small if array.size == 1][-1:]
            wanted = (same, number, *ends, same)[option]
            number = wanted if low <= wanted <= high else number
        if not low <= number <= high:
            label = self._label(labels.DRAWN)
            # Often all but a few of an op's attributes are as simple as they can be.
            plain = self._builder.leaves.plain and self._choices.chance(
                self._scope, f"={label}", 70
            )
            number = low + (0 if plain else self._choices.below(self._scope, label, high - low + 1))
        self.numbers.append(number)
        return number

    def size(self, low: int = 0, high: int = 4) -> int:
        if self._suggested:
            return self.integer(low, high)
        label = self._label("size")
        if high > 4 and self._choices.chance(self._scope, f"{label}?", 50):
            return self.integer(low, high)
        size = min(self._builder.shapes.size(self._scope, label, low), high)
        return self._suggest([size], lambda: self.integer(low, high))

    def length(self, low: int = 0) -> int:
        small = self.size(low, max(low, 4))
        self.numbers[-1] = length = max(self._builder.shapes.stretched(small), low)
        return length

    def choice(self, options: Sequence[T]) -> T:
        if self._suggested or not options:
            return super().choice(options)
        if not isinstance(options[0], str | np.dtype | None):
            return super().choice(options)
        wanted = [*self.pinned().values()]
        if isinstance(options[0], np.dtype) and len(self._goal.dtypes) < len(_ANY.dtypes):
            wanted += self._goal.dtypes
        liked = [
            k
            for k, option in enumerate(options)
            if isinstance(option, str | np.dtype)
            and any(type(w) is type(option) and w == option for w in wanted)
        ]
        # Not always: the draw may be for another attribute with the same options.
        if not liked or self._choices.chance(self._scope, self._label("unliked"), 15):
            return super().choice(options)
        index = self._choices.pick(self._scope, self._label("liked"), liked)
        return options[self._suggest([index], lambda: self.integer(0, len(options) - 1))]

    def arity(self, low: int, high: int) -> int:
        parts = self._pattern.operands
        stars = [part.variable.name for part in parts if isinstance(part, Rest)]
        known = [self._builder.bound[name] for name in stars if name in self._builder.bound]
        least = len(parts) - len(stars) + sum(map(len, known))
        count = least
        if len(known) < len(stars):
            start = max(low, least)
            pieces = 0 if least else self._builder.offer_pieces(self._scope)
            count = start + self._choices.below(self._scope, "arity", high - start + 1)
            count = pieces if start <= pieces <= high else count
        # A pattern may be wider than the op would make itself.
        self.numbers.append(count)
        self._slots = self._spread(count)
        return count

    def present(self, *, at: int | None = None) -> bool:
        part = self._part(self._next_position() if at is None else at)
        wanted = [] if part is None or _admits_absence(part) else [1]
        wanted = [0] if isinstance(part, Apply) and part.kinds == (Absent,) else wanted
        return self._suggest(wanted, lambda: Draw.present(self, at=at))

    def _next_position(self) -> int:
        return next(k for k in range(len(self.operands) + 1) if k not in self.operands)

    def _spread(self, count: int) -> list[Pattern | None]:
        """The pattern for each of `count` operands. Those of a starred variable are None."""
        slots: list[Pattern | None] = []
        for part, length in zip(self._pattern.operands, self.lengths(count), strict=True):
            slots += [None] * length if isinstance(part, Rest) else [part]
        return slots

    def lengths(self, count: int) -> list[int]:
        """How many of `count` operands each part of the pattern takes."""
        parts, bound = self._pattern.operands, self._builder.bound
        stars = {k: part.variable.name for k, part in enumerate(parts) if type(part) is Rest}
        if not stars and count == len(parts):
            return [1] * count
        lengths = [len(bound.get(stars[k], ())) if k in stars else 1 for k in range(len(parts))]
        free = [k for k, name in stars.items() if name not in bound]
        spare = count - sum(lengths)
        if spare < 0 or (spare and not free):
            raise Rejected(f"{self._pattern} cannot have {count} operands")
        for k in free:
            last = k == free[-1]
            lengths[k] = spare if last else self._choices.below(self._scope, "split", spare + 1)
            spare -= lengths[k]
        return lengths

    def _supply(self, need: Need, at: int | None) -> Array:
        position = self._next_position() if at is None else at
        wanted = need
        if need is ABSENCE:
            pass
        elif self._target is not None and self._data is None:
            wanted = self._builder.leaves.narrowed(need, self._source, self._scope)
        elif self._target is not None and need.values is not None:
            sizes = np.array(self._target, need.values.dtype)
            wanted = need.but(shape=sizes.shape, values=sizes)
        term = self._term(wanted, position)
        self.operands[position] = term
        self.requests.append((position, need, term.array))
        if need.values is None and self._data is None:
            self._data = term.array
        return term.array

    def _part(self, position: int) -> Pattern | None:
        """The pattern for the operand at `position`; None if a starred variable takes it."""
        parts = self._pattern.operands
        if self._slots is None:
            # Without `arity`, the fixed operands lead, and a star takes what follows.
            names = len(self._pattern.kinds[0].operand_names)
            starred = any(isinstance(part, Rest) for part in parts)
            self._slots = self._spread(max(names, len(parts) - 1) if starred else len(parts))
            if len(parts) == 2 and not starred and self.swapped():
                self._slots.reverse()
        return self._slots[position] if position < len(self._slots) else None

    def _term(self, need: Need, position: int) -> Term:
        part, builder = self._part(position), self._builder
        if need is ABSENCE:
            return builder.node(Absent(), [])[0]
        scope = f"{self._scope}/{position}"
        if part is None and (known := self._starred(position)) is not None:
            return builder.accepted(known, need)
        data = [self.operands[k] for k, asked, _ in self.requests if asked.values is None]
        builder.peer = data[-1] if data else None
        if len(self.requests) < len(self._model.operands):
            twin = self._model.operands[len(self.requests)]
            same = need.values is None and meets(twin.array, need)
            if same and self._choices.chance(scope, "same", 35):
                return twin
            builder.peer, wish = twin, Need(dtypes=(twin.array.dtype,), shape=twin.array.shape)
            return builder.expand(part, need, wish, scope)
        return builder.expand(part, need, self._wish(need), scope)

    def swapped(self) -> bool:
        """Whether the second of two commuting operands is made first, since it is the deeper."""
        parts = self._pattern.operands
        depths = [self._builder.depth(part) for part in parts]
        return all(kind.commutative for kind in self._pattern.kinds) and depths[1] > depths[0]

    def _starred(self, position: int) -> Term | None:
        """The operand at `position`, if it belongs to a starred variable that is bound."""
        assert self._slots is not None
        for part, length in zip(
            self._pattern.operands, self.lengths(len(self._slots)), strict=True
        ):
            if position < length and isinstance(part, Rest):
                known: Sequence[Term] = self._builder.bound.get(part.variable.name, ())
                return known[position] if known else None
            position -= length
        return None

    def _wish(self, need: Need) -> Need:
        """What an operand might be like, for the result to be like the goal."""
        goal = self._goal
        if need.values is not None or goal == _ANY or self._target is not None:
            return _ANY
        if goal.values is not None and self._data is None:
            sizes = goal.values.ravel().tolist()
            counts = goal.values.dtype.kind == "i" and all(0 <= size <= 8 for size in sizes)
            if counts and len(sizes) <= MAX_RANK and self._choices.chance(self._scope, "like", 50):
                return Need(shape=tuple(sizes))  # The op may be one that reads sizes.
        wish = self._choices.among(self._scope, _Wish, (11, 3, 3, 1))
        # The op may give another dtype than it takes, as a comparison does.
        converts = any(c is as_dtype for k in self._pattern.kinds for c, _ in k._fields.values())
        if self._choices.chance(self._scope, "dtype", 60 if converts or goal.dtypes[1:] else 10):
            goal = goal.but(dtypes=_ANY.dtypes)
        if wish is _Wish.SAME and self._data is not None:
            # The others should at least not broadcast it.
            return Need(dtypes=goal.dtypes, broadcasts=goal.broadcasts, max_rank=goal.max_rank)
        if wish is _Wish.REORDERED and self._data is None:
            shape = list(self._builder.shapes.shape(goal, self._scope))
            picks = [self._choices.below(self._scope, f"mix{n}", n + 1) for n in range(len(shape))]
            shape = [shape.pop(pick) for pick in picks[::-1]]
            return Need(dtypes=goal.dtypes, shape=tuple(shape))
        if wish is _Wish.ANYTHING:
            return _ANY
        return goal if wish is _Wish.SAME else Need(dtypes=goal.dtypes)

    def axis(self, rank: int, *, negative: bool = False) -> int:
        label = self._label("axis")
        known = [v for v in self._pinned_axes(label) if type(v) is int and -rank <= v < rank]
        option = self._choices.weighted(self._scope, label, (5, 2, 5))
        earlier = [axis for axes in self._builder.axes[-1:] for axis in axes if axis < rank]
        liked = known or ([], [rank - 1], earlier)[option]
        numbers = [liked[0] % rank, *[int(liked[0] < 0)] * bool(known)] if liked and rank else []
        axis = self._suggest(numbers, lambda: Draw.axis(self, rank, negative=negative))
        self._builder.axes.append((axis % rank,))
        return axis

    def axes(self, rank: int, *, negative: bool = False) -> tuple[int, ...]:
        label = self._label("axes")
        which = _Axes(self._choices.weighted(self._scope, label, (3, 8, 3, 5)))
        wanted: Sequence[int] | None = None
        if which is _Axes.LAST:
            wanted = range(rank)[-1:]
        elif which is _Axes.TRAILING:
            wanted = range(rank)[-1 - self._choices.below(self._scope, f"{label}#", rank) :]
        elif which is _Axes.AS_BEFORE and self._builder.axes:
            wanted = [axis for axis in self._builder.axes[-1] if axis < rank]
        for value in self._pinned_axes(label):
            if _are_axes(value, rank):
                wanted = [axis % rank for axis in value]
        numbers = []
        if wanted is not None:
            order = [*wanted, *(axis for axis in range(rank) if axis not in wanted)]
            numbers = [*_picks(order), len(wanted)]
        axes = self._suggest(numbers, lambda: Draw.axes(self, rank, negative=negative))
        self._builder.axes.append(tuple(axis % rank for axis in axes))
        return axes

    def permutation(self, rank: int) -> tuple[int, ...]:
        if self._suggested or rank < 2:
            return super().permutation(rank)
        straight = list(range(rank))
        earlier = [perm for perm in self._builder.permutations if len(perm) == rank][-1:]
        options: list[Any] = [
            None,
            [*straight[:-2], rank - 1, rank - 2],
            *[[0, *straight[2:], 1], [0, rank - 1, *straight[1:-1]]],  # Channels last, and back.
            earlier[0] if earlier else None,
            [earlier[0].index(axis) for axis in straight] if earlier else None,
        ]
        label = self._label("perm")
        wanted = options[self._choices.weighted(self._scope, label, (10, 3, 1, 1, 2, 4))]
        if self._data is not None and self._data.ndim == rank:
            wanted = self._toward_goal(self._data.shape, wanted, label)
        for value in self._pinned_axes(label):
            wanted = value if _are_axes(value, rank) and len(value) == rank else wanted
        numbers = [] if wanted is None else _picks([axis % rank for axis in wanted])
        perm = self._suggest(numbers, lambda: Draw.permutation(self, rank))
        self._builder.permutations.append(perm)
        return perm

    def _toward_goal(self, shape: Sequence[int], wanted: Any, label: str) -> Any:
        """A permutation of `shape` that gives the goal's shape, `wanted` if that does."""
        target = self._goal.shape or self._goal.broadcasts
        if target is None or len(target) != len(shape):
            return wanted
        if wanted and all(size in (None, shape[k]) for size, k in zip(target, wanted, strict=True)):
            return wanted
        left, perm = list(range(len(shape))), {}
        for k in sorted(range(len(shape)), key=lambda k: target[k] is None):
            fitting = [axis for axis in left if shape[axis] == target[k]] or left
            perm[k] = self._choices.pick(self._scope, f"{label}.{k}", fitting)
            left.remove(perm[k])
        return [perm[k] for k in range(len(shape))]

    def factors(self, count: int) -> tuple[int, ...]:
        target = self._goal.shape or self._goal.broadcasts or ()
        sizes = [size or 0 for size in target]
        if not (count and sizes and math.prod(sizes) == count and len(sizes) <= MAX_RANK):
            return super().factors(count)
        numbers = [len(sizes)]
        left = count
        for size in sizes[:-1]:
            numbers.append(sum(left % n == 0 for n in range(1, size)))
            left //= size
        return self._suggest(numbers + [0] * len(sizes), lambda: Draw.factors(self, count))


def _admits_absence(part: Pattern) -> bool:
    if isinstance(part, Either):
        return any(map(_admits_absence, part.options))
    return isinstance(part, Variable) or (isinstance(part, Apply) and part.kinds == (Absent,))


def _are_axes(value: Any, rank: int) -> bool:
    if type(value) is not tuple or not all(type(v) is int and -rank <= v < rank for v in value):
        return False
    return len({axis % rank for axis in value}) == len(value)


def _picks(perm: Sequence[int]) -> list[int]:
    """The numbers from which `Draw.permutation` makes `perm`."""
    return [sum(later < axis for later in perm[k:]) for k, axis in enumerate(perm)]
