"""Matching a pattern with several roots.

A match is anchored at one root, and climbs to the others through the users of what they share. Each
root can be the anchor, so the match is found whichever of its nodes was the last to change.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from ...errors import RuleError
from ...ir import Node, Value
from .matcher import Compiler, Matcher, Matches, Outline, as_tuple
from .terms import Apply, Constrained, Named, Pattern, Result, Together, Variable, unwrap


class Matched(tuple[Node, ...]):
    """The nodes of a match other than its anchor. `roots` has all its roots, in their order."""

    roots: tuple[Node, ...]


def matcher_for(pattern: Pattern, names: Sequence[str], defaults: Mapping[str, Any]) -> Matcher:
    return (_SeveralRoots if type(pattern) is Together else Matcher)(pattern, names, defaults)


class _SeveralRoots(Matcher):
    def __init__(self, pattern: Pattern, names: Sequence[str], defaults: Mapping[str, Any]) -> None:
        assert isinstance(pattern, Together)
        super().__init__(pattern.operands[0], names, defaults)
        self.pattern = pattern
        self._each = [Matcher(root, names, defaults) for root in pattern.operands]
        self.kinds = tuple(kind for each in self._each for kind in each.kinds)

    def admits(self, root: Outline, operands: Sequence[Outline] | None) -> bool:
        return any(each.admits(root, operands) for each in self._each)

    @cached_property
    def matches(self) -> Matches:
        anchored = [
            (each.kinds, _Climber(k).compile(self.pattern, self._names, self._defaults))
            for k, each in enumerate(self._each)
        ]

        def matches(value: Value, read: list[Node], misses: Any) -> Iterator[Any]:
            for kinds, from_anchor in anchored:
                if isinstance(value.node.op, kinds):
                    yield from from_anchor(value, read, misses)

        return matches


class _Climber(Compiler):
    """Compiles a `together` for the case that v0 is its root number `anchor`."""

    def __init__(self, anchor: int) -> None:
        super().__init__()
        self._anchor = anchor
        self._roots: dict[int, str] = {}
        self._values: dict[str, str] = {}
        """The variables that stand for one value each, and not for an attribute or a star."""

    def _visit(self, pattern: Pattern, v: str, index: int = 0) -> None:
        if isinstance(pattern, Together):
            return self._visit_roots(pattern)
        super()._visit(pattern, v, index)
        if isinstance(pattern, Variable | Named):
            self._values.setdefault(_name(pattern), v)

    def _visit_roots(self, pattern: Together) -> None:
        self._roots[self._anchor] = "v0"
        self._visit(pattern.operands[self._anchor], "v0")
        while left := [k for k in range(len(pattern.operands)) if k not in self._roots]:
            ways = [(k, way) for k in left if (way := self._way_down(pattern.operands[k]))]
            if not ways:
                raise RuleError(f"{pattern.operands[left[0]]} shares no value with the other roots")
            k, (shared, local, depth) = ways[0]
            self._climb(k, pattern.operands[k], shared, local, depth)
        self._variables |= {"root": self._roots[0], "op": f"{self._roots[0]}.node.op"}

    def _climb(self, k: int, root: Pattern, shared: Pattern, local: str, depth: int) -> None:
        found, v = self._fresh(), self._fresh()
        taken = as_tuple([f"{other}.node" for other in self._roots.values()])
        self._emit(f"{found} = {self._object(_above)}({local}.node, {depth}, {taken}, read)")
        self._check(found, lambda: f"{shared} has no further user that could lead to {root}")
        self._emit(f"for {v} in {found}:")
        self._depth += 1
        self._roots[k] = v
        self._visit(root, v)

    def _way_down(self, root: Pattern) -> tuple[Pattern, str, int] | None:
        """The nearest part of `root` that is matched already, its local, and its depth in ops."""
        parts = [(root, 0)]
        for part, depth in parts:  # Breadth first: the list grows meanwhile.
            if isinstance(part, Variable | Named) and _name(part) in self._values:
                return part, self._values[_name(part)], depth
            if isinstance(part, Named | Constrained | Result):
                parts.append((part.inner, depth))
            elif isinstance(part, Apply):
                if part in self._nodes:
                    return part, self._nodes[part], depth
                parts += [(operand, depth + 1) for operand in part.operands]
        return None

    def _matched(self, inner: Sequence[str]) -> str:
        roots = [f"{v}.node" for _, v in sorted(self._roots.items())]
        return f"{self._object(_with_roots)}({as_tuple(inner)}, {as_tuple(roots)})"


def check_roots(pattern: Together) -> None:
    """Raise a RuleError unless each root is an op, and they hang together."""
    for root in pattern.operands:
        if not isinstance(unwrap(root), Apply) or isinstance(root, Result):
            raise RuleError(f"each root must be a whole op, and {root} is not")
    _Climber(0).compile(pattern, (), {})


def _name(pattern: Variable | Named) -> str:
    return pattern.name if isinstance(pattern, Variable) else pattern.variable.name


def _above(node: Node, depth: int, taken: Sequence[Node], read: list[Node]) -> list[Value]:
    """The first result of each node that is `depth` uses above `node`, but for those `taken`."""
    level = [node]
    for _ in range(depth):
        read += level
        level = list({user: None for each in level for y in each.results for user, _ in y._uses})
    return [each.results[0] for each in level if each.results and each not in taken]


def _with_roots(inner: Sequence[Node], roots: tuple[Node, ...]) -> Matched:
    matched = Matched(inner)
    matched.roots = roots
    return matched
