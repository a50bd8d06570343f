"""Finds rotary embeddings, by which feature of x each slice, sign and concatenation picks."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from canon import (
    FLOATS,
    Never,
    Value,
    const,
    exclusive,
    made_by,
    named,
    never,
    ops,
    rule,
    variables,
)
from canon.ops import Concat, Reshape, RotaryEmbedding

from ..support.axes import Shape, wide_axes
from ..support.queries import HORIZON, Array
from ._examples import PARTLY_ROTATED, ROTATED_HALVES, ROTATED_WHOLE
from ._indices import Lost, View, arrange, join

x, p, a, b, c, s, y, z, t, u = variables("x p a b c s y z t u")


class _Picks(NamedTuple):
    """Which features of `source` a value holds: numbers from 1, negative where they are negated."""

    source: Value
    features: int
    """How many features `source` has for each row."""
    numbers: Array
    """In the shape of the value's axes after its rows."""


def _picks(value: Value, rows: int, steps: int = HORIZON) -> _Picks:
    """What `value` picks, where its first `rows` axes are left alone."""
    op: Any = value.op
    shape = [value.static_size(axis) for axis in range(rows, value.rank)]
    source = value.operands[0] if made_by(value, Reshape) else value
    own = _Picks(source, math.prod(shape), np.arange(1, math.prod(shape) + 1).reshape(shape))
    if not steps or not made_by(value, ops.Neg, ops.Slice, ops.Gather, Concat, Reshape):
        return own
    if made_by(value, Reshape):
        inner = _rows_before(source, own.features, rows)
        picks = own if inner is None else _picks(source, inner, steps - 1)
        return picks._replace(numbers=picks.numbers.reshape(shape))
    data = value.operands if made_by(value, Concat) else value.operands[:1]
    others = value.operands[len(data) :]
    if getattr(op, "axis", rows) < rows or not all(_has_rows(x, value, rows) for x in data):
        return own
    if not all(x.constant for x in others):
        return own
    first, *rest = parts = [_picks(x, rows, steps - 1) for x in data]
    if any(part.source is not first.source or part.features != first.features for part in rest):
        return own
    arrays = [part.numbers[(None,) * rows] for part in parts] + [x.array for x in others]
    return first._replace(numbers=op.evaluate(*arrays).reshape(shape))


def _rows_before(x: Value, features: int, rows: int) -> int | None:
    """How many axes of `x` come before its last `features` elements: `rows`, if that fits."""
    counts = [rows, *reversed(range(x.rank))] if x.ranked and features else []
    return next((n for n in counts if n < x.rank and math.prod(x.shape[n:]) == features), None)


def _has_rows(x: Value, like: Value, rows: int) -> bool:
    if not x.ranked or x.rank <= rows or x.shape[:rows] != like.shape[:rows]:
        return False
    return all(isinstance(size, int) for size in x.shape[rows:])


def _pairs(numbers: Array, interleaved: bool) -> Array:
    """The first of each pair, and the second."""
    return numbers.reshape(-1, 2).T if interleaved else numbers.reshape(2, -1)


def _terms(product: Any, shape: Any) -> list[Any]:
    """A reshape may have sunk below a product, if it joins the pairs or adds a single head."""
    return [exclusive(product), exclusive(Reshape(exclusive(product), shape))]


def _factors(term: Value, *factors: Value) -> list[Value]:
    """The `factors` of the product in `term`, with the axes that `term` has."""
    if not made_by(term, Reshape):
        return list(factors)
    product = View.of(term.operands[0])
    views = [View(factor, join(product.axes, factor.shape)[1]) for factor in factors]
    axes = product.after(term).axes
    return [arrange(view, axes) for view in views]


@rule(
    *(named(y, own) + named(z, other) for own in _terms(x * c, u) for other in _terms(p * s, t)),
    approximate=True,
    examples=ROTATED_WHOLE,
)
def find_rotary_embedding(
    root: Value, y: Value, z: Value, x: Value, p: Value, c: Value, s: Value
) -> Value | Never:
    """x * cos + (-b, a) * sin = rotary_embedding(x), for the pairs (a, b) of x."""
    if not made_by(p, Concat, Reshape, ops.Gather) or root.dtype not in FLOATS:
        return never("the second term is not made of pieces of the first")
    try:
        (x, c), (p, s) = _factors(y, x, c), _factors(z, p, s)
    except Lost as reason:
        return never(str(reason))
    if not x.rank == c.rank == s.rank > 0 or p.shape != x.shape:
        return never("the shapes of the terms differ")
    rows, width = x.rank - 1, x.static_size(-1)
    if not width or width % 2 or not c.shape[-1] == s.shape[-1] == width:
        return never("the tables have no entry for each of an even number of features")
    own, partner = _picks(x, rows), _picks(p, rows)
    if own.source is partner.source and own.features == partner.features:
        for interleaved in (False, True):
            first, second = _pairs(own.numbers, interleaved)
            if np.array_equal(_pairs(partner.numbers, interleaved), [-second, first]):
                halves = [_by_pair(table, rows, interleaved) for table in (c, s)]
                tables = (c, s) if any(half is None for half in halves) else halves
                return RotaryEmbedding(width=width, interleaved=interleaved)(x, *tables)
    return never("the second term does not swap and negate the pairs of the first")


_FIRST, _SECOND = named(y, exclusive(a * c - b * s)), exclusive(b * c + a * s)


