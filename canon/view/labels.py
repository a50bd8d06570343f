"""What a drawing says about a node."""

from __future__ import annotations

from functools import lru_cache

from ..ir import Const, Graph, Input, Node, Op, Opaque, Value


@lru_cache(4096)
def attributes(op: Op) -> str:
    """The attributes that differ from their defaults, or the elements of a small constant."""
    if isinstance(op, Const):
        array, splat = op.value.array, op.value.splat
        if array.size <= 8 and array.ndim:
            return f"[{', '.join(map(str, array.reshape(-1)))}]"
        return "" if splat is None else f"{'all ' * bool(array.ndim)}{splat!s}"
    if isinstance(op, Input):
        return ""
    if isinstance(op, Opaque):
        return op.details
    return ", ".join(
        f"{name}={_spelt(value)}"
        for name, value in op.attributes.items()
        if not _graphs(value) and str(value) != str(op._fields[name][1])
    )


def regions(op: Op) -> list[tuple[str, Graph]]:
    """The nested graphs, each with its role, such as `body` or `branches[1]`."""
    return [
        (name if graph is value else f"{name}[{k}]", graph)
        for name, value in op.attributes.items()
        for k, graph in enumerate(_graphs(value))
    ]


def _graphs(value: object) -> list[Graph]:
    items = value if isinstance(value, tuple) else (value,)
    return [item for item in items if isinstance(item, Graph)]


def _spelt(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spelt, value))}]"
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def typed(node: Node) -> tuple[Value, ...]:
    """The values whose types stand on `node`: its results, or the operand of an Output."""
    return node.results or node.operands
