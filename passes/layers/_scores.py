"""Sums up what happens to attention's scores between their product and the Softmax."""

from __future__ import annotations

import math
from collections.abc import Sequence

import attrs

from canon import Value, const, made_by, ops

from ..support.queries import scalar
from ._indices import Lost

_ABSORBING = -1e30
"""A float32 this low stays as it is when a score is added."""


@attrs.define
class Scores:
    """select(mask, cap(scale * product) * gain, fill) + bias, in the terms of `ops.Attention`."""

    scale: float = 1.0
    softcap: float = 0.0
    mask: Value | None = None
    fill: float = -math.inf
    bias: Value | None = None
    gain: Value | None = None

    def apply(self, op: object, operands: Sequence[Value | None]) -> None:
        """Take in one elementwise op. Its operand that is None is the scores so far."""
        others = [x for x in operands if x is not None]
        first = operands[0] is None
        if isinstance(op, ops.Tanh) and not (self.softcap or self._masked):
            self.softcap = 1.0
        elif isinstance(op, ops.Add):
            self._add(others[0])
        elif isinstance(op, ops.Sub) and first:
            self._add(-others[0])
        elif isinstance(op, ops.Sub | ops.Neg):
            self._scale(-1.0)
            for other in others:
                self._add(other)
        elif isinstance(op, ops.Mul) and (factor := scalar(others[0])) is not None:
            self._scale(float(factor))
        elif isinstance(op, ops.Mul):
            self._multiply(others[0])
        elif isinstance(op, ops.Div) and first and (divisor := scalar(others[0])):
            self._scale(1 / float(divisor))
        elif isinstance(op, ops.Div) and first:
            self._multiply(1 / others[0])
        elif isinstance(op, ops.Select):
            self._select(others[0] if operands[1] is None else _negated(others[0]), others[1])
        elif isinstance(op, ops.Max) and self.mask is None and _is_absorbing(others[0]):
            # It only keeps a sum of masks from overflowing to -inf.
            self.bias = None if self.bias is None else ops.Max(self.bias, others[0])
        else:
            raise Lost("the scores are changed by more than scales, shifts, masks and a soft cap")

    @property
    def _masked(self) -> bool:
        return any(x is not None for x in (self.mask, self.bias, self.gain))

    def _scale(self, factor: float) -> None:
        if not 0 < abs(factor) < math.inf:
            raise Lost("the scores are scaled by 0, an infinity or NaN")
        self.scale, self.softcap = self.scale * factor, self.softcap * abs(factor)
        if self.mask is not None:
            self.fill *= factor
        if self.bias is not None:
            self.bias = self.bias * factor

    def _multiply(self, factor: Value) -> None:
        if self.mask is not None:
            raise Lost("the scores are multiplied by a tensor after they are masked")
        self.gain = factor if self.gain is None else self.gain * factor
        if self.bias is not None:
            self.bias = self.bias * factor

    def _add(self, term: Value) -> None:
        self.bias = term if self.bias is None else self.bias + term

    def _select(self, flags: Value, other: Value) -> None:
        """Keep the scores where `flags` holds, and take `other` elsewhere."""
        fill = scalar(other)
        if fill is not None and (self.mask is None or fill == self.fill):
            self.fill = float(fill)
            self.bias = None if self.bias is None else ops.Select(flags, self.bias, 0)
        else:  # There is only one fill, so both go into the bias.
            zero = const(0, other.dtype)
            if self.mask is not None and self.fill:
                self._add(ops.Select(self.mask, zero, self.fill))
            self.fill = 0.0
            self.bias = ops.Select(flags, zero if self.bias is None else self.bias, other)
        self.mask = flags if self.mask is None else self.mask & flags


def _is_absorbing(x: Value) -> bool:
    return scalar(x) is not None and float(scalar(x)) <= _ABSORBING


def _negated(flags: Value) -> Value:
    return flags.operands[0] if made_by(flags, ops.Not) else ~flags