@rule(
    Concat(_FIRST, _SECOND),
    Concat(Reshape(_FIRST, t), Reshape(_SECOND, t)),
    approximate=True,
    examples=ROTATED_HALVES,
)
def find_rotated_pairs(
    op: Concat, root: Value, y: Value, a: Value, b: Value, c: Value, s: Value
) -> Value | Never:
    """(a * cos - b * sin, b * cos + a * sin) = rotary_embedding(x), for the pairs (a, b) of x."""
    if root.dtype not in FLOATS or op.axis != root.rank - 1 or a.shape != b.shape:
        return never("the parts are not floats of one shape, joined along the last axis")
    shape = root.shape
    if shape[-1] == 2 and y.shape[-1:] != (1,) and _wide(shape[:-1]) == _wide(y.shape):
        shape = (*y.shape, 2)  # A stack of the parts, whatever unit axes their reshape adds.
    interleaved = shape[-1] == 2 and len(shape) > 1 and shape[:-1] in (y.shape, y.shape[:-1])
    rows = len(shape) - 1 - interleaved
    if not all(each.rank == y.rank and each.shape[rows:] == y.shape[rows:] for each in (a, c, s)):
        return never("the tables have no entry for each pair")
    if shape[:rows] != y.shape[:rows] or y.rank <= rows or 0 in y.shape:
        return never("the parts are reshaped")
    first, second = _picks(a, rows), _picks(b, rows)
    start, width = int(first.numbers.flat[0]) - 1, 2 * first.numbers.size
    pairs = _pairs(np.arange(width) + start + 1, interleaved)
    same = first.source is second.source and first.features == second.features and start >= 0
    if not (same and np.array_equal(pairs, [first.numbers.ravel(), second.numbers.ravel()])):
        return never("the two parts are not the pairs of one tensor")
    whole = ops.reshape(first.source, [*_sizes(a, root)[:rows], first.features])
    tables = [ops.reshape(each, [*_sizes(each, root)[:rows], width // 2]) for each in (c, s)]
    turn = RotaryEmbedding(width=width, interleaved=interleaved)
    turned = turn(ops.slice_axis(whole, rows, start, start + width), *tables)
    return ops.reshape(turned, _sizes(root, root))


def _wide(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def _sizes(x: Value, root: Value) -> list[ops.Size]:
    """The sizes of `x`, without a use of `x`, which is to vanish."""
    assert root.node.graph is not None
    return [ops.compute_size(size, root.node.graph) for size in x.shape]


@rule(
    Concat(exclusive(named(y, RotaryEmbedding(x, c, s))), p),
    approximate=True,
    examples=PARTLY_ROTATED,
)
def join_unrotated_features(
    op: Concat, root: Value, y: Value, x: Value, c: Value, s: Value, p: Value
) -> Value | Never:
    """(rotary_embedding(x[:n]), x[n:]) = rotary_embedding(x), which turns just n features."""
    rows = root.rank - 1
    if op.axis != rows or not x.shape[:rows] == y.shape[:rows] == p.shape[:rows]:
        return never("they are not joined along the features of the same rows")
    head, tail = _picks(x, rows), _picks(p, rows)
    numbers = np.concatenate([head.numbers, tail.numbers])
    same = (
        head.source is tail.source and head.features == tail.features and numbers.min(initial=1) > 0
    )
    if not (same and head.numbers.size and (np.diff(numbers) == 1).all()):
        return never("the rest does not follow the turned features in one tensor")
    whole = ops.reshape(head.source, [*_sizes(x, root)[:rows], head.features])
    return y.op(ops.slice_axis(whole, rows, int(numbers[0]) - 1, int(numbers[-1])), c, s)


def _by_pair(table: Value, axis: int, interleaved: bool, steps: int = HORIZON) -> Value | None:
    """`table` with one entry along `axis` for each pair, if both of a pair are sure to be equal."""
    op: Any = table.op
    if table.constant:
        numbers = _pairs(np.arange(table.static_size(axis)), interleaved)
        first, second = (table.array.take(part, axis) for part in numbers)
        return const(first) if np.array_equal(first, second) else None
    if not steps or not table.operands or not table.operands[0].ranked:
        return None
    source, *others = table.operands
    if made_by(table, Concat):
        twice = op.axis == axis and len(others) == 1 and others[0] is source
        return source if twice and (not interleaved or source.shape[axis] == 1) else None
    inner = axis
    if made_by(table, ops.Transpose):
        inner = op.perm[axis]
    elif made_by(table, Reshape, ops.Broadcast):
        sizes = ops.entries(others[0])
        others = [ops.vector([*sizes[:axis], table.static_size(axis) // 2, *sizes[axis + 1 :]])]
        found = _axis_before(table, axis, interleaved)
        if found is None:
            return None
        inner = found
        if inner < 0 or source.shape[inner] == 1:  # A broadcast makes all the entries equal.
            return ops.Broadcast(source, *others)
    elif made_by(table, ops.Gather) and axis >= op.axis + others[0].rank:
        inner = axis + 1 - others[0].rank
    elif made_by(table, ops.Slice):
        if op.axis == axis:
            return None
    elif not made_by(table, ops.Elementwise) or any(each.rank for each in others):
        return None
    half = _by_pair(source, inner, interleaved, steps - 1)
    made: Value | None = None if half is None else op(half, *others)
    return made


def _axis_before(table: Value, axis: int, interleaved: bool) -> int | None:
    """The axis that holds the pairs of `axis` in the operand of a Broadcast or a Reshape."""
    source = table.operands[0]
    if made_by(table, ops.Broadcast):
        inner = axis + source.rank - table.rank
        return inner if inner < 0 or isinstance(source.shape[inner], int) else None
    if _wide(source.shape) == _wide(table.shape):
        return wide_axes(source.shape)[len(wide_axes(table.shape[:axis]))]
    # Neighbours stay neighbours in any reshape whose rows have an even length.
    last = source.shape[-1]
    even = isinstance(last, int) and last % 2 == 0
    return source.rank - 1 if interleaved and even and axis == table.rank - 1 else None
