"""What the lowerings of branches and loops share."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

import numpy as np

from canon import Graph, Never, Phase, Pipeline, Value, Wait, const, lower_region, ops, rules_of
from canon.dialects import tensorflow as tf

from ..regions import Boundary


@cache
def _lowering() -> Pipeline:
    return Pipeline([Phase("lower", [rules_of("lower", __name__.rpartition(".")[0])])])


def lowered(boundary: Boundary, outputs: Iterable[Value]) -> Graph | Wait | Never:
    """The region from `boundary` to `outputs` in canonical ops, and lists at most as outputs."""
    return lower_region(boundary.region(outputs), boundary.outside, _lowering())


def origin(value: Value) -> Value:
    """`value`, or what it is a mere copy of."""
    while type(value.op) is tf.Identity:
        (value,) = value.operands
    return value


def passed_on(region: Graph, result: int) -> int | None:
    """The position of the input that `region` gives unchanged for `result`, if there is one.

    It may pass through branches and loops on its way.
    """
    value = origin(list(region.outputs.values())[result])
    while not isinstance(op := value.op, ops.Input):
        if isinstance(op, tf.While | tf.StatelessWhile):
            position = value.index if passed_on(op.body, value.index) == value.index else None
        elif isinstance(op, tf.If | tf.StatelessIf) and value.index < len(op.else_branch.outputs):
            first, second = (passed_on(branch, value.index) for branch in op.regions)
            position = first + 1 if first is not None and first == second else None
        else:
            return None
        if position is None or position >= len(value.operands):
            return None
        value = origin(value.operands[position])
    return list(region.inputs.values()).index(value)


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
