"""ONNX's losses are lowered where their labels are constants, and written as one node again."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_node import assert_same
from onnx_running import exported, kinds, session

import canon

LIKELIHOOD, CROSS_ENTROPY = "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"
FORMS = [(LIKELIHOOD, ["y"]), (CROSS_ENTROPY, ["y"]), (CROSS_ENTROPY, ["y", "logs"])]
WEIGHTS = [None, [0.5, 2, 0, 3], [0.25] * 4, [-1] * 4]
REDUCTIONS = [*itertools.product(["none", "sum"], ["float32", "float16"]), ("mean", "float32")]
LABELS = [[3, 0, 1], [[0, 1], [3, 1], [2, 0]], [0, 0], [[[1, 3]]], [3]]


def scores(labels, dtype="float32"):
    batch, *image = np.shape(labels)
    return np.random.default_rng(0).normal(size=(batch, 4, *image)).astype(dtype)


def round_trip(folder, nodes, outputs, feeds, constants):
    """Whether all was lowered, and the instructions written. They must give the same results."""
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    weights = [numpy_helper.from_array(np.asarray(x), name) for name, x in constants.items()]
    ends = [helper.make_empty_tensor_value_info(name) for name in outputs]
    body = helper.make_graph(nodes, "loss", inputs, ends, weights)
    source = helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    source = onnx.shape_inference.infer_shapes(source)
    onnx.save(source, folder / "loss.onnx")
    graph = canon.load(folder / "loss.onnx")
    report = canon.canonicalize(graph)
    model, _ = exported(graph)
    expected = session(source, False).run(None, feeds)
    for got, want in zip(session(model, False).run(None, feeds), expected, strict=True):
        assert_same(got, want, nodes)
    return report.complete, kinds(model)


@pytest.mark.parametrize(("kind", "outputs"), FORMS)
@pytest.mark.parametrize(("reduction", "dtype"), REDUCTIONS)
def test_a_loss_is_lowered_and_written_as_one_node(kind, outputs, reduction, dtype, tmp_path):
    faults = []
    for labels, weights, ignored in itertools.product(LABELS, WEIGHTS, [None, 1]):
        constants = {"labels": labels} | ({"w": np.array(weights, dtype)} if weights else {})
        node = helper.make_node(
            kind, ["x", *constants], outputs, reduction=reduction, ignore_index=ignored
        )
        result = round_trip(tmp_path, [node], outputs, {"x": scores(labels, dtype)}, constants)
        if result not in ((True, [kind]), (True, ["GatherND"])):  # Weights of -1 only pick.
            faults.append((labels, weights, ignored, result))
    assert not faults, "\n".join(map(str, faults))


def test_an_ignored_infinity_does_not_reach_the_loss(tmp_path):
    x = scores([0, 0, 0])
    x[1] = -np.inf
    node = helper.make_node(LIKELIHOOD, ["x", "labels"], ["y"], ignore_index=-1)
    constants = {"labels": np.int32([2, -1, 3])}
    assert round_trip(tmp_path, [node], ["y"], {"x": x}, constants) == (True, [LIKELIHOOD])


def test_a_factor_for_each_place_is_not_taken_for_a_weight(tmp_path):
    nodes = [
        helper.make_node(LIKELIHOOD, ["x", "labels"], ["each"], reduction="none"),
        helper.make_node("Mul", ["each", "mask"], ["y"]),
    ]
    constants = {"labels": [1, 1, 2], "mask": np.float32([2, 3, 4])}
    _, written = round_trip(tmp_path, nodes, ["y"], {"x": scores([0, 0, 0])}, constants)
    assert len(written) == 2


def test_a_loss_with_fed_labels_is_carried(tmp_path):
    node = helper.make_node(CROSS_ENTROPY, ["x", "labels"], ["y"])
    feeds = {"x": scores([0, 0]), "labels": np.int64([3, 1])}
    assert round_trip(tmp_path, [node], ["y"], feeds, {}) == (False, [CROSS_ENTROPY])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_a_float16_log_softmax_is_written_without_casts(axis, tmp_path):
    node = helper.make_node("LogSoftmax", ["x"], ["y"], axis=axis)
    feeds = {"x": scores(LABELS[1], "float16")}
    assert round_trip(tmp_path, [node], ["y"], feeds, {}) == (True, ["LogSoftmax"])
