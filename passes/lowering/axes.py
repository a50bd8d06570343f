"""Axis operands. A canonical op needs a constant axis, so a fed one is moved to a fixed place."""

from __future__ import annotations

from canon import CanonError, Value, ops
from canon.ops import Size

from .sizes import from_front, iota, shape_of, single


def constant_axis(axis: Value, rank: int) -> int:
    """A constant axis operand, counted from the front."""
    if len(axis.ints) != 1:
        raise CanonError(f"expected one axis, not {axis.facts}")
    return ops.positive_axis(axis.ints[0], rank)


class FedAxis:
    """An axis of tensors of `rank` that only a run can tell."""

    def __init__(self, axis: Value, rank: int) -> None:
        self._rank, self._axis = rank, ops.vector([from_front(single(axis), rank)])

    def isolate(self, x: Value, kept: int = 0) -> Value:
        """`x` with its first `kept` axes, then one for all before the axis, it, and all after."""
        shape, axes = shape_of(x), iota(self._rank)
        before, after = (
            ops.ReduceProd(ops.Select(chosen, shape, 1), axes=[0])
            for chosen in ((axes >= kept) & (axes < self._axis), axes > self._axis)
        )
        size = ops.Gather(shape, self._axis, axis=0)
        return ops.reshape(x, [*ops.sizes(x)[:kept], before, size, after])

    def replaced(self, x: Value, sizes: list[Size]) -> Value:
        """The shape of `x` with `sizes` in the place of the axis."""
        shape = shape_of(x)
        before = ops.slice_axis(shape, 0, 0, self._axis)
        after = ops.slice_axis(shape, 0, self._axis + 1, self._rank)
        return ops.reshape(ops.vector([before, *sizes, after]), [self._rank - 1 + len(sizes)])

    def restore(self, isolated: Value, like: Value) -> Value:
        """The inverse of `isolate(like)`, though the axis may have another size now."""
        return ops.Reshape(isolated, self.replaced(like, [ops.size(isolated, 1)]))
