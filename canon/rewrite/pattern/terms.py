"""Patterns: declarative, so that the checker can generate from them as well as match them."""

from __future__ import annotations

import itertools
import opcode
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import attrs
import numpy as np

from ...errors import CanonError, RuleError
from ...ir import Absent, Const, Op, Value
from ...ir.arithmetic import Arithmetic
from ...ir.dtype import FLOATS


class Pattern(Arithmetic):
    """Describes a value. One pattern object that is used twice describes one value."""

    __slots__ = ()

    def _apply(self, kind: type[Op], operands: tuple[Any, ...], attributes: dict[str, Any]) -> Any:
        return apply((kind,), operands, attributes)


@attrs.frozen(eq=False, repr=False)
class Variable(Pattern):
    """Matches any value or attribute. `*xs` matches any number of operands."""

    name: str

    def __iter__(self) -> Iterator[Pattern]:
        # `Concat(*xs)` and `(x,) = variables("x")` both come here. Only the caller's instruction
        # tells the assignment, which wants the variable itself.
        caller = sys._getframe(1)
        assigning = opcode.opname[caller.f_code.co_code[caller.f_lasti]] == "UNPACK_SEQUENCE"
        return iter([self if assigning else Rest(self)])

    def __repr__(self) -> str:
        return self.name


@attrs.frozen(eq=False, repr=False)
class Rest(Pattern):
    variable: Variable

    def __repr__(self) -> str:
        return f"*{self.variable}"


@attrs.frozen(eq=False, repr=False)
class Exactly(Pattern):
    """A constant with the shape of `values` and just those values, in whatever dtype it has."""

    values: Any
    _bytes: dict[Any, bytes] = attrs.field(factory=dict, init=False)

    def matches(self, value: Value) -> bool:
        return value.facts.shape == self.values.shape and value.constant and self.holds(value.array)

    def holds(self, array: Any) -> bool:
        if array.shape != self.values.shape:
            return False
        if array.dtype not in FLOATS:
            return bool(array.tolist() == self.values.tolist())
        if array.dtype not in self._bytes:
            with np.errstate(all="ignore"):
                self._bytes[array.dtype] = self.values.astype(array.dtype).tobytes()
        return bool(array.tobytes() == self._bytes[array.dtype])

    def __repr__(self) -> str:
        return repr(self.values.tolist())


@attrs.frozen(eq=False, repr=False)
class Apply(Pattern):
    """A node whose op is of one of `kinds`. An attribute is a variable, or the value it must be."""

    kinds: tuple[type[Op], ...]
    operands: tuple[Pattern, ...]
    attributes: Mapping[str, Any]

    def __getitem__(self, index: int) -> Pattern:
        return Result(self, index)

    def __iter__(self) -> Iterator[Pattern]:
        raise RuleError("pick the results of a pattern by index: pattern[0], pattern[1]")

    def __repr__(self) -> str:
        listed = [*map(repr, self.operands), *(f"{k}={v!r}" for k, v in self.attributes.items())]
        return f"{'|'.join(kind.name for kind in self.kinds)}({', '.join(listed)})"


@attrs.frozen(eq=False, repr=False)
class Result(Pattern):
    """One result of a node that has several. A bare Apply is its first."""

    inner: Pattern
    index: int

    def __repr__(self) -> str:
        return f"{self.inner}[{self.index}]"


@attrs.frozen(eq=False, repr=False)
class Constrained(Pattern):
    inner: Pattern
    constraint: Literal["constant", "ranked", "exclusive"]

    def __repr__(self) -> str:
        return f"{self.constraint}({self.inner})"


@attrs.frozen(eq=False, repr=False)
class Named(Pattern):
    variable: Variable
    inner: Pattern

    def __repr__(self) -> str:
        inner = self.inner
        if isinstance(inner, Apply) and inner.kinds == (Const,) and not inner.attributes:
            return f"literal({self.variable})"
        return f"named({self.variable}, {inner})"


@attrs.frozen(eq=False, repr=False)
class Either(Pattern):
    options: tuple[Pattern, ...]

    def __repr__(self) -> str:
        return f"either({', '.join(map(repr, self.options))})"


@attrs.frozen(eq=False, repr=False)
class Maybe(Either):
    """Its options are an op, and what stands in its place if it is absent."""

    def __repr__(self) -> str:
        return f"maybe({self.options[0]})"


