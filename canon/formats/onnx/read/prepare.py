"""Brings a model to the form that the builder reads: opset 11 or later, and no local functions."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
import onnx.inliner
import onnx.version_converter

from ....dialects.onnx._schemas import OLDEST_OPSET
from ....dialects.onnx._single_node import INFERENCE_ERRORS
from ....errors import CanonError, require
from ..contract import opsets_of, standard_as_empty
from ..own_ops import own_class
from .scopes import nested_nodes, subgraphs_of

INLINED_NODES = 2**20
CALL_DEPTH = 100
_SCAN_WITHOUT_BATCHES, _FIRST_WITH_RESIZE = 9, 10
_TOOL_ERRORS = (RuntimeError, onnx.version_converter.ConvertError, *INFERENCE_ERRORS)


def prepared(model: onnx.ModelProto) -> onnx.ModelProto:
    require(model.opset_import, "it imports no opset: it is cut short, or older than ONNX 1.0")
    opset, newest = opsets_of(model).get("", OLDEST_OPSET), onnx.defs.onnx_opset_version()
    require(opset <= newest, f"it has opset {opset}, and onnx knows {newest}; upgrade that package")
    for k, function in reversed(list(enumerate(model.functions))):
        if own_class(function.domain, function.name):  # Its nodes are read as that op.
            del model.functions[k]
    if model.functions:
        _require_few_nodes_inlined(model)
        try:
            model = onnx.inliner.inline_local_functions(model, convert_version=True)
        except _TOOL_ERRORS as error:
            raise CanonError(f"its local functions cannot be inlined: {_cause(error)}") from None
    return _raised(model, opset) if opset < OLDEST_OPSET else model


def _raised(model: onnx.ModelProto, opset: int) -> onnx.ModelProto:
    fault = f"its opset cannot be raised from {opset} to {OLDEST_OPSET}"
    nodes = [node for node in nested_nodes(model.graph.node) if not standard_as_empty(node.domain)]
    if opset < _SCAN_WITHOUT_BATCHES and any(node.op_type == "Scan" for node in nodes):
        raise CanonError(f"{fault}: a Scan over batches has no later form; export the model again")
    try:
        model = onnx.version_converter.convert_version(model, OLDEST_OPSET)
    except _TOOL_ERRORS as error:
        raise CanonError(f"{fault}: {_cause(error)}") from None
    if opset == _FIRST_WITH_RESIZE:
        inner = [
            graph for node in nested_nodes(model.graph.node) for _, graph in subgraphs_of(node)
        ]
        for graph in [*reversed(inner), model.graph]:
            mended = [new for node in graph.node for new in _with_old_rounding(node)]
            del graph.node[:]
            graph.node.extend(mended)
    return model


def _with_old_rounding(node: onnx.NodeProto) -> list[onnx.NodeProto]:
    """At opset 10 runtimes take the nearest cell by rounding down, but up on an axis that shrinks.

    ONNX's converter always rounds down. So one Resize grows the axes, and a second shrinks them.
    """
    settings = {attribute.name: attribute.s for attribute in node.attribute}
    if node.op_type != "Resize" or node.domain or settings.get("mode", b"nearest") != b"nearest":
        return [node]
    make, (x, region, scales, *_), (y,) = onnx.helper.make_node, node.input, node.output
    one, up, down, grown = (f"{y}/raised/{part}" for part in ("one", "up", "down", "grown"))
    grid: dict[str, Any] = {"coordinate_transformation_mode": "asymmetric"}
    return [
        make("Constant", [], [one], value=onnx.numpy_helper.from_array(np.array(1, np.float32))),
        make("Max", [scales, one], [up]),
        make("Min", [scales, one], [down]),
        make("Resize", [x, region, up], [grown], node.name, nearest_mode="floor", **grid),
        make("Resize", [grown, region, down], [y], node.name, nearest_mode="ceil", **grid),
    ]


def _require_few_nodes_inlined(model: onnx.ModelProto) -> None:
    """A few functions that each call the next twice make more nodes than any memory holds."""
    bodies = {(f.domain, f.name, f.overload): f.node for f in model.functions}
    counts: dict[tuple[str, str, str], int] = {}

    def count(nodes: Iterable[onnx.NodeProto], depth: int) -> int:
        require(depth <= CALL_DEPTH, f"its functions recurse, or nest deeper than {CALL_DEPTH}")
        total = 0
        for node in nested_nodes(nodes):
            key = (node.domain, node.op_type, node.overload)
            if key in bodies and key not in counts:
                counts[key] = count(bodies[key], depth + 1)
            total += counts.get(key, 1)
        require(total <= INLINED_NODES, f"its functions make more than {INLINED_NODES:,} nodes")
        return total

    count(model.graph.node, 0)


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[-300:]
