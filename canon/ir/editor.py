"""The one path by which a graph changes. It keeps uses, facts and the worklist in step."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING

from ..errors import CanonError
from .node import Node, Value
from .op import Input

if TYPE_CHECKING:
    from .graph import Graph

# A match can use one value only a few times, so a value with more uses than this is shared with
# the outside whichever user it loses, and those who watch it need not be woken.
_FEW_USES = 8
_NEARBY = 32
_STALE = object()


def upstream(
    roots: Iterable[Node],
    outside: Graph | None = None,
    operands: Callable[[Node], list[Value]] = attrgetter("_operands"),
) -> list[Node]:
    """`roots` and all that they depend on, operands first. Nodes of `outside` end the search."""
    done: dict[Node, None] = {}
    entered: set[Node] = set()
    stack: list[Node | None] = [n for n in roots if outside is None or n.graph is not outside]
    stack.reverse()
    while stack:
        node = stack.pop()
        if node is None:  # The mark that the node below has all its operands done.
            done[stack.pop()] = None  # type: ignore[index]
        elif node not in entered:
            entered.add(node)
            stack += (node, None)
            for operand in reversed(operands(node)):
                if outside is None or operand.node.graph is not outside:
                    stack.append(operand.node)
        elif node not in done:
            raise CanonError(f"{node} would depend on itself")
    return list(done)


class Editor:
    """Edits a graph, and queues the nodes that each edit may have affected.

    A node whose operands change is only marked stale. It is inferred again, and with `merge`
    looked up among its equals, when it leaves the queue; so an op with thousands of operands is
    visited once for a whole round of changes, not once for each.
    """

    def __init__(self, graph: Graph, *, merge: bool) -> None:
        self.graph, self.merge = graph, merge
        self.inferences = 0
        self._table: dict[object, Node] = {}
        self._queue: deque[Node] = deque()
        self._queued: set[Node] = set()

    def visit_all(self) -> None:
        for node in self.graph.ordered():
            node._key = node._watchers = None
            self._wake(node)
            if self.merge and node.op.pure:
                key = _key(node)
                node._key = key if self._table.setdefault(key, node) is node else _STALE

    def pop(self) -> Node | None:
        """The next node to look at, with its facts up to date."""
        queue, graph = self._queue, self.graph
        while queue:
            node = queue.popleft()
            self._queued.discard(node)
            if node.graph is graph and (node._key is not _STALE or self._refresh(node)):
                return node
        return None

    def settle(self) -> None:
        while self.pop():
            pass

    def changes(self, root: Node, values: Sequence[Value]) -> bool:
        """Whether `values` are other than the results of `root`, or a mere copy of them."""
        node = values[0].node
        if node.op is not root.op or tuple(values) != node.results:
            return True
        known: dict[Node, Node] = {}
        for scratch in upstream([node], outside=self.graph):
            operands = [known.get(v.node, v.node).results[v.index] for v in scratch._operands]
            if scratch is node:
                return operands != root._operands
            twin = self._table.get(_key(scratch, operands))
            if twin is None:
                return True
            known[scratch] = twin
        return node is not root

    def rewrite(self, root: Node, values: Sequence[Value], matched: Sequence[Node]) -> list[Value]:
        """Replace the results of `root`. New nodes inherit the origins of it and of `matched`."""
        nodes = self.graph._unattached([value.node for value in values])
        for node in nodes:
            for operand in node._operands:
                if operand.node is root:
                    raise CanonError("a replacement cannot use the results that it replaces")
        history = root._merged
        for node in matched:
            history = (history, node.name, node._merged)
        self._forget(root)  # Or a new node could be merged with the root, and come to use itself.
        values = self._attach(nodes, values, root.name, history)
        for old, new in zip(root.results, values, strict=True):
            self._redirect(old, new, list(old._uses))
        self._sweep([root, *[value.node for value in values]])
        return values

    def replace(self, replacements: Mapping[Value, Value]) -> None:
        _check_acyclic(replacements, self.graph._unattached([v.node for v in replacements.values()]))
        uses = [list(old._uses) for old in replacements]
        for old, new in replacements.items():
            nodes = self.graph._unattached([new.node])
            self._attach(nodes, [], old.node.name, old.node._merged)
        for (old, new), its_uses in zip(replacements.items(), uses, strict=True):
            self._redirect(old, new, its_uses)
        self._sweep([value.node for pair in replacements.items() for value in pair])

    def reinfer(self, node: Node) -> None:
        """Mark `node` stale: its operands or nested graphs have changed."""
        if node._key is not _STALE:
            self._forget(node)
            node._key = _STALE
        self._wake(node)
        if node._watchers:
            self._notify(node)

    def _attach(
        self, nodes: list[Node], values: Sequence[Value], name: str | None, history: object
    ) -> list[Value]:
        twins: dict[Node, Node] = {}
        added = []
        for node in nodes:
            if twins:
                before = node._operands
                node._operands = [twins.get(v.node, v.node).results[v.index] for v in before]
                # A twin's sizes may have other symbols, and so may all that is built on it.
                self._infer(node)
            if self.merge and node.op.pure:
                twin = self._table.setdefault(key := _key(node), node)
                if twin is not node:
                    twins[node] = twin
                    continue
                node._key = key
            if node.name is None:
                node.name, node._merged = name, history
            self.graph._link(node)
            added.append(node)
        # New nodes go first, so that what follows them sees their final form and facts.
        self._queue.extendleft(reversed(added))
        self._queued.update(added)
        self.graph._touch()
        return [twins.get(v.node, v.node).results[v.index] for v in values]

    def _redirect(self, old: Value, new: Value, uses: list[tuple[Node, int]]) -> None:
        if old is not new:
            for use in uses:
                user, position = use
                del old._uses[use]
                new._uses[use] = None
                user._operands[position] = new
                self.reinfer(user)

    def _sweep(self, candidates: list[Node]) -> None:
        """Remove those of `candidates` that nothing uses, and all that only they used."""
        members = self.graph._members
        while candidates:
            node = candidates.pop()
            uses = 0
            for result in node.results:
                uses += len(result._uses)
            if uses or node.graph is None or type(node.op) is Input:
                if node._watchers and uses <= _FEW_USES * len(node.results):
                    self._notify(node)
                continue
            self._forget(node)
            node.graph = node._watchers = None
            del members[node]
            for position, operand in enumerate(node._operands):
                del operand._uses[node, position]
                candidates.append(operand.node)

    def _refresh(self, node: Node) -> bool:
        """Bring a stale node up to date. False if it was merged into an equal one."""
        node._key = None
        if self.merge and node.op.pure:
            twin = self._table.setdefault(key := _key(node), node)
            if twin is not node:
                if twin.name != node.name or twin._merged is not node._merged:
                    twin._merged = (twin._merged, node.name, node._merged)
                for old, new in zip(node.results, twin.results, strict=True):
                    self._redirect(old, new, list(old._uses))
                self._sweep([node])
                self.graph._touch()
                return False
            node._key = key
        if self._infer(node):
            self._notify(node)
            for result in node.results:
                for user, _ in result._uses:
                    self.reinfer(user)
        return True

    def _infer(self, node: Node) -> bool:
        """Infer `node` again, and say whether its facts changed."""
        self.inferences += 1
        inferred, fresh = node._infer()
        changed = False
        for result in node.results:
            facts = result._own(inferred[result.index]) if fresh else inferred[result.index]
            if facts is not result.facts:
                result.facts, changed = facts, True
        return changed

    def _forget(self, node: Node) -> None:
        if node._key is not None and self._table.get(node._key) is node:
            del self._table[node._key]
        node._key = None

    def _wake(self, node: Node) -> None:
        if node not in self._queued:
            self._queued.add(node)
            self._queue.append(node)

    def _notify(self, node: Node) -> None:
        watchers, node._watchers = node._watchers, None
        for watcher in watchers or ():
            self._wake(watcher)


def _check_acyclic(replacements: Mapping[Value, Value], scratch: list[Node]) -> None:
    """Refuse replacements that are built on the users of what they replace."""
    built_on = [*replacements.values(), *(v for node in scratch for v in node._operands)]
    if len(replacements) == 1:
        # The usual case needs no search: all that it is built on lies just above the old value.
        above = [old.node for old in replacements]
        for node in itertools.islice(above, _NEARBY):
            above += [value.node for value in node._operands[:_NEARBY]]
        if all(v.node.graph is None or not v.node._operands or v.node in above for v in built_on):
            return

    def operands(node: Node) -> list[Value]:
        return [replacements.get(v, v) for v in node._operands] if node.graph else node._operands

    upstream([value.node for value in built_on], operands=operands)


def _key(node: Node, operands: list[Value] | None = None) -> object:
    """What equal nodes have in common."""
    operands = node._operands if operands is None else operands
    if node.op.commutative and id(operands[0]) > id(operands[1]):
        return (node.op, operands[1], operands[0])
    return (node.op, *operands)
