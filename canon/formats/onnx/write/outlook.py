"""What ONNX Runtime's optimizer may make of a program before it looks for a pattern.

It folds constants, drops what changes nothing and moves transposes downstream, so a pattern can
arise that was never written. The answers here err on the side of what may happen.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from ..program import Block, Instruction, Wire

NEUTRAL = {"Add": 0, "Sub": 0, "Mul": 1, "Div": 1}
"""The operand with which each of these instructions changes nothing."""
# The optimizer drops these where they change nothing, alone or in pairs.
_REMOVABLE = {"Identity", "Cast", "Expand", "Slice", "Reshape", "Squeeze", "Unsqueeze", "Transpose"}
# It moves no Transpose past these. Any other instruction is taken to let one through.
_FIXED_LAYOUT = {"Conv", "ConvTranspose", "AveragePool", "MatMul", "Gemm", "Shape"}
# A Transpose that meets one of these may go on with another permutation.
_REPERMUTING = {"Transpose", "Reshape", "Squeeze", "Unsqueeze", "Gather"}
_TO_CHANNELS_FIRST = (0, 3, 1, 2)


class Outlook:
    """Knows the instructions of `program` that have been recorded, operands first."""

    def __init__(self, program: Block) -> None:
        self.uses = Counter(program.reads())
        self.scrambled: set[Wire] = set()
        """The wires that a Transpose may be moved to, other than one from channels-last images."""
        self._transposed: set[Wire] = set()
        self._foldable: set[Wire] = set()
        self._makers: dict[Wire, Instruction] = {}

    def record(self, instruction: Instruction) -> None:
        """Take in the next instruction, whose blocks have been recorded."""
        kind, results, attributes = instruction.kind, instruction.results, instruction.attributes
        operands = [wire for wire in instruction.inputs if wire is not None]
        self._makers.update(dict.fromkeys(results, instruction))
        if kind in ("Shape", "Size") or all(map(self.may_fold, operands)):
            self._foldable.update(results)
        if kind in _FIXED_LAYOUT:
            return
        operands += [port.wire for block in instruction.blocks for port in block.outputs]
        transposed = not self._transposed.isdisjoint(operands)
        if transposed or kind == "Transpose":
            self._transposed.update(results)
        unusual = kind == "Transpose" and tuple(attributes["perm"]) != _TO_CHANNELS_FIRST
        repermuted = transposed and (kind in _REPERMUTING or attributes.get("keepdims") == 0)
        if unusual or repermuted or not self.scrambled.isdisjoint(operands):
            self.scrambled.update(results)

    def may_fold(self, wire: Wire | None) -> bool:
        """Whether `wire` is a constant or may become one."""
        return wire is not None and (wire.tensor is not None or wire in self._foldable)

    def may_be(self, wire: Wire | None, number: int) -> bool:
        """Whether `wire` may become a constant whose one element is `number`."""
        if wire is None or wire.tensor is None:
            return self.may_fold(wire)
        return wire.tensor.array.size == 1 and wire.tensor.array.item() == number

    def makers(self, wire: Wire | None, kind: str, scaled: bool = False) -> Iterator[Instruction]:
        """The instructions of `kind` that may come to give `wire`, as those between are dropped.

        With `scaled`, products and quotients with a constant count as dropped too.
        """
        pending, seen = [wire], {wire}
        while pending:
            wire = pending.pop()
            if wire is not None and (maker := self._makers.get(wire)):
                if maker.kind == kind:
                    yield maker
                sources = set(self._passed_on(maker, wire, scaled)) - seen
                seen |= sources
                pending += sources

    def _passed_on(self, maker: Instruction, result: Wire, scaled: bool) -> list[Wire | None]:
        """The wires that may take the place of `result` if its maker is dropped."""
        if maker.kind in _REMOVABLE:
            return [maker.inputs[0]]
        if maker.kind in NEUTRAL:
            pairs = (maker.inputs, maker.inputs[::-1])
            if scaled and maker.kind in ("Mul", "Div"):
                return [x for x, other in pairs if self.may_fold(other)]
            return [x for x, other in pairs if self.may_be(other, NEUTRAL[maker.kind])]
        if maker.kind == "If" and result in self._foldable:
            return [block.outputs[maker.results.index(result)].wire for block in maker.blocks]
        return []
