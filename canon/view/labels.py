"""What a drawing says about a node."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from ..ir import Const, Facts, Graph, Input, Node, Op, Opaque
from ..ir.brief import brief


@lru_cache(4096)
def attributes(op: Op) -> str:
    """The attributes that differ from their defaults, or the elements of a small constant."""
    if isinstance(op, Const):
        array, splat = op.value.array, op.value.splat
        if array.size <= 8 and array.ndim:
            return f"[{', '.join(map(str, array.reshape(-1)))}]"
        return "" if splat is None else f"{'all ' * bool(array.ndim)}{splat!s}"
    if isinstance(op, Input | Opaque):
        return ""
    return ", ".join(
        f"{name}={_spelt(value)}"
        for name, value in op.attributes.items()
        if str(value) != str(op._fields[name][1]) and not isinstance(value, Graph)
    )


def _spelt(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_spelt, value))}]"
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def types(node: Node, spell: Callable[[Facts], str] = brief) -> str:
    """What is known of the results; for an Output, of its operand."""
    return ", ".join([spell(value.facts) for value in node.results or node.operands])
