"""Finds the one rewrite that changed a graph's results, by bisection."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence

import attrs

from ..errors import CanonError
from ..evaluate import run_on
from ..ir import Array, Facts, Graph, Node, Value
from ..ir.dtype import DTYPES
from ..ir.interpret import run_op, seeded, stepping
from ..rewrite import Observer, Pipeline, Rewrite, Run
from ..rewrite.engine.visitor import LimitReached
from .reproducer import Reproducer, Site, fragments, reproduce
from .trial import Trial

_MOST_SUSPECTS = 200


@attrs.frozen
class Culprit:
    """Rewrite `number`, by `rule`, at `node`. Within a loop, `within` is the loop's lowering."""

    number: int
    rule: str
    node: Node | None = None
    within: str = ""
    reproducer: Reproducer | None = None


def blame(
    trial: Trial,
    pipeline: Pipeline,
    rewrites: int,
    tick: Callable[[], object] = lambda: None,
    since: tuple[Graph, int] | None = None,
) -> Culprit:
    """The rewrite, of `rewrites` that `pipeline` makes to the trial's graph, that changed it.

    `tick` is called for each run. If the trial's graph is one from the middle of the run, `since`
    has the graph that the run began with, and how many rewrites lie between them.
    """
    source, low = since or (trial.graph, 0)

    def results(limit: int) -> list[Array] | CanonError:
        graph = rewritten(source, pipeline, limit)
        tick()
        return trial.results(graph)

    high = rewrites
    at_low, at_high = results(low), results(high)
    if trial.between(trial.expected, at_low).differs:
        return Culprit(0, "the merging of equal nodes (is an impure op declared pure?)")
    while high - low > 1:
        middle = (low + high) // 2
        at_middle = results(middle)
        # Each half by its own ends: small faults add up, and a sound rewrite may tip them over.
        early, late = trial.between(at_low, at_middle), trial.between(at_middle, at_high)
        if early.differs or early.excess > late.excess:
            high, at_high = middle, at_middle
        else:
            low, at_low = middle, at_middle
    return _examine(source, trial, pipeline, high)


def rewritten(source: Graph, pipeline: Pipeline, limit: int, *observers: Observer) -> Graph:
    """A copy after `limit` rewrites. A report on all that is left would take longer than they."""
    graph: Graph = source.copy()
    with contextlib.suppress(LimitReached):
        Run(pipeline, observers, limit).run_phases(graph)
    return graph


def _examine(source: Graph, trial: Trial, pipeline: Pipeline, number: int) -> Culprit:
    witness = _Witness(trial, number)
    rewritten(source, pipeline, number, witness)
    everything = pipeline._awake()._members
    own = witness.own[0] if witness.own else Site(witness.rule, None, [])
    # A rewrite within a loop is more to the point than the lowering that set it off.
    inner = list(witness.inner.values()) if own.node and own.node.op.regions else []
    for site in [*inner[::-1][:_MOST_SUSPECTS], *witness.own]:
        found = reproduce(site, [item for item in everything if item.name == site.rule])
        if found and found.differs:
            within = "" if site in witness.own else f"{own.rule} at {own.node}"
            return Culprit(number, site.rule, site.node, within, found)
    found = reproduce(own, [item for item in everything if item.name == own.rule])
    return Culprit(number, own.rule, own.node, "", found)


class _Witness(Observer):
    """Cuts out the surroundings of rewrite `number`, and of those within it."""

    def __init__(self, trial: Trial, number: int) -> None:
        self._trial, self._number = trial, number
        self._done, self.rule = 0, ""
        self._top: Graph | None = None
        self._operands: dict[Node, Sequence[Value]] = {}
        self.own: list[Site] = []
        self.inner: dict[str, Site] = {}

    def before_phase(self, name: str, graph: Graph) -> None:
        self._top = graph

    def before_pass(self, name: str, graph: Graph) -> None:
        if self._done + 1 == self._number:
            self._operands = {node: node.operands for node in graph.ordered()}

    def before_rewrite(self, rewrite: Rewrite) -> None:
        if rewrite.number == self._number:
            self.own = [_site(rewrite, self._observed())]

    def after_rewrite(self, rewrite: Rewrite) -> None:
        self._done, self.rule = rewrite.number, rewrite.rule
        if rewrite.number == self._number and rewrite.root is None:
            replaced = {
                old.node: None
                for node, operands in self._operands.items()
                if node.graph is not None
                for old, new in zip(operands, node.operands, strict=True)
                if old is not new
            }
            self.own = [
                Site(rewrite.rule, node, fragments(node, (), {}, self._operands))
                for node in list(replaced)[:_MOST_SUSPECTS]
            ]

    def _nested(self) -> Observer:
        return _InnerWitness(self.inner)

    def _observed(self) -> dict[Value, Facts]:
        """The types that the trial gives to the values that inference has not reached."""
        assert self._top is not None
        seen: dict[Value, Facts] = {}

        def step(node: Node, operands: list[Array]) -> Sequence[Array]:
            arrays = run_op(node.op, operands)
            for value, array in zip(node.results, arrays, strict=True):
                if value.pending and array.dtype in DTYPES:
                    seen[value] = Facts(array.dtype, array.shape)
            return arrays

        with contextlib.suppress(CanonError), seeded(0), stepping(step):
            run_on(self._top, self._trial.feeds)
        return seen


class _InnerWitness(Observer):
    """Keeps one site of each kind. Trial runs are cached, so they may precede their rewrite."""

    def __init__(self, sites: dict[str, Site]) -> None:
        self._sites = sites

    def before_rewrite(self, rewrite: Rewrite) -> None:
        assert rewrite.root is not None
        key = f"{rewrite.rule} {rewrite.root} {[v.facts for v in rewrite.root.operands]}"
        if key not in self._sites:
            self._sites[key] = _site(rewrite, {})

    def _nested(self) -> Observer:
        return self


def _site(rewrite: Rewrite, observed: dict[Value, Facts]) -> Site:
    assert rewrite.root is not None
    graphs = fragments(rewrite.root, rewrite.matched, observed, others=rewrite.others)
    return Site(rewrite.rule, rewrite.root, graphs)
