"""Lowers TensorFlow's ops on the diagonals of matrices.

Each is one Gather through a table of indices. The table is computed from k and the sizes, so it
folds to a constant where those are known and is computed in the run where they are fed.
"""

from __future__ import annotations

from typing import Any

import attrs

from canon import CanonError, Value, const, ops, rule
from canon.dialects import tensorflow as tf
from canon.ops import Size

from ..lowering.sizes import (
    element_count,
    equal,
    flatten,
    iota,
    larger,
    plus,
    product,
    scalar,
    shape_of,
    single,
    size_vector,
    smaller,
    times,
)


@attrs.frozen
class _Band:
    """The diagonals from `low` to `high`, and whether the short ones are packed to the right."""

    low: Size = 0
    high: Size = 0
    right_above: bool = False
    right_below: bool = False

    @classmethod
    def of(cls, k: Value, alignment: str) -> _Band:
        if k.facts.static and element_count(k) not in (1, 2):
            raise CanonError(f"k must have one or two elements, not {k.facts}")
        if k.facts.static:
            ends = ops.entries(k)
        else:
            flat = size_vector(k)
            count = ops.size(flat, 0)
            ends = [ops.slice_axis(flat, 0, start, start + 1) for start in (0, count - 1)]
        if k.constant and k.ints[0] > k.ints[-1]:
            raise CanonError(f"k must ascend, and {list(k.ints)} does not")
        return cls(ends[0], ends[-1], alignment.startswith("RIGHT"), alignment.endswith("RIGHT"))

    @property
    def count(self) -> Size:
        return 1 if self.low is self.high else self.high - self.low + 1

    @property
    def rank(self) -> Size:
        """How many axes the packed band has: a single diagonal has no axis for the count."""
        return ops.select(equal(self.count, 1), 1, 2)

    def longest(self, rows: Size, columns: Size) -> Size:
        """The length of the longest diagonal of the band, in a matrix of this size."""
        for d in (self.low, self.high):
            static = isinstance(d, int) and isinstance(rows, int) and isinstance(columns, int)
            if static and d != 0 and not -rows < d < columns:
                raise CanonError(f"a matrix of {rows} by {columns} has no diagonal {d}")
        return smaller(plus(rows, smaller(self.high, 0)), plus(columns, -larger(self.low, 0)))

    def aligned(self, d: Value, left: Any, right: Any) -> Any:
        """`left` where the diagonal `d` is packed to the left, and `right` elsewhere."""
        if self.count == 1:
            return left
        above, below = (right if to else left for to in (self.right_above, self.right_below))
        return above if above is below else ops.Select(d < 0, below, above)

    def cells(self, rows: Size, columns: Size, length: Size) -> tuple[Value, Value]:
        """Which cells of a matrix are in the band, and the place of each in the flattened band."""
        i, j = _grid(rows, columns)
        d = j - i
        from_end = ops.Min(scalar(rows) - i, scalar(columns) - j)
        place = self.aligned(d, ops.Min(i, j), scalar(length) - from_end)
        if self.count == 1:
            return ops.Equal(d, scalar(self.low)), place
        inside = (d >= scalar(self.low)) & (d <= scalar(self.high))
        return inside, (scalar(self.high) - d) * scalar(length) + place


def _grid(rows: Size, columns: Size) -> tuple[Value, Value]:
    """The row numbers as a column, and the column numbers as a row."""
    return ops.expand_dims(iota(rows), [1]), ops.expand_dims(iota(columns), [0])


def _last_sizes(x: Value, count: int) -> list[Size]:
    if x.ranked:
        return [ops.size(x, axis) for axis in range(-count, 0)]
    shape = shape_of(x)
    rank = ops.size(shape, 0)
    return [ops.Gather(shape, rank - back, axis=0) for back in range(count, 0, -1)]


def _batch(x: Value, inner: Size) -> tuple[list[Size], list[Size]]:
    """The sizes of `x` before its last `inner` axes, and sizes of known rank to stand for them.

    If the rank is known, the two are one list. If not, the batch axes are flattened to one.
    """
    if x.ranked and isinstance(inner, int):
        if x.rank < inner:
            raise CanonError(f"{x.facts} must have at least {inner} axes")
        sizes = ops.sizes(x)[:-inner]
        return sizes, sizes
    shape = shape_of(x)
    batch = ops.slice_axis(shape, 0, 0, ops.size(shape, 0) - inner)
    return [batch], [ops.ReduceProd(batch, axes=[0])]


