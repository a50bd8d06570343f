"""Diagonals with constant and fed parameters. Expected values are written out by the definition."""

import numpy as np
import pytest
from one_op import facts, ints, kinds, lower, run

from canon import CanonError, placeholder
from canon.dialects import tensorflow as tf

MATRIX = [[1, 4, 9], [6, 2, 5], [9, 7, 3]]
PACKED = {
    "LEFT_LEFT": [[4, 5, 9], [1, 2, 3], [6, 7, 9]],
    "LEFT_RIGHT": [[4, 5, 9], [1, 2, 3], [9, 6, 7]],
    "RIGHT_LEFT": [[9, 4, 5], [1, 2, 3], [6, 7, 9]],
    "RIGHT_RIGHT": [[9, 4, 5], [1, 2, 3], [9, 6, 7]],
}


def matrices(diagonal, k, rows=-1, columns=-1, **attributes):
    return tf.MatrixDiagV3(diagonal, k, ints(rows), ints(columns), ints(9), **attributes)


@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize("align", PACKED)
def test_a_band_is_unpacked_as_aligned(align, fed):
    x = placeholder("x", "int32", [None, None])
    k = placeholder("k", "int32", [2]) if fed else ints([-1, 1])
    assert run(lower(matrices(x, k, align=align)), x=PACKED[align], k=[-1, 1]).tolist() == MATRIX


@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize("align", PACKED)
def test_a_band_is_packed_as_aligned(align, fed):
    x = placeholder("x", "int32", [None, None])
    k = placeholder("k", "int32", [2]) if fed else ints([-1, 1])
    part = lower(tf.MatrixDiagPartV3(x, k, ints(9), align=align))
    assert run(part, x=MATRIX, k=[-1, 1]).tolist() == PACKED[align]


def test_constant_parameters_leave_a_pad_and_a_gather():
    graph = lower(matrices(placeholder("x", "int32", ["batch", 3]), ints(1)))
    assert (facts(graph), kinds(graph)) == ("int32[batch, 4, 4]", ["Gather", "Pad"])


def test_a_dynamic_length_grows_by_the_distance_from_the_main_diagonal():
    x = placeholder("x", "int32", ["n"])
    assert facts(lower(matrices(x, ints(-2)))) == "int32[n + 2, n + 2]"


def test_a_fed_pair_decides_the_rank():
    graph = lower(matrices(placeholder("x", "int32", [2, 2]), placeholder("k", "int32", [2])))
    assert facts(graph) == "int32[...]"
    x = [[1, 2], [3, 4]]
    assert run(graph, x=x, k=[0, 1]).tolist() == [[3, 2], [9, 4]]
    assert run(graph, x=x, k=[0, 0]).tolist() == [[[1, 9], [9, 2]], [[3, 9], [9, 4]]]


def test_a_fed_pair_keeps_the_rank_where_the_shape_rules_a_band_out():
    graph = lower(matrices(placeholder("x", "int32", [2]), placeholder("k", "int32", [2])))
    assert graph.outputs["y"].rank == 2
    assert run(graph, x=[1, 2], k=[1, 1]).tolist() == [[9, 1, 9], [9, 9, 2], [9, 9, 9]]


def test_infinity_on_a_diagonal_does_not_reach_the_zeros():
    graph = lower(tf.MatrixDiag(placeholder("x", "float32", [2])))
    assert run(graph, x=[np.inf, 1]).tolist() == [[np.inf, 0], [0, 1]]


@pytest.mark.parametrize(
    ("k", "rows", "columns", "message"),
    [
        ([1, 0], -1, -1, "k must ascend"),
        ([0, 1, 2], -1, -1, "one or two elements"),
        ([0, 2], -1, -1, "k names 3 diagonals"),
        (0, 2, 2, "longest diagonal has 2 elements, not 3"),
        (0, 4, 4, "longest diagonal has 4 elements, not 3"),
    ],
)
def test_parameters_that_cannot_be_right_are_refused(k, rows, columns, message):
    with pytest.raises(CanonError, match=message):
        lower(matrices(placeholder("x", "int32", [2, 3]), ints(k), rows, columns))
