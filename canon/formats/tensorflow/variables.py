"""Refuses graphs that write to a variable. Reading one is reading a constant."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING

from ...errors import CanonError
from .schema import TYPE_NUMBERS
from .source import FORWARD, GIVEN, Function, NodeDef, Ref
from .tensors import Tensors

if TYPE_CHECKING:
    from .library import Library

VARIABLES = ("Variable", "VariableV2", "VarHandleOp")
_WRITE = re.compile(
    r"Assign.*|(Resource)?(Sparse)?Apply[A-Z].*|(Resource)?(CountUpTo|StridedSliceAssign)"
    r"|(Resource)?Scatter(Nd)?(Add|Sub|Mul|Div|Min|Max|Update)|Destroy(ResourceOp|TemporaryVariable)"
    r"|NegTrain|SdcaShrinkL1|Rng(ReadAnd)?Skip|Stateful(Uniform|StandardNormal|TruncatedNormal|RandomBinomial).*"
)
_ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"  # The shared name that shares nothing.
_KERAS_SEED = "seed_generator_state"
_SWITCHES = ("Switch", "RefSwitch")
_MERGES = ("Merge", "RefMerge")
_IFS = ("If", "StatelessIf")
_COPIES = ("Identity", "RefIdentity", "Enter", "RefEnter", "ReadVariableOp", *_SWITCHES)
# These keep the truth of a tensor with one element.
_RESHAPES = ("PlaceholderWithDefault", "Reshape", "Squeeze", "StopGradient")


@lru_cache(4096)
def is_write(op: str) -> bool:
    return _WRITE.fullmatch(op) is not None


def resource_name(node: NodeDef) -> tuple[str, ...]:
    """What a variable or table is known by at run time: nodes with one shared name are one."""
    container, shared = (
        node.attr[key].s.decode(errors="replace") if key in node.attr else ""
        for key in ("container", "shared_name")
    )
    return container, node.name if shared in ("", _ANONYMOUS) else shared


def source_of(function: Function, ref: Ref, through: tuple[str, ...] = ()) -> tuple[NodeDef, int]:
    """The node and result that `ref` is a copy of."""
    node, index = function.nodes[ref[0]], ref[1]
    for _ in function.nodes:  # Bounded, since a damaged loop frame may be a ring of copies.
        position = index if node.op in (FORWARD, "IdentityN") else 0
        copy = node.op in (FORWARD, "IdentityN", *_COPIES, *through)
        if not copy or position >= len(node.inputs):
            break
        name, index = node.inputs[position]
        node = function.nodes[name]
    return node, index


def refuse_writes(main: Function, library: Library, tensors: Tensors) -> None:
    """Raise if the outputs run a write. One in a branch that a constant rules out never runs."""
    if library.empty and not any(map(is_write, {node.op for node in main.nodes.values()})):
        return
    for write, variable, conditional in _Scope(main, library, tensors, {}, {}).writes():
        raise CanonError(
            f"{write} writes to variable {variable!r}, and a graph has no state; "
            + _way_round(write, variable, conditional)
        )


def _way_round(write: NodeDef, variable: str, conditional: bool) -> str:
    if conditional:
        return "if an input chooses training mode, bind it with --const NAME=false"
    if write.op.startswith(("Rng", "Stateful")) or _KERAS_SEED in variable:
        return (
            "it is the seed of a random generator: save the model with that layer called with "
            "training=False, or draw from tf.random.uniform or tf.random.normal, which need no "
            "variable"
        )
    return (
        "if the model needs that state, save it with the state as an input and an output (for a "
        "Keras RNN, stateful=False with initial_state and return_state=True); if only training "
        "does, save it with training=False, or cut the write off with --input or --output"
    )


class _Scope:
    """A function, with the outer names of its arguments and the truth of the constant ones."""

    def __init__(
        self,
        function: Function,
        library: Library,
        tensors: Tensors,
        names: Mapping[str, str],
        truths: Mapping[str, bool | None],
    ) -> None:
        self._function, self._library, self._tensors = function, library, tensors
        self._names, self._truths = names, truths

    def writes(self) -> Iterator[tuple[NodeDef, str, bool]]:
        """Each write that may run, its variable, and whether a predicate may have a say in it."""
        needed = self._function.needed()
        suspects = [n for n in needed.values() if is_write(n.op) or self._library.used_by(n)]
        if not suspects:
            return
        switches = [node for node in needed.values() if node.op in _SWITCHES]
        dead = self._dead(needed, switches) if switches else set()
        for node in suspects:
            if node.name in dead:
                continue
            if is_write(node.op):
                yield node, self._name(node.inputs[0]) if node.inputs else "", bool(switches)
            else:
                for scope in self._inner(node):
                    for write, variable, conditional in scope.writes():
                        yield write, variable, conditional or node.op in _IFS

    def _inner(self, node: NodeDef) -> Iterator[_Scope]:
        names = self._library.used_by(node)
        if node.op in _IFS and node.inputs and (taken := self._truth(node.inputs[0])) is not None:
            key = "then_branch" if taken else "else_branch"
            names = [node.attr[key].func.name] if key in node.attr else names
        for name in names:
            body = self._library.flat(name)
            # The arguments are the last operands, after a predicate if there is one.
            passed = dict(zip(body.arguments[::-1], node.inputs[::-1], strict=False))
            truths = {k: self._truth(ref) for k, ref in passed.items()} if node.op in _IFS else {}
            outer = {k: self._name(ref) for k, ref in passed.items()}
            yield _Scope(body, self._library, self._tensors, outer, truths)

    def _name(self, ref: Ref) -> str:
        name = source_of(self._function, ref)[0].name
        return self._names.get(name, name)

    def _truth(self, ref: Ref) -> bool | None:
        """The value of a predicate, if it plainly is a constant."""
        negated = False
        for _ in self._function.nodes:
            node = source_of(self._function, ref, _RESHAPES)[0]
            to_bool = (
                node.op == "Cast"
                and "DstT" in node.attr
                and node.attr["DstT"].type == TYPE_NUMBERS["bool"]
            )
            if not node.inputs or not (to_bool or node.op == "LogicalNot"):
                break
            ref, negated = node.inputs[0], negated != (node.op == "LogicalNot")
        truth = self._truths.get(node.name)
        try:
            if node.op in (GIVEN, "Const") and "value" in node.attr:
                value = node.attr["value"]
                array = value().array if node.op == GIVEN else self._tensors.array(value.tensor)
                truth = bool(array) if array.ndim == 0 else None
        except CanonError:  # An input, or a tensor that the builder will report if it is needed.
            return None
        return None if truth is None else truth != negated

    def _dead(self, needed: dict[str, NodeDef], switches: list[NodeDef]) -> set[str]:
        """The nodes behind the side of a Switch that its constant predicate never takes."""
        users: dict[str, list[tuple[NodeDef, int]]] = {}
        for node in needed.values():
            controls = [] if node.op in _MERGES else [(name, -1) for name in node.controls]
            for name, index in node.inputs + controls:
                users.setdefault(name, []).append((node, index))
        stack = []
        for node in switches:
            if len(node.inputs) == 2 and (taken := self._truth(node.inputs[1])) is not None:
                stack += [user for user, index in users.get(node.name, ()) if index == (not taken)]
        dead: set[str] = set()
        alive = {node.name: len(node.inputs) for node in needed.values() if node.op in _MERGES}
        while stack:
            name = stack.pop().name
            alive[name] = alive.get(name, 1) - 1  # A Merge lives while any of its inputs does.
            if alive[name] == 0:
                dead.add(name)
                stack += [user for user, _ in users.get(name, ())]
        return dead
