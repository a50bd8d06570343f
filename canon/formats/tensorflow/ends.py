"""The ends of a graph: its inputs and outputs, and where the user cuts or binds it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ...errors import CanonError, require, unknown_name
from ...ir import Value
from ..binding import Shape, bound_constant, bound_input
from .library import Library
from .schema import REAL_TYPES, type_name
from .signatures import operand_types, result_types
from .source import GIVEN, Function, NodeDef, Ref, parse_ref, ref_name
from .tensors import to_dtype, to_shape
from .variables import VARIABLES, source_of

_PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
# Up to this producer version, a Placeholder's empty shape means an unknown one.
_LAST_WITHOUT_SCALARS = 21


class Ends:
    """Resolves the user's names, which are a signature's keys or the names of tensors."""

    def __init__(self, graph: Function, library: Library, producer: int, signature: Any) -> None:
        self._graph, self._library, self._producer = graph, library, producer
        inputs, outputs = (signature.inputs, signature.outputs) if signature else ({}, {})
        # A sparse or ragged input has no name here, and its parts keep those of their nodes.
        self._inputs = {key: info for key, info in sorted(inputs.items()) if info.name}
        self._outputs = dict(outputs)

    def outputs(self, names: Sequence[str]) -> dict[str, Ref]:
        require(names, "no output is named")
        found: dict[str, Ref] = {}
        for given in names:
            name, ref = self._find(given, self._outputs, self._inputs)
            require(name not in found, f"output {name!r} is named twice")
            found[name] = ref
        return found

    def cut(
        self,
        inputs: Mapping[str, Shape],
        constants: Mapping[str, Any],
        variable: Callable[[NodeDef], Value],
    ) -> None:
        """Make a GIVEN node of every input, bound tensor and variable."""
        graph = self._graph
        infos = {self._find(key, self._inputs)[1]: (key, i) for key, i in self._inputs.items()}
        makers: dict[Ref, Callable[[], Value]] = {}
        for given, setting, make in [
            *[(name, shape, bound_input) for name, shape in inputs.items()],
            *[(name, value, bound_constant) for name, value in constants.items()],
        ]:
            name, ref = self._find(given, self._inputs, self._outputs)
            name, info = infos.get(ref, (name, None))
            require(ref not in makers, f"{name!r} is given twice among the inputs and constants")
            dtype = self._dtype(ref, info)
            if not dtype or dtype not in REAL_TYPES:
                fault = f"canon has no {dtype} tensors" if dtype else "its dtype is not declared"
                raise CanonError(f"{name!r} cannot be given: {fault}; cut at another tensor")
            makers[ref] = partial(make, name, to_dtype(dtype), self._shape(ref, info), setting)
            makers[ref]()  # A wrong setting is an error even where the outputs do not need it.
        leaves = [(n.name, 0) for n in graph.nodes.values() if n.op in _PLACEHOLDERS]
        for ref in [*infos, *leaves]:
            name, info = infos.get(ref, (ref[0], None))
            if ref not in makers and (dtype := self._dtype(ref, info)) and dtype in REAL_TYPES:
                makers[ref] = partial(
                    bound_input, name, to_dtype(dtype), self._shape(ref, info), None
                )
        for node in graph.nodes.values():
            if node.op in VARIABLES:
                makers.setdefault((node.name, 0), partial(variable, node))
        _replace(graph, makers)

    def _find(self, name: str, *tables: Mapping[str, Any]) -> tuple[str, Ref]:
        """The usual spelling of `name`, which has no ":0", and its tensor."""
        require(isinstance(name, str), f"{name!r} is not the name of a tensor")
        ref = parse_ref(name)
        spelling = ref_name(ref)
        for key, table in [(key, table) for table in tables for key in (name, spelling)]:
            if key in table:
                require(table[key].name, f"{key!r} is sparse or ragged; name its parts instead")
                spelling, ref = key, parse_ref(table[key].name)
                break
        nodes = self._graph.nodes
        if ref[0] not in nodes:  # It may lie within a call.
            callers = [call for call in nodes if ref[0].startswith(f"{call}/")]
            self._library.inline(self._graph, callers)
        if ref[0] not in nodes:
            raise unknown_name("tensor", ref[0], [*self._inputs, *self._outputs, *nodes])
        types = result_types(nodes[ref[0]])
        if types is not None and ref[1] >= len(types):
            raise CanonError(
                f"there is no tensor {name!r}: {nodes[ref[0]]} has {len(types)} results"
            )
        return spelling, ref

    def _dtype(self, ref: Ref, info: Any) -> str | None:
        """A tensor's type, as its node, the signature, what it copies or its users declare it."""
        node = self._graph.nodes[ref[0]]
        for maker, index in ((node, ref[1]), source_of(self._graph, ref)):
            if maker.op in VARIABLES and "dtype" in maker.attr:
                return type_name(maker.attr["dtype"].type)
            types = result_types(maker) or ()
            if index < len(types) and types[index] not in (None, "resource"):
                return types[index]
        if info and info.dtype:
            return type_name(info.dtype)
        require(node.op not in _PLACEHOLDERS, f"{node} has no dtype")
        for user in self._graph.nodes.values():
            if ref in user.inputs:
                for operand, name in zip(user.inputs, operand_types(user), strict=False):
                    if operand == ref and name:
                        return name
        return None

    def _shape(self, ref: Ref, info: Any) -> Shape:
        """A tensor's declared shape, with None for a size that is not."""
        node, shape = self._graph.nodes[ref[0]], None
        try:
            if node.op in (*_PLACEHOLDERS, "PlaceholderWithDefault") and "shape" in node.attr:
                shape = to_shape(node.attr["shape"].shape)
                if (
                    not shape
                    and node.op == "Placeholder"
                    and self._producer <= _LAST_WITHOUT_SCALARS
                ):
                    shape = None
            elif node.op in VARIABLES and "shape" in node.attr:
                shape = to_shape(node.attr["shape"].shape) or None
            if shape is None and info and info.HasField("tensor_shape"):
                shape = to_shape(info.tensor_shape) or None
        except CanonError as error:
            raise CanonError(f"{node}: {error}") from None
        return shape and [None if size < 0 else size for size in shape]


def _replace(graph: Function, makers: Mapping[Ref, Callable[[], Value]]) -> None:
    moved: dict[Ref, Ref] = {}
    for ref, make in makers.items():
        leaf = NodeDef(ref[0], GIVEN, attr={"value": make})
        if len(result_types(graph.nodes[ref[0]]) or ()) == 1:
            graph.nodes[leaf.name] = leaf
        else:  # The node stays for its other results.
            leaf.name = f"{ref[0]}:{ref[1]}"
            graph.add(leaf)
            moved[ref] = (leaf.name, 0)
    if moved:
        for node in graph.nodes.values():
            node.inputs = [moved.get(ref, ref) for ref in node.inputs]
        graph.results = [moved.get(ref, ref) for ref in graph.results]
