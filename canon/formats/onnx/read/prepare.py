"""Brings a model to the form that the builder reads: opset 11 or later, and no local functions."""

from __future__ import annotations

import onnx
import onnx.inliner
import onnx.version_converter

from ....dialects.onnx._schemas import OLDEST_OPSET
from ....dialects.onnx._single_node import INFERENCE_ERRORS
from ....errors import CanonError, require
from ..contract import opsets_of

_TOOL_ERRORS = (RuntimeError, onnx.version_converter.ConvertError, *INFERENCE_ERRORS)


def prepared(model: onnx.ModelProto) -> onnx.ModelProto:
    require(model.opset_import, "it imports no opset: it is cut short, or older than ONNX 1.0")
    opset, newest = opsets_of(model).get("", OLDEST_OPSET), onnx.defs.onnx_opset_version()
    require(opset <= newest, f"it has opset {opset}, and onnx knows {newest}; upgrade that package")
    if model.functions:
        try:
            model = onnx.inliner.inline_local_functions(model, convert_version=True)
        except _TOOL_ERRORS as error:
            raise CanonError(f"its local functions cannot be inlined: {_cause(error)}") from None
    if opset < OLDEST_OPSET:
        try:
            model = onnx.version_converter.convert_version(model, OLDEST_OPSET)
        except _TOOL_ERRORS as error:
            fault = f"its opset cannot be raised from {opset} to {OLDEST_OPSET}"
            raise CanonError(f"{fault}: {_cause(error)}") from None
    return model


def _cause(error: Exception) -> str:
    return " ".join(str(error).split())[-300:]
