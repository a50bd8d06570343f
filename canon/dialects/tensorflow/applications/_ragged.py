"""TensorFlow's ops on ragged tensors: flat values, and where each ragged axis's rows start."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from ....errors import require
from ....ir import Array, Draw, DType, Op
from ....ir.dtype import DTYPES, FLOAT32, FLOAT64, INDICES, INT64
from .._base import TensorFlowOp


def _nested(splits: Sequence[Array]) -> list[Any]:
    """The ragged tensor as lists within lists, with the position of each value in its place."""
    items: list[Any] = list(range(splits[-1][-1]))
    for level in splits[::-1]:
        valid = level[0] == 0 and level[-1] == len(items) and (np.diff(level) >= 0).all()
        require(valid, "row splits must ascend from 0 to the number of items")
        items = [items[start:stop] for start, stop in itertools.pairwise(level)]
    return items


def _cells(splits: Sequence[Array]) -> tuple[Array, list[int]]:
    """The index of each value, and the least dense shape that holds them."""
    level: list[Any] = [((k,), row) for k, row in enumerate(_nested(splits))]
    for _ in splits:
        level = [((*index, k), item) for index, row in level for k, item in enumerate(row)]
    cells = np.array([index for index, _ in level], INT64).reshape(-1, len(splits) + 1)
    return cells, [len(splits[0]) - 1, *(np.diff(s).max(initial=0) for s in splits)]


def _draw_splits(draw: Draw, levels: int, least: int = 0) -> list[Array]:
    splits, rows = [], draw.size(least, 3)
    for _ in range(levels):
        splits.append(np.cumsum([0, *(draw.choice([2, 1, 0, 3]) for _ in range(rows))]))
        rows = splits[-1][-1]
    return splits


class RaggedGather(TensorFlowOp):
    """(*splits, values, indices): the splits and the values of the rows at `indices`."""

    OUTPUT_RAGGED_RANK: int

    @property
    def result_count(self) -> int:
        return self.OUTPUT_RAGGED_RANK + 1

    def evaluate(self, *operands: Array) -> list[Array]:
        *splits, values, indices = operands
        rows = _nested(splits)
        require(((indices >= 0) & (indices < len(rows))).all(), "an index is out of range")

        def chosen(index: Any) -> Any:
            return [chosen(k) for k in index] if isinstance(index, list) else rows[index]

        items, results = chosen(np.atleast_1d(indices).tolist()), []
        for _ in range(self.OUTPUT_RAGGED_RANK + (not indices.ndim)):
            results.append(np.cumsum([0, *map(len, items)]).astype(splits[0].dtype))
            items = [item for row in items for item in row]
        return [*results[not indices.ndim :], values[np.array(items, INT64)]]

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        splits, dtype = _draw_splits(draw, draw.arity(3, 4) - 2, 1), draw.choice(INDICES)
        for level in splits:
            draw.parameter(level, dtype)
        draw.operand(DTYPES, [splits[-1][-1], *draw.shape(0, 1)])
        indices = draw.operand(INDICES, min_rank=1, max_rank=2, within=(0, len(splits[0]) - 2))
        return cls(OUTPUT_RAGGED_RANK=len(splits) + indices.ndim - 1)


class RaggedRange(TensorFlowOp):
    """The splits and the values of a Range for each start, limit and delta."""

    Tsplits: DType = INT64

    @property
    def result_count(self) -> int:
        return 2

    def evaluate(self, starts: Array, limits: Array, deltas: Array) -> tuple[Array, Array]:
        require(deltas.all(), "a delta must not be 0")
        rows = [
            start + delta * np.arange(np.ceil((limit - start) / delta)).astype(starts.dtype)
            for start, limit, delta in np.broadcast(starts, limits, deltas)
        ]
        splits = np.cumsum([0, *map(len, rows)]).astype(self.Tsplits)
        return splits, np.concatenate([np.empty(0, starts.dtype), *rows])

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        dtype, count = draw.choice((*INDICES, FLOAT32, FLOAT64)), draw.size()
        steps = [1, 2, -1, -3] if dtype in INDICES else [1, 0.5, -1.5]
        for options in ([0, 1, -2, 5], [4, 0, 7, -3], steps):
            numbers = [draw.choice(options) for _ in range(count)]
            draw.parameter(numbers if draw.integer(0, 2) else draw.choice(options), dtype)
        return cls(Tsplits=draw.choice(INDICES))


class RaggedTensorToSparse(TensorFlowOp):
    """(*splits, values): the indices, the values and the shape of the same tensor, sparse."""

    @property
    def result_count(self) -> int:
        return 3

    def evaluate(self, *operands: Array) -> tuple[Array, ...]:
        *splits, values = operands
        cells, shape = _cells(splits)
        rows = [(*cell, *rest) for cell in cells for rest in np.ndindex(values.shape[1:])]
        sizes = np.array([*shape, *values.shape[1:]], INT64)
        return np.array(rows, INT64).reshape(-1, len(sizes)), values.ravel(), sizes

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        splits, dtype = _draw_splits(draw, draw.arity(2, 3) - 1), draw.choice(INDICES)
        for level in splits:
            draw.parameter(level, dtype)
        draw.operand(DTYPES, [splits[-1][-1], *draw.shape(0, 1, 1)])
        return cls()


class RaggedTensorToTensor(TensorFlowOp):
    """The ragged tensor, cut or padded with `default` to `shape`, where -1 is the size needed."""

    row_partition_types: tuple[Literal["FIRST_DIM_SIZE", "VALUE_ROWIDS", "ROW_SPLITS"], ...]

    def evaluate(self, shape: Array, values: Array, default: Array, *partitions: Array) -> Array:
        splits, rows = [], 0
        for kind, partition in zip(self.row_partition_types, partitions, strict=True):
            if kind == "FIRST_DIM_SIZE":
                rows = int(partition)
                continue
            ids = kind == "VALUE_ROWIDS"
            splits.append(np.searchsorted(partition, np.arange(rows + 1)) if ids else partition)
            rows = splits[-1][-1]
        cells, needed = _cells(splits)
        wanted = shape[: len(needed)] if shape.ndim else np.array(-1)
        sizes = np.where(wanted < 0, needed, wanted)
        result = np.full((*sizes, *values.shape[1:]), default)
        for cell, value in zip(cells, values, strict=True):
            if (cell < sizes).all():
                result[tuple(cell)] = value
        return result

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        count, dtype = draw.arity(4, 6) - 3, draw.choice(INDICES)
        by_ids = count == 3 or (count == 2 and draw.boolean())
        splits, inner = _draw_splits(draw, count - by_ids), draw.shape(0, 1, 1)
        sizes = [draw.choice([-1, 2, 4, 1]) for _ in range(len(splits) + 1)]
        draw.parameter([*sizes, *inner] if draw.boolean() else -1, draw.choice(INDICES))
        values = draw.operand(DTYPES, [splits[-1][-1], *inner])
        draw.operand(values.dtype, draw.choice([(), inner]))
        if not by_ids:
            for level in splits:
                draw.parameter(level, dtype)
            return cls(row_partition_types=["ROW_SPLITS"] * count)
        draw.parameter(len(splits[0]) - 1, dtype)
        for level in splits:
            draw.parameter(np.repeat(np.arange(len(level) - 1), np.diff(level)), dtype)
        return cls(row_partition_types=["FIRST_DIM_SIZE", *["VALUE_ROWIDS"] * len(splits)])
