"""Lowers TensorFlow's ops that read a shape, or give the same elements another."""

from __future__ import annotations

import math
import operator
from functools import reduce

import numpy as np

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size
from canon.symbolic import Call, Dim, maximum, nonnegative

from ._sizes import (
    element_count,
    flatten,
    from_front,
    iota,
    larger,
    listed,
    product,
    ranked_by,
    scalar,
    shape_of,
    single,
    size_vector,
)


@rule(tf.Shape)
def lower_shape(op: tf.Shape, x: Value) -> Value:
    """Shape(x) = the sizes of x, joined."""
    return ops.cast(shape_of(x), op.out_type)


@rule(tf.ShapeN)
def lower_shape_n(op: tf.ShapeN, *xs: Value) -> list[Value]:
    """ShapeN(xs) = the shape of each."""
    return [ops.cast(shape_of(x), op.out_type) for x in xs]


@rule(tf.Size)
def lower_size(op: tf.Size, x: Value) -> Value:
    """Size(x) = the product of its sizes."""
    return ops.cast(scalar(element_count(x)), op.out_type)


@rule(tf.Rank)
def lower_rank(x: Value) -> Value:
    """Rank(x) = the length of its shape."""
    return ops.cast(scalar(ops.size(shape_of(x), 0)), np.int32)


@rule(tf.Reshape)
def lower_reshape(root: Value, x: Value, shape: Value) -> Value:
    """Reshape(x, shape) = the same, with what the other sizes leave over in the place of -1."""
    dims = shape.facts.elements
    if dims is not None and -1 not in dims and _literal(x, dims):
        return ops.Reshape(x, size_vector(shape))
    if dims is not None and dims.count(-1) > 1:
        raise CanonError(f"only one size of {list(dims)} may be -1")
    # Everything divides 0, so a known 0 on either side leaves nothing to learn by cancelling.
    if dims and -1 in dims and None not in dims and x.ranked and 0 not in (*dims, *x.shape):
        missing = _cancel(root, x, [dim for dim in dims if dim is not None and dim != -1])
        if missing is not None:
            return ops.Reshape(x, ops.vector(missing if n == -1 else n for n in ops.entries(shape)))
    target = size_vector(shape)
    # Beside a 0, TensorFlow counts every 0 as 1, in x and in the target.
    given, sizes = ops.ReduceProd(ops.Abs(target), axes=[0]), shape_of(x)
    if not (given.constant and given.ints[0]):
        sizes = ops.Max(sizes, 1 - given)
    missing = ops.ReduceProd(sizes, axes=[0]) // ops.ReduceProd(ops.Max(target, 1), axes=[0])
    return ops.Reshape(x, ops.Select(ops.Equal(target, -1), missing, target))


def _literal(x: Value, dims: tuple[Dim | None, ...]) -> bool:
    """Whether none of `dims` can turn out to be -1."""
    known = [dim for dim in dims if dim is not None]
    if len(known) < len(dims):
        return False
    # A size such as n - 2 is not provably positive, but one that x has, or that fills x, must be.
    shape = x.facts.shape or ()
    if all(nonnegative(dim) or dim in shape for dim in known):
        return True
    return x.ranked and 0 not in shape and math.prod(known) == math.prod(shape)


