"""Lowers a front end's loop to a While.

A body is lowered on assumed shapes, at first those of the operands. Where its results do not keep
them, they are widened and it is lowered again, so no rewrite rests on the first step alone.
"""

from __future__ import annotations

import operator
from collections.abc import Hashable, Sequence
from contextvars import ContextVar
from functools import reduce

import numpy as np

from canon import (
    CanonError,
    Graph,
    Never,
    Node,
    Value,
    Wait,
    const,
    never,
    ops,
)
from canon.dialects.lists import Blank, Items
from canon.ops import Size
from canon.symbolic import symbols

from ..support.regions import Assumed, Boundary, Needs
from . import lists
from .counting import Counting, count_from
from .front_end import FrontEnd, Write, truth
from .sizes import wait_for

ENDLESS = 2**63 - 1
# Each pass over a body lowers the loops in it anew. Were those to find their changing sizes anew as
# well, the passes would double with each level. So within one nest, what was found is kept.
_SETTLED: ContextVar[dict[Graph, dict[int, Assumed]]] = ContextVar("settled")


def lower_loop(
    front_end: FrontEnd,
    cond: Graph,
    body: Graph,
    operands: Sequence[Value],
    wanted: list[int],
    source: Graph | None = None,
) -> dict[int, Value] | Wait | Never:
    """The last values of the `wanted` variables of `while cond(*variables): variables = body(...)`.

    The variables start as `operands`. The canonical loop gets a limit from their counters, and a
    scan for each list that the body only writes. If `body` is made anew for each attempt, `source`
    is the region that it is made from.
    """
    token = _SETTLED.set(_SETTLED.get({}))
    try:
        return _Loop(front_end, cond, body, operands, wanted, source or body).lower()
    finally:
        _SETTLED.reset(token)


def within_loop() -> bool:
    """Whether the running rule is part of a trial at some loop's body."""
    return _SETTLED.get(None) is not None


