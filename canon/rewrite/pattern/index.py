"""Finds the few rules that could match a node, at the cost of one lookup."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir import Node, Op
from .matcher import Matcher, Outline
from .rule import Rule

Candidate = tuple[Rule, Matcher]
_WIDE = 6
"""A node with more operands than this is looked up by its own op alone."""
_REMEMBERED = 1 << 14


class RuleIndex:
    """Rules by a node's op and its operands' ops, filled in as they are met.

    So a rule costs nothing where an inner op, an attribute or a literal rules it out.
    """

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._by_root: dict[type[Op], list[Candidate]] = {}
        self._by_kinds: dict[tuple[type[Op], ...], list[Candidate]] = {}
        self._by_ops: dict[tuple[Outline, ...], list[Candidate]] = {}

    def candidates(self, node: Node) -> list[Candidate]:
        """The rules that could match `node`, in their order.

        Three caches narrow them in turn: by the class of its op, by the classes of its operands'
        ops too, and by those ops themselves, with their attributes and scalar constants.
        """
        rooted = self._by_root.get(type(node.op))
        if rooted is None:
            rooted = self._by_root[type(node.op)] = self._rooted(type(node.op))
        if not rooted or len(node._operands) > _WIDE:
            return rooted
        key: tuple[Outline, ...] = (node.op._outline,)
        for operand in node._operands:
            key += (operand.node.op._outline,)
        found = self._by_ops.get(key)
        if found is None:
            if len(self._by_ops) > _REMEMBERED:
                self._by_ops.clear()
            kinds = (type(node.op), *[type(operand.node.op) for operand in node._operands])
            if kinds not in self._by_kinds:
                self._by_kinds[kinds] = _admitted(rooted, kinds)
            found = self._by_ops[key] = _admitted(self._by_kinds[kinds], key)
        return found

    def _rooted(self, kind: type[Op]) -> list[Candidate]:
        rules = [rule for rule in self._rules if issubclass(kind, rule._roots)]
        return [(rule, m) for rule in rules for m in rule._matchers if m.admits(kind, None)]


def _admitted(candidates: list[Candidate], ops: Sequence[Outline]) -> list[Candidate]:
    return [(rule, matcher) for rule, matcher in candidates if matcher.admits(ops[0], ops[1:])]
