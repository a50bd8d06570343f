"""The search for cases on which a subject fires, and for one on which it is wrong.

A case that gets further into the subject's code than any before, or takes a new path through it, is
kept, and later cases are its mutants. That is how a guard with a dozen conditions gets satisfied,
one at a time, and how its rare branches come to be tested.
"""

from __future__ import annotations

import math
import random
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from ...ir.dtype import FLOATS
from ...rewrite import GraphPass, Rule
from .._subject import Subject, name_of, parts_of
from ..generate import labels
from ..generate.case import Case
from ..generate.choices import Choices, Rejected, Tape
from ..generate.labels import CASE
from ..generate.plans import plan_for
from ..generate.vocabulary import concrete, vocabulary_of
from ..judge.masking import Masking
from ..judge.trial import Declined, Fault, Fired, trial
from .corpus import Corpus, Entry, RareBranches, past_the_guard, varied
from .coverage import Coverage
from .mutations import with_sizes_hidden
from .probes import Probes
from .trace import Code, Step, Trace

_PATIENCE = 10_000
"""How many cases in a row may fail to fire or to get further, before the search gives up."""
_ATTEMPTS_PER_FIRING = 30
_KINDS_PER_QUOTA = 8
_SHARE = 30
"""How many firings each branch is due, if that is no more than a tenth of all."""
_TRIES_PER_ARM, _CASES_PER_ARM = 150, 40
"""How often an arm is aimed at until it fires, and how many cases are left at least after that."""
_REFILLS = 6
_BUDGET_PER_STEP, _MIN_BUDGET, _MAX_BUDGET = 14, 720, 7000
"""How many graphs a search may take, if it has more to try once the quota is met.

Longer code has more branches, and so a larger budget.
"""
_STEPS_PER_CASE, _NODES_PER_CASE = 400, 12
"""So many steps of code, or nodes in the graph after, use up the budget of one more case."""
_MAX_REPEATS = 6
_FEW_FEEDS, _REFILL, _UNIT = (
    (CASE, name) for name in (labels.FEW_FEEDS, labels.REFILL, labels.UNIT)
)


