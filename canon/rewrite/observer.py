"""Hooks into a run of the pass manager."""

from __future__ import annotations

from collections.abc import Sequence

import attrs

from ..ir import Graph, Node, Value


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


class Observer:
    """Override what you need, and pass an instance to `canonicalize`. A hook must not edit."""

    def before_phase(self, name: str, graph: Graph) -> None:
        """A phase is about to run on the whole graph."""

    def after_phase(self, name: str, graph: Graph) -> None:
        """A phase has reached its fixed point."""

    def before_rewrite(self, rewrite: Rewrite) -> None:
        """A rule has built its replacement, which is not in the graph yet."""

    def after_rewrite(self, rewrite: Rewrite) -> None:
        """A rule or a whole-graph pass has changed the graph."""
