"""TensorFlow's ops on boxes. A box is y1, x1, y2, x2: two opposite corners."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from ....errors import require
from ....ir import Array, Draw, DType, Op
from ....ir.dtype import FLOAT16, FLOAT32, FLOAT64, INT32
from .._base import TensorFlowOp

_Overlap = Callable[[int, int], Any]
_LOWEST = np.finfo(FLOAT32).min


def _overlap_of(boxes: Array) -> _Overlap:
    """The intersection over union of two of `boxes`, by their positions."""
    require(boxes.ndim == 2 and boxes.shape[1] == 4, "a box must have four coordinates")
    corners = np.sort(boxes.astype(FLOAT32).reshape(-1, 2, 2), 1)

    def overlap(i: int, j: int) -> Any:
        a, b = corners[i], corners[j]
        areas = [(box[1] - box[0]).prod() for box in (a, b)]
        shared = (np.minimum(a[1], b[1]) - np.maximum(a[0], b[0])).clip(0).prod()
        return shared / (areas[0] + areas[1] - shared) if min(areas) > 0 else np.float32(0)

    return overlap


def _choose(
    overlap: _Overlap, scores: Array, limit: Any, most: Any, least: Any, sigma: Any = 0
) -> dict[int, Any]:
    """The score of each box that is chosen, in order. As in TensorFlow, scores decay lazily."""
    require(scores.ndim == 1 and limit >= 0, "it takes a vector of scores and a size")
    queue = sorted((-score, box, 0) for box, score in enumerate(scores) if score > least)
    chosen: dict[int, Any] = {}
    while queue and len(chosen) < limit:
        negated, box, seen = heapq.heappop(queue)
        overlaps = [overlap(box, other) for other in list(chosen)[seen:]]
        score = -negated
        if sigma > 0:
            for shared in overlaps[::-1]:
                score *= np.exp(-0.5 / sigma * shared * shared)
        elif any(shared > most for shared in overlaps):
            continue
        if score == -negated:
            chosen[box] = score
        elif score > least:
            heapq.heappush(queue, (-score, box, len(chosen)))
    return chosen


def _draw_boxes(draw: Draw, *shape: int) -> None:
    """Boxes on a small grid, where they often overlap, coincide, are flipped or are flat."""
    corners = [[0, 0.25, -0.5, 1], [0, 0.25, 0.5], [1, 0.5, 1.25], [1, 0.75, 0.5, 0]]
    count = int(np.prod(shape))
    rows = [[draw.choice(options) for options in corners] for _ in range(count)]
    draw.parameter(np.reshape(rows, (*shape, 4)), FLOAT32)


def _draw_thresholds(draw: Draw, count: int) -> None:
    for options in [[0.5, 0.3, 0, 1], [-np.inf, 0, 0.5, -1]][:count]:
        draw.parameter(draw.choice(options), FLOAT32)


class _Suppression(TensorFlowOp):
    @classmethod
    def _draw_operands(cls, draw: Draw, thresholds: int) -> None:
        count = draw.choice([4, 6, 2, 1, 0])
        _draw_boxes(draw, count)
        draw.operand(FLOAT32, [count], within=(-4, 4))
        draw.parameter(draw.choice([3, 8, 1, 0]), INT32)
        _draw_thresholds(draw, thresholds)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        cls._draw_operands(draw, len(cls.operand_names) - 3)
        return cls()


class NonMaxSuppression(_Suppression):
    """The indices of at most `size` boxes by falling score, but for those that overlap a better."""

    iou_threshold: float = 0.5

    def evaluate(self, boxes: Array, scores: Array, size: Array) -> Array:
        most = np.float32(self.iou_threshold)
        return np.array([*_choose(_overlap_of(boxes), scores, size, most, _LOWEST)], INT32)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        cls._draw_operands(draw, 0)
        return cls(iou_threshold=draw.choice([0.5, 0.25, 0]))


class NonMaxSuppressionV2(_Suppression):
    """NonMaxSuppression with its threshold as an operand."""

    def evaluate(self, boxes: Array, scores: Array, size: Array, overlap: Array) -> Array:
        least = np.finfo(scores.dtype).min
        return np.array([*_choose(_overlap_of(boxes), scores, size, overlap, least)], INT32)


class NonMaxSuppressionV3(_Suppression):
    """NonMaxSuppressionV2 of the boxes whose score is above `score`."""

    def evaluate(
        self, boxes: Array, scores: Array, size: Array, overlap: Array, score: Array
    ) -> Array:
        return np.array([*_choose(_overlap_of(boxes), scores, size, overlap, score)], INT32)


class _Padded(_Suppression):
    pad_to_max_output_size: bool = False

    def _padded(self, items: Any, size: Array, dtype: DType) -> Array:
        spare = int(size) - len(items) if self.pad_to_max_output_size else 0
        return np.array([*items, *[0] * spare], dtype)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        cls._draw_operands(draw, 2)
        if "sigma" in cls.operand_names:
            draw.parameter(draw.choice([0, 0.5, 0.1]), FLOAT32)
        return cls(pad_to_max_output_size=draw.boolean())


class NonMaxSuppressionV4(_Padded):
    """NonMaxSuppressionV3, perhaps padded with zeros to `size`, and the number of boxes."""

    @property
    def result_count(self) -> int:
        return 2

    def evaluate(
        self, boxes: Array, scores: Array, size: Array, overlap: Array, score: Array
    ) -> tuple[Array, ...]:
        chosen = _choose(_overlap_of(boxes), scores, size, overlap, score)
        return self._padded(chosen, size, INT32), np.array(len(chosen), INT32)


class NonMaxSuppressionV5(_Padded):
    """The indices, the scores and their number. If `sigma` > 0, an overlap only lowers a score."""

    @property
    def result_count(self) -> int:
        return 3

    def evaluate(
        self, boxes: Array, scores: Array, size: Array, overlap: Array, score: Array, sigma: Array
    ) -> tuple[Array, ...]:
        chosen = _choose(_overlap_of(boxes), scores, size, overlap, score, sigma)
        kept = self._padded(chosen.values(), size, scores.dtype)
        return self._padded(chosen, size, INT32), kept, np.array(len(chosen), INT32)


class NonMaxSuppressionWithOverlaps(TensorFlowOp):
    """NonMaxSuppressionV3 with a matrix of the overlaps in the place of the boxes."""

    def evaluate(
        self, overlaps: Array, scores: Array, size: Array, overlap: Array, score: Array
    ) -> Array:
        require(overlaps.shape == scores.shape * 2, "there must be an overlap for each pair")
        return np.array(
            [*_choose(lambda i, j: overlaps[i, j], scores, size, overlap, score)], INT32
        )

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        count = draw.choice([4, 2, 1, 0])
        draw.operand(FLOAT32, [count, count], within=(0, 1))
        draw.operand(FLOAT32, [count], within=(-4, 4))
        draw.parameter(draw.choice([3, 8, 1, 0]), INT32)
        _draw_thresholds(draw, 2)
        return cls()


class CombinedNonMaxSuppression(TensorFlowOp):
    """Suppression within each class, then each image's best: boxes, scores, classes and counts.

    `boxes` is [images, count, 1 or classes, 4], and `scores` [images, count, classes].
    """

    pad_per_class: bool = False
    clip_boxes: bool = True

    @property
    def result_count(self) -> int:
        return 4

    def evaluate(
        self, boxes: Array, scores: Array, size: Array, total: Array, overlap: Array, score: Array
    ) -> tuple[Array, ...]:
        images, _, classes = scores.shape
        boxes = np.broadcast_to(boxes, (*scores.shape, 4))
        width = int(min(total, int(size) * classes) if self.pad_per_class else total)
        table, counts = np.zeros((images, width, 6), FLOAT32), np.zeros(images, INT32)
        for image in range(images):
            found = []
            for kind in range(classes):
                own = boxes[image, :, kind]
                chosen = _choose(_overlap_of(own), scores[image, :, kind], size, overlap, score)
                found += [(*own[box], value, kind) for box, value in chosen.items()]
            best = sorted(found, key=lambda row: -row[4])[:width]
            table[image, : len(best)], counts[image] = np.reshape(best, (-1, 6)), len(best)
        corners = table[..., :4].clip(0, 1) if self.clip_boxes else table[..., :4]
        return corners, table[..., 4], table[..., 5], counts

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        shape = images, count, classes = draw.size(1, 2), draw.size(1), draw.size(1, 3)
        _draw_boxes(draw, images, count, draw.choice([1, classes]))
        # Distinct, since TensorFlow's order among equal scores is that of an unstable sort.
        ranks = np.reshape(draw.permutation(images * count * classes), shape)
        draw.parameter((ranks + 1) / (ranks.size + 1), FLOAT32)
        draw.parameter(draw.choice([2, 1, 5]), INT32)
        draw.parameter(draw.choice([4, 1, 9]), INT32)
        _draw_thresholds(draw, 2)
        return cls(pad_per_class=draw.boolean(), clip_boxes=draw.boolean())


class CropAndResize(TensorFlowOp):
    """Each box of the image that `owners` names, sampled at `size`. Coordinates are from 0 to 1."""

    method: Literal["bilinear", "nearest"] = "bilinear"
    extrapolation_value: float = 0.0

    def evaluate(self, x: Array, boxes: Array, owners: Array, size: Array) -> Array:
        require(x.ndim == 4 and size.shape == (2,) and size.min() > 0, "it needs two sizes")
        require(((owners >= 0) & (owners < len(x))).all(), "a box names no image")
        crops = np.empty((len(boxes), *size, x.shape[3]), FLOAT32)
        for crop, box, owner in zip(crops, boxes, owners, strict=True):
            cells, outside = x[owner].astype(FLOAT32), np.zeros(size, bool)
            for axis in (1, 0):
                last, count = cells.shape[axis] - 1, int(size[axis])
                start, stop = box[axis::2]
                if count > 1:
                    step = (stop - start) * last / (count - 1)
                    at = start * last + np.arange(count, dtype=FLOAT32) * step
                else:
                    at = np.array([0.5 * (start + stop) * last])
                outside |= np.expand_dims((at < 0) | (at > last), 1 - axis)
                cells = self._sample(cells, at.clip(0, last), axis)
            crop[:] = np.where(outside[..., None], self.extrapolation_value, cells)
        return crops

    def _sample(self, cells: Array, at: Array, axis: int) -> Array:
        if self.method == "nearest":
            return np.asarray(cells.take(np.floor(at.astype(FLOAT64) + 0.5).astype(int), axis))
        below, above = (cells.take(whole(at).astype(int), axis) for whole in (np.floor, np.ceil))
        return np.asarray(below + (above - below) * (at % 1).reshape(-1, *[1] * (2 - axis)))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        dtypes = (FLOAT32, FLOAT64, FLOAT16, INT32, np.dtype(np.uint8))
        x, count = draw.operand(dtypes, [None] * 4, min_size=1), draw.size(0, 3)
        _draw_boxes(draw, count)
        draw.parameter([draw.integer(0, len(x) - 1) for _ in range(count)], INT32)
        draw.parameter([draw.size(1), draw.size(1)], INT32)
        method = draw.choice(["bilinear", "nearest"])
        return cls(method=method, extrapolation_value=draw.choice([0, 1.5]))
