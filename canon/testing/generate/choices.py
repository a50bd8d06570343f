"""The choices from which a case is built: small numbers, of which 0 is the simplest.

A choice has a name, not a position. So a case can be built again with one choice changed and all
the others in place, which is what both the search and shrinking do.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import cache, lru_cache
from itertools import accumulate
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
E = TypeVar("E", bound=IntEnum)
_FEW = 16
Label: TypeAlias = str | int
Key: TypeAlias = tuple[str, Label]
"""A scope, which is a part of the case, and a label within it."""
Tape: TypeAlias = Mapping[Key, int]


class Rejected(Exception):
    """These choices make no valid case."""


class Choices:
    """Replays `given`. Any other choice comes from `source`, a number below its argument, or is 0.

    `made` is a tape that builds the same case again, with no source.
    """

    def __init__(self, source: Callable[[int], int] | None, given: Tape) -> None:
        self.source, self.given = source, given
        self.made: dict[Key, int] = {}
        self.options: dict[Key, int] = {}
        """How many options each choice had, where they were few or weighted."""

    def below(self, scope: str, label: Label, count: int) -> int:
        if count <= 1:
            return 0
        key = scope, label
        value = self.made.get(key)
        if value is None:
            value = self.given.get(key)
            if value is None:
                value = self.source(count) if self.source else 0
            self.made[key] = value if value < count else count - 1
            if count <= _FEW:
                self.options[key] = count
        return value if value < count else count - 1

    def weighted(self, scope: str, label: Label, weights: Sequence[int]) -> int:
        """An index of `weights`. They only guide the source: a tape may hold any index."""
        key, count = (scope, label), len(weights)
        value = self.made.get(key)
        if value is None:
            value = self.given.get(key)
            if value is None:
                value = self._sample(_running_totals(tuple(weights)))
            self.made[key] = value if value < count else count - 1
            self.options[key] = count
        return value if value < count else count - 1

    def _sample(self, totals: Sequence[int]) -> int:
        return bisect_right(totals, self.source(totals[-1])) if self.source else 0

    def among(self, scope: str, options: type[E], weights: Sequence[int]) -> E:
        """One of the first members of `options`, which have these `weights`."""
        member: E = _members(options)[self.weighted(scope, options.__name__, weights)]
        return member

    def chance(self, scope: str, label: Label, percent: int) -> bool:
        return self.weighted(scope, label, (100 - percent, percent)) == 1

    def pick(self, scope: str, label: Label, options: Sequence[T]) -> T:
        return options[self.below(scope, label, len(options))]


def setting(scope: str, *members: IntEnum, also: Mapping[Any, int] | None = None) -> Tape:
    """The tape on which `among` gives each of `members`, and the labels in `also` have values."""
    chosen: dict[Label, int] = {type(member).__name__: int(member) for member in members}
    return {(scope, label): value for label, value in {**chosen, **(also or {})}.items()}


def chosen(tape: Tape, scope: str, options: type[E]) -> E | None:
    """What `among` gave, if it was asked."""
    value = tape.get((scope, options.__name__))
    return None if value is None else options(value)


@lru_cache(4096)
def _running_totals(weights: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(accumulate(weights))


_members = cache(tuple)
