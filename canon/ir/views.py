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

_DERIVED = ("op", "facts")


def read_only(*arguments: object, **keywords: object) -> NoReturn:
    raise CanonError(
        "a canon graph is edited only with graph.replace({old: new}); if a function of networkx "
        "writes to its graph, give it networkx.DiGraph(graph), a plain copy with the same nodes"
    )


class _Data(dict[str, Any]):
    """The attributes of an edge. A write would be lost, so it is refused."""

    __setitem__ = __delitem__ = __ior__ = read_only
    update = pop = popitem = clear = setdefault = read_only

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


# An operand as an edge sees it: the node at the other end, the operand's position among those of
# its user, and its index among the results of its maker.
Link = tuple[Node, int, int]


def edges_into(node: Node) -> Iterable[Link]:
    return [(value.node, position, value.index) for position, value in enumerate(node._operands)]


def edges_from(node: Node) -> Iterable[Link]:
    return [(user, position, x.index) for x in node.results for user, position in x._uses]


def _edge_data(links: Iterable[Link]) -> dict[Node, _Data]:
    """One edge stands for all the operands that a node takes from another: "0,1" in `d * d`.

    They are text, since GraphML and its like have no lists.
    """
    pairs: dict[Node, list[tuple[int, int]]] = {}
    for node, position, index in links:
        pairs.setdefault(node, []).append((position, index))
    return {
        node: _Data(
            operands=",".join(str(position) for position, _ in sorted(found)),
            results=",".join(str(index) for _, index in sorted(found)),
        )
        for node, found in pairs.items()
    }


class _ByNode(Mapping[Node, Any]):
    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    def __iter__(self) -> Iterator[Node]:
        return iter(self._graph._members)

    def __len__(self) -> int:
        return len(self._graph._members)

    def __contains__(self, node: object) -> bool:
        return node in self._graph._members


class _NodeAttributes(dict[str, Any]):
    """A user's own data on a node, beside "op" and "facts", which follow from the node."""

    def __setitem__(self, key: str, value: Any) -> None:
        self.update({key: value})

    def update(self, *given: Any, **more: Any) -> None:
        changes = dict(*given, **more)
        if any(key in changes and changes[key] != self[key] for key in _DERIVED):
            read_only()
        super().update(changes)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _attributes(node: Node) -> _NodeAttributes:
    data: _NodeAttributes = _NodeAttributes() if node._data is None else node._data
    dict.update(data, op=node.op, facts=tuple(result.facts for result in node.results))
    node._data = data
    return data


def own_data(node: Node) -> dict[str, Any]:
    """What a user has set on `node`."""
    return {key: value for key, value in (node._data or {}).items() if key not in _DERIVED}


def give_data(node: Node, data: Mapping[str, Any]) -> None:
    if data:
        _attributes(node).update(data)


class NodeData(_ByNode):
    def __getitem__(self, node: Node) -> _NodeAttributes:
        if node not in self:
            raise KeyError(node)
        return _attributes(node)


class Neighbours(_ByNode):
    def __init__(self, graph: Graph, links: Callable[[Node], Iterable[Link]]) -> None:
        super().__init__(graph)
        self._links = links

    def __getitem__(self, node: Node) -> dict[Node, _Data]:
        if node not in self:
            raise KeyError(node)
        cache: dict[Any, Any] = self._graph.__networkx_cache__
        known: dict[Node, dict[Node, _Data]] = cache.setdefault(id(self), {})
        if node not in known:
            known[node] = _edge_data(self._links(node))
        return known[node]
