"""The entry points of the checker."""

from __future__ import annotations

import gc
import math
import textwrap
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np

from ..errors import require
from ..evaluate import evaluate
from ..ir import Graph, Op
from ..rewrite import Rule, RuleSet
from ..text import loads
from ._memory import Keep, Memory
from ._subject import Subject, as_subject, name_of
from ._verdict import Verdict, counterexample, declines
from .generate.case import Case
from .generate.choices import Choices
from .judge.trial import Fault, Fired, cases_in, trial
from .search.guided import Search
from .search.shrink import shrunk

FIRINGS = 1000
BUILT_IN_FIRINGS = 300
"""Fewer, since there are hundreds of built-in rules to check."""


def check(
    subject: Subject | type[Op],
    *,
    firings: int = FIRINGS,
    seed: int = 0,
    seconds: float | None = None,
) -> Verdict:
    """Test a rule, a rule set, a whole-graph pass or a pipeline on generated graphs.

    It passes if it fires `firings` times where a fault could show, and is right each time. A rule
    for a family of ops, or with rare branches, fires more often, and each rule of a set must pass
    by itself too. After `seconds`, the verdict is given on what has been tried by then.

    Hypothesis's current settings apply, and its database has the last counterexample tried first.
    Otherwise the verdict follows from the arguments alone. `assert check(my_rule)` is a test.

    For the class of an op, its `decompose` is tested against its `evaluate`.
    """
    return examine(as_subject(subject), firings, seed, seconds=seconds, keep=Keep.COUNTEREXAMPLES)


def examine(
    subject: Subject,
    firings: int,
    seed: int,
    *,
    seconds: float | None = None,
    apart: Collection[Rule] = (),
    shrink: bool = True,
    keep: Keep = Keep.NOTHING,
) -> Verdict:
    """As `check`, where the rules in `apart` get a verdict of their own."""
    from .search.first_stage import chosen_seed  # Only a check should pay for Hypothesis's import.

    name, seed = name_of(subject), chosen_seed(seed)
    require(firings >= 1, f"the number of firings must be positive, not {firings}")
    require(seconds is None or seconds > 0, f"the seconds must be positive, not {seconds}")
    members = [r for r in subject.rules if r not in apart] if isinstance(subject, RuleSet) else []
    end = time.monotonic() + (seconds or math.inf)
    verdicts: list[Verdict] = []
    for part in (*members, subject):
        # The parts that are still to come get equal shares of the time that is left.
        share = (end - time.monotonic()) / (len(members) + 1 - len(verdicts))
        memory = Memory(part, firings, seed, keep)
        verdict = memory.verdict() or _searched(part, firings, seed, share, shrink, memory)
        if not verdict and part is not subject:
            return attrs.evolve(verdict, rule=name, details=f"# {verdict.rule}\n{verdict.details}")
        verdicts.append(verdict)
    inner = [f"{member.rule}: {gap}" for member in verdicts[:-1] for gap in member.unreached]
    return attrs.evolve(verdicts[-1], unreached=(*inner, *verdicts[-1].unreached))


def _searched(
    subject: Subject, firings: int, seed: int, seconds: float, shrink: bool, memory: Memory
) -> Verdict:
    from .search.first_stage import explore, shrinks

    name, deadline = name_of(subject), time.monotonic() + seconds
    if isinstance(subject, Rule):
        graphs = all(isinstance(example, Graph) for example in subject.examples)
        require(graphs, f"rule {name}: an example must be a canon.Graph")
    with _seldom_collecting():
        search = _replayed(subject, firings, seed, deadline, memory)
        if search.failure is None:
            explore(search.attempt, firings, search.rng.getrandbits(64))
            search.run()
    coverage = search.coverage
    verdict = Verdict(name, "passed", coverage.counted, search.attempts, seed)
    verdict = attrs.evolve(verdict, uncounted=coverage.firings - coverage.counted)
    if search.failure is not None:
        fault, tape = search.failure
        memory.keep_counterexample(tape)
        if shrink and shrinks():
            fault = shrunk(subject, search.plan, fault, tape, deadline)
        details = counterexample(name, fault)
        return attrs.evolve(
            verdict, verdict="refuted", firings=verdict.firings + 1, details=details
        )
    unreached = [*coverage.unreached()]
    if search.out_of_time:
        unreached.append("the end of the search: the time ran out")
    verdict = attrs.evolve(verdict, unreached=unreached, declined=coverage.declined_dtypes())
    if coverage.counted < search.wanted:
        details = declines(search.reasons, search.wanted, search.out_of_time)
        return attrs.evolve(verdict, verdict="vacuous", details=details)
    if not search.out_of_time:
        memory.keep_verdict(verdict)
    return verdict


def _replayed(subject: Subject, firings: int, seed: int, deadline: float, memory: Memory) -> Search:
    """A search that has failed on the last counterexample, or else one that has not begun."""
    for tape in memory.counterexamples():
        search = Search(subject, firings, seed, deadline)
        search.attempt(Choices(None, tape))
        if search.failure is not None:
            return search
    return Search(subject, firings, seed, deadline)


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Every graph is a cycle of references. At its usual pace, the collector takes a tenth."""
    thresholds = gc.get_threshold()
    gc.set_threshold(5_000, 100)  # What survives once is mostly the corpus, which stays.
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def check_on(subject: Subject | type[Op], graph: Graph | str, feeds: Mapping[str, Any]) -> bool:
    """Raise an AssertionError if `subject` is wrong on one graph, which may be given as text.

    A rule is tried at each node by itself. It is not wrong to decline, so the result says whether
    it fired: `assert check_on(...)` also holds it to firing.
    """
    subject = as_subject(subject)
    name = name_of(subject)
    graph = loads(textwrap.dedent(graph)) if isinstance(graph, str) else graph
    evaluate(graph, feeds)
    arrays = {key: np.asarray(feeds[key], value.dtype) for key, value in graph.inputs.items()}
    rule = subject if isinstance(subject, Rule) else None
    fired = False
    for case in cases_in(rule, graph, arrays) if rule else [Case(graph.copy(), [arrays])]:
        if isinstance(outcome := trial(subject, case), Fault):
            raise AssertionError(f"{name} is wrong\n{counterexample(name, outcome)}")
        fired |= isinstance(outcome, Fired)
    return fired
