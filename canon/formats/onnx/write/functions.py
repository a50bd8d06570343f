"""The local functions of a model.

A body is made for one op and one set of operand types, so an op may need several. They are
numbered, and a node of the main graph names its own by an overload. ONNX Runtime drops the overload
of a node as it inlines the function that holds it, and would then run the first body in silence. So
within a function or a subgraph the number is a part of the name: `Linear__2`.
"""

from __future__ import annotations

from collections.abc import Callable

from ..own_ops import VARIANT
from ..program import Block
from ..schema import pb

_FIRST_WITH_FUNCTIONS, _FIRST_WITH_OVERLOADS = 8, 10


class Functions:
    def __init__(self) -> None:
        self._encoded: dict[Block, bytes] = {}
        self._numbers: dict[tuple[str, str], dict[bytes, int]] = {}
        self._defined: dict[tuple[str, str, str], bytes] = {}
        """By domain, name and overload. Each comes after those that it calls."""

    def call(
        self,
        node: pb.NodeProto,
        body: Block,
        encode: Callable[[pb.NodeProto, Block], pb.FunctionProto],
        *,
        outermost: bool,
    ) -> None:
        """Make `node` a call of `body`. Equal bodies are one function."""
        if body not in self._encoded:
            self._encoded[body] = encode(node, body).SerializeToString()
        numbers = self._numbers.setdefault((node.domain, node.op_type), {})
        number = numbers.setdefault(self._encoded[body], len(numbers))
        if number and outermost:
            node.overload = str(number)
        elif number:
            node.op_type += f"{VARIANT}{number}"
        self._defined[node.domain, node.op_type, node.overload] = self._encoded[body]

    def add_to(self, model: pb.ModelProto) -> None:
        for (_, name, overload), encoded in self._defined.items():
            function = model.functions.add()
            function.ParseFromString(encoded)
            function.name = name
            function.opset_import.extend(model.opset_import)
            if overload:
                function.overload = overload
            since = _FIRST_WITH_OVERLOADS if overload else _FIRST_WITH_FUNCTIONS
            model.ir_version = max(model.ir_version, since)
