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
    return size_from_parts(dim, graph, {})


def size_from_parts(
    dim: symbolic.Dim, graph: Graph | Mapping[Symbol, Size], made: dict[Atom, Size]
) -> Size:
    """As `compute_size`. `made` has the atoms computed so far, which long sizes have in common."""

    def total(dim: symbolic.Dim) -> Any:
        if isinstance(dim, int):
            return dim
        terms = []
        for atoms, factor in dim.terms:
            factors: list[Any] = [made[a] if a in made else computed(a) for a in atoms]
            if factor != 1 or not atoms:
                factors.append(np.int64(factor))
            terms.append(reduce(operator.mul, factors))
        return reduce(operator.add, terms)

    def computed(atom: Atom) -> Size:
        if isinstance(atom, Call):
            made[atom] = reduce(_FUNCTIONS[atom.kind], map(total, atom.arguments))
        else:
            assert isinstance(atom, Symbol)
            made[atom] = _read(atom, graph) if isinstance(graph, Graph) else graph[atom]
        return made[atom]

    size: Size = total(dim)
    return size


def _read(symbol: Symbol, graph: Graph) -> Value:
    value, axis = source_of(symbol, graph)
    return Dim(value, axis=axis)


def source_of(atom: Symbol, graph: Graph) -> tuple[Value, int]:
    """The value that owns `atom`, or else the first input by name that has it, and the axis."""
    owned = atom.owner is not None and atom.owner.node.graph is graph
    for value in [atom.owner] if owned else [v for _, v in sorted(graph.inputs.items())]:
        for axis, size in enumerate(value.facts.shape or ()):
            if not isinstance(size, int) and size.atom is atom:
                return value, axis
    raise Unknown("size")  # Its owner has been replaced, and the new facts are on their way.
