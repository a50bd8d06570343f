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
    symbolic,
    variables,
)
from canon.ops import Concat, Reshape, RotaryEmbedding

from ..support.queries import HORIZON, Array
from ._examples import PARTLY_ROTATED, ROTATED_HALVES, ROTATED_WHOLE

x, p, a, b, c, s, y, t, u = variables("x p a b c s y t u")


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
    data = value.operands if made_by(value, Concat) else value.operands[:1]
    others = value.operands[len(data) :]
    if getattr(op, "axis", rows) < rows or not all(_has_rows(x, value, rows) for x in data):
        return own
    if not made_by(value, Reshape) and not all(x.constant for x in others):
        return own
    first, *rest = parts = [_picks(x, rows, steps - 1) for x in data]
    if any(part.source is not first.source or part.features != first.features for part in rest):
        return own
    if made_by(value, Reshape):
        fits = first.numbers.size == own.features
        return first._replace(numbers=first.numbers.reshape(shape)) if fits else own
    arrays = [part.numbers[(None,) * rows] for part in parts] + [x.array for x in others]
    return first._replace(numbers=op.evaluate(*arrays).reshape(shape))


def _has_rows(x: Value, like: Value, rows: int) -> bool:
    if not x.ranked or x.rank <= rows or x.shape[:rows] != like.shape[:rows]:
        return False
    return all(isinstance(size, int) for size in x.shape[rows:])


def _pairs(numbers: Array, interleaved: bool) -> Array:
    """The first of each pair, and the second."""
    return numbers.reshape(-1, 2).T if interleaved else numbers.reshape(2, -1)


@rule(
    exclusive(x * c) + exclusive(p * s),
    exclusive(x * c) + exclusive(Reshape(exclusive(p * s), t)),
    approximate=True,
    examples=ROTATED_WHOLE,
)
def find_rotary_embedding(
    root: Value, x: Value, p: Value, c: Value, s: Value, t: Any = None
) -> Value | Never:
    """x * cos + (-b, a) * sin = rotary_embedding(x), for the pairs (a, b) of x."""
    if not made_by(p, Concat, Reshape, ops.Gather) or root.dtype not in FLOATS:
        return never("the second term is not made of pieces of the first")
    rows = x.rank - 1
    if not (x.rank == c.rank > 0 and p.rank == s.rank and _has_rows(p, x, rows)):
        return never("the shapes of the terms differ")
    width = x.static_size(-1)
    if not width or width % 2 or c.shape[-1] != width or s.shape[rows:] != p.shape[rows:]:
        return never("the tables have no entry for each of an even number of features")
    if t is None and p.shape != x.shape:
        return never("the shapes of the terms differ")
    if t is not None:  # The pairs have an axis of their own until after the product.
        product = [symbolic.broadcast(*pair) for pair in zip(p.shape, s.shape, strict=True)]
        if t.facts.elements != (*product[:rows], width) or math.prod(p.shape[rows:]) != width:
            return never("the reshape does more than join the pairs")
        s = ops.reshape(s, [*_sizes(s, root)[:rows], width])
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
    interleaved = (
        root.shape[-1] == 2 and root.rank > 1 and root.shape[:-1] in (y.shape, y.shape[:-1])
    )
    rows = root.rank - 1 - interleaved
    if not all(each.rank == y.rank and each.shape[rows:] == y.shape[rows:] for each in (a, c, s)):
        return never("the tables have no entry for each pair")
    if root.shape[:rows] != y.shape[:rows] or y.rank <= rows or 0 in y.shape:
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


def _sizes(x: Value, root: Value) -> list[ops.Size]:
    """The sizes of `x`, without a use of `x`, which is to vanish."""
    assert root.node.graph is not None
    return [ops.compute_size(size, root.node.graph) for size in x.shape]


@rule(
    Concat(exclusive(named(y, RotaryEmbedding(x, c, s))), ops.Slice(p, t, u)),
    approximate=True,
    examples=PARTLY_ROTATED,
)
def join_unrotated_features(
    op: Concat, root: Value, y: Value, x: Value, c: Value, s: Value
) -> Value | Never:
    """(rotary_embedding(x[:n]), x[n:]) = rotary_embedding(x), which turns just n features."""
    rest, rows = root.operands[1], root.rank - 1
    if op.axis != rows or not x.shape[:rows] == y.shape[:rows] == rest.shape[:rows]:
        return never("they are not joined along the features of the same rows")
    head, tail = _picks(x, rows), _picks(rest, rows)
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
        return source if twice and not interleaved else None
    inner = axis
    if made_by(table, ops.Transpose):
        inner = op.perm[axis]
    elif made_by(table, Reshape):
        if [n for n in source.shape if n != 1] != [n for n in table.shape if n != 1]:
            return None
        wide = [k for k, n in enumerate(source.shape) if n != 1]
        inner = wide[sum(n != 1 for n in table.shape[:axis])]
        sizes = ops.entries(others[0])
        others = [ops.vector([*sizes[:axis], table.static_size(axis) // 2, *sizes[axis + 1 :]])]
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
