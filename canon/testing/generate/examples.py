"""The example graphs of a rule, built anew with other inputs, sizes and floats."""

from __future__ import annotations

from ...ir import Const, DType, Graph, Input, Output, Value, placeholder
from ...ir.draw import Need
from ...ir.dtype import FLOATS
from .builder import Builder
from .case import GENERATION_FAULTS, Term
from .choices import Rejected
from .labels import CASE


def variation(example: Graph, builder: Builder, scope: str) -> list[Value]:
    """The outputs of a graph that is built like `example`."""
    graph: Graph = example.copy()  # Its regions may come to be rewritten.
    nodes = [node for node in graph.ordered() if not isinstance(node.op, Output)]
    retyped = builder.choices.weighted(scope, "floats", (12, 0, 4, 2))
    terms: dict[Value, Term] = {}

    def dtype_for(value: Value) -> DType:
        return FLOATS[retyped - 1] if retyped and value.dtype in FLOATS else value.dtype

    try:
        for k, node in enumerate(nodes):
            first = node.results[0]
            if isinstance(node.op, Input):
                results = [_input(first, dtype_for(first), builder, f"{scope}/{k}")]
            elif isinstance(node.op, Const):
                results = [builder.leaves.literal(first.array.astype(dtype_for(first)))]
            else:
                results = [*builder.node(node.op, [terms[value] for value in node.operands])]
            terms.update(zip(node.results, results, strict=True))
    except GENERATION_FAULTS as error:
        raise Rejected("a variation on an example is invalid") from error
    return list({terms[value].value: None for value in graph.outputs.values()})


def _input(value: Value, dtype: DType, builder: Builder, scope: str) -> Term:
    leaves, dims = builder.leaves, value.facts.shape
    shape = builder.shapes.shape(Need(), scope) if dims is None else dims
    sizes = [
        (n, 1, n + 1, 2 * n)[builder.choices.weighted(CASE, f"static {n}", (16, 1, 1, 2))]
        if isinstance(n, int)
        else builder.shapes.size(CASE, f"size {n}")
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
