"""One trial: apply a rule or a pass to a case, and compare the graph before with the one after."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from enum import Enum
from functools import cached_property, lru_cache, partial
from typing import TypeAlias

import attrs

from ...errors import CanonError, RuleError
from ...ir import Array, CanonicalOp, Const, Graph, Input, Node, Tensor, verify
from ...ir.editor import Editor, upstream
from ...ir.equality import is_copy
from ...rewrite import GraphPass, Never, Phase, Pipeline, Rule, RuleSet, Run, Wait
from ...rewrite.pattern.rule import Replacement
from .._program import Arrays, Program, copied, false_fact, meets_open_sizes, run_poisoned
from .._subject import Subject
from ..generate.case import Case, Recipe, run_if_valid
from .comparison import Comparison
from .folds import Fold, Folds
from .lossy import LossyComparison, LossyRun
from .masking import Masking, computes_on_empty, masking

Watch: TypeAlias = Callable[[], AbstractContextManager[object]]


class FaultKind(Enum):
    """It stays the same while a counterexample shrinks."""

    ERROR = "the subject raises, or leaves an ill-formed graph"
    ENDLESS = "rewriting does not end"
    WAITS = "the rule defers for ever"
    RUN = "the graph after cannot be evaluated"
    RESULT = "a result differs"
    FACT = "an inferred fact is false"


@attrs.frozen
class Fault:
    """What went wrong, and on which graph and arrays."""

    kind: FaultKind
    message: str
    before: Graph
    after: Graph | None
    feeds: Mapping[str, Array]


@attrs.frozen
class Declined:
    reason: str


@attrs.frozen
class Fired:
    """A firing that was found right."""

    masking: Masking | None = None
    """Why a fault in the values would not have shown, if that is so."""
    computes_on_empty: bool = False
    """Whether the replacement has a computation that an empty operand left untested."""
    alternative: int = 0
    """Which of a rule's matchers matched."""


Outcome: TypeAlias = Fault | Declined | Fired


def trial(subject: Subject, case: Case, watch: Watch = nullcontext) -> Outcome:
    """Try `subject` on `case`, whose graph this uses up. Its own code runs within `watch`."""
    if isinstance(subject, Rule):
        return _rule_trial(subject, case, watch)
    after = case.graph
    before = _Before(case)
    pipeline = subject if isinstance(subject, Pipeline) else _pipeline(subject)
    folds, lossy = Folds(), LossyRun(after, case.feeds[0])
    run = Run(pipeline, [folds, lossy], folding=not isinstance(subject, GraphPass))
    try:
        with watch():
            # Before the manager has merged equal nodes, or a pass that does so could never fire.
            early = isinstance(subject, GraphPass) and _changes(subject, after)
            if not isinstance(subject, GraphPass):
                run.run_phases(after)
        if early:
            verify(after)
            run.run_phases(after)
    except CanonError as error:
        kind = FaultKind.ENDLESS if "no fixed point" in str(error) else FaultKind.ERROR
        return before.fault(kind, str(error))
    items: list[Rule | GraphPass] = [p for p in pipeline.passes if isinstance(p, GraphPass)]
    fired = [item for item in items + pipeline.rules if run.statistics[item.name].firings]
    if early:
        fired += items
    if not fired:
        return Declined("it changed nothing")
    approximate = any(item.approximate for item in fired)
    return _compare(before, approximate, folds=folds.made, lossy=lossy if lossy.fired else None)


