"""Data on nodes, and outlining a set of nodes into a call."""

import pickle

import networkx as nx
import numpy as np
import onnx
import onnxruntime
import pytest
from commands import TRANSFORMER

import canon
from canon import CanonError, Graph, ops, placeholder

X = np.arange(12, dtype=np.float32).reshape(2, 3, 2) / 8


def chain():
    x = placeholder("x", "float32", ["batch", "length", 2])
    return Graph([x], {"y": ops.Sin(ops.Exp(ops.Cos(x)) * 2)})


def of_kind(graph, *kinds):
    return [node for node in graph if node.kind in kinds]


@pytest.mark.parametrize("copy", [Graph.copy, lambda graph: pickle.loads(pickle.dumps(graph))])
def test_data_on_nodes_survives_a_copy(copy):
    graph = chain()
    nx.set_node_attributes(graph, {node: node.kind.lower() for node in graph}, "device")
    twin = copy(graph)
    assert dict(twin.nodes(data="device")) == {node: node.kind.lower() for node in twin}
    twin.nodes[of_kind(twin, "Exp")[0]]["device"] = "npu"
    assert graph.nodes[of_kind(graph, "Exp")[0]]["device"] == "exp"


def test_the_op_of_a_node_cannot_be_set():
    graph = chain()
    with pytest.raises(CanonError, match=r"graph\.replace"):
        graph.nodes[of_kind(graph, "Exp")[0]]["op"] = ops.Neg()


def test_a_call_keeps_the_names_of_sizes_and_is_saved_in_each_form(tmp_path):
    graph = chain()
    call = canon.outline(graph, of_kind(graph, "Exp", "Mul"), "npu.Part")
    assert [node.kind for node in graph.ordered()] == [
        "Input",
        "Cos",
        "canon.Call",
        "Sin",
        "Output",
    ]
    assert str(call.op.body.outputs["out0"].facts) == "float32[batch, length, 2]"
    assert canon.canonicalize(graph).complete
    for name in ("m.canon", "m.onnx"):
        canon.save(graph, tmp_path / name)
        (y,) = canon.evaluate(canon.load(tmp_path / name), {"x": X})
        np.testing.assert_allclose(y, np.sin(np.exp(np.cos(X)) * 2), atol=1e-6)
    assert [(f.domain, f.name) for f in onnx.load(tmp_path / "m.onnx").functions] == [
        ("npu", "Part")
    ]
    canon.save(call.op.body, tmp_path / "part.onnx")
    (y,) = onnxruntime.InferenceSession(tmp_path / "part.onnx").run(None, {"in0": X})
    np.testing.assert_allclose(y, np.exp(X) * 2, rtol=1e-6)


def test_sizes_that_no_operand_shows_reach_the_body(tmp_path):
    x = placeholder("x", "float32", ["batch", "length", 2])
    batch, length, _ = ops.sizes(x)
    flat = ops.Exp(ops.reshape(x, [batch * length, 2]))
    graph = Graph([x], {"y": ops.reshape(flat, [length, batch, 2])})
    call = canon.outline(graph, [flat.node, graph.outputs["y"].node], "Part")
    assert str(call.results[0].facts) == "float32[length, batch, 2]"
    canon.verify(graph)
    canon.save(graph, tmp_path / "m.onnx")
    (y,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"x": X})
    np.testing.assert_allclose(y, np.exp(X).reshape(3, 2, 2), rtol=1e-6)


def test_a_set_that_would_make_a_cycle_is_refused():
    graph = chain()
    before = canon.fingerprint(graph)
    with pytest.raises(CanonError, match=r"leaves them for Exp and comes back at Mul"):
        canon.outline(graph, of_kind(graph, "Cos", "Mul"), "Part")
    assert canon.fingerprint(graph) == before


@pytest.mark.parametrize("length", [3, 17, 1000])
def test_a_model_that_is_cut_into_runs_of_nodes_gives_the_same(tmp_path, length):
    graph = canon.load(TRANSFORMER)
    canon.canonicalize(graph)
    data = np.load(TRANSFORMER.with_suffix(".npz"))
    feeds = {name: data[next(k for k in data if k.endswith(name))] for name in graph.inputs}
    (expected,) = canon.evaluate(graph, feeds)
    facts, nodes = [y.facts for y in graph.outputs.values()], graph.ordered()
    nodes = [node for node in nodes if node.operands and node.results]
    for k in range(0, len(nodes), length):
        if part := [node for node in nodes[k : k + length] if node in graph]:
            canon.outline(graph, part, f"Part{k}")
    canon.verify(graph)
    assert [y.facts for y in graph.outputs.values()] == facts
    np.testing.assert_array_equal(canon.evaluate(graph, feeds)[0], expected)
    canon.save(graph, tmp_path / "m.onnx")
    (y,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feeds)
    np.testing.assert_allclose(y, expected, atol=1e-5)


def test_a_node_without_a_type_is_traced_to_its_cause():
    x = placeholder("x", "float32")
    graph = Graph([x], {"y": ops.Sin(ops.Softmax(x, axis=0))})
    with pytest.raises(CanonError, match="Softmax waits for the rank of input 'x'"):
        canon.outline(graph, [graph.outputs["y"].node], "a.B")
