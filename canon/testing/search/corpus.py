"""The cases that a search keeps, and how it picks and changes one to get the next."""

from __future__ import annotations

import random
from collections.abc import Iterable, Sequence

import attrs

from ..generate.builder import LEAF_WAYS
from ..generate.choices import Key, Tape
from .mutations import as_named_scalar, as_nudged
from .trace import Step

_DRAWN = frozenset(f"n{digit}" for digit in range(10))
"""How the labels of an op's own draws begin. They become its attributes and parameters."""


@attrs.define
class Entry:
    tape: Tape
    options: Tape
    reach: tuple[int, int]
    """How far the code got. Going round a loop again counts for less than a new step."""
    blamed: Sequence[str]
    """The scopes of the leaves that the code looked into, and may have refused, from the last."""
    steps: Iterable[Step] = ()
    tries: int = 0


class Ways:
    """Steps, or other things that a case can have, with the cases of those that few had."""

    def __init__(self, share: int) -> None:
        """A way is rare until it has `share` cases."""
        self._share = share
        self._seen: set[object] = set()
        self._rare: dict[object, list[Entry]] = {}

    def __bool__(self) -> bool:
        return bool(self._rare)

    def add(self, entry: Entry, ways: Iterable[object], *, counts: bool = True) -> None:
        """A case that `counts` for nothing is kept only where it is the first."""
        for way in ways:
            if way not in self._seen:
                self._seen.add(way)
                self._rare[way] = []
            if (entries := self._rare.get(way)) is not None and (counts or not entries):
                entries.append(entry)
                if len(entries) >= self._share:
                    del self._rare[way]

    def pick(self, rng: random.Random) -> Entry:
        """A case on a rare way. The steps of one branch are one way, and a stubborn way is left."""
        ways = {(id(entries[0]), len(entries)): way for way, entries in self._rare.items()}
        (way,) = rng.choices(list(ways.values()), [1 / (count + 4) for _, count in ways])
        entries = self._rare[way]
        entries[0].tries += 1
        if entries[0].tries > 10 * self._share:
            del self._rare[way]
        return rng.choice(entries)


@attrs.define
class Corpus:
    fired: list[Entry] = attrs.field(factory=list[Entry])
    novel: list[Entry] = attrs.field(factory=list[Entry])
    """The firings that did something new."""
    frontier: list[Entry] = attrs.field(factory=list[Entry])
    """The refusals that did."""

    def mutant(self, rng: random.Random) -> Tape:
        if self.frontier and (not self.fired or rng.random() < 0.15):
            # The one that got furthest may be in a dead end, so the least tried gets turns too.
            furthest = max(self.frontier, key=lambda rival: rival.reach)
            entry = rng.choice((furthest, _least_tried(self.frontier)))
            entry.tries += 1
            return mended(entry, rng)
        if not self.fired:
            return {}
        entry = rng.choice((rng.choice(self.fired), _least_tried(self.novel)))
        entry.tries += 1
        return varied(entry, rng)


def mended(entry: Entry, rng: random.Random) -> Tape:
    """A case that was refused, most often with another leaf where the code last looked."""
    if not entry.blamed or rng.random() >= 0.6:
        return varied(entry, rng)
    scope = entry.blamed[min(int(rng.expovariate(1.5)), len(entry.blamed) - 1)]
    if rng.random() < 0.5:
        return {**entry.tape, **as_named_scalar(scope, rng.randrange(1000))}
    tape = _without(entry.tape, scope, rng.choice((0.5, 1)), rng)
    return tape | {(scope, "leaf"): rng.choice(LEAF_WAYS)}


def varied(entry: Entry, rng: random.Random) -> Tape:
    """The case of `entry` with other inputs, and a few of its choices changed."""
    tape = {key: value for key, value in entry.tape.items() if not key[0].startswith("feed")}
    way = rng.random()
    numbered = [scope for scope in entry.blamed if (scope, "number") in tape]
    if way > 0.85 and numbered:
        return {**tape, **as_nudged(rng.choice(numbered), rng.randrange(1000))}
    if way > 0.6:  # With no regard to the weights, so that the rare options get their turn.
        keys = [key for key in tape if entry.options.get(key, 0) > 2]
        suspects = [key for key in keys if key[0] in entry.blamed or str(key[1])[:2] in _DRAWN]
        for key in rng.choices(keys + 4 * suspects, k=rng.choice((1, 2, 3))):
            tape[key] = rng.randrange(entry.options[key])
        return tape
    if way < 0.25:
        return _without(tape, rng.choice(list(tape))[0], 1, rng)
    if way < 0.35:  # Other sizes throughout. Those of a leaf have their axes for labels.
        return {key: n for key, n in tape.items() if type(key[1]) is str and key[1] != "palette"}
    share = rng.choice((0.03, 0.08, 0.2))
    for key in rng.sample(list(tape), min(len(tape), 2 + int(share * len(tape)))):
        del tape[key]
    return tape


def _least_tried(entries: Sequence[Entry]) -> Entry:
    return min(entries, key=lambda entry: entry.tries)


def _without(tape: Tape, scope: str, share: float, rng: random.Random) -> dict[Key, int]:
    return {key: value for key, value in tape.items() if key[0] != scope or rng.random() >= share}
