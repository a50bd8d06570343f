"""Generators and meanings of ONNX's convolutions and pools.

The reference pools in a Python loop over the cells, which is too slow for a real model.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ...ir import Array, Draw
from ...ir.dtype import FLOAT16, FLOAT32, accumulator, limits
from ._base import generates, means

_FLOATS = (FLOAT32, FLOAT16)


def _sliding(draw: Draw, sizes: tuple[int, ...], dilated: bool) -> dict[str, Any]:
    """The attributes of a window that fits an image of these sizes."""
    auto_pad = draw.choice(["NOTSET", "NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])
    dilated = dilated and not auto_pad.startswith("SAME") and draw.boolean()
    dilations = [draw.integer(1, 1 + dilated) for _ in sizes]
    kernel = [draw.size(1, min(3, (n - 1) // d + 1)) for n, d in zip(sizes, dilations, strict=True)]
    attributes: dict[str, Any] = {"auto_pad": auto_pad, "kernel_shape": kernel}
    if dilated:
        attributes["dilations"] = dilations
    if draw.boolean():
        most = [k if auto_pad.startswith("SAME") else 3 for k in kernel]
        attributes["strides"] = [draw.integer(1, n) for n in most]
    if auto_pad == "NOTSET" and draw.boolean():
        attributes["pads"] = [draw.integer(0, k - 1) for k in kernel * 2]
    return attributes


def _image(draw: Draw, dtypes: Any = _FLOATS) -> Array:
    return draw.operand(dtypes, min_rank=3, min_size=1)


def _groups(draw: Draw, channels: int) -> int:
    return draw.choice([n for n in range(1, channels + 1) if channels % n == 0])


@generates("Conv")
def _conv(draw: Draw, version: int) -> dict[str, Any]:
    x = _image(draw)
    attributes, groups = _sliding(draw, x.shape[2:], True), _groups(draw, x.shape[1])
    filters = groups * draw.size(1, 2)
    draw.operand(x.dtype, [filters, x.shape[1] // groups, *attributes["kernel_shape"]])
    if draw.present():
        draw.operand(x.dtype, [filters])
    if draw.boolean():
        del attributes["kernel_shape"]
    return attributes | {"group": groups}


@generates("ConvTranspose")
def _conv_transpose(draw: Draw, version: int) -> dict[str, Any]:
    x = _image(draw)
    groups, each = _groups(draw, x.shape[1]), draw.size(1, 2)
    kernel, strides, dilations = ([draw.size(1, n) for _ in x.shape[2:]] for n in (3, 2, 2))
    draw.operand(x.dtype, [x.shape[1], each, *kernel])
    if draw.present():
        draw.operand(x.dtype, [groups * each])
    after = [draw.integer(0, k - 1) for k in kernel]
    before = [draw.integer(0, k - 1 - n) for k, n in zip(kernel, after, strict=True)]
    extra = [draw.integer(0, s - 1) for s in strides] if draw.boolean() else None
    steps = {"strides": strides, "dilations": dilations}
    return steps | {"group": groups, "pads": before + after, "output_padding": extra}


@means("ConvTranspose")
def _transposed_convolution(op: Any, x: Array, w: Array, bias: Array | None) -> Any:
    """Each cell adds a scaled copy of the kernel. The reference mistakes groups."""
    if op.output_shape or op.auto_pad not in ("NOTSET", "VALID"):
        return NotImplemented
    count, wide = x.ndim - 2, accumulator(x.dtype)
    strides, dilations = (np.array(n or [1] * count) for n in (op.strides, op.dilations))
    reach = (np.array(x.shape[2:]) - 1) * strides + 1
    full = reach + (np.array(w.shape[2:]) - 1) * dilations + (op.output_padding or 0)
    y: Any = np.zeros((len(x), op.group, w.shape[1], *full), wide)
    data = x.astype(wide).reshape(len(x), op.group, len(w) // op.group, *x.shape[2:])
    weights = w.astype(wide).reshape(op.group, len(w) // op.group, *w.shape[1:])
    for tap in np.ndindex(w.shape[2:]):
        cells = map(slice, tap * dilations, tap * dilations + reach, strides)
        y[(..., *cells)] += np.einsum("ngc...,gcm->ngm...", data, weights[(..., *tap)])
    before, after = np.reshape(op.pads or [0] * 2 * count, (2, count))
    y = y.reshape(len(x), op.group * w.shape[1], *full)[(..., *map(slice, before, full - after))]
    return (y if bias is None else y + bias.reshape(-1, *[1] * count)).astype(x.dtype)


def _pool(draw: Draw, x: Array, dilated: bool) -> dict[str, Any]:
    attributes = _sliding(draw, x.shape[2:], dilated and draw.boolean())
    return attributes | {"ceil_mode": int(attributes["auto_pad"] == "NOTSET" and draw.boolean())}


@generates("MaxPool")
def _max_pool(draw: Draw, version: int) -> dict[str, Any]:
    integers = (np.dtype("i1"), np.dtype("u1")) if version >= 12 else ()
    return _pool(draw, _image(draw, _FLOATS + integers), True)


@generates("AveragePool")
def _average_pool(draw: Draw, version: int) -> dict[str, Any]:
    return _pool(draw, _image(draw), version >= 19) | {"count_include_pad": draw.integer(0, 1)}


def _cells(op: Any, x: Array, fill: Any, overhang: Any) -> Array:
    """The windows of a pool, with their cells along a new first axis.

    The padding is `fill`, and what `ceil_mode` reads beyond it is `overhang`.
    """
    count = x.ndim - 2
    pads = op.pads or [0] * 2 * count
    for k, taps in enumerate(op.kernel_shape):
        stride, dilation = (n[k] if n else 1 for n in (op.strides, op.dilations))
        axis, span, before, after = k - count, (taps - 1) * dilation + 1, pads[k], pads[k + count]
        size = x.shape[axis]
        if op.auto_pad.startswith("SAME"):
            total = max((-(-size // stride) - 1) * stride + span - size, 0)
            before = (total + (op.auto_pad == "SAME_LOWER")) // 2
            after = total - before
        room = size + before + after - span
        last = -(-room // stride) if op.ceil_mode else room // stride
        last -= bool(op.ceil_mode) and last * stride >= size + before
        for margin, value in ((before, after), fill), ((0, max(last * stride - room, 0)), overhang):
            margins = [margin if n == x.ndim + axis else (0, 0) for n in range(x.ndim)]
            x = np.pad(x, margins, constant_values=value)
        windows = sliding_window_view(x, span, axis)[..., ::dilation]
        x = np.moveaxis(windows, -1, 0).take(np.arange(last + 1) * stride, axis)
    return x.reshape(np.prod(op.kernel_shape), *x.shape[count:])


@means("MaxPool")
def _largest_cells(op: Any, x: Array) -> Any:
    lowest = limits(x.dtype)[0]
    return NotImplemented if op.result_count > 1 else _cells(op, x, lowest, lowest).max(0)


@means("AveragePool")
def _mean_cells(op: Any, x: Array) -> Array:
    wide = accumulator(x.dtype)
    counts = _cells(op, np.ones((1, 1, *x.shape[2:]), wide), op.count_include_pad, 0).sum(0)
    return np.asarray(_cells(op, x.astype(wide), 0, 0).sum(0) / counts, x.dtype)


@generates("GlobalAveragePool", "GlobalMaxPool")
def _global_pool(draw: Draw, version: int) -> None:
    _image(draw)


@means("GlobalMaxPool")
def _largest_cell(op: Any, x: Array) -> Array:
    """The reference takes the wrong axes unless there are two spatial ones."""
    return np.asarray(x.max(tuple(range(2, x.ndim)), keepdims=True))
