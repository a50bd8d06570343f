"""An op that is lowered to its definition is written as one node again, and a near miss is not.

ONNX Runtime runs few of these opsets, so ONNX's reference evaluator is the judge.
"""

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx_node import assert_same
from onnx_running import exported, kinds

import canon
from canon.dialects.onnx import Celu

WEIGHTS = {
    "w": np.arange(20).reshape(4, 5) / 8 - 1,
    "b": [1, -2, 3, 0.5, 4],
    "v": [1.5, -2, np.inf, -0.5],
    "g": [1.5, -2, 3, -0.5],
    "two": 2,
    "minus": -2,
    "zero": 0,
}
X, XY = "float[2,3,4] x", "float[2,3,4] x, float[2,3,4] y"


def round_trip(tmp_path, opset, inputs, body, outputs="z"):
    """The kinds of node that are written, once the results are known to be the same."""
    header = f'<ir_version: 10, opset_import: ["": {opset}]>'
    model = onnx.parser.parse_model(f"{header} main ({inputs}) => () {{ {body} }}")
    read = {name for node in model.graph.node for name in node.input}
    for name in sorted(read & WEIGHTS.keys()):
        array = np.array(WEIGHTS[name], np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, name))
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs.split())
    onnx.save(onnx.shape_inference.infer_shapes(model), tmp_path / "op.onnx")
    graph = canon.load(tmp_path / "op.onnx")
    assert canon.canonicalize(graph).complete
    written, _ = exported(graph)
    random, feeds = np.random.default_rng(0), {}
    for name, x in graph.inputs.items():
        shape = [n if isinstance(n, int) else 2 for n in x.shape]
        feeds[name] = (random.integers(-12, 12, shape) / (4 if x.dtype.kind == "f" else 1)).astype(
            x.dtype
        )
    expected = ReferenceEvaluator(model).run(None, feeds)
    for results in (
        ReferenceEvaluator(written).run(None, feeds),
        canon.evaluate(graph, feeds),
    ):
        for got, want in zip(results, expected, strict=True):
            assert_same(got, want, body)
    return kinds(written)


def shift(direction, *counts):
    listed = ", ".join(map(str, counts))
    constant = f"c = Constant<value = int8[3] {{{listed}}}>()"
    return f'{constant} z = BitShift<direction = "{direction}">(x, c)'


@pytest.mark.parametrize(
    ("opset", "inputs", "body"),
    [
        *[(28, "int8[4,3] x", shift(way, 1, 7, 3)) for way in ("LEFT", "RIGHT")],
        *[(28, "int8[4,3] x", shift(way, -1, 8, 7)) for way in ("LEFT", "RIGHT")],
        *[(28, X, f"z = Mod(x, {divisor})") for divisor in ("v", "two", "minus")],
        (29, "float[N,3,4] x", "z = Gemm(x, w, b)"),
        (29, "float[N,3,4] x", "z = Gemm<alpha = 0.5, beta = 2.0>(x, w, b)"),
        (29, "float[4] x", "z = Gemm(x, w, b)"),
        (29, "float[4] x, float[4,5] y, float[5] c", "z = Gemm(x, y, c)"),
        (29, "float[2,3,4] x, float[4,5] y, float[3,5] c", "z = Gemm(x, y, c)"),
        (29, XY, 'z = GeGLU<approximate = "tanh">(x, y)'),
        (28, XY, "z = SwiGLU(x, y)"),
        (28, XY, "z = SwiGLU<alpha = 1.7>(x, y)"),
        (29, X, "z = MeanVarianceNormalization<axes = [0, -1], epsilon = 0.5>(x)"),
        *[(13, X, f"z = Hardmax<axis = {axis}>(x)") for axis in (0, 1, -1)],
        *[(22, X, f"z = LpNormalization<axis = 1, p = {p}>(x)") for p in (1, 2)],
        *[(22, X, f"z = GlobalLpPool<p = {p}>(x)") for p in (1, 2, 3, 4, 5, 6)],
        *[(12, X, f"z = Celu<alpha = {alpha}>(x)") for alpha in (1.0, 2.0, 0.3)],
        *[(11, X, f"z = Shrink<bias = {bias}>(x)") for bias in (0.0, 1.5)],
        *[(13, XY, f"z = {kind}(x, g, y)") for kind in ("Sum", "Mean", "Max", "Min")],
        (13, X, "z = Mean(x, g, two)"),
        (13, X, "z = Mean(x, g)"),
        (13, XY, "z = Mean(x, y, g)"),
        (13, XY, "z = Max(x, zero, y)"),
    ],
)
def test_a_definition_is_selected_again(tmp_path, opset, inputs, body):
    assert len(round_trip(tmp_path, opset, inputs, body)) == 1


@pytest.mark.parametrize("outputs", ["z m i", "z m", "z i"])
def test_statistics_come_from_the_layer_norm(tmp_path, outputs):
    body = "z, m, i = LayerNormalization(x, g, g)"
    assert round_trip(tmp_path, 17, "float[N,3,4] x", body, outputs) == ["LayerNormalization"]


@pytest.mark.parametrize(
    "body",
    [
        "o = GeGLU(x, y) a = Gelu(y) z = Mul(a, g)",
        "o = SwiGLU(x, y) s = Sigmoid(y) a = Mul(y, s) z = Mul(a, g)",
        "o = Mean(x, y) a = Add(x, g) h = Add(a, y) z = Div(h, minus)",
        "o = Gemm(x, w) t = Transpose<perm = [0, 2, 1]>(y) p = MatMul(x, t) z = Add(p, two)",
        "o = GlobalLpPool(x) k = Constant<value_ints = [1]>() z = ReduceL2(y, k)",
        "o = LayerNormalization(x, g) k = Constant<value_ints = [1]>() z = ReduceMean(x, k)",
        "o = LayerNormalization(x, g) k = Constant<value_ints = [2]>() m = ReduceMean(x, k) "
        "d = Sub(x, m) q = Mul(d, d) u = ReduceMean(q, k) e = Add(u, two) z = Sqrt(e)",
    ],
)
def test_a_near_miss_keeps_its_meaning(tmp_path, body):
    assert len(round_trip(tmp_path, 29, XY, body, "o z")) > 1


def test_a_celu_that_grows_below_0_is_carried():
    """In float16, exp(11.5) overflows and half of it does not."""
    x = canon.placeholder("x", np.float16, [1])
    graph = canon.Graph([x], {"y": Celu(x, version=28, alpha=-0.5)})
    canon.canonicalize(graph)
    (y,) = canon.evaluate(graph, {"x": np.array([-5.75], np.float16)})
    assert y == np.float16(-0.5 * np.expm1(11.5))


@pytest.mark.parametrize("inputs", ["float[2,0,3] x", "float[N,0,3] x"])
@pytest.mark.parametrize("target", ["0, 0, 5", "0, 0, 0", "0, -1, 3"])
def test_a_given_0_copies_a_size_of_an_empty_tensor(tmp_path, inputs, target):
    """The checker leaves these out, since the op cannot tell a given 0 from a computed one."""
    body = f"s = Constant<value_ints = [{target}]>() z = Reshape(x, s)"
    round_trip(tmp_path, 18, inputs, body)
