"""The one path by which a graph changes. It keeps uses, facts and the worklist in step."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Protocol

from ..errors import CanonError
from .equality import node_key
from .node import Node, Value
from .op import Absent, Const, Input, Op

if TYPE_CHECKING:
    from .graph import Graph

# A match can use one value only a few times, so a value with more uses than this is shared with
# the outside whichever user it loses, and those who watch it need not be woken.
FEW_USES = 8
_NEARBY = 32
# A queued node has one of these marks for its key. _MOVED: it has other operands, with the same
# facts, so it may now equal another node. _STALE: their facts changed too, so it is inferred again.
_MOVED, _STALE = object(), object()

Operands = Callable[[Node], list[Value]]
own_operands: Operands = attrgetter("_operands")


def upstream(
    roots: Iterable[Node],
    outside: Graph | None = None,
    operands: Operands = own_operands,
) -> list[Node]:
    """`roots` and all that they depend on, operands first. Nodes of `outside` end the search."""
    done: dict[Node, None] = {}
    entered: set[Node] = set()
    stack: list[Node | None] = list(roots)
    stack.reverse()
    while stack:
        node = stack.pop()
        if node is None:  # The mark that the node below has all its operands done.
            done[stack.pop()] = None  # type: ignore[index]
        elif node not in entered:
            if outside is None or node.graph is not outside:
                entered.add(node)
                stack += (node, None)
                for operand in reversed(operands(node)):
                    stack.append(operand.node)
        elif node not in done:
            raise CanonError(f"{node} would depend on itself")
    return list(done)


class Witness(Protocol):
    """Hears what an editor does unasked, which no observer of a run is told."""

    def merging(self, node: Node, twin: Node) -> None:
        """`node` is about to give way to its equal."""

    def inherited(self, heirs: Sequence[Node], donors: Sequence[Node]) -> None:
        """`heirs` have taken on the origins of `donors`."""


class Editor:
    """Edits a graph, and queues the nodes that each edit may have affected.

    A node whose operands change is only marked. It is inferred again, and with `merge` looked up
    among its equals, when it leaves the queue; so an op with thousands of operands is visited once
    for a whole round of changes, not once for each. An editor must `settle` before another starts.
    """

    def __init__(self, graph: Graph, *, merge: bool) -> None:
        self.graph, self.merge = graph, merge
        self.inferences = 0
        self._table: dict[object, Node] = {}
        """The one pure node that has each `node_key`."""
        self._queue: deque[Node] = deque()

    def visit_all(self) -> None:
        nodes = self.graph.ordered()
        for node in nodes:
            node._key, node._queued, node._watchers = _MOVED, True, None
        self._queue.extend(nodes)

    def pop(self) -> Node | None:
        """The next node to look at, with its facts up to date. None if the queue is empty.

        A marked node that equals one in the table is merged into it, and skipped. One whose facts
        change when it is inferred again queues its users and its watchers.
        """
        queue = self._queue
        while queue:
            node = queue.popleft()
            node._queued = False
            if node.graph is None:
                continue
            mark = node._key
            if mark is _MOVED or mark is _STALE:
                node._key = None
                if self.merge and node.op.pure:
                    twin = self._table.setdefault(key := node_key(node.op, node._operands), node)
                    if twin is not node:
                        self._merge(node, twin)
                        continue
                    node._key = key
                if mark is _STALE and type(node.op).infer is not Op.infer and self._infer(node):
                    self._notify(node)
                    for result in node.results:
                        for user, _ in result._uses:
                            self.mark(user)
            return node
        return None

    def settle(self) -> None:
        while self.pop():
            pass

    def rewrite(
        self,
        root: Node,
        values: Sequence[Value],
        matched: Sequence[Node],
        operands: Operands = own_operands,
    ) -> Sequence[Value]:
        """Replace the results of `root`. New nodes inherit the origins of all that they replace.

        `operands` is asked once for the operands of each scratch node, and may change them.
        """
        graph, candidates = self.graph, [root]
        for value in values:
            if value.node.graph is not graph:
                candidates.append(value.node)
        heirs: list[Node] = []
        if len(candidates) > 1:
            nodes = graph._unattached(candidates[1:], operands)
            for node in nodes:
                for operand in node._operands:
                    if operand.node is root:
                        raise CanonError("a replacement cannot use the results that it replaces")
            # Or a new node could be merged with the root, and come to use itself.
            self._table.pop(root._key, None)
            root._key = None
            values = self._attach(nodes, values, root.name, heirs)
        for old in root.results:
            self._redirect(old, values[old.index], old._uses)
        self._bequeath(values[0].node, heirs, [root, *matched], self._sweep(candidates))
        graph._touch()
        return values

    def replace(self, replacements: Mapping[Value, Value]) -> None:
        """Move the present uses of each key to its value, which may be built on that key."""
        graph = self.graph
        check_acyclic(replacements, graph._unattached([v.node for v in replacements.values()]))
        uses = [list(old._uses) for old in replacements]
        heirs: dict[Value, list[Node]] = {old: [] for old in replacements}
        for old, new in replacements.items():
            self._attach(graph._unattached([new.node]), [], old.node.name, heirs[old])
        for (old, new), its_uses in zip(replacements.items(), uses, strict=True):
            self._redirect(old, new, its_uses)
        for old, new in replacements.items():
            self._bequeath(new.node, heirs[old], [old.node], self._sweep([old.node, new.node]))
        if any(old is not new for old, new in replacements.items()):
            graph._touch()

    def rewrite_several(
        self, replacements: Mapping[Node, Sequence[Value]], matched: Sequence[Node]
    ) -> None:
        """Replace the results of several roots at once."""
        changes = {old: new[old.index] for n, new in replacements.items() for old in n.results}
        scratch = self.graph._unattached([new.node for new in changes.values()])
        # A new node may equal a user of a root, but only until that user has its new operand.
        merge, self.merge = self.merge, False
        try:
            self.replace(changes)
        finally:
            self.merge = merge
        added = [node for node in scratch if node.graph is not None]
        for node in added:
            self.mark(node, _MOVED)
        for root in replacements:
            self.wake(root)  # One that stays has had no turn of its own.
        if heirs := [node for node in added if not _is_parameter(node)]:
            self._bequeath(heirs[0], heirs, [*replacements, *matched], [])

    def wake(self, node: Node) -> None:
        """Queue `node`, unless it is queued."""
        if not node._queued:
            node._queued = True
            self._queue.append(node)

    def visit_next(self, *nodes: Node) -> None:
        """Put `nodes` at the front of the queue. One that is in it already keeps that turn too."""
        for node in reversed(nodes):
            node._queued = True
            self._queue.appendleft(node)

    def mark(self, node: Node, mark: object = _STALE) -> None:
        """Queue `node`, whose operands, their facts or its nested graphs have changed."""
        key = node._key
        if key is not _STALE:
            self._table.pop(key, None)
            node._key = mark
        self.wake(node)
        if node._watchers:
            self._notify(node)

    def _attach(
        self, nodes: list[Node], values: Sequence[Value], name: str | None, heirs: list[Node]
    ) -> Sequence[Value]:
        """Add the scratch `nodes`, which come operands first, to the graph and the queue.

        One that equals a node of the graph is dropped, and that *twin* is used in its place. So the
        result is `values`, with the twins' results for those of dropped nodes. A node that has no
        name gets `name` and `history` for its origins.
        """
        twins: dict[Value, Value] = {}
        added = []
        stale = False
        for node in nodes:
            if twins:
                node._operands = list(map(twins.get, node._operands, node._operands))
            if self.merge and node.op.pure:
                twin = self._table.setdefault(key := node_key(node.op, node._operands), node)
                if twin is not node:
                    for old in node.results:
                        new = twins[old] = twin.results[old.index]
                        # A twin's sizes may have other symbols; then so has all built on it.
                        stale = stale or new.facts is not old.facts
                    if not _is_parameter(twin):
                        heirs.append(twin)
                    continue
                node._key = key
            if stale:
                self._infer(node)
            if node.name is None:
                node.name = name
            node._queued = True
            self.graph._link(node)
            added.append(node)
        # New nodes go first, so that what follows them sees their final form and facts.
        self._queue.extendleft(reversed(added))
        heirs += added
        return list(map(twins.get, values, values)) if twins else values

    def _redirect(self, old: Value, new: Value, uses: Iterable[tuple[Node, int]]) -> None:
        """Make each of `uses`, a user and a position among its operands, take `new` for `old`."""
        if old is not new:
            mark = _MOVED if new.facts is old.facts else _STALE
            for use in list(uses):
                user, position = use
                del old._uses[use]
                new._uses[use] = None
                user._operands[position] = new
                self.mark(user, mark)

    def _sweep(self, candidates: list[Node]) -> list[Node]:
        """Remove the unused `candidates`, and all that only they used. Return what went."""
        removed = []
        while candidates:
            node = candidates.pop()
            for result in node.results:
                if result._uses:  # It stays. But it lost a user, which a rule may have waited for.
                    if node._watchers and len(result._uses) <= FEW_USES:
                        self._notify(node)
                    break
            else:
                if node.graph is not None and type(node.op) is not Input:
                    self._table.pop(node._key, None)
                    node.graph = node._key = node._watchers = None
                    del self.graph._members[node]
                    removed.append(node)
                    for position, operand in enumerate(node._operands):
                        del operand._uses[node, position]
                        if not operand._uses or operand.node._watchers:
                            candidates.append(operand.node)
        return removed

    def _bequeath(
        self, new: Node, heirs: list[Node], donors: list[Node], removed: list[Node]
    ) -> None:
        """Give `heirs` the origins of `donors`, which `new` replaces, and of what went with them.

        A rule may look past its pattern, so the removed nodes count too. But constants and sizes
        are shared by all of a model, and their origins would go to whichever user was the last:
        they pass only to other constants and sizes.
        """
        folded = _is_parameter(new)
        if folded and new not in heirs:
            heirs.append(new)
        if not heirs:
            return  # The donors did nothing, as an Identity does, and `new` owes them nothing.
        for node in removed:
            if node is not donors[0] and (folded or not _is_parameter(node)):
                donors.append(node)
        history: object = None
        for node in donors:
            history = (history, node.name, node._merged)
        for node in heirs:
            node._merged = history if node._merged is None else (node._merged, history)
        if self.graph._witness is not None:
            self.graph._witness.inherited(heirs, donors)

    def _merge(self, node: Node, twin: Node) -> None:
        if self.graph._witness is not None:
            self.graph._witness.merging(node, twin)
        if twin.name != node.name or twin._merged is not node._merged:
            twin._merged = (twin._merged, node.name, node._merged)
        for old in node.results:
            self._redirect(old, twin.results[old.index], old._uses)
        self._sweep([node])
        self.graph._touch()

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

    def _notify(self, node: Node) -> None:
        """Wake the nodes that sleep on `node`."""
        watchers, node._watchers = node._watchers, None
        for watcher in watchers or ():
            self.wake(watcher)


def check_acyclic(replacements: Mapping[Value, Value], scratch: list[Node]) -> None:
    """Refuse replacements that are built on the users of what they replace."""
    if all(_built_above(old, new, replacements) for old, new in replacements.items()):
        return
    built_on = [*replacements.values(), *(v for node in scratch for v in node._operands)]

    def operands(node: Node) -> list[Value]:
        return [replacements.get(v, v) for v in node._operands] if node.graph else node._operands

    upstream([value.node for value in built_on], operands=operands)


def _built_above(old: Value, new: Value, replaced: Container[Value]) -> bool:
    """Whether a short search shows that `new` needs only what lies above `old`, or stands apart.

    If that holds for every replacement there is no cycle, and no need to search the whole graph.
    """
    above = [old.node]
    for node in itertools.islice(above, _NEARBY):
        above += [value.node for value in node._operands[:_NEARBY]]
    seen, stack = set(above), [new.node]
    limit = len(seen) + 4 * _NEARBY
    while stack and len(seen) + len(stack) < limit:
        node = stack.pop()
        if node not in seen:
            seen.add(node)
            if node.graph is not None and any(value in replaced for value in node._operands):
                return False
            stack += [value.node for value in node._operands]
    return not stack


def _is_parameter(node: Node) -> bool:
    """Whether `node` is a constant, an absent operand, or a tensor of known sizes."""
    return type(node.op) in (Const, Absent) or node.results[0].facts._traced
