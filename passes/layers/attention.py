"""Finds attention by what it does: a Softmax between two products, seen through moves.

The rule goes back from the second product to the first, follows the indices forward again, and so
learns which are the batch, the heads, the queries and the keys, whatever the layout.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from canon import FLOATS, Never, Op, Value, const, made_by, never, one_of, ops, rule, variables
from canon.ops import MatMul, Mul, Reshape, Softmax, Transpose

from ..support.queries import scalar
from ._examples import ATTENTION
from ._indices import (
    Axis,
    Index,
    Lost,
    View,
    arrange,
    broadcast_to,
    extent,
    join,
    leaves,
    regrouped,
)
from ._scores import Scores

a, b = variables("a b")
_LONGEST = 16
"""How many ops may stand between the Softmax and either product."""
_VANISHING = -1e9
"""A score this low has no weight beside any that float32 can tell apart."""
_ON_SCORES = (ops.Add, ops.Sub, Mul, ops.Div, ops.Neg, ops.Max, ops.Select, ops.Tanh, ops.Cast)
_NO_SOFTMAX = never("neither operand is a Softmax that nothing else uses")
_Step = tuple[Value, list[View | None]]
"""The result of an elementwise op on the scores, and its operands, with None for the scores."""


@rule(one_of(MatMul, Mul)(a, b), approximate=True, examples=ATTENTION)
def find_attention(root: Value) -> Value | Never:
    """softmax(masked(scale * q @ kᵀ)) @ v = attention(q, k, v), in any layout."""
    for side, operand in enumerate(root.operands):
        if (weights := _from_softmax(operand)) is None:
            continue
        start = weights[0].operands[0]
        reasons = []
        # Relative positions add products of their own to the scores, so each is tried.
        for scores in sorted(_from_products(start), key=lambda path: _doubt(path[0])):
            try:
                return _attention(scores, weights, root, side)
            except Lost as reason:
                reasons.append(str(reason))
        reasons.append("the operand of the Softmax is no product of two tensors, or is shared")
        return never(reasons[0])
    return _NO_SOFTMAX


_UNIT_POWER = ops.Exp(a - a)


@rule(Softmax(a - a), _UNIT_POWER / _UNIT_POWER)
def restore_unit_softmax(op: Op, root: Value, a: Value) -> Value | Never:
    """softmax(a - max(a)) = softmax(a), over one key, where the reductions have vanished."""
    axes = [op.axis] if isinstance(op, Softmax) else range(root.rank)
    units = [axis for axis in axes if root.shape[axis] == 1]
    return Softmax(a, axis=units[-1]) if units else never("it is not over an axis of size 1")


def _from_softmax(x: Value) -> list[Value] | None:
    """The values from a Softmax to `x`, with only moves, casts and a choice of 0 between."""
    path: list[Value] = []
    uses = 1
    while len(path) < _LONGEST and made_by(x, Softmax, Reshape, Transpose, ops.Cast, ops.Select):
        if x.dtype not in FLOATS or len(x.users) != uses or (uses == 1 and not x.used_once):
            break
        path.insert(0, x)
        if made_by(x, Softmax):
            return path
        if not made_by(x, ops.Select):
            x, uses = x.operands[0], 1
            continue
        if scalar(x.operands[2]) != 0:
            break
        x, uses = x.operands[1], 2 if _guards_nan(x) else 1
    return None


def _guards_nan(select: Value) -> bool:
    condition, x, _ = select.operands
    return made_by(condition, ops.Equal) and condition.operands == (x, x)


def _masks_again(weights: list[Value], steps: list[_Step]) -> bool:
    """Whether the weights are set to 0 where the scores were just given a very low number.

    That only changes a query with every key masked, so it is a fill of -inf with `zero_masked`.
    """
    again = [x for x in weights if made_by(x, ops.Select) and not _guards_nan(x)]
    if not again:
        return False
    scores = weights[0].operands[0]
    if again == weights[1:2] and steps and steps[-1][0] is scores and made_by(scores, ops.Select):
        mask, _, fill = scores.operands
        alone = sum(made_by(x, ops.Select) for x, _ in steps) == 1
        if alone and mask is again[0].operands[0] and float(scalar(fill) or 0) <= _VANISHING:
            return True
    raise Lost("the weights are masked otherwise than the scores")


def _from_products(x: Value, steps: int = _LONGEST) -> Iterator[list[Value]]:
    """The values from each product that may be of queries and keys, to `x`."""
    if not steps or x.dtype not in FLOATS or not x.used_once:
        return
    if made_by(x, MatMul) or _is_outer_product(x):
        yield [x]
    if made_by(x, Reshape, Transpose, ops.Broadcast, *_ON_SCORES):
        for operand in x.operands:
            yield from ([*path, x] for path in _from_products(operand, steps - 1))


def _is_outer_product(x: Value) -> bool:
    """Whether `x` is what a product of queries and keys becomes with a depth of 1."""
    return made_by(x, Mul) and all(v.shape != x.shape and not v.constant for v in x.operands)


def _doubt(product: Value) -> int:
    """How likely `product` is to be something else: a mask, or a dense layer."""
    return 1 if made_by(product, Mul) else 2 * product.operands[1].constant


def _attention(scores: list[Value], weights: list[Value], root: Value, side: int) -> Value:
    q, k, view, depth = _first_product(scores[0])
    steps: list[_Step] = []
    for value in scores[1:]:
        view = _follow(view, value, steps)
    softmax: Any = weights[0].op
    logits, keys = view, view.axes[softmax.axis]
    for value in weights[1:]:
        view = view.after(value) if made_by(value, Reshape, Transpose) else View(value, view.axes)
    v, result, keys = _second_product(view, root, side, keys)
    learned = k.value.constant  # Queries may be weights, but with such keys it is a dense layer.
    if not set(leaves(keys)).isdisjoint(q.indices) or (learned and not keys):
        q, k = k, q
    elif learned:
        raise Lost("the scores are those of a dense layer")
    width = [index for index in v.indices if index not in logits.indices]

    # Unless the product is a MatMul with a unit axis there, the innermost of q's own indices.
    private = [i for i in logits.indices if i not in k.indices + v.indices + leaves(keys)]
    matrix = leaves(i for axis in q.axes[-2:] for i in axis) if depth else q.indices
    queries = [index for index in private if index in matrix][-1:]
    q, scale = _source(q, [])
    outer = [i for i in logits.indices if i not in leaves([*keys, *queries])]
    # Grouped queries may have one axis for the groups and one for the heads in each.
    grouped = len(logits.axes) > 4 and set(outer[-1:]) <= set(leaves(private))
    heads = [i for i in outer[-1 - grouped :] if isinstance(i.size, int) and i in q.indices]
    batch = [index for index in outer if index not in heads]
    (k, k_scale), (v, _) = _source(k, heads), _source(v, heads, scales=False)
    kv_heads = leaves(heads)
    while kv_heads and kv_heads[-1] not in k.indices + v.indices:
        kv_heads.pop()

    dtype = _widest([q.value, v.value, *(x for x, _ in steps if made_by(x, *_MASKING))])
    total = _summed(steps, [batch, heads, queries, keys], dtype)
    q4 = arrange(q, [batch, heads, queries, depth], whole=[1])
    k4 = arrange(k, [batch, kv_heads, keys, depth], whole=[1])
    v4 = arrange(v, [batch, kv_heads, keys, width], whole=[1])
    if k4.shape[2] not in (v4.shape[2], extent(keys)):  # A mask may have widened a single key.
        k4 = broadcast_to(k4, [*k4.shape[:2], v4.shape[2], k4.shape[3]])
    scale *= k_scale * total.scale
    if not 1e-30 < abs(scale) < 1e30:
        raise Lost("the scale is out of range")
    op = ops.Attention(
        scale=scale,
        softcap=total.softcap,
        fill=-math.inf if _masks_again(weights, steps) else total.fill,
        zero_masked=any(made_by(value, ops.Select) for value in weights),
    )
    y = op(*(ops.cast(x, dtype) for x in (q4, k4, v4)), total.mask, total.bias, total.gain)
    y = arrange(View(ops.cast(y, root.dtype), [batch, heads, queries, width]), result)
    return broadcast_to(y, root.shape) if any(made_by(x, ops.Broadcast) for x in scores) else y


def _first_product(product: Value) -> tuple[View, View, View, Axis]:
    """The views of both operands and of the result, and the index that is summed over."""
    left, right = View.of(product.operands[0]), product.operands[1]
    if made_by(product, Mul):
        result, own = join(left.axes, right.shape)
        return left, View(right, own), View(product, result), []
    *outer, rows, depth = left.axes
    result, own = join(outer, right.shape[:-2])
    columns = View.of(right).axes[-1]
    return left, View(right, [*own, depth, columns]), View(product, [*result, rows, columns]), depth


def _follow(view: View, value: Value, steps: list[_Step]) -> View:
    """The view of `value`, which is made from the scores in `view`. Notes what is not a move."""
    if made_by(value, Reshape, Transpose):
        return view.after(value)
    if made_by(value, ops.Broadcast):
        return View(value, join(view.axes, value.shape)[0])
    axes, operands = view.axes, list[View | None]()
    for operand in value.operands:
        if operand is view.value:
            operands.append(None)
        else:
            axes, own = join(axes, operand.shape)
            operands.append(View(operand, own))
    if not made_by(value, ops.Cast):
        steps.append((value, operands))
    return View(value, axes)


def _second_product(
    weights: View, product: Value, side: int, keys: Axis
) -> tuple[View, Sequence[Axis], Axis]:
    """The view of the values, the axes of the result, and the keys in the order of the values."""
    v = product.operands[1 - side]
    if made_by(product, Mul):
        if keys or v.constant:
            raise Lost("the weights are scaled, and not summed over the keys")
        result, own = join(weights.axes, v.shape)
        return View(v, own), result, keys
    # Each pair is in the order of the last two axes of the weights: for weights @ v, keys last.
    turn = -1 if side else 1
    free, summed = weights.axes[-2:][::turn]
    if set(leaves(summed)) != set(leaves(keys)):
        raise Lost("the second product does not sum over the axis of the Softmax")
    result, own = join(weights.axes[:-2], v.shape[:-2])
    width = View.of(v).axes[-1 - side]
    return View(v, [*own, *[summed, width][::turn]]), [*result, *[free, width][::turn]], summed


def _source(view: View, heads: list[Index], scales: bool = True) -> tuple[View, float]:
    """What `view` is made from by moves, scalar factors and repeats of `heads`; and that factor."""
    best, factor, alone = view, 1.0, scales
    for _ in range(_LONGEST):
        x = view.value
        alone = alone and x.used_once
        if made_by(x, Reshape, Transpose) and x.operands[0].ranked:
            try:
                view = view.before()
            except Lost:
                break
        elif alone and made_by(x, Mul, ops.Div) and (number := scalar(x.operands[1])):
            factor *= float(number) if made_by(x, Mul) else 1 / float(number)
            best = view = View(x.operands[0], view.axes)
        elif made_by(x, ops.Broadcast) and (once := _unrepeated(view, leaves(heads))):
            best = view = once
            if once.value is not x.operands[0]:
                break
        elif made_by(x, ops.Gather) and (once := _ungathered(view, leaves(heads))):
            best = view = once
        else:
            break
    return best, factor


def _unrepeated(view: View, heads: list[Index]) -> View | None:
    """A Broadcast without its repeats along `heads`, if it has any."""
    x, shape = view.value.operands[0], list(view.value.shape)
    axes, added = list(view.axes), len(shape) - x.rank
    for position, size in enumerate((1,) * added + x.shape):
        if size == 1 and set(leaves(axes[position])) <= set(heads):
            axes[position], shape[position] = (), 1
    return None if tuple(shape) == view.value.shape else View(broadcast_to(x, shape), axes)


def _ungathered(view: View, heads: list[Index]) -> View | None:
    """The operand of a Gather that takes each of its heads several times in a row."""
    op: Any = view.value.op
    x, taken = view.value.operands
    count = x.shape[op.axis]
    if not (taken.constant and taken.rank == 1 and isinstance(count, int) and count):
        return None
    axis, times = leaves(view.axes[op.axis]), len(taken.ints) // count
    if times < 2 or axis != heads or taken.ints != tuple(np.arange(count).repeat(times)):
        return None
    shared, _ = regrouped(axis, [count, times])
    return View(x, [*view.axes[: op.axis], shared, *view.axes[op.axis + 1 :]])


_MASKING = (ops.Add, ops.Sub, ops.Select, ops.Max)


def _widest(values: list[Value]) -> Any:
    """A dtype that holds all of `values`: a float32 mask may be out of the range of float16."""
    dtypes = {value.dtype for value in values}
    if len(dtypes) == 1:
        return values[0].dtype
    return np.dtype(np.float64 if any(d.itemsize == 8 for d in dtypes) else np.float32)


def _summed(steps: list[_Step], layout: list[Axis], dtype: Any) -> Scores:
    """All the `steps` in one, with the mask and the bias in `layout`."""

    def placed(view: View) -> Value:
        x = view.value if view.value.rank == 0 else arrange(view, layout)
        if x.dtype not in FLOATS:
            return x
        return const(x.array, dtype) if x.constant else ops.cast(x, dtype)

    # A Softmax does not see a shift of all its scores, unless it is large enough to round them.
    while steps and made_by(steps[-1][0], ops.Add) and _is_small(steps[-1][0].operands[1]):
        steps = steps[:-1]
    total = Scores()
    for value, operands in steps:
        total.apply(value.op, [None if view is None else placed(view) for view in operands])
    total.mask, total.bias, total.gain = (
        x if x is None or x.rank else ops.reshape(x, [1] * 4)
        for x in (total.mask, total.bias, total.gain)
    )
    return total


def _is_small(x: Value) -> bool:
    return scalar(x) is not None and math.fabs(scalar(x)) <= 1
