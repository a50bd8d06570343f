"""Lowers ONNX's NonMaxSuppression."""

from __future__ import annotations

from canon import Never, Value, never, ops
from canon.dialects import onnx

from ..guard import lowers
from ..parts import require_folding


@lowers(onnx.NonMaxSuppression)
def lower_onnx_non_max_suppression(
    op: onnx.OnnxOp,
    boxes: Value,
    scores: Value,
    max_output_boxes_per_class: Value | None,
    iou_threshold: Value | None,
    score_threshold: Value | None,
) -> Value | Never:
    """NonMaxSuppression = NonMaxSuppression, for boxes given by corners and with all its limits."""
    if op.center_point_box:
        return never("its boxes are given by their centres")
    if max_output_boxes_per_class is None or iou_threshold is None or score_threshold is None:
        return never("it leaves out a limit or a threshold")
    require_folding(max_output_boxes_per_class, iou_threshold, score_threshold)
    limit = ops.reshape(max_output_boxes_per_class, [1])
    thresholds = (ops.reshape(threshold, []) for threshold in (iou_threshold, score_threshold))
    return ops.NonMaxSuppression(boxes, scores, limit, *thresholds)
