"""Checks that a graph is well formed, and that its facts are what inference gives."""

from __future__ import annotations

from ..errors import CanonError
from .editor import upstream
from .graph import Graph


def verify(graph: Graph) -> None:
    """Raise a CanonError that names the first node at fault, in `graph` or one nested in it."""
    nodes = upstream(graph._ends())
    for node in graph._members.keys() ^ nodes:
        raise CanonError(f"{node} is {'dead' if node in graph else 'used but not in the graph'}")
    surplus_uses = 0  # Each operand accounts for one listed use, so none should be left.
    for node in nodes:
        for position, operand in enumerate(node._operands):
            if (node, position) not in operand._uses:
                raise CanonError(f"{node} is not among the users of its operand {operand}")
        surplus_uses += sum(len(result._uses) for result in node.results) - len(node._operands)
        for region in node.op.regions:
            verify(region)
        for result, facts in zip(node.results, node._infer()[0], strict=True):
            if result.facts is not result._own(facts):
                raise CanonError(f"{result} has stale facts; inference gives {facts}")
    if surplus_uses:
        raise CanonError("a value lists a user that does not use it")
