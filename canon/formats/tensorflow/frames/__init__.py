"""Turns TensorFlow 1's control flow into If and While, with functions of their own.

Only the outermost loops and conditionals of a function are outlined. Those within them move into
the new functions as they are, and have their turn when these are built.
"""

from __future__ import annotations

from ....errors import CanonError, require
from .. import limits
from ..library import Library
from ..source import FORWARD, Function, NodeDef, Ref
from .conditionals import outline_conditionals
from .loops import outline_loops
from .outline import add_node, data_needed, forward, integer, uncopied

_OPERANDS = {
    **dict.fromkeys(["Enter", "Exit", "NextIteration", "LoopCond"], 1),
    **dict.fromkeys(["Switch", "_SwitchN"], 2),
    "Merge": None,
}
_NAMES = {prefix + op: op for op in _OPERANDS for prefix in ("", "Ref")}
_ARRAY_WRITES = ("TensorArrayWriteV3", "TensorArrayScatterV3")


def structure(function: Function, library: Library) -> None:
    """Leave no Switch, Merge or loop frame among the nodes that the results depend on."""
    if not any(node.op in _NAMES or node.op in _ARRAY_WRITES for node in function.nodes.values()):
        return
    data = data_needed(function)
    nodes = list(function.needed([name for name, _ in function.results]).values())
    for node in nodes:
        if node.op in _NAMES:
            node.op = _NAMES[node.op]
            count = _OPERANDS[node.op] or max(len(node.inputs), 1)
            if len(node.inputs) != count:
                raise CanonError(f"{node} takes {count} operands, but has {len(node.inputs)}")
        elif node.op in _ARRAY_WRITES and node.name not in data:
            raise CanonError(
                f"only a control edge orders the write {node}; use the TensorArray that it returns"
            )
    _split_switches(function, nodes)
    outline_loops(function, library)
    outline_conditionals(function, library)


def _split_switches(function: Function, nodes: list[NodeDef]) -> None:
    """Make a tree of Switches of each _SwitchN, which is what freezing leaves of a Case."""
    predicates: dict[tuple[Ref, int], Ref] = {}
    sides: dict[Ref, Ref] = {}

    def add(node: NodeDef) -> Ref:
        nodes.append(node)
        return add_node(function, node), 0

    def before(index: Ref, end: int) -> Ref:
        """Whether 0 <= index < end. An index out of range takes the last side."""
        if (index, end) not in predicates:
            name = f"{index[0]}/before_{end}"
            low = add(NodeDef(name, "GreaterEqual", [index, add(integer(name, 0))]))
            high = add(NodeDef(name, "Less", [index, add(integer(name, end))]))
            predicates[index, end] = add(NodeDef(name, "LogicalAnd", [low, high]))
        return predicates[index, end]

    wide = {node: uncopied(function, node.inputs[1]) for node in nodes if node.op == "_SwitchN"}
    for node, index in wide.items():
        count = node.attr["num_outs"].i if "num_outs" in node.attr else 0
        require(0 < count <= limits.RESULTS, f"{node} has {count} results")
        node.controls = [*node.controls, node.inputs[1][0]]
        forward(node, node.inputs[:1])
        # This one reader is not among `nodes`, so it goes on reading the node itself.
        whole = add_node(function, NodeDef(node.name, FORWARD, [(node.name, 0)]))
        parts = [((whole, 0), 0, count)]
        while parts:
            ref, start, end = parts.pop()
            if end - start == 1:
                sides[node.name, start] = ref
            else:
                middle = (start + end) // 2
                switch, _ = add(
                    NodeDef(f"{node.name}/{middle}", "Switch", [ref, before(index, middle)])
                )
                parts += [((switch, 1), start, middle), ((switch, 0), middle, end)]
    for node in nodes if sides else ():
        node.inputs = [sides.get(ref, ref) for ref in node.inputs]
    function.results = [sides.get(ref, ref) for ref in function.results]
