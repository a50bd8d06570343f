"""Canonical spellings become the instructions that ONNX has for them, and near misses do not."""

import itertools

import numpy as np
import pytest
from onnx_running import exported, graph_of, kinds, run_both

import canon
from canon import ops

random = np.random.default_rng(0)
IMAGE = random.normal(0, 4, (2, 3, 4, 6)).astype("f")
WINDOW = {"strides": [1, 1], "pads": [(0, 1), (1, 0)], "dilations": [1, 1]}


def weights(*shape):
    return canon.const(random.normal(size=shape), "float32")


def relu6(x):
    return ops.Min(ops.Max(x, 0), 6)


def elu(x, alpha):
    return ops.Select(x > 0, x, ops.Expm1(x) * alpha)


def log_softmax(x):
    shifted = x - ops.ReduceMax(x, axes=[1])
    return shifted - ops.Log(ops.ReduceSum(ops.Exp(shifted), axes=[1]))


def matrix(x):
    return ops.reshape(x, [ops.size(x, 0), 72])


def repeat(x, axis, count, outer=False):
    sizes, new = ops.sizes(x), axis + (not outer)
    copies = ops.broadcast(ops.expand_dims(x, [new]), [*sizes[:new], count, *sizes[new:]])
    return ops.reshape(copies, [*sizes[:axis], sizes[axis] * count, *sizes[axis + 1 :]])


def shared_convolution(x):
    y = ops.Conv(x, weights(5, 3, 2, 2), **WINDOW)
    return y, y + weights(1, 5, 1, 1)


def space_to_depth(x, perm=(0, 3, 5, 1, 2, 4)):
    n = ops.size(x, 0)
    return ops.reshape(ops.transpose(ops.reshape(x, [n, 3, 2, 2, 3, 2]), perm), [n, 12, 2, 3])


def depth_to_space(x):
    n = ops.size(x, 0)
    cells = ops.reshape(ops.Concat(x, x, x, -x, axis=1), [n, 2, 2, 3, 4, 6])
    return ops.reshape(ops.transpose(cells, [0, 3, 4, 1, 5, 2]), [n, 3, 8, 12])


def reflect(x, axis, margins, mode="reflect"):
    return ops.Gather(x, np.pad(np.arange(x.shape[axis]), margins, mode), axis=axis)


CASES = [
    ("Relu", lambda x: ops.Max(x, 0)),
    ("Max", lambda x: ops.Max(x, 1)),
    ("Clip", relu6),
    ("Max Min", lambda x: ops.Min(ops.Max(x, 2), 1)),
    ("LeakyRelu", lambda x: ops.Max(x, x * 0.2)),
    ("LeakyRelu", lambda x: ops.Select(x > 0, x, x * 2)),
    ("Mul Max", lambda x: ops.Max(x, x * 2)),
    ("Elu", lambda x: ops.Select(x > 0, x, ops.Expm1(x))),
    ("Elu", lambda x: elu(x, 0.5)),
    ("Selu", lambda x: elu(x, 1.67) * 1.05),
    ("Selu", lambda x: ops.Select(x > 0, x * 1.05, ops.Expm1(x) * 1.76)),
    ("HardSigmoid", lambda x: relu6(x + 3) / 6),
    ("HardSigmoid", lambda x: ops.Min(ops.Max(x * 0.2 + 0.5, 0), 1)),
    ("HardSwish", lambda x: x * (relu6(x + 3) * (1 / 6))),
    ("HardSwish", lambda x: x * relu6(x + 3) / 6),
    ("Softsign", lambda x: x / (ops.Abs(x) + 1)),
    ("Reciprocal", lambda x: 1 / x),
    ("IsNaN", lambda x: ~ops.Equal(x, x)),
    ("IsInf", lambda x: ops.Equal(ops.Abs(x), np.inf)),
    ("LogSoftmax", log_softmax),
    ("Gelu", ops.Gelu),
    ("Conv", lambda x: ops.Conv(x, weights(5, 3, 2, 2), **WINDOW) + weights(1, 5, 1, 1)),
    ("Conv Add", lambda x: ops.Conv(x, weights(6, 3, 2, 2), **WINDOW) + weights(6)),
    ("Conv Add", shared_convolution),
    ("ConvTranspose", lambda x: ops.ConvTranspose(x, weights(3, 5, 2, 2), **WINDOW) + 1),
    ("BatchNormalization", lambda x: x * weights(1, 3, 1, 1) + weights(1, 3, 1, 1)),
    ("Reshape Gemm", lambda x: matrix(x) @ weights(72, 5) + weights(1, 5)),
    ("Reshape Gemm", lambda x: (m := matrix(x)) @ ops.transpose(m, [1, 0])),
    ("GlobalAveragePool", lambda x: ops.ReduceMean(x, axes=[2, 3])),
    ("ReduceSum", lambda x: ops.squeeze(ops.ReduceSum(x, axes=[1, 3]), [1, 3])),
    ("IsNaN Where ArgMax", lambda x: ops.squeeze(ops.ArgMax(x, axis=1), [1])),
    ("Gather", lambda x: ops.squeeze(ops.slice_axis(x, 2, 1, 2), [2])),
    ("Slice", lambda x: ops.slice_axis(ops.slice_axis(x, 3, 1, 6, 2), 1, 0, 2)),
    ("Split", lambda x: [ops.slice_axis(x, 3, a, b) for a, b in [(4, 6), (0, 1), (1, 4)]]),
    ("Slice Slice", lambda x: [ops.slice_axis(x, 3, a, b) for a, b in [(0, 3), (2, 6)]]),
    ("Unsqueeze", lambda x: ops.expand_dims(x, [0, 3])),
    ("Reshape", lambda x: ops.reshape(x, [ops.size(x, 0) * 3, 24])),
    ("Resize", lambda x: repeat(repeat(x, 2, 2), 3, 3)),
    ("Resize", lambda x: ops.Gather(x, np.arange(6).repeat(2), axis=3)),
    ("Resize", lambda x: ops.transpose(repeat(ops.transpose(x, [0, 2, 3, 1]), 1, 2), [0, 3, 1, 2])),
    ("Resize Transpose", lambda x: ops.transpose(repeat(x, 2, 2), [0, 2, 3, 1])),
    ("SpaceToDepth", space_to_depth),
    ("Reshape Transpose Reshape", lambda x: space_to_depth(x, (0, 1, 3, 5, 2, 4))),
    ("Neg Concat DepthToSpace", depth_to_space),
    ("Pad", lambda x: reflect(reflect(x, 2, (3, 1)), 3, (0, 2))),
    ("Gather", lambda x: reflect(x, 2, (1, 1), "symmetric")),
    ("Gather", lambda x: ops.Gather(x, np.tile(np.arange(6), 2), axis=3)),
]


