"""The search for cases on which a subject fires, and for one on which it is wrong.

A case that gets further into the subject's code than any before, or takes a new way through it, is
kept, and later cases are its mutants. That is how a guard with a dozen conditions gets satisfied,
one at a time, and how its rare branches come to be tested.
"""

from __future__ import annotations

import random
import zlib
from collections import Counter

from ...ir.dtype import FLOATS
from ...rewrite import GraphPass, Rule
from .._subject import Subject, name_of, parts_of
from ..generate.case import Case
from ..generate.choices import Choices, Rejected, Tape
from ..generate.plans import plan_for
from ..generate.vocabulary import concrete, vocabulary_of
from ..judge.trial import Declined, Fault, trial
from .corpus import Corpus, Entry, Ways, mended, varied
from .mutations import with_sizes_hidden
from .probes import Probes
from .trace import Code, Step, Trace

_PATIENCE = 10_000
"""How many cases in a row may fail to fire or to get further, before the search gives up."""
_ATTEMPTS_PER_FIRING = 30
_KINDS_PER_QUOTA = 8
_SHARE = 30
"""How many firings each way through the code is due, if that is no more than a tenth of all."""
_OVERTIME = 4000
"""How many further cases the rare ways may take, from 300 firings up. A short check has few."""
_STEPS_PER_OVERTIME, _MAX_OVERTIMES = 150, 8
"""Longer code has more ways, so it gets that overtime for every so many different steps."""
_GUARDED = 0.4
"""The part of one that a rule gets just for often declining: its faults lie in few cases."""
_STEPS_PER_CASE, _NODES_PER_CASE = 400, 12
"""So many steps of code, or nodes in the graph after, use up the overtime of one more case."""
_MAX_REPEATS = 6


