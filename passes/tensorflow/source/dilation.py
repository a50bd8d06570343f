"""Dilated convolutions that TensorFlow spelled with SpaceToBatchND. This runs before lowering."""

from __future__ import annotations

from typing import Any

import numpy as np

from canon import Value, const, constant, named, never, one_of, rule, variables
from canon.dialects import tensorflow as tf

from ...support.attributes import with_attributes
from ...support.examples import example

x, y, w, block, same, pads, crops, axis = variables("x y w block same pads crops axis")
_CONV = one_of(tf.Conv2D, tf.Conv3D, tf.DepthwiseConv2dNative)
_BATCHED = tf.SpaceToBatchND(x, constant(block), pads)


def _dilated(x: Value, w: Value, conv: Any) -> Any:
    block, inner = const([2, 3][: x.rank - 2]), conv(strides=[1] * 4, padding="VALID")
    x = tf.SpaceToBatchND(x, block, const([[1, 1], [2, 0]][: x.rank - 2]))
    if len(block.ints) == 2:
        return tf.BatchToSpaceND(inner(x, w), block, const([[0, 1], [1, 0]]))
    row = tf.Squeeze(inner(tf.ExpandDims(x, const(-3)), w), squeeze_dims=[-3])
    return tf.BatchToSpaceND(row, block, const([[0, 1]]))


_EXAMPLES = [
    example(lambda x, w: _dilated(x, w, tf.Conv2D), ["n", 4, 7, 2], [2, 2, 2, 3]),
    example(lambda x, w: _dilated(x, w, tf.DepthwiseConv2dNative), [2, 4, 4, 2], [3, 1, 2, 2]),
    example(lambda x, w: _dilated(x, w, tf.Conv2D), ["n", 6, 2], [1, 3, 2, 2]),
    example(lambda x, w: _dilated(x, w, tf.Conv2D), ["n", 4, 2], [1, 3, 2, 2]),
]


@rule(
    tf.BatchToSpaceND(named(y, _CONV(_BATCHED, w)), constant(same), crops),
    tf.BatchToSpaceND(
        tf.Squeeze(named(y, _CONV(tf.ExpandDims(_BATCHED, constant(axis)), w))),
        constant(same),
        crops,
    ),
    examples=_EXAMPLES,
)
def dilate_conv(
    root: Value, x: Value, y: Value, w: Value, block: Value, same: Value, pads: Value,
    crops: Value, axis: Any = None,
) -> Any:  # fmt: skip
    """batch_to_space(conv(space_to_batch(x))) = crop(conv(pad(x))), dilated by the block."""
    op: Any = y.op
    rank, inner = len(op.data_format), root.operands[0]
    if block.ints != same.ints or op.padding != "VALID" or {*op.strides, *op.dilations} != {1}:
        return never("the blocks differ, or the convolution is padded, strided or dilated")
    # With `axis`, the convolution is of one axis fewer, and x gets a unit axis just for it.
    rank_of_x = rank if axis is None else rank - 1
    dilations = [1, *block.ints] + [1] * (rank_of_x - 1 - len(block.ints))
    if axis is not None:
        squeeze: Any = inner.op
        at = axis.ints[0] % rank
        if [k % rank for k in squeeze.squeeze_dims] != [at] or op.data_format[at] in "NC":
            return never("the axis that is squeezed is not the spatial one that was added")
        dilations.insert(at, 1)
    if len(dilations) != rank or dilations[op.data_format.index("C")] != 1 or min(dilations) < 1:
        return never("the block does not fit the spatial axes")
    # With blocks of one cell, the two ops only pad and crop.
    ones = const(np.ones_like(block.array))
    x = tf.SpaceToBatchND(x, ones, pads)
    dilated = with_attributes(op, dilations=dilations)
    result = dilated(x, w) if axis is None else inner.op(dilated(tf.ExpandDims(x, axis), w))
    return tf.BatchToSpaceND(result, ones, crops)
