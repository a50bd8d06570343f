"""Reads an ONNX file into a graph of `canon.dialects.onnx`, and keeps the file's contract."""

from __future__ import annotations

from pathlib import Path

from ....errors import CanonError
from ....ir import Graph
from ...binding import Request
from ..contract import Contract
from .build import Builder
from .ends import Ends
from .parse import read_model
from .prepare import prepared
from .tensors import Tensors

# Older versions of the format had to list every weight among the inputs.
_FIRST_WITH_PLAIN_INITIALIZERS = 4


def read(path: Path, request: Request) -> Graph:
    model, data = read_model(path)
    try:
        request.require_no_signature()
        listed_weights = model.ir_version < _FIRST_WITH_PLAIN_INITIALIZERS
        model = prepared(model)
        builder = Builder(model, Tensors(data, path))
        ends = Ends(model.graph, builder, request, listed_weights)
        outputs = builder.values(model.graph, ends.given, ends.outputs)
        graph = Graph(ends.inputs(outputs), dict(zip(ends.outputs, outputs, strict=True)))
    except CanonError as error:
        raise CanonError(f"{path}: {error}") from None
    graph._defaults = {name: x for name, x in ends.defaults.items() if name in graph.inputs}
    graph._contract = Contract.of(model, *ends.declarations(graph))
    return graph
