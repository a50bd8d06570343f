"""Leaves it to ONNX's instructions to count a negative index from the end."""

from __future__ import annotations

import itertools

import numpy as np

from .... import ops
from ....ir import Value, const
from ....ir.node import made_by
from ....rewrite import exclusive, named, variables
from ....symbolic import Dim
from ..emit.scope import Scope, selects
from ..program import Wire

x, y, inner, indices = variables("x y inner indices")
_MOVES = (ops.Reshape, ops.Broadcast, ops.Transpose, ops.Slice, ops.Reverse)


def _as_numbers(indices: Value, sizes: tuple[Dim, ...]) -> Value | None:
    """A constant, if each of `indices` is a number or lies a fixed way before the end."""
    numbers = []
    for index, size in zip(indices.facts.elements or (), itertools.cycle(sizes)):
        if index is None:
            return None
        if not isinstance(index, int):
            index -= size
            if not isinstance(index, int) or index >= 0:
                return None
        numbers.append(index)
    return const(np.reshape(numbers, indices.facts.dims), indices.dtype)


def _signed(indices: Value, sizes: tuple[Dim, ...], moves: int = 4) -> Value | None:
    """`i`, if `indices` is `select(i < 0, i + sizes, i)`. `sizes` lies along the last axis.

    With one size for all, a few `moves` of elements may follow the Select.
    """
    computed = indices.facts.elements and not indices.constant
    if computed and (numbers := _as_numbers(indices, sizes)) is not None:
        return numbers
    if made_by(indices, *_MOVES) and moves and len(set(sizes)) == 1:
        source = _signed(indices.operands[0], sizes[:1], moves - 1)
        return None if source is None else indices.op(source, *indices.operands[1:])
    if not made_by(indices, ops.Select):
        return None
    negative, shifted, given = indices.operands
    if not (made_by(negative, ops.Less) and made_by(shifted, ops.Add)):
        return None
    if negative.operands[0] is not given or negative.operands[1].splat != 0:
        return None
    # A size is a vector, so its sum with a scalar index is one too.
    widened = (given.facts.shape, indices.facts.shape) == ((), (1,))
    if given not in shifted.operands or not (widened or given.facts.shape == indices.facts.shape):
        return None
    offsets = shifted.operands[shifted.operands[0] is given].facts
    found = offsets.elements or ()
    given = ops.reshape(given, [1]) if widened else given
    if len(set(found)) == 1:
        return given if set(found) == set(sizes) else None
    return given if found == sizes and offsets.dims[-1] == len(sizes) else None


@selects(ops.Gather(x, indices))
def gather_signed(s: Scope, op: ops.Gather, x: Value, indices: Value) -> Wire | None:
    given = _signed(indices, (x.shape[op.axis],))
    return None if given is None else s.Gather(x, given, axis=op.axis)


@selects(ops.Reshape(named(inner, exclusive(ops.Gather(x, indices))), y))
def gather_at_scalar(s: Scope, root: Value, inner: Value, x: Value, indices: Value) -> Wire | None:
    axis = inner.op.attributes["axis"]
    given = _signed(indices, (x.shape[axis],))
    if given is None or not made_by(given, ops.Reshape) or given.operands[0].facts.shape != ():
        return None
    dropped = root.facts.shape == x.shape[:axis] + x.shape[axis + 1 :]
    return s.Gather(x, given.operands[0], axis=axis) if dropped else None


@selects(ops.GatherNd(x, indices))
def gather_signed_rows(s: Scope, x: Value, indices: Value) -> Wire | None:
    given = _signed(indices, x.shape[: indices.static_size(-1)])
    return None if given is None else s.GatherND(x, given)


@selects(ops.ScatterNd(x, indices, y))
def scatter_signed_rows(
    s: Scope, op: ops.ScatterNd, x: Value, indices: Value, y: Value
) -> Wire | None:
    given = _signed(indices, x.shape[: indices.static_size(-1)])
    if given is None:
        return None
    if op.combine == "replace":
        return s.ScatterND(x, given, y)
    plain = s.had("ScatterND") and s.has(f"ScatterElements.{op.combine}")
    return s.ScatterND(x, given, y, reduction=op.combine) if plain else None


@selects(ops.Transpose(ops.NonZero(x), perm=(1, 0)))
def nonzero_by_axis(s: Scope, x: Value) -> Wire:
    if made_by(x, ops.Cast) and x.operands[0].dtype in (np.float32, np.int32, np.int64, np.uint8):
        x = x.operands[0]
    return s.NonZero(x)
