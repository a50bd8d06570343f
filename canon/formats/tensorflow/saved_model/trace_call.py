"""Builds for a trace what TensorFlow saves for a signature: a graph that calls it, and its keys."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

from ....errors import CanonError, require
from ..library import Library
from ..schema import MESSAGES, TYPE_NUMBERS, AttrValue
from ..source import Function, NodeDef
from .objects import damaged
from .traces import Trace


class Call:
    """`graph` calls the trace, and `signature` is its SignatureDef.

    `variables` has the object that each variable of `graph` stands for.
    """

    def __init__(self, trace: Trace, main: Function, library: Library) -> None:
        self._objects, self._main = trace.objects, main
        self._repeats: Counter[str] = Counter()
        self.graph = Function("", {})
        self.signature = MESSAGES["SignatureDef"]()
        self.variables: dict[str, int] = {}

        inputs, outputs = trace.inputs, trace.outputs
        captures, callee = trace.objects.captures(trace.function), library[trace.function]
        require(callee.results, f"the function {trace.name!r} returns no tensor")
        counts = len(inputs) + len(captures), len(outputs)
        if counts != (len(callee.arguments), len(callee.results)):
            raise CanonError(
                f"the arguments or results of {trace} are not all plain tensors, or its record is "
                "damaged; save a function that takes and returns the parts of a sparse or ragged "
                "tensor, and that captures its variables"
            )
        operands = []
        for name, spec in inputs:
            name = self._add(name, "Placeholder", **_declaring(spec))
            self.signature.inputs[name].name = f"{name}:0"
            operands.append(name)
        captured = {object_id: self._capture(object_id) for object_id in dict.fromkeys(captures)}
        operands += [captured[object_id] for object_id in captures]
        call = self._call(trace.name, trace.function, operands, [spec.dtype for _, spec in outputs])
        for k, (name, _) in enumerate(outputs):
            self.signature.outputs[self._unused(name, self.signature.outputs)].name = f"{call}:{k}"

    def _capture(self, object_id: int) -> str:
        """Add a node for an object that the trace captures, and return its name."""
        saved = self._objects[object_id]
        match self._objects.kind(object_id):
            case "variable":
                name = saved.variable.name or "Variable"
                name = self._add(name, "VarHandleOp", **_declaring(saved.variable))
                self.variables[name] = object_id
                return name
            case "constant":
                node = self._main.nodes.get(saved.constant.operation)
                if node is None or node.op != "Const":
                    raise damaged(f"the constant {saved.constant.operation!r} is missing")
                return self._add(node.name, node.op, **node.attr)
            case "asset":  # The path of a file.
                return self._add("asset", "Placeholder", dtype=_type("string"))
            case "resource":  # Such as a lookup table. The op that makes it says what it is.
                for child in saved.children:
                    if child.local_name == "_create_resource":
                        for function in self._objects.traces(child.node_id):
                            return self._call("resource", function, [], [TYPE_NUMBERS["resource"]])
        raise damaged(f"a function captures object {object_id}, which holds no tensor")

    def _call(self, name: str, function: str, operands: Sequence[str], dtypes: list[int]) -> str:
        attr = {"f": AttrValue(func={"name": function}), "Tout": AttrValue(list={"type": dtypes})}
        name = self._add(name, "StatefulPartitionedCall", **attr)
        self.graph.nodes[name].inputs = [(operand, 0) for operand in operands]
        return name

    def _add(self, name: str, op: str, /, **attr: Any) -> str:
        name = self._unused(name, self.graph.nodes)
        self.graph.add(NodeDef(name, op, attr=attr))
        return name

    def _unused(self, name: str, taken: Container[str]) -> str:
        """`name`, or if that is taken, `name_1` or a later one."""
        free = name
        while free in taken:
            self._repeats[name] += 1
            free = f"{name}_{self._repeats[name]}"
        return free


def _type(name: str) -> Any:
    return AttrValue(type=TYPE_NUMBERS[name])


def _declaring(tensor: Any) -> dict[str, Any]:
    """The attributes that declare the dtype and the shape of a Spec or a SavedVariable."""
    return {"dtype": AttrValue(type=tensor.dtype), "shape": AttrValue(shape=tensor.shape)}
