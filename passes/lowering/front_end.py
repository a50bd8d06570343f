"""What the lowerings of branches and loops must know of the front end whose regions they get."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

import attrs
import numpy as np

from canon import (
    Graph,
    Never,
    Pipeline,
    Value,
    Wait,
    const,
    lower_region,
    never,
    ops,
)

from ..support.regions import Boundary


@attrs.frozen
class Write:
    """A list that is `before` with `item` written at `index`, or else at the end."""

    before: Value
    item: Value
    index: Value | None = None
    grows: bool = True
    """Whether an index past the end makes the list longer."""
    ragged: bool = False
    """Whether a valid run may write items of several shapes."""


@attrs.frozen
class FrontEnd:
    """A region is still in source ops when its owner is lowered. These read it."""

    lowering: Callable[[], Pipeline]
    """Its lowerings, for a rule that is tried outside a run."""
    origin: Callable[[Value], Value]
    """A value, or what it is a mere copy of."""
    passed_on: Callable[[Graph, int], int | None]
    """The position of the input that a region gives unchanged for a result, if there is one."""
    list_write: Callable[[Value, Mapping[Value, Value]], Write | None]
    """The write that makes a value, if one does. It also gets the operand for each fixed input."""

    def lowered(self, boundary: Boundary, outputs: Iterable[Value]) -> Graph | Wait | Never:
        """The region from `boundary` to `outputs` lowered. An output may be a list."""
        region = lower_region(boundary.region(outputs), boundary.outside, self.lowering())
        for value in region.outputs.values() if isinstance(region, Graph) else ():
            if not isinstance(value.dtype, np.dtype):
                return never(f"its region gives a {value.dtype}, which canon does not compute with")
        return region


def truth(condition: Value) -> Value:
    """A bool scalar: whether a scalar is not zero, or any other tensor is not empty."""
    if condition.constant:
        return const(np.bool_(condition.array.size if condition.rank else condition.array))
    if condition.ranked and not condition.rank:
        return ops.cast(condition, bool)
    shape = ops.vector(ops.sizes(condition)) if condition.ranked else ops.Shape(condition)
    count = ops.ReduceProd(shape, axes=[0])
    if not condition.ranked:
        flags = ops.cast(ops.cast(ops.Reshape(condition, count), bool), np.int64)
        count = ops.Select(ops.Dim(shape, axis=0) > 0, count, ops.ReduceSum(flags, axes=[0]))
    return ops.reshape(count > 0, [])
