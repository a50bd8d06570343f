"""ONNX instructions in memory, before they have names or are known to be needed."""

from __future__ import annotations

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


@attrs.define(eq=False)
class Instruction:
    """An ONNX node. An input that is None is left out, and an attribute may be a Block."""

    kind: str
    inputs: tuple[Wire | None, ...]
    attributes: dict[str, Any]
    results: tuple[Wire, ...]
    caveat: str = ""
    """What the user must be told if this is written."""


@attrs.frozen
class Port:
    """An input or output of a block. Only those of the outermost have names."""

    wire: Wire
    facts: Facts
    name: str | None = None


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
                for attribute in instruction.attributes.values():
                    if isinstance(attribute, Block):
                        attribute.prune(needed)
        self.instructions = kept[::-1]
