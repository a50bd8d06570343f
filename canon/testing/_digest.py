"""A hash of all that a verdict rests on: the subject's code and what it refers to, and canon.

A stale pass would be a false one. So whatever cannot be followed to its end is `Undigestible`, and
such a subject is checked every time.
"""

from __future__ import annotations

import dis
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

import attrs
import numpy as np

from ..ir import Op
from ..rewrite import Pipeline
from ..rewrite.pattern.terms import Apply
from ._subject import Subject
from .generate.vocabulary import canonical_kinds, concrete, is_library

_PLAIN = (type(None), type(...), bool, int, float, complex, str, bytes, range, slice)
_INSTALLED = tuple({sysconfig.get_path(name) for name in ("purelib", "platlib")})
# What Python and attrs note on a class, and that says nothing of its behaviour.
_BOOKKEEPING = ("__firstlineno__", "__slotnames__", "_abc_impl", "__attrs_", "__annotat", "__doc__")


class Undigestible(Exception):
    pass


def digests(subject: Subject, *settings: object) -> tuple[str, str]:
    """One hash that ignores where the code stands in its files, and one that does not."""
    if isinstance(subject, Pipeline):
        raise Undigestible
    sha, lines = hashlib.sha256(_environment()), []
    seen: dict[int, tuple[int, object]] = {}
    stack: list[Any] = [subject, settings, canonical_kinds()]
    while stack:
        thing = stack.pop()
        if type(thing) in _PLAIN:
            sha.update(f"{thing!r},".encode())
        elif id(thing) in seen and type(thing) is not tuple:
            sha.update(f"@{seen[id(thing)][0]},".encode())
        else:
            if type(thing) is not tuple:  # Equal tuples may be one object or not.
                seen[id(thing)] = len(seen), thing
            parts = _parts(thing)
            sha.update(f"{type(thing).__qualname__}({len(parts)},".encode())
            stack += parts
            if isinstance(thing, CodeType):
                lines.append([line for *_, line in thing.co_lines()])
    code = sha.hexdigest()
    return code, code + hashlib.sha256(repr(lines).encode()).hexdigest()


@cache
def _environment() -> bytes:
    sha = hashlib.sha256(sys.version.encode())
    for package in ("numpy", "hypothesis", "ml_dtypes", "onnx"):
        sha.update(version(package).encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        sha.update(path.read_bytes())
    return sha.digest()


def _parts(thing: Any) -> list[Any]:
    """What `thing` is made of."""
    if type(thing) in (tuple, list):
        return list(thing)
    if type(thing) in (set, frozenset):
        return sorted(thing, key=repr)
    if type(thing) is dict:
        return list(thing.items())
    if isinstance(thing, np.ndarray) and thing.dtype != object:
        return [thing.dtype.name, thing.shape, hashlib.sha256(thing.tobytes()).digest()]
    if isinstance(thing, CodeType):
        names = thing.co_names, thing.co_varnames, thing.co_freevars
        signature = thing.co_argcount, thing.co_kwonlyargcount, thing.co_flags
        return [thing.co_code, thing.co_exceptiontable, thing.co_consts, names, signature]
    if isinstance(thing, FunctionType):
        return _function_parts(thing)
    if isinstance(thing, ModuleType):
        return _stamp(thing.__name__) or [_members(thing, ("__",))]
    if isinstance(thing, type):
        stamp = _stamp(thing.__module__)
        # A family of ops stands for all its members, and a user may have added one.
        family = concrete([thing]) if issubclass(thing, Op) and thing is not Op else ()
        return [
            thing.__qualname__,
            family,
            stamp or (thing.__bases__, _members(thing, _BOOKKEEPING)),
        ]
    if isinstance(thing, property | cached_property):
        return [getattr(thing, name, None) for name in ("fget", "fset", "func")]
    if isinstance(thing, GetSetDescriptorType | MemberDescriptorType):
        return [thing.__name__]
    if isinstance(thing, staticmethod | classmethod) or hasattr(thing, "cache_clear"):
        return [thing.__wrapped__]
    if attrs.has(type(thing)) and is_library(type(thing).__module__):
        # Not what a rule or a pattern has cached since it was made.
        fields = [field.name for field in attrs.fields(type(thing)) if field.init]
        kinds = concrete(thing.kinds) if isinstance(thing, Apply) else ()
        return [type(thing), kinds, *[getattr(thing, name) for name in fields]]
    return _reduced(thing)


def _function_parts(function: FunctionType) -> list[Any]:
    try:
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
    except ValueError:
        raise Undigestible from None
    # A library's decorator holds the user's function in its closure.
    if stamp := _stamp(function.__globals__.get("__name__", "")):
        return [function.__qualname__, stamp, closure]
    steps = list(_instructions(function.__code__))
    names = [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    imports = any(step.opname == "IMPORT_NAME" for step in steps)
    if imports or {"globals", "eval", "exec", "open", "__import__"}.intersection(names):
        raise Undigestible
    used = {name: function.__globals__.get(name) for name in names}
    defaults = function.__defaults__, function.__kwdefaults__
    return [function.__code__, used, closure, defaults, vars(function)]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _instructions(inner)


def _stamp(module: str) -> list[Any]:
    """What stands for a module that is not the user's own, in the place of its contents."""
    if module in ("os", "pathlib", "importlib"):  # Through these, a rule reads what is not code.
        raise Undigestible
    if is_library(module):
        return [module]
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return [module, Path(file).stat().st_mtime_ns] if file.startswith(_INSTALLED) else []


def _members(owner: Any, ignored: tuple[str, ...]) -> dict[str, Any]:
    """Without the methods that attrs writes from the fields, which are among the members."""
    return {
        name: member
        for name, member in vars(owner).items()
        if not name.startswith(ignored)
        and not (isinstance(member, FunctionType) and member.__code__.co_filename[:6] == "<attrs")
    }


def _reduced(thing: Any) -> list[Any]:
    """What pickle would save of `thing`."""
    if isinstance(thing, np.ufunc):
        return [thing.__name__]
    try:
        reduced = thing.__reduce_ex__(4)
    except Exception:
        raise Undigestible from None
    if isinstance(reduced, str):  # A name in a module, as a built-in function has.
        return [reduced, getattr(thing, "__module__", None)]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
