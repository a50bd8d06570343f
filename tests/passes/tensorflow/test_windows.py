"""Convolutions, pools and resizing: a Pad only where the padding depends on a dynamic size."""

import numpy as np
import pytest
from one_op import facts, ints, kinds, lower, run

from canon import CanonError, const, placeholder
from canon.dialects import tensorflow as tf


def image(width, channels=1):
    return placeholder("x", "float32", [1, channels, 1, width])


def row(*cells):
    return [[[cells]]]


def same(stride):
    return {"strides": [1, 1, 1, stride], "padding": "SAME", "data_format": "NCHW"}


def ones(taps):
    return const(np.ones((1, taps, 1, 1), "float32"))


@pytest.mark.parametrize(("width", "taps", "stride"), [(6, 3, 2), ("w", 3, 1), ("w", 2, 2)])
def test_padding_that_no_run_can_change_is_an_attribute(width, taps, stride):
    assert kinds(lower(tf.Conv2D(image(width), ones(taps), **same(stride)))) == ["Conv"]


def test_same_padding_follows_a_dynamic_size():
    graph = lower(tf.Conv2D(image("w"), ones(3), **same(2)))
    assert facts(graph) == "float32[1, 1, 1, floordiv(w + 1, 2)]"
    assert run(graph, x=row(1, 2, 3)).ravel().tolist() == [3, 5]
    assert run(graph, x=row(1, 2, 3, 4)).ravel().tolist() == [6, 7]


def test_dynamic_padding_counts_in_no_pool():
    average, largest = (
        lower(kind(image("w"), ksize=[1, 1, 1, 3], **same(2))) for kind in (tf.AvgPool, tf.MaxPool)
    )
    np.testing.assert_allclose(run(average, x=row(-1, -2, -3)).ravel(), [-1.5, -2.5], rtol=1e-6)
    assert run(largest, x=row(-1, -2, -3)).ravel().tolist() == [-1, -2]


def test_dynamic_channels_may_turn_out_to_be_groups():
    graph = lower(tf.Conv2D(image(1, "c"), const([[[[10, 100]]]], "float32"), **same(1)))
    assert run(graph, x=[[[[1]]]]).ravel().tolist() == [10, 100]
    assert run(graph, x=[[[[1]], [[2]]]]).ravel().tolist() == [10, 200]


def test_a_transposed_convolution_gives_zeros_past_the_last_window():
    valid = {**same(2), "padding": "VALID"}
    graph = lower(tf.Conv2DBackpropInput(ints([1, 1, 1, 6]), ones(3), image(2), **valid))
    assert run(graph, x=row(1, 2)).ravel().tolist() == [1, 1, 3, 2, 2, 0]


@pytest.mark.parametrize("sizes", [[1, 4], [1, 1, 1, 4]])
def test_the_sizes_of_a_transposed_convolution_may_be_fed_in_either_form(sizes):
    fed = placeholder("sizes", "int32", ["n"])
    graph = lower(tf.Conv2DBackpropInput(fed, ones(3), image(2), **same(2)))
    assert run(graph, x=row(1, 2), sizes=sizes).ravel().tolist() == [1, 1, 3, 2]


@pytest.mark.parametrize("strides", [[2, 1, 1, 1], [1, 1, 1], [1, 1, 1, 0]])
def test_wrong_strides_are_refused(strides):
    with pytest.raises(CanonError, match="strides"):
        lower(tf.Conv2D(image(4), ones(1), **{**same(1), "strides": strides}))


@pytest.mark.parametrize("width", [26, "w"])
def test_nearest_neighbours_are_chosen_in_float32(width):
    graph = lower(
        tf.ResizeNearestNeighbor(placeholder("x", "int32", [1, 1, width, 1]), ints([1, 22]))
    )
    # 11 * 26 / 22 is 13, but 11 * float32(26 / 22) is just below it.
    assert run(graph, x=np.arange(26).reshape(1, 1, 26, 1)).ravel()[11] == 12


@pytest.mark.parametrize("centred", [False, True])
def test_doubling_a_dynamic_image_needs_no_indices(centred):
    x = placeholder("x", "int32", [1, "h", "w", 1])
    size = tf.Mul(tf.Slice(tf.Shape(x), ints([1]), ints([2])), ints([1, 2]))
    graph = lower(tf.ResizeNearestNeighbor(x, size, half_pixel_centers=centred))
    assert "Gather" not in kinds(graph)
    result = run(graph, x=np.arange(4).reshape(1, 2, 2, 1))
    assert result.squeeze().tolist() == [[0, 0, 1, 1], [2, 2, 3, 3]]
