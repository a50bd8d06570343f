"""The representation of dimensions, and their ring arithmetic and floor division.

Everything is interned, so equal expressions are one object and hash at the speed of an id.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any, Literal, TypeAlias
from weakref import WeakValueDictionary

MAX_SIZE = 2**31 - 1
"""The largest value of a symbol."""

_interned: WeakValueDictionary[object, Any] = WeakValueDictionary()
_serials = itertools.count()
_key = attrgetter("_key")
Kind: TypeAlias = Literal["floordiv", "min", "max", "broadcast"]


class Atom:
    """A factor of a term. `_key` orders atoms; `_low` and `_high` bound their values."""

    __slots__ = ("__weakref__", "_high", "_key", "_low", "_weight")
    _key: tuple[Any, ...]
    _low: int
    _high: int
    _weight: int


class Symbol(Atom):
    """An unknown size: a named size of an input, or the size of `owner` along `axis`."""

    __slots__ = ("axis", "name", "owner")

    def __init__(self, name: str | None, owner: Any = None, axis: int = 0) -> None:
        serial = next(_serials)
        self.name, self.owner, self.axis = name or f"?{serial}", owner, axis
        self._key = (0, name) if name else (1, serial)
        self._low, self._high, self._weight = 0, MAX_SIZE, 1

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)

    def __repr__(self) -> str:
        return self.name


class Call(Atom):
    """A function of dimensions that polynomials cannot express."""

    __slots__ = ("arguments", "kind")

    def __init__(self, kind: Kind, arguments: tuple[Dim, ...]) -> None:
        self.kind, self.arguments = kind, arguments
        self._key = (2, kind, tuple(map(order, arguments)))
        self._weight = 1 + sum(a._weight for a in arguments if isinstance(a, Expr))
        lows, highs = zip(*map(interval, arguments), strict=True)
        if kind == "floordiv":
            if lows[1] >= 0:
                ends = [n // max(d, 1) for n in (lows[0], highs[0]) for d in (lows[1], highs[1])]
            else:
                ends = [sign * max(-lows[0], highs[0]) for sign in (-1, 1)]
            self._low, self._high = min(ends), max(ends)
        else:
            self._low = max(lows) if kind == "max" else min(lows)
            self._high = min(highs) if kind == "min" else max(highs)

    def __reduce__(self) -> tuple[Any, ...]:
        return _called, (self.kind, self.arguments)

    def __repr__(self) -> str:
        return _spell_atom(self, repr)


Monomial: TypeAlias = tuple[Atom, ...]
Terms: TypeAlias = tuple[tuple[Monomial, int], ...]


class Expr:
    """A polynomial that is not constant: sorted `terms`, with any constant term last."""

    __slots__ = ("__weakref__", "_high", "_key", "_low", "_weight", "terms")

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self._key = tuple((tuple(map(_key, atoms)), factor) for atoms, factor in terms)
        self._weight = sum(atom._weight for atoms, _ in terms for atom in atoms)
        self._low = self._high = 0
        for atoms, factor in terms:
            ends = [factor, factor]
            for atom in atoms:
                ends = [e * a for e in (min(ends), max(ends)) for a in (atom._low, atom._high)]
            self._low, self._high = self._low + min(ends), self._high + max(ends)

    @property
    def atom(self) -> Atom | None:
        """The atom that this is, if it is no more than that."""
        atoms, factor = self.terms[0]
        return atoms[0] if len(self.terms) == len(atoms) == factor == 1 else None

    def __add__(self, other: Dim) -> Dim:
        return _add(self, other) if isinstance(other, int | Expr) else NotImplemented

    def __mul__(self, other: Dim) -> Dim:
        return _multiply(self, other) if isinstance(other, int | Expr) else NotImplemented

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> Dim:
        return _multiply(self, -1)

    def __sub__(self, other: Dim) -> Dim:
        return self + -other

    def __rsub__(self, other: Dim) -> Dim:
        return -self + other

    def __floordiv__(self, other: Dim) -> Dim:
        return _divide(self, other)

    def __rfloordiv__(self, other: Dim) -> Dim:
        return _divide(other, self)

    def __mod__(self, other: Dim) -> Dim:
        return self - other * (self // other)

    def __rmod__(self, other: Dim) -> Dim:
        return other - self * (other // self)

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_terms, (self.terms,)

    def __repr__(self) -> str:
        return spell(self, repr)


Dim: TypeAlias = int | Expr


def spell(dim: Dim, name: Callable[[Symbol], str]) -> str:
    """`dim` in Python's syntax, with `name` for each of its symbols."""
    if not isinstance(dim, Expr):
        return str(dim)
    text = ""
    for atoms, factor in dim.terms:
        parts = [_spell_atom(atom, name) for atom in atoms]
        if abs(factor) != 1 or not atoms:
            parts.insert(0, str(abs(factor)))
        text += (" - " if factor < 0 else " + ") + "*".join(parts)
    return text[3:] if text[1] == "+" else f"-{text[3:]}"


