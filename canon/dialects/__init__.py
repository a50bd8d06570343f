"""The ops of the front ends."""

from ..ir.op import LAZY_DIALECTS

LAZY_DIALECTS["onnx"] = f"{__name__}.onnx"
