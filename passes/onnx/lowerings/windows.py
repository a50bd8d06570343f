"""Lowers ONNX's convolutions and pools."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from canon import CanonError, Never, Value, const, never, ops
from canon.dialects import onnx
from canon.ops._cells import MOST_CELLS

from ...lowering.convolutions import convolve
from ...lowering.windows import Window, lowest, pad, pool, same_window
from ..guard import lowers
from ..sizes import note_positive


def _windows(op: onnx.OnnxOp, x: Value, kernel: Sequence[int]) -> list[Window]:
    """The window along each spatial axis, with the pads that are given or that `auto_pad` means."""
    count = x.rank - 2
    strides, dilations = op.strides or [1] * count, op.dilations or [1] * count
    pads = op.pads or [0] * 2 * count
    if not count == len(kernel) == len(strides) == len(dilations) == len(pads) / 2:
        raise CanonError("the numbers of spatial axes differ")
    if op.auto_pad != "NOTSET" and any(pads):
        raise CanonError("it has both pads and auto_pad")
    windows = list(map(Window, kernel, strides, dilations, pads[:count], pads[count:]))
    if op.auto_pad in ("NOTSET", "VALID"):
        return windows
    return [_same(op.auto_pad, x, axis, window) for axis, window in enumerate(windows, 2)]


def _same(auto_pad: str, x: Value, axis: int, at: Any) -> Window:
    if at.stride > at.span + 1:
        raise CanonError("runtimes differ on auto_pad where the stride is longer than the window")
    # The export finds dynamic padding again only in this form.
    dynamic = auto_pad == "SAME_UPPER" and at.dilation == 1 and at.stride <= at.taps
    size = ops.size(x, axis) if dynamic or at.stride == 1 else x.static_size(axis)
    same = same_window(size, at.taps, at.stride, at.dilation)
    return same if auto_pad == "SAME_UPPER" else same._replace(before=same.after, after=same.before)


def _kernel(w: Value) -> list[int]:
    return [w.static_size(axis) for axis in range(2, w.rank)]


def _biased(y: Value, bias: Value | None) -> Value:
    return y if bias is None else y + ops.expand_dims(bias, [0, *range(2, y.rank)])


@lowers(onnx.Conv)
def lower_onnx_conv(op: onnx.OnnxOp, x: Value, w: Value, bias: Value | None) -> Value:
    """Conv(x, w, bias) = Conv(x, w) + bias."""
    y = convolve(x, w, _windows(op, x, _kernel(w)), op.group)
    note_positive(x, y.shape[2:])  # Runtimes refuse an image that is smaller than the window.
    return _biased(y, bias)


@lowers(onnx.ConvTranspose)
def lower_onnx_conv_transpose(
    op: onnx.OnnxOp, x: Value, w: Value, bias: Value | None
) -> Value | Never:
    """ConvTranspose(x, w, bias) = ConvTranspose(x, w) + bias. Output padding is less cropping."""
    if op.output_shape or op.auto_pad not in ("NOTSET", "VALID"):
        return never("runtimes differ on the pads that output_shape or auto_pad stands for")
    windows: list[Any] = _windows(op, x, _kernel(w))
    extra = op.output_padding or [0] * len(windows)
    pads = [(at.before, at.after - more) for at, more in zip(windows, extra, strict=False)]
    if any(after < 0 for _, after in pads):
        return never("its output padding would become a Pad")
    strides, dilations = [at.stride for at in windows], [at.dilation for at in windows]
    y = ops.ConvTranspose(x, w, pads=pads, strides=strides, dilations=dilations, groups=op.group)
    return _biased(y, bias)


def _pool_windows(op: onnx.OnnxOp, x: Value) -> list[Window]:
    windows = _windows(op, x, op.kernel_shape)
    if op.ceil_mode and op.auto_pad != "NOTSET":
        raise CanonError("runtimes differ on ceil_mode beside auto_pad")
    for size, at in zip(x.shape[2:], windows, strict=True):
        if isinstance(size, int) and at.static and size + at.before + at.after < at.span:
            raise CanonError("runtimes differ on a window that is larger than the image")
    return windows


def _rounded_up(op: onnx.OnnxOp, x: Value, axis: int, at: Any) -> Window:
    """The window with the padding that adds the last, partial position of `ceil_mode`."""
    size, more = x.shape[axis], at.stride - 1
    if isinstance(size, int):
        more = -(size + at.before + at.after - at.taps) % at.stride
    if at.after + more >= at.taps > at.after:
        if op.version < 22:
            raise CanonError("runtimes differ on a last window that starts in the padding")
        more = at.taps - 1 - at.after
    window: Window = at._replace(after=at.after + more)
    return window


def _dilated_pool(kind: Any, op: onnx.OnnxOp, x: Value, windows: list[Any]) -> Value | Never:
    """A pool of gathers that lay the cells of the windows side by side."""
    if op.auto_pad not in ("NOTSET", "VALID") or any(op.pads or ()):
        return never("no canonical pool has dilations, and gathers cannot stand for its padding")
    plain, slides = [], False
    for axis, at in enumerate(windows, 2):
        size = x.static_size(axis)
        count = (size - at.span + (at.stride - 1) * bool(op.ceil_mode)) // at.stride + 1
        if max(size, count * at.taps) > MOST_CELLS:
            return never("the export does not find it again on a very long axis")
        cells = np.arange(count)[:, None] * at.stride + np.arange(at.taps) * at.dilation
        inside = cells < size
        if not (inside[:-1].all() and cells[-1, 0] < size and cells[-1, -1] < size + at.taps - 1):
            return never("its last window reaches too far past the image")
        if kind is ops.AvgPool and op.count_include_pad and not inside.all():
            return never("runtimes differ on whether the cells that ceil_mode adds count")
        x = ops.Gather(x, const(cells[inside], np.int64), axis=axis)
        plain.append(Window(at.taps, at.taps, 1, 0, int((~inside).sum())))
        slides |= count > 1 and at.taps > 1 and at.dilation > 1
    if not slides:
        return never("it would become a slice and a reduction")
    return pool(kind, x, plain, 0)


@lowers(onnx.MaxPool)
def lower_onnx_max_pool(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """MaxPool(x) = the same, with `ceil_mode` as padding and dilations as gathers."""
    if op.result_count > 1:
        return never("no canonical pool gives indices")
    if x.dtype not in (np.float32, np.float16, np.int8, np.uint8):
        return never(f"the export writes several nodes for a pool of {x.dtype}")
    windows = _pool_windows(op, x)
    if any(at.dilation != 1 for at in windows):
        return _dilated_pool(ops.MaxPool, op, x, windows)
    if op.ceil_mode:
        windows = [_rounded_up(op, x, axis, at) for axis, at in enumerate(windows, 2)]
    return pool(ops.MaxPool, x, windows, lowest(x.dtype))


@lowers(onnx.AveragePool)
def lower_onnx_average_pool(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """AveragePool(x) = AvgPool(x), after a Pad if the padding counts."""
    given = windows = _pool_windows(op, x)
    if any(at.dilation != 1 for at in windows):
        return _dilated_pool(ops.AvgPool, op, x, windows)
    if not all(at.static for at in given):
        return never("its padding depends on a dynamic size")
    if op.ceil_mode:
        windows = [_rounded_up(op, x, axis, at) for axis, at in enumerate(given, 2)]
    margins = [(at.before, at.after) for at in given]
    if op.count_include_pad and any(map(any, margins)):
        if windows != given:
            return never("some of its padding counts, and that of ceil_mode does not")
        x, windows = pad(x, margins), [at._replace(before=0, after=0) for at in given]
    return pool(ops.AvgPool, x, windows, 0)


@lowers(onnx.GlobalAveragePool, onnx.GlobalMaxPool)
def lower_onnx_global_pool(op: onnx.OnnxOp, x: Value) -> Value:
    """A global pool = the mean or the maximum over the spatial axes."""
    reduction: Any = ops.ReduceMax if isinstance(op, onnx.GlobalMaxPool) else ops.ReduceMean
    result: Value = reduction(x, axes=range(2, x.rank))
    return result
