"""Builds canon's nodes from the records, as far as data edges lead from the results."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...errors import CanonError, require
from ...ir import PENDING, Graph, Input, Node, Op, Opaque, Value, const
from . import limits
from .advice import advice
from .attributes import make_op, spell
from .frames import structure
from .library import Library
from .schema import COMPLEX_PARTS, REAL_TYPES
from .signatures import Types, result_types
from .source import FORWARD, GIVEN, Function, NodeDef, Ref
from .tables import FINDS, TABLES, Tables
from .tensors import Tensors, Unsupported, to_dtype
from .variables import is_write

# A handle stands for its variable's value, so these are ordinary ops.
_READS = {"ResourceGather": "GatherV2", "ResourceGatherNd": "GatherNd", "VariableShape": "Shape"}
_FORWARDS = (FORWARD, "ReadVariableOp")
_SUPPORTED = frozenset([*REAL_TYPES, "resource", "variant", None])
# A table with its keys and values as operands. A lookup takes those, and leaves this unused.
_TABLE = Opaque(kind="tf.HashTableV2", reason=advice("HashTableV2"))

# An op's name, the id of its attributes, and its operands' types; and those attributes (to keep
# their id their own), the op, and its results' types.
_Key = tuple[str, int, Types]
_Made = tuple[object, Op, Types]


class _InFunction(CanonError):
    """An error that names its innermost function, which is place enough."""


class Builder:
    def __init__(self, library: Library, tensors: Tensors, tables: Tables) -> None:
        self._library, self._tensors, self._tables = library, tensors, tables
        self._known: dict[_Key, _Made] = {}
        self._depth = 0
        self._extra_results = 0

    def values(
        self, function: Function, refs: Sequence[Ref], built: dict[str, Sequence[Value]]
    ) -> list[Value]:
        """Scratch values for `refs`. `built` has the results of each node, and grows."""
        refs = [_origin(function, ref) for ref in refs]
        order, counts = _schedule(function, refs, built)
        results: tuple[Value, ...]
        types: dict[Value, str | None] = {}
        for node, inputs in order:
            try:
                operands = [built[name][index] for name, index in inputs]
            except IndexError:
                operands = [_result(function, built, ref, f"{node} reads") for ref in inputs]
            if node.op == GIVEN:
                results = built[node.name] = (_given(node),)
                types[results[0]] = None if results[0].pending else results[0].dtype.name
                continue
            key = (node.op, id(node.attr), tuple(map(types.get, operands)))
            _, op, declared = self._known.get(key) or self._make(node, key, counts)
            if node.op == "ResourceGather" and not isinstance(op, Opaque):
                operands.append(const(op.attributes.get("batch_dims", 0), np.int32))
            if op.result_count != 1:
                self._count_results(node, op.result_count)
            parts = self._in_parts(node, operands, key[2], declared) if type(op) is Opaque else None
            results = built[node.name] = parts or Node(op, operands, node.name).results
            types.update(zip(results, declared, strict=False))
        return [_result(function, built, ref, "an output is") for ref in refs]

    def _in_parts(
        self, node: NodeDef, operands: list[Value], types: Types, declared: Types
    ) -> tuple[Value, ...] | None:
        """The results of a node on values that are no tensors to canon, but are made of some."""
        if node.op in TABLES and (contents := self._tables.contents(node)):
            loader = Builder(self._library, self._tensors, Tables(self._tables.graph, list))
            keys, values = loader.values(self._tables.graph, contents, {})
            return Node(_TABLE, [keys, values], node.name).results
        if node.op in FINDS and "string" not in types[1:]:
            table, *others = operands
            while table.node.kind == "tf.Identity":
                (table,) = table.operands
            if table.op is _TABLE:
                from ...dialects.tensorflow.applications.tables import Find  # Few models need it.

                return Node(Find(), [*table.operands, *others], node.name).results
        if COMPLEX_PARTS.keys().isdisjoint(types + declared):
            return None
        from .complex_numbers import split  # It imports the ops that few models need.

        try:
            return split(node, operands, types, self._tensors)
        except Unsupported:
            return None
        except CanonError as error:
            raise CanonError(f"{node}: {error}") from None

    def _make(self, node: NodeDef, key: _Key, counts: dict[str, int]) -> _Made:
        declared = result_types(node, key[2]) or ()
        try:
            op = self._op(node, key[2] + declared)
        except Unsupported as reason:
            count = len(declared) or counts.get(node.name, 1)
            kind, details = f"tf.{node.op}", spell(node.attr)
            op = Opaque(kind=kind, results=count, reason=str(reason), details=details)
            return None, op, declared
        except _InFunction:
            raise
        except CanonError as error:
            raise CanonError(f"{node}: {error}") from None
        if not op.regions:  # A nested graph is rewritten in place, so each has one owner.
            self._known[key] = node.attr, op, declared
        return node.attr, op, declared

    def _op(self, node: NodeDef, types: Types) -> Op:
        if not _SUPPORTED.issuperset(types) and not self._library.used_by(node):
            to_dtype(next(name for name in types if name and name not in _SUPPORTED))
        if is_write(node.op):  # It is in a branch that is never taken, or it was refused before.
            raise Unsupported("it writes to a variable")
        if (
            node.op == "ResourceGather"
            and "batch_dims" in node.attr
            and node.attr["batch_dims"].i < 0
        ):
            raise Unsupported("its batch_dims is negative")
        if "bfloat16" in types and "Truncate" in node.attr and node.attr["Truncate"].b:
            raise Unsupported("it truncates bfloat16; cast without Truncate")
        if "bfloat16" in types and node.op.startswith("Random"):
            raise Unsupported("it draws bfloat16; draw float32, and cast that")
        return make_op(_READS.get(node.op, node.op), node.attr, self._tensors, self._region)

    def result_count(self, node: NodeDef) -> int:
        """How many results the class of a custom op gives it."""
        try:
            return min(self._op(node, ()).result_count, limits.RESULTS)
        except CanonError:  # Building the node will say what is wrong with it.
            return 1

    def _count_results(self, node: NodeDef, count: int) -> None:
        self._extra_results += count
        if not 0 <= count <= limits.RESULTS or self._extra_results > limits.NODES:
            raise CanonError(
                f"{node} has {count} results; the limit is {limits.RESULTS:,} for a node "
                f"and {limits.NODES:,} in all"
            )

    def _region(self, name: str) -> Graph:
        """A function as a graph of its own, with its arguments and results named by position."""
        limit = limits.REGION_DEPTH
        require(self._depth < limit, f"If and While nest deeper than the limit of {limit}")
        function = self._library.flat(name)
        structure(function, self._library)
        inputs = [
            Node(Input(facts=PENDING), name=str(k)).results for k in range(len(function.arguments))
        ]
        self._depth += 1
        try:
            built = dict[str, Sequence[Value]](zip(function.arguments, inputs, strict=True))
            results = self.values(function, function.results, built)
        except _InFunction:
            raise
        except CanonError as error:
            raise _InFunction(f"function {name!r}: {error}") from None
        finally:
            self._depth -= 1
        return Graph([value for (value,) in inputs], {str(k): v for k, v in enumerate(results)})


def _given(node: NodeDef) -> Value:
    try:
        value: Value = node.attr["value"]()
    except Unsupported as reason:
        return Node(Opaque(kind="tf.Variable", reason=str(reason)), name=node.name).results[0]
    except CanonError as error:
        raise CanonError(f"variable {node.name!r}: {error}") from None
    return value


def _origin(function: Function, ref: Ref) -> Ref:
    """The tensor that `ref` is another name for."""
    node = function.node(ref[0])
    passed: dict[Ref, NodeDef] = {}
    while node.op in _FORWARDS:
        require(ref not in passed, f"{node} depends on itself")
        require(ref[1] < len(node.inputs), f"{node.name!r} has no result {ref[1]}")
        passed[ref] = node
        ref = node.inputs[ref[1]]
        node = function.node(ref[0], node)
    for (_, index), forward in passed.items():
        forward.inputs[index] = ref  # So that a chain is walked once.
    return ref


def _schedule(
    function: Function, refs: list[Ref], built: dict[str, Sequence[Value]]
) -> tuple[list[tuple[NodeDef, list[Ref]]], dict[str, int]]:
    """The nodes to build with their inputs, operands first; and how many results are in use."""
    nodes = function.nodes
    order: dict[str, tuple[NodeDef, list[Ref]]] = {}
    entered: dict[str, list[Ref]] = {}
    counts: dict[str, int] = {}
    stack = refs[::-1]
    while stack:
        name, index = stack.pop()
        if index < 0:  # The mark that the node has all its operands done.
            order[name] = nodes[name], entered[name]
            continue
        if index:
            counts[name] = max(index + 1, counts.get(name, 1))
        if name in order or name in built:
            continue
        node = nodes[name]
        if name in entered:
            raise CanonError(f"{node} is on a cycle: it depends on itself")
        entered[name] = inputs = [
            _origin(function, ref) if function.node(ref[0], node).op in _FORWARDS else ref
            for ref in node.inputs
        ]
        stack.append((name, -1))
        stack += inputs[::-1]
    return list(order.values()), counts


def _result(function: Function, built: dict[str, Sequence[Value]], ref: Ref, user: str) -> Value:
    results = built[ref[0]]
    if ref[1] >= len(results):
        raise CanonError(
            f"{user} result {ref[1]} of {function.nodes[ref[0]]}, which has {len(results)}"
        )
    return results[ref[1]]
