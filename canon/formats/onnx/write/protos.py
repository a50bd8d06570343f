"""Turns a program into ONNX's messages, and gives everything its name."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....ir import Tensor
from ....symbolic import Dim, symbols
from ..program import Block, Instruction, Port, Wire
from ..schema import DATA_TYPES, pb

IR_VERSIONS = {
    11: 6, 12: 7, 13: 7, 14: 7, 15: 8, 16: 8, 17: 8, 18: 8, 19: 9, 20: 9, 21: 10, 22: 10, 23: 11,
    24: 12, 25: 13, 26: 13, 27: 13, 28: 14, 29: 14,
}  # fmt: skip
"""The opsets that can be written, each with the oldest version of the format that has it."""
_LONGEST_FORMULA = 24
"""The most characters in a dim_param that spells out how a size follows from the inputs'."""


class _Names:
    """Hands out each name once."""

    def __init__(self) -> None:
        self._counts: dict[str, int] = {"": 0}

    def reserve(self, name: str) -> bool:
        """Take just `name`, and say whether it was free."""
        return name not in self._counts and self.fresh(name) == name

    def fresh(self, hint: str) -> str:
        name = hint
        while name in self._counts:
            self._counts[hint] += 1
            name = f"{hint}_{self._counts[hint]}"
        self._counts[name] = 0
        return name


class Encoder:
    """Encodes one model. Its constants are left out, in `weights`, for the writer to stream."""

    def __init__(self) -> None:
        self.weights: dict[str, Tensor] = {}
        self.caveats: dict[str, None] = {}
        self._wires: dict[Wire | None, str] = {None: ""}
        self._sizes: dict[Dim, str] = {}
        self._value_names, self._node_names, self._size_names = _Names(), _Names(), _Names()

    def model(self, block: Block) -> pb.ModelProto:
        model = pb.ModelProto(ir_version=IR_VERSIONS[block.opset], producer_name="canon")
        model.opset_import.add(domain="", version=block.opset)
        self._graph(block, model.graph, "main")
        self._note_unranked(block)
        return model

    def _note_unranked(self, block: Block) -> None:
        inputs, outputs = (
            [port.name for port in ports if port.facts.shape is None]
            for ports in (block.inputs, block.outputs)
        )
        if inputs:  # An output's rank mostly follows from theirs.
            unranked = f"input {' and '.join(map(repr, inputs))}"
            flags = " ".join(f"--input {name}=batch,128" for name in inputs)
            remedy = f"give the shape, as in {flags}, or in Python with load(inputs=...)"
        elif outputs:
            unranked = f"output {' and '.join(map(repr, outputs))}"
            remedy = "reshape it in the model, or fix the input that decides it with --const"
        else:
            return
        fault = f"the rank of {unranked} is unknown, which onnx.checker rejects"
        self.caveats[f"{fault} and ONNX Runtime accepts; {remedy}"] = None

    def _graph(self, block: Block, graph: pb.GraphProto, name: str) -> None:
        graph.name = name
        for port in block.inputs:
            self._wires[port.wire] = self._value_names.fresh(port.name or f"{name}/in")
            self._declare(graph.input.add(name=self._wires[port.wire]), port)
        made = {result for instruction in block.instructions for result in instruction.results}
        free = {p.name for p in block.outputs if p.name and self._value_names.reserve(p.name)}
        copies = []
        for port in block.outputs:
            if port.name and port.name == self._wires.get(port.wire):
                self._declare(graph.output.add(name=port.name), port)
                continue
            label = port.name or f"{name}/out"
            label = label if label in free else self._value_names.fresh(label)
            if port.name not in (None, label):
                self.caveats[f"output {port.name!r} is called {label!r}: its name is taken"] = None
            wire = port.wire
            # An input, a constant, an outer value or a second output has a name of its own.
            if wire not in made or wire in self._wires:
                wire = Wire(wire.dtype)
                copies.append(Instruction("Identity", (port.wire,), {}, (wire,)))
            self._wires[wire] = label
            self._declare(graph.output.add(name=label), port)
        for instruction in block.instructions + copies:
            self._node(instruction, graph)

    def _node(self, instruction: Instruction, graph: pb.GraphProto) -> None:
        name = self._node_names.fresh(_hint(instruction.results[0]) or instruction.kind)
        for index, result in enumerate(instruction.results):
            if result not in self._wires:
                self._wires[result] = self._value_names.fresh(f"{name}:{index}")
        node = graph.node.add(
            op_type=instruction.kind,
            name=name,
            input=[self._read(wire) for wire in instruction.inputs],
            output=[self._wires[wire] for wire in instruction.results],
        )
        for key, value in instruction.attributes.items():
            self._attribute(node.attribute.add(name=key), value, name)
        if instruction.caveat:
            self.caveats[instruction.caveat] = None

    def _read(self, wire: Any) -> str:
        name = self._wires.get(wire)
        if name is None:
            name = self._wires[wire] = self._value_names.fresh(_hint(wire) or "const")
            self.weights[name] = wire.tensor
        return name

    def _attribute(self, attribute: pb.AttributeProto, value: Any, owner: str) -> None:
        if isinstance(value, Block):
            attribute.type = attribute.GRAPH
            self._graph(value, attribute.g, f"{owner}/{attribute.name}")
        elif isinstance(value, np.dtype):
            attribute.type, attribute.i = attribute.INT, DATA_TYPES[value]
        elif isinstance(value, str):
            attribute.type, attribute.s = attribute.STRING, value.encode()
        elif isinstance(value, float):
            attribute.type, attribute.f = attribute.FLOAT, value
        elif isinstance(value, int):
            attribute.type, attribute.i = attribute.INT, int(value)
        else:
            attribute.type = attribute.INTS
            attribute.ints.extend(value)

    def _declare(self, info: pb.ValueInfoProto, port: Port) -> None:
        tensor = info.type.tensor_type
        tensor.elem_type = DATA_TYPES[port.wire.dtype]
        if port.facts.shape is not None:
            tensor.shape.SetInParent()
        for axis, size in enumerate(port.facts.shape or ()):
            dim = tensor.shape.dim.add()
            if isinstance(size, int):
                dim.dim_value = size
            elif port.name is not None:  # In a loop's body a size may differ from step to step.
                if size not in self._sizes:
                    hint = _spelling(size) or f"{port.name}.{axis}"
                    self._sizes[size] = self._size_names.fresh(hint)
                dim.dim_param = self._sizes[size]


def _spelling(size: Dim) -> str | None:
    """The name of an input's size, or a short formula of such names."""
    parts = symbols(size)
    if any(symbol.owner is not None for symbol in parts):
        return None
    text = str(size)
    return text if text == parts[0].name or len(text) <= _LONGEST_FORMULA else None


def _hint(wire: Wire) -> str | None:
    node = wire.source
    return None if node is None else node.name or next(iter(node.origins), None)
