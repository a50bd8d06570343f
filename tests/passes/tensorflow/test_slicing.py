"""Slices build no needless clamp and keep what sizes they can. The oracle is Python's slicing."""

import itertools

import numpy as np
import pytest
from one_op import facts, ints, kinds, lower, run

from canon import CanonError, placeholder
from canon.dialects import tensorflow as tf

LOWEST, HIGHEST = -(2**63), 2**63 - 1


def sliced(x, begin, end, step=1, **masks):
    return tf.StridedSlice(x, ints([begin]), ints([end]), ints([step]), **masks)


def test_a_slice_to_the_largest_int_is_the_tensor_itself():
    assert kinds(lower(sliced(placeholder("x", "float32", ["n"]), 0, 2**31 - 1))) == []


def test_a_full_backward_slice_is_one_reverse():
    x = placeholder("x", "float32", ["n"])
    assert kinds(lower(sliced(x, 0, 0, -1, begin_mask=1, end_mask=1))) == ["Reverse"]


def test_ends_that_are_proved_in_range_are_not_clamped():
    x = placeholder("x", "float32", ["n"])
    longer = tf.Neg(tf.Pad(x, ints([[1, 1]])))
    graph = lower(sliced(longer, 1, -1))
    assert facts(graph) == "float32[n]"
    assert not {"Min", "Max", "Select"} & set(kinds(graph))


def test_fed_ends_and_strides_slice_as_python_does():
    x = placeholder("x", "int32", ["n"])
    graph = lower(tf.StridedSlice(x, *(placeholder(name, "int64", [1]) for name in "abc")))
    ends = [LOWEST, -4, -1, 0, 2, HIGHEST]
    for size, a, b, c in itertools.product([0, 3], ends, ends, [LOWEST, -2, -1, 1, 2, HIGHEST]):
        items = list(range(size))
        assert run(graph, x=items, a=[a], b=[b], c=[c]).tolist() == items[a:b:c], (size, a, b, c)


def test_a_window_at_a_fed_place_keeps_its_static_size():
    x, begin = placeholder("x", "float32", [9, "n"]), placeholder("begin", "int32", [2])
    assert facts(lower(tf.Slice(x, begin, ints([4, 2])))) == "float32[4, 2]"


def test_one_ranked_operand_gives_a_concatenation_its_rank():
    x, y = placeholder("x", "int32"), placeholder("y", "int32", [1, 2])
    graph = lower(tf.ConcatV2(x, y, ints(-2)))
    assert run(graph, x=[[1, 2]], y=[[3, 4]]).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(("axis", "result"), [(0, [[1, 2], [1, 2]]), (-1, [[1, 2, 1, 2]])])
def test_the_axis_of_a_concatenation_may_be_fed(axis, result):
    x = placeholder("x", "int32", [1, 2])
    graph = lower(tf.ConcatV2(x, x, placeholder("axis", "int32", [])))
    assert graph.outputs["y"].rank == 2
    assert run(graph, x=[[1, 2]], axis=axis).tolist() == result


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: sliced(x, 0, 1, 0), "stride must not be 0"),
        (lambda x: sliced(x, -3, -2, shrink_axis_mask=1), "out of range"),
        (lambda x: tf.StridedSlice(x, *[ints([1, 1, 1])] * 3), "too many entries"),
        (lambda x: tf.GatherNd(x, ints(0)), "has no axis -1"),
        (lambda x: tf.Slice(x, ints([1, 0]), ints([2, 1])), "out of range"),
        (lambda x: tf.Split(ints(1), x, num_split=2)[0], "2 equal parts"),
        (lambda x: tf.SplitV(x, ints([1, 1]), ints(1), num_split=2)[0], "do not add up"),
        (lambda x: tf.Unpack(x, num=3)[0], "does not have size 3"),
        (lambda x: tf.ConcatV2(x, x, ints(2)), "axis 2 is out of range"),
        (lambda x: tf.Pad(x, ints([[0, 0], [-1, 0]])), "negative"),
        (lambda x: tf.MirrorPad(x, ints([[2, 0], [0, 0]]), mode="REFLECT"), "mirror image"),
    ],
)
def test_operands_that_cannot_be_right_are_refused(build, message):
    with pytest.raises(CanonError, match=message):
        lower(build(placeholder("x", np.float32, [2, 3])))
