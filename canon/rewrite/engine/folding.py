"""Folding, which every run of the manager includes.

A value whose elements are all known becomes a constant. One whose elements are all known as
symbolic sizes is computed afresh from their symbols: however a model spelled a size, it is then
computed once, from its first source.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from ...errors import CanonError
from ...ir import (
    Absent,
    CanonicalOp,
    Const,
    DType,
    Facts,
    Graph,
    Input,
    Node,
    Tensor,
    Unknown,
    Value,
    const,
)
from ...ir.dtype import DTYPES
from ...ir.equality import is_copy
from ...ir.facts import ABSENT, NOTHING
from ...ir.interpret import run_op
from ...ops import cast, compute_size, reshape, vector
from ...ops._symbols import source_of
from ...symbolic import Symbol, symbols

FOLD_LIMIT = 1024
"""A folded constant has no more elements than this, or no more bytes than its operands together.

So narrow weights under a Cast stay narrow.
"""


def evaluated(node: Node) -> list[Value] | None:
    """Constants for the results of `node`, if its operands are constants and they are not large."""
    op, results = node.op, node.results
    for operand in node._operands:
        if type(operand.node.op) not in (Const, Absent):
            return None
    if type(op) is Const or not (op.pure and type(op).foldable):
        return None
    if op.regions:  # A loop may not end.
        return None
    if any(result.pending or result.dtype not in DTYPES for result in results):
        return None
    arrays = [NOTHING if x.facts is ABSENT else x.array for x in node._operands]
    budget = sum(array.nbytes for array in arrays)

    def too_large(dtype: DType, shape: tuple[int, ...]) -> bool:
        return math.prod(shape) > max(FOLD_LIMIT, budget // dtype.itemsize)

    if any(r.facts.static and too_large(r.dtype, r.facts.dims) for r in results):
        return None
    try:
        values = run_op(op, arrays)
    except CanonError:
        return None  # It may be in a branch that is never taken; if not, the run will say.
    if any(too_large(value.dtype, value.shape) for value in values):
        return None
    for value in values:
        value.flags.writeable = False
    return [Node(Const(value=Tensor(value))).results[0] for value in values]


class Rebuilder:
    """Rebuilds values from their facts alone. Each form is built once, and then used again."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._forms: dict[Facts, tuple[Value, list[Symbol]]] = {}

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
        flat = cast(vector([compute_size(dim, self._graph) for dim in dims]), value.dtype)
        owned = [symbol for dim in dims for symbol in symbols(dim) if symbol.owner is not None]
        return reshape(flat, value.facts.dims), owned
