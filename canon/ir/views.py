"""The dictionaries that networkx reads, derived from the operands when they are asked for.

There is no second copy of the structure to keep in step, and rewriting pays nothing for them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from ..errors import CanonError
from .node import Node

if TYPE_CHECKING:
    from .graph import Graph


def read_only(*arguments: object, **keywords: object) -> NoReturn:
    raise CanonError(
        "a canon graph is edited with graph.replace({old: new}); "
        "networkx.DiGraph(graph) gives a plain copy that can be changed freely"
    )


class _Data(dict[str, Any]):
    """The attributes of a node or an edge. A write would be lost, so it is refused."""

    __setitem__ = __delitem__ = update = pop = popitem = clear = setdefault = read_only

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


_NO_DATA = _Data()


class _ByNode(Mapping[Node, Any]):
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def __iter__(self) -> Iterator[Node]:
        return iter(self._graph._members)

    def __len__(self) -> int:
        return len(self._graph._members)

    def __contains__(self, node: object) -> bool:
        return node in self._graph._members


class NodeData(_ByNode):
    def __getitem__(self, node: Node) -> _Data:
        if node not in self:
            raise KeyError(node)
        return _Data(op=node.op, facts=tuple(result.facts for result in node.results))


class Neighbours(_ByNode):
    def __init__(self, graph: Graph, neighbours: Callable[[Node], Iterable[Node]]) -> None:
        super().__init__(graph)
        self._neighbours = neighbours

    def __getitem__(self, node: Node) -> dict[Node, _Data]:
        if node not in self:
            raise KeyError(node)
        cache: dict[Any, Any] = self._graph.__networkx_cache__
        known: dict[Node, dict[Node, _Data]] = cache.setdefault(id(self), {})
        if node not in known:
            known[node] = dict.fromkeys(self._neighbours(node), _NO_DATA)
        return known[node]
