"""The generator of ONNX's NonMaxSuppression."""

from __future__ import annotations

import numpy as np

from ...ir import Draw
from ...ir.dtype import FLOAT32
from ._base import generates


@generates("NonMaxSuppression")
def _suppression(draw: Draw, version: int) -> dict[str, int]:
    images, count = draw.size(1, 2), draw.size(1)
    corners = [[0, 0.25, -0.5], [0, 0.25, 1.5], [1, 0.5], [1, 0.75]]
    boxes = [[draw.choice(options) for options in corners] for _ in range(images * count)]
    draw.parameter(np.reshape(boxes, (images, count, 4)), FLOAT32)
    draw.operand(FLOAT32, [images, draw.size(1, 2), count], within=(-4, 4))
    draw.parameter([draw.choice([3, 1, 9])])
    draw.parameter([draw.choice([0.5, 0.3, 0])], FLOAT32)
    draw.parameter([draw.choice([-9, 0, 0.5])], FLOAT32)
    return {"center_point_box": 0}
