"""Generators of ONNX's losses, and a meaning where the reference's won't do."""

from __future__ import annotations

from typing import Any

from onnx.defs import OpSchema

from ...ir import Array, Draw
from ...ir.dtype import FLOATS, INDICES
from ._base import OnnxOp, means
from ._operands import generates_by_schema
from ._schemas import op_class


@generates_by_schema("NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
def _loss(draw: Draw, schema: OpSchema) -> dict[str, Any]:
    x = draw.operand(FLOATS, min_rank=2, max_rank=4, min_size=1)
    batch, classes, *image = x.shape
    ignored = draw.choice([None, None, 0, -1, classes])
    bounds = min(0, ignored or 0), max(classes - 1, ignored or 0)
    draw.operand(INDICES, [batch, *image], within=bounds)
    if draw.present():
        draw.operand(x.dtype, [classes], within=(0, 4))
    attributes = {"reduction": draw.choice(["mean", "sum", "none"]), "ignore_index": ignored}
    if schema.name == "SoftmaxCrossEntropyLoss":
        attributes["results"] = draw.choice([1, 2])
    return attributes


@means("SoftmaxCrossEntropyLoss")
def _cross_entropy(op: OnnxOp, x: Array, labels: Array, weights: Array | None) -> Any:
    """As the op's function body has it. The reference differs where a score is infinite."""
    logs = op_class("LogSoftmax")(version=13, axis=1).evaluate(x)
    likelihood = op_class("NegativeLogLikelihoodLoss")(
        version=13, reduction=op.reduction, ignore_index=op.ignore_index
    )
    results = [*likelihood.evaluate(logs, labels, weights), logs]
    return [None if k in op.omitted else results[k] for k in range(op.results)]
