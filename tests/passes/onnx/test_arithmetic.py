"""The corners of ONNX's elementwise ops, reductions, products and normalizations."""

import numpy as np
import pytest
from one_op import kinds, lower, run

import canon
from canon import const, placeholder
from canon.dialects import onnx

LARGEST = float(np.finfo(np.float32).max)


def floats(values):
    return const(values, np.float32)


def fed(*shape, dtype=np.float32):
    return placeholder("x", dtype, shape)


def test_a_bound_that_is_left_out_still_clips_an_infinity():
    graph = lower(onnx.Clip(fed(3), floats(0)))
    assert run(graph, x=[-np.inf, 1, np.inf]).tolist() == [0, 1, LARGEST]


def test_crossed_bounds_give_the_upper_one():
    assert run(lower(onnx.Clip(fed(2), floats(5), floats(2))), x=[0, 9]).tolist() == [2, 2]


@pytest.mark.parametrize(("fmod", "expected"), [(0, [2, 1]), (1, [-1, 1])])
def test_mod_has_the_sign_of_the_divisor_and_fmod_that_of_the_dividend(fmod, expected):
    graph = lower(onnx.Mod(fed(2, dtype=np.int32), const(3, np.int32), fmod=fmod))
    assert run(graph, x=[-7, 7]).tolist() == expected


def test_softmax_before_opset_13_joins_the_later_axes():
    graph = lower(onnx.Softmax(floats(np.zeros((1, 2, 2))), axis=1, version=11))
    assert run(graph).tolist() == [[[0.25, 0.25], [0.25, 0.25]]]


@pytest.mark.parametrize(("noop", "expected"), [(0, [[3]]), (1, [[1, 2]])])
def test_no_axes_are_all_axes_unless_noop(noop, expected):
    graph = lower(onnx.ReduceSum(fed(1, 2), const((), np.int64), noop_with_empty_axes=noop))
    assert run(graph, x=[[1, 2]]).tolist() == expected


def test_log_sum_exp_does_not_overflow_and_keeps_infinities():
    graph = lower(onnx.ReduceLogSumExp(fed(3, 2), const((1,), np.int64), keepdims=0))
    rows = [[1000, 0], [-np.inf, -np.inf], [np.inf, 0]]
    assert run(graph, x=rows).tolist() == [1000, -np.inf, np.inf]


def test_select_last_index_takes_the_last_of_a_tie():
    graph = lower(onnx.ArgMax(fed(4), select_last_index=1, keepdims=0))
    assert run(graph, x=[7, 1, 7, 2]) == 2


def test_the_smallest_integers_include_the_lowest():
    values, _ = onnx.TopK(const([3, -128, 0], np.int8), const((2,), np.int64), largest=0, results=2)
    assert run(lower(values)).tolist() == [-128, 0]


def test_gemm_does_not_read_c_when_beta_is_zero():
    graph = lower(onnx.Gemm(fed(1, 2), floats([[3, 4]]), floats(np.nan), beta=0.0, transB=1))
    assert run(graph, x=[[1, 2]]).tolist() == [[11]]


def test_the_product_of_two_vectors_is_a_scalar():
    assert run(lower(onnx.MatMul(fed(2), floats([3, 4]))), x=[1, 2]).tolist() == 11


def test_an_implicit_einsum_sorts_its_labels_with_capitals_first():
    graph = lower(onnx.Einsum(fed(1, 2), equation="aB"))
    assert run(graph, x=[[1, 2]]).tolist() == [[1], [2]]


def test_a_layer_norm_takes_a_dynamic_size_from_its_scale():
    graph = lower(onnx.LayerNormalization(fed("n", "width"), floats([2, 3]), epsilon=0.0))
    assert kinds(graph) == ["LayerNorm"]
    assert run(graph, x=[[1, 3]]).tolist() == [[-2, 3]]


def test_one_scale_in_a_vector_is_for_the_whole_tensor():
    graph = lower(onnx.QuantizeLinear(fed(1, 3), floats([2])))
    assert kinds(graph) == ["Quantize"]
    assert run(graph, x=[[-4, 5, 999]]).tolist() == [[0, 2, 255]]


@pytest.mark.parametrize(
    ("build", "dtype", "reason"),
    [
        (lambda x: onnx.Dropout(x, floats(0.5), const(True)), np.float32, "at random"),
        (lambda x: onnx.Pow(x, const(2049, np.int64)), np.float16, "cannot hold the exponent"),
        (lambda x: onnx.BitShift(x, const(8, np.uint8), direction="RIGHT"), np.uint8, "the width"),
        (lambda x: onnx.Clip(x, floats(np.nan)), np.float32, "a bound of NaN"),
        (lambda x: onnx.Sum(x, x, x), np.float16, "more nodes"),
        (lambda x: onnx.Cast(x, to=17), np.float32, "float8e4m3fn"),
        (lambda x: onnx.MeanVarianceNormalization(x, version=13), np.float32, "opset 29"),
    ],
)
def test_an_op_is_carried_with_its_reason(build, dtype, reason):
    x = fed(2, dtype=dtype)
    graph = canon.Graph([x], {"y": build(x)})
    report = canon.canonicalize(graph)
    assert graph.outputs["y"].op.carried
    assert reason in str(report)
