"""Records a run as plain data for the page.

A picture is a list of [card, role, *operands], where an operand is a position in the picture, or
-1 if it is left out. A card is [op, attributes, brief types, types, name], each a position among
the strings. Both are shared, since one node is in many pictures.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..ir import Graph, Node, Value
from ..ir.editor import upstream
from ..rewrite import GraphPass, Observer, Pipeline, Rewrite
from . import labels

Picture = list[list[int]]
CONTEXT, REMOVED, ADDED, KEPT = range(4)
_MOST_NODES, _MOST_OPERANDS, _MOST_USERS = 60, 12, 3


class Cards:
    def __init__(self) -> None:
        self.strings: dict[str, int] = {}
        self.cards: list[list[int]] = []
        self._known: dict[object, int] = {}

    def string(self, text: str) -> int:
        return self.strings.setdefault(text, len(self.strings))

    def picture(
        self, roles: Mapping[Node, int], former: Mapping[Node, Sequence[Value]] | None = None
    ) -> Picture:
        """The nodes in `roles`. `former` has their operands, if they have changed since."""
        position = {node: k for k, node in enumerate(roles)}
        picture = []
        for node, role in roles.items():
            operands = former[node] if former else node._operands
            if role == CONTEXT and len(operands) > _MOST_OPERANDS:
                operands = operands[:_MOST_OPERANDS]
            picture.append([self._card(node), role, *[position.get(v.node, -1) for v in operands]])
        return picture

    def _card(self, node: Node) -> int:
        key = (node.op, node.name, *[value.facts for value in node.results or node._operands])
        if key not in self._known:
            self._known[key] = len(self.cards)
            types = labels.types(node), labels.types(node, str)
            texts = node.kind, labels.attributes(node.op), *types, node.name or ""
            self.cards.append([self.string(text) for text in texts])
        return self._known[key]

    def data(self) -> dict[str, Any]:
        return {"strings": list(self.strings), "cards": self.cards}


def every_node(graph: Graph) -> dict[Node, int]:
    """The nodes of `graph`, then those of the graphs nested in it."""
    nodes = dict.fromkeys(graph.ordered(), KEPT)
    for region in [region for node in nodes for region in node.op.regions]:
        nodes |= every_node(region)
    return nodes


class Recorder(Observer):
    """A step is [rule, phase, the root's name, the root's op, before, after]."""

    def __init__(self, cards: Cards, pipeline: Pipeline) -> None:
        self.steps: list[list[Any]] = []
        self._cards, self._phase = cards, ""
        self._whole = {item.name for item in pipeline.passes if isinstance(item, GraphPass)}
        self._former: dict[Node, Sequence[Value]] = {}

    def before_phase(self, name: str, graph: Graph) -> None:
        self._phase = name

    def before_pass(self, name: str, graph: Graph) -> None:
        if name in self._whole:
            self._former = {node: node.operands for node in graph.ordered()}

    def before_rewrite(self, rewrite: Rewrite) -> None:
        root = rewrite.root
        assert root is not None
        self._scratch = upstream([value.node for value in rewrite.values], outside=rewrite.graph)
        uses = (user for result in root.results for user, _ in result._uses)
        self._users = [user for user, _ in zip(uses, range(_MOST_USERS), strict=False)]
        # A rule may look past its pattern, so all that goes with the root belongs in the picture.
        taken = {v.node for node in self._scratch for v in node._operands}
        match = [*rewrite.matched, *_dying(root, taken | {v.node for v in rewrite.values})]
        self._shown = _with_context(dict.fromkeys(match, KEPT), self._users)
        self._before = self._cards.picture(self._shown)

    def after_rewrite(self, rewrite: Rewrite) -> None:
        if rewrite.root is None:
            before, after = self._of_pass(rewrite.graph)
        else:
            before = self._before
            for entry, node in zip(before, self._shown, strict=True):
                entry[1] = REMOVED if node.graph is None else entry[1]
            added = [node for node in self._scratch if node.graph is not None]
            roles = dict.fromkeys(added[-_MOST_NODES:], ADDED)
            stand_ins = [value.node for value in rewrite.values]
            after = self._cards.picture(_with_context(roles, [*stand_ins, *self._users]))
        root = rewrite.root
        texts = rewrite.rule, self._phase, (root and root.name) or "", root.kind if root else ""
        self.steps.append([*map(self._cards.string, texts), before, after])

    def _of_pass(self, graph: Graph) -> tuple[Picture, Picture]:
        former = self._former
        removed = [node for node in former if node.graph is None][:_MOST_NODES]
        added = [node for node in graph.ordered() if node not in former][:_MOST_NODES]
        rewired = [n for n in former if n.graph is not None and n.operands != former[n]]
        kept = dict.fromkeys(rewired[: _MOST_NODES // 4], KEPT)
        before = dict.fromkeys(removed, REMOVED) | kept
        before = {v.node: CONTEXT for n in before for v in former[n][:_MOST_OPERANDS]} | before
        after = _with_context(dict.fromkeys(added, ADDED) | kept, ())
        return self._cards.picture(before, former), self._cards.picture(after)


def _dying(root: Node, kept: set[Node]) -> list[Node]:
    """`root`, and the nodes that only it needs."""
    dying = [root]
    for node in dying:
        for other in _behind([node]) if len(dying) < _MOST_NODES else ():
            users = (user for result in other.results for user, _ in result._uses)
            if other not in kept and other not in dying and all(user in dying for user in users):
                dying.append(other)
    return dying


def _behind(nodes: Iterable[Node]) -> list[Node]:
    return [operand.node for node in nodes for operand in node._operands[:_MOST_OPERANDS]]


def _with_context(roles: dict[Node, int], others: Iterable[Node]) -> dict[Node, int]:
    return dict.fromkeys([*_behind(roles), *others], CONTEXT) | roles
