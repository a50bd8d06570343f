"""The shapes of carried ops, where canon knows more than ONNX's inference.

That inference does no arithmetic on dynamic sizes and reads only constant operands, so it loses
sizes, and often the rank, on which all that follows the op depends. None is a size not known.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ...ir import Facts
from ...symbolic import Dim, broadcast, nonnegative

_Shape = Sequence[Dim | None] | None


def _entries(vector: Facts | None) -> Any:
    """What is known of each element of `vector`, or None if their number is not."""
    if vector is None or not vector.static or vector.rank != 1:
        return None
    return vector.elements or (None,) * vector.dims[0]


def _axes(x: Facts, named: Sequence[Any] | None, count: int) -> list[int] | None:
    """`count` axes of `x` from the front, if they are known and valid."""
    if x.shape is None or named is None or len(named) != count:
        return None
    valid = all(isinstance(axis, int) and -x.rank <= axis < x.rank for axis in named)
    return [axis % x.rank for axis in named] if valid else None


def _reshape(op: Any, x: Facts, shape: Facts) -> _Shape:
    if (sizes := _entries(shape)) is None:
        return None
    least = 0 if op.allowzero else 1
    return [n if n is not None and nonnegative(n - least) else None for n in sizes]


def _expand(op: Any, x: Facts, shape: Facts) -> _Shape:
    if (sizes := _entries(shape)) is None or x.shape is None:
        return None
    rank = max(x.rank, len(sizes))
    pairs = zip(*((1,) * (rank - len(n)) + n for n in (x.shape, sizes)), strict=True)
    return [None if new is None else broadcast(old, new) for old, new in pairs]


def _slice(op: Any, x: Facts, starts: Facts, ends: Facts, axes: Any, steps: Any) -> _Shape:
    if (bounds := _entries(starts)) is None:
        return None
    cut = _axes(x, range(len(bounds)) if axes is None else _entries(axes), len(bounds))
    return None if cut is None else [None if k in cut else n for k, n in enumerate(x.dims)]


def _pad(op: Any, x: Facts, pads: Facts, fill: Any, axes: Any) -> _Shape:
    if (widths := _entries(pads)) is None:
        return None
    count = len(widths) // 2
    if (padded := _axes(x, range(count) if axes is None else _entries(axes), count)) is None:
        return None
    sizes = list(x.dims)
    for axis, before, after in zip(padded, widths, widths[count:], strict=False):
        sizes[axis] = None if None in (before, after) else sizes[axis] + before + after
    return sizes


def _resize(op: Any, x: Facts, roi: Any, scales: Any, sizes: Any) -> _Shape:
    if not (new := _entries(sizes)) or op.keep_aspect_ratio_policy not in (None, "stretch"):
        return None
    if (axes := _axes(x, op.axes or range(len(new)), len(new))) is None:
        return None
    return [new[axes.index(k)] if k in axes else size for k, size in enumerate(x.dims)]


_SHAPES: dict[str, Callable[..., _Shape]] = {
    "Reshape": _reshape,
    "Expand": _expand,
    "Slice": _slice,
    "Pad": _pad,
    "Resize": _resize,
}


def _disputed(op: Any, operands: Sequence[Facts | None]) -> bool:
    """Whether `op` slices backwards to the largest integer.

    ONNX infers that nothing is left, and ONNX Runtime goes on to the first element.
    """
    if type(op).__name__ != "Slice":
        return False
    pairs = zip(_entries(operands[2]) or (), _entries(operands[4]) or (), strict=False)
    return any(end in (2**31 - 1, 2**63 - 1) and not nonnegative(step or 0) for end, step in pairs)


def refined(op: Any, operands: Sequence[Facts | None], found: Facts) -> Facts:
    """`found`, which ONNX infers for a result of `op`, with the sizes that canon knows."""
    if found.shape and 0 in found.shape and not all(x is None or x.static for x in operands):
        # Some of ONNX's inference functions read a size that is no number as 0.
        found = Facts(found.dtype, [size or None for size in found.shape])
    if getattr(op, "ceil_mode", 0) and op.version < 22 and found.shape:
        # ONNX counts a last window that starts in the padding, and ONNX Runtime does not.
        return Facts(found.dtype, [*found.shape[:2], *[None] * (found.rank - 2)])
    shape_of = _SHAPES.get(type(op).__name__)
    shape = None if shape_of is None or found.dtype is None else shape_of(op, *operands)
    if shape is None:
        return found
    theirs = [None] * len(shape) if not found.shape or _disputed(op, operands) else found.shape
    pairs = zip(shape, theirs, strict=False)
    return Facts(found.dtype, [other if size is None else size for size, other in pairs])
