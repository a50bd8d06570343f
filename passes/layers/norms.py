"""Finds RMSNorm and GroupNorm: first the normalisation, then the scale and bias that follow it."""

from __future__ import annotations

import math
import typing
from typing import Any

import numpy as np

from canon import (
    Never,
    Value,
    const,
    exclusive,
    literal,
    made_by,
    named,
    never,
    one_of,
    ops,
    rule,
    variables,
)
from canon.ops import GroupNorm, LayerNorm, Reshape, RMSNorm, Sqrt, Transpose

from ..support.axes import wide_axes
from ..support.queries import HORIZON, scalar
from ._examples import GROUP_NORM, RMS_NORM, SCALED_GROUP_NORM
from ._indices import Lost, View, arrange, extent, join, leaves

x, v, g, y, s, b, c = variables("x v g y s b c")
_ROOT = exclusive(Sqrt(v))


@rule(
    x / _ROOT,
    exclusive(x * g) / _ROOT,
    x * exclusive(g / _ROOT),
    approximate=True,
    examples=RMS_NORM,
)
def find_rms_norm(x: Value, v: Value, g: Any = None) -> Value | Never:
    """x / sqrt(mean(x * x) + epsilon) = rms_norm(x), where the mean may be a sum over a count."""
    epsilon, factor = 0.0, 1.0
    if made_by(v, ops.Add) and scalar(v.operands[1]) is not None:
        v, epsilon = v.operands[0], float(scalar(v.operands[1]))
    if made_by(v, ops.Mul, ops.Div) and (number := scalar(v.operands[1])):
        v, factor = v.operands[0], float(number) if made_by(v, ops.Mul) else 1 / float(number)
    if not isinstance(v.op, ops.ReduceMean | ops.ReduceSum) or not 0 <= epsilon < math.inf:
        return never("what is under the root is not a mean, plus a finite epsilon")
    (square,), axes = v.operands, v.op.axes
    if not _is_square(square, x):
        return never("the mean is not that of the square of x")
    count = math.prod(x.static_size(k) for k in axes) if made_by(v, ops.ReduceSum) else 1
    if x.dtype.itemsize < 4 or not math.isclose(factor * count, 1, rel_tol=np.finfo(x.dtype).eps):
        return never("the sum is not divided by its count, or is in less than float32")
    if any(axis > axes[0] and axis not in axes for axis in wide_axes(x.shape)):
        return never("the axes of the mean are not the last ones")
    norm = RMSNorm(x, axis=axes[0], epsilon=epsilon)
    return norm if g is None else norm * g


def _is_square(square: Value, x: Value) -> bool:
    """Whether `square` is x * x. A reshape that makes x will have sunk below the product."""
    if made_by(square, Reshape) and made_by(x, Reshape) and square.shape == x.shape:
        square, x = square.operands[0], x.operands[0]
    return made_by(square, ops.Mul) and square.operands == (x, x)


@rule(exclusive(named(y, RMSNorm(x, None))) * literal(g), approximate=True)
def scale_rms_norm(root: Value, y: Value, x: Value, g: Value) -> Value | Never:
    """rms_norm(x) * g = rms_norm(x, g)."""
    op: Any = y.op
    features = [x.static_size(axis) for axis in range(op.axis, x.rank)]
    gain = g.array.reshape((1,) * (root.rank - g.rank) + g.array.shape)
    if root.shape != y.shape or any(size != 1 for size in gain.shape[: op.axis]):
        return never("g differs between the rows that are normalised")
    scale: Value = op(x, np.broadcast_to(gain[(0,) * op.axis], features).copy())
    return scale


def _moves_to(value: Value) -> list[Value]:
    """The values that lead to `value` by moves, from the first that no move makes."""
    path = [value]
    while made_by(path[0], Reshape, Transpose) and len(path) < HORIZON:
        path.insert(0, path[0].operands[0])
    return path


def _followed(path: list[Value]) -> tuple[View, View]:
    """The views of the first and the last value of `path`."""
    first = last = View.of(path[0])
    for move in path[1:]:
        last = last.after(move)
    return first, last


@rule(LayerNorm(x, s, b), approximate=True, examples=GROUP_NORM)
def find_group_norm(op: LayerNorm, x: Value, s: Value, b: Value) -> Value | Never:
    """layer_norm(x in groups of channels) = group_norm(x), in any layout."""
    gain, shift = ((c.operands[0] if made_by(c, ops.Broadcast) else c).splat for c in (s, b))
    if (gain, shift) != (1, 0):
        return never("the norm has a scale or a bias that is the same for each row")
    try:
        source, view = _followed(_moves_to(x))
        inner = leaves(index for axis in view.axes[op.axis :] for index in axis)
        split = [
            axis for axis in map(leaves, source.axes) if 0 < len({*axis} & {*inner}) < len(axis)
        ]
        if len(split) != 1 or not isinstance(count := extent(channels := split[0]), int):
            return never("no one static axis is split into groups")
        groups = [index for index in channels if index not in inner]
        image = [axis for axis in source.axes if axis and {*leaves(axis)} <= {*inner}]
        if channels[: len(groups)] != groups or not (image or source.value.rank > 3):
            return never("the groups are not of neighbouring channels of an image")
        batch = [index for index in source.indices if index not in inner + groups]
        layout = [batch, channels, *image]
        ones, zeros = (np.full(count, number, x.dtype) for number in (1, 0))
        norm = GroupNorm(groups=typing.cast(int, extent(groups)), epsilon=op.epsilon)
        return arrange(View(norm(arrange(source, layout), ones, zeros), layout), view.axes)
    except Lost as reason:
        return never(str(reason))


@rule(one_of(ops.Mul, ops.Add)(y, literal(c)), approximate=True, examples=SCALED_GROUP_NORM)
def scale_group_norm(root: Value, y: Value, c: Value) -> Value | Never:
    """group_norm(x, s, 0) * c = group_norm(x, s * c, 0), and so for a bias, through any moves."""
    path = _moves_to(y)
    if not made_by(path[0], GroupNorm) or not all(value.used_once for value in path):
        return never("the operand is not a GroupNorm that nothing else uses")
    x, scale, bias = path[0].operands
    scales = made_by(root, ops.Mul)
    if bias.splat != 0 or (scales and scale.splat != 1) or root.shape != y.shape:
        return never("the norm has such a parameter already, or c widens it")
    try:
        norm, view = _followed(path)
        along = View(c, join(view.axes, c.shape)[1])
        vector = arrange(along, [norm.axes[1]], whole=[0]) if c.rank else None
        if vector is None:
            vector = const(np.full(x.static_size(1), c.array))
        new = path[0].op(x, *((vector, bias) if scales else (scale, vector)))
        return arrange(View(new, norm.axes), view.axes)
    except Lost as reason:
        return never(str(reason))
