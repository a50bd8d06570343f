import numpy as np
import pytest
from commands import EXAMPLES, LOOP, TRANSFORMER, canon, program, rules_file, write

from canon import CanonError
from canon.differential import compare, feeds, generate
from canon.text import loads


def verify(folder, model, rules, *flags):
    model = write(folder / "m.canon", model) if isinstance(model, str) else model
    rules = rules_file(folder / "rules.py", rules)
    return canon("opt", model, "--verify", "--json", "--load", rules, *flags)


def differs(signature, before, after):
    trials = generate(loads(program(signature, *before)))
    return compare(trials, loads(program(signature, *after)))[0].differs


def test_the_standard_rules_raise_no_alarm():
    outcome = canon("opt", TRANSFORMER, "--verify")
    assert outcome.status == 0 and "verified: " in outcome.out


def test_a_wrong_rule_is_named_and_its_reproducer_reproduces(tmp_path):
    flags = ["--verify", "--json", "--load", EXAMPLES / "wrong_rule.py"]
    outcome = canon("opt", TRANSFORMER, *flags, "-o", tmp_path / "out.canon")
    found = outcome.json["verify"]
    assert outcome.status == 1 and not list(tmp_path.iterdir())
    assert (found["rule"], found["node"]) == ("drop_scale", "layer_0/Softmax")
    assert len(found["reproducer"].splitlines()) < 12
    again = canon(
        "opt", write(tmp_path / "r.canon", found["reproducer"]), *flags, "--only", "drop_scale"
    )
    assert again.json["verify"]["rule"] == "drop_scale"
    before = canon("opt", TRANSFORMER, *flags, "--limit", found["rewrite"] - 1)
    assert before.json["verify"]["same"]


def test_a_slight_fault_in_a_model_is_found(tmp_path):
    rules = """
        from canon.dialects import tensorflow as tf
        @rule(tf.Softmax)
        def slightly_sharper(x):
            return Softmax(x * 1.0005, axis=x.rank - 1)
    """
    assert verify(tmp_path, TRANSFORMER, rules).json["verify"]["rule"] == "slightly_sharper"


def test_faults_that_add_up_are_not_blamed_on_a_sound_rule(tmp_path):
    chain = [f"n{k + 1} = tf.{('Abs', 'Neg')[k % 2]}(n{k})" for k in range(200)]
    rules = """
        from canon.dialects import tensorflow as tf
        @rule(tf.Abs)
        def drift(x):
            return Abs(x) * 1.000002
    """
    model = program("n0: float32[4]", *chain, "y = Neg(n200)")
    assert verify(tmp_path, model, rules).json["verify"]["rule"] == "drift"


def test_a_whole_graph_pass_is_named_with_the_node(tmp_path):
    rules = """
        @graph_pass()
        def drop_floors(graph):
            graph.replace({n.results[0]: n.operands[0] for n in graph if isinstance(n.op, Floor)})
    """
    model = program("a: float32[n]", "e = Exp(a)", "f = Floor(e)", "y = Sin(f)")
    found = verify(tmp_path, model, rules).json["verify"]
    assert (found["rule"], found["node"], found["reproduces"]) == ("drop_floors", "f", True)


def test_a_wrong_rule_within_a_loop_is_named_and_not_the_loops_lowering(tmp_path):
    found = verify(tmp_path, LOOP, "@rule(Sin)\ndef small_angle(x): return x").json["verify"]
    assert (found["rule"], found["node"]) == ("small_angle", "inner")
    assert found["within"].endswith("at 'loop' (tf.While)")


def test_a_rewrite_that_makes_the_graph_fail_is_named(tmp_path):
    rules = """
        @rule(Gather(x, Abs(y)))
        def overshoot(op, x, y):
            return op(x, y + 100)
    """
    model = program("t: float32[5], i: int32[n]", "j = Abs(i)", "y = Gather(t, j, axis=0)")
    found = verify(tmp_path, model, rules).json["verify"]
    assert found["rule"] == "overshoot" and "out of range" in found["difference"]


