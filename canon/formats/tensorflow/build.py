"""Builds canon's nodes from the records, as far as data edges lead from the results."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...errors import CanonError, require
from ...ir import PENDING, Graph, Input, Node, Opaque, Value, const
from . import limits
from .attributes import OpMaker
from .library import Library
from .source import FORWARD, GIVEN, Function, NodeDef, Ref
from .tensors import Tensors, Unsupported

# A handle stands for its variable's value, so these are ordinary ops.
_READS = {"ResourceGather": "GatherV2", "ResourceGatherNd": "GatherNd", "VariableShape": "Shape"}
_FORWARDS = (FORWARD, "ReadVariableOp")


class Builder:
    def __init__(self, library: Library, tensors: Tensors) -> None:
        self._library = library
        self._maker = OpMaker(tensors, self._region)
        self._depth = 0
        self._extra_results = 0

    def values(
        self, function: Function, refs: Sequence[Ref], built: dict[str, Sequence[Value]]
    ) -> list[Value]:
        """Scratch values for `refs`. `built` has the results of each node, and grows."""
        refs = [_origin(function, ref) for ref in refs]
        order, counts = _schedule(function, refs, built)
        for node, inputs in order:
            try:
                operands = [built[name][index] for name, index in inputs]
            except IndexError:
                operands = [_result(function, built, ref, f"{node} reads") for ref in inputs]
            built[node.name] = self._results(node, operands, counts.get(node.name, 1))
        return [_result(function, built, ref, "an output is") for ref in refs]

    def _results(self, node: NodeDef, operands: list[Value], used: int) -> Sequence[Value]:
        try:
            if node.op == GIVEN:
                return [node.attr["value"]()]
            if node.op == "ResourceGather":
                axis = node.attr["batch_dims"].i if "batch_dims" in node.attr else 0
                operands.append(const(axis, np.int64))
            read = (
                NodeDef(node.name, _READS[node.op], attr=node.attr) if node.op in _READS else node
            )
            op = self._maker.op(read)
        except Unsupported as reason:
            op = Opaque(kind=f"tf.{node.op}", results=used, reason=str(reason))
        except CanonError as error:
            raise CanonError(f"{node}: {error}") from None
        count = op.result_count
        if count != 1:
            self._extra_results += count
            if not 0 <= count <= limits.RESULTS or self._extra_results > limits.NODES:
                raise CanonError(
                    f"{node} has {count} results; the limit is {limits.RESULTS:,} for a node "
                    f"and {limits.NODES:,} in all"
                )
        return Node(op, operands, node.name).results

    def _region(self, name: str) -> Graph:
        """A function as a graph of its own, with its arguments and results named by position."""
        limit = limits.REGION_DEPTH
        require(self._depth < limit, f"If and While nest deeper than the limit of {limit}")
        function = self._library.flat(name)
        inputs = [
            Node(Input(facts=PENDING), name=str(k)).results for k in range(len(function.arguments))
        ]
        self._depth += 1
        try:
            built = dict[str, Sequence[Value]](zip(function.arguments, inputs, strict=True))
            results = self.values(function, function.results, built)
        finally:
            self._depth -= 1
        return Graph([value for (value,) in inputs], {str(k): v for k, v in enumerate(results)})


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
