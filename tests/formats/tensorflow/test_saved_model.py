import numpy as np
import pytest
from graph_defs import call, constant, function, meta_graph, node, placeholder, write_saved_model

import canon
from canon import CanonError

VALUES = {"w": np.float32([2, 3]), "b": np.float32([10, 20])}
AFFINE = function(
    "affine",
    ["a", "v", "u"],
    [
        node("scale", "ReadVariableOp", "v"),
        node("product", "Mul", "a", "scale:value:0"),
        node("sum", "AddV2", "product:z:0", "u"),
    ],
    ["sum:z:0"],
)
NODES = [
    placeholder("serving_x"),
    placeholder("w", op="VarHandleOp"),
    placeholder("b", op="VariableV2"),
    call("y", "affine", "serving_x", "w", "b"),
    node("negated", "Neg", "serving_x"),
]
SERVING = ({"x": "serving_x:0"}, {"out": "y:0"})
NEGATING = ({"z": "serving_x:0"}, {"minus": "negated:0"})
INDEX, SHARD = "variables/variables.index", "variables/variables.data-00001-of-00002"


def meta(signatures=None, nodes=NODES, restored=("w", "b"), **more):
    signatures = (
        {"serving_default": SERVING, "other": NEGATING} if signatures is None else signatures
    )
    return meta_graph(nodes, signatures, functions=[AFFINE], restored=restored, **more)


@pytest.fixture
def model(tmp_path):
    return write_saved_model(tmp_path / "model", [meta()], VALUES)


@pytest.mark.parametrize("name", ["saved_model.pb", "saved_model.pbtxt"])
@pytest.mark.parametrize("by_file", [False, True])
def test_the_default_signature_runs_on_the_saved_variables(tmp_path, run, name, by_file):
    folder = write_saved_model(tmp_path, [meta()], VALUES, name)
    graph = canon.load(folder / name if by_file else folder)
    assert (list(graph.inputs), list(graph.outputs)) == (["x"], ["out"])
    assert run(graph, x=[1, 2]) == [[12, 26]]


def test_a_renamed_file_is_still_a_saved_model(model, run):
    graph = canon.load((model / "saved_model.pb").rename(model / "renamed.pb"))
    assert run(graph, x=[1, 2]) == [[12, 26]]


def test_a_signature_is_chosen_by_name(model, run):
    assert run(canon.load(model, signature="other"), z=[1, 2]) == [[-1, -2]]
    with pytest.raises(
        CanonError, match="no signature 'otter'; choose 'other' or 'serving_default'"
    ):
        canon.load(model, signature="otter")


def test_a_lone_signature_is_the_default_but_one_of_several_is_not(tmp_path):
    lone = write_saved_model(tmp_path / "lone", [meta({"a": NEGATING})], VALUES)
    assert list(canon.load(lone).outputs) == ["minus"]
    both = write_saved_model(tmp_path / "both", [meta({"a": NEGATING, "b": SERVING})], VALUES)
    with pytest.raises(CanonError, match="choose 'a' or 'b' with --signature"):
        canon.load(both)
    assert list(canon.load(both, outputs=["negated"]).inputs) == ["serving_x"]


def test_a_graph_is_chosen_by_its_tags(tmp_path):
    graphs = [meta({"a": NEGATING}, tags=["serve", "gpu"]), meta()]
    folder = write_saved_model(tmp_path, graphs, VALUES)
    assert list(canon.load(folder).outputs) == ["out"]
    assert list(canon.load(folder, tags=["gpu", "serve"]).outputs) == ["minus"]
    with pytest.raises(CanonError, match="choose 'gpu,serve' or 'serve' with --tags"):
        canon.load(folder, tags=["gpu"])


