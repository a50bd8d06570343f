"""Changes to one leaf of a case that are tried by plan, since chance alone seldom makes them."""

from __future__ import annotations

import dis
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from types import ModuleType
from typing import Any

from ...ir import Const, Op
from ..generate.builder import as_result_of
from ..generate.case import Case
from ..generate.choices import Tape
from ..generate.vocabulary import concrete
from .corpus import Entry
from .mutations import as_dynamic, as_made, twists
from .trace import Question, Step, Trace

# At which sightings of a thing to act on it: far apart, so as not to vary one family of cases only.
_ANSWERED, _TWISTED = (1, 3, 9, 27), (1, 12)
_ANSWERS = {"pending": ["pending"], "ranked": ["unranked"], "constant": ["constant", "computed"]}
_MAX_KINDS = 8
_PAIRED = 0.25


class Probes:
    """The cases still to be tried. `kinds` are the ops that a leaf can be the result of."""

    def __init__(self, kinds: Sequence[type[Op]]) -> None:
        self._kinds = kinds
        self._sightings: Counter[object] = Counter()
        self._waiting: list[tuple[Tape, Tape]] = []

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def pop(self, rng: random.Random) -> Tape:
        """The choices for a waiting case. Some get a second change, and wait on for their own."""
        place = rng.randrange(len(self._waiting))
        tape, change = self._waiting[place]
        if rng.random() < _PAIRED:
            second = rng.choice([other for base, other in self._waiting if base is tape])
            return {**tape, **second, **change}
        del self._waiting[place]
        return {**tape, **change}

    def twist(self, ways: Iterable[object], case: Case, entry: Entry) -> None:
        """Put each leaf of a firing to the usual tests, if the firing went one of `ways` anew."""
        if [way for way in ways if self._sighted(way) in _TWISTED]:
            sizes = sorted({size for array in case.feeds[0].values() for size in array.shape})
            changes = [as_dynamic(entry.tape, size) for size in sizes[-3:]]
            changes += twists(entry.tape, entry.options, [scope for _, scope in case.leaves])
            self._waiting += [(entry.tape, change) for change in changes]

    def edit(self, trace: Trace, case: Case, tape: Tape) -> None:
        """Try the near misses of what the code saw, for a firing on a new way or a new example."""
        ways = [(way, "edited") for way in (*trace.counts(), tape.get(("", "which")))]
        if any(way not in self._sightings for way in ways):
            changes = case.near_misses({*case.matched, *(q.value.node for q in trace.questions)})
            self._waiting += [(tape, change) for change in changes]
            self._sightings.update(ways if changes else ())

    def answer(self, questions: Sequence[Question], case: Case, tape: Tape, fired: bool) -> None:
        """Give the other answers to what the code asked of a leaf, such as which op makes it."""
        scopes = dict(case.leaves)
        places = {(q.name, q.steps): scopes[q.value] for q in questions if q.value in scopes}
        for (name, steps), scope in places.items():
            if self._sighted((name, steps, fired)) in _ANSWERED:
                self._waiting += [(tape, change) for change in self._answers(name, steps, scope)]

    def _answers(self, name: str, steps: Sequence[Step], scope: str) -> Iterator[Tape]:
        for way in _ANSWERS.get(name, ()):
            yield as_made(scope, way)
        for kind in (_named_in(steps) or self._kinds[:2]) if name == "op" else ():
            if kind is Const:
                yield as_made(scope, "constant")
            elif kind in self._kinds:
                yield as_result_of(scope, self._kinds.index(kind))

    def _sighted(self, thing: object) -> int:
        self._sightings[thing] += 1
        return self._sightings[thing]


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
