"""What the emitters of whole layers share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce

from ..... import ops
from .....ir import Absent, Facts, Value
from .....symbolic import Dim, broadcast
from ...program import Wire
from ..scope import Scope


def in_parts(s: Scope) -> list[Wire]:
    """The results of the node that is being emitted, by its decomposition."""
    node = s.root.node
    made = node.op.decompose(*[None if isinstance(x.op, Absent) else x for x in node.operands])
    assert made is not None
    return [built(s, value) for value in (made if isinstance(made, tuple) else [made])]


def built(s: Scope, value: Value) -> Wire:
    """The wire of a scratch value. Each size in it is computed once for all layers."""
    if "sizes" not in s.plans:
        s.plans["sizes"] = {x.facts: wire for x, wire in s.wires.items() if x.facts._traced}
    known: dict[Facts, Wire] = s.plans["sizes"]
    if value in s.wires or value.node.graph is not None:
        return s.wire(value)
    if value.facts in known:
        return s.wires.setdefault(value, known[value.facts])
    for operand in value.operands:
        if not isinstance(operand.op, Absent):
            built(s, operand)
    if value.facts._traced:
        known[value.facts] = s.wire(value)
    return s.wire(value)


def without_leading_units(x: Value, least: int) -> Value:
    """What `x` was before it got leading axes of size 1, if that has `least` axes or more."""
    if not (isinstance(x.op, ops.Reshape) and x.ranked and (source := x.operands[0]).ranked):
        return x
    padded = (1,) * (x.rank - source.rank) + source.shape
    return source if source.rank >= least and padded == x.shape else x


def expanded(s: Scope, wire: Wire, shape: Sequence[Dim], wanted: Mapping[int, Dim]) -> Wire:
    """`wire`, of `shape`, broadcast to the `wanted` size of some axes, if it may be smaller."""
    if all(shape[axis] == size for axis, size in wanted.items()):
        return wire
    target = [wanted.get(axis, size) for axis, size in enumerate(shape)]
    sizes = [1 if new == old else _size(s, new) for new, old in zip(target, shape, strict=True)]
    return s.Expand(wire, built(s, ops.vector(sizes)))


def _size(s: Scope, size: Dim) -> ops.Size:
    """`size`, which is a size of an operand of the node or what several of them broadcast to."""
    if isinstance(size, int):
        return size
    for x in s.root.operands:
        if size in (x.facts.shape or ()):
            return ops.size(x, x.shape.index(size))
    axis = s.root.shape.index(size)
    parts = {x.shape[axis]: x for x in s.root.operands if not isinstance(x.op, Absent)}
    own = [x for n, x in parts.items() if not isinstance(n, int) and broadcast(n, size) == size]
    return reduce(ops.CommonSize, [ops.Dim(x, axis=axis) for x in own])
