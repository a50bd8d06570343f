"""Turns graphs, and changes to them, into the plain data that the page draws.

    picture   [entry, ...], each after its operands
    entry     [node, role, types, wires], and for a node that opens [[title, picture], ...] too
    wires     [operand's position, the position of its node in the picture, its result, ...]
    node      a position in "nodes": [op, attributes, name, operand count], the texts in "strings"
    types     a position in "types": for each result [brief, full, whether it was inferred later]

One node has one number in all pictures. `web/data.js` reads this format.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

import attrs

from ..ir import PENDING, Facts, Graph, Node, Value
from ..ir.brief import brief
from ..ir.editor import upstream
from . import labels

Picture = list[list[Any]]
Use = tuple[Node, int]
Wires = Mapping[int, Value]
"""A node's operands that are in the picture, by position."""

_FEW_USERS, _FEW_OPERANDS = 6, 16


class Role(IntEnum):
    CONTEXT, REMOVED, ADDED, KEPT = range(4)


@attrs.frozen
class Change:
    """What one step did to one graph."""

    removed: Sequence[Node]
    added: Sequence[Node]
    kept: Sequence[Node]
    """Nodes that took part and stay."""
    moved: Mapping[Use, tuple[Value, Value]]
    """For each operand that changed, what it was and what it is."""
    nested: Mapping[Node, Role]
    """The nodes that went or came within the graphs nested in those that did."""


class Pictures:
    """Makes pictures, and the tables that they share."""

    def __init__(self) -> None:
        self.numbers: dict[Node, int] = {}
        self._types: dict[tuple[Facts | Value, ...], int] = {}
        self._successors: dict[Value, Value] = {}

    def number(self, node: Node) -> int:
        return self.numbers.setdefault(node, len(self.numbers))

    def whole(self, graph: Graph, roles: Mapping[Node, Role] | None = None) -> Picture:
        """All of `graph`, and of the graphs nested in it."""
        roles = roles or {}
        wired = {node: dict(enumerate(node._operands)) for node in graph.ordered()}
        return self._picture(wired, roles, lambda node: True)

    def around(self, change: Change) -> tuple[Picture, Picture, int]:
        """The pictures before and after `change`, and how many users are left out of them.

        They have every node that was removed or added, with all its operands.
        """
        changed = dict.fromkeys(change.removed, Role.REMOVED)
        changed |= dict.fromkeys(change.added, Role.ADDED)
        moved: dict[Node, dict[int, tuple[Value, Value]]] = {}
        for (user, position), pair in change.moved.items():
            moved.setdefault(user, {})[position] = pair
            self._successors[pair[0]] = pair[1]
        users = [user for user in moved if user not in changed]
        shown = users[: _FEW_USERS * max(len(change.removed), 1)]

        def side(own: Sequence[Node], when: int) -> Picture:
            def operands(node: Node, every: bool) -> dict[int, Value]:
                found = dict(enumerate(node._operands)) if every else {}
                return found | {k: pair[when] for k, pair in moved.get(node, {}).items()}

            wired = {node: operands(node, True) for node in (*own, *change.kept)}
            feeding = [*wired.values(), *(operands(user, False) for user in shown)]
            context = [value.node for wires in feeding for value in wires.values()] + shown
            context = [node for node in dict.fromkeys(context) if node not in wired]
            inside = {*wired, *context}
            for node in context:
                # A Concat of thousands is the context of thousands of steps: do not walk it.
                found = operands(node, len(node._operands) <= _FEW_OPERANDS)
                wired[node] = {k: value for k, value in found.items() if value.node in inside}
            roles = dict.fromkeys(context, Role.CONTEXT) | changed | dict(change.nested)
            order = upstream(wired, operands=lambda node: list(wired[node].values()))
            return self._picture({node: wired[node] for node in order}, roles, changed.__contains__)

        return side(change.removed, 0), side(change.added, 1), len(users) - len(shown)

    def tables(self) -> dict[str, Any]:
        """What the pictures refer to. Call it last: by then most pending types are known."""
        strings: dict[str, int] = {}

        def shared(texts: Iterable[str]) -> list[int]:
            return [strings.setdefault(text, len(strings)) for text in texts]

        def spelt(known: Facts | Value) -> list[int]:
            facts = known if isinstance(known, Facts) else self._final_facts(known)
            texts = ("", "") if facts is PENDING else (brief(facts), str(facts))
            return [*shared(texts), int(facts is not known)]

        nodes = [
            [*shared([n.kind, labels.attributes(n.op), n.name or ""]), len(n._operands)]
            for n in self.numbers
        ]
        types = [list(map(spelt, results)) for results in self._types]
        return {"nodes": nodes, "types": types, "strings": list(strings)}

    def _picture(
        self, wired: Mapping[Node, Wires], roles: Mapping[Node, Role], opens: Callable[[Node], bool]
    ) -> Picture:
        position = {node: k for k, node in enumerate(wired)}
        picture = []
        for node, wires in wired.items():
            flat = [n for k, value in wires.items() for n in (k, position[value.node], value.index)]
            values = node.results or wires.values() or labels.typed(node)
            known = tuple([value if value.pending else value.facts for value in values])
            types = self._types.setdefault(known, len(self._types))
            entry: list[Any] = [self.number(node), roles.get(node, Role.KEPT), types, flat]
            if node.op.regions and opens(node):
                regions = labels.regions(node.op)
                entry.append([[title, self.whole(graph, roles)] for title, graph in regions])
            picture.append(entry)
        return picture

    def _final_facts(self, value: Value) -> Facts:
        """What was learnt in the end about `value`, or about the values that took its place."""
        passed: dict[Value, None] = {}
        while value.pending and value in self._successors and value not in passed:
            passed[value] = None
            value = self._successors[value]
        self._successors.update(dict.fromkeys(passed, value))  # So that a chain is walked once.
        return value.facts
