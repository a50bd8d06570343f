"""Elementwise lowerings are lean, take unranked operands, and keep TensorFlow's corners."""

import numpy as np
import pytest
from one_op import facts, kinds, lower, run

from canon import CanonError, const, placeholder
from canon.dialects import tensorflow as tf

NAN, INF = np.nan, np.inf


def floats(name, shape=None):
    return placeholder(name, "float32", shape)


def test_squared_difference_of_equal_shapes_is_a_sub_and_its_square():
    graph = lower(tf.SquaredDifference(floats("x", ["n", 3]), floats("y", ["n", 3])))
    assert kinds(graph) == ["Mul", "Sub"]
    first, second = graph.outputs["y"].operands
    assert first is second


def test_squared_difference_broadcasts_a_dynamic_size_that_turns_out_to_be_1():
    graph = lower(tf.SquaredDifference(floats("a", ["n"]), floats("b", [2, "m"])))
    assert run(graph, a=[1, 2], b=[[0], [4]]).tolist() == [[1, 4], [9, 4]]


def test_unranked_operands_are_taken_as_they_are():
    graph = lower(tf.Relu(tf.BiasAdd(floats("x"), const([1, -1], "float32"))))
    assert kinds(graph) == ["Add", "Max"]
    assert run(graph, x=[[[0, 0]]]).tolist() == [[[1, 0]]]


@pytest.mark.parametrize("condition", [[True, False], [[True, True], [False, False]]])
def test_an_unranked_select_picks_rows_or_cells(condition):
    graph = lower(tf.Select(placeholder("c", "bool"), floats("a"), floats("b")))
    result = run(graph, c=condition, a=[[1, 2], [NAN, NAN]], b=[[NAN, NAN], [3, 4]])
    assert result.tolist() == [[1, 2], [3, 4]]


def test_a_constant_divisor_needs_no_guard():
    assert kinds(lower(tf.DivNoNan(floats("x", [2]), const(3.0, "float32")))) == ["Div"]


@pytest.mark.parametrize(
    ("kind", "dtype", "a", "b", "result"),
    [
        ("FloorDiv", "float64", [1, -7], [0.1, 2], [10, -4]),
        ("FloorMod", "float32", [-7, 7, -1], [2, -2, INF], [1, -1, INF]),
        ("TruncateDiv", "float32", [-7, 7], [2, 2], [-3, 3]),
        ("Div", "int32", [-7, 7], [2, -2], [-3, -3]),
        ("Mod", "int32", [-7, 7], [2, -2], [-1, 1]),
        ("LeftShift", "int8", [1, 1], [100, -3], [-128, 1]),
        ("Pow", "int8", [3, -2], [5, 7], [-13, -128]),
        ("MulNoNan", "float32", [NAN, 0], [0, INF], [0, NAN]),
        ("Xlogy", "float32", [0, 2], [0, 1], [0, 0]),
    ],
)
def test_signs_zeros_and_extremes(kind, dtype, a, b, result):
    graph = lower(getattr(tf, kind)(placeholder("a", dtype), placeholder("b", dtype)))
    np.testing.assert_array_equal(run(graph, a=a, b=b), result)


@pytest.mark.parametrize(("kind", "result"), [("Equal", False), ("NotEqual", True)])
def test_shapes_that_clash_are_unequal_where_that_is_no_error(kind, result):
    op = getattr(tf, kind)(incompatible_shape_error=False)
    graph = lower(op(floats("a", [2]), floats("b", [3])))
    assert facts(graph) == "bool[]"
    assert run(graph, a=[0] * 2, b=[0] * 3) == result
    assert op.evaluate(np.zeros(2), np.zeros(3)) == result


def test_a_truncating_cast_rounds_toward_zero():
    graph = lower(tf.Cast(floats("x", ["n"]), DstT="float16", Truncate=True))
    assert run(graph, x=[2051, -2049.9, 65535, 65536]).tolist() == [2050, -2048, 65504, INF]


@pytest.mark.parametrize("kind", ["AddN", "BiasAdd", "ApproximateEqual"])
def test_shapes_that_tensorflow_would_not_broadcast_are_refused(kind):
    with pytest.raises(CanonError, match="must be equal"):
        lower(getattr(tf, kind)(floats("a", [2, 3]), floats("b", [1])))
