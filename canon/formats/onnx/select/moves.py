"""Selects the leanest instruction for a reshape or slice, from what is known of its sizes."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .... import ops
from ....errors import CanonError
from ....ir import Value
from ....rewrite import exclusive, named, one_of, variables
from ....symbolic import Dim, maximum, minimum, substitute, symbols
from ..emit.moves import END
from ..emit.reductions import arg_extreme, reduction
from ..emit.scope import Scope, selects
from ..program import Wire
from .formulas import dropped_axes
from .layers import is_global_pool
from .units import unit_axes, without

x, inner, target, start, stop, parts = variables("x inner target start stop parts")
_Row = tuple[int, int, int, int]  # A slice's start, stop, axis and step.
# A size at which a bound that counts from the front is told from one that counts from the end.
_LONG = 1 << 28


@selects(ops.Reshape(named(inner, exclusive(ops.Reduction(x))), target))
def reduce_without_axes(s: Scope, root: Value, inner: Value, x: Value) -> Wire | None:
    op: Any = inner.op
    axes = dropped_axes(root, inner, op.axes)
    if axes is None or is_global_pool(s, op, x):
        return None
    return reduction(s, type(op)(axes=axes), x, keep=False)


@selects(ops.Reshape(named(inner, exclusive(one_of(ops.ArgMax, ops.ArgMin)(x))), target))
def choose_without_axis(s: Scope, root: Value, inner: Value, x: Value) -> Wire | None:
    op: Any = inner.op
    dropped = root.facts.shape == without(inner.shape, [op.axis])
    return arg_extreme(s, op, x, keep=False) if dropped else None


@selects(ops.Reshape(named(inner, exclusive(ops.Slice(x, start, stop))), target))
def gather_one(s: Scope, root: Value, inner: Value, x: Value, start: Value) -> Wire | None:
    axis = inner.op.attributes["axis"]
    if inner.shape[axis] != 1 or root.facts.shape != without(inner.shape, [axis]):
        return None
    row = _row(inner)
    return None if row is None else s.Gather(x, np.int64(row[0]), axis=axis)


@selects(ops.Reshape(x, target))
def reshape_by_constant(s: Scope, root: Value, x: Value) -> Wire | None:
    """Squeeze, Unsqueeze, Flatten or a constant target, so that no size is computed."""
    if not root.ranked or not x.ranked:
        return None
    old, new = x.shape, root.shape
    if s.filled(x, range(x.rank)):
        s.assume_positive(new)
    if axes := unit_axes(old, new):
        return s.Squeeze(x, axes)
    if axes := unit_axes(new, old):
        return s.Unsqueeze(x, axes)
    # 0 copies the size at its axis, and -1 is what is left, which needs the rest not to be empty.
    sizes = [
        size if isinstance(size, int) and size else 0 if old[axis : axis + 1] == (size,) else -1
        for axis, size in enumerate(new)
    ]
    rest = [size for size, entry in zip(new, sizes, strict=True) if entry != -1]
    solvable = sizes.count(-1) == 1 and all(map(s.is_positive, rest))
    if -1 not in sizes or (solvable and (s.had("Reshape") or math.prod(old) == math.prod(new))):
        return s.Reshape(x, sizes)
    for axis in range(x.rank + 1) if root.rank == 2 else ():
        if (math.prod(old[:axis]), math.prod(old[axis:])) == new:
            return s.Flatten(x, axis=axis)
    return None


@selects(ops.Slice(x, start, stop))
def split(s: Scope, root: Value, op: ops.Slice, x: Value) -> Wire | None:
    """One Split for all the slices that together tile an axis."""
    key = (split, x, op)
    if key not in s.plans:
        pieces = {
            (user.operands[1].ints[0], user.operands[2].ints[0]): user.results[0]
            for user in x.users
            if user.op is op and user.operands[0] is x and op.step == 1
            if user.operands[1].constant and user.operands[2].constant
        }
        spans = sorted(pieces)
        tiled = [0, *(high for _, high in spans)] == [*(low for low, _ in spans), x.shape[op.axis]]
        s.plans[key] = {}
        if tiled and len(spans) > 1:
            lengths = [high - low for low, high in spans]
            s.plans[key] = {
                "lengths": lengths,
                "index": {pieces[p]: k for k, p in enumerate(spans)},
            }
    plan = s.plans[key]
    if not plan or root not in plan["index"]:
        return None
    if plan.get("source") is not s.wire(x):  # A graph can be emitted twice, on other wires.
        dtypes = [None] * len(plan["lengths"])
        plan["results"] = s.emit_many("Split", [x, plan["lengths"]], dtypes, axis=op.axis)
        plan["source"] = s.wire(x)
    result: Wire = plan["results"][plan["index"][root]]
    return result


@selects(ops.Slice(x, start, stop))
def slice_by_constants(s: Scope, root: Value) -> Wire | None:
    """One Slice for a chain of them on different axes, with bounds that need no size."""
    rows: dict[int, _Row] = {}
    while isinstance(root.op, ops.Slice) and (not rows or root.used_once):
        row = _row(root)
        if row is None or row[2] in rows:
            break
        rows[row[2]], root = row, root.operands[0]
    if not rows:
        return None
    *columns, steps = zip(*(rows[axis] for axis in sorted(rows)), strict=True)
    return s.Slice(root, *columns, *[steps] * (max(steps) > 1))


def _row(piece: Value) -> _Row | None:
    """Bounds that give this slice for every size, as ONNX counts and clamps them."""
    op: Any = piece.op
    size = piece.operands[0].shape[op.axis]
    low, high = ((bound.facts.elements or [None])[0] for bound in piece.operands[1:])
    if low is None or high is None:
        return None
    first, last = _constant_bound(low, size), _constant_bound(high, size)
    if first is None or last is None:
        return None
    (start, *starts), (stop, *stops) = _readings(first, size), _readings(last, size)
    # ONNX gives nothing for a start past the stop; one of the two may be moved to meet the other.
    exact = low in (start, *starts) and high in (stop, *stops)
    raised = low in (start, *starts) and high == maximum(low, stop)
    lowered = high in (stop, *stops) and low == minimum(start, high)
    return (first, last, op.axis, op.step) if exact or raised or lowered else None


def _constant_bound(bound: Dim, size: Dim) -> int | None:
    """The only number that could stand for `bound`."""
    if isinstance(bound, int):
        return bound
    if bound == size:
        return END
    sample = dict.fromkeys(symbols(bound) + symbols(size), _LONG)
    try:
        position, length = substitute(bound, sample), substitute(size, sample)
    except (ZeroDivisionError, CanonError):  # No run has these sizes.
        return None
    assert isinstance(position, int) and isinstance(length, int)
    number = position if 0 <= 2 * position < length else position - length
    return number if abs(number) < math.isqrt(_LONG) and position < length else None


def _readings(bound: int, size: Dim) -> list[Dim]:
    """The position that ONNX takes `bound` for; then the same if that needs no clamping."""
    if bound == END:
        return [size]
    return [minimum(bound, size), bound] if bound >= 0 else [maximum(size + bound, 0), size + bound]


@selects(ops.Concat(*parts))
def shape_range(s: Scope, op: ops.Concat, parts: Sequence[Value]) -> Wire | None:
    """One Shape for each run of consecutive sizes of one value."""
    if not any(isinstance(part.op, ops.Dim) for part in parts):
        return None

    def run(item: tuple[int, Value]) -> object:
        position, part = item
        dim = part.op
        return (part.operands[0], dim.axis - position) if isinstance(dim, ops.Dim) else position

    runs = [[part for _, part in items] for _, items in itertools.groupby(enumerate(parts), run)]
    pieces: list[Any] = []
    for first, *others in runs:
        if others:
            axis = first.op.attributes["axis"]
            pieces.append(s.Shape(first.operands[0], start=axis, end=axis + 1 + len(others)))
        else:
            pieces.append(first)
    return s.Concat(*pieces, axis=op.axis) if len(pieces) > 1 else s.wire(pieces[0])
