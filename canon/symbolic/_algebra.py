"""What can be proved about dimensions, and the functions that rest on proofs."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from ..errors import CanonError
from ._expr import Atom, Call, Dim, Expr, Kind, Symbol, call, interval, order, polynomial, terms_of

_PROOF_DEPTH = 4


def bounds(dim: Dim) -> tuple[int, int]:
    """Numbers that `dim` never lies outside."""
    return interval(dim)


def nonnegative(dim: Dim) -> bool:
    """Whether `dim >= 0` is proved."""
    return dim >= 0 if isinstance(dim, int) else _prove(dim, _PROOF_DEPTH)


@lru_cache(4096)
def _prove(dim: Dim, depth: int) -> bool:
    low, high = interval(dim)
    if low >= 0 or high < 0 or not depth:
        return low >= 0
    if min(_samples(dim)) < 0:  # Most claims are false, and a search is slowest when it fails.
        return False
    for atoms, factor in terms_of(dim):
        if len(atoms) != 1 or not isinstance(atom := atoms[0], Call):
            continue
        rest = dim - polynomial({atoms: factor})
        if atom.kind == "floordiv":
            numerator, divisor = atom.arguments
            if isinstance(divisor, int):
                # n - (d - 1) <= d * (n // d) <= n. Take the end that makes the term least. An
                # integer is at least 0 if d times it is above -d.
                least = factor * (numerator - (divisor - 1) if factor > 0 else numerator)
                if _prove(rest * divisor + least + divisor - 1, depth - 1):
                    return True
            continue
        # The atom equals one of its arguments; a max is also at least each, a min at most each.
        enough = any if atom.kind == ("max" if factor > 0 else "min") else all
        if enough(_prove(rest + factor * a, depth - 1) for a in atom.arguments):
            return True
    return False


_SAMPLED: dict[Kind, Callable[..., int]] = {
    "floordiv": lambda a, b: a // (b or 1),
    "min": min,
    "max": max,
    "broadcast": max,
}


@lru_cache(4096)
def _samples(dim: Dim | Atom) -> Sequence[int]:
    """The values of `dim` where all symbols are 0, where all are 2, and where all are large."""
    if isinstance(dim, int):
        return (dim,) * 3
    if isinstance(dim, Call):
        return list(map(_SAMPLED[dim.kind], *map(_samples, dim.arguments)))
    if not isinstance(dim, Expr):
        return (0, 2, 1 << 20)
    terms = [
        map(math.prod, zip(_samples(factor), *map(_samples, atoms), strict=True))
        for atoms, factor in dim.terms
    ]
    return list(map(sum, zip(*terms, strict=True)))


def _flatten(kind: Kind, dims: Iterable[Dim]) -> list[Dim]:
    flat: list[Dim] = []
    for dim in dims:
        atom = dim.atom if isinstance(dim, Expr) else None
        flat += atom.arguments if isinstance(atom, Call) and atom.kind == kind else [dim]
    return sorted(dict.fromkeys(flat), key=order)


@lru_cache(4096)
def _extreme(kind: Kind, dims: tuple[Dim, ...]) -> Dim:
    sign = 1 if kind == "max" else -1
    kept = _flatten(kind, dims)
    for dim in list(kept):
        if any(other != dim and nonnegative((other - dim) * sign) for other in kept):
            kept.remove(dim)
    return kept[0] if len(kept) == 1 else call(kind, tuple(kept))


def maximum(*dims: Dim) -> Dim:
    """The largest of `dims`."""
    return _extreme("max", dims)


def minimum(*dims: Dim) -> Dim:
    """The smallest of `dims`."""
    return _extreme("min", dims)


@lru_cache(4096)
def broadcast(*dims: Dim) -> Dim:
    """The size that `dims` broadcast to. Not their maximum: 1 broadcasts with 0 to 0."""
    kept = [dim for dim in _flatten("broadcast", dims) if dim != 1]
    numbers = [dim for dim in kept if isinstance(dim, int)]
    if len(numbers) > 1:
        raise CanonError(f"sizes {numbers[0]} and {numbers[1]} do not broadcast")
    if numbers:
        return numbers[0]
    for dim in list(kept):
        if any(_absorbs(other, dim) for other in kept if other != dim):
            kept.remove(dim)
    return call("broadcast", tuple(kept)) if len(kept) > 1 else kept[0] if kept else 1


def _absorbs(size: Dim, other: Dim) -> bool:
    """Whether `other` is 1 whenever `size` is. Then the two can only broadcast to `size`."""
    clamp = other.atom if isinstance(other, Expr) else None
    if isinstance(clamp, Call) and clamp.kind == "min" and size in clamp.arguments:
        return all(nonnegative(limit - 1) for limit in clamp.arguments if limit != size)
    big, small = _factors(size), _factors(other)
    if not big or not small:
        return False
    # Of n * r and n * r * r each absorbs the other, and the smaller must be the one to stay.
    if set(big) == set(small):
        return (len(big), order(size)) < (len(small), order(other))
    inside = [
        a
        for atom in big
        if isinstance(atom, Call) and atom.kind == "broadcast"
        for a in atom.arguments
    ]
    return set(small) < set(big) or other in inside


def _factors(dim: Dim) -> tuple[Atom, ...]:
    """The atoms of a product of atoms that are never negative; else none."""
    if isinstance(dim, int) or len(dim.terms) > 1 or dim.terms[0][1] != 1:
        return ()
    atoms = dim.terms[0][0]
    return atoms if all(atom._low >= 0 for atom in atoms) else ()


FUNCTIONS: dict[str, Callable[..., Dim]] = {
    "floordiv": operator.floordiv,
    "min": minimum,
    "max": maximum,
    "broadcast": broadcast,
}


def substitute(dim: Dim, values: Mapping[Symbol, Dim]) -> Dim:
    """`dim` with the symbols in `values` replaced. The others stay."""

    def value(atom: Atom) -> Dim:
        if isinstance(atom, Call):
            return FUNCTIONS[atom.kind](*(substitute(a, values) for a in atom.arguments))
        assert isinstance(atom, Symbol)
        return values[atom] if atom in values else polynomial({(atom,): 1})

    total: Dim = 0
    for atoms, factor in terms_of(dim):
        total += math.prod(map(value, atoms), start=factor)
    return total


def symbols(dim: Dim) -> list[Symbol]:
    """The symbols in `dim`, each once."""
    found: list[Symbol] = []
    for atoms, _ in terms_of(dim):
        for atom in atoms:
            if isinstance(atom, Call):
                found += [s for argument in atom.arguments for s in symbols(argument)]
            elif isinstance(atom, Symbol):
                found.append(atom)
    return list(dict.fromkeys(found))
