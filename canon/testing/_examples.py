"""Variations on the example graphs of a rule.

An example shows only where a rule is right. Its faults are in the near misses that it should
decline, so a few of the nodes are changed each time.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..dialects.tensorflow import TensorFlowOp
from ..ir import CanonicalOp, Const, DType, Graph, Input, Node, Op, Output, Value, placeholder
from ..ir.draw import Need
from ..ir.dtype import FLOATS
from ._builder import Builder, any_use
from ._case import GENERATION_FAULTS, Term
from ._choices import Choices, Rejected
from ._leaves import NUDGES


def variation(example: Graph, builder: Builder, scope: str) -> list[Term]:
    """The outputs of a graph that is built like `example`."""
    graph: Graph = example.copy()  # Its regions may come to be rewritten.
    nodes = [node for node in graph.ordered() if not isinstance(node.op, Output)]
    retyped = builder.choices.weighted(scope, "floats", (12, 0, 4, 2))
    real = FLOATS[retyped - 1] if retyped else None
    terms: dict[Value, Term] = {}
    try:
        for k, node in enumerate(nodes):
            if isinstance(node.op, Input):
                results = [_input(node.results[0], real, builder, f"{scope}/{k}")]
            else:
                odds = (5 * len(nodes), 1, 1, 1, 3)
                way = builder.choices.weighted(f"{scope}/{k}", "change", odds)
                operands = [terms[value] for value in node.operands]
                results = _node(node, operands, real, way, builder, f"{scope}/{k}")
            terms.update(zip(node.results, results, strict=True))
    except GENERATION_FAULTS as error:
        raise Rejected("a variation on an example is invalid") from error
    return [terms[value] for value in graph.outputs.values()]


def _input(value: Value, real: DType | None, builder: Builder, scope: str) -> Term:
    leaves, dims = builder.leaves, value.facts.shape
    dtype = real if real is not None and value.dtype.kind == "f" else value.dtype
    shape = leaves.shape(Need(), scope) if dims is None else dims
    sizes = [
        (n, 1, n + 1, 2 * n)[builder.choices.weighted("", f"static {n}", (16, 1, 1, 2))]
        if isinstance(n, int)
        else leaves.size("", f"size {n}")
        for n in shape
    ]
    if builder.choices.chance(scope, "otherwise hidden", 25):
        array = leaves.data(Need(), dtype, sizes, scope)
        return leaves.fed(array, Need(), scope, value.node.name or "x")
    named = [size if isinstance(n, int) else str(n) for n, size in zip(shape, sizes, strict=True)]
    fed = placeholder(
        builder.unused(value.node.name or "x"), dtype, None if dims is None else named
    )
    return builder.add_input(Term(fed, leaves.data(Need(), dtype, sizes, scope)), Need())


def _node(
    node: Node, operands: list[Term], real: DType | None, way: int, builder: Builder, scope: str
) -> list[Term]:
    op, choices = node.op, builder.choices
    if way == 4 and isinstance(op, Const):
        array = op.value.array
        if array.dtype.kind == "i":  # A parameter, most likely: computed, fed, or off by one.
            array = np.asarray(array + choices.pick(scope, "off by", (0, 0, 1, -1)), array.dtype)
            need = Need(dtypes=(array.dtype,), shape=array.shape, values=array)
            return [builder.leaves.make(need, scope, "p", False)]
    # The meaning of a user's op may not refuse the attributes that are invalid.
    elif way == 4 and isinstance(op, CanonicalOp | TensorFlowOp) and op.attributes:
        return list(builder.node(_near_miss(op, choices, scope), operands))
    way %= 4
    if isinstance(op, Const):
        array = op.value.array
        array = array.astype(real) if real is not None and array.dtype.kind == "f" else array
        if way == 1 and array.dtype.kind == "f":
            factor = choices.pick(scope, "factor", [-1, *(1 + nudge for nudge in NUDGES)])
            array = np.asarray(array * factor, array.dtype)
        elif way:
            need = Need(dtypes=(array.dtype,), shape=array.shape if way < 3 else None)
            return [builder.leaves.make(need, scope, "c", way < 3)]
        return [builder.leaves.literal(array)]
    if way == 1 and len(operands) > 1 and not op.commutative:
        operands = [operands[1], operands[0], *operands[2:]]
    elif way == 2 and operands:
        position = choices.below(scope, "position", len(operands))
        alike = [t for t in builder.terms if t.array.dtype == operands[position].array.dtype]
        operands[position] = choices.pick(scope, "operand", alike)
    elif way and len(node.results) == 1:
        kinds: list[Any] = [type(op), *builder.vocabulary.kinds]
        kind = kinds[choices.below(scope, "kind", len(kinds)) if way == 3 else 0]
        builder.echo = [term.value for term in operands]
        return [builder.place(any_use(kind), scope)]
    return list(builder.node(op, operands))


def _near_miss(op: Op, choices: Choices, scope: str) -> Op:
    """`op` with one number among its attributes off by one."""

    def changed(value: Any, depth: int) -> Any:
        if type(value) is tuple and value:
            k = choices.below(scope, f"entry{depth}", len(value))
            return (*value[:k], changed(value[k], depth + 1), *value[k + 1 :])
        if type(value) is bool:
            return not value
        return value + choices.pick(scope, "off by", (1, -1)) if type(value) is int else value

    name = choices.pick(scope, "attribute", list(op.attributes))
    return op._make({**op.attributes, name: changed(getattr(op, name), 0)})
