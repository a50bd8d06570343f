"""Lowers ONNX's losses, where their labels and weights are constants."""

from __future__ import annotations

import numpy as np

from canon import CanonError, Value, const, ops
from canon.dialects import onnx

from ...lowering.normalization import log_softmax, widened
from ..guard import lowers
from ..parts import require_folding


def _loss(op: onnx.OnnxOp, logs: Value, labels: Value, weights: Value | None) -> Value:
    """-logs at each label, weighted and reduced, which is done in float32 at least."""
    require_folding(labels, weights)
    batch, classes, *image = (logs.static_size(k) for k in range(logs.rank))
    if labels.shape != (batch, *image) or (weights is not None and weights.shape != (classes,)):
        raise CanonError("its labels or its weights do not fit its scores")
    kept = np.not_equal(labels.array, op.ignore_index)
    chosen = np.where(kept, labels.array, 0)
    if ((chosen < 0) | (chosen >= classes)).any():
        raise CanonError("a label is not a class")
    factors = np.ones(classes) if weights is None else weights.array.astype(np.float64)
    total = factors[chosen][kept].sum()
    if not (total and np.isfinite(factors).all()):
        raise CanonError("its weights add up to 0, or are not finite")

    rows = np.insert(np.indices(chosen.shape), 1, chosen, axis=0)
    picked = widened(ops.GatherNd(logs, const(np.moveaxis(rows, 0, -1), np.int64)))
    loss = picked * const(-factors[chosen], picked.dtype)
    if not kept.all():  # A factor of 0 would not hide an infinity.
        loss = ops.Select(const(kept), loss, 0)
    if op.reduction == "none":
        return ops.cast(loss, logs.dtype)
    loss = ops.ReduceSum(loss, axes=range(loss.rank))
    loss = loss / float(total) if op.reduction == "mean" else loss
    return ops.reshape(ops.cast(loss, logs.dtype), [])


def _require_selectable(op: onnx.OnnxOp, x: Value) -> None:
    if x.rank < 2:
        raise CanonError("it has no axis of classes")
    plain = x.dtype.itemsize > 2 or (x.dtype == np.float16 and op.reduction != "mean")
    require_folding(x, unless=plain and x.shape[1] != 1)


@lowers(onnx.NegativeLogLikelihoodLoss)
def lower_onnx_likelihood_loss(
    op: onnx.OnnxOp, x: Value, labels: Value, weights: Value | None
) -> Value:
    """NegativeLogLikelihoodLoss = -x at each label, times the label's weight, then reduced."""
    _require_selectable(op, x)
    return _loss(op, x, labels, weights)


@lowers(onnx.SoftmaxCrossEntropyLoss)
def lower_onnx_cross_entropy_loss(
    op: onnx.OnnxOp, x: Value, labels: Value, weights: Value | None
) -> list[Value]:
    """SoftmaxCrossEntropyLoss = NegativeLogLikelihoodLoss of LogSoftmax, its second result."""
    _require_selectable(op, x)
    logs = ops.cast(log_softmax(widened(x), 1), x.dtype)
    return [_loss(op, logs, labels, weights), logs][: op.results]
