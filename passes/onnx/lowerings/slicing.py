"""Lowers ONNX's ops that cut tensors apart, join them, pad them and mask them."""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np

from canon import FOLD_LIMIT, CanonError, Never, Value, const, made_by, never, ops
from canon.dialects import onnx
from canon.ops import Size
from canon.ops._cells import MOST_CELLS, padded_cells

from ...lowering.sizes import iota, known, proved_at_most
from ...lowering.slices import python_slice
from ...lowering.windows import pad
from ..guard import lowers
from ..sizes import known_sizes, nonnegative_beside


@lowers(onnx.Slice)
def lower_onnx_slice(
    x: Value, starts: Value, ends: Value, axes: Value | None, steps: Value | None
) -> Value | Never:
    """Slice(x, starts, ends) = a Slice on each axis that loses something, or a Reverse."""
    count = starts.static_size(0)
    along = [ops.positive_axis(k, x.rank) for k in (range(count) if axes is None else axes.ints)]
    strides = [1] * count if steps is None else steps.ints
    if not len(set(along)) == len(along) == len(strides) == ends.static_size(0) == count:
        raise CanonError("it needs one start, end and step for each of its axes")
    rows = list(zip(along, known_sizes(starts), known_sizes(ends), strides, strict=True))
    if min(strides, default=1) < 0:
        if not all(step == -1 and _spans_backwards(x, k, a, b) for k, a, b, step in rows):
            return _backward_part(x, rows)
        return ops.Reverse(x, axes=sorted(along))
    for axis, start, end, step in rows:
        size = ops.size(x, axis)
        if (stop := _stop_in_range(x, axis, start, end)) is not None and step == 1:
            x = ops.slice_axis(x, axis, start, stop)
            continue
        # Exporters write the extremes of int64 for "all", which no arithmetic must see.
        first = None if start == 0 or proved_at_most(size, _negated(start)) else start
        last = None if proved_at_most(size, end) else end
        x = python_slice(x, axis, _signed(x, axis, first), _signed(x, axis, last), step)
    return x


def _listed_size(x: Value, axis: int) -> int:
    """The size of an axis along which the export must follow each cell to find the op again."""
    size = x.static_size(axis)
    if not 0 < size <= MOST_CELLS:
        raise CanonError("the export does not find it again on an empty or a very long axis")
    return size


def _backward_part(x: Value, rows: list[Any]) -> Value | Never:
    for axis, start, end, step in rows:
        size = _listed_size(x, axis)
        if not (isinstance(start, int) and isinstance(end, int)):
            return never("the export finds a backward slice again only if its bounds are numbers")
        if not step or (step < 0 and (start < -size or end >= 2**31 - 1)):
            return never("runtimes differ on a backward slice with such bounds")
        cells = range(size)[start:end:step]
        if step < 0 and len(cells) > 1:
            x = ops.Reverse(x, axes=[axis])
            cells = range(size - 1 - cells.start, size - 1 - cells.stop, -step)
        first, last = (cells[0], cells[-1]) if cells else (0, -1)
        x = ops.slice_axis(x, axis, first, last + 1, min(abs(step), size))
    return x


def _signed(x: Value, axis: int, bound: Size | None) -> Size | None:
    """`bound`, of which it must be known whether it counts from the end."""
    if bound is None or proved_at_most(0, bound) or proved_at_most(bound, -1):
        return bound
    if known(bound) == x.shape[axis] - 1:  # The two readings agree, even on an empty axis.
        return -1
    raise CanonError(f"only a run can tell whether the bound {known(bound)} is negative")


def _stop_in_range(x: Value, axis: int, start: Size, end: Size) -> Size | None:
    """Where the slice stops, if its bounds are proved to need no clamping but that of "all"."""
    size = ops.size(x, axis)
    stop = size if proved_at_most(size, end) else end
    first, last = known(start), known(stop)
    if first is None or last is None:
        return None
    gaps = first, last - first, x.shape[axis] - last
    return stop if all(nonnegative_beside(x, gap) for gap in gaps) else None


def _negated(bound: Size) -> Size:
    return -bound if isinstance(bound, int) else -1


def _spans_backwards(x: Value, axis: int, start: Size, end: Size) -> bool:
    size = ops.size(x, axis)
    from_last = start == -1 or (proved_at_most(0, start) and proved_at_most(size - 1, start))
    return from_last and proved_at_most(size + 1, _negated(end))


