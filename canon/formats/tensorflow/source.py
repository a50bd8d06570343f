"""A TensorFlow graph as plain records, on which the reader's steps work before any op is built."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import attrs

from ...errors import CanonError, require, unknown_name
from . import limits

Ref: TypeAlias = tuple[str, int]
"""A tensor: the name of a node, and which of its results."""

ARGUMENT = "_Arg"
"""The op of a function's parameter."""
FORWARD = "_Forward"
"""An op whose result k is its input k. It leaves no node in the graph."""
GIVEN = "_Given"
"""A leaf whose attribute "value" is no AttrValue, but a function that returns a canon Value."""
_BACK_EDGES = ("NextIteration", "RefNextIteration")


@attrs.define(eq=False)
class NodeDef:
    """`controls` are the nodes that must run first. `attr` holds protobuf AttrValues."""

    name: str
    op: str
    inputs: list[Ref] = attrs.Factory(list)
    controls: list[str] = attrs.Factory(list)
    attr: Mapping[str, Any] = attrs.Factory(dict)

    def __repr__(self) -> str:
        return f"{self.name!r} (tf.{self.op})"


@attrs.define(eq=False)
class Function:
    """The main graph, or a function of the library.

    `arguments` names ARGUMENT nodes. `effects` names nodes that run though no result needs them.
    """

    name: str
    nodes: dict[str, NodeDef]
    arguments: list[str] = attrs.Factory(list)
    results: list[Ref] = attrs.Factory(list)
    effects: list[str] = attrs.Factory(list)

    def node(self, name: str, user: NodeDef | None = None) -> NodeDef:
        if name not in self.nodes:
            error = unknown_name("node", name, self.nodes)
            raise CanonError(f"{user} has a dangling input: {error}") if user else error
        return self.nodes[name]

    def add(self, node: NodeDef) -> None:
        if self.nodes.setdefault(node.name, node) is not node:
            raise CanonError(f"two nodes are called {node.name!r}")

    def check(self) -> None:
        """Refuse a dangling input, and a cycle other than a loop frame's."""
        nodes = self.nodes
        done: dict[str, bool] = {}
        for root in nodes:
            stack = [root]
            while stack:
                node = nodes[stack[-1]]
                if node.name in done:
                    done[stack.pop()] = True
                    continue
                done[node.name] = False
                for name in [name for name, _ in node.inputs] + node.controls:
                    if done.get(name) or self.node(name, node).op in _BACK_EDGES:
                        continue
                    require(name not in done, f"{node} is on a cycle: it depends on itself")
                    stack.append(name)

    def needed(self, roots: Iterable[str] | None = None) -> dict[str, NodeDef]:
        """The nodes that run for `roots`, through data and control edges.

        The default is the results and the effects.
        """
        if roots is None:
            roots = [name for name, _ in self.results] + self.effects
        found = {name: self.node(name) for name in roots}
        stack = list(found.values())
        while stack:
            node = stack.pop()
            for name in [name for name, _ in node.inputs] + node.controls:
                if name not in found:
                    found[name] = earlier = self.node(name, node)
                    stack.append(earlier)
        return found


def parse_ref(text: str) -> Ref:
    """`name:k`, or `name` for `name:0`."""
    name, colon, index = text.rpartition(":")
    if not (colon and index.isascii() and index.isdigit()):
        return text, 0
    if len(index) > 9 or int(index) >= limits.RESULTS:
        raise CanonError(f"{text[:200]!r} is over the limit of {limits.RESULTS} results for a node")
    return name, int(index)


def ref_name(ref: Ref) -> str:
    return f"{ref[0]}:{ref[1]}" if ref[1] else ref[0]


def main_graph(graph_def: Any) -> Function:
    graph = Function("", {})
    for proto in graph_def.node:
        node = NodeDef(proto.name, proto.op, [], [], proto.attr)
        if not node.name or not node.op:
            what = f"{node.name!r} has no op" if node.name else f"{len(graph.nodes)} has no name"
            raise CanonError(f"node {what}")
        for text in proto.input:
            if text[:1] == "^":
                node.controls.append(text[1:])
            else:
                node.inputs.append(parse_ref(text) if ":" in text else (text, 0))
        graph.add(node)
    graph.check()
    return graph
