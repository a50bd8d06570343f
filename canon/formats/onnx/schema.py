"""The protobuf classes of the `onnx` package, without the rest of it.

`import onnx` also loads a checker, its C++ library and ml_dtypes, which can take longer than a
whole conversion. The generated module needs protobuf alone, so it is loaded by itself.
"""

from __future__ import annotations

from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as pb
else:
    _spec = PathFinder.find_spec("onnx.onnx_ml_pb2", find_spec("onnx").submodule_search_locations)
    pb = module_from_spec(_spec)
    _spec.loader.exec_module(pb)

__all__ = ["DATA_TYPES", "pb"]

_NAMES = {"FLOAT": "float32", "DOUBLE": "float64", "FLOAT16": "float16", "BOOL": "bool"} | {
    f"{kind}{bits}": f"{kind.lower()}{bits}" for kind in ("INT", "UINT") for bits in (8, 16, 32, 64)
}
DATA_TYPES: dict[object, int] = {
    np.dtype(dtype): pb.TensorProto.DataType.Value(name) for name, dtype in _NAMES.items()
}
