"""Constant scales and shifts merge with each other, and fold into weights.

Each fold rounds a new constant. So that the constants do not depend on the order of the rewrites,
each fold yields to the folds just before it: a chain folds from its start.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from canon import (
    Never,
    Op,
    Value,
    either,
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
from canon.ops import Add, Conv, ConvTranspose, Div, LayerNorm, MatMul, Mul

from ..support.examples import example
from ..support.queries import (
    HORIZON,
    MOVES,
    SOON_ROUNDED,
    contents,
    feeds_a_step,
    is_float,
    reaches,
)
from .affine import QUIETLY, as_step, is_modest, rounded, swallows, times
from .layer_norm import per_feature
from .weights import as_vector, bias_for_shift, channel_axis, scaled_weights, weights_of

x, y, w, a, b, c, xs = variables("x y w a b c xs")
_C = literal(c)

_fold = partial(rule, approximate=True, yields_to=("fold_scale", "fold_input_scale"))
_fold_scale = partial(_fold, group="fold_scale")

_NO_STEP = never("it is not a finite scale or shift of floats that keeps their shape")
_NO_WEIGHTS = never("the product has no constant weights of its own")
_NOT_PER_CHANNEL = never("the constant varies along another axis than the channels")
_OUT_OF_RANGE = never("the new constant would overflow or underflow")
_SWALLOWED = never("one shift would be wholly lost in the other")


def _scalings(inner: Any) -> list[Any]:
    """Patterns for a constant scale of `inner`, which has no other use."""
    return [exclusive(inner) * _C, exclusive(inner) / _C]


_SCALE = named(y, one_of(Mul, Div)(x, literal(a)))
_SHIFT = named(y, either(x + literal(a), literal(a) - x))
_PRODUCT = named(y, one_of(Conv, ConvTranspose, MatMul)(x, w))
_NORM = named(y, LayerNorm(x, a, b))


@_fold_scale(*_scalings(_SCALE), _C - exclusive(_SCALE))
def fold_scale_into_scale(root: Value, y: Value) -> Value | Never:
    """(x * a) * c = x * (a * c), and c - x * a = x * -a + c."""
    return _merge_steps(root, y)


@_fold_scale(exclusive(_SHIFT) + _C, *_scalings(_SHIFT), _C - exclusive(_SHIFT))
def fold_scale_into_shift(root: Value, y: Value) -> Value | Never:
    """(x + a) * c = x * c + a * c, and (x + a) + c = x + (a + c)."""
    return _merge_steps(root, y)


@QUIETLY
def _merge_steps(root: Value, y: Value) -> Value | Never:
    """One scale and then one shift, for the step `root` on the step `y`."""
    outer, inner = as_step(root), as_step(y)
    if outer is None or inner is None:
        return _NO_STEP
    constants = (outer.scale, outer.shift, inner.scale, inner.shift)
    shapes = [array.shape for array in constants if array is not None]
    if np.prod(np.broadcast_shapes(*shapes)) > max(map(np.prod, shapes)):
        return never("the merged constant would be larger than either")
    scale = times(inner.scale, outer.scale)
    shift = None if inner.shift is None else times(inner.shift, outer.scale)
    if not is_modest(shift, y):
        return never("the shift is so large that moving it would cancel digits")
    if outer.shift is not None:
        if shift is not None and swallows(shift, outer.shift, y):
            return _SWALLOWED
        shift = outer.shift if shift is None else shift + outer.shift
    if feeds_a_step(root):
        return SOON_ROUNDED
    result = inner.x
    for op, array in ((Mul, scale), (Add, shift)):
        if array is not None:
            if (constant := rounded(array, y)) is None:
                return _OUT_OF_RANGE
            result = op(result, constant)
    return result


_MULTIPLIER = exclusive(x * literal(a))


@_fold_scale(
    *_scalings(w * named(y, either(_MULTIPLIER, exclusive(ops.Reshape(_MULTIPLIER, b))))),
    examples=[
        example(lambda w, x: w * (x * [[3, -0.5]]) * 0.25, ["n", 2], []),
        example(lambda w, x: w * ops.reshape(x * [3, 5], [1, 2]) / 3, ["n", 2], []),
    ],
)
@QUIETLY
def fold_scale_into_multiplier(
    root: Value, w: Value, y: Value, x: Value, a: Value, c: Value, b: Value | None = None
) -> Value | Never:
    """(w * (x * a)) * c = w * (x * (a * c)), where x * a is the smaller factor.

    Dynamic quantization scales an integer product so, and runtimes fuse just that one Mul.
    """
    step = as_step(root)
    if step is None or step.scale is None or c.rank:
        return never("the constant is not a finite float scalar")
    if w.constant or x.constant or y.shape == root.shape:
        return never("the scaled factor is not the smaller, or a factor is constant")
    if not (is_modest(step.scale, c) and is_modest(1 / step.scale, c)):
        return never("the scale is so far from 1 that the factor might overflow or underflow")
    if feeds_a_step(root):
        return SOON_ROUNDED
    scale = rounded(times(a.array.astype(np.float64), step.scale), y)
    if scale is None:
        return _OUT_OF_RANGE
    return w * (x * scale if b is None else ops.Reshape(x * scale, b))


@_fold_scale(*_scalings(_PRODUCT), -exclusive(_PRODUCT))
def fold_scale_into_weights(root: Value, x: Value, y: Value, w: Value) -> Value | Never:
    """(x @ w) * c = x @ (w * c), and so for convolutions."""
    step, axis = as_step(root), channel_axis(y)
    if step is None or step.scale is None:
        return _NO_STEP
    if weights_of(y) is None:
        return _NO_WEIGHTS
    scale = as_vector(step.scale, axis)
    if scale is None or scale.size not in (1, y.shape[axis]):
        return _NOT_PER_CHANNEL
    if feeds_a_step(root):
        return SOON_ROUNDED
    scaled = scaled_weights(y.op, w, scale, of_result=True)
    return _OUT_OF_RANGE if scaled is None else y.op(x, scaled)


@_fold_scale(exclusive(_NORM) + _C, *_scalings(_NORM), _C - exclusive(_NORM), -exclusive(_NORM))
def fold_scale_into_norm(
    root: Value, x: Value, y: Value, a: Value, b: Value, c: Value | None = None
) -> Value | Never:
    """layer_norm(x, a, b) * c = layer_norm(x, a * c, b * c), and a shift goes into b."""
    step, scale, bias = as_step(root), contents(a), contents(b)
    if step is None:
        return _NO_STEP
    if scale is None or bias is None:
        return never("the norm's scale or bias is not constant")
    if c is not None and not per_feature(y, c):
        return never("the constant differs between the rows that are normalised")
    with np.errstate(all="ignore"):
        if step.shift is not None and bias.any() and swallows(bias, step.shift, x):
            return _SWALLOWED
        # Adding 0 turns -0 into 0, so that there is one way to have no bias.
        new_bias = times(bias, step.scale) + (0 if step.shift is None else step.shift)
        new_scale = times(scale, step.scale)
    folded = [rounded(array.reshape(bias.shape), x) for array in (new_scale, new_bias)]
    if None in folded:
        return _OUT_OF_RANGE
    return SOON_ROUNDED if feeds_a_step(root) else y.op(x, *folded)


@_fold_scale(*_scalings(a @ b))
def fold_scale_into_factor(op: Op, root: Value, a: Value, b: Value, c: Value) -> Value | Never:
    """(a @ b) * c = (a * c) @ b, for a scalar c and a varying b: c nears the weights behind a."""
    if c.rank or as_step(root) is None or not is_modest(c.array, c):
        return never("the constant is not a float scalar of modest size")
    if contents(b) is not None:
        return never("the second factor is constant")
    if _follows_varying_product(a):
        return never("the scale would pass on through another product, and so through any number")
    return SOON_ROUNDED if feeds_a_step(root) else op(a, c) @ b


def _follows_varying_product(a: Value) -> bool:
    """Whether only scales, shifts and moves lie between `a` and a MatMul that has no weights."""

    def before(value: Value) -> list[Value]:
        if step := as_step(value):
            return [step.x]
        return [value.operands[0]] if made_by(value, *MOVES) else []

    return reaches(a, before, lambda value: made_by(value, MatMul) and weights_of(value) is None)


_STEP = named(y, one_of(Add, Mul, Div)(x, _C))


@_fold(one_of(Conv, ConvTranspose, MatMul)(either(_STEP, exclusive(ops.Transpose(_STEP))), w))
def fold_input_scale(op: Op, root: Value, x: Value, y: Value, w: Value) -> Value | Never:
    """(x * c) @ w = x @ (c * w) and (x + c) @ w = x @ w + c @ w, and so for convolutions."""
    if weights_of(root) is None:
        return _NO_WEIGHTS
    if (step := as_step(y)) is None:
        return _NO_STEP
    if not y.used_once and (step.scale is None or not _only_weighted(y, op)):
        return never("the step has other users, which would keep it")
    between, axis = root.operands[0].op, channel_axis(root)
    if isinstance(between, ops.Transpose):
        x, axis = between(x), between.perm[axis]
    vector = as_vector(times(step.scale, step.shift), axis)  # The step has just one of the two.
    if vector is None:
        return _NOT_PER_CHANNEL
    if feeds_a_step(root):
        return SOON_ROUNDED
    if step.shift is None:
        scaled = scaled_weights(op, w, vector, of_result=False)
        return _OUT_OF_RANGE if scaled is None else op(x, scaled)
    bias = bias_for_shift(op, w, vector)
    if bias is None:
        return never("the shift is too large to move, or does not reach every window alike")
    return op(x, w) + bias


def _only_weighted(y: Value, op: Op) -> bool:
    """Whether each of the few users of `y` is an op of the class of `op`, with constant weights."""
    users = y.users
    return len(users) <= HORIZON and all(
        type(user.op) is type(op) and weights_of(user.results[0]) is not None for user in users
    )


_SCALED = exclusive(named(y, one_of(Mul, Div)(x, _C)))
_HEADS = exclusive(ops.Reshape(_SCALED, a))


@_fold(
    MatMul(w, _SCALED),
    MatMul(w, exclusive(ops.Transpose(_SCALED))),
    MatMul(w, exclusive(ops.Transpose(_HEADS))),
)
def scale_first_factor(
    root: Value, w: Value, y: Value, x: Value, c: Value, a: Value | None = None
) -> Value | Never:
    """w @ (x * c) = (w * c) @ x, for a scalar c."""
    if c.rank or as_step(y) is None:
        return never("the constant is not a finite float scalar")
    if feeds_a_step(root):
        return SOON_ROUNDED
    second, x = root.operands[1], x if a is None else ops.Reshape(x, a)
    return y.op(w, c) @ (x if second is y else second.op(x))


@rule(exclusive(x + _C) + literal(w), exclusive(x * _C) * literal(w), on_sizes=False)
def merge_integer_steps(op: Op, x: Value, c: Value, w: Value) -> Value | None:
    """(x + c) + w = x + (c + w), and so for products, since integers wrap round."""
    return None if is_float(x) or x.constant else op(x, op(c, w))
