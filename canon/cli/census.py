"""Counts of a graph's nodes, for summaries."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..ir import Absent, CanonicalOp, Graph, Input, Node, Output, all_nodes
from ..ops._call import Call


def nodes_in(graph: Graph) -> Iterator[Node]:
    """The nodes of `graph` and of the graphs nested in it, that compute or hold something."""
    return (node for node in all_nodes(graph) if type(node.op) not in (Input, Output, Absent))


def op_counts(graph: Graph) -> dict[str, int]:
    """How many nodes there are of each op, the commonest first."""
    counts = Counter(node.kind for node in nodes_in(graph))
    return dict(sorted(counts.items(), key=lambda item: (-item[1], item[0])))


def not_canonical(graph: Graph) -> set[str]:
    """The ops in `graph` that are outside the canonical set, calls among them."""
    nodes = nodes_in(graph)
    return {n.kind for n in nodes if not isinstance(n.op, CanonicalOp) or isinstance(n.op, Call)}
