"""One name is one rule or one op, and the released names go on choosing what they chose."""

import functools
from collections import Counter

import pytest
from commands import canon as command
from commands import program, write

import canon
from canon import ops, rule, variables
from canon.dialects import tensorflow as tf
from canon.ir import OPS
from canon.testing import check
from canon.text import dumps, loads

STANDARD = canon.standard_pipeline()
SWAPS = {"swap_branches_of_select", "swap_branches_of_if"}
SELECTION = program("p: bool[2], a: float32[2], b: float32[2]", "q = Not(p)", "y = Select(q, a, b)")


def names(pipeline):
    return {member.name for member in pipeline.rules}


def test_no_two_standard_rules_share_a_name():
    everything = STANDARD.enable(*(phase.name for phase in STANDARD.optional))
    counts = Counter(member.name for member in everything.rules)
    assert [name for name, count in counts.items() if count > 1] == []


def test_a_group_stands_for_its_rules_which_stay_in_their_passes():
    assert names(STANDARD.only("swap_branches")) == SWAPS
    assert names(STANDARD) - names(STANDARD.without("swap_branches")) == SWAPS
    assert names(STANDARD.without("logic")) & SWAPS == {"swap_branches_of_if"}


def test_a_group_has_a_story(tmp_path):
    story = canon.why(loads(SELECTION), "swap_branches")
    assert (story.rule, len(story.patterns), len(story.fired)) == ("swap_branches", 2, 1)
    told = command("why", write(tmp_path / "m.canon", SELECTION), "swap_branches")
    assert "fired 1 time" in told.out


@pytest.mark.parametrize("built_in", [ops.Add, tf.AddV2])
def test_a_class_never_takes_the_name_of_a_built_in_op(built_in, monkeypatch):
    name = f"user.{built_in.__name__}"
    monkeypatch.setitem(OPS, name, None)  # So that it is taken out again.
    for _ in range(2):  # As when its file is loaded twice.
        with pytest.warns(UserWarning, match=f"is built in, so this class is {name}"):
            mine = type(built_in.__name__, (built_in,), {"__module__": __name__})
    x = canon.placeholder("x", "float32", [2])
    graph = loads(dumps(canon.Graph([x], {"sum": x + x, "mine": mine(x, x)})))
    assert [type(value.op) for value in graph.outputs.values()] == [ops.Add, mine]
    assert OPS[built_in.name] is built_in


def test_unpacking_one_variable_gives_that_variable():
    (x,) = variables("x")
    xs = variables("xs")
    assert (repr(ops.Neg(x)), repr(ops.Concat(x, *xs))) == ("Neg(x)", "Concat(x, *xs)")


def test_a_rule_may_be_decorated():
    calls = []

    def logged(function):
        @functools.wraps(function)
        def wrapper(*arguments, **keywords):
            calls.append(len(arguments))
            return function(*arguments, **keywords)

        return wrapper

    x = variables("x")

    @rule(ops.Neg(ops.Neg(x)))
    @logged
    def cancel_signs(root, x, unused=None):
        return x

    graph = loads(program("a: float32[2]", "n = Neg(a)", "y = Neg(n)"))
    assert len(canon.why(graph, cancel_signs).fired) == 1
    canon.canonicalize(graph, [cancel_signs])
    assert graph.outputs["y"] is graph.inputs["a"] and set(calls) == {3}
    assert check(cancel_signs, firings=10)
