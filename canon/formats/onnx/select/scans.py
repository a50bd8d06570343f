"""Selects Scan for a loop that only walks along tensors, if the model had one."""

from __future__ import annotations

from collections.abc import Sequence

from .... import ops
from ....ir import Facts, Graph, Node, Value
from ....rewrite import variables
from ..emit.scope import Scope, selects
from ..program import Wire

limit, proceed, operands = variables("limit proceed operands")


@selects(ops.While(limit, proceed, *operands))
def scan(
    s: Scope, op: ops.While, limit: Value, proceed: Value, operands: Sequence[Value]
) -> Sequence[Wire] | None:
    (step, *inputs), (again, *outputs) = op.body.inputs.values(), op.body.outputs.values()
    count, (length,) = op.carried, limit.facts.elements or (None,)
    if not (s.had("Scan") and step.users and proceed.splat and again.splat):
        return None
    states = zip(inputs[:count], outputs, strict=False)
    if not all(before.ranked and before.shape == after.facts.shape for before, after in states):
        return None
    outer = dict(zip(inputs[count:], operands[count:], strict=True))
    sources, axes, directions = [], [], []
    for user in step.users:
        if not isinstance(user.op, ops.Gather) or user.operands[1] is not step:
            return None
        x, axis = user.operands[0], user.op.axis
        x = outer.get(x, x)
        if (x.node.graph is op.body and not x.constant) or not x.ranked or x.shape[axis] != length:
            return None
        if s.had("Loop") and not s.filled(x, [axis]):  # ONNX Runtime cannot scan an empty axis.
            return None
        backward = x.op is ops.Reverse(axes=[axis])
        sources.append(x.operands[0] if backward else x)
        axes.append(axis)
        directions.append(int(backward))

    region, body = _on_items(op.body), s.nested()
    carried = [body.input(x.facts) for x in inputs[:count]]
    items = [body.input(user.results[0].facts) for user in step.users]
    unread = Wire(step.dtype)
    wires = body.inline(region, [unread, *carried, *map(s.wire, operands[count:]), *items])
    for wire, value in zip(wires, outputs, strict=True):
        body.output(wire, value.facts)
    options = {"scan_input_axes": axes, "scan_input_directions": directions}
    return s.emit_many(
        "Scan",
        [*operands[:count], *sources],
        [result.dtype for result in s.root.node.results],
        body=body,
        num_scan_inputs=len(sources),
        **{name: numbers for name, numbers in options.items() if any(numbers)},
    )


def _on_items(body: Graph) -> Graph:
    """`body` without its condition, and with one more input for each Gather at the step."""
    step, *_ = body.inputs.values()
    facts = [x.facts for x in body.inputs.values()] + [n.results[0].facts for n in step.users]
    inputs = [_input(k, each) for k, each in enumerate(facts)]
    own, items = inputs[: len(body.inputs)], inputs[len(body.inputs) :]
    gathers = [user.results[0] for user in step.users]
    made = body.inline(own, [*gathers, *list(body.outputs.values())[1:]])
    region = Graph(inputs, {str(k): value for k, value in enumerate(made[len(items) :])})
    region.replace(dict(zip(made, items, strict=False)))
    return region


def _input(position: int, facts: Facts) -> Value:
    return Node(ops.Input(facts=facts), name=str(position)).results[0]
