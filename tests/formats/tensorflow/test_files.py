import os

import pytest
from graph_defs import constant, graph_def, node, placeholder, write

import canon
from canon import CanonError

TEXT = """\
node { name: "größe" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT_REF } } }
node {
  name: "y"
  op: "Neg"
  input: "größe"
}
"""
NEWER = 'op: "Neg" shiny { kind: TFT_NEW sizes: [1, 2] inner { text: "}" } } level: -1.5'
BINARY = graph_def(placeholder("x"), constant("c", [1, 2]), node("y", "Mul", "x", "c"))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("model.pbtxt", TEXT),
        ("MODEL.PBTXT", TEXT),
        ("model.pbtxt", "\ufeff" + TEXT),
        ("model.pbtxt", TEXT.replace("\n", "\r\n")),
        ("model.pbtxt", "# A comment\n" + TEXT.replace("\n", " # }\n")),
        ("model.pbtxt", TEXT.replace("öß", r"\303\266\303\237")),
        ("model.pbtxt", TEXT.replace('op: "Neg"', NEWER) + "debug_info { files: 'a.py' }"),
    ],
)
def test_text_is_read_however_it_was_saved(tmp_path, run, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert run(canon.load(tmp_path / name), größe=2) == [-2]


@pytest.mark.parametrize("name", ["model.pb", "MODEL.PB", "model", "saved_model.pb", "model.pbtxt"])
def test_a_graph_def_is_read_under_any_name(tmp_path, run, name):
    assert run(canon.load(write(tmp_path / name, BINARY)), x=[3, 4]) == [[3, 8]]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.pb", b"", "is empty"),
        ("a.pb", BINARY.SerializeToString(deterministic=True)[:30], "cut short"),
        ("a.pb", TEXT.encode(), "must end in .pbtxt"),
        ("a.pb", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        ("a.pb", b"\n<!DOCTYPE html><html>", "web page"),
        ("a.pbtxt", b"<html>", "web page"),
        ("a.keras", b"PK\3\4rest", "keras file"),
        ("a.h5", b"\x89HDF\r\n", "HDF5"),
        ("a.pb", b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        ("a.pb", b"\x08\x08\x12\x07pytorch", "ONNX"),
        ("a.ONNX", b"anything", "ONNX"),
        ("a.pb", b"\x1f\x8b\x08", "compressed"),
        ("a.pbtxt", TEXT.encode("utf-16"), "UTF-16"),
        ("a.pbtxt", b"\n" + TEXT.encode("latin-1"), "line 2: not UTF-8"),
        ("a.pbtxt", b'hello: "world"', "no nodes"),
        ("a.pbtxt", TEXT.encode()[:-3], 'line 5: Expected "}"'),
        ("a.pbtxt", TEXT.replace("FLOAT_REF", "FLOT").encode(), "line 1: .*DT_FLOT"),
        ("a.pbtxt", b"a { " * 5000, "not a text GraphDef"),
    ],
)
def test_another_kind_of_file_is_refused_for_what_it_is(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(CanonError, match=f"{name}.*{message}") as error:
        canon.load(tmp_path / name)
    assert len(str(error.value).replace(str(tmp_path), "")) < 200


CHECKPOINT = ["checkpoint", "ckpt-1.index", "ckpt-1.data-00000-of-00001"]


@pytest.mark.parametrize("given", ["", "ckpt-1", *CHECKPOINT])
@pytest.mark.parametrize(
    ("beside", "way"),
    [([], "tf.saved_model.save"), (["ckpt-1.meta", "graph.pbtxt"], "import_meta_graph")],
)
def test_a_checkpoint_is_refused_for_what_it_is(tmp_path, given, beside, way):
    for name in CHECKPOINT + beside:
        (tmp_path / name).write_bytes(b"data")
    with pytest.raises(CanonError, match=f"a training checkpoint.*; restore it .*{way}"):
        canon.load(tmp_path / given)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["frozen.pb", *CHECKPOINT], r"give the file itself: .*frozen\.pb$"),
        (["a.keras"], r"a\.keras in it is a Keras file; .*model\.export"),
        (["a.weights.h5", "b.H5"], r"b\.H5 in it is a Keras file; .*model\.export"),
        (["a.weights.h5"], "Keras weights with no model"),
        (["fingerprint.pb", "notes.txt"], "so it is not a SavedModel"),
    ],
)
def test_a_folder_that_is_no_saved_model_says_what_it_holds(tmp_path, names, message):
    for name in names:
        (tmp_path / name).write_bytes(b"data")
    with pytest.raises(CanonError, match=message):
        canon.load(tmp_path)


def test_a_missing_file_is_refused(tmp_path):
    with pytest.raises(CanonError, match=r"cannot read .*gone\.pb: No such file"):
        canon.load(tmp_path / "gone.pb")


def test_a_pipe_is_refused_without_waiting_on_it(tmp_path):
    os.mkfifo(tmp_path / "pipe.pb")
    with pytest.raises(CanonError, match="not a regular file"):
        canon.load(tmp_path / "pipe.pb")
