"""Recognises Softmax. Without its shift, exp(x) / sum(exp(x)) overflows to NaN: it is not one."""

from __future__ import annotations

from canon import Never, Value, exclusive, never, ops, rule, variables
from canon.ops import Exp, Log, ReduceMax, ReduceSum, Softmax

from ..support.axes import Axes

x, g, axes, axis = variables("x g axes axis")
_SHIFTED = x - ReduceMax(x, axes=axes)
_EXP = Exp(_SHIFTED)


@rule(
    _EXP / ReduceSum(_EXP, axes=axes),
    _EXP * (1 / ReduceSum(_EXP, axes=axes)),
    Exp(_SHIFTED - Log(ReduceSum(_EXP, axes=axes))),
    approximate=True,
)
def fuse_softmax(x: Value, axes: Axes) -> Value | Never:
    """e / sum(e) = softmax(x), where e = exp(x - max(x)); and so is the exponential of its log."""
    return _softmax(x, axes)


@rule(exclusive(_EXP * g) / ReduceSum(_EXP, axes=axes), approximate=True)
def fuse_scaled_softmax(x: Value, g: Value, axes: Axes) -> Value | Never:
    """e * g / sum(e) = softmax(x) * g."""
    result = _softmax(x, axes)
    return result if isinstance(result, Never) else result * g


def _softmax(x: Value, axes: Axes) -> Value | Never:
    """A Softmax over `axes`, which are flattened to one if there are several."""
    first, last = axes[0], axes[-1]
    if first == last:
        return Softmax(x, axis=first)
    if len(axes) != last - first + 1:
        return never("the axes are not next to each other")
    shape = ops.sizes(x)
    count = shape[first]
    for size in shape[first + 1 : last + 1]:
        count = count * size
    flat = ops.reshape(x, [*shape[:first], count, *shape[last + 1 :]])
    return ops.reshape(Softmax(flat, axis=first), shape)


@rule(Softmax(_SHIFTED, axis=axis), approximate=True)
def drop_softmax_shift(x: Value, axes: Axes, axis: int) -> Value | None:
    """softmax(x - max(x)) = softmax(x)."""
    return Softmax(x, axis=axis) if axes == (axis,) else None