class _Before:
    """A copy of a case's graph, made before that is edited."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.twins = copied({node: node._operands for node in case.graph.ordered()})
        self.program = Program(self.twins.values())

    @cached_property
    def recipes(self) -> dict[Node, Recipe]:
        return {self.twins[n]: made for n, made in self.case.recipes.items() if n in self.twins}

    def run(self, feeds: Mapping[str, Array], *, first: bool) -> Arrays:
        """Raises CanonError if the graph is not valid for `feeds`."""
        if first and (known := self.case.arrays) is not None:
            twins = self.twins.items()
            return {twin.results[x.index]: known[x] for node, twin in twins for x in node.results}
        return self.program.run(feeds, partial(run_if_valid, self.recipes, first))

    def run_again(self, run: Arrays, node: Node, operands: Sequence[Array]) -> Sequence[Array]:
        """Run a node of the graph after. If the edit has not touched it, `run` has its results."""
        twin = self.twins.get(node)
        same = twin is not None and twin.op is node.op and not node.op.regions
        if twin and same and all(map(operator.is_, operands, map(run.get, twin._operands))):
            return [run[value] for value in twin.results]
        return run_poisoned(node, operands)

    def fault(self, kind: FaultKind, message: str) -> Fault:
        return Fault(kind, message, self.program.graph, None, self.case.feeds[0])


def _changes(item: GraphPass, graph: Graph) -> bool:
    version = graph._version
    try:
        item.function(graph)
    except Exception as error:
        raise RuleError(f"pass {item.name} raised {type(error).__name__}: {error}") from error
    return graph._version != version


@lru_cache(8)
def _pipeline(item: RuleSet | GraphPass) -> Pipeline:
    """One pipeline for all trials, since it holds the index of the rules."""
    return Pipeline([Phase(item.name, [item])])


def _rule_trial(rule: Rule, case: Case, watch: Watch) -> Outcome:
    graph, root = case.graph, case.root
    assert root is not None
    try:
        with watch():
            found = rule._explain(root)
    except CanonError as error:
        return Fault(FaultKind.ERROR, str(error), graph, None, case.feeds[0])
    if isinstance(found, Wait):
        return _deferred(rule, case, found)
    if not isinstance(found, Replacement):
        return Declined(str(found or Never("the pattern does not match")))
    editor = Editor(graph, merge=True)
    editor.visit_all()
    editor.settle()
    if not found.others and is_copy(found.values, root):
        return Declined("it returned a copy of the root")
    before = _Before(case)
    lossy = LossyComparison(found.loss, before.twins) if found.loss else None
    try:
        if found.others:
            editor.rewrite_several({root: found.values, **found.others}, found.matched)
        else:
            editor.rewrite(root, found.values, found.matched)
        editor.settle()
    except CanonError as error:
        return before.fault(FaultKind.ERROR, f"the graph after is ill-formed: {error}")
    outcome = _compare(before, rule.approximate, [root, *found.matched], lossy=lossy)
    if isinstance(outcome, Fired) and found.alternative:
        return attrs.evolve(outcome, alternative=found.alternative)
    return outcome


def _deferred(rule: Rule, case: Case, wait: Wait) -> Outcome:
    """A rule may wait, but not for ever: tell it everything, and ask again."""
    declined = Declined(f"it waits for {f'a {wait._fact}' if wait._fact else wait}")
    assert case.root is not None
    inner = [node for node in upstream([case.root])[:-1] if node in case.matched]
    operands = [value for node in (*inner, case.root) for value in node.operands]
    leaves = [value for value in operands if value.node not in inner]
    if all(type(value.op) is Const for value in leaves):
        # The results of the match's inner nodes can be pending, or wait to be folded.
        vague = any(not value.facts.static for node in inner for value in node.results)
        if vague or (wait._value is not None and wait._value.node in inner):
            return declined
        message = f"it waits for {wait}, though every operand is a constant"
        return Fault(FaultKind.WAITS, message, case.graph, None, case.feeds[0])
    arrays = Program(case.graph).run(case.feeds[0])
    try:
        copies = {v: Node(Const(value=Tensor(arrays[v]))).results[0] for v in leaves}
    except CanonError:  # There is no constant of such a type.
        return declined
    twins: dict[Node, Node] = {}
    for node in (*inner, case.root):
        twins[node] = Node(node.op, [copies[value] for value in node.operands], node.name)
        copies.update(zip(node.results, twins[node].results, strict=True))
    root = twins[case.root]
    graph = Graph([], {f"out{value.index or ''}": value for value in root.results})
    known = Case(graph, [{}], root=root, matched=list(twins.values()))
    outcome = _rule_trial(rule, known, nullcontext)
    return outcome if isinstance(outcome, Fault) else declined


def _compare(
    before: _Before,
    approximate: bool,
    matched: Sequence[Node] = (),
    folds: Sequence[Fold] = (),
    lossy: LossyComparison | LossyRun | None = None,
) -> Outcome:
    """Run the graph before and the case's own, which has been rewritten, on each set of feeds."""
    case, after = before.case, before.case.graph
    try:
        verify(after)
    except CanonError as error:
        return before.fault(FaultKind.ERROR, f"the graph after is ill-formed: {error}")
    new = Program(after)
    comparison = lossy or Comparison(before.program, new, approximate, folds)
    runs: list[Arrays] = []
    for k, arrays in enumerate(itertools.chain(case.feeds, case.further_feeds())):
        try:
            expected = before.run(arrays, first=k == 0)
        except CanonError:
            continue
        try:
            actual = new.run(arrays, partial(before.run_again, expected))
            kind, message = FaultKind.RESULT, comparison.difference(arrays, (expected, actual))
        except CanonError as error:
            kind, message = FaultKind.RUN, f"after, {error}"
        if not message and (fact := false_fact(actual)):
            kind, message = FaultKind.FACT, f"after, {fact}"
        if not message:
            runs.append(expected)
            last = actual
        elif not _is_open_corner(before.program, new, arrays):
            return Fault(kind, message, before.program.graph, after, arrays)
    if not runs:
        return Declined("the graph before cannot be evaluated")
    masked = _masking(before, matched, runs)
    added = [node for node in new.nodes if node not in before.twins]
    return Fired(masked, masked is Masking.EMPTY and computes_on_empty(added, last))


def _is_open_corner(before: Program, after: Program, feeds: Mapping[str, Array]) -> bool:
    """Whether the graphs may differ since a While that takes no step leaves a scan's sizes open.

    A front end cannot avoid that. A rule on canonical loops must not bring it in.
    """
    ops = [node.op for node in before.nodes]
    lowered = any(op.regions and not isinstance(op, CanonicalOp) for op in ops)
    return meets_open_sizes(after if lowered else before, feeds)


def _masking(before: _Before, matched: Sequence[Node], runs: Sequence[Arrays]) -> Masking | None:
    """A rule is masked by any node of its match. A pass is, if all that it removed are masked."""
    removed = [node for node in before.twins if node.graph is None]
    nodes = [before.twins[node] for node in matched or removed if node in before.twins]
    computing = [node for node in nodes if node.operands] or nodes
    found = [masking(node, runs, root=bool(matched) and node is nodes[0]) for node in computing]
    if not matched and None in found:
        return None
    return Masking.EMPTY if Masking.EMPTY in found else next(filter(None, found), None)


def cases_in(rule: Rule, graph: Graph, feeds: Mapping[str, Array]) -> list[Case]:
    """A case for each node of `graph` that could be the root of `rule`, each on its own copy."""
    cases = []
    for position, node in enumerate(graph.ordered()):
        if isinstance(node.op, rule._roots):
            twin: Graph = graph.copy()
            root = twin.ordered()[position]
            matched = [n for n in upstream([root]) if not isinstance(n.op, Const | Input)]
            cases.append(Case(twin, [feeds], root=root, matched=matched))
    return cases
