"""ListDiff, and the Transpose that follows it in tf.tensordot. Expected values are TensorFlow's."""

import numpy as np
import pytest
from one_op import facts, ints, kinds, lower, run

from canon import placeholder
from canon.dialects import tensorflow as tf


def difference(result):
    x, y = placeholder("x", "float32", ["n"]), placeholder("others", "float32", ["m"])
    return lower(tf.ListDiff(x, y)[result])


def test_a_difference_keeps_order_repeats_and_nan():
    feeds = {"x": [3, np.nan, -0.0, 3, 1], "others": [1, 0, np.nan]}
    np.testing.assert_array_equal(run(difference(0), **feeds), [3, np.nan, 3])
    assert run(difference(1), **feeds).tolist() == [0, 1, 3]
    assert run(difference(0), x=[2, 1], others=[]).tolist() == [2, 1]


def free_axes_first(x):
    """x with axis 1 last, as tf.tensordot moves it."""
    free, _ = tf.ListDiff(tf.Range(ints(0), tf.Rank(x), ints(1)), ints([1]))
    return tf.Transpose(x, tf.ConcatV2(free, ints([1]), ints(0)))


def test_the_free_axes_of_a_known_rank_fold_away():
    graph = lower(free_axes_first(placeholder("x", "float32", ["b", 3, "t"])))
    assert (kinds(graph), facts(graph)) == (["Transpose"], "float32[b, t, 3]")


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 4), (2, 3, 1, 5), (2, 0, 3)])
def test_a_transpose_needs_no_rank(shape):
    graph = lower(free_axes_first(placeholder("x", "float32", None)))
    x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    np.testing.assert_array_equal(run(graph, x=x), np.moveaxis(x, 1, -1), strict=True)


def test_an_unranked_transpose_takes_negative_axes_and_a_scalar():
    graph = lower(tf.Transpose(placeholder("x", "int32", None), placeholder("p", "int32", ["n"])))
    assert run(graph, x=[[1, 2]], p=[-1, 0]).tolist() == [[1], [2]]
    assert run(graph, x=7, p=[]).tolist() == 7
