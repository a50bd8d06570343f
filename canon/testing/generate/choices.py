"""The choices from which a case is built: small numbers, of which 0 is the simplest.

A choice has a name, not a position. So a case can be built again with one choice changed and all
the others in place, which is what both the search and shrinking do.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import TypeAlias, TypeVar

T = TypeVar("T")
_FEW = 16
Key: TypeAlias = tuple[str, str | int]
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

    def below(self, scope: str, label: str | int, count: int) -> int:
        if count <= 1:
            return 0
        key = scope, label
        value = self.made.get(key, self.given.get(key))
        if value is None:
            value = self.source(count) if self.source else 0
        if count <= _FEW:
            self.options[key] = count
        return min(self.made.setdefault(key, min(value, count - 1)), count - 1)

    def weighted(self, scope: str, label: str | int, weights: Sequence[int]) -> int:
        """An index of `weights`. They only guide the source: a tape may hold any index."""
        key = scope, label
        value = self.made.get(key, self.given.get(key))
        if value is None and self.source:
            totals = list(accumulate(weights))
            value = bisect_right(totals, self.source(totals[-1]))
        self.options[key] = len(weights)
        last = len(weights) - 1
        return min(self.made.setdefault(key, min(value or 0, last)), last)

    def chance(self, scope: str, label: str | int, percent: int) -> bool:
        return bool(self.weighted(scope, label, (100 - percent, percent)))

    def pick(self, scope: str, label: str | int, options: Sequence[T]) -> T:
        return options[self.below(scope, label, len(options))]
