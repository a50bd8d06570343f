"""ONNX instructions in memory, before they have names or are known to be needed."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from ...ir import DType, Facts, Node, Tensor


@attrs.define(eq=False)
class Wire:
    """An ONNX value: an input, a constant with its `tensor`, or a result of an instruction."""

    dtype: DType
    tensor: Tensor | None = None
    source: Node | None = None
    """The node that it was made for, after which it is named."""
    header: bytes = b""
    """For a constant of a carried type: its TensorProto, but for the bytes that `tensor` has."""


@attrs.define(eq=False)
class Instruction:
    """An ONNX node. An input that is None is left out, and an attribute may be a Block.

    The kind of a carried node is `domain::name`, so that nothing takes it for one that was emitted.
    Its attributes are Blocks or encoded AttributeProtos.
    """

    kind: str
    inputs: tuple[Wire | None, ...]
    attributes: dict[str, Any]
    results: tuple[Wire, ...]
    caveat: str = ""
    """What the user must be told if this is written."""
    omitted: tuple[int, ...] = ()
    """The positions of the optional results that it does not give."""
    function: Block | None = None
    """For a node of a user's domain: the body that any runtime can run in its place."""
    note: str = ""
    """Its doc string."""

    @property
    def blocks(self) -> list[Block]:
        """The branches of an If, or the body of a Loop."""
        return [value for value in self.attributes.values() if isinstance(value, Block)]


@attrs.frozen
class Port:
    """An input or output of a block. Only those of the outermost have names."""

    wire: Wire
    facts: Facts
    name: str | None = None
    declared: Any = None
    """The ValueInfoProto that it had in the file that it came from."""


class Block:
    """An ONNX graph. A nested one may read the wires of the blocks around it."""

    def __init__(self, opset: int) -> None:
        self.opset = opset
        self.inputs: list[Port] = []
        self.outputs: list[Port] = []
        self.instructions: list[Instruction] = []

    def input(self, facts: Facts, name: str | None = None) -> Wire:
        """Declare the next input."""
        self.inputs.append(Port(Wire(facts.dtype), facts, name))
        return self.inputs[-1].wire

    def output(self, wire: Wire, facts: Facts | None = None, name: str | None = None) -> None:
        """Declare the next output. Without `facts` it is unranked."""
        self.outputs.append(Port(wire, facts or Facts(wire.dtype), name))

    def prune(self, needed: set[Wire | None]) -> None:
        """Drop what no output needs, and add all the wires that are read to `needed`."""
        needed.update(port.wire for port in self.outputs)
        kept = []
        for instruction in reversed(self.instructions):
            if not needed.isdisjoint(instruction.results):
                kept.append(instruction)
                needed.update(instruction.inputs)
                for block in instruction.blocks:
                    block.prune(needed)
        self.instructions = kept[::-1]

    def walk(self) -> Iterator[Block]:
        """This block and all that are nested in it."""
        yield self
        for instruction in self.instructions:
            for block in instruction.blocks:
                yield from block.walk()

    def bodies(self) -> list[Block]:
        """Those of the functions that this block calls, or that they call in turn, each once."""
        found: dict[Block, None] = {self: None}
        callers = [self]
        for caller in callers:  # It grows meanwhile.
            for each in (each for block in caller.walk() for each in block.instructions):
                if each.function is not None and each.function not in found:
                    found[each.function] = None
                    callers.append(each.function)
        return callers[1:]

    def reads(self) -> list[Wire]:
        """The wire of each operand and output, here and in the nested blocks."""
        wires: list[Wire] = []
        for block in self.walk():
            wires += [wire for each in block.instructions for wire in each.inputs if wire]
            wires += [port.wire for port in block.outputs]
        return wires

    def captures(self) -> list[Wire]:
        """The constants and the wires of outer blocks that are read, each once."""
        own: set[Wire] = set()
        for block in self.walk():
            own.update(port.wire for port in block.inputs)
            own.update(wire for each in block.instructions for wire in each.results)
        return [wire for wire in dict.fromkeys(self.reads()) if wire not in own]

    def rewire(self, wires: Mapping[Wire, Wire]) -> None:
        """Replace each key of `wires` by its value, here and in the nested blocks."""
        for block in self.walk():
            block.outputs = [attrs.evolve(p, wire=wires.get(p.wire, p.wire)) for p in block.outputs]
            for each in block.instructions:
                each.inputs = tuple(wire and wires.get(wire, wire) for wire in each.inputs)
                each.results = tuple(wires.get(wire, wire) for wire in each.results)

    def depth(self) -> int:
        """How many levels of blocks are nested in this one."""
        return max((b.depth() + 1 for each in self.instructions for b in each.blocks), default=0)
