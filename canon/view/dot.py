"""Writes a graph in Graphviz's DOT language."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from ..ir import Const, Graph, Input, Output
from ..ir.brief import brief
from . import labels


def to_dot(graph: Graph) -> str:
    """Each nested graph is a cluster. An edge is numbered where the operands' order matters."""
    head = 'digraph {\n  node [shape=box, style=rounded, fontname="Helvetica", fontsize=11]'
    return "\n  ".join([head, *_statements(graph, count())]) + "\n}\n"


def _statements(graph: Graph, serials: Iterator[int]) -> Iterator[str]:
    ids = {node: f"n{next(serials)}" for node in graph.ordered()}
    for node, identifier in ids.items():
        types = ", ".join(brief(value.facts) for value in labels.typed(node))
        lines = [node.kind, labels.attributes(node.op), types, node.name or ""]
        style = ", style=bold" * isinstance(node.op, Input | Output)
        style += ", color=gray" * isinstance(node.op, Const)
        yield f"{identifier} [label={_label(*lines)}{style}]"
        ordered = len(node.operands) > 1 and not node.op.commutative
        for position, operand in enumerate(node.operands):
            ends = [f"headlabel={position}"] * ordered
            ends += [f"taillabel={operand.index}"] * (len(operand.node.results) > 1)
            edge = f"{ids[operand.node]} -> {identifier}"
            yield f"{edge} [{', '.join(ends)}]" if ends else edge
        for role, region in labels.regions(node.op):
            yield f"subgraph cluster_{next(serials)} {{"
            yield f"  label={_label(f'{role} of {node}')}"
            yield from (f"  {statement}" for statement in _statements(region, serials))
            yield "}"


def _label(*lines: str) -> str:
    """A quoted string in which nothing is an escape or an entity but the breaks between lines."""
    printable = [line if line.isprintable() else ascii(line) for line in lines if line]
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(line.translate(escapes) for line in printable) + '"'
