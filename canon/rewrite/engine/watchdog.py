"""Stops rules that undo each other or grow the graph without end."""

from __future__ import annotations

from collections import Counter

from ...errors import RuleError
from ...ir import Graph, Node

# All in multiples of the graph's size when the phase began.
_FREE_REWRITES = 8
_MAX_GROWTH = 50
_MAX_REWRITES = 200
_SMALLEST = 100


class Watchdog:
    """Costs one comparison a rewrite, until a phase has had more than its size accounts for."""

    def __init__(self, graph: Graph, phase: str) -> None:
        self._graph, self._phase = graph, phase
        self._size = _SMALLEST + sum([len(n.results) + len(n._operands) // 2 for n in graph])
        self._count, self._next_look = 0, _FREE_REWRITES * self._size
        self._recent: list[tuple[str, Node | None]] = []
        self._states: dict[int, int] = {}
        """For each hash that the graph has had, the length of `_recent` at the time."""

    def note(self, rule: str, node: Node | None) -> None:
        """Count a rewrite. One by a whole-graph pass, which has no node, counts for a sweep."""
        self._count += 1 if node else self._size // 2
        if self._count <= _FREE_REWRITES * self._size:
            return
        self._recent.append((rule, node))
        if self._count < self._next_look:
            return
        self._next_look = self._count + len(self._graph)
        since = self._states.setdefault(self._state(), len(self._recent))
        if since < len(self._recent):
            raise self._error("undo each other", since)
        if len(self._graph) > _MAX_GROWTH * self._size:
            raise self._error("grow the graph without end", len(self._recent) // 2)
        if self._count > _MAX_REWRITES * self._size:
            raise self._error("keep rewriting", len(self._recent) // 2)

    def _state(self) -> int:
        hashes: dict[Node, int] = {}
        for node in self._graph.ordered():
            operands = [(hashes[value.node], value.index) for value in node._operands]
            # The op's text, since an op that no node holds is made anew with another id.
            hashes[node] = hash((repr(node.op), hash(getattr(node.op, "value", 0)), *operands))
        return hash(tuple(hashes.values()))

    def _error(self, fault: str, since: int) -> RuleError:
        recent = self._recent[since:]
        rules = ", ".join(sorted(Counter(rule for rule, _ in recent)))
        place = f", near {recent[-1][1]}" if recent[-1][1] else ""
        return RuleError(f"no fixed point in phase {self._phase!r}: these {fault}{place}: {rules}")
