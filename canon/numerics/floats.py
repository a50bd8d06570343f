"""The precision of each float dtype, bfloat16 too, and distances between elements."""

from __future__ import annotations

import importlib
from functools import cache
from typing import Any

import attrs
import numpy as np

from ..ir import Array, DType
from ..ir.dtype import FLOATS, is_bfloat16


@attrs.frozen
class Precision:
    """The fields of `np.finfo`, which refuses bfloat16, as Python's floats."""

    eps: float
    tiny: float
    smallest_subnormal: float
    max: float


@cache
def precision(dtype: DType) -> Precision:
    info = (importlib.import_module("ml_dtypes") if is_bfloat16(dtype) else np).finfo(dtype)
    return Precision(*(float(getattr(info, field.name)) for field in attrs.fields(Precision)))


def differs(a: Array, b: Array) -> Any:
    """Which elements are not the same. NaN is the same as NaN, and 0 is not the same as -0."""
    if a.dtype not in FLOATS:
        return a != b
    return ((a != b) | (np.signbit(a) != np.signbit(b))) & ~(np.isnan(a) & np.isnan(b))


def distance(a: Array, b: Array) -> Array:
    """|a - b| for each element: 0 where both are NaN, and infinite where one is.

    Integers and booleans are not rounded, so any two that differ are infinitely far apart.
    """
    if a.dtype not in FLOATS:
        return np.where(a == b, 0.0, np.inf)
    with np.errstate(all="ignore"):
        gap = np.abs(a.astype(np.float64) - b.astype(np.float64))
        same = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(same, 0.0, np.where(np.isnan(gap), np.inf, gap))


def is_short(array: Array) -> Any:
    """Which elements have so few binary digits that they are surely not rounded."""
    # Sixteenths up to this bound leave at least four bits of the mantissa unused.
    bound = min(256.0, 2.0**-7 / precision(array.dtype).eps)
    return ~np.isfinite(array) | ((np.abs(array) <= bound) & (array * 16 % 1 == 0))
