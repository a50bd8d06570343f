"""What has no lowering is written back unchanged, and all round it is still simplified."""

import sys

import numpy as np
import onnx
import pytest
from commands import canon as command
from onnx_models import assert_same_results, floats, kinds, model, optimized, run, saved

import canon
from canon import rule
from canon.dialects import onnx as dialect

ONE = "one = Constant <value_float = 1.0> ()"
DET = f"g (float[n, 2, 2] x) => (float[n] y) {{ {ONE} a = Mul(x, one) d = Det(a) y = Mul(d, one) }}"
CUSTOM = f"""g (float[n] x) => (float[n] y) HINT {{ {ONE}
    a, "", c = my.Op <ints = [1, 2], text = "é", t = int64[1] {{7}}> (x, "", x)
    b, "", d = my.Op <ints = [1, 2], text = "é", t = int64[1] {{7}}> (x, "", x)
    p = Mul(a, one)
    y = Add(p, d) }}"""


def test_the_report_lists_what_is_carried_and_why(tmp_path):
    after, report = optimized(before := model(DET), tmp_path)
    assert kinds(after) == ["Det"] and not report.complete
    assert [(cause.kind, cause.message) for cause in report.causes] == [
        ("carried", "onnx.Det (1 node, 'd'): it has no lowering")
    ]
    assert_same_results(before, after, x=floats(3, 2, 2))


@pytest.mark.parametrize(("flags", "status"), [([], 0), (["--verify"], 0), (["--strict"], 1)])
def test_carrying_fails_a_command_only_if_that_is_strict(tmp_path, flags, status):
    outcome = command("opt", saved(model(DET), tmp_path), "-o", tmp_path / "out.onnx", *flags)
    assert (outcome.status, (tmp_path / "out.onnx").exists()) == (status, not status)
    assert "1 node carried unchanged" in outcome.out + outcome.err


def test_every_command_takes_a_model_with_a_carried_op(tmp_path):
    path = saved(model(DET), tmp_path)
    np.savez(feed := tmp_path / "in.npz", x=[[[1, 2], [3, 4]]])
    assert "[-2.]" in command("run", path, "--feed", feed).out
    assert "onnx.Det" in command("show", path, "--json").json["carried"][0]
    assert "fired 2 times" in command("why", path, "drop_identity").out
    assert command("view", path, "-o", tmp_path / "m.html").status == 0
    assert command("opt", path, "-o", tmp_path / "m.canon").status == 0
    assert command("diff", path, tmp_path / "m.canon").out.startswith("equal")


@pytest.mark.parametrize("hint", ["", "<float[5] a, float[5] d>"])
def test_a_custom_op_keeps_all_that_it_has_and_is_never_merged(tmp_path, hint):
    after, report = optimized(before := model(CUSTOM.replace("HINT", hint), my=3), tmp_path)
    assert kinds(after) == (["Op", "Op", "Add"] if hint else ["Op", "Mul", "Op", "Add"])
    assert ("nothing tells the type" in str(report)) == (not hint)
    assert after.opset_import == before.opset_import
    for node in after.graph.node[0], after.graph.node[-2]:
        assert (node.domain, node.input, node.output[1]) == ("my", ["x", "", "x"], "")
        assert node.attribute == before.graph.node[1].attribute


def test_a_hint_gives_a_rank_and_no_size(tmp_path):
    graph = canon.load(saved(model(CUSTOM.replace("HINT", "<float[5] a>"), my=3), tmp_path))
    facts = graph.outputs["y"].operands[0].operands[0].facts
    assert (facts.rank, facts.static) == (1, False)


def test_a_custom_op_keeps_its_subgraph_whole(tmp_path):
    text = """g (float[2] x) => (float[2] y) { y = my.Map <body = b (float[2] a) => (float[2] c)
        <float[2] w = {1, 2}> { s = Mul(a, w) c = Add(s, x) }> (x) }"""
    after, _ = optimized(model(text, my=1), tmp_path)
    body = after.graph.node[0].attribute[0].g
    assert [node.op_type for node in body.node] == ["Constant", "Mul", "Add"]
    assert body.node[2].input[1] == "x" and not after.graph.initializer


GELU = f"g (float[n] x) => (float[n] y) {{ {ONE} a = Mul(x, one) y = com.microsoft.Gelu(a) }}"


def test_the_runtime_gives_the_meaning_of_its_own_ops(tmp_path):
    path = saved(before := model(GELU, com_microsoft=1), tmp_path)
    (y,) = canon.evaluate(canon.load(path), {"x": floats(3)})
    assert np.array_equal(y, run(before, x=floats(3))[0])
    outcome = command("opt", path, "--verify", "-o", tmp_path / "out.onnx")
    assert outcome.status == 0 and "random" not in outcome.out