@attrs.frozen(eq=False, repr=False)
class Together(Pattern):
    """Several roots, which are its operands."""

    operands: tuple[Pattern, ...]

    def __repr__(self) -> str:
        return f"together({', '.join(map(repr, self.operands))})"


def variables(names: str) -> Any:
    """Pattern variables: `x, y = variables("x y")`. A single name gives a single variable."""
    made = tuple(map(Variable, names.replace(",", " ").split()))
    for variable in made:
        if not variable.name.isidentifier() or variable.name in ("op", "root"):
            raise RuleError(f"a variable cannot be called {variable.name!r}")
    return made[0] if len(made) == 1 else made


def constant(pattern: Any) -> Any:
    """Matches a constant. The rule waits while the value is not one."""
    return Constrained(as_pattern(pattern), "constant")


def literal(variable: Any) -> Any:
    """Matches a Const node, and binds `variable` to it. Unlike `constant`, it never waits."""
    return named(variable, one_of(Const)())


def ranked(pattern: Any) -> Any:
    """Matches a value of known rank. The rule waits while it has none."""
    return Constrained(as_pattern(pattern), "ranked")


def exclusive(pattern: Any) -> Any:
    """Matches a value that nothing outside the match uses, and that is no output."""
    return Constrained(as_pattern(pattern), "exclusive")


def named(variable: Any, pattern: Any) -> Any:
    """Matches `pattern`, and binds `variable` to the value that it matches."""
    if not isinstance(variable, Variable):
        raise RuleError(f"named() takes a variable first, not {variable!r}")
    return Named(variable, as_pattern(pattern))


def either(*options: Any) -> Any:
    """Matches any of `options`. The function needs defaults for variables that some lack.

    At a root, an option wins over a later one that is a part of it.
    """
    return Either(tuple(map(as_pattern, options)))


def maybe(pattern: Any) -> Any:
    """Matches the op `pattern` or, where that is absent, just its first operand.

    The variables of an absent part are None. Of two matches at a root, the longer one wins.
    """
    present = as_pattern(pattern)
    op = unwrap(present)
    if not isinstance(op, Apply) or not op.operands or isinstance(op.operands[0], Rest):
        raise RuleError(f"maybe() takes an op with a first operand, not {present}")
    first = op.operands[0]
    # That only the op uses its operand is a demand of the op's, and goes with it.
    if isinstance(first, Constrained) and first.constraint == "exclusive":
        first = first.inner
    return Maybe((present, first))


def together(*roots: Any) -> Any:
    """Matches several nodes that share a value. The function returns a replacement for each."""
    if len(roots) < 2:
        raise RuleError("together() takes two patterns or more")
    return Together(tuple(map(as_pattern, roots)))


def one_of(*kinds: type[Op]) -> Callable[..., Any]:
    """Several ops as one: `one_of(Max, Min)(x, y)`."""
    return lambda *operands, **attributes: apply(kinds, operands, attributes)


def as_pattern(like: Any) -> Pattern:
    if isinstance(like, Pattern):
        return like
    if like is None:
        return Apply((Absent,), (), {})
    if not isinstance(like, Value) and (values := np.asarray(like)).dtype.kind in "biuf":
        return Exactly(values)
    raise RuleError(f"{like!r} cannot be part of a pattern; use a variable, an op or a number")


def apply(kinds: tuple[type[Op], ...], operands: Any, attributes: Mapping[str, Any]) -> Apply:
    """A checked pattern for a node."""
    patterns = tuple(map(as_pattern, operands))
    if not any(isinstance(p, Rest) for p in patterns):  # What is left off must be absent.
        while all(_may_end_before(kind, len(patterns)) for kind in kinds):
            patterns += (as_pattern(None),)
    fixed = sum(not isinstance(p, Rest) for p in patterns)
    if len(patterns) - fixed > 2:
        raise RuleError("an op can have at most two starred variables")
    normal = dict(attributes)
    for kind in kinds:
        wanted = len(kind.operand_names)
        if (fixed < wanted and fixed == len(patterns)) or (fixed > wanted and not kind.variadic):
            names = ", ".join([*kind.operand_names, "..."] if kind.variadic else kind.operand_names)
            raise RuleError(f"{kind.name} takes the operands ({names}); the pattern has {fixed}")
        for name, value in attributes.items():
            if not isinstance(value, Variable) or name not in kind._fields:
                try:
                    normal[name] = kind._normalise(name, value)
                except CanonError as error:
                    raise RuleError(str(error)) from None
    return Apply(kinds, patterns, normal)


