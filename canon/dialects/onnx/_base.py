"""The base class of ONNX's ops."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np
import onnx

from ...errors import CanonError
from ...ir import PENDING, Array, Draw, Facts, Graph, Op, Tensor
from ._carried_shapes import refined
from ._contrib import runtime_facts
from ._single_node import inferred, run_alone
from ._types import to_facts

F = TypeVar("F", bound=Callable[..., Any])
_GENERATORS: dict[str, Callable[[Draw, int], Mapping[str, Any] | None]] = {}
_MEANINGS: dict[str, Callable[..., Any]] = {}
_OPEN_CORNERS: dict[str, Callable[..., bool]] = {}


class OnnxOp(Op, abstract=True):
    """A node of an ONNX file. Unless a rule lowers it, it is written back as it was.

    `version` is the opset in which its schema last changed. A class has the attributes of all its
    versions from opset 11 on, and one that `version` lacks or leaves unset is None or its default.
    So the axes of ReduceMean are an attribute up to version 13, and an operand from 18.

    Its results are pending until it is lowered or `carried`. Then ONNX's inference gives the facts.

    An op that may have several results says how many with `results`, and which of them the file
    leaves out with `omitted`. One with subgraphs has a region for each. The outer values that they
    read are its last `captures` operands, and the last inputs of every region.
    """

    dialect = "onnx"
    foldable = False  # The reference evaluator has faults, and none may get into a model.
    _portable = True
    _versions: ClassVar[Mapping[int, onnx.defs.OpSchema]] = {}

    version: int
    carried: bool = False

    if TYPE_CHECKING:  # The other fields come from a schema.

        def __getattr__(self, name: str) -> Any: ...

    @property
    def _schema(self) -> onnx.defs.OpSchema | None:
        return self._versions.get(self.version)

    @property
    def _place(self) -> tuple[str, str]:
        """Its domain, and its name there."""
        return "", type(self).__name__

    def _attribute_protos(self) -> list[onnx.AttributeProto]:
        """The attributes that its version has, but for defaults and subgraphs."""
        schema, protos = self._schema, []
        if schema is None:
            raise CanonError(f"{self.name} has the versions {list(self._versions)}")
        for name, declared in schema.attributes.items():
            value = getattr(self, name, None)
            if value is None or isinstance(value, Graph):
                continue
            if isinstance(value, Tensor):
                value = onnx.numpy_helper.from_array(value.array)
            proto = onnx.helper.make_attribute(name, value, attr_type=attribute_type(declared))
            if proto != declared.default_value:
                protos.append(proto)
        return protos

    def _subgraphs(self) -> list[str]:
        """The name of the attribute that each of its regions stands for."""
        return [name for name, value in self.attributes.items() if isinstance(value, Graph)]

    def declared(self) -> tuple[list[Facts], list[Facts]]:
        """What the file says of the inputs and of the outputs of its first region, names aside."""
        ports, region = onnx.GraphProto.FromString(b"".join(self.ports[:1])), self.regions[0]

        def facts(values: Sequence[onnx.ValueInfoProto], count: int) -> list[Facts]:
            given = [to_facts(x.type, lambda n: n if isinstance(n, int) else None) for x in values]
            return given + [PENDING] * (count - len(given))

        return facts(ports.input, len(region.inputs)), facts(ports.output, len(region.outputs))

    def _node(self, present: Sequence[bool]) -> onnx.NodeProto:
        """A node of this op alone, whose operands are `present` or absent."""
        inputs = [f"x{k}" if there else "" for k, there in enumerate(present)]
        least = self._schema.min_input if self._schema else 0  # A Loop's two may both be absent.
        while len(inputs) > least and not inputs[-1]:
            inputs.pop()
        omitted = getattr(self, "omitted", ())
        outputs = ["" if k in omitted else f"y{k}" for k in range(self.result_count)]
        domain, kind = self._place
        attributes = self._attribute_protos()
        return onnx.NodeProto(
            op_type=kind, domain=domain, input=inputs, output=outputs, attribute=attributes
        )

    def infer(self, *operands: Facts | None) -> tuple[Facts | None, ...]:
        if not self.carried:
            return (PENDING,) * self.result_count
        found = self._inferred(operands)
        # What the file declares may be stale. So a hint has no sizes, and never outranks inference.
        hints = getattr(self, "hints", ()) or found
        return tuple(
            None if k in getattr(self, "omitted", ()) else hint if facts is PENDING else facts
            for k, (facts, hint) in enumerate(zip(found, hints, strict=True))
        )

    def _inferred(self, operands: Sequence[Facts | None]) -> list[Facts]:
        if known := runtime_facts(self, operands):
            return (known + [PENDING] * self.result_count)[: self.result_count]
        if (schema := self._schema) is None or self.regions:
            return [PENDING] * self.result_count
        found = inferred(schema, self._node([x is not None for x in operands]), operands)
        return [refined(self, operands, facts) for facts in found]

    def evaluate(self, *operands: Any) -> Any:
        """The meaning that canon gives it, or else ONNX's reference evaluator or ONNX Runtime."""
        own = _MEANINGS.get(type(self).__name__)
        results = NotImplemented if own is None else own(self, *operands)
        if results is not NotImplemented:
            return results
        if self.regions:
            raise CanonError(f"canon does not know how {self._title} runs its subgraphs")
        return run_alone(self, operands)

    def undefined(self, *operands: Any) -> Array | None:
        is_open = _OPEN_CORNERS.get(type(self).__name__)
        return np.array(True) if is_open and is_open(self, *operands) else None

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        if cls.__name__ not in _GENERATORS:
            raise CanonError(f"{cls.name} has no generator")
        version = draw.choice(sorted(cls._versions, reverse=True))
        return cls._at(version, _GENERATORS[cls.__name__](draw, version) or {})

    @classmethod
    def _at(cls, version: int, attributes: Mapping[str, Any]) -> OnnxOp:
        """The op with `attributes`, and for the others the defaults of `version`."""
        declared = defaults_of(cls._versions[version])
        defaults = {name: value for name, value in declared.items() if name in cls._fields}
        return cls._make({**defaults, "version": version, **attributes})


