"""The values on which ONNX Runtime's own kernels go wrong, in every dtype that has them."""

import itertools
import math

import numpy as np
import pytest
from onnx_running import exported, graph_of, kinds, run, run_both

import canon
from canon import INTEGERS, ops

nan, inf = np.nan, np.inf
FLOATS = ["float16", "float32", "float64"]
REALS = [nan, inf, -inf, 0.0, -0.0, 1e-30, -1e-12, 3e-5, -0.3, 0.5, 1, -1, 2.5, 7, 9, -20, 1e4]


def assert_agrees(function, *arrays, opset=None, ulps=0, zeros=True, dynamic=True):
    graph, feeds = graph_of(function, *arrays, dynamic=dynamic)
    model, warned = exported(graph, opset)
    assert not warned
    plain, default = run_both(model, feeds)
    for got, want in zip(plain + default, 2 * list(canon.evaluate(graph, feeds)), strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        if want.dtype.kind != "f":
            np.testing.assert_array_equal(got, want)
            continue
        info = np.finfo(want.dtype)
        np.testing.assert_allclose(got, want, ulps * float(info.eps), float(info.tiny) * bool(ulps))
        if zeros:
            np.testing.assert_array_equal(np.signbit(got[want == 0]), np.signbit(want[want == 0]))


def extremes(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    return np.array([low, low + 1, high, high - 1, high // 2 + 2, 0, 1, 3, -1 if low else 7], dtype)


def pairs(values):
    return values[:, None], values[None, :]


@pytest.mark.parametrize("dtype", FLOATS)
def test_functions_keep_special_values_and_their_relative_accuracy(dtype):
    functions = [ops.Log1p, ops.Expm1, ops.Softplus, ops.Sign, ops.Round, ops.Sqrt, ops.Tanh]
    assert_agrees(lambda x: [f(x) for f in functions], np.array(REALS, dtype), ulps=4)
    assert_agrees(lambda x: ops.Log(ops.Sigmoid(x)), np.array([-9, -3, nan, inf], dtype), ulps=4)


@pytest.mark.parametrize(("dtype", "top", "error"), [("float32", 9, 1e-6), ("float64", 26, 2e-14)])
def test_erfc_is_accurate_far_into_its_tail(dtype, top, error):
    x = np.array([*np.arange(-6 * 64, top * 64) / 64, nan, inf, -inf, 1e30], dtype)
    graph, feeds = graph_of(ops.Erfc, x)
    for (result,) in run_both(exported(graph)[0], feeds):
        np.testing.assert_allclose(result, list(map(math.erfc, x)), error)


@pytest.mark.parametrize("dtype", FLOATS[:2])
def test_atan2_knows_every_quadrant_and_both_zeros(dtype):
    assert_agrees(ops.Atan2, *pairs(np.array(REALS, dtype)), ulps=4)


@pytest.mark.parametrize("dtype", FLOATS)
def test_select_keeps_negative_zero_and_leaks_no_nan(dtype):
    def selections(c, x, y):
        constants = [x.dtype.type(number) for number in (2, -0.0)]
        return [ops.Select(c, a, b) for a, b in itertools.permutations([x, y, *constants], 2)]

    condition = np.array([True, False]).reshape(2, 1, 1)
    assert_agrees(selections, condition, *pairs(np.array(REALS, dtype)))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("opset", [11, 17, 20])
def test_nan_is_treated_alike_wherever_it_stands(dtype, opset):
    def choices(x):
        reductions = [f(x, axes=[k]) for f in (ops.ReduceMax, ops.ReduceMin) for k in (0, 1)]
        indices = [ops.ArgMax(x, axis=1), ops.ArgMin(x, axis=1), *ops.TopK(x, np.array([2]))]
        return [*reductions, *indices, ops.Max(x, 0), ops.Min(1, x), ops.Min(ops.Max(x, 0), 6)]

    rows = np.array(list(itertools.product([nan, -inf, 2, inf], repeat=3)), dtype)
    assert_agrees(choices, rows, opset=opset, zeros=False)


@pytest.mark.parametrize("opset", [11, 17, 18])
@pytest.mark.parametrize("combine", ["min", "max"])
def test_a_scatter_keeps_nan(combine, opset):
    x, rows = np.float32([nan, 1, 1, 1, -inf]), np.array([[0], [1], [2], [2], [3], [3], [4]])
    updates = np.float32([2, nan, nan, 2, 2, nan, inf])
    assert_agrees(ops.ScatterNd(combine=combine), x, rows, updates, opset=opset, dynamic=False)


def test_a_scatter_loses_no_update_on_several_threads():
    arrays = np.zeros((2, 32), "f"), np.zeros((20_000, 1), int), np.ones((20_000, 32), "f")
    graph, feeds = graph_of(ops.ScatterNd(combine="add"), *arrays)
    model, _ = exported(graph)
    assert "ScatterND" not in kinds(model)  # Its race shows in some runs only.
    assert (run(model, feeds, threads=4)[0][0] == 20_000).all()


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
@pytest.mark.parametrize("opset", [11, 17, 20])
def test_integer_arithmetic_is_exact_at_the_extremes(dtype, opset):
    def arithmetic(x, y, by):
        kinds = [ops.Div, ops.Rem, ops.FloorDiv, ops.Mod, ops.Max, ops.And, ops.Or, ops.Xor]
        shifts = [ops.ShiftLeft(x, by), ops.ShiftRight(x, by)]
        return [*(kind(x, y) for kind in kinds), *shifts, ~x, ops.Select(x < y, x, y)]

    values = extremes(dtype)
    by = np.arange(8 * dtype.itemsize, dtype=dtype)[None]
    assert_agrees(arithmetic, values[:, None], values[None, values != 0], by, opset=opset)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_integer_reductions_are_exact_and_wrap_round(dtype):
    def reductions(x):
        kinds = [ops.ReduceSum, ops.ReduceProd, ops.ReduceMax, ops.ReduceMin]
        scans = [ops.CumSum(x, axis=1), ops.CumProd(x, axis=1), ops.ArgMax(x, axis=1)]
        pool = ops.MaxPool(ops.expand_dims(x, [0]), window=[2], strides=[1], pads=[(1, 1)])
        return [*(kind(x, axes=[1]) for kind in kinds), *scans, *ops.TopK(x, np.array([2])), pool]

    rows = np.array(list(itertools.product(extremes(dtype), repeat=3)))
    for dynamic in (False, True):
        assert_agrees(reductions, rows, dynamic=dynamic)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_integer_powers_are_exact(dtype):
    exponents = np.array([[0, 1, 2, 39, 2**31 - 1]], dtype)
    assert_agrees(lambda x, y: [x**y, x**13, x**0], extremes(dtype)[:, None], exponents)


@pytest.mark.parametrize("dtype", [*FLOATS, *map(str, INTEGERS), "bool"])
@pytest.mark.parametrize("opset", [11, 17, 20])
def test_a_reduction_over_nothing_gives_its_identity(dtype, opset):
    kinds = [ops.ReduceMax, ops.ReduceMin, ops.ReduceSum, ops.ReduceProd, ops.ReduceMean]
    kinds = [kind for kind in kinds if np.dtype(dtype) in kind.dtypes]
    assert_agrees(lambda x: [f(x, axes=[1]) for f in kinds], np.ones((2, 0), dtype), opset=opset)


@pytest.mark.parametrize("shape", [(0, 3, 2), (3, 0, 2), (3, 2, 0), (2, 3, 4)])
def test_reshapes_are_right_whichever_size_is_zero(shape):
    def reshapes(x):
        a, b, c = ops.sizes(x)
        targets = [a * b, c], [a, b * c], [b, a, c], [a * b * c], [a, 1, c, b], [1, a * b, c]
        return [ops.reshape(x, target) for target in targets]

    assert_agrees(reshapes, np.arange(math.prod(shape)).reshape(shape))


def test_a_product_with_no_inner_size_is_zero():
    assert_agrees(lambda a, b: a @ b, np.ones((2, 3, 0), "f"), np.ones((0, 4), "f"))


def test_float64_is_not_rounded_through_an_attribute():
    def layers(x):
        norm = ops.LayerNorm(x, np.ones(3), np.zeros(3), axis=0, epsilon=1e-5)
        return norm, ops.Max(x, x * 0.1), ops.Gelu(x), ops.Gelu(x, form="tanh")

    assert_agrees(layers, np.array([-0.001, 0.002, 0.0035]), ulps=32, dynamic=False)


def test_a_float64_op_with_no_kernel_is_written_as_it_is_with_a_warning():
    model, warned = exported(graph_of(lambda x: ops.Erf(ops.Erf(x)), np.ones(2))[0])
    assert kinds(model) == ["Erf", "Erf"]
    assert len(warned) == 1 and "no float64 kernel for Erf" in warned[0]


@pytest.mark.parametrize("dtype", FLOATS)
def test_random_ops_stay_apart_and_in_range(dtype):
    def samples(shape):
        kinds = ["uniform", "uniform", "normal"]
        return [ops.Random(shape, distribution=kind, dtype=dtype) for kind in kinds]

    graph, feeds = graph_of(samples, np.array([100, 200]))
    for first, second, normal in run_both(exported(graph)[0], feeds):
        assert first.dtype == dtype and first.shape == (100, 200)
        assert 0 <= first.min() < 0.01 and 0.99 < first.max() < 1 and (first != second).any()
        assert abs(normal.astype(float).std() - 1) < 0.1
    assert "past opset 21" in exported(graph, 22)[1][0]
