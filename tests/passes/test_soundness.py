"""Every built-in rule, set and pass is sound, by a quick profile of `canon check`."""

import numpy as np
import pytest

import canon
from canon.testing import cases, check, check_on
from canon_passes.fuse.rows import reshape_rows_once
from canon_passes.fuse.scales import (
    fold_input_scale,
    fold_scale_into_shift,
    fold_scale_into_weights,
)
from canon_passes.simplify.activations import spell_rectifier
from canon_passes.simplify.broadcasts import sink_broadcast, trim_broadcast
from canon_passes.simplify.control import trim_loop
from canon_passes.simplify.padding import crop_conv
from canon_passes.simplify.products import permute_weights, sink_transpose_through_product
from canon_passes.simplify.reshapes import sink_reshape_through_concat
from canon_passes.simplify.transposes import sink_transpose, spell_rearrangement, stack_in_place

test_built_in = cases(None, firings=40)


def test_the_standard_pipeline_keeps_results_and_ends():
    assert check(canon.standard_pipeline(), firings=60)


def test_the_right_operand_is_taken_where_both_are_transposed():
    before = """canon 1
def main(x: int32[2, 2]):
    c = Const(int32[2, 2], [1, 1, 1, 1])
    a = Transpose(c, perm=[0, 1])
    b = Transpose(x, perm=[1, 0])
    y = MatMul(a, b)
    return {"y": y}
"""
    assert check_on(sink_transpose_through_product, before, {"x": [[1, 2], [3, 4]]})


def test_a_rearrangement_does_not_take_its_sizes_from_itself():
    before = """canon 1
def main(x: float32[1, 2], like: float32[n]):
    n = Dim(like, axis=0)
    rest = Const(int64[2], [1, 2])
    shape = Concat(n, rest, axis=0)
    wide = Reshape(x, shape)
    y = Transpose(wide, perm=[1, 2, 0])
    return {"y": y}
"""
    assert check_on(spell_rearrangement, before, {"x": [[1, 2]], "like": [0]})


def test_a_reshape_before_a_broadcast_stays_even_if_its_elements_are_known():
    before = """canon 1
def main():
    c = Const(int32[2, 3], [1, 2, 3, 4, 5, 6])
    narrow = Const(int64[2], [3, 2])
    x = Reshape(c, narrow)
    wide = Const(int64[3], [20, 3, 2])
    y = Broadcast(x, wide)
    return {"y": y}
"""
    assert not check_on(trim_broadcast, before, {})
    ones = before.replace("[2], [3, 2]", "[3], [1, 2, 3]").replace("[20, 3, 2]", "[20, 2, 3]")
    assert check_on(trim_broadcast, ones, {})


def test_a_bias_may_widen_a_product_of_one_column():
    before = """canon 1
def main(x: int64[1], w: int64[1, 1]):
    row = Const(int64[2], [1, 1])
    y = Reshape(x, row)
    product = MatMul(y, w)
    bias = Const(int64[2], [3, 4])
    shifted = Add(product, bias)
    column = Const(int64[2], [2, 1])
    out = Reshape(shifted, column)
    return {"out": out}
"""
    assert not check_on(reshape_rows_once, before, {"x": [2], "w": [[5]]})
    fitting = before.replace("x: int64[1], w: int64[1, 1]", "x: int64[2, 3], w: int64[2, 2]")
    fitting = fitting.replace("[2], [1, 1]", "[2], [3, 2]").replace("[2], [2, 1]", "[3], [1, 3, 2]")
    assert check_on(
        reshape_rows_once, fitting, {"x": np.eye(2, 3, dtype=int), "w": [[5, 6], [7, 8]]}
    )


def test_an_empty_stack_is_not_taken_for_one_along_another_axis():
    before = """canon 1
def main(x: float32[0, 2, 1]):
    stack = Concat(x, x, axis=2)
    y = Transpose(stack, perm=[0, 2, 1])
    return {"y": y}
"""
    assert not check_on(stack_in_place, before, {"x": np.zeros((0, 2, 1))})
    assert check_on(stack_in_place, before.replace("32[0,", "32[3,"), {"x": np.ones((3, 2, 1))})


def test_an_empty_constant_gives_no_shape_to_the_other_parts_of_a_concatenation():
    before = """canon 1
def main():
    c = Const(int64[3, 0], [])
    flat = Const(int64[1], [0])
    x = Reshape(c, flat)
    other = Const(int64[100], 7)
    y = Concat(x, other, axis=0)
    return {"y": y}
"""
    assert not check_on(sink_reshape_through_concat, before, {})
    fed = """canon 1
def main(c: int64[3, 1]):
    flat = Const(int64[1], [3])
    x = Reshape(c, flat)
    other = Const(int64[100], 7)
    y = Concat(x, other, axis=0)
    return {"y": y}
"""
    assert check_on(sink_reshape_through_concat, fed, {"c": [[1], [2], [3]]})


def test_an_elu_whose_slope_is_its_operand_is_no_leaky_relu():
    before = """canon 1
def main():
    x = Const(float64[()], 0.9)
    zero = Const(float64[()], 0.0)
    negative = Less(x, zero)
    curve = Expm1(x)
    below = Mul(curve, x)
    y = Select(negative, below, x)
    return {"y": y}
"""
    assert check_on(spell_rectifier, before, {})


