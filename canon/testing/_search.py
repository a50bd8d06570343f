"""The search for cases on which a subject fires, and for one on which it is wrong.

A case that gets further into the subject's code than any before, or takes a new way through it, is
kept, and later cases are its mutants. That is how a guard with a dozen conditions gets satisfied,
one at a time, and how its rare branches come to be tested.
"""

from __future__ import annotations

import random
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

import attrs

from ..ir import Value
from ._builder import LEAF_WAYS
from ._case import Case
from ._choices import Choices, Key, Rejected, Tape
from ._leaves import as_named_scalar, as_nudged, with_sizes_hidden
from ._plans import Plan
from ._trial import Declined, Fault, Subject, trial
from ._vocabulary import is_library

_PATIENCE = 10_000
"""How many cases in a row may fail to fire or to get further, before the search gives up."""
_ATTEMPTS_PER_FIRING = 30
_MAX_STEPS = 10_000
_DRAWN = frozenset(f"n{digit}" for digit in range(10))
"""How the labels of an op's own draws begin. They become its attributes and parameters."""
_READERS = {
    id(getattr(Value, name).fget.__code__)
    for name in ("op", "splat", "array", "ints", "constant", "rank")
}


class Trace:
    """Which instructions of a subject's own code ran, and which values it looked into."""

    def __init__(self, own: dict[str, bool]) -> None:
        self._own = own
        self._steps: list[int] = []
        self.read: list[Value] = []

    @contextmanager
    def watch(self) -> Iterator[None]:
        previous = sys.gettrace()
        sys.settrace(self._called)
        try:
            yield
        finally:
            sys.settrace(previous)

    def _called(self, frame: FrameType, event: str, argument: Any) -> Any:
        code = frame.f_code
        own = self._own.get(code.co_filename)
        if own is None:
            generated = code.co_filename.startswith(("<attrs", "<string", "<frozen"))
            own = not (generated or is_library(frame.f_globals.get("__name__")))
            self._own[code.co_filename] = own
        if len(self._steps) > _MAX_STEPS:
            sys.settrace(None)
        elif own:
            frame.f_trace_opcodes = True
            return self._stepped
        elif id(code) in _READERS and frame.f_back and frame.f_back.f_trace_opcodes:
            self.read.append(frame.f_locals["self"])
        return None

    def _stepped(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._steps.append(id(frame.f_code) << 24 | frame.f_lasti)
        return self._stepped

    def reach(self) -> tuple[int, int]:
        """How far the code got. Going round a loop again counts for less than a new instruction."""
        return len(set(self._steps)), len(self._steps)

    def features(self) -> set[object]:
        """Each instruction that ran, and how often, up to a few times."""
        return {(step, n if n < 6 else 6) for step, n in Counter(self._steps).items()}


@attrs.define
class _Entry:
    tape: Tape
    options: Tape
    reach: tuple[int, int]
    blamed: Sequence[str]
    """The scopes of the leaves that the code looked into, and may have refused, from the last."""
    tries: int = 0


@attrs.define
class Search:
    subject: Subject
    plan: Plan
    seed: int
    firings: int = 0
    attempts: int = 0
    reasons: Counter[str] = attrs.field(factory=Counter[str])
    _fired: list[_Entry] = attrs.field(factory=list[_Entry])
    _novel: list[_Entry] = attrs.field(factory=list[_Entry])
    _frontier: list[_Entry] = attrs.field(factory=list[_Entry])

    def run(self, wanted: int) -> tuple[Fault, Tape] | None:
        """Go on until the subject has fired `wanted` times, is found wrong, or seems hopeless."""
        rng = random.Random(self.seed)
        seen: dict[bool, set[object]] = {False: set(), True: set()}  # By whether it fired.
        own: dict[str, bool] = {}
        fresh = [1, 2]  # Of the cases made from nothing: how many fired, and how many there were.
        progress = 0
        refused: Tape = {}
        while self.firings < wanted and self.attempts - progress < _PATIENCE:
            if self.attempts > 3 * _PATIENCE + _ATTEMPTS_PER_FIRING * self.firings:
                break
            self.attempts += 1
            anew = rng.random() < min(max(2 * fresh[0] / fresh[1], 0.2), 0.7)
            given, refused = refused or ({} if anew else self._mutant(rng)), {}
            choices = Choices(lambda count: int(rng.random() * count), given)
            fresh[1] += not given
            try:
                case = self.plan(choices)
            except Rejected as rejected:
                self.reasons[f"no valid graph: {rejected}"] += 1
                continue
            trace, kinds = Trace(own), _kinds(case)
            outcome = trial(self.subject, case, trace.watch)
            if isinstance(outcome, Fault):
                self.firings += 1
                return outcome, choices.made
            features = trace.features()
            features.update([kinds] * (outcome is None))
            novel = not features <= seen[outcome is None]
            seen[outcome is None] |= features
            progress = self.attempts if novel or outcome is None else progress
            entry = _Entry(choices.made, choices.options, trace.reach(), _blamed(case, trace))
            if isinstance(outcome, Declined):
                self.reasons[outcome.reason] += 1
                self._frontier += [entry] * novel
                # What a guard refuses when it sees the sizes, it must also refuse when it cannot.
                if entry.reach[0] and self.firings and rng.random() < 0.25:
                    refused = with_sizes_hidden(entry.tape)
            else:
                self.firings += 1
                fresh[0] += not given
                self._fired.append(entry)
                self._novel += [entry] * novel
        return None

    def _mutant(self, rng: random.Random) -> Tape:
        """A kept case, less some of its choices."""
        if self._frontier and (not self._fired or rng.random() < 0.15):
            # The one that got furthest may be in a dead end, so the least tried gets turns too.
            furthest = max(self._frontier, key=lambda rival: rival.reach)
            entry = rng.choice((furthest, _least_tried(self._frontier)))
            entry.tries += 1
            if entry.blamed and rng.random() < 0.6:
                scope = entry.blamed[min(int(rng.expovariate(1.5)), len(entry.blamed) - 1)]
                if rng.random() < 0.5:
                    return {**entry.tape, **as_named_scalar(scope, rng.randrange(1000))}
                tape = _without(entry.tape, scope, rng.choice((0.5, 1)), rng)
                return tape | {(scope, "leaf"): rng.choice(LEAF_WAYS)}
        elif self._fired:
            entry = rng.choice((rng.choice(self._fired), _least_tried(self._novel)))
            entry.tries += 1
        else:
            return {}
        tape = {key: value for key, value in entry.tape.items() if not key[0].startswith("feed")}
        way = rng.random()
        numbered = [scope for scope in entry.blamed if (scope, "number") in tape]
        if way > 0.8 and numbered:
            return {**tape, **as_nudged(rng.choice(numbered), rng.randrange(1000))}
        if way > 0.6:  # With no regard to the weights, so that the rare options get their turn.
            keys = [key for key in tape if entry.options.get(key, 0) > 2]
            suspects = [key for key in keys if key[0] in entry.blamed or str(key[1])[:2] in _DRAWN]
            for key in rng.choices(keys + 4 * suspects, k=rng.choice((1, 2, 3))):
                tape[key] = rng.randrange(entry.options[key])
            return tape
        if way < 0.2:
            return _without(tape, rng.choice(list(tape))[0], 1, rng)
        share = rng.choice((0.03, 0.08, 0.2))
        for key in rng.sample(list(tape), min(len(tape), 2 + int(share * len(tape)))):
            del tape[key]
        return tape


def _least_tried(entries: Sequence[_Entry]) -> _Entry:
    return min(entries, key=lambda entry: entry.tries)


def _kinds(case: Case) -> object:
    """The ops and dtypes of a match. Each mix is new, even if the code treats it alike."""
    nodes = case.matched[:3]
    return tuple((type(n.op), n.results[0].facts.dtype, len(n.operands)) for n in nodes)


def _without(tape: Tape, scope: str, share: float, rng: random.Random) -> dict[Key, int]:
    return {key: value for key, value in tape.items() if key[0] != scope or rng.random() >= share}


def _blamed(case: Case, trace: Trace) -> list[str]:
    leaves = case.leaves[::-1]
    latest = list(dict.fromkeys(trace.read))[:-9:-1]
    return list({scope: None for value in latest for leaf, scope in leaves if leaf is value})
