"""Matrix products: on the operands' own axes, with the fewest reshapes and transposes."""

from __future__ import annotations

import math
from typing import Any

from canon import Value, const, exclusive, literal, made_by, named, ops, variables
from canon.ops import MatMul, Reshape, Transpose

from ..support.axes import Axes, Shape, groups, inverse
from ..support.simplification import simplification
from .reshapes import RESHAPE_VANISHES, RESHAPED, can_sink

x, y, a, b, s, p, w = variables("x y a b s p w")


def _rows(shape: Shape, width: Any) -> tuple[int, Any] | None:
    """How many axes of `shape` come before rows of `width`, and what is left of the next."""
    for axis in reversed(range(len(shape))):
        tail = math.prod(shape[axis:])
        if tail == width:
            return axis, 1
        if width == 0:
            continue
        left, inner = tail // width, math.prod(shape[axis + 1 :])
        if left * width == tail and (width // inner) * inner == width:
            return axis, left
    return None


def before_rows(x: Value, y: Value) -> Shape | None:
    """The shape nearest to that of `x` with the rows of its reshape `y`, if that is another."""
    found = groups(x.shape, y.shape) is not None and _rows(x.shape, y.shape[-1])
    if not found or not isinstance(found[1], int):
        return None
    axis, left = found
    shape = (*x.shape[:axis], *[left] * (left != 1 or not axis), y.shape[-1])
    return None if shape == y.shape else shape


@simplification(MatMul(RESHAPED, w), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_rows(x: Value, y: Value, w: Value) -> Value | None:
    """reshape(x) @ w = reshape(x @ w) for a matrix w. What makes the rows stays before it."""
    shape = w.ranked and w.rank == 2 and can_sink(y) and before_rows(x, y)
    if not shape:
        return None
    if shape != x.shape:
        leading = [n if isinstance(n, int) else ops.size(x, k) for k, n in enumerate(shape[:-1])]
        x = ops.reshape(x, [*leading, ops.size(y, -1)])
    return ops.reshape(x @ w, [*ops.sizes(y)[:-1], ops.size(w, 1)])


def _in_batches(operand: Value, batch: Shape) -> Value | None:
    """`operand` with the leading axes `batch`, if that takes no reshape when the model runs."""
    shape = batch + operand.shape[-2:]
    if operand.constant:
        return const(operand.array.reshape(shape))
    if made_by(operand, Reshape):
        return operand.operands[0] if operand.operands[0].facts.shape == shape else None
    if isinstance(operand.op, Transpose) and operand.op.perm == _swap(operand.rank):
        inner = operand.operands[0]
        found = _in_batches(inner, batch) if made_by(inner, Reshape) else None
        return None if found is None else _swapped(found)
    return None


@simplification(MatMul(RESHAPED, w), MatMul(w, RESHAPED), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_batches(root: Value, x: Value, y: Value, w: Value) -> Value | None:
    """reshape(a) @ reshape(b) = reshape(a @ b), if only their batch axes are reshaped."""
    if not (w.ranked and can_sink(y)) or x.rank < 2 or x.shape[-2:] != y.shape[-2:]:
        return None
    left = root.operands[0] is y
    if w.rank == 2 and not left:
        other: Value | None = w
    elif w.shape[:-2] == y.shape[:-2] and w.rank > 2:
        other = _in_batches(w, x.shape[:-2]) if groups(x.shape, y.shape) else None
    else:
        return None
    if other is None or math.prod(x.shape[:-2]) != math.prod(y.shape[:-2]):
        return None
    product = x @ other if left else other @ x
    return ops.reshape(product, ops.sizes(y)[:-2] + ops.sizes(product)[-2:])


@simplification(MatMul(x, y))
def multiply_outer_product(root: Value, x: Value, y: Value) -> Value | None:
    """x @ y = x * y, for a column and a row."""
    if not root.ranked or x.shape[-1] != 1 or y.shape[-2] != 1:
        return None
    return ops.Mul(*ops.align_ranks(x, y))


@simplification(MatMul(x, y))
def trim_batch_axes(root: Value, x: Value, y: Value) -> Value | None:
    """An operand needs no leading unit axes, nor a broadcast over batches that the other has."""
    if not root.ranked or root.rank == 2:
        return None
    a, b = _unbatched(x), _unbatched(y)
    for pair in ((x, b), (a, y)):
        if pair != (x, y) and MatMul(*pair).shape == root.shape:
            return MatMul(*pair)
    return None


def _unbatched(x: Value) -> Value:
    if x.rank > 2 and x.constant and x.shape[0] == 1:
        return const(x.array[0])
    source = x.operands[0] if made_by(x, Reshape, ops.Broadcast) else x
    if not source.ranked or source.rank < 2 or source.shape[-2:] != x.shape[-2:]:
        return x
    padded = (1,) * (x.rank - source.rank) + source.shape
    return source if padded == x.shape or made_by(x, ops.Broadcast) else x


def _swap(rank: int) -> Axes:
    return (*range(rank - 2), rank - 1, rank - 2)


def _swapped(x: Value) -> Value:
    return Transpose(x, perm=_swap(x.rank))


def _is_swapped(x: Value) -> bool:
    return isinstance(x.op, Transpose) and x.op.perm == _swap(x.rank)


@simplification(MatMul(Transpose(x, perm=p), y), MatMul(y, Transpose(x, perm=p)))
def sink_transpose_through_product(root: Value, x: Value, y: Value, p: Axes) -> Value | None:
    """a^T @ b^T = (b @ a)^T; a transpose of batch axes, or of rows before a matrix, is last."""
    if not y.ranked or made_by(x, Transpose):
        return None
    a, b = root.operands
    if _is_swapped(a) and _is_swapped(b):
        return _swapped(b.operands[0] @ a.operands[0])
    if a.constant and _is_swapped(b):
        return _swapped(b.operands[0] @ _swapped(a))
    if b is y and y.rank == 2 and p[-1] == len(p) - 1:
        return Transpose(x @ y, perm=p)
    if a.op is b.op and p[-2:] == (len(p) - 2, len(p) - 1):
        return Transpose(a.operands[0] @ b.operands[0], perm=p)
    return None


@simplification(Transpose(exclusive(MatMul(a, b))))
def cancel_transposes_round_product(root: Value, a: Value, b: Value) -> Value | None:
    """(a @ b^T)^T = b @ a^T, and (c @ b)^T = b^T @ c^T, which has its weights on the right."""
    if not _is_swapped(root) or b.constant:
        return None
    fewer = not _is_swapped(b) if a.constant else _is_swapped(a) != _is_swapped(b)
    return _swapped(b) @ _swapped(a) if fewer else None


@simplification(MatMul(Reshape(named(y, Transpose(x, perm=p)), s), literal(w)), approximate=True)
def permute_weights(root: Value, x: Value, y: Value, p: Axes, w: Value) -> Value | None:
    """flatten(transpose(x)) @ w = flatten(x) @ w with its rows in the order of x."""
    flat, _ = root.operands
    if w.rank != 2 or not flat.ranked or groups(y.shape, flat.shape) is None:
        return None
    axis, left = _rows(y.shape, w.shape[0]) or (0, 0)
    if left != 1 or p[:axis] != tuple(range(axis)) or flat.shape[-1] != w.shape[0]:
        return None
    rows = w.array.reshape(*y.facts.dims[axis:], -1)
    order = [k - axis for k in inverse(p)[axis:]]
    return Reshape(x, flat.operands[1]) @ const(rows.transpose(*order, -1).reshape(w.facts.dims))
