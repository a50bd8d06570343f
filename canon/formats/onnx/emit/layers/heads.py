"""Heads that are joined, as the instructions allow: [batch, sequence, heads * depth]."""

from __future__ import annotations

from collections.abc import Sequence

from ..... import ops
from .....ir import Facts, Input, Node, Value, const
from .....rewrite import variables
from ...program import Wire
from ..scope import Scope, selects
from .parts import built

x, shape = variables("x shape")
AS_IS = (0, 1, 2, 3)
SWAPPED = (0, 2, 1, 3)
"""From [batch, heads, sequence, depth] to the order of joined heads, and back."""


def split_result(s: Scope, wire: Wire, order: Sequence[int]) -> Wire:
    """The result of the layer that is being emitted, from `wire`, which has its axes in `order`."""
    batch, sequence, heads, depth = (s.root.shape[axis] for axis in order)
    flat = Node(Input(facts=Facts(s.root.dtype, [batch, sequence, heads * depth]))).results[0]
    s.wires[flat] = wire
    s.plans["joined", s.root] = flat, order
    if order == SWAPPED and sequence == 1:
        return s.Reshape(wire, [0, heads, 1, depth])
    apart = s.Reshape(wire, [0, 0, heads, depth])
    return apart if order == AS_IS else s.Transpose(apart, perm=list(order))


@selects(ops.Reshape(x, shape), first=True)
def reshape_joined_heads(s: Scope, root: Value, x: Value, shape: Value) -> Wire | None:
    if (flat := _written_joined(s, x)) is None:
        return None
    return s.wire(flat if flat.shape == root.facts.shape else ops.Reshape(flat, shape))


@selects(ops.Transpose(x, perm=SWAPPED), first=True)
def transpose_joined_heads(s: Scope, root: Value) -> Wire | None:
    flat = _written_joined(s, root)
    return None if flat is None else s.Reshape(flat, [0, 0, *root.shape[2:]])


def _written_joined(s: Scope, x: Value) -> Value | None:
    """The result of an instruction with joined heads that has the elements of `x`, in order."""
    layer, perm = (x.operands[0], x.op.perm) if isinstance(x.op, ops.Transpose) else (x, AS_IS)
    flat, order = s.plans.get(("joined", layer), (None, None))
    return flat if flat is not None and _is_same_order(layer, perm, order) else None


def _is_same_order(x: Value, perm: Sequence[int], other: Sequence[int]) -> bool:
    return [k for k in perm if x.shape[k] != 1] == [k for k in other if x.shape[k] != 1]


def joined(s: Scope, x: Value) -> Wire:
    """`x`, which is [batch, heads, sequence, depth], with its heads joined."""
    batch, heads, sequence, depth = x.shape
    if x.constant:
        array = x.array.transpose(SWAPPED)
        return s.wire(const(array.reshape(*array.shape[:2], array.shape[2] * array.shape[3])))
    source, _ = _before_split(x)
    if source is None:
        return s.Reshape(s.Transpose(x, perm=list(SWAPPED)), [0, 0, heads * depth])
    if (flat := _written_joined(s, source)) is not None:
        source = flat
    if source.facts.shape == (batch, sequence, heads * depth):
        return s.wire(source)
    features = x.static_size(1) * x.static_size(3)
    return built(s, ops.reshape(source, [ops.size(x, 0), ops.size(x, 2), features]))


def _before_split(x: Value) -> tuple[Value | None, int]:
    """What has the elements of `x` in the order of joined heads, and the moves from it to `x`."""
    moves = 0
    if isinstance(x.op, ops.Transpose) and _is_same_order(x.operands[0], _swap(x.op.perm), AS_IS):
        x, moves = x.operands[0], 1
    elif not _is_same_order(x, SWAPPED, AS_IS):
        return None, 0
    return (x.operands[0], moves + 1) if isinstance(x.op, ops.Reshape) else (x, moves)


def _swap(perm: Sequence[int]) -> list[int]:
    return [perm[axis] for axis in SWAPPED]


def is_leaner_joined(s: Scope, operands: Sequence[Value]) -> bool:
    """Whether the attention that is being emitted needs fewer moves round it with joined heads."""
    if not all(isinstance(x.shape[k], int) and x.shape[k] for x in operands for k in (1, 3)):
        return False
    unmoved = _is_same_order(s.root, SWAPPED, AS_IS)
    users = [user.op for user in s.root.users]
    if any(isinstance(op, ops.Transpose) and op.perm == SWAPPED for op in users):
        saved = 1
    else:
        saved = 1 if unmoved and any(isinstance(op, ops.Reshape) for op in users) else -2
    for x in {x for x in operands if not x.constant}:
        source, moves = _before_split(x)
        batch, heads, sequence, depth = x.shape
        if source is None:
            saved -= 2
        elif _written_joined(s, source) is not None:
            saved += moves + 1
        else:
            saved += moves - (source.facts.shape != (batch, sequence, heads * depth))
    return saved > 0
