"""Operands that hold sizes.

An ONNX op gives a meaning to 0, to negative numbers and to bounds out of range, which a canonical
op leaves to the arithmetic before it. On known sizes that arithmetic folds away. On fed ones it
would stay in the model, so there the op is carried.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from canon import CanonError, Value, ops
from canon.ops import Size
from canon.symbolic import Dim, Expr, Symbol, nonnegative, substitute, symbol, symbols

from ..support.queries import holds_sizes

_LARGEST_FLOOR = 512


def known_sizes(x: Value) -> list[Size]:
    """The elements of `x`. It waits until each is known, as a number or a symbolic size."""
    return ops.entries(x) if holds_sizes(x) else list(x.ints)


def note_positive(x: Value, sizes: Iterable[Dim | None]) -> None:
    """Tell the graph of `x` that a run fails where one of `sizes` is 0.

    Later lowerings prove more with that, and the export writes fewer nodes.
    """
    if (graph := x.node.graph) is not None:
        dynamic = (size for size in sizes if isinstance(size, Expr))
        graph._positive.update(n for n in dynamic if all(s.owner is None for s in symbols(n)))


def nonnegative_beside(x: Value, size: Dim) -> bool:
    """Whether `size` is at least 0 in every run that gets as far as computing `x`.

    No size of `x` is negative. So if it has one of 2 * n - 1, then n is at least 1.
    """
    if nonnegative(size):
        return True
    graph = x.node.graph
    facts = [*x.shape, *(n - 1 for n in (() if graph is None else graph._positive))]
    floors = {s: max((_least(fact, s) for fact in facts), default=0) for s in symbols(size)}
    return nonnegative(substitute(size, {s: symbol(s.name) + n for s, n in floors.items() if n}))


@lru_cache(4096)
def _least(fact: Dim, unknown: Symbol) -> int:
    """A number below which `unknown` would make `fact` negative."""
    for number in range(_LARGEST_FLOOR if unknown in symbols(fact) else 0):
        try:
            if not nonnegative(-1 - substitute(fact, {unknown: number})):
                return number
        except (ZeroDivisionError, CanonError):
            return number
    return 0
