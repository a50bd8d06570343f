"""Verdicts, counterexamples, the pytest helper and the random graphs."""

import contextlib
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, find, given, settings

import canon
from canon import CanonError, Graph, RuleSet, never, ops, placeholder, rule, variables
from canon.dialects import tensorflow as tf
from canon.ir.draw import Need
from canon.testing import cases, check, check_on, graphs
from canon.testing._check import FIRINGS, examine
from canon.testing._modules import subjects_in
from canon.testing._program import Program, false_fact, meets_open_sizes, run_strictly
from canon.testing.generate.builder import Builder, Context
from canon.testing.generate.case import Case
from canon.testing.generate.choices import Choices, Rejected
from canon.testing.generate.labels import CASE, EXAMPLE
from canon.testing.generate.vocabulary import Vocabulary
from canon.testing.judge.trial import trial
from canon.testing.search import guided, shrink
from canon.testing.search.trace import Code, Trace
from canon.text import loads

x, p, q = variables("x p q")
EXAMPLES = Path(__file__).parents[2] / "examples"
SEEDED = settings(
    max_examples=40, derandomize=True, database=None, deadline=None,
    suppress_health_check=list(HealthCheck),
)  # fmt: skip


@rule(ops.Neg(ops.Neg(x)))
def cancel_negations(x):
    return x


@rule(ops.Abs(x))
def drop_abs(x):
    return x


def needs_a_name(**keywords):
    @rule(ops.Neg(ops.Neg(x)), **keywords)
    def fussy(x):
        return x if x.node.name == "chosen" else never("x is not the chosen one")

    return fussy


def test_a_right_rule_passes_after_at_least_as_many_firings_as_were_asked_for():
    verdict = check(cancel_negations, firings=25)
    assert verdict
    assert (verdict.rule, verdict.verdict) == ("cancel_negations", "passed")
    assert 25 <= verdict.firings < 100


def test_a_rare_branch_gets_its_share_of_the_firings():
    ranks = []

    @rule(ops.Neg(x))
    def branches(x):
        if x.ranked and x.rank == 5 and x.dtype == np.int8:
            ranks.append(x.rank)
        return x * -1

    assert check(branches, firings=300)
    assert len(ranks) >= 30


def test_check_on_says_whether_the_rule_fired():
    fed = placeholder("x", np.float32, [2])
    assert check_on(cancel_negations, Graph([fed], {"y": ops.Neg(-fed)}), {"x": [1, 2]}) is True
    fed = placeholder("x", np.float32, [2])
    assert check_on(cancel_negations, Graph([fed], {"y": -fed}), {"x": [1, 2]}) is False


def test_a_check_that_runs_out_of_time_does_not_pass():
    verdict = check(cancel_negations, firings=10**9, seconds=0.2)
    assert verdict.verdict == "vacuous"
    assert "The time ran out before 1000000000 firings" in verdict.details


def test_a_failure_in_shrinking_keeps_the_counterexample(monkeypatch):
    def fails(*_):
        raise MemoryError

    monkeypatch.setattr(shrink, "trial", fails)
    assert "canon.testing.check_on(drop_abs" in check(drop_abs).details


def test_a_huge_result_is_refused_before_it_is_allocated():
    builder = Builder(Choices(None, {}), Vocabulary(), Context())
    shape = builder.leaves.fed(np.array([2**18, 2**18]), Need(), "shape", "shape")
    with pytest.raises(Rejected, match="too large"):
        builder.node(ops.Broadcast(), [builder.leaves.literal(np.float32(1)), shape])


def test_a_seed_gives_the_same_trace_from_the_first_run_of_a_rule_on():
    scope = {"rule": rule, "ops": ops, "__name__": "fresh"}
    source = "@rule(ops.Abs)\ndef fresh(x): return ops.Abs(-x) if x.ranked else None\n"
    exec(compile(source + "def first(flag): return 1 if flag else 2", "fresh.py", "exec"), scope)
    assert examine(scope["fresh"], 60, 0) == examine(scope["fresh"], 60, 0)
    code = Code({"fresh.py"})
    first, second, other = traces = [Trace(code) for _ in range(3)]
    for trace, flag in zip(traces, [True, True, False], strict=True):
        with trace.watch():
            scope["first"](flag)
    assert first.counts() == second.counts() != other.counts()


