"""The elements of generated tensors.

A tensor is a stretch of a fixed, shuffled pool, so its contents cost two choices whatever its size.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from ...ir import Array, DType
from ...ir.draw import Need
from ...ir.dtype import FLOATS
from ...numerics.floats import precision
from .labels import Flavour

POOL = 1024
_LONG = 299

# The last are where exp overflows in float16, float32 and float64.
_SPECIAL = (math.nan, math.inf, -math.inf, -0.0, 0.0, 12, -20, 89, -104, 710, -750)


def contents(
    need: Need,
    dtype: DType,
    shape: Sequence[int],
    flavour: Flavour,
    start: int,
    near: Sequence[float],
) -> Array:
    if flavour is Flavour.NEAR and near:
        around = _neighbours(tuple(near), dtype)
        pool = around[_shuffled() % len(around)]
    else:
        pool = _pool(dtype, Flavour.GRID if flavour is Flavour.NEAR else flavour)
    count = math.prod(shape)
    fits = start + count <= POOL
    flat = pool[start : start + count] if fits else np.resize(np.roll(pool, -start), count)
    if (
        count > _LONG and start % 2
    ):  # Or the first of the largest and least would be near the front.
        flat = flat[np.argsort(flat, kind="stable")[:: 1 if start % 4 == 1 else -1]]
    return confined(flat, need).reshape(shape)


def converted(numbers: Any, dtype: DType) -> Array:
    """`numbers` in `dtype`, or as near as it can hold them."""
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        whole = [int(min(max(n, info.min), info.max)) if n == n else 0 for n in numbers]
        return np.array(whole, dtype)
    with np.errstate(all="ignore"):
        return np.array(numbers, np.float64).astype(dtype)


def confined(array: Array, need: Need) -> Array:
    """`array` with other elements in the place of those that `need` forbids."""
    filler = 1
    if need.within is not None and array.dtype.kind != "b":
        low, high = converted(need.within, array.dtype).tolist()
        if array.dtype in FLOATS:
            # Rounding may have moved a bound outward.
            inner = np.nextafter(np.array([low, high], array.dtype), [high, low], dtype=array.dtype)
            low = low if low >= need.within[0] else float(inner[0])
            high = high if high <= need.within[1] else float(inner[1])
        if array.size and low <= array.min() and array.max() <= high and not need.nonzero:
            return array
        items = [n if low <= n <= high else _fold(n, low, high) for n in array.ravel().tolist()]
        array = np.array(items, array.dtype).reshape(array.shape)
        filler = 1 if low <= 1 <= high else high or low
    return np.where(array == 0, np.array(filler, array.dtype), array) if need.nonzero else array


def _fold(number: Any, low: Any, high: Any) -> Any:
    if isinstance(number, int):
        return low + number % max(high - low + 1, 1)
    if math.isfinite(number) and 0 < high - low < 1e3:
        return min(low + number % (high - low), high)
    return -number if low <= -number <= high else high if number > high else low


def meets(array: Array, need: Need) -> bool:
    """Whether `array` will do for `need`, its exact `values` aside."""
    if array.dtype not in need.dtypes or not fits(array.shape, need):
        return False
    if need.within is not None and array.size:
        low, high = array.min().item(), array.max().item()
        if not (need.within[0] <= low and high <= need.within[1]):
            return False
    return not need.nonzero or bool(array.all())


def fits(shape: Sequence[int], need: Need) -> bool:
    if need.broadcasts is not None:
        pairs = zip(shape[::-1], need.broadcasts[::-1], strict=False)
        if not all(a == b or a == 1 or b == 1 for a, b in pairs):
            return False
    if need.shape is None:
        return need.min_rank <= len(shape) <= need.max_rank and all(
            size >= need.min_size for size in shape
        )
    return len(shape) == len(need.shape) and all(
        size >= need.min_size if wanted is None else size == wanted
        for size, wanted in zip(shape, need.shape, strict=True)
    )


def limits_of(dtype: DType) -> list[Any]:
    """What code gets from `np.finfo` or `np.iinfo`."""
    if dtype not in FLOATS:
        return extremes(dtype)[:2]
    info = precision(dtype)
    return [-info.max, info.max, info.eps, info.tiny]


@cache
def extremes(dtype: DType) -> list[Any]:
    """The numbers at which `dtype`, or a narrower one, runs out of range or of precision."""
    if dtype in FLOATS:
        info = precision(dtype)
        edges = [info.max, info.max / 2, info.tiny, info.smallest_subnormal, info.eps, 1 / info.eps]
        edges += [math.sqrt(info.max) * 2, math.sqrt(info.tiny) / 2, 1 / info.eps + 1]
        edges += [np.nextafter(dtype.type(n), 0) for n in (0.5, 1)]
        edges += [2.0**bits for bits in (7, 8, 15, 16, 31, 32, 63)] + [1e-9, 1e9, 1 + 1e-9]
        edges += [2**k * (1 + 2.0**-11 + 2.0**-40) for k in range(4)]  # Rounded twice, these fall.
        edges += [2.0**16 - 2.0**4]  # The least that float16 rounds to infinity.
        return [sign * float(edge) for edge in edges for sign in (1, -1)]
    if dtype.kind == "b":
        return [0, 1]
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    edges = [2**bits + step for bits in (7, 8, 11, 15, 16, 24, 31, 32, 53) for step in (-1, 0, 1)]
    edges += [high // 2 + 1, math.isqrt(high) + 1, 2**60 + 2**36 + 1]
    inside = [sign * n for n in edges for sign in (1, -1) if low <= sign * n <= high]
    return [low, high, low + 1, high - 1] * (1 + len(inside) // 8) + inside


def _neighbours(numbers: tuple[float, ...], dtype: DType) -> Array:
    exact = converted(numbers, dtype)
    if dtype not in FLOATS:
        return converted([n + step for n in exact.tolist() for step in (0, 0, 1, -1)], dtype)
    with np.errstate(all="ignore"):
        sides = [np.nextafter(exact, dtype.type(end)) for end in (np.inf, -np.inf)]
        return np.concatenate([exact, exact, -exact, exact + 1, exact - 1, *sides])


@cache
def _shuffled() -> Array:
    return np.random.default_rng(0).permutation(POOL)


@cache
def _pool(dtype: DType, flavour: Flavour) -> Array:
    random = np.random.default_rng(int(flavour))
    real, lowest = dtype in FLOATS, 0 if dtype.kind == "u" else -1
    numbers: Any
    if dtype.kind == "b":
        numbers = random.random(POOL) < {Flavour.POSITIVE: 0.95, Flavour.TIES: 0.05}.get(
            flavour, 0.5
        )
    elif flavour is Flavour.SMALL:
        numbers = [1, 2, 3, 4, *random.integers(4 * lowest, 5, POOL - 4).tolist()]
    elif flavour in (Flavour.GRID, Flavour.POSITIVE):
        numbers = random.integers(1 if flavour is Flavour.POSITIVE else 24 * lowest, 25, POOL)
        numbers = (numbers / 4 if real else numbers).tolist()
    elif flavour is Flavour.TIES:
        numbers = random.choice([0.0, -0.0, 1, -1, 0.5], POOL).tolist()
    elif flavour is Flavour.ANY and real:
        numbers = random.standard_normal(POOL) * np.repeat([1, 0.3, 1, 4], POOL // 4)
    elif flavour is Flavour.ANY:
        numbers = random.integers(120 * lowest, 121, POOL).tolist()
    elif flavour is Flavour.EXTREME and not real:
        info, rare = np.iinfo(dtype), extremes(dtype)
        numbers = random.integers(info.min, info.max, POOL, dtype).tolist()
        numbers = [rare[n % len(rare)] if random.random() < 0.5 else n for n in numbers]
    else:
        rare = list(_SPECIAL) if real and flavour is Flavour.SPECIAL else extremes(dtype)
        share = 0.35 if flavour is Flavour.SPECIAL else 0.7
        numbers = [
            rare[random.integers(len(rare))] if random.random() < share else plain
            for plain in _pool(dtype, Flavour.SMALL).tolist()
        ]
    pool = converted(numbers, dtype)
    pool.flags.writeable = False
    return pool
