"""One grouping of hard swish, and one spelling of the sixth in hard sigmoid."""

from __future__ import annotations

from canon import Never, Value, either, exclusive, named, never, rule, variables
from canon.ops import Max, Min

from ..support.queries import SOON_ROUNDED, feeds_a_step, is_float

x, y = variables("x y")
_RELU6 = named(y, Min(Max(x + 3, 0), 6))
_PRODUCT = exclusive(x * _RELU6)
_SIXTH = exclusive(either(x / 6, x * (1 / 6)))


@rule(_RELU6 / 6, approximate=True)
def spell_hard_sigmoid(root: Value, y: Value) -> Value | Never:
    """relu6(x + 3) / 6 = relu6(x + 3) * (1 / 6)."""
    if not is_float(y):
        return never("it is a division of integers")
    return SOON_ROUNDED if feeds_a_step(root) else y * (1 / 6)


@rule(
    _PRODUCT / 6,
    _PRODUCT * (1 / 6),
    _SIXTH * _RELU6,
    x * exclusive(Min(Max(_SIXTH + 0.5, 0), 1)),
    approximate=True,
)
def spell_hard_swish(root: Value, x: Value) -> Value | Never:
    """x * relu6(x + 3) / 6 = x * clip(x / 6 + 0.5, 0, 1) = x * (relu6(x + 3) * (1 / 6))."""
    if not is_float(x):
        return never("x is not a float")
    if feeds_a_step(root):
        return SOON_ROUNDED
    return x * (Min(Max(x + 3, 0), 6) * (1 / 6))
