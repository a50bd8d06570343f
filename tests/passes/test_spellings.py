"""Equivalent spellings meet in one form, which computes what they do; near misses stay apart."""

import math

import numpy as np
import pytest

import canon
from canon import const, ops
from canon.dialects import tensorflow as tf

RANDOM = np.random.default_rng(0)
W, BIAS, GAIN, KERNEL, TAPS, SIX = (
    RANDOM.normal(size=shape).astype(np.float32)
    for shape in [(4, 5), 4, 4, (3, 3, 4, 6), (1, 3, 4, 6), 6]
)
X, IMAGE = ["n", 3, 4], ["n", 8, 8, 4]


def f(value):
    return const(value, np.float32)


def i(*values):
    return const(values[0] if len(values) == 1 else values, np.int32)


def mean(x, axis=-1):
    return tf.Mean(x, i(axis), keep_dims=True)


def conv(x, padding="SAME", kernel=KERNEL, **attributes):
    return tf.Conv2D(x, f(kernel), strides=[1] * 4, padding=padding, **attributes)


def pool(kind, x, stride):
    return kind(x, ksize=[1, 8, 8, 1], strides=[1, stride, stride, 1], padding="VALID")


def cut(x, axis, start, stop):
    return tf.Slice(x, i(*np.eye(3)[axis] * start), i(*np.eye(3)[axis] * (stop - start + 1) - 1))


def atrous(x, extra):
    batched = tf.SpaceToBatchND(x, i(3, 3), i([[3, 3 + extra]] * 2))
    return tf.BatchToSpaceND(conv(batched, "VALID"), i(3, 3), i([[0, extra]] * 2))


def row_conv(x, padding):
    return tf.Squeeze(conv(tf.ExpandDims(x, i(-3)), padding, TAPS), squeeze_dims=[-3])


def softmax(x, outer=-1, inner=2):
    def e():
        return tf.Exp(tf.Sub(x, tf.Max(x, i(inner), keep_dims=True)))

    return tf.RealDiv(e(), tf.Sum(e(), i(outer), keep_dims=True))


def layer_norm(x, epsilon=1e-5):
    variance = mean(tf.Square(tf.Sub(x, mean(x, 2))))
    return f(BIAS) + f(GAIN) * (tf.Sub(x, mean(x)) / tf.Sqrt(f(epsilon) + variance))


def batch_normalization(x, variance):
    scale = tf.Rsqrt(variance + f(1e-5)) * f(GAIN)
    return x * scale + (f(BIAS) - mean(x) * scale)


def corrected_variance(x):
    d = x - mean(x)
    return tf.Maximum(mean(tf.Square(d)) - tf.Square(mean(d)), f(0))


def gelu(x, root=2**0.5):
    return f(0.5) * x * (f(1) + tf.Erf(x / f(root)))


def relu6_of_three_more(x):
    return tf.Relu6(x + f(3))


def rows(x, start=None, stop=None):
    """Python's x[start:stop]."""
    ends = i([start or 0]), i([stop or 0]), i([1])
    return tf.StridedSlice(x, *ends, begin_mask=int(start is None), end_mask=int(stop is None))


def batch_norm(x):
    parameters = [f(SIX + 2), f(SIX), f(SIX / 3), f(SIX * SIX + 1)]
    return tf.FusedBatchNormV3(x, *parameters, is_training=False, epsilon=2**-10)[0]


def expanded_batch_norm(x):
    scale = tf.Rsqrt(f(SIX * SIX + 1) + f(2**-10)) * f(SIX + 2)
    return x * scale + (f(SIX) - f(SIX / 3) * scale)


def reverse(x, *axes):
    return tf.ReverseV2(x, i(list(axes)))


def swapped(x):
    return tf.Transpose(x, i(0, 2, 1))