def test_feeds_find_what_generated_inputs_do_not(tmp_path):
    rules = "@rule(Min(x, constant(c)))\ndef never_that_large(x): return x"
    model = program("a: float32[n]", "c = Const(float32[()], 1e6)", "y = Min(a, c)")
    assert verify(tmp_path, model, rules).status == 0
    np.savez(tmp_path / "in.npz", a=[2e6])
    found = verify(tmp_path, model, rules, "--feed", tmp_path / "in.npz").json["verify"]
    assert found["difference"].startswith("output 'y' at [0] was 1e+06 and is now 2e+06")


def test_a_model_that_cannot_be_run_is_not_called_verified(tmp_path):
    lines = ["c = Const(int64[1], [7])", "e = Exp(a)", "y = Gather(e, c, axis=0)"]
    model = write(tmp_path / "m.canon", program("a: float32[2]", *lines))
    status, _, err = canon("opt", model, "--verify", "-o", tmp_path / "m.onnx")
    assert status == 2 and "--feed" in err and not (tmp_path / "m.onnx").exists()


def scalar(name, value, dtype="float32"):
    return f"{name} = Const({dtype}[()], {value})"


@pytest.mark.parametrize(
    ("signature", "before", "after"),
    [
        ("a: float32[n, 8]", [scalar("c", 6), "y = Min(a, c)"], ["y = Max(a, a)"]),
        ("a: float32[8]", ["y = Abs(a)"], ["y = Max(a, a)"]),
        ("a: float32[8]", ["s = Sqrt(a)", "y = Mul(s, s)"], ["y = Abs(a)"]),
        (
            "a: int32[8]",
            [scalar("c", 2, "int32"), "y = Rem(a, c)"],
            [scalar("c", 2, "int32"), "y = Mod(a, c)"],
        ),
        ("a: float32[n], b: float32[m]", ["s = Add(a, b)", "y = Shape(s)"], ["y = Shape(a)"]),
        ("a: float32[n], b: float32[m]", ["y = Shape(b)"], ["y = Shape(a)"]),
        ("a: float32[4], p: bool[()]", ["n = Neg(a)", "y = Select(p, a, n)"], ["y = Neg(a)"]),
        ("a: float32[4], p: bool[()]", ["n = Neg(a)", "y = Select(p, n, a)"], ["y = Neg(a)"]),
        (
            "a: float32[8]",
            [scalar("c", 1e-6), "s = Mul(a, a)", "t = Add(s, c)", "y = Log(t)"],
            [scalar("c", 1e-7), "s = Mul(a, a)", "t = Add(s, c)", "y = Log(t)"],
        ),
        (
            "a: float32[2]",
            ["c = Const(float32[2], [-1e9, 0.001])", "y = Add(a, c)"],
            ["c = Const(float32[2], [-1e9, 0.002])", "y = Add(a, c)"],
        ),
    ],
)
def test_generated_inputs_show_faults_of_each_kind(signature, before, after):
    assert differs(signature, before, after)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("last", ["Neg", "Floor", "Exp"])
def test_rounding_is_no_alarm_even_where_it_is_amplified(dtype, last):
    offset = {"float16": 3.3, "float32": 300.3, "float64": 3e6 + 0.3}[dtype]
    common = [scalar("c", offset, dtype), scalar("k", 0.7, dtype)]
    before = [*common, "s = Add(a, c)", "t = Sub(s, c)", "u = Mul(t, k)", f"y = {last}(u)"]
    assert not differs(f"a: {dtype}[n, 500]", before, [*common, "u = Mul(a, k)", f"y = {last}(u)"])


def test_another_order_of_a_long_sum_is_no_alarm():
    head = ["e = Exp(a)"]
    before = [*head, "s = ReduceSum(e, axes=[0])", "y = Transpose(s, perm=[1, 0])"]
    turned = [*head, "t = Transpose(e, perm=[1, 0])", "c = Concat(t, t, axis=0)"]
    bounds = ["i = Const(int64[1], [0])", "j = Const(int64[1], [2])"]
    after = [*turned, *bounds, "u = Slice(c, i, j, axis=0)", "y = ReduceSum(u, axes=[1])"]
    assert not differs("a: float32[100000, 2]", before, after)


