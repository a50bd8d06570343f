"""Rebuilds shape arithmetic from the inferred facts.

However a model spelled a size, it is then computed once, from the first source of each symbol.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from canon import Graph, Never, Value, never, one_of, ops, rule, variables
from canon.ops import Size
from canon.symbolic import Atom, Call, Dim, Symbol

xs = variables("xs")

_FUNCTIONS: dict[str, Callable[[Any, Any], Size]] = {
    "floordiv": operator.floordiv,
    "min": ops.minimum,
    "max": ops.maximum,
    "broadcast": ops.CommonSize,
}
# The ops whose results can have symbolic elements.
_TRACKING = one_of(
    ops.Shape, ops.Dim, ops.Concat, ops.Slice, ops.Gather, ops.Reshape, ops.Transpose, ops.Reverse,
    ops.Broadcast, ops.Tile, ops.Cast, ops.Select, ops.Neg, ops.Abs, ops.Add, ops.Sub, ops.Mul,
    ops.Div, ops.Rem, ops.FloorDiv, ops.Mod, ops.Max, ops.Min, ops.CommonSize, ops.ReduceSum,
    ops.ReduceProd, ops.ReduceMax, ops.ReduceMin,
)  # fmt: skip


@rule(_TRACKING(*xs))
def rebuild_sizes(root: Value) -> Value | Never | None:
    """A tensor of known symbolic elements = those elements, each computed from its symbols."""
    elements, graph = root.facts.elements, root.node.graph
    if elements is None or None in elements or graph is None:
        return None
    try:
        parts = [compute(e, partial(source_in, graph)) for e in elements if e is not None]
    except LookupError:
        return never("a size has lost its source")
    shape = [root.static_size(axis) for axis in range(root.rank)]
    return ops.reshape(ops.cast(ops.vector(parts), root.dtype), shape)


def compute(dim: Dim, source: Callable[[Symbol], Size]) -> Size:
    """`dim` from the `source` of each symbol.

    Every part of the result is itself in this form, so the rule leaves the parts alone.
    """
    if isinstance(dim, int):
        return dim
    total: Any = None
    for atoms, factor in dim.terms:
        term: Any = factor
        if atoms:
            term = reduce(operator.mul, [_atom(atom, source) for atom in atoms])
            term = term if factor == 1 else term * np.int64(factor)
        total = term if total is None else total + term
    size: Size = total
    return size


def _atom(atom: Atom, source: Callable[[Symbol], Size]) -> Size:
    if isinstance(atom, Call):
        return reduce(_FUNCTIONS[atom.kind], [compute(a, source) for a in atom.arguments])
    assert isinstance(atom, Symbol)
    return source(atom)


def source_in(graph: Graph, atom: Symbol) -> Size:
    """The first place in `graph` that has the size `atom`. LookupError if there is none."""
    if atom.owner is not None and atom.owner.node.graph is graph:
        return ops.Dim(atom.owner, axis=atom.axis)
    for _, value in sorted(graph.inputs.items()):
        for axis, size in enumerate(value.facts.shape or ()):
            if not isinstance(size, int) and size.atom is atom:
                return ops.Dim(value, axis=axis)
    raise LookupError(atom)
