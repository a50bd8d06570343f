"""Lowers TensorFlow's tensor lists and tensor arrays."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from canon import Never, Value, const, named, never, one_of, ops, rule, variables
from canon.dialects import tensorflow as tf
from canon.dialects.lists import Blank, Items

from ..lowering import lists
from ._regions import may_grow

tensors, parts, handle, index, value, wanted, leading = variables(
    "tensors parts handle index value wanted leading"
)
_LIST = named(tensors, one_of(Items, Blank)(*parts))


def _shape(declared: tuple[int, ...] | None) -> Value:
    return const(-1 if declared is None else declared, np.int32)


@rule(tf.TensorListReserve)
def lower_reserve(op: Any, element_shape: Value, num_elements: Value) -> Value:
    """A blank list."""
    return lists.blank(op.element_dtype, lists.as_size(num_elements), element_shape)


@rule(tf.EmptyTensorList)
def lower_empty_list(op: Any, element_shape: Value, max_num_elements: Value) -> Value:
    """A blank list of no items."""
    return lists.blank(op.element_dtype, 0, element_shape)


@rule(tf.TensorArrayV3)
def lower_tensor_array(op: Any, size: Value) -> list[Value]:
    """Whether it may grow, and a blank list."""
    flow = lists.blank(op.dtype, lists.as_size(size), _shape(op.element_shape))
    return [const(np.bool_(op.dynamic_size)), flow]


@rule(tf.TensorListFromTensor)
def lower_from_tensor(tensor: Value, element_shape: Value) -> Value:
    """The list of the tensor's slices."""
    return Items(tensor)


@rule(tf.TensorListLength(_LIST), tf.TensorArraySizeV3(handle, _LIST))
def lower_list_length(tensors: Value) -> Value:
    """The size of the first axis."""
    return ops.reshape(ops.cast(ops.vector([lists.length(tensors)]), np.int32), [])


def _read(tensors: Value, index: Value, rank: int, *wanted: Value) -> Value | Never:
    items = lists.stacked(tensors, *wanted)
    if isinstance(items, Never):
        return items
    if rank and lists.counts_up(index):
        return ops.slice_axis(items, 0, 0, ops.size(index, 0))
    return ops.Gather(items, ops.with_rank(index, rank), axis=0)


@rule(tf.TensorListGetItem(_LIST, index, wanted))
def lower_get_item(tensors: Value, index: Value, wanted: Value) -> Value | Never:
    """items[index]."""
    return _read(tensors, ops.reshape(index, []), 0, wanted)


@rule(tf.TensorListGather(_LIST, index, wanted))
def lower_list_gather(tensors: Value, index: Value, wanted: Value) -> Value | Never:
    """items[indices]."""
    return _read(tensors, index, 1, wanted)


@rule(tf.TensorArrayReadV3(handle, index, _LIST))
def lower_array_read(tensors: Value, index: Value) -> Value | Never:
    """items[index]."""
    return _read(tensors, index, 0)


@rule(tf.TensorArrayGatherV3(handle, index, _LIST))
def lower_array_gather(op: Any, tensors: Value, index: Value) -> Value | Never:
    """items[indices]."""
    return _read(tensors, index, 1, _shape(op.element_shape))


@rule(tf.TensorListStack(_LIST, wanted))
def lower_stack(tensors: Value, wanted: Value) -> Value | Never:
    """The items."""
    return lists.stacked(tensors, wanted)


def _concatenated(items: Value | Never) -> list[Value] | Never:
    if isinstance(items, Never):
        return items
    if items.rank < 2:
        return never("scalars cannot be concatenated")
    count, rows, *rest = ops.sizes(items)
    lengths = ops.broadcast(ops.vector([rows]), [count])
    return [ops.reshape(items, [math.prod([count, rows]), *rest]), lengths]


@rule(tf.TensorListConcatV2(_LIST, wanted, leading))
def lower_list_concat(tensors: Value, wanted: Value, leading: Value) -> list[Value] | Never:
    """The items with their first two axes as one, and the length of each."""
    if leading.static_size(0):
        return never("leading_dims is not supported")
    return _concatenated(lists.stacked(tensors, wanted))


@rule(tf.TensorArrayConcatV3(handle, _LIST))
def lower_array_concat(tensors: Value) -> list[Value] | Never:
    """The items with their first two axes as one, and the length of each."""
    return _concatenated(lists.stacked(tensors))


def _write_one(tensors: Value, index: Value, value: Value, grows: bool) -> Value | Never:
    return lists.write(tensors, index, ops.expand_dims(value, [0]), grows=grows, distinct=True)


@rule(tf.TensorListSetItem(_LIST, index, value))
def lower_set_item(op: Any, tensors: Value, index: Value, value: Value) -> Value | Never:
    """A scatter of one item. The first gives a blank list its shape."""
    return _write_one(tensors, index, value, op.resize_if_index_out_of_bounds)


@rule(tf.TensorArrayWriteV3(handle, index, value, _LIST))
def lower_array_write(tensors: Value, handle: Value, index: Value, value: Value) -> Value | Never:
    """A scatter of one item. The first gives a blank list its shape."""
    return _write_one(tensors, index, value, may_grow(handle))


@rule(tf.TensorListScatterIntoExistingList(_LIST, value, index))
def lower_scatter_into_list(tensors: Value, value: Value, index: Value) -> Value | Never:
    """A scatter that may grow the list."""
    return lists.write(tensors, index, value, grows=True, distinct=False)


@rule(tf.TensorListScatterV2)
def lower_list_scatter(
    tensor: Value, indices: Value, element_shape: Value, num_elements: Value
) -> Value | Never:
    """A scatter into a blank list."""
    empty = lists.blank(tensor.dtype, ops.maximum(lists.as_size(num_elements), 0))
    return lists.write(empty, indices, tensor, grows=True, distinct=False)


@rule(tf.TensorArrayScatterV3(handle, index, value, _LIST))
def lower_array_scatter(tensors: Value, handle: Value, index: Value, value: Value) -> Value | Never:
    """A scatter to distinct items."""
    return lists.write(tensors, index, value, grows=may_grow(handle), distinct=True)


@rule(tf.TensorListPushBack(_LIST, value))
def lower_push_back(tensors: Value, value: Value) -> Value | Never:
    """The items and one more."""
    return lists.append(tensors, ops.expand_dims(value, [0]))


@rule(tf.TensorListPopBack(_LIST, wanted))
def lower_pop_back(tensors: Value, wanted: Value) -> list[Value] | Never:
    """All the items but the last, and the last."""
    items = lists.stacked(tensors, wanted)
    if isinstance(items, Never):
        return items
    count = ops.size(items, 0)
    last = ops.squeeze(ops.slice_axis(items, 0, count - 1, count), [0])
    if isinstance(tensors.op, Blank):
        return [lists.blank(last.dtype, count - 1, tensors.operands[1]), last]
    return [Items(ops.slice_axis(items, 0, 0, count - 1)), last]


@rule(tf.TensorListResize(_LIST, value))
def lower_list_resize(tensors: Value, value: Value) -> Value:
    """The first items, and unwritten ones after them."""
    size = lists.as_size(value)
    if isinstance(tensors.op, Blank):
        return lists.blank(tensors.op.dtype, size, tensors.operands[1])
    kept = ops.minimum(size, lists.length(tensors))
    return Items(lists.extended(ops.slice_axis(tensors.operands[0], 0, 0, kept), size - kept))
