"""A back end for an imagined NPU. docs/npu.md walks through it.

canon opt examples/encoder.onnx --load examples/npu --target npu --verify -o out.onnx
canon check examples/npu
"""

from typing import Literal

import canon

from . import packing, selection
from .ops import NpuOp
from .partition import split_off_npu

_PACKING = {"int8": packing.pack_int8, "float16": packing.pack_float16}


@canon.target
def npu(weights: Literal["float32", "float16", "int8"] = "float32", partition: bool = False):
    """Convolutions, linear layers and attention on the NPU, and the rest on the host."""
    steps = [canon.rules_of("select", selection)]
    if weights in _PACKING:
        steps.append(_PACKING[weights])
    if partition:
        steps.append(split_off_npu)
    pipeline = canon.standard_pipeline().enable("layers").add(*steps, after="layers").allow(NpuOp)
    return pipeline.require(NpuOp, "at most 32 bits", lambda n: n.results[0].dtype.itemsize <= 4)
