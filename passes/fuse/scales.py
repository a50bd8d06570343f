"""Constant scales and shifts merge with each other, and fold into weights.

Each fold rounds a new constant. So that the constants do not depend on the order of the rewrites,
a node folds only once those just before it have: a chain folds from its start.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from canon import Op, Value, const, either, exclusive, named, one_of, ops, rule, variables
from canon.ops import Add, Conv, ConvTranspose, Div, LayerNorm, MatMul, Mul, Neg, Sub

from ..support.axes import wide_axes
from ..support.queries import (
    HORIZON,
    MOVES,
    Array,
    contents,
    feeds_a_step,
    holds_sizes,
    is_float,
    literal,
    made_by,
    reaches,
)
from .layer_norm import per_feature

x, y, w, c, xs = variables("x y w c xs")
Build: TypeAlias = Callable[[], Value | None]
# A constant that overflows is refused when it is rounded.
_QUIETLY = np.errstate(all="ignore")


class _Affine(NamedTuple):
    """x * scale + shift, with the constants in float64. None is for no such step."""

    x: Value
    scale: Array | None
    shift: Array | None


@_QUIETLY
def _affine(value: Value) -> _Affine | None:
    if not made_by(value, Add, Sub, Mul, Div, Neg) or not value.ranked or not is_float(value):
        return None
    operands = value.operands
    if made_by(value, Neg):
        return _Affine(operands[0], np.array(-1.0), None)
    x, c = operands[::-1] if operands[0].constant and not made_by(value, Div) else operands
    if x.constant or not c.constant or x.shape != value.shape or c.rank not in (0, x.rank):
        return None
    wide = c.array.astype(np.float64)
    if not np.isfinite(wide).all() or (made_by(value, Div) and not wide.all()):
        return None
    if made_by(value, Add):
        return _Affine(x, None, wide)
    if made_by(value, Sub):
        return _Affine(x, np.array(-1.0), wide) if x is operands[1] else None
    return _Affine(x, wide if made_by(value, Mul) else 1 / wide, None)


def _rounded(array: Any, like: Value) -> Value | None:
    """A constant for `array`, unless the dtype of `like` overflows or loses its digits."""
    limits, peak = np.finfo(like.dtype), np.abs(array).max(initial=0)
    if not peak <= limits.max or 0 < peak < limits.tiny:
        return None
    return const(np.asarray(array).astype(like.dtype))


def is_modest(shift: Array | None, like: Value) -> bool:
    """Whether moving `shift` cannot cancel away the digits of values near 1."""
    return shift is None or np.abs(shift).max(initial=0) <= np.finfo(like.dtype).eps ** (-1 / 3)


def swallows(a: Array, b: Array, like: Value) -> bool:
    """Whether a + b rounds to one of them, so that an epsilon would vanish without trace."""
    total = (a + b).astype(like.dtype)
    return any((total == term.astype(like.dtype)).all() for term in (a, b))


def _times(a: Array | None, b: Array | None) -> Any:
    return b if a is None else a if b is None else a * b


@_QUIETLY
def _merged(outer: _Affine, inner: _Affine) -> Build | None:
    if outer.scale is None and inner.shift is None:
        return None  # A scale and then a shift is the normal form.
    shapes = [array.shape for array in (*outer[1:], *inner[1:]) if array is not None]
    if np.prod(np.broadcast_shapes(*shapes)) > max(map(np.prod, shapes)):
        return None
    scale = _times(inner.scale, outer.scale)
    shift = None if inner.shift is None else _times(inner.shift, outer.scale)
    if not is_modest(shift, inner.x):
        return None
    if shift is not None and outer.shift is not None and swallows(shift, outer.shift, inner.x):
        return None
    if outer.shift is not None:
        shift = outer.shift if shift is None else shift + outer.shift
    steps = [(op, _rounded(a, inner.x)) for op, a in ((Mul, scale), (Add, shift)) if a is not None]
    if any(constant is None for _, constant in steps):
        return None

    def build() -> Value:
        result = inner.x
        for op, constant in steps:
            assert constant is not None
            result = op(result, constant)
        return result

    return build


def _along(array: Array, axis: int) -> Array | None:
    """`array` as a vector, if it varies along no other axis than `axis`."""
    varying = wide_axes(array.shape)
    return array.reshape(-1) if not varying or varying == [axis % array.ndim] else None


@_QUIETLY
def _scale_weights(w: Value, scale: Array, side: int, op: Op) -> Value | None:
    """The weights of `op` scaled for each channel of its operand (side 0) or result (side 1)."""
    weights = contents(w)
    assert weights is not None
    if isinstance(op, Conv | ConvTranspose):
        grouped = weights.reshape(op.groups, len(weights) // op.groups, weights.shape[1], -1)
        first = side == isinstance(op, Conv)
        if scale.size > 1:
            scale = scale.reshape((op.groups, -1, 1, 1) if first else (op.groups, 1, -1, 1))
        return _rounded((grouped * scale).reshape(weights.shape), w)
    return _rounded(weights * (scale if side else scale[:, None]), w)


def _weights_of(product: Value) -> Value | None:
    """The constant second operand of a convolution or matrix product, if there is one."""
    if not made_by(product, Conv, ConvTranspose, MatMul) or not product.ranked:
        return None
    x, w = product.operands
    weights = contents(w)
    return w if weights is not None and weights.size and not x.constant else None


def _channels(product: Value) -> int:
    return -1 if made_by(product, MatMul) else 1


def _into_weights(step: _Affine) -> Build | None:
    product, w = step.x, _weights_of(step.x)
    if w is None or step.scale is None or step.shift is not None:
        return None
    scale = _along(step.scale, _channels(product))
    if scale is None or scale.size not in (1, product.shape[_channels(product)]):
        return None

    def build() -> Value | None:
        scaled = _scale_weights(w, scale, 1, product.op)
        return None if scaled is None else product.op(product.operands[0], scaled)

    return build


@_QUIETLY
def _into_norm(value: Value, step: _Affine) -> Build | None:
    norm = step.x
    if not isinstance(norm.op, LayerNorm):
        return None
    x, *parameters = norm.operands
    scale, bias = map(contents, parameters)
    others = [operand for operand in value.operands if operand is not norm]
    if scale is None or bias is None or not all(per_feature(norm, c) for c in others):
        return None
    if step.shift is not None and bias.any() and swallows(bias, step.shift, x):
        return None
    # Adding 0 turns -0 into 0, so that there is one way to have no bias.
    shifted = _times(bias, step.scale) + (0 if step.shift is None else step.shift)
    folded = [_rounded(a.reshape(bias.shape), x) for a in (_times(scale, step.scale), shifted)]
    return None if None in folded else lambda: norm.op(x, *folded)


def _fold(value: Value) -> Build | None:
    """How to fold the affine step `value` into the op before it."""
    step = _affine(value)
    if step is None or not step.x.used_once:
        return None
    if inner := _affine(step.x):
        return None if made_by(value, Neg) or made_by(step.x, Neg) else _merged(step, inner)
    return _into_weights(step) or _into_norm(value, step) or _into_factor(value, step)


def _into_factor(value: Value, step: _Affine) -> Build | None:
    """A product of two varying matrices passes a scalar on to the first, towards its weights."""
    if not made_by(step.x, MatMul) or not made_by(value, Mul, Div):
        return None
    (a, b), (c,) = step.x.operands, [v for v in value.operands if v is not step.x]
    if c.rank or contents(b) is not None or not is_modest(c.array, c) or _ends_a_chain(a):
        return None
    return lambda: value.op(a, c) @ b


def _ends_a_chain(a: Value) -> bool:
    """Whether a scale on `a` would pass on through another product, and so through any number."""

    def before(value: Value) -> list[Value]:
        step = _affine(value)
        return [step.x] if step else [value.operands[0]] if made_by(value, *MOVES) else []

    return reaches(a, before, lambda value: made_by(value, MatMul) and _weights_of(value) is None)


def _input_of(product: Value) -> tuple[Value, int]:
    """What `product` applies its weights to, before any transpose, and the axis of its channels."""
    first, axis = product.operands[0], _channels(product)
    if isinstance(first.op, ops.Transpose) and first.used_once:
        return first.operands[0], first.op.perm[axis]
    return first, axis


def _fold_input(product: Value) -> Build | None:
    """How to fold the affine step before `product` into it."""
    w = _weights_of(product)
    if w is None:
        return None
    op, first, (y, axis) = product.op, product.operands[0], _input_of(product)
    step = _affine(y) if made_by(y, Add, Mul, Div) else None
    if step is None:
        return None
    if not y.used_once and (step.scale is None or not _only_weighted(y, product)):
        return None
    vector = _along(_times(step.scale, step.shift), axis)
    if vector is None:
        return None
    bias = None if step.shift is None else _shift_after(op, w, vector)
    if step.shift is not None and bias is None:
        return None

    def build() -> Value | None:
        x = step.x if first is y else first.op(step.x)
        if bias is not None:
            return op(x, w) + bias
        scaled = _scale_weights(w, vector, 0, op)
        return None if scaled is None else op(x, scaled)

    return build


@_QUIETLY
def _shift_after(op: Op, w: Value, shift: Array) -> Value | None:
    """What a shift of each channel of the operand of `op` adds to its result."""
    weights = contents(w)
    assert weights is not None
    if isinstance(op, MatMul):
        after = (weights * shift[:, None]).sum(-2, keepdims=True)
    elif isinstance(op, Conv) and not np.any(op.pads):  # The padding is not shifted.
        taps = weights.reshape(op.groups, len(weights) // op.groups, weights.shape[1], -1)
        each = shift.reshape(op.groups, 1, -1, 1) if shift.size > 1 else shift
        after = (taps * each).sum((2, 3)).reshape(1, -1, *[1] * len(op.pads))
    else:
        return None
    return _rounded(after, w) if is_modest(shift, w) and is_modest(after, w) else None


def _is_folding(value: Value) -> bool:
    """Whether one of the affine steps and products that end in `value` is about to fold."""

    def before(value: Value) -> list[Value]:
        if _weights_of(value) is not None:
            return [_input_of(value)[0]]
        step = _affine(value)
        return [step.x] if step and step.x.used_once else []

    return reaches(value, before, lambda value: bool(_fold(value) or _fold_input(value)))


_SHIFTABLE = one_of(Add, Sub, LayerNorm)(*xs)
_SCALABLE = one_of(Add, Sub, Mul, Div, Conv, ConvTranspose, MatMul, LayerNorm)(*xs)
_FOLDING = exclusive(named(y, _SCALABLE))
_C = literal(c)


@rule(
    exclusive(named(y, _SHIFTABLE)) + _C,
    _FOLDING * _C,
    _FOLDING / _C,
    _C - _FOLDING,
    -_FOLDING,
    approximate=True,
)
def fold_scale(root: Value, y: Value) -> Value | None:
    """(x + a) * b = x * b + a * b, (x * a) * b = x * (a * b), and conv(x, w) * a = conv(x, w * a).

    Matrix products and LayerNorm take in scales too.
    """
    build = _fold(root)
    return None if build is None or _is_folding(y) or feeds_a_step(root) else build()


_STEP = named(y, one_of(Add, Mul, Div)(x, _C))


@rule(
    one_of(Conv, ConvTranspose, MatMul)(either(_STEP, exclusive(ops.Transpose(_STEP))), w),
    approximate=True,
)
def fold_input_scale(root: Value, y: Value) -> Value | None:
    """(x * a) @ w = x @ (a * w) and (x + b) @ w = x @ w + b @ w, and so for convolutions."""
    build = _fold_input(root)
    return None if build is None or _is_folding(y) or feeds_a_step(root) else build()


def _only_weighted(y: Value, product: Value) -> bool:
    """Whether each of the few users of `y` applies constant weights to it, as `product` does."""
    users = y.users
    return len(users) <= HORIZON and all(
        type(user.op) is type(product.op) and _weights_of(user.results[0]) is not None
        for user in users
    )


_SCALED = exclusive(named(y, one_of(Mul, Div)(x, _C)))


@rule(MatMul(w, _SCALED), MatMul(w, exclusive(ops.Transpose(_SCALED))), approximate=True)
def scale_first_factor(root: Value, w: Value, y: Value, x: Value, c: Value) -> Value | None:
    """a @ (b * c) = (a * c) @ b, for a scalar c."""
    if c.rank or _affine(y) is None or _is_folding(y) or feeds_a_step(root):
        return None
    second = root.operands[1]
    return y.op(w, c) @ (x if second is y else second.op(x))


@rule(exclusive(x + _C) + literal(w), exclusive(x * _C) * literal(w))
def merge_integer_steps(op: Op, root: Value, x: Value, c: Value, w: Value) -> Value | None:
    """(x + a) + b = x + (a + b), and so for products, since integers wrap round."""
    if is_float(x) or holds_sizes(root) or x.constant:
        return None
    return op(x, op(c, w))
