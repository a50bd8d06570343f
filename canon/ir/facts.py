"""What inference knows about a value."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias
from weakref import WeakValueDictionary

import attrs
import numpy as np

from ..errors import CanonError
from ..symbolic import Dim, Expr
from .dtype import BOOL, INDICES, Array, Carried, DType, limits

MAX_ELEMENTS = 64
"""The largest integer tensor whose elements are tracked."""

# A larger expression is dropped, so that facts stay small along a chain of any length.
MAX_WEIGHT = 48
# Sizes are taken not to overflow, but a hash of a size does: large factors end the tracking.
_MAX_FACTOR = 2**24
_RANGES = {dtype: limits(dtype) for dtype in (*INDICES, BOOL)}
_interned: WeakValueDictionary[object, Facts] = WeakValueDictionary()

Fact: TypeAlias = Literal["dtype", "rank", "size", "value"]


class Unknown(CanonError):
    """A fact was read that inference has not found. In a rule, this defers the rule."""

    def __init__(self, fact: Fact, value: Any = None) -> None:
        super().__init__(fact, value)
        self.fact, self.value = fact, value

    def __str__(self) -> str:
        value = "an operand" if self.value is None else self.value
        return f"the {self.fact} of {value} is not known"


@attrs.frozen(init=False, eq=False, repr=False)
class Facts:
    """A dtype, a shape and, for a small integer or bool tensor, the elements in row-major order.

    `dtype` is None while the value is pending, `shape` if it is unranked, and an element if it is
    unknown. `Op.infer` may give None for a size that depends on data; the result then gets a
    symbol of its own there. Equal facts are one object.
    """

    dtype: Any
    shape: tuple[Any, ...] | None
    elements: tuple[Dim | None, ...] | None
    _traced: bool
    """Whether every element is a number or a symbolic size."""
    _known: bool
    """Whether every element is a number."""

    def __new__(
        cls,
        dtype: DType | Carried | None,
        shape: Iterable[Dim | None] | None = None,
        elements: Iterable[Dim | None] | None = None,
    ) -> Facts:
        dims = None if shape is None else tuple(map(_size, shape))
        known = None
        if elements is not None and tracks_elements(dtype, dims):
            known = tuple(_element(e, dtype) for e in elements)
            known = None if known and known.count(None) == len(known) else known
        key = (dtype is None, dtype, dims, known)  # To numpy, None equals float64.
        facts = _interned.get(key)
        if facts is None:
            facts = _interned[key] = object.__new__(cls)
            all_sizes = known is not None and None not in known
            all_numbers = known is not None and all(type(element) is int for element in known)
            facts.__attrs_init__(dtype, dims, known, all_sizes, all_numbers)
        return facts

    @property
    def dims(self) -> tuple[Any, ...]:
        """The shape. Inside `Op.infer`, reading it from an unranked operand leaves the results
        pending."""
        if self.shape is None:
            raise Unknown("rank")
        return self.shape

    @property
    def rank(self) -> int:
        return len(self.dims)

    @property
    def static(self) -> bool:
        """Whether every size is a number."""
        return self.shape is not None and all(type(size) is int for size in self.shape)

    @property
    def items(self) -> Array:
        """The elements as an array of objects, with None for each unknown one. Needs `static`."""
        items = np.empty(math.prod(self.dims), object)
        if self.elements:
            items[:] = self.elements
        return items.reshape(self.dims)

    def contradicts(self, other: Facts) -> bool:
        """Whether no tensor can have both these facts and `other`."""
        if self is other or self.dtype is None or other.dtype is None:
            return False
        if self.dtype != other.dtype:
            return True
        if self.shape is None or other.shape is None:
            return False
        pairs = zip(
            self.shape + (self.elements or ()), other.shape + (other.elements or ()), strict=False
        )
        return len(self.shape) != len(other.shape) or any(
            a != b and type(a) is int and type(b) is int for a, b in pairs
        )

    def __deepcopy__(self, memo: object) -> Facts:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Facts, (self.dtype, self.shape, self.elements)

    def __repr__(self) -> str:
        if self.dtype is None:
            return "pending"
        if self is ABSENT:
            return "absent"
        sizes = "..." if self.shape is None else ", ".join(map(str, self.shape))
        return f"{self.dtype.name}[{sizes}]"


def tracks_elements(dtype: DType | Carried | None, shape: tuple[Dim | None, ...] | None) -> bool:
    """Whether a value of this type is small enough to have its elements in its facts."""
    if dtype not in _RANGES or shape is None:
        return False
    numbers = [size for size in shape if type(size) is int]
    return len(numbers) == len(shape) and math.prod(n or 1 for n in numbers) <= MAX_ELEMENTS


def _size(size: Dim | None) -> Dim | None:
    """`size` as facts hold it: None for an expression that is too large to track."""
    if isinstance(size, Expr):
        return size if size._weight <= MAX_WEIGHT else None
    if size is not None and size < 0:
        raise CanonError(f"a size cannot be {size}")
    return size if size is None else int(size)


def _element(element: Dim | None, dtype: Any) -> Dim | None:
    """`element` as facts hold it: None if it is too intricate, or does not fit `dtype`."""
    if isinstance(element, Expr):
        modest = all(abs(factor) <= _MAX_FACTOR for _, factor in element.terms)
        return _size(element) if modest and dtype != BOOL else None
    low, high = _RANGES[dtype]
    return int(element) if element is not None and low <= element <= high else None


PENDING = Facts(None)
LIST = Facts(np.dtype(object), ())
"""The facts of a list of tensors. One exists only until the ops that read it are lowered."""
NOTHING: Array = np.empty(0, "V0")
"""What an absent operand or result holds in a run. `Op.evaluate` sees None in its place."""
ABSENT = Facts(NOTHING.dtype, NOTHING.shape)
