"""Turns a program into ONNX's messages, and gives everything its name."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from ....ir import Tensor
from ..contract import opsets_of
from ..own_ops import tensor_proto
from ..program import Block, Instruction, Port, Wire
from ..schema import data_type, pb
from .declarations import Declarations
from .functions import Functions
from .names import Names

IR_VERSIONS = {
    11: 6, 12: 7, 13: 7, 14: 7, 15: 8, 16: 8, 17: 8, 18: 8, 19: 9, 20: 9, 21: 10, 22: 10, 23: 11,
    24: 12, 25: 13, 26: 13, 27: 13, 28: 14, 29: 14,
}  # fmt: skip
"""The opsets that can be written, each with the oldest version of the format that has it."""
_LARGEST_INLINE = 64


class Encoder:
    """Encodes one model. Its constants are left out, in `weights`, for the writer to stream."""

    def __init__(self) -> None:
        self.weights: dict[str, Wire] = {}
        self.caveats: dict[str, None] = {}
        self._wires: dict[Wire | None, str] = {None: ""}
        self._value_names, self._node_names = Names(), Names()
        self._declarations = Declarations(set())
        self._functions = Functions()
        self._main: pb.GraphProto | None = None

    def model(
        self,
        block: Block,
        domains: Mapping[str, int],
        contract: pb.ModelProto | None,
        defaults: Mapping[str, Tensor],
    ) -> pb.ModelProto:
        """`contract` is that of the file that the graph came from, which this one keeps."""
        model = contract or pb.ModelProto(producer_name="canon")
        model.ir_version = max(model.ir_version, IR_VERSIONS[block.opset])
        opsets = {**opsets_of(model), "": block.opset, **domains}
        del model.opset_import[:]
        for domain, version in opsets.items():
            model.opset_import.add(domain=domain, version=version)
        self._take_declarations(model.graph, block)
        self._main = model.graph
        self._graph(block, self._main, model.graph.name or "main")
        for port in block.inputs:
            if port.name and port.name in defaults:
                self.weights[port.name] = Wire(port.wire.dtype, defaults[port.name])
        self._note_unranked(block)
        self._functions.add_to(model)
        return model

    def _take_declarations(self, graph: pb.GraphProto, block: Block) -> None:
        """Move what `graph` declares to the ports of `block`."""
        sizes = set()
        for ports, values in ((block.inputs, graph.input), (block.outputs, graph.output)):
            declared = {value.name: copy.deepcopy(value) for value in values}
            ports[:] = [
                attrs.evolve(port, declared=declared.get(port.name or "")) for port in ports
            ]
            sizes |= {dim.dim_param for value in values for dim in value.type.tensor_type.shape.dim}
            del values[:]
        self._declarations = Declarations(sizes)

    def _note_unranked(self, block: Block) -> None:
        inputs, outputs = (
            [port.name for port in ports if port.facts.shape is None and port.declared is None]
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
        graph.name, declare = name, self._declarations.declare
        for port in block.inputs:
            self._wires[port.wire] = self._value_names.fresh(port.name or f"{name}/in")
            declare(graph.input.add(name=self._wires[port.wire]), port, is_input=True)
        made = {result for instruction in block.instructions for result in instruction.results}
        free = {p.name for p in block.outputs if p.name and self._value_names.reserve(p.name)}
        copies = []
        for port in block.outputs:
            if port.name and port.name == self._wires.get(port.wire):
                declare(graph.output.add(name=port.name), port, is_input=False)
                continue
            label = port.name or f"{name}/out"
            label = label if label in free else self._value_names.fresh(label)
            if port.name not in (None, label):
                self.caveats[f"output {port.name!r} is called {label!r}: its name is taken"] = None
            wire = port.wire
            # An input, a constant, an outer value or a second output has a name of its own.
            if wire not in made or wire in self._wires:
                wire = Wire(wire.dtype)
                copies.append(_copy(port, wire))
            self._wires[wire] = label
            declare(graph.output.add(name=label), port, is_input=False)
        for instruction in block.instructions + copies:
            self._node(instruction, graph)

    def _node(self, instruction: Instruction, graph: pb.GraphProto) -> None:
        domain, _, kind = instruction.kind.rpartition("::")
        name = self._node_names.fresh(_hint(instruction.results[0]) or kind)
        for index in instruction.omitted:
            self._wires[instruction.results[index]] = ""
        for index, result in enumerate(instruction.results):
            if result not in self._wires:
                self._wires[result] = self._value_names.fresh(f"{name}:{index}")
        node = graph.node.add(
            op_type=kind,
            domain=domain or None,
            name=name,
            input=[self._read(wire) for wire in instruction.inputs],
            output=[self._wires[wire] for wire in instruction.results],
        )
        for key, value in instruction.attributes.items():
            self._attribute(node.attribute.add(name=key), value, name)
        if instruction.caveat:
            self.caveats[instruction.caveat] = None
        if instruction.note:
            node.doc_string = instruction.note
        if (body := instruction.function) is not None:
            self._functions.call(node, body, self._function, outermost=graph is self._main)

    def _function(self, node: pb.NodeProto, body: Block) -> pb.FunctionProto:
        """`body` as the function for `node`. Its constants are nodes in it."""
        inner, graph = copy.copy(self), pb.GraphProto()
        inner.weights, inner._wires = {}, {None: ""}
        inner._value_names, inner._node_names = Names(), Names()
        inner._declarations = Declarations(set())
        inner._graph(body, graph, node.op_type)
        function = pb.FunctionProto(
            domain=node.domain,
            name=node.op_type,
            input=[value.name for value in graph.input],
            output=[value.name for value in graph.output],
            attribute=[attribute.name for attribute in node.attribute],
        )
        for name, wire in inner.weights.items():
            assert wire.tensor is not None
            constant = function.node.add(op_type="Constant", output=[name])
            value = constant.attribute.add(name="value", type=pb.AttributeProto.TENSOR)
            value.t.CopyFrom(_whole(wire.header, wire.tensor))
        function.node.extend(graph.node)
        return function

    def _read(self, wire: Any) -> str:
        name = self._wires.get(wire)
        if name is None:
            name = self._wires[wire] = self._value_names.fresh(_hint(wire) or "const")
            self.weights[name] = wire
        return name

    def _attribute(self, attribute: pb.AttributeProto, value: Any, owner: str) -> None:
        if isinstance(value, Block):
            attribute.type = attribute.GRAPH
            self._graph(value, attribute.g, f"{owner}/{attribute.name}")
        elif isinstance(value, bytes):
            attribute.ParseFromString(value)
        elif isinstance(value, np.dtype):
            attribute.type, attribute.i = attribute.INT, data_type(value)
        elif isinstance(value, str):
            attribute.type, attribute.s = attribute.STRING, value.encode()
        elif isinstance(value, float):
            attribute.type, attribute.f = attribute.FLOAT, value
        elif isinstance(value, int):
            attribute.type, attribute.i = attribute.INT, int(value)
        else:
            attribute.type = attribute.INTS
            attribute.ints.extend(value)


def _whole(header: bytes, tensor: Tensor) -> pb.TensorProto:
    """A constant with its bytes in it. `header` is that of a carried type, if it has one."""
    if not header:
        return tensor_proto(tensor.array)
    proto = pb.TensorProto.FromString(header)
    if tensor.array.size:
        proto.raw_data = tensor.array.tobytes()
    return proto


def _copy(port: Port, result: Wire) -> Instruction:
    """What gives an output a wire of its own. In a subgraph, an Identity would run each time."""
    wire, is_nested = port.wire, port.name is None
    if is_nested and wire.tensor is not None and wire.tensor.array.size <= _LARGEST_INLINE:
        value = pb.AttributeProto(name="value", type="TENSOR", t=_whole(wire.header, wire.tensor))
        return Instruction("Constant", (), {"value": value.SerializeToString()}, (result,))
    return Instruction("Identity", (wire,), {}, (result,))


def _hint(wire: Wire) -> str | None:
    node = wire.source
    return None if node is None else node.name or next(iter(node.origins), None)
