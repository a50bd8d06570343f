"""Finds the few rules that could match a node, at the cost of one lookup."""

from __future__ import annotations

from collections.abc import Sequence

from ..ir import Node, Op
from .matcher import Matcher
from .rule import Rule

Candidate = tuple[Rule, Matcher]
_WIDE = 6


class RuleIndex:
    """Rules by the kinds of a node's op and of its operands' ops, filled in as they are met."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = rules
        self._by_root: dict[type[Op], list[Candidate]] = {}
        self._by_operands: dict[tuple[type[Op], ...], list[Candidate]] = {}

    def candidates(self, node: Node) -> list[Candidate]:
        kind = type(node.op)
        rooted: list[Candidate] | None = self._by_root.get(kind)
        if rooted is None:
            rules = [rule for rule in self._rules if issubclass(kind, rule._roots)]
            every = [(rule, matcher) for rule in rules for matcher in rule._matchers]
            rooted = self._by_root[kind] = [c for c in every if c[1].admits(kind, None)]
        operands = node._operands
        if not rooted or len(operands) > _WIDE:
            return rooted
        key: tuple[type[Op], ...] = (kind,)
        for operand in operands:
            key += (type(operand.node.op),)
        found = self._by_operands.get(key)
        if found is None:
            found = self._by_operands[key] = [c for c in rooted if c[1].admits(kind, key[1:])]
        return found
