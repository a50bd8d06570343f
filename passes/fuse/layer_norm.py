"""Recognises LayerNorm: first the normalisation, then the scale and the bias that follow it."""

from __future__ import annotations

from typing import Any

from canon import Never, Value, const, exclusive, made_by, named, never, ops, rule, variables
from canon.ops import LayerNorm, Max, ReduceMean, Sqrt

from ..support.axes import Axes, inverse, wide_axes
from ..support.examples import example
from ..support.queries import scalar

x, m, d, g, b, k, s, v, axes = variables("x m d g b k s v axes")
_MEAN = named(m, ReduceMean(x, axes=axes))
_ROOT = named(k, Sqrt(v))


@rule(x * k + (b - _MEAN * k), x / _ROOT + (b - _MEAN / _ROOT), approximate=True)
def centre_before_scaling(root: Value, x: Value, m: Value, k: Value, b: Value) -> Value:
    """x * k + (b - mean(x) * k) = (x - mean(x)) * k + b, and so for quotients."""
    scaled = next(operand for operand in root.operands if not made_by(operand, ops.Sub))
    return scaled.op(x - m, k) + b


@rule(x * k - _MEAN * k, x / _ROOT - _MEAN / _ROOT, approximate=True)
def factor_centring(root: Value, x: Value, m: Value, k: Value) -> Value:
    """x * k - mean(x) * k = (x - mean(x)) * k, and so for quotients."""
    return root.operands[0].op(x - m, k)


def _is_mean(mean: Value, axes: Axes) -> bool:
    return isinstance(mean.op, ReduceMean) and mean.op.axes == axes


def _squared(square: Value) -> Value | None:
    """The d of d * d."""
    if not made_by(square, ops.Mul):
        return None
    left, right = square.operands
    return left if left is right else None


def _is_variance(v: Value, x: Value, m: Value, axes: Axes) -> bool:
    """Whether `v` is mean(d²) for d = x - m, or mean(d²) - mean(d)² for that d or for x.

    It may be kept from going below 0.
    """
    if made_by(v, Max):
        floors = [scalar(operand) for operand in v.operands]
        if 0 not in floors:
            return False
        v = v.operands[1 - floors.index(0)]
    shift = None  # The mean(d) of mean(d²) - mean(d)².
    if made_by(v, ops.Sub):
        v, square = v.operands
        shift = _squared(square)
        if shift is None or not _is_mean(shift, axes):
            return False
    base = _squared(v.operands[0]) if _is_mean(v, axes) else None
    if base is None or (shift is not None and shift.operands[0] is not base):
        return False
    if made_by(base, ops.Sub) and base.operands in ((x, m), (m, x)):
        return True
    return base is x and shift is not None


def _normalised(x: Value, axes: list[int], variance_of: str = "d", g: Any = None) -> Value:
    """An example: a layer norm in its parts, with one of the three spellings of the variance."""
    d = x - ReduceMean(x, axes=axes)
    base = x if variance_of == "x" else d
    variance = ReduceMean(base * base, axes=axes)
    if variance_of != "d":
        drift = ReduceMean(base, axes=axes)
        variance = Max(variance - drift * drift, 0)
    deviation = Sqrt(variance + 2**-8)
    return d / deviation if g is None else d * (g / deviation)


_EXAMPLES = [
    example(lambda x: _normalised(x, [1]), ["n", 4]),
    example(lambda x: _normalised(x, [1, 2], "d, corrected"), [2, "m", 3], dtype="float64"),
    example(lambda x: _normalised(x, [1]), ["n", 3, 2, 1]),
    example(lambda x: _normalised(x, [1, 3]), [2, 3, "m", 2]),
    example(lambda x: _normalised(x, [1], "x"), ["n", 3, 2], dtype="float64"),
    example(lambda x, g: _normalised(x, [0], g=g), [3, "n"], [3, 1]),
    example(lambda x: _normalised(x, [0, 2]), [2, "n", "m"]),
]
_CENTRED, _DEVIATION = x - _MEAN, Sqrt(v)


