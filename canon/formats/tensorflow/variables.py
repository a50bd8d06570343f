"""Variables: a read is a read of a constant, and a write is refused."""

from __future__ import annotations

import re

from .source import NodeDef

VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_WRITE = re.compile(
    r"Assign.*|(Resource)?(Sparse)?Apply[A-Z].*|(Resource)?(CountUpTo|StridedSliceAssign)"
    r"|(Resource)?Scatter(Nd)?(Add|Sub|Mul|Div|Min|Max|Update)|DestroyResourceOp"
    r"|Rng(ReadAnd)?Skip|Stateful(Uniform|StandardNormal|TruncatedNormal|RandomBinomial).*"
)


def is_write(node: NodeDef) -> bool:
    return _WRITE.fullmatch(node.op) is not None
