"""Puts interchangeable operands in an order that follows from the structure alone."""

from __future__ import annotations

from collections import Counter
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
    replaced: dict[Value, Value] = {}
    signed = {node.operands: node.results[0] for node in nodes if _shows_sign(node)}
    for node in nodes:
        if not (node.op.commutative or _difference(node)) or holds_sizes(node.results[0]):
            continue
        operands = wanted = node.operands
        if difference := _difference(node):
            pair = tuple(sorted(difference[0].operands, key=keys.__getitem__))
            # A difference that is needed anyway is not computed again backwards.
            pair = pair[::-1] if pair not in signed and pair[::-1] in signed else pair
            if pair != difference[0].operands:
                first, second = (replaced.get(value, value) for value in pair)
                wanted = (first - second,) * len(operands)
        elif keys[operands[0]] > keys[operands[1]]:
            wanted = operands[::-1]
        if wanted != operands:
            replaced[node.results[0]] = node.op(*[replaced.get(value, value) for value in wanted])
    if replaced:
        graph.replace(replaced)


def _difference(node: Node) -> tuple[Value, ...]:
    """The operands of |x - y| or (x - y)², and otherwise nothing."""
    if not isinstance(node.op, ops.Abs | ops.Mul):
        return ()
    operands = node.operands
    even = operands[0] is operands[-1] and made_by(operands[0], ops.Sub)
    return operands if even and not any(v.constant for v in operands[0].operands) else ()


def _shows_sign(node: Node) -> bool:
    return isinstance(node.op, ops.Sub) and not all(map(_difference, node.results[0].users))


def _keys(graph: Graph, nodes: list[Node]) -> dict[Value, Key]:
    """A key for each value that the order of interchangeable operands has no part in."""
    labels = _constant_labels(nodes)
    inputs = {value: rank for rank, (_, value) in enumerate(sorted(graph.inputs.items()))}
    keys: dict[Value, Key] = {}
    for node in nodes:
        op = node.op
        if op not in labels:
            labels[op] = _label(op)
        difference = _difference(node)
        operands = [keys[value] for value in (difference[0] if difference else node).operands]
        if op.commutative or difference:
            operands.sort()
        depth = max([key[1] for key in operands], default=0) + 1
        for value in node.results:
            # Python hashes a tuple of integers alike in every process.
            digest = hash((labels[op], bool(difference), value.index, *operands))
            keys[value] = (isinstance(op, ops.Const), depth, inputs.get(value, digest))
    return keys


def _label(op: Op) -> int:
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