# For each family: the inputs' shapes, the ops that are left other than for sizes, the spellings.
FAMILIES = {
    "square": ([X], "Mul", [
        tf.Square, lambda x: tf.Pow(x, f(2)), lambda x: tf.Square(tf.Neg(x)),
        lambda x: tf.SquaredDifference(x, f(0)),
    ]),
    "cube": ([X], "Mul Mul", [lambda x: tf.Pow(x, f(3)), lambda x: tf.Square(x) * x]),
    "squared difference": ([X, X], "Sub Mul", [
        tf.SquaredDifference, lambda x, y: tf.SquaredDifference(y, x),
        lambda x, y: tf.Square(x + tf.Neg(y)),
    ]),
    "mirrored comparison": ([X, X], "Less", [
        tf.Less, lambda x, y: tf.Greater(y, x), lambda x, y: tf.LogicalNot(~tf.Less(x, y)),
    ]),
    "negated comparison": ([X], "Cast Less", [
        lambda x: tf.LessEqual(ops.cast(x, np.int32), i(0)),
        lambda x: tf.LogicalNot(tf.Greater(ops.cast(x, np.int32), i(0))),
        lambda x: tf.Less(ops.cast(x, np.int32), i(1)),
    ]),
    "relu": ([X], "Max", [
        tf.Relu, lambda x: tf.Maximum(tf.ZerosLike(x), x), lambda x: tf.Relu(tf.Relu(x)),
        lambda x: tf.SelectV2(x < 0, f(0), x), lambda x: tf.ClipByValue(x, f(0), f(math.inf)),
    ]),
    "relu6": ([X], "Max Min", [tf.Relu6, lambda x: tf.ClipByValue(x, f(0), f(6))]),
    "leaky relu": ([X], "Mul Max", [
        lambda x: tf.LeakyRelu(x, alpha=0.25), lambda x: tf.Maximum(x / 4, x),
        lambda x: tf.Relu(x) - f(0.25) * tf.Relu(-x),
    ]),
    "swish": ([X], "Sigmoid Mul", [lambda x: tf.Sigmoid(x) * x, lambda x: x / (f(1) + tf.Exp(-x))]),
    "bias": ([X], "Add", [
        lambda x: tf.BiasAdd(x, f(BIAS)), lambda x: x - f(-BIAS[None, None]),
        lambda x: tf.BroadcastTo(f(BIAS), tf.Shape(x)) + x, lambda x: x + np.tile(BIAS, [3, 1]),
    ]),
    "dense": ([X], "MatMul", [
        lambda x: tf.BatchMatMulV2(x, f(W[None])),
        lambda x: tf.BatchMatMulV2(x, f(W.T), adj_y=True),
        lambda x: tf.Einsum(f(W.T), x, equation="dc,abc->abd"),
        lambda x: tf.Reshape(tf.MatMul(tf.Reshape(x, i(-1, 4)), f(W)), i(-1, 3, 5)),
    ]),
    "adjoint": ([[2, 3, 4], [2, 5, 4]], "Transpose MatMul", [
        lambda x, y: tf.BatchMatMulV2(x, y, adj_y=True), lambda x, y: x @ swapped(y),
        lambda x, y: tf.Einsum(y, x, equation="bkd,bqd->bqk"), lambda x, y: swapped(y @ swapped(x)),
    ]),
    "outer product": ([[3, 1], [1, 4]], "Mul", [tf.MatMul, tf.Mul]),
    "trimmed concat": ([X, X], "Slice Slice Concat", [
        lambda x, y: cut(tf.ConcatV2(x, y, i(2)), 2, 2, 5),
        lambda x, y: tf.ConcatV2(cut(x, 2, 2, 4), cut(y, 2, 0, 1), i(2)),
    ]),
    "scaled product": ([[2, 3, 4], [2, 4, 5]], "Mul MatMul", [
        lambda x, y: x @ y / 8, lambda x, y: (x * 0.125) @ y, lambda x, y: x @ (y / 8),
    ]),
    "new axis": ([X], "Reshape", [
        lambda x: tf.ExpandDims(x, i(-3)), lambda x: tf.Pack(x, axis=1),
        lambda x: tf.Transpose(tf.ExpandDims(x, i(0)), i(1, 0, 2, 3)),
    ]),
    "keepdims": ([X], "ReduceSum Reshape", [
        lambda x: tf.Sum(x, i(1)), lambda x: tf.Sum(swapped(x), i(2)),
        lambda x: tf.Squeeze(tf.Sum(x, i(-2), keep_dims=True), squeeze_dims=[1]),
    ]),
    "mean": ([X], "ReduceMean", [
        lambda x: mean(x, 1), lambda x: tf.ExpandDims(tf.Sum(x, i(1)) / f(3), i(1)),
    ]),
    "nested concat": ([X, X, X], "Concat", [
        lambda x, y, z: tf.ConcatV2(x, y, z, i(2)),
        lambda x, y, z: tf.ConcatV2(x, cut(x, 2, 0, 0), tf.ConcatV2(y, z, i(-1)), i(2)),
    ]),
    "undone": ([X], "", [
        lambda x: x, lambda x: tf.ConcatV2(*tf.Split(i(2), x, num_split=2), i(2)),
        lambda x: tf.Pack(*tf.Unpack(x, num=3, axis=1), axis=1),
        lambda x: tf.Unpack(tf.Pack(x * 2, x, axis=-1), num=2, axis=-1)[1],
        lambda x: tf.ReverseV2(tf.ReverseV2(x, i([1, 2])), i([2, 1])),
        lambda x: cut(tf.Pad(x, i([[0, 0], [1, 2], [0, 0]])), 1, 1, 4),
        lambda x: ops.cast(ops.cast(x, np.float64), np.float32),
        lambda x: tf.Reshape(tf.Reshape(x, i([-1])), tf.Shape(x)),
        lambda x: swapped(swapped(x)), lambda x: x * tf.OnesLike(x),
    ]),
    "nested slice": ([X], "Slice Slice", [
        lambda x: tf.Slice(x, i(0, 1, 2), i(-1, 2, -1)),
        lambda x: cut(cut(cut(x, 2, 1, 4), 1, 1, 3), 2, 1, 3),
        lambda x: cut(tf.GatherV2(x, i(2, 3), i(2)), 1, 1, 3),
    ]),
    "fill": ([X], "Broadcast", [
        tf.OnesLike, lambda x: tf.Fill(tf.Shape(x), f(1)), lambda x: tf.ZerosLike(x) + f(1),
    ]),
    "large fill": ([], "Broadcast", [
        lambda: f(np.ones((40, 50))), lambda: tf.Fill(i(40, 50), f(1)),
        lambda: tf.Tile(f([[1]]), i(40, 50)),
    ]),
    "whole-image mean": ([IMAGE], "ReduceMean", [
        lambda x: pool(tf.AvgPool, x, 1), lambda x: pool(tf.AvgPool, x, 8),
        lambda x: mean(mean(x, 2), 1),
    ]),
    "whole-image max": ([IMAGE], "ReduceMax", [
        lambda x: pool(tf.MaxPool, x, 1), lambda x: tf.Max(x, i(1, 2), keep_dims=True),
    ]),
    "padding": ([IMAGE], "Transpose Conv Transpose", [
        conv, lambda x: conv(tf.Pad(x, i([[0, 0], [1, 1], [1, 1], [0, 0]])), "VALID"),
    ]),
    "padding of a row": ([X], "Transpose Conv Transpose", [
        lambda x: row_conv(x, "SAME"),
        lambda x: row_conv(tf.Pad(x, i([[0, 0], [1, 1], [0, 0]])), "VALID"),
    ]),
    "dilation": ([IMAGE], "Transpose Conv Transpose", [
        lambda x: conv(x, dilations=[1, 3, 3, 1]), lambda x: atrous(x, 1), lambda x: atrous(x, 4),
    ]),
    "scaled convolution": ([IMAGE], "Transpose Conv Transpose", [
        lambda x: conv(x) * f(SIX), lambda x: conv(x, kernel=KERNEL * SIX),
        lambda x: conv(x * 2, kernel=KERNEL * SIX / 2),
    ]),
    "softmax": ([X], "Softmax", [
        tf.Softmax, softmax, lambda x: softmax(x, 2, -1),
        lambda x: swapped(softmax(swapped(x), 1, 1)),
    ]),
    "layer norm": ([X], "LayerNorm", [
        layer_norm, lambda x: batch_normalization(x, mean(tf.SquaredDifference(mean(x), x))),
        lambda x: batch_normalization(x, corrected_variance(x)),
        lambda x: tf.Reshape(
            batch_normalization(y := tf.Reshape(x, i(-1, 4)), corrected_variance(y)), tf.Shape(x)
        ),
    ]),
    "gelu": ([X], "Gelu", [
        gelu, lambda x: f(0.5) * x * tf.Erfc(-x * f(0.5**0.5)),
        lambda x: (tf.Erf(x * f(0.5**0.5)) + f(1)) * x / f(2),
        lambda x: x / 2 + x / 2 * tf.Erf(x / 2**0.5),
    ]),
    "gelu with tanh": ([X], "Gelu", [
        lambda x: x * (f(0.5) * (tf.Tanh(f(0.7978845608) * (x + x**3 * 0.044715)) + f(1))),
        lambda x: x * 0.5 * (f(1) + tf.Tanh(x * 0.7978845608 * (1 + 0.044715 * x * x))),
    ]),
    "gelu with the other erfc": ([X], "Gelu", [
        gelu, lambda x: x * (f(1) - tf.Erfc(x * f(0.5**0.5)) * f(0.5)),
    ]),
    "softmax of a transpose": ([X], "Softmax Transpose", [
        lambda x: tf.Softmax(tf.Transpose(x, i(2, 1, 0))),
        lambda x: softmax(tf.Transpose(x, i(2, 1, 0))),
    ]),
    "layer norm of a transpose": ([X], "LayerNorm Transpose", [
        lambda x: layer_norm(tf.Transpose(x, i(1, 0, 2))),
        lambda x: tf.Transpose(layer_norm(x), i(1, 0, 2)),
        lambda x: batch_normalization(y := tf.Transpose(x, i(1, 0, 2)), corrected_variance(y)),
    ]),
    "scaled softmax": ([X], "Softmax Mul", [
        lambda x: tf.Softmax(x) * f(3),
        lambda x: (e := tf.Exp(x - tf.Max(x, i(2), keep_dims=True))) * f(3)
        / tf.Sum(e, i(2), keep_dims=True),
    ]),
    "hard swish": ([X], "Add Max Min Mul Mul", [
        lambda x: x * (relu6_of_three_more(x) / f(6)), lambda x: x * relu6_of_three_more(x) / f(6),
        lambda x: x / 6 * relu6_of_three_more(x), lambda x: relu6_of_three_more(x) * x * f(1 / 6),
        lambda x: x * tf.ClipByValue(x / 6 + 0.5, f(0), f(1)),
    ]),
    "batch norm": ([IMAGE], "Transpose Conv Add Transpose", [
        lambda x: batch_norm(conv(x)), lambda x: expanded_batch_norm(conv(x)),
    ]),
    "batch norm after a bias": ([IMAGE], "Transpose Conv Add Transpose", [
        lambda x: batch_norm(conv(x) + f(SIX[::-1])),
        lambda x: expanded_batch_norm(conv(x) + f(SIX[::-1])),
    ]),
    "undone along a dynamic axis": ([X], "", [
        lambda x: x, lambda x: tf.ConcatV2(*tf.Split(i(0), x, num_split=2), i(-3)),
        lambda x: tf.ConcatV2(*tf.SplitV(x, i(1, 1), i(0), num_split=2), i(0)),
        lambda x: tf.Pack(*tf.Unpack(x, num=2, axis=0), axis=0),
    ]),
    "unstacked with other sizes": ([["m", 3, 4], X], "", [
        lambda x, y: y, lambda x, y: tf.Unpack(tf.Pack(x, y, axis=0), num=2, axis=0)[1],
        lambda x, y: tf.Unpack(tf.Pack(x, y, axis=2), num=2, axis=2)[1],
    ]),
    "restacked": ([X], "Transpose", [
        swapped, lambda x: tf.Pack(*tf.Unpack(x, num=4, axis=2), axis=1),
    ]),
    "transposed stack": ([X, X], "Concat Reshape", [
        lambda x, y: tf.Pack(x, y, axis=1),
        lambda x, y: tf.Transpose(tf.Pack(x, y, axis=0), i(1, 0, 2, 3)),
        lambda x, y: tf.Transpose(tf.Pack(x, y, axis=-1), i(0, 3, 1, 2)),
    ]),
    "slice across a concat": ([X, X], "Slice Slice Concat", [
        lambda x, y: cut(tf.ConcatV2(x, y, i(2)), 1, 1, 3),
        lambda x, y: tf.ConcatV2(cut(x, 1, 1, 3), cut(y, 1, 1, 3), i(2)),
    ]),
    "reversed concat": ([X, X], "Concat Reverse", [
        lambda x, y: reverse(tf.ConcatV2(x, y, i(1)), 1, 2),
        lambda x, y: tf.ConcatV2(reverse(y, 1, 2), reverse(x, 1, 2), i(1)),
    ]),
    "reversed stack": ([["n", 1], ["n", 1]], "Concat", [
        lambda x, y: tf.ConcatV2(x, y, i(1)), lambda x, y: reverse(tf.ConcatV2(y, x, i(1)), 1),
    ]),
    "joined fills": ([X], "Broadcast", [
        tf.OnesLike,
        lambda x: tf.ConcatV2(tf.OnesLike(cut(x, 1, 0, 1)), tf.OnesLike(cut(x, 1, 1, 3)), i(1)),
        lambda x: tf.Pow(x, f(0)),
    ]),
    "broadcast of a squeeze": ([[1, 4]], "Broadcast", [
        lambda x: tf.BroadcastTo(x, i(3, 4)),
        lambda x: tf.BroadcastTo(tf.Squeeze(x, squeeze_dims=[0]), i(3, 4)),
    ]),
    "softmax of a broadcast": ([["n", 1, 4]], "Softmax Broadcast", [
        lambda x: tf.Softmax(tf.Tile(x, i(1, 3, 1))), lambda x: softmax(tf.Tile(x, i(1, 3, 1))),
    ]),
    "gelu of an uneven reshape": ([X], "Gelu Reshape", [
        lambda x: gelu(tf.Reshape(x, i(-1, 8))), lambda x: tf.Reshape(gelu(x), i(-1, 8)),
    ]),
    "repeated broadcast of a transpose": ([[2, 3, 4]], "Broadcast Transpose", [
        lambda x: tf.BroadcastTo(swapped(x), i(3, 2, 2, 4, 3)),
        lambda x: tf.BroadcastTo(tf.BroadcastTo(swapped(x), i(2, 2, 4, 3)), i(3, 2, 2, 4, 3)),
    ]),
    "integer abs": ([X], "Cast Abs", [
        lambda x: tf.Abs(ops.cast(x, np.int32)),
        lambda x: ops.Select((n := ops.cast(x, np.int32)) < 1, -n, n),
    ]),
    "sum of two squeezed scalars": ([[1], [1]], "Add Reshape", [
        lambda x, y: tf.Squeeze(x + y), lambda x, y: tf.Squeeze(x) + tf.Squeeze(y),
        lambda x, y: tf.Squeeze(y) + tf.Squeeze(x),
    ]),
    "mirrored extreme": ([X], "Min", [lambda x: tf.Minimum(x, f(0)), lambda x: -tf.Relu(-x)]),
    "comparison of negations": ([X, X], "Less", [tf.Less, lambda x, y: tf.Less(-y, -x)]),
}  # fmt: skip


