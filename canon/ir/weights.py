"""Guards the weights that are views of a mapped file."""

from __future__ import annotations

from collections.abc import Iterator

from ..errors import CanonError
from ..files import changed_file
from .dtype import Array
from .graph import Graph
from .op import Const


def require_intact_weights(graph: Graph) -> None:
    """Raise if a file that holds weights of `graph` has been written to since it was loaded."""
    if path := changed_file(_weights(graph)):
        raise CanonError(
            f"{path} has changed since it was loaded, and the graph's weights are views of it; "
            "load the model again"
        )


def _weights(graph: Graph) -> Iterator[Array]:
    for node in graph:
        if isinstance(node.op, Const):
            yield node.op.value.array
        for region in node.op.regions:
            yield from _weights(region)