def _cancel(root: Value, x: Value, given: list[Dim]) -> Size | None:
    """The element count of `x` over the product of `given`, unless it must divide by a symbol."""
    left: dict[int, Dim] = dict(enumerate(x.shape))
    divisor: Dim = 1
    for dim in given:
        twin = next((axis for axis, size in left.items() if size == dim), None)
        if twin is None or isinstance(dim, int):
            divisor *= dim
        else:
            del left[twin]
    if isinstance(divisor, int):
        number = math.prod(size for size in left.values() if isinstance(size, int))
        common = math.gcd(number, divisor)
        dynamic = [ops.size(x, axis) for axis, size in left.items() if not isinstance(size, int)]
        count = product([*dynamic, number // common])
        return count if divisor == common else count // (divisor // common)
    total: Dim = math.prod(left.values())
    symbolic = divisor // math.gcd(*(factor for _, factor in divisor.terms))
    wider = next((size for size in left.values() if _broadcast_from(size, symbolic)), None)
    if wider is not None:
        # A mask may have widened the batch. The ratio is whole, and beside a 0 it counts as 1.
        ratio = maximum(wider, 1 - symbolic) // maximum(symbolic, 1)
        total = total // wider * symbolic * ratio
    if total // symbolic * symbolic != total or root.node.graph is None:
        return None
    return ops.compute_size(total // divisor, root.node.graph)


def _broadcast_from(size: Dim, source: Dim) -> bool:
    """Whether `size` is what `source` and some other sizes broadcast to."""
    atom = None if isinstance(size, int) else size.atom
    if not isinstance(atom, Call) or atom.kind != "broadcast":
        return False
    inner = None if isinstance(source, int) else source.atom
    parts = inner.arguments if isinstance(inner, Call) and inner.kind == "broadcast" else [source]
    return all(part in atom.arguments for part in parts)


@rule(tf.ExpandDims)
def lower_expand_dims(x: Value, dim: Value) -> Value:
    """ExpandDims(x, dim) = x reshaped, with a 1 put into its shape."""
    axis = single(dim)
    if x.ranked and isinstance(axis, int):
        return ops.expand_dims(x, [axis])
    shape = shape_of(x)
    rank = ops.size(shape, 0)
    cut = from_front(axis, rank + 1)
    parts: list[Size] = [ops.slice_axis(shape, 0, 0, cut), 1, ops.slice_axis(shape, 0, cut, rank)]
    return ops.Reshape(x, ops.reshape(ops.vector(parts), [rank + 1]))


@rule(tf.Squeeze)
def lower_squeeze(op: tf.Squeeze, x: Value) -> Value:
    """Squeeze(x) = x reshaped. With no axes named, dynamic sizes leave the result unranked."""
    if x.ranked and op.squeeze_dims:
        if any(isinstance(n := ops.size(x, axis), int) and n != 1 for axis in op.squeeze_dims):
            raise CanonError(f"the axes {list(op.squeeze_dims)} of {x.facts} are not of size 1")
        return ops.squeeze(x, op.squeeze_dims)
    if x.facts.static:
        return ops.reshape(x, [size for size in ops.sizes(x) if size != 1])
    shape = shape_of(x)
    if op.squeeze_dims:
        rank = ops.size(shape, 0)
        axes = [ops.Equal(iota(rank), from_front(axis, rank)) for axis in op.squeeze_dims]
        gone = reduce(operator.or_, axes)
    else:
        gone = ops.Equal(shape, 1)
    return ops.Reshape(x, ops.Gather(shape, flatten(ops.NonZero(~gone)), axis=0))


@rule(tf.Transpose)
def lower_transpose(x: Value, perm: Value) -> Value:
    """Transpose(x, perm) = the same, with `perm` as an attribute. A fed one needs a Gather."""
    if x.dtype and perm.dtype and not x.ranked and not perm.facts.static:
        return _transpose_unranked(x, perm)
    x = ranked_by(x, perm)
    if perm.constant:
        return ops.transpose(x, [ops.positive_axis(axis, x.rank) for axis in perm.ints])
    if x.rank < 2:
        return x
    sizes, order = ops.sizes(x), ops.vector(listed(perm, x.rank)) % x.rank
    strides = [product(sizes[axis + 1 :]) for axis in range(x.rank)]
    counts, steps = (
        ops.entries(ops.Gather(ops.vector(v), order, axis=0)) for v in (sizes, strides)
    )
    offsets = [
        ops.expand_dims(iota(counts[axis]) * steps[axis], [k for k in range(x.rank) if k != axis])
        for axis in range(x.rank)
    ]
    return ops.Gather(flatten(x), reduce(operator.add, offsets), axis=0)


def _transpose_unranked(x: Value, perm: Value) -> Value:
    """Gathers each element of the result from the offset that its coordinates have in `x`."""
    shape = shape_of(x)
    order = size_vector(perm) % ops.maximum(ops.size(shape, 0), 1)
    new_shape = ops.Gather(shape, order, axis=0)
    # A size of 0 leaves no element to place, but nothing may be divided by it.
    sizes = ops.Max(new_shape, 1)
    positions = ops.expand_dims(iota(element_count(x)), [1])
    coordinates = positions // ops.expand_dims(_strides(sizes), [0]) % ops.expand_dims(sizes, [0])
    steps = ops.expand_dims(ops.Gather(_strides(shape), order, axis=0), [0])
    offsets = flatten(ops.ReduceSum(coordinates * steps, axes=[1]))
    return ops.Reshape(ops.Gather(flatten(x), offsets, axis=0), new_shape)


def _strides(shape: Value) -> Value:
    return ops.CumProd(shape, axis=0, exclusive=True, reverse=True)


@rule(tf.InvertPermutation)
def lower_invert_permutation(x: Value) -> Value:
    """InvertPermutation(x) = 0, 1, 2, ... scattered to the places x."""
    places = size_vector(x)
    positions = ops.cast(iota(ops.size(places, 0)), x.dtype)
    return ops.ScatterNd(positions, ops.expand_dims(places, [1]), positions)


@rule(tf.BroadcastArgs)
def lower_broadcast_args(s0: Value, s1: Value) -> Value:
    """BroadcastArgs(s0, s1) = their common sizes, once leading 1s have made them equally long."""
    shapes = [size_vector(s0), size_vector(s1)]
    rank = larger(*(ops.size(shape, 0) for shape in shapes))
    padded = [
        ops.vector([ops.broadcast(const(1, np.int64), [rank - ops.size(shape, 0)]), shape])
        for shape in shapes
    ]
    return ops.cast(ops.CommonSize(*padded), s0.dtype)
