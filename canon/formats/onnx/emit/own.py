"""Writes users' ops and calls: by the op's own emitter, or as a node of its domain."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ....errors import CanonError, require
from ....ir import PENDING, Const, Facts, Graph, Input, Node, Op, Tensor, Unknown, Value, const
from ....ir.dtype import DTYPES, INT64
from ....ir.editor import upstream
from ....ir.facts import ABSENT
from ....ops._call import Call, InnerSizes
from ..own_ops import encoded, note_on, tensor_proto
from ..program import Block, Instruction, Wire
from .scope import Scope, unwritable

_LARGEST_INNER_CONSTANT = 1024
"""In bytes. A call passes larger ones as operands, so that they are initializers of the model."""


class _Verbatim(Op):
    """A node that an emitter asked for, until it is written."""

    domain: str
    kind: str
    version: int
    settings: tuple[tuple[str, bytes], ...]
    results: tuple[Facts, ...]
    _optional = range(1 << 31)

    @property
    def result_count(self) -> int:
        return len(self.results)

    def infer(self, *operands: Any) -> tuple[Facts, ...]:
        return self.results


_Verbatim.abstract = False  # Its name has kept it out of the list of ops.


def _constant(array: Any) -> Value:
    """An emitter's array, which may be of a type that canon only carries, such as int4."""
    if array.dtype in DTYPES:
        return const(array)
    from ....dialects.onnx import Stored  # It imports onnx, which takes a second.

    proto = tensor_proto(np.asarray(array))
    data = Tensor(np.frombuffer(proto.raw_data, np.uint8))
    proto.ClearField("raw_data")
    return Node(Stored(header=proto.SerializeToString(), data=data)).results[0]


@attrs.frozen
class _Builder:
    """The `canon.OnnxBuilder` that an emitter gets."""

    opset: int

    def node(
        self,
        kind: str,
        /,
        *operands: Any,
        domain: str = "",
        version: int = 1,
        results: int | Facts | Sequence[Facts] = 1,
        **attributes: Any,
    ) -> Any:
        if isinstance(results, int | Facts):
            results = [results] if isinstance(results, Facts) else [PENDING] * results
        settings = encoded(attributes).items()
        op = _Verbatim(
            domain=domain, kind=kind, version=version, settings=settings, results=results
        )
        for x in operands:
            typed = x is None or type(x) is Value or hasattr(x, "dtype")
            require(typed, f"an operand of {kind} must be a value, an array or None, not {x!r}")
        node = Node(op, [x if x is None or type(x) is Value else _constant(x) for x in operands])
        if not domain:
            from .validation import require_valid  # It imports onnx too.

            given = [x.facts for x in _given(node.operands)]
            require_valid(kind, given, dict(settings).values(), len(results), self.opset)
        for value, facts in zip(node.results, results, strict=True):
            value.facts = value._own(facts)  # They hold even where an operand is pending.
        return node.results[0] if len(node.results) == 1 else node.results


def own(s: Scope, node: Node) -> Sequence[Wire | Value]:
    op = node.op
    if isinstance(op, _Verbatim):
        return _append(s, node, op.domain, op.kind, op.version, dict(op.settings))
    if isinstance(op, Call):
        return _call(s, node, op)
    if (values := _built(node, "to_onnx", _Builder(s.opset), *_or_none(node.operands))) is not None:
        return _by_emitter(s, node, values)
    body = _decomposition(s, node)
    caveat = f"{op.name} has no decomposition, so only a runtime that knows it can run the file"
    results = _append(s, node, op.dialect, type(op).__name__, None, encoded(op.attributes))
    made = s.instructions[-1]
    made.function, made.note, made.caveat = body, note_on(op), "" if body else caveat
    return results


def _by_emitter(s: Scope, node: Node, values: Sequence[Value]) -> list[Wire]:
    _require_writable(node, "to_onnx", values, node.graph)
    wires = []
    for value, result in zip(values, node.results, strict=True):
        wires.append(Wire(result.dtype) if value.facts is ABSENT else s.wire(value))
        wires[-1].dtype = result.dtype
    return wires


def _append(
    s: Scope, node: Node, domain: str, kind: str, version: int | None, attributes: dict[str, Any]
) -> tuple[Wire, ...]:
    """Append `node` as it is. With no `version`, any that the model has for `domain` will do."""
    if domain:
        known = s.domains.setdefault(domain, version or s.imported.get(domain, 1))
        require(version in (None, known), f"{domain!r} is needed at opsets {known} and {version}")
    inputs = [None if x.facts is ABSENT else s.wire(x) for x in _given(node.operands)]
    results = tuple(Wire(result.facts.dtype, None, s.source) for result in node.results)
    omitted = tuple(y.index for y in node.results if y.facts is ABSENT)
    s.instructions.append(
        Instruction(f"{domain}::{kind}", tuple(inputs), attributes, results, omitted=omitted)
    )
    return results


