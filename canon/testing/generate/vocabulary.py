"""The numbers and ops that a rule mentions. Its guards compare with them, so cases use them."""

from __future__ import annotations

import contextlib
import dis
import functools
import math
import sys
from collections.abc import Iterable, Iterator, Mapping
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeGuard

import attrs
import numpy as np

from ...ir import Absent, CanonicalOp, Const, Input, Op, Opaque, Output
from ...ir.dtype import DTYPES
from ...ir.op import all_ops
from ...ops import Layer
from ...rewrite import GraphPass, Rule
from ...rewrite.pattern.terms import Apply, Exactly, Pattern, walk
from .contents import limits_of
from .shapes import LONG, SIZES

_LIBRARIES = frozenset(
    ["canon", "numpy", "networkx", "attr", "attrs", "hypothesis", "ml_dtypes", "onnx"]
)
_DTYPE_NAMES = frozenset([*(dtype.name for dtype in DTYPES), "bfloat16"])
_ASKS_LIMITS = frozenset(["finfo", "iinfo", "limits", "precision"])
_MAX_UNIT, _MAX_UNITS = 1 << 16, 6


@attrs.frozen
class Vocabulary:
    numbers: tuple[float, ...] = ()
    kinds: tuple[type[Op], ...] = ()
    """The ops that the code names. It may look for them beyond its pattern."""
    files: frozenset[str] = frozenset()
    """Where the code is."""
    caches: tuple[Any, ...] = ()
    """The functions in it that remember their results."""
    units: tuple[int, ...] = ()
    """The large sizes to try: the thresholds and divisors that the code names, and `LONG`."""
    dtypes: tuple[str, ...] = ()
    """The names of those that the code names."""
    asks_limits: bool = False
    """Whether the code looks up the range or the precision of a dtype."""


def is_library(module: str | None) -> bool:
    """Whether `module` is something that rules use, and so no part of a rule."""
    package = (module or "").partition(".")[0]
    return package in _LIBRARIES or package in sys.stdlib_module_names


def is_own_function(thing: Any) -> TypeGuard[FunctionType]:
    # A wrapper has the `__module__` of what it wraps.
    return isinstance(thing, FunctionType) and not is_library(thing.__globals__.get("__name__"))


def _is_own_object(thing: Any) -> bool:
    return not isinstance(thing, type | Op) and not is_library(type(thing).__module__)


def concrete(kinds: Iterable[type[Op]]) -> tuple[type[Op], ...]:
    """The ops of these classes and families that can be generated."""
    kinds, known = tuple(kinds), all_ops()
    # A class that a later one of its name has displaced is no longer among the known.
    own = [kind for kind in kinds if not kind.abstract]
    found = dict.fromkeys(own + [kind for kind in known if issubclass(kind, kinds)])
    if Absent not in own:
        found.pop(Absent, None)
    return tuple(kind for kind in found if kind not in (Input, Output, Opaque))


def canonical_kinds() -> tuple[type[Op], ...]:
    """The ops that the default canonical form may hold, constants aside."""
    return tuple(k for k in concrete([CanonicalOp]) if k is not Const and not issubclass(k, Layer))


