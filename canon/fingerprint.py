"""Hashes of graphs, and where two graphs part."""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np

from .ir import Const, Facts, Graph, Input, Node, Op, Output, Tensor, Value
from .ir.attributes import identity
from .symbolic import Dim


def fingerprint(graph: Graph) -> str:
    """A SHA-256 of the structure, attributes and weights, and of the inputs and outputs by name.

    The names and order of other nodes, the names of sizes, and the order of commutative operands
    do not count. Canonicalize first to compare what two graphs compute.
    """
    return _Digests(graph).whole


def _hash(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


class _Digests:
    """A hash for each node of all that it depends on. A nested graph's ends go by position."""

    def __init__(self, graph: Graph, nested: bool = False) -> None:
        self.nodes: dict[Node, str] = {}
        self._ops: dict[Op, object] = {}
        self._sizes: dict[Dim, str] = {}
        inputs = list(enumerate(graph.inputs.values())) if nested else sorted(graph.inputs.items())
        self.inputs: dict[Any, object] = {name: self._attribute(v.facts) for name, v in inputs}
        for optional in graph._defaults.keys() & self.inputs.keys():
            self.inputs[optional] = self.inputs[optional], graph._defaults[optional].digest
        for name, value in inputs:
            self.nodes[value.node] = _hash(name, self.inputs[name])
        impure = 0
        for node in graph.ordered():
            if not isinstance(node.op, Input | Output):
                operands = list(map(self.of, node._operands))
                # Two random ops are different values, however alike they look.
                impure += not node.op.pure
                self.nodes[node] = _hash(
                    self.op(node.op),
                    sorted(operands) if node.op.commutative else operands,
                    node.op.pure or impure,
                )
        outputs = [(nested or name, self.of(value)) for name, value in graph.outputs.items()]
        self.whole = _hash(self.inputs, outputs)

    def of(self, value: Value) -> tuple[str, int]:
        return self.nodes[value.node], value.index

    def op(self, op: Op) -> object:
        if op not in self._ops:
            self._ops[op] = (op.name, self._attribute(tuple(op.attributes.items())))
        return self._ops[op]

    def _attribute(self, value: Any) -> object:
        if isinstance(value, tuple):
            return tuple(map(self._attribute, value))
        if isinstance(value, Tensor):
            return value.digest
        if isinstance(value, Graph):
            return _Digests(value, nested=True).whole
        if isinstance(value, Facts):
            sizes = value.shape and [
                size
                if isinstance(size, int)
                else self._sizes.setdefault(size, f"s{len(self._sizes)}")
                for size in value.shape
            ]
            return str(value.dtype), sizes
        return value.name if isinstance(value, np.dtype) else identity(value)


def difference(a: Graph, b: Graph) -> list[str]:
    """Nothing if the graphs have one fingerprint; else what differs, and how it is in each."""
    left, right = _Digests(a), _Digests(b)
    if left.whole == right.whole:
        return []
    if left.inputs != right.inputs:
        ends = [", ".join(f"{n}: {v.facts}" for n, v in sorted(g.inputs.items())) for g in (a, b)]
        return ["the inputs differ", *ends]
    if len(a.outputs) == len(b.outputs):
        for (name, x), y in zip(a.outputs.items(), b.outputs.values(), strict=True):
            if left.of(x) != right.of(y):
                where, *sides = _descend(x, y, left, right)
                return [f"output {name!r} differs{where}", *sides]
    return ["the outputs' names differ", ", ".join(a.outputs), ", ".join(b.outputs)]


def _descend(x: Value, y: Value, left: _Digests, right: _Digests) -> list[str]:
    """Follow two unequal values up to the earliest pair of nodes that differ."""
    where = ""
    while type(x.op) is type(y.op) and len(x.operands) == len(y.operands):
        orders = [y.operands, y.operands[::-1]] if y.op.commutative else [y.operands]
        unequal = min(
            (
                [
                    (p, q)
                    for p, q in zip(x.operands, order, strict=True)
                    if left.of(p) != right.of(q)
                ]
                for order in orders
            ),
            key=len,
        )
        if not unequal:
            break
        where = f", first at an operand of {x.node}"
        x, y = unequal[0]
    if x.op.regions and len(x.op.regions) == len(y.op.regions):
        for inner in zip(x.op.regions, y.op.regions, strict=True):
            if found := difference(*inner):
                return [f", within {x.node}, where {found[0]}", *found[1:]]
    sides = [f"{v.node.name or ''!r} = {v.op} -> {v.facts}".removeprefix("'' = ") for v in (x, y)]
    if isinstance(x.op, Const) and isinstance(y.op, Const) and x.array.shape == y.array.shape:
        for index in np.argwhere(x.array != y.array)[:1].tolist() if x.rank else ():
            sides = [
                f"{s}, with {v.array[*index]} at {index}"
                for s, v in zip(sides, (x, y), strict=True)
            ]
    return [where, *sides]