def _call(s: Scope, node: Node, op: Call) -> Sequence[Wire]:
    body = _function(s, op.body)
    weights = [
        wire
        for wire in body.captures()
        if wire.tensor is not None and wire.tensor.array.nbytes > _LARGEST_INNER_CONSTANT
    ]
    body.rewire({wire: body.input(Facts(wire.dtype)) for wire in weights})
    domain, _, kind = op.function.rpartition(".")
    results = _append(s, node, domain or op.dialect, kind, None, {})
    made = s.instructions[-1]
    made.function, made.inputs = body, (*made.inputs, *weights)
    return results


def _decomposition(s: Scope, node: Node) -> Block | None:
    """The body of the function for `node`, which holds for operands of just these types."""
    given = _given(node.operands)
    key = (node.op, *[x.facts for x in given])
    if key in s.functions:
        return s.functions[key]
    sizes = InnerSizes(x.facts.shape for x in given)
    inputs = [Node(Input(facts=sizes.facts(x.facts)), name=str(k)) for k, x in enumerate(given)]
    ports = [each.results[0] for each in inputs]
    inner = [const(x.array) if x.facts._known else y for x, y in zip(given, ports, strict=True)]
    inner += node.operands[len(given) :]
    shared = True
    try:
        values = _built(node, "decompose", *_or_none(inner))
    except _NeedsFact:  # It may read the contents of a weight. Then that is a part of the body.
        pairs = zip(node.operands, inner, strict=True)
        inner = [Node(x.op).results[0] if type(x.op) is Const else y for x, y in pairs]
        values, shared = _built(node, "decompose", *_or_none(inner)), False
    if values is None:
        return None
    _require_writable(node, "decompose", values, None)
    # A function has no way to leave a result out, and the node does not take it.
    outputs = {str(k): const(0, INT64) if y.facts is ABSENT else y for k, y in enumerate(values)}
    body = _function(s, Graph(ports, outputs))
    if shared:
        s.functions[key] = body
    return body


def _function(s: Scope, graph: Graph) -> Scope:
    """A block that reads none of the wires around it, but for constants."""
    body = s.nested()
    body.parent = body.source = None
    # A function's inputs have no types in the file, so any will do for one that is absent.
    types = [Facts(INT64) if x.facts is ABSENT else x.facts for x in graph.inputs.values()]
    inputs = [body.input(facts) for facts in types]
    for wire, y in zip(body.inline(graph, inputs), graph.outputs.values(), strict=True):
        body.output(wire, y.facts)
    body.prune(set())
    return body


class _NeedsFact(CanonError):
    """A method of an op has read a fact that is not known."""


def _built(node: Node, method: str, *arguments: Any) -> list[Value] | None:
    """What that method of the node's op builds: a value for each result, or None."""
    place = f"{node.op.name}.{method} at {node}"
    try:
        made = getattr(type(node.op), method)(node.op, *arguments)
    except Unknown as unknown:
        raise _NeedsFact(f"{place} needs the {unknown.fact} of an operand") from None
    except CanonError as error:
        raise CanonError(f"{place}: {error}") from error
    except Exception as error:
        raise CanonError(f"{place} raised {type(error).__name__}: {error}") from error
    if made is None:
        return None
    values = list(made) if isinstance(made, tuple | list) else [made]
    count = len(node.results)
    require(len(values) == count, f"{place} gave {len(values)} values for {count} results")
    for k, result in enumerate(node.results):
        if result.facts is ABSENT:
            values[k] = result
        require(type(values[k]) is Value, f"{place} gave {values[k]!r}, which is no value")
        wrong = result.facts.contradicts(values[k].facts)
        require(not wrong, f"{place} gave {values[k].facts} for {result.facts}")
    return values


def _require_writable(
    node: Node, method: str, values: Sequence[Value], outside: Graph | None
) -> None:
    built = upstream([y.node for y in values if y.facts is not ABSENT], outside)
    operands = set(upstream([x.node for x in node.operands], outside)) if not node.graph else ()
    built = [each for each in built if type(each.op) is not _Verbatim and each not in operands]
    place = f"{node.op.name}.{method} at {node}"
    require(all(each.op is not node.op for each in built), f"{place} gave the op itself")
    if fault := unwritable(built):
        raise CanonError(f"what {place} gave cannot be written: {fault}")


def _given(operands: Sequence[Value]) -> list[Value]:
    """`operands` without the absent ones at the end."""
    given = list(operands)
    while given and given[-1].facts is ABSENT:
        given.pop()
    return given


def _or_none(operands: Sequence[Value]) -> list[Value | None]:
    return [None if x.facts is ABSENT else x for x in operands]
