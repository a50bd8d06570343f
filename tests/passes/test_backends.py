"""The optional passes, and the check of the invariants."""

import numpy as np
import pytest

import canon
from canon import ops
from canon.cli import main


def block():
    x = canon.placeholder("x", np.float32, ["n", 3, 4])
    y = canon.placeholder("y", np.float32, ["m", 1, 4])
    scale, bias = np.linspace(1, 2, 8, dtype=np.float32).reshape(2, 4)
    normal = ops.LayerNorm(x + y, scale, bias, axis=2, epsilon=1e-5)
    weights = np.arange(8, dtype=np.float32).reshape(4, 2) / 8
    gated = ops.Gelu(normal, form="tanh") * ops.Gelu(x)
    return canon.Graph([x, y], {"out": ops.Softmax(gated @ weights, axis=1)})


def lowered(*names):
    graph, random = block(), np.random.default_rng(0)
    feeds = {"x": random.normal(size=(1, 3, 4)), "y": random.normal(size=(2, 1, 4))}
    feeds = {name: array.astype(np.float32) for name, array in feeds.items()}
    expected = canon.evaluate(graph, feeds)
    assert canon.canonicalize(graph, canon.standard_pipeline().enable(*names)).complete
    np.testing.assert_allclose(canon.evaluate(graph, feeds), expected, atol=1e-6)
    return graph


def test_decompose_leaves_no_composite():
    assert not {"Softmax", "LayerNorm", "Gelu"} & {node.kind for node in lowered("decompose")}


def test_explicit_broadcasts_reach_the_parts_of_composites_in_either_order():
    graph = lowered("explicit_broadcasts", "decompose")
    binary = [node for node in graph if isinstance(node.op, ops.Binary)]
    assert len(binary) > 15
    for node in binary:
        assert [x.shape for x in node.operands] == [node.results[0].shape] * 2
    (product,) = [node for node in graph if node.kind == "MatMul"]
    assert product.operands[0].shape[:-2] == product.operands[1].shape[:-2]


def test_an_unknown_optional_phase_is_named():
    with pytest.raises(canon.CanonError, match="decompose"):
        canon.standard_pipeline().enable("decomposed")


def test_the_flags_reach_the_passes(tmp_path):
    source, out = tmp_path / "in.canon", tmp_path / "out.canon"
    canon.save(block(), source)
    flags = ["--exact", "--decompose", "--explicit-broadcasts", "--channels-first", "x,out"]
    assert main(["opt", str(source), "-o", str(out), *flags]) == 0
    graph = canon.load(out)
    assert graph.inputs["x"].shape[1:] == (4, 3)
    assert graph.outputs["out"].shape[1:] == (2, 3)
    assert {"Softmax", "Broadcast"} & {node.kind for node in graph} == {"Broadcast"}


@pytest.mark.parametrize(
    ("name", "message"), [("z", "input or output"), ("flat", "no spatial axis"), ("any", "shapes")]
)
def test_channels_first_refuses_what_has_no_channels(name, message):
    flat, unranked = canon.placeholder("flat", "float32", [2, 3]), canon.placeholder("any", "bool")
    with pytest.raises(canon.CanonError, match=message):
        canon.channels_first(canon.Graph([flat, unranked], {"out": -flat}), name)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: ops.Exp(x) + ops.Exp(x), "repeats"),
        (lambda x: x + np.arange(3, dtype=np.float32), "different ranks"),
        (lambda x: x * np.full((2, 3), 2, np.float32), "could be a scalar"),
        (lambda x: ops.Add(2, x), "on the left"),
        (lambda x: x - 1, "subtracts a constant"),
        (lambda x: ops.reshape(ops.reshape(x, [6]), [3, 2]), "follows one of its kind"),
        (lambda x: ops.Exp(ops.transpose(x, [1, 0])), "follows a Transpose"),
        (lambda x: ops.Concat(x, axis=0), "one operand"),
    ],
)
def test_verify_names_a_broken_invariant(function, message):
    x = canon.placeholder("x", np.float32, [2, 3])
    graph = canon.Graph([x], {"out": function(x)})
    canon.verify(graph)
    with pytest.raises(canon.CanonError, match=message):
        canon.verify(graph, canonical=True)
    canon.canonicalize(graph)
    canon.verify(graph, canonical=True)
