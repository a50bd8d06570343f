"""The intermediate representation. Internal: `canon` exports the public part."""

from .draw import Draw
from .dtype import Array, DType
from .facts import PENDING, Facts, Unknown
from .graph import Graph, all_nodes
from .node import Node, Value, const, placeholder
from .op import OPS, Absent, CanonicalOp, Const, Input, Op, Opaque, Output
from .tensor import Tensor
from .verify import verify

__all__ = [
    "OPS",
    "PENDING",
    "Absent",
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
    "all_nodes",
    "const",
    "placeholder",
    "verify",
]
