"""How TensorFlow spells things within a branch or a loop's body."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache

from canon import Graph, Phase, Pipeline, Value, ops
from canon.dialects import tensorflow as tf

from ..lowering.front_end import FrontEnd, Write
from . import LOWER, LOWER_APPLICATIONS


@cache
def _lowering() -> Pipeline:
    return Pipeline([Phase("lower", [LOWER, LOWER_APPLICATIONS])])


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


def _list_write(value: Value, outside: Mapping[Value, Value]) -> Write | None:
    if isinstance(value.op, tf.TensorListPushBack):
        before, item = value.operands
        return Write(before, item)
    if isinstance(value.op, tf.TensorListSetItem):
        before, index, item = value.operands
        return Write(before, item, index, value.op.resize_if_index_out_of_bounds)
    if isinstance(value.op, tf.TensorArrayWriteV3):
        handle, index, item, before = value.operands
        return Write(before, item, index, may_grow(outside.get(origin(handle), handle)))
    return None


def may_grow(handle: Value) -> bool:
    """Whether a tensor array may. Where it may not, a write past its end is an error anyway."""
    return not handle.constant or bool(handle.splat)


TENSORFLOW = FrontEnd(_lowering, origin, passed_on, _list_write)