def _take(rows: Value, inside: Value, places: Value, fill: Value) -> Value:
    """The elements of each of `rows` at `places`, and `fill` where those are not `inside`."""
    before = [0] * rows.rank
    padded = ops.Pad(rows, ops.vector(before), ops.vector([*before[1:], 1]), ops.reshape(fill, []))
    places = ops.Select(inside, places, scalar(ops.size(rows, -1)))
    return ops.Gather(padded, places, axis=rows.rank - 1)


def _matrices(diagonal: Value, band: _Band, rows: Size, columns: Size, fill: Value) -> Value:
    """Matrices that have `diagonal` in the band and `fill` elsewhere. A size of -1 is open."""
    if diagonal.ranked and band.count != 1:
        # A band has an axis of at least 2 for its diagonals, so the shape can rule one out.
        count = diagonal.shape[-2] if diagonal.rank > 1 else 1
        if not isinstance(band.count, int) and count in (0, 1):
            band = _Band(band.low, band.low)
        elif isinstance(band.count, int) and isinstance(count, int) and count != band.count:
            raise CanonError(f"k names {band.count} diagonals, and {diagonal.facts} has {count}")
    (length,) = _last_sizes(diagonal, 1)
    # An open size is the least that holds the band. If both are open, the matrix is square.
    height, width = plus(length, -smaller(band.high, 0)), plus(length, larger(band.low, 0))
    side, open_rows, open_columns = larger(height, width), equal(rows, -1), equal(columns, -1)
    rows = ops.select(open_rows, ops.select(open_columns, side, height), rows)
    columns = ops.select(open_columns, ops.select(open_rows, side, width), columns)
    _check_length(band.longest(rows, columns), length)
    batch, leading = _batch(diagonal, band.rank)
    packed = ops.reshape(diagonal, [*leading, product([band.count, length])])
    result = _take(packed, *band.cells(rows, columns, length), fill)
    return result if batch is leading else ops.reshape(result, [*batch, rows, columns])


def _check_length(needed: Size, given: Size) -> None:
    if isinstance(needed, int) and isinstance(given, int) and needed != given:
        raise CanonError(f"the longest diagonal has {needed} elements, not {given}")


@rule(tf.MatrixDiagV2, tf.MatrixDiagV3)
def lower_matrix_diag_band(
    op: tf.MatrixDiagV3, diagonal: Value, k: Value, num_rows: Value, num_cols: Value, padding: Value
) -> Value:
    """MatrixDiagV3 = each cell gathered from the packed band, with the padding appended to it.

    A fed pair k leaves the result unranked: equal ends make the last axis but one a batch axis.
    """
    band = _Band.of(k, op.alignment)
    return _matrices(diagonal, band, single(num_rows), single(num_cols), padding)


@rule(tf.MatrixDiag)
def lower_matrix_diag(diagonal: Value) -> Value:
    """MatrixDiag(diagonal) = MatrixDiagV3(diagonal, 0, -1, -1, 0)."""
    return _matrices(diagonal, _Band(), -1, -1, const(0, diagonal.dtype))


def _diagonals(x: Value, band: _Band, fill: Value) -> Value:
    """The band of each matrix of `x`, a diagonal to a row. `fill` pads the short ones."""
    batch, leading = _batch(x, 2)
    rows, columns = _last_sizes(x, 2)
    cells = ops.reshape(x, [*leading, product([rows, columns])])
    length = band.longest(rows, columns)
    if band.count == 1:
        first = plus(product([larger(-band.low, 0), columns]), larger(band.low, 0))
        places = times(iota(length), columns + 1)
        result = ops.Gather(cells, places if first == 0 else places + first, axis=len(leading))
        return result if batch is leading else ops.reshape(result, [*batch, length])
    # Row r of the packed band is the diagonal d, which starts at the cell (top, left).
    row, step = _grid(band.count, length)
    d = scalar(band.high) - row
    top, left = ops.Max(-d, 0), ops.Max(d, 0)
    own_length = ops.Min(scalar(rows) - top, scalar(columns) - left)
    step = band.aligned(d, step, step + (own_length - scalar(length)))
    places = (top + step) * scalar(columns) + (left + step)
    result = _take(cells, (step >= 0) & (step < own_length), places, fill)
    packed = ops.slice_axis(ops.vector([band.count, length]), 0, 2 - band.rank, 2)
    return ops.reshape(result, [*batch, packed])


