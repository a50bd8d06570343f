"""The types that TensorFlow's ops take and give, and the names of their results.

A line of the table reads `TopKV2: T Tk=int32 -> values:T indices:index_type=int32`. A type is
fixed or is an attribute's, with its default; `N*T` is N tensors, and `*T` one for each type in T.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from ...errors import CanonError, require
from . import limits
from .schema import TYPE_NUMBERS, type_name
from .source import FORWARD, NodeDef

TABLE = Path(__file__).with_name("signatures.txt")
Types = tuple[str | None, ...]
"""Type names, with None for each that is not known."""


class _Argument(NamedTuple):
    name: str
    repeat: str | None
    type: str
    default: str


class _Signature(NamedTuple):
    operands: tuple[_Argument, ...]
    results: tuple[_Argument, ...]
    attributes: tuple[tuple[str, str], ...]
    """Those that the types depend on, each with its field of AttrValue."""


_Bindings = tuple[int | tuple[int, ...] | None, ...]


@cache
def _lines() -> dict[str, str]:
    rows = [line.split(": ", 1) for line in TABLE.read_text("ascii").splitlines()[1:]]
    return {op: text for ops, text in rows for op in ops.split()}


def _argument(text: str) -> _Argument:
    name, _, text = text.rpartition(":")
    repeat, star, text = text.rpartition("*")
    kind, _, default = text.partition("=")
    return _Argument(name, repeat if star else None, kind, default)


@lru_cache(4096)
def _signature(op: str) -> _Signature | None:
    if op not in _lines():
        return None
    operands, results = [tuple(map(_argument, s.split())) for s in _lines()[op].split("->")]
    attributes = {}
    for argument in operands + results:
        if argument.repeat:
            attributes[argument.repeat] = "i"
        if argument.type not in TYPE_NUMBERS:
            attributes[argument.type] = "list" if argument.repeat == "" else "type"
    return _Signature(operands, results, tuple(attributes.items()))


def _bindings(node: NodeDef, signature: _Signature) -> _Bindings:
    attr = node.attr
    return tuple(
        [
            None
            if name not in attr
            else tuple(attr[name].list.type)
            if field == "list"
            else getattr(attr[name], field)
            for name, field in signature.attributes
        ]
    )


def _expand(
    op: str, bindings: _Bindings, results: bool
) -> list[tuple[_Argument, str | None]] | None:
    """Each operand or result with its declared type; None if their number is not declared."""
    signature = _signature(op)
    assert signature
    given = dict(zip(dict(signature.attributes), bindings, strict=True))
    found: list[tuple[_Argument, str | None]] = []
    for argument in signature.results if results else signature.operands:
        value = given.get(argument.type, TYPE_NUMBERS.get(argument.type))
        count = given[argument.repeat] if argument.repeat else 1
        if isinstance(value, tuple):
            found += [(argument, type_name(number)) for number in value]
        elif argument.repeat == "" or not isinstance(count, int):
            return None
        else:
            limit = limits.RESULTS if results else limits.NODES
            require(0 <= count <= limit, f"{argument.repeat} is {count}; the limit is {limit:,}")
            found += [(argument, type_name(value) if value else None)] * count
    return found


def result_types(node: NodeDef, operands: Types | None = None) -> Types | None:
    """The types of the results, if their number is known. Checks `operands` against the node."""
    op = "PartitionedCall" if node.op == FORWARD else node.op  # An inlined call keeps its Tout.
    signature = _signature(op)
    try:
        return signature and _result_types(op, _bindings(node, signature), operands)
    except CanonError as error:
        raise CanonError(f"{node}: {error}") from None


@lru_cache(4096)
def _result_types(op: str, bindings: _Bindings, operands: Types | None) -> Types | None:
    # Where a type attribute is missing, the operands supply it.
    seen: dict[str, str] = {}
    declared = None if operands is None else _expand(op, bindings, results=False)
    if declared is not None and operands is not None:
        if len(declared) != len(operands):
            raise CanonError(f"it takes {len(declared)} operands, but has {len(operands)}")
        for k, ((argument, wanted), actual) in enumerate(zip(declared, operands, strict=True)):
            # A variable that was frozen or cut off is a plain tensor where its handle was.
            if actual is not None and "resource" not in (actual, wanted):
                wanted = wanted or seen.setdefault(argument.type, actual)
                require(wanted == actual, f"operand {k} has dtype {actual}, but must be {wanted}")
    results = _expand(op, bindings, results=True)
    if results is None:
        return None
    return tuple([name or seen.get(a.type) or a.default or None for a, name in results])


def operand_types(node: NodeDef) -> Sequence[str | None]:
    """The declared types of the operands; none, if they are not known."""
    signature = _signature(node.op)
    declared = signature and _expand(node.op, _bindings(node, signature), results=False)
    return [name for _, name in declared or ()]


def result_offset(node: NodeDef, result: str) -> int | None:
    """Where the result of that name starts among all; None for a custom op."""
    signature = _signature(node.op)
    if signature is None:
        return None
    if len(signature.results) <= 1 or signature.results[0].name == result:
        return 0
    names = [a.name for a, _ in _expand(node.op, _bindings(node, signature), results=True) or ()]
    require(result in names, f"{node} has no result called {result!r}")
    return names.index(result)
