"""Whether two graphs have given the same results, by the policy of `canon.numerics`.

Results must agree bit for bit, except as far as the graphs themselves leave them open. How far that
is, is measured: both run again many times with each rounding that is free to move moved a little.
So cancellation and a Floor downstream widen the margin just where they occur, and nowhere else.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from ... import ops
from ...errors import CanonError
from ...ir import Array, CanonicalOp, Const, Node, Op
from ...ir.dtype import FLOATS, accumulator
from ...numerics.disturbance import ULPS, moved
from ...numerics.floats import differs, distance, is_short, precision
from ...numerics.policy import CHECK
from .._program import Arrays, Program, run_node, run_poisoned
from ..generate.leaves import Unlowered
from .folds import Fold, refolding


class Comparison:
    """Compares the runs of two graphs that should mean the same. `folds` went into the second."""

    def __init__(
        self, before: Program, after: Program, approximate: bool, folds: Sequence[Fold] = ()
    ) -> None:
        self._programs, self._approximate, self._folds = (before, after), approximate, folds

    @cached_property
    def _ops(self) -> list[Op]:
        nodes = [node for program in self._programs for node in program.nodes]
        return [node.op for node in nodes + [fold.node for fold in self._folds]]

    @cached_property
    def _all_free(self) -> bool:
        """Whether every rounding may move. The numpy meaning of a foreign op fixes none."""
        return self._approximate or any(map(_foreign, self._ops))

    def _free(self, op: Op) -> bool:
        if _open(op):
            return True
        if not isinstance(op, CanonicalOp):  # Exact, but an approximate rule may regroup it.
            return self._approximate and not isinstance(op, Unlowered)
        return self._all_free and isinstance(op, ops.Elementwise) and op._rounds != "never"

    def difference(
        self, feeds: Mapping[str, Array], runs: tuple[Arrays, Arrays], scale: float = 0.0
    ) -> str | None:
        """The first difference between the outputs of `runs` that the policy does not allow.

        `scale` is for a runtime whose error is absolute: smaller results count as that large.
        """
        first, second = (self._outputs(side, run) for side, run in enumerate(runs))
        pairs = {
            name: (a, b)
            for name, a, b in zip(self._programs[0].outputs, first, second, strict=True)
            if not (a.dtype == b.dtype and a.shape == b.shape and a.tobytes() == b.tobytes())
        }
        if not pairs:
            return None
        for name, (a, b) in pairs.items():
            if a.dtype != b.dtype:
                return _describe(name, a, b, None)
        with np.errstate(all="ignore"):
            margins = {name: _Margin(a, b) for name, (a, b) in pairs.items()}
            for margin in margins.values():
                if self._all_free:
                    margin.allow_last_digits(scale)
                if self._approximate:
                    margin.allow_unreal()
            if any(margin.exceeded.any() for margin in margins.values()):
                self._widen(margins, feeds, runs)
        for name, margin in margins.items():
            if margin.exceeded.any():
                return _describe(name, *pairs[name], margin.exceeded)
        return None

    def _outputs(self, side: int, run: Arrays) -> list[Array]:
        return [_seen(run[value]) for value in self._programs[side].outputs.values()]

    def _widen(
        self, margins: dict[str, _Margin], feeds: Mapping[str, Array], runs: tuple[Arrays, Arrays]
    ) -> None:
        loose = any(self._free(op) or _either_zero(op) for op in self._ops)
        if not loose and not self._approximate:
            return
        reordered = self._approximate or any(map(_may_overflow, self._ops))
        arrays = [a for run in runs for a in run.values() if a.dtype in FLOATS and a.size]
        unseen = any(_hides_range(value.node, run) for run in runs for value in run)
        overflow = unseen or not all(np.isfinite(array).all() for array in arrays)
        if reordered and overflow and _out_of_range(arrays):
            for margin in margins.values():
                margin.allow_overflow()
            return
        shaken = partial(self._shaken, random=np.random.default_rng(0))
        for count in range(CHECK.runs):
            side = count % 2
            program = self._programs[side]
            try:
                run = program.run(feeds, refolding(self._folds, shaken) if side else shaken)
            except CanonError:  # Rounding decides whether the graph can run at all.
                margins.clear()
                return
            for name, margin in margins.items():
                margin.widen(side, _seen(run[program.outputs[name]]))
            if not any(margin.exceeded.any() for margin in margins.values()):
                return

    def _shaken(
        self, node: Node, operands: Sequence[Array], random: np.random.Generator
    ) -> Sequence[Array]:
        """Other results that `node` could just as well have given."""
        op, results = node.op, list(run_poisoned(node, operands))
        free = self._free(op)
        floats = [x for x in operands if x.dtype in FLOATS]
        for k, result in enumerate(results):
            if result.dtype not in FLOATS:
                continue
            if type(op) is Const and self._approximate:
                # A model spells sqrt(2) to float32's precision, whatever its dtype.
                other = moved(result, random, max(precision(result.dtype).eps / ULPS, 2.0**-23))
                result = np.where(is_short(result), result, other)
            elif free:
                result = self._rounded_otherwise(node, operands, k, result, random)
                if _keeps_short(op) and all(is_short(x).all() for x in floats):
                    result = np.where(is_short(results[k]), results[k], result)
            if self._approximate and free:
                others = random.choice(np.array([np.nan, np.inf, -np.inf], result.dtype))
                result = np.where(np.isfinite(results[k]), result, others)
            # Only a foreign op that looks elementwise is taken to have no sum in it.
            sums = _foreign(op) and (op.attributes or len(floats) < len(operands))
            if sums or _either_zero(op) or self._approximate:
                flipped = (results[k] == 0) & (random.random(result.shape) < 0.5)
                result = np.where(flipped, -results[k], result)
            results[k] = result
        return results

    def _rounded_otherwise(
        self, node: Node, operands: Sequence[Array], k: int, result: Array, random: Any
    ) -> Array:
        if not isinstance(node.op, ops.Elementwise) or isinstance(node.op, ops.Gelu):
            # Rounding inside the op is as if its operands had been a little different. But where
            # that makes the result jump, as at a tie, the op has seen the operand as it is.
            floats = [x for x in operands if x.dtype in FLOATS]
            nudged = [moved(x, random) if x.dtype in FLOATS else x for x in operands]
            try:
                other = run_node(node, nudged)[k]
            except CanonError:
                other = result
            if other.shape == result.shape:
                eps = precision(result.dtype).eps
                # What a sum could move by is no jump, however much of it cancels.
                mass = sum(np.abs(x[np.isfinite(x)], dtype=np.float64).sum() for x in floats)
                jump = np.sqrt(eps) * (1 + np.abs(result)) + ULPS * eps * mass
                smooth = _sums(node.op) | (np.abs(other - result) <= jump)
                result = np.where(smooth & np.isfinite(other), other, result)
        if isinstance(node.op, CanonicalOp) and node.op._subtracts_from_one:
            error = precision(result.dtype).eps * random.uniform(-1, 1, result.shape)
            result = np.asarray(result + error, result.dtype)
        # Underflow is rounding too. It keeps the sign.
        least = precision(result.dtype).smallest_subnormal * random.integers(0, 3, result.shape)
        unit = _summation_unit(operands, result) if _sums(node.op) or _foreign(node.op) else None
        return np.asarray(moved(result, random, unit) + np.copysign(least, result), result.dtype)


class _Margin:
    """How far apart the elements of two results may be. `exceeded` marks those that are farther."""

    def __init__(self, a: Array, b: Array) -> None:
        self._pair = a, b
        self._moves = np.zeros(a.shape)
        self._floor: Any = 0.0
        self.exceeded = np.asarray(differs(a, b) if a.shape == b.shape else True)
        self._real = a.shape == b.shape and a.dtype in FLOATS
        if self._real:
            self._gap = distance(a, b)

    def allow_last_digits(self, scale: float) -> None:
        if self._real:
            self._floor = CHECK.floor(self._pair[0], scale)
            self.exceeded &= ~((self._gap > 0) & (self._gap <= self._floor))

    def allow_unreal(self) -> None:
        """Over the reals, zero has no sign, and NaN and the infinities are all just undefined."""
        if self._real:
            a, b = self._pair
            self.exceeded &= (a != b) & (np.isfinite(a) | np.isfinite(b))

    def allow_overflow(self) -> None:
        self.exceeded = np.asarray(False)

    def widen(self, side: int, other: Array) -> None:
        """Allow for `other`, which one side gave when its rounding was moved."""
        own = self._pair[side]
        if other.shape != own.shape:
            self.exceeded = np.asarray(False)
        elif self._real:
            twin = ~differs(other, self._pair[1 - side])
            flipped = np.isfinite(other) != np.isfinite(own)
            move = distance(other, own)
            self._moves = np.maximum(self._moves, np.where(np.isfinite(move), move, 0))
            reach = CHECK.measured(own, self._moves)
            # The signs of two zeros may differ only if rounding can move them off zero.
            open_sign = reach > precision(own.dtype).tiny
            near = np.where(self._gap > 0, self._gap <= reach + self._floor, open_sign)
            self.exceeded &= ~(twin | flipped | near)
        elif self.exceeded.shape == own.shape == self._pair[1 - side].shape:
            self.exceeded &= other == own


def _seen(array: Array) -> Array:
    """A tensor as it is, and a list as the tensor of what can be read from it."""
    if array.dtype != object:
        return array
    if isinstance(items := array.item(), list):  # One of ONNX's sequences, which may be ragged.
        return np.concatenate([[len(items)], *(np.append(x.shape, x) for x in items)])
    return np.asarray(items.readable())


def _open(op: Op) -> bool:
    """Whether the meaning of `op` leaves its own rounding open."""
    return not type(op).exact or bool(op.regions)


def _foreign(op: Op) -> bool:
    """Whether `op` leaves its rounding open, and canon does not know what is in it."""
    return bool(op.regions) or not (isinstance(op, CanonicalOp) or type(op).exact)


def _keeps_short(op: Op) -> bool:
    """Whether `op` is taken not to round a short result of short operands."""
    return op._rounds == "long values" if isinstance(op, CanonicalOp) else not _open(op)


def _summation_unit(operands: Sequence[Array], result: Array) -> float:
    """The relative error to expect of a result that may be a sum over a long axis, term by term."""
    longest = max((size for x in operands for size in x.shape), default=0)
    terms = max(longest, *(x.size // max(result.size, 1) for x in operands)) if longest > 64 else 0
    return max(precision(result.dtype).eps, precision(accumulator(result.dtype)).eps * terms / 32)


def _sums(op: Op) -> bool:
    return isinstance(op, CanonicalOp) and op._sums


def _either_zero(op: Op) -> bool:
    return isinstance(op, CanonicalOp) and (op._sums or op._either_zero)


def _may_overflow(op: Op) -> bool:
    """Whether the order that `op` leaves open can decide an overflow."""
    picks = isinstance(op, ops.ScatterNd) and op.combine not in ("add", "mul")
    return _sums(op) and not picks


def _hides_range(node: Node, run: Arrays) -> bool:
    """Whether `node` may overflow or underflow within, so that it shows in no value."""
    if isinstance(node.op, ops.ReduceProd | ops.CumProd) and run[node.results[0]].dtype in FLOATS:
        sizes = np.abs(run[node.operands[0]])
        return bool(sizes[(sizes > 0) & (sizes < 1)].prod() < precision(sizes.dtype).tiny)
    return isinstance(node.op, ops.LayerNorm | ops.Layer)  # Each divides by a sum, or saturates.


def _out_of_range(floats: Sequence[Array]) -> bool:
    """Whether a run has numbers so far from 1 that overflow depends on the order of the ops."""
    for array in floats:
        sizes, bound = np.abs(array[np.isfinite(array)]), precision(array.dtype).max ** 0.25
        if ((sizes > bound) | ((sizes < 1 / bound) & (sizes > 0))).any():
            return True
    return False


def _describe(name: str, a: Array, b: Array, exceeded: Array | None) -> str:
    if exceeded is None or a.shape != b.shape:
        before, after = (f"{x.dtype.name}{list(x.shape)}" for x in (a, b))
        return f"{name} is {before} before and {after} after"
    index = tuple(np.argwhere(exceeded)[0].tolist())
    return f"{name}{list(index) or ''} is {a[index]!s} before and {b[index]!s} after"
