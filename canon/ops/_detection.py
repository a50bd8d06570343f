"""The choice among a detector's overlapping boxes."""

from __future__ import annotations

import numpy as np

from ..errors import require
from ..ir import Array, CanonicalOp, Draw, Facts, Op
from ..ir.dtype import FLOAT32, INT64
from ._checks import counted, one_dtype, one_size


class NonMaxSuppression(CanonicalOp):
    """A row (image, class, box) for each box that is kept, by image, class and falling score.

    `boxes` is [images, count, 4], two opposite corners each, and `scores` [images, classes, count].
    Each class keeps at most `limit` boxes. A box is kept if its score is above `min_score` and its
    intersection over union with each one kept before is at most `max_overlap`, which is from 0 to
    1. Ties go to the first. A corner that is not finite gives any result.
    """

    def infer(
        self, boxes: Facts, scores: Facts, limit: Facts, max_overlap: Facts, min_score: Facts
    ) -> Facts:
        one_dtype([boxes, scores, max_overlap, min_score], (FLOAT32,))
        require(boxes.rank == scores.rank == 3, "boxes and scores must have three axes")
        require(max_overlap.rank == min_score.rank == 0, "the thresholds must be scalars")
        for pair in zip(boxes.dims, (scores.dims[0], scores.dims[2], 4), strict=True):
            one_size(*pair)
        counted(limit, 1)
        return Facts(INT64, [None, 3])

    def evaluate(
        self, boxes: Array, scores: Array, limit: Array, max_overlap: Array, min_score: Array
    ) -> Array:
        require(boxes.shape == (*scores.shape[::2], 4), "there must be a box for each score")
        require(0 <= max_overlap <= 1, "the overlap must be from 0 to 1")
        low = np.minimum(boxes[..., :2], boxes[..., 2:])
        high = np.maximum(boxes[..., :2], boxes[..., 2:])
        areas, rows = (high - low).prod(-1), []
        for image, kind in np.ndindex(scores.shape[:2]):
            order = np.argsort(-scores[image, kind], kind="stable")
            left = order[scores[image, kind, order] > min_score]
            for _ in range(min(limit.item(), len(left))):
                if not len(left):
                    break
                best, left = left[0], left[1:]
                rows.append((image, kind, best))
                ends = np.minimum(high[image, left], high[image, best])
                sides = ends - np.maximum(low[image, left], low[image, best])
                shared = np.maximum(sides, 0).prod(-1)
                union = areas[image, left] + areas[image, best] - shared
                left = left[~(shared / union > max_overlap)]
        return np.array(rows, INT64).reshape(-1, 3)

    def undefined(self, boxes: Array, *others: Array) -> Array:
        return np.asarray(~np.isfinite(boxes).all())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        images, _, count = draw.operand(FLOAT32, [None] * 3, at=1).shape
        draw.operand(FLOAT32, (images, count, 4), within=(-4, 4), at=0)
        draw.parameter([draw.choice([3, 1, 9, 0])])
        draw.parameter(draw.choice([0.1, 0, 0.5, 1]), FLOAT32)
        draw.parameter(draw.choice([-np.inf, 0, -1]), FLOAT32)
        return cls()
