"""Splits that are joined again. Only the source op says that its parts cover a dynamic axis."""

from __future__ import annotations

from typing import Any

from canon import Value, const, ops, rule, variables
from canon.dialects import tensorflow as tf

from ...support.examples import example
from ...support.queries import literal, made_by

a, xs = variables("a xs")


def _all_results(parts: tuple[Value, ...], *kinds: Any) -> bool:
    """Whether `parts` are the results of one op of `kinds`, in their order."""
    return bool(parts) and made_by(parts[0], *kinds) and parts == tuple(parts[0].node.results)


def _same_axis(x: Value, first: int, second: int) -> bool:
    return first == second or (x.ranked and abs(first - second) == x.rank)


def _axis(number: int) -> Value:
    return const(number, "int32")


@rule(
    tf.ConcatV2(*xs, literal(a)),
    tf.Concat(literal(a), *xs),
    examples=[
        example(lambda x: tf.ConcatV2(*tf.Split(_axis(1), x, num_split=2), _axis(-1)), ["n", 4]),
        example(
            lambda x: tf.Concat(_axis(0), *tf.SplitV(x, const([1, -1]), _axis(0), num_split=2)),
            ["n", 3],
        ),
    ],
)
def undo_split(xs: tuple[Value, ...], a: Value) -> Value | None:
    """concat(split(x)) = x, along one axis."""
    if not _all_results(xs, tf.Split, tf.SplitV):
        return None
    operands = xs[0].operands
    x, axis = operands[::-1] if made_by(xs[0], tf.Split) else operands[::2]
    if not axis.constant or axis.array.size != 1 or a.array.size != 1:
        return None
    return x if _same_axis(x, axis.ints[0], a.ints[0]) else None


@rule(
    tf.Pack(*xs),
    examples=[
        example(lambda x: tf.Pack(*tf.Unpack(x, num=2, axis=1), axis=1), ["n", 2]),
        example(lambda x: tf.Pack(*tf.Unpack(x, num=3, axis=-1), axis=0), ["n", 2, 3]),
    ],
)
def undo_unpack(op: tf.Pack, xs: tuple[Value, ...]) -> Value | None:
    """pack(unpack(x)) = x, with the one axis moved to the place of the other."""
    if not _all_results(xs, tf.Unpack):
        return None
    (x,), unpack = xs[0].operands, xs[0].op
    assert isinstance(unpack, tf.Unpack)
    if not x.ranked:
        return x if unpack.axis == op.axis else None
    old, new = (ops.positive_axis(axis, x.rank) for axis in (unpack.axis, op.axis))
    perm = [axis for axis in range(x.rank) if axis != old]
    perm.insert(new, old)
    return ops.transpose(x, perm)
