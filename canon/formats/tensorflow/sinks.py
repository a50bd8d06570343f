"""The default outputs of a graph."""

from __future__ import annotations

import re
from collections.abc import Callable

from ...errors import require
from .library import Library
from .signatures import result_types
from .source import Function, NodeDef, Ref
from .variables import VARIABLES, is_write

_NOT_DATA = ("string", "resource", "variant")
_BOOKKEEPING = (
    "IsVariableInitialized",
    "VarIsInitializedOp",
    "Switch",
    "RefSwitch",
    "RestoreV2",
    "ReadVariableOp",
    *VARIABLES,
)


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key with `y_2` before `y_10`."""
    parts = re.split(r"([0-9]+)", name)
    return [(k % 2 and len(part), part) for k, part in enumerate(parts)]


def sinks(graph: Function, library: Library, count: Callable[[NodeDef], int]) -> list[Ref]:
    """The results that nothing uses, without the by-products of saving, checking and branching.

    They are ordered by name, so that the order of the nodes in the file does not matter.
    """
    used = {name for node in graph.nodes.values() for name, _ in node.inputs}
    unused = [node for node in graph.nodes.values() if node.name not in used]
    loops = any(graph.nodes[name].op == "Exit" for name in used)
    results = {node: _data_results(node, library, count) for node in unused}
    yielding = [node for node in unused if results[node]]
    chosen = [node for node in yielding if not _by_product(graph, node, loops)] or yielding
    # What only has to run before another output, such as a check, is no output itself.
    awaited = {name for node in graph.nodes.values() for name in node.controls}
    if any(node.name in awaited for node in chosen):
        before = graph.needed(n for node in chosen for n in [*dict(node.inputs), *node.controls])
        chosen = [node for node in chosen if node.name not in before]
    require(chosen, "no sink of the graph yields a tensor; name the outputs with --output")
    chosen.sort(key=lambda node: natural_order(node.name))
    return [(node.name, k) for node in chosen for k in results[node]]


def _data_results(node: NodeDef, library: Library, count: Callable[[NodeDef], int]) -> list[int]:
    if node.op.startswith("FusedBatchNorm"):  # Its other results serve training.
        return [0]
    if types := result_types(node):
        return [k for k, name in enumerate(types) if name not in _NOT_DATA]
    if types is not None:
        return []
    if (callee := library.callee(node)) is not None:
        return list(range(len(library[callee].results)))
    return list(range(count(node)))


def _by_product(graph: Function, node: NodeDef, loops: bool) -> bool:
    if not node.inputs:
        return node.op in ("Const", "Placeholder", "PlaceholderV2", *VARIABLES)
    if node.op == "Exit":  # The counter of a loop whose other results are in use.
        return loops
    if node.op == "Identity":  # As in the pivot of a branch, or the `read` of a variable.
        node = graph.nodes[node.inputs[0][0]]
    return node.op in _BOOKKEEPING or is_write(node.op)
