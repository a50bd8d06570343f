"""Writes the type stubs of the ops. Run it after adding an op, or changing an op's signature.

A type checker cannot follow how an op's class takes its operands from `evaluate` and its
attributes from its fields, so the stubs spell that out.
"""

import inspect
import subprocess
import sys
import types
import typing
from pathlib import Path

import attrs
import numpy as np

import canon
from canon import ops
from canon.dialects import tensorflow as tf
from canon.ir import Tensor
from canon.ir.op import is_built_in

PACKAGE = Path(canon.__file__).parent
HEAD = """# Written by tests/stubs.py. Do not edit.
# mypy: disable-error-code="misc"
import typing as _t
from collections.abc import Iterable as _Iterable

import numpy as _np
import numpy.typing as _npt

from canon import ir as _ir
"""
ALIASES = """
_Operand: _t.TypeAlias = _ir.Value | _npt.ArrayLike
_Results: _t.TypeAlias = tuple[_ir.Value, ...] | _t.Any
"""
# For each type of attribute: what the op holds, and what it is made from.
TYPES = {
    np.dtype: ("_np.dtype[_t.Any]", "_npt.DTypeLike"),
    Tensor: ("_ir.Tensor", "_ir.Tensor | _npt.ArrayLike"),
    canon.Graph: ("_ir.Graph", "_ir.Graph"),
    typing.Any: ("_t.Any", "_t.Any"),
    type(None): ("None", "None"),
}


def spelt(annotation, given):
    origin, arguments = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if origin in TYPES:
        return TYPES[origin][given]
    if origin is typing.Literal:
        return "str" if given else f"_t.Literal[{', '.join(map(repr, arguments))}]"
    parts = ["..." if part is ... else spelt(part, given) for part in arguments]
    if origin is tuple:
        return f"_Iterable[{parts[0]}]" if given else f"tuple[{', '.join(parts)}]"
    return " | ".join(parts) if origin in (typing.Union, types.UnionType) else origin.__name__


def fields(kind):
    for field in attrs.fields(kind):
        owner = next(base for base in kind.__mro__ if field.name in inspect.get_annotations(base))
        holder = type("Holder", (), {"__annotations__": {"it": field.type}})
        hint = typing.get_type_hints(holder, vars(sys.modules[owner.__module__]))["it"]
        yield field.name, hint, field.default is not attrs.NOTHING


def body(kind):
    """The attributes, then the call that applies the op, then the one that makes it."""
    found = list(fields(kind))
    made = [f"{name}: {spelt(hint, True)}{' = ...' * default}" for name, hint, default in found]
    # A pattern may leave any attribute out.
    applied = [f"{name}: {spelt(hint, True)} = ..." for name, hint, _ in found]
    operands = [
        f"{name}: _Operand{' | None = ...' * (k in kind._optional)}"
        for k, name in enumerate(kind.operand_names)
    ] or ["first: _Operand"]
    rest = ["*others: _Operand"] if kind.variadic else ["*"] * bool(found)
    result = "_ir.Value" if kind.result_count is canon.Op.result_count else "_Results"
    return (
        *[f"{name}: {spelt(hint, False)}" for name, hint, _ in found],
        "@_t.overload",
        f"def __new__({', '.join(['cls', *operands, '/', *rest, *applied])}) -> {result}: ...",
        "@_t.overload",
        f"def __new__({', '.join(['cls', *['*'] * bool(found), *made])}) -> _t.Self: ...",
    )


def classes(kinds, root):
    """A class for each of `kinds`. Those with one signature have it from a common base."""
    bodies = {kind: body(kind) for kind in kinds}
    shared = {}
    for kind in sorted(kinds, key=lambda kind: (len(kind.__mro__), kind.__name__)):
        lines, name = bodies[kind], kind.__name__
        parents = [base for base in kind.__mro__[1:] if base in kinds][:1]
        bases = [base.__name__ for base in parents] or [root]
        if parents and bodies[parents[0]] == lines:
            lines = ()
        elif not parents and list(bodies.values()).count(lines) > 1:
            if lines not in shared:
                shared[lines] = f"_Like{name}"
                yield _class(shared[lines], bases, lines)
            bases, lines = [shared[lines]], ()
        if kind.decompose is not canon.Op.decompose:
            lines += ("def decompose(self, *operands: _t.Any, **_: _t.Any) -> _ir.Value: ...",)
        lines += tuple(
            f"{name}: _t.Any"
            for name in dir(kind)
            if not name.startswith("_") and not hasattr(canon.Op, name) and name not in kind._fields
            if isinstance(getattr(kind, name), property)
        )
        if "dtypes" in vars(kind) and kind.abstract and not parents:
            lines += ("dtypes: _t.ClassVar[tuple[_np.dtype[_t.Any], ...]]",)
        yield _class(name, bases, lines)


def _class(name, bases, lines):
    return "\n    ".join([f"class {name}({', '.join(bases)}):", *(lines or ["..."])])


def stub(module, names, root):
    things = {name: getattr(module, name) for name in names}
    kinds = [
        thing
        for thing in things.values()
        if inspect.isclass(thing) and thing.__module__.startswith(module.__name__)
        if thing.__name__ != root
    ]
    imports = [
        f"from {getattr(thing, '__module__', '').replace('types', 'canon.ops._build')} "
        f"import {name} as {name}"
        for name, thing in things.items()
        if thing not in kinds
    ]
    return "\n".join([HEAD, *imports, ALIASES, *classes(kinds, root)])


def stubs():
    """The text of each stub, by its path."""
    source_ops = [name for name in dir(tf) if is_built_in(getattr(tf, name))]
    return {
        PACKAGE / "ops/__init__.pyi": stub(ops, ops.__all__, "_ir.CanonicalOp"),
        PACKAGE / "dialects/tensorflow/__init__.pyi": stub(tf, source_ops, "TensorFlowOp"),
    }


if __name__ == "__main__":
    for path, text in stubs().items():
        path.write_text(text, "utf-8")
        for command in (["check", "--fix-only"], ["format"]):
            subprocess.run([sys.executable, "-m", "ruff", *command, "--quiet", path], check=True)
