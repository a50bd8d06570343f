"""The corners of gathers and scatters. Expected values are TensorFlow's."""

import numpy as np
import pytest
from one_op import facts, ints, lower, run

from canon import CanonError, const, placeholder
from canon.dialects import tensorflow as tf

NAN, INF = np.nan, np.inf


def floats(values):
    return const(values, np.float32)


def test_a_batched_gather_keeps_dynamic_sizes():
    x, indices = placeholder("x", "float32", ["b", 2, 5, 3]), placeholder("i", "int32", ["b", "k"])
    assert facts(lower(tf.GatherV2(x, indices, ints(2), batch_dims=1))) == "float32[b, 2, k, 3]"


def test_a_batch_of_indices_does_not_broadcast():
    with pytest.raises(CanonError, match="cannot share 1 batch axes"):
        lower(tf.GatherV2(placeholder("x", "float32", [2, 3]), ints([[0]]), ints(1), batch_dims=1))


def test_ignored_bad_indices_read_zero_and_write_nothing():
    rows, ignore = ints([[5], [1], [-1]]), {"bad_indices_policy": "IGNORE"}
    assert run(lower(tf.GatherNd(floats([1, 2]), rows, **ignore))).tolist() == [0, 2, 0]
    assert run(lower(tf.ScatterNd(rows, floats([1, 2, 3]), ints([2]), **ignore))).tolist() == [0, 2]


def test_scattered_bools_are_joined_with_or():
    scattered = tf.ScatterNd(
        ints([[0], [0], [1], [1]]), const([True, True, True, False]), ints([3])
    )
    assert run(lower(scattered)).tolist() == [True, True, False]


@pytest.mark.parametrize("kind", [tf.TensorScatterMax, tf.TensorScatterMin])
def test_nan_stays_in_the_tensor_but_does_not_come_in_with_an_update(kind):
    graph = lower(kind(floats([1, NAN]), ints([[0], [1]]), floats([NAN, 1])))
    np.testing.assert_array_equal(run(graph), [1, NAN])


def test_the_two_segment_maxima_differ_on_empty_segments():
    data, ids, lowest = floats([NAN, 1, -INF]), ints([0, 0, 2]), np.finfo(np.float32).min
    unsorted = run(lower(tf.UnsortedSegmentMax(data, ids, ints(3))))
    np.testing.assert_array_equal(unsorted, [NAN, lowest, lowest])
    np.testing.assert_array_equal(run(lower(tf.SegmentMax(data, ids))), [NAN, 0, -INF])


def test_the_last_slice_stitched_to_an_index_stays():
    graph = lower(tf.DynamicStitch(ints([0, 3]), ints([3]), floats([1, 2]), floats([5])))
    assert run(graph).tolist() == [1, 0, 0, 5]
