"""Small uses of lists and tensor arrays, for generated branches and loops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import attrs

from ...ir import Array, Draw, Value
from ...ir.dtype import INT32
from ._tracing import branch, call, int32, loop, size_of

_WRITES = ("set",) * 6 + ("push", "push", "reread", "twice", "resize", "either", "none")


@attrs.frozen
class _Writer:
    """Draws changes to one list. If that is `roomy`, it has a place for each row of the data."""

    draw: Draw
    array: bool
    roomy: bool

    def changed(self, tensors: Value, handle: Value, k: Value, last: Value, item: Value) -> Any:
        """The list after a change at step `k`, which is from 0 to `last`."""
        draw, operands = self.draw, (handle, k, last, item)
        way = draw.choice(_WRITES)
        if way == "either":

            def side(*inner: Value) -> list[Value]:
                return [self._changed_once(draw.choice(["set", "push", "resize", "none"]), *inner)]

            return branch(draw.choice([k, last - k]), side, side, tensors, *operands)[0]
        if draw.integer(0, 3) == 3:
            return call("Identity", self._changed_once(way, call("Identity", tensors), *operands))
        return self._changed_once(way, tensors, *operands)

    def _changed_once(
        self, way: str, tensors: Value, handle: Value, k: Value, last: Value, item: Value
    ) -> Any:
        if way == "none":
            return tensors
        if way == "push" and not self.array:
            return call("TensorListPushBack", tensors, item)
        if way == "resize" and not self.array:
            return call("TensorListResize", tensors, last + int32(2))
        inside = [k, k, k, last - k, k - k, int32(0), k // int32(2)]
        index = self.draw.choice([*inside, *[k + k, k + int32(1)] * (not self.roomy)])
        written = self._set(tensors, handle, index, item)
        if way == "reread":
            item = call("AddV2", item, self._get(written, handle, int32(0)))
        if way in ("reread", "twice"):
            written = self._set(written, handle, k, call("Neg", item))
        return written

    def _set(self, tensors: Value, handle: Value, index: Value, item: Value) -> Any:
        if self.array:
            return call("TensorArrayWriteV3", handle, index, item, tensors)
        grows = not self.roomy
        return call("TensorListSetItem", tensors, index, item, resize_if_index_out_of_bounds=grows)

    def _get(self, tensors: Value, handle: Value, index: Value) -> Any:
        if self.array:
            return call("TensorArrayReadV3", handle, index, tensors)
        return call("TensorListGetItem", tensors, index, int32(-1))

    def length(self, tensors: Value, handle: Value) -> Any:
        if self.array:
            return call("TensorArraySizeV3", handle, tensors)
        return call("TensorListLength", tensors)


def draw_listed(draw: Draw, x: Value, like: Array, *, looped: bool) -> Any:
    """Some rows of `x`, by way of a list that a branch or a loop writes them to."""
    count = size_of(x, 0)
    shape = call("Gather", call("Shape", x), int32(range(1, like.ndim)))
    declared = draw.choice([shape, shape, int32(-1), int32([-1] * (like.ndim - 1))])
    way = draw.choice(["reserved", "reserved", "empty", "filled", "array"])
    writer = _Writer(draw, way == "array", way != "empty" and draw.integer(0, 2) < 2)
    length = count + int32(draw.choice([0, 0, 1])) if writer.roomy else int32(draw.size(0, 2))
    handle = count
    if way == "array":
        handle, tensors = call(
            "TensorArrayV3", length, dtype=like.dtype, dynamic_size=not writer.roomy
        )
    elif way == "filled":
        tensors = call("TensorListFromTensor", x, declared)
    else:
        kind = "EmptyTensorList" if way == "empty" else "TensorListReserve"
        tensors = call(kind, declared, length, element_dtype=like.dtype)
    extra = int32(0)
    if not looped or draw.integer(0, 5) == 5:
        tensors = _branched(writer, tensors, handle, x)
    if looped:
        tensors, extra = _looped(writer, tensors, handle, x)
    # The flow of a tensor array is a list too, and only this read can declare computed sizes.
    rows = call("TensorListStack", tensors, shape)
    return call("AddV2", rows, call("Cast", extra, DstT=like.dtype))


def _row(draw: Draw, x: Value, k: Value) -> Any:
    row = call("Neg", call("Gather", x, k))
    if draw.integer(0, 2) == 2:  # Its sizes are then known only once the step runs.
        return call("Reshape", row, call("Shape", row) + (k - k))
    return row


def _branched(writer: _Writer, tensors: Value, handle: Value, x: Value) -> Value:
    """The list after a change that is made only if `x` has a row."""

    def change(tensors: Value, handle: Value, x: Value) -> list[Value]:
        last = size_of(x, 0) - int32(1)
        return [writer.changed(tensors, handle, last, last, _row(writer.draw, x, last))]

    return branch(size_of(x, 0), change, lambda same, *_: [same], tensors, handle, x)[0]


def _looped(writer: _Writer, tensors: Value, handle: Value, x: Value) -> tuple[Value, Value]:
    """The list after a change for some rows of `x`, and a number that the loop finds on its way."""
    draw, last = writer.draw, size_of(x, 0) - int32(1)
    start, stride = draw.choice([(0, 1), (0, 1), (0, 1), (1, 1), (0, 2), (0, -1)])
    exit_, watched = draw.choice([None] * 4 + ["step", "length"]), draw.choice([None] * 4 + [0, 1])

    def cond(k: Value, last: Value, tensors: Value, handle: Value, *_: Value) -> list[Value]:
        going = k <= last if stride > 0 else k >= int32(0)
        if exit_ is None:
            return [going]
        number = k if exit_ == "step" else writer.length(tensors, handle)
        return [going & call("NotEqual", number, int32(2))]

    def body(
        k: Value, last: Value, tensors: Value, handle: Value, x: Value, total: Value, *more: Value
    ) -> Sequence[Value]:
        written = writer.changed(tensors, handle, k, last, _row(draw, x, k))
        if watched is not None:
            total += writer.length((tensors, written)[watched], handle)
        others = [second.changed(other, handle, k, last, k + int32(1)) for other in more]
        return [k + int32(stride), last, written, handle, x, total, *others]

    first = int32(start) if stride > 0 else last
    second = _Writer(draw, array=False, roomy=False)
    blank = call("EmptyTensorList", int32(-1), int32(-1), element_dtype=INT32)
    more = [blank] * (draw.integer(0, 2) == 2)
    results = loop(cond, body, first, last, tensors, handle, x, int32(0), *more)
    total = results[5]
    for other in results[6:]:  # Sums of sums, so that the order of its items matters.
        sums = call("Cumsum", call("TensorListStack", other, int32([])), int32(0))
        total += call("Sum", sums, int32(0))
    return results[2], total
