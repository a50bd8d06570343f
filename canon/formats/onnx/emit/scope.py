"""The registries of emitters, and the scope in which they run.

Every node is emitted, operands first. A selection may look past its operands and emit one
instruction for several nodes; what it leaves unread is dropped when the program is pruned.
"""

from __future__ import annotations

import importlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ....errors import CanonError
from ....ir import (
    Absent,
    Const,
    DType,
    Facts,
    Graph,
    Input,
    Node,
    Op,
    Output,
    Tensor,
    Value,
    all_nodes,
)
from ....ops import Layer
from ....ops._call import Call
from ....rewrite.pattern.matcher import Matcher
from ....symbolic import Dim, nonnegative
from ..own_ops import is_own
from ..program import Block, Wire
from .builder import Builder

F = TypeVar("F", bound=Callable[..., Any])
_EMITTERS: dict[type[Op], Callable[..., Any]] = {}
Selection = tuple[Matcher, Callable[..., Any]]
SELECTIONS: dict[type[Op], list[Selection]] = {}
_ENDS = (Input, Output, Const, Absent)
# A larger constant that is one element in memory is that in the file, too.
_LARGEST_FILL = 1 << 16


def emits(*kinds: type[Op]) -> Callable[[F], F]:
    """Register `function(s, op, *operands)`, which gives a wire for each result of the op.

    In the place of a wire it may give a value, built from other canonical ops.
    """

    def register(function: F) -> F:
        _EMITTERS.update(dict.fromkeys(kinds, function))
        return function

    return register


def _emitters(op: Op) -> dict[type[Op], Callable[..., Any]]:
    """The registry, with the emitter of `op` if it has one. Those of layers are imported late."""
    if isinstance(op, Layer):
        importlib.import_module(f"{__package__}.layers")
    return _EMITTERS


def selects(*patterns: Any, first: bool = False) -> Callable[[F], F]:
    """Register `function(s, ...)`, which gives a wire for a match of any pattern, or None.

    Its other parameters are variables of the patterns (None where one is absent), `op` or `root`.
    Selections are tried in the order of their definitions, before the op's emitter. One that is
    imported late can ask to be `first`.
    """

    def register(function: F) -> F:
        names = function.__code__.co_varnames[1 : function.__code__.co_argcount]
        for pattern in patterns:
            matcher = Matcher(pattern, names, dict.fromkeys(names))
            for kind in matcher.root.kinds:
                known = SELECTIONS.setdefault(kind, [])
                known.insert(0 if first else len(known), (matcher, function))
        return function

    return register


