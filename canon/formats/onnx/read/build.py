"""Builds the values of a GraphProto: a node of the dialect for each NodeProto that is needed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import onnx

from ....dialects.onnx import Foreign
from ....dialects.onnx._base import attribute_type, plain_value
from ....dialects.onnx._schemas import op_class, standard_ops
from ....dialects.onnx._single_node import INFERENCE_ERRORS
from ....dialects.onnx._types import to_facts
from ....errors import CanonError, require, unknown_name
from ....ir import PENDING, Const, Facts, Graph, Input, Node, Op, Tensor, Value
from ..contract import opsets_of, standard_as_empty
from ..own_ops import decoded, own_class
from .scopes import captures_of, makers_in, reads_of, subgraphs_of
from .tensors import Tensors

_LISTED_CONSTANTS = {
    "value_float": np.float32,
    "value_floats": np.float32,
    "value_int": np.int64,
    "value_ints": np.int64,
}


class Builder:
    def __init__(self, model: onnx.ModelProto, tensors: Tensors) -> None:
        self._model, self._opsets, self.tensors = model, opsets_of(model), tensors
        self._ops: dict[object, Op] = {}

    def values(
        self, graph: onnx.GraphProto, given: Mapping[str, Value], wanted: Sequence[str]
    ) -> list[Value]:
        """The `wanted` values of `graph`, where those in `given` are not computed.

        The nodes may stand in any order, and nothing recurses along them.
        """
        makers = makers_in(graph)
        values, entered, stack = dict(given), set[str](), list(reversed(wanted))
        while stack:
            name = stack[-1]
            if name in values:
                stack.pop()
                continue
            maker = makers.get(name)
            if maker is None:
                raise unknown_name("value", name, [*makers, *given])
            if isinstance(maker, onnx.TensorProto):
                values[name] = self.tensors.value(maker, name)
            elif isinstance(maker, onnx.SparseTensorProto):
                values[name] = self.tensors.sparse_value(maker, name)
            elif missing := [x for x in reads_of(maker) if x not in values]:
                require(name not in entered, f"{name!r} depends on itself")
                entered.add(name)
                stack += missing[::-1]
            else:
                for output, result in zip(maker.output, self._results(maker, values), strict=False):
                    values.setdefault(output, result)
        return [values[name] for name in wanted]

    def _results(self, node: onnx.NodeProto, values: Mapping[str, Value]) -> Sequence[Value]:
        name = node.name or next(filter(None, node.output))
        try:
            if node.op_type == "Constant" and not standard_as_empty(node.domain):
                require(len(node.output) == 1, "it must have just one output")
                return [self._constant(node, name)]
            operands = [values[x] if x else None for x in node.input]
            captures = captures_of(node)
            op = self._op(node, captures)
            while operands and operands[-1] is None:
                operands.pop()
            if captures:  # They follow all the op's own operands, the absent ones too.
                operands += [None] * (len(op.operand_names) - len(operands))
            require(op._optional or None not in operands, "an operand that it needs is left out")
            return Node(op, [*operands, *(values[x] for x in captures)], name).results
        except (CanonError, UnicodeDecodeError) as error:
            raise CanonError(f"node {name!r} ({node.op_type}): {error}") from None

    def _constant(self, node: onnx.NodeProto, name: str) -> Value:
        require(len(node.attribute) == 1, "it must have just one value")
        (attribute,) = node.attribute
        if attribute.name == "value":
            return self.tensors.value(attribute.t, name)
        if attribute.name == "sparse_value":
            return self.tensors.sparse_value(attribute.sparse_tensor, name)
        if attribute.name in ("value_string", "value_strings"):
            one = attribute.name == "value_string"
            strings = [attribute.s] if one else attribute.strings
            tensor = onnx.TensorProto(data_type=onnx.TensorProto.STRING, string_data=strings)
            tensor.dims.extend([] if one else [len(strings)])
            return self.tensors.value(tensor, name)
        if attribute.name not in _LISTED_CONSTANTS:
            raise unknown_name("attribute", attribute.name, ["value", *_LISTED_CONSTANTS])
        array = np.array(plain_value(attribute), _LISTED_CONSTANTS[attribute.name])
        return Node(Const(value=array), name=name).results[0]

    def _op(self, node: onnx.NodeProto, captures: Sequence[str]) -> Op:
        domain, subgraphs = standard_as_empty(node.domain), dict(subgraphs_of(node))
        require(domain in self._opsets, f"the model does not import its domain, {domain!r}")
        if not subgraphs and (kind := own_class(domain, node.op_type)):
            return self._own(kind, node)
        is_standard = not domain and node.op_type in standard_ops()
        outputs = list(node.output)
        while not outputs[-1]:
            outputs.pop()
        fields: dict[str, Any] = {
            "results": len(outputs),
            "omitted": [k for k, name in enumerate(outputs) if not name],
        }
        if is_standard and not subgraphs:
            encoded = [attribute.SerializeToString() for attribute in node.attribute]
            key = (node.op_type, *map(bool, outputs), *encoded)
            if op := self._ops.get(key) or self._standard(node, fields, {}):
                return self._ops.setdefault(key, op)
        # By name, which is the order of a class's fields too.
        regions = {name: self._region(subgraphs[name], captures) for name in sorted(subgraphs)}
        fields["hints"] = [self.hint(name) for name in outputs]
        fields["captures"] = len(captures)
        fields["ports"] = [_ports(subgraphs[name]) for name in regions]
        if is_standard and regions and (op := self._standard(node, fields, regions)):
            return op
        return Foreign(
            domain=domain,
            kind=node.op_type,
            version=self._opsets[domain],
            encoded=[self._whole(a) for a in node.attribute if a.name not in regions],
            subgraphs=regions.values(),
            subgraph_names=regions.keys(),
            **fields,
        )

    def _own(self, kind: type[Op], node: onnx.NodeProto) -> Op:
        values = {
            a.name: Tensor(self.tensors.array(a.t)) if a.type == a.TENSOR else plain_value(a)
            for a in node.attribute
        }
        op = decoded(kind, node, values)
        require(len(node.output) <= op.result_count, f"{op.name} has {op.result_count} results")
        return op

    def _standard(
        self, node: onnx.NodeProto, fields: Mapping[str, Any], regions: Mapping[str, Graph]
    ) -> Op | None:
        """The op of the standard's class for `node`, unless that cannot hold it."""
        kind = op_class(node.op_type)
        versions = [version for version in kind._versions if version <= self._opsets[""]]
        if not versions or ("results" not in kind._fields and fields["results"] != 1):
            return None
        declared = kind._versions[versions[-1]].attributes
        attributes = {name: value for name, value in fields.items() if name in kind._fields}
        for attribute in node.attribute:
            name = attribute.name
            if name not in declared or name not in kind._fields:
                return None
            if attribute.type != attribute_type(declared[name]):
                return None
            try:
                if attribute.type == attribute.TENSOR:
                    attributes[name] = self.tensors.array(attribute.t)
                else:
                    attributes[name] = regions[name] if name in regions else plain_value(attribute)
            except (CanonError, UnicodeDecodeError):  # A tensor of a carried type; bytes for text.
                return None
        for name in [name for name in declared if declared[name].required]:
            require(name in attributes, f"it needs the attribute {name!r}")
        return kind._at(versions[-1], attributes)

    def _whole(self, attribute: onnx.AttributeProto) -> bytes:
        """`attribute` encoded, with the bytes of its tensors in it."""
        require(not attribute.graphs, "canon does not read an attribute with a list of subgraphs")
        copy = onnx.AttributeProto()
        copy.CopyFrom(attribute)
        tensors, sparse = list(copy.tensors), list(copy.sparse_tensors)
        if copy.HasField("t"):
            tensors.append(copy.t)
        if copy.HasField("sparse_tensor"):
            sparse.append(copy.sparse_tensor)
        for tensor in tensors + [part for each in sparse for part in (each.values, each.indices)]:
            tensor.CopyFrom(self.tensors.whole(tensor))
        return bytes(copy.SerializeToString())

    def _region(self, graph: onnx.GraphProto, captures: Sequence[str]) -> Graph:
        """`graph` on pending inputs: its own, and then one for each of `captures`."""
        own = [value.name for value in graph.input]
        count = len(own) + len(captures)
        inputs = [Node(Input(facts=PENDING), name=str(k)).results[0] for k in range(count)]
        # A name of its own hides an outer one that another subgraph of the node reads.
        made = makers_in(graph)
        outer = {n: x for n, x in zip(captures, inputs[len(own) :], strict=True) if n not in made}
        given = outer | dict(zip(own, inputs, strict=False))
        outputs = self.values(graph, given, [value.name for value in graph.output])
        return Graph(inputs, {str(k): value for k, value in enumerate(outputs)})

    def hint(self, name: str) -> Facts:
        """The type and the rank that the file, or ONNX's inference, gives a value."""
        return to_facts(self.types[name], lambda size: None) if name in self.types else PENDING

    @cached_property
    def types(self) -> dict[str, onnx.TypeProto]:
        """What is declared or can be inferred of each value. Few models need it."""
        try:
            main = onnx.shape_inference.infer_shapes(self._model).graph
        except INFERENCE_ERRORS:
            main = self._model.graph
        types: dict[str, onnx.TypeProto] = {}
        graphs = [main]
        for graph in graphs:  # It grows meanwhile.
            graphs += [inner for node in graph.node for _, inner in subgraphs_of(node)]
            declared = {x.name: x.type for x in (*graph.value_info, *graph.output, *graph.input)}
            for name, kind in declared.items():
                # Two subgraphs may each have a value of one name. Then neither gets a hint.
                if types.setdefault(name, kind) != kind:
                    types[name] = onnx.TypeProto()
        return types


def _ports(graph: onnx.GraphProto) -> bytes:
    """The declarations of a subgraph's inputs and outputs, for writing it back."""
    return bytes(onnx.GraphProto(input=graph.input, output=graph.output).SerializeToString())
