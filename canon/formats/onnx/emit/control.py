"""Emitters of branches and loops. A region reads its captures from the scope around it."""

from __future__ import annotations

from collections.abc import Sequence

from .... import ops
from ....ir import Facts, Graph, Value
from ....ir.dtype import BOOL, INT64
from ....symbolic import bounds
from ..program import Wire
from .scope import Scope, emits


@emits(ops.If)
def branch(s: Scope, op: ops.If, predicate: Value, *captures: Value) -> Sequence[Wire]:
    results = s.root.node.results
    # ONNX Runtime would inline a decided branch too, and can lose a result when it does.
    if (decided := s.wire(predicate).tensor) is not None:
        taken = op.then_branch if decided.array.item() else op.else_branch
        return s.inline(taken, [s.wire(value) for value in captures])

    def block(region: Graph) -> Scope:
        inner = s.nested()
        wires = inner.inline(region, [s.wire(value) for value in captures])
        for wire, result in zip(wires, results, strict=True):
            inner.output(wire, result.facts)
        return inner

    return s.emit_many(
        "If",
        [_condition(predicate)],
        [result.dtype for result in results],
        then_branch=block(op.then_branch),
        else_branch=block(op.else_branch),
    )


def _condition(predicate: Value) -> Value:
    """An If takes any tensor of one element, so that needs no reshape to a scalar."""
    reshaped = isinstance(predicate.op, ops.Reshape) and predicate.operands[0].facts.shape == (1,)
    return predicate.operands[0] if reshaped else predicate


@emits(ops.While)
def loop(s: Scope, op: ops.While, limit: Value, proceed: Value, *operands: Value) -> list[Wire]:
    count, results = op.carried, s.root.node.results
    inputs, outputs = list(op.body.inputs.values()), list(op.body.outputs.values())
    body = s.nested()
    step, _ = body.input(Facts(INT64, ())), body.input(Facts(BOOL, ()))
    carried = [body.input(value.facts) for value in inputs[1 : 1 + count]]
    wires = body.inline(op.body, [step, *carried, *map(s.wire, operands[count:])])
    for k, (wire, value) in enumerate(zip(wires, outputs, strict=True)):
        body.output(wire, (inputs[k] if 1 <= k <= count else value).facts)
    most = _trip_count(s, limit)
    dtypes = [result.dtype for result in results]
    made = list(s.emit_many("Loop", [most, proceed, *operands[:count]], dtypes, body=body))
    (least,) = limit.facts.elements or (None,)
    if s.had("Loop", "Scan"):
        return made
    if proceed.splat and least is not None and bounds(least)[0] > 0:
        return made
    # After no steps, ONNX Runtime makes 0 of each size of a scan that is not declared as a number.
    sources = {
        size: (operand, axis)
        for inner, operand in zip(inputs[1:], operands, strict=True)
        for axis, size in enumerate(inner.facts.shape or ())
        if not isinstance(size, int)
    }
    for k, item in enumerate(outputs[1 + count :], count):
        shape = item.facts.shape or ()
        if any(size in sources for size in shape):
            places = [
                (made[k], 0),
                *(sources.get(n, (made[k], i + 1)) for i, n in enumerate(shape)),
            ]
            sizes = [s.Shape(x, start=axis, end=axis + 1) for x, axis in places]
            made[k] = s.Reshape(made[k], s.Concat(*sizes, axis=0), allowzero=1)
    return made


def _trip_count(s: Scope, limit: Value) -> Wire:
    """`limit` as a scalar. A Loop takes a negative count for 0, so it needs no clamp."""
    if limit.constant:
        return s.constant(limit.ints[0], INT64)
    while _keeps_count(limit):
        limit = limit.operands[0]
    return s.wire(limit) if limit.facts.shape == () else s.Squeeze(limit)


def _keeps_count(limit: Value) -> bool:
    clamped = isinstance(limit.op, ops.Max) and limit.operands[1].splat == 0
    return clamped or isinstance(limit.op, ops.Reshape)