def test_without_the_runtime_a_custom_op_cannot_be_verified(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    path = saved(model(GELU.replace("Gelu", "FastGelu"), com_microsoft=1), tmp_path)
    status, _, err = command("opt", path, "--verify")
    assert status == 2 and "does not know what com.microsoft.FastGelu computes" in err


EXOTIC = {
    "strings": (
        'g (string[2] x) => (string[2] y) <string[1] w = {"é"}> { y = StringConcat(x, w) }',
        np.array(["a", "b"], object),
    ),
    "float8": (
        "g (float[2] x) => (float[2] y) { e = Cast <to = 17> (x) y = Cast <to = 1> (e) }",
        np.float32([1.1, 1000]),
    ),
    "int4": (
        """g (float[2] x) => (float[2] y) <int4[2] w = {93}, float s = {0.5}>
        { d = DequantizeLinear(w, s) y = Add(x, d) }""",
        np.float32([1, 2]),
    ),
    "sequence": (
        "g (seq(float[n]) x) => (seq(float[n]) y) { y = SequenceErase(x) }",
        [np.float32([1]), np.float32([2, 3])],
    ),
}


@pytest.mark.parametrize("name", EXOTIC)
def test_a_carried_type_goes_through_files_and_runs(tmp_path, name):
    text, x = EXOTIC[name]
    after, _ = optimized(before := model(text, 21), tmp_path)
    onnx.checker.check_model(after, full_check=True)
    assert_same_results(before, after, x=x)
    graph = canon.load(tmp_path / "m.onnx")
    canon.canonicalize(graph)
    canon.save(graph, tmp_path / "m.canon")
    again = canon.load(tmp_path / "m.canon")
    np.testing.assert_equal(canon.evaluate(again, {"x": x}), run(before, x=x))
    canon.save(again, tmp_path / "again.onnx", opset=21)
    assert_same_results(before, onnx.load(tmp_path / "again.onnx"), x=x)


def test_a_model_is_written_as_it_was_read_too(tmp_path):
    canon.save(canon.load(saved(before := model(DET), tmp_path)), tmp_path / "out.onnx")
    after = onnx.load(tmp_path / "out.onnx")
    assert kinds(after) == ["Mul", "Det", "Mul"]
    assert_same_results(before, after, x=floats(3, 2, 2))


def test_a_carried_op_goes_to_another_opset_only_if_it_means_the_same_there(tmp_path):
    assert optimized(model(DET, 11), tmp_path, opset=22)[0].opset_import[0].version == 22
    graph = canon.load(saved(model("g (float[2, 2, 2] x) => (y) { y = Hardmax(x) }", 11), tmp_path))
    with pytest.raises(canon.CanonError, match="carried as opset 11 has it"):
        canon.save(graph, tmp_path / "out.onnx", opset=13)


def test_a_users_rule_can_lower_a_carried_op(tmp_path):
    @rule(dialect.Det)
    def lower_small_det(x):
        rows = [[canon.ops.Gather(canon.ops.Gather(x, np.int64(i), axis=1), np.int64(j), axis=1)
                 for j in (0, 1)] for i in (0, 1)]  # fmt: skip
        return rows[0][0] * rows[1][1] - rows[0][1] * rows[1][0]

    graph = canon.load(saved(model(DET), tmp_path))
    assert canon.canonicalize(
        graph, canon.standard_pipeline().add(lower_small_det, after="fuse")
    ).complete
    assert canon.evaluate(graph, {"x": [[[1, 2], [3, 4]]]}) == [-2]


@pytest.mark.parametrize(
    "body",
    [
        """last = Constant <value_ints = [-1]> ()
        top = Constant <value_ints = [9223372036854775807]> ()
        a = Slice(x, last, top, last, last)""",
        "a = MaxPool <kernel_shape = [4], strides = [2]> (x)",
    ],
    ids=["a backward slice to the top", "a window past the image"],
)
def test_nothing_is_taken_for_empty_where_runtimes_differ(tmp_path, body):
    before = model(f"g (float[1, 1, 3] x) => (float[1, 1, n] y) {{ {body} y = Relu(a) }}")
    after, report = optimized(before, tmp_path)
    assert not report.complete
    assert_same_results(before, after, x=floats(1, 1, 3))


def test_a_size_on_which_runtimes_differ_is_not_folded(tmp_path):
    pool = "a = MaxPool <kernel_shape = [1], strides = [2], ceil_mode = 1> (x)"
    before = model(f"g (float[1, 1, 6] x) => (int64[3] y) {{ {pool} y = Shape(a) }}", 20)
    after, _ = optimized(before, tmp_path)
    onnx.checker.check_model(after, full_check=True)
    feeds = {"x": floats(1, 1, 6)}
    assert "MaxPool" in [node.op_type for node in after.graph.node]
    assert_same_results(before, after, **feeds)


def test_a_named_size_that_onnx_reads_as_0_makes_nothing_empty(tmp_path):
    attend = "Attention <q_num_heads = 3, kv_num_heads = 3> (x, x, v)"
    inputs = "float[1, 2, 9] x, float[1, 2, n] v"
    before = model(f"g ({inputs}) => (float[1, 2, m] y) {{ a = {attend} y = Relu(a) }}", opset=23)
    after, _ = optimized(before, tmp_path)
    assert_same_results(before, after, x=floats(1, 2, 9), v=floats(1, 2, 9))
