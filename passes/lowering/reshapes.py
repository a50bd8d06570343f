"""Reshapes that leave a size to be worked out, or that add and drop axes of size 1."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from functools import reduce

from canon import (
    CanonError,
    Graph,
    Value,
    ops,
)
from canon.ops import Size
from canon.symbolic import Call, Dim, maximum, nonnegative

from .sizes import flatten, from_front, iota, product, shape_of, size_vector


def reshape_inferring(x: Value, shape: Value, graph: Graph | None) -> Value:
    """`x` in `shape`, where a size of -1 is what the others leave over. `graph` is the rule's."""
    dims = shape.facts.elements
    if dims is not None and -1 not in dims and never_minus_one(x, dims):
        return ops.Reshape(x, size_vector(shape))
    if dims is not None and dims.count(-1) > 1:
        raise CanonError(f"only one size of {list(dims)} may be -1")
    # Everything divides 0, so a known 0 on either side leaves nothing to learn by cancelling.
    if dims and -1 in dims and None not in dims and x.ranked and 0 not in (*dims, *x.shape):
        missing = _missing_size(graph, x, [dim for dim in dims if dim is not None and dim != -1])
        if missing is not None:
            return ops.Reshape(x, ops.vector(missing if n == -1 else n for n in ops.entries(shape)))
    target = size_vector(shape)
    # Otherwise the run divides the element count by the product of the other sizes. If the target
    # has a 0, every 0 counts as 1, in x and in the target: only then is `1 - given` above 0.
    given, sizes = ops.ReduceProd(ops.Abs(target), axes=[0]), shape_of(x)
    if not (given.constant and given.ints[0]):
        sizes = ops.Max(sizes, 1 - given)
    missing = ops.ReduceProd(sizes, axes=[0]) // ops.ReduceProd(ops.Max(target, 1), axes=[0])
    return ops.Reshape(x, ops.Select(ops.Equal(target, -1), missing, target))


def never_minus_one(x: Value, dims: tuple[Dim | None, ...]) -> bool:
    """Whether none of `dims` can turn out to be -1."""
    known = [dim for dim in dims if dim is not None]
    if len(known) < len(dims):
        return False
    # A size such as n - 2 is not provably positive, but one that x has, or that fills x, must be.
    shape = x.facts.shape or ()
    if all(nonnegative(dim) or dim in shape for dim in known):
        return True
    return x.ranked and 0 not in shape and math.prod(known) == math.prod(shape)


def _missing_size(graph: Graph | None, x: Value, given: list[Dim]) -> Size | None:
    """The size that -1 stands for when `x` is reshaped to it and the sizes `given`.

    It is the element count of `x` over the product of `given`. A symbolic size may be 0 in a run,
    so each must cancel, and not be divided by. None if one does not.
    """
    remaining: dict[int, Dim] = dict(enumerate(x.shape))  # By axis, the sizes not yet cancelled.
    divisor: Dim = 1
    for dim in given:
        equal_axis = next((axis for axis, size in remaining.items() if size == dim), None)
        if equal_axis is None or isinstance(dim, int):
            divisor *= dim
        else:
            del remaining[equal_axis]

    if isinstance(divisor, int):  # Every symbolic size met its equal in x.
        number = math.prod(size for size in remaining.values() if isinstance(size, int))
        common = math.gcd(number, divisor)
        dynamic = [ops.size(x, k) for k, size in remaining.items() if not isinstance(size, int)]
        count = product([*dynamic, number // common])
        return count if divisor == common else count // (divisor // common)

    # The rest may still cancel as polynomials, as n does in a size of n * m.
    total: Dim = math.prod(remaining.values())
    symbolic = divisor // math.gcd(*(factor for _, factor in divisor.terms))  # 12 * n gives n.
    wider = next((size for size in remaining.values() if _broadcast_from(size, symbolic)), None)
    if wider is not None:
        # x has broadcast(n, m) where n is given, as when a mask has widened the batch. That is a
        # whole multiple of n, so write it as n * ratio. Where n is 0, both count as 1.
        ratio = maximum(wider, 1 - symbolic) // maximum(symbolic, 1)
        total = total // wider * symbolic * ratio
    if total // symbolic * symbolic != total or graph is None:
        return None
    return ops.compute_size(total // divisor, graph)


def _broadcast_from(size: Dim, source: Dim) -> bool:
    """Whether `size` is what `source` and some other sizes broadcast to."""
    atom = None if isinstance(size, int) else size.atom
    if not isinstance(atom, Call) or atom.kind != "broadcast":
        return False
    inner = None if isinstance(source, int) else source.atom
    parts = inner.arguments if isinstance(inner, Call) and inner.kind == "broadcast" else [source]
    return all(part in atom.arguments for part in parts)


def insert_axis(x: Value, axis: Size) -> Value:
    """`x`, which may be unranked, with a new axis of size 1 at a place that may be fed."""
    if x.ranked and isinstance(axis, int):
        return ops.expand_dims(x, [axis])
    shape = shape_of(x)
    rank = ops.size(shape, 0)
    cut = from_front(axis, rank + 1)
    parts: list[Size] = [ops.slice_axis(shape, 0, 0, cut), 1, ops.slice_axis(shape, 0, cut, rank)]
    return ops.Reshape(x, ops.reshape(ops.vector(parts), [rank + 1]))


def drop_axes(x: Value, axes: Sequence[Size]) -> Value:
    """`x` without `axes`, which may be fed; or if there are none, without all of size 1."""
    fixed = [axis for axis in axes if isinstance(axis, int)]
    if x.ranked and axes and len(fixed) == len(axes):
        if any(isinstance(n := ops.size(x, axis), int) and n != 1 for axis in fixed):
            raise CanonError(f"the axes {fixed} of {x.facts} are not of size 1")
        return ops.squeeze(x, fixed)
    if x.facts.static and not axes:
        return ops.reshape(x, [size for size in ops.sizes(x) if size != 1])
    shape = shape_of(x)
    if axes:
        rank = ops.size(shape, 0)
        named = [ops.Equal(iota(rank), from_front(axis, rank)) for axis in axes]
        gone = reduce(operator.or_, named)
    else:
        gone = ops.Equal(shape, 1)
    return ops.Reshape(x, ops.Gather(shape, flatten(ops.NonZero(~gone)), axis=0))


def repeat_cells(x: Value, axis: int, count: int) -> Value:
    """`x` with each cell along `axis` repeated `count` times."""
    sizes = ops.sizes(x)
    before, after = sizes[: axis + 1], sizes[axis + 1 :]
    copies = ops.broadcast(ops.expand_dims(x, [axis + 1]), [*before, count, *after])
    return ops.reshape(copies, [*before[:-1], before[-1] * count, *after])
