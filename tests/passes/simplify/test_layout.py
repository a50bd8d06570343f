"""What happens round a convolution: its layout spreads only where that pays, and crops fold."""

import numpy as np
import pytest
from onnx_running import exported, run

import canon
from canon import ops

RANDOM = np.random.default_rng(0)
ONES = np.ones(4, "f")


def weights(*shape):
    return RANDOM.normal(size=shape).astype("f")


def convolved(x, pads=1):
    return ops.Conv(x, weights(4, 4, 3), strides=[1], dilations=[1], pads=[(pads, pads)])


def channels_last(x):
    return ops.Transpose(x, perm=[0, 2, 1])


def count(graph, kind):
    return sum(isinstance(node.op, kind) for node in graph)


def canonical(inputs, y):
    graph = canon.Graph(inputs, {"y": y})
    source = graph.copy()
    assert canon.canonicalize(graph).complete
    return source, graph


def normed(y):
    return ops.LayerNorm(y, ONES, ONES, axis=2, epsilon=1e-5)


@pytest.mark.parametrize("ending", [lambda y: y, lambda y: convolved(channels_last(y))])
@pytest.mark.parametrize("depth", [1, 4, 16])
@pytest.mark.parametrize(
    "sublayer",
    [
        lambda y, z: y + ops.Tanh(normed(y) @ weights(4, 4)),
        lambda y, z: y * ops.Sigmoid(y @ weights(4, 4)),
        lambda y, z: y + z @ weights(4, 4),
    ],
    ids=["residual", "gated", "conditioned"],
)
def test_sublayers_after_a_convolution_add_no_transposes(sublayer, depth, ending):
    x, z = canon.placeholder("x", "float32", [2, 4, 5]), canon.placeholder("z", "f4", [2, 5, 4])
    y = channels_last(convolved(x))
    for _ in range(depth):
        y = sublayer(y, z)
    source, graph = canonical([x, z], ending(y))
    assert count(graph, ops.Transpose) <= count(source, ops.Transpose)
    feeds = {"x": weights(2, 4, 5), "z": weights(2, 5, 4)}
    np.testing.assert_allclose(*(canon.evaluate(g, feeds)[0] for g in (graph, source)), 1e-3, 1e-3)


def test_a_residual_network_keeps_the_layout_of_its_convolutions():
    x = y = canon.placeholder("x", "float32", [2, 5, 4])
    for _ in range(4):
        y = ops.Max(y + channels_last(convolved(channels_last(y))), 0)
    assert count(canonical([x], y)[1], ops.Transpose) == 2


@pytest.mark.parametrize(("start", "end"), [(0, 1), (1, 0), (1, 1)])
@pytest.mark.parametrize("fixed", [False, True])
def test_a_crop_of_a_convolution_may_be_empty(start, end, fixed):
    size = start + end
    x = canon.placeholder("x", "float32", ["n", 4, size if fixed else "length"])
    y = convolved(x)
    _, graph = canonical([x], ops.slice_axis(y, 2, start, ops.size(y, 2) - end))
    assert run(exported(graph)[0], {"x": weights(2, 4, size)})[0].shape == (2, 4, 0)


def test_a_crop_that_leaves_as_much_as_the_image_becomes_less_padding():
    x = canon.placeholder("x", "float32", ["n", 4, "length"])
    y = convolved(x, pads=2)
    _, graph = canonical([x], ops.slice_axis(y, 2, 0, ops.size(y, 2) - 2))
    assert graph.outputs["y"].op.pads == ((2, 0),)
