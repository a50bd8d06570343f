"""Who makes and who reads each name of a GraphProto."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import onnx

from ....errors import CanonError


def makers_in(graph: onnx.GraphProto) -> dict[str, Any]:
    """The node or the initializer that makes each value."""
    pairs: list[tuple[str, Any]] = [
        *((tensor.name, tensor) for tensor in graph.initializer),
        *((tensor.values.name, tensor) for tensor in graph.sparse_initializer),
        *((name, node) for node in graph.node for name in node.output if name),
    ]
    makers: dict[str, Any] = {}
    for name, maker in pairs:
        if name in makers:
            raise CanonError(f"two values are called {name!r}")
        makers[name] = maker
    return makers


def subgraphs_of(node: onnx.NodeProto) -> Iterator[tuple[str, onnx.GraphProto]]:
    for attribute in node.attribute:
        if attribute.type == attribute.GRAPH:
            yield attribute.name, attribute.g


def captures_of(node: onnx.NodeProto) -> list[str]:
    """The outer values that the subgraphs of `node` read."""
    captures: dict[str, None] = {}
    for _, graph in subgraphs_of(node):
        own = {*makers_in(graph), *(value.name for value in graph.input)}
        read = [x for inner in graph.node for x in reads_of(inner)] + [y.name for y in graph.output]
        captures.update((name, None) for name in read if name not in own)
    return list(captures)


def reads_of(node: onnx.NodeProto) -> list[str]:
    return [*filter(None, node.input), *captures_of(node)]


def nested_nodes(nodes: Iterable[onnx.NodeProto]) -> Iterator[onnx.NodeProto]:
    """`nodes`, and those of their subgraphs."""
    for node in nodes:
        yield node
        for _, graph in subgraphs_of(node):
            yield from nested_nodes(graph.node)
