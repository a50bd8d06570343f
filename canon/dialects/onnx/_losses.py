"""Generators of ONNX's losses."""

from __future__ import annotations

from typing import Any

from onnx.defs import OpSchema

from ...ir import Draw
from ...ir.dtype import FLOATS, INDICES
from ._operands import generates_by_schema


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
