"""A rule lets those that it yields to go first, and `on_sizes=False` keeps one off sizes."""

from random import Random

import pytest
from variants import shuffled_worklist

import canon
from canon import Graph, RuleError, literal, made_by, ops, placeholder, rule, variables
from canon.ops import Abs, Exp, Neg, Tanh
from canon.testing import check

x, c = variables("x c")


def graph_of(function):
    value = placeholder("x", "float32", ["n"])
    return Graph([value], {"y": function(value)})


def kinds(graph, rules):
    graph = graph.copy()
    canon.canonicalize(graph, rules)
    return [node.kind for node in graph.ordered()][1:-1]


@rule(Neg(Neg(x)), group="cancel")
def cancel_signs(x):
    return x


@rule(Tanh(Neg(x)), yields_to="cancel")
def sink_sign(x):
    return Neg(Tanh(x))


@rule(Abs(Neg(x)), yields_to="drop_both_signs")
def drop_one_sign(x):
    return Abs(x)


@rule(Abs(Neg(Neg(x))), yields_to="drop_one_sign")
def drop_both_signs(x):
    return Abs(x)


def firings(graph, rules):
    fired = []

    class Log(canon.Observer):
        def after_rewrite(self, rewrite):
            fired.append(rewrite.rule)

    canon.canonicalize(graph, rules, observers=[Log()])
    return fired


@pytest.mark.parametrize("seed", range(8))
def test_the_rule_upstream_goes_first_in_any_order_of_the_worklist(seed):
    with shuffled_worklist(Random(seed)):
        fired = firings(graph_of(lambda x: Tanh(Neg(Neg(x)))), [sink_sign, cancel_signs])
    assert fired == ["cancel_signs"]


def test_nothing_waits_for_a_rule_that_is_not_there():
    graph = graph_of(lambda x: Tanh(Neg(Neg(x))))
    assert kinds(graph, [sink_sign]) == ["Tanh", "Neg", "Neg"]
    notes = canon.why(graph, sink_sign, pipeline=[sink_sign]).notes
    assert notes == ("it would yield to cancel, which is not in the pipeline",)


def test_a_built_in_rule_does_not_wait_for_a_disabled_one():
    graph = graph_of(lambda x: Exp(x) + Neg(x * 3))
    standard = canon.standard_pipeline()
    assert "Sub" not in kinds(graph, standard)
    assert "Sub" in kinds(graph, standard.without("negate_factor"))


def test_of_two_that_yield_to_each_other_at_one_root_the_later_fires():
    graph = graph_of(lambda x: Abs(Neg(Neg(x))))
    assert firings(graph.copy(), [drop_one_sign, drop_both_signs]) == ["drop_both_signs"]
    assert firings(graph, [drop_both_signs, drop_one_sign]) == ["drop_one_sign"] * 2


def test_why_says_that_a_rule_yielded():
    graph = graph_of(lambda x: Abs(Neg(Neg(x))))
    story = canon.why(graph, drop_one_sign, pipeline=[drop_one_sign, drop_both_signs])
    assert "would have fired, but it yielded to drop_both_signs at Abs" in str(story)


def test_the_built_in_rules_yield_to_rules_that_exist():
    rules = canon.standard_pipeline().rules
    names = {name for item in rules for name in (item.name, item.group)}
    assert {name for item in rules for name in item.yields_to} <= names


def test_yielding_takes_names():
    with pytest.raises(RuleError, match="yields_to takes the names of rules"):
        rule(Neg(x), yields_to=[cancel_signs])(lambda x: x)


def test_the_folds_of_a_scale_still_answer_to_one_name():
    graph, standard = graph_of(lambda x: x * 3 * 5), canon.standard_pipeline()
    assert kinds(graph, standard.only("fold_scale")).count("Mul") == 1
    assert kinds(graph, standard.without("fold_scale")).count("Mul") == 2
    assert len(canon.why(graph, "fold_scale").fired) == 1


def divide_as_floats(**options):
    @rule(ops.FloorDiv(x, literal(c)), **options)
    def divide(x, c):
        return ops.cast(ops.Floor(ops.cast(x, "float64") / ops.cast(c, "float64")), x.dtype)

    return divide


def test_a_rule_may_rewrite_arithmetic_on_sizes_unless_it_opts_out():
    graph = graph_of(lambda x: ops.size(x, 0) // 3)
    assert "FloorDiv" not in kinds(graph, [divide_as_floats()])
    aloof = divide_as_floats(on_sizes=False)
    assert "FloorDiv" in kinds(graph, [aloof])
    assert "the root holds only sizes" in canon.why(graph, aloof, pipeline=[aloof]).misses[0].reason


def test_why_says_when_rebuilding_undoes_a_replacement():
    @rule(x * 2)
    def add_to_itself(x):
        return x + x

    graph = graph_of(lambda x: ops.size(x, 0) * 2)
    (miss,) = canon.why(graph, add_to_itself, pipeline=[add_to_itself]).misses
    assert "rebuild_sizes" in miss.reason


def test_the_checker_builds_the_op_that_made_by_asks_for():
    @rule(Tanh(x))
    def wrong_after_erf(x):
        return x if made_by(x, ops.Erf) else None

    assert check(wrong_after_erf, firings=20).verdict == "refuted"
