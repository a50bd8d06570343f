"""A graph in another dtype."""

import numpy as np
import onnxruntime
import pytest
from commands import LOOP, TRANSFORMER

import canon
from canon import Graph, ops, placeholder


def dtypes_of(graph, kind):
    return {node.results[0].dtype.name for node in canon.ir.all_nodes(graph) if node.kind == kind}


@pytest.mark.filterwarnings("ignore:values beyond")
def test_a_model_keeps_its_names_and_its_interface(tmp_path):
    canon.canonicalize(graph := canon.load(TRANSFORMER))
    kept = [node for node in graph if node.kind == "Softmax"]
    half = canon.change_dtype(graph, "float32", "float16", keep=kept)
    assert (dtypes_of(half, "MatMul"), dtypes_of(half, "Softmax")) == ({"float16"}, {"float32"})
    products = [[n.origins for n in g.ordered() if n.kind == "MatMul"] for g in (graph, half)]
    assert products[0] == products[1]
    assert half.outputs["hidden"].facts is graph.outputs["hidden"].facts
    canon.save(half, tmp_path / "m.onnx")
    feeds = {"ids": np.int32([range(8)]), "mask": np.int32([[1] * 6 + [0] * 2])}
    (y,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feeds)
    np.testing.assert_allclose(y, canon.evaluate(graph, feeds)[0], atol=2e-2)


def test_the_ends_and_a_loop_can_change_too():
    canon.canonicalize(graph := canon.text.loads(LOOP))
    wide = canon.change_dtype(graph, "float32", "float64", ends=True)
    assert str(wide.inputs["a"].facts) == "float64[n]" and not dtypes_of(wide, "Cast") & {"float32"}
    assert canon.evaluate(wide, {"a": [0.1]})[0].tolist() == [np.sin(np.sin(np.sin(0.1)))]


def test_a_huge_constant_stays_finite_with_a_warning():
    x = placeholder("x", "float32", [2])
    graph = Graph([x], {"y": ops.Max(x, np.float32([-1e9, -np.inf]))})
    with pytest.warns(UserWarning, match="beyond the range of float16"):
        half = canon.change_dtype(graph, "float32", "float16")
    assert canon.evaluate(half, {"x": [-np.inf] * 2})[0].tolist() == [-65504, -np.inf]


def test_an_op_that_refuses_the_dtype_stays_between_casts():
    x = placeholder("x", "float32", [2])
    graph = Graph([x], {"y": ops.Quantize(x * 2, np.float32(0.5), np.int8(0))})
    wide = canon.change_dtype(graph, "float32", "float64")
    assert dtypes_of(wide, "Mul") == {"float64"}
    assert canon.evaluate(wide, {"x": [1, 2]})[0].tolist() == [4, 8]


def test_an_absent_operand_stays_absent():
    x = placeholder("x", "float32", [1, 1, 2, 2])
    half = canon.change_dtype(Graph([x], {"y": ops.Attention(x, x, x)}), "float32", "float16")
    assert dtypes_of(half, "Attention") == {"float16"}