def build(function, shapes):
    inputs = [canon.placeholder(f"x{k}", np.float32, shape) for k, shape in enumerate(shapes)]
    return canon.Graph(inputs, {"out": function(*inputs)})


def canonical(function, shapes):
    """The canonical graph of `function`, which is checked against the graph as it was written."""
    graph, random = build(function, shapes), np.random.default_rng(1)
    feeds = {
        f"x{k}": random.normal(size=[2 if n in ("m", "n") else n for n in shape]).astype(np.float32)
        for k, shape in enumerate(shapes)
    }
    (expected,) = canon.evaluate(graph, feeds)
    assert canon.canonicalize(graph).complete
    canon.verify(graph, canonical=True)
    np.testing.assert_allclose(canon.evaluate(graph, feeds)[0], expected, 1e-4, 1e-4, strict=True)
    return graph


def kinds(graph):
    return " ".join(
        node.kind
        for node in graph.ordered()
        if node.results and node.operands and node.results[0].dtype != np.int64
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_equivalent_spellings_meet(family):
    shapes, expected, spellings = FAMILIES[family]
    graphs = [canonical(spelling, shapes) for spelling in spellings]
    assert [kinds(graph) for graph in graphs] == [expected] * len(graphs)
    assert len({canon.fingerprint(graph) for graph in graphs}) == 1
    assert canon.canonicalize(graphs[-1]).rewrites == 0


NESTED_SLICES = [
    ((1, None), (1, None), (2, None)),
    ((1, None), (None, -1), (1, -1)),
    ((None, -1), (None, -2), (None, -3)),
    ((1, 5), (None, 3), (1, 4)),
    ((-3, None), (-2, None), (-2, None)),
    ((-3, None), (1, None), None),  # Not x[-2:], for two rows.
    ((1, None), (-2, None), None),
]


@pytest.mark.parametrize(("first", "second", "single"), NESTED_SLICES)
def test_nested_slices_of_a_dynamic_axis_merge_and_hold_for_every_size(first, second, single):
    graph = canonical(lambda x: rows(rows(x, *first), *second), [["n"]])
    for size in range(8):
        x = np.arange(size, dtype=np.float32)
        (actual,) = canon.evaluate(graph, {"x0": x})
        assert actual.tolist() == x[slice(*first)][slice(*second)].tolist()
    if single:
        direct = canonical(lambda x: rows(x, *single), [["n"]])
        assert canon.fingerprint(graph) == canon.fingerprint(direct)


@pytest.mark.parametrize("extreme", [ops.Max, ops.Min])
def test_the_zero_that_an_extreme_folds_to_does_not_depend_on_the_order(extreme):
    a, b = (canonical(lambda z=z: extreme(f(z), f(-z)), []) for z in (0.0, -0.0))
    assert canon.fingerprint(a) == canon.fingerprint(b)


NEAR_MISSES = {
    "a split joined along another axis": (
        lambda x: x,
        lambda x: tf.ConcatV2(*tf.Split(i(2), x, num_split=2), i(1)),
    ),
    "one weight": (lambda x: x @ W, lambda x: x @ np.where(W.max() == W, np.nextafter(W, 9), W)),
    "one axis": (softmax, lambda x: softmax(x, 1, 1)),
    "a small addend": (lambda x: x, lambda x: x + 1e-9),
    "a small addend after a bias": (lambda x: x + BIAS, lambda x: x + BIAS + 1e-9),
    "a small epsilon": (lambda x: layer_norm(x, 0), lambda x: layer_norm(x, 1e-9)),
    "a rounded root": (gelu, lambda x: gelu(x, 1.41421)),
    "two axes in a softmax": (softmax, lambda x: softmax(x, 1, 2)),
    "NaN in a comparison": (lambda x: x >= 0, lambda x: ~(x < 0)),
    "NaN in a selection": (tf.Relu, lambda x: tf.SelectV2(x > 0, x, f(0))),
    "NaN in a product": (tf.ZerosLike, lambda x: x * 0),
    "an overflow": (softmax, lambda x: tf.Exp(x) / tf.Sum(tf.Exp(x), i(2), keep_dims=True)),
    "a lossy cast": (lambda x: x, lambda x: ops.cast(ops.cast(x, np.float16), np.float32)),
    "rounding by addition": (lambda x: x, lambda x: x + 12582912.0 - 12582912.0),
    "a scale before a floor": (lambda x: tf.Floor(x / 49 * 7), lambda x: tf.Floor(x * (7 / 49))),
}


@pytest.mark.parametrize("difference", NEAR_MISSES)
def test_near_misses_stay_apart(difference):
    a, b = (canonical(function, [X]) for function in NEAR_MISSES[difference])
    assert canon.fingerprint(a) != canon.fingerprint(b)


def network(x):
    """A channels-last network with a gate, an upsampling and a skip from its input."""
    y = tf.Relu(batch_norm(tf.BiasAdd(conv(x), f(SIX))))
    y = y * tf.Sigmoid(tf.Reshape(tf.Mean(y, i(1, 2)), i(-1, 1, 1, 6)))
    y = tf.MaxPool(y, ksize=[1, 2, 2, 1], strides=[1, 2, 2, 1], padding="VALID")
    y = tf.Reshape(tf.Tile(tf.ExpandDims(y, i(2)), i(1, 1, 2, 1, 1)), i(-1, 8, 4, 6))
    y = tf.Reshape(tf.Tile(tf.ExpandDims(y, i(3)), i(1, 1, 1, 2, 1)), i(-1, 8, 8, 6))
    return conv(tf.ConcatV2(y, x, i(3)), kernel=np.tile(KERNEL, [1, 1, 3, 1])[:, :, :10])


def test_a_network_keeps_transposes_only_at_its_edges():
    assert kinds(canonical(network, [IMAGE])) == (
        "Transpose Conv Add Max ReduceMean Sigmoid Mul MaxPool Reshape Broadcast Reshape "
        "Concat Conv Transpose"
    )


def test_channels_first_removes_the_transposes_at_the_edges():
    source = build(network, [IMAGE])
    graph = canon.channels_first(source, "x0", "out")
    canon.canonicalize(graph)
    image = RANDOM.normal(size=(2, 8, 8, 4)).astype(np.float32)
    (expected,) = canon.evaluate(source, {"x0": image})
    (actual,) = canon.evaluate(graph, {"x0": image.transpose(0, 3, 1, 2)})
    assert "Transpose" not in kinds(graph)
    np.testing.assert_allclose(actual.transpose(0, 2, 3, 1), expected, 1e-4, 1e-4)


def test_exact_leaves_out_fusions_and_folds():
    graph = build(lambda x: gelu(x @ W * 3), [X])
    canon.canonicalize(graph, canon.standard_pipeline().exact())
    assert sorted(kinds(graph).split()) == ["Add", "Div", "Erf", "MatMul", "Mul", "Mul", "Mul"]
