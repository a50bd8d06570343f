"""Hooks into a run of the pass manager."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import attrs

from ...ir import Graph, Node, Value
from ..pattern.loss import Loss
from ..pattern.passes import RuleSet
from .pipeline import Phase


@attrs.frozen
class Rewrite:
    """One firing of a rule, or one run of a whole-graph pass that changed the graph.

    `root` is the node that is replaced by `values`, and `matched` the pattern's other nodes; for
    a whole-graph pass there are none. `graph` may be nested in the one that the run was given.
    """

    number: int
    rule: str
    graph: Graph
    root: Node | None = None
    matched: Sequence[Node] = ()
    values: Sequence[Value] = ()
    others: Sequence[Node] = ()
    """The further nodes that it replaces, if the pattern has several roots."""


class Observer:
    """Override what you need, and pass an instance to `canonicalize`. A hook must not edit."""

    def before_phase(self, name: str, graph: Graph) -> None:
        """A phase is about to run on the whole graph."""

    def after_phase(self, name: str, graph: Graph) -> None:
        """A phase has reached its fixed point."""

    def before_pass(self, name: str, graph: Graph) -> None:
        """A pass is about to run. The rule sets of a phase run together, for all of the phase."""

    def after_pass(self, name: str, graph: Graph) -> None:
        """A pass has run. A whole-graph pass runs again and again, until it changes nothing."""

    def before_rewrite(self, rewrite: Rewrite) -> None:
        """A rule has built its replacement, which is not in the graph yet."""

    def after_rewrite(self, rewrite: Rewrite) -> None:
        """A rule or a whole-graph pass has changed the graph."""

    def _yielded(self, rule: str, root: Node, other: str, place: Node) -> None:
        """`rule` would have fired at `root`, but lets the rule `other` go first at `place`."""

    def _lossy(self, rewrite: Rewrite, loss: Loss) -> None:
        """The rewrite that comes next is by a lossy rule."""

    def _nested(self) -> Observer | None:
        """Who watches the trial runs that a lowering makes on scratch copies of a loop body."""
        return None


@contextmanager
def observed(observers: Sequence[Observer], phase: Phase, graph: Graph) -> Iterator[None]:
    """Call the hooks round a phase and its rule sets."""
    sets = [item.name for item in phase.passes if isinstance(item, RuleSet)]
    for observer in observers:
        observer.before_phase(phase.name, graph)
        for name in sets:
            observer.before_pass(name, graph)
    yield
    for observer in observers:
        for name in sets:
            observer.after_pass(name, graph)
        observer.after_phase(phase.name, graph)
