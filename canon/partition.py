"""Moves a set of nodes into a graph of its own, and leaves a call in their place."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from .errors import CanonError, require
from .ir import OPS, Absent, Const, Graph, Input, Node, Op, Output, Value, const
from .ir.dtype import FLOAT32
from .ir.graph import copy_node
from .ops import broadcast, cast, compute_size, reshape, size, vector
from .ops._build import Size
from .ops._call import Call, InnerSizes
from .ops._control import _symbol
from .rewrite import Wait
from .rewrite.engine.lacking import awaited
from .symbolic import Dim, Symbol
from .symbolic._expr import polynomial

_COPIED = (Const, Absent)


def outline(graph: Graph, nodes: Iterable[Node], name: str) -> Node:
    """Replace `nodes` with one `Call`, and return its node. Its `op.body` is a whole graph.

    `name` is that of the function in an ONNX file, with its domain: "npu.Part0". The body gets the
    constants that it uses, and computes the sizes that it needs from those of its inputs. A set
    that some path leaves and enters again is refused, since the call would depend on itself.
    """
    name = name if "." in name else f"{Call.dialect}.{name}"
    plain = all(part.isidentifier() for part in name.split("."))
    require(plain, f"{name!r} cannot name a call; write DOMAIN.NAME, as in npu.Part0")
    require(name not in OPS, f"{name} is the name of an op; give the call another")
    chosen = dict.fromkeys(nodes)
    for node in chosen:
        require(node in graph, f"{node} is not in this graph")
    inside = {
        node: None
        for node in graph.ordered()
        if node in chosen and not isinstance(node.op, (Input, Output, *_COPIED))
    }
    require(inside, "there is nothing to outline: inputs, outputs and constants do not count")
    _require_no_way_back(graph, inside)
    outer = list({x: None for node in inside for x in node.operands if x.node not in inside})
    results = [y for node in inside for y in node.results if set(y.users).difference(inside)]
    for value in (*outer, *results):
        if value.pending:
            raise CanonError(f"{value.node} has no type yet: {_why_pending(value.node)}")
    operands, inputs, inner = _stand_ins(graph, outer)
    for node in inside:
        twin = copy_node(node, node.op, [inner[x] for x in node.operands])
        inner.update(zip(node.results, twin.results, strict=True))
    body = Graph(inputs, {f"out{k}": inner[y] for k, y in enumerate(results)})
    call = Node(Call(body=body, function=name), operands, name)
    graph.replace(dict(zip(results, call.results, strict=True)))
    return call


def _why_pending(node: Node) -> str:
    while earlier := next((x.node for x in node.operands if x.pending), None):
        node = earlier
    if type(node.op).infer is Op.infer or node.op._portable:
        return f"{node} has none until it is lowered; canonicalize the graph, and see its report"
    return f"{node} waits for {awaited(node, Wait())}"


def _require_no_way_back(graph: Graph, inside: dict[Node, None]) -> None:
    left_at: dict[Node, Node] = {}  # For each node outside that depends on the set, a way out.
    for node in graph.ordered():
        for maker in (x.node for x in node.operands):
            if node not in inside and (maker in inside or maker in left_at):
                left_at.setdefault(node, left_at.get(maker, node))
            elif maker in left_at:
                raise CanonError(
                    f"cannot outline these nodes: a path leaves them for {left_at[maker]} and "
                    f"comes back at {node}, so the call would depend on itself; split the set"
                )


def _stand_ins(
    graph: Graph, outer: Sequence[Value]
) -> tuple[list[Value], list[Value], dict[Value, Value]]:
    """The call's operands, the body's inputs, and the body's value for each of `outer`."""
    inner = {x: copy_node(x.node, x.op, []).results[0] for x in outer if isinstance(x.op, _COPIED)}
    computed = {x: _elements(x) for x in outer if x not in inner and x.facts._traced}
    operands = [x for x in outer if x not in inner and x not in computed]
    sizes = InnerSizes(x.facts.shape for x in operands)
    lacking = {atom: None for dims in computed.values() for n in dims for atom in sizes.lacks(n)}
    if lacking:  # A tensor with no elements brings them along, in its shape.
        shape = [0, *(compute_size(polynomial({(atom,): 1}), graph) for atom in lacking)]
        operands.append(broadcast(const(0, FLOAT32), shape))
        sizes = InnerSizes(x.facts.shape for x in operands)
    inputs = [
        Node(Input(facts=sizes.facts(x.facts)), name=f"in{k}").results[0]
        for k, x in enumerate(operands)
    ]
    inner.update(zip(operands, inputs, strict=True))
    known: dict[Symbol, Size] = {}
    for value in inputs:
        for axis, dim in enumerate(value.facts.shape or ()):
            if atom := _symbol(dim):
                known.setdefault(atom, size(value, axis))
    for x, dims in computed.items():
        flat = vector([compute_size(sizes.size(dim), known) for dim in dims])
        inner[x] = reshape(cast(flat, x.dtype), x.facts.dims)
    return operands, inputs, inner


def _elements(x: Value) -> list[Dim]:
    return [dim for dim in x.facts.elements or () if dim is not None]
