"""A default session of ONNX Runtime gives the right values for the patterns that it rewrites.

CANON_EXAMPLES multiplies the number of random graphs, for a longer campaign.
"""

import math
import os
import subprocess
import sys

import numpy as np
import pytest
from onnx_drawing import random_graph, region
from onnx_motifs import MOTIFS
from onnx_running import exported, graph_of, kinds, run, run_both
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

import canon
from canon import ops

SCALE = int(os.environ.get("CANON_EXAMPLES", 1))


def assert_gives(function, arrays, *expected, error=0, dynamic=False, opset=None):
    graph, feeds = graph_of(function, *arrays, dynamic=dynamic)
    for results in run_both(exported(graph, opset)[0], feeds):
        for got, want in zip(results, expected, strict=True):
            np.testing.assert_allclose(got, np.array(want, got.dtype), error, strict=True)


def tanh_gate(x):
    return ops.Tanh((x + ops.Pow(x, 3) * 0.044715) * math.sqrt(2 / math.pi)) + 1


@pytest.mark.parametrize("motif", MOTIFS, ids=lambda motif: motif.__name__)
def test_the_optimizer_keeps_the_values_of_random_graphs(motif):
    ran = 0
    for seed in range(25 * SCALE):
        graph, feeds, opset = random_graph(motif, seed)
        model, warned = exported(graph, opset)
        try:
            run(model, feeds)
            ran += 1
        except Exception as error:
            if not (isinstance(error, NoKernel) and any("no float64 kernel" in w for w in warned)):
                error.add_note(f"seed {seed}: {kinds(model)}")
                raise
    assert ran > 15 * SCALE


@pytest.mark.parametrize("dtype", ["int32", "int64"])
@pytest.mark.parametrize(
    "between",
    [
        lambda q: q,
        lambda q: q + 0,
        lambda q: ops.transpose(ops.transpose(q, [1, 0]), [1, 0]),
        lambda q: ops.broadcast(q, [1, 2]),
    ],
    ids=["nothing", "zero", "transposes", "broadcast"],
)
def test_an_integer_reciprocal_is_truncated_before_it_is_multiplied(dtype, between):
    arrays = np.array([[1, 2]], dtype), np.array([[6, 6]], dtype)
    assert_gives(lambda a, b: between(ops.Div(1, a)) * b, arrays, [[6, 0]])


def test_one_over_a_size_is_floored():
    def divisions(x):
        size = ops.Dim(x, axis=0)
        return ops.FloorDiv(1, size) * size, ops.Div(-canon.const(-1), size) * size

    assert_gives(divisions, [np.ones(5)], [0], [0], dynamic=True)


def test_a_reciprocal_keeps_the_rank_of_its_numerator():
    assert_gives(lambda a, b: np.ones((1, 1), "f") / a * b, np.float32([2, 6]), [[3]])


def test_a_float64_constant_that_is_nearly_neutral_is_kept():
    def arithmetic(x):
        x = ops.Abs(x)  # An instruction that reads an input is never dropped.
        return [ops.Abs(y) for y in (x + 1e-60, 1e-60 + x, x - 1e-60, x * near, near * x, x / near)]

    near = 1 + 2.0**-30
    expected = [[1e-60, 1]] * 3 + [[0, near]] * 2 + [[0, 1 / near]]
    assert_gives(arithmetic, [np.array([0.0, 1.0])], *expected)


def test_a_float64_relu_may_be_clipped():
    def clipped(x):
        return ops.Min(ops.Max(ops.Max(x, 0), -1), 2)

    assert_gives(clipped, [np.array([-3.0, 1, 3])], [0, 1, 2])


@pytest.mark.parametrize(("sign", "power", "spread"), [(1, 4, 17), (-1, 2, 5)])
def test_a_near_miss_of_layer_norm_is_not_taken_for_it(sign, power, spread):
    def normalized(x):
        mean = ops.ReduceMean(x, axes=[1])
        d = x - mean if sign > 0 else mean - x
        y = d / ops.Sqrt(ops.ReduceMean(ops.Pow(d, power), axes=[1]) + 1)
        return y * np.float32([1, 3]) + np.float32([1, 2])

    y = sign * 2 / math.sqrt(spread)
    assert_gives(normalized, [np.float32([[0, 4]])], [[1 - y, 2 + 3 * y]], error=1e-5)