def attribute_type(declared: Any) -> Any:
    """The AttributeProto.AttributeType of a schema's attribute."""
    return declared.type.value


def defaults_of(schema: onnx.defs.OpSchema) -> dict[str, Any]:
    declared = {name: attribute.default_value for name, attribute in schema.attributes.items()}
    return {name: plain_value(proto) if proto.type else None for name, proto in declared.items()}


def plain_value(attribute: onnx.AttributeProto) -> Any:
    """The value of an attribute that holds numbers or text."""
    value = onnx.helper.get_attribute_value(attribute)
    if attribute.type == attribute.STRINGS:
        return tuple(item.decode() for item in value)
    return value.decode() if isinstance(value, bytes) else value


def generates(*names: str) -> Callable[[F], F]:
    """Register `function(draw, version)`, which draws valid operands and gives the attributes.

    A float among them must be one that float32 holds, as in a file.
    """

    def register(function: F) -> F:
        _GENERATORS.update(dict.fromkeys(names, function))
        return function

    return register


def means(*names: str) -> Callable[[F], F]:
    """Register `function(op, *operands)` as the meaning, where the reference's is wrong or slow.

    It may give NotImplemented, to leave a case to the reference.
    """

    def register(function: F) -> F:
        _MEANINGS.update(dict.fromkeys(names, function))
        return function

    return register


def leaves_open(name: str) -> Callable[[F], F]:
    """Register `function(op, *operands)`, which is true in a corner that lowering need not keep.

    docs/onnx-input.md lists each of them.
    """

    def register(function: F) -> F:
        _OPEN_CORNERS[name] = function
        return function

    return register
