"""What the older opsets lack, and the dtypes and ops that not every opset has."""

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_running import exported, graph_of, kinds, run

import canon
from canon import ops

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(2, 3, 8)).astype(np.float32)
WEIGHT = RANDOM.normal(size=8).astype(np.float32)


def fused_by_the_runtime(model, folder):
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.optimized_model_filepath = 4, str(folder / "fused.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return kinds(onnx.load(options.optimized_model_filepath))


@pytest.mark.parametrize("target", [(3, 0, 5), (0, 0, 0), (1, 2, 0), (0, 7, 1)])
def test_a_fed_zero_is_a_zero_without_allowzero(target):
    graph, feeds = graph_of(ops.Reshape, np.ones((0, 4), np.float32), np.array(target))
    assert run(exported(graph, 11)[0], feeds)[0].shape == target


def test_a_zero_that_would_copy_a_zero_costs_nothing():
    def merge(x):
        a, b, c = ops.sizes(x)
        return ops.reshape(x, [a, b * 2, c // 2])

    x = canon.placeholder("x", "float32", ["a", "b", 8])
    model, _ = exported(canon.Graph([x], {"y": merge(x)}), 11)
    assert "Expand" not in kinds(model)
    assert run(model, {"x": ROWS[:, :0]})[0].shape == (2, 0, 4)


@pytest.mark.parametrize("opset", [11, 16])
@pytest.mark.parametrize(
    ("build", "fused"),
    [
        (lambda x: ops.LayerNorm(x, WEIGHT, -WEIGHT, axis=2, epsilon=2**-9), "LayerNormalization"),
        (lambda x: ops.Gelu(x), "Gelu"),
        (lambda x: ops.Gelu(x, form="tanh"), "FastGelu"),
    ],
)
def test_a_composite_in_parts_is_found_again(build, fused, opset, tmp_path):
    graph, _ = graph_of(lambda x: ops.Cos(build(x)), ROWS)  # The runtime fuses no output.
    assert fused_by_the_runtime(exported(graph, opset)[0], tmp_path) == [fused, "Cos"]
    (whole,) = graph.outputs["y0"].operands
    parts, _ = graph_of(lambda x: (y := build(x)).op.decompose(*y.operands), ROWS)
    canon.canonicalize(parts)
    assert parts.outputs["y0"].op is whole.op


def test_quantization_rounds_ties_to_even_and_saturates():
    x = np.array([-300, -0.75, 0.25, 1.25, np.inf], np.float32)

    def there_and_back(x):
        codes = ops.Quantize(x, np.float32(0.5), np.int8(1))
        return codes, ops.Dequantize(codes, np.float32(0.5), np.int8(1))

    graph, feeds = graph_of(there_and_back, x)
    canon.canonicalize(graph)
    model, _ = exported(graph, 11)
    assert kinds(model) == ["QuantizeLinear", "DequantizeLinear"]
    for codes, reals in (run(model, feeds), canon.evaluate(graph, feeds)):
        assert codes.tolist() == [-128, -1, 1, 3, 127]
        assert reals.tolist() == [-64.5, -1, 0, 1, 63]


def test_quantized_weights_are_not_folded():
    def scaled(x):
        codes = canon.const(np.arange(8, dtype=np.int8))
        return x * ops.Dequantize(codes, abs(WEIGHT), np.zeros(8, np.int8), axis=0)

    graph, _ = graph_of(scaled, WEIGHT)
    canon.canonicalize(graph)
    assert kinds(exported(graph, 13)[0]) == ["DequantizeLinear", "Mul"]


BFLOAT16 = {
    "arithmetic": lambda x: ops.Rem(ops.Round(-x * x) + ops.Log1p(ops.Abs(x)), 3),
    "choice": lambda x: ops.Select(ops.Equal(x, x) & (x <= 0), ops.Max(x, -1), ops.Sign(x)),
    "moves": lambda x: ops.broadcast(
        ops.Pad(x, *[ops.vector([0, 1, 0])] * 2, canon.const(2, x.dtype)), [2, 2, 5, 8]
    ),
    "sums": lambda x: ops.CumProd(x, axis=1) + ops.ReduceMax(x, axes=[1]),
    "product": lambda x: ops.Softmax(x @ ops.transpose(x, [0, 2, 1]), axis=1),
    "layers": lambda x: ops.Gelu(
        ops.LayerNorm(x, *[WEIGHT.astype(x.dtype)] * 2, axis=2, epsilon=0.1)
    ),
}


@pytest.mark.parametrize("opset", [13, 16, 22])
@pytest.mark.parametrize("name", BFLOAT16)
def test_bfloat16_runs(name, opset):
    # The runtime's Python binding cannot feed it.
    graph, feeds = graph_of(
        lambda x: ops.cast(BFLOAT16[name](ops.cast(x, ml_dtypes.bfloat16)), "float32"), ROWS
    )
    (got,), (want,) = run(exported(graph, opset)[0], feeds), canon.evaluate(graph, feeds)
    np.testing.assert_allclose(got, want, 2**-6, 2**-6)


def test_bfloat16_is_refused_where_the_opset_has_none():
    graph, _ = graph_of(lambda x: ops.cast(x, "bfloat16"), ROWS)
    with pytest.raises(canon.CanonError, match="bfloat16 needs opset 13 or later, not 12"):
        exported(graph, 12)
