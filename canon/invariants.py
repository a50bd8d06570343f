"""The invariants of the canonical form, which docs/canonical-form.md lists."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from . import ir, ops
from .errors import CanonError
from .ir import CanonicalOp, Const, Graph, Node, Op, Value, all_nodes
from .ir.equality import node_key


def verify(graph: Graph, *, canonical: bool = False) -> None:
    """Raise a CanonError that names the first node at fault, in `graph` or one nested in it.

    The graph must be well formed, with the facts that inference gives. With `canonical`, it must
    also have the invariants of the canonical form.
    """
    ir.verify(graph)
    seen: dict[object, Node] = {}
    for node in all_nodes(graph) if canonical else ():
        if fault := _fault(node, seen):
            raise CanonError(f"not canonical: {node} {fault}; run canon.canonicalize")


def _fault(node: Node, seen: dict[object, Node]) -> str | None:
    op, operands = node.op, node.operands
    if not isinstance(op, CanonicalOp):
        return "is not a canonical op"
    key = node.graph, node_key(op, operands)
    if op.pure and seen.setdefault(key, node) is not node:
        return f"repeats {seen[key]}"
    if not node.results or node.results[0].pending:
        return None
    result = node.results[0]
    if result.facts.elements is not None and None not in result.facts.elements:
        return None  # Arithmetic on sizes has a form of its own.
    for kinds, fault, test in _FORBIDDEN:
        if isinstance(op, kinds) and test(result, *operands):
            return fault
    return None


def _nested(result: Value, x: Value, *others: Value) -> bool:
    return type(x.op) is type(result.op)


def _keeps_shape(result: Value, x: Value, *others: Value) -> bool:
    return x.ranked and x.facts.shape == result.facts.shape


def _ranks_differ(result: Value, *operands: Value) -> bool:
    return result.ranked and any(x.rank not in (0, result.rank) for x in operands)


def _has_splat(result: Value, *operands: Value) -> bool:
    return result.ranked and any(x.rank and x.splat is not None for x in operands)


def _constant_first(result: Value, x: Value, y: Value) -> bool:
    return result.op.commutative and isinstance(x.op, Const) and not y.constant


def _moves_nothing(result: Any, x: Value) -> bool:
    wide = [axis for axis in result.op.perm if x.shape[axis] != 1]
    return wide == sorted(wide)


def _over_unit_axis(result: Any, x: Value) -> bool:
    return any(x.shape[axis] == 1 for axis in result.op.axes)


def _whole(result: Any, x: Value, start: Value, stop: Value) -> bool:
    ends = start.facts.elements, stop.facts.elements
    return bool(result.op.step == 1 and ends == ((0,), (x.shape[result.op.axis],)))


def _zero_padded(result: Value, x: Value, w: Value) -> bool:
    if not isinstance(x.op, ops.Pad) or not all(v.constant for v in x.operands[1:]):
        return False
    _, before, after, fill = x.operands
    return not any(before.ints[:2] + after.ints[:2]) and not any(fill.array.tobytes())


_FORBIDDEN: list[tuple[type[Op] | tuple[type[Op], ...], str, Callable[..., bool]]] = [
    (ops.Elementwise, "has operands of different ranks", _ranks_differ),
    (ops.Elementwise, "has a constant operand that could be a scalar", _has_splat),
    (ops.Binary, "has its constant on the left", _constant_first),
    (ops.Sub, "subtracts a constant", lambda _, x, y: y.constant and not x.constant),
    (ops.Cast, "casts to the dtype that it has", lambda result, x: result.dtype == x.dtype),
    ((ops.Reshape, ops.Transpose, ops.Reverse, ops.Broadcast), "follows one of its kind", _nested),
    ((ops.Reshape, ops.Broadcast), "keeps the shape that it has", _keeps_shape),
    (ops.Transpose, "moves only axes of size 1", _moves_nothing),
    (ops.Unary, "follows a Transpose", lambda _, x: isinstance(x.op, ops.Transpose)),
    ((ops.Reduction, ops.Reverse), "acts on an axis of size 1", _over_unit_axis),
    (ops.Slice, "takes the whole axis", _whole),
    (ops.Concat, "has one operand", lambda _, *parts: len(parts) == 1),
    (ops.Conv, "follows a Pad that its pads could hold", _zero_padded),
]
