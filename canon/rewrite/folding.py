"""Constant folding, which every run of the manager includes."""

from __future__ import annotations

import math

from ..errors import CanonError
from ..ir import Const, Node, Tensor, Value, const
from ..ir.facts import LIST, PENDING
from ..ir.interpret import run_op

FOLD_LIMIT = 1024
"""A folded constant has no more elements than this, or than its operands have together."""


def fold(node: Node) -> list[Value] | None:
    """Constants for the results of `node`, if they are known and not too large."""
    op, results = node.op, node.results
    if type(op) is Const or not op.pure or not results:
        return None
    for result in results:
        if not result.facts._known:
            break
    else:
        return [_from_elements(result) for result in results]
    for operand in node._operands:
        if type(operand.node.op) is not Const:
            return None
    if op.regions or results[0].facts in (PENDING, LIST):  # A loop may never end.
        return None
    arrays = [operand.array for operand in node._operands]
    limit = max(FOLD_LIMIT, sum(array.size for array in arrays))
    if any(r.facts.static and math.prod(r.facts.dims) > limit for r in results):
        return None
    try:
        values = run_op(op, arrays)
    except CanonError:
        return None  # It may be in a branch that is never taken; if not, the run will say.
    if any(value.size > limit for value in values):
        return None
    for value in values:
        value.flags.writeable = False
    return [Node(Const(value=Tensor(value))).results[0] for value in values]


def _from_elements(value: Value) -> Value:
    if len(value.shape) > 1:
        return const(value.array)
    return const(value.ints if value.shape else value.ints[0], value.dtype)
