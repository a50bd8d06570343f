"""Integer operands that are computed from sizes which the rule does not know."""

from __future__ import annotations

import itertools
import math
from typing import TYPE_CHECKING

import numpy as np

from ... import ops
from ...ir import Array, Input, Op, placeholder
from ...ir.draw import Need
from ...ir.dtype import FLOAT32, INT64
from .case import Term
from .choices import Rejected

if TYPE_CHECKING:
    from .builder import Builder

_SPELLINGS = ("constant", "measured", "multiple", "halved", "offset", "fed")
_Span = tuple[Term, range]
"""A tensor, and some of its axes."""


class Computed:
    """Spells one array. If `faithful`, it measures only tensors that the case has anyway."""

    def __init__(self, builder: Builder, scope: str, faithful: bool) -> None:
        self._builder, self._choices = builder, builder.choices
        self._scope, self._faithful = scope, faithful
        self._vague = [term for term in builder.terms if not term.value.facts.static]

    def spelled(self, array: Array) -> Term:
        numbers = array.ravel().tolist()
        whole = [term for term in self._vague if list(term.array.shape) == numbers]
        ramp = numbers == list(range(len(numbers)))
        if whole and self._choices.chance(self._scope, "whole", 40):
            term = self._apply(ops.Shape(), self._choices.pick(self._scope, "shape of", whole))
        elif ramp and self._choices.chance(self._scope, "ramp", 60):
            term = self._apply(ops.Iota(), self._element(len(numbers), 0))
        elif parts := [self._element(number, k) for k, number in enumerate(numbers)]:
            if all(part.value.constant for part in parts):
                return self._builder.leaves.literal(array)
            term = self._apply(ops.Concat(axis=0), *parts) if parts[1:] else parts[0]
        else:
            raise Rejected
        if array.ndim != 1:
            term = self._apply(ops.Reshape(), term, self._vector(*array.shape))
        return term if array.dtype == INT64 else self._apply(ops.Cast(to=array.dtype), term)

    def _element(self, number: int, position: int) -> Term:
        label, spans = f"part{position}", self._spans(number)
        sizes = [term.array.shape[axis] for term in self._vague for axis in _hidden(term)]
        divisors = [size for size in sizes if 0 < size < number and number % size == 0]
        if self._faithful:
            weights = (1, 16, 0, 0, 1, 0) if spans else (12, 0, 12 * bool(divisors), 0, 1, 1)
        else:
            weights = (3 if position else 1, 6, 4 if divisors else 1, 1, 1, 1)
            weights = weights if number >= 0 else (4, 0, 0, 0, 1, 2)
        spelling = _SPELLINGS[self._choices.weighted(self._scope, label, weights)]
        if spelling == "constant":
            return self._vector(number)
        if spelling == "fed":
            array = np.array([number], INT64)
            fed = Term(placeholder(self._builder.unused("part"), INT64, [1]), array)
            return self._builder.add_input(fed, Need(values=array))
        if spelling == "measured" and (spans or 0 <= number <= 64):
            return self._measured(number, label)
        if spelling == "multiple" and (divisors or (number % 2 == 0 and 0 < number <= 128)):
            size = self._choices.pick(self._scope, f"{label}of", divisors or [number // 2])
            return self._apply(ops.Mul(), self._measured(size, label), self._vector(number // size))
        if spelling == "halved" and 0 <= number <= 32:
            odd = self._measured(2 * number + 1, label)
            return self._apply(ops.FloorDiv(), odd, self._vector(2))
        if not sizes or not self._faithful:
            sizes.insert(0, self._builder.shapes.size(self._scope, f"{label}size"))
        size = self._choices.pick(self._scope, f"{label}from", sizes)
        return self._apply(ops.Add(), self._measured(size, label), self._vector(number - size))

    def _spans(self, size: int) -> list[_Span]:
        """The hidden axes of this size, or else the runs of an input's axes with this product."""
        single = [
            (term, range(axis, axis + 1))
            for term in self._vague
            for axis in _hidden(term)
            if term.array.shape[axis] == size
        ]
        return single or [
            (term, range(first, end))
            for term in self._vague
            if isinstance(term.value.op, Input)
            for first, end in itertools.combinations(range(term.array.ndim + 1), 2)
            if math.prod(term.array.shape[first:end]) == size
            and any(first <= axis < end for axis in _hidden(term))
        ]

    def _measured(self, size: int, label: str) -> Term:
        builder, scope, spans = self._builder, self._scope, self._spans(size)
        if spans and not self._choices.chance(scope, f"{label}new", 0 if self._faithful else 20):
            source, axes = self._choices.pick(scope, f"{label}source", spans)
        else:
            name, axes = builder.unused("like"), range(1)
            fed = Term(placeholder(name, FLOAT32, [f"{name}_0"]), np.zeros(size, FLOAT32))
            source = builder.add_input(fed, Need())
            self._vague.append(source)
        product, *others = [self._apply(ops.Dim(axis=axis), source) for axis in axes]
        for factor in others:
            product = self._apply(ops.Mul(), product, factor)
        return product

    def _apply(self, op: Op, *operands: Term) -> Term:
        return self._builder.node(op, operands)[0]

    def _vector(self, *items: int) -> Term:
        return self._builder.leaves.literal(np.array(items, INT64))


def _hidden(term: Term) -> list[int]:
    return [axis for axis, size in enumerate(term.value.facts.shape or ()) if type(size) is not int]