@rule(tf.MatrixDiagPartV2, tf.MatrixDiagPartV3)
def lower_matrix_diag_part_band(
    op: tf.MatrixDiagPartV3, x: Value, k: Value, padding: Value
) -> Value:
    """MatrixDiagPartV3 = each place of the band gathered from the cells, or the padding."""
    return _diagonals(x, _Band.of(k, op.alignment), padding)


@rule(tf.MatrixDiagPart)
def lower_matrix_diag_part(x: Value) -> Value:
    """MatrixDiagPart(x) = MatrixDiagPartV3(x, 0, 0)."""
    return _diagonals(x, _Band(), const(0, x.dtype))


def _replace_diagonals(x: Value, diagonal: Value, band: _Band) -> Value:
    batch, leading = _batch(x, 2)
    rows, columns = _last_sizes(x, 2)
    length = band.longest(rows, columns)
    _check_length(length, *_last_sizes(diagonal, 1))
    inside, places = band.cells(rows, columns, length)
    packed = ops.reshape(diagonal, [*leading, product([band.count, length])])
    new = ops.Gather(packed, ops.Select(inside, places, 0), axis=len(leading))
    new = new if batch is leading else ops.reshape(new, [*batch, rows, columns])
    return ops.Select(*ops.align_ranks(inside, new, x))


@rule(tf.MatrixSetDiagV2, tf.MatrixSetDiagV3)
def lower_matrix_set_diag_band(
    op: tf.MatrixSetDiagV3, x: Value, diagonal: Value, k: Value
) -> Value:
    """MatrixSetDiagV3 = Select(in the band, each cell gathered from the packed band, x)."""
    return _replace_diagonals(x, diagonal, _Band.of(k, op.alignment))


@rule(tf.MatrixSetDiag)
def lower_matrix_set_diag(x: Value, diagonal: Value) -> Value:
    """MatrixSetDiag(x, diagonal) = MatrixSetDiagV3(x, diagonal, 0)."""
    return _replace_diagonals(x, diagonal, _Band())


@rule(tf.MatrixBandPart)
def lower_matrix_band_part(x: Value, num_lower: Value, num_upper: Value) -> Value:
    """MatrixBandPart = Select(i - j <= num_lower and j - i <= num_upper, x, 0)."""
    rows, columns = _last_sizes(x, 2)
    i, j = _grid(rows, columns)
    limits = [(i - j, single(num_lower), rows), (j - i, single(num_upper), columns)]
    masks = [
        distance <= scalar(ops.select(width < 0, size, width))
        for distance, width, size in limits
        if not isinstance(width, int) or width >= 0
    ]
    if not masks:
        return x
    inside = masks[0] & masks[1] if len(masks) == 2 else masks[0]
    inside, x = ops.align_ranks(inside, x)
    return ops.Select(inside, x, const(0, x.dtype))


@rule(tf.Diag)
def lower_diag(diagonal: Value) -> Value:
    """Diag(x) = Select(i == j, x, 0) on the flat x, in the shape of x twice."""
    count, shape = element_count(diagonal), shape_of(diagonal)
    matrix = ops.Select(ops.Equal(*_grid(count, count)), ops.reshape(diagonal, [1, count]), 0)
    return ops.reshape(matrix, [shape, shape])


@rule(tf.DiagPart)
def lower_diag_part(x: Value) -> Value:
    """DiagPart(x) = every (n + 1)th element of x, where n is the size of half its axes."""
    shape = ops.sizes(x)[: x.rank // 2]
    if not shape or x.rank % 2 or (x.facts.static and x.shape != tuple(shape * 2)):
        raise CanonError(f"the shape of {x.facts} is not the same twice")
    count = product(shape)
    return ops.reshape(ops.Gather(flatten(x), times(iota(count), count + 1), axis=0), shape)
