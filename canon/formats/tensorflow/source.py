"""A TensorFlow graph as plain records, on which the reader's steps work before any op is built."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import attrs

from ...errors import CanonError, unknown_name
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

    def copy(self) -> Function:
        nodes = {
            name: NodeDef(name, node.op, list(node.inputs), list(node.controls), node.attr)
            for name, node in self.nodes.items()
        }
        return Function(self.name, nodes, self.arguments[:], self.results[:], self.effects[:])

    def check(self) -> None:
        """Refuse a dangling input, and a cycle other than a loop frame's."""
        done = {name for name, node in self.nodes.items() if node.op in _BACK_EDGES}
        entered: set[str] = set()
        for root in self.nodes.values():
            stack = [root]
            while stack:
                node = stack[-1]
                waiting = [name for name, _ in node.inputs if name not in done]
                if node.controls:
                    waiting += [name for name in node.controls if name not in done]
                if not waiting:
                    done.add(stack.pop().name)
                elif node.name in entered:
                    raise CanonError(f"{node} is on a cycle: it depends on itself")
                else:
                    entered.add(node.name)
                    stack += [self.node(name, node) for name in waiting]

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


def take_nodes(protos: Iterable[Any]) -> Iterator[tuple[NodeDef, list[str]]]:
    """A record for each node, and its data inputs as they are spelt. This uses the protos up.

    Most nodes repeat another's attributes. Those share one `attr`, so that it is decoded once.
    """
    shared: dict[bytes, dict[str, Any]] = {}
    for position, proto in enumerate(protos):
        name, op, inputs, controls = proto.name, proto.op, proto.input[:], []
        if not name or not op:
            raise CanonError(f"node {name!r} has no op" if name else f"node {position} has no name")
        if "^" in "".join(inputs):
            controls = [text[1:] for text in inputs if text[:1] == "^"]
            inputs = [text for text in inputs if text[:1] != "^"]
        proto.ClearField("name")
        proto.ClearField("input")
        key = proto.SerializeToString()
        if key not in shared:
            shared[key] = dict(proto.attr.items())
        yield NodeDef(name, op, [], controls, shared[key]), inputs


def main_graph(graph_def: Any) -> Function:
    graph = Function("", {})
    for node, inputs in take_nodes(graph_def.node):
        node.inputs = [parse_ref(text) if ":" in text else (text, 0) for text in inputs]
        graph.add(node)
    graph.check()
    return graph
