"""Writes back the ONNX ops that were not lowered."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import onnx

from ....dialects.onnx import Foreign, OnnxOp, Stored
from ....errors import CanonError
from ....ir import Graph, Node
from ....ir.facts import ABSENT
from ..program import Instruction, Wire
from .scope import Scope

# The opsets at which an op took on another meaning for the same attributes and operands.
_REDEFINED = {
    "Softmax": 13, "LogSoftmax": 13, "Hardmax": 13, "BatchNormalization": 14, "RoiAlign": 16,
    "Split": 18, "GridSample": 20, "DFT": 20, "GroupNormalization": 21,
}  # fmt: skip


def carried(s: Scope, node: Node) -> Sequence[Wire]:
    op = node.op
    if isinstance(op, Stored):
        return [Wire(node.results[0].dtype, op.data, node, op.header)]
    assert isinstance(op, OnnxOp)
    count = len(node.operands) - getattr(op, "captures", 0)
    inputs = [None if x.facts is ABSENT else s.wire(x) for x in node.operands[:count]]
    proto = op._node([wire is not None for wire in inputs])
    if proto.domain:
        if s.domains.setdefault(proto.domain, op.version) != op.version:
            raise CanonError(f"{node} is at another opset of {proto.domain!r} than an earlier op")
    else:
        _require_same_meaning(node, op, proto, s.opset)
    attributes: dict[str, Any] = {each.name: each.SerializeToString() for each in proto.attribute}
    captures = [s.wire(x) for x in node.operands[count:]]
    ports = getattr(op, "ports", ()) or [b""] * len(op.regions)
    for name, region, declared in zip(op._subgraphs(), op.regions, ports, strict=True):
        attributes[name] = _block(s, region, onnx.GraphProto.FromString(declared), captures)
        if isinstance(op, Foreign):
            _keep_constants_within(attributes[name], captures)
    results = tuple(Wire(result.facts.dtype, None, s.source) for result in node.results)
    kind, omitted = f"{proto.domain}::{proto.op_type}", getattr(op, "omitted", ())
    operands = tuple(inputs[: len(proto.input)])
    s.instructions.append(Instruction(kind, operands, attributes, results, omitted=omitted))
    return results


def _block(s: Scope, region: Graph, declared: onnx.GraphProto, captures: list[Wire]) -> Scope:
    inner, inputs = s.nested(), list(region.inputs.values())
    own = [inner.input(x.facts) for x in inputs[: len(inputs) - len(captures)]]
    for wire, y in zip(inner.inline(region, own + captures), region.outputs.values(), strict=True):
        inner.output(wire, y.facts)
    for ports, values in ((inner.inputs, declared.input), (inner.outputs, declared.output)):
        for k, value in enumerate(values):
            ports[k] = attrs.evolve(ports[k], declared=value)
    return inner


def _keep_constants_within(block: Scope, captures: list[Wire]) -> None:
    """An unknown op may run a subgraph by itself, where the model's initializers are not seen."""
    local = {}
    for wire in block.captures():
        if wire.tensor is not None and wire not in captures:
            local[wire] = Wire(wire.dtype, None, wire.source)
            if wire.header:
                tensor = onnx.TensorProto.FromString(wire.header)
                if wire.tensor.array.size:
                    tensor.raw_data = wire.tensor.array.tobytes()
            else:
                tensor = onnx.numpy_helper.from_array(wire.tensor.array)
            value = {"value": onnx.helper.make_attribute("value", tensor).SerializeToString()}
            block.instructions.insert(0, Instruction("::Constant", (), value, (local[wire],)))
    block.rewire(local)


def _require_same_meaning(node: Node, op: OnnxOp, proto: onnx.NodeProto, opset: int) -> None:
    """Raise unless the node means at `opset` what it did at its own."""
    own, kind = op._schema, proto.op_type
    if own is None:  # It is in no version of the standard.
        return
    if onnx.defs.has(kind, opset):
        schema = onnx.defs.get_schema(kind, opset)
        low, high = sorted((own.since_version, schema.since_version))
        given = {attribute.name for attribute in proto.attribute}
        fits = given <= schema.attributes.keys()
        fits = fits and schema.min_input <= len(proto.input) <= schema.max_input
        if low == high or (fits and not low < _REDEFINED.get(kind, 0) <= high):
            return
    raise CanonError(
        f"{node} is carried as opset {own.since_version} has it, and opset {opset} has no op "
        "that is the same; leave out --opset, or give the model's own"
    )
