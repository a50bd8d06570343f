"""Puts interchangeable operands in an order that follows from the structure alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias
from zlib import crc32

from canon import Graph, Node, Op, Value, graph_pass, made_by, ops

from ..support.queries import holds_sizes

# Whether it is a constant, the longest path from an input, and a hash of all that it depends on.
Key: TypeAlias = tuple[bool, int, int]
_SAMPLE = 16


@graph_pass()
def order_operands(graph: Graph) -> None:
    """x + y = y + x and (x - y)² = (y - x)²: the nearer to the inputs is first, a constant last."""
    nodes = graph.ordered()
    keys = _keys(graph, nodes)
    # The (x, y) of each x - y whose sign some user sees, and which must therefore stay.
    signed = {node.operands for node in nodes if _shows_sign(node)}
    replaced: dict[Value, Value] = {}

    def latest(values: Sequence[Value]) -> list[Value]:
        return [replaced.get(value, value) for value in values]

    for node in nodes:
        difference = _unsigned_difference(node)
        if not (node.op.commutative or difference) or holds_sizes(node.results[0]):
            continue
        if difference:
            pair = tuple(sorted(difference.operands, key=keys.__getitem__))
            if pair not in signed and pair[::-1] in signed:
                pair = pair[::-1]  # A difference that is needed anyway is not computed backwards.
            if pair != difference.operands:
                first, second = latest(pair)
                turned = first - second
                replaced[node.results[0]] = node.op(*[turned for _ in node.operands])
        elif keys[node.operands[0]] > keys[node.operands[1]]:
            replaced[node.results[0]] = node.op(*latest(node.operands[::-1]))
    if replaced:
        graph.replace(replaced)


def _unsigned_difference(node: Node) -> Node | None:
    """The subtraction, if `node` is |x - y| or (x - y)² and neither x nor y is constant."""
    if not isinstance(node.op, ops.Abs | ops.Mul):
        return None
    d = node.operands[0]
    if d is not node.operands[-1] or not made_by(d, ops.Sub):
        return None
    return None if any(v.constant for v in d.operands) else d.node


def _shows_sign(node: Node) -> bool:
    return isinstance(node.op, ops.Sub) and not all(
        map(_unsigned_difference, node.results[0].users)
    )


def _keys(graph: Graph, nodes: list[Node]) -> dict[Value, Key]:
    """A key for each value that the order of interchangeable operands has no part in."""
    labels = _constant_labels(nodes)
    inputs = {value: rank for rank, (_, value) in enumerate(sorted(graph.inputs.items()))}
    keys: dict[Value, Key] = {}
    for node in nodes:
        op = node.op
        if op not in labels:
            labels[op] = _label(op)
        difference = _unsigned_difference(node)
        operands = [keys[value] for value in (difference or node).operands]
        if op.commutative or difference:
            operands.sort()
        depth = max([key[1] for key in operands], default=0) + 1
        for value in node.results:
            # Python hashes a tuple of integers alike in every process.
            digest = hash((labels[op], bool(difference), value.index, *operands))
            keys[value] = (isinstance(op, ops.Const), depth, inputs.get(value, digest))
    return keys


def _label(op: Op) -> int:
    """A number for an op and its attributes that is the same in every process."""
    if isinstance(op, ops.Input):
        return 0
    if not op.regions:
        return crc32(repr(op).encode())
    results = []
    for region in op.regions:
        keys = _keys(region, region.ordered())
        results += [keys[value] for value in region.outputs.values()]
    return hash((crc32(op.name.encode()), *results))


def _constant_labels(nodes: list[Node]) -> dict[Op, int]:
    """A weight is read in full only if its first elements do not tell it from another."""
    tensors = {node.op: node.op.value for node in nodes if isinstance(node.op, ops.Const)}
    labels: dict[Op, int] = {}
    for op, tensor in tensors.items():
        array = tensor.array
        labels[op] = hash(
            (ord(array.dtype.kind), array.shape, crc32(array.flat[:_SAMPLE].tobytes()))
        )
    counts = Counter(labels.values())
    for op, tensor in tensors.items():
        if counts[labels[op]] > 1:
            labels[op] = int(tensor.digest[:15], 16)
    return labels