class Scope(Builder):
    """A block into which canonical graphs are emitted.

    A subgraph is a nested scope, passed as an attribute:

        body = s.nested()
        step = body.input(Facts(INT64, ()))
        for wire in body.inline(graph, [step, s.wire(captured)]):
            body.output(wire)
        s.emit_many("Loop", operands, dtypes, body=body)
    """

    def __init__(self, opset: int, parent: Scope | None = None) -> None:
        super().__init__(opset, parent)
        self.parent = parent
        self.node: Node | None = parent.node if parent else None
        self.wires: dict[Value, Wire] = {}
        self._positive: set[object] = set()
        self.domains: dict[str, int] = parent.domains if parent else {}
        """The opset of each other domain that a carried node is in."""
        self.imported: dict[str, int] = parent.imported if parent else {}
        """The opsets of the ONNX file that the graph came from, if it did."""
        self.functions: dict[object, Block] = parent.functions if parent else {}
        """The body for each op of a user's, by the op and its operands' facts."""
        self.plans: dict[object, Any] = {}
        """What selections have worked out, where several nodes need the same."""
        self.ahead: dict[Value, Wire] = {}
        """The wires that a selection has made for nodes whose turn is still to come."""
        self._admitted: dict[object, list[Selection]] = parent._admitted if parent else {}

    @property
    def root(self) -> Value:
        """The first result of the node that is being emitted."""
        assert self.node is not None
        return self.node.results[0]

    def filled(self, x: Value, axes: Iterable[int]) -> bool:
        """Whether `x` is sure to have an element along each of `axes`."""
        return all(self.is_positive(x.shape[k]) for k in axes)

    def assume_positive(self, sizes: Iterable[Dim]) -> None:
        """Take it that `sizes` are not 0, since this block or its source would refuse that."""
        for size in sizes:
            self._positive.add(size)
            if not isinstance(size, int) and len(size.terms) == 1:  # Nor is any of its factors.
                self._positive.update(size.terms[0][0])

    def is_positive(self, size: Dim) -> bool:
        """Whether the size of some tensor, which cannot be negative, is sure not to be 0."""
        if isinstance(size, int):
            return size > 0
        if size in self._positive or nonnegative(size - 1):
            return True
        sums = len(size.terms) == 1 or all(
            factor > 0 and all(atom._low >= 0 for atom in atoms) for atoms, factor in size.terms
        )
        return sums and any(self._positive.issuperset(atoms) for atoms, _ in size.terms)

    def nested(self) -> Scope:
        """A new block, which can read this one's wires and values."""
        return Scope(self.opset, self)

    def inline(self, graph: Graph, inputs: Sequence[Wire]) -> list[Wire]:
        """Emit `graph` with its inputs bound to `inputs`, and give its outputs."""
        owner = self.source
        self.wires.update(zip(graph.inputs.values(), inputs, strict=True))
        for node in graph.ordered():
            if type(node.op) not in _ENDS:
                self.source = node
                self._emit(node)
        self.source = owner
        return [self.wire(value) for value in graph.outputs.values()]

    def facts(self, graph: Graph) -> dict[Wire, Facts]:
        """The facts of the wires that were made for `graph`. A region's sizes have other names."""
        return {
            wire: value.facts
            for value, wire in self.wires.items()
            if value.node.graph is graph or (wire.source and wire.source.graph is graph)
            if value.node.graph in (graph, None)
        }

    def wire(self, operand: Any, dtype: DType | None = None) -> Wire:
        """An operand may also be a value, even a scratch one, which is emitted then."""
        if type(operand) is not Value:
            return super().wire(operand, dtype)
        if operand not in self.wires:
            node = operand.node
            if isinstance(node.op, Const):
                self.wires[operand] = self._weight(node.op.value, node)
            elif node.graph is not None and self.parent is not None:
                return self.parent.wire(operand)
            else:
                self._emit(node)
        return self.wires[operand]

    def _weight(self, tensor: Tensor, node: Node) -> Wire:
        array = tensor.array
        if array.size > _LARGEST_FILL and not any(array.strides):
            return self.Expand(array.flat[0], array.shape)
        return self.constant(tensor, source=node)

    def _emit(self, node: Node) -> None:
        outer, self.node = self.node, node
        made = self._instructions(node)
        made = [made] if isinstance(made, Wire | Value) else made
        self.wires.update(zip(node.results, map(self.wire, made), strict=True))
        self.node = outer

    def _instructions(self, node: Node) -> Any:
        if self.ahead and node.results and node.results[0] in self.ahead:
            return self.ahead.pop(node.results[0])
        if node.op._portable:
            from .carried import carried  # It imports onnx, as only such a graph has done.

            return carried(self, node)
        if node.op.dialect and type(node.op) not in _EMITTERS:
            from .own import own  # It builds on this module.

            return own(self, node)
        if all(result.facts.static and 0 in result.shape for result in node.results):
            return [np.empty(result.facts.dims, result.dtype) for result in node.results]
        if all(result.constant for result in node.results):
            return [result.array for result in node.results]
        for matcher, selection in self._selections(node):
            for arguments, _ in matcher.matches(node.results[0], [], None):
                if (made := selection(self, *arguments)) is not None:
                    return made
        return _emitters(node.op)[type(node.op)](self, node.op, *node.operands)

    def _selections(self, node: Node) -> Sequence[Selection]:
        """The selections that could match `node`, going by the classes of ops alone."""
        kind, operands = type(node.op), [type(x.node.op) for x in node._operands]
        key = (kind, *operands)
        if key not in self._admitted:
            found = SELECTIONS.get(kind, ())
            self._admitted[key] = [each for each in found if each[0].admits(kind, operands)]
        return self._admitted[key]


def require_emitters(graph: Graph, path: Path) -> None:
    """Raise a CanonError unless every node of `graph` can be written."""
    if fault := unwritable(all_nodes(graph)):
        raise CanonError(
            f"cannot write {path}: the graph is not canonical: {fault}; "
            "canonicalize it, and the report says what is left and why"
        )


def unwritable(nodes: Iterable[Node]) -> str:
    """What is wrong, unless each node is carried, or has its facts and is canonical or a user's."""
    nodes = [n for n in nodes if not n.op._portable and type(n.op) not in _ENDS]
    foreign = [
        n for n in nodes if type(n.op) not in _emitters(n.op) and not _has_own_form(type(n.op))
    ]
    pending = [n for n in nodes if any(result.pending for result in n.results)]
    if foreign:
        counts = Counter(node.kind for node in foreign)
        listed = ", ".join(f"{count} {kind}" for kind, count in counts.most_common(5))
        return f"it holds {listed}{', ...' * (len(counts) > 5)}, first {foreign[0]}"
    return f"{pending[0]} waits for the rank or a size of an operand" if pending else ""


def _has_own_form(kind: type[Op]) -> bool:
    """An op that infers nothing is a source op, which must be lowered."""
    return kind is Call or (is_own(kind) and kind.infer is not Op.infer)
