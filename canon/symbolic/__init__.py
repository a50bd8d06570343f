"""Dimensions: ints, or normalised polynomials over the sizes that only a run can tell.

`==` on two dimensions means "proved equal", so `!=` means only "not proved equal".
"""

from ._algebra import bounds, broadcast, maximum, minimum, nonnegative, substitute, symbols
from ._expr import MAX_SIZE, Atom, Call, Dim, Expr, Symbol, symbol

__all__ = [
    "MAX_SIZE",
    "Atom",
    "Call",
    "Dim",
    "Expr",
    "Symbol",
    "bounds",
    "broadcast",
    "maximum",
    "minimum",
    "nonnegative",
    "substitute",
    "symbol",
    "symbols",
]
