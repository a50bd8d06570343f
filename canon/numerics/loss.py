"""Whether a lossy rewrite has kept to the error that its rule states."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..errors import CanonError
from ..ir import Array, Facts, Node, Value
from ..ir.dtype import FLOATS
from ..ir.editor import upstream
from ..ir.interpret import run_op, seeded
from ..rewrite.pattern.loss import Loss
from .disturbance import moved
from .floats import distance, precision
from .policy import CHECK

_RUNS = 8


def overstep(loss: Loss, known: dict[Value, Array]) -> str | None:
    """The first element that moved by more than the stated error plus rounding, if there is one.

    `known` has arrays for the graph's inputs at least, and gains those that are computed from them.
    Rounding is measured on the old nodes alone, or a new Round could excuse its own jumps.
    """

    def array_of(value: Value) -> Array:
        _compute([value], known)
        return known[value]

    with np.errstate(all="ignore"), seeded(0):
        for (old, new), bound in zip(loss.changes.items(), loss.bounds(array_of), strict=True):
            a, b = array_of(old), array_of(new)
            if (a.dtype, a.shape) != (b.dtype, b.shape):
                return f"{Facts(a.dtype, a.shape)} became {Facts(b.dtype, b.shape)}"
            gap = distance(a.astype(np.float64), b.astype(np.float64))
            leaves = {x: array_of(x) for x in _leaves(loss)}
            if np.isnan(bound).any() and all(map(_is_finite, leaves.values())):
                bound = np.where(np.isnan(bound), 0, bound)  # A slip in it must not excuse all.
            # Where the old result is not a number, nothing has been promised.
            beyond = (gap > bound + CHECK.floor(a)) & np.isfinite(a)
            if beyond.any() and a.dtype in FLOATS:
                beyond &= gap > bound + CHECK.allowance(a, _moves(old, a, leaves))
                if any(map(_is_huge, leaves.values())):  # The last digit may decide an overflow.
                    beyond &= np.isfinite(b)
            if beyond.any():
                at = tuple(np.argwhere(beyond)[0].tolist())
                change = f"was {a[at]!s} and is now {b[at]!s}"
                return f"the root{list(at) or ''} {change}; the rule states {bound[at]:.2e} at most"
    return None


def _leaves(loss: Loss) -> list[Value]:
    operands = [x for node in loss.matched for x in node.operands]
    return [x for x in operands if x.node not in loss.matched or not x.node.operands]


def _compute(values: Iterable[Value], known: dict[Value, Array]) -> None:
    def lacking(node: Node) -> list[Value]:
        return [x for x in node._operands if x not in known]

    for node in upstream([x.node for x in values if x not in known], operands=lacking):
        results = run_op(node.op, [known[x] for x in node._operands])
        known.update(zip(node.results, results, strict=True))


def _moves(value: Value, array: Array, leaves: dict[Value, Array]) -> Array:
    """How far each element of `value` moves when the last digits of the `leaves` do."""
    random, moves = np.random.default_rng(0), np.zeros(array.shape)
    for _ in range(_RUNS):
        run = {x: moved(a, random) if a.dtype in FLOATS else a for x, a in leaves.items()}
        try:
            _compute([value], run)
        except CanonError:
            continue
        if run[value].shape == array.shape:
            moves = np.maximum(moves, np.nan_to_num(distance(array, run[value]), posinf=0))
    return moves


def _is_finite(array: Array) -> bool:
    return array.dtype not in FLOATS or bool(np.isfinite(array).all())


def _is_huge(array: Array) -> bool:
    if array.dtype not in FLOATS:
        return False
    return bool((abs(array[np.isfinite(array)]) > precision(array.dtype).max ** 0.5).any())
