"""What happens when a node leaves the worklist: it is folded, rewritten, or put to sleep."""

from __future__ import annotations

from collections.abc import Sequence
from time import perf_counter
from typing import TYPE_CHECKING

import attrs

from ...errors import CanonError, RuleError
from ...ir import Const, Input, Node, Value
from ...ir.editor import Editor, own_operands
from ...ir.equality import is_copy
from ..pattern.index import Candidate
from ..pattern.outcome import Wait
from ..pattern.rule import Replacement, Rule
from .folding import Rebuilder, evaluated
from .observer import Rewrite
from .pipeline import FOLD, REBUILD, Phase

if TYPE_CHECKING:
    from .manager import Run

_NEARBY = 12
"""How many nodes upstream of its root, constants aside, a rule looks for one to yield to."""
_FOLDED = Replacement((), ())


class LimitReached(Exception):
    """The run has made as many rewrites as it may."""


class Visitor:
    """Applies one phase's rules to the nodes of one graph."""

    def __init__(self, run: Run, phase: Phase, editor: Editor) -> None:
        self._run, self._editor, self._candidates = run, editor, phase._index.candidates
        self._preferred = phase._preferred
        self._rebuilder = Rebuilder(editor.graph) if run.folding else None
        self._operands = self._rebuilder.operands if self._rebuilder else own_operands
        self.read: list[Node] = []

    def visit(self, node: Node) -> str | None:
        """Fold `node`, or else apply the first rule that changes it, and name the rewrite.

        If nothing fires, the node sleeps until one of the nodes that the rules read changes.
        """
        kind = type(node.op)
        if kind is Input:
            return None
        if self._rebuilder and kind is not Const:
            folded: Sequence[Value] | None = None
            if node.results[0].facts._traced and len(node.results) == 1:
                folded = [self._rebuilder.form(node.results[0])]
            elif not node._operands or type(node._operands[0].node.op) is Const:
                folded = evaluated(node)
            if folded is not None and not is_copy(folded, node, commuted=True):
                name = FOLD if folded[0].constant else REBUILD
                self._commit(name, node, folded, _FOLDED)
                return name
        candidates = self._candidates(node)
        if not candidates:
            return None
        read, counts = self.read, self._run.statistics
        read.clear()
        for rule, matcher in candidates:
            # Most often it yields at an operand. To ask there first saves building in vain.
            if rule.yields_to and self._yields_upstream(rule, node, _queued_operands(node)):
                return None
            statistics = counts[rule.name]
            statistics.tries += 1
            start = perf_counter()
            outcome = rule._attempt(node, matcher, read)
            statistics.seconds += perf_counter() - start
            if type(outcome) is Wait:
                statistics.deferrals += 1
            elif type(outcome) is Replacement and (values := self._change(node, outcome)):
                if rule.yields_to:
                    if self._yields_upstream(rule, node, _queued_before(node, outcome.matched)):
                        return None
                    later = candidates[candidates.index((rule, matcher)) + 1 :]
                    if self._yields_at(rule, node, node, later):
                        continue
                self._commit(rule.name, node, values, outcome)
                return rule.name
        # A change to the node's own operands wakes it anyway; these are the nodes beyond them.
        for watched in read:
            if watched._watchers is None:
                watched._watchers = {}
            watched._watchers[node] = None
        return None

    def _change(self, node: Node, found: Replacement) -> Sequence[Value] | None:
        """A rule's replacement with its sizes rebuilt, or None if that changes nothing."""
        values = found.values
        if found.others:
            return values
        if is_copy(values, node, commuted=True):
            return None if is_copy(values, node) else values
        return self._rebuilder.replacement(node, values) if self._rebuilder else values

    def _yields_upstream(self, rule: Rule, root: Node, queued: Sequence[Node]) -> bool:
        """Whether `rule` yields at a `queued` node. If so, that is visited next, then `root`."""
        for place in queued:
            if self._yields_at(rule, root, place, self._candidates(place)):
                self._editor.visit_next(place, root)
                return True
        return False

    def _yields_at(self, rule: Rule, root: Node, place: Node, untried: Sequence[Candidate]) -> bool:
        """Whether one of the `untried` rules would fire at `place`, and `rule` yields to it.

        Only rules that have yet to be tried count: at the root, the later ones; upstream, those at
        a node that is still in the worklist. So rules that yield to each other cannot deadlock.
        """
        preferred = self._preferred[rule]
        for other, matcher in untried:
            if other in preferred and not (other is rule and place is root):
                outcome = other._attempt(place, matcher, self.read)
                if type(outcome) is Replacement and self._change(place, outcome):
                    for observer in self._run.observers:
                        observer._yielded(rule.name, root, other.name, place)
                    return True
        return False

    def _commit(self, name: str, node: Node, values: Sequence[Value], found: Replacement) -> None:
        """Replace `node` with `values`, and any other roots as `found` says."""
        run, graph, matched = self._run, self._editor.graph, found.matched
        if run.rewrites == run.limit:
            raise LimitReached
        if run.observers:
            others = tuple(found.others or ())
            rewrite = Rewrite(run.rewrites + 1, name, graph, node, matched, values, others)
        for observer in run.observers:
            if found.loss is not None:
                observer._lossy(rewrite, found.loss)
            observer.before_rewrite(rewrite)
        try:
            if found.others:
                self._editor.rewrite_several({node: values, **found.others}, matched)
            else:
                values = self._editor.rewrite(node, values, matched, self._operands)
        except CanonError as error:
            raise RuleError(f"rule {name} at {node}: {error}") from None
        for observer in run.observers:
            observer.after_rewrite(attrs.evolve(rewrite, values=values))
        run.rewrites += 1
        run.statistics[name].firings += 1


def _queued_operands(root: Node) -> list[Node]:
    return [x.node for x in root._operands[:_NEARBY] if x.node._queued and x.node._operands]


def _queued_before(root: Node, matched: Sequence[Node]) -> list[Node]:
    """The nodes in the worklist among `matched` and the nearest others that `root` depends on."""
    nearest = [root]
    for node in nearest:  # Breadth first: the list grows meanwhile.
        for operand in node._operands[:_NEARBY]:
            if operand.node._operands and operand.node not in nearest:
                nearest.append(operand.node)
        if len(nearest) > _NEARBY:
            break
    return [node for node in (*matched, *nearest[1 : _NEARBY + 1]) if node._queued]
