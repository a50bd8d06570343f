"""Lowers ONNX's ops that read a shape, or give the same elements another."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from canon import CanonError, Never, Value, never, ops
from canon.dialects import onnx
from canon.ops import Size
from canon.symbolic import Dim, Symbol, nonnegative, substitute, symbol, symbols

from ...lowering.reshapes import drop_axes, never_minus_one, reshape_inferring
from ...lowering.sizes import known, product, scalar, shape_of
from ..guard import lowers
from ..sizes import known_sizes, nonnegative_beside, note_positive


@lowers(onnx.Shape)
def lower_onnx_shape(op: onnx.OnnxOp, x: Value) -> Value:
    """Shape(x) = the sizes of x from `start` to `end`, joined."""
    if not op.start and op.end is None:
        return shape_of(x)
    return ops.vector(ops.size(x, axis) for axis in range(x.rank)[op.start : op.end])


@lowers(onnx.Size)
def lower_onnx_size(x: Value) -> Value:
    """Size(x) = the product of its sizes."""
    return scalar(product(ops.sizes(x)))


@lowers(onnx.Reshape)
def lower_onnx_reshape(op: onnx.OnnxOp, root: Value, x: Value, shape: Value) -> Value | Never:
    """Reshape(x, shape) = the same, with x's size for a 0, and what is left over for a -1."""
    sizes = known_sizes(shape)
    if -1 in sizes and not x.ranked:
        return never("its operand is unranked, so the -1 would take several nodes")
    # Sizes whose product is the count of elements are 0 only where x is empty.
    given: Any = shape.facts.elements or ()
    fills = x.ranked and 0 not in x.shape and math.prod(given) == math.prod(x.shape)
    if not op.allowzero:
        for axis, size in enumerate(sizes):
            if not (isinstance(size, int) or fills or _may_be_literal(known(size), x, axis)):
                return never(f"size {axis} of the shape may be 0, and would then be copied")
        if 0 in sizes:
            if any(_may_copy_another(size, x, axis) for axis, size in enumerate(sizes)):
                return never("a computed size may be 0 beside a given 0, and both would be copied")
            shape = ops.vector(ops.size(x, k) if n == 0 else n for k, n in enumerate(sizes))
    if -1 not in given and not never_minus_one(x, given):
        if not all(nonnegative_beside(x, size) for size in given):
            return never("only a run can tell whether one of its sizes is -1")
        return ops.Reshape(x, shape)
    if -1 in given:  # Beside a 0, no size is left over.
        note_positive(root, shape.facts.elements or ())
    elif x.ranked and not op.allowzero:  # Nor does a 0 work that copies a number, or nothing.
        own = (*x.shape, *[1] * len(given))
        pairs = zip(given, own, strict=False)
        note_positive(root, [new for new, old in pairs if isinstance(old, int) and old])
    return reshape_inferring(x, shape, root.node.graph)


def _may_be_literal(size: Dim | None, x: Value, axis: int) -> bool:
    """Whether a computed `size` can be taken as it is, though a 0 copies the size at `axis`.

    It can if it is 0 only where `x` is empty. The elements are then right in every run, and so is
    the shape, unless a second 0 makes a copy of a larger size valid.
    """
    assert size is not None
    if nonnegative_beside(x, size - 1) or axis >= x.rank or size in x.shape:
        return True
    count: Dim = math.prod(x.shape)
    if isinstance(size, int) or isinstance(count, int):
        return False
    if count // size * size == count:
        return True
    # A size that is positive whenever its symbols are is 0 only if one of them is.
    positive = substitute(size, {s: symbol(s.name) + 1 for s in symbols(size)})
    return nonnegative(positive - 1) and all(_vanishes_with(count, s) for s in symbols(size))


def _vanishes_with(count: Dim, unknown: Symbol) -> bool:
    """Whether `count` is 0 in every run in which `unknown` is."""
    try:
        return substitute(count, {unknown: 0}) == 0
    except ZeroDivisionError:  # There is no such run.
        return True


def _may_copy_another(size: Size, x: Value, axis: int) -> bool:
    """Whether `size` is computed, and may be 0 where the size of `x` at `axis` is not."""
    dim = known(size)
    if dim is None or isinstance(dim, int) or axis >= x.rank:
        return False
    return dim != x.shape[axis] and not nonnegative_beside(x, dim - 1)


@lowers(onnx.Flatten)
def lower_onnx_flatten(op: onnx.OnnxOp, x: Value) -> Value:
    """Flatten(x) = x as a matrix, with the axes before `axis` as its rows."""
    if abs(op.axis) > x.rank:
        raise CanonError(f"axis {op.axis} is out of range for rank {x.rank}")
    sizes = ops.sizes(x)
    return ops.reshape(x, [product(sizes[: op.axis]), product(sizes[op.axis :])])


@lowers(onnx.Squeeze)
def lower_onnx_squeeze(op: onnx.OnnxOp, x: Value, axes: Value | None) -> Value | Never:
    """Squeeze(x) = x reshaped, without the axes that are named, or else all of size 1."""
    named = op.axes if axes is None else axes.ints
    if named is None:
        return ops.reshape(x, [n for k in range(x.rank) if (n := x.static_size(k)) != 1])
    if not named:
        return never("runtimes differ on an empty list of axes")
    return drop_axes(x, [ops.positive_axis(axis, x.rank) for axis in named])


@lowers(onnx.Unsqueeze)
def lower_onnx_unsqueeze(op: onnx.OnnxOp, x: Value, axes: Value | None) -> Value:
    """Unsqueeze(x) = x reshaped, with a 1 at each of the axes."""
    return ops.expand_dims(x, (op.axes or ()) if axes is None else axes.ints)


@lowers(onnx.Transpose)
def lower_onnx_transpose(op: onnx.OnnxOp, x: Value) -> Value:
    """Transpose(x) = the same. With no `perm`, it reverses the axes."""
    return ops.transpose(x, range(x.rank)[::-1] if op.perm is None else op.perm)


@lowers(onnx.DepthToSpace, onnx.SpaceToDepth)
def lower_onnx_blocks(op: onnx.OnnxOp, x: Value) -> Value | Never:
    """DepthToSpace(x) = the channels cut in three and transposed; SpaceToDepth is its inverse."""
    to_space, r = isinstance(op, onnx.DepthToSpace), op.blocksize
    if x.rank != 4 or r < 1:
        raise CanonError("it takes four axes and a positive block size")
    if x.dtype != np.float32 or not (to_space or op.mode != "CRD"):
        return never("the export would write a reshape, a transpose and a reshape for it")
    (n, _, h, w), c = ops.sizes(x), x.static_size(1)
    if not to_space:
        if any(size // r * r != size for size in x.shape[2:]):
            return never("its sizes are not known to be multiples of the block size")
        blocks = ops.reshape(x, [n, c, h // r, r, w // r, r])
        return ops.reshape(
            ops.transpose(blocks, [0, 3, 5, 1, 2, 4]), [n, c * r * r, h // r, w // r]
        )
    c //= r * r
    if op.mode == "CRD":
        blocks = ops.transpose(ops.reshape(x, [n, c, r, r, h, w]), [0, 1, 4, 2, 5, 3])
    else:
        blocks = ops.transpose(ops.reshape(x, [n, r, r, c, h, w]), [0, 3, 4, 1, 5, 2])
    return ops.reshape(blocks, [n, c, h * r, w * r])
