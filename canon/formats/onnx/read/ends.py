"""The ends of a graph: its inputs and outputs, and where the user cuts or binds it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import onnx

from ....dialects.onnx._types import element_type, to_facts
from ....errors import CanonError, require, unknown_name
from ....ir import PENDING, Const, Facts, Graph, Input, Tensor, Value
from ....ir.dtype import Carried
from ....ir.editor import upstream
from ....symbolic import Dim, symbol
from ...binding import Request, Shape, bound_constant, bound_input
from .build import Builder
from .scopes import makers_in

# Exporters write these for any size that they do not know. They do not mean that two are equal.
_ANONYMOUS = ("?", "*", "None", "-1", "unk", "unknown", "dynamic")
Declarations = list[onnx.ValueInfoProto]


class Ends:
    """`given` has a value for each input, and for each tensor that the user binds or cuts at.

    An input that has an initializer keeps it among the `defaults`. With `listed_weights`, it is a
    plain weight.
    """

    def __init__(
        self, graph: onnx.GraphProto, builder: Builder, request: Request, listed_weights: bool
    ) -> None:
        self._graph, self._builder, self._request = graph, builder, request
        self._makers = makers_in(graph)
        self._declared: dict[str, onnx.ValueInfoProto] = {}
        self.defaults: dict[str, Tensor] = {}
        for value in graph.input:
            self._declare(value, listed_weights)

        wanted = [y.name for y in graph.output] if request.outputs is None else request.outputs
        self.outputs = [self._find(name) for name in wanted]
        require(self.outputs, "no output is named")
        require(len(set(self.outputs)) == len(self.outputs), "an output is named twice")
        self._shapes = {self._find(name): shape for name, shape in request.inputs.items()}
        self._renamed = self._sizes_given()
        self.given = {name: self._input(name) for name in (*self._declared, *self._shapes)}
        for spelling, array in request.constants.items():
            name = self._find(spelling)
            require(name not in self._shapes, f"{name!r} is given as an input and as a constant")
            dtype, shape = self._type(name)
            if isinstance(dtype, Carried):
                raise CanonError(f"{name!r} cannot be given: canon does not compute with {dtype}")
            self.given[name] = bound_constant(name, dtype, shape, array)

    def _declare(self, value: onnx.ValueInfoProto, listed_weights: bool) -> None:
        name, maker = value.name, self._makers.get(value.name)
        if name in self._declared or isinstance(maker, onnx.NodeProto):
            raise CanonError(f"two values are called {name!r}")
        if maker is None:
            self._declared[name] = value
        elif isinstance(maker, onnx.TensorProto) and not listed_weights:
            # No Tensor holds a default that is sparse or of a carried type. That is a weight.
            default = self._builder.tensors.value(maker, name).op
            if isinstance(default, Const):
                self._declared[name], self.defaults[name] = value, default.value

    def inputs(self, outputs: Sequence[Value]) -> list[Value]:
        """All the file's inputs, used or not. If the graph is cut, those that are still needed."""
        inputs = [x for x in self.given.values() if isinstance(x.op, Input)]
        if self._request.outputs is None and self._shapes.keys() <= self._declared.keys():
            return inputs
        needed = set(upstream([value.node for value in outputs]))
        return [x for x in inputs if x.node in needed]

    def declarations(self, graph: Graph) -> tuple[Declarations, Declarations]:
        """What the file declares of the inputs and the outputs of `graph`, as far as it holds."""
        inputs = [self._declared[name] for name in graph.inputs if name in self._declared]
        outputs = {y.name: y for y in self._graph.output if y.name in self.outputs}
        for name in self.outputs:
            if name not in outputs and name in self._builder.types:
                inner = onnx.ValueInfoProto(name=name, type=self._builder.types[name])
                outputs[name] = _without_sizes(inner)
        if not self._shapes and not self._request.constants:
            return inputs, list(outputs.values())
        carried = [x for x in inputs if not x.type.HasField("tensor_type")]
        return carried, list(map(_without_sizes, outputs.values()))

    def _find(self, name: str) -> str:
        """The value that `name` stands for: itself, or the first result of a node of that name."""
        if name in self._makers or name in self._declared:
            return name
        for node in self._graph.node:
            if node.name == name and any(node.output):
                return str(next(filter(None, node.output)))
        raise unknown_name("value", name, [*self._declared, *self._makers])

    def _type(self, name: str) -> tuple[Any, Shape]:
        """The dtype and the shape of an input. Of an inner value, no size is taken on trust."""
        maker = self._makers.get(name)
        if name in self._declared:
            facts = to_facts(self._declared[name].type, _declared_size)
        elif isinstance(maker, onnx.TensorProto):
            facts = Facts(element_type(maker.data_type), maker.dims)
        else:
            facts = self._builder.hint(name)
        require(facts is not PENDING, f"the type of {name!r} is not declared")
        if facts.shape is None:
            return facts.dtype, None
        return facts.dtype, [n if n is None or isinstance(n, int) else str(n) for n in facts.shape]

    def _sizes_given(self) -> dict[str, int | str]:
        """What the user makes of each named size. It holds for every input that has the name."""
        given: dict[str, int | str] = {}
        for name, shape in self._shapes.items():
            for old, new in zip(self._type(name)[1] or (), shape or (), strict=False):
                if isinstance(old, str) and new is not None and new != -1:
                    given.setdefault(old, new)
        return given

    def _input(self, name: str) -> Value:
        dtype, shape = self._type(name)
        own = self._shapes.get(name)
        if own is None and shape is not None:
            shape = [self._renamed.get(n, n) if isinstance(n, str) else n for n in shape]
        return bound_input(name, dtype, shape, own)


def _declared_size(size: int | str) -> Dim | None:
    return size if isinstance(size, int) else None if size in _ANONYMOUS else symbol(size)


def _without_sizes(declared: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
    value = onnx.ValueInfoProto()
    value.CopyFrom(declared)
    for dim in value.type.tensor_type.shape.dim:
        dim.Clear()
    return value