def vocabulary_of(items: Iterable[Rule | GraphPass]) -> Vocabulary:
    names: set[str] = set()
    roots: list[Any] = []
    for item in items:
        roots += [*getattr(item, "patterns", ()), item.function]
    numbers: dict[float, None] = {}
    kinds: list[type[Op]] = []
    files, caches, words = set(), [], set()
    for thing in reachable(roots, names):
        if isinstance(thing, int | float | np.integer | np.floating) and thing == thing:
            with contextlib.suppress(OverflowError):
                numbers[float(thing)] = None
        elif isinstance(thing, type) and issubclass(thing, Op) and thing not in (Op, CanonicalOp):
            kinds.append(thing)
        elif isinstance(thing, str):
            words.add(thing)
        elif is_own_function(thing):
            files.add(thing.__code__.co_filename)
        elif hasattr(thing, "cache_clear") and not is_library(thing.__module__):
            caches.append(thing)
    sizes = [int(n) for n in map(abs, numbers) if max(SIZES) <= n <= _MAX_UNIT and n % 1 == 0]
    units = tuple(dict.fromkeys([*list(dict.fromkeys(sizes))[:_MAX_UNITS], *LONG]))
    dtypes = tuple(sorted(_DTYPE_NAMES & (names | words)))
    asks_limits = not _ASKS_LIMITS.isdisjoint(names)
    # What the code computes from its literals cannot be read from it, so guess the usual.
    roots_taken = "sqrt" in names or 0.5 in numbers
    radicands = [n for n in numbers if roots_taken and (n == 0.5 or (n > 1 and n % 1 == 0))]
    radicands += [n / math.pi for n in radicands if "pi" in names and n > 1]
    derived = [n**power for n in radicands for power in (0.5, -0.5)]
    derived += [math.log(n) for n in numbers if n > 1 and "log" in names]
    if asks_limits:
        derived += [n for dtype in DTYPES if dtype.name in dtypes for n in limits_of(dtype)]
    numbers.update(dict.fromkeys(derived))
    named = tuple(kind for kind in concrete(kinds) if kind not in (Const, Absent))
    return Vocabulary(
        tuple(numbers), named, frozenset(files), tuple(caches), units, dtypes, asks_limits
    )


def reachable(roots: list[Any], names: set[str]) -> Iterator[Any]:
    """All that `roots` refer to, short of libraries. `names` collects the identifiers met."""
    seen: dict[int, Any] = {}
    stack = roots[::-1]
    while stack:
        thing = stack.pop()
        if id(thing) not in seen:
            seen[id(thing)] = thing
            yield thing
            stack += _parts(thing, names)[::-1]


def _parts(thing: Any, names: set[str]) -> list[Any]:
    if isinstance(thing, Pattern):
        parts = walk(thing)
        pinned = [p.attributes for p in parts if isinstance(p, Apply)]
        # A match may be fed by more of its own ops, unless those would leave it pending.
        kinds = [k for p in parts if isinstance(p, Apply) for k in p.kinds if not k.abstract]
        inferred = [kind for kind in kinds if kind.infer is not Op.infer]
        return pinned + inferred + [p.values for p in parts if isinstance(p, Exactly)]
    if isinstance(thing, np.ndarray):
        return list(thing.flat[:16])
    if isinstance(thing, Mapping):
        return [*thing, *thing.values()][:256]
    if isinstance(thing, tuple | list):
        return list(thing[:256])
    if isinstance(thing, set | frozenset):
        return sorted(thing, key=repr)[:256]
    if isinstance(thing, functools.partial):
        return [thing.func, thing.args, thing.keywords]
    if isinstance(thing, type) and not issubclass(thing, Op) and not is_library(thing.__module__):
        return [getattr(member, "fget", member) for member in vars(thing).values()]
    if _is_own_object(thing):  # Such as the settings of a back end.
        slots = [getattr(thing, name, None) for name in getattr(thing, "__slots__", ())]
        return [getattr(thing, "__dict__", None), slots, type(thing)]
    if not is_own_function(thing):
        wraps = callable(thing) or isinstance(thing, classmethod)
        return [getattr(thing, "__wrapped__", None)] if wraps else []
    codes = [thing.__code__]
    for code in codes:
        codes += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    used = list({name: None for code in codes for name in code.co_names})
    names.update(used)
    found = [thing.__globals__[name] for name in used if name in thing.__globals__]
    for cell in thing.__closure__ or ():
        with contextlib.suppress(ValueError):
            found.append(cell.cell_contents)
    for module in [module for module in found if isinstance(module, ModuleType)]:
        offered = set(dir(module))
        found += [getattr(module, name) for name in used if name in offered]
    return [*map(_literals, codes), thing.__defaults__, thing.__kwdefaults__, *found]


@functools.lru_cache(4096)
def _literals(code: CodeType) -> list[Any]:
    """Read from the instructions, since from Python 3.14 on `co_consts` lacks small integers."""
    loads = ("LOAD_CONST", "RETURN_CONST", "LOAD_SMALL_INT", "LOAD_COMMON_CONSTANT")
    return [step.argval for step in dis.get_instructions(code) if step.opname in loads]
