"""What exporters leave behind goes, and a model from ONNX gains no nodes and no weights."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_models import assert_same_results, floats, kinds, model, optimized, run, saved

import canon

RANDOM = np.random.default_rng(1)


def weight(*shape):
    return RANDOM.uniform(0.5, 1.5, shape).astype(np.float32)


def with_weights(text, opset=18, **arrays):
    proto = model(text, opset)
    for name, array in arrays.items():
        proto.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(array), name))
    return proto


def lean(before, folder, *feeds):
    """The kinds of node that are written for `before`, whose results on `feeds` must stay."""
    after, report = optimized(before, folder)
    assert report.complete
    onnx.checker.check_model(after, full_check=True)
    for x in feeds:
        assert_same_results(before, after, x=x)
    return kinds(after)


def fingerprint(proto, folder):
    graph = canon.load(saved(proto, folder))
    canon.canonicalize(graph)
    return canon.fingerprint(graph)


def test_a_truncated_size_is_that_of_the_convolution(tmp_path):
    before = with_weights(
        """g (float[2, 4, n] x) => (float[2, 2, 2, m] y) {
            c = Conv <strides = [2], pads = [1, 1]> (x, w)
            n = Shape <start = 2> (x)  less = Sub(n, one)  half = Div(less, two)  m = Add(half, one)
            target = Concat <axis = 0> (front, m)  y = Reshape <allowzero = 1> (c, target) }""",
        w=weight(4, 4, 3), one=[1], two=[2], front=[2, 2, 2],
    )  # fmt: skip
    assert lean(before, tmp_path, floats(2, 4, 1), floats(2, 4, 6)) == ["Conv", "Reshape"]


def test_a_size_is_read_off_a_tensor_that_has_it(tmp_path):
    before = with_weights(
        """g (float[b, 2, n] x) => (float[b, 2, m] y) {
            c = Conv <strides = [3]> (x, w)  s = Shape(c)  r = Expand(row, s)
            y = Concat <axis = 2> (c, r) }""",
        w=weight(2, 2, 4), row=weight(2, 1),
    )  # fmt: skip
    assert lean(before, tmp_path, floats(3, 2, 11)) == ["Conv", "Shape", "Expand", "Concat"]


@pytest.mark.parametrize("opset", [11, 18])
def test_a_minus_one_beside_a_dynamic_batch_comes_back(opset, tmp_path):
    text = "g (float[b, 4, h, w] x) => (float[b, 2, n] y) { y = Reshape(x, target) }"
    before = with_weights(text, opset, target=[0, 2, -1])
    assert lean(before, tmp_path, floats(3, 4, 2, 5), floats(3, 4, 0, 5)) == ["Reshape"]


def test_a_size_that_moves_may_be_zero_without_allowzero(tmp_path):
    before = with_weights(
        """g (float[b, n, 4] x) => (float[n, b, 2, 2] y) {
            s = Shape(x)  target = Gather(s, order)  whole = Concat <axis = 0> (target, twos)
            y = Reshape(x, whole) }""",
        13, order=[1, 0], twos=[2, 2],
    )  # fmt: skip
    assert "Expand" not in lean(before, tmp_path, floats(2, 5, 4))
    assert run(onnx.load(tmp_path / "out.onnx"), x=floats(2, 0, 4))[0].shape == (0, 2, 2, 2)


def test_a_pooler_stays_a_gather_and_a_gemm(tmp_path):
    before = with_weights(
        """g (float[b, n, 4] x) => (float[b, 3] y) {
            first = Gather <axis = 1> (x, zero)  z = Gemm <transB = 1> (first, w, c)
            y = Tanh(z) }""",
        zero=0, w=weight(3, 4), c=weight(3),
    )  # fmt: skip
    assert lean(before, tmp_path, floats(2, 5, 4)) == ["Gather", "Gemm", "Tanh"]


@pytest.mark.parametrize(
    ("body", "dtype"),
    [
        ("y = ReduceMax <axes = [1]> (x)", "float32"),
        ("y = ReduceMean <axes = [1]> (x)", "float32"),
        ("y = ReduceProd <axes = [1]> (x)", "int64"),
        ("y = Exp(x)", "float16"),
        ("y = Softmax(x)", "float16"),
    ],
)
def test_an_instruction_of_the_file_gets_no_guard_and_no_casts(body, dtype, tmp_path):
    name = dtype.replace("float32", "float")
    before = model(f"g ({name}[a, b] x) => ({name}[a, c] y) {{ {body} }}", 13)
    assert lean(before, tmp_path, (floats(2, 3) * 3).astype(dtype)) == kinds(before)


def test_a_reduction_of_bool_stays_one_node(tmp_path):
    before = model("g (bool[a, b] x) => (bool[1, 1] y) { y = ReduceMin(x) }", 20)
    assert lean(before, tmp_path, floats(2, 3) > 0, floats(2, 3) < 9) == ["ReduceMin"]


def test_a_tied_embedding_is_stored_once_though_a_scale_could_join_it(tmp_path):
    before = with_weights(
        """g (int64[n] x) => (float[n, 64] y) {
            e = Gather(table, x)  t = Tanh(e)  h = Mul(t, gain)
            head = Transpose(table)  y = MatMul(h, head) }""",
        table=weight(64, 32) / 8, gain=weight(32),
    )  # fmt: skip
    lean(before, tmp_path, np.array([3, 63, 0]))
    stored = [np.prod(t.dims) for t in onnx.load(tmp_path / "out.onnx").graph.initializer]
    assert sorted(stored) == [32, 64 * 32]


@pytest.mark.parametrize("pads", [(1, 2), (0, 1), (2, 0)])
def test_a_reflection_of_dynamic_axes_is_one_pad(pads, tmp_path):
    text = 'g (float[2, h, w] x) => (float[2, p, q] y) { y = Pad <mode = "reflect"> (x, pads) }'
    before = with_weights(text, pads=np.array([0, *pads, 0, *pads[::-1]]))
    x = floats(2, 3, 5)
    assert lean(before, tmp_path, x) == ["Pad"]
    canon.canonicalize(graph := canon.load(tmp_path / "m.onnx"))
    expected = np.pad(x, [(0, 0), pads, pads[::-1]], "reflect")
    np.testing.assert_array_equal(canon.evaluate(graph, {"x": x})[0], expected)


def test_the_two_exports_of_a_group_norm_meet(tmp_path):
    ends, gain, shift = "g (float[b, 6, h, w] x) => (float[b, 6, h, w] y)", weight(6), weight(6)
    whole = with_weights(
        ends + "{ y = GroupNormalization <num_groups = 2> (x, gain, shift) }",
        21, gain=gain, shift=shift,
    )  # fmt: skip
    parts = with_weights(
        ends + """{ rows = Reshape(x, target)  n = InstanceNormalization(rows, ones, zeros)
            s = Shape(x)  back = Reshape(n, s)  scaled = Mul(back, gain)
            y = Add(scaled, shift) }""",
        13, target=[0, 2, -1], ones=np.ones(2, "f"), zeros=np.zeros(2, "f"),
        gain=gain.reshape(6, 1, 1), shift=shift.reshape(6, 1, 1),
    )  # fmt: skip
    assert fingerprint(whole, tmp_path) == fingerprint(parts, tmp_path)
    assert lean(whole, tmp_path, floats(2, 6, 3, 4)) == ["GroupNormalization"]
    assert len(lean(parts, tmp_path, floats(2, 6, 3, 4))) == 5


def test_a_batch_norm_folds_to_the_bits_of_an_exporter_that_folds_it(tmp_path):
    ends, w = "g (float[b, 8, n] x) => (float[b, 8, m] y)", weight(8, 8, 2)
    c, scale, shift, mean, variance = weight(5, 8)
    apart = with_weights(
        ends + "{ z = Conv(x, w, c)  y = BatchNormalization(z, scale, shift, mean, variance) }",
        w=w, c=c, scale=scale, shift=shift, mean=mean, variance=variance,
    )  # fmt: skip
    gain = scale / np.sqrt(variance + np.float32(1e-5))
    folded = {"w": w * gain[:, None, None], "c": (c - mean) * gain + shift}
    joined = with_weights(ends + "{ y = Conv(x, w, c) }", **folded)
    assert fingerprint(apart, tmp_path) == fingerprint(joined, tmp_path)


def test_a_cubic_resize_is_lowered(tmp_path):
    text = """g (float[1, 2, 4, 5] x) => (float[1, 2, 7, 3] y) {
        y = Resize <mode = "cubic"> (x, , , n) }"""
    assert lean(with_weights(text, n=[1, 2, 7, 3]), tmp_path, floats(1, 2, 4, 5)) == ["Resize"]


def test_a_quantized_convolution_is_still_one_integer_kernel(tmp_path):
    before = with_weights(
        """g (uint8[1, 4, 6, 6] x) => (uint8[1, 4, 4, 4] y) {
            a = DequantizeLinear(x, step, zero)
            w = DequantizeLinear <axis = 0> (codes, steps, zeros)
            c = DequantizeLinear <axis = 0> (bias, products)
            z = Conv(a, w, c)  y = QuantizeLinear(z, step, zero) }""",
        13, step=np.float32(0.5), zero=np.uint8(128), zeros=np.zeros(4, "i1"),
        codes=RANDOM.integers(-9, 9, (4, 4, 3, 3), "i1"), steps=np.full(4, 2**-6, "f"),
        bias=np.arange(4, dtype="i4"), products=np.full(4, 2**-7, "f"),
    )  # fmt: skip
    x = RANDOM.integers(0, 255, (1, 4, 6, 6), "u1")
    assert sorted(lean(before, tmp_path, x)) == sorted(kinds(before))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "fused.onnx")
    onnxruntime.InferenceSession(tmp_path / "out.onnx", options)
    assert kinds(onnx.load(tmp_path / "fused.onnx")) == ["QLinearConv"]
