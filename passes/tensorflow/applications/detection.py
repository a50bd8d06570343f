"""Lowers TensorFlow's ops on boxes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from canon import Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ...lowering.gathers import gather_in_batches
from ...lowering.recurrences import recur
from ...lowering.sizes import iota, listed, product, scalar, single, smaller, wait_for, window
from ...lowering.windows import pad


def _real(x: Value) -> Value:
    return ops.reshape(ops.cast(x, np.float32), [])


def _column(x: Value, k: int) -> Value:
    return ops.Gather(x, const(k, np.int64), axis=x.rank - 1)


def _suppress(boxes: Value, scores: Value, size: Value, overlap: Value, score: Value) -> Value:
    """The int64 indices of the boxes that are kept, of one image and one class."""
    wait_for(boxes, scores)
    boxes = ops.expand_dims(ops.with_rank(ops.cast(boxes, np.float32), 2), [0])
    scores = ops.expand_dims(ops.with_rank(ops.cast(scores, np.float32), 1), [0, 1])
    limit = ops.vector([single(size)])
    return _column(ops.NonMaxSuppression(boxes, scores, limit, _real(overlap), _real(score)), 2)


@rule(tf.NonMaxSuppression)
def lower_suppression(op: Any, boxes: Value, scores: Value, size: Value) -> Value:
    """NonMaxSuppression = NonMaxSuppression, of one image and one class."""
    thresholds = const(op.iou_threshold, np.float32), const(np.finfo(np.float32).min)
    return ops.cast(_suppress(boxes, scores, size, *thresholds), np.int32)


@rule(tf.NonMaxSuppressionV2)
def lower_suppression_v2(boxes: Value, scores: Value, size: Value, overlap: Value) -> Value:
    """NonMaxSuppressionV2 = NonMaxSuppression of the scores above the lowest number."""
    least = const(np.finfo(scores.dtype).min)
    return ops.cast(_suppress(boxes, scores, size, overlap, least), np.int32)


@rule(tf.NonMaxSuppressionV3)
def lower_suppression_v3(
    boxes: Value, scores: Value, size: Value, overlap: Value, score: Value
) -> Value:
    """NonMaxSuppressionV3 = NonMaxSuppression."""
    return ops.cast(_suppress(boxes, scores, size, overlap, score), np.int32)


def _counted(op: Any, size: Value, indices: Value, *others: Value) -> list[Value]:
    """The results of V4 and V5: the vectors, padded if `op` says so, and their length."""
    count, vectors = ops.size(indices, 0), [ops.cast(indices, np.int32), *others]
    if op.pad_to_max_output_size:
        width = single(size)
        vectors = [ops.reshape(pad(v, [(0, width - count)], first=0), [width]) for v in vectors]
    return [*vectors, ops.cast(scalar(count), np.int32)]


@rule(tf.NonMaxSuppressionV4)
def lower_suppression_v4(
    op: Any, boxes: Value, scores: Value, size: Value, overlap: Value, score: Value
) -> list[Value]:
    """NonMaxSuppressionV4 = NonMaxSuppression, padded and counted."""
    return _counted(op, size, _suppress(boxes, scores, size, overlap, score))


@rule(tf.NonMaxSuppressionV5)
def lower_suppression_v5(
    op: Any, boxes: Value, scores: Value, size: Value, overlap: Value, score: Value, sigma: Value
) -> list[Value]:
    """NonMaxSuppressionV5 = NonMaxSuppression if sigma is 0, and else a loop that decays scores."""
    wait_for(boxes, scores, sigma)
    scores = ops.with_rank(scores, 1)
    if sigma.splat == 0:
        indices = _suppress(boxes, scores, size, overlap, score)
        return _counted(op, size, indices, ops.Gather(scores, indices, axis=0))

    def decay(best: Value, boxes: Value, overlap: Value, sigma: Value) -> tuple[Value, Value]:
        shared, soft = _overlaps(boxes, best), sigma > 0
        weights = ops.Exp(-0.5 / ops.Select(soft, sigma, np.inf) * shared * shared)
        return weights, soft | ~(shared > overlap)

    captures = [ops.with_rank(ops.cast(boxes, np.float32), 2), _real(overlap), _real(sigma)]
    indices, kept = _one_by_one(decay, ops.cast(scores, np.float32), size, score, captures)
    return _counted(op, size, indices, ops.cast(kept, scores.dtype))


@rule(tf.NonMaxSuppressionWithOverlaps)
def lower_suppression_with_overlaps(
    overlaps: Value, scores: Value, size: Value, overlap: Value, score: Value
) -> Value:
    """NonMaxSuppressionWithOverlaps = a loop that takes the best box and drops its neighbours."""
    wait_for(overlaps, scores)

    def decay(best: Value, overlaps: Value, overlap: Value) -> tuple[Value, Value]:
        return const(1, np.float32), ~(
            ops.squeeze(ops.Gather(overlaps, best, axis=1), [1]) > overlap
        )

    captures = [ops.with_rank(overlaps, 2), _real(overlap)]
    return ops.cast(
        _one_by_one(decay, ops.with_rank(scores, 1), size, score, captures)[0], np.int32
    )


def _overlaps(boxes: Value, best: Value) -> Value:
    """The intersection over union of each box with the one at the index `best`, of shape [1]."""
    corners = window(boxes, 1, 0, 2), window(boxes, 1, 2, 2)
    low, high = ops.Min(*corners), ops.Max(*corners)

    def area(sides: Value) -> Value:
        return _column(sides, 0) * _column(sides, 1)

    own_low, own_high = (ops.Gather(corner, best, axis=0) for corner in (low, high))
    shared = area(ops.Max(ops.Min(high, own_high) - ops.Max(low, own_low), 0))
    union = area(high - low) + area(own_high - own_low) - shared
    return ops.Select(shared > 0, shared / union, 0)


def _one_by_one(
    decay: Callable[..., tuple[Value, Value]],
    scores: Value,
    size: Value,
    least: Value,
    captures: Sequence[Value],
) -> tuple[Value, Value]:
    """The indices and the scores of the boxes that a loop chooses.

    `decay(best, *captures)` gives a factor for each score, and whether each box may stay.
    """

    def any_of(flags: Value) -> Value:
        return ops.reshape(ops.ReduceMax(flags, axes=[0]), [])

    def step(_: Value, now: Value, left: Value, first: Value, least: Value, *rest: Value) -> Any:
        # Decay raises a negative score, but TensorFlow still ranks that box by its first one.
        best = ops.ArgMax(ops.Select(left, ops.Min(now, first), -np.inf), axis=0)
        weights, stays = decay(best, *rest)
        after = now * weights
        left = left & stays & (after > least) & ~ops.Equal(iota(ops.size(now, 0)), best)
        index = ops.reshape(best, [])
        return any_of(left), after, left, index, ops.Gather(now, index, axis=0)

    if scores.shape == (0,):
        return const([], np.int64), scores
    least = _real(least)
    left = scores > least
    results = recur(step, single(size), [scores, left], [scores, least, *captures], any_of(left))
    return results[2], results[3]


@rule(tf.CombinedNonMaxSuppression)
def lower_combined_suppression(
    op: Any, boxes: Value, scores: Value, size: Value, total: Value, overlap: Value, score: Value
) -> list[Value]:
    """CombinedNonMaxSuppression = NonMaxSuppression, then TopK of the scores that it keeps."""
    wait_for(boxes, scores)
    boxes, scores = ops.with_rank(boxes, 4), ops.transpose(ops.with_rank(scores, 3), [0, 2, 1])
    (images, classes, count), limit = ops.sizes(scores), single(size)
    shared, every = boxes.shape[2] == 1, product([classes, count])
    if shared:
        boxes = groups = ops.squeeze(boxes, [2])
    else:  # Each class has boxes of its own, so it counts as an image.
        boxes = ops.broadcast(ops.transpose(boxes, [0, 2, 1, 3]), [images, classes, count, 4])
        groups = ops.reshape(boxes, [product([images, classes]), count, 4])
        boxes = ops.reshape(boxes, [images, every, 4])
        scores = ops.reshape(scores, [product([images, classes]), 1, count])
    rows = ops.NonMaxSuppression(groups, scores, ops.vector([limit]), _real(overlap), _real(score))
    nothing = ops.broadcast(const(-np.inf, np.float32), ops.sizes(scores))
    kept = ops.reshape(ops.ScatterNd(nothing, rows, ops.GatherNd(scores, rows)), [images, every])

    width = smaller(single(total), limit * classes) if op.pad_per_class else single(total)
    best, places = ops.TopK(pad(kept, [(0, width)], -np.inf, first=1), ops.vector([width]))
    valid, divisor = best > -np.inf, scalar(ops.maximum(count, 1))
    # A place that is not valid takes a spare box of zeros.
    chosen = ops.Select(valid, places % divisor if shared else places, scalar(ops.size(boxes, 1)))
    corners = gather_in_batches(pad(boxes, [(0, 1)], first=1), chosen, 1, 1)
    return [
        ops.Min(ops.Max(corners, 0), 1) if op.clip_boxes else corners,
        ops.Select(valid, best, 0),
        ops.cast(ops.Select(valid, places // divisor, 0), np.float32),
        ops.squeeze(ops.ReduceSum(ops.cast(valid, np.int32), axes=[1]), [1]),
    ]


@rule(tf.CropAndResize)
def lower_crop_and_resize(op: Any, x: Value, boxes: Value, owners: Value, size: Value) -> Value:
    """CropAndResize = the pixels round each sample, gathered and interpolated."""
    wait_for(x, boxes, owners, size)
    x, boxes = ops.with_rank(x, 4), ops.with_rank(boxes, 2)
    images, height, width, channels = ops.sizes(x)
    pixels = ops.reshape(x, [product([images, height, width]), channels])
    starts = ops.expand_dims(ops.cast(ops.with_rank(owners, 1), np.int64) * height, [1, 2])
    rows, columns = listed(size, 2)
    down, inside_rows = _samples(boxes, 0, height, rows)
    across, inside_columns = _samples(boxes, 1, width, columns)

    def at(row: Value, column: Value) -> Value:
        places = (starts + ops.cast(row, np.int64)) * scalar(width) + ops.cast(column, np.int64)
        return ops.cast(ops.Gather(pixels, places, axis=0), np.float32)

    def sampled(read: Callable[[Value], Value], position: Value) -> Value:
        below = ops.Floor(position)
        if op.method == "nearest":
            return read(ops.Select(position - below < 0.5, below, below + 1))
        first = read(below)
        return first + (read(ops.Ceil(position)) - first) * ops.expand_dims(position - below, [3])

    crops = sampled(lambda row: sampled(lambda column: at(row, column), across), down)
    inside = ops.expand_dims(inside_rows & inside_columns, [3])
    return ops.Select(inside, crops, op.extrapolation_value)


def _samples(boxes: Value, axis: int, old: Size, new: Size) -> tuple[Value, Value]:
    """Where each box is sampled along `axis`, held within the image, and whether it lay there.

    Both are [boxes, rows, 1] or [boxes, 1, columns].
    """
    start, stop = (window(boxes, 1, k, 1) for k in (axis, axis + 2))
    last, gaps = (ops.cast(scalar(n - 1), np.float32) for n in (old, new))
    # A box that ends at 1 is within the image or not by its last bit. So each step is rounded as
    # in TensorFlow, in a way that no later rule regroups.
    span = ops.cast((stop - start) * last, np.float64)
    step = ops.cast(span / ops.cast(ops.Max(gaps, 1), np.float64), np.float32)
    spread = start * last + ops.expand_dims(ops.cast(iota(new), np.float32), [0]) * step
    at = ops.expand_dims(ops.Select(gaps > 0, spread, (start + stop) * 0.5 * last), [2 - axis])
    inside = (at >= 0) & (at <= last)
    return ops.Select(inside, at, 0), inside
