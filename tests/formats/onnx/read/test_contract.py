"""What a model keeps on its way through canon, and how the user cuts and binds it."""

import pickle

import numpy as np
import onnx
import pytest
from onnx_models import assert_same_results, floats, kinds, model, optimized, run, saved

import canon
from canon.files import reading

SUM = "g (float[n, 2] x, float[n, 2] z, int64[?] spare) => (float[n, 2] y, float[m, 2] w) {"
SUM += " [first] s = Add(x, z) y = Mul(s, s) w = Sub(x, z) }"


def sizes(value):
    return [dim.dim_param or dim.dim_value for dim in value.type.tensor_type.shape.dim]


@pytest.mark.parametrize("opset", [11, 13, 18, 23])
def test_the_opset_the_interface_and_the_metadata_stay(tmp_path, opset):
    before = model(SUM, opset)
    before.producer_name, before.doc_string, before.model_version = "maker", "what it is", 7
    before.graph.input[0].doc_string = "the first"
    onnx.helper.set_model_props(before, {"labels": "cat,dog"})
    after, report = optimized(before, tmp_path)
    assert report.complete
    for proto in (before, after):
        del proto.graph.node[:]
        proto.ir_version = 0
    assert after == before


def test_an_output_that_is_an_input_or_a_constant_keeps_its_name(tmp_path):
    text = "g (float[2] x) => (float[2] x, float[2] y, float[2] c) <float[2] c = {1, 2}> "
    after, _ = optimized(model(text + "{ y = Identity(x) }"), tmp_path)
    assert [value.name for value in after.graph.output] == ["x", "y", "c"]
    assert np.array_equal(run(after, x=np.float32([5, 6])), [[5, 6], [5, 6], [1, 2]])


def test_a_stale_declaration_never_outranks_inference(tmp_path):
    text = "g (float[n, 2] x) => (float[n, 9] y) <float[7, 7] s> { s = Add(x, x) y = Add(s, x) }"
    after, _ = optimized(model(text), tmp_path)
    assert sizes(after.graph.output[0]) == ["n", 2]


def test_anonymous_sizes_are_not_taken_for_equal(tmp_path):
    proto = model("g (float[a] x, float[a] z) => (float[a] y) { y = Add(x, z) }")
    for value in proto.graph.input:
        value.type.tensor_type.shape.dim[0].dim_param = "?"
    graph = canon.load(saved(proto, tmp_path))
    assert canon.evaluate(graph, {"x": [1], "z": [1, 2]})[0].tolist() == [2, 3]


OPTIONAL = "g (float[2] x, float[2] w = {1, 2}) => (float[2] y) { y = Mul(x, w) }"


def test_an_initializer_that_is_an_input_can_still_be_fed(tmp_path):
    after, _ = optimized(model(OPTIONAL), tmp_path)
    x = np.float32([3, 4])
    assert (run(after, x=x)[0].tolist(), run(after, x=x, w=x)[0].tolist()) == ([3, 8], [9, 16])
    graph = pickle.loads(pickle.dumps(canon.load(tmp_path / "m.onnx").copy()))
    assert canon.evaluate(graph, {"x": x})[0].tolist() == [3, 8]
    assert canon.evaluate(graph, {"x": x, "w": x})[0].tolist() == [9, 16]


def test_a_default_counts_in_the_fingerprint(tmp_path):
    texts = OPTIONAL, OPTIONAL.replace("{1, 2}", "{1, 3}")
    assert len({canon.fingerprint(canon.load(saved(model(t), tmp_path))) for t in texts}) == 2


def test_before_version_4_of_the_format_it_is_a_weight(tmp_path):
    after, _ = optimized(model(OPTIONAL, 8), tmp_path)
    assert [value.name for value in after.graph.input] == ["x"]


def test_a_size_that_is_given_holds_for_every_input_that_has_its_name(tmp_path):
    after, _ = optimized(model(SUM), tmp_path, inputs={"x": [4, None]})
    assert list(map(sizes, [*after.graph.input[:2], *after.graph.output])) == [[4, 2]] * 4


@pytest.mark.parametrize(
    ("options", "inputs", "outputs"),
    [
        ({"outputs": ["w"]}, ["x", "z"], ["w"]),
        ({"outputs": ["first"]}, ["x", "z"], ["s"]),
        ({"outputs": ["y"], "inputs": {"s": None}}, ["s"], ["y"]),
        ({"constants": {"z": [[1, 2]]}}, ["x", "spare"], ["y", "w"]),
    ],
)
def test_the_graph_is_cut_and_bound(tmp_path, options, inputs, outputs):
    after, _ = optimized(model(SUM), tmp_path, **options)
    onnx.checker.check_model(after, full_check=True)
    assert [[x.name for x in ends] for ends in (after.graph.input, after.graph.output)] == [
        inputs,
        outputs,
    ]


