"""The ops of the front ends."""

from ..ir.op import LAZY_DIALECTS

LAZY_DIALECTS["onnx"] = f"{__name__}.onnx"
LAZY_DIALECTS["tf"] = f"{__name__}.tensorflow"
LAZY_DIALECTS["complex"] = LAZY_DIALECTS["table"] = f"{__name__}.tensorflow.applications"
