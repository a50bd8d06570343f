"""Cuts a rewrite's surroundings out of a model, as a small graph on which the fault shows."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence

import attrs

from ..errors import CanonError
from ..ir import Const, Facts, Graph, Node, Value, const, placeholder
from ..ir.graph import map_regions
from ..rewrite import GraphPass, Rule, canonicalize
from ..symbolic import Dim, Symbol
from .feeds import generate
from .trial import compare

_DEEPEST, _MOST_NODES, _SMALL_CONSTANT = 4, 60, 64


@attrs.frozen(eq=False)
class Site:
    """A node that `rule` replaced, and ever larger graphs round it."""

    rule: str
    node: Node | None
    fragments: Sequence[Graph]


@attrs.frozen
class Reproducer:
    """A graph, what the rule alone makes of it, and whether their results were seen to differ."""

    before: Graph
    after: Graph
    differs: bool


def reproduce(site: Site, rules: Sequence[Rule | GraphPass]) -> Reproducer | None:
    """The smallest fragment on which `rules` go wrong, or else the smallest that they change."""
    changed = None
    for before in site.fragments:
        after = before.copy()
        with contextlib.suppress(CanonError):
            statistics = canonicalize(after, rules).statistics.get(site.rule)
            if statistics and statistics.firings:
                changed = changed or Reproducer(before, after, False)
                if compare(generate(before, after), after)[0].differs:
                    return Reproducer(before, after, True)
    return changed


def fragments(
    root: Node,
    matched: Sequence[Node],
    observed: Mapping[Value, Facts],
    former: Mapping[Node, Sequence[Value]] | None = None,
    others: Sequence[Node] = (),
) -> list[Graph]:
    """Graphs that compute `root` and the `others`: from the match alone, then from further back.

    Weights become inputs at first, to keep the text short. `former` has the nodes' operands, if
    the graph has been edited since.
    """
    graphs, inside = [], dict.fromkeys([root, *matched])
    for _ in range(_DEEPEST):
        for weights in (False, True):
            with contextlib.suppress(CanonError):
                cut = _Cut(inside, observed, former or {}, weights)
                graph = cut.graph([root, *others])
                graphs += [graph] if cut.has_weights or not weights else []
        behind = [v.node for n in inside for v in (former or {}).get(n, n.operands)]
        more = {node: None for node in behind if node._operands and node not in inside}
        inside |= more
        if not more or len(inside) > _MOST_NODES:
            break
    return graphs


@attrs.define
class _Cut:
    inside: Mapping[Node, None]
    observed: Mapping[Value, Facts]
    former: Mapping[Node, Sequence[Value]]
    weights: bool
    has_weights: bool = False
    _copies: dict[Value, Value] = attrs.field(factory=dict)
    _inputs: list[Value] = attrs.field(factory=list)
    _sizes: dict[Dim, str] = attrs.field(factory=dict)

    def graph(self, roots: Sequence[Node]) -> Graph:
        results = [self._copy(result) for root in roots for result in root.results]
        names = [f"y{k}" for k in range(len(results))] if results[1:] else ["y"]
        return Graph(self._inputs, dict(zip(names, results, strict=True)))

    def _copy(self, value: Value) -> Value:
        # This recursion is bounded by the size of a fragment.
        node = value.node
        if value in self._copies:
            pass
        elif node in self.inside and node._operands:
            operands = [self._copy(operand) for operand in self.former.get(node, node.operands)]
            op = map_regions(node.op, Graph.copy) if node.op.regions else node.op
            twin = Node(op, operands, node.name)
            self._copies.update(zip(node.results, twin.results, strict=True))
        else:
            self._copies[value] = self._leaf(value)
        return self._copies[value]

    def _leaf(self, value: Value) -> Value:
        if value.constant:
            large = value.array.size > _SMALL_CONSTANT and value.splat is None
            self.has_weights |= large
            if self.weights or not large:
                is_node = isinstance(value.op, Const)
                return Node(value.op).results[0] if is_node else const(value.array)
        facts = self.observed.get(value, value.facts)
        shape = None if facts.shape is None else [self._size(size) for size in facts.shape]
        self._inputs.append(placeholder(f"x{len(self._inputs)}", facts.dtype, shape))
        return self._inputs[-1]

    def _size(self, size: Dim) -> int | str:
        if isinstance(size, int):
            return size
        named = isinstance(size.atom, Symbol) and size.atom.name.isidentifier()
        return self._sizes.setdefault(size, str(size) if named else f"n{len(self._sizes)}")
