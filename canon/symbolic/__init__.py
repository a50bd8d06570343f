"""Dimensions: ints, or normalised polynomials over the sizes that only a run can tell.

`==` on two dimensions means "proved equal", so `!=` means only "not proved equal".
"""

from ._algebra import bounds, broadcast, maximum, minimum, nonnegative, symbols
from ._algebra import substitute as substitute
from ._expr import MAX_SIZE, Call, Dim, Expr, Symbol
from ._expr import Atom as Atom
from ._expr import symbol as symbol
from ._slices import Index as Index
from ._slices import SliceBounds as SliceBounds
from ._slices import simplest_bounds as simplest_bounds

__all__ = [
    "MAX_SIZE",
    "Call",
    "Dim",
    "Expr",
    "Symbol",
    "bounds",
    "broadcast",
    "maximum",
    "minimum",
    "nonnegative",
    "symbols",
]
