import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import canon
from canon import CanonError, Graph, Node, const, ops, placeholder
from canon.ir.dtype import DTYPES
from canon.symbolic import maximum, symbol
from canon.text import dumps, loads

TEXT = """canon 1

def main(x: float32[batch, 2], v1: int64[...] @ "größe:0"):
    v2 = Const(float32[()], 0.1)
    scaled = Mul(x, v2)  # float32[batch, 2]
    v4 = Transpose(scaled, perm=[1, 0]) @ "block/t"  # float32[2, batch]
    return {"y": v4, "same": v1}
"""


def weighted(seed=0):
    x = placeholder("x", "float32", [2, 50])
    weights = np.random.default_rng(seed).normal(size=(50, 3)).astype("float32")
    return Graph([x], {"y": x @ weights})


def test_text_prints_as_it_was_read():
    graph = loads(TEXT)
    assert dumps(graph) == TEXT
    assert list(graph.inputs) == ["x", "größe:0"]
    assert canon.evaluate(graph, {"x": [[10, 20]], "größe:0": 7})[0].tolist() == [[1], [2]]


@given(arrays(st.sampled_from(DTYPES), array_shapes(min_dims=0, min_side=0)))
def test_constants_keep_every_bit(array):
    read = loads(dumps(Graph([], {"y": const(array)}))).outputs["y"].array
    assert (read.dtype, read.shape, read.tobytes()) == (array.dtype, array.shape, array.tobytes())


@given(st.text(min_size=1))
def test_names_stay_text(name):
    x = placeholder(name, "float32", [name])
    graph = loads(dumps(Graph([x], {name: Node(ops.Neg(), [x], name).results[0]})))
    y = graph.outputs[name]
    assert (list(graph.inputs), y.node.name, str(y.shape[0])) == ([name], name, name)


@pytest.mark.parametrize(
    "save",
    [
        lambda t: "\ufeff" + t,
        lambda t: t.replace("\n", "\r\n"),
        lambda t: "# mine\n\n" + t.rstrip(),
    ],
)
def test_a_file_as_editors_save_it_reads_the_same(tmp_path, save):
    path = tmp_path / "GRAPH.CANON"
    path.write_bytes(save(TEXT).encode())
    assert dumps(canon.load(path)) == TEXT


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("canon 1", "canon 2", "format 2 is not known"),
        ("canon 1", "", "must begin with 'canon 1'"),
        ("Mul(", "Mull(", "line 5: there is no op 'Mull'; did you mean 'Mul'"),
        ("(x, v2)", "(x, v9)", "line 5: there is no variable 'v9'"),
        ("(x, v2)", "(x, v1)", "line 5: .*dtypes differ"),
        ("(x, v2)", "(x, v2", "line 5: "),
        ("scaled =", "x =", "line 5: x is defined twice"),
        ("[1, 0]", "__import__('os')", "line 6: .* is not a value"),
        ("[()], 0.1", "[3], [0.1]", "line 4: 1 values do not fill"),
        ('return {"y": v4, "same": v1}', "", "cut short"),
    ],
)
def test_a_mistake_is_named_with_its_line(old, new, message):
    with pytest.raises(CanonError, match=message):
        loads(TEXT.replace(old, new))


@given(st.integers(0, len(TEXT)), st.integers(0, 9), st.text('[](),.-@=:"x019 \n\0', max_size=3))
def test_damaged_text_gives_a_graph_or_a_clear_error(start, length, insert):
    try:
        graph = loads(TEXT[:start] + insert + TEXT[start + length :])
    except CanonError:
        return
    canon.verify(graph)


def test_weights_go_beside_the_text_and_a_file_can_be_saved_over_itself(tmp_path):
    path = tmp_path / "m.canon"
    canon.save(weighted(), path)
    canon.save(canon.load(path), path)
    assert sorted(p.name for p in tmp_path.iterdir()) == ["m.canon", "m.canon.weights"]
    assert canon.fingerprint(canon.load(path)) == canon.fingerprint(weighted())


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.unlink(), "cannot read the weights"),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes()[::-1]), "another graph's"),
    ],
)
def test_wrong_weights_are_refused(tmp_path, damage, message):
    canon.save(weighted(), tmp_path / "m.canon")
    damage(tmp_path / "m.canon.weights")
    with pytest.raises(CanonError, match=message):
        canon.load(tmp_path / "m.canon")


def test_inputs_can_be_shaped_and_bound_and_outputs_chosen(tmp_path):
    path = tmp_path / "m.canon"
    path.write_text(TEXT, "utf-8")
    graph = canon.load(path, inputs={"x": (5, 2)}, constants={"größe": 3}, outputs=["same", "y:0"])
    assert [str(value.facts) for value in graph.outputs.values()] == ["int64[]", "float32[2, 5]"]
    with pytest.raises(CanonError, match=r"is float32\[batch, 2\], not float32\[5, 3\]"):
        canon.load(path, inputs={"x": (5, 3)})


@pytest.mark.parametrize(
    "formula", [lambda n: 2 * n, lambda n: n * n - n + 3, lambda n: maximum((n + 1) // 2, 3)]
)
def test_an_input_whose_size_is_a_formula_is_saved_and_held_to_it(tmp_path, formula):
    n = symbol("a.0")
    a, b = canon.placeholder("a", "int32", [n]), canon.placeholder("b", "int32", [formula(n)])
    canon.save(Graph([a, b], {"y": canon.ops.Concat(a, b, axis=0)}), tmp_path / "m.canon")
    graph = pickle.loads(pickle.dumps(canon.load(tmp_path / "m.canon")))
    assert graph.inputs["b"].shape == (formula(n),)
    assert canon.evaluate(graph, {"a": [1] * 7, "b": [1] * formula(7)})[0].size == 7 + formula(7)
    with pytest.raises(CanonError, match=r"was fed 1, and a\.0 is 7"):
        canon.evaluate(graph, {"a": [1] * 7, "b": [1]})


@pytest.mark.parametrize(
    ("size", "message"),
    [
        ("n // 0", "line 2"),
        ("n ** 2", "is not a size"),
        ("*".join(["(a + b + c)"] * 40), "too long"),
    ],
)
def test_a_bad_formula_is_refused(size, message):
    with pytest.raises(CanonError, match=message):
        loads(f'canon 1\ndef main(x: float32[{size}]):\n    return {{"y": x}}')