def test_constants_that_cancel_when_folded_are_no_alarm():
    before = [
        scalar("c", 3),
        scalar("k", 0.99999),
        "s = Sub(a, c)",
        "t = Mul(s, k)",
        "y = Add(t, c)",
    ]
    after = [scalar("c", 3.0279e-05), scalar("k", 0.99999), "t = Mul(a, k)", "y = Add(t, c)"]
    assert not differs("a: float32[50]", before, after)


def test_random_ops_give_both_graphs_the_same_samples():
    lines = ["s = Shape(a)", 'r = Random(s, distribution="uniform", dtype=float32)']
    assert not differs("a: float32[n]", [*lines, "y = Add(a, r)"], [*lines, "y = Add(r, a)"])
    assert differs("a: float32[n]", [*lines, "y = Add(a, r)"], [*lines, "y = Sub(a, r)"])


def test_indices_fill_their_table_and_stay_inside():
    graph = loads(program("t: float32[30, 2], i: int32[50]", "y = Gather(t, i, axis=0)"))
    assert all(20 < trial.feeds["i"].max() < 30 for trial in generate(graph))


@pytest.mark.parametrize(
    ("signature", "line"),
    [
        ("a: float32[n, k], b: float32[m, p]", "y = MatMul(a, b)"),
        ("a: float32[n, k], b: float32[13, 11]", "y = MatMul(a, b)"),
        ("a: float32[...]", "y = Transpose(a, perm=[3, 2, 1, 0])"),
        ("a: float32[2, 3, 4], p: int32[3]", "y = tf.Transpose(a, p)"),
    ],
)
def test_inputs_are_made_to_fit_each_other(signature, line):
    assert len(generate(loads(program(signature, line)))) == 4


def test_a_mask_is_made_as_long_as_the_past_and_the_sequence_at_once(monkeypatch):
    monkeypatch.setattr(feeds._Search, "_changed", lambda *_: pytest.fail("it had to search"))
    signature = "past: float32[b, p], new: float32[b, s], mask: float32[b, total]"
    lines = ["keys = Concat(past, new, axis=1)", "y = Concat(keys, mask, axis=0)"]
    trials = generate(loads(program(signature, *lines)))
    lengths = [[x.shape[1] for x in trial.feeds.values()] for trial in trials]
    assert len(lengths) == 4
    assert all(past + new == total for past, new, total in lengths)


def test_an_image_is_made_divisible_at_once(monkeypatch):
    monkeypatch.setattr(feeds._Search, "_changed", lambda *_: pytest.fail("it had to search"))
    trials = generate(
        loads(program("x: float32[b, h, w, 3]", "y = tf.SpaceToDepth(x, block_size=4)"))
    )
    assert trials[0].feeds["x"].shape == (2, 8, 8, 3)


def test_sizes_that_tensorflow_rejects_are_not_taken_for_valid():
    line = 'y = tf.Einsum(a, b, equation="ij,jk->ik")'
    trials = generate(loads(program("a: float32[n, k], b: float32[m, p]", line)))
    assert all(trial.feeds["a"].shape[1] == trial.feeds["b"].shape[0] for trial in trials)


def test_segment_ids_fit_their_data():
    lines = [scalar("count", 4, "int32"), "y = tf.UnsortedSegmentSum(a, b, count)"]
    trials = generate(loads(program("a: float32[n, k], b: int32[m]", *lines)))
    assert all(len(trial.feeds["a"]) == len(trial.feeds["b"]) for trial in trials)


def test_a_loop_that_never_ends_is_given_up(monkeypatch):
    monkeypatch.setattr(feeds, "_LOOP_BUDGET", 500)
    text = """canon 1
def body(step: int64[()], x: float32[()]):
    again = Const(bool[()], True)
    return {"again": again, "x": x}
def main(a: float32[()]):
    limit = Const(int64[1], [1000000000])
    go = Const(bool[()], True)
    y = While(limit, go, a, body=body, carried=1)
    return {"y": y}
"""
    with pytest.raises(CanonError, match="has not ended"):
        generate(loads(text))
