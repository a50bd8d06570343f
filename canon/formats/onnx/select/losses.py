"""Selects the losses of a model that had them: a score for each label, weighted and summed.

Rules move and merge the constant factors, so no one pattern fits. The selection starts at the
GatherNd that picks the scores, and follows its users for as long as they are linear.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from .... import ops
from ....ir import Array, Value
from ....ir.dtype import FLOAT16, FLOAT32, FLOAT64, accumulator
from ....ir.node import made_by
from ....rewrite import variables
from ..emit.scope import Scope, selects
from ..program import Wire

x, rows = variables("x rows")
_LIKELIHOOD, _CROSS_ENTROPY = "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"
_FIRST_OPSET = 12
_IGNORED = -100


@attrs.frozen
class _Terms:
    """`value` is each picked score times its factor, or 0 where it is not kept.

    If there is a `scale`, it is the sum of those, times that. The arrays are flat.
    """

    value: Value
    factors: Array
    kept: Array
    scale: float | None = None


@attrs.frozen
class _Loss:
    """An instruction that gives the elements of `value`, in `shape`."""

    value: Value
    shape: tuple[int, ...]
    constants: list[Array]
    attributes: dict[str, Any]


@selects(ops.GatherNd(x, rows))
def likelihood_loss(s: Scope, root: Value, x: Value, rows: Value) -> Wire | None:
    loss = _find(s, root) if s.had(_LIKELIHOOD, _CROSS_ENTROPY) else None
    if loss is None or loss.value is root or loss.value in s.ahead:
        return None
    _stand_for(s, loss, s.emit(_LIKELIHOOD, x, *loss.constants, **loss.attributes))
    return s.GatherND(x, rows)  # Nothing reads it, unless a later selection looks past the loss.


def cross_entropy_loss(s: Scope, logs: Value, x: Value) -> Wire | None:
    """A wire for `logs`, the LogSoftmax of `x` along axis 1, from the loss that reads it."""
    for user in logs.users if s.had(_CROSS_ENTROPY) else ():
        if isinstance(user.op, ops.GatherNd) and (loss := _find(s, user.results[0])):
            dtypes = [x.dtype] * (1 if logs.used_once else 2)
            wires = s.emit_many(_CROSS_ENTROPY, [x, *loss.constants], dtypes, **loss.attributes)
            _stand_for(s, loss, wires[0])
            return None if logs.used_once else wires[1]
    return None


def _stand_for(s: Scope, loss: _Loss, wire: Wire) -> None:
    shape = loss.value.facts.dims
    s.ahead[loss.value] = (
        wire if shape == loss.shape else s.Reshape(wire, np.array(shape, np.int64))
    )


def _find(s: Scope, picked: Value) -> _Loss | None:
    """The loss that covers the most of what follows `picked`, a GatherNd."""
    if s.opset < _FIRST_OPSET or picked.dtype not in (FLOAT16, FLOAT32, FLOAT64):
        return None
    if (labels := _labels(*picked.operands)) is None:
        return None
    classes = picked.operands[0].static_size(1)
    with np.errstate(all="ignore"):
        ends = [terms for terms in _chain(picked) if terms.value.dtype == picked.dtype]
        losses = (_as_loss(terms, labels, classes) for terms in reversed(ends))
        return next(filter(None, losses), None)


def _labels(x: Value, rows: Value) -> Array | None:
    """The labels, if `rows` picks one class, along axis 1, at each place of `x` in turn."""
    if not (rows.constant and x.facts.static and x.rank > 1 and rows.array.size):
        return None
    places = (x.static_size(0), *map(x.static_size, range(2, x.rank)))
    if rows.shape != (*places, x.rank):
        return None
    columns = np.moveaxis(rows.array, -1, 0)
    in_turn = np.array_equal(np.delete(columns, 1, axis=0), np.indices(places))
    classes = (columns[1] >= 0) & (columns[1] < x.static_size(1))
    return columns[1] if in_turn and classes.all() else None


def _chain(picked: Value) -> Iterator[_Terms]:
    count = picked.operands[1].array[..., 0].size
    terms: _Terms | None = _Terms(picked, np.ones(count), np.ones(count, bool))
    while terms and terms.value.dtype.itemsize >= picked.dtype.itemsize:
        yield terms
        terms = _step(terms) if terms.value.used_once else None


def _step(terms: _Terms) -> _Terms | None:
    """The terms of the one user of `terms.value`, if it is linear."""
    given, user = terms.value, terms.value.users[0]
    if len(user.results) != 1 or not user.results[0].facts.static:
        return None
    value, shape = user.results[0], given.facts.dims
    after = attrs.evolve(terms, value=value)
    if made_by(value, ops.Reshape):  # The sum of one term is no more than this.
        return attrs.evolve(after, scale=1) if terms.scale is None and not value.rank else after
    if made_by(value, ops.Cast):  # Float16 is weighted and summed in float32.
        return after if {given.dtype, value.dtype} == {FLOAT16, FLOAT32} else None
    if made_by(value, ops.ReduceSum, ops.ReduceMean):
        if terms.scale is not None or any(size != 1 for size in value.shape):
            return None
        return attrs.evolve(
            after, scale=1 if made_by(value, ops.ReduceSum) else 1 / len(terms.kept)
        )
    others = [operand for operand in user.operands if operand is not given]
    if value.shape != shape or not all(operand.constant for operand in others):
        return None
    if made_by(value, ops.Select) and terms.scale is None and others[1].splat == 0:
        chosen = np.broadcast_to(others[0].array, shape).ravel() == (user.operands[1] is given)
        return attrs.evolve(after, kept=terms.kept & chosen)
    if made_by(value, ops.Neg):
        factor = np.array([-1.0])
    elif made_by(value, ops.Mul) or (made_by(value, ops.Div) and user.operands[0] is given):
        factor = np.broadcast_to(others[0].array, shape).ravel().astype(FLOAT64)
        factor = factor if made_by(value, ops.Mul) else 1 / factor
    else:
        return None
    if not np.isfinite(factor).all():
        return None
    if terms.scale is None:
        return attrs.evolve(after, factors=terms.factors * factor)
    return attrs.evolve(after, scale=terms.scale * factor.item())


def _as_loss(terms: _Terms, labels: Array, classes: int) -> _Loss | None:
    """The instruction for `terms`, if all the scores of a class have one factor."""
    dtype, kept = terms.value.dtype, terms.kept.reshape(labels.shape)
    wanted, reduction = -terms.factors[terms.kept], "none"
    if not wanted.size:
        return None
    rounding = float(np.finfo(accumulator(dtype)).eps)
    if terms.scale is not None:
        is_mean = abs(wanted.sum() * terms.scale - 1) <= 4 * rounding
        # A mean's total could cancel with weights of both signs, and overflow in float16.
        if is_mean and np.ptp(np.sign(wanted)) < 2 and dtype != FLOAT16:
            wanted, reduction = wanted if np.ptp(wanted) else np.ones_like(wanted), "mean"
        else:
            wanted, reduction = wanted * terms.scale, "sum"
    weights = np.ones(classes, dtype)
    weights[labels[kept]] = wanted
    if not np.allclose(weights[labels[kept]], wanted, rtol=rounding, atol=0):
        return None
    constants = [np.where(kept, labels, _IGNORED), *([weights] if (weights != 1).any() else [])]
    attributes = {"reduction": reduction} | ({} if kept.all() else {"ignore_index": _IGNORED})
    return _Loss(terms.value, labels.shape if reduction == "none" else (), constants, attributes)
