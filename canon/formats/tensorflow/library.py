"""The function library: reads FunctionDefs, inlines calls, and holds both to their limits."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...errors import CanonError, require, unknown_name
from ...ir import OPS, Op
from . import limits
from .signatures import result_offset
from .source import ARGUMENT, FORWARD, GIVEN, Function, NodeDef, Ref, parse_ref, take_nodes
from .variables import is_write

_CALLS = ("PartitionedCall", "StatefulPartitionedCall")


class Library:
    """Functions by name. Each is read when it is first needed; most are for training or saving."""

    def __init__(self, proto: Any) -> None:
        self._protos: dict[str, Any] = {}
        for function in proto.function:
            name = function.signature.name
            same = self._protos.setdefault(name, function) == function
            require(same, f"two functions are called {name!r}")
        self._functions: dict[str, Function] = {}
        self._sizes: dict[str, tuple[int, int, int]] = {}

    @property
    def empty(self) -> bool:
        return not self._protos and not self._functions

    def __contains__(self, name: str) -> bool:
        return name in self._functions or name in self._protos

    def __getitem__(self, name: str) -> Function:
        if name not in self._functions:
            if name not in self._protos:
                raise unknown_name("function", name, self._protos)
            try:
                self._functions[name] = self._read(self._protos[name])
            except CanonError as error:
                raise CanonError(f"function {name!r}: {error}") from None
        return self._functions[name]

    def add(self, function: Function) -> None:
        require(function.name not in self, f"two functions are called {function.name!r}")
        self._functions[function.name] = function

    def callee(self, node: NodeDef) -> str | None:
        """The function that `node` calls, if it is a call."""
        if node.op in _CALLS:
            require("f" in node.attr, f"{node} names no function")
            return str(node.attr["f"].func.name)
        return node.op if node.op in self._protos or node.op in self._functions else None

    def used_by(self, node: NodeDef) -> list[str]:
        """The functions that `node` calls or holds."""
        if self.empty:
            return []
        names = [node.op] if node.op in self else []
        kind = OPS.get(f"tf.{node.op}")
        if node.op in _CALLS or kind is None:
            keys = [] if node.op in ("Const", GIVEN) else sorted(node.attr)
        else:
            keys = [key for key in kind._fields if key in node.attr]
        for key in keys:
            if key[:1] != "_":  # Such an attribute may name a gradient, which is never run.
                value = node.attr[key]
                held = [value.func] if value.HasField("func") else value.list.func
                names += [function.name for function in held]
        return names

    def inline(self, function: Function, roots: Iterable[str] | None = None) -> None:
        """Replace each call that `roots` need with its body, whose nodes are named `call/node`."""
        if self.empty:
            return
        nodes = list(function.needed(roots).values())
        self._check_size(nodes)
        while nodes:
            node = nodes.pop()
            if (name := self.callee(node)) is not None:
                nodes += _expand(function, node, self[name])

    def flat(self, name: str) -> Function:
        """A copy of a function, with no calls in it."""
        new = self[name].copy()
        self.inline(new)
        return new

    def _check_size(self, nodes: list[NodeDef]) -> None:
        """Refuse recursion and runaway expansion before any of it is carried out."""
        count, text, _ = self._size(nodes, [])
        if count - len(nodes) > limits.NODES or text > limits.NAME_BYTES:
            raise CanonError(
                f"function calls expand to {count:,} nodes with {text:,} bytes of names; "
                f"the limits are {limits.NODES:,} and {limits.NAME_BYTES:,}"
            )

    def _size(self, nodes: Iterable[NodeDef], callers: list[str]) -> tuple[int, int, int]:
        """The count of nodes, the length of their names and the depth of calls, once expanded."""
        count = text = depth = 0
        for node in nodes:
            count, text = count + 1, text + len(node.name)
            for name in self.used_by(node):
                require(name not in callers, f"function {name!r} is recursive, through {node}")
                if name not in self._sizes and len(callers) < limits.CALL_DEPTH:
                    self._sizes[name] = self._size(self[name].nodes.values(), [*callers, name])
                inner = self._sizes.get(name, (0, 0, 0))
                require(
                    len(callers) + inner[2] < limits.CALL_DEPTH,
                    f"functions nest deeper than the limit of {limits.CALL_DEPTH}, at {name!r}",
                )
                count, text = count + inner[0], text + inner[1] + inner[0] * len(node.name)
                depth = max(depth, inner[2] + 1)
        return count, text, depth

    def _read(self, proto: Any) -> Function:
        signature = proto.signature
        function = Function(signature.name, {})
        for argument in (*signature.input_arg, *signature.output_arg):
            listed = argument.number_attr or argument.type_list_attr
            require(not listed, f"{argument.name!r} is a list of tensors, which is not supported")
        for argument in signature.input_arg:
            function.add(NodeDef(argument.name, ARGUMENT))
            function.arguments.append(argument.name)
        nodes = list(take_nodes(proto.node_def))
        for node, _ in nodes:
            function.add(node)
        for node, inputs in nodes:
            node.inputs = [self._ref(function, text, node) for text in inputs]
        for argument in signature.output_arg:
            require(argument.name in proto.ret, f"nothing is returned for {argument.name!r}")
            function.results.append(self._ref(function, proto.ret[argument.name], None))
        # TensorFlow runs a function's writes even where nothing depends on them.
        writes = [n.name for n in function.nodes.values() if is_write(n.op) or self.used_by(n)]
        function.effects = sorted({*proto.control_ret.values(), *writes})
        function.check()
        function.needed()
        return function

    def _ref(self, function: Function, text: str, user: NodeDef | None) -> Ref:
        """In a function, a tensor is `parameter`, or `node:result:k` for item k of a result."""
        path, item = parse_ref(text)
        name, _, result = path.partition(":")
        node = function.node(name, user)
        if not result:
            return name, item
        if node.op in self._protos:
            names = [argument.name for argument in self._protos[node.op].signature.output_arg]
            require(result in names, f"{node} has no result called {result!r}")
            return name, names.index(result) + item
        offset = result_offset(node, result)
        if offset is None and OPS.get(f"tf.{node.op}", Op).result_count is not Op.result_count:
            raise CanonError(f"{node} is a custom op, so the position of {result!r} is not known")
        return name, (offset or 0) + item


def _expand(function: Function, call: NodeDef, callee: Function) -> list[NodeDef]:
    """Put the body of `callee` into `function`, and make `call` forward its results."""
    if len(call.inputs) != len(callee.arguments):
        raise CanonError(
            f"{call} passes {len(call.inputs)} operands to {callee.name!r}, "
            f"which takes {len(callee.arguments)}"
        )
    passed = dict(zip(callee.arguments, call.inputs, strict=True))
    names = {name: ref[0] for name, ref in passed.items()}
    body = [node for node in callee.needed().values() if node.name not in passed]
    # The gate stands for the start of the call, which holds the body in its branch or loop frame.
    gate = NodeDef(f"{call.name}/", "NoOp", [], call.controls + [n for n, _ in call.inputs])
    added = [gate, *[NodeDef(f"{call.name}/{n.name}", n.op, attr=n.attr) for n in body]]
    for node in added:
        while node.name in function.nodes:
            node.name += "_"
        function.add(node)
    names.update((old.name, new.name) for old, new in zip(body, added[1:], strict=True))

    def moved(refs: list[Ref]) -> list[Ref]:
        return [passed.get(name) or (names[name], index) for name, index in refs]

    for old, new in zip(body, added[1:], strict=True):
        new.inputs = moved(old.inputs)
        new.controls = [names[name] for name in old.controls] + ([] if old.inputs else [gate.name])
    call.op, call.inputs = FORWARD, moved(callee.results)
    call.attr = {key: value for key, value in call.attr.items() if key == "Tout"}
    call.controls = [gate.name, *[names[name] for name in callee.effects]]
    return added
