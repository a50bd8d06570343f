"""Builds the regions of canonical branches and loops, and finds what their values depend on."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from canon import Graph, Node, Value, const, ops, placeholder
from canon.ops import Size
from canon.symbolic import Dim, Symbol, symbols

Assumed = Sequence[Hashable] | None
"""A shape for an input. A size is a number, or else any key: equal keys are equal sizes."""


class Boundary:
    """The inputs of a region under construction, and the operands outside that they take."""

    def __init__(self, *, loop: bool = False) -> None:
        self.inputs: list[Value] = [placeholder("0", np.int64, ())] if loop else []
        self.operands: list[Value] = []
        self.outside: dict[str, Value] = {}
        """The operands that have their inputs' facts throughout, by the inputs' names."""
        self._names: dict[Hashable, str] = {}
        self._inner: dict[Hashable, tuple[Value, int]] = {}
        self._outer: dict[object, tuple[Value, int]] = {}
        self._captured: dict[Value, Value] = {}

    def add(self, operand: Value, shape: Assumed) -> Value:
        """A new input for `operand`, with `shape`."""
        sizes = [
            key if isinstance(key, int) else self._names.setdefault(key, f"s{len(self._names)}")
            for key in shape or ()
        ]
        value = placeholder(str(len(self.inputs)), operand.dtype, None if shape is None else sizes)
        for axis, key in enumerate(shape or ()):
            if not isinstance(size := value.shape[axis], int):
                self._inner.setdefault(key, (value, axis))
                self._outer.setdefault(size.atom, (operand, axis))
        if not operand.facts.static and operand.facts.shape == (shape and tuple(shape)):
            self.outside[str(len(self.inputs))] = operand
        self.inputs.append(value)
        self.operands.append(operand)
        return value

    def capture(self, operands: Sequence[Value]) -> list[Value]:
        """Each of `operands` as the region sees it. Constants and known sizes need no input."""
        # Sizes come last, so that they can be read off the tensors that have them.
        for operand in sorted(operands, key=lambda value: value.facts.elements is not None):
            if operand not in self._captured:
                self._captured[operand] = self._copy(operand)
        return [self._captured[operand] for operand in operands]

    def _copy(self, operand: Value) -> Value:
        if operand.constant:
            return copy_constant(operand)
        elements = operand.facts.elements or (None,)
        known = [self._element(element) for element in elements]
        if any(size is None for size in known):
            self.outside[str(len(self.inputs))] = operand
            whole = self.add(operand, operand.facts.shape)
            if all(size is None for size in known):
                return whole
            known = [a if b is None else b for a, b in zip(ops.entries(whole), known, strict=True)]
        parts = ops.vector(size for size in known if size is not None)
        return ops.reshape(ops.cast(parts, operand.dtype), ops.sizes(operand))

    def _element(self, element: Dim | None) -> Size | None:
        if isinstance(element, int):
            return element
        return ops.size(*self._inner[element]) if element in self._inner else None

    def size_inside(self, size: Dim) -> Size | None:
        """A size in the region, computed from its inputs; None if they do not tell it."""
        places = {value.shape[axis]: (value, axis) for value, axis in self._inner.values()}
        return _computed(size, {symbols(dim)[0]: place for dim, place in places.items()}.get)

    def size_outside(self, size: Dim) -> Size | None:
        """A size in the region as it is on entry, computed from the operands if they tell it."""
        return _computed(size, self._outer.get)

    def region(self, outputs: Iterable[Value]) -> Graph:
        return Graph(self.inputs, {str(k): value for k, value in enumerate(outputs)})


def _computed(size: Dim, place: Callable[[Symbol], tuple[Value, int] | None]) -> Size | None:
    places = {symbol: found for symbol in symbols(size) if (found := place(symbol))}
    if len(places) < len(symbols(size)):
        return None
    return ops.compute_size(size, {symbol: _size(*found) for symbol, found in places.items()})


def _size(x: Value, axis: int) -> Size:
    if x.ranked:
        return ops.size(x, axis)
    return ops.slice_axis(ops.Shape(x), 0, axis, axis + 1)


def copy_constant(value: Value) -> Value:
    """A constant of any graph, for use in another. Weights are shared."""
    if isinstance(value.op, ops.Const):
        return Node(value.op, name=value.node.name).results[0]
    return const(value.array)


def zeros(dtype: np.dtype[np.generic], shape: Iterable[Size]) -> Value:
    return ops.broadcast(const(0, dtype), shape)


class Needs:
    """The positions of the inputs of `region` that the values added so far depend on."""

    def __init__(self, region: Graph, values: Iterable[Value] = ()) -> None:
        self.positions: list[int] = []
        self._inputs = {value.node: k for k, value in enumerate(region.inputs.values())}
        self._seen: set[Node] = set()
        self.add(values)

    def add(self, values: Iterable[Value]) -> None:
        stack = [value.node for value in values]
        while stack:
            node = stack.pop()
            if node not in self._seen:
                self._seen.add(node)
                stack += [operand.node for operand in node.operands]
                if node in self._inputs:
                    self.positions.append(self._inputs[node])

    def add_steps(self, following: dict[int, Value]) -> None:
        """Add the next value of each input that is needed, until there are no more."""
        for position in self.positions:  # It grows meanwhile.
            if position in following:
                self.add([following[position]])


def used(node: Node) -> list[int]:
    """The positions of the results of `node` that have users."""
    return [k for k, result in enumerate(node.results) if result.users]


def replacing(node: Node, values: dict[int, Value]) -> list[Value]:
    """A rule's answer for `node`, from `values` for the results in use. The others stay."""
    return [values.get(k, result) for k, result in enumerate(node.results)]
