"""Whether a firing could have shown a fault in the values, or would have masked it.

On empty tensors any two computations of the right shape agree. So they do behind an op that gives
the same whatever it gets, such as a softmax over one element or a product with zeros.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import Enum

import numpy as np

from ... import ops
from ...ir import Array, Node, Value
from ...ir.dtype import FLOATS, INDICES
from ...ir.facts import ABSENT
from .._program import Arrays


class Masking(Enum):
    EMPTY = "a tensor is empty"
    CONSTANT = "an op gives one value throughout"


def masking(node: Node, runs: Sequence[Arrays], *, root: bool) -> Masking | None:
    """What would hide a fault at `node`, in all these runs of its graph."""
    if not any(_has_elements(node, run) for run in runs):
        return Masking.EMPTY
    if _reads_sizes(node) or node.results[1:] or not node.operands:
        return None
    if _varies(node.results[0], runs):
        return None
    # Below the root, one value throughout hides nothing if the operands had no more to tell.
    return Masking.CONSTANT if root or any(_varies(x, runs) for x in node.operands) else None


def computes_on_empty(nodes: Iterable[Node], run: Arrays) -> bool:
    """Whether any of `nodes` reads the elements of a tensor that has none."""
    return any(_is_empty(x, run) for n in nodes if not _reads_sizes(n) for x in n.operands)


def _reads_sizes(node: Node) -> bool:
    return isinstance(node.op, ops.Shape | ops.Dim)


def _has_elements(node: Node, run: Arrays) -> bool:
    # A loop or a branch does much else beside an operand that is empty.
    operands = () if node.op.regions else node._operands
    return any(run[x].size for x in node.results) and not any(_is_empty(x, run) for x in operands)


def _is_empty(value: Value, run: Arrays) -> bool:
    """An empty vector of indices is a parameter, such as the shape of a scalar, and no data."""
    array = run[value]
    if array.size or value.facts is ABSENT:
        return False
    return not (array.ndim == 1 and array.dtype in INDICES)


def _varies(value: Value, runs: Sequence[Arrays]) -> bool:
    """Whether `value` holds two different numbers. NaN spreads through anything, so it is none."""
    if runs[0][value].dtype == object:
        return True
    first = None
    for run in runs:
        numbers = _numbers(run[value])
        if numbers.size:
            first = numbers[0] if first is None else first
            if numbers[-1] != first or (numbers != first).any():
                return True
    return False


def _numbers(array: Array) -> Array:
    return array[np.isfinite(array)] if array.dtype in FLOATS else array.ravel()
