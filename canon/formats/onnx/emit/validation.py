"""Holds a node that a user's emitter asks for to its schema. Importing this imports onnx."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import onnx

from ....errors import CanonError, require
from ....ir import Facts
from ....ir.facts import ABSENT


def require_valid(
    kind: str, operands: Sequence[Facts], attributes: Iterable[bytes], results: int, opset: int
) -> None:
    """Raise a CanonError unless the standard domain has such a node at `opset`."""
    require(onnx.defs.has(kind, opset), f"ONNX has no op {kind} at opset {opset}")
    node = onnx.NodeProto(
        op_type=kind,
        input=["" if x is ABSENT else f"x{k}" for k, x in enumerate(operands)],
        output=[f"y{k}" for k in range(results)],
        attribute=[onnx.AttributeProto.FromString(each) for each in attributes],
    )
    context = onnx.checker.C.CheckerContext()
    context.ir_version, context.opset_imports = onnx.IR_VERSION, {"": opset}
    fault = f"ONNX rejects this {kind} at opset {opset}"
    try:
        onnx.checker.check_node(node, context)
    except onnx.checker.ValidationError as error:
        raise CanonError(f"{fault}: {str(error).splitlines()[0]}") from None
    formals = onnx.defs.get_schema(kind, opset).inputs
    bound: dict[str, object] = {}
    for position, x in enumerate(operands):
        formal = formals[min(position, len(formals) - 1)]  # The last may be variadic.
        if x is ABSENT or x.dtype is None or (name := _tensor_type(x.dtype.name)) is None:
            continue
        require(name in formal.types, f"{fault}: its input {formal.name} cannot be {x.dtype}")
        if formal.is_homogeneous:
            first = bound.setdefault(formal.type_str, x.dtype)
            require(first == x.dtype, f"{fault}: {first} and {x.dtype} must be one type")


def _tensor_type(name: str) -> str | None:
    """A dtype as a schema spells it, or None for a sequence or the like."""
    name = {"float32": "float", "float64": "double"}.get(name, name)
    return f"tensor({name})" if name.upper() in onnx.TensorProto.DataType.keys() else None  # noqa: SIM118