class _Loop:
    """One attempt at a loop. Its variables go by their positions among the operands.

    A variable that the condition or a wanted result depends on is one of three kinds. The body
    passes a *fixed* one on unchanged. A *log* is a list that it only writes to, once a step, and
    becomes a scan. Any other is *carried*, on a shape in `assumed`, where `(k, axis)` stands for a
    size of variable k that changes from step to step.
    """

    def __init__(
        self,
        front_end: FrontEnd,
        cond: Graph,
        body: Graph,
        operands: Sequence[Value],
        wanted: list[int],
        source: Graph,
    ) -> None:
        self.front_end, self.source = front_end, source
        self.cond, self.body, self.operands, self.wanted = cond, body, operands, wanted
        self.inputs, self.outputs = list(body.inputs.values()), list(body.outputs.values())
        self.tested = sorted(Needs(cond, cond.outputs.values()).positions)
        needs = Needs(body, [self.inputs[k] for k in [*self.tested, *wanted]])
        needs.add_steps(dict(enumerate(self.outputs)))
        live = sorted(needs.positions)
        wait_for(*[operands[k] for k in live])
        self.fixed = [k for k in live if front_end.passed_on(body, k) == k]
        changing = [k for k in live if k not in self.fixed]
        self.logs = {k: log for k in changing if (log := self._log(k))}
        self.starts = {k: operands[k] for k in changing if k not in self.logs}
        """The carried variables. A blank list among them is at first taken to stay blank."""
        earlier = _SETTLED.get().get(source, {})
        self.assumed = {
            k: _first_guess(k, _tensor(start), earlier.get(k))
            for k, start in self._carried().items()
        }

    def _carried(self) -> dict[int, Value]:
        """The first values of the carried variables, without the lists that are still blank."""
        return {k: start for k, start in self.starts.items() if not isinstance(start.op, Blank)}

    def _log(self, k: int) -> Write | None:
        """The write to variable `k`, if it is a list that the loop does nothing else with."""
        if k in self.tested or not lists.is_list(self.operands[k]):
            return None
        origin, outside = (
            self.front_end.origin,
            {self.inputs[j]: self.operands[j] for j in self.fixed},
        )
        write = self.front_end.list_write(origin(self.outputs[k]), outside)
        if write is None or origin(write.before) is not self.inputs[k]:
            return None
        if write.index is not None and write.index.constant:
            return None  # To keep every item only for the last would be a waste.
        return write if self._used_once(self.outputs[k]) and self._used_once(write.before) else None

    def _used_once(self, value: Value) -> bool:
        """Whether `value`, and each that it is a copy of, has just one use."""
        while value.used_once and value is not self.front_end.origin(value):
            (value,) = value.operands
        return value.used_once

    def lower(self) -> dict[int, Value] | Wait | Never:
        if set(self.wanted) <= set(self.fixed) or self._never_runs():
            return {k: self.operands[k] for k in self.wanted}
        try:
            found = self._settle()
        except CanonError:
            # A loop in the body may not fit the first step's sizes, and take no step then.
            self._assume_all_change()
            found = self._settle()
        return self._build(*found) if isinstance(found, tuple) else found

    def _never_runs(self) -> bool:
        """Whether the condition is known to be false for the first values."""
        trial = Boundary()
        inner = lists.capture(trial, [self.operands[k] for k in self.tested])
        inputs = self._as_inputs(dict(zip(self.tested, inner, strict=True)))
        region = self.front_end.lowered(trial, self.cond.inline(inputs))
        if not isinstance(region, Graph):
            return False
        first = truth(*region.outputs.values())
        return first.constant and not first.splat

    def _as_inputs(self, values: dict[int, Value]) -> list[Value | None]:
        """`values` in the order of the variables, with None for the others."""
        return [values.get(k) for k in range(len(self.operands))]

    def _enter(self, boundary: Boundary) -> dict[int, Value]:
        """An input for each variable that is carried as a tensor."""
        return {k: boundary.add(_tensor(x), self.assumed[k]) for k, x in self._carried().items()}

    def _lower_step(self) -> tuple[Boundary, Graph | Wait | Never]:
        """Lower one step on the assumed shapes.

        The region's first inputs are the carried tensors. Its outputs are the condition, the next
        value of each of `starts`, an item and an index for each log, and each blank list as it
        came in. A log that has no index repeats its item there.
        """
        trial = Boundary()
        inner = {
            k: Items(value) if lists.is_list(self.starts[k]) else value
            for k, value in self._enter(trial).items()
        }
        blanks = [k for k in self.starts if k not in inner]
        captured = lists.capture(trial, [self.operands[k] for k in self.fixed + blanks])
        inner.update(zip(self.fixed + blanks, captured, strict=True))
        values = [self.outputs[k] for k in self.starts]
        for log in self.logs.values():
            values += [log.item, log.item if log.index is None else log.index]
        inputs = self._as_inputs(inner)
        outputs = self.cond.inline(inputs) + self.body.inline(inputs, values)
        return trial, self.front_end.lowered(trial, outputs + [inner[k] for k in blanks])

    def _following(self, region: Graph) -> dict[int, Value]:
        """The next value of each carried variable, from a region that `_lower_step` made."""
        return dict(zip(self.starts, list(region.outputs.values())[1:], strict=False))

    def _settle(self) -> tuple[Boundary, Graph] | Wait | Never:
        """Lower one step again and again, until the body keeps the shapes that were assumed.

        Each round gives up the sizes that the step changed, and gives a shape to each blank list
        that it wrote to. Neither is ever undone, so this ends.
        """
        while True:
            trial, region = self._lower_step()
            if not isinstance(region, Graph):
                return region
            before = (dict(self.assumed), dict(self.starts))
            following, carried = self._following(region), self._carried()
            for k, value in zip(carried, region.inputs.values(), strict=False):
                if isinstance(following[k].op, Blank):
                    return never("the body puts a new list in the place of one that has items")
                if lists.is_list(following[k]) != lists.is_list(carried[k]):
                    raise CanonError(f"the body turns variable {k} from or into a list")
                self.assumed[k] = _widened(k, self.assumed[k], value, _tensor(following[k]))
            # The region's last outputs are the blank lists as they came in.
            blanks = [k for k in self.starts if k not in carried]
            for k, unwritten in zip(
                reversed(blanks), reversed(region.outputs.values()), strict=False
            ):
                written = following[k] is not unwritten
                if written and (refusal := self._shape_blank(k, following[k], trial)):
                    return refusal
            if before == (self.assumed, self.starts):
                _SETTLED.get()[self.source] = self.assumed
                return trial, region

    def _shape_blank(self, k: int, written: Value, trial: Boundary) -> Never | None:
        """Give a blank list the shape of what the first step writes to it."""
        sizes = lists.sure_sizes(self.starts[k])
        if isinstance(written.op, Items):
            sizes = [trial.size_outside(size) for size in written.operands[0].shape[1:]]
        items = lists.filled(self.starts[k], sizes)
        if isinstance(items, Never):
            return items
        self.starts[k], self.assumed[k] = Items(items), items.shape
        return None

    def _assume_all_change(self) -> None:
        """Lower a step with no size known, and then assume just those that it keeps."""
        carried = self._carried()
        for k, start in carried.items():
            shape = _tensor(start).facts.shape
            self.assumed[k] = shape and [(k, axis) for axis in range(len(shape))]
        _, region = self._lower_step()
        if isinstance(region, Graph):
            following = self._following(region)
            for k, value in zip(carried, region.inputs.values(), strict=False):
                first, after = _tensor(carried[k]).facts.shape, _tensor(following[k]).facts.shape
                if first is not None and after is not None and len(first) == len(after):
                    self.assumed[k] = [
                        size if after[axis] in (value.shape[axis], _number(size)) else (k, axis)
                        for axis, size in enumerate(first)
                    ]

    def _steady(self, item: Value, carried: dict[int, Value], trial: Boundary) -> bool:
        """Whether `item` is sure to have one shape at every step."""
        changing = {
            symbol
            for k, value in carried.items()
            for axis, key in enumerate(self.assumed[k] or ())
            if key == (k, axis)
            for symbol in symbols(value.shape[axis])
        }
        return all(
            trial.size_outside(size) is not None and changing.isdisjoint(symbols(size))
            for size in item.shape
        )

    def _build(self, trial: Boundary, region: Graph) -> dict[int, Value] | Never:
        """Build the canonical While from the lowered step, and give the wanted last values.

        `region` comes from `_lower_step`, and `trial` has the operands that its inputs take. The
        source loop tests its condition before each step. A While takes a limit and a first
        condition, and its body gives the next condition, so the condition is inlined twice.
        """
        inputs, (condition, *outputs) = list(region.inputs.values()), region.outputs.values()
        carried = dict(zip(self._carried(), inputs, strict=False))
        following = {k: _tensor(v) for k, v in self._following(region).items() if k in carried}
        # Comparisons of counters with bounds become the limit; the other `conditions` remain.
        counting = Counting(region, trial.operands, list(following.values()), condition)
        runs_to_limit = counting.limit is not None and not counting.conditions
        limit = ops.vector([ENDLESS if counting.limit is None else counting.limit])

        # A counter is computed from the number of the step. It is carried too only if its last
        # value is wanted and the loop may stop short of the limit.
        strides = {k: counting.strides[x] for k, x in carried.items() if x in counting.strides}
        kept = [k for k in carried if k not in strides or (k in self.wanted and not runs_to_limit)]
        boundary = Boundary(loop=True)
        step = boundary.inputs[0]
        state = {k: boundary.add(_tensor(self.starts[k]), self.assumed[k]) for k in kept}
        captured = boundary.capture(
            [*(self.starts[k] for k in strides), *trial.operands[len(carried) :]]
        )
        counter_starts, captures = captured[: len(strides)], captured[len(strides) :]
        for (k, stride), start in zip(strides.items(), counter_starts, strict=True):
            state[k] = count_from(start, stride, step)

        # Each log scans its items, and their indices too unless they are 0, 1, 2 and so on.
        writes = iter(outputs[len(self.starts) :])
        logged = {
            k: _scan_of(log, next(writes), next(writes), counting) for k, log in self.logs.items()
        }
        for k, (item, _) in logged.items():
            if self.logs[k].ragged and not self._steady(item, carried, trial):
                return never("the items that it appends may differ in shape")
        scanned = [value for scan in logged.values() for value in scan if value is not None]

        made = region.inline(
            [*(state[k] for k in carried), *captures], [*following.values(), *scanned]
        )
        after = dict(zip(carried, made, strict=False))
        again = _all(region.inline([*after.values(), *captures], counting.conditions))
        body = boundary.region([again, *(after[k] for k in kept), *made[len(after) :]])
        proceed = _all(region.inline(trial.operands, counting.conditions))
        op = ops.While(body=body, carried=len(kept))
        ends = iter(Node(op, [limit, proceed, *boundary.operands]).results)  # Kept, then scanned.

        results = {k: self.operands[k] for k in self.wanted}  # Right as it is for the fixed ones.
        for k, stride in strides.items():
            results[k] = count_from(self.starts[k], stride, ops.reshape(limit, []))
        for k in kept:
            results[k] = Items(next(ends)) if lists.is_list(self.starts[k]) else next(ends)
        for k, (item, index) in logged.items():
            tensors, log = self.operands[k], self.logs[k]
            rows = _shaped(next(ends), item, tensors, trial)
            if log.index is None:
                written = lists.append(tensors, rows)
            elif index is None:
                written = lists.write_front(tensors, rows, grows=log.grows)
            else:
                distinct = abs(counting.strides.get(index, 0)) == 1
                written = lists.write(tensors, next(ends), rows, grows=log.grows, distinct=distinct)
            if isinstance(written, Never):
                return written
            results[k] = written
        return {k: results[k] for k in self.wanted}


