"""Changes to one leaf of a case that are tried by plan, since chance alone seldom makes them."""

from __future__ import annotations

import dis
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any, NamedTuple

from ...ir import Const, Op
from ..generate import labels
from ..generate.case import Case
from ..generate.choices import Tape
from ..generate.labels import CASE, Hiding, Origin
from ..generate.shapes import LONG, SIZES
from ..generate.vocabulary import Vocabulary, concrete
from . import mutations
from .corpus import Entry
from .trace import Question, Step, Trace

# At which sightings of a thing to act on it: far apart, so as not to vary one family of cases only.
_SIGHTINGS_TO_ANSWER, _SIGHTINGS_TO_VARY = (1, 3, 9, 27), (1, 12)
_ANSWERS: dict[str, list[Origin | Hiding]] = {
    "pending": [Hiding.PENDING],
    "ranked": [Hiding.RANK],
    "constant": [Origin.CONSTANT, Origin.COMPUTED],
}
_MAX_KINDS = 8
_MAX_STRETCHES = 12
_PAIRED = 0.2


class _Batch(NamedTuple):
    tape: Tape
    changes: list[Tape]
    urgency: float


class Probes:
    """The cases still to be tried, each as a case that was tried and a change to it."""

    def __init__(self, vocabulary: Vocabulary, rng: random.Random) -> None:
        self._kinds, self._units, self._rng = vocabulary.kinds, vocabulary.units, rng
        self._sightings: Counter[object] = Counter()
        self._waiting: list[_Batch] = []
        self._refusals: Counter[frozenset[object]] = Counter()
        self._last: frozenset[object] = frozenset()

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def pop(self) -> Tape:
        """The choices for a waiting case, or none. Some get two changes, which wait on."""
        rng = self._rng
        while self._waiting:
            # A batch with many changes gets more turns, but not so many that the others starve.
            weights = [batch.urgency * len(batch.changes) ** 0.5 for batch in self._waiting]
            (place,) = rng.choices(range(len(weights)), weights)
            tape, changes, _ = self._waiting[place]
            if len(changes) > 1 and rng.random() < _PAIRED:
                return {**tape, **rng.choice(changes), **rng.choice(changes)}
            change = changes.pop(rng.randrange(len(changes)))
            if not changes:
                del self._waiting[place]
            # What the guard has refused on other cases, it will most likely refuse on this one.
            self._last = frozenset(change.items())
            if rng.random() < 0.4 ** self._refusals[self._last]:
                return {**tape, **change}
        return {}

    def tried(self, fired: bool) -> None:
        """Note how the case ended, if it came from `pop`."""
        if self._last:
            self._refusals[self._last] = 0 if fired else self._refusals[self._last] + 1
        self._last = frozenset()

    def vary(self, branches: Iterable[object], case: Case, entry: Entry, revealing: bool) -> None:
        """Put each leaf of a firing to the usual tests, if the firing took a branch anew.

        A firing that is not `revealing` is a poor start, and serves once, and not at first.
        """
        if self._due(f"varied {revealing}", branches, _SIGHTINGS_TO_VARY if revealing else (4,)):
            tape, scopes = entry.tape, [scope for _, scope in case.leaves]
            changes = [mutations.as_dynamic(tape, size) for size in _sizes(case)[-3:]]
            self._add(tape, [*changes, *mutations.boundary_shapes(tape, scopes)])
            self._add(mutations.with_sizes_hidden(tape), [{}])
            self._add(tape, mutations.boundary_values(tape, scopes))
            self._add(tape, mutations.nudges(tape, scopes))
            if sizes := [size for size in _sizes(case) if size in SIZES and size]:
                self._add(tape, mutations.sweeps(tape, scopes, self._units, sizes[-1]), urgency=4)
            self._add(tape, mutations.other_options(tape, entry.options, scopes), urgency=1.5)
        if revealing and self._due("plain", [entry.tape.get((CASE, labels.PATTERN))], (2,)):
            # As in real models, all attributes but one may be as simple as they can be.
            plain = {**entry.tape, **mutations.plainest(entry.tape)}
            self._add(plain, mutations.other_options(plain, entry.options, ()), urgency=1.5)

    def fill_arms(self, arms: Iterable[str], case: Case, tape: Tape) -> None:
        """Take the arms of a firing again, where every operand has a say in the result."""
        if self._due("dense", arms, (1, 2, 3, 5, 8)):
            self._add(tape, [mutations.dense(tape, [scope for _, scope in case.leaves])], 20)

    def coax(self, steps: Iterable[Step], entry: Entry) -> None:
        """Offer a guard that refuses the usual forms of the last leaves that it looked into."""
        if entry.suspects and self._due("refused", steps, _SIGHTINGS_TO_ANSWER):
            for count in {1, min(len(entry.suspects), 2)}:
                self._add(entry.tape, mutations.usual_forms(entry.suspects[:count]), urgency=3)

    def unmask(self, branches: Iterable[object], entry: Entry, empty: bool) -> None:
        """Try to take the branches of a masked firing where a fault could show."""
        tape = entry.tape
        if self._due("masked", branches, _SIGHTINGS_TO_ANSWER):
            self._add({**tape, **mutations.filled(tape)}, [{}, *mutations.aligned(self._units)])
        # An empty tensor hides wrong values, but it is where wrong shapes show.
        if empty and self._due("empty", [None], (1, 3, 9)):
            self._add(tape, mutations.other_options(tape, entry.options, ()), urgency=1.5)

    def stretch(self, steps: Iterable[Step], case: Case, tape: Tape, counts: bool) -> None:
        """Try large sizes: those that a guard may want, and long ones in narrow dtypes."""
        if tape.get((CASE, labels.UNIT)):
            return
        if self._due("aligned", steps, (1, 9)):
            self._add(tape, mutations.aligned(self._units))
        if not counts or not (sizes := [size for size in _sizes(case) if size in SIZES[1:]]):
            return
        named = [unit for unit in self._units if unit not in LONG]
        if self._due("stretched", steps, _SIGHTINGS_TO_VARY):
            changes = list(mutations.stretched(self._units, named, sizes))
            self._add(tape, self._rng.sample(changes, min(len(changes), _MAX_STRETCHES)))
        # Long axes cost much, and matter most to the dtypes that cannot count them.
        if self._due("long", [None], (3, 30)):
            self._add(tape, mutations.stretched(self._units, LONG, sizes[-3:]))
        if self._due("long", [dtype for dtype in case.dtypes[:1] if dtype.itemsize <= 2], (1, 4)):
            self._add(tape, mutations.stretched(self._units, LONG[-1:], sizes[-2:]))

    def edit(self, trace: Trace, case: Case, tape: Tape) -> None:
        """Try the near misses of what the code saw, for a firing on a new path or a new example."""
        example = tape.get((CASE, labels.WHICH_EXAMPLE))
        branches = [("edited", branch) for branch in (*trace.counts(), example)]
        if any(branch not in self._sightings for branch in branches):
            changes = case.near_misses({*case.matched, *(q.value.node for q in trace.questions)})
            # They matter most beyond the pattern, where no other probe reaches.
            beyond = example is not None or any(q.name == "op" for q in trace.questions)
            self._add(tape, changes, urgency=1.5 if beyond else 0.4)
            self._sightings.update(branches if changes else ())

    def answer(self, questions: Sequence[Question], case: Case, tape: Tape, fired: bool) -> None:
        """Give the other answers to what the code asked of a leaf, such as which op makes it."""
        scopes = dict(case.leaves)
        places = {(q.name, q.steps): scopes[q.value] for q in questions if q.value in scopes}
        for (name, steps), scope in places.items():
            if self._due(name, [(steps, fired)], _SIGHTINGS_TO_ANSWER):
                self._add(tape, self._answers(name, steps, scope), urgency=2)

    def _answers(self, name: str, steps: Sequence[Step], scope: str) -> Iterator[Tape]:
        for how in _ANSWERS.get(name, ()):
            yield mutations.as_made(scope, how)
        for kind in (_named_in(steps) or self._kinds[:2]) if name == "op" else ():
            if kind is Const:
                yield mutations.as_made(scope, Origin.CONSTANT)
            elif kind in self._kinds:
                yield mutations.as_result_of(scope, self._kinds.index(kind))

    def _add(self, tape: Tape, changes: Iterable[Tape], urgency: float = 1) -> None:
        if listed := list(changes):
            self._waiting.append(_Batch(tape, listed, urgency))

    def _due(self, purpose: str, things: Iterable[object], sightings: Sequence[int]) -> bool:
        """Note a sighting of each of `things`, and say whether any is one of `sightings`."""
        due = False
        for thing in things:
            key = purpose, thing
            self._sightings[key] = count = self._sightings.get(key, 0) + 1
            due |= count in sightings
        return due


def _sizes(case: Case) -> list[int]:
    """Those of the inputs and the constants, in order."""
    constants = [value.array for value, _ in case.leaves if isinstance(value.op, Const)]
    return sorted({size for array in (*case.feeds[0].values(), *constants) for size in array.shape})


def _named_in(steps: Sequence[Step]) -> tuple[type[Op], ...]:
    """The ops that the lines of `steps` name, alone or as members of a module or a tuple."""
    found: list[Any] = []
    for step in steps:
        for instruction in dis.get_instructions(step.code):
            if instruction.positions and instruction.positions.lineno == step.line:
                if instruction.opname == "LOAD_GLOBAL":
                    found.append(step.scope.get(instruction.argval))
                elif instruction.opname == "LOAD_ATTR" and found and type(found[-1]) is ModuleType:
                    found[-1] = getattr(found[-1], instruction.argval, None)
    flat = [item for thing in found for item in (thing if type(thing) is tuple else [thing])]
    return concrete(x for x in flat if isinstance(x, type) and issubclass(x, Op))[:_MAX_KINDS]
