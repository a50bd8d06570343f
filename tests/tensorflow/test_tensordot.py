"""tf.tensordot on an unranked input, which finds its free axes with ListDiff."""

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf

import canon

RNG = np.random.default_rng(0)
W = RNG.normal(size=(3, 4)).astype(np.float32)


def convert(folder, axes, shapes, **flags):
    """The ops of the canonical graph, which must agree with TensorFlow on inputs of `shapes`."""
    function = tf.function(lambda x: tf.tensordot(x, W, axes))
    graph_def = function.get_concrete_function(tf.TensorSpec(None)).graph.as_graph_def()
    assert "ListDiff" in {node.op for node in graph_def.node}
    (folder / "model.pb").write_bytes(graph_def.SerializeToString())
    graph = canon.load(folder / "model.pb", **flags)
    report = canon.canonicalize(graph)
    assert report.complete, str(report)
    canon.save(graph, folder / "model.onnx")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    for shape in shapes:
        x = RNG.normal(size=shape).astype(np.float32)
        (actual,) = session.run(None, {"x": x})
        np.testing.assert_allclose(actual, function(x).numpy(), 1e-4, 1e-5, strict=True)
    return {node.kind for node in graph} - {"Input", "Output", "Const"}


@pytest.mark.parametrize(
    ("axes", "shapes"),
    [
        (1, [(3,), (2, 3), (2, 5, 3), (0, 2, 3)]),
        ([[1], [0]], [(2, 3), (2, 3, 5, 6), (2, 3, 0)]),
        ([[-1, 0], [0, 1]], [(4, 3), (4, 2, 5, 3)]),
    ],
)
def test_one_converted_model_serves_every_rank(tmp_path, axes, shapes):
    convert(tmp_path, axes, shapes)


@pytest.mark.parametrize("shape", [(2, 3, 5), ("batch", 3, 5), ("batch", 3, "time")])
def test_with_a_rank_only_the_product_and_its_moves_are_left(tmp_path, shape):
    kinds = convert(tmp_path, [[1], [0]], [(2, 3, 5)], inputs={"x": shape})
    assert kinds == {"MatMul", "Transpose"}
