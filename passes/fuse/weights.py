"""The weights of a convolution or matrix product, and what a scale or shift does to them.

There is no rule in here. *Product* means a Conv, a ConvTranspose or a MatMul.
"""

from __future__ import annotations

import numpy as np

from canon import Op, Value, made_by
from canon.ops import Conv, ConvTranspose, MatMul

from ..support.axes import wide_axes
from ..support.embeddings import is_tied
from ..support.queries import Array, contents
from .affine import QUIETLY, is_modest, rounded, times


def weights_of(product: Value) -> Value | None:
    """The second operand of a product, if it is constant and not empty, and the first varies.

    A tied embedding does not count, since a scaled copy of it would be stored beside it.
    """
    if not made_by(product, Conv, ConvTranspose, MatMul) or not product.ranked:
        return None
    x, w = product.operands
    weights = contents(w)
    if weights is None or not weights.size or x.constant:
        return None
    return None if is_tied(w) else w


def channel_axis(product: Value) -> int:
    """The axis of the channels, in the result of a product and in its first operand."""
    return -1 if made_by(product, MatMul) else 1


def as_vector(array: Array, axis: int) -> Array | None:
    """`array` as a vector, if it varies along no other axis than `axis`."""
    varying = wide_axes(array.shape)
    return array.reshape(-1) if not varying or varying == [axis % array.ndim] else None


def _in_groups(weights: Array, groups: int) -> Array:
    """A kernel as [group, channel of its first axis, channel of its second axis, tap]."""
    return weights.reshape(groups, len(weights) // groups, weights.shape[1], -1)


@QUIETLY
def scaled_weights(op: Op, w: Value, scale: Array, *, of_result: bool) -> Value | None:
    """`w` times a `scale` for each channel of the result of `op`, or else of its operand."""
    weights = contents(w)
    assert weights is not None
    if not isinstance(op, Conv | ConvTranspose):
        return rounded(times(weights, scale if of_result else scale[:, None]), w)
    if scale.size > 1:
        # The first axis of a Conv's kernel is for the result; a ConvTranspose's, for the operand.
        on_first_axis = of_result if isinstance(op, Conv) else not of_result
        scale = scale.reshape((op.groups, -1, 1, 1) if on_first_axis else (op.groups, 1, -1, 1))
    return rounded(times(_in_groups(weights, op.groups), scale).reshape(weights.shape), w)


@QUIETLY
def bias_for_shift(op: Op, w: Value, shift: Array) -> Value | None:
    """What a shift of each channel of the operand of `op` adds to its result, if that is safe."""
    weights = contents(w)
    assert weights is not None
    if isinstance(op, MatMul):
        bias = (weights * shift[:, None]).sum(-2, keepdims=True)
    elif isinstance(op, Conv) and not np.any(op.pads):  # The padding is not shifted.
        each = shift.reshape(op.groups, 1, -1, 1) if shift.size > 1 else shift
        sums = (_in_groups(weights, op.groups) * each).sum((2, 3))
        bias = sums.reshape(1, -1, *[1] * len(op.pads))
    else:
        return None
    return rounded(bias, w) if is_modest(shift, w) and is_modest(bias, w) else None
