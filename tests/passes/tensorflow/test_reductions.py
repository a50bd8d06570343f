"""Reductions and scans, along constant and fed axes."""

import numpy as np
import pytest
from one_op import facts, ints, kinds, lower, run

from canon import CanonError, placeholder
from canon.dialects import tensorflow as tf

DATA = np.arange(24).reshape(2, 3, 4)


def cube():
    return placeholder("x", "int32", ["n", 3, 4])


def test_a_reduction_that_keeps_its_axes_is_one_op():
    assert kinds(lower(tf.Sum(cube(), ints([-1, 0]), keep_dims=True))) == ["ReduceSum"]


@pytest.mark.parametrize("axes", [(0, 1), (-1, 0), (1, 2)])
def test_fed_axes_leave_the_rank_known(axes):
    graph = lower(tf.Max(cube(), placeholder("axes", "int32", [2])))
    assert graph.outputs["y"].rank == 1
    assert run(graph, x=DATA, axes=axes).tolist() == DATA.max(axes).tolist()


@pytest.mark.parametrize("axis", [0, -1])
def test_a_scan_keeps_its_shape_along_a_fed_axis(axis):
    graph = lower(tf.Cumsum(cube(), placeholder("axis", "int32", [])))
    assert facts(graph) == "int32[n, 3, 4]"
    assert run(graph, x=DATA, axis=axis).tolist() == DATA.cumsum(axis).tolist()


@pytest.mark.parametrize(("items", "mean"), [([127, 127], 127), ([-3, -4], -3), ([], 0)])
def test_the_mean_of_integers_is_truncated_and_does_not_overflow(items, mean):
    assert run(lower(tf.Mean(placeholder("x", "int8", ["n"]), ints(0))), x=items) == mean


@pytest.mark.parametrize(("kind", "index"), [("ArgMax", 2), ("ArgMin", 1)])
def test_arg_max_passes_over_nan(kind, index):
    graph = lower(getattr(tf, kind)(placeholder("x", "float32", [4]), ints(0)))
    assert run(graph, x=[np.nan, 1, 2, 2]) == index


def test_an_axis_out_of_range_is_refused():
    with pytest.raises(CanonError, match="axis 3 is out of range"):
        lower(tf.Sum(cube(), ints([3])))
