"""Element types. They are numpy's dtypes, so `x.dtype == np.float32` and `.kind` just work."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np

from ..errors import CanonError

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


def _family(names: str) -> tuple[DType, ...]:
    return tuple(map(np.dtype, names.split()))


# The plainest of each family comes first, since counterexamples shrink toward it.
FLOATS = _family("float32 float64 float16")
SIGNED_INTEGERS = _family("int32 int64 int8 int16")
INTEGERS = SIGNED_INTEGERS + _family("uint8 uint16 uint32 uint64")
INDICES = SIGNED_INTEGERS[:2]
SIGNED = FLOATS + SIGNED_INTEGERS
NUMBERS = FLOATS + INTEGERS
BOOLS = _family("bool")
DTYPES = NUMBERS + BOOLS
(BOOL,), (INT32, INT64), (FLOAT32, FLOAT64, FLOAT16) = BOOLS, INDICES, FLOATS

_KNOWN = {dtype: dtype for dtype in DTYPES}


def as_dtype(like: Any) -> DType:
    """The supported dtype that `like` names."""
    try:
        return _KNOWN[np.dtype("no dtype" if like is None else like)]
    except (KeyError, TypeError, ValueError, SyntaxError):
        names = ", ".join(dtype.name for dtype in DTYPES)
        raise CanonError(f"{like} is not a supported dtype; there are {names}") from None


def limits(dtype: DType) -> tuple[Any, Any]:
    """The lowest and the highest value of `dtype`: infinities for a float."""
    if dtype.kind in "iu":
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype.kind == "b" else (-np.inf, np.inf)
