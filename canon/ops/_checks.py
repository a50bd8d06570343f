"""The constraints and inferences that ops of several families share."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from ..errors import CanonError, require
from ..ir import DType, Facts
from ..ir.dtype import DTYPES, INT64
from ..symbolic import Dim, broadcast


def one_dtype(operands: Sequence[Facts], allowed: Sequence[DType] = DTYPES) -> DType:
    """The dtype that all of `operands` must have."""
    dtype: DType = operands[0].dtype
    require(all(x.dtype == dtype for x in operands), "the dtypes differ")
    if dtype not in allowed:
        raise CanonError(f"it takes {', '.join(d.name for d in allowed)}")
    return dtype


def one_size(*sizes: Any) -> Any:
    """The best-known of `sizes`, which must be equal in any valid run."""
    numbers = [size for size in sizes if isinstance(size, int)]
    if len(set(numbers)) > 1:
        raise CanonError(f"sizes {' and '.join(map(str, dict.fromkeys(numbers)))} must be equal")
    return (numbers or sizes)[0]


def broadcast_shapes(*shapes: tuple[Dim, ...] | None) -> list[Dim] | None:
    """The shape that `shapes` broadcast to, or None if any is unranked."""
    flipped = [shape[::-1] for shape in shapes if shape is not None]
    sizes = [broadcast(*column) for column in zip_longest(*flipped, fillvalue=1)][::-1]
    return sizes if len(flipped) == len(shapes) else None


def check_axes(rank: int, *axes: int) -> None:
    if not all(0 <= axis < rank for axis in axes):
        raise CanonError(f"axes must be from 0 to {rank - 1}, not {list(axes)}")


def check_sorted(axes: Sequence[int]) -> None:
    require(axes and list(axes) == sorted(set(axes)), "axes must ascend, and there must be one")


def sizes_in(vector: Facts, length: int | None = None) -> tuple[Dim | None, ...] | None:
    """The elements of an operand that holds sizes, or None if their number is not known."""
    require(vector.dtype == INT64, "sizes must be int64")
    if vector.shape is None:
        return None if length is None else (None,) * length
    require(len(vector.shape) == 1, "sizes must be a vector")
    count = vector.shape[0] if length is None else one_size(length, vector.shape[0])
    return vector.elements or ((None,) * count if isinstance(count, int) else None)


def counted(vector: Facts, length: int) -> tuple[Dim | None, ...]:
    """The `length` elements of an operand that holds sizes."""
    return sizes_in(vector, length) or (None,) * length


def replaced(shape: Sequence[Any], axis: int, *sizes: Any) -> tuple[Any, ...]:
    """`shape` with `sizes` in the place of `axis`."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])
