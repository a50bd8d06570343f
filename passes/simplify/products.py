"""Matrix products: on the operands' own axes, with the fewest reshapes and transposes."""

from __future__ import annotations

import math
from typing import Any

from canon import Never, Value, const, exclusive, literal, made_by, named, never, ops, variables
from canon.ops import MatMul, Reshape, Transpose

from ..support.axes import Axes, Shape, groups, inverse, with_leading_units
from ..support.simplification import simplification
from .reshapes import CANNOT_SINK, RESHAPE_VANISHES, RESHAPED, can_sink

x, y, a, b, s, p, w = variables("x y a b s p w")


def _rows(shape: Shape, width: Any) -> tuple[int, Any] | None:
    """Where rows of `width` elements begin in `shape`: an axis, and how many rows it is cut into.

    In (5, 6, 4), rows of 24 give (1, 1), and rows of 8 give (1, 3). None if rows cut across axes.
    """
    for axis in reversed(range(len(shape))):
        tail = math.prod(shape[axis:])
        if tail == width:
            return axis, 1
        if width == 0:
            continue
        count, inner = tail // width, math.prod(shape[axis + 1 :])
        if count * width == tail and (width // inner) * inner == width:
            return axis, count
    return None


def before_rows(x: Value, y: Value) -> Shape | None:
    """The shape that has the last axis of `y`, a reshape of `x`, and else the axes of `x`.

    None if there is no such shape, or if it is that of `y` itself.
    """
    if groups(x.shape, y.shape) is None:
        return None
    found = _rows(x.shape, y.shape[-1])
    if found is None or not isinstance(found[1], int):
        return None
    axis, count = found
    leading = x.shape[:axis]
    if count != 1 or not leading:  # A matrix needs two axes.
        leading += (count,)
    shape = (*leading, y.shape[-1])
    return None if shape == y.shape else shape


@simplification(MatMul(RESHAPED, w), yields_to=RESHAPE_VANISHES)
def sink_reshape_through_rows(x: Value, y: Value, w: Value) -> Value | Never:
    """reshape(x) @ w = reshape(x @ w) for a matrix w. What makes the rows stays before it."""
    if not w.ranked or w.rank != 2:
        return never("the second factor is not a matrix")
    if not can_sink(y):
        return CANNOT_SINK
    shape = before_rows(x, y)
    if shape is None:
        return never("all that the reshape does is needed to make the rows")
    if shape != x.shape:
        if made_by(x, Transpose) and not y.used_once:
            return never("the transpose would follow it, and be done again for each product")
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
def sink_reshape_through_batches(root: Value, x: Value, y: Value, w: Value) -> Value | Never:
    """reshape(a) @ reshape(b) = reshape(a @ b), if only their batch axes are reshaped."""
    if not (w.ranked and can_sink(y)):
        return never("the other factor is unranked, or the reshape cannot sink")
    if x.rank < 2 or x.shape[-2:] != y.shape[-2:]:
        return never("the reshape changes the matrices, and not just the batch axes")
    reshape_is_first = root.operands[0] is y
    if w.rank == 2 and not reshape_is_first:
        other: Value | None = w
    elif w.shape[:-2] == y.shape[:-2] and w.rank > 2:
        other = _in_batches(w, x.shape[:-2]) if groups(x.shape, y.shape) else None
    else:
        return never("the factors have different batch axes")
    if other is None or math.prod(x.shape[:-2]) != math.prod(y.shape[:-2]):
        return never("the other factor would need a reshape of its own")
    product = x @ other if reshape_is_first else other @ x
    return ops.reshape(product, ops.sizes(y)[:-2] + ops.sizes(product)[-2:])


@simplification(MatMul(x, y))
def multiply_outer_product(root: Value, x: Value, y: Value) -> Value | None:
    """x @ y = x * y, for a column and a row."""
    if not root.ranked or x.shape[-1] != 1 or y.shape[-2] != 1:
        return None
    return ops.Mul(*ops.align_ranks(x, y))


@simplification(MatMul(x, y))
def trim_batch_axes(root: Value, x: Value, y: Value) -> Value | Never:
    """An operand needs no leading unit axes, nor a broadcast over batches that the other has."""
    if not root.ranked or root.rank == 2:
        return never("the product has no batch axes, or no known rank")
    a, b = _unbatched(x), _unbatched(y)
    for pair in ((x, b), (a, y)):
        if pair != (x, y) and MatMul(*pair).shape == root.shape:
            return MatMul(*pair)
    return never("each operand needs the batch axes that it has")


def _unbatched(x: Value) -> Value:
    """The same matrices as `x`, without leading unit axes or a broadcast of batches."""
    if x.rank > 2 and x.constant and x.shape[0] == 1:
        return const(x.array[0])
    source = x.operands[0] if made_by(x, Reshape, ops.Broadcast) else x
    if not source.ranked or source.rank < 2 or source.shape[-2:] != x.shape[-2:]:
        return x
    padded = with_leading_units(source.shape, x.rank)
    return source if padded == x.shape or made_by(x, ops.Broadcast) else x


def _swap(rank: int) -> Axes:
    """The permutation that transposes each matrix of a batch."""
    return (*range(rank - 2), rank - 1, rank - 2)


def _swapped(x: Value) -> Value:
    return Transpose(x, perm=_swap(x.rank))


def _is_swapped(x: Value) -> bool:
    return isinstance(x.op, Transpose) and x.op.perm == _swap(x.rank)


@simplification(MatMul(Transpose(x, perm=p), y), MatMul(y, Transpose(x, perm=p)))
def sink_transpose_through_product(root: Value, x: Value, y: Value, p: Axes) -> Value | Never:
    """a^T @ b^T = (b @ a)^T; a transpose of batch axes, or of rows before a matrix, is last."""
    if not y.ranked or made_by(x, Transpose):
        return never("the other factor is unranked, or the transpose follows another")
    a, b = root.operands
    if _is_swapped(a) and _is_swapped(b):
        return _swapped(b.operands[0] @ a.operands[0])
    if a.constant and _is_swapped(b):
        return _swapped(b.operands[0] @ _swapped(a))
    if b is y and y.rank == 2 and p[-1] == len(p) - 1:
        return Transpose(x @ y, perm=p)
    if a.op is b.op and p[-2:] == (len(p) - 2, len(p) - 1):
        return Transpose(a.operands[0] @ b.operands[0], perm=p)
    return never("the transpose cannot be done after the product")


@simplification(Transpose(exclusive(MatMul(a, b))))
def cancel_transposes_round_product(root: Value, a: Value, b: Value) -> Value | Never:
    """(a @ b^T)^T = b @ a^T, and (c @ b)^T = b^T @ c^T, which has its weights on the right."""
    if not _is_swapped(root) or b.constant:
        return never("it does not just transpose the matrices, or the weights are on the right")
    # With a constant a, whose transpose folds, this is the reverse of sinking that of b.
    better = not _is_swapped(b) if a.constant else _is_swapped(a) != _is_swapped(b)
    return _swapped(b) @ _swapped(a) if better else never("no transpose would cancel")


@simplification(MatMul(Reshape(named(y, Transpose(x, perm=p)), s), literal(w)), approximate=True)
def permute_weights(root: Value, x: Value, y: Value, p: Axes, w: Value) -> Value | Never:
    """flatten(transpose(x)) @ w = flatten(x) @ w with its rows in the order of x."""
    flat, _ = root.operands
    if w.rank != 2 or not flat.ranked or groups(y.shape, flat.shape) is None:
        return never("the weights are not a matrix, or the sizes of the reshape are not known")
    axis, count = _rows(y.shape, w.shape[0]) or (0, 0)
    if count != 1 or flat.shape[-1] != w.shape[0]:
        return never("the reshape does not flatten whole trailing axes")
    if p[:axis] != tuple(range(axis)):
        return never("the transpose moves an axis that is not flattened")
    rows = w.array.reshape(*y.facts.dims[axis:], -1)
    order = [k - axis for k in inverse(p)[axis:]]
    return Reshape(x, flat.operands[1]) @ const(rows.transpose(*order, -1).reshape(w.facts.dims))