def _may_end_before(kind: type[Op], position: int) -> bool:
    return position < len(kind.operand_names) and position in kind._optional


def walk(pattern: Pattern) -> list[Pattern]:
    """`pattern` and all its parts, each once, attribute variables included."""
    found: dict[Pattern, None] = {}
    stack = [pattern]
    while stack:
        part = stack.pop()
        if part not in found:
            found[part] = None
            stack += _parts(part)[::-1]
    return list(found)


def _parts(pattern: Pattern) -> Sequence[Pattern]:
    match pattern:
        case Variable() | Exactly():
            return ()
        case Apply(operands=operands, attributes=attributes):
            return [*operands, *[v for v in attributes.values() if isinstance(v, Pattern)]]
        case Named(variable, inner):
            return variable, inner
        case Rest(inner) | Result(inner) | Constrained(inner):
            return (inner,)
        case Either(parts) | Together(parts):
            return parts
    raise AssertionError(pattern)


def alternatives(pattern: Pattern) -> list[Pattern]:
    """Patterns without `either` that together match what `pattern` does."""
    choice = next((part for part in walk(pattern) if isinstance(part, Either)), None)
    if choice is None:
        return [pattern]
    chosen = (_substitute(pattern, {choice: option}) for option in choice.options)
    return list(itertools.chain.from_iterable(map(alternatives, chosen)))


def optional_names(pattern: Pattern) -> set[str]:
    """The variables that some match of `pattern` leaves out with a `maybe`."""

    def names(part: Pattern) -> set[str]:
        return {each.name for each in walk(part) if isinstance(each, Variable)}

    optional = [part.options for part in walk(pattern) if isinstance(part, Maybe)]
    return {name for present, absent in optional for name in names(present) - names(absent)}


def optional_depth(patterns: Sequence[Pattern]) -> int:
    """The most ops by which one choice of root in `patterns` extends a later one.

    That is 2 for `maybe(Tanh(maybe(Exp(x) + b)))`, and for `either(Tanh(Exp(x) + b), Exp(x))`.
    """
    roots, deepest = _outermost_ops(patterns), 0
    for k, root in enumerate(roots[:-1]):
        later, level, depth = set(map(str, roots[k + 1 :])), [root], 0
        while level := _outermost_ops([operand for op in level for operand in op.operands]):
            depth += 1
            if not later.isdisjoint(map(str, level)):
                deepest = max(deepest, depth)
    return deepest


def _outermost_ops(patterns: Sequence[Pattern]) -> list[Apply]:
    """The ops at which `patterns` start, for each choice of an `either`."""
    found: list[Apply] = []
    for part in map(unwrap, patterns):
        if isinstance(part, Either):
            found += _outermost_ops(part.options)
        elif isinstance(part, Apply):
            found.append(part)
    return list(dict.fromkeys(found))


def _substitute(pattern: Pattern, done: dict[Pattern, Pattern]) -> Pattern:
    """`pattern` with parts replaced. The others stay the same objects, so sharing survives."""
    if pattern not in done:
        changes: dict[str, Any] = {}
        for name in ("inner", "operands", "options"):
            old = getattr(pattern, name, ())
            if isinstance(old, Pattern):
                new: Any = _substitute(old, done)
            else:
                new = tuple(_substitute(part, done) for part in old)
            if new != old:
                changes[name] = new
        done[pattern] = attrs.evolve(pattern, **changes) if changes else pattern  # type: ignore[misc]
    return done[pattern]


def unwrap(pattern: Pattern) -> Pattern:
    """`pattern` without its names, constraints and result index."""
    while isinstance(pattern, Named | Constrained | Result):
        pattern = pattern.inner
    return pattern


def root_kinds(pattern: Pattern) -> list[type[Op]]:
    """The ops at which `pattern` can start. It is much cheaper than listing the alternatives."""
    root = unwrap(pattern)
    if isinstance(root, Either):
        return [kind for option in root.options for kind in root_kinds(option)]
    if isinstance(root, Together):
        return [kind for each in root.operands for kind in root_kinds(each)]
    return list(root.kinds) if isinstance(root, Apply) else []
