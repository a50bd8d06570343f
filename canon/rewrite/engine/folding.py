"""Folding, which every run of the manager includes.

A value whose elements are all known becomes a constant. One whose elements are all known as
symbolic sizes is computed afresh from their symbols: however a model spelled a size, it is then
computed once, from its first source.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

from ...errors import CanonError
from ...ir import (
    Absent,
    Array,
    CanonicalOp,
    Const,
    DType,
    Facts,
    Graph,
    Input,
    Node,
    Op,
    Tensor,
    Unknown,
    Value,
    const,
)
from ...ir.dtype import DTYPES
from ...ir.equality import is_copy
from ...ir.facts import NOTHING, PENDING
from ...ir.interpret import run_op
from ...ops import Size, cast, reshape, vector
from ...ops._symbols import size_from_parts, source_of
from ...symbolic import Atom, Symbol, symbols

FOLD_LIMIT = 1024
"""A folded constant has no more elements than this, or no more bytes than its operands together.

So narrow weights under a Cast stay narrow.
"""
_SMALL = 16


def evaluated(node: Node) -> list[Value] | None:
    """Constants for the results of `node`, if its operands are constants and they are not large."""
    op, small = node.op, True
    operands: list[Op] = []
    for operand in node._operands:
        source = operand.node.op
        if type(source) is Const:
            small = small and source.value.array.size <= _SMALL
        elif type(source) is not Absent:
            return None
        operands.append(source)
    if op.regions:  # A loop may not end.
        return None
    if not (op.pure and type(op).foldable):
        return None
    # Each layer of a model computes the same axes and shapes, so those are remembered.
    fold = _fold if small else _fold.__wrapped__
    constants = fold(op, tuple(operands), tuple([result.facts for result in node.results]))
    return None if constants is None else [Node(constant).results[0] for constant in constants]


@lru_cache(1024)
def _fold(op: Op, operands: Sequence[Op], results: Sequence[Facts]) -> list[Const] | None:
    if any(facts is PENDING or facts.dtype not in DTYPES for facts in results):
        return None
    arrays = [x.value.array if isinstance(x, Const) else NOTHING for x in operands]
    budget = sum(map(_stored_bytes, arrays))

    def too_large(dtype: DType, shape: tuple[int, ...]) -> bool:
        return math.prod(shape) > max(FOLD_LIMIT, budget // dtype.itemsize)

    if any(facts.static and too_large(facts.dtype, facts.dims) for facts in results):
        return None
    try:
        values = run_op(op, arrays)
    except CanonError:
        return None  # It may be in a branch that is never taken; if not, the run will say.
    if any(too_large(value.dtype, value.shape) for value in values):
        return None
    for value in values:
        value.flags.writeable = False
    return [Const(value=Tensor(value)) for value in values]


def _stored_bytes(array: Array) -> int:
    """An axis along which `array` is broadcast takes no room, but would in what is computed."""
    sizes = [size for size, stride in zip(array.shape, array.strides, strict=True) if stride]
    return math.prod(sizes, start=array.itemsize)


class Rebuilder:
    """Rebuilds values from their facts alone. Each form is built once, and then used again."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._forms: dict[Facts, tuple[Value, list[Symbol]]] = {}
        self._atoms: dict[Atom, Size] = {}

    def form(self, value: Value) -> Value:
        """The canonical way to compute `value`, if its facts tell its elements; else itself."""
        facts, op = value.facts, value.node.op
        if not facts._traced or type(op) in (Const, Input) or not type(op).foldable:
            return value
        if not facts._known and not isinstance(op, CanonicalOp):  # A back end's own choice.
            return value
        try:
            if facts not in self._forms:
                self._forms[facts] = self._build(value)
            form, owned = self._forms[facts]
            for symbol in owned:
                source_of(symbol, self._graph)
        except Unknown:
            return value
        return form if form.facts is facts else value

    def operands(self, node: Node) -> list[Value]:
        """The operands of a scratch node, after putting each in its form."""
        operands = node._operands
        for position, operand in enumerate(operands):
            if operand.facts._traced and operand.node.graph is None:
                operands[position] = self.form(operand)
        return operands

    def replacement(self, root: Node, values: Sequence[Value]) -> Sequence[Value] | None:
        """What a rule built for `root`, with sizes in their form. None if that is `root` again.

        So no rule can fight with rebuilding, which would only undo its work.
        """
        if not values[0].facts._traced or len(values) > 1:
            return values
        rebuilt = [self.form(values[0])]
        return None if is_copy(rebuilt, root, commuted=True) else rebuilt

    def _build(self, value: Value) -> tuple[Value, list[Symbol]]:
        if value.constant:
            return const(value.array), []
        dims = [dim for dim in value.facts.elements or () if dim is not None]
        sizes = [size_from_parts(dim, self._graph, self._atoms) for dim in dims]
        flat = cast(vector(sizes), value.dtype)
        owned = [symbol for dim in dims for symbol in symbols(dim) if symbol.owner is not None]
        return reshape(flat, value.facts.dims), owned
