"""The alternatives of a rule: each of its patterns, with one arm chosen at each `either`."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import attrs

from ...rewrite import Rule
from ...rewrite.pattern.terms import Either, Maybe, Pattern
from . import labels
from .builder import scope_of
from .choices import Key, Tape
from .labels import CASE

MATCH = "p"
"""The prefix of the scopes of a rule's match."""


class Alternative(NamedTuple):
    arms: tuple[str, ...]
    """Its pattern, if the rule has several, and the arms that it takes, as a verdict names them."""
    tape: Tape
    """The choices that generate it."""


def alternatives_of(rule: Rule) -> list[Alternative]:
    """In the order of the rule's matchers."""
    found = []
    for position, pattern in enumerate(rule.patterns):
        named = [f"pattern {position + 1}: {pattern}"] if len(rule.patterns) > 1 else []
        for taken in _selections(pattern, {}):
            arms = [_arm_name(part, k) for part, k in taken.items()]
            tape: dict[Key, int] = {
                (scope_of(part, pattern, MATCH), labels.ARM): k for part, k in taken.items()
            }
            tape |= {(CASE, labels.PATTERN): position, (CASE, labels.EXAMPLE): 0}
            found.append(Alternative((*named, *arms), tape))
    return found


def _arm_name(part: Either, arm: int) -> str:
    if isinstance(part, Maybe):
        return f"{('with', 'without')[arm]} the optional {part.options[0]}"
    return f"arm {arm + 1} of an either: {part.options[arm]}"


def _selections(pattern: Pattern, taken: Mapping[Either, int]) -> Iterator[Mapping[Either, int]]:
    undecided = _first_undecided(pattern, taken, set())
    if undecided is None:
        yield taken
    else:
        for arm in range(len(undecided.options)):
            yield from _selections(pattern, {**taken, undecided: arm})


def _first_undecided(part: object, taken: Mapping[Either, int], seen: set[int]) -> Either | None:
    inner: tuple[object, ...] = part if type(part) is tuple else ()
    if isinstance(part, Either):
        if part not in taken:
            return part
        inner = (part.options[taken[part]],)
    elif isinstance(part, Pattern) and id(part) not in seen:
        seen.add(id(part))
        inner = attrs.astuple(part, recurse=False)  # type: ignore[arg-type]
    return next(filter(None, (_first_undecided(one, taken, seen) for one in inner)), None)
