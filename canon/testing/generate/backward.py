"""For the ops that take their result's shape as a parameter: an operand that suits that shape."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

from ... import ops
from ...ir import Op
from ...ir.draw import MAX_RANK

Shape: TypeAlias = tuple[int, ...]
Below: TypeAlias = Callable[[int], int]
"""Draws a number below its argument."""


def _regrouped(shape: Shape, below: Below) -> Shape:
    """`shape` with one or two changes: neighbours merged, an axis split, a 1 put in, or a swap."""
    sizes = list(shape)
    for _ in range(1 + below(3) // 2):
        change, at = below(6), below(len(sizes))
        if change < 3 and sizes[1:]:
            at = min(at, len(sizes) - 2)
            sizes[at : at + 2] = [math.prod(sizes[at : at + 2])]
        elif change == 3 and sizes[1:]:
            sizes[at - 1], sizes[at] = sizes[at], sizes[at - 1]
        elif not sizes:
            sizes = [1]
        elif len(sizes) < MAX_RANK:
            divisors = [n for n in range(1, max(sizes[at], 1) + 1) if sizes[at] % n == 0]
            first = divisors[below(len(divisors))]
            sizes[at : at + 1] = [first, sizes[at] // first]
    return tuple(sizes)


def _narrowed(shape: Shape, below: Below) -> Shape:
    """`shape` without some of its leading axes, and with 1 for some other sizes."""
    kept = shape[below(len(shape) + 1) * below(2) :]
    return tuple(1 if below(3) == 0 else size for size in kept)


SOURCES: dict[type[Op], Callable[[Shape, Below], Shape]] = {
    ops.Reshape: _regrouped,
    ops.Broadcast: _narrowed,
}
