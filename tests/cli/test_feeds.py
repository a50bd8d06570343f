"""No feed is ignored in silence, no slip of a name costs a file, and advice works when followed."""

import re

import numpy as np
import pytest
from commands import canon, program
from commands import write as write_text
from graph_defs import dtype, graph_def, node, placeholder, tensor, write

import canon as library


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Holds m.pb, which is x * rate with a default rate of 2, and a feed that sets the rate."""
    monkeypatch.chdir(tmp_path)
    nodes = [
        placeholder("x", [1]),
        node("two", "Const", value=tensor("float32", [], float_val=[2])),
        node("rate", "PlaceholderWithDefault", "two", dtype=dtype("float32")),
        node("y", "Mul", "x", "rate"),
    ]
    write(tmp_path / "m.pb", graph_def(*nodes))
    np.savez("in.npz", x=[3], rate=5)
    np.savez("x.npz", x=[3])
    return tmp_path


@pytest.mark.parametrize("command", ["run", "opt"])
def test_a_feed_for_a_frozen_default_is_refused_with_the_flag(folder, command):
    status, _, err = canon(command, "m.pb", "--feed", "in.npz")
    assert status == 2 and "'rate' is fed, but it was frozen" in err and "--input rate" in err
    assert canon(command, "m.pb", "--feed", "in.npz", "--input", "rate").status == 0
    assert "[15.]" in canon("run", "m.pb", "--feed", "in.npz", "--input", "rate").out


def test_the_refusal_outlives_rewriting_and_copying(folder):
    graph = library.load("m.pb")
    library.canonicalize(graph)
    assert library.evaluate(graph, {"x": [3]}) == [6]
    with pytest.raises(library.CanonError, match="frozen"):
        library.evaluate(graph.copy(), {"x": [3], "rate:0": 5})


@pytest.mark.parametrize("command", ["show", "opt"])
def test_frozen_defaults_are_listed(folder, command):
    assert "frozen: the default of 'rate'" in canon(command, "m.pb").out
    assert canon(command, "m.pb", "--json").json["frozen"] == ["rate"]
    assert "frozen" not in canon(command, "m.pb", "--input", "rate").out


def test_any_other_stray_feed_gets_one_warning(folder):
    np.savez("typo.npz", x=[3], rte=5)
    with pytest.warns(UserWarning, match="ignoring the feed for 'rte': the graph's inputs are 'x'"):
        assert library.evaluate(library.load("m.pb"), np.load("typo.npz")) == [6]
    status, _, err = canon("opt", "m.pb", "--feed", "typo.npz")
    assert (status, err.count("warning: ignoring the feed for 'rte'")) == (0, 1)


@pytest.mark.parametrize("name", ["m.pb", "x.npz", "other.pb", "link.npz"])
def test_results_never_overwrite_a_model_or_a_feed(folder, name):
    (folder / "other.pb").write_bytes((folder / "m.pb").read_bytes())
    (folder / "link.npz").symlink_to("m.pb")
    before = (folder / name).read_bytes()
    status, _, err = canon("run", "m.pb", "--feed", "x.npz", "-o", name)
    assert status == 2 and f"cannot write {name}" in err and (folder / name).read_bytes() == before


def test_results_may_have_any_name_and_overwrite_earlier_ones(folder):
    for _ in range(2):
        assert canon("run", "m.pb", "--feed", "x.npz", "-o", "results").status == 0
    assert np.load("results")["y"] == [6]


def test_the_advice_on_a_size_works_to_the_letter(tmp_path):
    text = program(f"a: float32[{'1, ' * 12}], rows: int32[3, k]", "y = tf.GatherNd(a, rows)")
    model = write_text(tmp_path / "m.canon", text)
    status, _, err = canon("opt", model)
    (shape,) = re.findall(r"--input (\S+)", err)
    assert (status, canon("opt", model, "--input", shape).status) == (1, 0)
