"""The protobuf classes of the `onnx` package, without the rest of it.

`import onnx` also loads a checker, its C++ library and ml_dtypes, which can take longer than a
whole conversion. The generated module needs protobuf alone, so it is loaded by itself.
"""

from __future__ import annotations

from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from onnx import onnx_ml_pb2 as pb
else:
    _spec = PathFinder.find_spec("onnx.onnx_ml_pb2", find_spec("onnx").submodule_search_locations)
    pb = module_from_spec(_spec)
    _spec.loader.exec_module(pb)

__all__ = ["data_type", "pb"]

_RENAMED = {"float32": "FLOAT", "float64": "DOUBLE"}


@cache
def data_type(dtype: Any) -> int:
    """The TensorProto.DataType of a dtype, or of a carried type that is a tensor's."""
    return int(pb.TensorProto.DataType.Value(_RENAMED.get(dtype.name, dtype.name.upper())))
