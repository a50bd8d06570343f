"""Asks ONNX's shape inference and reference evaluator, or ONNX Runtime, about one node."""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import onnx

from ...errors import CanonError
from ...ir import PENDING, Array, Facts
from ...ir.dtype import as_carried, from_carried
from ...symbolic import Dim
from ._types import to_facts, to_type

if TYPE_CHECKING:
    from ._base import OnnxOp

INFERENCE_ERRORS = (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError)
_RUNTIME_OPSET, _RUNTIME_IR_VERSION, _FATAL_ONLY = 21, 10, 4


def inferred(
    schema: onnx.defs.OpSchema, node: onnx.NodeProto, operands: Sequence[Facts | None]
) -> list[Facts]:
    """The facts of the results of `node`. They are pending where ONNX cannot tell their type."""
    names: dict[Dim, str] = {}
    types, values = {"": onnx.TypeProto()}, {}
    for name, facts in zip(node.input, operands, strict=False):
        if facts is not None:
            types[name] = to_type(facts, lambda size: names.setdefault(size, f"s{len(names)}"))
            if facts._known:
                values[name] = onnx.numpy_helper.from_array(facts.items.astype(facts.dtype))
    opsets = [onnx.helper.make_opsetid(schema.domain, schema.since_version)]
    try:
        found = onnx.shape_inference.infer_node_outputs(schema, node, types, values, None, opsets)
    except INFERENCE_ERRORS:
        found = {}  # A runtime may accept what the checker does not. It is not canon's to refuse.
    sizes: dict[int | str, Dim] = {name: size for size, name in names.items()}

    def size(declared: int | str) -> Dim | None:
        return declared if isinstance(declared, int) else sizes.get(declared)

    return [to_facts(found[name], size) if name in found else PENDING for name in node.output]


def run_alone(op: OnnxOp, operands: Sequence[Array | None]) -> list[Array | None]:
    feeds = {f"x{k}": from_carried(x) for k, x in enumerate(operands) if x is not None}
    types = tuple(x if x is None else (x.dtype, x.ndim) for x in operands)
    try:
        with warnings.catch_warnings(action="ignore"):
            evaluator, outputs = _evaluator(op, types)
            results = iter(evaluator.run(None, feeds))
    except CanonError:
        raise
    except Exception as error:  # They refuse invalid operands with errors of any kind.
        cause = error.__cause__ or error
        raise CanonError(f"{type(cause).__name__}: {' '.join(str(cause).split()):.300}") from error
    return [as_carried(next(results)) if name else None for name in outputs]


@lru_cache(1024)
def _evaluator(op: OnnxOp, types: tuple[Any, ...]) -> tuple[Any, list[str]]:
    node, helper = op._node([known is not None for known in types]), onnx.helper
    # An op that is defined by a function needs the types of its operands.
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(t[0]), [None] * t[1])
        for name, t in zip(node.input, types, strict=False)
        if name
    ]
    outputs = [onnx.ValueInfoProto(name=name) for name in node.output if name]
    graph = helper.make_graph([node], "op", inputs, outputs)
    opsets = {"": onnx.defs.onnx_opset_version(), node.domain: op.version}
    if op._schema is None:
        return _session(op, graph), list(node.output)
    from onnx.reference import ReferenceEvaluator  # It imports a module for each op.

    return ReferenceEvaluator(graph, opsets=opsets), list(node.output)


def _session(op: OnnxOp, graph: onnx.GraphProto) -> Any:
    """Of an op outside the standard, only a runtime can tell what it computes."""
    unknown = f"canon does not know what {op._title} computes"
    try:
        runtime = importlib.import_module("onnxruntime")
    except ImportError:
        raise CanonError(f"{unknown}, and onnxruntime, which may, is not installed") from None
    opsets = {"": _RUNTIME_OPSET, graph.node[0].domain: op.version}
    imports = [onnx.helper.make_opsetid(*entry) for entry in opsets.items()]
    model = onnx.helper.make_model(graph, opset_imports=imports, ir_version=_RUNTIME_IR_VERSION)
    options = runtime.SessionOptions()
    options.log_severity_level = _FATAL_ONLY
    try:
        return runtime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
    except Exception as error:  # The runtime's errors have no common base but this.
        raise CanonError(f"{unknown}, nor does ONNX Runtime: {error}") from None
