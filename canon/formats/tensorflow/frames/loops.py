"""Turns TensorFlow 1's loop frames into While.

A variable of a loop is a ring of nodes, and a constant one just an Enter:

    Enter -> Merge -> Switch -> body -> NextIteration -> Merge
                      Switch -> Exit, once the LoopCond that all the Switches share is false
"""

from __future__ import annotations

from ....errors import CanonError
from ..library import Library
from ..source import ARGUMENT, GIVEN, Function, NodeDef, Ref
from .outline import add_node, forward, outline, uncopied


def outline_loops(function: Function, library: Library) -> None:
    """Replace each outermost loop that the results need."""
    exits: dict[str, list[NodeDef]] = {}
    for node in function.needed([name for name, _ in function.results]).values():
        if node.op == "Exit":
            exits.setdefault(_exit(function, node)[0], []).append(node)
    stack, seen = [name for name, _ in function.results[::-1]], set()
    while stack:
        if (name := stack.pop()) in seen:
            continue
        seen.add(name)
        node = function.nodes[name]
        if node.op == "Exit":
            predicate = _exit(function, node)[0]
            _Frame(function, predicate).replace(exits[predicate], library)
        elif node.op in ("Enter", "NextIteration", "LoopCond"):
            raise CanonError(
                f"an output depends on {node} from outside its loop; "
                "a value leaves a loop only through an Exit, so cut the graph there"
            )
        stack += [*node.controls[::-1], *(earlier for earlier, _ in node.inputs[::-1])]


def _fault(node: NodeDef, what: str) -> CanonError:
    return CanonError(f"{node} is not part of a well-formed loop: {what}")


def _loop_cond(function: Function, node: NodeDef) -> str | None:
    """The LoopCond of `node`, if it is the Switch of a loop."""
    if node.op != "Switch":
        return None
    name, _ = uncopied(function, node.inputs[1])
    return name if function.nodes[name].op == "LoopCond" else None


def _ring(function: Function, node: NodeDef) -> tuple[NodeDef, NodeDef] | None:
    """The Enter and the NextIteration of `node`, if it is the Merge of a loop."""
    if node.op != "Merge":
        return None
    ends = {function.nodes[name].op: function.nodes[name] for name, _ in node.inputs}
    if "NextIteration" not in ends:
        return None
    if len(node.inputs) != 2 or "Enter" not in ends:
        raise _fault(node, "it must merge an Enter and a NextIteration")
    return ends["Enter"], ends["NextIteration"]


def _exit(function: Function, node: NodeDef) -> tuple[str, Ref]:
    """The LoopCond and the variable of an Exit."""
    name, port = uncopied(function, node.inputs[0])
    switch = function.nodes[name]
    predicate = _loop_cond(function, switch)
    if predicate is None or port:
        raise _fault(node, "it must take the false side of a Switch on a LoopCond")
    variable = uncopied(function, switch.inputs[0])
    if variable[1] or not _ring(function, function.nodes[variable[0]]):
        raise _fault(switch, "it must take the Merge of a loop variable")
    return predicate, variable


class _Frame:
    """The nodes of one loop, found backward from its condition and its Exits."""

    def __init__(self, function: Function, predicate: str) -> None:
        self._function, self._predicate = function, function.nodes[predicate]
        self._variables: dict[Ref, tuple[Ref, Ref]] = {}
        """For each tensor that becomes an argument, its first value and its next."""
        self._switched: dict[Ref, Ref] = {}
        self._controls: list[str] = []

    def replace(self, exits: list[NodeDef], library: Library) -> None:
        function, name = self._function, self._predicate.name
        leaving = [_exit(function, node)[1] for node in exits]
        cond: dict[str, NodeDef] = {}
        body: dict[str, NodeDef] = {}
        self._collect(self._predicate.inputs, cond, in_body=False)
        self._collect(leaving, body, in_body=True)
        done = 0
        while done < len(self._variables):
            following = [after for _, after in list(self._variables.values())[done:]]
            done = len(self._variables)
            self._collect(following, body, in_body=True)
        arguments = list(self._variables)
        firsts, following = map(list, zip(*self._variables.values(), strict=True))
        attr = {
            "cond": outline(library, f"{name}/cond", cond, arguments, self._predicate.inputs),
            "body": outline(library, f"{name}/body", body, arguments, following, self._unswitched),
        }
        node = NodeDef(name.removesuffix("/LoopCond"), "While", firsts, self._controls, attr)
        loop, position = add_node(function, node), {ref: k for k, ref in enumerate(arguments)}
        for node, variable in zip(exits, leaving, strict=True):
            forward(node, [(loop, position[variable])])
            node.controls = []

    def _unswitched(self, ref: Ref) -> Ref:
        while ref in self._switched:
            ref = self._switched[ref]
        return ref

    def _collect(self, refs: list[Ref], found: dict[str, NodeDef], *, in_body: bool) -> None:
        """Add the nodes that `refs` need in one step. `depth` counts the inner loops entered."""
        function = self._function
        stack = [(name, port, 0) for name, port in refs[::-1]]
        while stack:
            name, port, depth = stack.pop()
            node = function.nodes[name]
            if name in found:
                continue
            if node.op in (GIVEN, ARGUMENT):  # The graph was cut within the loop.
                self._variables.setdefault((name, 0), ((name, 0), (name, 0)))
            elif depth or not self._is_edge(node, port, in_body, stack):
                found[name] = node
                depth += (node.op == "Exit") - (node.op == "Enter")
                stack += [(earlier, -1, depth) for earlier in node.controls[::-1]]
                stack += [(*ref, depth) for ref in node.inputs[::-1]]

    def _is_edge(
        self, node: NodeDef, port: int, in_body: bool, stack: list[tuple[str, int, int]]
    ) -> bool:
        """Take note of `node` if it is one of the frame's own. `port` is -1 for a control edge."""
        ref = (node.name, 0)
        if node.op == "Enter":
            if port >= 0 and not ("is_constant" in node.attr and node.attr["is_constant"].b):
                raise _fault(node, "it is neither constant nor merged with a NextIteration")
            if port >= 0 and ref not in self._variables:
                self._variables[ref] = (node.inputs[0], ref)
                self._controls += node.controls
        elif ring := _ring(self._function, node):
            if port >= 0 and ref not in self._variables:
                self._variables[ref] = (ring[0].inputs[0], ring[1].inputs[0])
                self._controls += ring[0].controls
        elif predicate := _loop_cond(self._function, node):
            if predicate != self._predicate.name or not in_body or port == 0:
                raise _fault(node, f"it is not a way into the body of {self._predicate}")
            if port > 0:
                self._switched[node.name, 1] = node.inputs[0]
                stack.append((*node.inputs[0], 0))
        elif node.op in ("LoopCond", "NextIteration"):
            if port >= 0:
                raise _fault(node, "its value is used by an ordinary op")
        else:
            return False
        return True
