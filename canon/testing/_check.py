"""The entry points of the checker."""

from __future__ import annotations

import textwrap
from collections.abc import Collection, Mapping
from typing import Any

import attrs
import numpy as np

from ..errors import require
from ..evaluate import evaluate
from ..ir import Graph
from ..rewrite import Rule, RuleSet
from ..text import loads
from ._subject import Subject, name_of
from ._verdict import Verdict, counterexample, declines
from .generate.case import Case
from .judge.trial import Fault, cases_in, trial
from .search.guided import Search

FIRINGS = 1000
BUILT_IN_FIRINGS = 300
"""Fewer, since there are hundreds of built-in rules to check."""


def check(subject: Subject, *, firings: int = FIRINGS, seed: int = 0) -> Verdict:
    """Test a rule, a rule set, a whole-graph pass or a pipeline on generated graphs.

    It passes if it fires `firings` times and is right each time. A rule for a family of ops, or
    with rare branches, fires more often, and each rule of a set must pass by itself too. The
    verdict follows from the arguments alone. `assert check(my_rule)` is a test.
    """
    return examine(subject, firings, seed)


def examine(
    subject: Subject, firings: int, seed: int, *, apart: Collection[Rule] = (), shrink: bool = True
) -> Verdict:
    """As `check`, where the rules in `apart` get a verdict of their own."""
    name = name_of(subject)
    require(firings >= 1, f"the number of firings must be positive, not {firings}")
    if isinstance(subject, RuleSet):
        for member in subject.rules:
            if member not in apart and not (found := examine(member, firings, seed, shrink=shrink)):
                return attrs.evolve(found, rule=name, details=f"# {member.name}\n{found.details}")
    if isinstance(subject, Rule):
        graphs = all(isinstance(example, Graph) for example in subject.examples)
        require(graphs, f"rule {name}: an example must be a canon.Graph")
    search = Search(subject, firings, seed)
    failure = search.run()
    counts = search.firings, search.attempts, seed
    if failure is not None:
        fault, tape = failure
        if shrink:
            from .search.shrink import (
                shrunk,  # Hypothesis is slow to import, and most rules are right.
            )

            fault = shrunk(subject, search.plan, fault, tape)
        return Verdict(name, "refuted", *counts, counterexample(name, fault))
    if search.firings < search.wanted:
        return Verdict(name, "vacuous", *counts, declines(search.reasons))
    return Verdict(name, "passed", *counts)


def check_on(subject: Subject, graph: Graph | str, feeds: Mapping[str, Any]) -> None:
    """Raise an AssertionError if `subject` is wrong on one graph, which may be given as text.

    A rule is tried at each node by itself. It is not wrong to decline.
    """
    name = name_of(subject)
    graph = loads(textwrap.dedent(graph)) if isinstance(graph, str) else graph
    evaluate(graph, feeds)
    arrays = {key: np.asarray(feeds[key], value.dtype) for key, value in graph.inputs.items()}
    rule = subject if isinstance(subject, Rule) else None
    for case in cases_in(rule, graph, arrays) if rule else [Case(graph.copy(), [arrays])]:
        if isinstance(outcome := trial(subject, case), Fault):
            raise AssertionError(f"{name} is wrong\n{counterexample(name, outcome)}")