def selected(function, shape, *feeds, opset=None):
    """The instructions for `function`, whose export is held to its meaning on each feed."""
    x = canon.placeholder("x", "float32", shape)
    results = function(x)
    results = results if isinstance(results, list | tuple) else [results]
    graph = canon.Graph([x], {f"y{k}": result for k, result in enumerate(results)})
    canon.canonicalize(graph, [])  # So that each size is read from its first source.
    model, _ = exported(graph, opset)
    for feed in feeds:
        wanted = canon.evaluate(graph, {"x": feed})
        for results in run_both(model, {"x": feed}):
            for got, want in zip(results, wanted, strict=True):
                np.testing.assert_allclose(got, want, 1e-5, 1e-5, strict=True)
    return kinds(model)


@pytest.mark.parametrize(("expected", "function"), CASES, ids=[case[0] for case in CASES])
def test_a_spelling_becomes_its_instructions(expected, function):
    special = np.resize(np.float32([np.nan, 1, np.inf, -np.inf, -0.0, -2, 3]), IMAGE.shape)
    feeds = IMAGE, IMAGE[:0], special
    assert selected(function, ["batch", 3, 4, 6], *feeds) == expected.split()


def test_whole_copies_are_not_taken_for_upsampling():
    assert "Resize" not in selected(lambda x: repeat(x, 2, 2, outer=True), IMAGE.shape, IMAGE)


@pytest.mark.parametrize("ends", list(itertools.product([0, 2, -1, -3], [1, 3, -1, -2, None])))
def test_a_python_slice_of_a_dynamic_axis_computes_no_size(ends):
    def piece(x):
        size = ops.size(x, 0)
        start, stop = (
            size if n is None else ops.minimum(size, n) if n >= 0 else ops.maximum(size + n, 0)
            for n in ends
        )
        return ops.Slice(x, start, ops.maximum(start, stop), axis=0)

    feeds = [np.arange(size, dtype="f") for size in range(6)]
    instructions = selected(piece, ["n"], *feeds)
    # Bounds that cross on every long axis are left to be computed.
    assert instructions == ["Slice"] or not range(100)[slice(*ends)]


def test_a_bias_is_a_vector_and_an_operand_needs_no_leading_axes():
    def sums(x, y):
        return x + weights(1, 1, 1, 6), x * ops.expand_dims(y, [0, 1])

    model, _ = exported(graph_of(sums, IMAGE, IMAGE[0, 0])[0])
    assert kinds(model) == ["Add", "Mul"]
    assert [list(tensor.dims) for tensor in model.graph.initializer] == [[6]]


