"""Holds a lossy rewrite to the error that its rule states.

Only the replaced values are compared: what a user of theirs makes of an error has no bound.
"""

from __future__ import annotations

from collections.abc import Mapping

from ...errors import CanonError, RuleError
from ...ir import Array, Graph, Node, Value
from ...numerics.loss import overstep
from ...rewrite import Observer, Rewrite
from ...rewrite.pattern.loss import Loss

_Runs = tuple[Mapping[Value, Array], Mapping[Value, Array]]


class LossyComparison:
    """For one firing. `twins` has each node's copy in the graph before."""

    def __init__(self, loss: Loss, twins: Mapping[Node, Node]) -> None:
        nodes = twins.items()
        self._twins = {x: twin.results[x.index] for node, twin in nodes for x in node.results}
        self._loss = loss

    def difference(self, feeds: Mapping[str, Array], runs: _Runs) -> str | None:
        try:
            return overstep(self._loss, {x: runs[0][twin] for x, twin in self._twins.items()})
        except CanonError as error:
            return str(error)


class LossyRun(Observer):
    """For a run of several rules on `graph`. It checks each lossy rewrite as that happens."""

    def __init__(self, graph: Graph, feeds: Mapping[str, Array]) -> None:
        self._graph, self._feeds = graph, feeds
        self.fired = False

    def _lossy(self, rewrite: Rewrite, loss: Loss) -> None:
        self.fired = True
        if rewrite.graph is self._graph:
            known = {x: self._feeds[name] for name, x in self._graph.inputs.items()}
            if message := overstep(loss, known):
                raise RuleError(f"rule {rewrite.rule} at {rewrite.root}: {message}")

    def difference(self, feeds: Mapping[str, Array], runs: _Runs) -> None:
        """The outputs have no bound to be held to."""
