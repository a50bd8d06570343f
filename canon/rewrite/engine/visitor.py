"""What happens when a node leaves the worklist: it is folded, rewritten, or put to sleep."""

from __future__ import annotations

from collections.abc import Sequence
from time import perf_counter
from typing import TYPE_CHECKING

from ...errors import CanonError, RuleError
from ...ir import Const, Input, Node, Value
from ...ir.editor import Editor, own_operands
from ...ir.equality import is_copy
from ..pattern.outcome import Wait
from ..pattern.rule import Replacement
from .folding import Rebuilder, evaluated
from .observer import Rewrite
from .pipeline import FOLD, REBUILD, Phase

if TYPE_CHECKING:
    from .manager import Run


class LimitReached(Exception):
    """The run has made as many rewrites as it may."""


class Visitor:
    """Applies one phase's rules to the nodes of one graph."""

    def __init__(self, run: Run, phase: Phase, editor: Editor) -> None:
        self._run, self._editor, self._candidates = run, editor, phase._index.candidates
        self._rebuilder = Rebuilder(editor.graph) if run.folding else None
        self._operands = self._rebuilder.operands if self._rebuilder else own_operands
        self.read: list[Node] = []

    def visit(self, node: Node) -> str | None:
        """Apply the first rule that changes `node`, and return its name."""
        operands, first = node._operands, node.results[0]
        if not operands and type(node.op) is Input:
            return None
        if self._rebuilder:
            if first.facts._traced and len(node.results) == 1:
                if self._fold(node, [self._rebuilder.form(first)]):
                    return FOLD if first.facts._known else REBUILD
            elif (not operands or type(operands[0].node.op) is Const) and self._fold(
                node, evaluated(node)
            ):
                return FOLD
        candidates = self._candidates(node)
        if not candidates:
            return None
        read, counts = self.read, self._run.statistics
        read.clear()
        for rule, matcher in candidates:
            statistics = counts[rule.name]
            statistics.tries += 1
            start = perf_counter()
            outcome = rule._attempt(node, matcher, read)
            statistics.seconds += perf_counter() - start
            if type(outcome) is Replacement:
                if values := self._settled(node, outcome.values):
                    self._commit(rule.name, node, values, outcome.matched)
                    return rule.name
            elif type(outcome) is Wait:
                statistics.deferrals += 1
        # A change to the node's own operands wakes it anyway; these are the nodes beyond them.
        for watched in read:
            if watched._watchers is None:
                watched._watchers = {}
            watched._watchers[node] = None
        return None

    def _fold(self, node: Node, values: Sequence[Value] | None) -> bool:
        if values is None or is_copy(values, node, commuted=True):
            return False
        self._commit(FOLD if values[0].constant else REBUILD, node, values, ())
        return True

    def _settled(self, node: Node, values: Sequence[Value]) -> Sequence[Value] | None:
        """A rule's replacement with its sizes rebuilt, or None if that changes nothing."""
        first = values[0]
        if is_copy(values, node, commuted=True):
            return None if is_copy(values, node) else values
        if self._rebuilder and first.facts._traced and len(values) == 1:
            # So no rule can fight with rebuilding, which would only undo its work.
            values = [self._rebuilder.form(first)]
            return None if is_copy(values, node, commuted=True) else values
        return values

    def _commit(
        self, name: str, node: Node, values: Sequence[Value], matched: Sequence[Node]
    ) -> None:
        run, graph = self._run, self._editor.graph
        if run.rewrites == run.limit:
            raise LimitReached
        for observer in run.observers:
            observer.before_rewrite(Rewrite(run.rewrites + 1, name, graph, node, matched, values))
        try:
            values = self._editor.rewrite(node, values, matched, self._operands)
        except CanonError as error:
            raise RuleError(f"rule {name} at {node}: {error}") from None
        for observer in run.observers:
            observer.after_rewrite(Rewrite(run.rewrites + 1, name, graph, node, matched, values))
        run.rewrites += 1
        run.statistics[name].firings += 1
