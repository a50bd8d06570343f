"""The leaves of a case: their contents, and how much of them a rule gets to know."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import ops
from ...ir import Array, Const, DType, Op, Tensor, Value, placeholder
from ...ir.draw import Need
from ...ir.dtype import BOOL, DTYPES, FLOAT16, FLOAT32, FLOAT64, FLOATS, INDICES, INT32, INT64
from . import labels
from .case import Term
from .choices import Rejected
from .computed import Computed
from .contents import POOL, confined, contents, converted, extremes, fits, limits_of
from .labels import CASE, Filling, Flavour, Hiding, Number, Origin
from .shapes import Shapes

if TYPE_CHECKING:
    from .builder import Builder

# An index is drawn below this and taken modulo the number of options, which differs by dtype.
_ANY_INDEX = 5040
_DTYPES = {FLOAT32: 20, FLOAT64: 10, FLOAT16: 4, INT32: 7, INT64: 6, BOOL: 3}
_FLAVOURS = (4, 4, 2, 2, 4, 3, 2, 1)
_PLAIN = (0, 1, -1, 2, 0.5, 3, -2, 4, 6, 0.25, -0.5, 1e-5)
SPECIAL = (-0.0, math.inf, -math.inf, math.nan)
"""As integers, these are 0 and the ends of the dtype."""
NUDGES = (1e-9, -1e-9, 1e-5, -1e-5, 1e-3, -1e-3, 1e-2, -1e-2)


class Unlowered(Op):
    """Its operand, but pending, as the result of a source op is."""

    dialect = "check"
    exact = True

    def evaluate(self, x: Array) -> Array:
        return x


class Leaves:
    def __init__(self, builder: Builder) -> None:
        self._builder, self._choices = builder, builder.choices
        # Long patterns match only if nearly all their leaves are as in a real model.
        self._tidy = self._choices.chance(CASE, "tidy", 30)
        self.plain = self._choices.chance(CASE, "plain", 15)
        self._faithful = self._choices.chance(CASE, labels.FAITHFUL, 20)
        self.shapes = Shapes(self._choices, builder.vocabulary.units, self._tidy)
        self.free_constants: dict[Value, Need] = {}
        """The constants whose elements were drawn, and so could be others."""

    def dtype(self, options: Sequence[DType], scope: str) -> DType:
        if len(options) == 1:
            return options[0]
        weights = [_DTYPES.get(dtype, 1) for dtype in options]
        return options[self._choices.weighted(scope, labels.DTYPE, weights)]

    def narrowed(self, need: Need, wish: Need, scope: str) -> Need:
        """`need`, made as much like `wish` as it allows."""
        if need.values is not None:
            return need
        changes: dict[str, Any] = {}
        dtypes = need.dtypes
        if wish.dtypes is not DTYPES:
            dtypes = tuple([dtype for dtype in need.dtypes if dtype in wish.dtypes])
            if dtypes and dtypes != need.dtypes:
                changes["dtypes"] = dtypes
        if wish.shape is not None or wish.min_rank or wish.broadcasts is not None or wish.min_size:
            shape = self.shapes.shape(wish, scope)
            if fits(shape, need):
                changes["shape"] = shape
        if need.within is None and wish.within is not None:
            changes["within"] = wish.within
        if wish.nonzero:
            changes["nonzero"] = True
        if wish.values is not None and dtypes and fits(wish.values.shape, need):
            changes["values"] = wish.values
        return need.but(**changes) if changes else need

    def make(self, need: Need, scope: str, name: str, constant: bool) -> Term:
        """A new constant, input, or small computation on sizes."""
        dtype = self.dtype(need.dtypes, scope)
        if dtype not in DTYPES:
            raise Rejected("an operand that is no tensor needs an op in the pattern")
        origin = Origin.CONSTANT if constant else self._origin(need, scope)
        if need.values is not None:
            array = need.values
        elif origin is Origin.CONSTANT:
            term = self.literal(self.constant(need, dtype, self.shapes.shape(need, scope), scope))
            self.free_constants[term.value] = need
            return term
        else:
            array = self.data(need, dtype, self.shapes.shape(need, scope), scope)
        if origin is Origin.COMPUTED and dtype in INDICES and 0 < array.size <= 10:
            if need.values is None:
                array = confined(array % 5, need)
            if array.min() > -(2**20) and array.max() < 2**20:
                return Computed(self._builder, scope, self._faithful).spelled(array)
        if origin is not Origin.FED and need.values is not None:
            return self.literal(array)
        return self.fed(array, need, scope, name)

    def _origin(self, need: Need, scope: str) -> Origin:
        if need.values is not None:
            weights = (0, 1, 9) if self._faithful else (4, 12, 4)
        elif self._tidy and need.broadcasts is not None:
            weights = (1, 12, 0)
        elif self._tidy and need.shape is not None and self._builder.peer is not None:
            weights = (5, 12, 0)  # Weights, most often.
        else:
            weights = (12, 7, 2)
        return self._choices.among(scope, Origin, weights)

    def literal(self, array: Array) -> Term:
        return self._builder.constant(Const(value=Tensor(array)))

    def data(self, need: Need, dtype: DType, shape: Sequence[int], scope: str) -> Array:
        weights = _FLAVOURS if self._builder.special else _FLAVOURS[: Flavour.SPECIAL]
        flavour = self._choices.among(scope, Flavour, weights)
        start = self._choices.below(scope, labels.START, POOL)
        return self.flavoured(need, dtype, shape, flavour, start)

    def flavoured(
        self, need: Need, dtype: DType, shape: Sequence[int], flavour: Flavour, start: int
    ) -> Array:
        near: list[float] = []
        if flavour is Flavour.NEAR:
            near += self._builder.vocabulary.numbers[:16]
            for term in self._builder.terms:
                if isinstance(term.value.op, Const) and term.array.size:
                    near.append(float(term.array.flat[0]))
        return contents(need, dtype, shape, flavour, start, near)

    def constant(self, need: Need, dtype: DType, shape: tuple[int, ...], scope: str) -> Array:
        """The elements of a new constant."""
        twins = 2 if self._builder.context.merged else 12
        weights = (10, 1, 0, 0, 0, 0) if self._tidy and not shape else (10, 9, 1, 1, 1, twins)
        filling = self._choices.among(scope, Filling, weights)
        count = math.prod(shape)
        if filling is Filling.TWIN and (twin := self.twin(need, scope)) is not None:
            return confined(twin, need)
        if filling is Filling.RAMP:
            first = self._choices.weighted(scope, "first", (3, 1, 1))
            ramp = np.arange(first, first + count)[:: self._choices.pick(scope, "step", (1, 1, -1))]
            with np.errstate(over="ignore"):
                array = ramp.astype(dtype)
        elif filling is Filling.IDENTITY and len(shape) > 1:
            array = np.broadcast_to(np.eye(*shape[-2:], dtype=dtype), shape)
        elif filling in (Filling.SPLAT, Filling.NEARLY_SPLAT):
            array = converted([self._number(dtype, scope)], dtype).repeat(count)
            if filling is Filling.NEARLY_SPLAT and count:  # A guard may look at some elements only.
                array[-1 - self._choices.below(scope, "odd one", count)] = not array[0]
        else:
            return self.data(need, dtype, shape, scope)
        return confined(array.reshape(shape), need)

    def twin(self, need: Need, scope: str) -> Array | None:
        """An array that a careless comparison takes for an earlier constant."""
        arrays = [t.array for t in self._builder.terms if isinstance(t.value.op, Const)]
        if not arrays:
            return None
        array = arrays[-1 - self._choices.weighted(scope, "twin", [6] + [1] * len(arrays[1:]))]
        differences = ("sign of zero", "last digit", "shape", "dtype")
        difference = differences[self._choices.weighted(scope, "unlike", (4, 1, 1, 1))]
        if array.dtype not in need.dtypes or difference == "dtype":
            dtype = self.dtype(need.dtypes, scope)
            array = converted(array.ravel().tolist(), dtype).reshape(array.shape)
        elif difference == "shape":
            array = array.T if array.ndim > 1 else array[None]
        elif array.dtype in FLOATS and difference == "sign of zero":
            array = np.where(array == 0, -array, array)
        elif array.dtype in FLOATS:
            array = np.asarray(np.nextafter(array, array.dtype.type(0)))
        return array if fits(array.shape, need) else None

    def _number(self, dtype: DType, scope: str) -> float:
        choices, vocabulary = self._choices, self._builder.vocabulary
        rare = 0 if self._tidy or not self._builder.special else 1
        named = (16 if self._tidy else 8) if vocabulary.numbers or vocabulary.asks_limits else 0
        kind = choices.among(scope, Number, (8, 5, named, 3 * rare, 2 * rare, 1))
        options = self._numbers(kind, dtype) or _PLAIN
        number = options[choices.below(scope, kind.name, _ANY_INDEX) % len(options)]
        if choices.chance(scope, labels.NUDGED, 12 * rare):
            nudge = choices.pick(scope, labels.NUDGE, NUDGES)
            number += nudge * (abs(number) or 1) if dtype in FLOATS else math.copysign(1, nudge)
        negated = kind is Number.NAMED and choices.chance(scope, labels.NEGATED, 12)
        return -number if negated else number

    def _numbers(self, kind: Number, dtype: DType) -> Sequence[float]:
        vocabulary = self._builder.vocabulary
        if kind is Number.NAMED:
            return (*vocabulary.numbers, *(limits_of(dtype) if vocabulary.asks_limits else ()))
        if kind is Number.EXTREME:
            return extremes(dtype)
        if kind is Number.OF_A_SIZE:  # As in a mean, or in the scale of attention.
            sizes = {n for term in self._builder.terms for n in term.array.shape if n > 1}
            return [n**power for n in sorted(sizes) for power in (1, -1, 0.5, -0.5)]
        return {Number.ZERO_OR_ONE: (0, 1), Number.PLAIN: _PLAIN, Number.SPECIAL: SPECIAL}[kind]

    def fed(self, array: Array, need: Need, scope: str, name: str) -> Term:
        """An input. Its sizes, or even its rank, may be hidden from the rule."""
        choices, name, parameter = (
            self._choices,
            self._builder.unused(name),
            need.values is not None,
        )
        weights: tuple[int, ...] = (18, 12, 6, 3, 0, 2)
        if self._faithful and not parameter:
            weights = (0, 0, 0, 0, 40, 4)
        elif self._tidy or parameter:
            weights = (36, 6, 3, int(parameter), 0, 0)
        hiding = choices.among(scope, Hiding, weights + (1,) * self._builder.context.pending)
        sizes: list[int | str | None] = list(array.shape)
        if hiding in (Hiding.BY_SIZE, Hiding.BROADCAST) and not parameter:
            sizes = [
                f"n{n}" if choices.chance(CASE, labels.dynamic(n), 50) else n for n in array.shape
            ]
        elif hiding in (Hiding.SOME_SIZES, Hiding.ALL_SIZES):
            declared = 2 if hiding is Hiding.SOME_SIZES else 0
            for axis, size in enumerate(array.shape):
                # Other feeds give a shared name other sizes, which a parameter could not follow.
                names = (size, f"{name}_{axis}", f"n{size}")[: 2 if parameter else 3]
                label = labels.hidden(array.ndim - axis)
                sizes[axis] = names[choices.weighted(scope, label, (declared, 1, 1)[: len(names)])]
        value = placeholder(name, array.dtype, None if hiding is Hiding.RANK else sizes)
        term = self._builder.add_input(Term(value, array), need)
        if hiding is Hiding.BROADCAST and not parameter:
            return self._widened(term)
        # Inference does not get past a source op until that is lowered.
        return self._builder.node(Unlowered(), [term])[0] if hiding is Hiding.PENDING else term

    def _widened(self, term: Term) -> Term:
        """`term` as a mask leaves it: its dynamic sizes are whatever the two broadcast to."""
        builder, name = self._builder, self._builder.unused("mask")
        sizes = [n if type(n) is int else f"{name}_{k}" for k, n in enumerate(term.value.shape)]
        mask = Term(placeholder(name, BOOL, sizes), np.ones(term.array.shape, BOOL))
        return builder.node(ops.Select(), [builder.add_input(mask, Need()), term, term])[0]
