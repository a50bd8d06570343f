"""examples/npu, from a model to a file that runs."""

from collections import Counter

import numpy as np
import onnx
import pytest
from commands import EXAMPLES, TRANSFORMER, canon

from canon import Graph, load, ops, placeholder, save
from canon.testing import cases

NPU = ["--load", EXAMPLES / "npu", "--target", "npu"]
ENCODER = EXAMPLES / "encoder.onnx"
test_rules = cases(EXAMPLES / "npu", firings=20)


def compiled(model, out, *options):
    """The NPU's nodes in the file, which `--verify` has run."""
    flags = [f"--option={option}" for option in options]
    outcome = canon("opt", model, *NPU, *flags, "--verify", "--json", "-o", out)
    assert outcome.status == 0, outcome
    assert outcome.json["verify"]["export"]["ran"]
    onnx.checker.check_model(out, full_check=True)
    return Counter(node.op_type for node in onnx.load(out).graph.node if node.domain == "npu")


def test_an_encoder_layer_is_one_attention_and_four_linears(tmp_path):
    assert compiled(ENCODER, tmp_path / "m.onnx") == {"Attention": 2, "Linear": 8}
    assert Counter(node.kind for node in load(tmp_path / "m.onnx"))["npu.Linear"] == 8


def test_a_tensorflow_model_is_compiled_too(tmp_path):
    assert compiled(TRANSFORMER, tmp_path / "m.onnx")["Attention"] > 0


@pytest.mark.parametrize("weights", ["int8", "float16"])
def test_packed_weights_stay_packed_within_the_parts(tmp_path, weights):
    nodes = compiled(ENCODER, tmp_path / "m.onnx", f"weights={weights}", "partition=true")
    assert nodes and all(name.startswith("Part") for name in nodes)
    graph = load(tmp_path / "m.onnx")
    codes = [node.operands[0].dtype.name for node in graph if node.kind == "npu.Unpack"]
    assert codes == [weights] * 8


def test_a_convolution_takes_in_its_bias_and_relu_unless_it_is_too_large(tmp_path):
    random = np.random.default_rng(0)

    def conv(x, window):
        w = random.standard_normal((2, 2, window, window), np.float32)
        y = ops.Conv(x, w, strides=[1, 1], dilations=[1, 1], pads=[(window // 2,) * 2] * 2)
        return ops.Max(y + random.standard_normal((1, 2, 1, 1), np.float32), 0)

    x = placeholder("x", "float32", ["batch", 2, 10, 10])
    save(Graph([x], {"y": conv(conv(x, 3), 9)}), tmp_path / "in.canon")
    compiled(tmp_path / "in.canon", tmp_path / "m.onnx")
    nodes = [(node.domain, node.op_type) for node in onnx.load(tmp_path / "m.onnx").graph.node]
    assert nodes == [("npu", "Conv"), ("", "Conv"), ("", "Relu")]