class Search:
    def __init__(self, subject: Subject, firings: int, seed: int) -> None:
        vocabulary = vocabulary_of(parts_of(subject))
        for cache in vocabulary.caches:  # Or what runs would depend on earlier searches.
            cache.cache_clear()
        self.subject, self.plan = subject, plan_for(subject, vocabulary)
        kinds = concrete(subject._roots) if isinstance(subject, Rule) else ()
        self.wanted = firings * max(1, len(kinds) // _KINDS_PER_QUOTA)
        self.firings = self.attempts = 0
        self.reasons: Counter[str] = Counter()
        self.ran: Counter[Step] = Counter()
        """In how many cases each step was taken."""
        self.corpus = Corpus()
        self._rng = random.Random(zlib.crc32(f"{seed} {name_of(subject)}".encode()))
        self._code, self._probes = Code(vocabulary.files), Probes(vocabulary.kinds)
        # A set needs no closer look, since each of its rules gets its own.
        self._thorough = isinstance(subject, Rule | GraphPass)
        self._overtime = _OVERTIME * min(firings / 300, 1) ** 2 * self._thorough
        self._spent = 0.0
        share = min(firings // 10, _SHARE)
        self._rare_firings, self._rare_steps = Ways(share), Ways(2 * share)
        self._seen: dict[bool, set[object]] = {False: set(), True: set()}  # By whether it fired.
        self._fresh = [1, 2]  # Of the cases made from nothing: how many fired, and how many in all.
        self._progress = self._discovery = 0  # The attempts at which there last was any.
        self._next: Tape = {}

    def run(self) -> tuple[Fault, Tape] | None:
        """Go on until the subject is tested enough, is found wrong, or seems hopeless."""
        while self._goes_on():
            self.attempts += 1
            given, self._next = self._next or self._chosen(), {}
            choices = Choices(lambda count: int(self._rng.random() * count), given)
            self._fresh[1] += not given
            self._spent += self.firings >= self.wanted
            try:
                case = self.plan(choices)
            except Rejected as rejected:
                self.reasons[f"no valid graph: {rejected}"] += 1
                continue
            trace, kinds = Trace(self._code), _kinds(case)
            outcome = trial(self.subject, case, trace.watch)
            if isinstance(outcome, Fault):
                self.firings += 1
                return outcome, choices.made
            self._fresh[0] += outcome is None and not given
            self._learn(case, choices, trace, kinds, outcome)
        return None

    def _goes_on(self) -> bool:
        if self.firings < self.wanted:
            limit = 3 * _PATIENCE + _ATTEMPTS_PER_FIRING * self.firings
            return self.attempts - self._progress < _PATIENCE and self.attempts <= limit
        guarded = 4 * self.firings < 3 * self.attempts and self._spent < _GUARDED * self._overtime
        unsettled = guarded or self._rare_firings or self._rare_steps or self._probes
        allowed = self._overtime * min(max(len(self.ran) / _STEPS_PER_OVERTIME, 1), _MAX_OVERTIMES)
        return self._spent < allowed and bool(unsettled or 2 * self._discovery > self.attempts)

    def _chosen(self) -> Tape:
        """The choices to start the next case from. None are for a new one."""
        rng, urge = self._rng, 0.2 if self.firings < self.wanted else 0.4
        if self._probes and rng.random() < 2 * urge - 0.1:
            return self._probes.pop(rng)
        if self._rare_firings and rng.random() < urge + 0.1:
            return varied(self._rare_firings.pick(rng), rng)
        if self._rare_steps and self.firings and rng.random() < urge:
            return rng.choice((mended, varied))(self._rare_steps.pick(rng), rng)
        if rng.random() < min(max(2 * self._fresh[0] / self._fresh[1], 0.2), 0.7):
            return {}
        return self.corpus.mutant(rng)

    def _learn(
        self, case: Case, choices: Choices, trace: Trace, kinds: object, refusal: Declined | None
    ) -> None:
        counts, known, fired = trace.counts(), len(self.ran), refusal is None
        self.ran.update(counts.keys())
        features: set[object] = {(step, min(n, _MAX_REPEATS)) for step, n in counts.items()}
        features.update([kinds] * fired)
        novel = not features <= self._seen[fired]
        self._seen[fired] |= features
        self._discovery = self.attempts if len(self.ran) > known else self._discovery
        self._progress = self.attempts if novel or fired else self._progress
        if self.firings >= self.wanted:
            self._spent += counts.total() / _STEPS_PER_CASE + len(case.graph) / _NODES_PER_CASE
        reach, blamed = (len(counts), counts.total()), _blamed(case, trace)
        entry = Entry(choices.made, choices.options, reach, blamed, counts if novel else ())
        if self._thorough:
            self._probes.answer(trace.questions, case, entry.tape, fired)
            self._rare_steps.add(entry, counts)
        if refusal is not None:
            self.reasons[refusal.reason] += 1
            self.corpus.frontier += [entry] * novel
            # What a guard refuses when it sees the sizes, it must also refuse when it cannot.
            if counts and self.firings and self._rng.random() < 0.15:
                self._next = with_sizes_hidden(entry.tape)
            return
        self.firings += 1
        self.corpus.fired.append(entry)
        self.corpus.novel += [entry] * novel
        if self._thorough:
            ways = [*counts, _outline(case, entry.tape)]
            self._rare_firings.add(entry, ways, counts=case.telling)
            if case.telling:
                self._probes.twist(ways, case, entry)
                self._probes.edit(trace, case, entry.tape)


def _kinds(case: Case) -> object:
    """The ops and dtypes of a match. Each mix is new, even if the code treats it alike."""
    nodes = case.matched[:3]
    return tuple((type(n.op), n.results[0].facts.dtype, len(n.operands)) for n in nodes)


def _outline(case: Case, tape: Tape) -> object:
    """Which pattern a case has, on which kind of number, and any change of precision in it."""
    first = [value.facts.dtype for value, _ in case.leaves[:1]]
    dtypes = first + [node.results[0].facts.dtype for node in case.matched]
    floats = [dtype for dtype in dtypes if dtype is not None and dtype in FLOATS]
    kinds = [dtype.kind for dtype in first if dtype is not None]
    return tape.get(("", "pattern")), *kinds, *(floats if len(set(floats)) > 1 else ())


def _blamed(case: Case, trace: Trace) -> list[str]:
    leaves = case.leaves[::-1]
    read = [asked.value for asked in trace.questions if asked.name not in ("ranked", "pending")]
    latest = list(dict.fromkeys(read))[:-9:-1]
    return list({scope: None for value in latest for leaf, scope in leaves if leaf is value})
