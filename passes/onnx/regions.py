"""How ONNX spells things within a branch or a loop's body."""

from __future__ import annotations

from functools import cache

from canon import Graph, Phase, Pipeline, Value, ops, rules_of
from canon.dialects import onnx

from ..lowering.front_end import FrontEnd, Write
from .carrying import carry


@cache
def _lowering() -> Pipeline:
    return Pipeline([Phase("lower", [rules_of("lower_onnx", f"{__package__}.lowerings"), carry])])


def origin(value: Value) -> Value:
    """`value`, or what it is a mere copy of."""
    while isinstance(value.op, onnx.Identity):
        (value,) = value.operands
    return value


def passed_on(region: Graph, result: int) -> int | None:
    """The position of the input that `region` gives unchanged for `result`, if there is one."""
    value = origin(list(region.outputs.values())[result])
    return list(region.inputs.values()).index(value) if isinstance(value.op, ops.Input) else None


def appended(value: Value) -> Write | None:
    """The write that makes `value`, if it puts an item at the end of a sequence."""
    if not isinstance(value.op, onnx.SequenceInsert):
        return None
    before, item, position = value.operands
    return Write(before, item, ragged=True) if isinstance(position.op, ops.Absent) else None


ONNX = FrontEnd(_lowering, origin, passed_on, lambda value, outside: appended(value))
