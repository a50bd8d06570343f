"""One trial: apply a rule or a pass to a case, and compare the graph before with the one after."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import TypeAlias

import attrs

from ...errors import CanonError, RuleError
from ...ir import Array, Const, Graph, Input, Node, Tensor, verify
from ...ir.editor import Editor, upstream
from ...ir.equality import is_copy
from ...rewrite import GraphPass, Never, Phase, Pipeline, Rule, RuleSet, Run, Wait
from ...rewrite.pattern.rule import Replacement
from .._program import Program, false_fact, run_node, run_strictly, undefined
from .._subject import Subject
from ..generate.case import Case, Recipe
from .comparison import Comparison
from .folds import Fold, Folds
from .lossy import LossyComparison, LossyRun

Watch: TypeAlias = Callable[[], AbstractContextManager[object]]


@attrs.frozen
class Fault:
    """What went wrong, and on which graph and arrays. `kind` stays the same while it shrinks."""

    kind: str
    message: str
    before: Graph
    after: Graph | None
    feeds: Mapping[str, Array]


@attrs.frozen
class Declined:
    reason: str


Outcome: TypeAlias = Fault | Declined | None
"""None is a firing that was found right."""


def trial(subject: Subject, case: Case, watch: Watch = nullcontext) -> Outcome:
    """Try `subject` on `case`, whose graph this uses up. Its own code runs within `watch`."""
    if isinstance(subject, Rule):
        return _rule_trial(subject, case, watch)
    after = case.graph
    before, recipes = _kept(case)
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
        kind = "endless" if "no fixed point" in str(error) else "error"
        return Fault(kind, str(error), before, None, case.feeds[0])
    items: list[Rule | GraphPass] = [p for p in pipeline.passes if isinstance(p, GraphPass)]
    fired = [item for item in items + pipeline.rules if run.statistics[item.name].firings]
    fired += items * early
    if not fired:
        return Declined("it changed nothing")
    approximate = any(item.approximate for item in fired)
    return _compare(
        before, after, case.feeds, recipes, approximate, folds.made, lossy if lossy.fired else None
    )


def _kept(case: Case) -> tuple[Graph, dict[Node, Recipe]]:
    """A copy of a case's graph before it is edited, and the recipes for the copy's nodes."""
    before = case.graph.copy()
    twins = zip(case.graph.ordered(), before.ordered(), strict=True)
    return before, {twin: case.recipes[node] for node, twin in twins if node in case.recipes}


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
        return Fault("error", str(error), graph, None, case.feeds[0])
    if isinstance(found, Wait):
        return _deferred(rule, case, found)
    if not isinstance(found, Replacement):
        return Declined(str(found or Never("the pattern does not match")))
    editor = Editor(graph, merge=True)
    editor.visit_all()
    editor.settle()
    if not found.others and is_copy(found.values, root):
        return Declined("it returned a copy of the root")
    before, recipes = _kept(case)
    lossy = LossyComparison(found.loss, graph, before) if found.loss else None
    try:
        if found.others:
            editor.rewrite_several({root: found.values, **found.others}, found.matched)
        else:
            editor.rewrite(root, found.values, found.matched)
        editor.settle()
    except CanonError as error:
        return Fault(
            "error", f"the graph after is ill-formed: {error}", before, None, case.feeds[0]
        )
    return _compare(before, graph, case.feeds, recipes, rule.approximate, lossy=lossy)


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
        return Fault("waits", message, case.graph, None, case.feeds[0])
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
    before: Graph,
    after: Graph,
    feeds: Sequence[Mapping[str, Array]],
    recipes: Mapping[Node, Recipe],
    approximate: bool,
    folds: Sequence[Fold] = (),
    lossy: LossyComparison | LossyRun | None = None,
) -> Outcome:
    try:
        verify(after)
    except CanonError as error:
        return Fault("error", f"the graph after is ill-formed: {error}", before, None, feeds[0])

    def run_valid(node: Node, operands: Sequence[Array]) -> Sequence[Array]:
        recipe = None if arrays is feeds[0] else recipes.get(node)
        if undefined(node.op, operands) is not None or (recipe and not recipe.admits(operands)):
            raise CanonError("its operands are not valid")
        return (run_node if node in recipes else run_strictly)(node, operands)

    old, new = Program(before), Program(after)
    comparison = lossy or Comparison(old, new, approximate, folds)
    outcome: Outcome = Declined("the graph before cannot be evaluated")
    for arrays in feeds:
        try:
            expected = old.run(arrays, run_valid)
        except CanonError:
            continue
        try:
            actual = new.run(arrays)
        except CanonError as error:
            return Fault("run", f"after, {error}", before, after, arrays)
        if message := comparison.difference(arrays, (expected, actual)):
            return Fault("result", message, before, after, arrays)
        if message := false_fact(actual):
            return Fault("fact", f"after, {message}", before, after, arrays)
        outcome = None
    return outcome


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
