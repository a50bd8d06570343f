"""Integer operands as sizes, and arithmetic on sizes that builds nothing needless.

A size is an int or an int64 value of shape [1], as in `canon.ops`.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from canon import CanonError, Value, ops
from canon.ops import Size
from canon.symbolic import Dim, nonnegative


def known(size: Size) -> Dim | None:
    """What the facts say that `size` is."""
    return size if isinstance(size, int) else (size.facts.elements or (None,))[0]


def settled(size: Size) -> Size:
    """`size` as an int, if the facts say which."""
    number = known(size)
    return number if isinstance(number, int) else size


def single(x: Value) -> Size:
    """The one element of `x`, whatever its shape."""
    return listed(x, 1)[0]


def listed(x: Value, count: int) -> list[Size]:
    """The elements of `x`, of which a valid run has `count`."""
    if x.facts.static and math.prod(x.facts.dims) != count:
        elements = "element" if count == 1 else "elements"
        raise CanonError(f"expected {count} {elements}, not {x.facts}")
    return ops.entries(x if x.facts.static else ops.reshape(ops.cast(x, np.int64), [count]))


def size_vector(x: Value) -> Value:
    """The elements of `x`, however many, as an int64 vector."""
    return flatten(ops.cast(x, np.int64))


def flatten(x: Value) -> Value:
    """The elements of `x` as a vector."""
    return x if x.ranked and x.rank == 1 else ops.reshape(x, [element_count(x)])


def element_count(x: Value) -> Size:
    return product(ops.sizes(x)) if x.ranked else ops.ReduceProd(shape_of(x), axes=[0])


def wait_for(*values: Value) -> None:
    """Defer the running rule while inference has yet to reach one of `values`."""
    for value in values:
        _ = value.dtype  # Reading a fact that is missing defers.


def shape_of(x: Value) -> Value:
    """The sizes of `x` as one vector, also where `x` is unranked. It waits while `x` is pending."""
    wait_for(x)
    return ops.vector(ops.sizes(x)) if x.ranked else ops.Shape(x)


def ranked_by(x: Value, *per_axis: Value) -> Value:
    """`x` with a rank: its own, or the length of an operand with an entry for each of its axes."""
    wait_for(x)
    lengths = [v.static_size(0) for v in per_axis if v.facts.static and v.rank]
    return x if x.ranked else ops.with_rank(x, lengths[0] if lengths else x.rank)


def scalar(size: Size) -> Value:
    """`size` with no axes, so that it combines with a tensor of any rank."""
    return ops.reshape(ops.vector([size]), [])


def iota(count: Size) -> Value:
    return ops.Iota(ops.vector([count]))


def product(sizes: Iterable[Size]) -> Size:
    sizes = list(sizes)
    number = math.prod(size for size in sizes if isinstance(size, int))
    values = [size for size in sizes if isinstance(size, Value)]
    return times(reduce(operator.mul, values), number) if values and number else number


def times(x: Value, factor: Size) -> Value:
    return x if factor == 1 else x * factor


def divided(size: Size, parts: Size) -> Size:
    """`size` over `parts`, which divides it in any valid run."""
    if isinstance(parts, int) and (parts < 1 or (isinstance(size, int) and size % parts)):
        raise CanonError(f"a size of {known(size)} does not split into {parts} equal parts")
    return size if parts == 1 else size // parts


def plus(a: Size, b: Size) -> Size:
    return a if b == 0 else b if a == 0 else a + b


def proved_at_most(a: Size, b: Size) -> bool:
    low, high = known(a), known(b)
    return a is b or (low is not None and high is not None and nonnegative(high - low))


def smaller(a: Size, b: Size) -> Size:
    return a if proved_at_most(a, b) else b if proved_at_most(b, a) else ops.Min(a, b)


def larger(a: Size, b: Size) -> Size:
    return a if proved_at_most(b, a) else b if proved_at_most(a, b) else ops.Max(a, b)


def equal(a: Size, b: Size) -> bool | Value:
    """A condition for `ops.select`."""
    return a == b if a is b or type(a) is type(b) is int else ops.Equal(a, b)


def from_front(index: Size, size: Size) -> Size:
    """An index or an axis that may count from the end, counted from the front."""
    return index if proved_at_most(0, index) else ops.select(index < 0, index + size, index)


def window(x: Value, axis: int, start: Size, length: Size) -> Value:
    """`length` slices of `x` from `start`. A known length stays known where the start is fed."""
    result = ops.slice_axis(x, axis, start, plus(start, length))
    if known(length) in (None, result.shape[axis]):
        return result
    shape = ops.sizes(x)
    shape[axis] = length
    return ops.reshape(result, shape)


def check_shapes(*shapes: Sequence[Dim] | None) -> None:
    """Refuse shapes that must be equal and are known not to be. Canonical ops would broadcast."""
    ranked = [shape for shape in shapes if shape is not None]
    columns = ({n for n in sizes if isinstance(n, int)} for sizes in zip(*ranked, strict=False))
    if len(set(map(len, ranked))) > 1 or any(len(numbers) > 1 for numbers in columns):
        raise CanonError(f"{' and '.join(str(list(shape)) for shape in ranked[:8])} must be equal")


def ranked_alike(values: Sequence[Value]) -> list[Value]:
    """`values`, which have one rank in any valid run, each with that rank among its facts."""
    if not values:
        raise CanonError("there is nothing to join")
    wait_for(*values)
    rank = next((value for value in values if value.ranked), values[0]).rank
    return [ops.with_rank(value, rank) for value in values]
