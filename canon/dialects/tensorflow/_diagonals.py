"""TensorFlow's ops on the diagonals of matrices.

Diagonal d holds the cells with column - row = d. `k` names one diagonal, or the lowest and the
highest of a band. A band is packed as rows of equal length, the highest diagonal first; `align`
says to which side the short ones go, first for those above the main diagonal, then for those below.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, get_args

import numpy as np

from ...errors import require
from ...ir import Array, Draw, Op
from ...ir.dtype import FLOATS, INDICES, INT32
from ._base import TensorFlowOp

Align = Literal["RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT", "RIGHT_RIGHT"]
_MAIN = np.array(0)


def _band(k: Array) -> range:
    """The diagonals that `k` names, in the order in which they are packed."""
    ends = k.ravel().tolist()
    require(len(ends) in (1, 2) and ends[0] <= ends[-1], f"k cannot be {ends}")
    return range(ends[-1], ends[0] - 1, -1)


def _length(d: int, rows: int, columns: int) -> int:
    return len(np.zeros((rows, columns), bool).diagonal(d))


def _holds(band: range, rows: int, columns: int) -> bool:
    return all(d == 0 or -rows < d < columns for d in band)


def _longest(band: range, rows: int, columns: int) -> int:
    require(_holds(band, rows, columns), "k is outside the matrix")
    return max(_length(d, rows, columns) for d in band)


def _layout(band: range, rows: int, columns: int, align: str) -> Iterator[tuple[Any, Any]]:
    """For each diagonal, an index of its cells in the matrices and one into the packed band."""
    longest = _longest(band, rows, columns)
    for row, d in enumerate(band):
        steps = np.arange(_length(d, rows, columns))
        gap = longest - len(steps) if align.split("_")[d < 0] == "RIGHT" else 0
        yield (..., steps + max(-d, 0), steps + max(d, 0)), (..., row, steps + gap)


def _unpack(matrices: Array, diagonal: Array, k: Array, align: str) -> Array:
    band, (rows, columns) = _band(k), matrices.shape[-2:]
    packed = diagonal if len(band) > 1 else diagonal[..., None, :]
    expected = (*matrices.shape[:-2], len(band), _longest(band, rows, columns))
    require(packed.shape == expected, f"the diagonals do not fit matrices of {matrices.shape}")
    result = matrices.copy()
    for cells, places in _layout(band, rows, columns, align):
        result[cells] = packed[places]
    return result


def _matrix_size(band: range, length: int, rows: int, columns: int) -> tuple[int, int]:
    """The size of the matrix, where -1 means the least that holds a diagonal of `length`."""
    d = min(band, key=abs)
    height, width = length + max(-d, 0), length + max(d, 0)
    if rows == columns == -1:
        return max(height, width), max(height, width)
    return height if rows == -1 else rows, width if columns == -1 else columns


def _build(diagonal: Array, k: Array, rows: int, columns: int, fill: Any, align: str) -> Array:
    band = _band(k)
    size = _matrix_size(band, diagonal.shape[-1], rows, columns)
    batch = diagonal.shape[: -2 if len(band) > 1 else -1]
    return _unpack(np.full(batch + size, fill, diagonal.dtype), diagonal, k, align)


def _extract(x: Array, k: Array, fill: Any, align: str) -> Array:
    band, (rows, columns) = _band(k), x.shape[-2:]
    packed = np.full((*x.shape[:-2], len(band), _longest(band, rows, columns)), fill, x.dtype)
    for cells, places in _layout(band, rows, columns, align):
        packed[places] = x[cells]
    return packed if len(band) > 1 else packed[..., 0, :]


def _draw_band(draw: Draw, rows: int, columns: int) -> tuple[Any, tuple[int, ...]]:
    """A `k` for such matrices, and the shape of its packed band."""
    low, high = sorted(draw.integer(min(1 - rows, 0), max(columns - 1, 0)) for _ in range(2))
    low, high = (low, high) if rows and columns else (0, 0)
    k = draw.choice([low, [low, high], [low, high], [low]])
    band = _band(np.array(k))
    return k, (len(band), _longest(band, rows, columns))[len(band) == 1 :]


class _Packing(TensorFlowOp):
    """The V2 ops, which have no attribute for it, align everything to the left."""

    @property
    def alignment(self) -> str:
        return "LEFT_LEFT"

    @classmethod
    def _draw_op(cls, draw: Draw) -> Op:
        return cls()


class _Aligned(_Packing):
    align: Align = "RIGHT_LEFT"

    @property
    def alignment(self) -> str:
        return self.align

    @classmethod
    def _draw_op(cls, draw: Draw) -> Op:
        return cls(align=draw.choice(get_args(Align)))


class _Diag(_Packing):
    def evaluate(
        self, diagonal: Array, k: Array, num_rows: Array, num_cols: Array, padding_value: Array
    ) -> Array:
        return _build(diagonal, k, int(num_rows), int(num_cols), padding_value, self.alignment)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        rows, columns = draw.size(), draw.size()
        k, packed = _draw_band(draw, rows, columns)
        diagonal = draw.operand(shape=[None] * draw.integer(0, 2) + list(packed))
        draw.parameter(k, INT32)
        # Leaving a size open can shrink the matrix, which must still hold the whole band.
        band, options = _band(np.array(k)), [(-1, -1), (rows, columns), (rows, -1), (-1, columns)]
        options = [pair for pair in options if _holds(band, *_matrix_size(band, packed[-1], *pair))]
        for size in draw.choice(options):
            draw.parameter(size, INT32)
        draw.operand(diagonal.dtype, ())
        return cls._draw_op(draw)


class _DiagPart(_Packing):
    def evaluate(self, x: Array, k: Array, padding_value: Array) -> Array:
        return _extract(x, k, padding_value, self.alignment)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(min_rank=2, max_rank=4)
        draw.parameter(_draw_band(draw, *x.shape[-2:])[0], INT32)
        draw.operand(x.dtype, ())
        return cls._draw_op(draw)


class _SetDiag(_Packing):
    def evaluate(self, x: Array, diagonal: Array, k: Array) -> Array:
        return _unpack(x, diagonal, k, self.alignment)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(min_rank=2, max_rank=4)
        k, packed = _draw_band(draw, *x.shape[-2:])
        draw.operand(x.dtype, x.shape[:-2] + packed)
        draw.parameter(k, INT32)
        return cls._draw_op(draw)


class MatrixDiagV2(_Diag):
    """Matrices with the diagonals `k` and `padding_value` elsewhere. A size of -1 is inferred."""


class MatrixDiagV3(_Diag, _Aligned):
    """Matrices with the diagonals `k` and `padding_value` elsewhere. A size of -1 is inferred."""


class MatrixDiagPartV2(_DiagPart):
    """The diagonals `k` of each matrix, with `padding_value` beside the short ones."""


class MatrixDiagPartV3(_DiagPart, _Aligned):
    """The diagonals `k` of each matrix, with `padding_value` beside the short ones."""


class MatrixSetDiagV2(_SetDiag):
    """x with new diagonals `k` in each matrix."""


class MatrixSetDiagV3(_SetDiag, _Aligned):
    """x with new diagonals `k` in each matrix."""


class MatrixDiag(TensorFlowOp):
    """Square matrices with these main diagonals and zeros elsewhere."""

    def evaluate(self, diagonal: Array) -> Array:
        return _build(diagonal, _MAIN, -1, -1, 0, "LEFT_LEFT")

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(min_rank=1, max_rank=4)
        return cls()


class MatrixDiagPart(TensorFlowOp):
    """The main diagonal of each matrix."""

    def evaluate(self, x: Array) -> Array:
        return x.diagonal(0, -2, -1)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(min_rank=2)
        return cls()


class MatrixSetDiag(TensorFlowOp):
    """x with a new main diagonal in each matrix."""

    def evaluate(self, x: Array, diagonal: Array) -> Array:
        return _unpack(x, diagonal, _MAIN, "LEFT_LEFT")

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x = draw.operand(min_rank=2)
        draw.operand(x.dtype, (*x.shape[:-2], min(x.shape[-2:])))
        return cls()


class MatrixBandPart(TensorFlowOp):
    """x with zeros outside a band round the main diagonal. A negative width has no limit."""

    def evaluate(self, x: Array, num_lower: Array, num_upper: Array) -> Array:
        x = x if num_lower < 0 else np.triu(x, -int(num_lower))
        return x if num_upper < 0 else np.tril(x, int(num_upper))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        x, dtype = draw.operand(min_rank=2), draw.choice(INDICES)
        for size in x.shape[-2:]:
            draw.parameter(draw.choice([draw.integer(0, size)] * 2 + [-1, -2]), dtype)
        return cls()


class Diag(TensorFlowOp):
    """The tensor of twice the rank that has diagonal[i] at [i, i], and zeros elsewhere."""

    def evaluate(self, diagonal: Array) -> Array:
        return np.diagflat(diagonal).reshape(diagonal.shape * 2)

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOATS + INDICES, min_rank=1, max_rank=2)
        return cls()


class DiagPart(TensorFlowOp):
    """The elements x[i, i], where i indexes half the axes."""

    def evaluate(self, x: Array) -> Array:
        half = list(range(x.ndim // 2))
        return np.asarray(np.einsum(x, half * 2, half))

    @classmethod
    def generate(cls, draw: Draw) -> Op:
        draw.operand(FLOATS + INDICES, draw.shape(1, 2) * 2)
        return cls()
