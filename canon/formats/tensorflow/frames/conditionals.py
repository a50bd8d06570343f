"""Turns TensorFlow 1's Switch and Merge into If.

A tensor behind a Switch has a value only if the predicate took its side. Its guard lists those
conditions, and passes along data and control edges. A Merge of two tensors whose guards disagree
on a predicate is an If on it, and its branches are the nodes with that predicate in their guards.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from ....errors import CanonError, require
from .. import limits
from ..library import Library
from ..schema import TYPE_NUMBERS
from ..source import FORWARD, Function, NodeDef, Ref
from .outline import add_node, data_needed, forward, integer, outline, uncopied

Guard: TypeAlias = Mapping[Ref, bool] | None
"""The value that each predicate must have; None for a tensor that never has a value."""
_ALWAYS: Guard = {}


def outline_conditionals(function: Function, library: Library) -> None:
    """Replace each outermost Merge that the results need. The function has no loop frames."""
    _Conditionals(function, library).replace()


def _ordered(function: Function) -> list[NodeDef]:
    done: dict[str, NodeDef] = {}
    stack = [(name, False) for name, _ in function.results[::-1]]
    entered: set[str] = set()
    while stack:
        name, ready = stack.pop()
        node = function.nodes[name]
        if ready:
            done[name] = node
        elif name not in entered:
            entered.add(name)
            earlier = [*(name for name, _ in node.inputs), *node.controls]
            stack += [(name, True), *((name, False) for name in earlier[::-1])]
        elif name not in done:
            raise CanonError(f"{node} is on a cycle that is not a well-formed loop")
    return list(done.values())


def _both(guards: Iterable[Guard]) -> Guard:
    whole: Mapping[Ref, bool] = {}
    for guard in guards:
        if guard is None or any(whole.get(ref, side) != side for ref, side in guard.items()):
            return None
        if not guard.keys() <= whole.keys():
            whole = {**whole, **guard} if whole else guard
    return whole


def _literal(node: NodeDef) -> bool | None:
    """The value of a predicate that is a Const."""
    if node.op != "Const" or "value" not in node.attr:
        return None
    tensor = node.attr["value"].tensor
    if tensor.dtype != TYPE_NUMBERS["bool"] or tensor.tensor_shape.dim:
        return None
    return any(tensor.bool_val) or any(tensor.tensor_content)


class _Conditionals:
    def __init__(self, function: Function, library: Library) -> None:
        self._function, self._library = function, library
        self._guards: dict[str, Guard] = {}
        self._sides: dict[Ref, Guard] = {}
        self._choices: dict[str, Ref] = {}
        """The predicate of each Merge, whose inputs are by then its false side and its true."""
        self._order: list[NodeDef] = []
        nodes = _ordered(function)
        refs = [ref for node in nodes for ref in node.inputs] + function.results
        self._indexed = {name for name, port in refs if port}
        for node in nodes:
            self._visit(node)

    def _guard(self, ref: Ref) -> Guard:
        return self._sides[ref] if ref in self._sides else self._guards[ref[0]]

    def _visit(self, node: NodeDef) -> None:
        if node.op == "Merge":
            self._visit_merge(node)
        guards = [*map(self._guard, node.inputs), *(self._guards[name] for name in node.controls)]
        self._guards[node.name] = guard = _both(guards)
        self._order.append(node)
        if node.op == "Switch":
            predicate = uncopied(self._function, node.inputs[1])
            taken = _literal(self._function.nodes[predicate[0]])
            for side in (False, True):
                chosen = {predicate: side} if taken is None else _ALWAYS if taken == side else None
                self._sides[node.name, side] = _both([guard, chosen])
            limit = limits.REGION_DEPTH
            require(len(guard or ()) < limit, f"conditionals nest deeper than the limit of {limit}")
            # In a branch, two copies of a predicate must not become two arguments.
            if predicate != node.inputs[1]:
                node.controls = [*node.controls, node.inputs[1][0]]
                node.inputs = [node.inputs[0], predicate]
            if taken is not None:
                forward(node, [node.inputs[0]] * 2)

    def _visit_merge(self, node: NodeDef) -> None:
        """Make `node` forward a tree of Merges, each of two sides and with one result."""
        live = {k: ref for k, ref in enumerate(node.inputs) if self._guard(ref) is not None}
        results = [self._merge(node, list(live.values())) if live else node.inputs[0]]
        if node.name in self._indexed and live:
            numbers = [integer(f"{node.name}/index", k) for k in live]
            for number, ref in zip(numbers, live.values(), strict=True):
                self._add(number, self._guard(ref))
                number.controls = [
                    self._add(NodeDef(f"{node.name}/taken", FORWARD, [ref]), self._guard(ref))[0]
                ]
            results.append(self._merge(node, [(number.name, 0) for number in numbers]))
        forward(node, results)
        node.controls = []

    def _add(self, node: NodeDef, guard: Guard) -> Ref:
        self._guards[add_node(self._function, node)] = guard
        self._order.append(node)
        return node.name, 0

    def _merge(self, node: NodeDef, refs: list[Ref]) -> Ref:
        if len(refs) == 1:
            return refs[0]
        guards = [self._guard(ref) or {} for ref in refs]
        for predicate in guards[0]:
            if {guard.get(predicate) for guard in guards} == {False, True}:
                break
        else:
            raise CanonError(
                f"{node} is not part of a well-formed conditional: no predicate of a Switch "
                "tells its inputs apart, so which one it takes is left to chance"
            )
        sides = [
            self._merge(
                node, [r for r, g in zip(refs, guards, strict=True) if g[predicate] == side]
            )
            for side in (False, True)
        ]
        first, second = (self._guard(ref) or {} for ref in sides)
        common = {ref: side for ref, side in first.items() if second.get(ref) == side}
        merged = self._add(NodeDef(f"{node.name}/choice", "Merge", sides), common)
        self._choices[merged[0]] = predicate
        return merged

    def replace(self) -> None:
        function = self._function
        for ref in function.results:
            require(self._guard(ref) is not None, f"{ref[0]!r} is in a branch that is never taken")
        data = data_needed(function)
        self._users: dict[str, list[NodeDef]] = {}
        for node in self._order:
            for name, _ in node.inputs if node.name in data else ():
                self._users.setdefault(name, []).append(node)
        # An outer Merge comes after the inner ones, and takes them with it.
        needed = {name for name, _ in function.results}
        for node in self._order[::-1]:
            if node.name in needed:
                if node.op == "Merge":
                    needed.update(name for name, _ in self._outline(self._siblings(node)).inputs)
                needed.update(name for name, _ in node.inputs)
        for node in self._order:
            if node.op == "Switch":  # What no Merge ends is computed whichever side is taken.
                forward(node, [node.inputs[0]] * 2)

    def _within(self, ref: Ref, predicate: Ref) -> bool:
        return predicate in (self._guard(ref) or ())

    def _siblings(self, merge: NodeDef) -> list[NodeDef]:
        """`merge` and the others of its conditional that share work with it."""
        predicate, nodes = self._choices[merge.name], self._function.nodes
        found, seen = [merge], {merge.name}
        stack = [nodes[name] for name, _ in merge.inputs]
        while stack:
            node = stack.pop()
            if node.name in seen:
                continue
            seen.add(node.name)
            if node.op == "Merge" and self._choices[node.name] == predicate:
                if self._guards[node.name] == self._guards[merge.name]:
                    found.append(node)
                    stack += [nodes[name] for name, _ in node.inputs]
            elif node.inputs and predicate in (self._guards[node.name] or ()):
                stack += [nodes[ref[0]] for ref in node.inputs if self._within(ref, predicate)]
                stack += self._users.get(node.name, ())
        return found

    def _outline(self, merges: list[NodeDef]) -> NodeDef:
        function, predicate = self._function, self._choices[merges[0].name]
        captures: dict[Ref, None] = {}
        branches: list[dict[str, NodeDef]] = [{}, {}]
        for side, nodes in enumerate(branches):
            stack = [merge.inputs[side] for merge in merges[::-1]]
            while stack:
                ref = stack.pop()
                node = function.nodes[ref[0]]
                if not self._within(ref, predicate):
                    captures.update({ref: None} if ref[1] >= 0 else {})
                elif node.name not in nodes:
                    if node.op == "Switch" and node.inputs[1] == predicate:
                        node = NodeDef(node.name, FORWARD, [node.inputs[0]] * 2, node.controls)
                    nodes[node.name] = node
                    stack += [*((name, -1) for name in node.controls[::-1]), *node.inputs[::-1]]
        name, arguments = merges[0].name.removesuffix("/choice"), list(captures)
        attr = {
            key: outline(
                self._library, f"{name}/{key}", nodes, arguments, [m.inputs[side] for m in merges]
            )
            for side, (key, nodes) in enumerate(
                zip(("else_branch", "then_branch"), branches, strict=True)
            )
        }
        node = NodeDef(f"{name}/If", "If", [predicate, *arguments], attr=attr)
        self._guards[add_node(function, node)] = self._guards[merges[0].name]
        for k, merge in enumerate(merges):
            forward(merge, [(node.name, k)])
        return node
