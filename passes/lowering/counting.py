"""Finds the counters of a loop, and the number of steps that its condition allows them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from canon import Graph, Value, ops
from canon.ops import Size

from .lists import as_size


class Counting:
    """For a `region` that holds a loop's condition and body, on inputs that take `operands`.

    The first inputs are carried, and `following` has their next values. The loop runs for at most
    `limit` steps, if that is not None, and while all of `conditions` hold.
    """

    def __init__(
        self, region: Graph, operands: Sequence[Value], following: Sequence[Value], condition: Value
    ) -> None:
        inputs = list(region.inputs.values())
        self._region, self._operands = region, operands
        self._starts = dict(zip(inputs, operands, strict=True))
        self._following = dict(zip(inputs, following, strict=False))
        self.strides = {x: n for x, after in self._following.items() if (n := _stride(x, after))}
        """What each step adds to each input that is a counter."""
        self.limit: Size | None = None
        self.conditions: list[Value] = []
        for part in _conjuncts(condition):
            steps = self._steps(part)
            if steps is None:
                self.conditions.append(part)
            else:
                self.limit = steps if self.limit is None else ops.minimum(self.limit, steps)

    def is_step(self, value: Value) -> bool:
        """Whether `value` counts the steps from 0."""
        return self.strides.get(value) == 1 and self._starts[value].splat == 0

    def _steps(self, test: Value) -> Size | None:
        """How many steps `test` holds for, if it compares a counter with a fixed bound."""
        if not isinstance(test.op, ops.Less | ops.LessEqual) or test.facts.shape != ():
            return None
        low, high = test.operands
        counter, bound = (low, high) if self.strides.get(low) == 1 else (high, low)
        rising, inclusive = counter is low, isinstance(test.op, ops.LessEqual)
        if self.strides.get(counter) != (1 if rising else -1) or not self._fixed(bound):
            return None
        start = as_size(self._starts[counter])
        # The distance between two int64 values can overflow.
        small = isinstance(start, int) and start >= 0 and rising and not inclusive
        if counter.dtype != np.int32 and not small:
            return None
        end = as_size(self._region.inline(self._operands, [bound])[0])
        first, last = (start, end) if rising else (end, start)
        steps: Size = ops.maximum(last + 1 if inclusive else last, first) - first
        return steps

    def _fixed(self, value: Value) -> bool:
        """Whether `value` is the same at every step."""
        stack, seen = [value], {value}
        while stack:
            value = stack.pop()
            if value in self._following or not (value.op.pure or value in self._starts):
                return False
            if isinstance(value.op, ops.Dim):
                (x,), axis = value.operands, value.op.axis
                if x in self._following and self._following[x].shape[axis] == x.shape[axis]:
                    continue
            stack += [operand for operand in value.operands if operand not in seen]
            seen.update(value.operands)
        return True


def _stride(value: Value, following: Value) -> int:
    """The constant that `following` adds to the integer scalar `value`, or 0 if there is none."""
    if value.facts.shape != () or value.dtype not in (np.int32, np.int64):
        return 0
    if not isinstance(following.op, ops.Add | ops.Sub):
        return 0
    left, right = following.operands
    if left is value and right.constant:
        return right.ints[0] * (1 if isinstance(following.op, ops.Add) else -1)
    return left.ints[0] if right is value and left.constant and following.op.commutative else 0


def _conjuncts(condition: Value) -> list[Value]:
    """The a, b and c of `a and b and c`, each once."""
    parts, stack = {}, [condition]
    while stack:
        value = stack.pop()
        if value not in parts:
            both = isinstance(value.op, ops.And) and value.dtype == bool and value.facts.shape == ()
            parts[value] = both
            stack += value.operands[::-1] if both else ()
    return [value for value, both in parts.items() if not both]


def count_from(start: Value, stride: int, steps: Value) -> Value:
    """A counter after `steps`, an int64 scalar. It wraps round as the additions would have."""
    moved = ops.cast(steps, start.dtype)
    moved = moved if stride == 1 else moved * np.array(stride).astype(start.dtype)
    return moved if start.splat == 0 else start + moved