@lowers(onnx.Split)
def lower_onnx_split(op: onnx.OnnxOp, x: Value, split: Value | None) -> list[Value] | Never:
    """Split(x) = a Slice for each part. With no lengths given, only the last may be shorter."""
    axis, count = ops.positive_axis(op.axis, x.rank), op.result_count
    if op.omitted:
        return never("it leaves out a result")
    if count == 1:
        return [x]
    # The export finds the Split again only among slices with constant bounds.
    size, lengths = x.static_size(axis), op.split if split is None else split.ints
    if not lengths:
        each = -(-size // count)
        lengths = [each] * (count - 1) + [size - each * (count - 1)]
    if len(lengths) != count or sum(lengths) != size or min(lengths) < 0:
        raise CanonError(f"a size of {size} does not split into {count} parts of {list(lengths)}")
    cuts = itertools.pairwise(itertools.accumulate(lengths, initial=0))
    return [ops.slice_axis(x, axis, start, stop) for start, stop in cuts]


@lowers(onnx.Concat)
def lower_onnx_concat(op: onnx.OnnxOp, *parts: Value) -> Value:
    """Concat(parts) = the same, with the axis counted from the front."""
    rank = max(part.rank for part in parts)
    return ops.Concat(*parts, axis=ops.positive_axis(op.axis, rank)) if parts[1:] else parts[0]


@lowers(onnx.Pad)
def lower_onnx_pad(
    op: onnx.OnnxOp, x: Value, pads: Value, fill: Value | None, axes: Value | None
) -> Value | Never:
    """Pad(x, pads) = a Pad; or slices, if it only crops; or gathers, if it copies cells."""
    along, widths = range(x.rank) if axes is None else axes.ints, known_sizes(pads)
    if len(widths) != 2 * len(along):
        raise CanonError("it needs two pads for each of its axes")
    margins: list[tuple[Size, Size]] = [(0, 0)] * x.rank
    for k, axis in enumerate(along):
        margins[ops.positive_axis(axis, x.rank)] = widths[k], widths[k + len(along)]
    if all(isinstance(n, int) and n <= 0 for n in widths):
        for axis, (before, after) in enumerate(margins):
            if before != 0 or after != 0:
                x = ops.slice_axis(x, axis, -before, ops.size(x, axis) + after)
        return x
    crops = not all(proved_at_most(0, n) for n in widths)
    if op.mode == "reflect" and not crops:
        return _reflected(x, margins)
    if (crops or op.mode != "constant") and not all(isinstance(n, int) for n in widths):
        return never("the export finds it again only if its pads are numbers")
    if op.mode != "constant":
        return _copied(x, margins, op.mode)
    if crops:
        x, margins = _cropped(x, margins)
    if fill is None:
        return pad(x, margins, first=0)
    lows, highs = map(ops.vector, zip(*margins, strict=True))
    return ops.Pad(x, lows, highs, ops.reshape(fill, []))


def _cropped(x: Value, margins: list[Any]) -> tuple[Value, list[Any]]:
    """`x` without the cells that negative margins take off, and the margins that are left."""
    for axis, (before, after) in enumerate(margins):
        if min(before, after) < 0:
            start, stop = max(-before, 0), _listed_size(x, axis) + min(after, 0)
            if start >= stop:
                raise CanonError("it crops a whole axis")
            x = ops.slice_axis(x, axis, start, stop)
    return x, [(max(before, 0), max(after, 0)) for before, after in margins]


def _copied(x: Value, margins: list[Any], mode: str) -> Value | Never:
    if mode not in ("edge", "wrap", "reflect"):
        return never(f"no canonical op pads in the mode {mode!r}")
    if mode == "wrap" and not x.facts.static:
        return never("the export wraps only a tensor that is sure not to be empty")
    for axis, (before, after) in enumerate(margins):
        if before or after:
            size = _listed_size(x, axis)
            short = size + before + after <= MOST_CELLS
            cells = padded_cells(size, before, after, mode) if short else None
            if cells is None:
                return never("it crops a whole axis, or its pads are too long")
            x = ops.Gather(x, const(cells), axis=axis)
    return x


@lowers(onnx.CenterCropPad)
def lower_onnx_center_crop_pad(op: onnx.OnnxOp, x: Value, shape: Value) -> Value:
    """CenterCropPad(x, shape) = slices and a Pad. An odd cell goes or comes at the end."""
    along = [ops.positive_axis(k, x.rank) for k in op.axes or range(x.rank)]
    if not len(set(along)) == len(along) == len(shape.ints):
        raise CanonError("it needs one size for each of its axes")
    margins = [(0, 0)] * x.rank
    for axis, size in zip(along, shape.ints, strict=True):
        added = size - x.static_size(axis)
        before = added // 2 if added > 0 else -(-added // 2)
        margins[axis] = before, added - before
    return pad(*_cropped(x, margins), first=0)


def _reflected(x: Value, margins: list[tuple[Size, Size]]) -> Value | Never:
    if 0 in x.shape[1:]:
        return never("it has no elements to reflect")
    for axis, (before, after) in enumerate(margins):
        if before == 0 and after == 0:
            continue
        if not (isinstance(before, int) and isinstance(after, int)):
            return never("the export finds a reflection again only if its pads are numbers")
        last = ops.size(x, axis) - 1
        if isinstance(last, Value):
            # The cells go there and back, with a period of twice the last index.
            phases = (iota(last + (1 + before + after)) - before) % ops.Max(last * 2, 1)
            x = ops.Gather(x, last - ops.Abs(last - phases), axis=axis)
        elif max(before, after) <= last:
            cells = last - abs(last - abs(np.arange(-before, last + 1 + after)))
            x = ops.Gather(x, const(cells, np.int64), axis=axis)
        else:
            return never("it reflects more than once")
    return x


@lowers(onnx.Trilu)
def lower_onnx_trilu(op: onnx.OnnxOp, x: Value, k: Value | None) -> Value | Never:
    """Trilu(x, k) = x where column - row is at least k, or at most k, and 0 elsewhere."""
    (diagonal,) = (0,) if k is None else k.ints
    if made_by(x, ops.Broadcast) and not (x.facts.static and math.prod(x.facts.dims) <= FOLD_LIMIT):
        return never("a triangle of a fill would become a comparison of two ranges")
    if abs(diagonal) >= 2**15:
        return never("the diagonal is too far out for the export to find it again")
    rows = ops.expand_dims(iota(ops.size(x, -2)), [1]) + diagonal
    columns = ops.expand_dims(iota(ops.size(x, -1)), [0])
    return ops.Select(rows <= columns if op.upper else columns <= rows, x, const(0, x.dtype))
