"""What is written, under which names, and what is refused."""

import subprocess
import sys
import tracemalloc

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx_running import exported, graph_of, kinds, run

import canon
from canon import CanonError, Node, ops
from canon.formats.onnx.write import stream
from canon.formats.onnx.write.protos import IR_VERSIONS
from canon.ir import Opaque

ONES = np.ones((2, 3), "f")


def frozen(array):
    array.flags.writeable = False
    return array


def dims(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


def test_every_kind_of_output_keeps_its_name():
    x, unused = (canon.placeholder(name, "float32", [2, 3]) for name in ("x", "unused é"))
    y = -x
    outputs = {"x": x, "copy": x, "y": y, "again": y, "const": canon.const(ONES), "Neg:0": y * y}
    model, warned = exported(canon.Graph([x, unused], outputs))
    assert [info.name for info in model.graph.input] == ["x", "unused é"]
    assert [info.name for info in model.graph.output] == list(outputs) and not warned
    results = run(model, {"x": 2 * ONES, "unused é": ONES})
    assert [result[0, 0] for result in results] == [2, 2, -2, -2, 1, 4]


def test_an_output_with_the_name_of_an_input_is_renamed_with_a_warning():
    x = canon.placeholder("x", "float32", [2, 3])
    model, warned = exported(canon.Graph([x], {"x": -x, "x_1": x + x}))
    assert [info.name for info in model.graph.output] == ["x_2", "x_1"]
    assert len(warned) == 1 and "output 'x' is called 'x_2'" in warned[0]
    assert [result[0, 0] for result in run(model, {"x": ONES})] == [-1, 2]


def test_nodes_are_named_after_their_sources():
    def layers(x):
        return Node(ops.Exp(), Node(ops.Neg(), [x], "layer").results, "layer").results

    model, _ = exported(graph_of(layers, ONES)[0])
    assert [node.name for node in model.graph.node] == ["layer", "layer_1"]


def test_dynamic_sizes_are_declared_by_name():
    x = canon.placeholder("x", "bool", ["batch", 3])
    outputs = {"twice": ops.Concat(x, x, axis=0), "found": ops.NonZero(x)}
    model, _ = exported(canon.Graph([x], outputs))
    declared = [dims(info) for info in (*model.graph.input, *model.graph.output)]
    assert declared == [["batch", 3], ["2*batch", 3], ["found.0", 2]]


def test_a_long_formula_for_a_size_gives_way_to_a_name():
    height = "the_height_of_each_image_in_the_batch"
    x = canon.placeholder("x", "float32", [height])
    y = ops.Concat(x, x, axis=0)
    model, _ = exported(
        canon.Graph([x], {"same": -x, "y": y, "z": -y, "w": ops.Tile(x, np.array([3]))})
    )
    assert [dims(info) for info in model.graph.output] == [[height], ["y.0"], ["y.0"], ["w.0"]]
    assert [len(result) for result in run(model, {"x": ONES[0]})] == [3, 6, 6, 9]


def test_an_output_whose_rank_depends_on_data_gets_a_warning():
    graph, _ = graph_of(ops.Reshape, ONES, [6], dynamic=True)
    (warning,) = exported(graph)[1]
    assert "rank of output 'y0' is unknown" in warning and "--const" in warning


def test_an_unranked_input_declares_no_shape_and_gets_a_warning():
    x = canon.placeholder("x", "float32")
    model, (warning,) = exported(canon.Graph([x], {"y": -x}))
    assert "rank of input 'x' is unknown, which onnx.checker rejects" in warning
    assert "--input x=" in warning
    assert not model.graph.input[0].type.tensor_type.HasField("shape")
    assert run(model, {"x": ONES})[0].shape == (2, 3)


def test_the_bytes_depend_on_the_graph_alone(tmp_path):
    for name in ("a.onnx", "b.onnx"):
        graph, _ = graph_of(lambda x: ops.NonZero(ops.Erfc(x) < 1), ONES, dynamic=True)
        canon.save(graph, tmp_path / name)
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()


@pytest.mark.parametrize("opset", IR_VERSIONS)
def test_each_opset_has_the_oldest_format_that_holds_it(opset):
    graph, feeds = graph_of(lambda x: ops.ReduceMean(ops.Gelu(x), axes=[1]), ONES)
    model, _ = exported(graph, opset)
    assert model.opset_import[0].version == opset
    assert model.ir_version == onnx.helper.find_min_ir_version_for(model.opset_import)
    model.opset_import[0].version = min(opset, 28)  # The newest that ONNX Runtime 1.32 loads.
    np.testing.assert_allclose(run(model, feeds)[0], [[0.841345]] * 2, 1e-5)


def unsupported():
    return graph_of(lambda x: Node(Opaque(kind="Odd"), [x], "odd").results, ONES)[0]


def misnamed():
    x = canon.placeholder("x", "float32", ["\udcff"])
    return canon.Graph([x], {"y": -x})


def pending():
    x = canon.placeholder("x", "float32")
    return canon.Graph([x], {"y": ops.Softmax(x, axis=0)})


@pytest.mark.parametrize(
    ("graph", "opset", "message"),
    [
        (unsupported, None, r"not canonical: it holds 1 Odd, first 'odd'"),
        (misnamed, None, "is not UTF-8"),
        (pending, None, "Softmax waits for the rank"),
        (lambda: graph_of(ops.Neg, ONES)[0], 10, "opset must be from 11 to 29, not 10"),
        (lambda: graph_of(ops.Neg, ONES)[0], "18", "opset must be"),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, graph, opset, message):
    (path := tmp_path / "model.onnx").write_bytes(b"old")
    with pytest.raises(CanonError, match=message):
        canon.save(graph(), path, opset=opset)
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


def test_weights_are_streamed_even_from_a_transposed_view(tmp_path):
    weight = frozen(np.arange(12_000_000, dtype="f").reshape(3000, 4000)).T
    graph, _ = graph_of(lambda x: x @ weight, np.ones((1, 4000), "f"))
    tracemalloc.start()
    canon.save(graph, tmp_path / "model.onnx")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < weight.nbytes / 4
    (tensor,) = onnx.load(tmp_path / "model.onnx").graph.initializer
    assert np.array_equal(onnx.numpy_helper.to_array(tensor), weight)


def test_a_vast_fill_is_not_written_out():
    fill = np.broadcast_to(np.float32(7), (1000, 1000))
    graph, feeds = graph_of(lambda x: x @ fill, np.ones((1, 1000), "f"))
    model, _ = exported(graph)
    assert model.ByteSize() < 500 and kinds(model) == ["Expand", "MatMul"]
    assert (run(model, feeds)[0] == 7000).all()


def test_weights_that_do_not_fit_go_beside_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "MAX_BYTES", 5000)
    a, b = np.arange(999, dtype="f").reshape(3, 333), np.eye(333, dtype="f")
    graph, feeds = graph_of(lambda x: ops.reshape(x @ a @ b, [666]), ONES)
    canon.save(graph, path := tmp_path / "model.onnx")
    assert sorted(p.name for p in tmp_path.iterdir()) == ["model.onnx", "model.onnx.data"]
    assert path.stat().st_size < 5000
    onnx.checker.check_model(path, full_check=True)
    (result,) = onnxruntime.InferenceSession(path).run(None, feeds)
    assert result.tolist() == a.sum(0).tolist() * 2


def test_a_failure_leaves_neither_file(tmp_path, monkeypatch):
    monkeypatch.setattr(stream, "MAX_BYTES", 10)
    graph, _ = graph_of(lambda x: x @ np.eye(3, 999, dtype="f"), ONES)
    with pytest.raises(CanonError, match="2 GB"):
        canon.save(graph, tmp_path / "model.onnx")
    assert not list(tmp_path.iterdir())


def test_export_leaves_the_onnx_package_unimported_and_usable(tmp_path):
    program = """
import sys, canon
x = canon.placeholder("x", "float32", [2])
canon.save(canon.Graph([x], {"y": -x}), sys.argv[1])
assert "onnx" not in sys.modules and "ml_dtypes" not in sys.modules
import onnx
onnx.checker.check_model(onnx.load(sys.argv[1]), full_check=True)
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "model.onnx"], check=True)
