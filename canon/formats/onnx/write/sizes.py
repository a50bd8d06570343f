"""Reads sizes off the tensors that have them, where that takes fewer instructions.

The canonical form computes each size from the inputs' sizes: `(height - 1) // 2 + 1` takes four
instructions. If a tensor that is computed anyway has that size, one Shape does it, and often gives
a whole target at once. This runs on the pruned program, since only that says which tensors exist.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from itertools import groupby, islice
from typing import Any, NamedTuple

import numpy as np

from ....ir import Facts
from ....ir.dtype import INT64
from ....symbolic import Dim
from ..emit.builder import Builder
from ..program import Instruction, Port, Wire

_Sizes = tuple[Dim, ...]
_CANDIDATES = 8
"""How many of the latest shapes with a size are tried, so that the pass stays linear."""


class _Way(NamedTuple):
    """A way to some sizes: `positions` of the shape of `source`, or if `direct` of its elements."""

    cost: int
    source: Wire
    positions: list[int]
    direct: bool


def share_sizes(program: Builder, facts: Mapping[Wire, Facts]) -> None:
    """Compute afresh each vector of sizes that `program` reads. `facts` are of its own wires."""
    sizes = _Reader(program, facts)
    if not sizes.vectors:
        return
    # What only serves to compute sizes is left out, and comes back if there is no other way.
    needed = {*facts, *(port.wire for port in program.outputs)}
    kept = []
    for instruction in reversed(program.instructions):
        if any(wire in needed and wire not in sizes.vectors for wire in instruction.results):
            kept.append(instruction)
            needed.update(wire for wire in instruction.inputs if wire)
            needed.update(wire for block in instruction.blocks for wire in block.captures())
    for port in program.inputs:
        sizes.offer(port.wire, first=True)
    for instruction in reversed(kept):
        sizes.keep(instruction)
    outputs = {port.wire: sizes.get(port.wire) for port in program.outputs}
    program.instructions = sizes.s.instructions
    program.outputs = [Port(outputs[p.wire], p.facts, p.name) for p in program.outputs]
    program.prune(set())


class _Reader:
    """Builds the new program, and knows where each size can be read so far."""

    def __init__(self, program: Builder, facts: Mapping[Wire, Facts]) -> None:
        self.s = Builder(program.opset, program)
        self._facts = facts
        self._makers = {wire: each for each in program.instructions for wire in each.results}
        self.vectors: dict[Wire, _Sizes] = {
            wire: known.elements  # type: ignore[misc]
            for wire in self._makers
            if (known := facts.get(wire)) and known._traced and known.dtype == INT64
            if known.rank <= 1 and not known._known
        }
        """The elements of each old wire that is a scalar or a vector of sizes."""
        self._order = {wire: k for k, wire in enumerate(self.vectors)}
        self._first = {v: wire for wire, v in reversed(self.vectors.items()) if facts[wire].rank}
        self._new: dict[Wire, Wire] = {}
        self._built: dict[_Sizes, Wire] = {}
        self._tensors: dict[_Sizes, Wire] = {}
        self._inputs: dict[_Sizes, Wire] = {}
        self._holders: dict[Dim, dict[_Sizes, None]] = {}

    def offer(self, wire: Wire, first: bool = False) -> None:
        """Let sizes be read from `wire`. Of those with one shape, an input or the latest serves.

        The latest ends a chain, so that a second reader keeps the runtime from no fusion.
        """
        shape = self._facts[wire].shape if wire in self._facts else None
        if shape and shape not in self._inputs:
            (self._inputs if first else self._tensors)[shape] = wire
            self._hold(shape)

    def _hold(self, sizes: _Sizes) -> None:
        for size in sizes:
            if not isinstance(size, int):
                holders = self._holders.setdefault(size, {})
                holders[sizes] = holders.pop(sizes, None)

    def keep(self, instruction: Instruction) -> None:
        """Append `instruction`, after whatever its operands need."""
        if instruction.results[0] in self._new:
            return
        instruction.inputs = tuple(wire and self.get(wire) for wire in instruction.inputs)
        for block in instruction.blocks:
            block.rewire({wire: self.get(wire) for wire in block.captures()})
        self.s.instructions.append(instruction)
        for wire in instruction.results:
            self._new[wire] = wire
            # A runtime leaves its own layout of images for a Shape. Only a model that read sizes
            # off its tensors before is sure to be no slower for that.
            if self.s.had("Shape"):
                self.offer(wire)

    def get(self, wire: Wire) -> Wire:
        """The new wire for the old `wire`."""
        if wire in self._new or wire not in self._makers:
            return self._new.get(wire, wire)
        sizes, found = self.vectors.get(wire), None
        if sizes:
            self.s.source = wire.source
            found = self._vector(wire) if self._facts[wire].rank else self._scalar(sizes[0])
        if found is None:
            self.keep(self._makers[wire])
            found = wire
        if sizes and self._facts[wire].rank:
            self._remember(sizes, found)
        self._new[wire] = found
        return found

    def _remember(self, sizes: _Sizes, wire: Wire) -> Wire:
        self._hold(sizes)
        return self._built.setdefault(sizes, wire)

    def _ways(self, sizes: _Sizes) -> Iterator[_Way]:
        """The ways to `sizes` that read one wire."""
        if sizes in self._built:
            yield _Way(0, self._built[sizes], list(range(len(sizes))), True)
        dynamic = next(size for size in sizes if not isinstance(size, int))
        latest = list(islice(reversed(self._holders.get(dynamic, {})), _CANDIDATES))
        for held in dict.fromkeys([*self._inputs, sizes, *latest]):
            if not set(sizes) <= set(held):
                continue
            starts = [k for k in range(len(held)) if held[k : k + len(sizes)] == sizes]
            run = list(range(starts[0], starts[0] + len(sizes))) if starts else None
            positions = run or [held.index(size) for size in sizes]
            if held in self._built:
                yield _Way(1, self._built[held], positions, True)
            elif tensor := self._inputs.get(held) or self._tensors.get(held):
                alone = held == sizes or (run and self.s.has("Shape.start"))
                yield _Way(1 if alone else 2, tensor, positions, False)

    def _cheapest(self, sizes: _Sizes) -> _Way | None:
        return min(self._ways(sizes), key=lambda way: way.cost, default=None)

    def _take(self, sizes: _Sizes, way: _Way) -> Wire:
        s, (cost, source, positions, direct) = self.s, way
        if not cost:
            return source
        if not direct:
            shape = self._facts[source].dims
            if cost == 1 and shape != sizes:
                part = s.Shape(source, start=positions[0], end=positions[-1] + 1)
                return self._remember(sizes, part)
            source = self._remember(shape, s.Shape(source))
        return self._built.get(sizes) or self._remember(sizes, s.Gather(source, positions, axis=0))

    def _scalar(self, size: Dim) -> Wire | None:
        for way in self._ways((size,)):
            if way.direct:
                return self.s.Gather(way.source, np.int64(way.positions[0]), axis=0)
        if (found := self._cheapest((size,))) is None:
            return None
        shape = self._facts[found.source].dims
        whole = self._remember(shape, self.s.Shape(found.source))
        return self.s.Gather(whole, np.int64(found.positions[0]), axis=0)

    def _vector(self, old: Wire) -> Wire | None:
        sizes = self.vectors[old]
        whole = self._cheapest(sizes)
        if whole and whole.cost < 2:
            return self._take(sizes, whole)
        pieces = self._pieces(sizes)
        if whole and whole.cost <= 1 + sum(way.cost for _, way in pieces if way):
            return self._take(sizes, whole)
        if len(pieces) == 1:
            return None
        wires: list[Any] = []
        for piece, way in pieces:
            if all(isinstance(size, int) for size in piece):
                wires.append(list(piece))
            elif way:
                wires.append(self._take(piece, self._cheapest(piece) or way))
            elif self._order[first := self._first.get(piece, old)] < self._order[old]:
                wires.append(self.get(first))
            else:
                return None
        return self.s.Concat(*wires, axis=0)

    def _pieces(self, sizes: _Sizes) -> list[tuple[_Sizes, _Way | None]]:
        """`sizes` in runs that are constant, can be read at once, or are one size to compute."""
        pieces: list[tuple[_Sizes, _Way | None]] = []
        for constant, run in groupby(sizes, lambda size: isinstance(size, int)):
            left = tuple(run)
            while left:
                piece, way = (left, None) if constant else self._first_piece(left)
                pieces.append((piece, way))
                left = left[len(piece) :]
        return pieces

    def _first_piece(self, sizes: _Sizes) -> tuple[_Sizes, _Way | None]:
        if all((size,) in self._built for size in sizes):
            return sizes[:1], self._cheapest(sizes[:1])
        for count in range(len(sizes), 0, -1):
            if way := self._cheapest(sizes[:count]):
                return sizes[:count], way
        return sizes[:1], None
