"""Guards the weights that are views of a mapped file."""

from __future__ import annotations

from ..errors import CanonError
from ..files import changed_file
from .graph import Graph, all_nodes
from .op import Const


def require_intact_weights(graph: Graph) -> None:
    """Raise if a file that holds weights of `graph` has been written to since it was loaded."""
    weights = (node.op.value.array for node in all_nodes(graph) if isinstance(node.op, Const))
    if path := changed_file(weights):
        raise CanonError(
            f"{path} has changed since it was loaded, and the graph's weights are views of it; "
            "load the model again"
        )
