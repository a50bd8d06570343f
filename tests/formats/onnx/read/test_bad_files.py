"""Bad input gets one clear line and status 2, and spoils no output."""

import random

import numpy as np
import onnx
import pytest
from commands import canon as command
from onnx_models import model, saved

import canon

PLAIN = "g (float[2] x) => (float[2] y) <float[2] w = {1, 2}> { s = Add(x, w) y = Mul(s, s) }"


def assert_refused(path, message):
    (out := path.parent / "out.onnx").write_bytes(b"old")
    status, _, err = command("opt", path, "-o", out)
    assert (status, err.count("\n"), out.read_bytes()) == (2, 1, b"old"), err
    assert message in err and path.name in err, err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Add(x, w)", "Add(x, y)", "depends on itself"),
        ("Add(x, w)", "Add(x, v)", "there is no value 'v'"),
        ("Add(x, w)", 'Add("", w)', "left out"),
        ("Add(x, w)", "Add(x)", "it takes 2 operands"),
        ("Add(x, w)", "Concat(x, w)", "it needs the attribute 'axis'"),
        ("Add(x, w)", "my.Add(x, w)", "does not import its domain"),
        ("y = Mul", "s = Mul", "two values are called 's'"),
        ("s = Add", "x = Add", "two values are called 'x'"),
        ("{1, 2}", "{1, 2, 3}", "its values do not fill float32[2]"),
        ("(float[2] x)", "(x)", "the type of 'x' is not declared"),
    ],
)
def test_a_malformed_graph(tmp_path, old, new, message):
    assert_refused(saved(model(PLAIN.replace(old, new)), tmp_path), message)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dims": [10**12], "raw_data": b"1234"}, "takes 4000000000000 bytes, but it has 4"),
        ({"dims": [10**12]}, "its values do not fill"),
        ({"dims": [-2], "raw_data": b"1234"}, "no valid shape"),
        ({"dims": [1] * 40, "raw_data": b"1234"}, "over the limit of 32"),
        ({"data_type": 99}, "there is no element type 99"),
        ({"data_type": 17, "dims": [10**12], "raw_data": b"1234"}, "but it has 4"),
    ],
)
def test_a_tensor_that_claims_what_it_lacks(tmp_path, fields, message):
    proto = model(PLAIN)
    proto.graph.initializer[0].CopyFrom(onnx.TensorProto(**{"name": "w", "data_type": 1} | fields))
    assert_refused(saved(proto, tmp_path), message)


def with_external_data(folder, **place):
    proto, entries = model(PLAIN), [{"key": key, "value": value} for key, value in place.items()]
    tensor = onnx.TensorProto(name="w", data_type=1, dims=[2], external_data=entries)
    tensor.data_location = tensor.EXTERNAL
    proto.graph.initializer[0].CopyFrom(tensor)
    return saved(proto, folder)


@pytest.mark.parametrize(
    ("place", "message"),
    [
        ({"location": "gone"}, "is missing"),
        ({"location": "../outside"}, "not within the model's folder"),
        ({"location": "ABSOLUTE"}, "not within the model's folder"),
        ({"location": "link"}, "links out of the model's folder"),
        ({"location": "."}, "not a regular file"),
        ({"location": "x" * 300}, "is missing"),
        ({"location": "data", "offset": "4", "length": "8"}, "past the end"),
        ({"location": "data", "offset": "-1"}, "the offset '-1'"),
        ({}, "not within the model's folder"),
    ],
)
def test_external_data_that_is_missing_or_outside(tmp_path, place, message):
    (folder := tmp_path / "model").mkdir()
    for file in (tmp_path / "outside", folder / "data"):
        file.write_bytes(bytes(8))
    (folder / "link").symlink_to(tmp_path / "outside")
    place = {k: v.replace("ABSOLUTE", str(tmp_path / "outside")) for k, v in place.items()}
    assert_refused(with_external_data(folder, **place), message)


def test_a_cache_of_links_is_read(tmp_path):
    for name in ("blobs", "snapshot"):
        (tmp_path / name).mkdir()
    (tmp_path / "blobs/1").write_bytes(np.float32([1, 2]).tobytes())
    (tmp_path / "snapshot/data").symlink_to("../blobs/1")
    (link := tmp_path / "snapshot/m.onnx").symlink_to(
        with_external_data(tmp_path / "blobs", location="data")
    )
    assert canon.evaluate(canon.load(link), {"x": [1, 1]})[0].tolist() == [4, 9]


def calls(count, last):
    """A model whose functions each call the next twice."""
    head = '<domain: "f", opset_import: ["": 18, "f": 1]>'
    bodies = [
        f"{head} f{k} (a) => (c) {{ b = f.f{k + 1}(a) c = f.f{k + 1}(b) }}" for k in range(count)
    ]
    bodies.append(f"{head} f{count} (a) => (c) {{ c = {last}(a) }}")
    return model("g (float[2] x) => (float[2] y) { y = f.f0(x) }" + "\n".join(bodies), f=1)


def test_a_model_past_a_limit(tmp_path):
    assert_refused(saved(calls(60, "Neg"), tmp_path), "make more than 1,048,576 nodes")
    assert_refused(saved(calls(2, "f.f0"), tmp_path), "its functions recurse")
    assert_refused(saved(model(PLAIN, 99), tmp_path), "it has opset 99")


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("m.onnx", b"", "is empty"),
        ("m.onnx", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("m.pt", b"PK\x03\x04", "torch.onnx.export"),
        ("m.bin", b"PK\x03\x04....archive/data.pkl", "torch.onnx.export"),
        ("m.pt2", b"PK\x03\x04", "torch.export.load"),
        ("m.safetensors", bytes(20), "weights with no graph"),
        ("m.pb", model(PLAIN).SerializeToString(), "must end in .onnx"),
    ],
)
def test_another_kind_of_file(tmp_path, name, contents, message):
    (tmp_path / name).write_bytes(contents)
    assert_refused(tmp_path / name, message)


def test_a_file_that_is_cut_anywhere(tmp_path):
    data = model(PLAIN).SerializeToString()
    for length in range(1, len(data)):
        (path := tmp_path / "m.onnx").write_bytes(data[:length])
        with pytest.raises(canon.CanonError, match=r"m\.onnx"):
            canon.load(path)


RICH = """g (float[n, 4] x, bool c) => (float[n, ?] y, int64[2] z)
    <int64[1] k = {2}, string t = {"a"}> {
    w = Constant <value = float[4] {1, 2, 3, 4}> ()
    a = Add(x, w)
    b = If (c) <then_branch = t () => (float[n, 4] p) { p = Softmax <axis = 1> (a) },
                else_branch = e () => (float[n, 4] q) { q = my.Op <s = "text"> (a, t) }>
    v, i = TopK (b, k)
    y = Transpose <perm = [0, 1]> (v)
    z = Shape (i) }"""


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(4))
def test_a_file_with_changed_bytes_is_converted_or_refused(tmp_path, seed):
    data, choose = model(RICH, my=1).SerializeToString(), random.Random(seed)
    for _ in range(250):
        damaged = bytearray(data)
        for _ in range(choose.choice([1, 1, 2])):
            place = choose.randrange(len(data))
            damaged[place] = choose.choice([damaged[place] ^ 1 << choose.randrange(8), 0, 255])
        (path := tmp_path / "m.onnx").write_bytes(damaged)
        try:
            graph = canon.load(path)
            canon.canonicalize(graph)
            canon.save(graph, tmp_path / "out.onnx")
        except canon.CanonError as error:
            assert not isinstance(error, canon.RuleError), error
