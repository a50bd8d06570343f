"""The cases that a search keeps, and how it picks and mutates one to get the next."""

from __future__ import annotations

import random
from collections.abc import Collection, Iterable, Sequence

import attrs

from ..generate import labels
from ..generate.choices import Key, Tape, chosen, setting
from ..generate.labels import Leaf, Number
from .mutations import as_nudged, as_scalar
from .trace import Step

_LEAVES = (*[Leaf.NEW] * 3, *[Leaf.SHARED] * 2, *[Leaf.NESTED] * 3, Leaf.PREVIOUS, Leaf.ALIKE)
"""What to try at a leaf that a guard refuses."""


@attrs.define
class Entry:
    tape: Tape
    options: Tape
    reach: tuple[int, int]
    """How far the code got. Going round a loop again counts for less than a new step."""
    suspects: Sequence[str]
    """The scopes of the leaves that the code looked into, and may have refused, from the last."""
    steps: Iterable[Step] = ()
    tries: int = 0


class RareBranches:
    """The branches that fewer than `share` cases have taken, each with those cases.

    A branch is a step of the code, or anything else that a case can have: an arm, a dtype.
    """

    def __init__(self, share: int) -> None:
        self._share = share
        self._seen: set[object] = set()
        self._rare: dict[object, list[Entry]] = {}

    def __bool__(self) -> bool:
        return bool(self._rare)

    def add(self, entry: Entry, branches: Collection[object], *, counts: bool = True) -> None:
        """A case that `counts` for nothing is kept only where it is the first."""
        for branch in branches:
            if branch not in self._seen:
                self._seen.add(branch)
                self._rare[branch] = []
            if (entries := self._rare.get(branch)) is not None and (counts or not entries):
                entries.append(entry)
                if len(entries) >= self._share:
                    del self._rare[branch]

    def pick(self, rng: random.Random) -> Entry:
        """A case to mutate, favouring the branches that few cases have taken.

        A branch that stays rare after many tries is dropped.
        """
        # The steps of one block have the same cases, and should weigh as one branch.
        blocks = {(id(cases[0]), len(cases)): branch for branch, cases in self._rare.items()}
        (branch,) = rng.choices(list(blocks.values()), [1 / (count + 4) for _, count in blocks])
        entries = self._rare[branch]
        entries[0].tries += 1
        if entries[0].tries > 6 * self._share:
            del self._rare[branch]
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
            return past_the_guard(entry, rng)
        if not self.fired:
            return {}
        entry = rng.choice(self.fired) if rng.random() < 0.5 else _least_tried(self.novel)
        entry.tries += 1
        return varied(entry, rng)


def past_the_guard(entry: Entry, rng: random.Random) -> Tape:
    """A case that was refused, most often with another leaf where the code last looked."""
    if not entry.suspects or rng.random() >= 0.6:
        return varied(entry, rng)
    scope = entry.suspects[min(int(rng.expovariate(1.5)), len(entry.suspects) - 1)]
    if rng.random() < 0.5:
        kind = Number.NAMED if rng.random() < 0.85 else Number.OF_A_SIZE
        return {**entry.tape, **as_scalar(scope, kind, rng.randrange(1000))}
    tape = _without(entry.tape, scope, rng.choice((0.5, 1)), rng)
    return {**tape, **setting(scope, rng.choice(_LEAVES))}


def varied(entry: Entry, rng: random.Random) -> Tape:
    """The case of `entry` with other feeds, and a few of its choices changed."""
    tape = {key: value for key, value in entry.tape.items() if not key[0].startswith(labels.FEED)}
    roll = rng.random()
    numbered = [scope for scope in entry.suspects if chosen(tape, scope, Number) is not None]
    if roll > 0.85 and numbered:
        return {**tape, **as_nudged(rng.choice(numbered), rng.randrange(1000))}
    if roll > 0.6:  # With no regard to the weights, so that the rare options get their turn.
        keys = [key for key in tape if entry.options.get(key, 0) > 2 and key[1] != labels.UNIT]
        likely = [k for k in keys if k[0] in entry.suspects or str(k[1]).startswith(labels.DRAWN)]
        for key in rng.choices(keys + 4 * likely, k=rng.choice((1, 2, 3))):
            tape[key] = rng.randrange(entry.options[key])
        return tape
    if roll < 0.25:
        return _without(tape, rng.choice(list(tape))[0], 1, rng)
    if roll < 0.35:  # Other sizes throughout. Those of a leaf have their axes for labels.
        return {k: n for k, n in tape.items() if type(k[1]) is str and k[1] != labels.PALETTE}
    share = rng.choice((0.03, 0.08, 0.2))
    for key in rng.sample(list(tape), min(len(tape), 2 + int(share * len(tape)))):
        del tape[key]
    return tape


def _least_tried(entries: Sequence[Entry]) -> Entry:
    return min(entries, key=lambda entry: entry.tries)


def _without(tape: Tape, scope: str, share: float, rng: random.Random) -> dict[Key, int]:
    """`tape` without that `share` of the choices in `scope`, so that they are drawn again."""
    return {key: value for key, value in tape.items() if key[0] != scope or rng.random() >= share}
