"""A part of a graph as one node, and the inputs that stand for values inside such a part."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence

from ..ir import Array, Facts, Graph
from ..symbolic import Dim, Symbol, substitute, symbol, symbols
from ._control import Owner, _bind, _inputs, _outputs, _outside, _run, _symbol


class Call(Owner):
    """The outputs of `body` on the operands. `function` is its name in a file: "npu.Part0".

    `canon.outline` makes one. No rule looks into the body, unless the target lists this class.
    """

    body: Graph
    function: str
    dialect = "canon"

    @property
    def result_count(self) -> int:
        return len(self.body.outputs)

    def infer(self, *operands: Facts) -> tuple[Facts, ...]:
        sizes = _bind(_inputs(self.body), operands)
        return tuple([_outside(facts, sizes) for facts in _outputs(self.body)])

    def evaluate(self, *operands: Array) -> list[Array]:
        return _run(self.body, operands)


class InnerSizes:
    """Spells sizes in the terms of a body whose inputs have the `shapes` of its operands.

    A body can read only a symbol that is by itself a size of an input. A formula of such symbols
    stays as it is. Any other size of an input gets a name, and so does one that depends on data.
    """

    def __init__(self, shapes: Iterable[Sequence[Dim] | None]) -> None:
        sizes = [size for shape in shapes for size in shape or () if not isinstance(size, int)]
        taken = {atom.name for size in sizes for atom in symbols(size)}
        self._fresh = (symbol(f"size{k}") for k in itertools.count() if f"size{k}" not in taken)
        self._symbols: dict[Symbol, Dim] = {}
        self._whole: dict[Dim, Dim] = {}
        for size in sizes:
            if (atom := _symbol(size)) and atom not in self._symbols:
                self._symbols[atom] = size if atom.owner is None else next(self._fresh)
        for size in sizes:
            if self.lacks(size):
                self._whole[size] = next(self._fresh)

    def lacks(self, size: Dim) -> list[Symbol]:
        """The symbols without which the body cannot compute `size`."""
        return [] if size in self._whole else [s for s in symbols(size) if s not in self._symbols]

    def size(self, size: Dim) -> Dim:
        return self._whole[size] if size in self._whole else substitute(size, self._symbols)

    def facts(self, outer: Facts) -> Facts:
        """The type of the input that stands for a value with the facts `outer`."""
        return Facts(outer.dtype, None if outer.shape is None else map(self.size, outer.shape))
