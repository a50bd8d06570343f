"""Carries the ONNX ops that no lowering takes."""

from __future__ import annotations

from canon import Node, Value, rule, variables
from canon.dialects import onnx

from ..support.attributes import with_attributes

operands = variables("operands")


@rule(onnx.OnnxOp(*operands, carried=False))
def carry(op: onnx.OnnxOp, root: Value) -> tuple[Value, ...] | bool:
    """An op = the same op with facts from ONNX's inference, so that what follows can be lowered.

    It is tried last. A lowering that only waits can still fire on the carried op.
    """
    if any(operand.pending for operand in root.operands):
        return False
    return Node(with_attributes(op, carried=True), root.operands).results
