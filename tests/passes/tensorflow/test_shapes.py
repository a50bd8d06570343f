"""What lowering shape ops keeps known, and its corners. Expected values are TensorFlow's."""

import numpy as np
import pytest
from one_op import facts, ints, kinds, lower, run

import canon
from canon import CanonError, Node, const, placeholder
from canon.dialects import tensorflow as tf
from canon.ir import Opaque


def size_of(x, axis):
    return tf.StridedSlice(
        tf.Shape(x), ints([axis]), ints([axis + 1]), ints([1]), shrink_axis_mask=1
    )


def pack(*sizes):
    return tf.Pack(*(ints(size) if isinstance(size, int) else size for size in sizes))


def test_splitting_heads_keeps_a_dynamic_batch_and_sequence():
    x = placeholder("x", "float32", ["batch", "steps", 12])
    graph = lower(tf.Reshape(x, pack(size_of(x, 0), -1, 3, 4)))
    assert facts(graph) == "float32[batch, steps, 3, 4]"
    assert kinds(graph) == ["Concat", "Dim", "Reshape"]


def test_a_merged_axis_splits_again_without_dividing_by_an_empty_batch():
    x = placeholder("x", "float32", ["batch", "steps", 8])
    rows = tf.Neg(tf.Reshape(x, ints([-1, 8])))
    graph = lower(tf.Reshape(rows, pack(size_of(x, 0), -1, 8)))
    assert facts(graph) == "float32[batch, steps, 8]"
    assert run(graph, x=np.zeros((0, 5, 8))).shape == (0, 5, 8)


@pytest.mark.parametrize("form", ["static", "dynamic", "fed"])
@pytest.mark.parametrize(
    ("shape", "target", "result"),
    [
        ((0, 3, 4), [0, -1], (0, 12)),
        ((0, 3, 0), [0, -1, 2], (0, 1, 2)),
        ((0, 3), [0, -1, 5], (0, 0, 5)),
        ((0, 3), [-1, 5], (0, 5)),
    ],
)
def test_minus_one_beside_a_zero_counts_zeros_as_ones(shape, target, result, form):
    x = placeholder("x", "float32", shape if form == "static" else [None] * len(shape))
    sizes = placeholder("sizes", "int32", [len(target)]) if form == "fed" else ints(target)
    assert run(lower(tf.Reshape(x, sizes)), x=np.zeros(shape), sizes=target).shape == result


@pytest.mark.parametrize(("length", "given", "result"), [(6, 2, (3, 2)), (0, 0, (1, 0))])
def test_a_computed_size_that_turns_out_to_be_minus_one_is_inferred(length, given, result):
    x, like = placeholder("x", "float32", [length]), placeholder("like", "float32", ["n"])
    graph = lower(tf.Reshape(x, pack(tf.Sub(size_of(like, 0), ints(1)), given)))
    assert run(graph, x=np.zeros(length), like=[]).shape == result


def test_minus_one_is_found_for_a_known_empty_tensor_beside_a_dynamic_zero():
    x, like = placeholder("x", "float32", [3, 0, 3]), placeholder("like", "float32", ["n"])
    graph = lower(tf.Reshape(x, pack(size_of(like, 0), -1)))
    assert run(graph, x=np.zeros((3, 0, 3)), like=[]).shape == (0, 9)


def test_ensure_shape_makes_an_unranked_input_known():
    graph = lower(tf.Shape(tf.EnsureShape(placeholder("x", "float32"), shape=[2, 3])))
    assert graph.outputs["y"].ints == (2, 3)


def test_identity_goes_even_behind_an_unsupported_op():
    x = placeholder("x", "float32", [2])
    (unknown,) = Node(Opaque(kind="tf.Mystery"), [x]).results
    graph = canon.Graph([x], {"y": tf.StopGradient(tf.Identity(unknown))})
    canon.canonicalize(graph)
    assert kinds(graph) == ["tf.Mystery"]


def test_squeezing_dynamic_sizes_leaves_the_rank_to_the_run():
    graph = lower(tf.Squeeze(placeholder("x", "float32", [1, "n", 3])))
    assert facts(graph) == "float32[...]"
    assert [run(graph, x=np.zeros((1, n, 3))).shape for n in (0, 1, 2)] == [(0, 3), (3,), (2, 3)]


def test_a_range_to_a_dynamic_size_has_that_size():
    count = size_of(placeholder("x", "float32", ["n"]), 0)
    graph = lower(tf.Range(ints(0), count, ints(1)))
    assert (facts(graph), kinds(graph)) == ("int32[n]", ["Cast", "Dim", "Iota"])


def test_a_fed_range_may_span_all_of_int64():
    graph = lower(tf.Range(*(placeholder(name, "int64", []) for name in "abc")))
    assert run(graph, a=-(2**63), b=2**63 - 1, c=2**62).tolist() == [-(2**63), -(2**62), 0, 2**62]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: tf.Reshape(x, ints([-1, -1])), "only one size"),
        (lambda x: tf.Reshape(x, ints([-1, 4])), "do not fill"),
        (lambda x: tf.Squeeze(x, squeeze_dims=[0]), "not of size 1"),
        (lambda x: tf.EnsureShape(x, shape=[3, -1]), "does not have the shape"),
        (lambda x: tf.Transpose(x, ints([0, 0])), "does not permute"),
        (lambda x: tf.Tile(x, ints([1, 2, 3])), "expected 2 elements"),
        (lambda x: tf.Range(ints(0), ints(3), ints(0)), "delta must not be 0"),
        (lambda x: tf.Range(ints(3), ints(1), ints(1)), "leads away"),
        (lambda x: tf.LinSpace(const(0.0), const(1.0), ints(0)), "must be positive"),
    ],
)
def test_operands_that_cannot_be_right_are_refused(build, message):
    with pytest.raises(CanonError, match=message):
        lower(build(placeholder("x", "float32", [2, 3])))
