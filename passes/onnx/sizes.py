"""Operands that hold sizes.

An ONNX op gives a meaning to 0, to negative numbers and to bounds out of range, which a canonical
op leaves to the arithmetic before it. On known sizes that arithmetic folds away. On fed ones it
would stay in the model, so there the op is carried.
"""

from __future__ import annotations

from canon import Value, ops
from canon.ops import Size
from canon.symbolic import Dim, Symbol, nonnegative, substitute, symbol, symbols

from ..support.queries import holds_sizes


def known_sizes(x: Value) -> list[Size]:
    """The elements of `x`. It waits until each is known, as a number or a symbolic size."""
    return ops.entries(x) if holds_sizes(x) else list(x.ints)


def nonnegative_beside(x: Value, size: Dim) -> bool:
    """Whether `size` is at least 0 in every run that gets as far as computing `x`.

    No size of `x` is negative. So if it has one of 2 * n - 1, then n is at least 1.
    """
    if nonnegative(size):
        return True
    positive = [s for s in symbols(size) if any(_negative_at_zero(n, s) for n in x.shape)]
    return nonnegative(substitute(size, {s: symbol(s.name) + 1 for s in positive}))


def _negative_at_zero(size: Dim, zeroed: Symbol) -> bool:
    try:
        return zeroed in symbols(size) and nonnegative(-1 - substitute(size, {zeroed: 0}))
    except ZeroDivisionError:
        return False
