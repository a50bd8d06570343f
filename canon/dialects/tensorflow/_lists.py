"""TensorFlow's tensor lists, and the tensor arrays of TensorFlow 1.

The flow of a tensor array is a list, and its handle says only whether it may grow.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...errors import CanonError, require
from ...ir import Array, Draw, DType, Op
from ...ir.dtype import BOOL, DTYPES, INT32
from ...ir.facts import LIST
from ..lists import Partial, TensorList, merged_shape, partial_shape, unwritten
from ._base import TensorFlowOp


def _open(box: Array) -> TensorList:
    tensors = box.item() if box.dtype == object else None
    if not isinstance(tensors, TensorList):
        raise CanonError(f"expected a list, not a tensor of {box.dtype}")
    return tensors


def _draw_list(draw: Draw, at: int | None = None) -> TensorList:
    return _open(draw.operand(LIST.dtype, (), at=at))


def _draw_shape(draw: Draw, tensors: TensorList, min_rank: int = 0) -> tuple[int, ...]:
    """The shape of an item that suits the list."""
    shape = tensors.item_shape()
    return draw.shape(min_rank, 2) if shape is None else tuple(2 if n < 0 else n for n in shape)


def _draw_partial(draw: Draw, shape: Sequence[int]) -> Partial:
    if draw.integer(0, 3) == 3:
        return None
    return tuple(-1 if draw.integer(0, 2) == 2 else size for size in shape)


def _declare(draw: Draw, shape: Partial) -> None:
    draw.parameter(-1 if shape is None else shape, INT32)


def _draw_wanted(draw: Draw, tensors: TensorList, min_rank: int = 0) -> Partial:
    """A shape for a read to declare. Where nothing was written, it has to say it all."""
    shape = _draw_shape(draw, tensors, min_rank)
    return _draw_partial(draw, shape) if tensors.item_shape() == shape else shape


def _draw_index(draw: Draw, tensors: TensorList, beyond: int = 0) -> int:
    return draw.integer(0, max(len(tensors.items) + beyond - 1, 0))


def _draw_indices(draw: Draw, tensors: TensorList, beyond: int = 0) -> list[int]:
    count = draw.size() if tensors.items or beyond else 0
    if draw.integer(0, 3) == 3:
        return list(range(min(count, len(tensors.items) + beyond)))
    return [_draw_index(draw, tensors, beyond) for _ in range(count)]


class _NewList(TensorFlowOp):
    element_dtype: DType

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _declare(draw, _draw_partial(draw, draw.shape(0, 2)))
        draw.parameter(draw.size(), INT32)
        return cls(element_dtype=draw.choice(DTYPES))


class TensorListReserve(_NewList):
    def evaluate(self, element_shape: Array, num_elements: Array) -> Array:
        return unwritten(
            self.element_dtype, partial_shape(element_shape), num_elements.item()
        ).boxed()


class EmptyTensorList(_NewList):
    def evaluate(self, element_shape: Array, max_num_elements: Array) -> Array:
        return unwritten(self.element_dtype, partial_shape(element_shape), 0).boxed()


class TensorListFromTensor(TensorFlowOp):
    def evaluate(self, tensor: Array, element_shape: Array) -> Array:
        declared = merged_shape(partial_shape(element_shape), tensor.shape[1:])
        return TensorList(tensor.dtype, declared, tuple(map(np.asarray, tensor))).boxed()

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _declare(draw, _draw_partial(draw, draw.operand(min_rank=1, max_rank=3).shape[1:]))
        return cls()


class TensorListLength(TensorFlowOp):
    def evaluate(self, input_handle: Array) -> Array:
        return np.array(len(_open(input_handle).items), INT32)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_list(draw)
        return cls()


class TensorListGetItem(TensorFlowOp):
    def evaluate(self, input_handle: Array, index: Array, element_shape: Array) -> Array:
        return _open(input_handle).read(index.item(), partial_shape(element_shape))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensors = _draw_list(draw)
        draw.parameter(_draw_index(draw, tensors), INT32)
        _declare(draw, _draw_wanted(draw, tensors))
        return cls()


class TensorListGather(TensorFlowOp):
    def evaluate(self, input_handle: Array, indices: Array, element_shape: Array) -> Array:
        return _open(input_handle).gather(indices.tolist(), partial_shape(element_shape))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensors = _draw_list(draw)
        draw.parameter(_draw_indices(draw, tensors), INT32)
        _declare(draw, _draw_wanted(draw, tensors))
        return cls()


class TensorListStack(TensorFlowOp):
    num_elements: int = -1

    def evaluate(self, input_handle: Array, element_shape: Array) -> Array:
        tensors = _open(input_handle)
        length = len(tensors.items)
        require(self.num_elements in (-1, length), f"the list has {length} items")
        return tensors.gather(range(length), partial_shape(element_shape))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensors = _draw_list(draw)
        _declare(draw, _draw_wanted(draw, tensors))
        return cls(num_elements=draw.choice([-1, len(tensors.items)]))


class TensorListConcatV2(TensorFlowOp):
    @property
    def result_count(self) -> int:
        return 2

    def evaluate(
        self, input_handle: Array, element_shape: Array, leading_dims: Array
    ) -> tuple[Array, Array]:
        require(not leading_dims.size, "leading_dims is not supported")
        return _open(input_handle).concatenate(partial_shape(element_shape))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _declare(draw, _draw_wanted(draw, _draw_list(draw), min_rank=1))
        draw.parameter([])
        return cls()


class TensorListSetItem(TensorFlowOp):
    resize_if_index_out_of_bounds: bool = False

    def evaluate(self, input_handle: Array, index: Array, item: Array) -> Array:
        return _open(input_handle).write(
            [index.item()], item[None], self.resize_if_index_out_of_bounds
        )

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensors = _draw_list(draw)
        grows = draw.boolean() or not tensors.items
        draw.parameter(_draw_index(draw, tensors, 2 * grows), INT32)
        draw.operand(tensors.dtype, _draw_shape(draw, tensors))
        return cls(resize_if_index_out_of_bounds=grows)


class TensorListScatterIntoExistingList(TensorFlowOp):
    def evaluate(self, input_handle: Array, tensor: Array, indices: Array) -> Array:
        return _open(input_handle).write(indices.tolist(), tensor, grows=True)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensors = _draw_list(draw)
        indices = _draw_indices(draw, tensors, beyond=2)
        draw.operand(tensors.dtype, (len(indices), *_draw_shape(draw, tensors)))
        draw.parameter(indices, INT32)
        return cls()


class TensorListScatterV2(TensorFlowOp):
    def evaluate(
        self, tensor: Array, indices: Array, element_shape: Array, num_elements: Array
    ) -> Array:
        declared = merged_shape(partial_shape(element_shape), tensor.shape[1:])
        tensors = unwritten(tensor.dtype, declared, max(num_elements.item(), 0))
        return tensors.write(indices.tolist(), tensor, grows=True)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensor = draw.operand(min_rank=1, max_rank=3)
        indices = draw.parameter([draw.size() for _ in tensor], INT32)
        _declare(draw, _draw_partial(draw, tensor.shape[1:]))
        draw.parameter(draw.choice([-1, indices.max(initial=-1) + 1 + draw.size(0, 1)]), INT32)
        return cls()


class TensorListPushBack(TensorFlowOp):
    def evaluate(self, input_handle: Array, tensor: Array) -> Array:
        tensors = _open(input_handle)
        return tensors.write([len(tensors.items)], tensor[None], grows=True)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensors = _draw_list(draw)
        draw.operand(tensors.dtype, _draw_shape(draw, tensors))
        return cls()


class TensorListPopBack(TensorFlowOp):
    @property
    def result_count(self) -> int:
        return 2

    def evaluate(self, input_handle: Array, element_shape: Array) -> tuple[Array, Array]:
        tensors = _open(input_handle)
        last = tensors.read(len(tensors.items) - 1, partial_shape(element_shape))
        return tensors.holding(tensors.items[:-1]), last

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _declare(draw, _draw_wanted(draw, _draw_list(draw)))
        return cls()


class TensorListResize(TensorFlowOp):
    def evaluate(self, input_handle: Array, size: Array) -> Array:
        tensors = _open(input_handle)
        more = unwritten(tensors.dtype, None, size.item()).items
        return tensors.holding((tensors.items + more)[: len(more)])

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_list(draw)
        draw.parameter(draw.size(), INT32)
        return cls()


class TensorArrayV3(TensorFlowOp):
    dtype: DType
    element_shape: tuple[int, ...] | None = None
    dynamic_size: bool = False

    @property
    def result_count(self) -> int:
        return 2

    def evaluate(self, size: Array) -> tuple[Array, Array]:
        flow = unwritten(self.dtype, self.element_shape, size.item())
        return np.array(self.dynamic_size), flow.boxed()

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter(draw.size(), INT32)
        shape = _draw_partial(draw, draw.shape(0, 2))
        return cls(dtype=draw.choice(DTYPES), element_shape=shape, dynamic_size=draw.boolean())


def _draw_array(draw: Draw, flow_at: int) -> tuple[TensorList, bool]:
    """The flow and the handle of a tensor array."""
    tensors = _draw_list(draw, flow_at)
    return tensors, draw.parameter(draw.boolean() or not tensors.items, BOOL).item()


class TensorArraySizeV3(TensorFlowOp):
    def evaluate(self, handle: Array, flow_in: Array) -> Array:
        return np.array(len(_open(flow_in).items), INT32)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_array(draw, 1)
        return cls()


class TensorArrayReadV3(TensorFlowOp):
    def evaluate(self, handle: Array, index: Array, flow_in: Array) -> Array:
        return _open(flow_in).read(index.item(), None)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter(_draw_index(draw, _draw_array(draw, 2)[0]), INT32)
        return cls()


class TensorArrayGatherV3(TensorFlowOp):
    element_shape: tuple[int, ...] | None = None

    def evaluate(self, handle: Array, indices: Array, flow_in: Array) -> Array:
        return _open(flow_in).gather(indices.tolist(), self.element_shape)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensors, _ = _draw_array(draw, 2)
        draw.parameter(_draw_indices(draw, tensors), INT32)
        return cls(element_shape=_draw_wanted(draw, tensors))


class TensorArrayConcatV3(TensorFlowOp):
    @property
    def result_count(self) -> int:
        return 2

    def evaluate(self, handle: Array, flow_in: Array) -> tuple[Array, Array]:
        return _open(flow_in).concatenate(None)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        _draw_array(draw, 1)
        return cls()


class TensorArrayWriteV3(TensorFlowOp):
    def evaluate(self, handle: Array, index: Array, value: Array, flow_in: Array) -> Array:
        return _open(flow_in).write([index.item()], value[None], handle.item())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensors, grows = _draw_array(draw, 3)
        draw.parameter(_draw_index(draw, tensors, 2 * grows), INT32)
        draw.operand(tensors.dtype, _draw_shape(draw, tensors))
        return cls()


class TensorArrayScatterV3(TensorFlowOp):
    def evaluate(self, handle: Array, indices: Array, value: Array, flow_in: Array) -> Array:
        require(len(set(indices.tolist())) == indices.size, "an item is written twice")
        return _open(flow_in).write(indices.tolist(), value, handle.item())

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        tensors, grows = _draw_array(draw, 3)
        indices = list(dict.fromkeys(_draw_indices(draw, tensors, 2 * grows)))
        draw.parameter(indices, INT32)
        draw.operand(tensors.dtype, (len(indices), *_draw_shape(draw, tensors)))
        return cls()
