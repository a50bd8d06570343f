"""Counts of a graph's nodes, for summaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..ir import Graph, Input, Node, Output


def nodes_in(graph: Graph) -> Iterator[Node]:
    """The nodes of `graph` and of the graphs nested in it, except for inputs and outputs."""
    for node in graph:
        if type(node.op) not in (Input, Output):
            yield node
            for region in node.op.regions:
                yield from nodes_in(region)


def op_counts(graph: Graph) -> dict[str, int]:
    """How many nodes there are of each op, the commonest first."""
    counts = Counter(node.kind for node in nodes_in(graph))
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))
