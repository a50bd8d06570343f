"""Prints graphs. The syntax is a small part of Python's."""

from __future__ import annotations

import json
import keyword
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import CanonError
from ..ir import Array, Const, Facts, Graph, Input, Node, Output, Tensor, Value
from ..ir.dtype import FLOATS
from ..symbolic import Dim, Symbol
from ..symbolic._expr import spell
from ._syntax import MAIN, UNNAMED, VERSION

_INLINE = 64
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def dumps(graph: Graph) -> str:
    """The text form of `graph`, with every weight written out."""
    return Printer(None).text(graph)


class Printer:
    """`store` takes a large tensor and gives its offset among the weights."""

    def __init__(self, store: Callable[[Tensor], int] | None) -> None:
        self._store = store
        self._functions: dict[Graph, str] = {}
        self._blocks = [f"canon {VERSION}"]
        self._symbols: dict[str, str] = {}

    def text(self, graph: Graph) -> str:
        self._function(graph, MAIN)
        return "\n\n".join(self._blocks) + "\n"

    def _function(self, graph: Graph, title: str | None = None) -> str:
        if graph in self._functions:
            return self._functions[graph]
        variables: dict[Value, str] = {}
        taken: set[str] = set()
        parameters, lines = [], []
        for node in graph.ordered():
            if isinstance(node.op, Output):
                continue
            own = len(node.results) == 1 and _is_plain(node.name) and node.name not in taken
            for result in node.results:
                variables[result] = node.name if own and node.name else f"v{len(variables)}"
                taken.add(variables[result])
            source = "" if own or node.name is None else f" @ {_quoted(node.name)}"
            targets = ", ".join(variables[result] for result in node.results)
            if isinstance(node.op, Input):
                parameters.append(f"{targets}: {self._value(node.op.facts)}{source}")
            else:
                call = self._call(node, [variables[operand] for operand in node.operands])
                lines.append(f"{targets} = {call}{source}{self._comment(node)}")
        outputs = [f"{_quoted(name)}: {variables[v]}" for name, v in graph.outputs.items()]
        title = self._functions[graph] = title or f"graph{len(self._functions) + 1}"
        head = f"def {title}({', '.join(parameters)}):"
        self._blocks.append("\n    ".join([head, *lines, f"return {{{', '.join(outputs)}}}"]))
        return title

    def _call(self, node: Node, operands: list[str]) -> str:
        if isinstance(node.op, Const):
            return self._value(node.op.value)
        # Defaults are printed too, so that a file means the same if a default ever changes.
        attributes = [f"{name}={self._value(v)}" for name, v in node.op.attributes.items()]
        return f"{node.op.name}({', '.join(operands + attributes)})"

    def _comment(self, node: Node) -> str:
        if isinstance(node.op, Const) or node.results[0].pending:
            return ""
        facts = ", ".join(str(result.facts) for result in node.results)
        return f"  # {self._renumbered(facts if facts.isprintable() else ascii(facts))}"

    def _renumbered(self, text: str) -> str:
        symbols = self._symbols
        return re.sub(r"\?\d+", lambda m: symbols.setdefault(m[0], f"?{len(symbols)}"), text)

    def _value(self, value: Any) -> str:
        if isinstance(value, tuple):
            return f"[{', '.join(map(self._value, value))}]"
        if isinstance(value, Graph):
            return self._function(value)
        if isinstance(value, Tensor):
            array = value.array
            return f"Const({self._value(Facts(array.dtype, array.shape))}, {self._contents(value)})"
        if isinstance(value, Facts):
            if value.shape is None:
                return str(value)
            return f"{value.dtype.name}[{', '.join(map(self._size, value.shape)) or '()'}]"
        if isinstance(value, np.dtype):
            return value.name
        if isinstance(value, str):
            return _quoted(value)
        if value is None or type(value) in (bool, int, float, bytes):
            return repr(value)
        raise CanonError(f"the text form has no spelling for the attribute {value!r}")

    def _size(self, size: Dim | None) -> str:
        return "None" if size is None else spell(size, self._symbol)

    def _symbol(self, symbol: Symbol) -> str:
        name = self._renumbered(symbol.name)
        return name if _is_plain(name) else _quoted(name)

    def _contents(self, tensor: Tensor) -> str:
        array = tensor.array
        if tensor.splat is not None and (array.size > 4 or not array.ndim):
            return _numbers(np.asarray(tensor.splat))
        if array.size <= _INLINE or self._store is None:
            return _numbers(array.reshape(-1))
        return f'offset={self._store(tensor)}, sha256="{tensor.digest}"'


def _is_plain(name: str | None) -> bool:
    if name is None or keyword.iskeyword(name) or UNNAMED.fullmatch(name):
        return False
    return bool(_IDENTIFIER.fullmatch(name))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else ascii(text)


def _numbers(array: Array) -> str:
    """A scalar or a vector in the fewest digits that read back to the same bits."""
    words = [str(number) for number in array.reshape(-1)]
    if array.dtype in FLOATS:
        words = [
            "-nan" if word == "nan" and negative else word
            for word, negative in zip(words, np.signbit(array).flat, strict=True)
        ]
        if np.array(list(map(float, words)), array.dtype).tobytes() != array.tobytes():
            return f'hex="{array.tobytes().hex()}"'  # A NaN with a payload.
    return f"[{', '.join(words)}]" if array.ndim else words[0]