def test_one_operand_keeps_the_rank_of_the_result():
    def total(x):
        return ops.expand_dims(x, [0]) + weights(1, 1)

    assert selected(total, [3], np.ones(3, "f")) == ["Add"]


def test_two_dynamic_sizes_are_flattened_without_computing_them():
    def flat(x):
        a, b, c = ops.sizes(x)
        return ops.reshape(x, [a * b, c])

    assert selected(flat, ["a", "b", "c"], IMAGE[0], IMAGE[0, :, :, :0]) == ["Flatten"]


def test_later_instructions_are_used_where_the_opset_has_them():
    def layer(x):
        norm = x / ops.Sqrt(ops.ReduceMean(x * x, axes=[3]) + 1e-6) * weights(1, 1, 1, 6)
        return ops.CumProd(ops.Gelu(norm), axis=1)

    found = [selected(layer, ["n", 3, 4, 6], IMAGE, IMAGE[:0], opset=n) for n in (17, 26)]
    assert {"Sqrt", "Erf", "Loop"} < set(found[0])
    assert found[1] == ["RMSNormalization", "Gelu", "CumProd"]


def test_consecutive_sizes_are_one_shape():
    assert selected(lambda x: ops.vector(ops.sizes(x)[1:]), list("abcd"), IMAGE) == ["Shape"]


@pytest.mark.parametrize("lower", [False, True])
def test_same_padding_of_a_dynamic_image_is_left_to_the_convolution(lower):
    def network(x):
        totals = [ops.maximum(2 - (size - 1) % 2, 0) for size in ops.sizes(x)[2:]]
        halves = [total // 2 for total in totals], [total - total // 2 for total in totals]
        before, after = (ops.vector([0, 0, *half]) for half in halves[:: -1 if lower else 1])
        padded = ops.transpose(ops.Pad(x, before, after, np.float32(0)), [0, 1, 3, 2])
        y = ops.Conv(
            padded, weights(2, 3, 3, 3), strides=[2, 2], pads=[(0, 0)] * 2, dilations=[1, 1]
        )
        return y, ops.ReduceMean(y, axes=[2, 3])

    instructions = selected(network, ["n", 3, "h", "w"], IMAGE, IMAGE[:, :, :3, :1])
    assert (
        "Pad" in instructions
        if lower
        else instructions == ["Transpose", "Conv", "GlobalAveragePool"]
    )


def test_the_last_of_a_dynamic_axis_is_gathered_from_the_end():
    def last(x):
        return ops.Gather(x, ops.reshape(ops.size(x, 1) - 1, []), axis=1)

    assert selected(last, list("abcd"), IMAGE) == ["Gather"]


@pytest.mark.parametrize("kept", [True, False])
@pytest.mark.parametrize(
    "mask", [lambda i, j: j - i < 1, lambda i, j: i <= j + 2, lambda i, j: j < i + -1]
)
def test_a_triangular_mask_is_trilu(mask, kept):
    def triangle(x):
        i, j = (ops.Iota(ops.size(x, axis)) for axis in (2, 3))
        inside = ops.expand_dims(mask(ops.expand_dims(i, [1]), ops.expand_dims(j, [0])), [0, 1])
        return ops.Select(inside, x, 0) if kept else ops.Select(inside, 0, x)

    feeds = IMAGE, IMAGE.swapaxes(2, 3), IMAGE[:, :, :1], IMAGE[..., :0]
    assert selected(triangle, list("abcd"), *feeds) == ["Trilu"]


def test_a_mask_whose_rows_may_broadcast_is_no_triangle():
    def masked(x):
        i, j = (ops.Iota(ops.size(x, axis)) for axis in (0, 2))
        return ops.Select(ops.expand_dims(j, [0]) <= ops.expand_dims(i, [1]), x, 0)

    assert "Trilu" not in selected(masked, ["n", 4, "m"], IMAGE[0, :1])


@pytest.mark.parametrize("grid", ["asymmetric", "half_pixel", "align_corners"])
def test_a_resize_by_whole_factors_computes_no_size(grid):
    def enlarged(x):
        features = ops.Conv(x, weights(16, 3, 2, 2) / 16, **WINDOW)  # Of about unit size.
        return ops.Resize(features, ops.vector([ops.size(x, 2) * 2, ops.size(x, 3) * 3]), grid=grid)

    feeds = IMAGE, IMAGE[:, :, :1]
    assert selected(enlarged, ["n", 3, "h", "w"], *feeds) == ["Conv", "Resize"]
