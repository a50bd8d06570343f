"""How an op describes its valid uses, so that the checker can generate them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import attrs
import numpy as np

from .dtype import DTYPES, INT64, Array, DType, Family, as_dtype
from .facts import NOTHING

if TYPE_CHECKING:
    from numpy.typing import DTypeLike

T = TypeVar("T")
MAX_RANK = 5


@attrs.frozen(kw_only=True)
class Need:
    """What an op needs of one operand. The fields are the arguments of `Draw.operand`."""

    dtypes: tuple[DType, ...] = DTYPES
    shape: tuple[int | None, ...] | None = None
    min_rank: int = 0
    max_rank: int = MAX_RANK
    min_size: int = 0
    broadcasts: tuple[int, ...] | None = None
    within: tuple[float, float] | None = None
    nonzero: bool = False
    values: Array | None = attrs.field(default=None, eq=False)

    def but(self, **changes: Any) -> Need:
        return attrs.evolve(self, **changes)


ABSENCE = Need(dtypes=(NOTHING.dtype,), shape=NOTHING.shape, values=NOTHING)


def _as_dtypes(given: Any) -> tuple[DType, ...]:
    if isinstance(given, Family):
        return tuple(given)
    listed = [given] if isinstance(given, np.dtype | str | type) else given
    return tuple([each if isinstance(each, np.dtype) else as_dtype(each) for each in listed])


class Draw(ABC):
    """The choices that `Op.generate` makes. The lowest or first choice is the simplest.

    A generator asks for each operand once and gets the array that it holds in this example, so
    later operands and the attributes can depend on earlier ones. Operands fill the positions
    from left to right, unless `at` names one.
    """

    @abstractmethod
    def integer(self, low: int, high: int) -> int:
        """A number from `low` to `high`, both included."""

    @abstractmethod
    def _supply(self, need: Need, at: int | None) -> Array:
        """Make an operand that meets `need`, or abandon the example."""

    def operand(
        self,
        dtypes: DTypeLike | Sequence[DTypeLike] = DTYPES,
        shape: Sequence[int | None] | None = None,
        *,
        min_rank: int = 0,
        max_rank: int = MAX_RANK,
        min_size: int = 0,
        broadcasts: Sequence[int] | None = None,
        within: tuple[float, float] | None = None,
        nonzero: bool = False,
        at: int | None = None,
    ) -> Array:
        """An operand whose values the checker chooses.

        `shape` fixes the rank and each size that is not None; `min_size` bounds the free sizes;
        `broadcasts` is a shape to be compatible with; `within` bounds the values, inclusively.
        """
        need = Need(
            dtypes=_as_dtypes(dtypes),
            shape=None if shape is None else tuple(shape),
            min_rank=min_rank,
            max_rank=max_rank,
            min_size=min_size,
            broadcasts=None if broadcasts is None else tuple(broadcasts),
            within=within,
            nonzero=nonzero,
        )
        return self._supply(need, at)

    def parameter(self, values: Any, dtype: DType = INT64, *, at: int | None = None) -> Array:
        """An operand with just these values. The checker makes it constant, computed or fed."""
        array = np.asarray(values, dtype)
        return self._supply(Need(dtypes=(array.dtype,), shape=array.shape, values=array), at)

    def present(self, *, at: int | None = None) -> bool:
        """Whether an optional operand is given. If so, draw it next; if not, it is absent."""
        if self.boolean():
            return True
        self._supply(ABSENCE, at)
        return False

    def arity(self, low: int, high: int) -> int:
        """How many operands, in all, a variadic op gets."""
        return self.integer(low, high)

    def boolean(self) -> bool:
        return bool(self.integer(0, 1))

    def choice(self, options: Sequence[T]) -> T:
        return options[self.integer(0, len(options) - 1)]

    def size(self, low: int = 0, high: int = 4) -> int:
        """As `integer`, but it leans toward the other sizes in the example."""
        return self.integer(low, high)

    def length(self, low: int = 0) -> int:
        """A size with no upper bound. It is small, unless the checker is trying large ones."""
        return self.size(low, max(low, 4))

    def shape(self, min_rank: int = 0, max_rank: int = 3, min_size: int = 0) -> tuple[int, ...]:
        return tuple(self.size(min_size) for _ in range(self.integer(min_rank, max_rank)))

    def factors(self, count: int) -> tuple[int, ...]:
        """A shape with `count` elements."""
        rank = self.integer(0 if count == 1 else 1, MAX_RANK)
        sizes = []
        for _ in range(rank - 1):
            divisors = [n for n in range(1, count + 1) if count % n == 0]
            sizes.append(self.choice(divisors) if count else self.size())
            count //= sizes[-1] or 1
        shape = [*sizes, count][:rank]
        return tuple(shape[axis] for axis in self.permutation(rank))

    def axis(self, rank: int, *, negative: bool = False) -> int:
        """An axis of `rank` axes, counted from the end at times if `negative` allows."""
        axis = self.integer(0, rank - 1)
        return axis - rank if negative and self.boolean() else axis

    def axes(self, rank: int, *, negative: bool = False) -> tuple[int, ...]:
        """Distinct axes, in any order, perhaps none."""
        chosen = self.permutation(rank)[: self.integer(0, rank)]
        return tuple(axis - rank if negative and self.boolean() else axis for axis in chosen)

    def permutation(self, rank: int) -> tuple[int, ...]:
        left = list(range(rank))
        return tuple(left.pop(self.integer(0, len(left) - 1)) for _ in range(rank))