def _spell_atom(atom: Atom, name: Callable[[Symbol], str]) -> str:
    if isinstance(atom, Call):
        return f"{atom.kind}({', '.join(spell(argument, name) for argument in atom.arguments)})"
    assert isinstance(atom, Symbol)
    return name(atom)


def symbol(name: str | None = None, *, owner: Any = None, axis: int = 0) -> Expr:
    """The size called `name`. With no name, a new size that equals no other."""
    return _of(_named(name, owner, axis) if name else Symbol(None, owner, axis))


def _named(name: str, owner: Any = None, axis: int = 0) -> Symbol:
    atom: Symbol | None = _interned.get(name)
    if atom is None:
        atom = _interned[name] = Symbol(name, owner, axis)
    return atom


def call(kind: Kind, arguments: tuple[Dim, ...]) -> Expr:
    return _of(_called(kind, arguments))


def _called(kind: Kind, arguments: tuple[Dim, ...]) -> Call:
    atom: Call | None = _interned.get((kind, arguments))
    if atom is None:
        atom = _interned[kind, arguments] = Call(kind, arguments)
    return atom


def _from_terms(terms: Terms) -> Dim:
    return polynomial({tuple(sorted(atoms, key=_key)): factor for atoms, factor in terms})


def order(dim: Dim) -> tuple[Any, ...]:
    """A sort key that depends on nothing but the expression. Constants come last."""
    return (0, dim._key) if isinstance(dim, Expr) else (1, dim)


def interval(dim: Dim) -> tuple[int, int]:
    return (dim._low, dim._high) if isinstance(dim, Expr) else (dim, dim)


def terms_of(dim: Dim) -> Terms:
    return dim.terms if isinstance(dim, Expr) else (((), dim),) if dim else ()


def polynomial(factors: dict[Monomial, int]) -> Dim:
    terms = [(atoms, factor) for atoms, factor in factors.items() if factor]
    if not any(atoms for atoms, _ in terms):
        return sum(factor for _, factor in terms)
    terms.sort(key=lambda term: (not term[0], tuple(map(_key, term[0]))))
    return _intern(tuple(terms))


def _intern(terms: Terms) -> Expr:
    expr: Expr | None = _interned.get(terms)
    if expr is None:
        expr = _interned[terms] = Expr(terms)
    return expr


def _of(atom: Atom) -> Expr:
    return _intern((((atom,), 1),))


@lru_cache(4096)
def _add(a: Dim, b: Dim) -> Dim:
    factors = dict(terms_of(a))
    for atoms, factor in terms_of(b):
        factors[atoms] = factors.get(atoms, 0) + factor
    return polynomial(factors)


@lru_cache(4096)
def _multiply(a: Dim, b: Dim) -> Dim:
    factors: dict[Monomial, int] = {}
    for (left, m), (right, n) in itertools.product(terms_of(a), terms_of(b)):
        atoms = tuple(sorted(left + right, key=_key))
        factors[atoms] = factors.get(atoms, 0) + m * n
    return polynomial(factors)


@lru_cache(4096)
def _divide(a: Dim, b: Dim) -> Dim:
    """Floor division. Common factors cancel, since a divisor is never 0 in a valid run."""
    if b == 0:
        raise ZeroDivisionError
    if a == 0:
        return 0
    terms = terms_of(a) + terms_of(b)
    number = math.gcd(*(factor for _, factor in terms)) * (1 if terms_of(b)[0][1] > 0 else -1)
    common = Counter(terms[0][0])
    for atoms, _ in terms:
        common &= Counter(atoms)
    a, b = (
        polynomial({tuple((Counter(m) - common).elements()): n // number for m, n in terms_of(d)})
        for d in (a, b)
    )
    if isinstance(b, int):
        return a // b if isinstance(a, int) else _divide_by_number(a, b)
    ratio = terms_of(a)[0][1] // b.terms[0][1]
    return ratio if b * ratio == a else call("floordiv", (a, b))


def _divide_by_number(a: Expr, b: int) -> Dim:
    whole = polynomial({atoms: factor // b for atoms, factor in a.terms})
    rest = polynomial({atoms: factor % b for atoms, factor in a.terms})
    low, high = interval(rest)
    if low // b == high // b:
        return whole + low // b
    offset = dict(terms_of(rest)).get((), 0)
    varying = rest - offset
    assert isinstance(varying, Expr)
    common = math.gcd(b, *(factor for _, factor in varying.terms))
    if common > 1:
        return whole + (varying // common + offset // common) // (b // common)
    inner = varying.atom
    if isinstance(inner, Call) and inner.kind == "floordiv":
        numerator, divisor = inner.arguments
        if isinstance(divisor, int):
            return whole + (numerator + offset * divisor) // (divisor * b)
    return whole + call("floordiv", (rest, b))
