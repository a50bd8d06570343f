"""What the outlining of TensorFlow 1's loops and of its conditionals share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from ....errors import require
from ..library import Library
from ..schema import TYPE_NUMBERS, AttrValue
from ..source import ARGUMENT, FORWARD, Function, NodeDef, Ref

_COPIES = ("Identity", "RefIdentity", "Snapshot")


def data_needed(function: Function) -> set[str]:
    """The names of the nodes whose values the results depend on."""
    found, stack = set(), [name for name, _ in function.results]
    while stack:
        if (name := stack.pop()) not in found:
            found.add(name)
            stack += [earlier for earlier, _ in function.node(name).inputs]
    return found


def uncopied(function: Function, ref: Ref) -> Ref:
    """The tensor that `ref` is a copy of. `Function.check` has ruled out a ring of copies."""
    while True:
        node = function.node(ref[0])
        if node.op not in (*_COPIES, FORWARD) or ref[1] >= len(node.inputs):
            return ref
        ref = node.inputs[ref[1]]


def forward(node: NodeDef, refs: Iterable[Ref]) -> None:
    """Make the results of `node` other names for `refs`."""
    node.op, node.inputs, node.attr = FORWARD, list(refs), {}


def integer(name: str, number: int) -> NodeDef:
    value = AttrValue()
    value.tensor.dtype = TYPE_NUMBERS["int32"]
    value.tensor.int_val.append(number)
    return NodeDef(name, "Const", attr={"value": value})


def add_node(function: Function, node: NodeDef) -> str:
    """Add `node` under a name like its own, and return that."""
    while node.name in function.nodes:
        node.name += "_"
    function.add(node)
    return node.name


def outline(
    library: Library,
    name: str,
    nodes: Mapping[str, NodeDef],
    arguments: Sequence[Ref],
    results: Sequence[Ref],
    rename: Callable[[Ref], Ref] = lambda ref: ref,
) -> Any:
    """Add a function of copies of `nodes` to the library, and return the attribute that names it.

    `rename` leads from a tensor to the one that it stands for: one of `arguments`, or a node's.
    """
    while name in library:
        name += "_"
    function = Function(name, dict.fromkeys(nodes))  # type: ignore[arg-type]
    passed = {}
    for ref in arguments:
        function.arguments.append(add_node(function, NodeDef(f"{ref[0]}:{ref[1]}:", ARGUMENT)))
        passed[ref] = (function.arguments[-1], 0)

    def moved(refs: Iterable[Ref]) -> list[Ref]:
        found = [passed.get(ref, ref) for ref in map(rename, refs)]
        for ref in found:
            require(ref[0] in function.nodes, f"{ref[0]!r} has no result {ref[1]} in {name!r}")
        return found

    for node in nodes.values():
        controls = [earlier for earlier in node.controls if earlier in nodes]
        function.nodes[node.name] = NodeDef(
            node.name, node.op, moved(node.inputs), controls, node.attr
        )
    function.results = moved(results)
    library.add(function)
    attribute = AttrValue()
    attribute.func.name = name
    return attribute
