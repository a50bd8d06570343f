"""The intermediate representation. Internal: `canon` exports the public part."""

from .draw import Draw
from .dtype import Array, DType
from .facts import PENDING, Facts, Unknown
from .graph import Graph
from .node import Node, Value, const, placeholder
from .op import OPS, CanonicalOp, Const, Input, Op, Opaque, Output
from .tensor import Tensor
from .verify import verify

__all__ = [
    "OPS",
    "PENDING",
    "Array",
    "CanonicalOp",
    "Const",
    "DType",
    "Draw",
    "Facts",
    "Graph",
    "Input",
    "Node",
    "Op",
    "Opaque",
    "Output",
    "Tensor",
    "Unknown",
    "Value",
    "const",
    "placeholder",
    "verify",
]