class Search:
    def __init__(
        self, subject: Subject, firings: int, seed: int, deadline: float = math.inf
    ) -> None:
        vocabulary = vocabulary_of(parts_of(subject))
        for cache in vocabulary.caches:  # Or what runs would depend on earlier searches.
            cache.cache_clear()
        self.subject, self.plan = subject, plan_for(subject, vocabulary)
        kinds = concrete(subject._roots) if isinstance(subject, Rule) else ()
        self.wanted = firings * max(1, len(kinds) // _KINDS_PER_QUOTA)
        self.attempts = 0
        self.failure: tuple[Fault, Tape] | None = None
        self.out_of_time = False
        self.reasons: Counter[str] = Counter()
        self.corpus, self.coverage = Corpus(), Coverage(subject, vocabulary)
        self.rng = random.Random(zlib.crc32(f"{seed} {name_of(subject)}".encode()))
        self._deadline = deadline
        self._code, self._probes = Code(vocabulary.files), Probes(vocabulary, self.rng)
        # A set needs no closer look, since each of its rules gets its own.
        self._thorough = isinstance(subject, Rule | GraphPass)
        self._asked = firings
        self._spent = 0.0
        share = min(firings // 10, _SHARE)
        self._rare_firings, self._rare_steps = RareBranches(share), RareBranches(share)
        self._rare_traits = RareBranches(share // 4)
        self._steps: set[Step] = set()
        self._small_steps: set[Step] = set()  # Those that small tensors suffice to test.
        self._seen: dict[bool, set[object]] = {False: set(), True: set()}  # By whether it fired.
        self._fresh_firings, self._fresh_cases = 1, 2  # Of the cases made from nothing.
        self._arm_tries: Counter[str] = Counter()
        self._refusals: Counter[object] = Counter()
        self._progress = self._discovery = 0  # The attempts at which there last was any.
        self._next: Tape = {}

    def attempt(self, choices: Choices) -> bool:
        """Try the case that `choices` make, and say whether the search may go on."""
        self._try(partial(self.plan, choices), choices)
        return self._may_go_on()

    def run(self) -> None:
        """Go on until the subject is tested enough, is found wrong, or seems hopeless."""
        rng = self.rng
        while self._has_work() and self._may_go_on():
            given, self._next = self._next or self._targeted() or self._routine(), {}
            # A graph's further runs may go to its refills instead, which are firings too.
            tape = {**given, _FEW_FEEDS: int(self._behind())}
            choices = Choices(lambda count: int(rng.random() * count), tape)
            self._spent += 1
            firings = self.coverage.firings
            case = self._try(partial(self.plan, choices), choices)
            self._probes.tried(self.coverage.firings > firings)
            if not given:
                self._fresh_cases += 1
                self._fresh_firings += case is not None
            dear = choices.made.get(_UNIT) and self._small_steps
            if case and case.refilled and not dear and (self._overdue() or _has_elements(case)):
                self._refill(case.refilled, choices)

    def _refill(self, refilled: Callable[[int], Case], choices: Choices) -> None:
        coverage = self.coverage
        uncounted = coverage.firings - coverage.counted
        for number in range(1, _REFILLS + 1):
            masked = coverage.firings - coverage.counted > uncounted  # The next would be too.
            if masked or not self._behind() or not self._may_go_on():
                return
            choices.made[_REFILL] = number
            self._try(partial(refilled, number), choices, refill=True)

    def _try(
        self, build: Callable[[], Case], choices: Choices, refill: bool = False
    ) -> Case | None:
        """Build a case, judge it and learn from it. Return it if it is a firing that counts."""
        self.attempts += 1
        counted = self.coverage.counted
        try:
            case = build()
        except Rejected as rejected:
            self.reasons[f"no valid graph: {rejected}"] += 1
            return None
        trace = Trace(self._code)
        outcome = trial(self.subject, case, trace.watch)
        if isinstance(outcome, Fault):
            self.failure = outcome, dict(choices.made)
        elif refill and self._steps.issuperset(trace.counts()):  # It is much like its original.
            self.coverage.add(case, trace.counts(), outcome if isinstance(outcome, Fired) else None)
        else:
            self._learn(case, choices, trace, outcome)
        return case if self.coverage.counted > counted else None

    def _may_go_on(self) -> bool:
        self.out_of_time = self.failure is None and time.monotonic() > self._deadline
        return self.failure is None and not self.out_of_time

    def _short_of_quota(self) -> bool:
        return self.coverage.counted < self.wanted

    def _budget(self) -> float:
        """A short check has about a graph for each firing, and one above the default has more."""
        full = min(max(_BUDGET_PER_STEP * len(self._steps), _MIN_BUDGET), _MAX_BUDGET)
        scale = min(self._asked / 300, 1) ** 2 * max(self._asked / 1000, 1)
        return max(scale * full, min(1.5 * self._asked, _MIN_BUDGET))

    def _behind(self) -> bool:
        """Whether the budget for new graphs is going faster than the quota is being met."""
        share_spent = min(self._spent / max(self._budget(), 1), 1)
        return self.coverage.counted < share_spent * self.wanted

    def _overdue(self) -> bool:
        return self._spent >= self._budget()

    def _has_work(self) -> bool:
        if self._short_of_quota():
            limit = 3 * _PATIENCE + _ATTEMPTS_PER_FIRING * self.coverage.counted
            return self.attempts - self._progress < _PATIENCE and self.attempts <= limit
        if self._toward_an_arm(count=False):  # However small the budget, each arm has its tries.
            return True
        if self._overdue() or not self._thorough:
            return False
        rare = self._rare_firings or self._rare_steps or self._rare_traits
        discovering = 2 * self._discovery > self.attempts
        return bool(rare or self._probes or discovering)

    def _targeted(self) -> Tape:
        """The choices for a case that is aimed at something untested, or none."""
        rng, urge = self.rng, 0.4 if self.coverage.counted else 0.25
        if self._overdue() and not self._short_of_quota():
            return self._toward_an_arm(count=True)
        if rng.random() < 0.3:  # Aimed cases stay near the few that they are made from.
            return {}
        if rng.random() < 0.35 and (tape := self._toward_an_arm(count=True)):
            return tape
        if self._probes and rng.random() < 2 * urge - 0.15:
            return self._probes.pop()
        if self._rare_firings and rng.random() < urge + 0.1:
            return varied(self._rare_firings.pick(rng), rng)
        if self._rare_traits and rng.random() < urge:
            return varied(self._rare_traits.pick(rng), rng)
        if self._rare_steps and self.coverage.firings and rng.random() < urge:
            return rng.choice((past_the_guard, varied))(self._rare_steps.pick(rng), rng)
        return {}

    def _toward_an_arm(self, count: bool) -> Tape:
        """The choices for a pattern or an arm that no firing has tested, and few tries have."""
        open_arms = [
            (arm, alternative)
            for alternative in (self.coverage.untested() if self._thorough else ())
            for arm in alternative.arms
            if arm not in self.coverage.tested and self._arm_tries[arm] < _TRIES_PER_ARM
        ]
        if not open_arms:
            return {}
        arm, alternative = self.rng.choice(open_arms) if count else open_arms[0]
        self._arm_tries[arm] += count
        # The leaves of a firing may already satisfy the guard.
        fired = self.corpus.fired
        base = self.rng.choice(fired).tape if count and fired and self.rng.random() < 0.5 else {}
        return {**base, **alternative.tape}

    def _routine(self) -> Tape:
        """The choices for a mutant, or none for a new case. New ones gain turns by firing."""
        share_of_new = min(max(2 * self._fresh_firings / self._fresh_cases, 0.25), 0.7)
        return {} if self.rng.random() < share_of_new else self.corpus.mutant(self.rng)

    def _learn(self, case: Case, choices: Choices, trace: Trace, outcome: Fired | Declined) -> None:
        steps, counted = trace.counts(), self.coverage.counted
        fired = outcome if isinstance(outcome, Fired) else None
        untested = len(self.coverage.untested())
        self.coverage.add(case, steps, fired)
        if len(self.coverage.untested()) < untested:  # One firing on an arm is no test of it.
            self._spent = min(self._spent, self._budget() - _CASES_PER_ARM)
        counts = self.coverage.counted > counted
        if not self._steps.issuperset(steps):
            self._steps.update(steps)
            self._discovery = self.attempts
        features: set[object] = {(step, min(n, _MAX_REPEATS)) for step, n in steps.items()}
        if fired:  # Each mix of ops and dtypes is new, even if the code treats it alike.
            features.add((counts, case.dtypes, *[type(node.op) for node in case.matched[:3]]))
        seen = self._seen[fired is not None]
        novel = not features <= seen
        seen |= features
        if novel or counts:
            self._progress = self.attempts
        self._spent += steps.total() / _STEPS_PER_CASE + len(case.graph) / _NODES_PER_CASE
        reach, suspects = (len(steps), steps.total()), _suspects(case, trace)
        entry = Entry(dict(choices.made), choices.options, reach, suspects, steps if novel else ())
        if self._thorough:
            self._probes.answer(trace.questions, case, entry.tape, fired is not None)
            self._probes.stretch(steps, case, entry.tape, counts)
            self._rare_steps.add(entry, steps)
        if isinstance(outcome, Declined):
            if self._thorough and counted < _SHARE:
                self._probes.coax(steps, entry)
            self._keep_refusal(entry, outcome, novel, tuple(steps)[-2:])
        else:
            self._keep_firing(entry, case, trace, outcome, novel, counts)

    def _keep_refusal(
        self, entry: Entry, refusal: Declined, novel: bool, place: tuple[Step, ...]
    ) -> None:
        """`place` is where in the code it was refused."""
        self.reasons[refusal.reason] += 1
        if novel:
            self.corpus.frontier.append(entry)
        # What a guard refuses when it sees the sizes, it must also refuse when it cannot.
        self._refusals[place] += 1
        odds = 0.6 if self._refusals[place] <= _SHARE else 0.08
        if place and self.coverage.firings and self.rng.random() < odds:
            hidden = with_sizes_hidden(entry.tape)
            self._next = {} if hidden.items() >= entry.tape.items() else hidden

    def _keep_firing(
        self, entry: Entry, case: Case, trace: Trace, fired: Fired, novel: bool, counts: bool
    ) -> None:
        steps = trace.counts()
        self._probes.fill_arms(self.coverage.arms(fired), case, entry.tape)
        large = entry.tape.get(_UNIT)
        if large and self._small_steps and self._small_steps.issuperset(steps):
            return  # Its mutants would cost much more than those of a small case on that path.
        if counts and not large:
            self._small_steps.update(steps)
        if fired.masking and not counts:
            self.reasons[f"it fired, but no fault could show: {fired.masking.value}"] += 1
        if novel:
            self.corpus.novel.append(entry)
        if counts or novel:
            self.corpus.fired.append(entry)
        if self._thorough:
            branches = [*steps, *self.coverage.arms(fired), _precisions(case)]
            self._rare_firings.add(entry, branches, counts=counts)
            if fired.masking is Masking.EMPTY:
                self._rare_firings.add(entry, [fired.masking])
            traits, revealing = [*_traits(case)], counts and _is_revealing(case)
            self._rare_traits.add(entry, traits, counts=revealing)
            if counts:
                self._probes.vary(branches, case, entry, revealing)
                self._probes.edit(trace, case, entry.tape)
            else:
                self._probes.unmask(branches, entry, fired.masking is Masking.EMPTY)


def _precisions(case: Case) -> object:
    """Which kind of number a case is on, and any change of precision in its match."""
    dtypes = [*case.dtypes[:1], *(node.results[0].facts.dtype for node in case.matched)]
    floats = [dtype for dtype in dtypes if dtype is not None and dtype in FLOATS]
    return *[dtype.kind for dtype in case.dtypes[:1]], *(floats if len(set(floats)) > 1 else ())


def _has_elements(case: Case) -> bool:
    """Whether the root has several, so that one set of feeds can give it different values."""
    return not case.root or not case.arrays or case.arrays[case.root.results[0]].size > 1


def _is_revealing(case: Case) -> bool:
    """Whether the first leaf has axes, and none of size 1, along which any order is right."""
    arrays = case.arrays or {}
    shapes = [arrays[value].shape for value, _ in case.leaves[:1] if value in arrays]
    return all(shape and 1 not in shape for shape in shapes)


def _traits(case: Case) -> Iterator[object]:
    """The dtypes, rank, ops and attributes of a match. Each is due a few firings."""
    yield from enumerate(case.dtypes)
    yield from (len(value.facts.shape or ()) for value, _ in case.leaves[:1])
    for node in case.matched:
        yield type(node.op)
        for name, value in node.op.attributes.items():
            yield type(node.op), name, _class_of(value)


def _class_of(attribute: object) -> object:
    """What is left of an attribute if numbers are only negative, 0, 1 or more."""
    if isinstance(attribute, bool | str | np.dtype | None):
        return attribute
    if isinstance(attribute, int | float):
        return attribute if attribute in (0, 1) else "positive" if attribute > 0 else "negative"
    return frozenset(map(_class_of, attribute)) if type(attribute) is tuple else None


def _suspects(case: Case, trace: Trace) -> list[str]:
    """The scopes of the last few leaves that the code looked into, from the last."""
    leaves = case.leaves[::-1]
    read = [asked.value for asked in trace.questions if asked.name not in ("ranked", "pending")]
    latest = list(dict.fromkeys(read))[::-1][:8]
    return list({scope: None for value in latest for leaf, scope in leaves if leaf is value})
