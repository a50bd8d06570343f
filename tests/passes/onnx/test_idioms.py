"""What exporters write for quantized and speech models, and what is left of it."""

import numpy as np
import pytest
from onnx_models import assert_same_results, floats, kinds, model, optimized
from onnx_running import session


def test_a_scale_after_a_quantized_product_goes_into_the_scale_of_its_weights(tmp_path):
    before = model("""g (float[b, s, 2] x) => (float[b, s, 2] y)
        <int8[2, 2] w = {1, -2, 3, 4}, float[2] steps = {0.5, 0.3}, float c = {3}> {
        q, step, zero = DynamicQuantizeLinear(x)
        product = MatMulInteger(q, w, zero)
        wide = Cast<to = 1>(product)
        both = Mul(step, steps)
        scaled = Mul(wide, both)
        y = Div(scaled, c)
    }""")
    after, _ = optimized(before, tmp_path)
    assert sorted(kinds(after)) == ["Cast", "DynamicQuantizeLinear", "MatMulInteger", "Mul", "Mul"]
    assert_same_results(before, after, x=floats(2, 3, 2))


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize("shape", [(2, 3, 5), (1, 3, 1), (0, 3, 5), (2, 3, 0)])
def test_an_adaptive_instance_norm_is_one_instruction(tmp_path, opset, shape):
    before = model("""g (float[b, 3, n] x, float[1, 3, 1] gain, float[1, 3, 1] shift)
        => (float[b, 3, n] y) <float epsilon = {1e-5}> {
        mean = ReduceMean<axes = [2]>(x)
        centred = Sub(x, mean)
        square = Mul(centred, centred)
        variance = ReduceMean<axes = [2]>(square)
        safe = Add(variance, epsilon)
        deviation = Sqrt(safe)
        normal = Div(centred, deviation)
        scaled = Mul(gain, normal)
        y = Add(scaled, shift)
    }""", opset)  # fmt: skip
    after, _ = optimized(before, tmp_path)
    assert kinds(after) == ["Squeeze", "Squeeze", "InstanceNormalization"]
    gain = np.float32([[[2], [-1], [0.5]]])
    assert_same_results(before, after, x=floats(*shape), gain=gain, shift=gain + 1)


def test_what_follows_the_spectrum_of_a_signal_of_two_axes_is_lowered(tmp_path):
    before = model("""g (float[1, n] x) => (float[1, m, 3, 2] y, int64[1] bins)
        <int64 step = {2}, int64 length = {4}, float[4] window = {0, 0.5, 1, 0.5}> {
        spectrum = STFT(x, step, window, length)
        negated = Neg(spectrum)
        y = Neg(negated)
        bins = Shape<start = 2, end = 3>(y)
    }""")
    after, _ = optimized(before, tmp_path)
    assert "Neg" not in kinds(after)
    assert "Shape" not in kinds(after)
    assert_same_results(before, after, x=floats(1, 9))


@pytest.mark.parametrize("length", [1, 2, 4])
def test_a_table_of_relative_positions_is_sliced_without_clamps(tmp_path, length):
    """The table has 2 * n - 1 rows, so n - 1 is no negative index in a run that gets so far."""
    before = model("""g (float[n] x) => (float[m] y)
        <float[3] table = {1, 2, 3}, int64[1] one = {1}, int64[1] two = {2},
         int64[1] end = {9223372036854775807}> {
        n = Shape(x)
        margin = Sub(n, two)
        pads = Concat<axis = 0>(margin, margin)
        rows = Pad(table, pads)
        start = Sub(n, one)
        y = Slice(rows, start, end)
    }""")
    after, _ = optimized(before, tmp_path)
    assert not {"Where", "Max", "Min"} & set(kinds(after))
    assert_same_results(before, after, x=floats(length))


def test_a_computed_zero_beside_a_given_one_is_copied_too(tmp_path):
    before = model("""g (float[1, 1, n] x) => (float[a, b, c] y)
        <int64[1] one = {1}, int64[1] zero = {0}> {
        n = Shape<start = 2>(x)
        shape = Concat<axis = 0>(one, n, zero)
        y = Reshape(x, shape)
    }""")
    # The runtime's own optimizer breaks this model, the original too.
    runner = session(optimized(before, tmp_path)[0], optimize=False)
    assert runner.run(None, {"x": floats(1, 1, 0)})[0].shape == (1, 1, 0)


@pytest.mark.parametrize("length", [1, 3])
def test_a_reshape_with_a_size_that_may_be_minus_one_stays_one_instruction(tmp_path, length):
    """Relative positions are shifted so. The last size is -1 if n is 0."""
    before = model("""g (float[n, m] x) => (float[n, k] y)
        <int64[1] one = {1}, int64[1] two = {2}> {
        n = Shape<end = 1>(x)
        twice = Mul(n, two)
        odd = Sub(twice, one)
        shape = Concat<axis = 0>(n, odd)
        y = Reshape<allowzero = 1>(x, shape)
    }""")
    after, _ = optimized(before, tmp_path)
    assert len(kinds(after)) <= len(kinds(before))
    assert_same_results(before, after, x=floats(length, 2 * length - 1))


def test_the_length_of_each_head_is_one_instruction(tmp_path):
    before = model("""g (float[b, 6] x) => (float[b, 2, 3] y) <int64[3] heads = {0, 2, 3}> {
        apart = Reshape(x, heads)
        length = ReduceL2<axes = [2]>(apart)
        y = Div(apart, length)
    }""", 17)  # fmt: skip
    after, _ = optimized(before, tmp_path)
    assert kinds(after) == ["Reshape", "ReduceL2", "Div"]
    assert_same_results(before, after, x=floats(4, 6))


def test_a_reshape_to_a_size_that_its_operand_was_divided_by(tmp_path):
    before = model("""g (float[n] x, float[m] z) => (float[a, b] y)
        <int64[1] zero = {0}, int64[1] rest = {-1}> {
        n = Shape(x)
        m = Shape(z)
        share = Div(n, m)
        part = Slice(x, zero, share)
        target = Concat<axis = 0>(m, rest)
        y = Reshape(part, target)
    }""")
    after, _ = optimized(before, tmp_path)
    assert_same_results(before, after, x=floats(8), z=floats(2))
