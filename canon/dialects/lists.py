"""Lists of tensors, which any front end may have: their value, and their two forms in lowering.

A list is a value of its own, held in a scalar of dtype object. None is left in a canonical graph.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import attrs
import numpy as np

from ..errors import CanonError, require
from ..ir import Array, Draw, DType, Facts, Op
from ..ir.dtype import INT64
from ..ir.facts import LIST

__all__ = ["Blank", "Items"]

Partial = tuple[int, ...] | None
"""A shape with -1 for each unknown size, or None if the rank is unknown too."""


@attrs.frozen(eq=False)
class TensorList:
    """An item is None until it is written. `declared` is what the graph says of their shape."""

    dtype: DType
    declared: Partial
    items: tuple[Array | None, ...]

    def boxed(self) -> Array:
        box = np.empty((), object)
        box[()] = self
        return box

    def holding(self, items: Iterable[Array | None]) -> Array:
        return attrs.evolve(self, items=tuple(items)).boxed()

    def item_shape(self, wanted: Partial = None) -> Partial:
        written = [item.shape for item in self.items if item is not None]
        return merged_shape(self.declared, wanted, *written[:1])

    def read(self, index: int, wanted: Partial) -> Array:
        require(0 <= index < len(self.items), f"there is no item {index} of {len(self.items)}")
        item = self.items[index]
        return np.zeros(self._whole(wanted), self.dtype) if item is None else item

    def gather(self, indices: Iterable[int], wanted: Partial) -> Array:
        items = [self.read(index, wanted) for index in indices]
        return np.stack(items) if items else np.zeros((0, *self._whole(wanted)), self.dtype)

    def readable(self) -> Array:
        """The items stacked; if nothing tells their shape, a zero for each."""
        shape, length = self.item_shape(), len(self.items)
        unshaped = shape is None or -1 in shape
        return np.zeros(length, self.dtype) if unshaped else self.gather(range(length), None)

    def concatenate(self, wanted: Partial) -> tuple[Array, Array]:
        items = [self.read(index, wanted) for index in range(len(self.items))]
        whole = np.concatenate(items or [np.zeros(self._whole(wanted), self.dtype)[:0]])
        return whole, np.array([len(item) for item in items], INT64)

    def write(self, indices: Sequence[int], values: Array, grows: bool) -> Array:
        items = list(self.items)
        for index, value in zip(indices, values, strict=True):
            items += [None] * (index + 1 - len(items)) * grows
            require(0 <= index < len(items), f"there is no item {index} of {len(items)}")
            require(value.dtype == self.dtype, f"the list holds {self.dtype}, not {value.dtype}")
            items[index] = np.asarray(value)
        # With no item to tell it, the shape is kept as if it had been declared.
        declared = self.declared if indices else merged_shape(self.declared, values.shape[1:])
        return attrs.evolve(self, declared=declared).holding(items)

    def _whole(self, wanted: Partial) -> tuple[int, ...]:
        shape = self.item_shape(wanted)
        if shape is None or -1 in shape:
            raise CanonError("the list has no item yet, and their shape is not fully declared")
        return shape


def merged_shape(*shapes: Partial) -> Partial:
    """All that any of `shapes` says."""
    ranked = [shape for shape in shapes if shape is not None]
    return tuple(map(max, zip(*ranked, strict=True))) if ranked else None


def partial_shape(shape: Array) -> Partial:
    """The shape that an operand declares. A scalar stands for an unknown rank."""
    return tuple(shape.tolist()) if shape.ndim else None


def unwritten(dtype: DType, declared: Partial, length: int) -> TensorList:
    require(length >= 0, f"a list cannot have {length} items")
    return TensorList(dtype, declared, (None,) * length)


class Items(Op):
    """The list of the slices of a tensor along its first axis. An unwritten item is zeros."""

    dialect = "list"

    def infer(self, tensor: Facts) -> Facts:
        return LIST

    def evaluate(self, tensor: Array) -> Array:
        return TensorList(tensor.dtype, tensor.shape[1:], tuple(map(np.asarray, tensor))).boxed()

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(min_rank=1, max_rank=3)
        return cls()


class Blank(Op):
    """A list with nothing written to it, so that the shape of its items is at best declared."""

    dtype: DType
    dialect = "list"

    def infer(self, length: Facts, declared: Facts) -> Facts:
        return LIST

    def evaluate(self, length: Array, declared: Array) -> Array:
        return unwritten(self.dtype, partial_shape(declared), length.item()).boxed()

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.parameter([draw.size()])
        shape = [-1 if draw.integer(0, 3) == 3 else size for size in draw.shape(0, 2)]
        draw.parameter(-1 if draw.integer(0, 3) == 3 else shape, np.dtype(np.int32))
        return cls(dtype=draw.choice([np.dtype(name) for name in ("float32", "int64", "bool")]))