def test_nodes_may_stand_in_any_order(tmp_path):
    proto = model(SUM)
    expected = canon.fingerprint(canon.load(saved(proto, tmp_path)))
    proto.graph.node.reverse()
    assert canon.fingerprint(canon.load(saved(proto, tmp_path))) == expected


def test_local_functions_are_inlined(tmp_path):
    text = """g (float[2] x) => (float[2] y) { y = local.twice <k = 3.0> (x) }
    <domain: "local", opset_import: ["": 18]>
    twice <k> (a) => (b) { c = Constant <value_float: float = @k> ()
        d = Mul(a, c) b = Add(d, a) }"""
    after, report = optimized(before := model(text, local=1), tmp_path)
    assert report.complete and not after.functions
    assert_same_results(before, after, x=floats(2))


@pytest.mark.parametrize("indices", [[1, 4000], [[0, 1], [40, 0]]], ids=["flat", "rows"])
def test_a_sparse_initializer_stays_small(tmp_path, indices):
    proto = model("g (float[100] x) => (float[100, 100] y) { y = Add(x, w) }")
    values = onnx.numpy_helper.from_array(np.float32([5, 7]), "w")
    places = onnx.numpy_helper.from_array(np.int64(indices))
    proto.graph.sparse_initializer.append(
        onnx.helper.make_sparse_tensor(values, places, [100, 100])
    )
    after, _ = optimized(proto, tmp_path)
    assert after.ByteSize() < 1000
    assert_same_results(proto, after, x=floats(100))


@pytest.mark.parametrize("stored", ["raw_data", "float_data", "external"])
def test_large_weights_stay_views_of_their_file(tmp_path, monkeypatch, stored):
    monkeypatch.setattr(reading, "MAPPED_FROM", 1)
    proto, weights = model("g (float[2000] x) => (float[2000] y) { y = Add(x, w) }"), floats(2000)
    raw = stored != "float_data"
    data = weights.tobytes() if raw else weights
    proto.graph.initializer.append(onnx.helper.make_tensor("w", 1, [2000], data, raw))
    onnx.save(proto, tmp_path / "m.onnx", save_as_external_data=stored == "external")
    graph = canon.load(tmp_path / "m.onnx")
    array = graph.outputs["y"].operands[1].array
    assert np.array_equal(array, weights)
    assert any(np.may_share_memory(array, np.frombuffer(m, np.uint8)) for m in reading._MAPS)


OLD = {
    "y = Add(x, x)": 7,
    "y = Slice <starts = [1], ends = [3], axes = [3]> (x)": 9,
    "y = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 3.0> (x)": 10,
    'y = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 2], mode = "reflect"> (x)': 7,
    "y = Clip <min = -0.5> (x)": 10,
    "y, i = TopK <k = 2> (x)": 9,
    "y = Softmax (x)": 7,
    "y = Upsample <scales = [1.0, 1.0, 2.0, 1.5]> (x)": 7,
    'y = Upsample <mode = "linear", scales = [1.0, 1.0, 2.0, 1.5]> (x)': 8,
    "s = Constant <value = float[4] {1, 1, 3, 1.5}> () y = Upsample (x, s)": 9,
    's = Constant <value = float[4] {1, 1, 2, 3}> () y = Upsample <mode = "linear"> (x, s)': 9,
    "s = Constant <value = float[4] {1, 1, 3, 1.5}> () y = Resize (x, s)": 10,
    "s = Constant <value = float[4] {1, 1, 0.6, 0.6}> () y = Resize (x, s)": 10,
    "s = Constant <value = float[4] {1, 1, 0.6, 1.7}> () y = Resize (x, s)": 10,
    's = Constant <value = float[4] {1, 1, 2, 0.6}> () y = Resize <mode = "linear"> (x, s)': 10,
    "i = Constant <value = int64[1,1,1,2] {1, 0}> ()"
    " u = Constant <value = float[1,1,1,2] {8, 9}> () y = Scatter <axis = 3> (x, i, u)": 9,
    "y = AveragePool <kernel_shape = [2, 2], pads = [1, 1, 0, 0]> (x)": 7,
    "y = Dropout <ratio = 0.5> (x)": 7,
}


@pytest.mark.parametrize("body", OLD)
def test_an_older_model_is_raised_to_opset_11(tmp_path, body):
    before = model(f"g (float[1, 2, 5, 5] x) => (float[?, ?, ?, ?] y) {{ {body} }}", OLD[body])
    after, _ = optimized(before, tmp_path)
    assert after.opset_import[0].version == 11 and "Upsample" not in kinds(after)
    assert_same_results(before, after, x=floats(1, 2, 5, 5))
