"""When two nodes compute the same, by their structure alone."""

from __future__ import annotations

from collections.abc import Sequence

from .node import Node, Value
from .op import Op


def node_key(op: Op, operands: Sequence[Value]) -> object:
    """What equal nodes have in common. Two pure nodes with one key are merged."""
    if op.commutative and id(operands[0]) > id(operands[1]):
        return (op, operands[1], operands[0])
    return (op, *operands)


def is_copy(values: Sequence[Value], node: Node, *, commuted: bool = False) -> bool:
    """Whether `values` are the results of `node`, or of scratch nodes that merely build it again.

    With `commuted`, the copy of `node` itself may have its two operands the other way round.
    """
    copy = values[0].node
    if copy.op is not node.op or tuple(values) != copy.results:
        return False
    compared: dict[tuple[Node, Node], bool] = {}

    def same_value(new: Value, old: Value) -> bool:
        pair = new.node, old.node
        if pair not in compared:
            compared[pair] = same_node(*pair, commuted=True)
        return compared[pair] and new.index == old.index

    def same_node(new: Node, old: Node, commuted: bool) -> bool:
        if new is old or new.graph is not None:
            return new is old
        if new.op is not old.op or not new.op.pure or len(new._operands) != len(old._operands):
            return False
        if all(map(same_value, new._operands, old._operands)):
            return True
        swappable = commuted and new.op.commutative
        return swappable and all(map(same_value, new._operands[::-1], old._operands))

    return same_node(copy, node, commuted)