def test_a_loop_that_no_longer_ends_is_a_fault_and_no_hang():
    @rule(ops.While(p, q, x))
    def endless(op, q, x):
        return op(canon.const([2**62]), q, x)

    step, value = placeholder("0", np.int64, ()), placeholder("1", np.float32, ())
    body = Graph([step, value], {"0": canon.const(True), "1": value + 1})
    fed = placeholder("x", np.float32, ())
    result = ops.While(canon.const([2]), canon.const(True), fed, body=body, carried=1)
    with pytest.raises(AssertionError, match="a loop that does not end"):
        check_on(endless, Graph([fed], {"y": result}), {"x": 0})


def test_a_long_loop_may_get_longer():
    def adding(times):
        step, value = placeholder("0", np.int64, ()), placeholder("1", np.int32, ())
        total = sum([2 // times] * times, start=value)
        return Graph([step, value], {"0": canon.const(True), "1": total})

    @rule(ops.While(p, q, x))
    def adds_in_two_steps(p, q, x):
        return ops.While(p, q, x, body=adding(2), carried=1)

    fed = placeholder("x", np.int32, ())
    result = ops.While(canon.const([9_900]), canon.const(True), fed, body=adding(1), carried=1)
    assert check_on(adds_in_two_steps, Graph([fed], {"y": result}), {"x": 0})


def test_a_deferring_rule_is_asked_again_where_a_constant_is_in_two_places():
    @rule(ops.Max(x + p, canon.one_of(ops.Const)()))
    def waits(x):
        return None if x.constant else False

    fed, one = placeholder("x", np.float32, [2]), canon.const(np.float32(1))
    inner = fed + one
    root = ops.Max(inner, one)
    feeds, matched = {"x": np.float32([1, 2])}, [inner.node, one.node, root.node]
    case = Case(Graph([fed], {"y": root}), [feeds], root=root.node, matched=matched)
    assert trial(waits, case).reason.startswith("it waits")


def test_a_verdict_follows_from_the_seed():
    first, again, other = (examine(drop_abs, 300, seed, shrink=False) for seed in (1, 1, 2))
    assert first == again
    assert first.details != other.details


def test_a_counterexample_is_shrunk_and_can_be_pasted_as_a_test():
    verdict = check(drop_abs)
    assert not verdict
    assert re.search(r"# out is (\S+) before and -\1 after", verdict.details)
    assert "def main(x: float32[()])" in verdict.details
    scope = {"canon": canon, "np": np, "drop_abs": drop_abs}
    exec(verdict.details, scope)
    with pytest.raises(AssertionError, match="drop_abs is wrong"):
        scope["test_drop_abs"]()
    scope["drop_abs"] = rule(ops.Abs(x))(lambda x: ops.Abs(-x))
    scope["test_drop_abs"]()


@pytest.mark.parametrize(
    "values", [[np.nan, -np.inf, -0.0], [[-1e-45], [3.4e38]], -0.1], ids=["special", "edge", "one"]
)
def test_a_counterexample_keeps_every_bit_of_its_inputs(values):
    array = np.array(values, np.float32)
    fed = placeholder("it's", np.float32, array.shape)
    with pytest.raises(AssertionError) as caught:
        check_on(drop_abs, Graph([fed], {"y": ops.Abs(fed)}), {"it's": array})
    feeds = re.search(r"feeds = (\{.*?\})", str(caught.value), re.DOTALL)[1]
    assert eval(feeds, {"np": np})["it's"].tobytes() == array.tobytes()


def test_a_rule_that_never_fires_is_vacuous_with_its_reasons(monkeypatch):
    monkeypatch.setattr(guided, "_PATIENCE", 50)
    verdict = check(needs_a_name())
    assert (verdict.verdict, verdict.firings) == ("vacuous", 0)
    assert "x is not the chosen one" in verdict.details


def test_an_example_makes_such_a_rule_fire():
    fed = placeholder("chosen", np.float32, ["n", 2])
    assert check(needs_a_name(examples=[Graph([fed], {"y": ops.Neg(-fed)})]), firings=20)


def test_the_near_misses_of_an_example_are_tested():
    fed = placeholder("chosen", np.float32, [2])

    @rule(x * p, examples=[Graph([fed], {"y": fed * 1.0})])
    def careless(x):
        return x if x.node.name == "chosen" else None

    assert examine(careless, 300, 0, shrink=False).verdict == "refuted"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: check(len), "is not a rule"),
        (lambda: check(drop_abs, firings=0), "must be positive"),
        (lambda: check(needs_a_name(examples=["a graph"])), "must be a canon.Graph"),
        (lambda: check(drop_abs, seconds=0), "must be positive"),
        (lambda: cases(re), "has no public rule"),
        (lambda: graphs([]), "at least one op"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(CanonError, match=message):
        call()


def test_the_pytest_helper_fails_just_the_wrong_rule(tmp_path):
    path = tmp_path / "two_rules_for_pytest.py"
    path.write_text(
        "from canon import ops, rule\n"
        "@rule(ops.Abs)\ndef right(x): return ops.Abs(-x)\n"
        "@rule(ops.Neg)\ndef wrong(x): return x\n"
    )
    test = cases(path, firings=10)
    right, wrong = test.pytestmark[0].args[1]
    test(right)
    with pytest.raises(pytest.fail.Exception, match="wrong refuted"):
        test(wrong)


@pytest.mark.parametrize(
    "fault", subjects_in(EXAMPLES / "historic_faults.py"), ids=lambda fault: fault.name
)
def test_a_historic_fault_is_refuted(fault):
    members = getattr(fault, "rules", ())
    assert examine(fault, FIRINGS, 0, apart=members, shrink=False).verdict == "refuted"


test_a_mended_twin_passes = cases(EXAMPLES / "historic_mended.py", firings=10)


def test_there_are_twenty_four_of_each():
    faults, twins = (subjects_in(EXAMPLES / f"historic_{n}.py") for n in ("faults", "mended"))
    assert [fault.name[:3] for fault in faults] == [f"u{k:02}" for k in range(1, 25)]
    assert [twin.name for twin in twins] == [fault.name for fault in faults]


@SEEDED
@given(graphs())
def test_a_random_graph_is_valid_and_its_facts_are_true(example):
    graph, feeds = example
    canon.verify(graph)
    assert len(canon.evaluate(graph, feeds)) == len(graph.outputs)
    assert false_fact(Program(graph).run(feeds)) is None


@SEEDED
@given(graphs([ops.Exp, ops.Max], special=False))
def test_a_random_graph_keeps_to_its_ops_and_to_finite_inputs(example):
    graph, feeds = example
    assert any(isinstance(node.op, ops.Exp | ops.Max) for node in graph)
    assert not any(isinstance(node.op, ops.Unary) and node.op != ops.Exp() for node in graph)
    assert all(np.isfinite(array).all() for array in feeds.values())


def test_random_graphs_lean_toward_a_pattern_and_shrink():
    def fires(example):
        return [node.kind for node in example[0]].count("Neg") >= 2

    graph, _ = find(graphs([ops.Abs], toward=cancel_negations), fires, settings=SEEDED)
    assert [node.kind for node in graph.ordered()] == ["Input", "Neg", "Neg", "Output"]


def test_cancellation_in_a_sum_of_ones_own_raises_no_alarm():
    (rule,) = [s for s in subjects_in(EXAMPLES / "historic_mended.py") if s.name.startswith("u14")]
    before = """canon 1
def main(x: float32[2, 2]):
    a = user.Summed(x, axes=[0], keep=True)
    b = user.Summed(a, axes=[1], keep=True)
    return {"out": b}
"""
    assert check_on(rule, before, {"x": [[-256, 3.6893486e19], [0, -3.6893486e19]]})


def test_underflow_within_a_product_raises_no_alarm():
    @rule(ops.ReduceProd(ops.ReduceProd(x, axes=p), axes=q))
    def merge_products(x, p, q):
        return ops.ReduceProd(x, axes=sorted({*p, *q}))

    before = """canon 1
def main(x: float32[2, 2]):
    a = ReduceProd(x, axes=[0])
    b = ReduceProd(a, axes=[1])
    return {"out": b}
"""
    feeds = {"x": np.array([[1e-30, 1e-14], [1e20, 1]], np.float32)}
    assert not np.isclose(np.prod(feeds["x"]), 1e-24, rtol=1e-3, atol=0)
    assert check_on(merge_products, before, feeds)


def test_rounding_within_a_folded_op_raises_no_alarm():
    @rule(tf.LogSoftmax(x))
    def subtracts_last(x):
        return x - ops.Log(ops.ReduceSum(ops.Exp(x), axes=[0]))

    before = """canon 1
def main():
    x = Const(float32[2], [9.1, 0.3])
    y = tf.LogSoftmax(x)
    return {"out": y}
"""
    assert check_on(RuleSet("folded", [subtracts_last]), before, {})


def test_a_rule_may_not_rely_on_which_update_a_scatter_keeps():
    @rule(ops.ScatterNd(x, p, q, combine="max"))
    def keeps_the_last(x, p, q):
        return ops.ScatterNd(x, p, q)

    before = """canon 1
def main(x: int32[2], rows: int64[2, 1], updates: int32[2]):
    y = ScatterNd(x, rows, updates, combine="max")
    return {"out": y}
"""
    assert check_on(keeps_the_last, before, {"x": [0, 0], "rows": [[1], [0]], "updates": [3, 4]})
    with pytest.raises(AssertionError, match=r"out\[1\] is 4 before"):
        check_on(keeps_the_last, before, {"x": [0, 0], "rows": [[1], [1]], "updates": [3, 4]})


def test_only_an_empty_scan_of_items_with_unknown_sizes_leaves_sizes_open():
    body = """canon 1
def body(step: int64[()], x: float32[3], shape: int64[1]):
    again = Const(bool[()], True)
    item = {}
    return {{"0": again, "1": item}}
def main(x: float32[3], shape: int64[1], limit: int64[1]):
    go = Const(bool[()], True)
    y = While(limit, go, x, shape, body=body, carried=0)
    return {{"y": y}}
"""
    known, hidden = (Program(loads(body.format(op))) for op in ("Neg(x)", "Reshape(x, shape)"))
    feeds = {"x": np.ones(3, np.float32), "shape": np.array([3]), "limit": np.array([0])}
    assert meets_open_sizes(hidden, feeds)
    assert not meets_open_sizes(hidden, feeds | {"limit": np.array([1])})
    assert not meets_open_sizes(known, feeds)


def test_a_use_that_only_numpy_accepts_is_no_valid_case():
    node = ops.Softmax(placeholder("x", "float32", None), axis=0).node
    assert run_strictly(node, [np.ones(1, np.float32)]) == (1,)
    with pytest.raises(CanonError, match="axes must be"):
        run_strictly(node, [np.ones((), np.float32)])


def test_the_near_misses_of_an_example_change_its_attributes_and_skip_its_nodes():
    fed = placeholder("x", "float32", [3])
    example = Graph([fed], {"out": ops.CumSum(ops.Reverse(fed, axes=[0]), axis=0)})

    @rule(ops.CumSum(x), examples=[example])
    def declines(x):
        return None

    plan, first = guided.Search(declines, 1, 0).plan, Choices(None, {(CASE, EXAMPLE): 1})
    case, roots = plan(first), []
    for change in case.near_misses(case.graph.ordered()):
        with contextlib.suppress(Rejected):
            roots.append(plan(Choices(None, {**first.made, **change})).root)
    assert ops.CumSum(axis=0, reverse=True) in [root.op for root in roots]
    assert any(root.operands[0].node.kind == "Input" for root in roots)


def test_a_scatter_that_only_picks_has_no_excuse_for_an_infinity():
    @rule(ops.ScatterNd(x, p, q, combine="max"))
    def starts_lower(op, x, p, q):
        return op(x * 2, p, q)

    before = """canon 1
def main(x: float32[2], rows: int64[1, 1], updates: float32[1]):
    y = ScatterNd(x, rows, updates, combine="max")
    return {"out": y}
"""
    with pytest.raises(AssertionError, match="-inf after"):
        check_on(starts_lower, before, {"x": [-3e38, -3e38], "rows": [[0]], "updates": [1]})
