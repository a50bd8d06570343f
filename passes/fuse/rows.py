"""Joins the reshapes round a matrix product, once it is clear that the first cannot sink."""

from __future__ import annotations

import math
from typing import Any

from canon import Never, Value, exclusive, literal, never, ops, rule, variables
from canon.ops import MatMul, Reshape

from ..simplify.products import before_rows
from ..simplify.reshapes import RESHAPE_VANISHES, RESHAPED, can_sink
from ..support.queries import holds_sizes

w, b, t = variables("w b t")
_PRODUCT = exclusive(MatMul(exclusive(RESHAPED), w))


@rule(
    Reshape(_PRODUCT, t), Reshape(exclusive(_PRODUCT + literal(b)), t), yields_to=RESHAPE_VANISHES
)
def reshape_rows_once(root: Value, x: Value, y: Value, w: Value, b: Any = None) -> Value | Never:
    """reshape(reshape(x) @ w) = reshape(x) @ w, where the first reshape cannot sink."""
    if not (w.ranked and root.ranked and can_sink(y)) or before_rows(x, y) is not None:
        return never("a shape is not known, or a part of the first reshape can still sink")
    if w.rank != 2 or root.rank < 2 or root.shape[-1] != w.shape[1] or w.facts.dims[1] == 0:
        return never("w is not a matrix, or the second reshape changes the rows of the product")
    if not isinstance(w.shape[1], int) or not holds_sizes(root.operands[1]):
        return never("the width of w or the final shape is not known")
    if b is not None and (b.rank > y.rank or b.array.size != math.prod(b.array.shape[-1:])):
        return never("the bias differs from row to row")
    if root.operands[0].shape != (*y.shape[:-1], w.shape[1]):
        return never("the bias widens the product")
    rows = ops.reshape(x, [*ops.entries(root.operands[1])[:-1], ops.size(y, -1)])
    if before_rows(x, rows) is not None:
        return never("the joined reshape would sink again")
    return rows @ w if b is None else rows @ w + b.array.reshape(-1)
