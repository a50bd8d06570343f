"""Computes a symbolic size in a graph, in the one spelling that the canonical form has for it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from .. import symbolic
from ..ir import Graph, Unknown, Value
from ..symbolic import Atom, Call, Symbol
from ._build import Size, maximum, minimum
from ._elementwise import CommonSize
from ._shapes import Dim

_FUNCTIONS: dict[str, Callable[[Any, Any], Any]] = {
    "floordiv": operator.floordiv,
    "min": minimum,
    "max": maximum,
    "broadcast": CommonSize,
}


def compute_size(dim: symbolic.Dim, graph: Graph | Mapping[Symbol, Size]) -> Size:
    """`dim`, computed from the first place in `graph` that has each of its symbols.

    Every part of the result is the result for that part's own size. In the place of a graph there
    can be the size for each symbol.
    """
    if isinstance(dim, int):
        return dim
    terms: list[Any] = []
    for atoms, factor in dim.terms:
        factors: list[Any] = [_atom(atom, graph) for atom in atoms]
        terms.append(
            reduce(operator.mul, factors + [np.int64(factor)] * (factor != 1 or not atoms))
        )
    total: Size = reduce(operator.add, terms)
    return total


def _atom(atom: Atom, graph: Graph | Mapping[Symbol, Size]) -> Any:
    if isinstance(atom, Call):
        return reduce(_FUNCTIONS[atom.kind], [compute_size(a, graph) for a in atom.arguments])
    assert isinstance(atom, Symbol)
    if not isinstance(graph, Graph):
        return graph[atom]
    value, axis = source_of(atom, graph)
    return Dim(value, axis=axis)


def source_of(atom: Symbol, graph: Graph) -> tuple[Value, int]:
    """The value that owns `atom`, or else the first input by name that has it, and the axis."""
    owned = atom.owner is not None and atom.owner.node.graph is graph
    for value in [atom.owner] if owned else [v for _, v in sorted(graph.inputs.items())]:
        for axis, size in enumerate(value.facts.shape or ()):
            if not isinstance(size, int) and size.atom is atom:
                return value, axis
    raise Unknown("size")  # Its owner has been replaced, and the new facts are on their way.