def _scan_of(
    log: Write, item: Value, index: Value, counting: Counting
) -> tuple[Value, Value | None]:
    """What a loop must scan for `log`: the item, and the index unless the writes come in order."""
    in_order = log.index is None or counting.is_step(index)
    return item, None if in_order else index


def _tensor(value: Value) -> Value:
    """`value`, or the tensor of its items if it is a list."""
    return value.operands[0] if isinstance(value.op, Items) else value


def _number(size: Hashable) -> int | None:
    return size if isinstance(size, int) else None


def _first_guess(k: int, start: Value, earlier: Assumed) -> Assumed:
    """The shape of `start`, but for the sizes that changed in an `earlier` attempt."""
    if not start.ranked:
        return None
    changing = set(earlier or ())
    return tuple((k, axis) if (k, axis) in changing else n for axis, n in enumerate(start.shape))


def _widened(k: int, assumed: Assumed, before: Value, after: Value) -> Assumed:
    """`assumed`, with a size of its own wherever a step from `before` to `after` changes one."""
    if assumed is None or not after.ranked or after.rank != before.rank:
        return None
    sizes = enumerate(zip(assumed, before.shape, after.shape, strict=True))
    return tuple(key if old == new else (k, axis) for axis, (key, old, new) in sizes)


def _all(conditions: list[Value]) -> Value:
    return reduce(operator.and_, map(truth, conditions)) if conditions else const(np.True_)


def _shaped(scan: Value, item: Value, tensors: Value, trial: Boundary) -> Value:
    """`scan` with sizes that suit the list `tensors` also after no steps."""
    count, *found = ops.sizes(scan)
    usual = lists.item_sizes(tensors)
    sizes: list[Size] = []
    for axis, size in enumerate(map(trial.size_outside, item.shape)):
        if size is None:
            size = found[axis]
            if usual and len(usual) == len(found) and (other := usual[axis]) is not None:
                size = ops.select(count < 1, ops.maximum(other, 0), size)
        sizes.append(size)
    return ops.reshape(scan, [count, *sizes])
