"""Turns a file into a ModelProto, or says what the file is instead."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from ....errors import CanonError
from ....files import contents
from ...other_files import refuse_other_files
from ...wire import Payloads, without_payloads
from .scopes import nested_nodes, subgraphs_of
from .tensors import IN_THE_MODEL


def _span(field: int, offset: int, length: int) -> bytes:
    """A tensor that stays in the file is marked as external data, which ONNX's tools keep."""
    place = {"location": IN_THE_MODEL, "offset": str(offset), "length": str(length)}
    entries = [onnx.StringStringEntryProto(key=key, value=value) for key, value in place.items()]
    tensor = onnx.TensorProto(data_location=onnx.TensorProto.EXTERNAL, external_data=entries)
    return bytes(tensor.SerializeToString())


_PAYLOADS = Payloads(onnx.TensorProto.DESCRIPTOR, ("raw_data", "float_data", "double_data"), _span)


def read_model(path: Path) -> tuple[onnx.ModelProto, memoryview]:
    """The model in `path` without its large tensors, and the bytes that hold those."""
    data = contents(path)
    if not data:
        raise CanonError(f"{path} is empty")
    refuse_other_files(path, data)
    model = onnx.ModelProto()
    try:
        model.ParseFromString(bytes(without_payloads(data, model.DESCRIPTOR, _PAYLOADS)))
    except DecodeError:
        raise CanonError(f"{path} is cut short, damaged or not an ONNX model") from None
    if not model.graph.output:
        raise CanonError(f"{path} has no graph with outputs: it is cut short, or no ONNX model")
    if not all(type(name) is str for name in _names(model)):
        raise CanonError(f"{path} is damaged: a name in it is not UTF-8 text")
    return model, data


def _names(model: onnx.ModelProto) -> Iterator[str | bytes]:
    """The names that canon reads. protobuf gives bytes for one that is not text."""
    yield from (entry.domain for entry in model.opset_import)
    graphs = [model.graph]
    for nodes in (model.graph.node, *(function.node for function in model.functions)):
        for node in nested_nodes(nodes):
            yield from (node.name, node.op_type, node.domain, *node.input, *node.output)
            yield from (attribute.name for attribute in node.attribute)
            graphs += [graph for _, graph in subgraphs_of(node)]
    for graph in graphs:
        yield graph.name
        for tensor in (*graph.initializer, *(sparse.values for sparse in graph.sparse_initializer)):
            yield from (tensor.name, *(entry.value for entry in tensor.external_data))
        for value in (*graph.input, *graph.output):
            yield from (value.name, *(dim.dim_param for dim in value.type.tensor_type.shape.dim))