def test_a_convolution_of_what_is_padded_with_ones_is_cropped():
    before = """canon 1
def main(x: float32[1, 1, 3], w: float32[1, 1, 2]):
    widths = Const(int64[3], [0, 0, 1])
    one = Const(float32[()], 1.0)
    padded = Pad(x, widths, widths, one)
    y = Conv(padded, w, strides=[1], pads=[[1, 0]], dilations=[1], groups=1)
    start = Const(int64[1], [1])
    stop = Const(int64[1], [5])
    out = Slice(y, start, stop, axis=2, step=1)
    return {"out": out}
"""
    assert check_on(crop_conv, before, {"x": [[[1, 2, 3]]], "w": [[[4, 5]]]})


def test_a_constant_that_is_not_yet_folded_is_transposed_whole():
    before = """canon 1
def main(x: int32[3, 2]):
    turned = Transpose(x, perm=[1, 0])
    a = Const(int32[2, 3], [1, 2, 3, 4, 5, 6])
    b = Const(int32[3], [7, 8, 9])
    c = Add(a, b)
    y = Add(turned, c)
    return {"y": y}
"""
    assert check_on(sink_transpose, before, {"x": [[1, 2], [3, 4], [5, 6]]})


@pytest.mark.parametrize("division", ["Div", "Rem", "FloorDiv", "Mod"])
def test_an_empty_division_does_not_come_to_divide_by_zero(division):
    before = f"""canon 1
def main(x: int8[()], y: int8[()], like: float32[n]):
    shape = Shape(like)
    divisor = Broadcast(y, shape)
    out = {division}(x, divisor)
    return {{"out": out}}
"""
    assert not check_on(sink_broadcast, before, {"x": 1, "y": 0, "like": []})
    static = before.replace("float32[n]", "float32[2]")
    assert check_on(sink_broadcast, static, {"x": 1, "y": 3, "like": [0, 0]})


def test_weights_without_rows_are_not_permuted():
    before = """canon 1
def main(x: float32[n, 2]):
    t = Transpose(x, perm=[1, 0])
    n = Dim(x, axis=0)
    c = Const(int64[2], [1, 2])
    s = Concat(c, n, axis=0)
    f = Reshape(t, s)
    w = Const(float32[0, 3], [])
    y = MatMul(f, w)
    return {"y": y}
"""
    assert not check_on(permute_weights, before, {"x": np.zeros((0, 2))})
    rows = """canon 1
def main(x: float32[2, 2]):
    t = Transpose(x, perm=[1, 0])
    s = Const(int64[2], [1, 4])
    f = Reshape(t, s)
    w = Const(float32[4, 1], [1, 2, 3, 4])
    y = MatMul(f, w)
    return {"y": y}
"""
    assert check_on(permute_weights, rows, {"x": [[1, 2], [3, 4]]})


@pytest.mark.parametrize("item", ["carried, second", "first, second"])
def test_a_value_that_a_loop_captures_twice_keeps_the_sizes_of_an_empty_scan(item):
    before = f"""canon 1
def body(step: int64[()], carried: float32[m], first: float32[n], second: float32[m]):
    again = Const(bool[()], True)
    following = Neg(carried)
    item = Add({item})
    other = Neg(first)
    return {{"0": again, "1": following, "2": item, "3": other}}
def main(x: float32[k], z: float32[j], limit: int64[1]):
    go = Const(bool[()], True)
    a, b, c = While(limit, go, z, x, x, body=body, carried=1)
    return {{"a": a, "b": b, "c": c}}
"""
    assert check_on(trim_loop, before, {"x": [1, 1, 1], "z": [1, 1, 1], "limit": [0]})


def test_float64_weights_are_not_scaled_to_zero():
    before = """canon 1
def main(x: float64[1, 1]):
    w = Const(float64[1, 1], [1e-200])
    product = MatMul(x, w)
    c = Const(float64[()], 1e-200)
    y = Mul(product, c)
    return {"y": y}
"""
    assert not check_on(fold_scale_into_weights, before, {"x": [[1e300]]})
    assert check_on(fold_scale_into_weights, before.replace("1e-200", "1e-20"), {"x": [[1e300]]})


def test_a_transposed_scalar_does_not_choose_the_layout():
    before = """canon 1
def main(x: int32[1], s: int32[()]):
    a = Transpose(x, perm=[0])
    b = Transpose(s, perm=[])
    y = Sub(a, b)
    return {"y": y}
"""
    assert check_on(sink_transpose, before, {"x": [5], "s": 2})


def test_a_scale_is_not_folded_into_weights_that_it_would_flush_to_zero():
    before = """canon 1
def main(x: float64[1, 1, 1]):
    c = Const(float64[1, 1, 1], [{}])
    scaled = Mul(x, c)
    y = Conv(scaled, c, strides=[1], pads=[[0, 0]], dilations=[1], groups=1)
    return {{"y": y}}
"""
    feeds = {"x": [[[1.7e308]]]}
    assert not check_on(fold_input_scale, before.format("2.3e-308"), feeds)
    assert check_on(fold_input_scale, before.format("0.5"), feeds)


def test_an_epsilon_is_not_lost_beside_a_round_number_in_one_channel():
    before = """canon 1
def main(x: float32[2]):
    epsilon = Const(float32[()], 1.1920929e-07)
    c = Const(float32[2], [0.5, {}])
    difference = Sub(c, x)
    y = Add(difference, epsilon)
    return {{"y": y}}
"""
    assert not check_on(fold_scale_into_shift, before.format(5.0), {"x": [0.5, 5]})
    assert check_on(fold_scale_into_shift, before.format(0.25), {"x": [0.5, 0.25]})