@rule(
    _CENTRED / _DEVIATION,
    _CENTRED * g / _DEVIATION,
    _CENTRED * (g / _DEVIATION),
    approximate=True,
    examples=_EXAMPLES,
)
def fuse_layer_norm(x: Value, m: Value, v: Value, axes: Axes, g: Any = None) -> Value | Never:
    """(x - mean(x)) / sqrt(variance(x) + epsilon) = layer_norm(x, 1, 0), on the axes moved last."""
    variance, epsilon = v, 0.0
    if made_by(v, ops.Add):
        variance, term = sorted(v.operands, key=lambda operand: operand.constant)
        epsilon = scalar(term)
    if epsilon is None or not 0 <= epsilon < float("inf"):
        return never("epsilon is not a finite scalar constant of at least 0")
    if not _is_variance(variance, x, m, axes):
        return never("what is under the root is not the variance of x over the axes of the mean")
    # Whether, unit axes aside, the normalised axes are the last ones already.
    trailing = all(axis in axes or axis < axes[0] for axis in wide_axes(x.shape))
    if not trailing and axes[0] == 0 and len(axes) > 1:
        return never("these are the statistics of a whole batch")
    if trailing:
        perm, first_axis = list(range(x.rank)), axes[0]
    else:
        others = [axis for axis in range(x.rank) if axis not in axes]
        perm, first_axis = [*others, *axes], len(others)
    x = ops.transpose(x, perm)
    ones, zeros = (ops.broadcast(const(n, x.dtype), ops.sizes(x)[first_axis:]) for n in (1, 0))
    norm = LayerNorm(x, ones, zeros, axis=first_axis, epsilon=epsilon)
    result = ops.transpose(norm, inverse(perm))
    return result if g is None else result * g


def _is_filled(value: Value, number: int) -> bool:
    return bool((value.operands[0] if made_by(value, ops.Broadcast) else value).splat == number)


def per_feature(norm: Value, c: Value) -> bool:
    """Whether `c` is the same for each row that the LayerNorm `norm` normalises."""
    assert isinstance(norm.op, LayerNorm)
    if not c.ranked or c.rank not in (0, norm.rank):
        return False
    return all(k >= norm.op.axis and c.shape[k] == norm.shape[k] for k in wide_axes(c.shape))


def features(norm: Any, c: Value) -> Value:
    """A value that is `per_feature`, without the axes that `norm` does not normalise."""
    return ops.squeeze(c, range(norm.op.axis)) if c.rank else c


_NORM = exclusive(named(d, LayerNorm(x, s, b)))
_NO_PARAMETER = never("g differs between the rows that are normalised, or is data")


@rule(_NORM * g, approximate=True)
def fuse_norm_scale(d: Value, x: Value, s: Value, b: Value, g: Value) -> Value | Never:
    """layer_norm(x, 1, 0) * g = layer_norm(x, g, 0)."""
    if not (_is_filled(s, 1) and _is_filled(b, 0)):
        return never("the norm has a scale or a bias already")
    if not per_feature(d, g) or _is_data(g, d):
        return _NO_PARAMETER
    return d.op(x, s * features(d, g), b)


@rule(_NORM + g, approximate=True)
def fuse_norm_bias(d: Value, x: Value, s: Value, b: Value, g: Value) -> Value | Never:
    """layer_norm(x, s, 0) + g = layer_norm(x, s, g)."""
    if not _is_filled(b, 0):
        return never("the norm has a bias already")
    if not per_feature(d, g) or _is_data(g, d):
        return _NO_PARAMETER
    return d.op(x, s, b + features(d, g))


def _is_data(g: Value, norm: Value) -> bool:
    """Whether `g` is data, as a residual is in a batch of one, and not a parameter."""
    if g.constant:
        return False
    source = g.operands[0] if made_by(g, ops.Reshape) else g
    return made_by(source, LayerNorm) or (g.shape == norm.shape and not made_by(source, ops.Input))