def test_an_empty_list_of_tags_chooses_the_graph_that_has_none(tmp_path):
    folder = write_saved_model(tmp_path / "a", [meta(), meta({"a": NEGATING}, tags=[])], VALUES)
    assert list(canon.load(folder, tags=[]).outputs) == ["minus"]
    assert list(canon.load(folder).outputs) == ["out"]
    tagged = [meta({"a": NEGATING}, tags=["train"]), meta()]
    folder = write_saved_model(tmp_path / "b", tagged, VALUES)
    assert list(canon.load(folder, tags=[]).outputs) == ["out"]


def test_without_signatures_or_objects_the_outputs_are_the_sinks(tmp_path, run):
    folder = write_saved_model(tmp_path, [meta({})], VALUES)
    assert run(canon.load(folder), serving_x=[1, 2]) == [[-1, -2], [12, 26]]
    assert run(canon.load(folder, outputs=["y"]), serving_x=[1, 2]) == [[12, 26]]


def test_the_variables_of_a_model_point_to_its_folder(model):
    for path in ("variables", "variables/variables", INDEX, SHARD):
        with pytest.raises(
            CanonError, match=r"variables of a SavedModel; give the folder .*model$"
        ):
            canon.load(model / path)


@pytest.mark.parametrize("name", ["x", "x:0", "serving_x"])
def test_flags_take_keys_and_tensor_names(model, run, name):
    graph = canon.load(model, constants={name: [1, 2]}, outputs=["out:0", "y/product"])
    assert (list(graph.outputs), run(graph)) == (["out", "y/product"], [[12, 26], [2, 6]])


def test_a_variable_can_be_made_an_input(model, run):
    assert run(canon.load(model, inputs={"w": None}), x=[1, 2], w=[0, 1]) == [[10, 22]]


def flipped(data):
    return bytes([data[0] ^ 1]) + data[1:]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        (SHARD, lambda data: data[:-1], "variable 'w': .*00001-of-00002 is cut short"),
        (SHARD, flipped, "variable 'w': .*checksum is wrong"),
        (SHARD, lambda _: b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (SHARD, None, "cannot read .*00001-of-00002: No such file"),
        (INDEX, lambda data: data[:-1], "index is cut short"),
        (INDEX, flipped, "index .*checksum is wrong"),
        (INDEX, None, "cannot read .*index: No such file"),
        ("saved_model.pb", lambda data: data[:100], "cut short"),
        ("saved_model.pb", None, "has no saved_model.pb"),
    ],
)
def test_a_damaged_file_is_refused_by_name(model, name, change, message):
    path = model / name
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    with pytest.raises(CanonError, match=message):
        canon.load(model)


def test_the_folder_above_a_model_gets_a_hint(model):
    with pytest.raises(CanonError, match=r"did you mean .*model\?"):
        canon.load(model.parent)


@pytest.mark.parametrize(
    ("graph", "values", "message"),
    [
        (meta(restored=["b"]), VALUES, "does not restore it"),
        (meta(), {"b": VALUES["b"]}, "no tensor 'saved/w'"),
        (meta(), {**VALUES, "w": np.float32([1])}, r"checkpoint holds float32\[1\]"),
        (meta(), {**VALUES, "w": np.int32([1, 2])}, r"checkpoint holds int32\[2\]"),
    ],
)
def test_a_variable_that_the_checkpoint_does_not_match_is_refused(tmp_path, graph, values, message):
    with pytest.raises(CanonError, match=f"variable 'w': .*{message}"):
        canon.load(write_saved_model(tmp_path, [graph], values))


def test_a_variable_that_the_init_op_overwrites_is_refused(tmp_path):
    nodes = [*NODES, constant("zeros", [0, 0]), node("reset", "AssignVariableOp", "w", "zeros")]
    init = ({}, {"__saved_model_init_op": "reset"})
    graph = meta({"serving_default": SERVING, "__saved_model_init_op": init}, nodes)
    with pytest.raises(CanonError, match=r"variable 'w': 'reset' .* when the model is loaded"):
        canon.load(write_saved_model(tmp_path, [graph], VALUES))