def test_a_gated_scalar_keeps_its_rank():
    def gated(x):
        erf = x * 0.5 * (ops.Erf(x / math.sqrt(2)) + np.float32([1]))
        swish = x * ops.Sigmoid(x * np.float32([2]))
        return -erf, -swish, -(x * 0.25 * 2 * tanh_gate(x))

    assert_gives(gated, [np.float32(1)], [-0.841345], [-0.880797], -0.841192, error=1e-5)


def test_the_tanh_gelu_of_a_scalar_runs():
    arrays = [np.float32(1)]
    assert_gives(lambda x: -ops.Gelu(x, form="tanh"), arrays, -0.841192, error=1e-5, opset=17)


def test_the_half_in_a_gelu_may_have_another_user():
    def gelu(x):
        half = x * 0.5
        return -(half * tanh_gate(x)), -half

    assert_gives(gelu, [np.float32([[1]])], [[-0.841192]], [[-0.5]], error=1e-5)


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("perm", [[0, 3, 1, 2], [0, 2, 3, 1]])
def test_a_resize_may_stand_between_transposes(perm, dynamic):
    def resize(x):
        y = ops.Resize(-ops.transpose(x, perm), ops.vector([3, 3]), grid="align_corners")
        return ops.transpose(y, back)

    back = np.argsort(perm).tolist()
    image = np.float32([[[[0, 2], [4, 6]]] * 2]).transpose(back)
    expected = -np.float32([[[[0, 1, 2], [2, 3, 4], [4, 5, 6]]] * 2]).transpose(back)
    assert_gives(resize, [image], expected, dynamic=dynamic)
    assert_gives(resize, [image[:0]], expected[:0], dynamic=True)


@pytest.mark.parametrize(
    ("dtype", "wide"), [("float32", "float64"), ("int16", "int32"), ("bool", "int8")]
)
def test_a_branch_may_read_a_cast_that_undoes_another(dtype, wide):
    def branch(flag, x):
        y = ops.cast(ops.cast(x, wide), dtype)
        flip, same = region([y], lambda y: ops.Reverse(y, axes=[0])), region([y], lambda y: y)
        return ops.If(flag, y, then_branch=flip, else_branch=same)

    assert_gives(branch, [True, np.array([0, 1], dtype)], [1, 0])


def test_a_branch_on_a_constant_is_decided():
    def branch(x):
        arms = region([x], lambda x: -x), region([x], ops.Abs)
        return ops.If(canon.const(np.False_), x, then_branch=arms[0], else_branch=arms[1])

    assert kinds(exported(graph_of(branch, np.ones(2))[0])[0]) == ["Abs"]


def test_a_scaled_product_of_a_cast_of_a_transposed_batch_loads(tmp_path):
    def product(x):
        return (ops.cast(ops.transpose(x, [1, 2, 0]), "float32") / 2) @ np.ones((4, 2), "f") / 4

    graph, _ = graph_of(product, np.ones((4, 3, 2), "float16"))
    canon.save(graph, tmp_path / "model.onnx")
    # In a process of its own, since the fault is a crash.
    program = """
import sys, numpy, onnxruntime
(y,) = onnxruntime.InferenceSession(sys.argv[1]).run(None, {"x0": numpy.ones((4, 3, 2), "e")})
assert y.tolist() == [[[0.5] * 2] * 2] * 3
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "model.onnx"], check=True)


def test_ordinary_layers_get_no_guard():
    def layers(x):
        y = ops.Resize(ops.transpose(x, [0, 3, 1, 2]), ops.vector([4, 4]), grid="half_pixel")
        return (y * ops.Sigmoid(y) / 3) * (y * 0.5 * tanh_gate(y))

    model, _ = exported(graph_of(layers, np.ones((1, 2, 2, 3), "f"))[0])
    assert not {"Max", "Trilu"} & set(kinds(model))
