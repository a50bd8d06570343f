"""Finds what fills each static lookup table when the model is loaded."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property

from .source import Function, NodeDef, Ref
from .variables import resource_name, source_of

TABLES = ("HashTable", "HashTableV2")
FINDS = ("LookupTableFind", "LookupTableFindV2")
_FILLS = ("InitializeTable", "InitializeTableV2", "LookupTableImport", "LookupTableImportV2")


class Tables:
    """The tables of `graph`, of which `loading` gives the nodes that may run as it is loaded."""

    def __init__(self, graph: Function, loading: Callable[[], Iterable[NodeDef]]) -> None:
        self.graph, self._loading = graph, loading

    def contents(self, table: NodeDef) -> list[Ref] | None:
        """The keys and the values in `graph`, if one node fills the table from tensors."""
        fills = self._fills.get(resource_name(table), [])
        return fills[0] if len(fills) == 1 else None

    @cached_property
    def _fills(self) -> dict[tuple[str, ...], list[list[Ref]]]:
        found: dict[tuple[str, ...], list[list[Ref]]] = {}
        for node in self._loading():
            if node.op in _FILLS and len(node.inputs) == 3:
                table = source_of(self.graph, node.inputs[0])[0]
                found.setdefault(resource_name(table), []).append(node.inputs[1:])
        return found
