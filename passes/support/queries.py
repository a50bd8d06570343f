"""What the simplifications ask of a value. Nothing here builds a node."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from canon import FLOATS, Value, never, ops
from canon import literal as literal
from canon import made_by as made_by

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

# How many nodes a rule may look at beyond its pattern, so that each attempt takes constant time.
HORIZON = 12
MOVES = (ops.Reshape, ops.Transpose, ops.Broadcast, ops.Reverse, ops.Slice)
_LINEAR = (ops.Add, ops.Sub, ops.Mul, ops.Div, ops.Neg, ops.Max, ops.Min, ops.Cast, *MOVES)
_STEPS = (ops.Floor, ops.Ceil, ops.Round, ops.Rem, ops.Sign, ops.Comparison)
SOON_ROUNDED = never("the result is soon rounded or compared, so its last bit matters")
"""Why a rule that moves rounding declines where its root `feeds_a_step`."""


def holds_sizes(x: Value) -> bool:
    """Whether every element of `x` is known, as a number or a symbolic size."""
    return x.facts.elements is not None and None not in x.facts.elements


def elements(x: Value) -> tuple[Any, ...]:
    """The elements of a value that `holds_sizes`."""
    return x.facts.elements or ()


def is_float(x: Value) -> bool:
    return x.dtype in FLOATS


def scalar(x: Value) -> Any:
    """The value of a constant of rank 0, or None."""
    return x.splat if x.facts.shape == () else None


def contents(x: Value) -> Array | None:
    """The elements of a constant, or of a fill that is too large to be one."""
    if x.constant:
        return x.array
    if made_by(x, ops.Broadcast) and x.facts.static and x.operands[0].constant:
        return np.broadcast_to(x.operands[0].array, x.facts.dims)
    return None


def never_negative(x: Value, depth: int = 4) -> bool:
    """Whether each element of the float tensor `x` is proved to be at least 0, or NaN."""
    if x.constant:
        return not (x.array < 0).any()
    if made_by(x, ops.Abs, ops.Exp, ops.Sqrt, ops.Sigmoid, ops.Softplus, ops.Softmax):
        return True
    if not depth:
        return False
    operands = x.operands
    proofs = (never_negative(operand, depth - 1) for operand in operands)
    if made_by(x, ops.Max):
        return any(proofs)
    if made_by(x, ops.Add, ops.Mul, ops.Min):
        return (made_by(x, ops.Mul) and operands[0] is operands[1]) or all(proofs)
    return made_by(x, ops.ReduceSum, ops.ReduceMean, ops.MaxPool, *MOVES) and next(proofs)


def reaches(x: Value, step: Callable[[Value], list[Value]], found: Callable[[Value], bool]) -> bool:
    """Whether repeating `step` leads from `x` to a value that is `found`, within the horizon."""
    level = [x]
    for _ in range(HORIZON):
        if any(map(found, level)):
            return True
        level = list({following: None for value in level for following in step(value)})
        if not 0 < len(level) <= HORIZON:
            break
    return False


def feeds_a_step(x: Value) -> bool:
    """Whether `x` soon reaches a step function, which turns its last bit into a whole unit.

    The steps are roundings, comparisons and casts to integers.
    """
    queue = [x]
    for value in itertools.islice(queue, HORIZON):  # Breadth first: the list grows meanwhile.
        if not is_float(value):
            return True
        for user in value.users:
            if isinstance(user.op, _STEPS):
                return True
            if isinstance(user.op, _LINEAR):
                queue += user.results
    return False
