"""The graph: a networkx DiGraph whose edges index the nodes' operands."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import networkx as nx

from ..errors import CanonError, require
from .editor import Editor, Operands, Witness, own_operands, upstream
from .node import Node, Value
from .op import CanonicalOp, Input, Nested, Op, Output
from .tensor import Tensor
from .views import Neighbours, NodeData, edges_from, edges_into, give_data, own_data, read_only

if TYPE_CHECKING:
    _DiGraph = nx.DiGraph[Node]
else:
    _DiGraph = nx.DiGraph

_Step = tuple[Op, list[tuple[int, int]], str | None, tuple[str, ...]]


class Graph(_DiGraph, Nested):
    """A function from named inputs to named outputs.

    It holds its inputs and whatever the outputs depend on: there is never dead code or a cycle.
    `graph.nodes[n]` has "op" and "facts" (a tuple, one for each result), and `graph.edges[a, b]`
    has "operands" and "results". Everything in networkx that only reads works, and a node takes
    data of a user's own under any other key. `replace` is the one way to edit.
    """

    def __new__(cls, *arguments: Any, **keywords: Any) -> Any:
        # networkx builds its views and derived graphs with `type(graph)()`. Those are not
        # functions any more, so they are plain DiGraphs.
        return object.__new__(cls) if arguments or keywords else nx.DiGraph()

    def __init__(self, inputs: Iterable[Value], outputs: Mapping[str, Value]) -> None:
        """Take over `inputs`, which come from `placeholder`, and all that `outputs` need."""
        super().__init__()
        self._members: dict[Node, None] = {}
        self._version = 0
        """Counts the edits."""
        self._settled: object = None
        """For a region, the phase and the version at which it last reached a fixed point."""
        self._witness: Witness | None = None
        self._node = NodeData(self)
        self._adj = Neighbours(self, edges_from)
        self._pred = Neighbours(self, edges_into)
        self._labels: Counter[str] = Counter()
        self._frozen: tuple[str, ...] = ()
        """The optional inputs of the model that the reader replaced with their defaults."""
        self._defaults: dict[str, Tensor] = {}
        """The value of each optional input that is still one, for a run that does not feed it."""
        self._positive: set[Any] = set()
        """Sizes that are not 0 in any run, since the source would fail on that."""
        self._tables: dict[int, Any] = {}
        """The embeddings of a model whose weights must not grow, by the address of their data."""
        self._contract: Any = None
        """What the file that it came from declared, for a writer of the same format to keep."""
        self._inputs: dict[str, Value] = {}
        for value in inputs:
            name = value.node.name or ""
            if not isinstance(value.op, Input):
                raise CanonError(f"{value} is not a placeholder")
            require(name not in self._inputs, f"two inputs are called {name!r}")
            self._inputs[name] = value
        self._outputs = [Node(Output(), [value], name) for name, value in outputs.items()]
        self._order: list[Node] | None = self._unattached(self._ends())
        for node in self._order:
            self._link(node)

    @property
    def inputs(self) -> dict[str, Value]:
        return dict(self._inputs)

    @property
    def outputs(self) -> dict[str, Value]:
        return {node.name or "": node._operands[0] for node in self._outputs}

    def ordered(self) -> list[Node]:
        """Every node after its operands, in an order that follows from the structure alone."""
        if self._order is None:
            self._order = upstream(self._ends())
        return list(self._order)

    def replace(self, replacements: Mapping[Value, Value]) -> None:
        """Make the present users of each key use its value, then infer again and drop the dead.

        A new value may be built on the one that it replaces, but not on that one's users.
        """
        for old, new in replacements.items():
            if old.node.graph is not self:
                raise CanonError(f"{old} is not in this graph")
            if old.facts.contradicts(new.facts):
                raise CanonError(f"{new} cannot replace {old}")
        editor = Editor(self, merge=False)
        editor.replace(replacements)
        editor.settle()

    def inline(
        self, operands: Sequence[Value | None], values: Iterable[Value] | None = None
    ) -> list[Value]:
        """Scratch copies of `values`, or of the outputs, built on `operands` for the inputs.

        An operand may be None if none of the values depends on it.
        """
        # The regions of a source op are only ever read, so its copies can share them.
        return self._copy(
            operands, self.outputs.values() if values is None else values, CanonicalOp
        )

    def _copy(
        self, operands: Sequence[Value | None], values: Iterable[Value], deep: type[Op]
    ) -> list[Value]:
        """As `inline`. The regions of the ops of class `deep` are copied, and the others shared."""
        require(len(operands) == len(self._inputs), f"expected {len(self._inputs)} operands")
        pairs, values = zip(self._inputs.values(), operands, strict=True), list(values)
        copies = {value: operand for value, operand in pairs if operand is not None}
        for node in upstream([value.node for value in values]):
            op = node.op
            if isinstance(op, Input):
                require(node.results[0] in copies, f"the operand for {node} is needed")
                continue
            op = map_regions(op, Graph.copy) if op.regions and isinstance(op, deep) else op
            twin = copy_node(node, op, [copies[v] for v in node._operands])
            copies.update(zip(node.results, twin.results, strict=True))
        return [copies[value] for value in values]

    def copy(self, as_view: bool = False) -> Any:
        """A whole, independent graph, with nodes of its own. Only the weights are shared."""
        if as_view:
            return nx.subgraph_view(self)
        # An algorithm of networkx copies a graph to change its edges, and answers with the copy's
        # nodes. Nothing but the caller tells that use from the other.
        if sys._getframe(1).f_globals.get("__name__", "").startswith("networkx."):
            return nx.DiGraph(self)
        inputs = [Node(v.op, name=name).results[0] for name, v in self._inputs.items()]
        outputs = self._copy(inputs, self.outputs.values(), Op)
        return self._derived(inputs, dict(zip(self.outputs, outputs, strict=True)))

    def _derived(self, inputs: Iterable[Value], outputs: Mapping[str, Value]) -> Graph:
        """Another graph of the same model, which keeps what is known about that model."""
        twin = Graph(inputs, outputs)
        twin.graph.update(self.graph)
        vars(twin).update(self._notes())
        ends = {(type(node.op), node.name): node for node in twin._ends()}
        for node in self._ends():
            if (key := (type(node.op), node.name)) in ends:
                give_data(ends[key], own_data(node))
        return twin

    def _notes(self) -> dict[str, Any]:
        names = ("_frozen", "_defaults", "_contract")
        return {name: getattr(self, name) for name in names} | {"_positive": set(self._positive)}

    def __copy__(self) -> Any:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Any:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        # A flat list, since pickle would recurse along the operands.
        position = self._positions()
        steps = [
            (n.op, [(position[v.node], v.index) for v in n._operands], n.name, n.origins)
            for n in position
        ]
        data = {k: own for node, k in position.items() if (own := own_data(node))}
        return _rebuild, (steps, self.graph, self._notes(), data)

    def _positions(self) -> dict[Node, int]:
        """Where each node stands in `ordered()`, which is the same in a copy."""
        cache: dict[str, dict[Node, int]] = self.__networkx_cache__  # Each edit clears it.
        if "positions" not in cache:
            cache["positions"] = {node: k for k, node in enumerate(self.ordered())}
        return cache["positions"]

    def _node_at(self, position: int) -> Node:
        return (self._order or self.ordered())[position]

    def __iter__(self) -> Iterator[Node]:
        return iter(self._members)

    def __repr__(self) -> str:
        ends = [", ".join(map(repr, names)) for names in (self._inputs, self.outputs)]
        return f"<Graph ({ends[0]}) -> ({ends[1]}), {len(self)} nodes>"

    def _ends(self) -> list[Node]:
        return [value.node for value in self._inputs.values()] + self._outputs

    def _unattached(self, roots: Sequence[Node], operands: Operands = own_operands) -> list[Node]:
        """The scratch nodes that `roots` need, operands first, if they can all join."""
        nodes = upstream(roots, self, operands)
        for node in nodes:
            if node.graph is not None:
                raise CanonError(f"{node} belongs to another graph")
            if type(node.op) is Input and self._inputs.get(node.name or "") is not node.results[0]:
                raise CanonError(f"{node} is not among the graph's inputs")
        return nodes

    def _link(self, node: Node) -> None:
        node.graph, node._labels = self, self._labels
        self._members[node] = None
        for position, operand in enumerate(node._operands):
            operand._uses[node, position] = None

    def _touch(self) -> None:
        """Note an edit, and drop all that was derived from the structure."""
        self._version += 1
        self._order = None
        self.__networkx_cache__.clear()


for _mutator in (
    "add_node", "add_nodes_from", "remove_node", "remove_nodes_from", "add_edge", "add_edges_from",
    "add_weighted_edges_from", "remove_edge", "remove_edges_from", "update", "clear", "clear_edges",
):  # fmt: skip
    setattr(Graph, _mutator, read_only)


def all_nodes(graph: Graph) -> Iterator[Node]:
    """The nodes of `graph` and of the graphs nested in it. Each comes after all that it needs."""
    for node in graph.ordered():
        for region in node.op.regions:
            yield from all_nodes(region)
        yield node


def copy_node(node: Node, op: Op, operands: Sequence[Value]) -> Node:
    """A scratch node with the name, the origins and the user's data of `node`."""
    twin = Node(op, operands, node.name)
    twin._merged = node._merged
    if node._data:
        give_data(twin, own_data(node))
    return twin


def map_regions(op: Op, change: Callable[[Graph], Graph]) -> Op:
    """`op` with `change` applied to each of its nested graphs."""

    def visit(value: Any) -> Any:
        if isinstance(value, Graph):
            return change(value)
        return tuple(map(visit, value)) if type(value) is tuple else value

    return op._make({name: visit(value) for name, value in op.attributes.items()})


def _rebuild(
    steps: list[_Step], data: dict[str, Any], notes: Any = (), on_nodes: Any = ()
) -> Graph:
    nodes: list[Node] = []
    inputs, outputs = [], {}
    for op, operands, name, origins in steps:
        nodes.append(node := Node(op, [nodes[k].results[index] for k, index in operands], name))
        node._merged = origins
        if isinstance(op, Input):
            inputs.append(node.results[0])
        elif isinstance(op, Output):
            outputs[name or ""] = node._operands[0]
    graph = Graph(inputs, outputs)
    graph.graph.update(data)
    vars(graph).update(notes)
    for position in on_nodes:
        give_data(graph._node_at(position), on_nodes[position])
    return graph
