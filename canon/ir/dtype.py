"""Element types. Those that canon computes with are numpy's dtypes: `x.dtype == np.float32` works.

Ask what a dtype is with `dtype in FLOATS`. numpy's `.kind` does not know bfloat16 for a float.
"""

from __future__ import annotations

import importlib
import re
from typing import Any, TypeAlias

import attrs
import numpy as np

from ..errors import CanonError

DType: TypeAlias = np.dtype[Any]
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

# The plainest of each family comes first, since counterexamples shrink toward it.
_TABLE = {
    "float": "float32 float64 float16",
    "signed": "int32 int64 int8 int16",
    "unsigned": "uint8 uint16 uint32 uint64",
    "bool": "bool",
}
_CARRIED = re.compile(
    r"float[468]e\w+|u?int[24]|complex\d+|string|map|sparse_tensor|opaque|(sequence|optional)_of_\w+"
)
FLOAT32, FLOAT64, FLOAT16, INT32, INT64, BOOL = map(
    np.dtype, ("float32", "float64", "float16", "int32", "int64", "bool")
)


def is_bfloat16(dtype: object) -> bool:
    return getattr(dtype, "char", None) == "E"


class Family(tuple[DType, ...]):
    """Dtypes that an op takes or a rule asks for. One that has float16 admits bfloat16 too.

    bfloat16 is not among the items: it comes from ml_dtypes, which takes most of a second to
    import, and only a model that has it should pay for that.
    """

    def __contains__(self, dtype: object) -> bool:
        return tuple.__contains__(self, FLOAT16 if is_bfloat16(dtype) else dtype)

    def __add__(self, other: Any) -> Family:
        return Family((*self, *other))


FLOATS, SIGNED_INTEGERS, UNSIGNED, BOOLS = (
    Family(map(np.dtype, names.split())) for names in _TABLE.values()
)
INTEGERS = SIGNED_INTEGERS + UNSIGNED
INDICES = Family((INT32, INT64))
SIGNED = FLOATS + SIGNED_INTEGERS
NUMBERS = FLOATS + INTEGERS
DTYPES = NUMBERS + BOOLS

_KNOWN = {dtype: dtype for dtype in DTYPES}


@attrs.frozen
class Carried:
    """The type of a value that canon only passes along: float8, int4, a string, a sequence.

    Such a value has facts, but it is in no family, so no canonical op takes it.
    """

    name: str
    kind = "V"

    def __repr__(self) -> str:
        return self.name


def as_dtype(like: Any) -> DType:
    """The dtype that `like` names, which must be one that canon computes with."""
    if isinstance(like, str) and like == "bfloat16":
        like = importlib.import_module("ml_dtypes").bfloat16
    try:
        dtype = np.dtype("no dtype" if like is None else like)
        return dtype if is_bfloat16(dtype) else _KNOWN[dtype]
    except (KeyError, TypeError, ValueError, SyntaxError):
        names = ", ".join([*(dtype.name for dtype in DTYPES), "bfloat16"])
        raise CanonError(f"{like} is not a supported dtype; there are {names}") from None


def as_type(name: str) -> DType | Carried:
    """As `as_dtype`, but `name` may also be that of a carried type."""
    return Carried(name) if _CARRIED.fullmatch(name) else as_dtype(name)


def as_carried(value: Any) -> Array:
    """A carried value in a run: a tensor as it is, and any other in a scalar of dtype object."""
    if value is not None and not isinstance(value, list | dict):
        return np.asarray(value)
    box = np.empty((), object)
    box[()] = value
    return box


def from_carried(array: Array) -> Any:
    """The inverse of `as_carried`."""
    is_box = array.dtype == object and not array.ndim and not isinstance(array.item(), str | bytes)
    return array.item() if is_box else array


def limits(dtype: DType) -> tuple[Any, Any]:
    """The lowest and the highest value of `dtype`: infinities for a float."""
    if dtype in INTEGERS:
        return np.iinfo(dtype).min, np.iinfo(dtype).max
    return (False, True) if dtype == BOOL else (-np.inf, np.inf)


def accumulator(dtype: DType) -> DType:
    """The dtype in which sums are taken: float32 for the two floats of 16 bits."""
    return FLOAT32 if dtype.itemsize == 2 and dtype in FLOATS else dtype
