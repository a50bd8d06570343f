"""Lowers TensorFlow's ops that read a shape, or give the same elements another."""

from __future__ import annotations

import operator
from functools import reduce

import numpy as np

from canon import Value, const, ops, rule
from canon.dialects import tensorflow as tf

from ..lowering.reshapes import drop_axes, insert_axis, reshape_inferring
from ..lowering.sizes import (
    element_count,
    flatten,
    iota,
    larger,
    listed,
    product,
    ranked_by,
    scalar,
    shape_of,
    single,
    size_vector,
    wait_for,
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
    return reshape_inferring(x, shape, root.node.graph)


@rule(tf.ExpandDims)
def lower_expand_dims(x: Value, dim: Value) -> Value:
    """ExpandDims(x, dim) = x reshaped, with a 1 put into its shape."""
    return insert_axis(x, single(dim))


@rule(tf.Squeeze)
def lower_squeeze(op: tf.Squeeze, x: Value) -> Value:
    """Squeeze(x) = x reshaped. With no axes named, dynamic sizes leave the result unranked."""
    return drop_axes(x, op.squeeze_dims)


@rule(tf.Transpose)
def lower_transpose(x: Value, perm: Value) -> Value:
    """Transpose(x, perm) = the same, with `perm` as an attribute. A fed one needs a Gather."""
    wait_for(x, perm)
    if not x.ranked and not perm.facts.static:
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
